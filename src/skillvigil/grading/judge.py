"""Asks a model for a verdict, and accepts it only if the quoted evidence is real."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any, TypeVar

from skillvigil.common.domain import Case, Criterion, Fault, SkillSnapshot, Transcript, Usage, Verdict
from skillvigil.common.log import log
from skillvigil.common.text import cut_middle
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge_files import JudgeFile, read_judge_files
from skillvigil.grading.judge_prompt import build_judge_prompt
from skillvigil.grading.judge_quotes import quote_is_real
from skillvigil.grading.judge_reply import VERDICT_SCHEMA, InvalidReply, read_verdict
from skillvigil.llm import Model, ProviderError, Reply, Request
from skillvigil.masking import Masker

T = TypeVar("T")

_MAX_REPEATED = 4000  # characters of an unusable reply that go back to the model
_INSTRUCTIONS = files(__package__).joinpath("judge.md").read_text(encoding="utf-8")


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict | None = None
    fault: Fault | None = None
    usage: Usage = Usage()
    quoted_files: tuple[str, ...] = ()  # the files that contain the verdict's quote
    unseen: tuple[str, ...] = ()  # the files whose images the judge did not get
    unread: tuple[str, ...] = ()  # the reason for each file that could not be read


class _ImagesRejected(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Judge:
    model: Model
    mask: Masker
    limit_sec: float  # timeout for each request; 0 for none
    advisory: bool = False
    instructions: str = _INSTRUCTIONS
    takes_pictures: bool = True  # False if the model is known to reject images

    async def judge(
        self,
        skill: SkillSnapshot,
        case: Case,
        transcript: Transcript,
        evidence: Evidence | None = None,
        files: Mapping[str, bytes] = {},
    ) -> Judgement:
        shown = await read_judge_files(files, self.mask)
        if self.takes_pictures:
            with suppress(_ImagesRejected):
                return await self._judge(skill, case, transcript, evidence, shown)
        return await self._judge(skill, case, transcript, evidence, [f.without_pictures() for f in shown])

    async def _judge(
        self,
        skill: SkillSnapshot,
        case: Case,
        transcript: Transcript,
        evidence: Evidence | None,
        files: list[JudgeFile],
    ) -> Judgement:
        prompt = build_judge_prompt(skill, case, transcript, evidence, files, self.mask)
        if prompt is None:
            reason = "the skill and transcript are past the judge's limit of 400 KB"
            return Judgement(fault=Fault("judge", reason))
        verdict, fault, usage = await self.ask(
            "judge",
            (self.instructions, prompt),
            VERDICT_SCHEMA,
            lambda said: _validate_verdict(read_verdict(said), skill, case, transcript, files),
        )
        quoted = tuple(file.path for file in files if verdict and file.is_source_of(verdict.quote))
        unseen = tuple(file.path for file in files if file.unseen)
        unread = self.mask.all(f"{f.path} {f.content.problem}" for f in files if f.content.problem)
        verdict = verdict and replace(verdict, advisory=self.advisory)
        return Judgement(verdict, fault, usage, quoted, unseen, unread)

    async def ask(
        self, role: str, prompts: tuple[str, Any], schema: Mapping[str, Any], read: Callable[[str], T]
    ) -> tuple[T | None, Fault | None, Usage]:
        """`prompts` is (system, user). Retries once if `read` raises `InvalidReply`."""
        messages = [{"role": "system", "content": prompts[0]}, {"role": "user", "content": prompts[1]}]
        usage, complaint = Usage(), ""
        for _ in range(2):
            try:
                async with asyncio.timeout(self.limit_sec or None):
                    reply = await self.model.complete(Request(role, messages, schema=schema))
            except TimeoutError:
                reason = f"the {role} gave no reply in {self.limit_sec:g} s"
                return None, Fault("judge", reason, provider=True), usage
            except ProviderError as error:
                if not isinstance(prompts[1], str) and _may_be_image_rejection(error):
                    raise _ImagesRejected from None
                return None, error.as_fault("judge"), usage
            usage += reply.usage
            said = self.mask(reply.text)
            try:
                return read(said), None, usage
            except InvalidReply as error:
                complaint = "it was cut short by the output limit" if reply.cut_short else str(error)
            log.debug("the reply of the %s cannot be used: %s", role, complaint)
            if reply.calls or not 0 < len(said) <= _MAX_REPEATED:
                reply = Reply(cut_middle(said, _MAX_REPEATED) or "(nothing)")
            messages = [
                *messages,
                self.mask.mask_json(reply.as_message()),
                {"role": "user", "content": f"That reply cannot be used: {complaint}. Reply again, in JSON."},
            ]
        return None, Fault("judge", f"the {role}'s reply could not be used, twice: {complaint}"), usage


def _may_be_image_rejection(error: ProviderError) -> bool:
    """Providers share no status code for this, and not all of them name the cause."""
    return error.status in (400, 404, 413, 415, 422) or error.kind == "pictures"


def _validate_verdict(
    verdict: Verdict, skill: SkillSnapshot, case: Case, transcript: Transcript, files: Sequence[JudgeFile]
) -> Verdict:
    quote = verdict.quote
    is_real = quote_is_real(quote, transcript, skill) or any(file.is_source_of(quote) for file in files)
    # Only a skip may have no quote, because its reason can be that something is missing.
    if (quote.strip() or verdict.verdict != "skip") and not is_real:
        problem = "its evidence_quote is not in what the agent said or a tool returned, or in a file"
        raise InvalidReply(problem)
    answered, expected = len(verdict.criteria), len(case.expect)
    if verdict.verdict == "pass":
        if answered < expected:
            raise InvalidReply(f"it passes with {answered} of {expected} criteria answered")
        if not all(criterion.met for criterion in verdict.criteria):
            raise InvalidReply("it passes with a criterion unmet")
    if answered != expected:
        return verdict
    answers = zip(case.expect, verdict.criteria, strict=True)
    return replace(verdict, criteria=tuple(Criterion(text, answer.met) for text, answer in answers))
