"""Lists skillvigil's issues on GitHub and applies edits to them idempotently."""

from collections.abc import Iterator
from functools import partial

from skillvigil.github import issue_markers
from skillvigil.github.api import GitHubApi
from skillvigil.github.issue_models import LABEL, Comment, Issue
from skillvigil.github.issue_requests import IssueEdit


def list_our_issues(api: GitHubApi) -> list[Issue]:
    """Even a healthy run needs the closed ones, since a pass ends a dismissal."""
    return list({issue.number: issue for issue in _list_issues(api, "all")}.values())


def apply_edit(api: GitHubApi, edit: IssueEdit) -> int:
    """Returns the issue's number."""
    if not edit.change.filed:
        return api.create_issue(edit.fields, partial(_find_created_issue, api, edit.fields["body"])).number
    number = edit.change.filed.issue.number
    # Comment first: after the edit, a later publish could not tell that the comment is missing.
    if edit.comment:
        tag = f"<!-- skillvigil-note:{issue_markers.digest(f'{edit.change.mark.time}{edit.comment}')} -->"
        find = partial(_find_tagged_comment, api, number, tag)
        if not find():
            api.create_comment(number, f"{tag}\n{edit.comment}", find)
    if edit.fields:
        api.edit_issue(number, edit.fields)
    return number


def _list_issues(api: GitHubApi, state: str) -> Iterator[Issue]:
    """Avoids the search API, whose index lags. Also lists by author, because the label may be missing."""
    for query in ({"labels": LABEL}, {"creator": api.login}):
        yield from (issue for issue in api.issues(state=state, **query) if issue.is_ours(api.login))


def _find_tagged_comment(api: GitHubApi, number: int, tag: str) -> Comment | None:
    return next((comment for comment in api.comments(number) if (comment.body or "").startswith(tag)), None)


def _find_created_issue(api: GitHubApi, body: str) -> Issue | None:
    _, mark = issue_markers.read(body)
    return next((issue for issue in _list_issues(api, "open") if issue.mark == mark), None)
