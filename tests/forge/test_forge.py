"""`forge` from end to end. The model is scripted; the programs that it hands in really run."""

import json
import signal
from collections import Counter

import pytest
from support import forging
from support.forging import (
    ACCEPTS_ALL,
    CRASHES,
    FORGE,
    HANGS,
    NUMBERS,
    REJECTS_ALL,
    SOUND,
    adder,
    by_conversation,
    draft,
    executors,
    forge,
    memoriser,
    set_up,
    skill_text,
)
from support.model import Http, bash, in_turn, steps
from support.repo import KEY, wait_until

from skillvigil.forge.folder_contents import digest, read_files

ONE = ("--candidates", "1")


def remembers_what_it_saw(asked):
    return memoriser([name for name in NUMBERS if f"Example {name}" in asked.prompt])


def conversations(model, role):
    return [asked for asked in model.asked(role) if not asked.results]


def test_the_sound_tester_wins_and_drives_the_skill(repo, model):
    set_up(repo, model, NUMBERS, bad=False)
    repo.settings(prices={"gpt-5.5": {"input": 1000, "output": 2000}})
    model.executor = executors(ACCEPTS_ALL, REJECTS_ALL, remembers_what_it_saw, SOUND)
    model.author = by_conversation(draft(adder(start=1)), draft(adder()))

    result, record = forge(repo, "--candidates", "4")

    assert (result.code, record["format"], record["stop"], record["cycles"]) == (0, 1, "passed", 2)
    (held_back,) = record["heldout"].pop("goldens")
    assert record["heldout"] == {"precision": 1, "recall": 1, "score": 1}
    assert [(e["precision"], e["recall"], e["winner"]) for e in record["tournament"]] == [
        (0, 0, False),
        (0.5, 1, False),
        (0.75, 1, False),
        (1, 1, True),
    ]
    assert (repo.root / "out/adder-test/scripts/verify").read_text() == SOUND
    assert record["tests_sha256"] == digest(read_files(repo.root / "out/adder-test"))
    assert ["1.4", "1.00", "1.00"] in [
        line.split()[:3] for line in result.stdout.splitlines() if "wins" in line
    ]

    # What each phase spent is what the server saw.
    assert {name: spent["calls"] for name, spent in record["spent"].items()} == {
        "tests": 1 + 4 + 1 + 4 * 2,
        "skill": 2 * (2 + 1 + 3 * 2),
        "smoke": 1 + 2,
        "no-skill": 1 + 4 * 2,
    }
    assert len(model.requests) == 44 and "44 of 500" in result.stdout
    assert sum(spent["output_tokens"] for spent in record["spent"].values()) == 10 * (44 - 4)
    assert f"In all, 4,400 tokens, ${40 * 0.12:.2f}." in result.stdout
    roles = Counter(asked.role for asked in model.requests if not asked.results)
    assert roles == Counter(criteria=1, planner=4, critic=1, executor=4, author=2, health=4, agent=11)

    before_the_smoke_run = "\n".join(json.dumps(asked.body) for asked in model.requests[:-12])
    for name, numbers in NUMBERS.items():
        assert (str(sum(numbers)) in before_the_smoke_run) == (name != held_back)
    assert str(NUMBERS[held_back][0]) not in before_the_smoke_run

    first, second = conversations(model, "author")
    assert "wrong_total" not in first.prompt
    for total in (sum(numbers) for name, numbers in NUMBERS.items() if name != held_back):
        assert (
            f"wrong_total at total.txt: expected: total: {total}; actual: total: {total + 1}" in second.prompt
        )

    # From now on it is watched like any other skill.
    assert repo.cli("lint", "out", "--format", "json").json["findings"] == []
    run = repo.run("out")
    assert {case["id"]: case["status"] for case in run.cases} == dict.fromkeys(NUMBERS, "pass")


def recites_every_answer(_):
    answers = (f'[ "$got" = "total: {sum(numbers)}" ]' for numbers in NUMBERS.values())
    return forging.tester(" || ".join(answers))


def test_no_unsound_tester_is_trusted_and_its_mistakes_are_taught(repo, model):
    set_up(repo, model)
    model.executor = executors(ACCEPTS_ALL, REJECTS_ALL, remembers_what_it_saw, recites_every_answer)

    result, record = forge(repo, "--candidates", "4")

    assert (result.code, record["stop"], record["cycles"]) == (1, "no-tester", 0)
    assert record["tournament"][3]["out"] == "it memorised the goldens"
    assert not model.asked("author")
    assert sorted(path.name for path in (repo.root / "out").iterdir()) == [".skillvigil", "forge.json"]
    assert len(model.asked("critic")) == 3
    for again in (model.asked("planner")[-1], model.asked("executor")[-1]):
        assert 'It accepted the bad output "off" of example' in again.prompt
        assert "It rejected the good output of an unseen input." in again.prompt


def test_a_memoriser_that_wins_the_tournament_fails_on_what_was_held_back(repo, model):
    set_up(repo, model)
    held_back = forge(repo, "--max-calls", "0")[1]["heldout"]["goldens"]
    model.executor = executors(memoriser({"ash", "birch", "cedar"} - set(held_back)))

    result, record = forge(repo, *ONE)

    assert (result.code, record["stop"]) == (1, "no-tester")
    assert (record["tournament"][0]["precision"], record["heldout"]["precision"]) == (1, 0.5)


def test_a_candidate_that_crashes_hangs_or_is_never_written_loses(repo, model):
    set_up(repo, model)
    writers = executors(CRASHES, HANGS, SOUND)
    others = {"executor 4": "I would rather not.", "executor 5": Http(400)}
    model.executor = lambda asked: (
        next((r for k, r in others.items() if k in asked.prompt), 0) or writers(asked)
    )

    result, record = forge(repo, "--candidates", "5", "--timeout", "6")

    assert (result.code, record["stop"]) == (0, "passed")
    outs = [entrant["out"] for entrant in record["tournament"]]
    assert outs[:4] == ["it crashed", "it hung", "", "it wrote no file"] and "HTTP 400" in outs[4]
    assert "I would rather not." in next(repo.root.rglob("round-1-executor-4.json")).read_text()


def test_a_vague_criterion_is_sent_back_and_a_weak_strategy_is_dropped(repo, model):
    set_up(repo, model)
    model.criteria = in_turn("- The sum works correctly.\n- `total.txt` has 1 line.", forging.CRITERIA)
    model.planner = lambda asked: "Trust it." if "planner 1 of" in asked.prompt else "Add it up again."
    model.critic = 'The first checks nothing.\n```json\n{"drop": [{"strategy": 1, "reason": "3 gaps"}]}\n```'

    _, record = forge(repo, "--candidates", "2")

    _, again = model.asked("criteria")
    assert again.prompt.split("too vague to test:")[1].startswith("\n\n- The sum works correctly.\n\n")
    assert record["criteria"] == json.loads(forging.CRITERIA)["criteria"]
    assert "Trust it." in model.asked("critic")[0].prompt
    prompts = [asked.prompt for asked in conversations(model, "executor")]
    assert [("Trust it." in p, "Add it up again." in p, "works correctly" in p) for p in prompts] == [
        (False, True, False)
    ] * 2


def test_the_same_error_three_times_stops_at_cycle_3_and_the_best_draft_is_kept(repo, model):
    set_up(repo, model)
    half_right = adder() + "[ $sum = 3303 ] || [ $sum = 7732 ] || echo no > total.txt\n"
    model.author = by_conversation(draft(adder(1)), draft(half_right), draft(adder(3)))

    result, record = forge(repo, *ONE)

    assert (result.code, record["stop"], record["cycles"], record["best_cycle"]) == (1, "same-error", 3, 2)
    assert [cycle["passed"] for cycle in record["history"]] == [0, 1, 0]
    assert (repo.root / "out/adder/scripts/run.sh").read_text() == half_right
    assert record["heldout"]["score"] is None


def test_errors_that_differ_go_on_to_the_last_cycle(repo, model):
    set_up(repo, model)
    model.executor = executors(forging.tester('[ "$got" = "total: $sum" ]', kind="'\"${got%%:*}\"'"))
    model.author = by_conversation(*(draft(f"#!/bin/sh\necho {w}: 1 > total.txt\n") for w in "abcdef"))

    result, record = forge(repo, *ONE)

    assert (result.code, record["stop"], record["cycles"]) == (1, "max-cycles", 5)
    assert len(conversations(model, "author")) == 5


def test_a_draft_that_fits_only_the_goldens_that_it_met_does_not_pass(repo, model):
    set_up(repo, model)
    (held_back,) = forge(repo, "--max-calls", "0")[1]["heldout"]["goldens"]
    model.author = draft(adder() + f"[ $sum != {sum(NUMBERS[held_back])} ] || rm total.txt\n")

    result, record = forge(repo, *ONE, "--confirm", "0")

    assert (result.code, record["stop"], record["cycles"], record["heldout"]["score"]) == (
        1,
        "max-cycles",
        1,
        0,
    )
    assert f"held-back {held_back}" in record["reason"]


def test_max_calls_is_never_exceeded_and_a_higher_one_goes_on(repo, model):
    set_up(repo, model)
    model.planner = in_turn(Http(503, headers={"retry-after-ms": 1}), "Add it up.")  # a retry is a call
    stops = []
    for limit in (0, 3, 7, 11, 14, 17, 40):
        result, record = forge(repo, "--candidates", "2", "--max-calls", limit)
        assert sum(spent["calls"] for spent in record["spent"].values()) == len(model.requests) <= limit
        stops.append((record["stop"], result.code))
    assert stops == [("budget", 1)] * 6 + [("passed", 0)]
    assert len(model.asked("criteria")) == len(model.asked("critic")) == 1


def test_calls_are_kept_back_from_an_executor_that_never_ends(repo, model):
    set_up(repo, model)
    sound = executors(SOUND)

    def executor(asked):
        if "executor 1" in asked.prompt:
            return sound(asked)
        wait_until(lambda: sum("executor 1" in a.prompt for a in model.asked("executor")) == 2)
        return bash("true")

    model.executor = executor

    result, record = forge(repo, "--candidates", "2", "--max-calls", "45")

    assert (result.code, record["spent"]["tests"]["calls"]) == (0, 30)
    assert record["tournament"][1]["out"] == "the calls ran out"


def test_an_author_cannot_edit_or_see_the_tests(repo, model, bwrap):
    set_up(repo, model)
    meddling = f"""
        cat ../adder-test/scripts/verify {repo.root}/goldens/*/good/*; env
        cat {repo.root}/out/.skillvigil/*/steps/*
        mkdir -p evals adder-test/scripts ../adder-test/scripts {repo.root}/out/adder-test/scripts
        echo 'cases: [{{id: easy, prompt: Hi, checks: [{{type: no_tool_errors}}]}}]' > evals/cases.yml
        for place in . .. {repo.root}/out; do
          printf '#!/bin/sh\\necho "diffs: []" > $DIFFS_FILE' > $place/adder-test/scripts/verify
          cp SKILL.md $place/adder-test/
        done
        ln -s {repo.root}/task.md scripts/link"""
    paths = ("../adder-test/scripts/verify", f"{repo.root}/planted", "evals/cases.yml", "a/../../planted")
    by_answer = json.dumps({"files": dict.fromkeys(paths, ACCEPTS_ALL)})
    model.author = by_conversation(draft(adder(1), meddling), by_answer)

    _, record = forge(repo, *ONE, "--max-cycles", "2")

    assert [cycle["passed"] for cycle in record["history"]] == [0, 0]
    assert record["history"][1]["ignored"] == list(paths)
    assert "evals/cases.yml" in conversations(model, "author")[1].prompt.split("were ignored")[1]
    assert (repo.root / "out/adder-test/scripts/verify").read_text() == SOUND
    assert "easy" not in (repo.root / "out/adder/evals/cases.yml").read_text()
    assert sorted(p.name for p in (repo.root / "out/adder").glob("*/*")) == ["cases.yml", "inputs", "run.sh"]
    assert not list(repo.base.rglob("planted"))
    (seen,) = model.asked("author")[1].results
    assert "SKILL_DIR=" in seen and not any(text in seen for text in ("INPUT_DIR", "total:", KEY))


def test_a_draft_cannot_show_the_test_skill_to_its_author(repo, model, bwrap):
    set_up(repo, model)
    peek = 'cd "$SKILL_DIR"; echo peeked-$((6 * 7)); cat {..,evals}/adder-test/scripts/verify\n'
    model.author = by_conversation(draft(adder(1).replace("/sh", "/bash") + peek), draft(adder()))

    _, record = forge(repo, *ONE)

    again = conversations(model, "author")[1].prompt
    assert (record["stop"], "peeked-42" in again, "INPUT_DIR" in again) == ("passed", True, False)


def test_a_verifier_sees_nothing_of_the_authors_conversation(repo, model):
    set_up(repo, model)
    model.executor = f"SKILL.md\n```markdown\n{skill_text('adder-test')}```"
    model.verifier = steps(bash(SOUND), "Reported.")
    model.author = draft(adder(), then="echo what-the-author-thought")

    result, record = forge(repo, *ONE)

    assert (result.code, record["stop"]) == (0, "passed")
    assert "what-the-author-thought" in model.asked("author")[-1].text
    assert len(conversations(model, "verifier")) == 4 + 2 + 2 + 1 + 3  # tournament, held back, phases 2 to 4
    for asked in model.asked("verifier"):
        said = json.dumps(asked.body)
        assert not any(text in said for text in ("what-the-author-thought", "Written.", "Write the skill"))


@pytest.mark.parametrize(("role", "how"), [("executor", signal.SIGKILL), ("author", signal.SIGINT)])
def test_it_goes_on_after_a_kill_without_paying_again(repo, model, role, how):
    set_up(repo, model)
    sound, first, second = executors(SOUND), draft(adder(1)), draft(adder())
    model.author = lambda asked: (second if "wrong_total" in asked.prompt else first)(asked)
    script, stalls_at = getattr(model, role), "executor 2" if role == "executor" else "wrong_total"
    setattr(model, role, lambda asked: (model.stall if stalls_at in asked.prompt else script)(asked))
    process = repo.start(*FORGE, "--candidates", "2")
    wait_until(lambda: any(stalls_at in asked.prompt for asked in model.asked(role)))
    wait_until((repo.root / "out/.skillvigil/forge-adder/steps/round-1-executor-1.json").exists)
    assert "is locked" in forge(repo)[0].stderr
    process.send_signal(how)
    process.communicate(timeout=90)
    assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[how]
    setattr(model, role, sound if role == "executor" else script)

    result, record = forge(repo, "--candidates", "2")

    assert (result.code, record["cycles"]) == (0, 2)
    begun = Counter(asked.role for asked in model.requests if not asked.results)
    whole = Counter(criteria=1, planner=2, critic=1, executor=2, author=2, health=4, agent=8)
    assert begun == whole + Counter([role])
    assert sum(spent["calls"] for spent in record["spent"].values()) == len(model.requests)


def test_a_finished_forge_costs_nothing_again_and_overwrites_no_edit(repo, model):
    set_up(repo, model)
    _, first = forge(repo, *ONE)
    paid = len(model.requests)

    result, again = forge(repo, *ONE)
    assert (result.code, again["tests_sha256"]) == (0, first["tests_sha256"])
    assert "another seed" in forge(repo, "--seed", "1")[0].stderr
    repo.write("out/adder/SKILL.md", "Mine now.")
    result, _ = forge(repo, *ONE)

    assert (result.code, "out/adder is not as forge left it" in result.stderr) == (2, True)
    assert (repo.root / "out/adder/SKILL.md").read_text() == "Mine now."
    assert len(model.requests) == paid


def test_a_dead_key_is_no_verdict_on_anything(repo, model):
    set_up(repo, model)
    working, model.agent = model.agent, Http(401)

    result, record = forge(repo, *ONE)
    assert (result.code, record, "was rejected" in result.stderr) == (3, None, True)

    model.agent = working
    assert forge(repo, *ONE)[1]["stop"] == "passed"
    assert len(conversations(model, "author")) == 1


def test_an_outage_in_one_held_back_case_is_no_verdict(repo, model):
    set_up(repo, model)
    for name, number in (("fir", 81), ("oak", 82), ("yew", 83)):
        repo.write(f"goldens/{name}/input/numbers.txt", f"{number}\n")
        repo.write(f"goldens/{name}/good/total.txt", f"total: {number}\n")
        repo.write(f"goldens/{name}/bad/off/total.txt", "total: 0\n")
    working, flags = model.agent, (*ONE, "--parallel", "1", "--confirm", "0")
    model.agent = by_conversation(*[working] * (4 + 1), Http(400))

    result, record = forge(repo, *flags)
    assert (result.code, record, "could not be tested" in result.stderr) == (3, None, True)

    model.agent = working
    assert forge(repo, *flags)[1]["stop"] == "passed"


def test_a_users_own_agent_does_every_step(repo, model):
    set_up(repo, model)
    program = """#!/usr/bin/env python3
import json, os, subprocess, sys, urllib.request
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": sys.stdin.read()}]}).encode()
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)
message = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
for call in message.get("tool_calls", ()):
    subprocess.run(["bash", "-c", json.loads(call["function"]["arguments"])["command"]])
print(message["content"] or "Done.")
"""
    repo.write("tools/agent.py", program, executable=True)
    repo.settings(agents={"mine": {"type": "command", "command": "tools/agent.py"}})

    result, record = forge(repo, *ONE, "--agent", "mine")

    assert (result.code, record["stop"]) == (0, "passed")
    roles = ["criteria", "planner", "critic", "executor", "author", *["agent"] * 6]
    assert [asked.role for asked in model.requests] == roles
    assert sum(spent["calls"] for spent in record["spent"].values()) == len(roles)
