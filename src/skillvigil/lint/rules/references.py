"""Lint rules for the files and scripts that a skill's text refers to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from posixpath import normpath

from skillvigil.common.text import did_you_mean, one_line
from skillvigil.lint.mentions import OWN_FOLDERS, READ_VERB, Mention, find_made_files
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.skills.loader import text_or_empty
from skillvigil.skills.markdown import classify_lines

_MAX_NAMES = 500
# The user's project has files of these names too.
_COMMON_NAMES = (
    *("skill.md", "readme.md", "license", "license.txt", "changelog.md"),
    *("claude.md", "agents.md", "heartbeat.md", "memory.md", "soul.md", "tools.md", "user.md"),
)
# Signs that the text is about working in a repository which has a `scripts/` of its own.
_OTHER_PROJECT = re.compile(
    r"git clone|git\+https|github\.com/|\b(?:repo|repository|project|workspace) root|root of the"
    r"|\b(?:your|this|user's|target) (?:project|repo)|\bpytest\b|docker build|npm run|仓库|源码|项目根"
)
# The names that examples give to a script, and that most projects have a script of.
_GENERIC_NAME = re.compile(
    r"(?:^|/)(?:helpers?|script|process|validate|check|lint|format|build|test|deploy|release|migrate)\.\w+$"
)
_TOLD_TO_OPEN = re.compile(rf"(?:{READ_VERB}|\b(?:[Rr]un|python3?|bash|node) )(?:the )?[`*]*\Z")
_PROJECT_FOLDER = re.compile(r"(?<![\w./-])(?:\./)?(src|tests?|examples|docs|tools|packages|configs)/\w")
_SETS_ANCHOR = re.compile(r"(?:SKILL_DIR|PLUGIN_ROOT)=")
_COPIES_INTO_SCRIPTS = re.compile(
    r"""\b(?:cp|mv|ln|rsync) .{1,300}? "?(?:\./|\S{0,20}(?:SKILL_DIR|baseDir)\}?/)?scripts/?"?"""
    r" *(?:[`#;&\n]|\Z)"
)
_FURTHER_READING = re.compile(
    r"(?i)see also|further reading|(?:learn|read) more|\brelated\b|licen[cs]e|contributing|credits"
)


def missing_file(subject: LintInput) -> Iterator[LintHit]:
    yield from (_hit(subject, link) for link, is_needed in _missing_links(subject) if is_needed)
    yield from (hit for hit, is_needed in _wrong_letter_case(subject) if is_needed)


def missing_mention(subject: LintInput) -> Iterator[LintHit]:
    reported = {mention.path for mention in (*_missing(subject, "needed"), *_missing(subject, "run"))}
    for mention in _missing(subject, "named"):
        if mention.path not in reported and not _other_letter_case(subject, mention.path):
            yield _hit(subject, mention)
    yield from (_hit(subject, link) for link, is_needed in _missing_links(subject) if not is_needed)
    yield from (_hit(subject, script) for script, is_own in _missing_scripts(subject) if not is_own)
    yield from (hit for hit, is_needed in _wrong_letter_case(subject) if not is_needed)


def missing_script(subject: LintInput) -> Iterator[LintHit]:
    return (_hit(subject, script) for script, is_own in _missing_scripts(subject) if is_own)


def not_executable(subject: LintInput) -> Iterator[LintHit]:
    for mention, script in subject.mentions:
        if mention.is_run_directly and script and not script.stat().st_mode & 0o111:
            reason = f"runs {mention.path} directly, but it is not executable; run `chmod +x` on it"
            yield LintHit(reason, mention.line, mention.file)


def _missing(subject: LintInput, kind: str) -> list[Mention]:
    """The first mention of each path in each file, unless the text makes that file."""
    missing = (mention for mention, found in reversed(subject.mentions) if mention.kind == kind and not found)
    first = sorted({(m.file, m.path): m for m in missing}.values(), key=lambda m: m.line)[:_MAX_NAMES]
    return [m for m in first if m.path.rpartition("/")[2] not in _made_files(subject)]


@lru_cache(maxsize=1)
def _made_files(subject: LintInput) -> set[str]:
    return {name for text in subject.pages.values() for name in find_made_files(text)}


def _missing_links(subject: LintInput) -> Iterator[tuple[Mention, bool]]:
    """Also tells whether the file is the skill's own, and more than further reading."""
    if not (links := _missing(subject, "needed")):
        return
    optional = {file: set(_further_reading(text)) for file, text in subject.instructions.items()}
    own_folders = {"", *OWN_FOLDERS, *(path.partition("/")[0] for path in subject.files)}
    for link in links:
        path = normpath(link.path)
        # `../a.md` or `docs/a.md` may be in the repository that the skill was taken from.
        is_own = (
            path.rpartition("/")[0].partition("/")[0] in own_folders and path.lower() not in _COMMON_NAMES
        )
        is_own = is_own or bool(_other_letter_case(subject, path))
        yield link, is_own and link.line not in optional[link.file]


def _further_reading(text: str) -> Iterator[int]:
    """The numbers of the lines under a heading such as "See also"."""
    is_optional = False
    for line in classify_lines(text, nested=True):
        if line.language is None and line.text.startswith("#"):
            is_optional = line.text.startswith("##") and bool(_FURTHER_READING.search(line.text))
        if is_optional:
            yield line.number


def _missing_scripts(subject: LintInput) -> Iterator[tuple[Mention, bool]]:
    """Also tells whether it is the skill's own: `scripts/train.py` may as well be the user's."""
    if not (scripts := _missing(subject, "run")):
        return
    siblings, is_about_other_project = _named_siblings(subject), _is_about_other_project(subject)
    own_names = {path.rpartition("/")[2].lower() for path in subject.files}
    has_scripts = any(path.startswith("scripts/") for path in subject.files)
    sets_anchor = any(map(_SETS_ANCHOR.search, subject.pages.values()))
    copies_scripts = any(map(_COPIES_INTO_SCRIPTS.search, subject.pages.values()))
    for script in scripts:
        may_be_copied_in = copies_scripts and "scripts/" in script.path
        # A text that sets the variable may point it at any folder.
        is_uncertain = may_be_copied_in or (sets_anchor and bool(script.anchor))
        # The skill may copy it into the user's project, to be run there.
        is_template = any(path.endswith(f"/{script.path.removeprefix('./')}") for path in subject.files)
        is_a_siblings = any(os.path.exists(sibling / script.path) for sibling in siblings)  # noqa: PTH110 - never raises
        if ((script.anchor and not is_uncertain) or not is_template) and not is_a_siblings:
            has_moved = script.path.rpartition("/")[2].lower() in own_names
            is_example = script.is_in_sample_script or bool(_GENERIC_NAME.search(script.path))
            # A skill that ships no scripts means the user's by `./scripts/`.
            is_users = is_about_other_project or (script.path.startswith("./") and not has_scripts)
            is_own = not is_example and (bool(script.anchor) or not is_users)
            is_outside = normpath(script.path).startswith("../")  # as in a skill that the user installs
            is_needed = subject.is_followed(script.file) and not (is_outside or is_uncertain)
            yield script, is_needed and (is_own or has_moved or script.anchor == "skill")


def _is_about_other_project(subject: LintInput) -> bool:
    text, folder = subject.skill.body, subject.skill.folder
    foreign = (name for name in set(_PROJECT_FOLDER.findall(text)) if not (folder / name).exists())
    shell_scripts = islice((path for path in subject.files if path.endswith(".sh")), _MAX_NAMES)
    needs_repository = ("REPO_ROOT" in text_or_empty(folder / path) for path in shell_scripts)
    return bool(_OTHER_PROJECT.search(text.lower())) or any(foreign) or any(needs_repository)


def _named_siblings(subject: LintInput) -> list[Path]:
    """As in "use the diagrams skill: `python scripts/draw.py`"."""
    names = set(re.findall(r"[\w-]+", subject.skill.body)) - {subject.skill.folder.name}
    with suppress(OSError):
        return [other for other in subject.skill.folder.parent.iterdir() if other.name in names]
    return []


@lru_cache(maxsize=1)  # two rules ask for one skill in turn
def _wrong_letter_case(subject: LintInput) -> list[tuple[LintHit, bool]]:
    """Such a name works on macOS and Windows, so its author does not notice. Trees of files are left out.

    Also tells whether the agent is told to open it. If not, it may be a title, or a file of the user's.
    """
    hits = []
    reported = {m.path.removeprefix("./") for m, found in subject.mentions if not found and m.kind != "named"}
    paths = [path for path in islice(subject.files, _MAX_NAMES) if "." in path[1:]]
    for file, text in subject.instructions.items():
        lowered = text.lower()
        for path in paths:
            if path.lower() not in _COMMON_NAMES and lowered.count(path.lower()) > text.count(path):
                written = re.finditer(
                    rf"(?i)(?<![\w./$-])(?<!─ )(?:\./)?({re.escape(path)})(?![\w-]|\.\w)", text, re.A
                )
                wrong = [
                    f for f in islice(written, _MAX_NAMES) if not (f[1] in subject.files or f[1] in reported)
                ]
                told = [f for f in wrong if _TOLD_TO_OPEN.search(text, max(0, f.start() - 30), f.start())]
                for found in (told or wrong)[:1]:
                    line = text.count("\n", 0, found.end()) + 1
                    hits.append((LintHit(_describe_missing(subject, found[1]), line, file), bool(told)))
    return hits


def _other_letter_case(subject: LintInput, path: str) -> str | None:
    wanted = path.removeprefix("./").lower()
    return next((name for name in subject.files if name.lower() == wanted), None)


def _hit(subject: LintInput, mention: Mention) -> LintHit:
    reason = _describe_missing(subject, mention.path)
    if mention.anchor == "plugin":
        reason = f"{one_line(mention.path)} is not in the plugin's folder"
        if mention.path in subject.files:
            reason += "; start the path with ${CLAUDE_SKILL_DIR}"
    action = "tells the agent to run a script, but " if mention.kind == "run" else ""
    return LintHit(action + reason, mention.line, mention.file)


def _describe_missing(subject: LintInput, path: str) -> str:
    if (real := _other_letter_case(subject, path)) and real != path.removeprefix("./"):
        return f"{one_line(path.removeprefix('./'))} does not exist; did you mean {one_line(real)!r}?"
    wanted = subject.skill.folder / path
    if os.path.islink(wanted):  # noqa: PTH114 - never raises
        return f"{one_line(path)} is a link to nothing"
    moved = (name for name in subject.files if name.rpartition("/")[2] == wanted.name != "SKILL.md")
    if elsewhere := min(moved, default=None):
        return f"{one_line(path)} does not exist; did you mean {one_line(elsewhere)!r}?"
    names: list[str] = []
    with suppress(OSError, ValueError):
        if Path(os.path.realpath(wanted.parent)).is_relative_to(subject.root):
            names = [entry.name for entry in islice(wanted.parent.iterdir(), _MAX_NAMES)]
    return f"{one_line(path)} does not exist{did_you_mean(wanted.name, names, cutoff=0.7)}"
