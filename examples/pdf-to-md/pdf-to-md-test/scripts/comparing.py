"""Pairs the PDF's blocks with the Markdown's, and says how each pair differs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from blocks import STYLES, Block, Cell, words
from markdown_reading import read_markdown
from pdf_reading import read_pdf
from PIL import ImageChops, ImageStat
from pypdfium2 import PdfiumError

_GARBAGE = re.compile(
    r"[\ufffd\x00-\x1f\x80-\x9f\ue000-\uf8ff□]|\(cid:\d+\)|\\[ux][0-9a-f]{2}|&#?\w+;|\?\?|%[89A-F][0-9A-F]"
)
_MISREAD_AS = ("cp1252", "latin-1", "gbk", "shift_jis", "cp949", "cp1251")
_SAME_PICTURE = 10  # the mean difference of a colour, out of 255

Diff = dict[str, str]


def check_folders(inputs: Path, outputs: Path) -> list[Diff]:
    """Raises `ValueError` if there is nothing that can be checked."""
    pdfs = sorted(file for file in inputs.rglob("*") if file.suffix.lower() == ".pdf")
    if not pdfs:
        raise ValueError("the case has no PDF among its files")
    diffs = []
    for pdf in pdfs:
        name = pdf.relative_to(inputs).with_suffix(".md")
        try:
            wanted, furniture = read_pdf(pdf)
        except PdfiumError as error:
            raise ValueError(f"{pdf.name} cannot be read: {error}") from None
        file = next((file for file in (outputs / name, outputs / name.name) if file.is_file()), None)
        if not file:
            diffs.append(_diff(pdf.name, "content_loss", f"the file {name.name}", "no such file"))
            continue
        optional = {words(text) for text in furniture} - {words(block.text) for block in wanted}
        found = [block for block in read_markdown(file) if words(block.text) not in optional]
        prefix = f"{pdf.name}, " if len(pdfs) > 1 else ""
        diffs += ({**diff, "location": prefix + diff["location"]} for diff in compare(wanted, found))
    return diffs


def compare(wanted: list[Block], found: list[Block]) -> list[Diff]:
    keys = {block: _key(block, wanted) for block in (*wanted, *found)}
    steps = _steps([keys[block] for block in wanted], [keys[block] for block in found])
    gaps, diffs = [], []
    for tag, i, i_end, j, j_end in steps:
        if tag == "equal":
            for pair in zip(wanted[i:i_end], found[j:j_end], strict=True):
                diffs += _differences(*pair)
        else:
            nearest = wanted[max(0, i_end - 1)].place if wanted else "page 1, paragraph 1"
            gaps.append((wanted[i:i_end], found[j:j_end], nearest))
    for lost, _, _ in gaps:
        for block in list(lost):
            twins = ((extra, other) for _, extra, _ in gaps for other in extra if keys[other] == keys[block])
            if twin := next(twins, None):
                lost.remove(block)
                twin[0].remove(twin[1])
                diffs.append(_diff(block.place, "format_drift", _quoted(block), "it is out of order"))
    for gap in gaps:
        diffs += _explain(*gap)
    return sorted(diffs, key=lambda diff: [int(number) for number in re.findall(r"\d+", diff["location"])])


def _key(block: Block, wanted: list[Block]) -> tuple[object, ...]:
    """Equal for blocks of the same content. An image's is the first of the PDF's that looks like it."""
    if block.kind != "image":
        return words(block.text)
    return (next((other for other in wanted if _look_alike(block, other)), block),)


def _look_alike(a: Block, b: Block) -> bool:
    if not (a.picture and b.picture):
        return False
    return max(ImageStat.Stat(ImageChops.difference(a.picture, b.picture)).mean) < _SAME_PICTURE


def _explain(lost: list[Block], extra: list[Block], nearest: str) -> Iterator[Diff]:
    """For blocks that have no equal: were they joined, split, changed, dropped or made up?"""
    for one, several in _regrouped(extra, lost):
        yield _diff(several[0].place, "format_drift", f"{len(several)} blocks", _quoted(one), "warning")
    for one, several in _regrouped(lost, extra):
        severity = "critical" if one.kind == "table" else "warning"
        yield _diff(one.place, "format_drift", _quoted(one), f"split into {len(several)} blocks", severity)
    likeness = {(a, b): _likeness(a, b) for a in lost for b in extra}
    for (a, b), ratio in sorted(likeness.items(), key=lambda entry: -entry[1]):
        if ratio >= 0.3 and a in lost and b in extra:
            lost.remove(a)
            extra.remove(b)
            yield from _differences(a, b)
    for block in lost:
        yield _diff(block.place, "content_loss", _quoted(block), "missing")
    for block in extra:
        yield _diff(nearest, "content_added", "nothing more here", _quoted(block))


def _regrouped(whole: list[Block], pieces: list[Block]) -> Iterator[tuple[Block, list[Block]]]:
    """Takes out each block that holds just the words of several on the other side."""
    for block in list(whole):
        target = [word for word in words(block.text) if word.isalnum()]
        for first in range(len(pieces)):
            joined, end = [], first
            while end < len(pieces) and len(joined) < len(target) and pieces[end].text:
                joined += [word for word in words(pieces[end].text) if word.isalnum()]
                end += 1
            if joined == target and end - first > 1:
                yield block, pieces[first:end]
                whole.remove(block)
                del pieces[first:end]
                break


def _likeness(a: Block, b: Block) -> float:
    if "image" in (a.kind, b.kind):
        return float(a.kind == b.kind)
    ratio = SequenceMatcher(None, words(a.text), words(b.text), autojunk=False).ratio()
    return max(ratio, 0.3 * (a.kind == b.kind))


def _differences(a: Block, b: Block) -> Iterator[Diff]:
    if a.kind == "image":
        if not _look_alike(a, b):
            actual = "another picture" if b.picture else "a link to no picture that can be opened"
            yield _diff(a.place, "content_loss", "the PDF's image", actual)
    elif a.kind == b.kind == "table":
        yield from _table_differences(a, b)
    elif a.kind == "table" and _letters(a.text) == _letters(b.text):
        yield _diff(a.place, "format_drift", a.describe(), b.describe())
    else:
        changes = list(_text_differences(a.place, a.text, b.text))
        yield from changes
        kind = "paragraph" if b.kind == "quotation" and a.indented else b.kind
        if (a.kind, a.level, a.number) != (kind, b.level, b.number):
            yield _diff(a.place, "format_drift", _quoted(a), b.describe(), "warning")
        elif a.kind == "code" and not changes and a.lines != b.lines:
            yield _diff(a.place, "format_drift", *(_short(" ⏎ ".join(block.lines)) for block in (a, b)))
        elif a.kind in ("paragraph", "item") and not changes:
            for style in (style for style in STYLES if a.styled(style) != b.styled(style)):
                sides = (f"in {style}: {' '.join(block.styled(style)) or 'nothing'}" for block in (a, b))
                yield _diff(a.place, "format_drift", *sides, "warning")


def _table_differences(a: Block, b: Block) -> Iterator[Diff]:
    wanted, found = ({(cell.row, cell.column): cell for cell in block.cells} for block in (a, b))
    wanted_texts, found_texts = ({words(cell.text) for cell in block.cells} - {()} for block in (a, b))
    if wanted_texts == found_texts:  # nothing is lost, so whatever differs is out of place
        for (row, column), cell in wanted.items():
            if _cell_facts(cell) != _cell_facts(other := found.get((row, column))):
                place = f"{a.place}, row {row + 1}, column {column + 1}"
                yield _diff(place, "format_drift", _cell_text(cell), _cell_text(other))
                return
    if wanted.keys() != found.keys():
        changes = list(_text_differences(a.place, a.text, b.text))
        yield from changes or [_diff(a.place, "format_drift", a.describe(), b.describe(), "warning")]
        return
    for (row, column), cell in wanted.items():
        place, other = f"{a.place}, row {row + 1}, column {column + 1}", found[row, column]
        yield from _text_differences(place, cell.text, other.text)


def _cell_facts(cell: Cell | None) -> object:
    return cell and (cell.rows, cell.columns, words(cell.text))


def _cell_text(cell: Cell | None) -> str:
    return f"“{cell.text.strip()}” over {cell.rows} by {cell.columns} cells" if cell else "no cell"


def _text_differences(place: str, expected: str, actual: str) -> Iterator[Diff]:
    """One diff for a text, which shows it from its first difference to its last."""
    a, b = words(expected), words(actual)
    steps = [step for step in _steps(a, b) if step[0] != "equal"]
    if not steps:
        return
    gone = "".join(word for _, i, i_end, _, _ in steps for word in a[i:i_end])
    new = "".join(word for _, _, _, j, j_end in steps for word in b[j:j_end])
    if _is_garbled(expected, actual, gone, new):
        kind = "encoding"
    elif _letters(expected) == _letters(actual) and not gone:
        kind = "format_drift"  # marks that should have been markup
    else:
        kind = "content_loss" if gone else "content_added"
    (_, i, _, j, _), (_, _, i_end, _, j_end) = steps[0], steps[-1]
    yield _diff(place, kind, _excerpt(a, i, i_end), _excerpt(b, j, j_end))


def _is_garbled(expected: str, actual: str, gone: str, new: str) -> bool:
    if len(_GARBAGE.findall(actual)) > len(_GARBAGE.findall(expected)):
        return True
    if not (gone and new) or (gone + new).isascii():
        return False
    if new.isascii() and new.isalpha() and len(new) != len(gone) and min(_unmarked(gone)) > "\x7f":
        return False  # a translation
    if _scripts(gone) != _scripts(new) or _unmarked(gone) == _unmarked(new):
        return True
    rereadings = (actual.encode(codec, "ignore").decode(errors="ignore") for codec in _MISREAD_AS)
    return any(len(set(text) & set(gone) - set(actual)) > 1 for text in rereadings)


def _scripts(text: str) -> set[str]:
    """Of what is not ASCII. Japanese mixes three, which count as one."""
    names = {unicodedata.name(char, "?").split()[0] for char in text if not char.isascii()}
    return {"CJK" if re.match("HIRAGANA|KATAKANA|IDEOGRAPHIC|FULLWIDTH", name) else name for name in names}


def _unmarked(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


def _letters(text: str) -> list[str]:
    return [word for word in words(text) if word.isalnum()]


def _steps(a: Sequence[object], b: Sequence[object]) -> list[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, a, b, autojunk=False).get_opcodes()


def _excerpt(text: Sequence[str], start: int, end: int) -> str:
    return _short(re.sub(r" ([.,;:!?)])", r"\1", " ".join(text[max(0, start - 3) : end + 3]))) or "nothing"


def _short(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:80]} … {text[-35:]}"


def _quoted(block: Block) -> str:
    return f"{block.describe()}: {_short(block.text)}" if block.text else block.describe()


def _diff(place: str, kind: str, expected: str, actual: str, severity: str = "critical") -> Diff:
    return {"location": place, "type": kind, "severity": severity, "expected": expected, "actual": actual}
