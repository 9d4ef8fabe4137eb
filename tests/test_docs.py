"""Every example in the manual is run or read by the product, and every link leads somewhere."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from fnmatch import fnmatch

import click
import pytest
from support import sample
from support.manual import BLOCKS, PAGES, blocks_of, shown_for, shows
from support.repo import PROJECT

from skillvigil.agents import PACKAGES
from skillvigil.cli import cli
from skillvigil.grading.diff_report import parse_report
from skillvigil.masking import Masker

HELP = """
Each fenced block of the manual is one of these. A note is a comment on the line above the block.

  ```sh         Run by bash in the repository of tests/support/sample.py (skills `zipcode` and `weather`,
                origin/main, examples/, and {names}).
                Every command must succeed, or note the codes of those that fail: <!-- exits: 1 -->
                One that needs an earlier step notes it: <!-- after: skillvigil init -->
  ```text       After a ```sh block of its section: lines of its output, in order. `...` is any text.
  a file        Read by the product. Its first line is `# NAME`, or note <!-- file: NAME -->. NAME is one of
                {files}.
  a workflow    A whole one, with `jobs:`. tests/action/test_workflow_files.py checks it.
  anything else Name what runs it: <!-- tested by: tests/FILE.py::TEST --> or <!-- tested by: make TARGET -->
                The test can get the block's text from support.manual.shown_for("TEST").

docs/tutorial.md is followed in order, in an empty repository. There, <!-- file: PATH --> saves a block.
"""
TUTORIAL = PROJECT / "docs/tutorial.md"


def settings(repo, block):
    repo.write(block.file, block.text)
    result = repo.cli("plan", "--json")
    assert result.code == 0, result.stderr
    # An example may name a skill or a folder that this repository lacks.
    assert [
        line for line in result.stderr.splitlines() if not re.search("no skill|no folder|no such", line)
    ] == []


def cases(repo, block):
    repo.write(f"skills/zipcode/{block.file}", block.text)
    for name in re.findall(r"""(?:stubs/|run: \./|files"?: \["?)[\w./-]+""", block.text):
        repo.write("skills/zipcode/evals/" + re.sub(r'^\w+"?: \[?"?', "", name), "#!/bin/sh\n", True)
    for name in re.findall(r"\bskill: ([\w-]+)", block.text):
        repo.skill(name)
    result = repo.cli("plan", "--json", "--skill", "zipcode")
    (skill,) = result.json["skills"]
    assert {(case["id"] == "smoke", case["problem"]) for case in skill["cases"]} == {(False, None)}
    assert result.stderr == ""


def skill_file(repo, block):
    repo.write(block.file, block.text)
    assert repo.cli("lint", block.file.rpartition("/")[0], "--format", "json").json["findings"] == []


def rows(repo, block):
    result = repo.cli("calibrate", repo.write(block.file, block.text))
    assert result.code == 0, result.stderr


def diffs(repo, block):
    assert parse_report(block.text, Masker([]))


READERS = {
    "skillvigil.yml": settings,
    "config/skill-overrides.yml": settings,
    "evals/*": cases,
    "*/SKILL.md": skill_file,
    "*.jsonl": rows,
    "$DIFFS_FILE": diffs,
}
HELP = HELP.format(names=", ".join(sample.ON_DEMAND), files=", ".join(READERS))


def reader_of(block):
    return next((reader for name, reader in READERS.items() if fnmatch(block.file, name)), None)


def kind_of(block):
    if block.notes.keys() - {"tested by", "exits", "after", "file"}:
        return None
    fits = {
        "tied": "tested by" in block.notes,
        "tutorial": block.page == TUTORIAL and (block.language == "sh" or block.file),
        "shell": block.language == "sh",
        "workflow": block.is_workflow,
        "file": reader_of(block),
    }
    return next((kind for kind in fits if fits[kind]), None)


def each(kind):
    return pytest.mark.parametrize("block", [block for block in BLOCKS if kind_of(block) == kind], ids=str)


def test_no_example_goes_untested():
    untested = [str(block) for block in BLOCKS if not kind_of(block)]
    assert not untested, f"Nothing tests {', '.join(untested)}.\n{HELP}"


def check_commands(repo, model, hub, block):
    sample.set_up(repo, model, hub, block.text)
    check_output(repo, model, block)


def check_output(repo, model, block):
    printed, exits = sample.run_shell(repo, model, block.notes.get("after", "") + "\n" + block.text)
    happened = f"{block} printed:\n{printed}\n{HELP}"
    assert exits == [*map(int, block.notes.get("exits", "").split())], happened
    assert shows(printed, block.output), f"The page shows:\n{block.output}\n{happened}"


@each("shell")
def test_commands(repo, model, hub, block):
    check_commands(repo, model, hub, block)


def test_the_tutorial(repo, model, hub):
    sample.set_up(repo, model, hub, "")
    shutil.rmtree(repo.root / "skills")
    repo.commit()
    for block in BLOCKS:
        if kind_of(block) != "tutorial":
            continue
        if block.file:
            (repo.root / block.file).write_text(block.text)
        else:
            check_output(repo, model, block)
            (repo.base / "exits").unlink()  # each step has its own exit codes
    assert "skills/expense-report/evals/bank.csv" in repo.git("ls-tree", "-r", "--name-only", "origin/main")


def test_the_issue_in_the_readme(repo, model, hub):
    sample.set_up(repo, model, hub, "examples/demo")
    (cases,) = (block for block in blocks_of(PROJECT / "README.md") if block.file)
    repo.write(f"examples/demo/skills/expense-report/{cases.file}", cases.text)
    run = repo.run("examples/demo", "--skill", "expense-report")
    assert repo.cli("publish", run.out, "--create-issues").code == 0
    issue = hub.issues[-1]
    (excerpt,) = shown_for("test_the_issue_in_the_readme")
    assert shows(f"{issue['title']}\n{issue['body']}", excerpt), issue["body"]


def test_troubleshooting_quotes_real_messages():
    nodes = (node for file in PROJECT.glob("src/**/*.py") for node in ast.walk(ast.parse(file.read_bytes())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    page = (PROJECT / "docs/troubleshooting.md").read_text()
    quoted = [row[2] for row in re.finditer(r"(?m)^\| (`+) ?(.*?) ?\1 \|", page)]
    assert quoted
    assert [message for message in quoted if any(part not in texts for part in message.split("..."))] == []


@each("file")
def test_files(repo, block):
    repo.skill()
    reader_of(block)(repo, block)


@each("tied")
def test_what_an_example_names_is_there(block):
    for name in block.notes["tested by"].split(", "):
        file, _, test = name.partition("::")
        file, sign = ("Makefile", rf"^{name[5:]}:") if name.startswith("make ") else (file, rf"^def {test}\(")
        assert re.search(sign, (PROJECT / file).read_text(), re.MULTILINE), f"there is no {name}\n{HELP}"
    lines = block.text.replace("\\\n", " ") if block.language == "sh" else ""
    for called in re.findall(r"(?m)^(?:\w+=\S+ )*(?:\S+/bin/)?skillvigil (\w[^|>\n]*)", lines):
        name, *arguments = shlex.split(called, comments=True)
        command = cli.get_command(click.Context(cli), name)
        command.make_parser(click.Context(command)).parse_args(arguments)


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nskillvigil plan --no-such-flag\nskillvigil plan\n```",
        "```sh\nskillvigil plan no-such-folder | cat\n```",
        "```sh\nmake no-such-target\n```",
        "```sh\npip --version\n```",
        "<!-- exits: 1 -->\n```sh\nskillvigil lint\n```",
        "```sh\nskillvigil lint\n```\n\nIt prints:\n\n```text\nsomething else\n```",
    ],
)
def test_a_wrong_example_is_noticed(repo, model, hub, page, monkeypatch):
    monkeypatch.setattr("support.manual.PROJECT", repo.root)
    (block,) = blocks_of(repo.write("page.md", page))
    with pytest.raises(AssertionError, match="printed"):
        check_commands(repo, model, hub, block)


def test_the_sample_overrides(repo):
    for name in ("train-booking", "flight-search", "petrol-nearby", "marketplace", "company-filings"):
        repo.skill(name)
    result = repo.cli("plan", "--json", "--overrides", PROJECT / "config/skill-overrides.sample.yml")
    assert [s["name"] for s in result.json["skills"] if s["skip"]] == ["company-filings", "train-booking"]
    assert result.stderr == ""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_agents_table_has_the_pinned_versions():
    page = (PROJECT / "docs/agents.md").read_text()
    assert [package.pinned for package in PACKAGES.values() if f"`{package.pinned}`" not in page] == []


def test_the_readme_links_to_every_page():
    readme = (PROJECT / "README.md").read_text()
    assert [page.name for page in PROJECT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_modules_that_the_sources_name_exist():
    named = re.findall(r"`(\w+/(?:[\w/]+\.(?:py|md))?)`", (PROJECT / "docs/sources.md").read_text())
    assert {name for name in named if not (PROJECT / "src/skillvigil" / name).exists()} == {"NAME/"}


def test_the_reference_is_up_to_date():
    made = subprocess.run(
        [sys.executable, PROJECT / "scripts/reference.py"], capture_output=True, text=True, check=True
    )
    assert made.stdout == (PROJECT / "docs/reference.md").read_text(), "run `make docs`"
