import sys

from reportlab.pdfgen.canvas import Canvas

page = Canvas(sys.argv[1])
page.drawString(72, 760, "Visitor pass")
page.save()
print("The blank form is ready")
