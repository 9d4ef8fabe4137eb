"""The commands of docs/services.md, on examples/services, in a network where the example's port is free."""

import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from support import private_network
from support.manual import shown_for, shows
from support.model import ScriptedModel, bash, load, relay, steps
from support.repo import PROJECT, Repo
from support.service import slow

COMMANDS = {"seat-booking": "book.py 101 12A", "postcode": "find.py Gangnam"}
RECORDING = "examples/services/skills/postcode/evals/recordings/gangnam.yml"


def run_in_the_private_network(base, mitmdump):
    with private_network.start(base):
        model = ScriptedModel()
        model.agent = lambda asked: steps(
            load(), bash(f"python3 $SKILL_DIR/scripts/{COMMANDS[asked.skill]}"), relay
        )(asked)
        repo = Repo(base, model)
        shutil.copytree(PROJECT / "examples/services", repo.root / "examples/services")
        env = {**repo.env, "SKILLVIGIL_MITMDUMP": mitmdump}
        with (base / "output").open("w") as output:
            subprocess.run(["bash", base / "script"], cwd=repo.root, env=env, stdout=output, check=True)


def run_script(script, base, mitmdump):
    (base / "script").write_text(script)
    private_network.run_file_inside(__file__, base, mitmdump)
    return (base / "output").read_text()


@slow
def test_the_examples(tmp_path, mitmproxy):
    commands, excerpt = shown_for("test_the_examples")

    output = run_script(commands, tmp_path, mitmproxy)

    assert shows(output, f"2 skills: 2 passed\n{excerpt}1 skill: 1 failed"), output


@slow
def test_the_guide(tmp_path, mitmproxy):
    record, replay = shown_for("test_the_guide")[0].splitlines()
    script = (
        f"rm -f {RECORDING}; cd examples/services; python3 postcode_service.py & {record}; kill $!; {replay}"
    )

    output = run_script(script, tmp_path, mitmproxy)

    assert output.count("2 skills: 2 passed") == 2, output
    new, committed = (yaml.safe_load((root / RECORDING).read_text()) for root in (tmp_path / "repo", PROJECT))
    assert (new["skill"], new["http"][0]["json"]) == (committed["skill"], committed["http"][0]["json"])


if __name__ == "__main__":
    run_in_the_private_network(Path(sys.argv[1]), sys.argv[2])
