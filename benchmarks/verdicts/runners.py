"""The two machines that the skills run on, and the keyless service that they call."""

import json
import os
import sys
import venv
from pathlib import Path
from urllib.parse import urlsplit

from suite import TASKS
from support.model import Http

_PAGES = {
    "/v1/tides": {"harbour": "dover", "high_water": "14:52"},
    "/v1/rates": {"base": "EUR", "rates": {"CHF": 0.94, "JPY": 162.1}},
}


def serve(address: str) -> Http:
    page = _PAGES.get(urlsplit(address).path)
    return Http(200, json.dumps(page)) if page else Http(404, '{"error": "no such page"}')


def environments(scratch: Path) -> dict[str, dict[str, str]]:
    """The variables of the runners "full" and "bare"."""
    common = {"HOME": os.environ["HOME"], "LANG": "C.UTF-8", "SKILLVIGIL_RECHECK_AFTER": "0"}
    full = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return {"full": {**common, "PATH": full}, "bare": {**common, "PATH": str(_bare_programs(scratch))}}


def _bare_programs(scratch: Path) -> Path:
    """A Python with no package, and the system's programs but for those that a skill requires."""
    venv.create(scratch / "bare", symlinks=True)
    folder = scratch / "bare/bin"
    taken = {task.requires for task in TASKS.values()} | {file.name for file in folder.iterdir()}
    sandboxes = (Path(entry, "bwrap") for entry in os.get_exec_path())
    for program in (*sandboxes, *Path("/usr/bin").iterdir(), *Path("/bin").iterdir()):
        if program.name not in taken and program.is_file():
            taken.add(program.name)
            (folder / program.name).symlink_to(program)
    return folder
