"""Finds the base commit to compare with, and fetches it if the clone is shallow."""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from skillvigil.action import workflow_commands
from skillvigil.action.event import PullRequest
from skillvigil.action.inputs import Inputs
from skillvigil.common.errors import UsageError
from skillvigil.common.text import one_line
from skillvigil.skills.checkout import Checkout

_DEPTH = 200


def resolve_revisions(
    flags: Mapping[str, Any],
    inputs: Inputs,
    pull: PullRequest | None,
    checkout: Checkout,
    quiet: bool = False,
) -> dict[str, str | None]:
    """The values of `--changed-since` and `--against`. On a pull request, both default to its base."""
    token, since, against = inputs.github_token, None, None
    if ref := flags["changed_since"]:
        since = _ensure_local(ref, checkout, token)
    elif pull and not flags["skill"]:
        try:
            since = _find_base(pull, checkout, token)
        except UsageError as error:
            if not quiet:
                workflow_commands.annotate("warning", f"Every skill counts as changed: {error}")
    if ref := inputs.against or flags["against"]:
        against = _ensure_local(ref, checkout, token)
    elif pull and inputs.against is not None:
        with suppress(UsageError):  # without a base every failure counts, which is safe
            against = _find_base(pull, checkout, token)
    return {"changed_since": since, "against": against}


def _find_base(pull: PullRequest, checkout: Checkout, token: str) -> str | None:
    # The raw commit lists its parents even if a shallow clone lacks them.
    header = checkout.git("cat-file", "commit", "HEAD").stdout.partition("\n\n")[0]
    parents = re.findall(r"(?m)^parent (\w+)$", header)
    if parents[1:] == [pull.head]:
        # GitHub's merge commit. Its first parent is the real base; the event's base may be older.
        return checkout.resolve(parents[0]) or _fetch(checkout, parents[0], token, depth=1)
    return _ensure_local(pull.base, checkout, token)


def _ensure_local(ref: str, checkout: Checkout, token: str) -> str | None:
    """Fetches `ref` if needed and returns a local name for it. None for a first push's all-zero SHA."""
    if set(ref) == {"0"} and len(ref) >= 40:
        return None
    if not checkout.in_git:
        raise UsageError("finding the skills that changed needs a git clone: run actions/checkout first")
    known = ref if checkout.resolve(ref) else checkout.resolve(f"origin/{ref}")
    if _is_shallow(checkout) and not (known and checkout.git("merge-base", known, "HEAD").stdout):
        # If this fails, changes are found without a merge base, which only tests more skills.
        _git_fetch(checkout, checkout.commit() or "HEAD", token, _DEPTH)
        known = ref if checkout.resolve(ref) else known  # such as HEAD~3
        if known and not checkout.git("merge-base", known, "HEAD").stdout:
            _git_fetch(checkout, checkout.resolve(known) or known, token, _DEPTH)
    return known or _fetch(checkout, ref.removeprefix("origin/"), token, _DEPTH)


def _fetch(checkout: Checkout, ref: str, token: str, depth: int) -> str:
    problem = _git_fetch(checkout, ref, token, depth)
    if commit := not problem and checkout.resolve("FETCH_HEAD"):
        return commit
    raise UsageError(
        f"{ref!r} is not in this clone and could not be fetched ({problem}); "
        "check the name, or give actions/checkout `fetch-depth: 0`"
    )


def _git_fetch(checkout: Checkout, ref: str, token: str, depth: int) -> str | None:
    """Returns an error message, or None. The token is sent only to GitHub's server and is not stored."""
    if not ref or re.search(r"^[-+]|[:*\s]", ref):
        return "it is not the name of a revision"
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    if token and (server := env.get("GITHUB_SERVER_URL")):
        credential = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # The empty value drops a header that actions/checkout left: GitHub refuses a request with two.
        for index, value in enumerate(["", f"Authorization: Basic {credential}"]):
            env[f"GIT_CONFIG_KEY_{index}"] = f"http.{server}/.extraheader"
            env[f"GIT_CONFIG_VALUE_{index}"] = value
        env["GIT_CONFIG_COUNT"] = "2"
    limit = [f"--depth={depth}"] if _is_shallow(checkout) else []  # never make a full clone shallow
    done = checkout.git("fetch", "-q", "--no-tags", "--no-recurse-submodules", *limit, "origin", ref, env=env)
    return (one_line(done.stderr) or "git failed") if done.returncode else None


def _is_shallow(checkout: Checkout) -> bool:
    return checkout.git("rev-parse", "--is-shallow-repository").stdout.strip() == "true"
