"""What `doctor` finds of the GitHub token. It only reads."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from skillvigil.engine.inspecting.checkup import Diagnosis
from skillvigil.errors import UsageError
from skillvigil.github.api import Api, GitHubError, Refused, api_url, token_in
from skillvigil.skills.checkout import Checkout

_GRANT = "give it write access to issues; in a workflow, add `issues: write` under `permissions:`"


def examine_token(checkout: Checkout, repository: str | None, environ: Mapping[str, str]) -> Diagnosis:
    try:
        token, url = token_in(environ), api_url(environ)
        if not token:
            finding = "GITHUB_TOKEN is not set. Only `publish` needs it, and the Action brings its own"
            return Diagnosis("note", "token", finding, "export GITHUB_TOKEN=$(gh auth token)")
        repository = repository or _origin(checkout, url)
        return _access(Api(url, token, repository or "", say=lambda _: None, sleep=_impatient), repository)
    except Refused as refusal:
        remedy = f"check the name {repository}, and that the token may see it"
        return Diagnosis(
            "FAIL", "token", str(refusal), "make a new GITHUB_TOKEN" if refusal.status == 401 else remedy
        )
    except (GitHubError, UsageError) as error:
        return Diagnosis("FAIL", "token", str(error), "check GITHUB_TOKEN, GITHUB_API_URL and the network")


def _access(api: Api, repository: str | None) -> Diagnosis:
    if not repository:
        finding = f"GITHUB_TOKEN is that of {api.login}, but no repository is known to try it on"
        return Diagnosis("note", "token", finding, "add --repo OWNER/NAME")
    found = api.repository()
    if not found.has_issues:
        return Diagnosis("FAIL", "token", f"{repository} has no issues", "turn them on in its settings")
    # An app's token, such as a workflow's, is shown no rights at all.
    rights = {right for right, granted in found.permissions.items() if granted}
    if rights == {"pull"}:
        return Diagnosis("FAIL", "token", f"GITHUB_TOKEN can only read {repository}", _GRANT)
    return Diagnosis(
        "ok", "token", f"GITHUB_TOKEN reaches {repository}; only a `publish` shows that it can write"
    )


def _origin(checkout: Checkout, api: str) -> str | None:
    """Only of the API's own host: a namesake elsewhere is another repository."""
    host = re.escape((urlsplit(api).hostname or "").removeprefix("api."))
    url = checkout.git("remote", "get-url", "origin").stdout.strip()
    named = re.search(rf"[@/]{host}(?::\d+)?[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$", url)
    return named[1] if named else None


def _impatient(seconds: float) -> None:
    raise GitHubError("GitHub does not answer, or has limited this token for now")
