"""Lists the host folders that are mounted in a trial's sandbox."""

from skillvigil.sandbox.interface import Mount
from skillvigil.sandbox.places import Places
from skillvigil.sandbox.processes import SUPERVISOR
from skillvigil.sandbox.stubs import own_code


def mounts_of(places: Places) -> list[Mount]:
    stage, layout, folder, root = places.stage, places.layout, places.folder, places.root
    mounts = [
        *(Mount(folder / name, root / name, writable=True) for name in ("work", "home")),
        Mount(stage.snapshot, places.repo, writable=layout.sets_up == "run"),
        Mount(stage.tools, stage.tools_inside, writable=layout.sets_up == "run"),
        Mount(SUPERVISOR, places.supervisor),
        Mount(folder / "given", root / "given", optional=True),
    ]
    if layout.sets_up == "skill":
        mounts.append(Mount(places.home_on_host, places.home, writable=True))
    elif installed := places.installed:
        mounts.append(Mount(installed.home, installed.layer.home))
    if layout.stubs:
        mounts.append(Mount(folder / "stubs", root / "stubs", writable=True))
        mounts += [Mount(code, code) for code in own_code()]
    if own := places.own_copy:
        mounts.append(Mount(places.on_host(own), own, writable=True))
    return mounts
