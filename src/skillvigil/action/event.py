"""Reads the pull request, if any, from the event that started the workflow."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillvigil.common.errors import UsageError
from skillvigil.github.workflow_job import value_at


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int | None
    base: str  # a commit or a branch
    head: str
    is_external: bool  # from a fork or Dependabot: no secrets, and a read-only token


def read_pull_request(environ: Mapping[str, str]) -> PullRequest | None:
    name = environ.get("GITHUB_EVENT_NAME", "")
    if name not in ("pull_request", "pull_request_target", "merge_group"):
        return None
    event = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
    if (
        name == "merge_group"
    ):  # a merge queue's commit, which gets the checks of a pull request but no comment
        base, head = (value_at(event, name, f"{side}_sha") or "" for side in ("base", "head"))
        return PullRequest(None, base, head, is_external=False)

    def at(path: str) -> Any:
        return value_at(event, "pull_request", *path.split("."))

    base_repo = at("base.repo.full_name") or environ.get("GITHUB_REPOSITORY", "")
    # `head.repo` is null if the fork was deleted.
    deleted = (at("head") or {}).get("repo", {}) is None
    fork = deleted or (at("head.repo.full_name") or base_repo).lower() != base_repo.lower()
    if fork and name == "pull_request_target":
        raise UsageError(
            "under `pull_request_target` a fork's skills would run with your secrets; use `pull_request`"
        )
    return PullRequest(
        number=at("number") or event.get("number"),
        base=at("base.sha") or at("base.ref") or environ.get("GITHUB_BASE_REF", ""),
        head=at("head.sha") or "",
        is_external=fork or environ.get("GITHUB_ACTOR") == "dependabot[bot]",
    )
