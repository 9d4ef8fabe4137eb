"""Where a provider is, and the address and headers of a request to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from skillvigil.masking import Masker

OPENAI_URL = "https://api.openai.com/v1"

# Azure's portal shows the address of one operation, and people paste it whole.
_OPERATION = re.compile(r"(/chat/completions|/responses)?/*$")
_AZURE_DEPLOYMENT = re.compile(r"/openai/deployments/[^/]+$")


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str = OPENAI_URL
    key: str = field(default="", repr=False)
    api: str = "auto"
    retries: int = 3
    request_timeout: float = 300
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # names in lower case
    header_secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def uses_responses(self) -> bool:
        if self.api != "auto":
            return self.api == "responses"
        parts = urlsplit(self.base_url)
        return parts.hostname == urlsplit(OPENAI_URL).hostname or parts.path.endswith("/responses")

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def url(self, target: str) -> str:
        """`target` is an operation's path, with or without a query."""
        path, _, query = target.partition("?")
        base = urlsplit(self.base_url)
        root, own_query = _OPERATION.sub("", base.path, count=1), base.query
        if path.startswith("/responses") and self._has_api_version() and _AZURE_DEPLOYMENT.search(root):
            # Azure serves Responses for a whole resource, and takes the deployment's name as the model.
            root = _AZURE_DEPLOYMENT.sub("/openai/v1", root)
            own_query = "&".join(pair for pair in own_query.split("&") if not pair.startswith("api-version="))
        return base._replace(path=root + path, query="&".join(filter(None, (own_query, query)))).geturl()

    def request_headers(self, key_headers: Iterable[str] = ("authorization",)) -> dict[str, str]:
        """The key in each of `key_headers`, and then the user's own headers, which win."""
        # Servers on a private network often want no key, but clients insist on one.
        key, names = self.key or "none", list(key_headers)
        # Azure's dated API reads a bearer token as an Entra ID token, which is a JWT.
        if self._has_api_version() and not key.startswith("eyJ"):
            names.append("api-key")
        return {name: f"Bearer {key}" if name == "authorization" else key for name in names} | dict(
            self.headers
        )

    def masker(self, min_length: int = 4) -> Masker:
        """Returns a masker for the provider's replies, which may echo a request's secrets."""
        return Masker(secret for secret in (self.key, *self.header_secrets) if len(secret) >= min_length)

    def _has_api_version(self) -> bool:
        return "api-version" in parse_qs(urlsplit(self.base_url).query)
