"""The alert policy as a pure function: each rule, and then seeded random histories."""

import random
from collections import Counter

import pytest
from support.alerts import Alerts

HEALTHY = {"a": "pass", "b": "pass", "c": "pass", "d": "pass"}
ONLY_A = {"filters": ("--skill a",)}


@pytest.fixture
def alerts():
    """One healthy run has passed."""
    alerts = Alerts()
    alerts.run(HEALTHY)
    return alerts


def but(**results):
    return HEALTHY | results


@pytest.mark.parametrize("failure", ["host", "timeout"])
def test_a_first_failure_at_a_host_or_a_timeout_waits_for_the_next_run(alerts, failure):
    run = alerts.run(but(a=failure))
    assert (run.skills[0].cases[0].pending, run.exit_code, alerts.issues) == (True, 1, [])

    alerts.run(HEALTHY)
    alerts.run(but(a=failure))
    alerts.run(but(a="error"))
    assert alerts.issues == []
    alerts.run(but(a=failure))
    assert alerts.open == {1: ("skill", "a")}


def test_with_no_history_a_failure_at_a_host_opens_its_issue(alerts):
    alerts.lose_history()
    alerts.run(but(a="host"))
    assert alerts.open == {1: ("skill", "a")}


@pytest.mark.parametrize("cause", ["host", "file"])
def test_a_shared_cause_has_one_issue_until_its_last_skill_passes(alerts, cause):
    alerts.run(but(a=cause, b=cause, c=cause, d="wrong-output"), times=2)
    assert sorted(alerts.open.values()) == [(cause, "a", "b", "c"), ("skill", "d")]

    alerts.run({"a": cause}, **ONLY_A)
    alerts.run(but(b="error", d={"a": "wrong-output", "b": cause}), times=4)
    assert sorted(alerts.open.values()) == [(cause, "b", "d"), ("skill", "d")]

    alerts.run(HEALTHY)
    assert (alerts.open, alerts.notifications) == ({}, {1: 3, 2: 3})


def test_pending_failures_alone_do_not_join_an_open_list(alerts):
    alerts.run(but(a="host", b="host", c="host"), times=2)
    alerts.run(but(a="flaky"))
    alerts.run(but(a="host", b="host", c="host"))
    assert (alerts.open, alerts.notifications) == ({1: ("host", "a")}, {1: 1})

    alerts.run(but(a="host", b="host", c="host"))
    assert alerts.open == {1: ("host", "a", "b", "c")}


def test_a_skill_keeps_its_own_issue_when_others_come_to_share_the_cause(alerts):
    alerts.run(but(a="file", b="file"))
    alerts.run(but(a="file", b="file", c="file", d="file"))
    assert alerts.open == {1: ("skill", "a"), 2: ("skill", "b"), 3: ("file", "c", "d")}

    alerts.run(but(c="timeout", d="wrong-output"))
    assert alerts.open == {4: ("skill", "c"), 5: ("skill", "d")}


def test_a_late_run_opens_no_second_issue_for_a_listed_skill(alerts):
    alerts.run(but(a="file", b="file", c="file"), minute=10)
    alerts.run(but(a="wrong-output"), minute=5)
    assert alerts.open == {1: ("file", "a", "b", "c")}


def test_one_host_is_no_outage_and_a_short_outage_is_no_issue():
    alerts, names = Alerts(), [f"s{n}" for n in range(8)]
    for result in ("pass", "host", "pass", "timeout", "pass", "host"):
        alerts.run(dict.fromkeys(names, result))
    assert alerts.issues == []

    alerts.run(dict.fromkeys(names, "host"))
    assert alerts.open == {1: ("host", *names)}


@pytest.mark.parametrize("result", ["error", "flaky", "agent-fail", "no-key"])
def test_three_runs_without_a_result_are_listed_until_the_next_test(alerts, result):
    alerts.run(but(a=result), times=2)
    alerts.run(but(a="budget"))
    assert alerts.issues == []

    alerts.run(but(a=result, b=result))
    assert alerts.open == {1: ("untested", "a")}
    alerts.run(but(a=result, b=result), times=2)
    alerts.lose_history()
    alerts.run(but(a=result, b="budget"))
    assert alerts.open == {1: ("untested", "a", "b")}

    alerts.run(but(a="wrong-output"))
    assert (alerts.open, alerts.notifications[1]) == ({2: ("skill", "a")}, 3)


def test_a_list_that_is_too_long_for_its_marker_notifies_once_and_can_be_dismissed():
    alerts, paths = Alerts(), [f"skills/{'x' * 200}{number}" for number in range(100)]
    alerts.run(dict.fromkeys(paths, "agent-fail"), times=5)
    assert len(alerts.open[1]) < len(paths) and alerts.notifications == {1: 1}

    alerts.dismiss(1)
    alerts.run(dict.fromkeys(paths, "agent-fail"))
    assert alerts.open == {}


def test_chosen_skips_and_a_skill_that_never_had_its_key_are_not_listed(alerts):
    alerts.run(but(a="skip", b="budget", new="no-key"), times=5)
    assert alerts.issues == []


def test_where_flaky_results_are_common_a_streak_of_them_needs_more_failed_trials(alerts):
    alerts.run(dict.fromkeys(HEALTHY, "flaky"))
    alerts.run(HEALTHY)
    alerts.run(but(a="flaky", b="mostly-wrong", c="error"), times=3)
    assert alerts.open == {1: ("untested", "b", "c")}

    alerts.run(but(a="flaky", b="mostly-wrong"), times=5)
    assert alerts.open == {1: ("untested", "a", "b")}


def test_where_flaky_results_are_common_the_judge_s_pass_must_repeat_to_close_an_issue(alerts):
    alerts.run(but(a="judged"))
    alerts.run(dict.fromkeys(HEALTHY, "flaky"))
    alerts.run(HEALTHY)
    assert alerts.open == {}

    alerts.run(but(b="judged", c="wrong-output"))
    for result in ("pass", "judged", "pass", "pass"):
        alerts.run(but(b=result))
        assert alerts.open == {2: ("skill", "b")}
    alerts.run(HEALTHY)
    assert (alerts.open, alerts.notifications[2]) == ({}, 3)


def test_an_outage_stands_for_its_untested_skills_and_probes_can_close_it(alerts):
    alerts.run(dict.fromkeys(HEALTHY, "error"), cancelled=True)
    assert alerts.issues == []

    alerts.run(dict.fromkeys(HEALTHY, "error"), times=4)
    alerts.run({"a": "error"}, **ONLY_A)
    assert alerts.open == {1: ("outage", ".")}
    alerts.run(dict.fromkeys(HEALTHY, "probe"))
    assert alerts.open == {}


@pytest.mark.parametrize("history", [True, False])
def test_a_flapping_issue_stays_open_until_three_passes_in_a_row(alerts, history):
    for result in ["wrong-output", "pass", "unknown", "pass"] * 4 + ["pass", "flaky", "pass", "probe"]:
        run = alerts.run(but(a=result))
        alerts.publish(run)
        if not history:
            alerts.lose_history()
    assert (alerts.open, alerts.notifications) == ({1: ("skill", "a")}, {1: 7})

    alerts.run(but(a="probe"))
    assert alerts.open == {}


def test_reopenings_more_than_ten_runs_apart_are_not_flapping(alerts):
    for _ in range(4):
        alerts.run(but(a="wrong-output"))
        alerts.run(HEALTHY)
        assert alerts.open == {}
        alerts.run(HEALTHY, times=9)


@pytest.mark.parametrize(
    "trouble",
    [
        but(a="wrong-output"),
        but(a="file", b="file", c="file"),
        but(a="no-key"),
        dict.fromkeys(HEALTHY, "error"),
    ],
    ids=["skill", "shared", "untested", "outage"],
)
def test_not_planned_ends_at_the_next_pass_each_time(alerts, trouble):
    for number in (1, 2):
        alerts.run(trouble, times=3)
        assert list(alerts.open) == [number]
        alerts.dismiss(number)
        alerts.run(trouble, times=3)
        assert alerts.open == {}
        alerts.run(HEALTHY)


@pytest.mark.parametrize("later", ["skip", "no-key", "error", "flaky"])
def test_a_renamed_case_that_is_not_tested_closes_nothing(alerts, later):
    alerts.run(but(a={"old": "wrong-output", "other": "pass", "unsafe": "skip"}))
    for other in ("pass", "wrong-output", "pass"):
        alerts.run(but(a={"new": later, "other": other, "unsafe": "skip"}))
        assert alerts.open == {1: ("skill", "a")}

    alerts.run(but(a={"new": "pass", "other": "pass", "unsafe": "skip"}))
    assert alerts.open == {}


def test_a_folder_that_cannot_be_searched_closes_nothing(alerts):
    alerts.run({"x/a": "wrong-output", "x/b": "file", "x/c": "file", "x/d": "file", "e": "pass"})
    alerts.run({"e": "pass"}, unsearched=("x",))
    assert len(alerts.open) == 2

    alerts.run({"e": "pass"})
    assert alerts.open == {}


def test_a_probe_closes_an_issue_only_after_a_full_pass(alerts):
    before = alerts.state
    alerts.run(but(a={"a": "wrong-output", "b": "wrong-output"}))
    alerts.state = before  # an older cache, which still has the probe
    alerts.run(but(a={"a": "probe", "b": "pass"}))
    alerts.run(but(a={"a": "pass", "b": "error"}))
    assert len(alerts.open) == 1

    alerts.run(but(a={"a": "probe", "b": "pass"}))
    assert alerts.open == {}


def test_history_and_issue_follow_a_move_and_a_renamed_case(alerts):
    alerts.run(but(a={"a=Fly on 2027-01-01": "wrong-output"}))
    alerts.run({"new/a": {"a=Fly on 2027-01-02": "wrong-output"}}, **ONLY_A)
    alerts.run({"newer/a": {"a=Fly on 2027-01-03": "error"}, "b": "pass"})
    run = alerts.run({"newer/a": {"z=Fly on 2027-01-04": "wrong-output", "y=Drive": "pass"}, "b": "pass"})

    assert [c.history.statuses for c in run.skills[0].cases] == [
        ("pass", "fail", "fail", "error", "fail"),
        ("pass",),
    ]
    assert (alerts.open, alerts.notifications) == ({1: ("skill", "newer/a")}, {1: 1})


def test_a_namesake_inherits_neither_history_nor_issue(alerts):
    alerts.run({"x/zip": "wrong-output", "y/zip": "skip"}, namesakes=("zip",))
    run = alerts.run({"y/zip": "skip"})
    assert (run.skills[0].cases[0].history.statuses, alerts.open) == (("skip", "skip"), {})


def test_a_run_of_probes_alone_counts_for_nothing(alerts):
    alerts.run(but(a="host", b="error"))
    before = alerts.state
    alerts.run(dict.fromkeys(HEALTHY, "probe"), probe="only")
    assert alerts.state == before


BREAKS = ("wrong-output", "timeout", "host", "file", "network-error", "judged")
SILENCES = ("error", "no-key", "agent-fail", "mostly-wrong")
ANYTHING = ("pass",) * 6 + ("skip", "budget", "flaky") + BREAKS + SILENCES
PATHS = [f"skills/s{n}" for n in range(7)]


def draw_results(chance, choices):
    """Several skills often have the same result, as they do when they share a cause."""
    common = chance.choice(choices)
    share = chance.choice((0, 0.5, 1))
    first = {path: common if chance.random() < share else chance.choice(choices) for path in PATHS}
    return {
        path: {"a": result, "b": "pass"} if path == PATHS[0] else {"a": result}
        for path, result in first.items()
    }


def run_at_random(alerts, chance):
    """One run of any kind. No issue may close without proof, and publishing it again changes nothing."""
    results, info = draw_results(chance, ANYTHING), {}
    kind = chance.choice(
        ("full", "full", "full", "filtered", "late", "cancelled", "unreadable", "lost cache")
    )
    if kind in ("filtered", "unreadable"):
        left_out = chance.sample(PATHS, 3)
        results = {path: cases for path, cases in results.items() if path not in left_out}
        info = {"filters": ("--skill x",)} if kind == "filtered" else {"unsearched": tuple(left_out)}
    elif kind == "late":
        info = {"minute": alerts.minute - 2.5}
    elif kind == "cancelled":
        info = {"cancelled": True}
    elif kind == "lost cache":
        alerts.lose_history()
    before = alerts.open

    run = alerts.run(results, **info)

    for number, (about, *paths) in before.items():
        if number not in alerts.open and about != "outage":
            allowed = {"skill": ["pass"], "untested": ["pass", "skip", *BREAKS]}.get(about, ["pass", *BREAKS])
            assert all(results[path]["a"] in set(allowed) - {about} for path in paths)
    assert (
        max(
            Counter(
                issue[:2] if issue[0] == "skill" else issue[0] for issue in alerts.open.values()
            ).values(),
            default=1,
        )
        == 1
    )
    after = (alerts.open, alerts.notifications.copy())
    alerts.publish(run)
    assert (alerts.open, alerts.notifications) == after


@pytest.mark.parametrize("seeds", [range(n, n + 25) for n in range(0, 100, 25)], ids=str)
def test_after_any_history_lasting_trouble_has_one_issue_and_health_has_none(seeds):
    for seed in seeds:
        chance, alerts = random.Random(seed), Alerts()
        print("seed", seed)
        for _ in range(chance.randint(2, 12)):
            run_at_random(alerts, chance)
            if alerts.open and chance.random() < 0.2:
                alerts.dismiss(chance.choice(list(alerts.open)))
        healthy = draw_results(chance, ["pass"])
        if any(issue.dismissed for issue in alerts.issues) or chance.random() < 0.3:
            alerts.run(healthy, times=3)
            assert alerts.open == {}

        lasting = draw_results(chance, ("pass",) * 4 + BREAKS + SILENCES)
        never_passed = {p for p in PATHS if not alerts.state.history_of((p, "a", "builtin")).last_pass}
        run = alerts.run(lasting, times=3)
        listed = Counter(path for _, *paths in alerts.open.values() for path in paths)
        outage = next((i.mark for i in alerts.issues if i.is_open and i.mark.kind == "outage"), None)
        for skill in run.skills:
            result = lasting[skill.path]["a"]
            if result == "pass":
                assert listed[skill.path] == 0
            elif (outage and not listed[skill.path]) or (result == "no-key" and skill.path in never_passed):
                assert listed[skill.path] <= 1 and (
                    result in ("no-key", "error") or skill.symptom in ("network-error", "timeout")
                )
            else:
                assert listed[skill.path] == 1
        notifications = alerts.notifications.copy()
        alerts.run(lasting)
        assert alerts.notifications == notifications

        alerts.run(healthy, times=3)
        assert alerts.open == {}
