"""GitHub's own actions, on local folders, with the habits of the real ones that a workflow can trip on."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

env = os.environ
path = Path(env["WITH_PATH"] or ".")
store = Path(env["STANDIN_ARTIFACTS"])


def checkout():
    origin = Path(env["STANDIN_HOST"], env["WITH_REPOSITORY"] or env["GITHUB_REPOSITORY"]).resolve()
    ref = env["WITH_REF"] or env["GITHUB_REF"]
    path.mkdir(parents=True, exist_ok=True)
    wanted_token = origin / ".git/private-token"  # how a test makes a repository private
    assert not wanted_token.exists() or wanted_token.read_text() == env["WITH_TOKEN"], "repository not found"
    depth = f"--depth={env['WITH_FETCH_DEPTH'] or 1}"
    commands = [
        ["init", "-q", "-b", "main"],
        ["remote", "add", "origin", origin.as_uri()],
        ["fetch", "-q", "--no-tags", depth, "origin", ref],
        ["checkout", "-q", "--detach", "FETCH_HEAD"],
    ]
    if env["WITH_LFS"] == "true":
        commands += [["lfs", "install", "--local"], ["lfs", "pull"]]
    if (submodules := env["WITH_SUBMODULES"].lower()) in ("true", "recursive"):
        update = ["-c", "protocol.file.allow=always", "submodule", "update", "--init", depth]
        commands.append([*update, "--recursive"] if submodules == "recursive" else update)
    for args in commands:
        skip = {"GIT_LFS_SKIP_SMUDGE": "1"} if args[0] == "checkout" else {}
        subprocess.run(["git", *args], cwd=path, check=True, env={**env, **skip})


def upload_artifact():
    artifact = store / env["WITH_NAME"]
    assert not set(env["WITH_NAME"]) & set('":<>|*?\r\n\\/'), "not a valid name"
    if not path.exists():
        return
    if artifact.exists() and env["WITH_OVERWRITE"] == "true":
        shutil.rmtree(artifact)
    if path.is_file():
        artifact.mkdir(parents=True)
        shutil.copy(path, artifact)
    else:
        shutil.copytree(path, artifact, ignore=shutil.ignore_patterns(".*"))


def download_artifact():
    artifacts = list(store.glob(env["WITH_PATTERN"]))
    for artifact in artifacts:
        shutil.copytree(artifact, path if len(artifacts) == 1 else path / artifact.name)


def deploy_pages():
    with tarfile.open(store / env["WITH_NAME"] / "artifact.tar") as site:
        site.extractall(env["STANDIN_PAGES"], filter="data")


def cache_save():
    assert "," not in env["WITH_KEY"], "not a valid key"
    entry = Path(env["STANDIN_CACHE"], env["WITH_KEY"].encode().hex())
    if not entry.exists():  # an entry never changes
        shutil.copytree(path, entry)


def cache_restore():
    entries = sorted(Path(env["STANDIN_CACHE"]).glob("*"), key=lambda entry: -entry.stat().st_ctime)
    prefixes = [key.encode().hex() for key in (env["WITH_KEY"], env["WITH_RESTORE_KEYS"]) if key]
    if entry := next(
        (entry for prefix in prefixes for entry in entries if entry.name.startswith(prefix)), None
    ):
        shutil.copytree(entry, path)
        with Path(env["GITHUB_OUTPUT"]).open("a") as outputs:
            print(f"key={bytes.fromhex(entry.name).decode()}", file=outputs)


globals()[sys.argv[1].replace("-", "_")]()
