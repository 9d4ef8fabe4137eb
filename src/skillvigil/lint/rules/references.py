"""Lint rules for the files and scripts that a skill's instructions refer to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from skillvigil.common.text import did_you_mean, one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.skills.markdown import Line, extract_prose

_OWN_FOLDERS = ("scripts", "references", "assets")
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "terminal", "shell-session", "powershell", "pwsh")

_LINK = re.compile(
    r"(?:(?<![\w\]\\])|(?<=[^\x00-\x7f]))\[(?:[^\[\]]|\[[^\[\]]*+\]){0,300}+\]"
    r"""\(\s*+(?:<(?P<a>[^<>\n]{1,300}+)>|(?P<b>(?:[^\s()]|\([^\s()]*+\)){1,300}+))(?:\s++["'].{0,300}?)?\s*+\)"""
    r"""|^ {0,3}\[(?!\^)[^\]]{1,300}+\]:\s++(?P<c>\S++)(?:\s++["'(].*+)?\s*+$"""
)
_TOLD_TO_READ = re.compile(
    r"\b(?i:see|read|open|load|consult|follow)\b:? (`?)"
    r"((?:(?:\./)?(?:references|assets|scripts)|\.\.)/[\w./-]{1,200}\.\w{1,8})\1(?![\w/*<{])"
)
_SKILL_DIR = r"(?:\{baseDir\}|\$\{?(?:CLAUDE_)?SKILL_DIR\}?)\"?/"
_INTERPRETER = r"(?:python[\d.]*|(?:ba|z)?sh|node|tsx|ruby|perl|php|pwsh|Rscript|(?:uv|deno|bun) run|bun)"
_RUN = re.compile(
    rf"(?:(?<![\w./-])(?P<interpreter>{_INTERPRETER})(?: ++--?[\w-]++){{0,5}} ++"
    r"|(?P<told>\b(?i:run|execute):? `?)|^\s*+(?:\$ )?|(?:&&|\|) *+)"
    rf"""["']?(?P<path>{_SKILL_DIR}[\w./-]{{1,200}}|(?:\./)?(?:[\w-]{{1,64}}/)?scripts/[\w./-]{{1,200}})"""
    r"""(?<!\.)(?=\.?(?:[\s"'`;,:)]|$)|[^\x00-\x7f])""",
    re.ASCII,
)
_PLACEHOLDER = re.compile(
    r"[{}<>$*\[\]|…\\]|\.\.\.|path/to|YYYY|NNN|XXX"
    r"|(?i:(?:^|/)(?:(?:your|my|some)[-_][\w-]*|foo|bar|example|file_?name|file|(?:script_)?name|x)\.\w+$)"
)
_HOST = re.compile(r"www\.|[\w.-]+\.(?:com|org|net|io|dev|ai|kr)(?:/|$)|[^/]*@")
_HYPOTHETICAL = re.compile(
    r"\b(?:e\.g\.|for example|such as|if (?:it|there|the \w+|present)|never|do not|don't"
    r"|(?:project|repo|repository|user)'s|your (?:project|repo|repository))",
    re.IGNORECASE,
)


def missing_file(subject: LintInput) -> Iterator[LintHit]:
    for file, lines in subject.instructions.items():
        for number, text in enumerate(extract_prose(lines, inline_code=False).split("\n"), 1):
            for path in (*_linked_paths(text), *_paths_to_read(text)):
                if not _locate(subject, path):
                    yield LintHit(_describe_missing(subject, path), number, file)


def missing_mention(subject: LintInput) -> Iterator[LintHit]:
    """A path in backticks may be an example, or a file in the user's project."""
    for file, lines in subject.instructions.items():
        for number, text in enumerate(extract_prose(lines, inline_code=True).split("\n"), 1):
            for path in _paths_to_read(text, quote="`"):
                if not _locate(subject, path):
                    yield LintHit(_describe_missing(subject, path), number, file)


def missing_script(subject: LintInput) -> Iterator[LintHit]:
    first_lines = {(file, path): number for file, number, path, _ in reversed(list(_scripts_to_run(subject)))}
    for (file, path), number in first_lines.items():
        if not (_locate(subject, path) or _is_in_mentioned_sibling(subject, path)):
            reason = f"tells the agent to run a script, but {_describe_missing(subject, path)}"
            yield LintHit(reason, number, file)


def not_executable(subject: LintInput) -> Iterator[LintHit]:
    for file, number, path, directly in _scripts_to_run(subject):
        script = _locate(subject, path) if directly else None
        if script and not script.stat().st_mode & 0o111:
            yield LintHit(
                f"runs {path} directly, but it is not executable; run `chmod +x` on it", number, file
            )


def _linked_paths(text: str) -> Iterator[str]:
    for link in _LINK.finditer(text) if "]" in text else ():
        path = unquote(re.split(r"[#?]|:\d+$", link["a"] or link["b"] or link["c"])[0])
        if ":" in path or path.startswith(("/", "~")) or _PLACEHOLDER.search(path) or _HOST.match(path):
            continue
        # `[text](url)` names no file.
        if re.search(r"\.[A-Za-z]\w*$", path) or path.removeprefix("./").startswith(_OWN_FOLDERS):
            yield path


def _paths_to_read(text: str, quote: str = "") -> Iterator[str]:
    if "/" in text and not _HYPOTHETICAL.search(text):
        paths = (told[2] for told in _TOLD_TO_READ.finditer(text) if told[1] == quote)
        yield from (path for path in paths if not _PLACEHOLDER.search(path))


def _scripts_to_run(subject: LintInput) -> Iterator[tuple[Path, int, str, bool]]:
    """Yields the file, line and path of each script to run, and whether it is run directly."""
    for file, lines in subject.instructions.items():
        made = {path for line in lines for path in _scripts_to_create(line.text)}
        for line in _command_lines(lines):
            for run in _RUN.finditer(line.text):
                bare = not (run["interpreter"] or run["told"])
                path = re.sub(_SKILL_DIR, "", run["path"])
                # A bare path outside a shell block is part of a file listing.
                listed = bare and (line.language is None or not (line.language or run["path"][0] in ".${"))
                if listed or _PLACEHOLDER.search(path) or path.removeprefix("./") in made or path[-1] == "/":
                    continue
                top = path.removeprefix("./").partition("/")[0]
                if path != run["path"] or top in ("scripts", subject.skill.folder.name):
                    yield file, line.number, path, bare


def _command_lines(lines: list[Line]) -> Iterator[Line]:
    moved = False  # after `cd`, relative paths cannot be resolved
    for line, prose in zip(lines, extract_prose(lines, inline_code=True).split("\n"), strict=True):
        in_code = line.language is not None and not line.fence
        moves = re.search(r"\bcd (?![\"']?(?:\{baseDir|\$\{?(?:CLAUDE_)?SKILL_DIR))", line.text)
        moved = (moved and in_code) or bool(moves)
        if moved or "/" not in line.text:
            continue
        if line.language is None and not _HYPOTHETICAL.search(prose):
            yield Line(line.number, prose)
        elif line.language in _SHELLS and not line.text.lstrip().startswith("#"):
            yield line


def _scripts_to_create(text: str) -> list[str]:
    if "scripts/" not in text:
        return []
    verbs = (
        r"(?:\s>|\b(?i:creates?|writes?|saves?|generates?|tee|touch|cp|copy|curl|wget)\b|^\s*#+ (?=scripts))"
    )
    return re.findall(rf"{verbs}.{{0,80}}?(scripts/[\w./-]*\w)(?!.{{0,80}}scripts/)", text)


def _locate(subject: LintInput, path: str) -> Path | None:
    """Tries the path relative to the skill, its plugin and the repository, as an agent would."""
    folder = subject.skill.folder
    above = [parent for parent in folder.parents if parent.is_relative_to(subject.root)]
    bases = [folder, *([] if path.startswith("../") else above)]
    if path.removeprefix("./").startswith(f"{folder.name}/"):
        bases.append(folder.parent)
    if subject.skill.file.is_symlink():
        bases.append(subject.skill.file.resolve().parent)
    return next((base / path for base in bases if os.path.exists(base / path)), None)  # noqa: PTH110 - never raises


def _is_in_mentioned_sibling(subject: LintInput, path: str) -> bool:
    """As in "use the diagrams skill: `python scripts/draw.py`"."""
    names = set(re.findall(r"[\w-]+", subject.skill.body)) - {subject.skill.folder.name}
    beside = subject.skill.folder.parent
    with suppress(OSError):
        return any(other.name in names and (other / path).exists() for other in beside.iterdir())
    return False


def _describe_missing(subject: LintInput, path: str) -> str:
    wanted = subject.skill.folder / path
    if os.path.islink(wanted):  # noqa: PTH114 - never raises
        return f"{one_line(path)} is a link to nothing"
    names: list[str] = []
    with suppress(OSError, ValueError):
        names = [entry.name for entry in wanted.parent.iterdir()]
    return f"{one_line(path)} does not exist{did_you_mean(wanted.name, names[:500])}"
