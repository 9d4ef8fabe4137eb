"""Patterns that run away: a user's regular expressions and globs, and our own on long lines."""

import pytest
from limits.capped import FINDS, MIB, slow
from support.model import bash, relay, steps, verdict
from support.repo import wait_until

RUNAWAY = r"(a|aa)+\1$"
BAIT = "a" * 200 + "b"
GLOB = "*a" * 400 + "b"


def one_check(repo, name, **check):
    repo.skill(name, f"echo {BAIT} | tee out", [{"checks": [check]}])


@pytest.mark.parametrize(
    "check",
    [
        {"type": "output"},
        pytest.param({"type": "no_command"}, marks=slow),
        pytest.param({"type": "file", "path": "out"}, marks=slow),
        pytest.param({"type": "command"}, marks=slow),
        pytest.param({"type": "command", "typed": True}, marks=slow),
        pytest.param({"type": "regex", "key": "pattern"}, marks=slow),
        pytest.param({"type": "tool_used", "tool": "Bash", "key": "input_match"}, marks=slow),
        pytest.param(None, marks=slow),
    ],
    ids=str,
)
def test_a_pattern_that_never_ends_is_the_cases_error(repo, model, check):
    if check:
        keys = {key: value for key, value in check.items() if key != "key"}
        one_check(repo, "runaway", **keys, **{check.get("key", "matches"): RUNAWAY})
    else:
        evals = [{"prompt": "Go.", "assertions": [{"type": "regex", "pattern": RUNAWAY}]}]
        repo.write(repo.skill("runaway", f"echo {BAIT}") / "evals/evals.json", evals)
    repo.skill("healthy", cases=FINDS)
    model.agent = steps(bash(f'"$SKILL_DIR/scripts/run.sh" {BAIT}'), relay)
    run = repo.run()
    runaway = run.skills["runaway"]
    assert (runaway["status"], runaway["blame"], run.skills["healthy"]["status"]) == ("error", "case", "pass")
    assert "limit of 2 s" in runaway["reason"]


@slow
def test_a_runaway_holds_no_other_trial_up(repo, model):
    """The other ends while the runaways, two minutes' worth, are still at work."""
    repo.skill("runaway", cases=[{"checks": [{"type": "output", "matches": RUNAWAY}] * 60}])
    repo.skill("other", "sleep 1; echo 06236", FINDS)
    usual = model.agent
    model.agent = lambda asked: BAIT if asked.skill == "runaway" else usual(asked)
    with repo.start("run", "--out", "../out") as process:
        try:
            wait_until(lambda: list(repo.base.glob("out/trials/other-*/trial.json")))
            assert list(repo.base.glob("out/trials/runaway-*")) == []
        finally:
            process.terminate()


@slow
def test_a_checks_time_is_for_all_its_commands_together(repo, model):
    one_check(repo, "slow-each-time", type="no_command", matches=RUNAWAY, typed=True)
    model.agent = steps(*[bash(f": {'a' * 27}b")] * 200, "Done.")
    assert "limit of 2 s" in repo.run().case["reason"]


def test_a_pattern_that_would_fill_the_memory_is_not_compiled(repo):
    patterns = [
        *("a{999999999}", "a{50001,}", "((a{1000}){1000}){1000}", "(" * 40 + "a" + ")+" * 40),
        *("(?x) (a{1000}) { 1000 }", "a|" * 500_000),
    ]
    for number, pattern in enumerate(patterns):
        one_check(repo, f"past{number}", type="output", matches=pattern)
    one_check(repo, "unclosed", type="regex", pattern="[" * 500_000)
    one_check(repo, "deep", type="output", matches="(" * 20_000 + ")" * 20_000)
    one_check(
        repo, "below", type="output", matches=r"a{49000}|\w+\W*\d{0,999999999}[{999999}(+]?" + ".+?|" * 99
    )
    run = repo.run()
    assert all("limit of 50,000" in run.skills[f"past{number}"]["reason"] for number in range(len(patterns)))
    assert [run.skills[name]["blame"] for name in ("unclosed", "deep", "below")] == ["case", "case", None]


@slow
def test_globs_do_not_run_away(repo):
    name = "a" * 60
    repo.skill(name, cases=[{"id": "a" * 190}], at=f"{'a' * 250}/{name}")
    repo.commit()
    repo.write("a" * 250 + ".txt", "changed")
    for glob in (GLOB, "**/" * 300 + "b", "[" * 1000, "[" * 100_000):
        repo.settings(exclude=[glob], skills={glob: {"skip": True}}, defaults={"watch": [glob]})
        assert repo.plan("--changed-since", "HEAD") == {}
        for flag in ("--skill", "--case"):
            refused = repo.cli("plan", flag, glob)
            assert (refused.code, "matches no" in refused.stderr) == (2, True)


# Each opens something that a pattern of ours then looks for the end of.
UNITS = [
    *(
        " ",
        "a",
        "-",
        "0",
        "`",
        "` ",
        "[",
        "](",
        "[a](",
        "<!--",
        "<a ",
        "../",
        "a/",
        "{{ ",
        "$(",
        "${",
        '"',
        "\\",
    ),
    *(
        "# ",
        "> ",
        "- ",
        "~~`",
        "curl ",
        "mcp__",
        "a-",
        "a.",
        "a=",
        "\x1b[",
        "://",
        "2024-",
        '{"',
        "<<a ",
        "| ",
    ),
]


@pytest.mark.parametrize("size", [MIB // 64, pytest.param(MIB, marks=slow)])
def test_long_lines_in_a_skill(repo, size):
    repo.seconds = 20 if size < MIB else 600
    for number, unit in enumerate(UNITS):
        line = unit * (size // len(unit) // 2)
        folder = repo.skill(f"s{number}", None, front=f"allowed-tools: {line}x", body=f"{line}x\n# Done when")
        repo.write(folder / "evals/case-1.txt", f"{line}x")
    repo.write("README.md", "deprecated " + "~~`a" * (size // 4))
    assert len(repo.plan()) == len(UNITS)
    assert repo.cli("lint").code in (0, 1)
    assert "processor time" not in repo.cli("review").stdout


@pytest.mark.parametrize("size", [MIB // 64, pytest.param(MIB, marks=slow)])
def test_long_lines_in_a_trial(repo, model, size):
    """They are in the command, its output and the answer, and so in every report."""
    repo.seconds = 20 if size < MIB else 600
    lines = [unit * (size // len(unit)) + "x" for unit in UNITS]
    repo.skill(script="cat; exit 1", cases=[{"prompt": str(number)} for number in range(len(UNITS))])

    def agent(asked):
        line = lines[int(asked.prompt)]
        return line if asked.results else bash(f"\"$SKILL_DIR/scripts/run.sh\" <<'END'\n{line}\nEND")

    model.agent, model.judge = agent, verdict("fail", quote="x")
    run = repo.run("--confirm", 0, "--state", repo.base / "state")
    assert {case["blame"] for case in run.cases} <= {"skill", "judge"}


def test_long_lines_in_a_credentials_file(repo):
    repo.skill(cases=FINDS)
    for number, unit in enumerate(['"a', "://a:", "a ", "a=", "token "]):
        repo.write(f"../keys/{number}", unit * (MIB // len(unit)))
    repo.settings(defaults={"home_files": {".keys": "../keys"}})
    assert repo.run().verdict == ("pass", None, 0)
