"""The files that people write."""

import json
from contextlib import suppress
from datetime import date, timedelta

from skillvigil.calibrate.labelled_transcripts import read_examples
from skillvigil.common.errors import InputError, UsageError
from skillvigil.grading.diff_report import parse_report, score
from skillvigil.grading.judge_prompt import build_judge_prompt
from skillvigil.lint.linter import lint
from skillvigil.masking import Masker
from skillvigil.parsing import read_json
from skillvigil.planning.plan import make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.record_plan import record_skill
from skillvigil.planning.selection import Selection
from skillvigil.records.codec import encode
from skillvigil.skills import frontmatter
from skillvigil.skills.cases import dates
from skillvigil.skills.markdown import classify_lines, extract_prose
from targets.base import ODD_JSON, ODD_YAML, lines, saved, target

SKILL = "---\nname: zip\ndescription: Finds a code.\n---\nRun it.\n"
CASES = """\
cases:
  - &one {id: a, prompt: "On {{ today + 3d }}.", expect: [x], files: [SKILL.md], timeout: 5, negative: no}
  - <<: *one
    replies: [{say: Yes, consent: true}]
    guard: [clawhub install]
    stubs: {tool: SKILL.md}
    checks:
      - {type: output, contains: a, not_contains: [b], matches: '(?i)(a+|[b-c]){2,3}\\1'}
      - {type: script, run: ./check.py}
      - {type: order, commands: [a b, c]}
      - {type: skill_eval, skill: zip, config: {threshold: 0.5}}
"""


def _planned(folder, place, text):
    """One skill's file may spoil that skill, but stops no command, and the plan can be stored."""
    skill = saved(f"{folder}/zip/SKILL.md", SKILL).parent
    saved(f"{folder}/zip/{place}", text)
    project = open_project(skill)
    for planned in make_plan(project, Selection(), {}).targets:
        assert len({case.id for case in planned.cases}) == len(planned.cases) > 0
        assert all(case.problem or case.prompt.strip() for case in planned.cases)
        encode(record_skill(planned, Masker()))
    for examined in lint(project, Selection()).skills:
        assert all(finding.line >= 1 for finding in examined.findings)


@target(
    SKILL + "## Done when\n- [a](references/a.md)\n```sh\npython scripts/a.py\n```\nRead `b.md`.",
    "---\ndescription: a: b #c\nallowed-tools: mcp__a__b\n"
    'metadata: {"x": {"requires": {"bins": ["a"]}}}\n---\n',
    words=ODD_YAML,
)
def skill_md(text):
    _planned("skill", "SKILL.md", text)


@target(CASES, words=ODD_YAML)
def cases_yml(text):
    _planned("cases", "evals/cases.yml", text)


@target(
    {
        "skill_name": "zip",
        "evals": [
            {"id": 0, "prompt": "Go.", "expected_output": "A", "files": ["SKILL.md"], "expectations": ["b"]},
            {"prompt": "Go.", "assertions": ["a", {"type": "regex", "pattern": "a+"}, {"text": "b"}]},
        ],
    },
    [{"query": "Go.", "should_trigger": True}],
    words=ODD_JSON,
)
def evals_json(text):
    _planned("evals", "evals/evals.json", text)
    _planned("queries", "evals/eval_queries.json", text)


@target(
    "---\nname: a\ntags: [zip]\ntimeout_seconds: 5\nenv: {EVAL_A: b}\n---\nGo.",
    "---\ntype: regex\npattern: '\\d+[^]'\nflags: i\nmatch: count:2\ntarget: {source: file, path: a}\n---\n",
    "---\ntype: tool_used\ntool: Skill\ninput_match: zip\nmin: 0\nmax: 1\n---\n",
    "schema_version: '1.1'\nexecution: {prompt: Go.}\ncontext: {add_dirs: [a], scaffold_script: b}\n"
    "graders: [{name: a, type: llm, criteria: b}, {name: c, type: tool_order, before: Bash, after: Read}]",
    words=ODD_YAML,
)
def plugin_cases(text):
    whole = {"prompt.md": "Go.", "graders/a.md": "---\ntype: regex\npattern: a\n---\n"}
    for number, place in enumerate(("prompt.md", "graders/a.md", "case.yaml")):
        for name, content in whole.items():
            saved(f"plugin{number}/zip/evals/one/{name}", content)
        _planned(f"plugin{number}", f"evals/one/{place}", text)


@target(
    "exclude: ['a/**']\ntimezone: Asia/Seoul\nbase_url: http://a:1/v1\nprobe_max_age: 12h\n"
    "skills: {'z*': {timeout: 3, skip: no, home_files: {.a: b}, env: {required: [A], set: {B: c}}}}\n",
    "cases: .",
    "zip: {force_skip: false, category_override: login, "
    "default_inputs: {test_prompt: Go.}, env_required: [A]}",
    words=ODD_YAML,
)
def settings(text):
    for folder, place in (("settings", "skillvigil.yml"), ("overrides", "config/skill-overrides.yml")):
        with suppress(UsageError):
            _planned(folder, place, text)


@target(
    '{"a": ["b, ]", 1, {"c": "//\\" /*"}], /* d */ "e": [null,],} // f', {"a": [1.5, "b"]}, words=ODD_JSON
)
def lenient_json(text):
    """What strict JSON reads, with no key twice, is read the same."""
    try:
        ours = read_json(saved("any.json", text))
    except InputError as error:
        ours = error
    try:
        strict = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return
    if isinstance(ours, InputError):
        assert "twice" in ours.cause or "limit" in ours.cause
    else:
        assert json.dumps(ours) == json.dumps(strict)


@target("# A\n## Done when\nx\n```\n# y\n```\nZ\n===\n- a\n\n    b `c` <!-- d -->\n> ~~~sh\n")
def markdown(text):
    parsed = list(classify_lines(text))
    assert "\n".join(line.text for line in parsed) == text
    for inline_code in (False, True):
        assert extract_prose(parsed, inline_code).count("\n") == text.count("\n")
    assert frontmatter.done_when(f"# Done when\nIt is.\n# Next\n{text}") == "It is."
    frontmatter.done_when(text)


@target("On {{ today + 30d }}, {{today-2w}} and {{ user.name }}.")
def date_placeholders(text):
    today = date(2030, 1, 1)
    filled = dates.expand(text, today)
    assert filled == text or "today" in text.lower()
    days = len(text)
    assert dates.expand(f"{text}.{{{{ today + {days}d }}}}", today) == f"{filled}.{today + timedelta(days)}"


@target(
    lines(
        {
            "skill": SKILL,
            "criteria": ["a"],
            "label": "pass",
            "transcript": [
                {"role": "user", "content": [{"type": "text", "text": "Go."}]},
                {
                    "role": "assistant",
                    "tool_calls": [
                        {"id": "1", "function": {"name": "bash", "arguments": '{"command": "a"}'}}
                    ],
                },
                {"role": "tool", "tool_call_id": "1", "content": "b\n[exit code 1]"},
            ],
        }
    ),
    words=ODD_JSON,
)
def calibration_rows(text):
    with suppress(InputError):
        for row in read_examples(saved("rows.jsonl", text), Masker()):
            assert row.label in ("pass", "fail")
            build_judge_prompt(row.skill, row.case, row.transcript).encode()


@target(
    "diffs:\n  - {location: a, type: b, severity: critical, expected: [3], actual: c}",
    {"diffs": [{"severity": "Warning", "actual": 1}]},
    words=ODD_JSON + ODD_YAML,
)
def diff_reports(text):
    with suppress(InputError):
        diffs = parse_report(text, Masker())
        assert 0 <= score(diffs) <= 1
        for diff in diffs:
            encode(diff)
