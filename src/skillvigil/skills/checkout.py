"""The repository that holds the skills, and git queries on it."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillvigil.common.errors import UsageError
from skillvigil.common.text import one_line

_MAX_REFS_BYTES = 64 * 1024**2


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path  # git's top folder; without git, PATH itself
    start: Path  # PATH
    in_git: bool

    def relative_path(self, folder: Path) -> str:
        """Escapes bytes that are not UTF-8, so that two such folders keep distinct paths."""
        return os.fsencode(folder.relative_to(self.root).as_posix()).decode(errors="backslashreplace")

    def commit(self) -> str | None:
        return (self.resolve("HEAD") or _read_head(self.root)) if self.in_git else None

    def ownership_problem(self) -> str | None:
        """Git refuses a repository of another user's, because its settings can run commands."""
        # The name of the setting is the same in every language.
        if not (self.in_git and "safe.directory" in self.git("rev-parse", "--git-dir").stderr):
            return None
        remedy = f"git config --global --add safe.directory {shlex.quote(str(self.root))}"
        return f"git refuses the repository because another user owns it. If you trust them, run `{remedy}`"

    def resolve(self, ref: str) -> str | None:
        found = self.git("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        return found.stdout.strip() or None

    def why_unknown(self, ref: str) -> str:
        return self.ownership_problem() or f"git does not know {ref!r}; in a shallow clone, fetch it first"

    def changed_since(self, ref: str) -> set[str]:
        """Returns the paths changed since the merge base with `ref`. A rename gives both paths."""
        if not self.in_git:
            raise UsageError(f"--changed-since needs a git repository, and {self.start} is not in one")
        if not (commit := self.resolve(ref)):
            raise UsageError(f"--changed-since: {self.why_unknown(ref)}")
        # A shallow clone has no common ancestor. The plain difference then errs on the side of testing more.
        base = self.git("merge-base", commit, "HEAD").stdout.strip() or commit
        try:
            return self._differing_with_submodules(base)
        except OSError as error:
            raise UsageError(f"--changed-since: {error}") from None

    def submodule(self, path: str) -> "Checkout | None":
        """Returns None unless a submodule is checked out at `path`."""
        folder = self.root / path
        is_own = not path.endswith("/") and not folder.is_symlink()  # an untracked clone has the slash
        return Checkout(folder, folder, in_git=True) if is_own and os.path.lexists(folder / ".git") else None

    def submodule_commit(self, commit: str, path: str) -> str | None:
        """The commit of the submodule at `path` that `commit` records, if it records one."""
        entry = self.git("--literal-pathspecs", "ls-tree", commit, "--", path).stdout.split()
        return entry[2] if entry[1:2] == ["commit"] else None

    def _differing_with_submodules(self, commit: str) -> set[str]:
        """Git names only a submodule's folder. Without its earlier commit, all its files count."""
        paths = self.differing_from(commit)
        for path in list(paths):
            if inner := self.submodule(path):
                if (old := self.submodule_commit(commit, path)) and inner.resolve(old):
                    files = inner._differing_with_submodules(old)
                else:
                    files = set(inner.git("ls-files", "--recurse-submodules", "-z").stdout.split("\0"))
                paths.update(f"{path}/{file}" for file in files if file)
        return paths

    def differing_from(self, commit: str) -> set[str]:
        paths: set[str] = set()
        for listing in (
            self.git("diff", "--name-only", "--no-renames", "-z", commit, "--"),
            self.git("ls-files", "--others", "--exclude-standard", "--exclude=.skillvigil/", "-z"),
        ):
            if listing.returncode:
                raise OSError(f"git failed: {one_line(listing.stderr)}")
            paths.update(filter(None, listing.stdout.split("\0")))
        return paths

    def git(self, *args: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        command = ["git", "--no-optional-locks", "-C", str(self.root), *args]
        try:
            return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", env=env)
        except OSError as error:
            return subprocess.CompletedProcess(command, 127, "", str(error))


def _read_head(root: Path) -> str | None:
    """Reads the commit from the repository's files as text, for when git is missing or refuses to."""
    own = root / (_read_small(root / ".git").removeprefix("gitdir: ") or ".git")  # a file, in a worktree
    common = own / _read_small(own / "commondir")
    head = _read_small(own / "HEAD")
    if head.startswith("ref: "):
        ref = head.removeprefix("ref: ")
        packed = (line.partition(" ") for line in _read_small(common / "packed-refs").split("\n"))
        head = _read_small(common / ref) or next((commit for commit, _, name in packed if name == ref), "")
    return head if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", head) else None


def _read_small(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= _MAX_REFS_BYTES:
            return file.read_text().strip()
    return ""


def open_checkout(path: Path) -> Checkout:
    is_skill_file = path.is_file() and path.name.lower() == "skill.md"
    start = Path(os.path.realpath(path.parent if is_skill_file else path))
    if not start.is_dir():
        raise UsageError(f"{path} is not a folder")
    # A home folder under git holds dotfiles and keys, so it never counts as the repository.
    above = (folder for folder in start.parents if not Path.home().is_relative_to(folder))
    top = next((folder for folder in (start, *above) if (folder / ".git").exists()), None)
    return Checkout(top or start, start, in_git=top is not None)
