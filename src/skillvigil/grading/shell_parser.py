"""The commands that a shell script spells out. Nothing is run, so every branch counts as taken. Pure."""

import re
from collections.abc import Iterator

from skillvigil.invocations import SHELLS, invocations, program_name, shell_script

UNKNOWN = "$?"  # stands for a command that cannot be read off the text
_MOST_NESTING = 32
_LONGEST_VALUE = 4096
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "!", "{", "}"}
_GAP = re.compile(r"(?:[^\S\n]|\\\n)+|#.*")
_REDIRECTION = re.compile(r"(?:\d{0,2}(<<<|<<-?|>[>&|]?|<[&>]?)|&>>?)(?!\()[ \t]*")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(\()?")
_PLAIN = re.compile(r"""[^\s;&|()<>"'`$\\]+""")
_QUOTED = re.compile(r'[^"`$\\]+')
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(\[[@*]\])?(?::?-([^{}]*))?\}")


def typed_commands(script: str, depth: int = 0) -> list[list[str]]:
    reader = _Reader(script, depth)
    reader.read(closing=None)
    return reader.commands


def is_unknown(args: list[str]) -> bool:
    """Its program is named by a variable or a command's output."""
    return any("$" in call[0].rpartition("/")[2] for call in invocations(args))


class _Reader:
    def __init__(self, text: str, depth: int) -> None:
        self.commands: list[list[str]] = []
        self._text = text
        self._at = 0
        self._depth = depth
        self._variables: dict[str, list[str]] = {}
        self._documents: list[tuple[str, list[str]]] = []  # each one's last line, and the command it feeds

    def read(self, closing: str | None) -> None:
        self._depth += 1
        if self._depth > _MOST_NESTING:
            self.commands.append([UNKNOWN])
            self._at = len(self._text)
        words: list[str] = []
        while (next_one := self._text[self._at : self._at + 1]) and next_one != closing:
            if self._take(_GAP):
                continue
            if redirection := self._take(_REDIRECTION):
                target = " ".join(self._word(closing))
                if redirection[1] in ("<<", "<<-"):
                    self._documents.append((target, words))
            elif next_one in ";&|\n()<>":
                self._at += 1
                self._add(words)
                words = []
                if next_one == "(":
                    self.read(")")
                elif next_one == "\n":
                    self._skip_documents()
            elif words in ([], ["export"], ["local"]) and (assignment := self._take(_ASSIGNMENT)):
                value = [*self._list()] if assignment[2] else [" ".join(self._word(closing))]
                self._variables[assignment[1]] = value if len(" ".join(value)) < _LONGEST_VALUE else [UNKNOWN]
            else:
                word = self._word(closing)
                words += [] if not words and _KEYWORDS.issuperset(word) else word
        self._at += 1
        self._add(words)
        self._depth -= 1

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _add(self, words: list[str]) -> None:
        if not words or words[0] in ("for", "case", "function"):
            return
        self.commands.append(words)
        call = invocations(words)[-1]
        if program_name(call[0]) in SHELLS and "-n" in call[1:2]:  # it only checks the syntax
            return
        if script := " ".join(call[1:]) if call[0] == "eval" else shell_script(call):
            self.commands += typed_commands(script, self._depth)
        elif len(call) == 1 and call[0] in SHELLS and not self._documents:  # it runs what is piped in
            self.commands.append([UNKNOWN])

    def _skip_documents(self) -> None:
        while self._documents:
            last_line, fed = self._documents.pop(0)
            start = self._at
            end = self._take(re.compile(rf"(?ms)(.*?)^\t*{re.escape(last_line)}$"))
            self._at = self._at if end else len(self._text)
            if len(fed) == 1 and program_name(fed[0]) in SHELLS:
                self.commands += typed_commands(end[1] if end else self._text[start:], self._depth)

    def _list(self) -> Iterator[str]:
        while self._at < len(self._text) and self._text[self._at] != ")":
            start = self._at
            yield from self._word(")")
            self._at = max(self._at, start + 1)
        self._at += 1

    def _word(self, closing: str | None) -> list[str]:
        """One word as typed, which a variable may turn into several."""
        words: list[list[str]] = [[]]
        quoted = False
        while next_one := self._text[self._at : self._at + 1]:
            start = self._at
            if text := self._take(_QUOTED if quoted else _PLAIN):
                words[-1].append(text[0])
            elif variable := self._take(_VARIABLE):
                values = self._variables.get(variable[1] or variable[2]) or [variable[4] or variable[0]]
                first, *others = values if quoted else " ".join(values).split() or [""]
                words[-1].append(first)
                words += [[other] for other in others]
            elif next_one == closing or not (quoted or next_one in "\"'`$\\"):
                break
            elif next_one == "`" or self._text.startswith("$(", start):
                self._at += 1 + (next_one == "$")
                self.read("`" if next_one == "`" else ")")
                words[-1].append(f"$({self._text[start : min(self._at, start + 200)].replace('/', ' ')})")
            elif next_one == "'":
                end = self._text.find("'", start + 1) % (len(self._text) + 1)
                words[-1].append(self._text[start + 1 : end])
                self._at = end + 1
            else:
                quoted ^= next_one == '"'
                self._at += 1 + (next_one == "\\")
                words[-1].append(
                    {'"': "", "$": "$"}.get(next_one, self._text[start + 1 : start + 2].strip("\n"))
                )
        return ["".join(parts) for parts in words if parts]
