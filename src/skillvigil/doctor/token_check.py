"""Checks the GitHub token for `doctor`, without writing anything."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from skillvigil.common.errors import UsageError
from skillvigil.doctor.machine_checks import Diagnosis
from skillvigil.github.api import GitHubApi, GitHubError, GitHubRefusal, api_url, read_token
from skillvigil.skills.checkout import Checkout

_GRANT_ADVICE = "give it write access to issues; in a workflow, add `issues: write` under `permissions:`"


def check_token(checkout: Checkout, repository: str | None, environ: Mapping[str, str]) -> Diagnosis:
    try:
        token, url = read_token(environ), api_url(environ)
        if not token:
            finding = "GITHUB_TOKEN is not set. Only `publish` needs it, and the Action brings its own"
            return Diagnosis("note", "token", finding, "export GITHUB_TOKEN=$(gh auth token)")
        repository = repository or _origin_repository(checkout, url)
        api = GitHubApi(url, token, repository or "", say=lambda _: None, sleep=_never_wait)
        return _check_access(api, repository)
    except GitHubRefusal as refusal:
        remedy = f"check the name {repository}, and that the token may see it"
        remedy = "make a new GITHUB_TOKEN" if refusal.status == 401 else remedy
        return Diagnosis("FAIL", "token", str(refusal), remedy)
    except (GitHubError, UsageError) as error:
        return Diagnosis("FAIL", "token", str(error), "check GITHUB_TOKEN, GITHUB_API_URL and the network")


def _check_access(api: GitHubApi, repository: str | None) -> Diagnosis:
    if not repository:
        finding = f"GITHUB_TOKEN is that of {api.login}, but no repository is known to try it on"
        return Diagnosis("note", "token", finding, "add --repo OWNER/NAME")
    found = api.repository()
    if not found.has_issues:
        return Diagnosis("FAIL", "token", f"{repository} has no issues", "turn them on in its settings")
    # For an app's token, such as a workflow's, GitHub lists no permissions at all.
    permissions = {name for name, granted in found.permissions.items() if granted}
    if permissions == {"pull"}:
        return Diagnosis("FAIL", "token", f"GITHUB_TOKEN can only read {repository}", _GRANT_ADVICE)
    finding = f"GITHUB_TOKEN reaches {repository}; only a `publish` shows that it can write"
    return Diagnosis("ok", "token", finding)


def _origin_repository(checkout: Checkout, api: str) -> str | None:
    """Returns OWNER/NAME of the `origin` remote, but only if it is on the API's host."""
    host = re.escape((urlsplit(api).hostname or "").removeprefix("api."))
    url = checkout.git("remote", "get-url", "origin").stdout.strip()
    named = re.search(rf"[@/]{host}(?::\d+)?[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$", url)
    return named[1] if named else None


def _never_wait(seconds: float) -> None:
    raise GitHubError("GitHub does not answer, or has limited this token for now")
