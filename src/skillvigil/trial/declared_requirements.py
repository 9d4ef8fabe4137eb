"""Reads from a skill's text and manifests whether it requires a given program or library."""

import re
from typing import Literal

from skillvigil.common.domain import SkillSnapshot

Role = Literal["required", "mentioned", "optional"]

# Each string lists the names of one piece of software. The first is the package that provides it.
_ALIASES = (
    *("libreoffice soffice", "poppler-utils poppler pdftotext pdftoppm pdfinfo pdfimages", "ffmpeg ffprobe"),
    *("imagemagick magick convert mogrify", "texlive pdflatex xelatex latex lualatex", "graphviz dot"),
    *("tesseract-ocr tesseract", "ghostscript gs", "nodejs node node.js npm npx", "python3 python"),
    *("chromium chrome google-chrome", "default-jre java jdk", "ripgrep rg", "uv uvx", "r-base Rscript R"),
    *("postgresql-client postgresql postgres psql", "apt apt-get dpkg"),
    *("python-docx docx", "python-pptx pptx", "pillow PIL", "pyyaml yaml"),
    *("beautifulsoup4 bs4 beautifulsoup", "opencv-python cv2 opencv", "scikit-learn sklearn"),
    *("pymupdf fitz", "python-dateutil dateutil", "python-dotenv dotenv", "pdfminer.six pdfminer"),
    *("scikit-image skimage", "pycryptodome Crypto"),
)
_COMMON_WORDS = ("convert", "dot", "docx", "pptx")
_INTERPRETERS = {
    "node": (".js", ".mjs", ".cjs"),
    "python3": (".py",),
    "ruby": (".rb",),
    "perl": (".pl",),
    "php": (".php",),
}
_REQUIRED = re.compile(
    r"(?i)\b(?:requir|prerequisite|depend|install|need|setup|set up|must have)|필요|설치|依赖|安装|要求"
)
_LISTED_REQUIREMENTS = re.compile(
    r"(?im)^#{1,6} .*(?:requirements|prerequisites|dependencies).*\n((?:(?!#{1,6} ).*\n?)*)"
)
_SOFTWARE_NOUN = re.compile(r"(?i)\W* (?:library|package|module|cli|tool|command|binary|client|program)")
_ABOUT_SOFTWARE = re.compile(r"\bPATH\b|(?i:\binstall|\b(?:in|on) (?:the |your )?(?:system )?path\W*$)")
_INSTALLED = re.compile(r"(?i)\binstall\b((?:(?![.;:] ).){0,200})")  # up to the end of its sentence
_FUNCTION_WORD = re.compile(
    r"(?i)an?|and|any|are|as|at|be|by|for|from|in|is|it|its|of|on|or|that|the|them|this|to|via|with|your"
)
_CLAUSES = re.compile(r"(?<=[.;]) (?=[A-Z`])|,? (?=(?:and )?optionally\b)")
_OPTIONAL = re.compile(
    r"(?i)\b(?:optional|if (?:it is )?(?:available|installed|present)|falls? ?back)|선택|可选"
)


def aliases_of(name: str) -> list[str]:
    return next((names.split() for names in _ALIASES if name.lower() in names.lower().split()), [name])


def mention_pattern(name: str) -> re.Pattern[str]:
    # An alias that is also a common word counts only if it is the name that was asked for.
    names = [alias for alias in aliases_of(name) if alias == name or alias not in _COMMON_WORDS]
    spellings = "|".join(re.sub(r"\\?[-_]", "[-_]", re.escape(alias)) for alias in names)
    return re.compile(rf"(?i)(?<![\w./-])(?:{spellings})(?![A-Za-z0-9_]|\.\w)")


def find_package(module: str, skill: SkillSnapshot) -> str:
    """Returns the listed package that provides a module, such as `pyserial` for `serial`, or the module."""
    install_lines = (line.partition("install")[2] for line in skill.body.split("\n") if "pip" in line)
    listed = re.findall(r"(?m)^[\s\"']*([A-Za-z][\w.-]*)[\"',\s]*(?:[<>=~\[;].*)?$", skill.requirements)
    packages = [*listed, *re.findall(r"[A-Za-z][\w.-]*", " ".join(install_lines))]
    if len(module) < 3 or role_in_skill(module, skill):
        return module
    wanted = module.lower().replace("_", "")
    return next((p for p in packages if wanted in re.sub(r"python|[-_.]", "", p.lower())), module)


def _names_software(mention: re.Pattern[str], sentence: str) -> bool:
    """Whether the word means software, as in "the summary tool" but not in "print a summary"."""
    return any(
        not re.search(r"(?i)\b(?:an?|the|your|this|each) $", sentence[: found.start()])
        or _SOFTWARE_NOUN.match(sentence, found.end())
        or len(aliases_of(found[0])) > 1
        for found in mention.finditer(sentence)
    )


def _interprets(name: str, script: str) -> bool:
    return any(script.endswith(_INTERPRETERS.get(alias, ())) for alias in aliases_of(name))


def role_in_skill(name: str, skill: SkillSnapshot) -> Role | None:
    interpreters = ("python", "python3", "node", "bash")
    if any(name != known and sorted(name) == sorted(known) for known in interpreters):
        return None  # a typo, such as `pyhton`
    mention = mention_pattern(name)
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
    if any(_interprets(name, script) for script in skill.scripts):
        roles.add("required")
    if mention.search(skill.description) and name.lower() != skill.name:
        roles.add("required" if _REQUIRED.search(skill.description) else "mentioned")
    return next((role for role in ("required", "optional", "mentioned") if role in roles), None)


def is_installable(name: str, line: str, script: str, skill: SkillSnapshot) -> bool:
    """Whether a script's message names software, unlike "needs review" or "title is required"."""
    mention = mention_pattern(name)
    if _interprets(name, script):  # it is running the script, so it is not missing
        return False
    if _FUNCTION_WORD.fullmatch(name):  # as in "missing from the cache"
        return False
    if len(aliases_of(name)) > 1 or _ABOUT_SOFTWARE.search(line):
        return True
    lines = [*skill.body.split("\n"), *skill.requirements.split("\n")]
    if any(mention.search(words) for text in lines for words in _INSTALLED.findall(text)):
        return True
    listed = (item for section in _LISTED_REQUIREMENTS.findall(skill.body) for item in section.split("\n"))
    return any(mention.match(item.lstrip("-*|` ")) for item in (*listed, *skill.requirements.split("\n")))
