import io
import sys

from pypdf import PdfReader, PdfWriter
from reportlab.pdfgen.canvas import Canvas

blank, out, company = sys.argv[1:]
layer = io.BytesIO()
canvas = Canvas(layer)
canvas.drawString(72, 720, f"Company: {company}")
canvas.save()
writer = PdfWriter(clone_from=blank)
writer.pages[0].merge_page(PdfReader(layer).pages[0])
writer.write(out)
print(f"Filled {out}")
