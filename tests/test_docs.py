"""The examples in the docs are real, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys

import click
import pytest
from support.repo import PROJECT

from skillvigil.cli import cli

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def blocks(language, first_line=""):
    pattern = re.compile(rf"^```{language}\n({re.escape(first_line)}.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(block, id=page.name) for page in PAGES for block in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("text", blocks("yaml", "# skillvigil.yml"))
def test_settings(repo, text):
    repo.skill()
    repo.write("skillvigil.yml", text)
    assert list(repo.plan()) == ["skills/zipcode"]


@pytest.mark.parametrize("text", blocks("yaml", "# evals/cases.yml"))
def test_cases(repo, text):
    repo.skill()
    repo.write("skills/zipcode/evals/cases.yml", text)
    for name in re.findall(r"(?:stubs/|run: \./|files: \[)[\w./-]+", text):
        repo.write("skills/zipcode/evals/" + re.sub(r"^\w+: \[?", "", name), "#!/bin/sh\n", executable=True)
    for name in re.findall(r"\bskill: ([\w-]+)", text):
        repo.skill(name)
    assert {case["problem"] for case in repo.plan()["skills/zipcode"]["cases"]} == {None}


@pytest.mark.parametrize("text", blocks("sh"))
def test_command_lines(text):
    for line in text.replace("\\\n", " ").splitlines():
        if called := re.match(r"(?:\w+=\S+ )*(?:\.venv/bin/)?skillvigil (\w[^|>]*)", line):
            name, *arguments = shlex.split(called[1], comments=True)
            command = cli.get_command(click.Context(cli), name)
            command.make_parser(click.Context(command)).parse_args(arguments)
        for target in re.findall(r"^(?:\w+=\S+ )*make ([\w-]+)", line):
            assert re.search(rf"^{target}:", (PROJECT / "Makefile").read_text(), re.MULTILINE), target


def test_the_sample_overrides(repo):
    for name in ("train-booking", "flight-search", "petrol-nearby", "marketplace", "company-filings"):
        repo.skill(name)
    result = repo.cli("plan", "--json", "--overrides", PROJECT / "config/skill-overrides.yml")
    assert [s["name"] for s in result.json["skills"] if s["skip"]] == ["company-filings", "train-booking"]
    assert result.stderr == ""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_reference_is_up_to_date():
    made = subprocess.run(
        [sys.executable, PROJECT / "scripts/reference.py"], capture_output=True, text=True, check=True
    )
    assert made.stdout == (PROJECT / "docs/reference.md").read_text(), "run `make docs`"
