"""Hashes everything that a case's probe depends on, to detect when the probe is stale."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from skillvigil.agents.base import AgentSpec
from skillvigil.common.domain import Case
from skillvigil.common.text import glob_matches
from skillvigil.planning.plan import Target
from skillvigil.planning.project import Project
from skillvigil.records.lock import LOCK_FILE
from skillvigil.settings import SkillSettings
from skillvigil.skills.loader import outside_references, symlink_targets, walk_files

_GENERATED_FOLDERS = ("__pycache__", "node_modules")


class Fingerprints:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._digests: dict[Path | str, str] = {}

    def compute(self, target: Target, case: Case, agent: AgentSpec) -> str:
        """Hashes the skill, its cases, referenced and watched files, its settings and the agent's model."""
        skill, project = target.skill, self._project
        oracles = [oracle.skill.folder for oracle in case.oracles.values()]
        files = [*(file.source for file in case.files), *case.sources]
        root = project.checkout.root if project.checkout.in_git else project.checkout.root.parent
        references = outside_references(skill) | symlink_targets(skill)
        linked = [path for path in references if path.parent.is_relative_to(root)]
        linked += project.plugin_files_used_by(skill)
        external = {path for path in (*oracles, *files, *linked) if not path.is_relative_to(skill.folder)}
        parts = (
            [self._hash_path(path) for path in (skill.folder, *sorted(external))],
            [self._hash_glob(glob) for glob in target.settings.watch],
            (skill.body, _dump_settings(target.settings), project.override_of(skill).model_dump()),
            (project.settings.setup, sorted(target.secrets), agent.type, agent.model),
            *filter(None, [project.settings.expose, [o.setup for o in case.oracles.values() if o.setup]]),
        )
        return sha256(ascii(parts).encode()).hexdigest()[:16]

    def _hash_path(self, path: Path) -> str:
        if path not in self._digests:
            files = sorted(_list_files(path)) if path.is_dir() else [path]
            self._digests[path] = _hash_files(files, path)
        return self._digests[path]

    def _hash_glob(self, glob: str) -> str:
        if glob not in self._digests:
            root, bases = self._project.checkout.root, {self._project.checkout.root, self._project.base}

            def matches(file: Path) -> bool:
                paths = (os.path.relpath(file, base) for base in bases)
                return any(glob_matches(p, glob) or glob_matches(p, f"{glob}/**") for p in paths)

            self._digests[glob] = _hash_files(list(filter(matches, self._repository_files)), root)
        return self._digests[glob]

    @cached_property
    def _repository_files(self) -> list[Path]:
        return sorted(_list_files(self._project.checkout.root))


def _dump_settings(settings: SkillSettings) -> dict[str, Any]:
    """Omits newer settings when they are unused, so that probes stored before they existed stay valid."""
    dumped = settings.model_dump(exclude={"record"})
    if not settings.requires.bins:
        del dumped["requires"]
    if not settings.mcp:
        del dumped["mcp"]
    if not settings.setup:
        del dumped["setup"]
    if not settings.network:
        del dumped["network"]
    if not settings.env.sources:
        del dumped["env"]["sources"]
    return dumped


def _list_files(folder: Path) -> Iterator[Path]:
    """Skips run and state folders, which change with every run."""
    files = [Path(entry) for entry in walk_files(folder, _GENERATED_FOLDERS)]
    output_folders = {file.parent for file in files if file.name == LOCK_FILE}
    return (file for file in files if output_folders.isdisjoint(file.parents))


def _hash_files(files: list[Path], base: Path) -> str:
    digest = sha256()
    for file in files:
        digest.update(os.fsencode(os.path.relpath(file, base)) + b"\0")
        with suppress(OSError):
            if file.is_file():
                with file.open("rb") as content:
                    digest.update(file_digest(content, "sha256").digest() + bytes([os.access(file, os.X_OK)]))
    return digest.hexdigest()
