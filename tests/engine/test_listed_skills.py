"""Which other skills an agent is shown, and what that costs."""

import json
import re

from support.model import in_turn, verdict

CHECKED = {"checks": [{"type": "output", "contains": "06236"}]}


def listed(asked):
    return re.findall(r"(?m)^- (\S+): Finds", asked.messages[0]["content"])


def test_a_told_agent_is_sent_no_more_among_120_skills_than_alone(repo, model):
    repo.skill(cases=[CHECKED])
    repo.run()
    alone = [asked.body for asked in model.asked("agent")]
    model.requests.clear()
    for number in range(119):
        repo.skill(f"other-{number}", script=None)
    assert repo.run("--skill", "zipcode").verdict == ("pass", None, 0)
    among = [asked.body for asked in model.asked("agent")]
    assert len(json.dumps(among)) == len(json.dumps(alone))


def test_a_trigger_case_still_sees_the_others(repo, model):
    repo.skill(cases=[{"checks": [{"type": "skill_not_used"}]}])
    for number in range(40):
        repo.skill(f"other-{number}", script=None)
    model.agent = "Hello"
    repo.run("--skill", "zipcode")
    assert len(listed(model.asked("agent")[0])) == 31


def test_skills_that_the_text_or_the_request_names_are_shown(repo, model):
    body = "Search the map. Use street-names, `geo`, kit:roads, /print and the pdf skill. Run scripts/run.sh."
    repo.skill(body=body, cases=[CHECKED | {"prompt": "Find it, as post-office does."}])
    named = ["geo", "pdf", "post-office", "print", "roads", "street-names"]
    for name in (*named, "map", "street", "unrelated-one"):
        repo.skill(name, script=None)
    repo.run("--skill", "zipcode")
    assert listed(model.asked("agent")[0]) == [*named, "zipcode"]


def test_trials_begin_alike_and_each_request_only_adds_to_the_last(repo, model, bwrap):
    repo.skill(cases=[{"expect": ["Gives it."]}])
    model.judge = in_turn(verdict("fail"), verdict())
    repo.run("--confirm", 1)
    requests = [[(m["role"], m.get("content")) for m in asked.messages] for asked in model.asked("agent")]
    assert requests[:3] == requests[3:6]
    assert requests[2][:4] == requests[1] and requests[1][:2] == requests[0]
