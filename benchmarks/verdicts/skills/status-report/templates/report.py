from pathlib import Path

PROJECT = "CHANGE ME"

sections = ("Finished", "Next", "Risks")
text = f"# Status of {PROJECT}\n" + "".join(f"\n## {section}\n" for section in sections)
Path("status.md").write_text(text)
print("The report is in status.md")
