"""Parses the Action's inputs and turns them into CLI flags."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from skillvigil.common.domain import MAX_SHARDS
from skillvigil.common.errors import UsageError

PREFIX = "SKILLVIGIL_INPUT_"


@dataclass(frozen=True, slots=True, kw_only=True)
class Inputs:
    command: str
    path: str
    skills: str
    flags: tuple[str, ...]  # for `skillvigil run`
    args: tuple[str, ...]
    shards: int | None
    split: bytes
    run_dir: str
    state: str
    against: str | None  # None if turned off; empty for the default
    scope: str
    fail_on: str
    create_issues: bool
    repair: bool
    repair_dir: str
    repair_calls: int
    run_scripts: bool
    lint_report: str  # the lint step's file
    api_key: str = field(repr=False)
    judge_api_key: str = field(repr=False)
    github_token: str = field(repr=False)
    skill_env: Mapping[str, str] = field(repr=False)


def read_inputs(environ: Mapping[str, str]) -> Inputs:
    def text(name: str) -> str:
        return environ.get(PREFIX + name.upper().replace("-", "_"), "").strip()

    def choice(name: str, *choices: str) -> str:
        if (value := text(name).lower() or choices[0]) not in choices:
            raise UsageError(f"the input `{name}` is {text(name)!r}; it should be {' or '.join(choices)}")
        return value

    command = choice("command", "all", "plan", "run", "publish", "repair", "propose")
    if command == "plan" and text("shard"):
        raise UsageError("the input `shard` does not go with `command: plan`; did you mean `shards`?")
    single = ("config", "model", "judge-model", "base-url", "changed-since", "shard", "state", "probe")
    # With `=`, a value that starts with a dash is still a value.
    flags = [f"--{name}={text(name)}" for name in single if text(name)]
    for flag in ("skill", "agent"):
        flags += (f"--{flag}={item.strip()}" for item in re.split(r"[,\n]", text(f"{flag}s")) if item.strip())
    if (http := choice("http", "live", "auto", "replay", "record")) == "auto":
        is_pull_request = environ.get("GITHUB_EVENT_NAME", "").startswith(("pull_request", "merge_group"))
        http = "replay" if is_pull_request else "live"
    flags += [] if http == "live" else [f"--http={http}"]
    create_issues = text("create-issues") or environ.get("CREATE_ISSUES", "").strip()
    return Inputs(
        command=command,
        path=text("path") or ".",
        skills=text("skills"),
        flags=tuple(flags),
        args=_parse_args(text("args")),
        shards=_parse_shards(text("shards")),
        split=_parse_split(text("split")),
        run_dir=text("run-dir"),
        state=text("state"),
        against=None if text("against").lower() in ("none", "false") else text("against"),
        scope=text("scope"),
        fail_on=choice("fail-on", "error", "fail", "never"),
        create_issues=_parse_switch("create-issues", create_issues),
        repair=_parse_switch("repair", text("repair")),
        repair_dir=text("repair-dir"),
        repair_calls=_parse_count("repair-calls", text("repair-calls") or "200"),
        run_scripts=_parse_switch("run-scripts", text("run-scripts") or "true"),
        lint_report=text("lint-report"),
        api_key=text("api-key"),
        judge_api_key=text("judge-api-key"),
        github_token=text("github-token"),
        skill_env=_parse_env(text("skill-env")),
    )


def _parse_args(text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise UsageError(f"the input `args` cannot be split into words: {error}") from None


def _parse_shards(text: str) -> int | None:
    if text and not (re.fullmatch(r"[0-9]{1,3}", text) and int(text) <= MAX_SHARDS):
        expected = f"a number up to the limit of {MAX_SHARDS}"
        raise UsageError(f"the input `shards` is {text!r}; it should be {expected}")
    return int(text or 0) or None


def _parse_count(name: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise UsageError(f"the input `{name}` is {text!r}; it should be a whole number")
    return int(text)


def _parse_split(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise UsageError("the input `split` should be the output of that name from `command: plan`") from None


def _parse_switch(name: str, text: str) -> bool:
    if text.lower() not in ("true", "yes", "1", "false", "no", "0", ""):
        raise UsageError(f"the input `{name}` is {text!r}; it should be true or false")
    return text.lower() in ("true", "yes", "1")


def _parse_env(text: str) -> dict[str, str]:
    """Parses .env syntax. An error gives only the line number, because the line may hold a secret."""
    variables = {}
    for number, line in enumerate(map(str.strip, text.removeprefix("\ufeff").split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        parts = re.fullmatch(r"(?:export\s+)?([A-Za-z_][A-Za-z0-9_]*)\s*=\s*(['\"]?)(.*)\2", line)
        if not parts:
            raise UsageError(f"line {number} of `skill-env` is not NAME=VALUE")
        variables[parts[1]] = parts[3]
    return variables
