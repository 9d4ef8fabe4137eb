"""Runs the script rules on one skill."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.log import log
from skillvigil.lint.rules.rule_input import LintInput
from skillvigil.lint.scripts import rules
from skillvigil.lint.scripts.classify import DOES_NOT_LOAD, Classifier, why_not_tried
from skillvigil.lint.scripts.dependencies import Declarations
from skillvigil.lint.scripts.endings import Ending
from skillvigil.lint.scripts.python_syntax import check_python, comes_from_old_python, stated_minor
from skillvigil.lint.scripts.run_starts import SkillStarter
from skillvigil.lint.scripts.sources import Script, find_unused, read_scripts
from skillvigil.lint.scripts.starts import Start, plan_starts
from skillvigil.records.findings import Finding
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.setup_commands import set_up_skill
from skillvigil.skills.commands import DocumentedCommand, find_commands
from skillvigil.skills.scripts import find_scripts
from skillvigil.skills.snapshot import snapshot_skill
from skillvigil.trial.missing_requirements import LOCAL_NAMES

_FAILURES = (rules.SYNTAX, rules.CRASH)


@dataclass(slots=True)
class ScriptResults:
    findings: list[Finding] = field(default_factory=list)
    tried: int = 0
    not_tried: Counter[str] = field(default_factory=Counter)  # by reason
    notes: list[str] = field(default_factory=list)
    why_no_sandbox: str | None = None


async def check_scripts(
    subject: LintInput, snapshot: RepoSnapshot, variables: Mapping[str, str]
) -> ScriptResults:
    skill, results = subject.skill, ScriptResults()
    if subject.problem or not (paths := find_scripts(skill)):
        return results
    scripts, why_unread = read_scripts(skill, paths)
    results.not_tried.update(why_unread)
    commands = find_commands(skill, subject.pages, paths)
    starts = plan_starts(scripts, commands)
    started = {start.script.path for start in starts}
    in_use = [script for script in scripts if script.path in started or not script.is_sample]
    results.not_tried.update("not Python, shell or Node" for script in in_use if not script.language)
    python = [script for script in in_use if script.language == "python"]

    declared = replace(snapshot_skill(skill, paths), body="\n".join([subject.text, *subject.pages.values()]))
    stated = stated_minor(subject.text, skill.body, declared.requirements)
    results.findings, needed_minor = await asyncio.to_thread(check_python, python, stated)
    # Starting these would repeat the finding.
    known_syntax = {finding.file for finding in results.findings if finding.rule.id != rules.CRASH.id}

    try:
        await set_up_skill(snapshot, skill.folder)
    except EnvironmentFault as error:
        results.notes.append(f"scripts were started without their `setup`: {error}")
    declarations = Declarations(declared)
    # A helper such as `validators/docx.py` may be named after the package that it imports.
    own_modules = {name for name in _module_names(paths) if not declarations.is_package(name)}
    own_modules |= LOCAL_NAMES - {"config"}  # users are often told to write that one
    try:
        endings = await SkillStarter(snapshot, subject, variables, own_modules).run(starts)
    except EnvironmentFault as error:
        results.why_no_sandbox = str(error)
        results.notes.append(f"{skill.name}: its scripts could not be started: {error}")
        endings = [Ending(stopped="no sandbox")] * len(starts)

    classifier = Classifier(subject, "\n".join(script.text for script in scripts), own_modules)
    failures: list[tuple[Start, Finding]] = []
    for start, ending in zip(starts, endings, strict=True):
        log.debug("%s: %s %s: %s", skill.name, start.script.path, start.args, ending)
        if ending.crash and comes_from_old_python(ending.crash, needed_minor):
            results.not_tried[DOES_NOT_LOAD] += 1
            continue
        found = list(classifier.findings(start, ending))
        failures += ((start, f) for f in found if f.rule in _FAILURES)
        results.findings += (f for f in found if f.rule not in _FAILURES)
        results.findings += declarations.undeclared_at_start(start.script, ending)
        _count(results, start, ending, found)
    imported = _module_names(path for ending in endings for path in ending.imported)
    for script in (script for script in python if script.path in started or script.file.stem in imported):
        results.findings += declarations.undeclared_imports(script, own_modules | imported)
    if failures or any(finding.rule in _FAILURES for finding in results.findings):
        unused = _unused_scripts(subject, scripts, commands)
        unused -= {f.file for start, f in failures if start.script.file not in unused}
        results.findings = [_in_unused(f) if f.file in unused else f for f in results.findings]
        results.findings += (
            _in_unused(finding) if start.script.file in unused else finding
            for start, finding in _with_help_as_warning(failures, starts, commands)
            if finding.rule != rules.SYNTAX or finding.file not in known_syntax
        )
    results.findings.sort(key=lambda finding: finding.rule.severity)  # of two alike, the error is reported
    return results


def _unused_scripts(
    subject: LintInput, scripts: Sequence[Script], commands: Sequence[DocumentedCommand]
) -> set[Path]:
    followed = {page: text for page, text in subject.pages.items() if subject.is_followed(page)}
    run = {command.script for command in commands if command.file in followed}
    return find_unused(scripts, "\n".join([subject.text, *followed.values()]), run)


def _with_help_as_warning(
    failures: Sequence[tuple[Start, Finding]], starts: Sequence[Start], commands: Sequence[DocumentedCommand]
) -> Iterator[tuple[Start, Finding]]:
    """An agent that is given a script's commands has no need of a `--help` that the text does not give."""
    needs_no_help = {start.script.path for start in starts if start.command}
    needs_no_help -= {command.script for command in commands if {"--help", "-h"} & set(command.args)}
    crashed = {start.script.path for start, _ in failures if start.command}
    crashed |= {start.script.path for start, f in failures if f.rule == rules.SYNTAX}
    for start, finding in failures:
        if start.script.path in needs_no_help and start.script.path not in crashed:
            yield start, replace(finding, reason=f"{finding.reason}; only `--help` showed it").as_warning()
        else:
            yield start, finding


def _in_unused(finding: Finding) -> Finding:
    if finding.rule not in _FAILURES:
        return finding
    return replace(finding, reason=f"{finding.reason}; the skill does not seem to use it").as_warning()


def _count(results: ScriptResults, start: Start, ending: Ending, found: Sequence[Finding]) -> None:
    has_failed = any(finding.rule in (rules.CRASH, rules.REJECTED) for finding in found)
    if start.purpose == "syntax":
        return
    if not has_failed and (reason := why_not_tried(start, ending)):
        results.not_tried[reason] += 1
    else:
        results.tried += 1


def _module_names(paths: Iterable[str]) -> set[str]:
    return {name for path in paths if path.endswith(".py") for name in path.removesuffix(".py").split("/")}
