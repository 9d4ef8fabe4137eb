"""The builtin agent, on Kimi's coding endpoint."""

from skillvigil.agents.builtin import Builtin
from skillvigil.llm import Model


class Kimi(Builtin):
    key_variables = ("KIMI_API_KEY",)
    default_model = "kimi-for-coding"
    default_url = "https://api.kimi.com/coding/v1"
    url_variable = "KIMI_BASE_URL"
    takes_openai_url = False

    async def open_model(self) -> Model:
        self._require_key()
        spec, url = self.spec, self.spec.base_url or self.default_url
        return await self._providers.connect(spec.model, url, spec.key_env, spec.headers)
