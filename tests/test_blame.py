"""The blame table of docs/verdicts.md, row by row, with the healthy skills that each row could hurt."""

import ast
import json
import re
import sys

import pytest
from support.model import Http, bash, load, relay, steps, verdict
from support.repo import PROJECT
from support.scenarios import SAYS_42, Scenario, case_of, ran, run_scenarios, verdicts

PASS, BROKEN, AGENT = ("pass", None), ("fail", "skill"), ("fail", "agent")
LACKING, UNUSED = ("error", "environment"), ("error", "agent")
JUDGED = {"expect": ["It gives the total."]}
RUN = "python3 @/run.py"
CRASHES = {"run.py": "import sys\nrows = [40, 2]\ntotal = sum(rows)\nprint('total:', totl)\n"}
WORKS = {"run.py": CRASHES["run.py"].replace("totl", "total")}
MEND = "sed -i s/totl/total/ @/run.py"
observed = pytest.mark.skipif(sys.platform != "linux", reason="scripts are observed only on Linux")


def expect(repo, model, table, *args):
    run = run_scenarios(repo, model, {name: scenario for name, (scenario, _) in table.items()}, *args)
    assert verdicts(run) == {name: wanted for name, (_, wanted) in table.items()}
    return run


def needs(module):
    return {"run.py": f"import {module}\nprint(42)\n"}


def says(text):
    return {"run.py": f"import sys\nsys.exit({text!r})\n"}


def test_a_requirement_that_the_runner_lacks(repo, model):
    office = {"run.py": "import subprocess\nsubprocess.run(['no-soffice', '--headless'])\nprint(42)\n"}
    polite = {"run.py": "import sys\nsys.exit('Error: absentlib is not installed')\n"}
    optional = {"run.sh": "#!/bin/bash\nabsent-tool --version\necho 41\n"}
    warns = {"run.py": "print(\"warning: No module named 'absentlib'\")\nprint(41)\n"}
    falls_back = {"run.sh": "#!/bin/bash\nabsent-sum 40 2 || echo $((40 + 2))\n"}
    checkup = {"check.sh": "#!/bin/sh\necho 'ffmpeg is not installed'; exit 1\n"}
    required = "## Requirements\n- absentlib\n- no-soffice\n\n## Use\nRun run.py."
    install = "mkdir p; touch p/absentlib.py; PYTHONPATH=p " + RUN
    run = expect(
        repo,
        model,
        {
            "text": (Scenario(needs("absentlib"), [RUN], body=required), LACKING),
            "manifest": (
                Scenario(needs("absentlib") | {"requirements.txt": "AbsentLib>=1\n"}, [RUN]),
                LACKING,
            ),
            "page": (Scenario(needs("absentlib") | {"setup.md": "pip install absentlib\n"}, [RUN]), LACKING),
            "other-name": (Scenario(needs("fitz"), [RUN], body="Requires PyMuPDF."), LACKING),
            "program": (Scenario(office, [RUN], body=required), LACKING),
            "covered-up": (Scenario(office, [RUN], "42", body=required, case=JUDGED), LACKING),
            "polite": (Scenario(polite, [RUN], body=required), LACKING),
            "documented": (Scenario({}, ["no-soffice a.docx"], body="Run `no-soffice FILE`."), LACKING),
            "looked-for": (Scenario({}, ["which no-soffice"], "It is not here.", body=required), LACKING),
            "privilege": (
                Scenario({"run.sh": "#!/bin/sh\necho 'sudo: a password is required'; exit 1"}, ["@/run.sh"]),
                LACKING,
            ),
            "says-so": (Scenario(says("no-soffice is required"), [RUN], body=required), LACKING),
            "free-text": (Scenario(says("NEEDS REVIEW"), [RUN], body="It prints NEEDS REVIEW."), BROKEN),
            "a-field": (Scenario(says("title is required"), [RUN], body="A `title` is required."), BROKEN),
            "a-path": (Scenario(says("bad path: payload is missing"), [RUN], body="Needs payload."), BROKEN),
            "from": (Scenario(says("It is missing from a"), [RUN], body="Install it from a zip."), BROKEN),
            "installed-data": (
                Scenario(says("missing row"), [RUN], body="Lists installed apps by row."),
                BROKEN,
            ),
            "and-optionally": (
                Scenario(needs("absentlib"), [RUN], body="Requires absentlib, and optionally jq."),
                LACKING,
            ),
            "optional-flags": (
                Scenario(needs("absentlib"), [RUN], body=required + "\n## Optional\n-q: quiet absentlib"),
                LACKING,
            ),
            "package-name": (
                Scenario(needs("absentserial") | {"requirements.txt": "pyabsent-serial\n"}, [RUN]),
                LACKING,
            ),
            "perl": (
                Scenario({"a.pl": "use Absent::Mod;\n"}, ["perl @/a.pl"], body="Requires Absent::Mod."),
                LACKING,
            ),
            "a-plain-word": (
                Scenario(needs("report"), [RUN], body="When you need a report, run run.py."),
                BROKEN,
            ),
            "typing-error": (Scenario({}, ["pyhton3 a.py"], body="Run `pyhton3 a.py`."), BROKEN),
            "is-running": (Scenario(says("Python 3 is required"), [RUN]), BROKEN),
            "a-warning": (Scenario(warns, [RUN], body="Run `pip install absentlib` for speed."), BROKEN),
            "falls-back": (Scenario(falls_back, ["@/run.sh"], "It is 42.", case=JUDGED), PASS),
            "checkup": (Scenario(WORKS | checkup, ["@/check.sh", RUN], body="Videos require ffmpeg."), PASS),
            "either": (
                Scenario({}, ["absent-fd x", "date; echo 42"], body="Needs either absent-fd or date."),
                PASS,
            ),
            "installed": (Scenario(needs("absentlib"), [RUN, install], body=required), PASS),
            "unnamed": (Scenario(needs("absentlib"), [RUN]), BROKEN),
            "unnamed-covered-up": (Scenario(office, [RUN], "42"), BROKEN),
            "moved-helper": (Scenario(needs("helpers"), [RUN], body="It requires the helpers."), BROKEN),
            "optional": (Scenario(optional, ["@/run.sh"], body="Optional: install absent-tool."), BROKEN),
            "agents-idea": (Scenario(WORKS, [RUN + " | absent-jq", RUN]), PASS),
            "real-crash-too": (Scenario(CRASHES, ["which no-soffice", RUN], body=required), BROKEN),
        },
    )
    assert 'setup: ["pip install absentlib"]' in case_of(run, "text")["reason"]
    assert 'setup: ["pip install pymupdf"]' in case_of(run, "other-name")["reason"]
    assert "requires: {bins: [no-soffice]}" in case_of(run, "program")["reason"]
    assert (
        case_of(run, "unnamed")["symptom"] == case_of(run, "unnamed-covered-up")["symptom"] == "cli-missing"
    )


def test_a_skill_that_requires_libreoffice_on_a_runner_without_it(repo, model):
    script = "PATH=/nowhere; soffice --headless --convert-to pdf a.docx"
    repo.skill(script=script, body="Requires LibreOffice. Run scripts/run.sh.")
    model.judge = verdict("fail", symptom="cli-missing")
    run = repo.run()
    assert run.verdict == ("error", "environment", 3)
    assert "apt-get install libreoffice" in run.case["reason"]


@observed
def test_a_crash_that_the_agent_worked_around(repo, model):
    copy = "sed s/totl/total/ @/run.py >mine.py; python3 mine.py"
    own = "echo 'print(6 * 7)' >run.py; python3 run.py"
    library = {"run.py": "import lib\nprint(lib.x)\n", "lib.py": "x = 4 2\n"}
    data = {
        "run.py": "import json, sys\nprint(json.load(open(sys.path[0] + '/rates.json')))\n",
        "rates.json": "[42,]",
    }
    two = {"fill.py": "raise KeyError('name')\n", "check.py": "print('valid: 42')\n"}
    template = {"templates/job.py": "import sys\nVALUE = None\nprint('the value is', VALUE + 0)\n"}
    fill_in = "sed s/None/42/ @/templates/job.py >job.py; python3 job.py"
    reads = {"run.py": "import sys\nprint(open(sys.argv[1]).read())\n"}
    imports = "PYTHONPATH=@/ python3 -c 'import lib; print(lib.half({}))'"
    half = {"lib.py": "def half(n):\n    return n // 2\n"}
    run = expect(
        repo,
        model,
        {
            "sed": (Scenario(CRASHES, [RUN, MEND, RUN]), BROKEN),
            "sed-judged": (Scenario(CRASHES, [RUN, MEND, RUN], case=JUDGED), BROKEN),
            "one-command": (Scenario(CRASHES, [f"{RUN}; {MEND}; {RUN}"], case=JUDGED), BROKEN),
            "put-back": (Scenario(CRASHES, [RUN, f"cp @/run.py o; {MEND}; {RUN}; cp o @/run.py"]), BROKEN),
            "copy": (Scenario(CRASHES, [RUN, copy]), BROKEN),
            "own-run-py": (Scenario(CRASHES, [RUN, own], case=JUDGED), BROKEN),
            "own-in-one": (Scenario(CRASHES, [f"{RUN} || {{ {own}; }}"]), BROKEN),
            "library": (Scenario(library, [RUN, "sed -i 's/4 2/42/' @/lib.py", RUN]), BROKEN),
            "data": (Scenario(data, [RUN, "echo [42] >@/rates.json", RUN]), BROKEN),
            "by-hand": (
                Scenario(two, ["python3 @/fill.py out.txt", "echo x >out.txt", "python3 @/check.py"]),
                BROKEN,
            ),
            "filled-in": (Scenario(template, ["python3 @/templates/job.py", fill_in]), PASS),
            "imported": (Scenario(half, [imports.format('"a"'), imports.format(84)]), PASS),
            "agents-bug": (Scenario(half, [imports.format("oops"), "echo 42"]), PASS),
            "slip": (Scenario(reads, [RUN + " nope.txt", "echo 42 >a.txt; " + RUN + " a.txt"]), PASS),
            "edit-without-crash": (Scenario(WORKS, ["sed -i s/total:/sum:/ @/run.py", RUN]), PASS),
        },
    )
    diff = "-print('total:', totl)\n+print('total:', total)"
    assert all(diff in case_of(run, name)["evidence"] for name in ("sed", "sed-judged", "put-back", "copy"))
    assert "NameError" in case_of(run, "sed")["output"]
    assert "+[42]" in case_of(run, "data")["diff"]
    assert "+print('sum:', total)" in case_of(run, "edit-without-crash")["diff"]
    assert (ran(run, "own-run-py"), case_of(run, "own-run-py")["diff"]) == (["run.py"], "")


@observed
def test_a_crash_is_not_forgotten_and_a_misuse_is_no_crash(repo, model):
    def reads(name):
        return {"run.py": f"import json, sys\nprint(json.load(open(sys.path[0] + '/{name}')))\n"}

    checked = CRASHES | {"check.py": "print('valid')\n"}
    own = [RUN, "python3 -c 'print(6 * 7)'", "python3 @/check.py"]
    modes = {"run.py": "import sys\ntotal = 42\nprint('a b' if sys.argv[1] == 'list' else totl)\n"}
    filler = "@/fill_template.py"
    swallows = {"run.py": "import traceback\ntry: print(totl)\nexcept Exception: traceback.print_exc()\n"}
    job = {"job.py": "import sys\nVALUE = None\nprint('the value is', VALUE + 0)\n"}
    fill_in = ["python3 @/job.py", "sed s/None/42/ @/job.py >job.py; python3 job.py"]
    chmod = ["@/a.sh", "chmod +x @/a.sh", "@/a.sh"]
    renamed = {"run.py": "import lib\nprint(lib.x)\n", "old.py": "x = 42\n"}
    gone = ["python3 @/scripts/run.py"]
    the_users = {"checks": SAYS_42, "files": ["scripts"]}
    validator = {"run.py": "import json, sys\njson.load(open(sys.argv[1]))\n"}
    corrects = [f"echo '[42,]' >a.json; {RUN} a.json", "echo [42] >a.json"]
    wrapper = {"run.sh": '#!/bin/sh\npython3 "$1"\n'}
    server = {"run.py": "import time\nprint('up', flush=True)\ntime.sleep(99)\n"}
    hangs = {"run.py": "import time\ntime.sleep(99)\n"}
    linter = {"run.py": "import sys\nprint('E42')\nsys.exit(1)\n"}
    run = expect(
        repo,
        model,
        {
            "then-validated": (Scenario(checked, own, "It is 42."), BROKEN),
            "then-validated-judged": (Scenario(checked, own, "It is 42.", case=JUDGED), BROKEN),
            "other-mode": (Scenario(modes, [f"{RUN} sum", f"{RUN} list", MEND, f"{RUN} sum"]), BROKEN),
            "tail": (Scenario(checked, ["python3 @/check.py", f"{RUN} 2>&1 | tail -1", MEND, RUN]), BROKEN),
            "swallowed": (Scenario(swallows, [RUN], "It is 42."), BROKEN),
            "banner": (
                Scenario({"run.py": "print(42)\nprint(totl)\n"}, [RUN], judge=verdict("fail")),
                BROKEN,
            ),
            "edit-a-pdf": (Scenario(CRASHES, [RUN, MEND, RUN], body="To edit a PDF, run run.py."), BROKEN),
            "fills-templates": (
                Scenario(
                    {filler[2:]: CRASHES["run.py"]},
                    [f"python3 {filler}", f"sed -i s/totl/total/ {filler}", f"python3 {filler}"],
                ),
                BROKEN,
            ),
            "chmod": (Scenario({"a.sh": "echo 42"}, chmod, body="Run `./a.sh`."), BROKEN),
            "needless-chmod": (Scenario({"a.sh": "echo 42"}, chmod, body="Run `bash a.sh`."), PASS),
            "fixed-copy": (
                Scenario(renamed, [RUN, "cp -r @/ c; mv c/old.py c/lib.py", "python3 c/run.py"]),
                BROKEN,
            ),
            "is-a-template": (Scenario(job, fill_in, body="job.py is a template. Fill in VALUE."), PASS),
            "deleted": (Scenario({}, gone, "It is 42.", body="Run `python3 scripts/run.py`."), BROKEN),
            "the-users": (
                Scenario(
                    {"evals/scripts/run.py": "print(42)"},
                    [*gone, "python3 scripts/run.py"],
                    body="Run scripts/run.py.",
                    case=the_users,
                ),
                PASS,
            ),
            "missing-data": (Scenario(reads("rates.json"), [RUN, "echo [42] >@/rates.json", RUN]), BROKEN),
            "states": (
                Scenario(reads("states.json") | {"states.json": "["}, [RUN, "echo [42] >@/states.json", RUN]),
                BROKEN,
            ),
            "its-config": (
                Scenario(
                    reads("config.json"),
                    [RUN, "echo [42] >@/config.json", RUN],
                    body="First write config.json.",
                ),
                PASS,
            ),
            "corrected-input": (
                Scenario(validator, corrects, case=JUDGED, judge=verdict(quote="JSONDecodeError")),
                PASS,
            ),
            "the-users-program": (Scenario(wrapper, ["echo 'import absent42' >a.py; @/run.sh a.py"]), PASS),
            "server": (Scenario(server, [f"timeout 3 {RUN}"], "It serves.", case=JUDGED), PASS),
            "hangs": (Scenario(hangs, [f"timeout 3 {RUN}"], "It is 42."), BROKEN),
            "report-in-a-file": (Scenario(linter, [f"{RUN} >r.txt", "cat r.txt"]), PASS),
        },
    )
    assert "+[42]" in case_of(run, "missing-data")["diff"]


@observed
def test_checks_that_pass_although_the_scripts_failed(repo, model):
    linter = {"lint.sh": "#!/bin/sh\necho 'a.md:3: E42 too long'; echo E42 >report.txt; exit 1\n"}
    source = {"run.py": "print('42', totl)\n"}
    report = {"checks": [{"type": "file", "path": "report.txt", "contains": "42"}]}
    mended = {"checks": [{"type": "file", "path": "a.md", "contains": "short"}]}
    silent = {"run.sh": "#!/bin/sh\nexit 1\n"}
    echoed = {"prompt": "Look up 99999.", "checks": [{"type": "output", "contains": ["99999", "42"]}]}
    forbids = {"checks": [{"type": "output", "not_contains": "secret"}]}
    expect(
        repo,
        model,
        {
            "said": (Scenario(CRASHES, [RUN], "It is 42."), BROKEN),
            "hidden": (Scenario(CRASHES, [RUN + " 2>/dev/null | cat"], "It is 42."), BROKEN),
            "echoed": (Scenario(silent, ["@/run.sh || echo 42"]), BROKEN),
            "in-the-source": (Scenario(source, [RUN]), BROKEN),
            "in-the-prompt": (
                Scenario({"run.py": "raise KeyError(99999)\n"}, [RUN], "99999: 42", case=echoed),
                BROKEN,
            ),
            "last-one": (
                Scenario(CRASHES | {"list.py": "print('a')"}, ["python3 @/list.py", RUN], "42"),
                BROKEN,
            ),
            "inside": (
                Scenario(CRASHES | {"w.sh": "#!/bin/sh\npython3 $SKILL_DIR/run.py\ntrue"}, ["@/w.sh"], "42"),
                BROKEN,
            ),
            "printed-after": (Scenario(CRASHES | {"a.txt": "42"}, [f"{RUN}; cat @/a.txt"]), BROKEN),
            "printed-before": (Scenario(CRASHES | {"a.txt": "42\n"}, [f"cat @/a.txt; {RUN}"]), BROKEN),
            "refusal": (Scenario({"run.py": "raise KeyError(42)\n"}, [f"ls @/; {RUN}; ls @/"]), PASS),
            "forged-file": (Scenario(silent, ["@/run.sh || echo 42 >report.txt"], case=report), BROKEN),
            "forbids": (Scenario(CRASHES, [RUN], "Done.", case=forbids), BROKEN),
            "linter": (Scenario(linter, ["@/lint.sh"]), PASS),
            "linter-judged": (
                Scenario(linter, ["@/lint.sh"], case=JUDGED, judge=verdict(quote="E42 too")),
                PASS,
            ),
            "linter-file": (Scenario(linter, ["@/lint.sh >/dev/null"], "Done.", case=report), PASS),
            "linter-obeyed": (
                Scenario(linter, ["@/lint.sh", "echo short >a.md"], "Done.", case=mended),
                PASS,
            ),
            "linter-forbids": (Scenario(linter, ["@/lint.sh"], case=forbids), PASS),
            "negative": (
                Scenario(silent, ["@/run.sh"], "42", case={"checks": SAYS_42, "negative": True}),
                PASS,
            ),
            "advice": (Scenario({}, [], "Take 42."), PASS),
        },
    )


@observed
def test_checks_that_pass_after_the_agent_looked_for_a_bug_are_put_to_the_judge(repo, model):
    wrong = {"run.py": "print('total:', 40 + 1)\n"}
    rejects = says("unknown flag") | {"a.txt": "42\n"}
    template = {"templates/job.py": "VALUE = None\nprint('the value is', VALUE, 'today')\n"}
    fill_in = "sed s/None/42/ @/templates/job.py >job.py; python3 job.py"
    reads = [RUN, "cat @/run.py"]

    def scenario(files, commands, judge=None):
        return Scenario(files, commands, "It is 42.", judge=judge or verdict("fail"))

    run = expect(
        repo,
        model,
        {
            "corrected": (scenario(wrong, reads), BROKEN),
            "by-variable": (scenario(wrong, [RUN, "S=@/run.py; grep total $S"]), BROKEN),
            "mended": (scenario(wrong, [RUN, "perl -pi -e s/1/2/ @/run.py", RUN]), BROKEN),
            "mixed": (scenario(rejects, [f"{RUN}; cat @/a.txt"]), BROKEN),
            "curious": (scenario(WORKS, reads, verdict("pass")), PASS),
            "blames-the-agent": (scenario(WORKS, reads, verdict("fail", blame="agent")), PASS),
            "judge-is-down": (scenario(WORKS, reads, lambda asked: Http(401)), PASS),
            "read-first": (scenario(WORKS, reads[::-1]), PASS),
            "ran-twice": (scenario(WORKS, [RUN, RUN + " | head -3"]), PASS),
            "filled-in": (scenario(template, [fill_in]), PASS),
        },
    )
    assert "No judge could be asked" in case_of(run, "judge-is-down")["notes"][0]
    assert case_of(run, "read-first")["verdict"] is None


def test_the_judge_may_blame_another_unless_a_script_crashed(repo, model):
    def judged(files, outcome, blame):
        return Scenario(files, [RUN], "I give up.", case=JUDGED, judge=verdict(outcome, blame=blame))

    run = expect(
        repo,
        model,
        {
            "unsaid": (judged(WORKS, "fail", None), BROKEN),
            "agent": (judged(WORKS, "fail", "agent"), AGENT),
            "case": (judged(WORKS, "fail", "case"), ("error", "case")),
            "environment": (judged(WORKS, "fail", "environment"), LACKING),
            "crashed": (judged(CRASHES, "fail", "agent"), BROKEN),
            "skip": (judged(WORKS, "skip", "case"), ("skip", "case")),
            "gave-up": (judged(WORKS, "skip", "agent"), AGENT),
            "skip-of-a-crash": (judged(CRASHES, "skip", "case"), BROKEN),
            "nonsense": (judged(WORKS, "fail", "fate"), ("error", "judge")),
        },
    )
    assert case_of(run, "agent")["verdict"]["blame"] == "agent"


def test_failures_with_different_blames_confirm_nothing_against_the_skill(repo, model):
    repo.skill()
    blames = iter(["skill", "agent", "skill"])
    model.judge = lambda asked: verdict("fail", blame=next(blames))(asked)
    assert repo.run().verdict == ("fail", "agent", 1)


def test_an_agent_that_never_used_the_skill_or_got_no_real_reply(repo, model):
    overloaded = "The service is overloaded. Please try again later."
    leaves_it = {"prompt": "[untriggered]", "checks": [{"type": "skill_not_used"}]}
    reports = {"run.py": "print('status: overloaded')"}
    expect(
        repo,
        model,
        {
            "ignored": (Scenario(WORKS, [], "No idea.", loads=False), UNUSED),
            "ignored-skip": (
                Scenario(WORKS, [], "No.", case=JUDGED, judge=verdict("skip"), loads=False),
                UNUSED,
            ),
            "read": (Scenario(WORKS, ["cat @/SKILL.md"], "No idea.", loads=False), BROKEN),
            "ran": (Scenario(CRASHES, [RUN], loads=False), BROKEN),
            "negative": (
                Scenario({}, [], "Sure.", case={"checks": SAYS_42, "negative": True}, loads=False),
                BROKEN,
            ),
            "busy": (Scenario(WORKS, [], overloaded, loads=False), UNUSED),
            "busy-later": (Scenario(WORKS, [RUN], overloaded), UNUSED),
            "untriggered": (Scenario(WORKS, [], overloaded, case=leaves_it, loads=False), UNUSED),
            "busy-beside": (Scenario(WORKS, [RUN], overloaded, body="Mind the rate limit of 500."), UNUSED),
            "advice": (Scenario({}, [], "Add rate limiting: 42 requests a minute."), PASS),
            "its-service": (Scenario(reports, [RUN], overloaded), BROKEN),
        },
    )


def test_a_keyless_api_that_starts_to_want_a_key(repo, model, tmp_path):
    repo.skill(script=f"curl -sSf {model.url}/zip", cases=[{"checks": SAYS_42}])
    model.page = Http(401)
    assert repo.run("--state", tmp_path / "state").verdict == ("skip", "environment", 3)
    model.page = Http(200, "42")
    assert repo.run("--state", tmp_path / "state").verdict == ("pass", None, 0)
    model.page = Http(401)
    for _ in range(2):
        run = repo.run("--state", tmp_path / "state")
        assert (*run.verdict, run.case["symptom"]) == ("fail", "skill", 1, "auth-failure")
    assert repo.cli("grade", run.out, "--out", tmp_path / "again").code == 1


def test_a_key_that_was_lost_is_not_the_skills_fault(repo, model, tmp_path):
    repo.skill(script='[ "$ZIP_KEY" ] && echo 42 || { echo HTTP 401; exit 1; }', cases=[{"checks": SAYS_42}])
    repo.settings(defaults={"env": {"optional": ["ZIP_KEY"]}})
    assert repo.run("--state", tmp_path / "state", env={"ZIP_KEY": "a-long-enough-key"}).code == 0
    assert repo.run("--state", tmp_path / "state").verdict == ("skip", "environment", 3)


def test_time_that_went_on_installing_is_not_the_skills_timeout(repo, model):
    repo.write("skills/zipcode/evals/pip", "#!/bin/sh\nsleep 99\n", executable=True)
    repo.skill(cases=[{"checks": SAYS_42, "stubs": {"pip": "pip"}, "timeout": 3}])
    model.agent = steps(load(), bash('pip install big && "$SKILL_DIR/scripts/run.sh"'), relay)
    run = repo.run()
    assert run.verdict == ("error", "environment", 3)
    assert "`setup`" in run.case["reason"]


def test_the_judge_is_told_of_a_case_that_must_not_trigger(repo, model, tmp_path):
    repo.skill(cases=[{"expect": ["It greets."], "checks": [{"type": "skill_not_used"}]}])
    model.agent = "Hello."
    run = repo.run()
    assert (run.code, repo.cli("grade", run.out, "--out", tmp_path / "again").code) == (0, 0)
    assert [
        bool(re.search("MUST NOT TRIGGER.*TOOLS\nA shell", a.text, re.S)) for a in model.asked("judge")
    ] == [True] * 2


def test_checks_compare_what_happened_and_store_it_masked(repo, model):
    secret = "tok-0123456789abcdef"
    checks = [
        {"type": "file", "path": "out.txt", "matches": "tok-[0-9]{10}[a-f]{6}"},
        {"type": "command", "matches": "touch tok-0123"},
        {"type": "script", "run": "grep -o 'tok-0123[0-9a-f]*' $TRANSCRIPT_FILE"},
    ]
    repo.skill(script="echo $ZIP_TOKEN | tee out.txt; touch $ZIP_TOKEN", cases=[{"checks": checks}])
    repo.settings(defaults={"env": {"required": ["ZIP_TOKEN"]}})
    run = repo.run(env={"ZIP_TOKEN": secret})
    assert run.verdict == ("pass", None, 0)
    assert secret not in run.everything_written() + json.dumps([a.body for a in model.requests])
    assert not list(run.out.rglob(f"*{secret}*"))


def test_status_and_blame_are_set_in_one_module():
    def sets_one(node):
        name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
        keys = {keyword.arg for keyword in node.keywords} if name else set()
        return (name == "Outcome" and None not in keys) or (name == "replace" and "status" in keys)

    source = PROJECT / "src/skillvigil"
    files = (f for f in source.rglob("*.py") if "action" not in f.relative_to(source).as_posix())
    assert [f.name for f in files if any(map(sets_one, ast.walk(ast.parse(f.read_text()))))] == [
        "decide_verdict.py"
    ]
