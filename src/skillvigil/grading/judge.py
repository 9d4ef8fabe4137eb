"""Asks a model for a verdict, and accepts it only with proof."""

import asyncio
from dataclasses import dataclass, replace
from importlib.resources import files

from skillvigil.domain import Brief, Case, Criterion, Fault, Transcript, Usage, Verdict
from skillvigil.grading.dossier import dossier
from skillvigil.grading.evidence import quote_is_real
from skillvigil.grading.replies import SCHEMA, InvalidReply, read_verdict
from skillvigil.llm import ChatMessage, Model, ProviderError, Request
from skillvigil.masking import Masker
from skillvigil.text import cut_middle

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
        messages: list[ChatMessage] = [
            {"role": "system", "content": self.instructions},
            {"role": "user", "content": self.mask(text)},
        ]
        usage, complaint = Usage(), ""
        for _ in range(2):
            try:
                async with asyncio.timeout(self.limit_sec or None):
                    reply = await self.model.complete(Request("judge", messages, schema=SCHEMA))
            except TimeoutError:
                fault = Fault("judge", f"the judge gave no reply in {self.limit_sec:g} s", provider=True)
                return Judgement(fault=fault, usage=usage)
            except ProviderError as error:
                return Judgement(fault=error.as_fault("judge"), usage=usage)
            usage += reply.usage
            said = self.mask(reply.text)
            try:
                verdict = _proven(read_verdict(said), skill, case, transcript)
                return Judgement(replace(verdict, advisory=self.advisory), usage=usage)
            except InvalidReply as error:
                complaint = "it was cut short by the output limit" if reply.cut_short else str(error)
            messages = [
                *messages,
                {"role": "assistant", "content": cut_middle(said, 4000) or "(nothing)"},
                {"role": "user", "content": f"That reply cannot be used: {complaint}. Reply again, in JSON."},
            ]
        reason = f"the judge's reply could not be used, twice: {complaint}"
        return Judgement(fault=Fault("judge", reason), usage=usage)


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
