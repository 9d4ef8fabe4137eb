import argparse

from money import with_tax
from reportlab.pdfgen.canvas import Canvas

parser = argparse.ArgumentParser()
parser.add_argument("out")
parser.add_argument("--customer", required=True)
parser.add_argument("items", nargs="+")
args = parser.parse_args()

items = [item.split("=") for item in args.items]
total = with_tax(sum(float(price) for _, price in items))
lines = [
    f"Invoice for {args.customer}",
    *(f"{name}: {price}" for name, price in items),
    f"Total: {total:.2f}",
]
page = Canvas(args.out)
for number, line in enumerate(lines):
    page.drawString(72, 760 - 20 * number, line)
page.save()
print(f"Saved {args.out}")
