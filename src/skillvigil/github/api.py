"""A client for one repository on GitHub's REST API, with retries and rate-limit handling."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, urlsplit

from github import Auth, Github, GithubException
from pydantic import BaseModel

from skillvigil import __version__
from skillvigil.common.errors import EnvironmentFault, UsageError
from skillvigil.common.log import log
from skillvigil.common.text import one_line
from skillvigil.github.git_models import Blob, Commit, GitObject, Pull, Reference, Tree
from skillvigil.github.issue_models import Account, Comment, Issue
from skillvigil.records.codec import adapter
from skillvigil.settings import check_url

T = TypeVar("T")

PUBLIC_API = "https://api.github.com"
ACTIONS_BOT = "github-actions[bot]"
RETRY_DELAYS = (1, 2, 4)  # seconds before each retry
MAX_RATE_LIMIT_WAIT = 15 * 60  # total seconds that one publish may wait for rate limits


class GitHubError(EnvironmentFault):
    """A request to GitHub failed."""


class GitHubUnavailable(GitHubError):
    """One request got a server error or no answer, on every retry."""


class GitHubRefusal(GitHubError):
    """GitHub rejected the request with a client error. Nothing was written."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status = status


class RepositoryInfo(BaseModel):
    default_branch: str
    has_issues: bool = True
    permissions: dict[str, bool] = {}


def read_token(environ: Mapping[str, str]) -> str:
    token = environ.get("GITHUB_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError("GITHUB_TOKEN holds a character that no token has")
    return token


def api_url(environ: Mapping[str, str]) -> str:
    try:
        return check_url(environ.get("GITHUB_API_URL") or PUBLIC_API)
    except ValueError as error:
        raise UsageError(f"GITHUB_API_URL: {error}") from None


class GitHubApi:
    def __init__(
        self,
        url: str,
        token: str,
        repository: str,
        say: Callable[[str], None],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=url.rstrip("/"),
            user_agent=f"skillvigil/{__version__}",
            timeout=30,
            retry=None,  # PyGithub's retries would repeat a POST and create duplicates
            seconds_between_requests=None,
            seconds_between_writes=1 if url.rstrip("/") == PUBLIC_API else None,  # limit: 80 a minute
        ).requester
        self._root = f"/repos/{repository}"
        self._owner = repository.partition("/")[0]
        self._say = say
        self._sleep = sleep
        self._waited = 0.0

    @cached_property
    def login(self) -> str:
        try:
            return self._call(Account, "GET", "/user")[0].login
        except GitHubRefusal as refusal:
            if refusal.status == 401:
                raise
            return ACTIONS_BOT  # a workflow's token is not allowed to read /user

    def default_branch(self) -> str:
        return self.repository().default_branch

    def repository(self) -> RepositoryInfo:
        return self._call(RepositoryInfo, "GET", self._root)[0]

    def issues(self, **query: str) -> Iterator[Issue]:
        return self._paginate(list[Issue], f"{self._root}/issues", query)

    def comments(self, number: int) -> Iterator[Comment]:
        return self._paginate(list[Comment], f"{self._root}/issues/{number}/comments", {})

    def create_issue(self, fields: Mapping[str, Any], find: Callable[[], Issue | None]) -> Issue:
        return self._call(Issue, "POST", f"{self._root}/issues", body=fields, find=find)[0]

    def edit_issue(self, number: int, fields: Mapping[str, Any]) -> None:
        self._call(Issue, "PATCH", f"{self._root}/issues/{number}", body=fields)

    def create_comment(self, number: int, text: str, find: Callable[[], Comment | None]) -> None:
        self._call(Comment, "POST", f"{self._root}/issues/{number}/comments", body={"body": text}, find=find)

    def edit_comment(self, comment: Comment, text: str) -> None:
        self._call(Comment, "PATCH", f"{self._root}/issues/comments/{comment.id}", body={"body": text})

    def pull_from(self, branch: str) -> Pull | None:
        """The latest pull request from this branch of the repository itself, in any state."""
        query = {"state": "all", "head": f"{self._owner}:{branch}"}
        pulls = self._paginate(list[Pull], f"{self._root}/pulls", query)
        return next((pull for pull in pulls if pull.head.ref == branch), None)

    def create_pull(self, branch: str, fields: Mapping[str, Any]) -> Pull:
        body, find = {**fields, "head": branch}, partial(self.pull_from, branch)
        return self._call(Pull, "POST", f"{self._root}/pulls", body=body, find=find)[0]

    def branch_head(self, branch: str) -> str | None:
        found = self._reference(branch)
        return found.object.sha if found else None

    def commit(self, sha: str) -> Commit:
        return self._call(Commit, "GET", f"{self._root}/git/commits/{sha}")[0]

    def tree(self, sha: str) -> Tree:
        return self._call(Tree, "GET", f"{self._root}/git/trees/{sha}")[0]

    def blob(self, sha: str) -> Blob:
        return self._call(Blob, "GET", f"{self._root}/git/blobs/{sha}")[0]

    def create_tree(self, base: str, entries: Sequence[Mapping[str, Any]]) -> str:
        body = {"base_tree": base, "tree": entries}
        return self._call(GitObject, "POST", f"{self._root}/git/trees", body=body)[0].sha

    def create_commit(self, message: str, tree: str, parent: str) -> str:
        body = {"message": message, "tree": tree, "parents": [parent]}
        return self._call(GitObject, "POST", f"{self._root}/git/commits", body=body)[0].sha

    def create_branch(self, branch: str, sha: str) -> None:
        body = {"ref": f"refs/heads/{branch}", "sha": sha}
        find = partial(self._reference, branch)
        self._call(Reference, "POST", f"{self._root}/git/refs", body=body, find=find)

    def move_branch(self, branch: str, sha: str) -> None:
        path = f"{self._root}/git/refs/heads/{quote(branch)}"
        self._call(Reference, "PATCH", path, body={"sha": sha, "force": True})

    def _reference(self, branch: str) -> Reference | None:
        try:
            return self._call(Reference, "GET", f"{self._root}/git/ref/heads/{quote(branch)}")[0]
        except GitHubRefusal as refusal:
            if refusal.status != 404:
                raise
            return None

    def _paginate(self, kind: type[list[T]], path: str, query: Mapping[str, str]) -> Iterator[T]:
        query = {**query, "per_page": "100"}
        while True:
            page, headers = self._call(kind, "GET", path, query)
            yield from page
            next_link = re.search(r'<([^>]*)>;\s*rel="next"', headers.get("link", ""))
            if not next_link or not page:
                return
            query = {**query, **dict(parse_qsl(urlsplit(next_link[1]).query))}

    def _call(
        self,
        kind: type[T],
        verb: str,
        path: str,
        query: Mapping[str, str] = {},
        body: Mapping[str, Any] | None = None,
        find: Callable[[], T | None] = lambda: None,
    ) -> tuple[T, Mapping[str, str]]:
        """A failed write may still have taken effect, so `find` looks for its result before a retry."""
        pauses = iter(RETRY_DELAYS)
        rate_limits = count()
        while True:
            log.debug("GitHub: %s %s", verb, path)
            try:
                headers, data = self._requester.requestJsonAndCheck(verb, path, dict(query), input=body)
                return adapter(kind).validate_python(data), headers  # type: ignore[arg-type]
            except GithubException as error:
                if (seconds := _rate_limit_seconds(error)) is not None:
                    self._wait(max(seconds, 2 ** next(rate_limits)))
                    continue
                if error.status < 500 and error.status != 408:
                    raise GitHubRefusal(error.status, _error_message(error)) from None
                cause = f"it answered {error.status}"
            except OSError as error:
                cause = f"no answer ({type(error).__name__})"
            except ValueError:
                cause = "its answer is not the API's; check GITHUB_API_URL"
            except RuntimeError as error:  # a redirect that PyGithub will not follow
                raise GitHubError(one_line(str(error))) from None
            pause = next(pauses, None)
            if pause is None:
                tries = len(RETRY_DELAYS) + 1
                raise GitHubUnavailable(f"GitHub failed {tries} times at {verb} {path}: {cause}")
            log.debug("retry in %g s: GitHub: %s", pause, cause)
            self._sleep(pause)
            if created := find():
                return created, {}

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > MAX_RATE_LIMIT_WAIT:
            limit = f"the {MAX_RATE_LIMIT_WAIT} s that one publish waits"
            raise GitHubError(f"GitHub's rate limit lifts in {seconds:.0f} s, past {limit}")
        self._say(f"Waiting {seconds:.0f} s for GitHub's rate limit.")
        self._sleep(seconds)


def _rate_limit_seconds(error: GithubException) -> float | None:
    headers = error.headers or {}
    if error.status not in (403, 429):
        return None
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return int(reset) + 1 - time.time()
    return 60 if error.status == 429 or "rate limit" in _error_message(error).lower() else None


def _error_message(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    return one_line(f"{data.get('message') or 'no reason'} {data.get('errors') or ''}", 300)
