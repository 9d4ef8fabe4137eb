"""Packages that install with no registry, and a way to see what commands give in a trial."""

import json
import shutil
import tarfile
import zipfile

import pytest

from support.model import bash, steps

ANY = [{"checks": [{"type": "output", "not_contains": "never said"}]}]
both_kinds = pytest.mark.parametrize("sandbox", ["auto", "none"])


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


def outputs(repo, model, *commands, args=(), env=None):
    """What each command gave the agent."""
    model.agent = steps(*map(bash, commands), "Done.")
    run = repo.run(*args, env=env)
    assert run.code == 0, run.stdout + run.stderr
    return [text.strip() for text in model.asked("agent")[-1].results]


def wheel(folder, name, says, version="1.0"):
    """Its module has `SAYS`, and its program of the same name prints that."""
    folder.mkdir(parents=True, exist_ok=True)
    file, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"SAYS = {says!r}\ndef main():\n    print(SAYS)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(file, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return file


def pip_install(file):
    return f"pip install -q --no-index --disable-pip-version-check --root-user-action ignore {file}"


def node_package(folder, name, says):
    """As it lies in a `node_modules`. It exports `says`."""
    package = folder / name
    package.mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": name, "version": "1.0.0"}))
    (package / "index.js").write_text(f"module.exports = {json.dumps(says)}\n")
    return package


def tarball(folder, name, says):
    package = node_package(folder, name, says)
    with tarfile.open(folder / f"{name}.tgz", "w:gz") as archive:
        archive.add(package, "package")
    shutil.rmtree(package)
