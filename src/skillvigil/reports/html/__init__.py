"""`report.html`: the page's own files, and the run as JSON for its script to show.

Untrusted text is only ever inside that JSON, which the script puts into text nodes.
"""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import islice
from string import Template

from skillvigil.records.formats import RunRecord
from skillvigil.reports import wording
from skillvigil.reports.html import pictures, results, transcripts
from skillvigil.reports.html.values import MIB
from skillvigil.text import one_line

CASES_ROOM = 8 * MIB
TRANSCRIPTS_ROOM = 12 * MIB

# They make one script, in this order.
_SCRIPTS = (
    *("dom", "data", "route", "charts", "diffs", "observed"),
    *("transcript", "case", "overview", "grid", "main"),
)
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def render(record: RunRecord) -> Iterator[bytes]:
    """Every skill has its row. The rest gets in while there is room, the worst first."""
    yield _shell(record).encode()
    yield from _Array("skills").of(results.skill_rows(record))
    cases = results.worst_first(record)
    case_array = _Array("cases", CASES_ROOM)
    yield from case_array.of(results.case_details(record, cases))
    included = [case for _, case in cases[: case_array.length]]
    logs = _Array("transcripts", TRANSCRIPTS_ROOM)
    trials = list(transcripts.by_importance(included))
    yield from logs.of(map(transcripts.read, trials))
    yield from _Array("pictures").of(pictures.of(trials[: logs.length]))
    rule = (
        f"The page holds up to {CASES_ROOM // MIB} MiB of cases and {TRANSCRIPTS_ROOM // MIB} MiB of "
        f"transcripts, the worst first, and at most {transcripts.MOST_PASSED} transcripts of passing cases."
    )
    picture_rule = (
        f"The page shows intact PNG, JPEG, GIF and WebP files of up to {pictures.LARGEST // MIB} MiB, "
        f"and {pictures.ROOM // MIB} MiB of them in all, failures first."
    )
    limits = {"transcripts": logs.length, "rule": rule, "pictureRule": picture_rule}
    yield from _Array("run").of([results.summary(record) | limits])
    yield b"</body>\n</html>\n"


class _Array:
    """A JSON array in an element that the browser does not run. It ends where its room does."""

    def __init__(self, name: str, room: float = float("inf")) -> None:
        self._name = name
        self._room = room
        self.length = 0

    def of(self, items: Iterable[object]) -> Iterator[bytes]:
        yield f'<script type="application/json" id="{self._name}-data">[\n'.encode()
        for item in items:
            # With no `<`, nothing can end the element or open a comment in it.
            data = _to_json(item).replace("<", "\\u003c").encode(errors="replace")
            self._room -= len(data)
            if self._room < 0:
                break
            yield b",\n" * bool(self.length) + data
            self.length += 1
        yield b"\n]</script>\n"


def _shell(record: RunRecord) -> str:
    style = _read("style.css")
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    broken = (skill for skill in record.skills if skill.status == "fail")
    return Template(_read("shell.html")).substitute(
        headline=escape(wording.headline(record)),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        failures="".join(
            f"<li>{escape(one_line(f'{skill.name}: {skill.reason}', 300))}</li>"
            for skill in islice(broken, 100)
        ),
    )


def _read(name: str) -> str:
    return files(__name__).joinpath("page", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
