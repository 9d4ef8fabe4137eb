"""What the terminal, the summary, JUnit, issues and the comment say of scripts, edits, files and notes."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest
from support.github_stub import REPO
from support.model import verdict
from support.repo import PROJECT
from support.scenarios import Scenario, run_scenarios, verdicts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="scripts are observed only on Linux")

TWO = {"a.sh": "#!/bin/sh\necho 42\n", "b.sh": "#!/bin/sh\necho 42\n"}
CRASHES = {"a.py": "import sys\nanswer = 42\nprint(answr)\nsys.exit(0)\n"}
MEND = "sed -i s/answr/answer/ @/a.py; python3 @/a.py"
NOT_RUN = "changed, but no case ran it, so the change was not run."


def reports_of(run):
    return [run.stdout, *((run.out / name).read_text() for name in ("summary.md", "junit.xml"))]


def row_of(summary, name):
    return re.search(rf"(?m)^\| {name} \|.*", summary)[0]


def published(repo, hub, *args):
    done = repo.cli("publish", *args, "--repo", REPO, env=hub.env)
    assert done.code == 0, done.stderr


def test_a_pass_says_how_many_scripts_ran(repo, model):
    scenarios = {
        "half": Scenario(TWO, ["@/a.sh"]),
        "unused": Scenario(TWO, ["echo 42"]),
        "advice": Scenario({}, ["echo 42"]),
    }
    terminal, summary, junit = reports_of(run_scenarios(repo, model, scenarios))

    assert re.findall(r"(?m)^PASS .*", terminal) == [
        "PASS  unused  (0 of 2 scripts ran)",
        "PASS  half  (1 of 2 scripts ran)",
    ]
    assert "1 of 2 scripts ran" in row_of(summary, "half") and "script" not in row_of(summary, "advice")
    tests = ElementTree.fromstring(junit).iter("testcase")
    assert {test.get("classname"): test.findtext("system-out") for test in tests} == {
        "skills/advice": None,
        "skills/half": "1 of 2 scripts ran",
        "skills/unused": "0 of 2 scripts ran",
    }


def test_a_pass_by_probe_counts_what_the_probe_ran(repo, model, tmp_path):
    state = ("--state", tmp_path / "state")
    run_scenarios(repo, model, {"half": Scenario(TWO, ["@/a.sh"])}, *state)
    again = repo.run(*state, "--probe", "only")
    assert again.case["via"] == "probe"
    assert all("1 of 2 scripts ran" in text for text in reports_of(again))


def test_what_was_not_observed_is_not_counted(repo, model):
    # A skill that uses sudo is not observed outside the sandbox. The agent never calls it here.
    scenario = Scenario(TWO, ["@/a.sh"], body="Run a.sh.\n\nsudo is for installing only.")
    run = run_scenarios(repo, model, {"blind": scenario}, "--sandbox", "none")
    assert [script["ran"] for script in run.skills["blind"]["scripts"]] == [None, None]
    for text in reports_of(run):
        assert "script runs were not observed" in text and "of 2 scripts" not in text


@pytest.mark.parametrize("kind", ["markdown", "junit"])
def test_a_run_of_the_released_format_says_nothing_of_scripts(repo, kind):
    done = repo.cli("report", PROJECT / "tests/fixtures/run-format-1", "--format", kind)
    assert done.code == 0 and "broken" in done.stdout
    assert not re.search("scripts ran|not observed|system-out", done.stdout)


def test_the_comment_names_each_changed_script_that_no_case_ran(repo, model, hub, tmp_path):
    # This npx runs the published release of the script, from where npm would have unpacked it.
    release = "import sys\nanswer = 42\nprint(answer)\nsys.exit(0)\n"
    npx = f"p=~/.npm/_npx/1/node_modules/tool; mkdir -p $p; printf '{release}' >$p/a.py; python3 $p/a.py"
    scenarios = {
        "half": Scenario(TWO, ["@/a.sh"]),
        "packaged": Scenario(
            {"a.py": release, "evals/npx": npx}, ["sh npx -y tool a.py"], body="Run `npx -y tool a.py`."
        ),
        "phone": Scenario(TWO, []),
    }
    scenarios["packaged"].case["files"] = ["npx"]
    repo.settings(skills={"phone": {"skip": "needs a phone"}})
    run_scenarios(repo, model, scenarios)
    base = repo.commit()
    for path in ("half/a.sh", "half/b.sh", "packaged/a.py", "phone/b.sh"):
        with (repo.root / "skills" / path).open("a") as script:
            script.write("# changed\n")
    repo.commit()
    shards = [repo.run("--changed-since", base, "--shard", f"{n}/2") for n in (1, 2)]
    hub.add_issue("A change", pull=True)

    def named(*runs):
        published(repo, hub, *(run.out for run in runs), "--pr", 1)
        return re.findall(r"(?m)^- \*\*(\w+)\*\*: (.*)", hub.comments(1)[0])

    wanted = [
        ("half", f"b.sh {NOT_RUN}"),
        ("packaged", f"a.py {NOT_RUN}"),
        ("phone", f"b.sh {NOT_RUN} The skill was skipped."),
    ]
    kept, lost = sorted(shards, key=lambda shard: "half" in shard.skills)
    assert ("half", "b.sh changed, and whether any case ran it was not observed.") in named(kept)
    assert named(*shards) == wanted
    assert "2 passed" in hub.comments(1)[0] and "with an edit" not in hub.comments(1)[0]
    assert named(*shards, repo.run()) == wanted, "a later run that looked for no change hides none"
    assert f"Note: half: b.sh {NOT_RUN}" in lost.stdout


def test_edits_files_notes_and_the_evidence_of_an_error_are_shown(repo, model, hub):
    many = "for n in $(seq 10 34); do echo >out$n.txt; done; ln -s out10.txt link; echo 41"
    scenarios = {
        "mended": Scenario(CRASHES, ["python3 @/a.py", MEND]),
        "tuned": Scenario(TWO, ["echo '# tuned' >>@/b.sh; ln -s x shortcut; @/a.sh"]),
        "maker": Scenario({}, [many], case={"expect": ["It is 42."]}, judge=verdict("fail", "41")),
        "lacking": Scenario({"a.sh": "#!/bin/sh\nqpdfx --check\n"}, ["@/a.sh"], body="Requires `qpdfx`."),
    }
    run = run_scenarios(repo, model, scenarios)
    assert [status for status, _ in verdicts(run).values()] == ["error", "fail", "fail", "pass"]
    published(repo, hub, run.out, "--create-issues")
    issues = json.dumps([issue["body"] for issue in hub.issues])

    for text in (*reports_of(run), issues):
        assert text.count("+print(answer)") == 1
        assert "out10.txt (1 byte)" in text and "out34.txt" not in text and "more, in results.json" in text
        assert "Links are not followed: link." in text
    for text in reports_of(run):
        assert "+# tuned" in text and "Links are not followed: shortcut." in text
        assert "qpdfx: not found" in text and "setup" in text
