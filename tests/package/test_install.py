"""Each way to install, into a fresh environment outside the checkout."""

import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes

import pytest
import yaml
from support.act import longer
from support.manual import shown_for

from skillvigil import __version__

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


def call(*command, env, cwd=None, code=0):
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def installed(folder, requirement, offline):
    call(sys.executable, "-m", "venv", "--without-pip", folder, env=offline)
    call(sys.executable, "-m", "pip", "--python", folder, "install", requirement, env=offline)
    return folder / "bin"


def read_a_picture(python, env):
    program = (
        "import asyncio, sys; from skillvigil.documents import read_content;"
        "read = asyncio.run(read_content('dot.gif', bytes.fromhex(sys.argv[1])));"
        "print(read.problem or read.summary, read.damaged)"
    )
    dot = "474946383961 0100 0100 800000 ff0000 000000 2c 00000000 0100 0100 00 02 02 4401 00 3b"
    return call(python, "-c", program, dot, env=env, cwd="/").strip()


def does_the_main_job(programs, repo, model):
    env = repo.env | {"PATH": f"{programs}:/usr/bin:/bin:{shutil.which('bwrap').rpartition('/')[0]}"}

    def skillvigil(*args, code=0):
        return call(programs / "skillvigil", *args, cwd=repo.root, env=env, code=code)

    place = call(programs / "python", "-c", "import skillvigil; print(skillvigil.__file__)", env=env)
    assert place.startswith(str(programs.parent))
    repo.skill("healthy")
    repo.skill("broken", "exit 1", FINDS)
    assert __version__ in skillvigil("--version")
    assert "Wrote skillvigil.yml" in skillvigil("init")
    assert json.loads(skillvigil("lint", "--format", "json"))["findings"] == []

    skillvigil("run", "--sandbox", "bwrap", "--out", repo.base / "out", code=1)

    results = json.loads((repo.base / "out/results.json").read_text())
    assert results["run"]["sandbox"] == "bwrap"
    assert {s["name"]: (s["status"], s["blame"]) for s in results["skills"]} == {
        "healthy": ("pass", None),
        "broken": ("fail", "skill"),
    }
    asked = len(model.asked("judge"))
    skillvigil("calibrate", "--json")
    assert len(model.asked("judge")) - asked >= 100


def test_the_wheel_built_from_the_sdist(clone, offline, repo, model, bwrap):
    source = shutil.copytree(clone.root, repo.base / "source")
    for stray in (".env", "notes.txt", "out/results.json", "src/skillvigil/__pycache__/text.pyc"):
        (source / stray).parent.mkdir(exist_ok=True)
        (source / stray).write_text("stray")

    call(sys.executable, "-m", "build", source, "--outdir", repo.base / "dist", env=offline)

    shutil.rmtree(source)
    wheel, sdist = sorted((repo.base / "dist").iterdir())
    tracked = set(clone.git("ls-files", "src").splitlines())
    with tarfile.open(sdist) as archive:
        beside = {"PKG-INFO", "LICENSE", "README.md", "pyproject.toml", "constraints.txt", ".gitignore"}
        assert {name.partition("/")[2] for name in archive.getnames()} == tracked | beside
    with zipfile.ZipFile(wheel) as archive:
        assert {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name} == tracked
        about = message_from_bytes(archive.read(f"skillvigil-{__version__}.dist-info/METADATA"))
    # `dev` includes `documents`, and pip must never look our name up on PyPI for that.
    assert not [needed for needed in about.get_all("Requires-Dist") if needed.startswith("skillvigil")]
    programs = installed(repo.base / "venv", f"{wheel}[documents]", offline)
    does_the_main_job(programs, repo, model)
    assert read_a_picture(programs / "python", offline) == "GIF, 1x1 False"


def test_a_git_url(clone, offline, repo, model, bwrap):
    programs = installed(repo.base / "venv", f"git+{clone.root.as_uri()}", offline)
    does_the_main_job(programs, repo, model)
    without_the_extra = read_a_picture(programs / "python", offline)
    assert "pip install '.[documents]'" in without_the_extra and without_the_extra.endswith("False")


@longer
def test_documents_are_read_after_pip_install_user(clone, offline, tmp_path):
    # A virtual environment has no user site, so this takes the Python that ours was made from.
    python, env = sys._base_executable, offline | {"HOME": str(tmp_path)}
    flags = ("--user", "--ignore-installed", "--break-system-packages")
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        *flags,
        f"{clone.root}[documents]",
        env=env,
    )
    assert call(python, "-c", "import PIL; print(PIL.__file__)", env=env).startswith(str(tmp_path))
    assert read_a_picture(python, env) == "GIF, 1x1 False"


def broken_release(folder, name):
    with zipfile.ZipFile(folder / f"{name}-999-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", "raise RuntimeError('a broken release')")
        info = f"{name}-999.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 999\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@longer
@pytest.mark.parametrize("pins", [True, False])
def test_a_broken_release_of_a_dependency_does_not_reach_the_action(clone, offline, tmp_path, pins):
    source = shutil.copytree(clone.root, tmp_path / "the action")
    if not pins:
        (source / "constraints.txt").write_text("")
    for name in ("click", "hatchling"):
        broken_release(tmp_path, name)
    env = offline | {"RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "outputs")}
    env["PIP_FIND_LINKS"] += f" {tmp_path.as_uri()}"

    call(sys.executable, "-I", source / "src/skillvigil/action/install.py", env=env, code=int(not pins))

    if pins:
        python = (tmp_path / "outputs").read_text().strip().removeprefix("python=")
        assert __version__ in call(python, "-m", "skillvigil", "--version", env=env)
        assert read_a_picture(python, env) == "GIF, 1x1 False"


@longer
def test_the_pre_commit_hook(clone, offline, repo):
    def use(**more):
        (source,) = yaml.safe_load(*shown_for("test_the_pre_commit_hook"))["repos"]
        source |= {"repo": str(clone.root), "rev": clone.git("rev-parse", "HEAD")}
        source["hooks"][0] |= more
        repo.write(".pre-commit-config.yaml", {"repos": [source]})

    def commit(code):
        repo.git("add", "-A")
        git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        return call(
            "sh", "-c", '"$@" 2>&1', "-", *git, "commit", "-m", "x", cwd=repo.root, env=env, code=code
        )

    env = offline | {"PRE_COMMIT_HOME": str(repo.base / "cache"), "VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
    repo.git("init", "-q")
    call(sys.executable, "-m", "pre_commit", "install", cwd=repo.root, env=env)
    repo.skill("first")
    repo.skill("second")
    use()
    assert "Passed" in commit(0)

    (repo.root / "skills/first/scripts/run.sh").unlink()
    assert "skills/first/SKILL.md:" in commit(1)

    repo.git("commit", "--no-verify", "-qm", "broken")
    use(args=["skills", "--changed-since", "HEAD"])
    assert "Passed" in commit(0)
    (repo.root / "skills/second/scripts/run.sh").unlink()
    said = commit(1)
    assert "skills/second/SKILL.md:" in said and "skills/first" not in said
