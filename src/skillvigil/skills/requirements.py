"""Reads the requirements that a skill declares, in each vendor's format."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from skillvigil.common.domain import SkillRequirements
from skillvigil.common.errors import InputError
from skillvigil.common.mcp_names import servers_named_in
from skillvigil.common.text import name_key, word_key
from skillvigil.parsing import error_at, find_entries, read_json, read_text, read_yaml


def read_requirements(front: Mapping[str, Any], beside: Mapping[str, Path]) -> SkillRequirements:
    """`beside` holds the entries of the skill's folder, by their names in lower case."""
    fields = _as_mapping(front)
    metadata = _as_mapping(fields.get("metadata"))
    vendors = [fields, metadata, *filter(None, map(_as_mapping, metadata.values()))]
    requires = [_as_mapping(vendor.get("requires")) for vendor in vendors]
    lists = [vendor["requires"] for vendor in vendors if isinstance(vendor.get("requires"), list)]
    prose = " ".join(text for items in lists for text in _as_words(items))

    def declared(places: list[Mapping[str, Any]], *keys: str) -> tuple[str, ...]:
        given = [place[key] for place in places if place for key in map(word_key, keys) if key in place]
        return tuple(dict.fromkeys(text for value in given for text in _as_words(value))) if given else ()

    tools = " ".join(_as_words(fields.get("allowedtools")))
    servers = (
        *declared(requires, "mcp", "mcpServers"),
        *declared(vendors, "mcp-server", "mcp-servers"),
        *servers_named_in(tools),
        *re.findall(r"(\w{1,64}) MCP\b", prose),
        *(_codex_servers(beside["agents"]) if "agents" in beside else ()),
    )
    return SkillRequirements(
        programs=declared(requires, "bins"),
        any_program=declared(requires, "anyBins"),
        variables=declared(requires, "env"),
        mcp_servers=tuple(dict.fromkeys(servers)),
        systems=declared(vendors, "os"),
        login=any(is_true(place.get("login")) for place in requires) or "logged-in" in prose.lower(),
        side_effects="skill.json" in beside and _has_action_profile(beside["skill.json"]),
        deprecated=any(is_true(vendor.get("deprecated")) for vendor in vendors),
    )


def deprecated_in_readme(folder: Path) -> set[str]:
    """Finds k-skill's deprecation mark: a struck-through name on a line that says "deprecated"."""
    names: set[str] = set()
    for file in find_entries(folder, "README.md"):
        with suppress(InputError):
            for line in read_text(file).split("\n"):
                if "~~" in line and re.search("지원 중단|deprecated", name_key(line)):
                    names.update(re.findall(r"~~`([^`]+)`~~", line))
    return names


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on")


def _has_action_profile(file: Path) -> bool:
    """Raises for an unreadable file, which might have declared that the skill spends money."""
    data = read_json(file)
    if not isinstance(data, dict):
        raise error_at(file, (), "should be a mapping of keys to values")
    profiles = _as_words(_as_mapping(data).get("profiles"))
    return any(profile.lower().startswith("action:") for profile in profiles)


def _codex_servers(folder: Path) -> Iterator[str]:
    for file in find_entries(folder, "openai.yaml"):
        with suppress(InputError):
            tools = _as_mapping(_as_mapping(read_yaml(file)).get("dependencies")).get("tools")
            for tool in map(_as_mapping, tools if isinstance(tools, list) else [tools]):
                if str(tool.get("type")).lower() == "mcp":
                    yield str(tool.get("value"))


def _as_mapping(value: Any) -> Mapping[str, Any]:
    """Returns the mapping with normalized keys, since vendors and people spell a key in many ways."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return {word_key(str(key)): item for key, item in value.items()} if isinstance(value, dict) else {}


def _as_words(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    items = value if isinstance(value, list) else []
    names = (item.get("name") if isinstance(item, dict) else item for item in items)
    return [name for name in names if isinstance(name, str) and name.isprintable()]
