"""What a skill declares that it needs, in each vendor's spelling."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from skillvigil.documents import read_json, read_text, read_yaml
from skillvigil.domain import Needs
from skillvigil.errors import InputError


def read_needs(fields: Mapping[str, Any], folder: Path) -> Needs:
    metadata = _mapping(fields.get("metadata"))
    vendors = [fields, metadata, *filter(None, map(_mapping, metadata.values()))]
    requires = [_mapping(vendor.get("requires")) for vendor in vendors]
    prose = " ".join(
        text for v in vendors if isinstance(v.get("requires"), list) for text in _texts(v["requires"])
    )

    def declared(places: list[Mapping[str, Any]], *keys: str) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(text for place in places for key in keys for text in _texts(place.get(key)))
        )

    tools = " ".join(_texts(fields.get("allowed-tools")))
    servers = (
        *declared(requires, "mcp", "mcpServers"),
        *declared(vendors, "mcp-server", "mcp-servers"),
        *re.findall(r"\bmcp__([\w-]+?)(?:__|\b(?!-))", tools),
        *re.findall(r"(\w{1,64}) MCP\b", prose),
        *_codex_servers(folder / "agents" / "openai.yaml"),
    )
    return Needs(
        programs=declared(requires, "bins"),
        any_program=declared(requires, "anyBins"),
        variables=declared(requires, "env"),
        mcp_servers=tuple(dict.fromkeys(servers)),
        systems=declared(vendors, "os"),
        login=any(is_true(place.get("login")) for place in requires) or "logged-in" in prose.lower(),
        side_effects=_has_action_profile(folder / "skill.json"),
        deprecated=any(is_true(vendor.get("deprecated")) for vendor in vendors),
    )


def deprecated_in_readme(folder: Path) -> set[str]:
    """k-skill's mark: a line with the name struck through and the words for "no longer supported"."""
    names: set[str] = set()
    with suppress(InputError):
        for line in read_text(folder / "README.md").split("\n"):
            if "지원 중단" in line or "deprecated" in line.lower():
                names.update(re.findall(r"~~`([^`]+)`~~", line))
    return names


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on")


def _has_action_profile(file: Path) -> bool:
    """An unreadable file is an error, not "no": it may be what says that the skill spends money."""
    profiles = _texts(_mapping(read_json(file)).get("profiles")) if file.exists() else []
    return any(profile.startswith("action:") for profile in profiles)


def _codex_servers(file: Path) -> Iterator[str]:
    if not os.path.lexists(file):
        return
    with suppress(InputError):
        tools = _mapping(_mapping(read_yaml(file)).get("dependencies")).get("tools")
        for tool in map(_mapping, tools if isinstance(tools, list) else ()):
            if tool.get("type") == "mcp":
                yield str(tool.get("value"))


def _mapping(value: Any) -> Mapping[str, Any]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


def _texts(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    items = value if isinstance(value, list) else []
    names = (item.get("name") if isinstance(item, dict) else item for item in items)
    return [name for name in names if isinstance(name, str) and name.isprintable()]
