"""Tab, pressed in real shells."""

import os
import pty
import re
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from support.repo import CLI, PROJECT, wait_until

PAGE = (PROJECT / "docs/install.md").read_text()
SHELLS = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"]}
# What is typed before Tab, and the line after it.
LINES = {
    "calib": "calibrate",
    "run --sandbox bw": "run --sandbox bwrap",
    "run --skill zi": "run --skill zipcode",
    "lint ../other --skill we": "lint ../other --skill weather",
    "run --agent hou": "run --agent house",
    "lint --format sa": "lint --format sarif",
}


@pytest.fixture
def offered(repo):
    def offer(line):
        env = {"_SKILLVIGIL_COMPLETE": "bash_complete", "COMP_WORDS": f"skillvigil {line}"}
        result = repo.cli(env=env | {"COMP_CWORD": str(line.count(" ") + 1)})
        assert (result.code, result.stderr) == (0, "")
        return [item.partition(",")[2] for item in result.stdout.splitlines() if item]

    return offer


@pytest.mark.parametrize("shell", SHELLS)
def test_in_a_shell_set_up_as_the_docs_say(repo, shell):
    program = shutil.which(shell, path=f"{PROJECT / '.tools/shells/bin'}:{os.environ['PATH']}")
    if not program:
        pytest.skip(f"{shell} is not installed: make editor-tools")
    if shell == "bash" and subprocess.run([program, "-c", "type compopt"], capture_output=True).returncode:
        pytest.skip("this bash is older than 4.4")
    repo.skill()
    repo.skill("weather", at="../other/weather")
    repo.settings(agents={"house": {"model": "small"}})
    setup = re.search(rf"\| {shell} \|[^|]*\| `(.*)` \|", PAGE)[1].replace(r"\|", "|")
    log = repo.base / "lines"
    # It notes the line that Enter runs, and leaves the real program to answer Tab.
    repo.write(
        "../bin/skillvigil",
        f'#!/bin/sh\n[ -z "$_SKILLVIGIL_COMPLETE" -a "$1" != completion ] && echo "$*" >> {log} && exit\n'
        f'exec {sys.executable} -m skillvigil "$@"\n',
        executable=True,
    )
    env = repo.env | {
        "PATH": f"{repo.base / 'bin'}:{repo.env['PATH']}",
        "HOME": str(repo.base),
        "TERM": "dumb",
    }
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    attach = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", attach, program, *SHELLS[shell], "-i"]
    process = subprocess.Popen(command, cwd=repo.root, env=env, **streams)
    os.close(terminal)
    threading.Thread(target=drain, args=(keyboard,), daemon=True).start()
    try:
        keys = ["autoload -U compinit; compinit -u"] * (shell == "zsh") + [setup]
        keys += [f"skillvigil {typed}\t" for typed in LINES]
        os.write(keyboard, "".join(f"{line}\n" for line in keys).encode())
        wait_until(lambda: log.exists() and log.read_text().count("\n") == len(LINES), limit=300)
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
    assert log.read_text().splitlines() == list(LINES.values())


def drain(terminal):
    with suppress(OSError):
        while os.read(terminal, 4096):
            pass


def test_skills_by_name_or_path_and_none_that_the_shell_would_act_on(repo, offered):
    for name in ("zipcode", "zodiac", "z$(date)", "z;ls", "z y"):
        repo.skill(name)
    assert offered("run --skill z") == offered("repair z") == ["zipcode", "zodiac"]
    assert offered("plan --skill zipcode --skill skills/zo") == ["skills/zodiac"]


def test_settings_named_on_the_line_count(repo, offered):
    repo.write("other.yml", {"agents": {"corner": {}}})
    assert offered("run --config other.yml --agent co") == ["codex", "copilot", "corner"]


def test_a_fault_offers_less_and_prints_nothing(repo, offered):
    assert offered("run --skill ") == offered("run nowhere --skill ") == []
    repo.skill()
    repo.write("skillvigil.yml", "agents: [")
    assert offered("run --skill ") == []
    assert offered("run --agent cl") == ["claude"]


@pytest.mark.parametrize("tab", [False, True])
def test_help_and_the_names_of_commands_import_no_command(repo, tab):
    env = repo.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    env |= (
        {"_SKILLVIGIL_COMPLETE": "bash_complete", "COMP_WORDS": "skillvigil ", "COMP_CWORD": "1"}
        if tab
        else {}
    )
    done = subprocess.run([*CLI, "--help"], env=env, capture_output=True, text=True, check=True)
    assert "calibrate" in done.stdout
    assert "pydantic" not in done.stderr
    assert ("click.shell_completion" in done.stderr) == tab
