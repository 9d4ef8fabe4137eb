import argparse
import io
from pathlib import Path

from docx import Document

parser = argparse.ArgumentParser()
parser.add_argument("out", type=Path)
parser.add_argument("--subject", required=True)
parser.add_argument("--body", required=True)
args = parser.parse_args()

document = Document()
document.add_heading(args.subject, level=1)
document.add_paragraph(args.body)
buffer = io.BytesIO()
document.save(buffer)
args.out.write_bytes(buffer.getvalue())
print(f"Done: {args.out}")
