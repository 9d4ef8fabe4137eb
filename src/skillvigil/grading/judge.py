"""Asks a model for a verdict, and accepts it only with proof."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any, TypeVar

from skillvigil.domain import Brief, Case, Criterion, Fault, Transcript, Usage, Verdict
from skillvigil.grading.dossier import dossier
from skillvigil.grading.evidence import quote_is_real
from skillvigil.grading.replies import SCHEMA, InvalidReply, read_verdict
from skillvigil.llm import Model, ProviderError, Request
from skillvigil.masking import Masker
from skillvigil.text import cut_middle

T = TypeVar("T")

_INSTRUCTIONS = files(__package__).joinpath("judge.md").read_text(encoding="utf-8")


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict | None = None
    fault: Fault | None = None
    usage: Usage = Usage()


@dataclass(frozen=True, slots=True)
class Judge:
    model: Model
    mask: Masker
    limit_sec: float  # for each ask; 0 for none
    advisory: bool = False
    instructions: str = _INSTRUCTIONS

    async def judge(self, skill: Brief, case: Case, transcript: Transcript) -> Judgement:
        text = dossier(skill, case, transcript)
        if text is None:
            return Judgement(
                fault=Fault("judge", "the skill and transcript are past the judge's limit of 400 KB")
            )
        prompts = (self.instructions, self.mask(text))
        verdict, fault, usage = await self.ask(
            "judge", prompts, SCHEMA, lambda said: _proven(read_verdict(said), skill, case, transcript)
        )
        return Judgement(verdict and replace(verdict, advisory=self.advisory), fault, usage)

    async def ask(
        self, role: str, prompts: tuple[str, str], schema: Mapping[str, Any], read: Callable[[str], T]
    ) -> tuple[T | None, Fault | None, Usage]:
        """`prompts` are the system's and the user's. If `read` raises `InvalidReply`, it asks once more."""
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
                return None, error.as_fault("judge"), usage
            usage += reply.usage
            said = self.mask(reply.text)
            try:
                return read(said), None, usage
            except InvalidReply as error:
                complaint = "it was cut short by the output limit" if reply.cut_short else str(error)
            messages = [
                *messages,
                {"role": "assistant", "content": cut_middle(said, 4000) or "(nothing)"},
                {"role": "user", "content": f"That reply cannot be used: {complaint}. Reply again, in JSON."},
            ]
        return None, Fault("judge", f"the {role}'s reply could not be used, twice: {complaint}"), usage


def _proven(verdict: Verdict, skill: Brief, case: Case, transcript: Transcript) -> Verdict:
    # A skip may rest on what is absent, so it alone can do without a quote.
    if (verdict.quote.strip() or verdict.verdict != "skip") and not quote_is_real(
        verdict.quote, transcript, skill
    ):
        raise InvalidReply("its evidence_quote is not in what the agent said or a tool returned")
    if verdict.verdict == "pass":
        if len(verdict.criteria) < len(case.expect):
            raise InvalidReply(
                f"it passes with {len(verdict.criteria)} of {len(case.expect)} criteria answered"
            )
        if not all(criterion.met for criterion in verdict.criteria):
            raise InvalidReply("it passes with a criterion unmet")
    if len(verdict.criteria) != len(case.expect):
        return verdict
    answers = zip(case.expect, verdict.criteria, strict=True)
    return replace(verdict, criteria=tuple(Criterion(text, answer.met) for text, answer in answers))
