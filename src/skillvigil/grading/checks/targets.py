"""The targets of `regex` and `rubric`: the last message, the list of new files, or one file."""

import asyncio
from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from skillvigil.common.domain import Message
from skillvigil.documents import read_content
from skillvigil.grading.checks.base import NonEmptyStr, Trial
from skillvigil.grading.checks.file import read_in_workspace, unreadable_file_error
from skillvigil.parsing import StrictModel


class OneFile(StrictModel):
    source: Literal["file"] = Field("file", description="The kind of target.")
    path: NonEmptyStr = Field(description="Relative to the workspace.")


Target = Annotated[
    Annotated[Literal["last_message", "files"], Tag("word")] | Annotated[OneFile, Tag("file")],
    Discriminator(lambda value: "word" if isinstance(value, str) else "file"),
]


def describe_target(target: Target) -> str:
    if isinstance(target, OneFile):
        return target.path
    return "the last message" if target == "last_message" else "the list of new files"


async def read_target(target: Target, trial: Trial) -> str | None:
    """Returns None for a file that is missing or cannot be opened."""
    if isinstance(target, OneFile):
        code, data = await read_in_workspace(trial.workspace, target.path, with_text=True)
        if code:
            return None
        if (content := await read_content(target.path, bytes(data))).text is None:
            raise unreadable_file_error(target.path, content)
        return content.text
    if target == "files":
        return "\n".join(await new_files(trial))
    return last_message(trial)


def last_message(trial: Trial) -> str:
    messages = [e.text for e in trial.raw_transcript.events if isinstance(e, Message) and e.role == "agent"]
    return messages[-1] if messages else ""


async def new_files(trial: Trial) -> list[str]:
    workspace = trial.workspace
    return sorted(await asyncio.to_thread(workspace.list_working_files) - workspace.initial_files)
