"""Builds the environment variables for a trial's commands."""

from pathlib import Path

from skillvigil.sandbox.home_layers import NODE_MODULES
from skillvigil.sandbox.inherited_env import PROXIES, home_variables, program_folders
from skillvigil.sandbox.workspace_paths import WorkspacePaths


def build_command_env(paths: WorkspacePaths) -> dict[str, str]:
    snapshot, workspace_spec, home = paths.snapshot, paths.spec, paths.home
    env = {
        **snapshot.toolchains.variables,
        **snapshot.sandbox.variables,
        **home_variables(home),
        **_library_paths(paths),
        "TMPDIR": str(snapshot.sandbox.visible_path(paths.folder / "tmp", Path("/tmp"))),
        "PATH": ":".join(_search_path(paths)),
    }
    if python := snapshot.overlaid_python:
        env["VIRTUAL_ENV"] = f"{home}/.local"
        env["JUPYTER_PATH"] = f"{python.prefix}/share/jupyter"  # or Jupyter would look in the overlay
    if not workspace_spec.network.is_open:  # the runner uses the proxy on the trial's behalf
        env = {name: value for name, value in env.items() if name not in PROXIES}
    env |= workspace_spec.variables
    if workspace_spec.network.is_intercepted:
        from skillvigil.sandbox.network.trial_files import certificate_variables

        env |= certificate_variables(paths.root)
    env |= {"SKILL_DIR": str(paths.skill_dir), "WORKSPACE": str(paths.cwd)}
    env |= paths.claude_variables(workspace_spec.skill, workspace_spec.plugin_member)
    if workspace_spec.stubs:
        env["PATH"] = f"{paths.root}/stubs/bin:{env['PATH']}"
    return env


def _search_path(paths: WorkspacePaths) -> list[str]:
    folders = program_folders(paths.home)
    if paths.setup_result:
        folders += [*program_folders(paths.setup_result.layer.home), f"{paths.skill_dir}/node_modules/.bin"]
    if paths.snapshot.has_setup and paths.spec.setup_scope != "run":
        folders += [
            *program_folders(paths.snapshot.setup_home_inside),
            f"{paths.project_dir}/node_modules/.bin",
        ]
    if paths.plugin:
        folders.append(f"{paths.sandbox_path(paths.plugin)}/bin")
    return [*folders, *paths.snapshot.toolchains.path]


def _library_paths(paths: WorkspacePaths) -> dict[str, str]:
    listed = {
        name: [paths.sandbox_path(library.path) if library.in_copy else library.path for library in libraries]
        for name, libraries in paths.snapshot.toolchains.libraries.items()
    }
    listed["NODE_PATH"].append(paths.home / NODE_MODULES)  # skills `require` what they `npm install -g`
    return {name: ":".join(map(str, folders)) for name, folders in listed.items() if folders}
