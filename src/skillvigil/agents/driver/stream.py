"""Turns a CLI's events, one JSON object a line, into a transcript."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from skillvigil.agents.base import MAX_TOOL_CALLS, AgentError
from skillvigil.agents.driver.shelf import Shelf
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.server import Relay
from skillvigil.domain import Message, Notice, ToolUse, Usage
from skillvigil.sandbox.capture import MAX_STORED
from skillvigil.text import cut_middle, encodable, one_line

LONGEST_EVENT = 64 * 1024**2
MAX_SAID = 32 * 1024**2  # in messages and the arguments of tools
MOST_NOTICES = 200
_LONGEST_NOTICE = 8 * 1024
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)

Json = dict[str, Any]


@dataclass(slots=True)
class _Running:
    call: ToolUse
    seconds: float = 0
    output: str = ""


class Stream(ABC):
    """One conversation's events. A subclass says what its CLI's events mean."""

    def __init__(
        self, recorder: Recorder, shelf: Shelf, relay: Relay, give_up: Callable[[Exception], None]
    ) -> None:
        self.session: str | None = None  # what the next turn resumes
        self.usage = Usage()  # by the CLI's own count
        self.whole = False  # the turn's last event has come
        self.failure: str | None = None  # why the turn failed, in the CLI's words
        self._recorder = recorder
        self._shelf = shelf
        self._relay = relay
        self._give_up = give_up
        self._held = bytearray()
        self._running: dict[str, _Running] = {}
        self._words: list[str] = []
        self._calls = self._notices = self._said = 0
        self._ticked = 0.0
        self._broken = False

    @abstractmethod
    def read(self, event: Json) -> bool:
        """False for an event that means nothing to this adapter. It is then kept as it came."""

    def output_so_far(self, key: str) -> str:
        """Of a call that never ended."""
        return self._running[key].output

    def begin_turn(self) -> None:
        self.whole, self.failure = False, None

    def feed(self, data: bytes) -> None:
        self._held += data
        if b"\n" in data:
            *lines, self._held = self._held.split(b"\n")
            for line in lines:
                self._line(line)
        if len(self._held) > LONGEST_EVENT:
            self._break(f"an event of the agent's is past the limit of {LONGEST_EVENT >> 20} MiB")
            self._held.clear()

    def end_of_output(self) -> None:
        last, self._held = self._held, bytearray()
        self._line(last)

    def end_turn(self) -> None:
        """However it ended. A command that the clock cut off is evidence too."""
        self.end_message()
        self._tick()
        for key in list(self._running):
            # A server that is still up when the agent is done has not failed.
            self.tool_ended(key, self.output_so_far(key), is_error=not self.whole)

    def said(self, text: str) -> None:
        self.saying(text)
        self.end_message()

    def saying(self, piece: str) -> None:
        self._words.append(piece + "")
        self._weigh(piece)

    def _weigh(self, text: str) -> None:
        self._said += len(text) + 200  # about what it costs to hold one piece more
        if self._said > MAX_SAID:
            self._break(f"the agent said more than the limit of {MAX_SAID >> 20} MiB")

    def end_message(self) -> None:
        text, self._words = "".join(self._words), []
        if text.strip():
            self._recorder.add(Message("agent", self.stored(text)))

    def tool_began(
        self, key: str, tool: str, args: Mapping[str, Any], command: str | None = None, skill: object = None
    ) -> None:
        """`command` is given for a shell, and `skill` for the tool that loads a skill by its name."""
        self.end_message()
        if key in self._running:
            return None
        self._calls += 1
        if self._calls > MAX_TOOL_CALLS:
            return self._break(f"the agent went past the limit of {MAX_TOOL_CALLS} tool calls")
        args = dict(args)
        self._weigh(str(args))
        loaded = None if skill is None else self._shelf.named(skill)
        reads = command or (str(args) if re.fullmatch("(?i)read|read_file|view", tool) else "")
        if read := self._shelf.read_in(reads):
            args["skill_file"] = f"{read.folder.name}/{read.file.name}"
            # What a longer command printed is more than the skill's text, and may be quoted as evidence.
            loaded = read if not command or re.fullmatch(r"(cat|sed|head|nl) [^;&|\n]*", command) else None
        if loaded:
            args["name"] = loaded.name
        self._tick()
        call = ToolUse(
            tool + "", args, "", command=command, skill=loaded.path if loaded else None, at=time.time()
        )
        self._running[key + ""] = _Running(call)
        return None

    def tool_printed(self, key: str, so_far: str) -> None:
        if key in self._running:
            self._running[key].output = so_far + ""

    def running(self, key: str) -> ToolUse | None:
        return self._running[key].call if key in self._running else None

    def tool_ended(self, key: str, output: str, is_error: bool, exit_code: int | None = None) -> None:
        if self._broken and key not in self._running:
            return
        self._tick()
        running = self._running[key]
        call = replace(
            running.call,
            output=self.stored(output),
            is_error=is_error,
            exit_code=None if exit_code is None else int(exit_code),
            skill=None if is_error else running.call.skill,
            duration_sec=round(running.seconds, 3),
        )
        del self._running[key]
        self.record(key, call)

    def record(self, key: str, call: ToolUse) -> None:
        self._recorder.add(call)

    def _tick(self) -> None:
        """Shares time out among the running commands. The model's time is never theirs."""
        now = self._relay.idle_clock()
        commands = sum(running.call.command is not None for running in self._running.values())
        for running in self._running.values():
            running.seconds += (now - self._ticked) / (1 if running.call.command is None else commands)
        self._ticked = now

    def stored(self, text: str) -> str:
        """A text that has to be cut is masked first, as a cut may halve a secret."""
        fits = cut_middle(text, MAX_STORED) is text
        return encodable(text) if fits else cut_middle(self._recorder.mask(text), MAX_STORED)

    def _line(self, line: bytearray) -> None:
        text = line.decode(errors="replace").strip()
        if self._broken or not text:
            return
        try:
            event = json.loads(text)
            if not self.read({"type": None, **event}):
                self._keep(event, text)
        except MISSHAPEN:
            self._break(f"the agent's event stream cannot be read: {one_line(self._recorder.mask(text))}")

    def _keep(self, event: Json, text: str) -> None:
        self._notices += 1
        if self._notices <= MOST_NOTICES:
            kept = (
                event
                if len(text) <= _LONGEST_NOTICE
                else cut_middle(self._recorder.mask(text), _LONGEST_NOTICE)
            )
            self._recorder.add(Notice("agent_event", {"data": kept}))

    def _break(self, reason: str) -> None:
        self._broken = True
        self._give_up(AgentError(reason))
