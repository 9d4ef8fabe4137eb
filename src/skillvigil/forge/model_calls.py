"""Asks a model a question, or has it edit a folder in the sandbox, each time in a new conversation."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from skillvigil.agents import AGENT_TYPES, agent_spec
from skillvigil.agents.base import AgentSpec, AgentTask
from skillvigil.agents.command import find_absolute_files
from skillvigil.common.domain import Case, Fault, Message, Transcript
from skillvigil.common.errors import Exit, InputError, SkillvigilError
from skillvigil.common.text import cut_middle, one_line, replace_surrogates
from skillvigil.engine.model_pool import ModelPool
from skillvigil.engine.visible_files import make_snapshot
from skillvigil.engine.workers import run_until_stopped
from skillvigil.forge import prompts
from skillvigil.forge.call_budget import CallBudget, OutOfCalls
from skillvigil.forge.change_filter import ModelEdit, filter_changes
from skillvigil.forge.folder_contents import Files, changes_between, read_files, write_files
from skillvigil.forge.journal import Journal
from skillvigil.forge.reply_files import extract_files
from skillvigil.llm import ProviderError, Request
from skillvigil.masking import Masker
from skillvigil.planning.plan import today_in
from skillvigil.sandbox.choose_sandbox import choose_sandbox
from skillvigil.sandbox.exposed_folders import check_exposed
from skillvigil.sandbox.file_trees import remove_tree
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SnapshotSource
from skillvigil.sandbox.setup_commands import run_setup, set_up_skill
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec
from skillvigil.settings import Settings, is_local
from skillvigil.trial.run_agent import converse

T = TypeVar("T")

WRITING_TIMEOUT_FACTOR = 5  # a multiple of the trial timeout
_OUT_OF_TIME = Fault("agent", "it ran out of time")


class NoAnswer(SkillvigilError):
    """A model gave no usable answer. A restart retries the step."""

    exit_code = Exit.UNTESTED


@dataclass(frozen=True, slots=True)
class WritingArea:
    """Where a model writes. It works on a copy of `workspace_spec.skill` and can change nothing else."""

    repository: SnapshotSource
    workspace_spec: WorkspaceSpec
    own_names: Sequence[str]
    is_frozen: Callable[[str], bool] = lambda _: False
    script: str | None = None  # the path for a code block that names no file


@dataclass
class ForgeContext:
    settings: Settings
    environ: Mapping[str, str]
    mask: Masker
    journal: Journal
    budget: CallBudget
    scratch: Path
    private: frozenset[Path]  # hidden from every command
    say: Callable[[str], None]
    models: ModelPool = field(init=False)  # set only during `run`

    @cached_property
    def _sandbox(self) -> Sandbox:
        return choose_sandbox(self.settings.sandbox)

    @property
    def sandbox_warning(self) -> str | None:
        return self._sandbox.warning

    @cached_property
    def _writer(self) -> AgentSpec:
        """Only the first agent writes. Every agent is tested with the result."""
        return agent_spec(self.settings.agent[0], self.settings, self.environ)

    @property
    def uses_embedded_model(self) -> bool:
        return self._writer.type == "builtin" and is_local(self._writer.model)

    def run_step(self, step: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        return self.run(lambda: self.journal.run_once(step, kind, work))

    def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Opens the models only for this call, so that the embedded model is never loaded twice."""
        outcome: list[T] = []

        async def with_models() -> None:
            async with AsyncExitStack() as stack:
                self.models = ModelPool(self.settings, self.environ, stack)
                outcome.append(await work())

        if not run_until_stopped(with_models()):
            raise KeyboardInterrupt
        return outcome[0]

    @asynccontextmanager
    async def temp_folder(self, files: Files) -> AsyncIterator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            write_files(folder, files)
            yield folder
        finally:
            remove_tree(folder)

    @asynccontextmanager
    async def open_snapshot(self, source: SnapshotSource) -> AsyncIterator[RepoSnapshot]:
        programs = source.programs.union(find_absolute_files(self._writer.command))
        source = replace(source, hidden=source.hidden | self.private, programs=programs)
        check_exposed(self.settings.expose, source.root, source.hidden)
        async with self.temp_folder({}) as scratch:
            snapshot = make_snapshot(self.settings, scratch, source, self._sandbox, self.environ, self.mask)
            await run_setup(snapshot)
            yield snapshot

    async def ask(self, role: str, prompt: str) -> str:
        spec = self._writer
        self.budget.require(1)
        if spec.type != "builtin":
            async with (
                self.temp_folder({}) as empty,
                self._workspace(SnapshotSource(empty), WorkspaceSpec()) as workspace,
            ):
                transcript = await self._converse(role, prompt, workspace)
            if transcript.fault or not transcript.answers:
                raise self.failure(role, transcript.fault or _OUT_OF_TIME)
            return _last_answer(transcript)
        limit = None if self.uses_embedded_model else self.settings.timeout * WRITING_TIMEOUT_FACTOR or None
        try:
            model = await self.models.connect(spec.model, spec.base_url, spec.key_env, spec.headers)
            async with asyncio.timeout(limit):
                reply = await model.complete(Request(role, [{"role": "user", "content": self.mask(prompt)}]))
        except TimeoutError:
            raise self.failure(role, Fault("agent", f"it took more than {limit:g} s")) from None
        except ProviderError as error:
            raise self.failure(role, error.as_fault("agent")) from None
        self.budget.add(reply.usage)
        return self.mask(reply.text)

    async def write(self, role: str, prompt: str, area: WritingArea) -> ModelEdit:
        """The model may edit the folder with its shell, or give the files in its answer."""
        self.budget.require(1)
        if self.uses_embedded_model:  # the embedded model is too small to use a shell well
            assert area.workspace_spec.skill
            raw = ModelEdit(answer=await self.ask(role, f"{prompt}\n\n{prompts.render('by-answer')}"))
            present: Files = read_files(area.workspace_spec.skill)
        else:
            present, raw = await self._edit_by_shell(role, prompt, area)
        changes = raw.changes or extract_files(raw.answer, present, area.script)
        for path, file in changes.items():
            text = f"{path} {file.data.decode(errors='replace')}" if file else ""
            if self.mask(text) != replace_surrogates(text):  # keeps secrets out of the journal too
                return ModelEdit(fault=f"{self.mask(one_line(path))} would hold a secret")
        edit = filter_changes(changes, present, area.own_names, area.is_frozen)
        ignored, answer = self.mask.all(edit.ignored), cut_middle(raw.answer, 8000)
        return ModelEdit(edit.changes, ignored, edit.fault or raw.fault, answer)

    async def _edit_by_shell(self, role: str, prompt: str, area: WritingArea) -> tuple[Files, ModelEdit]:
        """Returns the folder's files before the model ran, and the model's changes."""
        async with self._workspace(area.repository, area.workspace_spec) as workspace:
            await workspace.create()
            folder = workspace.host_path(workspace.skill_dir)
            present = read_files(folder)
            transcript = await self._converse(role, f"{prompt}\n\n{prompts.render('by-shell')}", workspace)
            await workspace.stop()
            try:
                changes = changes_between(present, read_files(folder))
            except InputError as error:
                return present, ModelEdit(fault=f"its folder {error.cause}")
        ended_by = transcript.fault or (_OUT_OF_TIME if transcript.timed_out else None)
        if ended_by and (ended_by.provider or not (transcript.tools or transcript.answers)):
            raise self.failure(role, ended_by)
        fault = ended_by.reason if ended_by else ""
        return present, ModelEdit(changes, fault=fault, answer=_last_answer(transcript))

    def failure(self, role: str, fault: Fault) -> Exception:
        if self.budget.refused:
            return OutOfCalls()
        return NoAnswer(self.mask(f"the {role} gave no answer: {fault.reason}"))

    @asynccontextmanager
    async def _workspace(self, repository: SnapshotSource, spec: WorkspaceSpec) -> AsyncIterator[Workspace]:
        async with self.open_snapshot(repository) as snapshot, Workspace(snapshot, spec) as workspace:
            if spec.skill:
                await set_up_skill(snapshot, spec.skill)
            yield workspace

    async def _converse(self, role: str, prompt: str, workspace: Workspace) -> Transcript:
        spec = self._writer
        today = today_in(self.settings.timezone).isoformat()
        task = AgentTask((), {}, None, (), today, role=role, instructions=prompts.render("writer"))
        agent = AGENT_TYPES[spec.type](spec, self.models)
        limit = self.settings.timeout * WRITING_TIMEOUT_FACTOR
        transcript = await converse(agent, task, Case(role, self.mask(prompt)), workspace, limit)
        self.budget.add(transcript.usage)
        return transcript


def _last_answer(transcript: Transcript) -> str:
    messages = (event for event in reversed(transcript.events) if isinstance(event, Message))
    return next((message.text for message in messages if message.role == "agent"), "")
