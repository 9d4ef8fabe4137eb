"""measure.py SET.yml...: the tester's precision and recall on changes to the PDFs' own sources.

The right Markdown is the source from which a PDF was typeset, so the converter plays no part.
"""

import io
import re
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

import yaml
from markdown_it import MarkdownIt
from PIL import Image

PDFS = Path(__file__).resolve().parents[2] / "pdf-to-md/evals"
sys.path += [str(PDFS), str(Path(__file__).resolve().parents[1] / "scripts")]

from comparing import check_folders  # noqa: E402
from make_pdfs import picture  # noqa: E402


@dataclass
class Measured:
    faults: int = 0
    harmless: int = 0
    found: int = 0  # faults with a diff of the right type at the right page and paragraph
    diffs: int = 0
    wrong: int = 0  # diffs on a harmless change, or where nothing was changed
    mistakes: list[str] = field(default_factory=list)

    @property
    def precision(self) -> float:
        return 1 - self.wrong / self.diffs if self.diffs else 0

    @property
    def recall(self) -> float:
        return self.found / self.faults


def changed(source: str, change: dict) -> str:
    if "misread_as" in change:
        text = source.encode().decode(change["misread_as"], "replace")
    elif "pattern" in change:
        text = re.sub(change["pattern"], change["with"], source, flags=re.MULTILINE)
    else:
        text = source.replace(change["replace"], change["with"], 1)
    if text == source:
        raise ValueError(f"{change['what']!r} changes nothing")
    return text


def places_touched(source: str, text: str) -> set[str]:
    """The page and paragraph of each block whose lines changed, as counted in the source."""
    lines: set[int] = set()
    before, after = source.split("\n"), text.split("\n")
    for tag, start, end, _, _ in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            lines.update(range(start, end) or range(start - 2, end + 1))  # or those around an insertion
    page, counted, places = 1, Counter(), set()
    for token in MarkdownIt().enable("table").parse(source):
        is_table = token.type == "table_open" or token.content.startswith("<table")
        if is_table or token.type in ("heading_open", "paragraph_open", "fence"):
            counted[page] += 1
            if lines.intersection(range(*token.map)):
                places.add(f"page {page}, paragraph {counted[page]}")
        page += "<!-- page -->" in token.content
    return places


def diffs_for(name: str, text: str) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(PDFS / f"{name}.pdf", folder)
        (folder / f"{name}.md").write_bytes(text.encode())
        for stem in ("bars", "rings", "grid") if name == "figures" else ():
            image = Image.open(io.BytesIO(picture(f"{stem}.png")))
            image.save(folder / f"{stem}.png")
            image.save(folder / f"{stem}.jpg", quality=60)
            image.resize((400, 240)).save(folder / f"{stem} large.png")
            image.crop((0, 0, 80, 96)).save(folder / f"{stem}-half.png")
            image.convert("L").save(folder / f"{stem}-grey.png")
        return check_folders(folder, folder)


def measure(file: Path) -> Measured:
    changes, result = yaml.safe_load(file.read_text("utf-8")), Measured()
    for change in (*changes["faults"], *changes["harmless"]):
        source = (PDFS / f"sources/{change['in']}.md").read_text("utf-8")
        text, is_fault = changed(source, change), change in changes["faults"]
        places = places_touched(source, text) if is_fault else set()
        diffs = diffs_for(change["in"], text)
        right = [diff for diff in diffs if diff["location"].partition(", row")[0] in places]
        is_found = any(diff["type"] == change["type"] for diff in right)
        result.faults += is_fault
        result.harmless += not is_fault
        result.found += is_found
        result.diffs += len(diffs)
        result.wrong += len(diffs) - len(right)
        if is_found != is_fault or right != diffs:
            said = "; ".join(f"{diff['type']} at {diff['location']}" for diff in diffs) or "nothing"
            result.mistakes.append(f"{change['what']} ({change.get('type', 'harmless')}): it reported {said}")
    return result


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(Path(__file__).parent.glob("*.yml"))):
        m = measure(path)
        print(
            f"{path.name}: {m.faults} faults, {m.harmless} harmless changes; "
            f"precision {m.precision:.3f} ({m.diffs - m.wrong} of {m.diffs} diffs), "
            f"recall {m.recall:.3f} ({m.found} of {m.faults})"
        )
        print(*(f"  {mistake}\n" for mistake in m.mistakes), sep="", end="")
