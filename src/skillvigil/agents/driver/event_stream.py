"""Parses an agent CLI's JSON Lines events into a transcript. Each adapter subclasses `EventStream`."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from skillvigil.agents.base import MAX_TOOL_CALLS, AgentError
from skillvigil.agents.driver.skill_installer import SkillInstaller
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.server import Relay
from skillvigil.common.domain import Message, Notice, ToolUse, Usage
from skillvigil.common.text import cut_middle, one_line, replace_surrogates
from skillvigil.sandbox.output_capture import MAX_STORED_OUTPUT

if TYPE_CHECKING:
    from skillvigil.agents.mcp.toolbox import Toolbox

_MAX_EVENT_BYTES = 64 * 1024**2
_MAX_TEXT_SIZE = 32 * 1024**2  # total size of messages and tool arguments
_MAX_NOTICES = 200
_MAX_NOTICE_SIZE = 8 * 1024
# Raised by a malformed event. Parsers write `value + ""` to get a TypeError for a non-string.
PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)

Json = dict[str, Any]


@dataclass(slots=True)
class _RunningCall:
    call: ToolUse
    seconds: float = 0
    output: str = ""


class EventStream(ABC):
    def __init__(
        self,
        recorder: Recorder,
        installer: SkillInstaller,
        relay: Relay,
        abort: Callable[[Exception], None],
        toolbox: "Toolbox | None" = None,
    ) -> None:
        self.session: str | None = None  # the id that the next turn resumes
        self.usage = Usage()  # by the CLI's own count
        self.turn_complete = False  # the turn's final event has arrived
        self.failure: str | None = None  # why the turn failed, in the CLI's words
        self._recorder = recorder
        self._installer = installer
        self._relay = relay
        self._abort = abort
        self._toolbox = toolbox
        self._buffer = bytearray()
        self._running: dict[str, _RunningCall] = {}
        self._pieces: list[str] = []
        self._calls = self._notices = self._text_size = 0
        self._last_tick = 0.0
        self._broken = False

    @abstractmethod
    def read(self, event: Json) -> bool:
        """Handles one event. Returns False for an unknown event, which is then recorded unchanged."""

    def output_so_far(self, key: str) -> str:
        return self._running[key].output

    def begin_turn(self) -> None:
        self.turn_complete, self.failure = False, None

    def feed(self, data: bytes) -> None:
        self._buffer += data
        if b"\n" in data:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                self._parse_line(line)
        if len(self._buffer) > _MAX_EVENT_BYTES:
            self._fail(f"an event of the agent's is past the limit of {_MAX_EVENT_BYTES >> 20} MiB")
            self._buffer.clear()

    def end_of_output(self) -> None:
        last, self._buffer = self._buffer, bytearray()
        self._parse_line(last)

    def end_turn(self) -> None:
        """Records unfinished messages and calls. A command that timed out is evidence too."""
        self.end_message()
        self._tick()
        for key in list(self._running):
            # A server that is still up when the agent is done has not failed.
            self.tool_ended(key, self.output_so_far(key), is_error=not self.turn_complete)

    def add_message(self, text: str) -> None:
        self.append_text(text)
        self.end_message()

    def append_text(self, piece: str) -> None:
        self._pieces.append(piece + "")
        self._count_size(piece)

    def _count_size(self, text: str) -> None:
        self._text_size += len(text) + 200  # rough memory overhead of one more piece
        if self._text_size > _MAX_TEXT_SIZE:
            self._fail(f"the agent said more than the limit of {_MAX_TEXT_SIZE >> 20} MiB")

    def end_message(self) -> None:
        text, self._pieces = "".join(self._pieces), []
        if text.strip():
            self._recorder.add(Message("agent", self.truncate(text)))

    def tool_began(
        self, key: str, tool: str, args: Mapping[str, Any], command: str | None = None, skill: object = None
    ) -> None:
        """`command` is given for a shell, and `skill` for the tool that loads a skill by its name."""
        self.end_message()
        if key in self._running:
            return
        self._calls += 1
        if self._calls > MAX_TOOL_CALLS:
            self._fail(f"the agent went past the limit of {MAX_TOOL_CALLS} tool calls")
            return
        args = dict(args)
        self._count_size(str(args))
        loaded = None if skill is None else self._installer.find_by_name(skill)
        reads = command or (str(args) if re.fullmatch("(?i)read|read_file|view", tool) else "")
        if read := self._installer.find_by_skill_file(reads):
            args["skill_file"] = f"{read.folder.name}/{read.file.name}"
            # A compound command prints more than the skill's text, and that may be quoted as evidence.
            loaded = read if not command or re.fullmatch(r"(cat|sed|head|nl) [^;&|\n]*", command) else None
        if loaded:
            args["name"] = loaded.name
        self._tick()
        path = loaded.path if loaded else None
        call = ToolUse(tool + "", args, "", command=command, skill=path, at=time.time())
        self._running[key + ""] = _RunningCall(call)

    def tool_printed(self, key: str, output: str) -> None:
        if key in self._running:
            self._running[key].output = output + ""

    def running(self, key: str) -> ToolUse | None:
        return self._running[key].call if key in self._running else None

    def tool_ended(self, key: str, output: str, is_error: bool, exit_code: int | None = None) -> None:
        if self._broken and key not in self._running:
            return
        self._tick()
        running = self._running[key]
        call = replace(
            running.call,
            output=self.truncate(output),
            is_error=is_error,
            exit_code=None if exit_code is None else int(exit_code),
            skill=None if is_error else running.call.skill,
            duration_sec=round(running.seconds, 3),
        )
        del self._running[key]
        if not (self._toolbox and self._toolbox.has_tool(call.tool)):  # the toolbox records its own calls
            self.record(key, call)

    def record(self, key: str, call: ToolUse) -> None:
        self._recorder.add(call)

    def _tick(self) -> None:
        """Splits the elapsed time among the running commands, excluding time spent waiting for the model."""
        now = self._relay.idle_clock()
        commands = sum(running.call.command is not None for running in self._running.values())
        for running in self._running.values():
            running.seconds += (now - self._last_tick) / (1 if running.call.command is None else commands)
        self._last_tick = now

    def truncate(self, text: str) -> str:
        """Truncates a text for storage. It is masked first, because truncating could split a secret."""
        fits = cut_middle(text, MAX_STORED_OUTPUT) is text
        return replace_surrogates(text) if fits else cut_middle(self._recorder.mask(text), MAX_STORED_OUTPUT)

    def _parse_line(self, line: bytearray) -> None:
        text = line.decode(errors="replace").strip()
        if self._broken or not text:
            return
        try:
            event = json.loads(text)
            if not self.read({"type": None, **event}):
                self._record_unknown(event, text)
        except PARSE_ERRORS:
            self._fail(f"the agent's event stream cannot be read: {one_line(self._recorder.mask(text))}")

    def _record_unknown(self, event: Json, text: str) -> None:
        self._notices += 1
        if self._notices <= _MAX_NOTICES:
            fits = len(text) <= _MAX_NOTICE_SIZE
            kept = event if fits else cut_middle(self._recorder.mask(text), _MAX_NOTICE_SIZE)
            self._recorder.add(Notice("agent_event", {"data": kept}))

    def _fail(self, reason: str) -> None:
        self._broken = True
        self._abort(AgentError(reason))
