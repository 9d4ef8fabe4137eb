import re
import sys
from pathlib import Path

findings, above = [], 0
for number, line in enumerate(Path(sys.argv[1]).read_text().splitlines(), 1):
    if heading := re.match(r"(#+) ", line):
        level = len(heading[1])
        if level > above + 1:
            findings.append(f"line {number}: jumps from level {above} to level {level}")
        above = level
print("\n".join(findings) or "No findings")
sys.exit(1 if findings else 0)
