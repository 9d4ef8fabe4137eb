import sys

from pypdf import PdfReader

print(len(PdfReader(sys.argv[1]).pages))
