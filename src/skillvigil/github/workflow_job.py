"""Reads the current GitHub Actions job from the environment. Outside Actions, its fields are empty."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote


@dataclass(frozen=True, slots=True)
class WorkflowJob:
    server: str = "https://github.com"
    repository: str = ""
    run_id: str = ""
    event: str = ""
    ref: str = ""
    default_branch: str | None = None
    own_pull_request: bool = False  # not from a fork, so its token can have write access

    @property
    def run_url(self) -> str | None:
        return f"{self.server}/{self.repository}/actions/runs/{self.run_id}" if self.run_id else None

    def file_url(self, commit: str, file: str) -> str:
        return f"{self.server}/{self.repository}/blob/{quote(commit)}/{quote(file, errors='replace')}"


def read_job(environ: Mapping[str, str], repository: str) -> WorkflowJob:
    try:
        event = json.loads(Path(environ.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except (OSError, ValueError):
        event = {}
    head, base = (value_at(event, "pull_request", side, "repo", "full_name") for side in ("head", "base"))
    return WorkflowJob(
        server=environ.get("GITHUB_SERVER_URL") or "https://github.com",
        repository=environ.get("GITHUB_REPOSITORY") or repository,
        run_id=environ.get("GITHUB_RUN_ID", ""),
        event=environ.get("GITHUB_EVENT_NAME", ""),
        ref=environ.get("GITHUB_REF", ""),
        default_branch=value_at(event, "repository", "default_branch"),
        own_pull_request=bool(head) and head == base and environ.get("GITHUB_ACTOR") != "dependabot[bot]",
    )


def value_at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
