"""Lists the host folders that are mounted in a trial's sandbox."""

from skillvigil.sandbox.interface import Mount
from skillvigil.sandbox.stub_programs import skillvigil_folders
from skillvigil.sandbox.supervisor_client import SUPERVISOR_DIR
from skillvigil.sandbox.workspace_paths import WorkspacePaths


def list_mounts(paths: WorkspacePaths) -> list[Mount]:
    snapshot, workspace_spec, folder, root = paths.snapshot, paths.spec, paths.folder, paths.root
    mounts = [
        *(Mount(folder / name, root / name, writable=True) for name in ("work", "home")),
        Mount(snapshot.repo_dir, paths.repo, writable=workspace_spec.setup_scope == "run"),
        Mount(snapshot.setup_home, snapshot.setup_home_inside, writable=workspace_spec.setup_scope == "run"),
        Mount(SUPERVISOR_DIR, paths.supervisor),
        Mount(folder / "given", root / "given", optional=True),
    ]
    if workspace_spec.setup_scope == "skill":
        mounts.append(Mount(paths.home_on_host, paths.home, writable=True))
    elif installed := paths.setup_result:
        mounts.append(Mount(installed.home, installed.layer.home))
    if workspace_spec.stubs:
        mounts.append(Mount(folder / "stubs", root / "stubs", writable=True))
        mounts += [Mount(code, code) for code in skillvigil_folders()]
    if own := paths.writable_copy:
        mounts.append(Mount(paths.host_path(own), own, writable=True))
    return mounts
