"""Finds a program or library that a trial lacked, and whether the skill says that it needs it. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from skillvigil.common.domain import SkillSnapshot, ToolUse, Transcript
from skillvigil.common.text import cut_middle
from skillvigil.grading.command_analysis import (
    HELP_FLAGS,
    does_work,
    has_failed,
    is_install_command,
    split_command,
)
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.trial.exit_classification import printable_output

Kind = Literal["program", "python", "node", "library", "privilege", "message"]
Role = Literal["required", "mentioned", "optional"]

_NAME = r"([A-Za-z][\w.+-]{0,60})"
_SIGNS: list[tuple[Kind, str]] = [
    (
        "privilege",
        r"^(sudo): (?:.*(?:no new privileges|uid|password is required|terminal is required|owned by))",
    ),
    ("privilege", r"(?i)(?:cannot|failed to|while trying to) connect to the (docker)"),
    ("privilege", r"\b(sudo|docker): (?:command )?not found$"),
    ("privilege", r"^[EW]: .*(?:lock|Read-only file system).*/var/(?:lib|cache)/(apt|dpkg)"),
    ("program", rf"(?:^|: ){_NAME}: (?:command )?not found$"),
    ("program", rf"env: ['‘]?{_NAME}['’]?: No such file|failed to run command ['‘]{_NAME}['’]"),
    ("program", rf"/{_NAME}: bad interpreter|^xargs: {_NAME}: No such file|\bspawn(?:Sync)? {_NAME} ENOENT"),
    ("program", r"^FileNotFoundError: \[Errno 2\] No such file or directory: '([A-Za-z][\w+-]*)'$"),
    ("python", r"No module named '?([A-Za-z_]\w*)(?:'|$)"),
    ("node", r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)"),
    ("library", r"cannot load such file -- (\w[\w-]*)|^Can't locate ([\w/]+)\.pm in @INC"),
    ("library", r"loading shared libraries: (lib[\w+-]+)|LaTeX Error: File `([\w-]+)\.sty' not found"),
    ("library", r"Executable doesn't exist at .*ms-(playwright)|Could not find (Chrom(?:e|ium))"),
    # A script's own words count only for what the skill lists as a requirement.
    (
        "message",
        rf"(?i){_NAME}['`\")]* (?:(?:is|was|are) )?(?:not (?:installed|found|available)|required|missing)",
    ),
    (
        "message",
        rf"(?i)\b(?:install|requires?|needs?|missing|could not find|cannot find)\W+(?:-\S+ )*{_NAME}",
    ),
]
# The names of one thing. The first is the package that has it.
_SAME = [
    names.split()
    for names in (
        *(
            "libreoffice soffice",
            "poppler-utils poppler pdftotext pdftoppm pdfinfo pdfimages",
            "ffmpeg ffprobe",
        ),
        *("imagemagick magick convert mogrify", "texlive pdflatex xelatex latex lualatex", "graphviz dot"),
        *("tesseract-ocr tesseract", "ghostscript gs", "nodejs node node.js npm npx", "python3 python"),
        *(
            "chromium chrome google-chrome",
            "default-jre java jdk",
            "ripgrep rg",
            "uv uvx",
            "r-base Rscript R",
            "postgresql-client postgresql postgres psql",
            "apt apt-get dpkg",
        ),
        *(
            "python-docx docx",
            "python-pptx pptx",
            "pillow PIL",
            "pyyaml yaml",
            "beautifulsoup4 bs4 beautifulsoup",
        ),
        *("opencv-python cv2 opencv", "scikit-learn sklearn", "pymupdf fitz", "python-dateutil dateutil"),
        *("python-dotenv dotenv", "pdfminer.six pdfminer", "scikit-image skimage", "pycryptodome Crypto"),
    )
]
_INTERPRETERS = {
    "node": (".js", ".mjs", ".cjs"),
    "python3": (".py",),
    "ruby": (".rb",),
    "perl": (".pl",),
    "php": (".php",),
}
_LOCAL_NAMES = {"scripts", "lib", "utils", "util", "helpers", "helper", "common", "core", "config", "shared"}
_REQUIRED = re.compile(
    r"(?i)\b(?:requir|prerequisite|depend|install|need|setup|set up|must have)|필요|설치|依赖|安装|要求"
)
_LISTED_REQUIREMENTS = re.compile(
    r"(?im)^#{1,6} .*(?:requirements|prerequisites|dependencies).*\n((?:(?!#{1,6} ).*\n?)*)"
)
_CLAUSES = re.compile(r"(?<=[.;]) (?=[A-Z`])|,? (?=(?:and )?optionally\b)")
_OPTIONAL = re.compile(
    r"(?i)\b(?:optional|if (?:it is )?(?:available|installed|present)|falls? ?back)|선택|可选"
)


@dataclass(frozen=True, slots=True)
class MissingRequirement:
    name: str
    is_named: bool  # by the skill's text or manifests
    decides: bool  # even a trial that would pass
    line: str
    remedy: str = ""


def find_missing_requirement(
    skill: SkillSnapshot, transcript: Transcript, evidence: Evidence
) -> MissingRequirement | None:
    found = [*_in_scripts(skill, transcript, evidence), *_in_commands(skill, transcript, evidence)]
    return min(found, key=lambda one: (not one.decides, not one.is_named), default=None)


def _in_scripts(
    skill: SkillSnapshot, transcript: Transcript, evidence: Evidence
) -> Iterator[MissingRequirement]:
    # A script may say what it lacks, and exit with 0.
    for run in dict.fromkeys([*reversed(evidence.unrecovered_runs), *evidence.unedited_runs[-1:]]):
        tool = run.command_in(transcript)
        if not tool or not (run.went_wrong or len(tool.output) < 500):
            continue
        for kind, name, line in _signs(tool.output):
            if kind == "message" and not _is_installable(name, line, run.path, skill):
                continue
            if not run.went_wrong and not _is_final(line, tool.output):  # it went on without
                continue
            name = _listed_package(name, skill) if kind == "python" else name
            role = "required" if kind == "privilege" else _role(name, skill)
            decides = (
                run.went_wrong
                and run.exit_code != 0
                and (kind != "message" or _stopped_there(run, line, evidence))
            )
            if role == "required" or (role == "mentioned" and kind != "message" and run.went_wrong):
                if not _is_local(kind, name, skill):
                    yield MissingRequirement(name, True, decides, line, _remedy(kind, name, skill))
            elif (
                not role
                and kind != "message"
                and run.ending == "crashed"
                and not _is_local(kind, name, skill)
            ):
                yield MissingRequirement(name, False, decides, line)


def _is_final(line: str, output: str) -> bool:
    last_lines = output.strip().split("\n")[-3:]
    return any(line in last for last in last_lines) and "warn" not in line.lower()


def _stopped_there(run: ScriptRun, line: str, evidence: Evidence) -> bool:
    """A script that checks the machine may list what the task does not need."""
    return "install" in line.lower() and run == evidence.unedited_runs[-1]


def _in_commands(
    skill: SkillSnapshot, transcript: Transcript, evidence: Evidence
) -> Iterator[MissingRequirement]:
    """The commands that the skill's text gives. One that the agent thought of says nothing of the skill."""
    commands = transcript.commands
    last_run = max((run.command or 0 for run in evidence.unedited_runs), default=-1)
    for place in range(len(commands) - 1, last_run, -1):
        tool, later = commands[place], commands[place + 1 :]
        worked = [other for other in later if not has_failed(other) and does_work(other)]
        signs = [sign for sign in _signs(tool.output) if sign[0] != "message"]
        is_a_look = (
            all(words[-1] in HELP_FLAGS or is_install_command(words) for words in split_command(tool))
            if signs
            else True
        )
        for kind, name, line in (signs if has_failed(tool) or len(tool.output) < 500 else []) or _lookups(
            tool
        ):
            role = _role(name, skill)
            is_needed = role == "required" or (role == "mentioned" and bool(signs))
            if (
                is_needed
                and not any(_used(name, other) for other in worked)
                and not _is_local(kind, name, skill)
            ):
                decides = not (is_a_look or evidence.unedited_runs) and (role == "required" or not worked)
                if decides or not evidence.unedited_runs or signs:
                    yield MissingRequirement(name, True, decides, line, _remedy(kind, name, skill))


def _signs(output: str) -> Iterator[tuple[Kind, str, str]]:
    # A traceback shows source lines, indented, and those may mention any error.
    lines = [line[:500] for line in printable_output(output).split("\n") if not line.startswith("    ")][-60:]
    for kind, pattern in _SIGNS:
        for line in reversed(lines):
            for sign in re.finditer(pattern, line):
                name = next(filter(None, sign.groups())).rstrip(".")
                name = name.replace("/", "::") if line.startswith("Can't locate") else name
                # The same error is raised for a missing file.
                if not line.startswith("FileNotFoundError") or "subprocess.py" in output:
                    yield kind, name, cut_middle(line.strip(), 500)


def _lookups(tool: ToolUse) -> Iterator[tuple[Kind, str, str]]:
    """An agent may look for a program, find none, and stop there."""
    for words in (
        split_command(tool) if re.search(r"\b(?:which|command -v|type) ", tool.command or "") else ()
    ):
        if words[0] in ("which", "type") or words[:2] == ["command", "-v"]:
            for name in (word for word in words[1:] if not word.startswith("-")):
                is_silent = tool.is_error or ">" not in (tool.command or "").replace("2>", "")
                if is_silent and not any(f"/{alias}" in tool.output for alias in _aliases(name)):
                    yield "program", name, f"`{' '.join(words)}` found no {name}"


def _used(name: str, tool: ToolUse) -> bool:
    steps = (
        " ".join(words)
        for words in split_command(tool)
        if not is_install_command(words) and words[0] != "which"
    )
    texts = [*steps, *([tool.command or ""] if "<<" in (tool.command or "") else [])]
    return any(_mention(name).search(text) for text in texts) and not any(_signs_of(name, tool))


def _signs_of(name: str, tool: ToolUse) -> Iterator[bool]:
    return (other == name for kind, other, _ in _signs(tool.output) if kind != "message")


def _aliases(name: str) -> list[str]:
    return next((names for names in _SAME if name.lower() in map(str.lower, names)), [name])


def _mention(name: str) -> re.Pattern[str]:
    # These are everyday words too, so only the program's own name or its package's counts.
    names = [
        alias for alias in _aliases(name) if alias == name or alias not in ("convert", "dot", "docx", "pptx")
    ]
    spellings = "|".join(re.sub(r"\\?[-_]", "[-_]", re.escape(alias)) for alias in names)
    return re.compile(rf"(?i)(?<![\w./-])(?:{spellings})(?![A-Za-z0-9_]|\.\w)")


def _listed_package(module: str, skill: SkillSnapshot) -> str:
    """The requirement whose name holds the module's, as `pyserial` holds `serial`. Else the module."""
    install_lines = (line.partition("install")[2] for line in skill.body.split("\n") if "pip" in line)
    listed = re.findall(r"(?m)^[\s\"']*([A-Za-z][\w.-]*)[\"',\s]*(?:[<>=~\[;].*)?$", skill.requirements)
    packages = [*listed, *re.findall(r"[A-Za-z][\w.-]*", " ".join(install_lines))]
    if len(module) < 3 or _role(module, skill):
        return module
    wanted = module.lower().replace("_", "")
    return next((p for p in packages if wanted in re.sub(r"python|[-_.]", "", p.lower())), module)


def _names_software(mention: re.Pattern[str], sentence: str) -> bool:
    """In "print a summary", the word is no program. In "the summary tool" it is."""
    return any(
        not re.search(r"(?i)\b(?:an?|the|your|this|each) $", sentence[: found.start()])
        or re.match(
            r"(?i)\W* (?:library|package|module|cli|tool|command|binary|client|program)",
            sentence[found.end() :],
        )
        or len(_aliases(found[0])) > 1
        for found in mention.finditer(sentence)
    )


def _role(name: str, skill: SkillSnapshot) -> Role | None:
    if any(
        name != known and sorted(name) == sorted(known) for known in ("python", "python3", "node", "bash")
    ):
        return None  # a typing error
    mention = _mention(name)
    roles: set[Role] = set()
    heading = ""
    for line in skill.body.split("\n"):
        heading = line if re.match(r"#{1,6} |\*\*.*\*\*:?$", line) else heading
        for clause in (clause for clause in _CLAUSES.split(line) if _names_software(mention, clause)):
            context = f"{heading} {clause}"
            is_required = _REQUIRED.search(context) and not re.search(r"(?i)\beither\b", clause)
            roles.add("optional" if _OPTIONAL.search(context) else "required" if is_required else "mentioned")
    for line in filter(mention.search, skill.requirements.split("\n")):
        roles.add("optional" if _OPTIONAL.search(line) else "required")
    if any(
        script.endswith(_INTERPRETERS.get(alias, ())) for alias in _aliases(name) for script in skill.scripts
    ):
        roles.add("required")
    if mention.search(skill.description) and name.lower() != skill.name:
        roles.add("required" if _REQUIRED.search(skill.description) else "mentioned")
    return next((role for role in ("required", "optional", "mentioned") if role in roles), None)


def _is_installable(name: str, line: str, script: str, skill: SkillSnapshot) -> bool:
    """A script's words are free text, and "needs review" or "title is required" names no software."""
    mention = _mention(name)
    if any(script.endswith(_INTERPRETERS.get(alias, ())) for alias in _aliases(name)):  # it is running
        return False
    if len(_aliases(name)) > 1 or re.search(r"(?i)\binstall|\bPATH\b", line):
        return True
    lines = [*skill.body.split("\n"), *skill.requirements.split("\n")]
    if any(mention.search(text.partition("install")[2]) for text in lines):
        return True
    listed = (item for section in _LISTED_REQUIREMENTS.findall(skill.body) for item in section.split("\n"))
    return any(mention.match(item.lstrip("-*|` ")) for item in (*listed, *skill.requirements.split("\n")))


def _is_local(kind: Kind, name: str, skill: SkillSnapshot) -> bool:
    """Then a file of the skill has moved, and no package is missing."""
    own = {part.partition(".")[0] for script in skill.scripts for part in script.split("/")}
    is_a_file = name in own or name in _LOCAL_NAMES or f"{name}.py" in skill.body
    return (kind == "python" and is_a_file) or name.endswith((".py", ".sh"))


def _remedy(kind: Kind, name: str, skill: SkillSnapshot) -> str:
    package = _aliases(name)[0]
    if kind == "privilege":
        return (
            f"{name} cannot work in a trial; do that part in the job before the run, or use `--sandbox none`"
        )
    told = re.search(
        rf"(?i)\b(pip3?|npm) (?:install|i) .*(?:{re.escape(name)}|{re.escape(package)})", skill.body
    )
    tool = {"python": "pip", "node": "npm"}.get(kind) or (told[1].lower().rstrip("3") if told else None)
    if tool:
        command = f"pip install {package}" if tool == "pip" else f"npm install {name}"
        return f'add `setup: ["{command}"]` to this skill in skillvigil.yml'
    remedy = (
        f"install it in the job before the run (`sudo apt-get install {package.lower()}`), or with this "
        "skill's `setup` in skillvigil.yml"
    )
    skips = f"; `requires: {{bins: [{name}]}}` skips it where that is missing"
    return remedy + skips if kind == "program" else remedy
