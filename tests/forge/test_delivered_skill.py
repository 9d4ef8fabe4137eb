"""What `forge` delivers: cases that need the skill, and a skill that needs nothing of a trial."""

import pytest
from support.forging import TASK, adder, by_conversation, draft, forge, set_up, skill_text, writes
from support.model import Http, bash, relay, steps

from skillvigil.forge.folder_contents import FileData
from skillvigil.forge.portability import unportable_parts

ONE = ("--candidates", "1")
RUN = '"$SKILL_DIR/scripts/run.sh"'


def test_a_case_does_not_give_the_task_away_and_one_that_needs_no_skill_is_reported(repo, model):
    """This agent does the task unaided if the prompt tells it, and guesses it from ash's numbers."""
    set_up(repo, model)

    def command(asked):
        knows = "true" if TASK in asked.prompt else "grep -q 1101 numbers.txt"
        return bash(f"{RUN} || {{ {knows} || exit\n{adder()}}}")

    model.agent = steps(command, relay)

    result, record = forge(repo, *ONE)

    assert (result.code, record["stop"]) == (0, "passed")
    assert record["without_skill"] == {"failed": ["birch", "cedar"], "passed": ["ash"], "untested": []}
    assert "2 of 3 cases fail without it" in result.stdout
    assert "These cases pass without the skill: ash." in result.stdout


def test_a_case_that_could_not_be_tried_without_the_skill_is_tried_on_the_next_start(repo, model):
    set_up(repo, model)
    working = model.agent
    model.agent = by_conversation(*[working] * 3, Http(401))

    result, record = forge(repo, *ONE, "--parallel", "1")
    assert record["without_skill"] == {"failed": [], "passed": [], "untested": ["ash", "birch", "cedar"]}
    assert "could not be tried without the skill" in result.stdout

    model.agent = working
    assert forge(repo, *ONE)[1]["without_skill"]["failed"] == ["ash", "birch", "cedar"]


def test_a_draft_that_needs_our_variable_does_not_pass_until_it_is_mended(repo, model):
    set_up(repo, model)
    text = skill_text("adder").replace("scripts/run.sh", RUN)
    model.author = by_conversation(writes({"SKILL.md": text, "scripts/run.sh": adder()}), draft(adder()))

    result, record = forge(repo, *ONE, "--max-cycles", "1")
    assert (result.code, record["stop"], record["history"][0]["passed"]) == (1, "max-cycles", 2)
    assert "it would fail for a user: SKILL.md relies on the variable SKILL_DIR" in result.stdout

    _, record = forge(repo, *ONE)
    assert (record["stop"], record["best_cycle"]) == ("passed", 2)
    assert "- SKILL.md relies on the variable SKILL_DIR" in model.asked("author")[-1].prompt
    assert "SKILL_DIR" not in (repo.root / "out/adder/SKILL.md").read_text()


@pytest.mark.parametrize(
    ("path", "text", "relies"),
    [
        ("SKILL.md", "python3 ${CLAUDE_SKILL_DIR}/a.py", True),
        ("SKILL.md", "SKILL_DIR=<its folder>\nsh $SKILL_DIR/a.sh", True),
        ("SKILL.md", "python3 /trial/repo/adder/a.py", True),
        ("SKILL.md", "python3 <this skill's folder>/a.py, in the WORKSPACE; see docs/trial/work", False),
        ("a.sh", 'cd "$WORKSPACE"', True),
        ("a.sh", 'SKILL_DIR="${SKILL_DIR:-.}"\ncat $SKILL_DIR/x', True),
        ("a.sh", "# SKILL_DIR=x\ncat $SKILL_DIR/x", True),
        ("a.sh", "MY_SKILL_DIR=x\ncat $SKILL_DIR/x", True),
        ("a.sh", 'readonly SKILL_DIR="$(dirname "$0")/.."\ncat "$SKILL_DIR/x" $WORKSPACE_2', False),
        ("a.sh", "sort > $TMPDIR/x", True),
        ("a.sh", "TMPDIR=$(mktemp -d)\nsort > $TMPDIR/x", False),
        ("a.sh", 'SKILL_DIR=$(dirname "$0"); cat "$SKILL_DIR/x"', False),
        ("a.sh", "sort > ${TMPDIR:-/tmp}/x", False),
        ("a.py", 'SKILL_DIR = os.environ["SKILL_DIR"]', True),
        ("a.py", "os.environ.get('WORKSPACE', '.')", True),
        ("a.py", "SKILL_DIR = Path(__file__).parents[1]\nopen(f'{SKILL_DIR}/x'); open('WORKSPACE')", False),
        ("a.js", "process.env.WORKSPACE", True),
        ("a.js", "const { SKILL_DIR, HOME } = process.env", True),
        ("a.js", "const SKILL_DIR = __dirname;\nread(`${SKILL_DIR}/x`)", False),
        ("a.pl", "$ENV{SKILL_DIR}", True),
    ],
)
def test_what_only_a_trial_provides_is_found(path, text, relies):
    assert bool(unportable_parts({path: FileData(text.encode())})) == relies
