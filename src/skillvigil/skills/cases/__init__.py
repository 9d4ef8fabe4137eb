"""Loads a skill's cases from all the supported sources."""

import os
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path

from skillvigil.common.domain import Case, Skill
from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line, replace_surrogates
from skillvigil.parsing import display_path, find_entries
from skillvigil.skills.cases import cases_yml, dates, evals_json, generated
from skillvigil.skills.cases.case_source import MAX_CASES, MAX_CRITERIA, CaseSource, by_file_key
from skillvigil.skills.overrides import Override

# Keyed by a regex for the lower-case name of a file in `evals/`.
READERS: dict[str, Callable[[CaseSource], Iterable[Case]]] = {
    r"cases\.ya?ml": cases_yml.read_cases,
    r"evals\.jsonc?": evals_json.read_evals,
    r"eval[_-]queries\.jsonc?": evals_json.read_queries,
    r"case-.*\.txt": cases_yml.read_text_case,
}
NOT_READ = ": is not read; "  # in the warning about a whole file
_NEAR_MISS = re.compile(r"cases?(?:[-_ ].*)?\.(?:ya?ml|jsonl?|txt)|evals?\.(?:ya?ml|jsonl?)")
_USUAL_NAMES = ("cases.yml", "cases.yaml", "evals.json")


def load_cases(
    skill: Skill,
    override: Override,
    root: Path,
    today: date,
    warnings: list[str],
    of_plugins: Iterable[Case] = (),
) -> list[Case]:
    """Never empty for a real skill, and never raises: a case that cannot be read has a `problem`."""
    cases = [*_read_case_files(skill, root, warnings), *of_plugins]
    if override.default_inputs.test_prompt:
        cases.append(generated.override_case(override))
    if len(cases) > MAX_CASES:
        problem = f"{display_path(skill.folder)}: has more than the limit of {MAX_CASES:,} cases"
        return [Case("cases", "", problem=problem)]
    if not cases and not skill.loose:
        cases.append(generated.smoke_case(skill, override))
    cases = [_finalize_case(case, skill, today) for case in _with_distinct_ids(cases)]
    warnings += (
        f"{display_path(skill.folder)}: the prompt of {case.id!r} keeps `{one_line(typed)}` as typed; "
        "a date is written `{{ today + 30d }}` or `{{ today - 1w }}`"
        for case in cases
        if case.folder and (typed := dates.find_unsupported(case.prompt))
    )
    return cases


def read_cases_file(file: Path, skill: Skill, root: Path, today: date) -> list[Case]:
    """Reads a `cases.yml` that is not in the skill's folder yet."""
    return [
        _finalize_case(case, skill, today) for case in cases_yml.read_cases(CaseSource(file, skill, root, []))
    ]


def _read_case_files(skill: Skill, root: Path, warnings: list[str]) -> list[Case]:
    try:
        entries = [] if skill.loose else find_entries(skill.folder, "evals", "eval", *_USUAL_NAMES)
        folders = [skill.folder] if skill.loose else [e for e in entries if e.name.lower() == "evals"]
        # `os.listdir` is twice as fast as `Path.iterdir`.
        files = [f / name for f in folders if f.is_dir() for name in sorted(os.listdir(f))]  # noqa: PTH208
    except OSError as error:
        return [Case("evals", "", problem=f"{error.filename}: cannot be read: {error.strerror}")]
    by_key = by_file_key(files)
    cases: list[Case] = []
    for pattern, read in READERS.items():
        for file in (file for key in by_key if re.fullmatch(pattern, key) for file in by_key[key]):
            if len(cases) > MAX_CASES:
                break
            try:
                cases += list(read(CaseSource(file, skill, root, warnings, by_key)))
            except InputError as error:
                cases.append(Case(file.stem if "*" in pattern else file.name, "", problem=str(error)))
    warnings += (
        f"{display_path(by_key[key][0])}{NOT_READ}cases are in cases.yml, evals.json or case-NAME.txt"
        for key in by_key
        if _NEAR_MISS.fullmatch(key) and not _has_reader(key, by_key)
    )
    if not cases:
        strays = (file for entry in entries for file in _misplaced_files(entry))
        warnings += (f"{display_path(file)}{NOT_READ}move it into the skill's evals/" for file in strays)
    return cases


def _misplaced_files(entry: Path) -> list[Path]:
    if entry.name.lower() == "eval":
        return find_entries(entry, *_USUAL_NAMES)
    return [entry] if entry.name.lower() in _USUAL_NAMES else []


def _has_reader(key: str, others: Container[str]) -> bool:
    is_sidecar = key.startswith("case-") and re.sub(r"\.ya?ml$", ".txt", key) in others
    return any(re.fullmatch(pattern, key) for pattern in READERS) or (is_sidecar and ".json" not in key)


def _with_distinct_ids(cases: list[Case]) -> list[Case]:
    """The first case with an id keeps it; later ones get a number that no other case has."""
    ids = [one_line(case.id) or "case" for case in cases]
    taken, used, distinct = set(ids), set(), []
    for case, wanted in zip(cases, ids, strict=True):
        name, number = wanted, 1
        while name in used or (number > 1 and name in taken):
            number += 1
            name = f"{wanted}-{number}"
        used.add(name)
        distinct.append(replace(case, id=name))
    return distinct


def _finalize_case(case: Case, skill: Skill, today: date) -> Case:
    if len(case.expect) > MAX_CRITERIA:
        return replace(case, expect=(), problem=f"has more than the limit of {MAX_CRITERIA} criteria")
    prompt = replace_surrogates(case.prompt)
    # An agent never loads such a skill by itself, so name it as a user would.
    if prompt and not skill.model_invocable and not case.must_not_trigger and skill.name not in prompt:
        prompt = f"Use the {skill.name} skill. {prompt}"
    return replace(
        case,
        prompt=dates.expand(prompt, today),
        expect=dates.expand(case.expect, today),
        replies=tuple(
            replace(reply, say=dates.expand(replace_surrogates(reply.say), today)) for reply in case.replies
        ),
        background=dates.expand(case.background, today),
        checks=tuple(replace(check, options=dates.expand(check.options, today)) for check in case.checks),
    )
