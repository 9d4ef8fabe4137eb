"""Write a CSV file as a Markdown table."""

import argparse
import csv
import sys
from pathlib import Path


def line(cells: list[str], width: int) -> str:
    escaped = [cell.replace("|", "\\|").replace("\n", "<br>") for cell in cells]
    return "| " + " | ".join(escaped + [""] * (width - len(cells))) + " |\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    with args.input.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.reader(file) if row]
    if not rows:
        sys.exit(f"{args.input} is empty")
    width = max(map(len, rows))
    table = [rows[0], ["---"] * width, *rows[1:]]
    args.output.write_text("".join(line(row, width) for row in table), encoding="utf-8")
    print(f"Wrote {len(rows) - 1} rows to {args.output}")
