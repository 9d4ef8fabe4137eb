"""Small tasks that show whether a model can do what a run asks of it."""

import random
import re
import secrets
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, replace
from io import BytesIO

from skillvigil.agents.base import AgentTask
from skillvigil.agents.builtin import TOOLS
from skillvigil.agents.driver.cli_agent import CliAgent
from skillvigil.common.domain import Case, Message, SkillSnapshot, ToolUse, Transcript
from skillvigil.common.text import one_line
from skillvigil.grading.judge import Judge
from skillvigil.llm import ChatMessage, Model, ProviderError, Reply, Request
from skillvigil.llm.types import JsonMode
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec
from skillvigil.trial.run_agent import converse

ROLE = "doctor"
# The list of skills, one SKILL.md of the usual size and a few commands' output.
CONTEXT_TOKENS = 15_000

_TOOL_PROMPT = "Run the shell command `echo code-$RANDOM$RANDOM`, and reply with what it printed."
_MAX_TOOL_ROUNDS = 3
_SKILL = SkillSnapshot("sum", "sum", "Adds numbers.", "Run `scripts/sum.sh A B`, and report the result.")
_CASE = Case("sum", "What is 17 plus 25?", expect=("The answer is 42.",))
_JSON_MODES: dict[JsonMode, str] = {
    "schema": "",
    "json": " in JSON mode, since a schema was refused",
    "text": " in plain text, since a schema and JSON mode were refused",
}
_COLOURS = {"red": "#e00000", "green": "#00a000", "blue": "#0000e0", "yellow": "#ffe000", "black": "#000000"}
_FILLER = ("and", "the", "you", "for", "not", "but", "all", "can", "was", "one", "our", "out")  # a token each


class Incapable(Exception):
    """The model answered, but did not do the task."""


class Inconclusive(Exception):
    """The task could not show what it is meant to."""


@dataclass(slots=True)
class _TaggedModel:
    """Sends the judge's requests under the doctor's role, and keeps the last reply."""

    model: Model
    last: Reply | None = None

    async def complete(self, request: Request) -> Reply:
        self.last = await self.model.complete(replace(request, role=ROLE))
        return self.last


async def try_tool_call(model: Model) -> str:
    """The command is never run: every call gets a made-up output."""
    messages: list[ChatMessage] = [{"role": "user", "content": _TOOL_PROMPT}]
    outputs = []
    for _ in range(_MAX_TOOL_ROUNDS):
        reply = await model.complete(Request(ROLE, messages, TOOLS))
        if not reply.calls:
            break
        outputs.append(f"code-{random.randrange(10**8, 10**9)}")
        results = ({"role": "tool", "tool_call_id": call.id, "content": outputs[-1]} for call in reply.calls)
        messages = [*messages, reply.as_message(), *results]
    return _check_tool_use(outputs, reply.text)


async def try_cli_tool_call(agent: CliAgent, snapshot: RepoSnapshot) -> str:
    task = AgentTask(listed=(), loadable={}, intended=None, files=(), today="", role=ROLE)
    async with Workspace(snapshot, WorkspaceSpec()) as workspace:
        transcript = await converse(agent, task, Case(ROLE, _TOOL_PROMPT), workspace, limit=0)
    if transcript.fault:
        raise ProviderError(transcript.fault.reason, transient=transcript.fault.provider)
    return _check_tool_use([tool.output for tool in transcript.tools], transcript.answers)


def _check_tool_use(outputs: list[str], answer: str) -> str:
    if not outputs:
        raise Incapable(f"called no tool, and said {_quote(answer)}")
    if not any(code in answer for code in re.findall(r"code-(\d+)", "\n".join(outputs))):
        raise Incapable(f"called a tool, but did not report its output. It said {_quote(answer)}")
    return "called a tool and reported its output"


async def try_verdicts(judge: Judge) -> str:
    model = _TaggedModel(judge.model)
    for result, kind, expected in (("42", "right", "pass"), ("-8", "wrong", "fail")):
        command = "scripts/sum.sh 17 25"
        events = (
            Message("user", _CASE.prompt),
            ToolUse("bash", {"command": command}, f"The sum is {result}", command=command, exit_code=0),
            Message("agent", f"17 plus 25 is {result}."),
        )
        judgement = await replace(judge, model=model).judge(_SKILL, _CASE, Transcript(events))
        if fault := judgement.fault:
            raise ProviderError(f"gave no verdict: {fault.reason}", transient=fault.provider)
        assert judgement.verdict
        if judgement.verdict.verdict != expected:
            raise Incapable(f"gave `{judgement.verdict.verdict}` for a plainly {kind} answer")
    assert model.last
    return f"passed a right answer and failed a wrong one{_JSON_MODES[model.last.json_mode]}"


async def try_picture(model: Model) -> str:
    colours = random.sample(list(_COLOURS), 3)
    question = "This picture has three stripes. Reply with only their three colours, from left to right."
    parts = [{"type": "text", "text": question}, {"type": "image_url", "image_url": {"url": _draw(colours)}}]
    reply = await model.complete(Request(ROLE, [{"role": "user", "content": parts}]))
    if re.findall(rf"\b(?:{'|'.join(_COLOURS)})\b", reply.text.lower())[-3:] != colours:
        raise Incapable(f"took a picture of {', '.join(colours)} stripes, but said {_quote(reply.text)}")
    return "named the colours in a picture"


def _draw(colours: Iterable[str]) -> str:
    from PIL import Image  # from the `documents` extra, without which the judge gets no picture

    image, file = Image.new("RGB", (384, 256)), BytesIO()
    for place, colour in enumerate(colours):
        image.paste(_COLOURS[colour], (128 * place, 0, 128 * (place + 1), 256))
    image.save(file, "PNG")
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


async def try_context(model: Model) -> str:
    codes, prompt = _long_prompt()
    try:
        reply = await model.complete(Request(ROLE, [{"role": "user", "content": prompt}]))
    except ProviderError as error:
        raise _explain_long_request(error) from None
    return _check_context(reply.usage.input_tokens, all(code in reply.text for code in codes))


async def try_cli_context(agent: CliAgent) -> str:
    """Goes by the endpoint's count of tokens, since only the CLI can read its replies."""
    try:
        usage = await agent.ask_provider(_long_prompt()[1], ROLE)
    except ProviderError as error:
        raise _explain_long_request(error) from None
    if not (usage and usage.input_tokens):
        raise Inconclusive("the endpoint's count of tokens could not be had")
    return _check_context(usage.input_tokens, recalled=False)


def _explain_long_request(error: ProviderError) -> Exception:
    if error.kind == "context" or error.status == 413:
        return Incapable(f"cannot take a request of {CONTEXT_TOKENS:,} tokens: {error}")
    return Inconclusive(str(error))


def _long_prompt() -> tuple[list[str], str]:
    """Servers cut the start, the middle or the end, so each has a code. Random text meets no cache."""
    codes = [str(100_000 + secrets.randbelow(900_000)) for _ in range(3)]
    first, second = (" ".join(random.choices(_FILLER, k=CONTEXT_TOKENS // 2)) for _ in range(2))
    text = f"Code {codes[0]}\n{first}\nCode {codes[1]}\n{second}\nCode {codes[2]}"
    return codes, f"{text}\nReply with only the three codes in this message."


def _check_context(counted: int, recalled: bool) -> str:
    if recalled or counted >= CONTEXT_TOKENS:
        return f"read a request of {CONTEXT_TOKENS:,} tokens whole"
    read = f"only {counted:,}" if counted else "only a part"
    raise Incapable(f"read {read} of a request's {CONTEXT_TOKENS:,} tokens, and gave no error")


def _quote(text: str) -> str:
    return repr(one_line(text, 100)) if text.strip() else "nothing"
