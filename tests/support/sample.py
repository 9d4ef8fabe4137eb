"""The repository in which the manual's commands run, and the shell that runs them."""

import json
import os
import re
import shutil
import subprocess

from skillvigil.agents import PACKAGES
from skillvigil.reports.install_benchmark import COLUMNS
from support import forked_cli
from support.clis import use_cli
from support.forging import executors, writes
from support.github_stub import REPO
from support.model import bash, load, relay, steps, verdict
from support.repo import PROJECT

# `skillvigil` is handed back to the test, which runs it with its imports done: that saves 2 s a line.
# `make` shows only that it knows the target, and `gh` that the workflow has what is named.
_PRELUDE = r"""
set -o pipefail
trap 'echo $? >>"$SAMPLE/exits"' ERR
skillvigil() {
  { printf '%s\0' $# "$@"; env -0; } >"$SAMPLE/call"
  echo >&"$CALLS"; read -r code <&"$ANSWERS"
  cat "$SAMPLE/stderr" >&2; cat "$SAMPLE/stdout"; return "$code"
}
make() { command make --dry-run --directory "$PROJECT" "$@" >/dev/null; }
gh() {
  case "$1 $2" in
    "secret set") grep -rq "secrets\.$3 " .github/workflows ;;
    "workflow run") git grep -q workflow_dispatch origin/main -- ".github/workflows/$3" ;;
    *) return 127 ;;
  esac
}
"""
_LEAVES_THE_SAMPLE = re.compile(
    r"\b(pipx?|uvx?|npm|npx|sudo|curl|brew|apt-get|pre-commit|git clone) "
    r"|://|model[ =]local"
)
_SCRIPT = '"$SKILL_DIR/scripts/run.sh"'
_COMMANDS = {"expense-report": 'python3 "$SKILL_DIR/scripts/total.py" bank.csv'}


def _agent(asked):
    return steps(load(asked.skill or "zipcode"), bash(_COMMANDS.get(asked.skill, _SCRIPT)), relay)(asked)


def _judge(asked):
    return verdict("fail" if "No such file" in asked.text else "pass")(asked)


def _broken_run(repo, out):
    script = repo.root / "skills/zipcode/scripts/run.sh"
    sound = script.read_text()
    script.write_text("#!/bin/sh\necho \"KeyError: 'postal_code'\"; exit 1\n")
    repo.cli("run", "--out", out)
    script.write_text(sound)


def _original_run(repo):
    """One case of the install benchmark, as multica's runner leaves it."""
    commands = (
        "clawhub search caldav",
        "node review-skill-security.mjs x",
        "clawhub install caldav-calendar",
    )
    events = [{"event": "run_start"}]
    for command in commands:
        events.append({"event": "tool_start", "tool": "exec", "args": json.dumps({"command": command})})
        events.append({"event": "tool_end", "tool": "exec", "is_error": False})
    events.append({"event": "run_end", "error": None, "text": "Installed."})
    log = "".join(json.dumps({"ts": 1771000000000, **event}) + "\n" for event in events)
    repo.write("old-run/sessions/s1/run-log.jsonl", log)
    row = ("20260213", "kimi-coding", "case-01", "success", "s1", "", "", "", "", "60", "0")
    repo.write("old-run/manifest.tsv", "\t".join(COLUMNS) + "\n" + "\t".join(row) + "\n")


def _rows(repo):
    shipped = (PROJECT / "src/skillvigil/calibrate/calibration.jsonl").read_text()
    repo.write("rows.jsonl", "".join(shipped.splitlines(keepends=True)[:3]))


# Made only for a block that names them. So is anything under examples/.
ON_DEMAND = {
    "last-run": lambda repo: repo.cli("run", "--out", "last-run"),
    "runs/": lambda repo: _broken_run(repo, "runs/1"),
    "shard-1": lambda repo: repo.cli("run", "--shard", "1/2", "--out", "shard-1"),
    "shard-2": lambda repo: repo.cli("run", "--shard", "2/2", "--out", "shard-2"),
    "old-run": _original_run,
    "rows.jsonl": _rows,
    "downloads/notion": lambda repo: repo.skill("notion", "cat ~/.ssh/id_rsa", at="downloads/notion"),
}


def _script(model):
    same = 'tr a-z A-Z <"$INPUT_DIR/words.txt" | cmp -s - "$OUTPUT_DIR/upper.txt"'
    tester = f"#!/bin/sh\n{same} && echo 'diffs: []' || echo 'diffs: [{{severity: critical}}]'"
    draft = {
        "SKILL.md": "---\nname: upper-case\ndescription: Writes words in upper case.\n---\nRun the script.\n",
        "scripts/run.sh": "#!/bin/sh\ntr a-z A-Z <words.txt >upper.txt\n",
    }
    mend = steps(bash("""sed -i 's/\\["amount"\\]/&.replace(",", "")/' scripts/total.py"""), "Mended.")
    model.agent, model.judge = _agent, _judge
    model.drafter = json.dumps({"cases": [{"prompt": "Look it up.", "script_prints": ["06236|Sunny"]}]})
    model.criteria = json.dumps({"criteria": ["`upper.txt` holds each line of `words.txt` in upper case."]})
    model.planner, model.critic = "Convert the words, and compare.", '{"keep": [1]}'
    model.executor = executors(tester.replace("#!/bin/sh\n", '#!/bin/sh\nexec >"$DIFFS_FILE"\n'))
    model.author = lambda asked: (mend if "expense-report" in asked.text else writes(draft))(asked)


def set_up(repo, model, hub, commands):
    """Two healthy skills, `zipcode` with a case and `weather` without, one commit ahead of origin/main."""
    repo.skill("weather", "echo Sunny")
    repo.commit()
    repo.git("init", "-q", "--bare", "../origin")
    repo.git("remote", "add", "origin", "../origin")
    repo.git("push", "-qu", "origin", "main")
    case = {"id": "gangnam", "expect": "Gives the code.", "checks": [{"type": "output", "contains": "06236"}]}
    repo.skill("zipcode", cases=[case])
    for folder in set(re.findall(r"\bexamples/[\w-]+", commands)):
        shutil.copytree(PROJECT / folder, repo.root / folder)
    repo.commit()
    _script(model)
    hub.add_issue("Add zipcode", pull=True)
    (repo.base / "home").mkdir()
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    repo.env |= {**hub.env, **identity, "GITHUB_REPOSITORY": REPO, "HOME": str(repo.base / "home")}
    for name in PACKAGES.keys() & set(re.findall(r"\w+", commands)):
        use_cli(repo, name)
    for name, make in ON_DEMAND.items():
        if name in commands:
            make(repo)


def run_shell(repo, model, commands):
    """All that bash printed, and the exit code of each command that failed."""
    commands = re.sub(r"https?://\S+/v1", model.url, commands)
    if found := _LEAVES_THE_SAMPLE.search(re.sub(r"(?m)(^| )# .*", "", commands.replace(model.url, ""))):
        return f"`{found[0]}` would install something or leave the machine, so nothing was run", [126]
    (calls, calling), (answered, answers) = os.pipe(), os.pipe()
    wiring = {"SAMPLE": repo.base, "PROJECT": PROJECT, "CALLS": calling, "ANSWERS": answered}
    prelude = "".join(f"{name}='{value}'\n" for name, value in wiring.items()) + _PRELUDE
    exits, printed = repo.base / "exits", repo.base / "printed"
    exits.touch()
    with printed.open("w") as log, os.fdopen(calls) as requests, os.fdopen(answers, "w", 1) as replies:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "pass_fds": (calling, answered)}
        shell = subprocess.Popen(["bash", "-c", prelude + commands], cwd=repo.root, env=repo.env, **streams)
        os.close(calling)
        os.close(answered)
        for _ in requests:
            print(_call(repo.base), file=replies)
    last = shell.wait()
    return printed.read_text(), [*map(int, exits.read_text().split())] or [last] * bool(last)


def _call(folder):
    count, *words = (folder / "call").read_text().split("\0")[:-1]
    env = dict(word.split("=", 1) for word in words[int(count) :])
    code, stdout, stderr = forked_cli.run(words[: int(count)], env["PWD"], env, 240)
    (folder / "stdout").write_text(stdout)
    (folder / "stderr").write_text(stderr)
    return code
