"""Turns a copy of the checkout back into an earlier commit."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from skillvigil.common.text import one_line
from skillvigil.skills.checkout import Checkout

_NO_EARLIER_FILES = "the earlier files of the submodule {} are not in this clone"
_BATCH_SIZE = 500  # paths on one command line


def revert_copy(
    checkout: Checkout, commit: str, copy: Path, is_wanted: Callable[[str], bool] | None = None
) -> None:
    """Files that git ignores are kept. Raises `OSError` if git fails."""
    changed = list(filter(is_wanted, checkout.differing_from(commit)))
    for file in (copy / path for path in changed):
        is_inside = Path(os.path.realpath(file.parent)).is_relative_to(copy)
        if is_inside and (file.is_symlink() or file.is_file()):
            file.unlink()
    for path in changed:
        if (inner := checkout.submodule(path)) and (copy / path).is_dir():
            _revert_submodule(inner, checkout.submodule_commit(commit, path), path, copy, is_wanted)
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "GIT_INDEX_FILE": f"{scratch}/index"}  # leave the real index alone
        steps = [checkout.git("read-tree", commit, env=env), checkout.git("ls-files", "-z", env=env)]
        existed = sorted(set(steps[1].stdout.split("\0")).intersection(changed))
        for first in range(0, len(existed), _BATCH_SIZE):
            batch = existed[first : first + _BATCH_SIZE]
            steps.append(checkout.git("checkout-index", "-f", f"--prefix={copy}/", "--", *batch, env=env))
    # Git brings a deleted submodule back as an empty folder.
    for path in (path for path in existed if not os.path.lexists(checkout.root / path)):
        if (copy / path).is_dir() and checkout.submodule_commit(commit, path):
            raise OSError(_NO_EARLIER_FILES.format(path))
    if failed := next((step for step in steps if step.returncode), None):
        raise OSError(f"git failed: {one_line(failed.stderr)}")


def _revert_submodule(
    submodule: Checkout, commit: str | None, path: str, copy: Path, is_wanted: Callable[[str], bool] | None
) -> None:
    """Today's files must not stand in for the earlier ones, or a new failure would look like an old one."""
    if not commit:
        shutil.rmtree(copy / path)
    elif submodule.resolve(commit):
        revert_copy(submodule, commit, copy / path, is_wanted and (lambda file: is_wanted(f"{path}/{file}")))
    else:
        raise OSError(_NO_EARLIER_FILES.format(path))
