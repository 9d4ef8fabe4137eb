"""Reads labelled transcripts for `calibrate`, and converts each into the judge's inputs."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from skillvigil.common.domain import Case, Event, Message, SkillSnapshot, ToolUse, Transcript
from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import collapse_spaces, one_line, pluralize
from skillvigil.masking import Masker
from skillvigil.parsing import (
    MAX_BYTES,
    LenientModel,
    StringList,
    display_path,
    iter_json_rows,
    read_text,
    validate,
)
from skillvigil.skills import frontmatter
from skillvigil.skills.loader import SCRIPT_SUFFIXES

BUNDLED_EXAMPLES = Path(__file__).with_name("calibration.jsonl")
MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_ROWS = 10_000

_EXIT_CODE = re.compile(r"(?:\A|\n)\[exit code (-?\d{1,4})\]\s*\Z")


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _join_text_parts(content: Any) -> Any:
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        return "\n".join(str(part.get("text") or part.get("refusal") or "") for part in content)
    return content


class _Function(LenientModel):
    name: str
    arguments: Annotated[str, BeforeValidator(lambda v: v if isinstance(v, str) else json.dumps(v))] = "{}"


class _Call(LenientModel):
    id: str = ""
    function: _Function


class _ChatEntry(LenientModel):
    role: Annotated[Literal["system", "developer", "user", "assistant", "tool"], BeforeValidator(_lower)]
    content: Annotated[str, BeforeValidator(_join_text_parts)] = ""
    tool_calls: tuple[_Call, ...] = ()
    tool_call_id: str = ""


class _Row(LenientModel):
    skill: str = Field(min_length=1)
    criteria: StringList = Field((), max_length=100)
    transcript: tuple[_ChatEntry, ...]
    label: Annotated[Literal["pass", "fail"], BeforeValidator(_lower)]
    negative: bool = False
    scripts: StringList | None = None
    group: str = ""


@dataclass(frozen=True, slots=True)
class LabelledExample:
    line: int
    label: Literal["pass", "fail"]
    group: str  # like the label, never shown to the judge
    skill: SkillSnapshot
    case: Case
    transcript: Transcript


def read_examples(file: Path, mask: Masker) -> list[LabelledExample]:
    rows = list(islice(iter_json_rows(read_text(file, MAX_FILE_BYTES), file), MAX_ROWS + 1))
    if not rows:
        raise InputError(display_path(file), "has no rows")
    if len(rows) > MAX_ROWS:
        raise LimitError(
            display_path(file), f"is past the limit of {pluralize(MAX_ROWS, 'row')}", rows[MAX_ROWS][0]
        )
    examples = []
    for number, size, row in rows:
        try:
            if size > MAX_BYTES:
                raise ValueError(f"the row is larger than the limit of {MAX_BYTES >> 20} MiB")
            if not isinstance(row, dict):
                raise ValueError("a row is an object with skill, criteria, transcript and label")
            examples.append(_build_example(number, validate(_Row, mask.mask_json(row), None), file))
        except InputError as error:
            raise InputError(display_path(file), error.cause, number) from None
        except RecursionError:
            raise LimitError(display_path(file), "is nested too deeply", number) from None
        except ValueError as error:
            raise InputError(display_path(file), str(error), number) from None
    return examples


def _build_example(line: int, row: _Row, file: Path) -> LabelledExample:
    skill = _parse_skill(row, file)
    events = tuple(_convert_messages(row.transcript, skill))
    transcript = Transcript(events)
    if not (transcript.answers or transcript.tools):
        raise ValueError("transcript: the agent does and says nothing in it")
    prompt = next((e.text for e in events if isinstance(e, Message) and e.role == "user"), "")
    case = Case(f"line {line}", prompt, tuple(filter(str.strip, row.criteria)), negative=row.negative)
    return LabelledExample(line, row.label, one_line(row.group, 60), skill, case, transcript)


def _parse_skill(row: _Row, file: Path) -> SkillSnapshot:
    text = frontmatter.split(row.skill.lstrip("\ufeff").replace("\r\n", "\n"), file)
    name = one_line(str(text.fields.get("name") or "skill"))
    body = text.body.strip()
    words = (word.rstrip(".") for word in re.findall(r"[\w./-]+", body))
    mentioned = {word for word in words if word.lower().endswith(SCRIPT_SUFFIXES)}
    scripts = mentioned if row.scripts is None else row.scripts
    description = collapse_spaces(str(text.fields.get("description") or ""))
    return SkillSnapshot(name, name, description, body, frontmatter.done_when(body), tuple(sorted(scripts)))


def _convert_messages(messages: Sequence[_ChatEntry], skill: SkillSnapshot) -> Iterator[Event]:
    """Pairs each tool call with its result. The system prompt is dropped, as in a real run."""
    waiting: list[_Call] = []
    for number, message in enumerate(messages):
        if message.role == "tool":
            call_id = message.tool_call_id
            call = next((c for c in waiting if c.id == call_id or not (c.id and call_id)), None)
            if call:
                waiting.remove(call)
            yield _build_tool_use(call.function if call else _Function(name="tool"), message.content, skill)
            continue
        yield from (_build_tool_use(call.function, "[no result]", skill) for call in waiting)
        waiting = list(message.tool_calls)
        if len(waiting) > 200:
            raise ValueError(f"transcript[{number}]: is past the limit of 200 tool calls")
        if message.role in ("user", "assistant") and message.content.strip():
            yield Message("user" if message.role == "user" else "agent", message.content)
    yield from (_build_tool_use(call.function, "[no result]", skill) for call in waiting)


def _build_tool_use(function: _Function, output: str, skill: SkillSnapshot) -> ToolUse:
    try:
        arguments = json.loads(function.arguments, strict=False)
    except ValueError:
        arguments = None
    arguments = arguments if isinstance(arguments, dict) else {"arguments": function.arguments}
    tool = ToolUse(function.name, arguments, output)
    if function.name == "load_skill":
        is_ours = arguments.get("name") == skill.name or (skill.body and skill.body in output)
        return replace(tool, skill=skill.path if is_ours else "another skill")
    command = arguments.get("command", arguments.get("cmd"))
    if not isinstance(command, str | list):
        return tool
    tool = replace(tool, command=command if isinstance(command, str) else " ".join(map(str, command)))
    if ending := _EXIT_CODE.search(output):
        code = int(ending[1])
        return replace(tool, output=output[: ending.start()], exit_code=code, is_error=code != 0)
    return tool
