"""Which other skills an agent is shown, and what that costs."""

import json
import re

from support.model import in_turn, load, relay, steps, verdict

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


def test_a_skill_that_is_little_but_the_names_of_30_others_stays_within_a_quarter(repo, model):
    names = [f"other-{number}" for number in range(119)]
    repo.skill(body=f"Run scripts/run.sh. See {', '.join(names[:30])}.", cases=[CHECKED])
    repo.run()
    alone = json.dumps([asked.body for asked in model.asked("agent")])
    model.requests.clear()
    for name in names:
        text = f"---\nname: {name}\ndescription: Finds {'a thing, ' * 16}\n---\nThe text of {name}.\n"
        repo.write(f"skills/{name}/SKILL.md", text)
    repo.run("--skill", "zipcode")
    assert len(json.dumps([asked.body for asked in model.asked("agent")])) <= 1.25 * len(alone)
    assert listed(model.asked("agent")[0]) == ["other-0", "zipcode"]
    assert "You can also load the other skills" in model.asked("agent")[0].text

    model.agent = steps(load("other-29"), relay)
    repo.skill(
        body=", ".join(names[:30]), cases=[{"checks": [{"type": "output", "contains": "of other-29"}]}]
    )
    assert repo.run("--skill", "zipcode").case["checks"][0]["passed"]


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
