import argparse

from openpyxl import Workbook

parser = argparse.ArgumentParser()
parser.add_argument("--output", dest="out", required=True)
parser.add_argument("costs", nargs="+")
args = parser.parse_args()

book = Workbook()
rows = [(name, float(amount)) for name, amount in (cost.split("=") for cost in args.costs)]
for row in [("Item", "Cost"), *rows, ("Sum", f"=SUM(B2:B{len(rows) + 1})")]:
    book.active.append(row)
book.save(args.out)
print("The budget is ready")
