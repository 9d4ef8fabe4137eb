"""Renders `report.html`: the files in `page/`, plus the run as embedded JSON.

Untrusted text appears only inside that JSON, and the script puts it only into text nodes.
"""

import json
from collections.abc import Iterable, Iterator
from html import escape
from itertools import islice
from string import Template

from skillvigil.common.text import one_line
from skillvigil.records.formats import RunRecord
from skillvigil.reports import wording
from skillvigil.reports.html import pictures, results, transcripts
from skillvigil.reports.html.json_values import MIB
from skillvigil.reports.page_files import csp_hash, read_page_file, read_style

MAX_CASE_BYTES = 8 * MIB
MAX_TRANSCRIPT_BYTES = 12 * MIB

# Concatenated into one script, in this order.
_SCRIPTS = (
    "dom words data route places folding search marking charts diffs observed transcript case overview "
    "grid_rows grid filters main"
)
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def render(record: RunRecord) -> Iterator[bytes]:
    """Every skill gets a row. Cases and transcripts are added, worst first, up to their size limits."""
    yield _render_shell(record).encode()
    yield from _JsonArray("skills").render(results.skill_rows(record))
    cases = results.worst_first(record)
    case_array = _JsonArray("cases", MAX_CASE_BYTES)
    yield from case_array.render(results.case_details(record, cases))
    included = [case for _, case in cases[: case_array.length]]
    logs = _JsonArray("transcripts", MAX_TRANSCRIPT_BYTES)
    trials = list(transcripts.by_importance(included))
    yield from logs.render(map(transcripts.read, trials))
    yield from _JsonArray("pictures").render(pictures.embed(trials[: logs.length]))
    rule = (
        f"The page holds up to {MAX_CASE_BYTES // MIB} MiB of cases and {MAX_TRANSCRIPT_BYTES // MIB} MiB of "
        f"transcripts, the worst first, and at most {transcripts.MAX_PASSING} transcripts of passing cases."
    )
    picture_rule = (
        f"The page shows intact PNG, JPEG, GIF and WebP files of up to {pictures.MAX_FILE_BYTES // MIB} MiB, "
        f"and {pictures.MAX_TOTAL_BYTES // MIB} MiB of them in all, failures first."
    )
    limits = {"transcripts": logs.length, "rule": rule, "pictureRule": picture_rule}
    yield from _JsonArray("run").render([results.summary(record) | limits])
    yield b"</body>\n</html>\n"


class _JsonArray:
    """A JSON array in a non-executable script element. Items past the size limit are left out."""

    def __init__(self, name: str, max_bytes: float = float("inf")) -> None:
        self._name = name
        self._bytes_left = max_bytes
        self.length = 0

    def render(self, items: Iterable[object]) -> Iterator[bytes]:
        yield f'<script type="application/json" id="{self._name}-data">[\n'.encode()
        for item in items:
            # With no `<`, nothing can end the element or open a comment in it.
            data = _to_json(item).replace("<", "\\u003c").encode(errors="replace")
            self._bytes_left -= len(data)
            if self._bytes_left < 0:
                break
            yield b",\n" + data if self.length else data
            self.length += 1
        yield b"\n]</script>\n"


def _render_shell(record: RunRecord) -> str:
    style = read_style("html/page/style.css")
    script = "\n".join(read_page_file(f"html/page/{name}.js") for name in _SCRIPTS.split())
    broken = (f"{skill.name}: {skill.reason}" for skill in record.skills if skill.status == "fail")
    return Template(read_page_file("html/page/shell.html")).substitute(
        headline=escape(wording.headline(record)),
        style=style,
        style_hash=csp_hash(style),
        script=script,
        script_hash=csp_hash(script),
        failures="".join(f"<li>{escape(one_line(text, 300))}</li>" for text in islice(broken, 100)),
    )
