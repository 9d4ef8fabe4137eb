"""Reads k-skill's `config/skill-overrides.yml`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from skillvigil.common.text import did_you_mean, name_key, normalize_path, word_key
from skillvigil.parsing import (
    LenientModel,
    display_path,
    empty_as_true,
    error_at,
    normalize_keys,
    read_yaml,
    validate,
)
from skillvigil.settings import Variables

_CATEGORIES = ("location", "login", "destructive", "api_key", "proxy_dependent", "read_only")
_KNOWN = f"the keys here are {', '.join(_CATEGORIES)}"
_STOPPING = ("destructive", "login")


def _as_flags(value: Any) -> Any:
    """Expands `category_override: login` into a flag for every category, true only for those named."""
    if isinstance(value, dict):
        return normalize_keys(empty_as_true(value, _STOPPING), _CATEGORIES)
    if not isinstance(value, str | list):
        return value
    names = [str(name).lower().replace("-", "_") for name in ([value] if isinstance(value, str) else value)]
    if unknown := [name for name in names if name not in _CATEGORIES]:
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(_CATEGORIES)}")
    return {name: name in names for name in _CATEGORIES}


class DefaultInputs(LenientModel):
    test_prompt: str = ""
    location: str = ""


class Override(LenientModel):
    force_skip: bool = False
    reason: str = ""
    default_inputs: DefaultInputs = Field(default_factory=DefaultInputs)
    env_required: Variables = ()
    category_override: Annotated[dict[str, bool], BeforeValidator(_as_flags)] = Field({})
    test_path: str = ""

    @model_validator(mode="before")
    @classmethod
    def _empty_means_skip(cls, data: Any) -> Any:
        return empty_as_true(data, ["force_skip"])

    @property
    def has_safe_test(self) -> bool:
        return bool(self.default_inputs.test_prompt or self.test_path)

    def only_categories(self) -> "Override":
        """The override as it applies to cases that it does not declare safe."""
        return Override(category_override=self.category_override)


def read_overrides(files: Sequence[Path], warnings: list[str]) -> dict[str, Override]:
    """The first file that names a skill wins, but a forced skip in any file applies."""
    merged: dict[str, Override] = {}
    for file in files:
        data = read_yaml(file, prose=("test_prompt", "location")) or {}
        if not isinstance(data, dict):
            raise error_at(file, (), "should map the names of skills to their overrides")
        unknown: dict[str, None] = {}
        for name, entry in data.items():
            override = validate(Override, entry, file, (name,))
            _reject_mistyped_skip(override, file, name)
            unknown |= dict.fromkeys(override.model_extra or ())
            warnings += (
                str(error_at(file, (name, "category_override"), f"ignored the key {key!r}; {_KNOWN}", key))
                for key in override.category_override
                if key not in _CATEGORIES
            )
            key = skill_key(str(name))
            merged[key] = with_forced_skip(merged.get(key, override), override)
        for key in unknown:
            hint = did_you_mean(key, Override.model_fields)
            warnings.append(f"{display_path(file)}: ignored the key {key!r}{hint}")
    return merged


def with_forced_skip(winner: Override, other: Override) -> Override:
    if other.force_skip and not winner.force_skip:
        return winner.model_copy(update={"force_skip": True, "reason": other.reason})
    return winner


def skill_key(name: str) -> str:
    return name_key(normalize_path(name))


def _reject_mistyped_skip(override: Override, file: Path, name: str) -> None:
    """Ignoring a misspelt or misplaced `force_skip` would run a skill that must never run."""
    ignored = override.model_extra or {}
    for key in ignored:
        if word_key(str(key)) in (*_STOPPING, "sideeffects"):
            meant = "login" if word_key(key) == "login" else "destructive"
            cause = f"unknown key {key!r}; did you mean `category_override: {{{meant}: true}}`?"
            raise error_at(file, (name,), cause, key)
        if word_key(key) == "skip" or did_you_mean(key, ["force_skip"], cutoff=0.8):
            raise error_at(file, (name,), f"unknown key {key!r}; did you mean 'force_skip'?", key)
    for key in (key for key in override.category_override if key not in _CATEGORIES):
        if hint := did_you_mean(key, _STOPPING, cutoff=0.7):
            raise error_at(file, (name, "category_override"), f"unknown key {key!r}{hint}", key)
    for key, value in {**ignored, "default_inputs": override.default_inputs.model_extra}.items():
        if isinstance(value, dict) and "forceskip" in (word_key(str(inner)) for inner in value):
            cause = "`force_skip` is indented too far: it goes right under a skill's name, at the top level"
            raise error_at(file, (name, key), cause, "force_skip")
