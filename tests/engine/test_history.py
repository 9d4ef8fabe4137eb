"""The state folder."""

import json
import shutil
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.alerts import made_skills
from support.model import in_turn, verdict
from support.repo import PROJECT
from support.results import case, record, skill

from skillvigil.records.formats import Probe, ProbeStep, parse_time
from skillvigil.records.history import (
    CaseHistory,
    PastRun,
    State,
    attach_history,
    merge_states,
    nest_histories,
)
from skillvigil.records.lock import lock_folder
from skillvigil.records.state_folder import StateFolder
from skillvigil.records.unsearched_skills import add_unsearched_skills

FINDS = [{"checks": [{"type": "output", "contains": "06236"}]}]


def test_reports_say_since_when_it_fails_and_what_last_passed(repo):
    state = ("--state", repo.base / "state", "--confirm", 0)
    repo.skill(cases=FINDS)
    good = repo.commit()
    repo.run(*state)
    repo.skill(script="echo 0")
    repo.commit()
    broke = repo.run(*state)
    run = repo.run(*state)

    history = run.case["history"]
    assert (history["statuses"], history["tokens"]) == (["pass", "fail", "fail"], [330] * 3)
    assert (history["failing_since"], history["last_pass_commit"]) == (
        broke.results["run"]["started_at"],
        good,
    )
    for report in (run.stdout, (run.out / "summary.md").read_text()):
        assert f"at commit {good[:12]}; trend ✓✗✗" in report


def test_a_flaky_past_needs_more_confirmations(repo, model):
    repo.skill()
    model.judge = in_turn(verdict("fail"), verdict("pass"), verdict("fail"))
    assert repo.run("--state", repo.base / "state").case["status"] == "flaky"
    run = repo.run("--state", repo.base / "state")
    assert (run.case["status"], len(run.case["trials"])) == ("fail", 5)
    (run.out / "results.json").unlink()
    (next(run.out.glob("trials/*-5")) / "trial.json").unlink()
    assert repo.cli("report", run.out, "--format", "json").json["skills"][0]["status"] == "error"


def test_under_a_budget_the_longest_untested_go_first(repo):
    for name in "abc":
        repo.skill(name, cases=FINDS)
    runs = [repo.run("--state", repo.base / "state", "--max-trials", 1) for _ in range(4)]
    assert [[n for n, skill in run.skills.items() if skill["status"] == "pass"] for run in runs] == [
        *map(list, "abca")
    ]


def test_shards_are_balanced_by_past_time_and_agree_while_they_share_a_folder(repo):
    state = ("--state", repo.base / "state")
    for name in "abcd":
        repo.skill(name, script="sleep 8; " * (name == "b") + "echo 06236", cases=FINDS)
    assert [list(repo.run(*state, "--shard", shard).skills) for shard in ("2/2", "1/2")] == [
        ["b", "d"],
        ["a", "c"],
    ]
    assert [list(repo.plan(*state, "--shard", shard)) for shard in ("1/2", "2/2")] == [
        ["skills/b"],
        ["skills/a", "skills/c", "skills/d"],
    ]
    # With a shard for each skill, one that has lost the state still agrees with the others.
    assert list(repo.plan(*state, "--shard", "1/4")) == list(repo.plan("--shard", "1/4")) == ["skills/a"]


def test_a_time_of_zero_is_known(repo):
    for name in "abcd":
        repo.skill(name)
    seconds = {"skills/a": 0, "skills/b": 8, "skills/c": 0, "skills/d": 0}
    state = repo.write("../state/state-1.json", {"format": 1, "balance": {"seconds": seconds}}).parent
    assert list(repo.plan("--state", state, "--shard", "1/2")) == ["skills/b"]


def test_the_state_of_two_shards_merges_with_nothing_lost(repo, model):
    for name in "ab":
        repo.skill(name, cases=FINDS)
    repo.run("--state", repo.base / "copied")
    shutil.copytree(repo.base / "copied", repo.base / "remembered")
    runs = []
    for number in (1, 2):
        own = shutil.copytree(repo.base / "copied", repo.base / f"shard-{number}")
        runs.append(repo.run("--shard", f"{number}/2", "--state", own).out)
    for number in (1, 2):
        shutil.copytree(repo.base / f"shard-{number}", repo.base / "copied", dirs_exist_ok=True)
    for _ in range(2):
        assert repo.cli("remember", *runs, "--state", repo.base / "remembered").code == 0

    for merged in ("copied", "remembered"):
        cases = repo.run("--state", repo.base / merged, "--probe", "only").cases
        assert [(case["via"], case["history"]["statuses"]) for case in cases] == [("probe", ["pass"] * 2)] * 2
        assert len(list((repo.base / merged).glob("*.json"))) == 1


@pytest.mark.parametrize("content", ["", "{", '{"skills": 3}', "\0\1", '{"format": 99}'])
def test_a_damaged_or_newer_state_costs_a_warning_and_a_full_run(repo, content):
    repo.skill()
    repo.run("--state", repo.base / "state")
    (file,) = repo.base.glob("state/*.json")
    file.write_text(content)
    run = repo.run("--state", repo.base / "state", "--probe", "first")
    assert (run.verdict, run.case["via"]) == (("pass", None, 0), "agent")
    assert "Warning: state:" in run.stderr
    assert file.exists() == ("99" in content), "a newer release's file is left for it"


ABSURD = [
    {"past": [[10**30, "pass", 1, 1]]},
    {"past": [[-(10**18), "pass", 1, 1]]},
    {"past": [[200_000_000_000_000, "pass", 1, 1]]},  # a valid date, thousands of years from now
    {"past": [[1, "pass", float("nan"), 1]]},
    {"probe_changed": 10**30},
    {"probe": {"fingerprint": "f", "passed_at": 10**400, "steps": []}},
]


def test_an_absurd_value_in_the_state_costs_a_warning_and_that_case_s_history(repo):
    repo.skill(cases=[FINDS[0] | {"id": f"c{n}"} for n in range(len(ABSURD) + 1)])
    state = ("--state", repo.base / "state")
    repo.run(*state)
    (file,) = repo.base.glob("state/*.json")
    stored = json.loads(file.read_text())
    for number, damage in enumerate(ABSURD):
        stored["skills"]["skills/zipcode"][f"c{number}"]["builtin"] |= damage
    file.write_text(json.dumps(stored | {"balance": {"as_of": 10**30, "seconds": {"x": float("inf")}}}))

    run = repo.run(*state, "--probe", "first")
    assert run.code == 0 and "an impossible time or amount for 6 cases" in run.stderr
    assert [len(case["history"]["statuses"]) for case in run.cases] == [1] * 6 + [2]
    assert StateFolder(repo.base / "state").warnings == []


@pytest.mark.parametrize("started", ["", "soon", "0001-01-01T00:00:00+14:00", "8000-01-01T00:00:00Z"])
def test_a_run_with_an_absurd_start_adds_nothing(tmp_path, started):
    folder = StateFolder(tmp_path)
    folder.add_runs(record({"zip": "pass"}), record({"map": "pass"}, started_at=started))
    assert list(folder.state.skills) == ["zip"]


@pytest.mark.parametrize("result", ["flaky", "error", "no-key", "agent-fail", "timeout", "budget"])
def test_any_result_but_a_pass_or_a_chosen_skip_discards_the_probe(tmp_path, result):
    folder, probe = StateFolder(tmp_path), Probe("f", 1, ())
    for minute, outcome in enumerate(("pass", result)):
        folder.add_runs(record([skill("zip", [case(outcome, probe=probe)])], minute))
    assert folder.state.history_of(("zip", "smoke", "builtin")).probe == (
        probe if result == "budget" else None
    )


@pytest.mark.parametrize(("others", "probed"), [("pass", [1, 2, 3]), ("flaky", [3])])
def test_where_flaky_results_are_common_a_judged_failure_needs_three_passes_for_a_probe(
    tmp_path, others, probed
):
    passed, found = [skill("zip", [case("pass", "a", probe=Probe("f", 1, ()))])], []
    earlier = (dict.fromkeys("abc", others), dict.fromkeys("abc", "pass") | {"zip": "judged"})
    folder = StateFolder(tmp_path)
    folder.add_runs(*(record(made_skills(results), -2 + n) for n, results in enumerate(earlier)))
    for number in (1, 2, 3):
        folder.add_runs(record(passed, number))
        folder.save()
        folder = StateFolder(tmp_path)
        found += [number] if folder.state.history_of(("zip", "a", "builtin")).probe else []
    assert found == probed


def test_untested_since_outlasts_the_trend(tmp_path):
    folder = StateFolder(tmp_path)
    runs = [
        record({"zip": result}, n) for n, result in enumerate(["pass", "timeout"] + ["error", "no-key"] * 20)
    ]
    for run in runs:
        folder.add_runs(run)
    history = attach_history(runs[-1], folder.state).skills[0].cases[0].history

    assert history.statuses == ("error", "skip") * 15
    for time, run in ((history.last_tested_at, runs[1]), (history.untested_since, runs[2])):
        assert abs(parse_time(time) - run.run.start_time) < timedelta(seconds=1)


def test_a_known_skill_in_a_folder_that_cannot_be_searched_is_an_error(tmp_path):
    folder = StateFolder(tmp_path)
    folder.add_runs(record({"team/zip": "pass", "gone": "pass", "map": "pass"}))
    run = add_unsearched_skills(record({"map": "pass"}, 1, unsearched=("team",)), folder.state)
    assert ([(s.path, s.status) for s in run.skills], run.exit_code) == (
        [("map", "pass"), ("team/zip", "error")],
        3,
    )


def test_a_state_folder_has_one_user_at_a_time(repo):
    repo.skill()
    with lock_folder(repo.base / "state"):
        run = repo.run("--state", repo.base / "state")
    assert (run.code, "in use by another run" in run.stderr) == (2, True)


def test_a_state_folder_of_format_1_opens_whole():
    folder = PROJECT / "tests/fixtures/state-format-1"
    state = StateFolder(folder)
    (stored,) = (json.loads(file.read_text()) for file in folder.glob("*.json"))
    memory = state.state.history_of(("skills/zipcode", "smoke", "builtin"))
    past = stored["skills"]["skills/zipcode"]["smoke"]["builtin"]["past"]
    assert [list(run[:4]) for run in memory.past] == past
    assert (memory.probe.steps[0].shape, state.warnings) == (("text",), [])


def test_10_000_cases_stay_under_20_mib(tmp_path):
    past = tuple(PastRun(1_900_000_000_000 + n, "flaky", 123.4, 123_456) for n in range(30))
    small, large = (Probe("f" * 16, 1, (ProbeStep("x" * size, 0, ("text",)),)) for size in (100, 8000))
    memories = {
        (f"skills/skill-{n}", "case-1", "builtin"): CaseHistory(past, large if n % 2 else small)
        for n in range(10_000)
    }
    folder = StateFolder(tmp_path)
    folder.state = State(skills=nest_histories(memories))
    folder.save()
    (file,) = tmp_path.glob("*.json")
    assert file.stat().st_size < 20 * 1024**2
    assert file.read_text().count(f'"{"x" * 100}"') == 5000, "only large probes were dropped"


@given(
    st.lists(st.sampled_from(["pass", "fail", "flaky", "error", "skip", "probe"]), min_size=1, max_size=45),
    st.randoms(),
)
def test_the_order_of_merging_does_not_matter(statuses, random):
    key = ("skill", "case", "agent")
    pasts = [PastRun(at, status, 1, 1) for at, status in enumerate(statuses, 1)]
    states = [State(skills=nest_histories({key: CaseHistory((past,))})) for past in pasts]
    shuffled = random.sample(states * 2, 2 * len(states))
    replaced = {a for a, b in pairwise(pasts) if a.status == "probe" and b.status in ("probe", "pass")}
    real = [past for past in pasts if past not in replaced]
    last_pass = [past for past in pasts if past.status in ("pass", "flaky")][-1:]
    for merged in (merge_states(states).history_of(key).past, merge_states(shuffled).history_of(key).past):
        assert list(merged[-30:]) == real[-30:]
        assert set(last_pass) <= set(merged)
