"""What happens to any text, YAML or JSON file on its way through people, editors and systems."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

import yaml


@dataclass(frozen=True)
class Form:
    """`change` gives the file's content, or several files by their names beside it. `None` removes one."""

    name: str
    change: Callable[[str], object]
    refused: str = ""  # words of the message; without them, it must read like the clean file
    why: str = ""  # the kind of refusal, for the manual
    like: Callable[[str], object] | None = None  # a clean spelling, if it is not the format's own sample
    warned: str = ""  # it is not read, and a warning has these words


ENCODING, SYNTAX, AMBIGUOUS, EMPTY, NAME = "encoding", "syntax", "ambiguous", "empty", "name"
ITSELF = "{name}"


def swap(*pairs):
    def change(text):
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text, old
            text = text.replace(old, new)
        return text

    return change


def sub(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text, flags=re.MULTILINE)


def saved_as(name):
    """`name` is a text, or a function of the usual name."""
    return lambda text: {ITSELF: None, name: text}


def crlf(text):
    return text.replace("\n", "\r\n")


def _with_leavings(text):
    others = (lambda name: f"._{name}", lambda name: f"{name}~", lambda name: f".{name}.swp", ".DS_Store")
    return {ITSELF: text} | dict.fromkeys(others, b"\0\5\26\7\xff")


def _upper_suffix(name):
    return f"{PurePosixPath(name).stem.capitalize()}{PurePosixPath(name).suffix.upper()}"


BYTES = [
    Form("byte order mark", lambda text: "\ufeff" + text),
    Form("two byte order marks", lambda text: "\ufeff\ufeff" + text),
    Form("CRLF", crlf),
    Form("Notepad's UTF-8 with a mark", lambda text: "\ufeff" + crlf(text).rstrip()),
    Form("CR alone", swap("\n", "\r")),
    Form("mixed line ends", lambda text: text.replace("\n", "\r\n", 2)),
    Form("CRLF converted twice", swap("\n", "\r\r\n")),
    Form("PowerShell 5 redirection", lambda text: ("\ufeff" + crlf(text)).encode("utf-16-le")),
    Form("UTF-16, big-endian", lambda text: ("\ufeff" + text).encode("utf-16-be")),
    Form("no last line end", str.rstrip),
    Form("blank lines around", lambda text: f"\n\n{text}\n\n  \n"),
    Form("trailing spaces", swap("\n", "  \n")),
    Form("trailing tabs", swap("\n", "\t\n")),
    Form("Ctrl-Z at the end", lambda text: crlf(text) + "\x1a"),
    Form("decomposed accents", lambda text: unicodedata.normalize("NFD", text)),
    Form("Windows-1252", lambda text: text.encode("cp1252", "replace"), "save it as UTF-8", ENCODING),
    Form("Korean ANSI", lambda text: text.encode("cp949", "replace"), "save it as UTF-8", ENCODING),
    Form("UTF-16 with no mark", lambda text: text.encode("utf-16-le"), "save it as UTF-8", ENCODING),
    Form("UTF-32", lambda text: text.encode("utf-32"), "save it as UTF-8", ENCODING),
    Form("TextEdit's rich text", lambda text: f"{{\\rtf1\\ansi\n{text}}}", "save it as plain text", ENCODING),
]
TEXT = [
    *BYTES,
    Form("name in other letter case", saved_as(_upper_suffix)),
    Form("editors' and Finder's leavings beside it", _with_leavings),
]
NOTEPAD_S_NAME = Form("Notepad's .txt after the name", saved_as(lambda name: f"{name}.txt"))


def redumped(**style):
    return lambda text: yaml.safe_dump(yaml.load(text, yaml.BaseLoader), **style)


def _keys(change):
    return sub(r"^([ -]*)([a-z_]+)(?=:)", lambda found: found[1] + change(found[2]))


def _camel(key):
    return re.sub("_(.)", lambda found: found[1].upper(), key)


def _last_line_twice(text):
    return text + text.rstrip("\n").rpartition("\n")[2] + "\n"


YAML = [
    *TEXT,
    NOTEPAD_S_NAME,
    Form(
        "the other suffix", saved_as(lambda n: n.replace(".yml", ".yaml") if ".yml" in n else n[:-4] + "yml")
    ),
    Form("--- first", lambda text: f"---\n{text}"),
    Form("--- with spaces after it", lambda text: f"---  \n{text}"),
    Form("--- first and last", lambda text: f"---\n{text}---\n"),
    Form("... last", lambda text: f"{text}...\n"),
    Form("%YAML directive", lambda text: f"%YAML 1.1\n---\n{text}"),
    Form("comments", lambda text: '# Notes: it\'s "here"\n' + text.replace("\n", "  # a note\n")),
    Form("blank lines between", swap("\n", "\n\n")),
    Form("all of it indented", sub("^", "  ")),
    Form("a tab after each colon", sub(r"^([ -]*\w+): ", r"\1:\t")),
    Form("a space before each colon", sub(r"^([ -]*\w+):", r"\1 :")),
    Form("keys with a capital", _keys(str.capitalize)),
    Form("keys in upper case", _keys(str.upper)),
    Form("keys in camel case", _keys(_camel)),
    Form("keys with hyphens", _keys(lambda key: key.replace("_", "-"))),
    Form("keys in curly quotes", _keys(lambda key: f"“{key}”")),
    Form("rewritten with sorted keys", redumped(indent=4, width=30)),
    Form("rewritten in flow style", redumped(default_flow_style=True, allow_unicode=True)),
    Form("rewritten in double quotes", redumped(default_style='"')),
    Form("rewritten as JSON", lambda text: json.dumps(yaml.load(text, yaml.BaseLoader), indent="\t")),
    Form("trailing no-break spaces", sub(r"(: \w.*[\w.])$", "\\1\u00a0")),
    Form("indented with tabs", sub("^  ", "\t"), "not tabs", SYNTAX),
    Form("indented with no-break spaces", sub("^  ", "\u00a0\u00a0"), "no-break", SYNTAX),
    Form("a no-break space after each colon", swap(": ", ":\u00a0"), "no-break", SYNTAX),
    Form("in a Markdown fence", lambda text: f"```yaml\n{text}```\n", "Markdown fence", SYNTAX),
    Form("a colour code pasted in", swap("é", "\x1b[0mé"), "control character U+001B", SYNTAX),
    Form(
        "a merge conflict", lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> x\n", "merge conflict", SYNTAX
    ),
    Form("a key twice", _last_line_twice, "appears twice", AMBIGUOUS),
    Form("two documents", lambda text: f"{text}---\n{text}", "a second document", AMBIGUOUS),
]


def _json_keys(change):
    return sub(r'"(\w+)"(?=:)', lambda found: f'"{change(found[1])}"')


def _json_dumped(**style):
    return lambda text: json.dumps(json.loads(text), **style)


def _first_key_twice(text):
    return re.sub(r'\{\s*("\w+":)', r'{\1 "x", \1', text, count=1)


def _by_powershell(text):
    spaced = json.dumps(json.loads(text), indent=4, separators=(",", ":  "), ensure_ascii=False)
    return ("\ufeff" + crlf(spaced.replace("'", "\\u0027"))).encode("utf-16-le")


JSON_SYNTAX = [
    Form("line comments", lambda text: '// It\'s "ours"\n' + text.replace("\n", " // a note\n")),
    Form("a block comment", lambda text: f"/* one,\n   two ] */\n{text}"),
    Form("trailing commas", sub(r'(?<=["\]}el\d])(\s*[\]}])(?=,?\s*$)', r",\1")),
    Form("keys with a capital", _json_keys(str.capitalize)),
    Form("keys in camel case", _json_keys(_camel)),
    Form("no-break spaces between values", sub(r'(?<=\w)": ', '":\u00a0')),
    Form("curly quotes", sub(r'"(\w+)"(?=:)', r"“\1”"), "straight double quotes", SYNTAX),
    Form("single quotes", sub(r'"(\w+)"(?=:)', r"'\1'"), "only double quotes", SYNTAX),
    Form("in a Markdown fence", lambda text: f"```json\n{text}```\n", "Markdown fence", SYNTAX),
    Form("cut short", lambda text: text[:-9], "invalid JSON", SYNTAX),
    Form("a key twice", _first_key_twice, "appears twice", AMBIGUOUS),
]
JSON = [
    *TEXT,
    *JSON_SYNTAX,
    Form("on one line, escaped", _json_dumped(separators=(",", ":"))),
    Form("indented with tabs, sorted", _json_dumped(indent="\t", sort_keys=True)),
    Form("PowerShell's ConvertTo-Json", _by_powershell),
    Form("written twice", lambda text: text + text, "More follows", AMBIGUOUS),
    Form("empty", lambda _: "", "is empty", EMPTY),
]

FRONT_MATTER = [
    *TEXT,
    Form("--- with spaces after it", swap("---\n", "--- \t\n")),
    Form("--- with a no-break space after it", swap("---\n", "---\u00a0\n")),
    Form("closed by ...", sub(r"(?<=.\n)---$", "...")),
    Form("a blank line after ---", swap("---\n", "---\n\n")),
    Form("a comment in it", lambda text: text.replace("---\n", "---\n# a note\n", 1)),
    Form("keys with a capital", _keys(str.capitalize)),
    Form("keys in quotes", _keys(lambda key: f'"{key}"')),
    Form("a tab after each colon", sub(r"^(\w+): ", r"\1:\t")),
]


def but(forms, *changed):
    """`changed` holds forms that replace their namesakes, and names that are left out."""
    names = {getattr(form, "name", form) for form in changed}
    return [form for form in forms if form.name not in names] + [f for f in changed if isinstance(f, Form)]
