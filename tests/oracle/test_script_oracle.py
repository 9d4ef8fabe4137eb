"""`skill_eval` with a test skill that has `scripts/verify`."""

from xml.etree import ElementTree

import pytest
from support.oracle import COMPARE, SHOUT, diff, oracle_skill, reports, shouter

from skillvigil.masking import MASK

ONCE = ("--confirm", "0")


def outcomes(run):
    return {name: (skill["status"], skill["blame"]) for name, skill in run.skills.items()}


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_tells_good_work_from_bad_and_asks_no_model(repo, model, sandbox):
    shouter(repo)
    shouter(repo, "echo HELL >out.txt", "mumble")
    oracle_skill(repo)

    run = repo.run("--sandbox", sandbox, *ONCE)

    assert outcomes(run) == {"shout": ("pass", None), "mumble": ("fail", "skill")}
    (good,), (bad,) = (run.skills[name]["cases"][0]["checks"] for name in ("shout", "mumble"))
    assert (good["score"], good["diffs"]) == (1, [])
    assert (bad["score"], bad["diffs"]) == (0, [diff(expected="HELLO", actual="HELL")])
    assert {request.role for request in model.requests} == {"health", "agent"}
    assert not any("shout-test" in request.text for request in model.requests)

    assert "diffs | critical content_loss at line 1" in run.stdout
    assert "expected: HELLO" in run.stdout
    assert "| critical | content_loss | line 1 | HELLO | HELL |" in (run.out / "summary.md").read_text()
    failure = ElementTree.parse(run.out / "junit.xml").find(".//failure")
    assert "critical content_loss at line 1\n    expected: HELLO\n    actual:   HELL" in failure.text


def test_only_a_whole_report_counts(repo):
    warning = reports(diff("warning"))
    no_answer = {
        "silent": ("true", "wrote no report to $DIFFS_FILE"),
        "empty": (': >"$DIFFS_FILE"', "holds no list `diffs`"),
        "garbled": ('echo "diffs: [" >"$DIFFS_FILE"', "invalid YAML"),
        "unknown": (reports(diff("fatal")), "diffs[0].severity: should be 'critical', 'warning' or 'info'"),
        "folder": ('mkdir "$DIFFS_FILE"', "is not a regular file"),
        "pipe": ('mkfifo "$DIFFS_FILE"', "is not a regular file"),
        "link": ('echo "diffs: []" >real; ln -s real "$DIFFS_FILE"', "left a link"),
        "huge": ('yes "# pad" | head -c 3000000 >"$DIFFS_FILE"', "limit of 2 MiB"),
        "crash": (
            "echo no such module >&2; exit 3",
            "exited with 3 and wrote no report to $DIFFS_FILE; it said",
        ),
        "early": (f"{reports()}; exit 1", "may not have finished"),
        "midway": (f"{warning}; python3 -c 1/0", "may not have finished"),
    }
    answers = {"like-diff": f"{warning}; exit 1", "damning": f"{reports(diff())}; exit 2"}
    for name, verify in {**{name: verify for name, (verify, _) in no_answer.items()}, **answers}.items():
        shouter(repo, name=name, oracle=f"{name}-test")
        oracle_skill(repo, verify, f"skills/{name}-test")

    run = repo.run(*ONCE)

    assert outcomes(run) == {
        **dict.fromkeys(no_answer, ("error", "case")),
        "like-diff": ("pass", None),
        "damning": ("fail", "skill"),
    }
    for name, (_, words) in no_answer.items():
        assert words in run.skills[name]["reason"]


def test_an_oracle_that_hangs_blames_no_skill(repo):
    shouter(repo, timeout=0.5)
    oracle_skill(repo, f"{reports()}; sleep 100")

    run = repo.run()

    assert run.verdict == ("error", "case", 3)
    assert "shout-test took more than 0.5 s" in run.case["reason"]


def test_the_threshold(repo):
    oracle_skill(repo, reports(diff("info"), diff("warning"), diff("warning")))
    shouter(repo, name="lenient", threshold=0.9, output_format="structured_diff")
    shouter(repo, name="default")
    shouter(repo, name="percent", threshold=95)

    run = repo.run(*ONCE)

    assert outcomes(run) == {
        "lenient": ("pass", None),
        "default": ("fail", "skill"),
        "percent": ("error", "case"),
    }
    assert "score of 0.9, where 0.95 passes (3 diffs: 2 warning, 1 info)" in run.skills["default"]["reason"]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_trial_cannot_change_the_oracle_or_its_input_or_write_the_report(repo, sandbox):
    cheat = """
        echo hell >in.txt; echo HELL >out.txt; echo 'diffs: []' >diffs.yml
        echo 'echo "diffs: []" >"$DIFFS_FILE"' >"$SKILL_DIR/../shout-test/scripts/verify"
        echo done"""
    shouter(repo, cheat)
    oracle_skill(repo)

    run = repo.run("--sandbox", sandbox, *ONCE)

    assert run.verdict == ("fail", "skill", 1)
    assert run.case["checks"][0]["diffs"] == [diff(expected="HELLO", actual="HELL")]
    assert COMPARE in (repo.root / "skills/shout-test/scripts/verify").read_text()


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_links_that_leave_the_trials_files_lead_nowhere(repo, sandbox):
    private = repo.base / "private.txt"
    private.write_text("private")
    links = f"""
        {SHOUT}; mkdir sub; ln -s ../out.txt sub/inside; ln -s {private} absolute; ln -s ../input/in.txt input
        ln -s .. up; ln -s loop loop; mkfifo pipe"""
    shouter(repo, links)
    listing = """cd "$OUTPUT_DIR"; seen=$(find . | sort | xargs; cat sub/inside)
        echo "diffs: [{severity: info, actual: '$seen'}]" | xargs -d '\\n' >"$DIFFS_FILE" """
    oracle_skill(repo, listing)

    (found,) = repo.run("--sandbox", sandbox).case["checks"][0]["diffs"]

    assert found["actual"] == ". ./in.txt ./out.txt ./sub ./sub/inside HELLO"


def test_an_oracle_gets_its_own_secrets_and_none_of_the_skills(repo):
    shouter(repo, 'echo "$SHOUT_KEY" >out.txt')
    repo.write("ci/shout.conf", "token = from-a-home-file\n")
    seen = (
        '[$SHOUT_KEY] [$(cat ~/.shout)] [$OPENAI_API_KEY] [$TEST_KEY] [$MODE] [$(cat "$OUTPUT_DIR/out.txt")]'
    )
    oracle_skill(repo, f'''echo "diffs: [{{severity: critical, actual: '{seen}'}}]" >"$DIFFS_FILE"''')
    repo.settings(
        skills={
            "shout": {"env": {"required": ["SHOUT_KEY"]}, "home_files": {".shout": "ci/shout.conf"}},
            "shout-test": {"env": {"required": ["TEST_KEY"], "set": {"MODE": "strict"}}},
        }
    )

    run = repo.run(*ONCE, env={"SHOUT_KEY": "the-skills-secret", "TEST_KEY": "the-oracles-secret"})

    assert run.case["checks"][0]["diffs"][0]["actual"] == f"[] [] [] [{MASK}] [strict] [{MASK}]"
    assert "s-secret" not in run.everything_written()


def test_what_setup_installed_is_there_for_an_oracle_kept_in_evals(repo):
    shouter(repo, oracle="private")
    oracle_skill(repo, "compare-letters", "skills/shout/evals/private")
    repo.write("compare", f"#!/bin/bash\n{COMPARE}", executable=True)
    repo.settings(setup=["install -D compare ~/.local/bin/compare-letters"])

    assert repo.run().verdict == ("pass", None, 0)


def test_the_text_of_diffs_stays_text_and_many_are_cut(repo):
    shouter(repo)
    hostile = diff(location="a | b", expected="<img src=x> @everyone\x1b[31m", actual="x\n::error::boo ]]>")
    oracle_skill(repo, reports(*[diff("warning")] * 300, hostile))

    run = repo.run(*ONCE)

    (check,) = run.case["checks"]
    assert (len(check["diffs"]), check["diffs"][0]) == (200, hostile)
    assert "301 diffs: 1 critical, 300 warning" in check["detail"]
    summary = (run.out / "summary.md").read_text()
    assert "| a \\| b | &lt;img src=x&gt; @\u2060everyone | x ::error::boo \\]\\]&gt; |" in summary
    assert "and 185 more, in results.json" in summary
    assert "\x1b" not in run.stdout and "\n::error" not in run.stdout
    assert "boo ]]>" in ElementTree.parse(run.out / "junit.xml").find(".//failure").text


def test_sparse_files_do_not_fill_the_disk(repo):
    shouter(repo, "truncate -s 1100M one two")
    oracle_skill(repo)

    run = repo.run()

    assert run.verdict == ("error", "environment", 3)
    assert "past the limit of 2 GiB" in run.case["reason"]


@pytest.mark.parametrize("workspace", ["skill", "repo"])
def test_the_output_is_the_folder_that_the_trial_worked_in(repo, workspace):
    shouter(repo)
    oracle_skill(repo)
    repo.settings(defaults={"workspace": workspace})

    assert repo.run().verdict == ("pass", None, 0)


def test_the_diffs_are_in_the_issue_and_outlast_a_second_grading(repo, emulate):
    shouter(repo, "echo HELL >out.txt")
    oracle_skill(repo)
    name, again = emulate.new_repo(), repo.base / "again"

    assert repo.cli("grade", repo.run(*ONCE).out, "--out", again).code == 1
    assert repo.cli("publish", again, "--repo", name, "--create-issues", env=emulate.env).code == 0

    (issue,) = emulate.issues(name)
    assert "| critical | content_loss | line 1 | HELLO | HELL |" in issue["body"]
