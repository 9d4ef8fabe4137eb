"""The cases of `claude plugin eval`: whose they are, what their graders mean, and what is refused."""

import json
import shutil
import subprocess

import pytest
import regex
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.clis import use_cli
from support.model import Call, bash, load, relay, steps, verdict
from support.repo import Repo

from skillvigil.planning.plan import make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection
from skillvigil.skills.cases.js_regex import translate_js_regex

ANY_ANSWER = {"type": "regex", "pattern": "."}
SCRIPT = '"$SKILL_DIR/scripts/run.sh"'


def fired(name, **more):
    pattern = rf'"skill"\s*:\s*"(?:[\w-]+:)?{name}"'
    return {"type": "tool_used", "tool": "Skill", "input_match": pattern, **more}


def markdown(fields, body=""):
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True)}---\n\n{body}\n" if fields else body


def plugin(repo, *skills, at=".", **manifest):
    repo.write(f"{at}/.claude-plugin/plugin.json", {"name": "post", **manifest})
    for name in skills:
        repo.skill(name, at=f"{at}/skills/{name}")


def case(repo, folder, *graders, prompt="Find it.", context=None, **front):
    repo.write(f"{folder}/prompt.md", markdown(front, prompt))
    for number, grader in enumerate(graders, 1):
        repo.write(f"{folder}/graders/g{number}.md", markdown(grader))
    if context:
        name = folder.rpartition("/")[2]
        repo.write(f"{folder}/case.yaml", {"schema_version": "1.1", "name": name, "context": context})


def ids_by_path(repo, *args):
    return {path: [case["id"] for case in skill["cases"]] for path, skill in repo.plan(*args).items()}


def test_each_case_goes_to_one_skill_and_none_is_merged_or_dropped(repo):
    plugin(repo, "zipcode", "flights", "bare", at="plugins/post")
    evals = "plugins/post/evals"
    case(repo, f"{evals}/by-grader", ANY_ANSWER, fired("flights", min=0, max=0), fired("zipcode"))
    case(repo, f"{evals}/flights/by-folder", ANY_ANSWER)
    case(repo, f"{evals}/by-tag", ANY_ANSWER, tags=["smoke", "flights"])
    case(repo, f"{evals}/by-command", ANY_ANSWER, prompt="/post:flights to NRT")
    case(repo, f"{evals}/by-absence", fired("zipcode", min=0, max=0))
    case(repo, f"{evals}/of-no-one", ANY_ANSWER)
    for group in ("a", "b"):
        case(repo, f"{evals}/{group}/twin", fired("zipcode"))
    repo.write(f"{evals}/zipcode/broken/case.yaml", "name: [")
    case(repo, f"{evals}/results/2026-01-01/no-case", ANY_ANSWER)
    case(repo, f"{evals}/by-tag/fixture/no-case", ANY_ANSWER)
    case(repo, "plugins/post/skills/bare/evals/its-own", ANY_ANSWER)
    plugin(repo, "zipcode", at="plugins/other")
    case(repo, "plugins/other/evals/the-only-skill", ANY_ANSWER)
    case(repo, "evals/from-above", fired("zipcode"), plugins=["../../plugins/other"])

    zipcode = ["twin", "twin-2", "by-absence", "by-grader", "broken"]
    assert ids_by_path(repo) == {
        "plugins/other/skills/zipcode": ["the-only-skill", "from-above"],
        "plugins/post/evals": ["of-no-one"],
        "plugins/post/skills/bare": ["its-own"],
        "plugins/post/skills/flights": ["by-command", "by-tag", "by-folder"],
        "plugins/post/skills/zipcode": zipcode,
    }
    repo.commit()
    assert ids_by_path(repo, "plugins/post/skills/zipcode") == {"plugins/post/skills/zipcode": zipcode}
    repo.write(f"{evals}/by-tag/graders/g1.md", markdown({"type": "regex"}, "NRT"))
    assert [*ids_by_path(repo, "--changed-since", "HEAD")] == ["plugins/post/skills/flights"]
    repo.skill("bare", at="plugins/post/skills/bare", body="Changed.")
    assert "plugins/post/evals" in ids_by_path(repo, "--changed-since", "HEAD")
    assert len(ids_by_path(repo, "--cases", evals)[evals]) == 9


def test_files_of_the_same_names_from_another_tool_are_left_with_a_warning(repo):
    repo.skill()
    repo.write("evals/task/PROMPT.md", "Build it.")
    result = repo.cli("plan")
    assert "evals/task: has no graders" in result.stderr
    assert "1 case: smoke" in result.stdout


def test_the_suite_of_a_plugin_with_no_skill_is_named_in_a_warning(repo):
    repo.skill()
    repo.write(".claude-plugin/plugin.json", "")
    case(repo, "hooks-only/evals/one", ANY_ANSWER)
    assert (
        repo.cli("plan").stderr.strip().split("; ")[0] == "Warning: hooks-only/evals: its plugin has no skill"
    )


def test_a_plugin_that_is_named_evals_is_no_suite(repo, model):
    plugin(repo, "zipcode", at="plugins/evals")
    case(repo, "plugins/evals/evals/one", {"type": "regex", "pattern": r"^06236\nskills\s*$"})
    model.agent = steps(load("zipcode"), bash(f'{SCRIPT}; ls "$SKILL_DIR/../.."'), relay)
    assert repo.run().verdict == ("pass", None, 0)


def test_a_suite_that_is_a_link_to_above_its_plugin_is_not_searched(repo):
    plugin(repo, "zipcode")
    case(repo, "real/one", ANY_ANSWER)
    (repo.root / "evals").symlink_to("..")
    result = repo.cli("plan")
    assert "is a link out of the plugin" in result.stderr
    assert "1 case: smoke" in result.stdout


def test_a_skill_that_only_a_user_may_invoke_is_named_unless_it_is_forbidden(repo):
    plugin(repo, "flights")
    repo.skill(front="disable-model-invocation: true")
    case(repo, "evals/a", fired("zipcode"))
    case(repo, "evals/zipcode/b", {"type": "tool_used", "tool": "Skill", "min": 0, "max": 0})
    prompts = [case["prompt"] for case in repo.plan()["skills/zipcode"]["cases"]]
    assert prompts == ["Use the zipcode skill. Find it.", "Find it."]


def test_a_case_runs_with_its_plugin_s_skills_and_cannot_see_its_graders(repo, model, bwrap):
    plugin(repo, "zipcode", "flights", experimental={"evals": "qa/cases"})
    rubric = {"type": "llm", "criteria": "Gives RUBRIC-WORD."}
    context = {"scaffold_script": "seed.sh", "add_dirs": ["maps"]}
    case(repo, "qa/cases/one", fired("zipcode"), rubric, context=context, env={"EVAL_CITY": "Seoul"}, runs=3)
    repo.write("qa/cases/one/seed.sh", 'cp "$(dirname "$0")/../shared.txt" seeded.txt')
    repo.write("qa/cases/shared.txt", "seeded\n")
    repo.write("qa/cases/one/maps/north.txt", "north\n")
    look = 'cat seeded.txt maps/*; echo "$EVAL_CITY"; grep -rl RUBRIC-WOR[D] /trial; true'
    model.agent = steps(load("zipcode"), bash(look), relay)

    run = repo.run("--skill", "zipcode")

    assert run.verdict == ("pass", None, 0)
    assert model.asked("agent")[-1].results[-1] == "seeded\nnorth\nSeoul\n"
    assert "- flights:" in model.asked("agent")[0].text
    assert model.asked("agent")[0].skill is None
    assert "1. Of the agent's last message alone: Gives RUBRIC-WORD." in model.asked("judge")[0].text
    assert "the run's own settings hold in place of runs" in run.stderr


# Each grader, with whether it passes on the one scripted trial below.
GRADERS = [
    ({"type": "regex", "pattern": "06236"}, True),
    ({"type": "regex", "pattern": "First"}, False),  # said, but not in the last message
    ({"type": "regex", "pattern": "First", "match": "not_contains"}, True),
    ({"type": "regex", "pattern": "SEOUL"}, False),
    ({"type": "regex", "pattern": "SEOUL", "flags": "i"}, True),
    ({"type": "regex", "pattern": "^Seoul"}, False),
    ({"type": "regex", "pattern": "^Seoul", "flags": "m"}, True),
    ({"type": "regex", "pattern": r"\b06236\b"}, True),
    ({"type": "regex", "pattern": "6", "match": "count:2"}, True),
    ({"type": "regex", "pattern": "6", "match": "count:1"}, False),
    ({"type": "regex", "pattern": "^out/a.md$", "flags": "m", "target": "files"}, True),
    ({"type": "regex", "pattern": "seeded", "target": "files"}, False),
    ({"type": "regex", "pattern": "written", "target": {"source": "file", "path": "out/a.md"}}, True),
    (
        {
            "type": "regex",
            "pattern": "x",
            "match": "not_contains",
            "target": {"source": "file", "path": "no"},
        },
        False,
    ),
    ({"type": "file_exists", "path": "*.md"}, False),
    ({"type": "file_exists", "path": "**/*.md"}, True),
    ({"type": "file_exists", "path": "out/?.md"}, True),
    ({"type": "file_exists", "path": "out"}, False),
    ({"type": "file_exists", "path": "seeded.txt"}, False),
    ({"type": "file_exists", "path": "seeded.txt", "exists": False}, True),
    (fired("zipcode"), True),
    (fired("flights"), False),
    (fired("flights", min=0, max=0), True),
    (fired("zipcode", min=2), False),
    (fired("(?:zipcode|flights)"), True),
    ({"type": "tool_used", "tool": "Skill", "min": 0, "max": 0}, False),
    ({"type": "tool_used", "tool": "Write", "input_match": r'"file_path":"[^"]*a\.md"'}, True),
    ({"type": "tool_used", "tool": "Write", "min": 0, "max": 0}, False),
    ({"type": "tool_used", "tool": "Edit", "min": 0, "max": 0}, True),
    ({"type": "tool_order", "before": "Skill", "after": {"tool": "Write"}}, True),
    ({"type": "tool_order", "before": "Write", "after": "Skill"}, False),
    ({"type": "tool_order", "before": "Skill", "after": "Edit"}, False),
]


@pytest.fixture
def graded(repo, model):
    """A case with all of GRADERS, and the real Claude Code as the agent."""
    plugin(repo, "zipcode", "flights")
    graders = (grader for grader, _ in GRADERS)
    case(
        repo, "evals/all", *graders, context={"scaffold_script": "seed.sh"}, allowed_tools=["Skill", "Write"]
    )
    repo.write("evals/all/seed.sh", "echo seeded > seeded.txt")
    write = Call("Write", {"file_path": "out/a.md", "content": "written"}, "First words.")
    model.agent = steps(load("zipcode"), write, "06236입니다.\nSeoul")
    use_cli(repo, "claude")
    return {f"g{number}": passes for number, (_, passes) in enumerate(GRADERS, 1)}


def test_graders_decide_as_the_table_says(repo, graded):
    run = repo.run("--agent", "claude", "--confirm", "0", "--case", "all")
    assert {check["id"]: check["passed"] for check in run.case["checks"]} == graded
    assert run.verdict == ("fail", "skill", 1)


def test_claude_plugin_eval_itself_decides_as_the_table_says(repo, graded, tmp_path):
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
    env = repo.env | dict.fromkeys(quiet, "1") | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    env["ANTHROPIC_BASE_URL"] = env["ANTHROPIC_BASE_URL"].removesuffix("/v1")
    flags = "--runs 1 --ablation none --no-publish --trust-plugin --scaffold --allow-tools Write --json"
    command = ["claude", "plugin", "eval", ".", *flags.split()]
    done = subprocess.run(
        command, cwd=repo.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=240
    )
    assert done.stdout, done.stderr
    (trial,) = json.loads(done.stdout)["cases"][0]["arms"]["with"]
    assert {grader["name"]: grader["passed"] for grader in trial["graders"]} == graded


def test_graders_with_an_agent_that_is_not_claude_code(repo, model):
    plugin(repo, "zipcode")
    ran = {"type": "tool_used", "tool": "Bash", "input_match": r'"command":".*run\.sh'}
    in_file = {"type": "llm", "criteria": "Holds a code.", "focus": {"source": "file", "path": "out.txt"}}
    in_order = {"type": "tool_order", "before": "Skill", "after": {"tool": "Bash", "input_match": "run"}}
    case(repo, "evals/a-command", ran, in_order)
    case(repo, "evals/b-never", ran | {"min": 0, "max": 0})
    case(repo, "evals/c-file", in_file)
    case(repo, "evals/d-file", in_file | {"criteria": "Holds a poem."})
    case(repo, "evals/e-write", {"type": "tool_used", "tool": "Write", "min": 0, "max": 0})
    case(repo, "evals/f-scaffold", ANY_ANSWER, context={"scaffold_script": "seed.sh"})
    repo.write("evals/f-scaffold/seed.sh", "echo no disk; exit 7")
    model.agent = steps(load("zipcode"), bash(f"{SCRIPT} > out.txt"), "Done.")
    model.judge = lambda asked: verdict("fail" if "poem" in asked.text else "pass", quote="06236")(asked)

    cases = repo.run("--confirm", "0").cases

    assert [(case["status"], case["blame"]) for case in cases] == [
        *(("pass", None), ("fail", "skill"), ("pass", None), ("fail", "skill")),
        *(("error", "case"), ("error", "case")),
    ]
    assert "only `--agent claude` has" in cases[4]["reason"]
    assert "seed.sh exited with 7: no disk" in cases[5]["reason"]


REFUSED = {
    "g1.md:3: a grader of type 'baseline' cannot": {"grader": {"type": "baseline", "criteria": "As good."}},
    "a grader needs a `type`": {"grader": {"pattern": "x"}},
    "own JSON trace cannot": {"grader": ANY_ANSWER | {"target": "trace"}},
    "`mock_calls` cannot": {"grader": {"type": "llm", "criteria": "x", "focus": "mock_calls"}},
    "unknown key 'negate'": {"grader": ANY_ANSWER | {"negate": True}},
    "unknown key 'model'": {"grader": {"type": "llm", "criteria": "x", "model": "y"}},
    "needs its criteria": {"grader": {"type": "llm"}},
    "JavaScript has no (?i)": {"grader": {"type": "regex", "pattern": "(?i)x"}},
    "the flag 'y'": {"grader": ANY_ANSWER | {"flags": "y"}},
    "`match` should be": {"grader": ANY_ANSWER | {"match": "count:many"}},
    "add `min: 0`": {"grader": fired("zipcode", max=0)},
    "none of the plugin's skills": {"grader": fired("zip-code", min=0, max=0)},
    "mcp__a__b is no tool of": {"grader": {"type": "tool_used", "tool": "mcp__a__b", "min": 0, "max": 0}},
    "needs the skill pays, which is skipped": {"grader": fired("pays"), "first": fired("zipcode")},
    "prompt.md:2: append_system_prompt: cannot": {"append_system_prompt": "Be brief."},
    "disallowed_tools: cannot": {"disallowed_tools": ["Bash"]},
    "unknown key 'timeout'": {"timeout": 5},
    "should begin with EVAL_": {"env": {"OPENAI_API_KEY": "x"}},
    "runs /post:deploy, which is not a skill": {"prompt": "/post:deploy now"},
    "has no prompt": {"prompt": ""},
    "schema_version: should be 1": {"schema_version": "2.0"},
    "is not a folder of this repository": {"plugins": ["../../../../.."]},
    "plugins: should be a folder's path": {"plugins": ["\0"]},
    "unknown key 'skills'": {"grader": {"type": "tool_used", "tool": "Bash", "skills": None}},
    "'max' has no value": {"grader": fired("zipcode", min=0, max=None)},
    "history_file: cannot": {"context": {"history_file": "old.jsonl"}},
    "'gone.sh' is neither": {"context": {"scaffold_script": "gone.sh"}},
    "a folder of fixtures": {"context": {"add_dirs": ["graders"]}},
    "would show the agent its own cases": {"context": {"add_dirs": ["."]}},
}


def test_what_cannot_be_honoured_is_an_error_of_the_case(repo, model):
    plugin(repo, "zipcode", "pays")
    repo.settings(skills={"pays": {"skip": "it pays"}})
    for number, parts in enumerate(REFUSED.values()):
        fields = {key: value for key, value in parts.items() if key not in ("grader", "first")}
        graders = filter(None, [parts.get("first"), parts.get("grader", ANY_ANSWER)])
        case(repo, f"evals/zipcode/{number:02}", *graders, **fields)
    case(repo, "evals/zipcode/no-grader")
    repo.write("hooks/hooks.json", {})
    case(repo, "evals/of-a-hook", ANY_ANSWER)

    run = repo.run("--skill", "zipcode", "--skill", "post-evals")

    causes = ["may test the plugin's hooks", *REFUSED, "has no grader"]
    said = [(case["status"], case["blame"], case["reason"]) for case in run.cases]
    assert [
        (c, s) for c, s in zip(causes, said, strict=True) if s[:2] != ("error", "case") or c not in s[2]
    ] == []
    assert (run.code, model.requests) == (3, [])


def test_lint_audit_and_draft_know_a_plugin_s_cases(repo, model):
    plugin(repo, "zipcode", "flights")
    case(repo, "evals/zipcode/one", {"type": "regex", "pattern": "06236"})
    case(repo, "evals/flights/bad", {"type": "regex", "pattern": "("})
    case(repo, "evals/of-no-one", ANY_ANSWER)
    model.agent = steps(load("zipcode"), bash(SCRIPT), relay)
    assert (
        "evals/flights/bad/graders/g1.md:2: warning: is not a regular expression" in repo.cli("lint").stdout
    )
    audited = repo.cli("audit", "--json", "--confirm", "0").json["skills"]
    assert {skill["name"]: len(skill["mutants"]) > 0 for skill in audited} == {
        "flights": False,
        "zipcode": True,
    }
    assert repo.cli("draft", "--out", ".").stdout.count("has cases already") == 2


def repaired(repo, model, edit):
    model.agent = steps(load("zipcode"), bash(SCRIPT), relay)
    model.author = steps(bash(edit), "Edited.")
    return repo.cli("repair", "zipcode", "--out", repo.base / "out", "--confirm", 0, "--max-cycles", 1)


def test_repair_refuses_a_grader_s_answer_and_starts_anew_when_the_grader_changes(repo, model):
    plugin(repo)
    repo.skill(script="echo nothing")
    cheat = "echo 'echo 06236' >>scripts/run.sh"
    case(repo, "evals/one", {"type": "regex", "pattern": r"\b06236\b"})
    assert repaired(repo, model, cheat).code == 1
    assert "it hard-codes" in (repo.base / "out/forge.json").read_text()
    case(repo, "evals/one", {"type": "regex", "pattern": "nothing"})
    assert repaired(repo, model, cheat).code == 0


def test_repair_cannot_rewrite_a_suite_of_another_name(repo, model):
    plugin(repo, at="skills/zipcode", experimental={"evals": "qa"})
    repo.skill(script="echo nothing")
    case(repo, "skills/zipcode/qa/one", {"type": "regex", "pattern": r"\d{5}"})
    edit = f"mkdir -p qa/one/graders; echo '{markdown(ANY_ANSWER)}' >qa/one/graders/g1.md"
    assert repaired(repo, model, f"{edit}; echo {{}} >.claude-plugin/plugin.json").code == 1
    (cycle,) = json.loads((repo.base / "out/forge.json").read_text())["history"]
    assert sorted(cycle["ignored"]) == [".claude-plugin/plugin.json", "qa/one/graders/g1.md"]


def test_a_linked_suite_is_hidden_and_watched_where_it_really_is(repo, model):
    plugin(repo, "zipcode")
    repo.write("qa/prepare.sh", "true")
    unseen = {"type": "regex", "pattern": "^skills end$"}
    case(repo, "qa/one", unseen, context={"scaffold_script": "../prepare.sh"})
    (repo.root / "evals").symlink_to("qa")
    repo.commit()
    model.agent = steps(bash('cd "$SKILL_DIR/../.."; echo -n */ end | tr -d /'), relay)
    assert repo.run().verdict == ("pass", None, 0)
    for changed in ("qa/prepare.sh", "qa/one/prompt.md"):
        repo.write(changed, "echo")
        assert [*ids_by_path(repo, "--changed-since", "HEAD")] == ["skills/zipcode"]
        repo.commit()


def test_against_brings_back_no_grader_and_no_credential(repo, model):
    plugin(repo, "zipcode", experimental={"evals": "qa"})
    repo.settings(skills={"other": {"home_files": {".login": "ci/login"}}})
    for pattern in ("old-answer", "new-answer"):
        case(repo, "qa/one", {"type": "regex", "pattern": pattern})
        repo.write("ci/login", pattern)
        repo.commit()
    model.agent = steps(bash('grep -r -e -answer "$SKILL_DIR/../.."; echo end'), relay)
    assert len(repo.run("--against", "HEAD^", "--confirm", 0).case["against"]) == 1
    assert {result.strip() for asked in model.asked("agent") for result in asked.results} == {"end"}


def test_no_case_fails_for_want_of_a_skill_that_is_skipped(repo, model):
    plugin(repo, "zipcode", "flights")
    plugin(repo, "trains", "boats", at="other")
    repo.settings(skills={name: {"skip": "needs a phone"} for name in ("flights", "trains", "boats")})
    ends = [{"tool": "Skill", "input_match": name} for name in ("zipcode", "flights")]
    case(repo, "evals/zipcode/order", {"type": "tool_order", "before": ends[0], "after": ends[1]})
    case(repo, "evals/zipcode/count", fired("zipcode"), fired("flights", max=2))
    case(repo, "other/evals/whole", {"type": "regex", "pattern": "06236"})
    run = repo.run("--skill", "zipcode", "--skill", "post-evals")
    assert [(case["status"], case["blame"]) for case in run.cases] == [("error", "case")] * 3
    assert model.requests == []


def test_a_count_of_loads_in_our_own_cases_gives_the_agent_no_hint(repo, model):
    never = {"type": "tool_used", "tool": "Skill", "skills": ["zipcode"], "min": 0, "max": 0}
    repo.skill(cases=[{"checks": [never]}])
    model.agent = steps(lambda asked: load()(asked) if asked.skill else "No need.", "Done.")
    assert repo.run().verdict == ("pass", None, 0)


def test_a_rubric_can_quote_a_line_with_a_secret(repo, model):
    check = {"type": "rubric", "criteria": "Names a key.", "focus": {"path": "out"}}
    repo.skill(script='echo "key $ZIP_KEY" >out; echo done', cases=[{"checks": [check]}])
    repo.settings(skills={"zipcode": {"env": {"required": ["ZIP_KEY"]}}})
    assert repo.run(env={"ZIP_KEY": "the-skills-secret"}).verdict == ("pass", None, 0)
    assert "the-skills-secret" not in model.asked("judge")[0].text


def test_a_baseline_leaves_out_what_needs_the_skills(repo, model):
    plugin(repo, "zipcode", "flights")
    only_with = {"type": "regex", "pattern": "06236", "arm": "with-only"}
    case(repo, "evals/zipcode/one", fired("(?:zipcode|flights)"), only_with, ANY_ANSWER)
    model.agent = lambda asked: steps(load("zipcode"), "06236")(asked) if "- zipcode" in asked.text else "No."
    result = repo.run("--baseline", "--skill", "zipcode").case
    assert (result["status"], [t["status"] for t in result["baseline"]]) == ("pass", ["pass"])


KEYS = st.sampled_from(
    [
        *("type", "tool", "input_match", "min", "max", "skills", "before", "after", "pattern", "flags"),
        *("match", "target", "focus", "path", "source", "criteria", "exists", "name", "plugins", "tags"),
        *("env", "context", "add_dirs", "scaffold_script", "execution", "prompt", "graders"),
    ]
)
WORDS = st.sampled_from(["regex", "tool_used", "tool_order", "llm", "Skill", "Bash", "file", "files", "0"])
VALUES = st.recursive(
    st.none() | WORDS | st.text("a/.\\[(*{\0", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
FIELDS = st.dictionaries(KEYS, VALUES, max_size=2)


@given(st.sampled_from([grader for grader, _ in GRADERS]), FIELDS, st.just({}) | FIELDS)
def test_any_case_file_gives_one_case_and_no_crash(tmp_path_factory, grader, more, fields):
    root = tmp_path_factory.getbasetemp() / "any-plugin-case"
    root.mkdir(exist_ok=True)
    repo = Repo(root)
    plugin(repo, "zipcode")
    whole = {"schema_version": "1.1", "execution": {"prompt": "Go."}, "graders": [grader | more], **fields}
    repo.write("evals/one/case.yaml", whole)
    plan = make_plan(open_project(repo.root), Selection(), {})
    assert len([case for target in plan.targets for case in target.cases if not case.smoke]) == 1


PATTERNS = [
    *(r"\bab\b", r"\Bb", r"\w+$", r"^\d+", r"[\w-.]+", r"[.-\d]", r"[^\W_]+", r"[\W]", r"[\w\W]+", r"[\D]"),
    *(
        r"a.b",
        r"a[^]b",
        r"a[]",
        r"(?<x>a)\k<x>",
        r"(?<=a+)b",
        r"a{,2}",
        r"a{e}",
        r"a{2}",
        r"[[:alpha:]]",
        r"\s",
    ),
    *(r"b$", r"^b", r"\u00e9", r"É", r"\/\-", r"[\]a]+", r"a|", r"(a)\1", r"[a&&b]", r"\x41"),
]
TEXTS = ["ab한 ab", "٣3 s", "a\nb\n", "aab", "a{,2} a{e} a]", "a-b.c_d", "é/-\u00a0A&"]


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_patterns_match_what_they_match_in_node():
    trials = [(p, flags, text) for p in PATTERNS for flags in ("", "i", "m", "s") for text in TEXTS]
    program = """const trials = JSON.parse(require("fs").readFileSync(0));
    console.log(JSON.stringify(trials.map(([p, f, text]) => text.match(new RegExp(p, f + "g")) ?? [])))"""
    done = subprocess.run(["node", "-e", program], input=json.dumps(trials), capture_output=True, text=True)
    ours = [[m[0] for m in regex.finditer(translate_js_regex(p, f), text, regex.M)] for p, f, text in trials]
    theirs = json.loads(done.stdout)
    assert [found for found in zip(trials, ours, theirs, strict=True) if found[1] != found[2]] == []
