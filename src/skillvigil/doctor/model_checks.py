"""The model checks of `doctor`: each model's health, and then what it can do."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from importlib.util import find_spec

from skillvigil.agents import AGENT_TYPES, agent_spec, judge_spec
from skillvigil.agents.base import AgentError, AgentSpec, AgentType
from skillvigil.agents.builtin import Builtin
from skillvigil.agents.claude import OAUTH_PREFIX
from skillvigil.agents.cli_as_model import as_model, empty_snapshot
from skillvigil.agents.driver.cli_agent import CliAgent
from skillvigil.agents.headers import judge_headers
from skillvigil.agents.required_keys import judge_key
from skillvigil.common.errors import EnvironmentFault, ErrorKind
from skillvigil.doctor import capabilities
from skillvigil.doctor.machine_checks import Diagnosis, Level
from skillvigil.engine.health_checks import health_timeout
from skillvigil.engine.model_pool import ModelPool
from skillvigil.engine.workers import run_until_stopped
from skillvigil.grading.judge import Judge
from skillvigil.llm import HEALTH_PROMPT, Model, ProviderError, Request
from skillvigil.llm.local import missing_packages
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local

_REMEDIES: dict[ErrorKind | None, str] = {
    "bad-key": "put a valid key for this endpoint into {key}",
    "bad-header": "export that variable; in the Action, add it to `skill-env`",
    "quota": "add credit to the account of {key}, or use another key",
    "not-found": "check the model's name, and that the base URL is whole (it often ends in /v1)",
    "needs-responses": "set `api: auto` or `api: responses`",
}
_OUTAGE_REMEDY = "check the base URL, any proxy, and the provider's status"
_REFUSAL_REMEDY = "check the model's name, the base URL, and any `headers` that the provider asks for"
_TOKEN_REMEDY = "{key} holds a Claude Code token, which is no API key: use `--agent claude`, or renew it"
_TOOLS_REMEDY = "use a model that calls tools; vLLM needs --enable-auto-tool-choice and --tool-call-parser"
_CONTEXT_REMEDY = (
    "give the model 32,768 tokens of context or more: OLLAMA_CONTEXT_LENGTH for Ollama, "
    "--max-model-len for vLLM, --ctx-size for llama.cpp"
)


@dataclass(slots=True)
class _ModelUse:
    """One model at one endpoint, and who uses it."""

    spec: AgentSpec
    agents: list[str] = field(default_factory=list)
    judges: bool = False

    def __str__(self) -> str:
        return (
            f"{self.spec.model}, for {' and '.join([*self.agents, *(['the judge'] if self.judges else [])])}"
        )


def check_models(
    settings: Settings, environ: Mapping[str, str], mask: Masker, show: Callable[[Diagnosis], None]
) -> None:
    """Shows each diagnosis as it is made, since a slow model takes minutes."""
    uses = _list_uses(settings, environ)
    sent = {name for use in uses for name, _ in use.spec.headers}
    if unsent := [name for name in settings.headers if name.lower() not in sent]:
        finding = f"no model is at the host of `base_url`, so none gets {', '.join(unsent)}"
        show(Diagnosis("note", "headers", finding, "move them to `judge_headers` or an agent's `headers`"))

    async def check_all() -> None:
        async with AsyncExitStack() as stack:
            impatient = settings.model_copy(update={"retries": min(settings.retries, 1)})
            models = ModelPool(impatient, environ, stack)
            for use in uses:
                await _ModelCheck(use, models, settings, mask, show).run()

    if not run_until_stopped(check_all()):
        raise KeyboardInterrupt


def _list_uses(settings: Settings, environ: Mapping[str, str]) -> list[_ModelUse]:
    uses: dict[Hashable, _ModelUse] = {}
    for name in settings.agent:
        spec = agent_spec(name, settings, environ)
        uses.setdefault(replace(spec, name=""), _ModelUse(spec)).agents.append(name)
    url, key = settings.judge_base_url or settings.base_url, judge_key(settings, environ) or "OPENAI_API_KEY"
    plain = AgentSpec(
        "", "builtin", settings.judge, url, key, api=settings.api, headers=judge_headers(settings)
    )
    spec = judge_spec(settings, environ) or plain
    uses.setdefault(replace(spec, name=""), _ModelUse(spec)).judges = True
    return list(uses.values())


@dataclass(frozen=True, slots=True)
class _ModelCheck:
    use: _ModelUse
    models: ModelPool
    settings: Settings
    mask: Masker
    show: Callable[[Diagnosis], None]

    async def run(self) -> None:
        use = self.use
        if untried := _why_untried(use):
            return self.show(untried)
        agent = AGENT_TYPES[use.spec.type](use.spec, self.models)
        limit = health_timeout(use.spec.model, self.settings)
        try:
            async with asyncio.timeout(limit):
                await _check_health(agent)
        except TimeoutError:
            return self.show(self._diagnose_health(ProviderError(f"no reply in {limit:g} s", transient=True)))
        except (ProviderError, AgentError) as error:
            return self.show(self._diagnose_health(error))
        headers = ", ".join(name for name, _ in use.spec.headers)
        sent = f", with the headers {headers}" if headers else ""
        self.show(Diagnosis("ok", "model", f"{use}: passed its health check{sent}"))
        if isinstance(agent, CliAgent):
            return await self._check_cli(agent)
        assert isinstance(agent, Builtin)
        return await self._check_model(await agent.open_model())

    async def _check_model(self, model: Model) -> None:
        # A judge needs tools only to follow a test skill that has no script.
        await self._try(
            "tools", capabilities.try_tool_call(model), _TOOLS_REMEDY, needed=bool(self.use.agents)
        )
        await self._check_verdicts(Judge(model, self.mask, limit_sec=0))
        if find_spec("PIL"):
            remedy = "to have pictures judged, choose a `judge_model` that sees them"
            await self._try("picture", capabilities.try_picture(model), remedy if self.use.judges else "")
        await self._try("context", capabilities.try_context(model), _CONTEXT_REMEDY, needed=True)

    async def _check_cli(self, agent: CliAgent) -> None:
        """A CLI that judges gets no picture, and a vendor's own models all have a large context."""
        if self.use.agents:
            with empty_snapshot(self.models.environ, self.mask, self.settings) as snapshot:
                task = capabilities.try_cli_tool_call(agent, snapshot)
                await self._try("tools", task, f"{_REFUSAL_REMEDY}; {_TOOLS_REMEDY}", needed=True)
        if self.use.judges:
            async with as_model(agent, self.models.environ, self.mask, self.settings) as model:
                await self._check_verdicts(Judge(model, self.mask, limit_sec=0))
        if self.use.spec.base_url:
            await self._try("context", capabilities.try_cli_context(agent), _CONTEXT_REMEDY, needed=True)

    async def _check_verdicts(self, judge: Judge) -> None:
        remedy = "choose a stronger `judge_model`" if self.use.judges else ""
        await self._try("verdict", capabilities.try_verdicts(judge), remedy, needed=self.use.judges)

    async def _try(self, subject: str, task: Awaitable[str], remedy: str, *, needed: bool = False) -> None:
        level: Level = "FAIL" if needed else "note"
        limit = self.settings.timeout
        try:
            async with asyncio.timeout(limit or None):
                level, finding, remedy = "ok", await task, ""
        except capabilities.Incapable as error:
            finding = str(error)
        except capabilities.Inconclusive as error:
            level, finding, remedy = "note", f"not known: {error}", ""
        except TimeoutError:
            level = "note" if subject == "context" else level  # a CPU takes minutes to read that much
            finding, remedy = f"not known: it took more than {limit:g} s", "raise `timeout`"
        except ProviderError as error:
            finding = str(error)
            if error.transient or error.kind in ("bad-key", "quota", "needs-responses"):
                remedy = self._remedy_for(error)
            elif error.kind == "context":
                remedy = _CONTEXT_REMEDY
        except EnvironmentFault as error:
            finding, remedy = str(error), ""
        self.show(Diagnosis(level, subject, f"{self.use}: {finding}", remedy))

    def _diagnose_health(self, error: ProviderError | AgentError) -> Diagnosis:
        if error.kind in ("missing-key", "missing-program"):  # an earlier diagnosis gave the remedy
            return Diagnosis("note", "model", f"{self.use}: not tried: {str(error).partition(';')[0]}")
        return Diagnosis("FAIL", "model", f"{self.use}: {error}", self._remedy_for(error))

    def _remedy_for(self, error: ProviderError | AgentError) -> str:
        key = self.use.spec.key_env
        if error.kind == "bad-key" and self.models.environ.get(key, "").strip().startswith(OAUTH_PREFIX):
            return _TOKEN_REMEDY.format(key=key)
        is_refusal = isinstance(error, ProviderError) and not error.transient
        return _REMEDIES.get(error.kind, _REFUSAL_REMEDY if is_refusal else _OUTAGE_REMEDY).format(key=key)


async def _check_health(agent: AgentType) -> None:
    """Stricter than a run, which goes on if the provider refuses only this request."""
    if isinstance(agent, Builtin):
        model = await agent.open_model()
        await model.complete(Request("health", [{"role": "user", "content": HEALTH_PROMPT}]))
    else:
        await agent.check_health()


def _why_untried(use: _ModelUse) -> Diagnosis | None:
    if use.spec.type == "command":
        return Diagnosis(
            "note", "model", f"{use.spec.name} is a command of your own, which only a run can try"
        )
    if not is_local(use.spec.model):
        return None
    if missing_packages():
        remedy = "in a clone of skillvigil, pip install '.[local]'"
        return Diagnosis("FAIL", "model", f"{use}: the `local` extra is missing", remedy)
    return Diagnosis("ok", "model", f"{use}: its packages are installed; a first run downloads it")
