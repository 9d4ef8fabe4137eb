"""Turns a command as manuals write it, such as `tool <file> [--to pdf|png] ...`, into shell code."""

import re

ANYTHING = "‹…›"  # stands for any further arguments

_QUOTED = (
    r"""(?P<kept>(?<!\w)'[^']{0,4000}+'|(?<!\\)"(?:[^"\\]|\\.){0,4000}+"|\$\{[^}\n]{0,200}+\}|(?<!\S)\#.*+)"""
)
_PROMPT = re.compile(r"(?m)^[ \t]*+(?:[$%❯] )?")
_CONTINUATION = re.compile(r"(?m)\\[ \t]*+(?:#.*+)?$|^#.*+(?=\n-)|(?<= )[`^]$")
# A description after a command, as in a table of commands.
_REMARK = r"(?<=\S) ++(?:[–—→←]|[-=]>|//|(?:- |(?<=  ))[A-Z][a-z]++) .*+"
_ANGLED = re.compile(r"(?<!<)<(?![\s(<])([^<>\n]{1,120}+)>")
_VALUE = r"""(?<=[ =])(?:'[^'\n]{0,1000}+'|"[^"\n]{0,1000}+")"""  # it may hold brackets and bars
_FIRST_CHOICE = re.compile(rf"(?:{_VALUE}|[^|])*+")
_GROUP = re.compile(
    rf"{_QUOTED}|{_REMARK}|(?<![^\s|\[])\[(?P<optional>(?:{_VALUE}|[^\[\]\n]){{1,300}}+)\]"
    r"|(?<![^\s=])[({](?P<choice>[^(){}|\n]{1,200}+)\|[^(){}\n]{1,300}+[)}]"
    r"|(?<=[\w›])(?:\|[\w‹-][\w.‹›-]*+)++|(?P<more>(?<![\w./])\.\.\.(?![\w/])|(?<=\s)…)"
)
_VAGUE = re.compile(r"(?i)opt|(?<![a-z])arg|flag|param|extra|common|…|选项|参数|옵션")
_PLACEHOLDER = re.compile(
    r"[‹$*]|\.\.\.|…|\{\{?[\w .-]+\}|^[A-Z][A-Z_\d]*$|^\[.*\]$|(?i:x{3}|\byour[-_]|path/to)|YYYY"
)


def to_shell(text: str) -> str:
    """Keeps the lines. A placeholder becomes one word in ‹›, and of alternatives the first is taken."""
    if marks := re.match(r"(?:\s*+>){1,9}", text):  # a block quote, or a prompt
        text = re.sub(rf"(?m)^(?:[ \t]*+>){{1,{marks[0].count('>')}}}", "", text)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("```", "")
    text = _CONTINUATION.sub(r"\\", _PROMPT.sub("", text))
    text = _ANGLED.sub(lambda found: "‹" + re.sub(r"[^\w.-]+", "_", found[1]) + "›", text)
    for _ in range(3):  # brackets may be nested
        text = _GROUP.sub(_replace_group, text)
    return text


def is_placeholder(word: str) -> bool:
    return bool(_PLACEHOLDER.search(word))


def may_be_options(word: str) -> bool:
    """Whether a placeholder may stand for flags or several words, as `$ARGS` and `<options>` do."""
    return is_placeholder(word) and bool(_VAGUE.search(word) or word in ("$@", "$*")) and "/" not in word


def _replace_group(found: re.Match[str]) -> str:
    if inside := found["optional"]:
        is_flag = inside.lstrip().startswith("-") and not re.match(r"--?(?:options?|flags?)\s*$", inside)
        return _FIRST_CHOICE.findall(inside)[0] if is_flag else ANYTHING
    if found["more"]:
        return f" {ANYTHING}"
    return found["kept"] or found["choice"] or ""
