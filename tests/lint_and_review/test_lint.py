"""`lint` through the CLI. The table's skills are linted by one process."""

import pytest
from support.repo import Repo


def front(*lines, body="Do it."):
    return "\n".join(["---", *lines, "---", body, ""])


def says(body):
    """The body starts on line 5."""
    return front("name: NAME", "description: Does it.", body=body)


def cases(text):
    return {"evals/cases.yml": text}


# By name: SKILL.md or the files, then every finding as severity, rule, file and line.
TABLE = {
    "clean": (says("Do it."), []),
    "bom-and-crlf": ("\ufeff" + says("See [a](references/here.md).").replace("\n", "\r\n"), []),
    "folded": (front("name: NAME", "description: >", "  Tags #news: all", "  of it."), []),
    "quoted": (front("name: NAME", 'description: "Tag #news: now"'), []),
    "c-sharp": (front("name: NAME", "description: Writes C# code"), []),
    "wide-characters": (front("name: NAME", f"description: {'가' * 1024}"), []),
    "extensions": (front("name: NAME", "description: D.", "model: x", "metadata: {a: {b: [c]}}"), []),
    "empty": ("", ["error unreadable SKILL.md:1"]),
    "latin-1": (b"---\nname: caf\xe9\n---\n", ["error unreadable SKILL.md:2"]),
    "huge": (says("x" * 2**21), ["error untestable SKILL.md:1"]),
    "bad-side-file": ({"skill.json": "{\n,"}, ["warning untestable skill.json:2"]),
    "no-front-matter": ("# Title\n\nText.", ["error front-matter SKILL.md:1"]),
    "unclosed": ("---\nname: NAME\ndescription: D.\n\nText.", ["error front-matter SKILL.md:1"]),
    "late": ("\n---\nname: NAME\ndescription: D.\n---\nText.", ["error front-matter-fence SKILL.md:1"]),
    "dots": ("---\nname: NAME\ndescription: D.\n...\nText.", ["error front-matter-fence SKILL.md:4"]),
    "capitals": (
        front("Name: NAME", "Description: D.", "License: MIT"),
        ["warning no-name SKILL.md:2", "error no-description SKILL.md:3", "warning unknown-field SKILL.md:4"],
    ),
    "open-quote": (front("name: NAME", 'description: "Does it'), ["error front-matter SKILL.md:4"]),
    "open-bracket": (front("name: NAME", "description: [Does it"), ["error front-matter SKILL.md:4"]),
    "key-twice": (front("name: NAME", "description: A", "description: B"), ["error front-matter SKILL.md:4"]),
    "no-description": (front("name: NAME"), ["error no-description SKILL.md:1"]),
    "blank-description": (front("name: NAME", "description: ' '"), ["error no-description SKILL.md:3"]),
    "only-a-name": (
        front("name: NAME", body=""),
        ["warning empty-body SKILL.md:1", "error no-description SKILL.md:1"],
    ),
    "colon": (front("name: NAME", "description: Use when: asked"), ["warning unquoted-value SKILL.md:3"]),
    "hint": (
        front("name: NAME", "description: D.", "argument-hint: [a] [b]"),
        ["warning unquoted-value SKILL.md:4"],
    ),
    "hash": (
        front("name: NAME", "description: Tag a post with #news and send it"),
        ["warning cut-description SKILL.md:3"],
    ),
    "no-name": (front("description: D."), ["warning no-name SKILL.md:1"]),
    "Bad--Name": (says("Do it."), ["warning name-format SKILL.md:2"]),
    "renamed": (front("name: other", "description: D."), ["warning name-mismatch SKILL.md:2"]),
    "long": (front("name: NAME", f"description: {'a' * 1025}"), ["warning field-length SKILL.md:3"]),
    "list": (front("name: NAME", "description: [beta]"), ["warning field-type SKILL.md:3"]),
    "version": (front("name: NAME", "description: D.", "version: 1"), ["warning unknown-field SKILL.md:4"]),
    "many-lines": (says("Line.\n" * 500), ["warning long-body SKILL.md:1"]),
    "link": (says("\nSee [the terms](references/gone.md#top)."), ["error missing-file SKILL.md:6"]),
    "image": (says("![a](assets/gone.png 'Title')"), ["warning missing-mention SKILL.md:5"]),
    "definition": (says("See [a].\n\n[a]: gone.md"), ["error missing-file SKILL.md:7"]),
    "letter-case": (says("[a](references/HERE.md)"), ["error missing-file SKILL.md:5"]),
    "in-a-list": (says("- Steps:\n\n    - [a](gone.md)"), ["error missing-file SKILL.md:7"]),
    "told-to-read": (says("Read references/gone.md first."), ["error missing-file SKILL.md:5"]),
    "mention": (says("See `references/gone.md`."), ["warning missing-mention SKILL.md:5"]),
    "stub": (
        {"skill.json": "{}", "instruction.md": "Text.\n[a](gone.md)"},
        ["error missing-file instruction.md:2"],
    ),
    "good-links": (
        says(
            "[a](references/here.md) [b](./references/) [c](../clean/SKILL.md) [d](docs/at%20root.md)\n"
            "[e](<docs/at root.md>) [f](references/here.md:12) [g](references/here.md?raw=1)"
        ),
        ["warning outside-file SKILL.md:5"] * 2,
    ),
    "not-links": (
        says(
            "````md\n```\n[a](gone.md)\n```\n````\n~~~\n[a](gone.md)\n~~~\n\n    [a](gone.md)\n\n"
            "`[a](gone.md)` and `references/gone.md` <!-- [a](gone.md)\n[b](gone.md) -->\n"
            "[a]({baseDir}/gone.md) [b](/docs/gone.md) [c](#top) [d](url) [e](path/to/file.md)\n"
            "[f](references/<topic>.md) [g](https://example.com/a.md) [h](mailto:a@example.com)\n"
            "[i](example.com/a.html) [j](${FILE}.md) handlers[0](event.data) [k](../../issues)"
        ),
        [],
    ),
    "script": (
        says("```bash\npython3 scripts/gone.py a\npython3 scripts/gone.py b\n```"),
        ["error missing-script SKILL.md:6"],
    ),
    "script-in-words": (says("Run scripts/gone.sh."), ["error missing-script SKILL.md:5"]),
    "script-inline": (says("Call `node scripts/gone.js -x`."), ["error missing-script SKILL.md:5"]),
    "script-by-variable": (says('```sh\n"$SKILL_DIR/gone.sh" -v\n```'), ["error missing-script SKILL.md:6"]),
    "script-of-a-project": (
        says("Work in the repository root.\n```sh\npython scripts/train.py\n```"),
        ["warning missing-mention SKILL.md:7"],
    ),
    "script-of-an-enclosing-repository": (
        {"SKILL.md": says("Run scripts/export.py."), "scripts/setup.sh": 'cd "$REPO_ROOT"'},
        ["warning missing-mention SKILL.md:5"],
    ),
    "script-of-a-clone": (
        says("```sh\ngit clone $URL\n```\nRun scripts/build.sh, and `bash {baseDir}/gone.sh`."),
        ["warning missing-mention SKILL.md:8", "error missing-script SKILL.md:8"],
    ),
    "script-of-an-example": (
        says(
            "Run scripts/helper.py.\nRun `bash ${CLAUDE_PLUGIN_ROOT}/lint.sh`.\nRun `sh {baseDir}/test.sh`."
        ),
        [
            "warning missing-mention SKILL.md:5",
            "warning missing-mention SKILL.md:6",
            "error missing-script SKILL.md:7",
        ],
    ),
    "script-in-the-working-folder": (says("Run ./scripts/smoke.sh."), ["warning missing-mention SKILL.md:5"]),
    "script-beside-others": (
        {"SKILL.md": says("Run ./scripts/smoke.sh."), "scripts/a.sh": ""},
        ["error missing-script SKILL.md:5"],
    ),
    "script-made-by-an-install": (
        says("```sh\nscripts/.venv/bin/python -V\nnode $SKILL_DIR/dist/a.js\n```"),
        [],
    ),
    "script-of-a-counterexample": (
        says(
            "### ❌ Incorrect\n```sh\nsh $SKILL_DIR/a.sh\n```\nThen:\n"
            "```sh\n# Wrong\nsh $SKILL_DIR/b.sh\n\nsh $SKILL_DIR/c.sh\n```"
        ),
        ["error missing-script SKILL.md:14"],
    ),
    "link-in-a-template-with-blocks": (
        says("```markdown\n```sh\nls\n```\n[API](docs/API.md)\n```\n[Real](gone.md)"),
        ["error missing-file SKILL.md:11"],
    ),
    "script-of-another-skill": (
        says("Run `sh {baseDir}/../erp/a.sh`."),
        ["warning missing-mention SKILL.md:5"],
    ),
    "page-named-like-a-skill": ({"topics/prices/SKILL.md": "# Prices"}, []),
    "file-of-the-user": ({"SKILL.md": says("Add it to your HEARTBEAT.md."), "heartbeat.md": ""}, []),
    "script-from-another-skill": (says("```sh\n# From the discover skill\npython scripts/find.py\n```"), []),
    "name-in-a-tree": ({"SKILL.md": says("```\n└── references/\n    └── notes.md\n```"), "NOTES.md": ""}, []),
    "left-by-an-archive": ({"PaxHeader/SKILL.md": b"30 mtime=\xff"}, []),
    "variable-like-a-folder": ({"SKILL.md": says("```sh\n$SCRIPTS/a.sh\n```"), "scripts/a.sh": ""}, []),
    "script-in-an-index": ({"SKILL.md": says("See all.md."), "all.md": "| b | `sh {baseDir}/b.sh` |"}, []),
    "script-moved": (
        {"SKILL.md": says("Work in your project.\nRun scripts/a.sh."), "bin/a.sh": ""},
        ["error missing-script SKILL.md:6"],
    ),
    "script-copied-into-place": (
        {"SKILL.md": says("```sh\ncp assets/*.py scripts/\npython scripts/a.py\n```"), "assets/a.py": ""},
        ["warning missing-mention SKILL.md:7"],
    ),
    "scripts-copied-from-elsewhere": (
        says('Once: `cp -r ~/kit/bin "$SKILL_DIR/scripts"`.\nRun `sh $SKILL_DIR/scripts/a.sh`.'),
        ["warning missing-mention SKILL.md:6"],
    ),
    "scripts-copied-away": (
        says("```sh\ncp -r scripts/ ~/kit/scripts/\nsh scripts/a.sh\n```"),
        ["error missing-script SKILL.md:7"],
    ),
    "script-named-xxx": (
        says("Run scripts/xxx.py.\nRun scripts/get_xxx.py.\nRun scripts/maxxx.py."),
        ["error missing-script SKILL.md:7"],
    ),
    "script-of-a-template": ({"SKILL.md": says("Run scripts/a.sh."), "assets/app/scripts/a.sh": ""}, []),
    "script-in-a-linked-page": (
        {
            "SKILL.md": says("See [more](more.md)."),
            "more.md": "```sh\npython scripts/theirs.py\npython $SKILL_DIR/scripts/gone.py\n```",
        },
        ["error missing-script more.md:3"],
    ),
    "another-skills-script-again": (
        says("```sh\n# From the maps skill\npython scripts/a.py\n\n# Again\npython scripts/a.py b\n```"),
        [],
    ),
    "script-in-a-plan": (
        {
            "SKILL.md": says("PLAN.md is for later."),
            "PLAN.md": "```sh\npython $SKILL_DIR/scripts/later.py\n```",
        },
        ["warning missing-mention PLAN.md:2"],
    ),
    "listed": (says("- **assets/gone.png**: the logo"), ["warning missing-mention SKILL.md:5"]),
    "letter-case-in-prose": (
        {
            "SKILL.md": says("FORMS.md is forms.md.\nRead FORMS.md, and see README.md."),
            "forms.md": "",
            "readme.md": "",
        },
        ["error missing-file SKILL.md:6"],
    ),
    "letter-case-in-a-title": (
        {"SKILL.md": says("| **RULES.md** | The rules |"), "rules.md": ""},
        ["warning missing-mention SKILL.md:5"],
    ),
    "fixed-place": (
        says(
            "```sh\ncp -r . ~/.claude/skills/NAME/\nls ~/.claude/skills/\n"
            "python ~/.claude/skills/NAME/a.py\n```"
        ),
        ["warning machine-path SKILL.md:8"],
    ),
    "home-path": (
        {"scripts/a.py": "# /Users/k9/a\nA = '/Users/you/a'\nB = '/Users/k9/notes'\nC = 'a.org/home/news/'"},
        ["warning machine-path scripts/a.py:3"],
    ),
    "hint-as-a-list": (
        front("name: NAME", "description: D.", "argument-hint: [file]"),
        ["warning field-type SKILL.md:4"],
    ),
    "unread": (
        {"evals/eval.yaml": "a: 1", "evals.json": "[]", "tests/eval.yaml": "", "fixtures/evals.json": "[]"},
        [f"warning unread-cases {file}:1" for file in ("evals/eval.yaml", "evals.json", "tests/eval.yaml")],
    ),
    "not-scripts": (
        says(
            "```yaml\nrun: python scripts/ci.py\n```\n```\nscripts/listed.py\n```\n"
            "```sh\ncd app\npython scripts/theirs.py\n```\n```sh\npython scripts/<task>.py\n"
            "# python scripts/old.py\ncat > scripts/new.sh\nsh scripts/new.sh\n```\n"
            "If it exists, run scripts/hook.sh.\n\nUse the run-bit skill: `sh scripts/a.sh`"
        ),
        [],
    ),
    "run-bit": (
        {"SKILL.md": says("```sh\n./scripts/a.sh\nbash scripts/a.sh\n```"), "scripts/a.sh": "true"},
        ["warning not-executable SKILL.md:6"],
    ),
    "case-yaml": (cases("cases:\n  - prompt: [a\n"), ["error bad-case evals/cases.yml:3"]),
    "case-json": ({"evals/evals.json": "[\n{]"}, ["error bad-case evals/evals.json:2"]),
    "authors-own-evals": (
        {"evals/evals.json": '{"evals": [{"prompt": "a", "assertions": [{"check": "has_url"}]}]}'},
        ["warning unread-cases evals/evals.json:1"],
    ),
    "authors-own-list": ({"evals/evals.json": '{"suites": {}}'}, ["warning unread-cases evals/evals.json:1"]),
    "sets-its-variable": (
        {
            "SKILL.md": says("```sh\nSKILL_DIR=$(find_it)\nsh $SKILL_DIR/a.sh\nsh $SKILL_DIR/b.sh\n```"),
            "scripts/a.sh": "",
        },
        ["warning missing-mention SKILL.md:8"],
    ),
    "built-by-a-step": (
        says(
            "```sh\ncd scripts\ncc -o tag tag.c\nsh make.sh > notes.md\n```\n"
            "Run scripts/tag, and see [the notes](references/notes.md).\n> scripts/b.sh\n\nRun scripts/b.sh."
        ),
        ["error missing-script SKILL.md:13"],
    ),
    "source-in-the-text": (
        says(
            "```sh\n# Usage: cut.sh FILE\nhead $1\n```\nRun scripts/cut.sh.\n"
            "```sh\n# join.sh joins them\nsh scripts/join.sh\n```"
        ),
        ["error missing-script SKILL.md:12"],
    ),
    "links-of-a-repository": (
        says("[a](../a.md)\n[b](./../../wiki/b.md)\n[c](docs/c.md)\n[d](README.md)"),
        [f"warning missing-mention SKILL.md:{line}" for line in (5, 6, 7, 8)],
    ),
    "link-into-its-own-folder": (
        {"SKILL.md": says("[a](docs/a.md)"), "docs/b.md": ""},
        ["error missing-file SKILL.md:5"],
    ),
    "further-reading": (
        says("## See also\n[a](a.md)\n## Steps\n[b](b.md)"),
        ["warning missing-mention SKILL.md:6", "error missing-file SKILL.md:8"],
    ),
    "page-with-bad-front-matter": (
        {"chef/SKILL.md": front("name: chef", 'description: "Cooks')},
        ["warning front-matter chef/SKILL.md:4"],
    ),
    "case-file": (cases("- prompt: a\n  files: [gone.csv]"), ["error bad-case evals/cases.yml:2"]),
    "checks": (
        cases(
            "- {prompt: a, checks: [{type: outptu}]}\n"
            "- {prompt: a, checks: [{type: output, matches: '('}]}\n"
            "- {prompt: a, checks: [{type: script, run: ./gone.py}]}\n"
        ),
        [f"error bad-case evals/cases.yml:{line}" for line in (1, 2, 3)],
    ),
    "foreign-key": (
        {"evals/evals.json": '[{"prompt": "a", "weight": 1}]'},
        ["warning ignored-key evals/evals.json:1"],
    ),
    "dates": (
        cases(
            "- prompt: Fly on 2024-03-01.\n- prompt: Fly on March 3rd, 2021\n"
            "- prompt: 2022년 5월 1일에 출발\n"
            "- prompt: From {{ today - 7d }} to 2099-01-01, order 2024-13-45, file a-2020-01-01.csv\n"
            "- prompt: Return on 2024-03-01.\n"
        ),
        [f"warning past-date evals/cases.yml:{line}" for line in (1, 2, 3, 5)],
    ),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("lint"))
    repo.write("docs/at root.md", "Text.")
    for name, (files, _) in TABLE.items():
        files = {"SKILL.md": says("Do it."), **files} if isinstance(files, dict) else {"SKILL.md": files}
        for path, content in {"references/here.md": "Text.", **files}.items():
            named = content.replace("NAME", name) if isinstance(content, str) else content
            repo.write(f"skills/{name}/{path}", named)
    result = repo.cli("lint", "--format", "json")
    assert result.code == 1
    return result.json["findings"]


@pytest.mark.parametrize("name", TABLE)
def test_each_skill_has_exactly_its_findings(findings, name):
    folder = f"skills/{name}/"
    own = [f for f in findings if f["path"].startswith(folder)]
    found = [f"{f['severity']} {f['rule']} {f['path'].removeprefix(folder)}:{f['line']}" for f in own]
    assert found == TABLE[name][1]


def test_a_finding_has_the_promised_fields_and_says_what_is_lost(findings):
    (finding,) = (f for f in findings if f["rule"] == "cut-description")
    assert list(finding) == ["path", "line", "rule", "severity", "message"]
    assert "'#news and send it'" in finding["message"]


def test_warnings_alone_exit_0_and_one_skill_can_be_the_path(repo):
    repo.write("skills/a/skill.md", front("name: a", "description: D."))
    repo.skill("broken", script=None)
    result = repo.cli("lint", "skills/a")
    assert result.code == 0
    assert result.stdout.startswith("skills/a/skill.md:1: warning: should be named SKILL.md")
    assert result.stdout.endswith("1 skill: 0 errors, 1 warning\n")


def test_a_plugins_files_are_inside_and_its_root_is_not_the_skills(repo):
    repo.write("kit/.claude-plugin/plugin.json", {"name": "kit"})
    for path in (
        "kit/scripts/shared.sh",
        "kit/skills/a/scripts/own.sh",
        "scripts/top.sh",
        "tests/kit/a/eval.yaml",
    ):
        repo.write(path, "")
    commands = (
        "${CLAUDE_PLUGIN_ROOT}/scripts/shared.sh",
        "${CLAUDE_PLUGIN_ROOT}/scripts/own.sh",
        "scripts/top.sh",
    )
    repo.skill("a", script=None, at="kit/skills/a", body="\n".join(f"`bash {path}`" for path in commands))
    found = repo.cli("lint", "--format", "json").json["findings"]
    assert [(f["rule"], f["line"]) for f in found] == [
        ("missing-script", 7),
        ("outside-file", 8),
        ("unread-cases", 1),
    ]
    assert found[0]["message"].endswith("start the path with ${CLAUDE_SKILL_DIR}")


def test_a_name_is_a_duplicate_only_beside_its_namesake(repo):
    for folder in ("one/skills/a", "one/skills/copy", "two/skills/a"):
        repo.skill("a", at=folder)
    found = repo.cli("lint", "--format", "json").json["findings"]
    duplicates = [f["path"] for f in found if f["rule"] == "duplicate-name"]
    assert duplicates == ["one/skills/a/SKILL.md", "one/skills/copy/SKILL.md"]


def test_a_past_date_in_an_override_is_placed_in_that_file(repo):
    repo.skill("a")
    repo.write("config/skill-overrides.yml", "a:\n  default_inputs:\n    test_prompt: Fly on 2024-03-01\n")
    (finding,) = repo.cli("lint", "--format", "json").json["findings"]
    assert (finding["path"], finding["line"]) == ("config/skill-overrides.yml", 3)


def test_a_case_fault_is_placed_when_the_skill_is_the_working_folder(repo):
    repo.skill("repo", at=".", cases=[{"files": ["gone.csv"]}])
    (finding,) = repo.cli("lint", "--format", "json").json["findings"]
    assert (finding["path"], finding["line"]) == ("evals/cases.yml", 4)
