"""Reads from a folder of clones of the public repositories."""

import os
import subprocess
import sys
from pathlib import Path


def find(clones: Path, repository: str) -> Path:
    """The clone of OWNER/NAME. It may be bare."""
    for folder in (clones / repository.replace("/", "+"), clones / repository):
        if folder.is_dir():
            return folder / "repo" if (folder / "repo").is_dir() else folder
    sys.exit(
        f"No clone of {repository}. Run: git clone https://github.com/{repository} {clones / repository}"
    )


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"git {arguments[0]} failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")


def files(clone: Path, commit: str) -> list[str]:
    return git(clone, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]


def changed_files(clone: Path, commit: str) -> list[str]:
    """A renamed file is listed under both of its names."""
    return git(clone, "diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit).split("\0")[:-1]


def make_work_tree(clone: Path, tree: Path) -> None:
    """It shares the clone's objects. Where a mirror leaves out large files, they check out empty."""
    git(clone, "clone", "--shared", "--no-checkout", ".", str(tree))
    empty = git(tree, "hash-object", "-w", os.devnull).strip()
    for line in git(tree, "rev-list", "--all", "--objects", "--quiet", "--missing=print").split():
        git(tree, "update-ref", f"refs/replace/{line.removeprefix('?')}", empty)
