"""Chooses the documented commands that a smoke case asks for: a few that are safe, and do the skill's job."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import islice, takewhile
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line
from skillvigil.skills.commands import DocumentedCommand, find_commands
from skillvigil.skills.loader import MAX_FOLDER_FILES, text_or_empty, walk_files
from skillvigil.skills.markdown import classify_lines
from skillvigil.skills.pages import instruction_pages, with_linked_pages
from skillvigil.skills.scripts import find_scripts

_MAX_CHOSEN = 3
_MAX_CHARS = 300
_OPENING = 60  # the characters of a description that say what the skill does


def _any_word(words: str) -> re.Pattern[str]:
    """Matches in text that `_words` has split. Korean and Chinese have no spaces to split at."""
    spaced = "|".join(word for word in words.split() if word.isascii())
    unspaced = (word for word in words.split() if not word.isascii())
    return re.compile("|".join([rf"(?<![a-z])(?:{spaced})(?![a-z])", *unspaced]))


# It acts on the world outside the trial, or destroys something.
_ACTS = _any_word("""
    book(?:ing)? reserv(?:e|ation) buy sell purchase pay checkout order trade swap transfer withdraw deposit
    mint bet bid refund charge send(?:er|ing|mail)? post(?:er|ing)? publish(?:er|ing)? tweet reply comment
    notify invite broadcast submit upload(?:er|ing)? push(?:ing)? commit share follow unfollow like vote
    (?:un)?subscribe delet(?:e|ing|ion) remove rm purge prune wipe destroy drop clean(?:up|er)? clear reset
    kill cancel revoke deploy(?:er|ing)? provision release rollback restore apply sync sudo ssh force yes
    confirm approve load.test(?:er|ing)? stress flood attack exploit brute nmap restart reboot shutdown
    예약 예매 결제 구매 주문 전송 발송 삭제 취소 发送 发布 删除 部署 购买 支付 下单 上传 推送 清理
""")
# It may change an account's data, if the skill has one.
_WRITES = _any_word("""
    create add new edit write put patch insert append import move rename copy switch assign close merge
    archive mark complete done schedule trigger launch exec(?:ute)? invoke migrat(?:e|ion) (?:de)?activate
    grant refresh token
""")
_HAS_ACCOUNT = re.compile(r"(?i)api[ _-]?key|access[ _-]?(?:key|token)|_TOKEN\b|oauth|credential|\blog ?in\b")
# It prepares or checks the skill, or never ends.
_CHORES = _any_word("""
    set.?up (?:un)?install(?:er|ation|ing)? bootstrap configure prerequisites? preflight doctor upgrade
    troubleshoot(?:ing)? log.?in log.?out sign.?in sign.?up o?auth(?:enticat(?:e|ion)|orize)? register
    credentials? cookies? self.?test smoke pytest unittest serve server daemon
    check.(?:env|environment|deps|dependencies|updates?|permissions|system) (?:env|environment).check
    설치 로그인 安装 登录 配置 初始化
""")
# These mean the same only as a name of the script or as one of its first arguments.
_CHORE_NAMES = _any_word("""
    init config env deps tests? help version status health ping start stop watch(?:er)? listen(?:er)? loop
    interactive repl update enable disable set connect train(?:er|ing)? fine.?tune benchmarks?
""")
_READS = _any_word("""
    search list get read show view query find lookup fetch info analy[sz]er? checker validat(?:e|or) lint
    calc(?:ulat(?:e|or))? convert(?:er)? preview report
""")
_NEEDS_MORE = re.compile(r"(?<!\S)(?:-h|--help|--version|--watch|--interactive|--port|nohup|&)(?!\S)")
# k-skill's stubs run a published copy of the script, which says nothing about the copy under test.
_PUBLISHED = re.compile(r"(?:npx (?:-\S+ )*)?\S*k-skill\S* exec \S+ (\S+)(?: --(?!\S))?")


def find_smoke_commands(skill: Skill) -> list[str]:
    """The pages that the instructions link to are read only if the instructions have no usable command."""
    if not (scripts := find_scripts(skill)):
        return []
    try:
        instructions = instruction_pages(skill, text_or_empty(skill.file))
    except InputError:  # the file has changed since it was loaded
        return []
    if chosen := choose_commands(skill, find_commands(skill, instructions, scripts), instructions):
        return chosen
    entries = islice(walk_files(skill.folder, ("node_modules",)), MAX_FOLDER_FILES)
    pages = with_linked_pages(skill, instructions, (os.path.relpath(e, skill.folder) for e in entries))
    linked = {file: text for file, text in pages.items() if file not in instructions}
    return choose_commands(skill, find_commands(skill, linked, scripts), linked)


def choose_commands(
    skill: Skill, commands: Sequence[DocumentedCommand], pages: Mapping[Path, str]
) -> list[str]:
    """Returns them as written, in the text's order. `pages` holds the text in which they were found."""
    labels = {file: _labels(pages[file]) for file in {command.file for command in commands}}
    usable = [c for c in commands if _is_usable(c, labels[c.file][c.line - 1], skill)]
    has_account = bool(usable and _HAS_ACCOUNT.search(skill.body))
    # In a skill that exists to act, even `main.py` probably does.
    if _ACTS.search(_words(skill.name, skill.description if has_account else skill.description[:_OPENING])):
        usable = [command for command in usable if _READS.search(_words(*_operation(command)))]
    if has_account:
        usable = [command for command in usable if not _WRITES.search(_words(*_operation(command)))]
    by_operation: dict[tuple[str, ...], DocumentedCommand] = {}
    for command in [command for command in usable if command.is_whole] or usable:
        by_operation.setdefault(_operation(command)[:2], command)
    chosen = list(by_operation.values())[:_MAX_CHOSEN]
    # Such a script need not be executable, and a guessed interpreter could be the wrong one.
    return [_PUBLISHED.sub(r"<interpreter> \1", one_line(command.text, _MAX_CHARS)) for command in chosen]


def _is_usable(command: DocumentedCommand, labels: Sequence[str], skill: Skill) -> bool:
    if len(command.text) > _MAX_CHARS or command.launcher in ("source", "."):
        return False
    # The skill's name is in many paths, and says nothing about this command.
    text = _words(re.sub(rf"{re.escape(skill.folder.name)}(?=/| scripts/)", "", command.text), *labels)
    names = set(_CHORE_NAMES.findall(_words(*_operation(command))))
    is_chore = _CHORES.search(text) or names.difference(_CHORE_NAMES.findall(_words(skill.name)))
    return not (is_chore or _ACTS.search(text) or _NEEDS_MORE.search(command.text))


def _operation(command: DocumentedCommand) -> tuple[str, ...]:
    """The script's name and its subcommands, as in `("jira.py", "issue", "get")`."""
    words = takewhile(lambda arg: re.fullmatch(r"[a-z][a-z_:-]*", arg), command.args[:2])
    return command.module or command.script.rpartition("/")[2], *words


def _labels(page: str) -> list[tuple[str, str]]:
    """For each line, the heading that it is under, and the comment above it if it is code."""
    heading = comment = ""
    found = []
    for line in classify_lines(page):
        if line.language is None and line.text.startswith("##"):
            heading = line.text[:_MAX_CHARS]
        elif line.fence or not line.text.strip():
            comment = ""
        elif line.language is not None and line.text.lstrip().startswith("#"):
            comment = line.text[:_MAX_CHARS]
        found.append((heading, comment))
    return found


def _words(*texts: str) -> str:
    """Lower case, with `sendMail` as two words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(texts)).lower()
