"""Turns a copy of the checkout back into an earlier commit."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from skillvigil.common.text import one_line
from skillvigil.skills.checkout import Checkout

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
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "GIT_INDEX_FILE": f"{scratch}/index"}  # leave the real index alone
        steps = [checkout.git("read-tree", commit, env=env), checkout.git("ls-files", "-z", env=env)]
        existed = sorted(set(steps[1].stdout.split("\0")).intersection(changed))
        for first in range(0, len(existed), _BATCH_SIZE):
            batch = existed[first : first + _BATCH_SIZE]
            steps.append(checkout.git("checkout-index", "-f", f"--prefix={copy}/", "--", *batch, env=env))
    if failed := next((step for step in steps if step.returncode), None):
        raise OSError(f"git failed: {one_line(failed.stderr)}")
