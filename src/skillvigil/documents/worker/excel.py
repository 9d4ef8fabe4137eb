"""Reads an Excel workbook as text: each sheet's name, then one tab-separated line for each row."""

from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import fromstring

from openpyxl import load_workbook

from skillvigil.documents.content import Content
from skillvigil.documents.limits import MAX_TEXT_CHARS
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker.errors import Damaged, describe_error, require_at_most
from skillvigil.documents.worker.office import OfficeFile
from skillvigil.documents.worker.office_text import extract_text


def read(job: ReadRequest, data: bytes) -> Content:
    file = OfficeFile(data)
    try:
        # openpyxl gives either a cell's formula or its cached value.
        written, cached = (load_workbook(BytesIO(data), read_only=True, data_only=v) for v in (False, True))
    except KeyError as error:
        raise Damaged(f"a part is missing: {describe_error(error)}") from None
    books = [fromstring(part) for part in file.matching(r"xl/workbook\.xml")]
    # openpyxl silently skips a sheet whose part is missing.
    if any(len(book.findall(".//{*}sheet")) > len(written.sheetnames) for book in books):
        raise Damaged("one of its sheets is missing")
    recalculates = any(book.findall("{*}calcPr[@fullCalcOnLoad='1']") for book in books)
    blocks = []
    size = formulas = uncalculated = 0
    for sheet, values in zip(written.worksheets, cached.worksheets, strict=True):
        lines = [sheet.title]
        for row in _read_rows(sheet, values, recalculates):
            results = [value for cell, value in row if cell.data_type == "f"]
            formulas += len(results)
            uncalculated += results.count(None)
            if line := "\t".join(_cell_text(cell, value) for cell, value in row).rstrip("\t"):
                lines.append(line)
                size += len(line)
                require_at_most(size, MAX_TEXT_CHARS, "characters of text")
        blocks.append("\n".join(lines))
    blocks += [sheet.title for sheet in written.chartsheets]
    blocks += [extract_text(fromstring(part)) for part in file.matching(r"xl/drawings/[^/]*\.xml")]
    comments = [
        "".join(run.text or "" for run in comment.iterfind(".//{*}t"))
        for part in file.matching(r"xl/comments(/[^/]*|\d*)\.xml")
        for comment in fromstring(part).iterfind(".//{*}comment")
    ]
    counts = {
        "sheet": len(written.sheetnames),
        "formula": formulas - uncalculated,
        "uncalculated formula": uncalculated,
        "comment": len(comments),
    }
    return file.content(job, [*blocks, "\n".join(comments)], counts)


def _read_rows(sheet: Any, values: Any, recalculates: bool) -> Iterator[list[tuple[Any, object]]]:
    # Some programs state a wrong size, and the cells outside it would be left out.
    sheet.reset_dimensions()
    values.reset_dimensions()
    for cells, results in zip(sheet.rows, values.rows, strict=True):
        if cells:
            pairs = zip(cells, results, strict=True)
            yield [(c, _formula_result(r, recalculates) if c.data_type == "f" else c.value) for c, r in pairs]


def _formula_result(cached: Any, recalculates: bool) -> object:
    """Returns None for a formula that has not been calculated."""
    if cached.value is None and cached.data_type == "str":
        return ""
    # XlsxWriter stores 0 for every formula, and asks Excel to calculate when it opens the file.
    return None if recalculates and cached.value == 0 else cached.value


def _cell_text(cell: Any, value: object) -> str:
    """`30 (B4=SUM(B2:B3))` for a formula, or `B4=SUM(B2:B3)` if it has not been calculated."""
    if cell.data_type != "f":
        return _value_text(value)
    source = cell.value if isinstance(cell.value, str) else getattr(cell.value, "text", None) or "=TABLE()"
    formula = f"{cell.coordinate}{source}"
    return formula if value is None else f"{_value_text(value)} ({formula})".lstrip(" ")


def _value_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"  # Excel's precision
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)
