"""Reads our issues from GitHub, and makes edits so that making them again does no harm."""

from collections.abc import Iterator
from functools import partial

from skillvigil.github import markers
from skillvigil.github.api import Api
from skillvigil.github.edits import Edit
from skillvigil.github.posts import LABEL, Comment, Issue


def our_issues(api: Api, closed_too: bool) -> list[Issue]:
    return list({issue.number: issue for issue in _listed(api, "all" if closed_too else "open")}.values())


def apply(api: Api, edit: Edit) -> int:
    """Returns the issue's number."""
    if not edit.change.filed:
        return api.create_issue(edit.fields, partial(_created, api, edit.fields["body"])).number
    number = edit.change.filed.issue.number
    # The comment goes first: once the issue is edited, no later publish knows that one is owed.
    if edit.comment:
        tag = f"<!-- skillvigil-note:{markers.digest(f'{edit.change.mark.time}{edit.comment}')} -->"
        find = partial(_tagged, api, number, tag)
        if not find():
            api.create_comment(number, f"{tag}\n{edit.comment}", find)
    if edit.fields:
        api.edit_issue(number, edit.fields)
    return number


def _listed(api: Api, state: str) -> Iterator[Issue]:
    """Never by search, whose index lags. By author too, as a label can be taken off or never set."""
    for query in ({"labels": LABEL}, {"creator": api.login}):
        yield from (issue for issue in api.issues(state=state, **query) if issue.is_ours(api.login))


def _created(api: Api, body: str) -> Issue | None:
    _, mark = markers.read(body)
    return next((issue for issue in _listed(api, "open") if issue.mark == mark), None)


def _tagged(api: Api, number: int, tag: str) -> Comment | None:
    return next((comment for comment in api.comments(number) if (comment.body or "").startswith(tag)), None)
