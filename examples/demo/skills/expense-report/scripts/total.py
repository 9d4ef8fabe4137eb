"""Total a bank export with `category` and `amount` columns."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("export", type=Path)
totals: dict[str, float] = defaultdict(float)
with parser.parse_args().export.open(encoding="utf-8-sig", newline="") as file:
    for row in csv.DictReader(file):
        totals[row["category"]] += float(row["amount"])
print(f"Total {sum(totals.values()):.2f}")
for category, amount in sorted(totals.items(), key=lambda item: -item[1]):
    print(f"  {category} {amount:.2f}")
