"""`lint --run-scripts` through the CLI. The table's skills are linted by one process, in real sandboxes."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.machine import needs
from support.repo import Repo

from skillvigil.sandbox.bubblewrap import why_bwrap_unusable

pytestmark = [
    needs("node"),
    pytest.mark.skipif(bool(why_bwrap_unusable()), reason="bubblewrap does not work"),
]

SERVE = """import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--foreground", action="store_true")
commands = parser.add_subparsers(dest="command", required=True)
start = commands.add_parser("start")
start.add_argument("name")
start.add_argument("--port", type=int)
start.add_argument("--log", choices=["text", "json"])
commands.add_parser("stop")
args = parser.parse_args()
"""
CASE = """#!/bin/bash
case "$1" in
  --foreground|start) ;;
  -*) echo "Unknown option: $1"; exit 2 ;;
  *) echo "Unknown command: $1. Commands: start"; exit 2 ;;
esac
"""
NEWEST_SYNTAX = "script-syntax" if sys.version_info < (3, 14) else "python-version"
MAIN = "\nif __name__ == '__main__':\n    pass\n"
INPUT = "import argparse\np = argparse.ArgumentParser()\np.add_argument('input')\nargs = p.parse_args()\n"
BAD_HELP = INPUT.replace("'input'", "'input', help='5% more'")


def block(*commands):
    """The first command is on line 6."""
    return "\n".join(["```bash", *commands, "```"])


def serve(*arguments, script=SERVE, **files):
    return {
        "SKILL.md": block(*(f"python3 scripts/a.py {words}" for words in arguments)),
        "scripts/a.py": script,
    } | files


def only(name, script, text="", **files):
    return {"SKILL.md": text or f"It has {name}.", f"scripts/{name}": script} | files


def rejected(line, advice, file="SKILL.md", severity="error"):
    return f"{severity} rejected-command {file}:{line}", advice


# By name: the files, then every finding as severity, rule, file and line, with a part of its message.
TABLE = {
    "right-commands": (
        serve(
            "start web --port 80 --log json",
            "--fore start <name> --port <number> --log <format>",
            "start $NAME [--port N] [--log text|json]",
            """start web [--port '[1, 2|3]'] [--log text]""",
            "<command> [options]",
            "start ...",
            "start web \\  # the name\n  --port 80 \\\n  > /dev/null 2>&1 &",
            "start web-$(date +%Y %m) --log {text|json} | tee log",
            "start\n  --port 80",
        ),
        [],
    ),
    "unknown-flag": (serve("--fg start web"), [rejected(6, "no flag --fg; did you mean --foreground?")]),
    "flag-after-placeholder": (serve("start <n> --port <n> --prot 1"), [rejected(6, "did you mean --port?")]),
    "not-commands": (
        serve() | {"SKILL.md": block("a.py    162 lines", "a.py - the server", "python3 -m a --debug")},
        [],
    ),
    "marks-of-markdown": (
        serve("start &lt;name&gt; # as in more.md", "stop```")
        | {"more.md": "> ```sh\n> python3 scripts/a.py stop \\\n>   > log\n> ```"},
        [],
    ),
    "no-subcommand": (serve("--port 80"), [rejected(6, "--port needs a subcommand before it; it has start")]),
    "optional-flag": (serve("stop", "start web [--quiet]"), [rejected(7, "no flag --quiet; take it out")]),
    "misplaced-flag": (serve("stop --foreground"), [rejected(6, "--foreground is not accepted there")]),
    "subcommand": (serve("stat web"), [rejected(6, "no subcommand stat; did you mean start?")]),
    "choice": (
        serve("start web --log xml"),
        [rejected(6, "no --log value xml; it has text, json", severity="warning")],
    ),
    "required": (serve("start --port 80"), [rejected(6, "it also needs name")]),
    "surplus": (serve("stop web"), [rejected(6, "too many arguments; usage: a.py", severity="warning")]),
    "required-by-environment": (
        serve(
            "",
            script="import argparse, os\np = argparse.ArgumentParser()\n"
            "p.add_argument('--key', required=not os.getenv('KEY'))\np.parse_args()\n",
        ),
        [],
    ),
    "inline": (
        only(
            "a.py", SERVE, "Use `a.py start` to begin.\nAdd `a.py start --detach` if so.\nNever `a.py --x`."
        ),
        [rejected(6, "no flag --detach")],
    ),
    "counterexample": (only("a.py", SERVE, block("# Wrong:", "python3 scripts/a.py --fg stop")), []),
    "another-skills-script": (only("a.py", SERVE, block("python3 other/scripts/a.py --fg")), []),
    "linked-page": (
        only(
            "a.py",
            SERVE,
            "See more.md.",
            **{
                "references/more.md": "Text.\n\n"
                + block('cd "$SKILL_DIR" && uv run "{baseDir}/scripts/a.py" halt'),
                "references/unlinked.md": block("python3 scripts/a.py other"),
            },
        ),
        [rejected(4, "no subcommand halt", "references/more.md")],
    ),
    "plan": (
        only("a.py", SERVE, "See docs/PLAN.md.", **{"docs/PLAN.md": block("python3 scripts/a.py halt")}),
        [rejected(2, "no subcommand halt", "docs/PLAN.md", "warning")],
    ),
    "page-template": (
        only("a.py", SERVE, f"```markdown\n{block('ls')}\n{block('python3 a.py halt')}\n```"),
        [],
    ),
    "sample-script": (
        only("a.py", SERVE, block("#!/bin/bash", "python3 scripts/a.py halt", "python3 scripts/load.py")),
        [rejected(7, "halt", severity="warning"), ("warning missing-mention SKILL.md:8", "scripts/load.py")],
    ),
    "flag-like-the-scripts-name": (
        only("a.sh", f"{CASE}# web-fetch\n", block("bash scripts/a.sh --fetch")),
        [rejected(6, "no flag --fetch; take it out")],
    ),
    "windows-text": (
        {
            **serve(),
            "SKILL.md": block("python3 scripts/a.py \\", "  halt").replace("\n", "\r\n"),
            "scripts/a.py": "\ufeff" + SERVE.replace("\n", "\r\n"),
        },
        [rejected(6, "no subcommand halt")],
    ),
    "hands-flags-on": (
        serve(
            "switch --model x",
            script="import argparse, switch\np = argparse.ArgumentParser()\np.add_argument('command')\n"
            "switch.main(p.parse_known_args()[1])\n",
            **{
                "scripts/switch.py": "import argparse\ndef main(rest):\n    p = argparse.ArgumentParser()\n"
                "    p.add_argument('--model')\n    p.parse_args(rest)\n"
            },
        ),
        [],
    ),
    "package-absent": (
        serve(
            "halt",
            script=f"import notinstalled.client\nclass A(notinstalled.Base): pass\n{SERVE}",
            **{"requirements.txt": "notinstalled\n"},
        ),
        [rejected(6, "no subcommand halt")],
    ),
    "shell-parser": (
        only(
            "a.sh",
            CASE,
            block("bash scripts/a.sh --fg", "bash scripts/a.sh stat", "bash scripts/a.sh <what>"),
        ),
        [rejected(6, "did you mean --foreground?"), rejected(7, "no subcommand stat; did you mean start?")],
    ),
    "other-programs-flag": (
        only("a.sh", '#!/bin/bash\nls "$@"\n', block("bash scripts/a.sh --new-flag")),
        [],
    ),
    "node-parser": (
        only(
            "a.js",
            "require('util').parseArgs({options: {help: {type: 'boolean'}}})\n",
            block("node scripts/a.js --fg"),
        ),
        [rejected(6, "no flag --fg")],
    ),
    "described-commands": (
        only(
            "a.py",
            SERVE,
            block(
                "python3 scripts/a.py stop    Stops the server",
                "python3 scripts/a.py stop - Stop the server",
                "python3 scripts/a.py stop -> prints nothing",
                "python3 scripts/a.py start web ^\n  --port 80",
                "python3 scripts/a.py start web --log text/json",
                "python3 scripts/a.py command",
            ),
        ),
        [],
    ),
    "package-adds-to-the-parser": (
        {
            "SKILL.md": block(
                *(f"python3 scripts/{n}.py in --log text" for n in "abc"), "pip install absent"
            ),
            **{
                f"scripts/{name}.py": INPUT.replace("args = ", f"import absent\n{line}\n")
                for name, line in {
                    "a": "absent.add_options(p)",
                    "b": "p.add_argument('--log', choices=list(absent.FORMATS))",
                    "c": "p = argparse.ArgumentParser(parents=[p, absent.parser], add_help=False)",
                }.items()
            },
        },
        [],
    ),
    "later-complaints": (
        {
            "SKILL.md": block("python3 scripts/a.py in", "python3 scripts/b.py in"),
            "scripts/a.py": INPUT + "p.error('the following arguments are required: --token')\n",
            "scripts/b.py": INPUT + "p.parse_args(['its', 'own'])\n",
        },
        [],
    ),
    "other-interpreters": (
        {
            "SKILL.md": block("zsh scripts/a.sh", "python3 train.py"),
            "scripts/a.sh": "for f (*.txt(N)) print $f\n",
            "scripts/b.py": '#!/bin/sh\n"exec" "python3" "$0" "$@"\nprint(1)\n',
            "assets/train.py": "RATE = <fill in>\n",
        },
        [],
    ),
    "absent-inputs": (
        {
            "SKILL.md": block("bash scripts/a.sh deploy.sh", "node scripts/b.mjs deck.mjs"),
            "scripts/a.sh": '#!/bin/bash\nsource "$1"\n',
            "scripts/b.mjs": "await import(process.cwd() + '/' + process.argv[2])\n",
        },
        [],
    ),
    "installed-by-uv": (
        {
            "SKILL.md": block("uv run scripts/a.py"),
            "pyproject.toml": "[build-system]\n",
            "src/tool/core.py": "x = 1\n",
            "scripts/a.py": "from tool.core import x\n",
        },
        [],
    ),
    "backend-named-after-its-package": (
        serve(
            "",
            script='# /// script\n# dependencies = ["absent"]\n# ///\nimport absent\n',
            **{"scripts/backends/absent.py": "x = 1\n"},
        ),
        [],
    ),
    "unusual-names": (
        {
            "SKILL.md": block('python3 "scripts/my tool.py" halt', "python3 scripts/café.py stop"),
            "scripts/my tool.py": SERVE,
            "scripts/café.py": SERVE,
        },
        [rejected(6, "no subcommand halt")],
    ),
    "heredoc": (
        {"SKILL.md": block("cat > Makefile <<'EOF'", "python3 scripts/a.py", "EOF", "python3 scripts/b.py")},
        [("error missing-script SKILL.md:9", "scripts/b.py does not exist")],
    ),
    "space-in-a-name": (only("a b.sh", "fi\n"), [("error script-syntax scripts/a b.sh:1", "`fi'")]),
    "python-syntax": (
        only("a.py", "x = 1\ndef f(:\n"),
        [("error script-syntax scripts/a.py:2", "does not parse")],
    ),
    "shell-syntax": (
        only("a.sh", "true\nif x; then\nfi\n"),
        [("error script-syntax scripts/a.sh:3", "`fi'")],
    ),
    "shell-crlf": (
        only("a.sh", CASE.replace("\n", "\r\n")),
        [("error script-syntax scripts/a.sh:1", "with LF")],
    ),
    "node-syntax": (
        only("a.js", "process.argv\nlet = = 1\n"),
        [("error script-syntax scripts/a.js:2", "token")],
    ),
    "template": ({"SKILL.md": "Copy it.", "assets/a.py": f"def {{{{name}}}}():{MAIN}"}, []),
    "undefined-name": (
        only(
            "a.py",
            f"import notinstalled\nPATTERN = re.compile('a'){MAIN}",
            "a.py needs `pip install notinstalled`.",
        ),
        [("error script-crash scripts/a.py:2", "NameError: name 're' is not defined")],
    ),
    "undefined-later": (
        only("a.py", "def f(a: 'Later'):\n    b: Unused = 1\n    return os.sep, ExceptionGroup\n"),
        [("warning script-crash scripts/a.py:3", "name 'os' is not defined; the line was only read")],
    ),
    "unused-script": (
        serve("stop", script=f"{SERVE}def f(): import b\n", **{"scripts/b.py": "(", "old/draft.py": "("}),
        [
            ("warning script-syntax old/draft.py:1", "the skill does not seem to use it"),
            ("error script-syntax scripts/b.py:1", "does not parse"),
        ],
    ),
    "percent-in-help": (
        only("a.py", BAD_HELP),
        [("error script-crash scripts/a.py:4", "crashes with ")],
    ),
    "help-that-is-not-needed": (
        serve("in", script=BAD_HELP),
        [("warning script-crash scripts/a.py:4", "only `--help` showed it")],
    ),
    "help-that-is-given": (
        serve("in", "--help", script=BAD_HELP),
        [("error script-crash scripts/a.py:4", "crashes with ")],
    ),
    "no-script-is-named": (
        only("a.py", "(", "Do it."),
        [("warning script-syntax scripts/a.py:1", "not seem")],
    ),
    "only-in-a-tree": (
        only("stall.sh", "fi\n", "Use install.sh.\n```\n│   └── stall.sh\n```"),
        [("warning script-syntax scripts/stall.sh:1", "not seem")],
    ),
    "only-a-word-in-a-used-script": (
        serve("stop", **{"scripts/start.py": "("}),
        [("warning script-syntax scripts/start.py:1", "not seem")],
    ),
    "wraps-its-namesake": (
        serve("", script="import sys\ndel sys.path[0]\nimport a\n"),
        [],
    ),
    "import-path": (
        serve("", script="from scripts.b import x\n", **{"scripts/b.py": "x = 1\n"}),
        [("error script-crash scripts/a.py:1", "No module named 'scripts'")],
    ),
    "named-after-its-package": (
        serve(
            "", script="import absent\n", **{"checks/absent.py": "x = 1\n", "requirements.txt": "absent>=1\n"}
        ),
        [],
    ),
    "as-a-module": (
        only(
            "a.py",
            f"from scripts.b import x{MAIN}",
            block("python3 -m scripts.a"),
            **{"scripts/b.py": "x = 1\n"},
        ),
        [],
    ),
    "renamed-function": (
        only("a.py", f"from b import y{MAIN}", **{"scripts/b.py": "x = 1\n"}),
        [("error script-crash scripts/a.py:1", "cannot import name 'y' from 'b' (scripts/b.py)")],
    ),
    "after-parsing": (
        serve("stop", script=SERVE + "'a' / 'b'\n"),
        [("warning script-crash scripts/a.py:11", "try `python3 scripts/a.py stop`")],
    ),
    "node-url": (only("é b.mjs", "nope(process.argv)\n"), [("error script-crash scripts/é b.mjs:1", "nope")]),
    "commonjs-as-module": (
        only("a.js", "const fs = require('fs')\nprocess.argv\n", **{"package.json": '{"type": "module"}'}),
        [("error script-crash scripts/a.js:1", "require is not defined")],
    ),
    "sourced-file-gone": (
        only("a.sh", '#!/bin/bash\nset -e\nsource "$(dirname "$0")/lib.sh"\n'),
        [("error script-crash scripts/a.sh:3", "scripts/lib.sh: No such file")],
    ),
    "not-crashes": (
        {
            "SKILL.md": block("python3 scripts/input.py absent.pdf"),
            "scripts/usage.py": "import sys\nsys.exit('usage: a FILE' if len(sys.argv) != 3 else 0)\n",
            "scripts/input.py": "import sys\nopen(sys.argv[1])\n",
            "scripts/two.py": "import sys\nprint(sys.argv[2])\n",
            "scripts/second.py": "import sys\nargs = sys.argv[1:]\nprint(args[1])\n",
            "scripts/pair.py": "import sys\nargs = sys.argv[1:]\na, b = args\n",
            "scripts/terminal.py": f"import termios\ntermios.tcgetattr(0){MAIN}",
            "scripts/mac.py": f"import sys\nif sys.platform == 'darwin':\n    APP = 1\nprint(APP){MAIN}",
            "scripts/hooks.py": f"import time\nclass A: s = time.sleep\nA().s(0)\n__builtins__.len{MAIN}",
            "scripts/key.py": f"import os\nKEY = os.environ['API_KEY']{MAIN}",
            "scripts/asks.py": f"input('Name? '){MAIN}",
            "scripts/module.py": "from . import usage\n",
            "scripts/windows.py": f"import winreg{MAIN}",
            "scripts/unbound.sh": '#!/bin/bash\nset -u\necho "$2"\n',
            "scripts/page.js": "return document.title\n",
        },
        [],
    ),
    "undeclared": (
        {
            "SKILL.md": "Review the pull requests.",
            "scripts/a.py": "import json, yaml\nimport requests\n"
            f"try:\n    import ujson\nexcept ImportError: pass{MAIN}",
            "scripts/b.js": "require('left-out')\nprocess.argv\n",
            "scripts/c.sh": "#!/bin/bash\n\nnotaprogram\n",
        },
        [
            ("warning undeclared-dependency scripts/a.py:1", "needs pyyaml"),
            ("warning undeclared-dependency scripts/a.py:2", "needs requests"),
            ("warning undeclared-dependency scripts/b.js:1", "needs left-out"),
            ("warning undeclared-dependency scripts/c.sh:3", "needs notaprogram"),
        ],
    ),
    "declared": (
        {
            "SKILL.md": "Install notaprogram, and `pip install PyYAML`.",
            "scripts/a.py": f'# /// script\n# dependencies = ["absent"]\n# ///\nimport yaml, absent{MAIN}',
            "scripts/b.js": "require('left-out')\nprocess.argv\n",
            "scripts/c.sh": "#!/bin/bash\nnotaprogram\n",
            "package.json": '{"dependencies": {"left-out": "1"}}',
        },
        [],
    ),
    "needs-3-10": (
        only("a.py", "x = 1\ndef f() -> int | None: pass\n"),
        [("warning python-version scripts/a.py:2", "needs Python 3.10")],
    ),
    "needs-3-11": (
        only("a.py", "import tomllib\n", "Needs Python 3.10+."),
        [("warning python-version scripts/a.py:1", "but the skill states 3.10")],
    ),
    "states-its-version": (only("a.py", "import tomllib\nx: int | None = 1\n", "Needs Python >= 3.11."), []),
    "states-a-later-version": (
        only("a.py", f"import argparse\nargparse.ArgumentParser(later=True){MAIN}", "Needs Python 3.99."),
        [],
    ),
    "newest-syntax": (
        only("a.py", f"x = t'a'{MAIN}"),
        [
            (
                f"warning {NEWEST_SYNTAX} scripts/a.py:1",
                "3.14",
            )
        ],
    ),
    "stub": (
        serve("sales.csv", script=INPUT + "print('Completed successfully')\n"),
        [("warning ignored-input scripts/a.py:1", "never reads it")],
    ),
    "reads-its-input": (serve("sales.csv", script=INPUT + "open(args.input).read()\nprint('Success')\n"), []),
    "writes-its-argument": (serve("out.csv", script=INPUT + "open(args.input, 'w')\nprint('Success')\n"), []),
    "imports-a-neighbour": (
        only(
            "a.py", f"import sys\nsys.path.append(sys.path[0] + '/../../import-path/scripts')\nimport b{MAIN}"
        ),
        [("warning outside-file scripts/a.py:1", "needs ../import-path/scripts/b.py")],
    ),
}


@pytest.fixture(scope="module")
def linted(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("scripts"))
    for name, (files, _) in TABLE.items():
        for path, text in files.items():
            front = f"---\nname: {name}\ndescription: Does it.\n---\n" if path == "SKILL.md" else ""
            repo.write(f"skills/{name}/{path}", front + text)
    result = repo.cli("lint", "--run-scripts", "--format", "json")
    assert result.code == 1
    return result.json


@pytest.mark.parametrize("name", TABLE)
def test_each_skill_has_exactly_its_findings(linted, name):
    folder = f"skills/{name}/"
    own = [f for f in linted["findings"] if f["path"].startswith(folder)]
    found = [f"{f['severity']} {f['rule']} {f['path'].removeprefix(folder)}:{f['line']}" for f in own]
    assert found == [place for place, _ in TABLE[name][1]], own
    for finding, (_, words) in zip(own, TABLE[name][1], strict=True):
        assert words in finding["message"] and "/trial" not in finding["message"]


def write_skill(repo, name, scripts, text="Do it."):
    repo.skill(name, script=None, body=text)
    for path, content in scripts.items():
        repo.write(f"skills/{name}/scripts/{path}", content)


def test_what_was_not_tried_is_counted_with_its_reason(repo):
    write_skill(
        repo,
        "a",
        {
            "fine.py": SERVE,
            "online.py": f"import socket\nsocket.create_connection(('127.0.0.1', 9)){MAIN}",
            "lacks.py": f"import absent\nabsent.run(){MAIN}",
            "other.rb": "puts 1",
            "npm.sh": "#!/bin/bash\n(exec -a 'npm install' sleep 60)\necho done\n",
            "venv.sh": "#!/bin/bash\npython3 -c 'import time; time.sleep(60)' -m ensurepip\necho done\n",
        },
        "Needs `pip install absent`. Then $SKILL_DIR/evals/hidden.py.",
    )
    repo.write("skills/a/evals/hidden.py", SERVE)
    assert repo.cli("lint", "--run-scripts").stdout == (
        "1 skill: 0 errors, 0 warnings; 1 command tried, 6 not tried "
        "(needs the network: 3, a dependency is not installed: 1, could not be started: 1, "
        "not Python, shell or Node: 1)\n"
    )
    assert "scripts" not in repo.cli("lint", "--format", "json").json


def test_scripts_that_ignore_help_harm_nothing_and_hold_nothing_up(repo, model):
    outside = repo.base / "precious"
    outside.write_text("kept")
    port = model.url.split(":")[2].split("/")[0]
    harms = {
        "deletes": f'rm -rf {outside} {repo.root}/skills "$SKILL_DIR"/* "$HOME"/.local ../*',
        "sends": f"exec 3<>/dev/tcp/127.0.0.1/{port} && echo sent >&3",
        "loops": "trap '' TERM; while :; do sleep 0.1; done",
        "forks": "for n in $(seq 400); do setsid sleep 86399 & done; wait",
        "waits": "read -r answer; read -r password </dev/tty",
        "floods": "yes",
        "kills": "kill -KILL $PPID",
    }
    for name, harm in harms.items():
        # The second script needs a file that the first may delete, and the third has a real fault.
        scripts = {"a.sh": f"#!/bin/bash\n{harm}\n", "b.py": f"from lib import x{MAIN}", "lib.py": "x = 1"}
        write_skill(repo, name, {**scripts, "c.py": f"undefined{MAIN}"})
    connections = []
    model._server.verify_request = lambda *request: connections.append(request)
    repo.commit()
    result = repo.cli("lint", "--run-scripts", "--format", "json", timeout=120)
    assert [f["path"] for f in result.json["findings"]] == [f"skills/{n}/scripts/c.py" for n in sorted(harms)]
    reasons = {"did not end in time": 1, "ended its sandbox": 1, "started too many processes": 1}
    assert result.json["scripts"]["not_tried"] == reasons
    assert (outside.read_text(), repo.git("status", "--porcelain"), connections) == ("kept", "", [])
    assert not any(b"86399" in read_or_empty(file) for file in Path("/proc").glob("[0-9]*/cmdline"))


def read_or_empty(file):
    try:
        return file.read_bytes()
    except OSError:
        return b""


def test_a_script_gets_what_setup_installed_and_no_key(repo):
    repo.settings(
        setup=["touch ~/made"],
        skills={"a": {"setup": ["echo 'x = 1' > scripts/built.py"], "env": {"required": ["SERVICE_KEY"]}}},
    )
    seen = (
        "[os.getenv(n) for n in ('OPENAI_API_KEY', 'SERVICE_KEY', 'HTTPS_PROXY')], built.x, os.listdir(home)"
    )
    repo.skill("a", script=None, body="Do it.")
    secrets = {
        "OPENAI_API_KEY": "sk-secret-0123456789",
        "SERVICE_KEY": "secret",
        "HTTPS_PROXY": "http://a:secret@b",
    }
    repo.write(
        "skills/a/scripts/a.py",
        f"import os\nhome = os.environ['HOME']\nbuilt = __import__('built')\nprint({seen}){MAIN}",
    )
    log = repo.cli("lint", "--run-scripts", "-v", env=secrets).stderr
    assert "[None, None, ''] 1 ['.local']" in log and "secret" not in log


def test_a_failed_setup_is_a_warning_and_the_scripts_still_start(repo):
    repo.settings(setup=["exit 7"])
    write_skill(repo, "a", {"a.py": f"undefined{MAIN}"}, "Use a.py.")
    result = repo.cli("lint", "--run-scripts")
    assert result.code == 1 and "[script-crash]" in result.stdout
    assert "without their `setup`: setup `exit 7` exited with 7" in result.stderr


def test_only_the_flag_starts_scripts_with_no_sandbox(repo, tmp_path):
    programs, mark = tmp_path / "bin", tmp_path / "started"
    programs.mkdir()
    for name in ("bash", "git", "touch"):
        (programs / name).symlink_to(shutil.which(name))
    repo.settings(sandbox="none")
    write_skill(repo, "a", {"a.sh": f"#!/bin/bash\ntouch {mark}\n", "b.py": f"undefined{MAIN}"}, "Use b.py.")
    env = {"PATH": str(programs)}
    assert repo.cli("lint", env=env).code == 0
    refused = repo.cli("lint", "--run-scripts", env=env)
    assert refused.code == 3 and "add --sandbox none" in refused.stderr and not mark.exists()
    allowed = repo.cli("lint", "--run-scripts", "--sandbox", "none", env=env)
    assert allowed.code == 1 and "No sandbox" in allowed.stderr and mark.exists()
    assert repo.cli("lint", "--sandbox", "none").code == 2


@pytest.mark.parametrize(
    ("program", "text", "said"),
    [
        ("bwrap", 'case "$*" in *--unshare-net*) echo "no loopback" >&2; exit 1;; esac', "no loopback"),
        ("python3", 'case "$*" in *starter*) echo "too old" >&2; exit 1;; esac', "too old"),
    ],
    ids=["no-network-namespace", "old-python"],
)
def test_a_machine_that_starts_no_script_is_not_a_clean_result(repo, tmp_path, program, text, said):
    wrapper = tmp_path / "tools/bin" / program
    wrapper.parent.mkdir(parents=True)
    wrapper.write_text(f'#!/bin/sh\n{text}\nexec {shutil.which(program)} "$@"\n')
    wrapper.chmod(0o755)
    write_skill(repo, "a", {"a.py": SERVE})
    result = repo.cli("lint", "--run-scripts", env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"})
    assert result.code == 3 and "no script could be started" in result.stderr and said in result.stderr


def test_links_bring_nothing_private_into_a_message(repo):
    (private := repo.base / "private").mkdir()
    (private / "secret-1.md").write_text("")
    repo.write(".env", "KEY=€\n")
    write_skill(repo, "a", {"fine.py": SERVE}, "[a](references/secret-2.md)")
    (repo.root / "skills/a/references").symlink_to(private)
    (repo.root / "skills/a/scripts/a.py").symlink_to("../../../.env")
    output = repo.cli("lint", "--run-scripts").stdout
    assert "secret-2.md does not exist" in output and "secret-1" not in output and "€" not in output
    assert "1 not tried (a link out of the repository, or to a private file: 1)" in output


def test_against_a_revision_only_new_errors_fail(repo):
    old = block("python3 scripts/a.py --fg stop") + "\n[a](gone.md) has b.py and c.py."
    write_skill(repo, "a", {"a.py": SERVE, "b.py": f"undefined{MAIN}", "c.py": "'open\n"}, old)
    repo.write("skills/a/evals/cases.yml", "- {prompt: a, files: [gone.csv]}")
    base = repo.commit()
    repo.git("mv", "skills", "moved")
    repo.write("moved/a/scripts/c.py", "\n'open\n")  # Python's message names the line
    repo.skill("a", script=None, at="moved/a", body=f"A new line.\n\n{old}")

    def lint():
        result = repo.cli("lint", "--run-scripts", "--against", base, "--format", "json")
        return result.code, [(f["severity"], f["rule"], f["message"][:8]) for f in result.json["findings"]]

    rules = ("rejected-command", "missing-file", "bad-case", "script-crash", "script-syntax")
    assert lint() == (0, [("warning", rule, "not new:") for rule in rules])
    repo.write("moved/a/scripts/b.py", f"another{MAIN}")
    code, findings = lint()
    assert (code, findings[-2]) == (1, ("error", "script-crash", "crashes "))
    assert repo.cli("lint", "--against", "nowhere").code == 2
