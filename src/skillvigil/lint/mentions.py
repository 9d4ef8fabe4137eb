"""Finds the paths that a skill's text tells the agent to read or to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from skillvigil.skills.counterexamples import comments_on, is_counterexample, starts_a_script
from skillvigil.skills.markdown import SHELL_LANGUAGES, Line, classify_lines, extract_prose
from skillvigil.skills.plugin_parts import is_built

Anchor = Literal["", "skill", "plugin"]

OWN_FOLDERS = ("scripts", "references", "assets")

_LINK = re.compile(
    r"(?:(?<![\w\]\\])|(?<=[^\x00-\x7f]))\[(?:[^\[\]]|\[[^\[\]]*+\]){0,300}+\]"
    r"""\(\s*+(?:<(?P<a>[^<>\n]{1,300}+)>|(?P<b>(?:[^\s()]|\([^\s()]*+\)){1,300}+))(?:\s++["'].{0,300}?)?\s*+\)"""
    r"""|^ {0,3}\[(?!\^)[^\]]{1,300}+\]:\s++(?P<c>\S++)(?:\s++["'(].*+)?\s*+$"""
)
_LOCAL_LINKS = (re.compile(r"\]\((?!https?:|#)"), re.compile(r"\]: ++(?!https?:)\S*[./]"))
_PATH_START = re.compile(r"(?:references|assets|scripts|\.\.)/")
READ_VERB = r"\b(?i:see|read|open|load|consult|follow)\b:? "
_TOLD_TO_READ = re.compile(
    rf"{READ_VERB}(`?)"
    r"((?:(?:\./)?(?:references|assets|scripts)|\.\.)/[\w./-]{1,200}\.\w{1,8})\1(?![\w/*<{])"
)
_LISTED = re.compile(
    r"\s*+[-*] (?:\*\*|`)++((?:references|assets|scripts)/[\w./-]{1,200}\.\w{1,8})(?:\*\*|`)"
)
_SKILL_DIR = r"(?:\{baseDir\}|\$\{?(?:CLAUDE_)?SKILL_DIR\}?)\"?/"
_PLUGIN_DIR = r"\$\{?CLAUDE_PLUGIN_ROOT\}?\"?/"
_ANCHORS = ("baseDir", "SKILL_DIR", "CLAUDE_PLUGIN_ROOT")
_INTERPRETER = r"(?:python[\d.]*|(?:ba|z)?sh|node|tsx|ruby|perl|php|pwsh|Rscript|(?:uv|deno|bun) run|bun)"
_RUN = re.compile(
    rf"(?:(?<![\w./-])(?P<interpreter>{_INTERPRETER})(?: ++--?[\w-]++){{0,5}} ++"
    r"|(?P<told>\b(?i:run|execute):? `?)|^\s*+(?:\$ )?|(?:&&|\|) *+)"
    rf"""["']?(?:(?P<skill>{_SKILL_DIR})|(?P<plugin>{_PLUGIN_DIR})|(?=[\w.-]{{1,64}}+/))(?P<path>[\w./-]{{1,200}})"""
    r"""(?<!\.)(?=\.?(?:[\s"'`;,:)]|$)|[^\x00-\x7f])""",
    re.ASCII,
)
_HEREDOC = re.compile(r"""(?<!<)<<-? ?["']?([A-Za-z_]\w*)""")
_CHANGES_FOLDER = re.compile(r"\bcd (?![\"']?(?:\{baseDir|\$\{?(?:CLAUDE_)?SKILL_DIR))")
_PLACEHOLDER = re.compile(
    r"[{}<>$*\[\]|…\\]|\.\.\.|path/to|YYYY|NNN|XXX|(?<![A-Za-z])xxx"
    r"|(?i:(?:^|/)(?:(?:your|my|some)[-_][\w-]*|foo|bar|example|file_?name|file|(?:script_)?name|x)\.\w+$)"
)
_HOST = re.compile(r"www\.|[\w.-]+\.(?:com|org|net|io|dev|ai|kr)(?:/|$)|[^/]*@")
_OF_ANOTHER_SKILL = re.compile(r"(?i)\b(?:from|via|in|use|using) (?:the )?(?!the\b|this\b|your\b)\S+ skill\b")
_HYPOTHETICAL = re.compile(
    r"\b(?:e\.g\.|for example|such as|if (?:it|there|the \w+|present)|never|do not|don't"
    r"|(?:project|repo|repository|user)'s|your (?:project|repo|repository))",
    re.IGNORECASE,
)
_OUTPUT = re.compile(r"""(?:\s(?:-o|--out\w*+)[ =]|[^\s=-] ++>>?+) *+["']?([\w./${}-]{1,200}+)""")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-]++\.\w++")


@dataclass(frozen=True, slots=True)
class Mention:
    file: Path
    line: int
    path: str
    # A link or "read X" needs the file. A path in backticks or in a list may be an example,
    # and an agent does without a picture.
    kind: Literal["needed", "named", "run"]
    anchor: Anchor = ""  # the folder that the text says the path starts at
    is_run_directly: bool = False  # with no interpreter
    is_in_sample_script: bool = False


def find_mentions(file: Path, text: str, folder_name: str) -> Iterator[Mention]:
    """Each search is made only if the text has a sign of what it looks for, since most texts do not."""
    has_link = any(sign.search(text) for sign in _LOCAL_LINKS)
    has_path = any(f"{folder}/" in text for folder in (*OWN_FOLDERS, ".."))
    has_script = any(sign in text for sign in ("scripts/", f"{folder_name}/", *_ANCHORS))
    lines = list(classify_lines(text, nested=True)) if has_link or has_path or has_script else []
    if has_link or has_path:
        for number, prose in enumerate(extract_prose(lines, inline_code=False).split("\n"), 1):
            if "](" in prose or "]:" in prose or ("/" in prose and _PATH_START.search(prose)):
                for path, is_picture in _linked_paths(prose):
                    yield Mention(file, number, path, "named" if is_picture else "needed")
                yield from (Mention(file, number, path, "needed") for path in _paths_to_read(prose))
    with_code = extract_prose(lines, inline_code=True).split("\n") if has_path or has_script else []
    for number, prose in enumerate(with_code, 1):
        if "/" in prose and _PATH_START.search(prose):
            paths = (*_paths_to_read(prose, quote="`"), *_listed_paths(prose))
            yield from (Mention(file, number, path, "named") for path in paths)
    if has_script:
        yield from _scripts_to_run(file, lines, with_code, folder_name)


def find_anchored_scripts(file: Path, text: str) -> Iterator[Mention]:
    """For linked pages, where a path such as `scripts/a.py` is nearly always about the user's project."""
    if any(anchor in text for anchor in _ANCHORS):
        lines = list(classify_lines(text, nested=True))
        scripts = _scripts_to_run(file, lines, extract_prose(lines, inline_code=True).split("\n"), "")
        # A table in such a page often describes other skills.
        yield from (s for s in scripts if s.anchor and not lines[s.line - 1].text.startswith("|"))


def find_made_files(text: str) -> Iterator[str]:
    """The names of the files that a code block writes, or whose source it is."""
    lines = classify_lines(text, nested=True)
    for in_code, block in groupby(lines, lambda line: line.language is not None and not line.fence):
        if in_code:
            code = [line.text.strip() for line in block]
            statements = "\n".join(line for line in code if not line.startswith(("#", "//")))
            yield from (path.rpartition("/")[2] for path in _OUTPUT.findall(statements))
            # A source names itself in its opening comment, and does not go on to run itself.
            title = " ".join(line for line in code[:2] if line.startswith(("#", "//")))
            yield from set(_FILE_NAME.findall(title)) - set(_FILE_NAME.findall(statements))


def _linked_paths(text: str) -> Iterator[tuple[str, bool]]:
    """Also tells whether it is shown as a picture."""
    for link in _LINK.finditer(text) if "]" in text else ():
        path = unquote(re.split(r"[#?]|:\d+$", link["a"] or link["b"] or link["c"])[0])
        if ":" in path or path.startswith(("/", "~")) or _PLACEHOLDER.search(path) or _HOST.match(path):
            continue
        # `[text](url)` names no file.
        if re.search(r"\.[A-Za-z]\w*$", path) or path.removeprefix("./").startswith(OWN_FOLDERS):
            yield path, text.endswith("!", 0, link.start())


def _paths_to_read(text: str, quote: str = "") -> Iterator[str]:
    paths = [told[2] for told in _TOLD_TO_READ.finditer(text) if told[1] == quote]
    if paths and not _HYPOTHETICAL.search(text):
        yield from (path for path in paths if not _PLACEHOLDER.search(path))


def _listed_paths(text: str) -> Iterator[str]:
    listed = _LISTED.match(text)
    if listed and not (_HYPOTHETICAL.search(text) or _PLACEHOLDER.search(listed[1])):
        yield listed[1]


def _scripts_to_run(file: Path, lines: list[Line], prose: list[str], folder_name: str) -> Iterator[Mention]:
    made = {path for line in lines if "scripts/" in line.text for path in _scripts_to_create(line.text)}
    not_own, signs = made.union(_scripts_of_other_skills(lines)), ("scripts/", f"{folder_name}/", *_ANCHORS)
    for line, has_moved, is_sample in _command_lines(lines, prose, signs):
        for run in _RUN.finditer(line.text):
            bare, path = not (run["interpreter"] or run["told"]), run["path"]
            is_anchored = run["skill"] or run["plugin"]
            # A bare path outside a shell block is part of a file listing.
            listed = bare and (line.language is None or not (line.language or is_anchored or path[0] == "."))
            if listed or _PLACEHOLDER.search(path) or path.removeprefix("./") in not_own or path[-1] == "/":
                continue
            if _is_cut_short(run) or is_built(path.rpartition("/")[0]):
                continue
            top = path.removeprefix("./").partition("/")[0]
            if is_anchored:
                anchor: Anchor = "skill" if run["skill"] else "plugin"
                yield Mention(file, line.number, path, "run", anchor, bare, is_sample)
            elif not has_moved and (top == "scripts" or (top == folder_name and not bare)):
                yield Mention(file, line.number, path, "run", "", bare, is_sample)


def _is_cut_short(run: re.Match[str]) -> bool:
    """As in `scripts/café.py` and `"scripts/my tool.py"`, of which the pattern takes only the start."""
    after = run.string[run.end() : run.end() + 1]
    is_quoted = (run[0].count('"') + run[0].count("'")) % 2 == 1
    return "." not in run["path"].rpartition("/")[2] and (not after.isascii() or (is_quoted and after == " "))


def _command_lines(
    lines: list[Line], prose: list[str], signs: tuple[str, ...]
) -> Iterator[tuple[Line, bool, bool]]:
    """Yields each line that has one of the signs, and whether it follows a `cd` or a shebang in its block."""
    has_moved, is_sample, heredoc_end, introduction = False, False, None, ""
    written = [line.text for line in lines]
    for index, (line, text) in enumerate(zip(lines, prose, strict=True)):
        in_code = line.language is not None and not line.fence
        if line.language is None and text.strip():
            introduction = text if len(text) < 80 else ""
        if heredoc_end and in_code and line.text.strip() != heredoc_end:
            continue  # the text of a file that is written for the user's project
        heredoc = _HEREDOC.search(line.text) if in_code and "<<" in line.text else None
        heredoc_end = heredoc[1] if heredoc else None
        has_moved = (has_moved and in_code) or (
            "cd " in line.text and bool(_CHANGES_FOLDER.search(line.text))
        )
        is_sample = in_code and (is_sample or starts_a_script(line.text))
        if "/" not in line.text or not any(sign in line.text for sign in signs):
            continue
        is_command = line.language in SHELL_LANGUAGES and not line.text.lstrip().startswith("#")
        if line.language is None and not _HYPOTHETICAL.search(text):
            yield Line(line.number, text), has_moved, False
        elif is_command:
            label = f"{introduction}\n{comments_on(written, index, index)}"
            if not (is_counterexample(label) or _OF_ANOTHER_SKILL.search(label)):
                yield line, has_moved, is_sample


def _scripts_of_other_skills(lines: list[Line]) -> Iterator[str]:
    """A text says only once whose script it is, in a comment above one of its commands."""
    for above, line in pairwise(lines):
        if line.language and "scripts/" in line.text and _OF_ANOTHER_SKILL.search(above.text):
            yield from re.findall(r"scripts/[\w./-]*\w", line.text)


def _scripts_to_create(text: str) -> list[str]:
    verbs = (
        r"(?:\s>|\b(?i:creates?|writes?|saves?|generates?|tee|touch|cp|copy|curl|wget)\b|^\s*#+ (?=scripts))"
    )
    return re.findall(rf"{verbs}.{{0,80}}?(scripts/[\w./-]*\w)(?!.{{0,80}}scripts/)", text)
