"""Every row of "From trial to status", through the CLI."""

import socket

import pytest
from support.model import Call, Cut, Http, bash, in_turn, load, relay, steps, verdict

RUN = bash('"$SKILL_DIR/scripts/run.sh"')
FINDS = [{"checks": [{"type": "output", "contains": "06236"}]}]
NO_HOST = "echo 'curl: (6) Could not resolve host: api.example'; exit 6"
NO_KEY = "echo 'HTTP Error 401: Unauthorized'; exit 1"


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound and not listening, so nothing else can take it
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/health"


@pytest.fixture
def landmark(model):
    """Any HTTP answer, an error too, shows that the runner is online."""
    return model.url


def test_row_1_skips_start_no_agent(repo, model):
    requires = "metadata: {{openclaw: {{requires: {}}}}}".format
    for name in ("forced", "old", "login", "books", "keyless"):
        repo.skill(name)
    repo.skill("program", front=requires("{bins: [no-such-program]}"))
    repo.skill("mcp", front="allowed-tools: mcp__linear__create_issue")
    repo.write("skills/books/skill.json", {"profiles": ["action:booking"]})
    repo.write("README.md", "| ~~`old`~~ | 지원 중단 |\n| ~~`login`~~ | renamed |")
    overrides = {
        "forced": {"force_skip": True, "reason": "it pays"},
        "login": {"category_override": {"login": True}},
        "keyless": {"env_required": ["ZIP_KEY"]},
    }
    repo.write("config/skill-overrides.yml", overrides)

    run = repo.run()

    assert {name: (skill["status"], skill["reason"].split(";")[0]) for name, skill in run.skills.items()} == {
        "forced": ("skip", "it pays"),
        "old": ("skip", "deprecated"),
        "login": ("skip", "needs a login"),
        "books": ("skip", "has side effects"),
        "keyless": ("skip", "needs the variable ZIP_KEY, which is not set"),
        "program": ("skip", "needs the program no-such-program, which is not on PATH"),
        "mcp": ("skip", "needs the MCP server linear"),
    }
    assert model.requests == []
    assert run.code == 3, "an unfiltered run tested nothing for lack of a requirement"
    assert repo.run("--skill", "keyless").code == 0


@pytest.mark.parametrize(
    ("budget", "statuses", "code"),
    [
        (("--max-trials", 2), ["pass", "pass", "skip"], 0),
        (("--max-tokens", 10), ["pass", "skip", "skip"], 0),
        (("--max-trials", 0), ["skip", "skip", "skip"], 3),
    ],
)
def test_row_1_over_budget(repo, model, budget, statuses, code):
    for name in "abc":
        repo.skill(name)
    run = repo.run("--parallel", 1, *budget)
    assert ([case["status"] for case in run.cases], run.code) == (statuses, code)
    assert "over budget" in run.cases[-1]["reason"]
    assert bool(model.requests) == (code == 0)


@pytest.mark.parametrize("content", [b"---\nname: x\n---\n\xff\xfe", b"", b"\0\0\0", None])
def test_row_2_an_unreadable_skill_fails_and_stops_no_other(repo, content):
    repo.skill("healthy")
    file = repo.write("skills/bad/SKILL.md", content or b"")
    if content is None:
        file.unlink()
        file.symlink_to("gone.md")

    run = repo.run()

    assert [(s["status"], s["blame"]) for s in run.skills.values()] == [("fail", "skill"), ("pass", None)]
    assert run.skills["bad"]["cases"][0]["evidence"].startswith("skills/bad/SKILL.md")
    assert run.code == 1


@pytest.mark.parametrize(
    ("cases", "said"),
    [
        ("cases:\n  - prompt: a\n   id: b\n", "cases.yml:3: invalid YAML"),
        ("cases:\n  - prompt: a\n    files: [gone.csv]\n", "cases.yml:3: cases[0].files[0]: 'gone.csv'"),
        ("cases:\n  - prompt: a\n    checks:\n      - {type: outptu}\n", "did you mean 'output'?"),
        ("cases:\n  - prompt: a\n    checks: [{type: output}]\n", "cases.yml:3: cases[0].checks[0]: needs"),
        ("cases:\n  - prompt: a\n    checks: [{type: output, matches: '('}]\n", "not a regular expression"),
        ("cases:\n  - prompt: a\n    checks: [{type: script, run: ./gone.py}]\n", "./gone.py is neither"),
        ("cases:\n  - prompt: a\n    expcet: b\n", "cases.yml:3: cases[0]: unknown key 'expcet'"),
    ],
)
def test_row_3_a_case_that_cannot_run_costs_no_model_call(repo, model, cases, said):
    repo.skill()
    repo.write("skills/zipcode/evals/cases.yml", cases)
    run = repo.run()
    assert run.verdict == ("error", "case", 3)
    assert said in run.case["reason"]
    assert model.requests == []


@pytest.mark.parametrize(
    "check",
    [
        {"type": "script", "run": "no-such-program"},
        {"type": "script", "run": "python3 -c 'import no_such_module'"},
        {"type": "script", "run": "sleep 60", "timeout": 0.2},
        {"type": "output", "matches": "^(a|aa)+$"},
    ],
)
def test_row_3_a_check_that_breaks_down(repo, model, check):
    repo.skill(cases=[{"checks": [{"type": "output", "contains": "absent"}, check]}])
    model.agent = "a" * 200 + "!"
    assert repo.run().verdict == ("error", "case", 3)


def test_row_4_setup_failed(repo, model):
    repo.skill()
    repo.settings(setup=["echo no registry; exit 7"])
    run = repo.run()
    assert run.verdict == ("error", "environment", 3)
    assert "exited with 7: no registry" in run.case["reason"]
    assert model.requests == []


def test_row_4_the_sandbox_failed(repo, model):
    repo.skill()
    fake = repo.write(
        "../bin/bwrap", "#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1", executable=True
    )
    env = {"PATH": f"{fake.parent}:{repo.env['PATH']}"}

    demanded, fallen_back = repo.run("--sandbox", "bwrap", env=env), repo.run(env=env)

    assert demanded.verdict == ("error", "environment", 3)
    assert "no user namespaces" in demanded.case["reason"]
    assert fallen_back.verdict == ("pass", None, 0)
    assert "no user namespaces" in fallen_back.stdout
    assert "Not enforced" in (fallen_back.out / "summary.md").read_text()


def test_row_4_a_listed_service_is_down(repo, model, closed_port):
    repo.skill()
    repo.settings(skills={"zipcode": {"services": [closed_port]}})
    run = repo.run()
    assert run.verdict == ("error", "environment", 3)
    assert closed_port in run.case["reason"]
    assert model.requests == []


@pytest.mark.parametrize(
    ("then", "expected"), [(503, ("error", "environment", 3)), (200, ("fail", "skill", 1))]
)
def test_row_4_a_service_that_goes_down_during_the_trial(repo, model, then, expected):
    repo.skill(script=NO_HOST, cases=FINDS)
    repo.settings(skills={"zipcode": {"services": [model.url]}})
    model.page = in_turn(Http(200), Http(then))
    assert repo.run().verdict == expected


@pytest.mark.parametrize(
    "reply",
    [
        Http(401),
        Http(429, headers={"Retry-After": "0.01"}),
        Http(500, headers={"Retry-After": "0.01"}),
        Http(400, '{"error": {"code": "context_length_exceeded", "message": "too long"}}'),
        Http(200, "<html>a gateway's page</html>"),
        Http(200, '{"choices": []}'),
        Http(200, '{"choices": "' + "x" * 500, drip=0.2),
        Cut("The code is 06"),
        "",
    ],
    ids=["401", "429", "500", "overflow", "html", "no-choice", "drip", "cut", "silence"],
)
def test_row_5_the_provider_failed(repo, model, reply):
    repo.skill(cases=[{"checks": [{"type": "skill_not_used"}]}])
    repo.settings(retries=1, request_timeout=2)
    model.agent = reply
    assert repo.run().verdict == ("error", "agent", 3)


def test_row_5_the_provider_cannot_be_reached(repo, closed_port):
    repo.skill()
    repo.settings(retries=0)
    run = repo.run("--base-url", closed_port)
    assert run.verdict == ("error", "agent", 3)
    assert "cannot reach 127.0.0.1" in run.case["reason"]


def test_row_5_an_agent_that_never_stops_calling_tools(repo, model):
    repo.skill()
    model.agent = Call("no_such_tool", "{not json")
    run = repo.run()
    assert run.verdict == ("error", "agent", 3)
    assert "limit of 200 tool calls" in run.case["reason"]


def test_row_6_commands_used_up_the_time(repo):
    repo.skill(script="echo connecting; sleep 600")
    run = repo.run("--timeout", 5, "--confirm", 0)
    assert run.verdict == ("fail", "skill", 1)
    assert (run.case["symptom"], run.case["evidence"], run.case["exit_code"]) == (
        "timeout",
        "connecting",
        None,
    )


def test_row_6_commands_came_near_the_limit(repo):
    repo.skill(script="sleep 5.5; echo 06236", cases=[{"timeout": 6, **FINDS[0]}])
    run = repo.run("--confirm", 0)
    assert (*run.verdict, run.case["symptom"]) == ("fail", "skill", 1, "timeout")


def test_row_7_the_model_used_up_the_time(repo, model):
    repo.skill()
    model.agent = steps(load(), model.stall)
    assert repo.run("--timeout", 1).verdict == ("error", "agent", 3)


@pytest.mark.parametrize(
    ("script", "symptom"),
    [
        ("echo 99999", "wrong-output"),
        (NO_HOST, "network-error"),
        ("no-such-program", "cli-missing"),
        ("python3 -c 'import no_such_module'", "cli-missing"),
        ("seq 300; echo '{\"code\": 401}'", "wrong-output"),
        ("echo 'code 4010 is not valid'; exit 1", "wrong-output"),
    ],
)
def test_row_8_a_failed_check_is_never_overruled(repo, model, script, symptom):
    repo.skill(script=script, cases=[{"expect": "Finds it.", **FINDS[0]}])
    run = repo.run("--confirm", 0)
    assert (*run.verdict, run.case["symptom"]) == ("fail", "skill", 1, symptom)
    assert model.asked("judge") == []


@pytest.mark.parametrize(
    ("judge", "asks"),
    [
        ("I think it went well!", 2),
        ('{"reason": "fine", "evidence_quote": "06236"}', 2),
        ('{"verdict": "maybe", "reason": "", "evidence_quote": "06236"}', 2),
        (Cut(), 2),
        (verdict("pass", quote="the code is 12345"), 2),
        (verdict("fail", quote="it crashed"), 2),
        (verdict("fail", quote=" "), 2),
        (verdict("fail", quote="Run scripts/run.sh."), 2),
        (verdict("pass", quote="Find it."), 2),
        (verdict("pass", met=[True, True]), 2),
        (verdict("pass", met=[True, False, True]), 2),
        (Http(400, '{"error": {"code": "context_length_exceeded", "message": "too long"}}'), 1),
        (Http(401), 1),
        (Http(429, headers={"Retry-After": "0.01"}), 4),
        (Http(500, headers={"Retry-After": "0.01"}), 4),
        (Http(200, "x" * 500, drip=0.2), 1),
    ],
    ids=[
        *(
            "prose",
            "no-verdict",
            "odd-verdict",
            "empty-at-length",
            "invented-pass",
            "invented-fail",
            "no-quote",
        ),
        *(
            "quotes-the-skill",
            "quotes-the-prompt",
            "unanswered",
            "unmet",
            "overflow",
            "401",
            "429",
            "500",
            "drip",
        ),
    ],
)
def test_row_9_the_judge_is_at_fault(repo, model, judge, asks):
    repo.skill(cases=[{"expect": ["One.", "Two.", "Three."]}])
    repo.settings(judge_timeout=4)
    model.judge = judge
    assert repo.run().verdict == ("error", "judge", 3)
    assert len(model.asked("judge")) == asks


def test_row_9_a_second_ask_can_mend_it(repo, model):
    repo.skill()
    model.judge = in_turn(verdict(quote="invented"), verdict())
    assert repo.run().verdict == ("pass", None, 0)
    assert "evidence_quote is not in" in model.asked("judge")[1].messages[-1]["content"]


@pytest.mark.parametrize(
    ("judge", "expected", "symptom"),
    [
        (verdict("pass"), ("pass", None, 0), "success"),
        (verdict("fail", symptom="partial-success"), ("fail", "skill", 1), "partial-success"),
        (verdict("fail", symptom="success"), ("fail", "skill", 1), "wrong-output"),
        (verdict("skip", quote="", symptom="unknown"), ("skip", "case", 3), "unknown"),
        (
            lambda asked: f"Here {{is}} it:\n```json\n{verdict()(asked)}\n```\nDone.",
            ("pass", None, 0),
            "success",
        ),
        (verdict("pass", quote="Seoul \n 06236"), ("pass", None, 0), "success"),
    ],
    ids=["pass", "fail", "fail-as-success", "skip", "fenced", "whitespace"],
)
def test_row_10_the_judges_verdict(repo, model, judge, expected, symptom):
    repo.skill(script="printf 'Seoul\\t06236\\n'")
    model.judge = judge
    run = repo.run("--confirm", 0)
    assert (run.verdict, run.case["symptom"]) == (expected, symptom)


def test_row_10_checks_alone_need_no_judge(repo, model):
    repo.skill(cases=FINDS)
    assert repo.run().verdict == ("pass", None, 0)
    assert [request.role for request in model.requests] == ["health", "agent", "agent", "agent"]


def test_the_agents_own_verdict_is_only_a_hint(repo, model):
    repo.skill(script="echo 'no such invoice'; exit 1")
    model.agent = steps(load(), RUN, "That invoice does not exist.\nVERDICT: FAIL")
    model.judge = verdict("pass", quote="no such invoice")
    assert repo.run().verdict == ("pass", None, 0)


@pytest.mark.parametrize(
    ("commands", "negative", "status"),
    [
        (["$SKILL_DIR/scripts/run.sh"], False, "fail"),
        (["cd $SKILL_DIR && LANG=C bash ./scripts/run.sh | head"], False, "fail"),
        (["$SKILL_DIR/scripts/run.sh", "cat ${SKILL_DIR}/scripts/run.sh", "echo 06236"], False, "fail"),
        (["$SKILL_DIR/scripts/run.sh --help", "$SKILL_DIR/scripts/run.sh"], False, "fail"),
        (["$SKILL_DIR/scripts/run.sh"], True, "pass"),
        (["$SKILL_DIR/scripts/run.sh", "$SKILL_DIR/scripts/run.sh Seoul"], False, "pass"),
        (["cat /no/such/file"], False, "pass"),
    ],
)
def test_a_pass_cannot_rest_on_the_agents_word_when_the_scripts_failed(
    repo, model, commands, negative, status
):
    repo.skill(script="""[ -n "$1" ] || python3 -c '{}["code"]'""", cases=[{"negative": negative}])
    model.agent = steps(load(), *map(bash, commands), "The code is 06236.")
    assert repo.run("--confirm", 0).case["status"] == status


def test_a_script_that_was_deleted_cannot_be_covered_up(repo, model):
    repo.skill(script=None, body='Run `"$SKILL_DIR/scripts/run.sh"`.')
    model.agent = steps(load(), RUN, "The code is 06236.")
    assert repo.run("--confirm", 0).verdict == ("fail", "skill", 1)


def test_reading_the_skills_file_does_not_make_it_evidence(repo, model):
    repo.skill(body="Done when it prints the code.")
    model.agent = steps(bash("cat -n $SKILL_DIR/SKILL.md"), "Done.")
    model.judge = verdict(quote="it prints the code")
    assert repo.run().verdict == ("error", "judge", 3)


def test_output_that_the_skill_also_documents_is_evidence(repo, model):
    repo.skill(script="echo no such invoice", body="It prints: no such invoice")
    model.agent = steps(load(), RUN, "Not found.")
    model.judge = verdict(quote="no such invoice")
    assert repo.run().verdict == ("pass", None, 0)


@pytest.mark.parametrize(
    ("judgements", "expected", "trials"),
    [
        (["fail", "fail", "fail"], ("fail", "skill", 1), 3),
        (["fail", "pass"], ("flaky", None, 0), 2),
        (["fail", "fail", "pass"], ("flaky", None, 0), 3),
        (["fail", "down", "fail"], ("error", "judge", 3), 3),
        (["down"], ("error", "judge", 3), 1),
    ],
)
def test_confirmation(repo, model, judgements, expected, trials):
    repo.skill()
    model.judge = in_turn(*(Http(400) if said == "down" else verdict(said) for said in judgements))
    run = repo.run()
    assert (run.verdict, len(run.case["trials"])) == (expected, trials)


def test_a_failure_that_the_budget_left_unconfirmed_blames_no_skill(repo):
    repo.skill(script="echo 0", cases=FINDS)
    assert repo.run("--max-trials", 2).verdict == ("error", "environment", 3)


def test_a_case_that_passes_with_another_agent_blames_the_agent(repo, model):
    repo.skill(cases=FINDS)
    repo.settings(agents={"weak": {"model": "weak"}})
    model.agent = lambda asked: (
        steps(load(), "No idea.") if asked.body["model"] == "weak" else steps(RUN, relay)
    )(asked)
    run = repo.run("--agent", "builtin", "--agent", "weak")
    assert [(c["agent"], c["status"], c["blame"]) for c in run.cases] == [
        ("builtin", "pass", None),
        ("weak", "fail", "agent"),
    ]
    assert (run.skills["zipcode"]["blame"], run.code) == ("agent", 1)


@pytest.mark.parametrize("row", [6, 8, 10])
def test_a_network_error_on_an_offline_runner(repo, model, closed_port, row):
    script = NO_HOST.replace("exit 6", "sleep 600") if row == 6 else NO_HOST
    repo.skill(script=script, cases={6: [{"timeout": 4}], 8: FINDS, 10: None}[row])
    repo.settings(network_check=closed_port)
    model.judge = verdict("fail", symptom="network-error")
    assert repo.run().verdict == ("error", "environment", 3)


def test_in_actions_the_api_tells_whether_the_runner_is_online(repo, landmark, closed_port):
    repo.skill(script=NO_HOST, cases=FINDS)
    offline = repo.run(env={"GITHUB_ACTIONS": "true", "GITHUB_API_URL": closed_port})
    online = repo.run(env={"GITHUB_ACTIONS": "true", "GITHUB_API_URL": landmark})
    assert (offline.verdict, online.verdict) == (("error", "environment", 3), ("fail", "skill", 1))


@pytest.mark.parametrize("cases", [FINDS, None], ids=["check", "judge"])
def test_an_auth_failure_counts_only_if_a_credential_was_supplied(repo, model, cases):
    repo.skill(script=NO_KEY, cases=cases)
    repo.settings(defaults={"env": {"optional": ["ZIP_KEY"]}})
    model.judge = verdict("fail", symptom="auth-failure")
    without, supplied = repo.run(), repo.run(env={"ZIP_KEY": "an-expired-key"})
    assert (without.case["status"], without.code) == ("skip", 3)
    assert (*supplied.verdict, supplied.case["symptom"]) == ("fail", "skill", 1, "auth-failure")


def test_a_skill_has_the_status_of_its_worst_case(repo):
    wrong, unreadable = {"checks": [{"type": "output", "contains": "absent"}]}, {"files": ["gone"]}
    repo.skill("a", cases=[*FINDS, unreadable, wrong])
    repo.skill("b", cases=[*FINDS, unreadable])
    run = repo.run("--confirm", 0)
    assert [(s["status"], s["blame"]) for s in run.skills.values()] == [("fail", "skill"), ("error", "case")]


def test_half_an_emoji_in_the_judges_reply_does_not_end_the_run(repo, model):
    repo.skill()
    model.judge = verdict(reason="it works \ud83d")
    run = repo.run()
    assert (run.verdict, run.case["reason"]) == (("pass", None, 0), "it works ?")


def test_an_offline_runner_is_noticed_whatever_symptom_the_judge_names(repo, model, closed_port):
    repo.skill(script=NO_HOST)
    repo.settings(network_check=closed_port)
    model.judge = verdict("fail", symptom="wrong-output")
    assert repo.run("--confirm", 0).verdict == ("error", "environment", 3)


@pytest.mark.parametrize(("name", "status"), [("ZIP_API_KEY", "fail"), ("ZIP_REGION", "skip")])
def test_a_key_that_is_set_in_the_settings_was_supplied(repo, name, status):
    repo.skill(script=NO_KEY, cases=FINDS)
    repo.settings(defaults={"env": {"set": {name: "DEMO"}}})
    assert repo.run("--confirm", 0).case["status"] == status
