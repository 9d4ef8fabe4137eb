"""Each kind of file that a user writes: a clean sample, and the forms that it is tried in."""

import json
import unicodedata
from dataclasses import dataclass, field

from input_files.common_forms import (
    AMBIGUOUS,
    BYTES,
    EMPTY,
    ENCODING,
    FRONT_MATTER,
    ITSELF,
    JSON,
    JSON_SYNTAX,
    NAME,
    NOTEPAD_S_NAME,
    SYNTAX,
    TEXT,
    YAML,
    Form,
    but,
    saved_as,
    sub,
    swap,
)

SKILL = "skills/zipcode"
EVALS = f"{SKILL}/evals"
ANSWER = "The café in 서울 is at 06236."  # what the scripted agent says
ASK = "Find the café in 서울."
PLAIN_SKILL = "---\nname: zip-code\ndescription: Finds a code.\n---\nSay it.\n"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"
FIXTURE = {f"{EVALS}/files/café.csv": "x"}


@dataclass(frozen=True)
class Format:
    name: str
    path: str
    clean: str
    forms: list
    beside: dict = field(default_factory=dict)
    command: str = "run"  # which shows how it was read

    def __post_init__(self):
        """A form that leaves this sample as it is would be counted for nothing."""
        self.forms[:] = [form for form in self.forms if form.change(self.clean) != self.clean]


def nfd(text):
    return unicodedata.normalize("NFD", text)


def as_json(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def with_data(change):
    return lambda text: as_json(change(json.loads(text)))


def typed(name, old, value):
    """A value that YAML would turn into another, beside the same in quotes."""
    return Form(name, swap(old, value), like=swap(old, f"'{value}'"))


def surprises(old):
    values = ("no", "1.10", "010", "12:30", "2026-01-05", "1e3", "0x1F", "1_000", ".inf", "=")
    return [typed(f"{value} as text", old, value) for value in values]


DESCRIPTION = "Finds the café in 서울, by its code."
UTF_16_SKILL = [
    Form(form.name, form.change, "agents cannot load", ENCODING)
    for form in BYTES
    if form.name in ("PowerShell 5 redirection", "UTF-16, big-endian")
]
NEEDS = swap("bins: [sh]", "bins: [absent]")
SKILL_MD = Format(
    "`SKILL.md`",
    f"{SKILL}/SKILL.md",
    f"""---
name: zip-code
description: {DESCRIPTION}
disable-model-invocation: true
metadata:
  openclaw:
    requires:
      bins: [sh]
---
Say the code.

## Done when

It is said.

## Notes
""",
    [
        *but(FRONT_MATTER, *UTF_16_SKILL),
        Form("skill.md", saved_as("skill.md")),
        Form(NOTEPAD_S_NAME.name, NOTEPAD_S_NAME.change, why=NAME, warned="rename it to SKILL.md"),
        Form("folded", swap(DESCRIPTION, ">\n  " + DESCRIPTION.replace(", ", ",\n  "))),
        Form("literal", swap(DESCRIPTION, f"|-\n  {DESCRIPTION}")),
        Form("on the next line", swap(DESCRIPTION, f"\n  {DESCRIPTION}")),
        Form("wrapped with no indent", swap(", by", ",\nby")),
        Form("no space after a colon", swap("name: ", "name:")),
        Form(
            "no-break spaces after colons",
            swap("name: ", "name:\u00a0", "description: ", "description:\u00a0"),
        ),
        typed("a colon in the description", DESCRIPTION, "Use when: a code is needed"),
        typed("a bracket first", DESCRIPTION, "[beta] Finds a code"),
        typed("a star first", DESCRIPTION, "**Finds** a code"),
        typed("a quote first", DESCRIPTION, '"Zip" finds a code'),
        typed("a number for a name", "zip-code", "010"),
        Form("True", swap("true", "True")),
        Form("yes", swap("true", "yes")),
        Form("true in quotes", swap("true", '"true"')),
        Form("a key twice", swap("name: zip-code\n", "name: zip-code\n" * 2)),
        Form("indented with tabs", lambda text: NEEDS(text).replace("  ", "\t"), like=NEEDS),
        Form("one program, not a list", swap("[sh]", "absent"), like=NEEDS),
        Form(
            "nested keys with a capital",
            swap("requires", "Requires", "bins: [sh]", "Bins: [absent]"),
            like=NEEDS,
        ),
        Form("heading in title case", swap("Done when", "Done When:")),
        Form("heading in bold, with a sign", swap("Done when", "✅ **Done when**")),
        Form("heading indented", swap("## ", " ## ")),
        Form("headings underlined", sub("^## (.*)", r"\1\n-----")),
        Form("empty", lambda _: "", "is empty", EMPTY),
    ],
)

CASE = f"""prompt: {ASK}
files: [files/café.csv]
expect:
  - Names the street.
checks:
  - type: output
    contains: Busan
    not_contains: café
    matches: '\\bNo\\. \\d+'
  - {{type: skill_not_used}}
negative: true
timeout: 60
"""
IN_A_CASE = [
    *surprises("Busan"),
    Form("one criterion, not a list", swap("\n  - Names", " Names")),
    Form("one file, not a list", swap("[files/café.csv]", "files/café.csv")),
    Form("a path with a backslash", swap("files/", "files\\")),
    Form("a path with ./", swap("files/", "./files/")),
    Form(
        "a listed file with a decomposed name",
        lambda text: {ITSELF: text, "files/café.csv": None, nfd("files/café.csv"): "x"},
    ),
    Form(
        "a listed file in other letter case",
        lambda text: {ITSELF: text, "files/café.csv": None, "Files/Café.CSV": "x"},
    ),
    Form("a type with a capital and hyphens", swap("skill_not_used", "Skill-Not-Used")),
    Form("yes for true", swap("true", "yes")),
    Form("TRUE", swap("true", "TRUE")),
    Form("a time with its unit", swap("60", "1 min")),
    Form("a time with a leading zero", swap("60", "060")),
    Form("a value in curly quotes", swap("Busan", "“Busan”")),
    Form("a regex in double quotes, escaped", swap("'\\bNo\\. \\d+'", '"\\\\bNo\\\\. \\\\d+"')),
    Form("a no-break space in a text", swap(": café", ": café\u00a0in"), like=swap(": café", ": café in")),
    Form("a comment with no space", swap("60", "60 #seconds")),
    Form("a regex in double quotes", swap("'\\bNo\\. \\d+'", '"No\\. \\d+"'), "single quotes", SYNTAX),
    Form("\\b in double quotes", swap("'\\bNo\\. \\d+'", '"\\bNo"'), "backspace", AMBIGUOUS),
    Form("a text cut by #", swap("Busan", "서울 order #42"), "ends before '#42'", AMBIGUOUS),
    Form("a text that begins with #", swap("Busan", "#42"), "ends before '#42'", AMBIGUOUS),
    Form("a text that begins with !", swap("Busan", "! Busan"), "drops a `!`", AMBIGUOUS),
    Form("null as a text", swap("Busan", "null"), "has no value", AMBIGUOUS),
    Form(
        "a comma in a flow mapping",
        swap("skill_not_used}", "output, contains: A, B}"),
        "in quotes",
        AMBIGUOUS,
    ),
    Form(
        "a comma in curly quotes", swap("\n  - Names the street.", " [“A, B”]"), "straight quotes", AMBIGUOUS
    ),
    Form("a colon in a criterion", swap("Names the", "Names: the"), "in quotes", AMBIGUOUS),
    Form("a colon in a text", swap("Busan", "City: Busan"), "in quotes", SYNTAX),
    Form("braces first", swap("Busan", "{{ today }} noon"), "in quotes", SYNTAX),
    Form("a star first", swap("Busan", "*Busan*"), "in quotes", SYNTAX),
    Form("an exclamation mark first", swap("Busan", "!Busan"), "in quotes", SYNTAX),
    Form("a quoted word first", swap("Busan", '"Busan" station'), "kind of quotes", SYNTAX),
    Form(
        "a listed file that Git LFS has not fetched",
        lambda text: {ITSELF: text, "files/café.csv": LFS_POINTER},
        "git lfs pull",
        EMPTY,
    ),
    Form("minutes and seconds", swap("60", "1:00"), "should be a number", AMBIGUOUS),
    Form("one key in two spellings", swap("negative: true", "Timeout: 5"), "two spellings", AMBIGUOUS),
]
IN_A_LIST = "cases:\n  - id: one\n" + "".join(f"    {line}\n" for line in CASE.splitlines())


def _one_case(text):
    return sub("^    ", "")(text.replace("cases:\n  - ", ""))


CASES_YML = Format(
    "`cases.yml`",
    f"{EVALS}/cases.yml",
    IN_A_LIST,
    [
        *YAML,
        *(
            form
            for form in IN_A_CASE
            if "list" not in form.name or "file" in form.name
            if "curly quotes" not in form.name
        ),
        Form("a value in curly quotes", swap("Busan", "“Busan”", ASK, f"“{ASK}”")),
        Form("one criterion, not a list", swap("\n      - Names", " Names")),
        Form("a list with no `cases`", swap("cases:\n", "")),
        Form("one case with no list", _one_case),
        Form("one case with no dash", swap("- id", "  id")),
        Form(
            "one check, not a list",
            sub(r"checks:\n(?s:.*)- (\{.*)", r"checks: \1"),
            like=sub(r"(checks:\n)(?s:.*)(      - \{.*)", r"\1\2"),
        ),
        Form(
            "a merge key",
            lambda text: "x-usual: &usual\n  timeout: 60\n" + text.replace("timeout: 60", "<<: *usual"),
        ),
        Form("a block for the prompt", swap(ASK, f"|\n      {ASK}")),
        Form(
            "Evals/",
            lambda text: {"../evals": None, "../Evals/cases.yml": text, "../Evals/files/café.csv": "x"},
        ),
        typed("a number for an id", "one", "1.10"),
        Form("empty", lambda _: "# Nothing yet.\n", like=lambda _: {ITSELF: None}),
        Form("case.yml", saved_as("case.yml"), why=NAME, warned="is not read"),
        Form("in eval/", saved_as(lambda name: f"../eval/{name}"), why=NAME, warned="is not read"),
        Form("beside SKILL.md", saved_as(lambda name: f"../{name}"), why=NAME, warned="is not read"),
        Form("Finder's copy", saved_as("cases copy.yml"), why=NAME, warned="is not read"),
    ],
    FIXTURE,
)
CASE_TXT = Format(
    "`case-*.txt`",
    f"{EVALS}/case-one.txt",
    f"{ASK}\nSay its code.\n",
    [
        *but(TEXT, Form("name in other letter case", saved_as("case-one.TXT"))),
        NOTEPAD_S_NAME,
        Form("case_one.txt", saved_as("case_one.txt"), why=NAME, warned="is not read"),
        Form("empty", lambda _: "\n", "is empty", EMPTY),
    ],
    {f"{EVALS}/case-one.yml": "expect: Names the street.\n"},
)
CASE_YML = Format(
    "`case-*.yml`",
    f"{EVALS}/case-one.yml",
    CASE.partition("\n")[2].replace("the street", "the street in 서울"),
    [
        *YAML,
        *(form for form in IN_A_CASE if form.name != "a comma in curly quotes"),
        Form(
            "a comma in curly quotes",
            swap("\n  - Names the street in 서울.", " [“A, B”]"),
            "straight quotes",
            AMBIGUOUS,
        ),
        Form("empty", lambda _: "", like=lambda _: {ITSELF: None}),
        Form("both suffixes", lambda text: {ITSELF: text, "case-one.yaml": text}, "keep one", AMBIGUOUS),
        Form("another stem", saved_as("case-1.yml"), why=NAME, warned="is not read"),
    ],
    FIXTURE | {f"{EVALS}/case-one.txt": ASK},
)

CASE_JSON = [*JSON, NOTEPAD_S_NAME, Form(".jsonc", saved_as(lambda name: f"{name}c"))]
EVALS_JSON = Format(
    "`evals.json`, `{skill_name, evals}`",
    f"{EVALS}/evals.json",
    as_json(
        {
            "skill_name": "zip-code",
            "evals": [
                {
                    "id": 0,
                    "prompt": f"{ASK} See https://example.test/a,] /* b */",
                    "expected_output": "It's 06236.",
                    "files": ["evals/files/café.csv"],
                    "assertions": ["Names the street.", {"type": "contains", "value": "Busan"}],
                }
            ],
        }
    ),
    [
        *CASE_JSON,
        Form("a list of one as its entry", with_data(lambda data: {"evals": data["evals"][0]})),
        Form("an id in quotes", swap('"id": 0', '"id": "0"')),
        Form("one file, not a list", sub(r'\[\s*("evals/.*")\s*\]', r"\1")),
        Form("a path with backslashes", swap("evals/files/", "evals\\\\files\\\\")),
        Form("a line end inside a text", swap(" See", "\nSee")),
        Form("a type with a capital", swap("contains", "Contains")),
        Form(
            "null for absent keys", swap('"id": 0', '"id": 0, "expectations": null, "should_trigger": null')
        ),
        Form("a number for a text", swap('"Busan"', "1.10"), like=swap("Busan", "1.10")),
        Form("single backslashes", swap("evals/files/", "evals\\cases\\"), "write a backslash", SYNTAX),
        Form("\\b in a regex", swap('"contains"', '"regex"', "Busan", "\\bBusan"), "backspace", AMBIGUOUS),
        Form("evals.jsonl", saved_as("evals.jsonl"), why=NAME, warned="is not read"),
        Form("evals.yaml", saved_as("evals.yaml")),
    ],
    FIXTURE,
)
EVALS_JSON_LIST = Format(
    "`evals.json`, a list",
    f"{EVALS}/evals.json",
    as_json(
        [{"question": ASK, "ground_truth": "06236", "expected_behavior": ["Asks."], "expected_skill": None}]
    ),
    [
        *CASE_JSON,
        Form("a list of one as its entry", with_data(lambda data: data[0])),
        Form("one criterion, not a list", sub(r'\[\s*("Asks.")\s*\]', r"\1")),
        Form("Python's None", swap("null", "None"), "true, false and null", SYNTAX),
    ],
)
EVALS_JSON_CASES = Format(
    "`evals.json`, `{skill, cases}`",
    f"{EVALS}/evals.json",
    as_json(
        {"skill": "zip-code", "cases": [{"id": "a", "prompt": ASK, "expectations": [{"text": "Asks."}]}]}
    ),
    [*CASE_JSON, Form("one criterion, not a list", sub(r'\[\s*(\{\s*"text.*\s*\})\s*\]', r"\1"))],
)
QUERIES = Format(
    "`eval_queries.json`",
    f"{EVALS}/eval_queries.json",
    as_json([{"query": ASK, "should_trigger": True}, {"query": "Sing.", "should_trigger": False}]),
    [
        *CASE_JSON,
        Form("a hyphen in the name", saved_as("eval-queries.json")),
        Form("true and false in quotes", sub("(true|false)", r'"\1"')),
        Form("1 and 0", swap("true", "1", "false", "0")),
        Form("yes and no", swap("true", '"Yes"', "false", '"No"')),
        Form("Python's True", swap("true", "True"), "true, false and null", SYNTAX),
    ],
)
SKILL_JSON = Format(
    "`skill.json`",
    f"{SKILL}/skill.json",
    as_json({"title": "café 서울", "profiles": ["browser", "action:booking"]}),
    [
        *JSON,
        Form("one profile, not a list", with_data(lambda data: {"profiles": "action:booking"})),
        Form("a profile with a capital", swap("action", "Action")),
        Form("in a list", with_data(lambda data: [data]), "should be a mapping", AMBIGUOUS),
    ],
)
INSTRUCTION = Format(
    "`instruction.md`",
    f"{SKILL}/instruction.md",
    f"{ASK}\n\n## 완료 기준\n\nIt is said.\n",
    [*TEXT],
    {f"{SKILL}/skill.json": "{}"},
)

PLUGIN = {".claude-plugin/plugin.json": '{"name": "post"}'}
GRADER = "---\ntype: regex\npattern: Busan\n---\n"
CASE_YAML = Format(
    "plugin `case.yaml`",
    "evals/one/case.yaml",
    f"""schema_version: "1.1"
name: first
execution:
  prompt: {ASK}
  timeout_seconds: 60
graders:
  - type: regex
    name: city
    pattern: Busan
  - type: tool_used
    name: fired
    tool: Skill
    input_match: zip-code
    min: 0
    max: 0
""",
    [
        *YAML,
        Form("a version with no quotes", swap('"1.1"', "1.1")),
        Form("a type with a capital", swap("regex", "Regex")),
        typed("010 as text", "Busan", "010"),
        Form("a text cut by #", swap(ASK, "Find order #42"), "ends before '#42'", AMBIGUOUS),
    ],
    PLUGIN,
)
UNCLOSED = Form("never closed", sub(r"(?<=.\n)---$", ""), "never closed", SYNTAX)
PROMPT_MD = Format(
    "plugin `prompt.md`",
    "evals/one/prompt.md",
    f"---\nname: first\ntags: [smoke]\ntimeout_seconds: 60\n---\n\n{ASK}\n",
    [
        *FRONT_MATTER,
        NOTEPAD_S_NAME,
        UNCLOSED,
        Form("one tag, not a list", swap("[smoke]", "smoke")),
        Form("a colon in the description", swap("tags:", "description: Hard: a code\ntags:")),
        Form("empty", lambda _: "", "has no prompt", EMPTY),
    ],
    PLUGIN | {"evals/one/graders/city.md": GRADER},
)
GRADER_MD = Format(
    "plugin `graders/*.md`",
    "evals/one/graders/city.md",
    "---\ntype: regex\nname: city\nmatch: not_contains\n---\n\ncafé in 서울\n",
    [
        *FRONT_MATTER,
        NOTEPAD_S_NAME,
        UNCLOSED,
        Form("the pattern as a key", swap("---\n\ncafé in 서울", "pattern: café in 서울\n---\nA note.")),
        Form("a regex in double quotes", swap("match:", 'pattern: "\\d"\nmatch:'), "single quotes", SYNTAX),
        Form("empty", lambda _: "", "needs a `type`", EMPTY),
    ],
    PLUGIN | {"evals/one/prompt.md": ASK},
)

SKILLS = {f"skills/{name}/SKILL.md": "Say it.\n" for name in ("pays", "café", "keyed", "old", "010")}
DECOMPOSED = {"/skills/café": None, nfd("/skills/café/SKILL.md"): "Say it.\n"}
BY_NAME = [
    Form("a folder with a decomposed name", lambda text: {ITSELF: text} | DECOMPOSED),
    Form("a skill by its Windows path", swap("pays:", ".\\skills\\pays\\:")),
    Form("010 as a skill's name", swap("pays:", "010:"), like=swap("pays:", "'010':")),
    Form("empty", lambda _: "", like=lambda _: {ITSELF: None}),
]
OVERRIDES = Format(
    "`skill-overrides.yml`",
    "config/skill-overrides.yml",
    f"""pays:
  force_skip: true
  reason: It pays.
old:
  category_override: login
café:
  default_inputs:
    test_prompt: {ASK}
keyed:
  env_required: [ZIP_KEY]
""",
    [
        *YAML,
        *BY_NAME,
        Form("Config/", lambda text: {"/config": None, "/Config/skill-overrides.yml": text}),
        Form("an underscore in the name", saved_as("skill_overrides.yml")),
        Form("yes for true", swap("true", "Yes")),
        Form("true in quotes", swap("true", '"true"')),
        Form("a class with a capital", swap("login", "Login")),
        Form("one variable, not a list", swap("[ZIP_KEY]", "ZIP_KEY")),
        Form("a merge key", swap("  reason: It pays.", "  <<: {reason: It pays.}")),
        Form("a misspelt force_skip", swap("force_skip", "force_skp"), "did you mean", AMBIGUOUS),
        Form(
            "under `skills`",
            lambda text: "skills:\n" + sub("^(?=.)", "  ")(text),
            "indented too far",
            AMBIGUOUS,
        ),
        Form("not indented", swap("  force", "force", "  reason", "reason"), "should be a mapping", SYNTAX),
        Form("a text cut by #", swap(ASK, "Find order #42"), "ends before '#42'", AMBIGUOUS),
    ],
    SKILLS,
    "plan",
)
SETTINGS = Format(
    "`skillvigil.yml`",
    "skillvigil.yml",
    """exclude: [skills/old]
sandbox: none
max_trials: 1000
skills:
  pays:
    side_effects: true
  keyed:
    env:
      required: [ZIP_KEY]
  café:
    skip: It is in 서울.
""",
    [
        *YAML,
        *BY_NAME,
        Form("a dot before the name", saved_as(".skillvigil.yml")),
        Form("one glob, not a list", swap("[skills/old]", "skills/old")),
        Form("a glob with a backslash", swap("skills/old", "skills\\old")),
        Form("a word with a capital", swap("none", "None")),
        Form("on for true", swap("true", "on")),
        Form("skip: off", swap("It is in 서울.", "off"), like=swap("It is in 서울.", "false")),
        Form("off as a word", swap("sandbox", "probe: off\nsandbox")),
        Form("an empty section", swap("sandbox", "defaults:\nsandbox")),
        Form("1_000", swap("1000", "1_000")),
        Form("1,000", swap("1000", "1,000"), "plain digits", AMBIGUOUS),
        Form("key = value", swap("sandbox: none", "sandbox = none"), "a colon and a space", SYNTAX),
        Form("both suffixes", lambda text: {ITSELF: text, "skillvigil.yaml": text}, "keep one", AMBIGUOUS),
    ],
    SKILLS,
    "plan",
)

CALL = {"id": "1", "function": {"name": "bash", "arguments": '{"command": "run"}'}}
ROWS = [
    {
        "skill": PLAIN_SKILL,
        "criteria": ["Names the street."],
        "transcript": [
            {"role": "user", "content": ASK},
            {"role": "assistant", "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "1", "content": "06236"},
            {"role": "assistant", "content": ANSWER},
        ],
        "label": label,
        "group": "7",
    }
    for label in ("pass", "fail")
]
CALIBRATION = Format(
    "calibration rows",
    "rows.jsonl",
    "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS),
    [
        *BYTES,
        *but(JSON_SYNTAX, Form("trailing commas", swap('"7"}', '"7",}'))),
        Form("two files joined, each with its mark", sub("^(?=.)", "\ufeff")),
        Form("rows indented, as jq prints them", lambda _: "".join(map(as_json, ROWS))),
        Form("one JSON list", lambda _: as_json(ROWS)),
        Form("a comma after each row", swap("}\n", "},\n")),
        Form("labels in upper case", swap('"pass"', '"PASS"', '"fail"', '" Fail"')),
        Form("one criterion, not a list", swap('["Names the street."]', '"Names the street."')),
        Form("numbers for texts", swap('"7"', "7", '"1"', "1")),
        Form("a skill with a mark and CRLF", swap('"---', '"\ufeff---', "\\n", "\\r\\n")),
        Form("true for a label", swap('"pass"', "true"), "'pass' or 'fail'", AMBIGUOUS),
        Form("empty", lambda _: "", "has no rows", EMPTY),
    ],
    command="calibrate",
)

FORMATS = [
    *(SKILL_MD, CASES_YML, CASE_TXT, CASE_YML, EVALS_JSON, EVALS_JSON_LIST, EVALS_JSON_CASES, QUERIES),
    *(CASE_YAML, PROMPT_MD, GRADER_MD, SKILL_JSON, INSTRUCTION, OVERRIDES, SETTINGS, CALIBRATION),
]
