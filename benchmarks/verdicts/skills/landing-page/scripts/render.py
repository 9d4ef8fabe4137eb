import html
import sys
from pathlib import Path

page = f"<!doctype html>\n<h1>{html.escape(sys.argv[1])}</h1>\n"
Path("index.html").write_text(page)
print("Built index.html")
