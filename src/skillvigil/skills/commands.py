"""Finds the commands with which a skill's text runs the skill's scripts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path, PurePosixPath

from skillvigil.common.domain import Skill
from skillvigil.shell.command_matching import launched_commands, program_name
from skillvigil.shell.parser import locate_commands
from skillvigil.shell.synopsis import ANYTHING, may_be_options, to_shell
from skillvigil.skills.counterexamples import comments_on, is_counterexample, starts_a_script
from skillvigil.skills.markdown import SHELL_LANGUAGES, Line, classify_lines

_MAX_COMMANDS = 1000
_MAX_CHARS = 4000  # of a line or a command
_MAX_PARSED_CHARS = 300_000  # for one skill
_INLINE_CODE = re.compile(r"(?<!`)`([^`\n]{3,1000})`(?!`)")
# What follows a name in a list of files.
_DESCRIPTION = re.compile(r"^(?: ++[-:=–—] |[ \t]{2,}+[^-<\[\\#\"'$])")
_ASKS_FOR_USAGE = re.compile(r"(?i)#.*\b(?:help|usage)\b")


@dataclass(frozen=True, slots=True)
class DocumentedCommand:
    file: Path
    line: int
    text: str  # as written
    script: str  # relative to the skill's folder
    args: tuple[str, ...]
    launcher: str  # such as `python` or `source`; empty if the script is run directly
    module: str = ""  # the name after `python -m`
    is_whole: bool = True  # if not, the text may have left out required arguments
    is_in_sample_script: bool = False


@dataclass(frozen=True, slots=True)
class _Snippet:
    """A block of shell code, or a piece of inline code."""

    lines: Sequence[Line]
    introduction: str  # the prose that leads up to it
    is_inline: bool = False


def find_commands(skill: Skill, pages: Mapping[Path, str], scripts: Sequence[str]) -> list[DocumentedCommand]:
    finder = _CommandFinder(skill, scripts)
    commands: list[DocumentedCommand] = []
    for file, text in pages.items() if scripts else ():
        lines = list(classify_lines(text, nested=True)) if finder.may_name_script(text) else []
        for snippet in _snippets(lines):
            if len(commands) < _MAX_COMMANDS:
                commands += finder.commands_in(file, snippet)
    return commands[:_MAX_COMMANDS]


def _snippets(lines: list[Line]) -> Iterator[_Snippet]:
    prose = ""
    for (language, is_fence), group in groupby(lines, lambda line: (line.language, line.fence)):
        if language is None:
            for line in group:
                prose = line.text if line.text.strip() else prose
                for code in _INLINE_CODE.finditer(line.text):
                    text = code[1].replace("\\|", "|")  # as a table cell escapes it
                    around = (
                        line.text[max(0, code.start() - 60) : code.start()]
                        + line.text[code.end() : code.end() + 30]
                    )
                    yield _Snippet([Line(line.number, text)], around, is_inline=True)
        elif language in SHELL_LANGUAGES and not is_fence:
            yield _Snippet(list(group), prose if len(prose) < 80 else "")


class _CommandFinder:
    def __init__(self, skill: Skill, scripts: Sequence[str]) -> None:
        self._own_names = {skill.name, skill.folder.name}
        self._parsed_chars = 0
        self._by_name: dict[str, list[str]] = {}
        for script in scripts:
            self._by_name.setdefault(script.rpartition("/")[2], []).append(script)
        self._last_words = {name.rpartition(" ")[2] for name in self._by_name}

    def may_name_script(self, text: str) -> bool:
        names = (word.rstrip(".+-") for word in re.findall(r"[\w.+-]+", text))
        return "-m " in text or not self._last_words.isdisjoint(names)

    def commands_in(self, file: Path, snippet: _Snippet) -> Iterator[DocumentedCommand]:
        written = [line.text for line in snippet.lines]
        if not self.may_name_script("\n".join(written)) or is_counterexample(snippet.introduction):
            return
        self._parsed_chars += sum(len(line) + 1 for line in written)
        if self._parsed_chars > _MAX_PARSED_CHARS:
            return
        code = to_shell("\n".join(written))
        first, position, is_sample = 0, 0, any(map(starts_a_script, written))
        for start, end, words in sorted(locate_commands(code))[:_MAX_COMMANDS]:
            first, position = first + code.count("\n", position, start), start
            if max(end - start, len(written[first])) > _MAX_CHARS or not (found := self._find_script(words)):
                continue
            script, launcher, module, args = found
            last = first + code.count("\n", start, end)
            is_described = not args or _DESCRIPTION.search(written[first].partition(words[0])[2])
            is_listed = is_described and not (launcher or words[0].startswith("./"))  # as in a list of files
            if is_listed or is_counterexample(comments := comments_on(written, first, last)):
                continue
            goes_on = "".join(written[last + 1 : last + 2]).lstrip().startswith(("-", "[", "<"))
            is_mention = snippet.is_inline or not (launcher or "/" in words[0])
            is_cut = (
                is_mention or goes_on or any(map(may_be_options, args)) or _ASKS_FOR_USAGE.search(comments)
            )
            text = " ".join(line.strip().rstrip("\\ ") for line in written[first : last + 1])
            # After a flag, `...` may stand for its value.
            args = tuple(arg for before, arg in pairwise(("", *args)) if arg != ANYTHING or before[:1] == "-")
            number = snippet.lines[first].number
            yield DocumentedCommand(file, number, text, script, args, launcher, module, not is_cut, is_sample)

    def _find_script(self, words: list[str]) -> tuple[str, str, str, Sequence[str]] | None:
        """Returns the script, its launcher, its name as a module, and its arguments."""
        before: Sequence[str] = ()
        for call in launched_commands(words):
            launcher = program_name(before[0]) if before else ""
            if program_name(call[0]) == "k-skill" and call[1:2] == ["exec"] and len(call) > 3:
                call = [f"{call[2]}/{call[3]}", *call[5 if call[4:5] == ["--"] else 4 :]]
            if before and before[-len(call) - 1] == "-m":
                path = call[0].replace(".", "/")
                if script := self._resolve(f"{path}.py") or self._resolve(f"{path}/__main__.py"):
                    # `python -m radicale` runs the installed package, and not `scripts/radicale.py`.
                    is_own = f"/{path}" in f"/{script}" and (
                        "/" in path or not script.endswith(f"/{path}.py")
                    )
                    return (script, launcher, call[0], call[1:]) if is_own else None
            elif script := self._resolve(call[0]):
                return script, launcher, "", call[1:]
            before = call
        return None

    def _resolve(self, written: str) -> str | None:
        """Returns the script that a path means, unless it may be another skill's or the user's own."""
        parts = PurePosixPath(written).parts
        matches = []
        for script in self._by_name.get(written.rpartition("/")[2], ()):
            own = PurePosixPath(script).parts
            shared = next((n for n in range(len(own), 0, -1) if parts[-n:] == own[-n:]), 0)
            above = "".join(parts[-shared - 1 : -shared])
            if not above or above in self._own_names or re.search(r"[$‹{%]|^(?:to|skill|[A-Z_]+)$", above):
                matches.append((shared == len(own), shared, script))
        best = sorted(matches)[-2:]
        is_ambiguous = len(best) == 2 and best[0][:2] == best[1][:2]
        return best[-1][2] if best and not is_ambiguous else None
