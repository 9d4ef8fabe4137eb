"""One repository on GitHub's REST API, and the one place that retries it."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from github import Auth, Github, GithubException
from pydantic import BaseModel

from skillvigil import __version__
from skillvigil.errors import EnvironmentFault, UsageError
from skillvigil.github.posts import Account, Comment, Issue
from skillvigil.records.codec import adapter
from skillvigil.settings import web_address
from skillvigil.text import one_line

T = TypeVar("T")

PUBLIC_API = "https://api.github.com"
ACTIONS_BOT = "github-actions[bot]"
PAUSES = (1, 2, 4)  # seconds before each further try
PATIENCE = 15 * 60  # seconds that one publish waits for rate limits, in all


class GitHubError(EnvironmentFault):
    """GitHub cannot be used for now."""


class Refused(GitHubError):
    """GitHub understood, and said no. Nothing was written."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status = status


class Repository(BaseModel):
    default_branch: str
    has_issues: bool = True
    permissions: dict[str, bool] = {}


def token_in(environ: Mapping[str, str]) -> str:
    token = environ.get("GITHUB_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError("GITHUB_TOKEN holds a character that no token has")
    return token


def api_url(environ: Mapping[str, str]) -> str:
    try:
        return web_address(environ.get("GITHUB_API_URL") or PUBLIC_API)
    except ValueError as error:
        raise UsageError(f"GITHUB_API_URL: {error}") from None


class Api:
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
            retry=None,  # PyGithub's own would send a POST again, and so file a duplicate
            seconds_between_requests=None,
            seconds_between_writes=1 if url.rstrip("/") == PUBLIC_API else None,  # it allows 80 a minute
        ).requester
        self._root = f"/repos/{repository}"
        self._say = say
        self._sleep = sleep
        self._waited = 0.0

    @cached_property
    def login(self) -> str:
        try:
            return self._call(Account, "GET", "/user")[0].login
        except Refused as refusal:
            if refusal.status == 401:
                raise
            return ACTIONS_BOT  # a workflow's token may not ask who it is

    def default_branch(self) -> str:
        return self.repository().default_branch

    def repository(self) -> Repository:
        return self._call(Repository, "GET", self._root)[0]

    def issues(self, **query: str) -> Iterator[Issue]:
        return self._pages(list[Issue], f"{self._root}/issues", query)

    def comments(self, number: int) -> Iterator[Comment]:
        return self._pages(list[Comment], f"{self._root}/issues/{number}/comments", {})

    def create_issue(self, fields: Mapping[str, Any], find: Callable[[], Issue | None]) -> Issue:
        return self._call(Issue, "POST", f"{self._root}/issues", body=fields, find=find)[0]

    def edit_issue(self, number: int, fields: Mapping[str, Any]) -> None:
        self._call(Issue, "PATCH", f"{self._root}/issues/{number}", body=fields)

    def create_comment(self, number: int, text: str, find: Callable[[], Comment | None]) -> None:
        self._call(Comment, "POST", f"{self._root}/issues/{number}/comments", body={"body": text}, find=find)

    def edit_comment(self, comment: Comment, text: str) -> None:
        self._call(Comment, "PATCH", f"{self._root}/issues/comments/{comment.id}", body={"body": text})

    def _pages(self, kind: type[list[T]], path: str, query: Mapping[str, str]) -> Iterator[T]:
        query = {**query, "per_page": "100"}
        while True:
            page, headers = self._call(kind, "GET", path, query)
            yield from page
            following = re.search(r'<([^>]*)>;\s*rel="next"', headers.get("link", ""))
            if not following or not page:
                return
            query = {**query, **dict(parse_qsl(urlsplit(following[1]).query))}

    def _call(
        self,
        kind: type[T],
        verb: str,
        path: str,
        query: Mapping[str, str] = {},
        body: Mapping[str, Any] | None = None,
        find: Callable[[], T | None] = lambda: None,
    ) -> tuple[T, Mapping[str, str]]:
        """A write with no clear answer may have been made: `find` looks for it before it is sent again."""
        pauses = iter(PAUSES)
        limits = count()
        while True:
            try:
                headers, data = self._requester.requestJsonAndCheck(verb, path, dict(query), input=body)
                return adapter(kind).validate_python(data), headers  # type: ignore[arg-type]
            except GithubException as error:
                if (seconds := _rate_limit(error)) is not None:
                    self._wait(max(seconds, 2 ** next(limits)))
                    continue
                if error.status < 500 and error.status != 408:
                    raise Refused(error.status, _message(error)) from None
                cause = f"it answered {error.status}"
            except OSError as error:
                cause = f"no answer ({type(error).__name__})"
            except ValueError:
                cause = "its answer is not the API's; check GITHUB_API_URL"
            except RuntimeError as error:  # a redirect that PyGithub will not follow
                raise GitHubError(one_line(str(error))) from None
            pause = next(pauses, None)
            if pause is None:
                raise GitHubError(f"GitHub failed {len(PAUSES) + 1} times at {verb} {path}: {cause}")
            self._sleep(pause)
            if made := find():
                return made, {}

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > PATIENCE:
            raise GitHubError(
                f"GitHub's rate limit lifts in {seconds:.0f} s, past the {PATIENCE} s that one publish waits"
            )
        self._say(f"Waiting {seconds:.0f} s for GitHub's rate limit.")
        self._sleep(seconds)


def _rate_limit(error: GithubException) -> float | None:
    """The seconds to wait, if the answer is a rate limit."""
    headers = error.headers or {}
    if error.status not in (403, 429):
        return None
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return int(reset) + 1 - time.time()
    return 60 if error.status == 429 or "rate limit" in _message(error).lower() else None


def _message(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    return one_line(f"{data.get('message') or 'no reason'} {data.get('errors') or ''}", 300)
