"""Lists the commands in a shell script without running it. Every branch is treated as taken."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skillvigil.shell.command_matching import SHELLS, launched_commands, program_name, shell_script

UNKNOWN = "$?"  # stands for a command that cannot be determined from the text
_MAX_NESTING = 32
_MAX_VALUE = 4096
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "!", "{", "}"}
_GAP = re.compile(r"(?:[^\S\n]|\\\n)+|#.*")
_REDIRECTION = re.compile(r"(?:\d{0,2}(<<<|<<-?|>[>&|]?|<[&>]?)|&>>?)(?!\()[ \t]*")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(\()?")
_PLAIN = re.compile(r"""[^\s;&|()<>"'`$\\]+""")
_QUOTED = re.compile(r'[^"`$\\]+')
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(\[[@*]\])?(?::?-([^{}]*))?\}")


class LocatedCommand(NamedTuple):
    start: int  # offsets in the script
    end: int
    words: list[str]


def parse_commands(script: str, depth: int = 0) -> list[list[str]]:
    return [words for _, _, words in locate_commands(script, depth)]


def locate_commands(script: str, depth: int = 0) -> list[LocatedCommand]:
    parser = _ShellParser(script, depth)
    parser.read(closing=None)
    return parser.commands


def has_dynamic_program(args: list[str]) -> bool:
    """Whether the program's name comes from a variable or a command substitution."""
    return any("$" in call[0].rpartition("/")[2] for call in launched_commands(args))


class _ShellParser:
    def __init__(self, text: str, depth: int) -> None:
        self.commands: list[LocatedCommand] = []
        self._text = text
        self._pos = 0
        self._depth = depth
        self._variables: dict[str, list[str]] = {}
        self._heredocs: list[tuple[str, list[str]]] = []  # each one's delimiter, and its command

    def read(self, closing: str | None) -> None:
        self._depth += 1
        if self._depth > _MAX_NESTING:
            self._append(self._pos, [[UNKNOWN]])
            self._pos = len(self._text)
        words: list[str] = []
        start = self._pos
        while (char := self._text[self._pos : self._pos + 1]) and char != closing:
            if self._consume(_GAP):
                continue
            if redirection := self._consume(_REDIRECTION):
                target = " ".join(self._read_word(closing))
                if redirection[1] in ("<<", "<<-"):
                    self._heredocs.append((target, words))
            elif char in ";&|\n()<>":
                self._add_command(start, words)
                self._pos += 1
                words = []
                if char == "(":
                    self.read(")")
                elif char == "\n":
                    self._read_heredocs()
            elif words in ([], ["export"], ["local"]) and (assignment := self._consume(_ASSIGNMENT)):
                value = [*self._read_array()] if assignment[2] else [" ".join(self._read_word(closing))]
                self._variables[assignment[1]] = value if len(" ".join(value)) < _MAX_VALUE else [UNKNOWN]
            else:
                start = start if words else self._pos
                word = self._read_word(closing)
                words += [] if not words and _KEYWORDS.issuperset(word) else word
        self._add_command(start, words)
        self._pos += 1
        self._depth -= 1

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._pos):
            self._pos = found.end()
        return found

    def _append(self, start: int, commands: list[list[str]]) -> None:
        self.commands += (LocatedCommand(start, self._pos, words) for words in commands)

    def _add_command(self, start: int, words: list[str]) -> None:
        if not words or words[0] in ("for", "case", "function"):
            return
        self._append(start, [words])
        call = launched_commands(words)[-1]
        if program_name(call[0]) in SHELLS and "-n" in call[1:2]:  # it only checks the syntax
            return
        if script := " ".join(call[1:]) if call[0] == "eval" else shell_script(call):
            self._append(start, parse_commands(script, self._depth))
        elif len(call) == 1 and call[0] in SHELLS and not self._heredocs:  # it runs what is piped in
            self._append(start, [[UNKNOWN]])

    def _read_heredocs(self) -> None:
        while self._heredocs:
            delimiter, command = self._heredocs.pop(0)
            start = self._pos
            end = self._consume(re.compile(rf"(?ms)(.*?)^\t*{re.escape(delimiter)}$"))
            self._pos = self._pos if end else len(self._text)
            if len(command) == 1 and program_name(command[0]) in SHELLS:
                self._append(start, parse_commands(end[1] if end else self._text[start:], self._depth))

    def _read_array(self) -> Iterator[str]:
        while self._pos < len(self._text) and self._text[self._pos] != ")":
            start = self._pos
            yield from self._read_word(")")
            self._pos = max(self._pos, start + 1)
        self._pos += 1

    def _read_word(self, closing: str | None) -> list[str]:
        """Reads one word. Expanding a variable may turn it into several."""
        words: list[list[str]] = [[]]
        quoted = False
        while char := self._text[self._pos : self._pos + 1]:
            start = self._pos
            if text := self._consume(_QUOTED if quoted else _PLAIN):
                words[-1].append(text[0])
            elif variable := self._consume(_VARIABLE):
                values = self._variables.get(variable[1] or variable[2]) or [variable[4] or variable[0]]
                is_one_word = quoted or "$(" in values[0]  # what a command prints is not known
                first, *others = values if is_one_word else " ".join(values).split() or [""]
                words[-1].append(first)
                words += [[other] for other in others]
            elif char == closing or not (quoted or char in "\"'`$\\"):
                break
            elif char == "`" or self._text.startswith("$(", start):
                self._pos += 2 if char == "$" else 1
                self.read("`" if char == "`" else ")")
                words[-1].append(f"$({self._text[start : min(self._pos, start + 200)].replace('/', ' ')})")
            elif char == "'":
                end = self._text.find("'", start + 1) % (len(self._text) + 1)
                words[-1].append(self._text[start + 1 : end])
                self._pos = end + 1
            else:
                quoted ^= char == '"'
                self._pos += 2 if char == "\\" else 1
                escaped = self._text[start + 1 : start + 2].strip("\n")
                words[-1].append({'"': "", "$": "$"}.get(char, escaped))
        return ["".join(parts) for parts in words if parts]
