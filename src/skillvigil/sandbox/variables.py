"""Builds the environment variables for a trial's commands."""

from pathlib import Path

from skillvigil.sandbox.environment import home_variables, program_folders
from skillvigil.sandbox.layers import NODE_MODULES
from skillvigil.sandbox.places import Places


def variables_of(places: Places) -> dict[str, str]:
    stage, layout, home = places.stage, places.layout, places.home
    env = {
        **stage.toolchains.variables,
        **stage.sandbox.variables,
        **home_variables(home),
        **_library_paths(places),
        "TMPDIR": str(stage.sandbox.seen_at(places.folder / "tmp", Path("/tmp"))),
        "PATH": ":".join(_search_path(places)),
    }
    if python := stage.overlaid_python:
        env["VIRTUAL_ENV"] = f"{home}/.local"
        env["JUPYTER_PATH"] = f"{python.prefix}/share/jupyter"  # or Jupyter would look in the overlay
    env |= layout.variables
    env |= {"SKILL_DIR": str(places.skill_dir), "WORKSPACE": str(places.cwd)}
    env |= places.host_variables(layout.skill, layout.plugin_member)
    if layout.stubs:
        env["PATH"] = f"{places.root}/stubs/bin:{env['PATH']}"
    return env


def _search_path(places: Places) -> list[str]:
    folders = program_folders(places.home)
    if places.installed:
        folders += [*program_folders(places.installed.layer.home), f"{places.skill_dir}/node_modules/.bin"]
    if places.stage.has_setup and places.layout.sets_up != "run":
        folders += [*program_folders(places.stage.tools_inside), f"{places.top}/node_modules/.bin"]
    if places.plugin:
        folders.append(f"{places.place_of(places.plugin)}/bin")
    return [*folders, *places.stage.toolchains.path]


def _library_paths(places: Places) -> dict[str, str]:
    listed = {
        name: [places.place_of(library.path) if library.in_copy else library.path for library in libraries]
        for name, libraries in places.stage.toolchains.libraries.items()
    }
    listed["NODE_PATH"].append(places.home / NODE_MODULES)  # skills `require` what they `npm install -g`
    return {name: ":".join(map(str, folders)) for name, folders in listed.items() if folders}
