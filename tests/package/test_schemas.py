"""The schemas agree with the code that reads the files."""

import json
import re
from datetime import date
from functools import cache
from typing import ClassVar

import pytest
import yaml
from jsonschema.validators import validator_for
from pydantic import VERSION, ValidationError
from support.repo import PROJECT

from skillvigil.common.errors import InputError
from skillvigil.grading.checks import CHECKS, build_check
from skillvigil.grading.checks.base import Check
from skillvigil.records.codec import read_record
from skillvigil.records.formats import RunRecord
from skillvigil.schemas import SCHEMAS, file_name, schema_text
from skillvigil.schemas.results import DESCRIPTIONS
from skillvigil.settings import load_settings
from skillvigil.skills.cases import read_cases_file
from skillvigil.skills.checkout import open_checkout
from skillvigil.skills.loader import read_skill

OLD_RESULTS = PROJECT / "tests/fixtures/run-format-1/results.json"
DOCS = "".join(page.read_text() for page in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))])
VALUES = (
    *("", "word", "two words", "''", "' '", "true", "no", "off", "0", "1", "7", "-1", "0.5", "'5'", "90s"),
    *("99999", "2026-01-01", "https://example.org/x", "[]", "[word]", "[5]", "[[word]]", "[null]", "{}"),
    *("{word: word}", "{word: 5}", "{word: [word]}", "{a-b: word}", "[{word: word}]", "[{say: word}]"),
    "{say: word}",
)
SAMPLES = {"tool": "Bash", "before": "Bash", "after": "Bash", "focus": "files"}  # for keys that a check needs
# What only the product refuses, by the text and its message. docs/install.md lists these kinds.
BEYOND_A_SCHEMA = re.compile(
    r"time zone|neither beside|its own cases|should (be|name) a program"
    r"|'5'.* than or equal|a check's own rule"
)
# An editor flags these, and a run skips the skill to be safe.
EMPTY_SKIP = re.compile(r"(?:login|side_effects): ''")


class EditorLoader(yaml.SafeLoader):
    """YAML 1.2, as editors read it: `no` and a date are text."""

    yaml_implicit_resolvers: ClassVar = {
        first: [
            (tag, re.compile("(?:true|false)$", re.IGNORECASE) if tag.endswith(":bool") else pattern)
            for tag, pattern in resolvers
            if not tag.endswith(":timestamp")
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


@cache
def validator(name):
    schema = SCHEMAS[name]()
    return validator_for(schema)(schema)


def objections(name, text):
    data = json.loads(text) if name == "results" else yaml.load(text, EditorLoader)
    return [f"{error.json_path}: {error.message}" for error in validator(name).iter_errors(data)]


def keys_of(name, part=None):
    schema = validator(name).schema
    return (schema["$defs"][part] if part else schema)["properties"]


@pytest.fixture
def disagreements(repo):
    """Gives each text to the product and to the schema."""
    skill, _ = read_skill(repo.skill() / "SKILL.md", open_checkout(repo.root))
    repo.write("skills/zipcode/evals/word", "")

    def refusal(name, text):
        file = repo.write("skills/zipcode/evals/cases.yml", text)
        try:
            if name == "settings":
                load_settings(file, {})
                return None
            cases = read_cases_file(file, skill, date(2026, 1, 1))
            for spec in (spec for case in cases for spec in case.checks):
                build_check(spec)
        except InputError as error:
            cause = error.__context__ if name == "cases" else None
            own = isinstance(cause, ValidationError) and cause.errors()[0]["type"] == "value_error"
            return f"{error} (a check's own rule)" if own else str(error)
        return next((case.problem for case in cases if case.problem), None)

    def compare(name, texts):
        both = [(text, refusal(name, text), objections(name, text)) for text in texts]
        assert {bool(ours) for _, ours, _ in both} == {True, False}
        differ = (one for one in both if bool(one[1] or EMPTY_SKIP.search(one[0])) != bool(one[2]))
        return [one for one in differ if not BEYOND_A_SCHEMA.search(f"{one[0]} {one[1]}")]

    return compare


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_committed_schema_is_valid_and_is_what_the_command_prints(repo, name):
    validator(name).check_schema(validator(name).schema)
    committed = (PROJECT / "schemas" / file_name(name)).read_text()
    assert repo.cli("schema", name).stdout == schema_text(name)
    if f"pydantic=={VERSION.rpartition('.')[0]}." not in (PROJECT / "constraints.txt").read_text():
        pytest.skip(f"pydantic {VERSION} may word a schema otherwise than the one in constraints.txt")
    assert committed == schema_text(name), "run `make docs`"


@pytest.mark.parametrize(
    ("name", "part", "frame"),
    [
        ("settings", None, "{KEY: VALUE}"),
        ("settings", "SkillSettings", "skills: {zipcode: {KEY: VALUE}}"),
        ("settings", "EnvSettings", "defaults: {env: {KEY: VALUE}}"),
        ("settings", "AgentSettings", "agents: {mine: {KEY: VALUE}}"),
        ("cases", "CaseEntry", "cases: [{<<: {prompt: Go.}, KEY: VALUE}]"),
        ("cases", "ReplyEntry", "- {prompt: Go., replies: [{<<: {say: Yes.}, KEY: VALUE}]}"),
    ],
)
def test_every_key_with_every_kind_of_value(disagreements, name, part, frame):
    assert all(key["description"] for key in keys_of(name, part).values())
    # An agent's `type` is checked when the agent is used, and has a test below.
    keys = [key for key in (*keys_of(name, part), "unknown", "x-shared") if key != "type"]
    texts = [frame.replace("KEY", key).replace("VALUE", value) for key in keys for value in VALUES]
    assert disagreements(name, texts) == []


@pytest.mark.parametrize("kind", CHECKS)
def test_every_key_of_every_check(disagreements, kind):
    fields = {field.alias or name: field for name, field in CHECKS[kind].model_fields.items()}
    assert all(field.description for field in fields.values())
    valid = {
        key: SAMPLES.get(key, "required")
        for key, field in fields.items()
        if field.is_required() or key == "contains"
    }
    checks = [
        f"{{<<: {json.dumps(valid)}, type: {kind}, {key}: {v}}}"
        for key in (*fields, "unknown")
        for v in VALUES
    ]
    checks += [f"{{type: {kind}}}", json.dumps({**valid, "type": kind, "id": 5})]
    assert disagreements("cases", [f"- {{prompt: Go., checks: [{check}]}}" for check in checks]) == []


def test_the_shapes_of_a_whole_file(disagreements):
    shapes = ["", "# nothing", "word", "[]", "[word]", "unknown: 1"]
    cases = ["cases:", "cases: word", "skill: a\ncases: []", "prompt: Go.", "cases: {prompt: Go.}", "- id: a"]
    cases += [f"- {{prompt: Go., checks: {c}}}" for c in ("[{}]", "[{type: unknown}]", "{type: skill_used}")]
    assert disagreements("settings", shapes) == disagreements("cases", shapes + cases) == []


def test_an_output_check_needs_something_to_look_for():
    assert objections("cases", "- {prompt: Go., checks: [{type: output}]}")


def test_the_types_of_agent():
    assert objections("settings", "agents: {mine: {type: claude-code}}\nagent: [mine, codex]") == []
    assert objections("settings", "agents: {mine: {type: clod}}")


def test_a_new_check_needs_no_further_edit(monkeypatch):
    class Short(Check):
        words: int

    monkeypatch.setitem(CHECKS, "short", Short)
    schema = SCHEMAS["cases"]()
    fits = validator_for(schema)(schema).is_valid
    assert fits([{"prompt": "Go.", "checks": [{"type": "short", "words": 5}]}])
    assert not fits([{"prompt": "Go.", "checks": [{"type": "short", "lines": 5}]}])


@pytest.mark.parametrize(("name", "file"), [("settings", "skillvigil.yml"), ("cases", "evals/cases.yml")])
def test_the_examples_and_the_docs_fit(name, file):
    examples = [path.read_text() for path in PROJECT.glob(f"examples/**/{file}")]
    in_docs = re.findall(rf"(?ms)^```yaml\n(# \S*{file}.*?)^```", DOCS)
    assert examples and in_docs
    assert [found for text in examples + in_docs if (found := objections(name, text))] == []


def test_real_results_fit(repo):
    repo.skill("healthy")
    repo.skill("broken", "exit 1", [{"checks": [{"type": "output", "contains": "06236"}]}])
    repo.skill("phone")
    repo.settings(skills={"phone": {"skip": True}})
    run = repo.run("--baseline", "--state", repo.base / "state", "--shard", "1/1", "--confirm", "0")
    assert {skill["status"] for skill in run.results["skills"]} == {"pass", "fail", "skip"}
    assert (
        objections("results", json.dumps(run.results)) == objections("results", OLD_RESULTS.read_text()) == []
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"format": 1', '"format": 2'),
        ('"pass"', '"fine"'),
        ('"skills"', '"other"'),
        ('"passed": false', '"passed": []'),
    ],
)
def test_damaged_results_are_refused_by_both(tmp_path, old, new):
    text = OLD_RESULTS.read_text().replace(old, new)
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError):
        read_record(RunRecord, tmp_path / "results.json")
    assert objections("results", text)


def test_each_meaning_belongs_to_a_field():
    assert [
        name for name, meaning in DESCRIPTIONS.items() if json.dumps(meaning) not in schema_text("results")
    ] == []
