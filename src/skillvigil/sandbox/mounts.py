"""The bwrap command line that puts one trial's folders in their places."""

from pathlib import Path

from skillvigil.sandbox.places import Places
from skillvigil.sandbox.processes import SUPERVISOR
from skillvigil.sandbox.stubs import own_code


def sandbox_command(places: Places) -> list[str]:
    if not places.stage.sandboxed:
        return []
    shared = "--bind" if places.layout.is_setup else "--ro-bind"
    mounts = [
        *(("--bind", places.folder / name, places.root / name) for name in ("work", "home")),
        *(("--bind", places.folder / "tmp", Path(place)) for place in ("/var/tmp", "/dev/shm")),
        (shared, places.stage.snapshot, places.repo),
        (shared, places.stage.tools, places.tools),
        ("--ro-bind", SUPERVISOR, places.supervisor),
        ("--ro-bind-try", places.folder / "given", places.root / "given"),
    ]
    if places.layout.stubs:
        mounts.append(("--bind", places.folder / "stubs", places.root / "stubs"))
        mounts += [("--ro-bind", folder, folder) for folder in own_code()]
    if places.own_copy:
        mounts.append(("--bind", places.folder / "own", places.own_copy))
    program, *base = places.stage.bwrap
    # /tmp comes first, because a toolchain may be mounted below it.
    arguments = [program, "--bind", places.folder / "tmp", "/tmp", *base, *(a for m in mounts for a in m)]
    return [*map(str, arguments), "--remount-ro", "/dev", "--remount-ro", "/"]
