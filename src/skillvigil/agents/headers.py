"""Which of the settings' HTTP headers an endpoint gets, and their values."""

from collections.abc import Iterator, Mapping
from string import Template
from urllib.parse import urlsplit

from skillvigil.llm import ProviderError
from skillvigil.masking.credentials import is_secret_name
from skillvigil.settings import Settings

Headers = tuple[tuple[str, str], ...]  # names in lower case, each with its value or a template of it


def headers_for(url: str | None, own: Mapping[str, str], settings: Settings) -> Headers:
    """The top-level `headers` may hold a gateway's secret, so no other host gets them."""
    shared = settings.headers if origin(url) == origin(settings.base_url) else {}
    return tuple({name.lower(): value for name, value in (*shared.items(), *own.items())}.items())


def judge_headers(settings: Settings) -> Headers:
    return headers_for(settings.judge_base_url or settings.base_url, settings.judge_headers, settings)


def all_headers(settings: Settings) -> Headers:
    tables = (settings.headers, settings.judge_headers, *(a.headers for a in settings.agents.values()))
    return tuple(pair for table in tables for pair in table.items())


def origin(url: str | None) -> tuple[str, str | None, int] | None:
    if url is None:
        return None
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def header_variables(headers: Headers) -> list[str]:
    return list(dict.fromkeys(name for _, value in headers for name in Template(value).get_identifiers()))


def written_secrets(headers: Headers) -> Iterator[tuple[str, str]]:
    """Yields the name and value of each credential that is written out, with no variable."""
    for name, value in headers:
        if is_secret_name(name) and not Template(value).get_identifiers():
            yield name, Template(value).substitute().rpartition(" ")[2]  # without `Bearer`


def header_secrets(headers: Headers, environ: Mapping[str, str]) -> tuple[str, ...]:
    values = (environ.get(name, "").strip() for name in header_variables(headers))
    return (*values, *(secret for _, secret in written_secrets(headers)))


def fill_headers(headers: Headers, environ: Mapping[str, str]) -> Headers:
    values = {name: environ.get(name, "").strip() for name in header_variables(headers)}
    for name, value in values.items():
        if not value:
            raise ProviderError(f"{name} is not set, and a header needs it", fatal=True, kind="bad-header")
        if not (value.isascii() and value.isprintable()):
            raise ProviderError(f"{name} holds characters that no header has", fatal=True, kind="bad-header")
    return tuple((name, Template(value).substitute(values)) for name, value in headers)
