import csv
import statistics
import sys
from pathlib import Path

file, column = sys.argv[1:]
rows = csv.DictReader(Path(file).read_text().splitlines())
print(f"The median is {statistics.median(float(row[column]) for row in rows):.2f}")
