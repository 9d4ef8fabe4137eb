"""Loads a skill's cases from all the supported sources."""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from skillvigil.common.domain import Case, Network, Skill
from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line, replace_surrogates
from skillvigil.parsing import display_path, find_entries
from skillvigil.skills.cases import cases_yml, dates, evals_json, generated
from skillvigil.skills.cases.case_source import (
    MAX_CASES,
    MAX_CRITERIA,
    NOT_READ,
    TOO_MANY_CRITERIA,
    CaseSource,
    by_file_key,
    file_key,
)
from skillvigil.skills.cases.eval_formats import EvalFile
from skillvigil.skills.discovery import is_named_as_evals
from skillvigil.skills.overrides import Override

# Keyed by a regex for the lower-case name of a file in `evals/`.
READERS: dict[str, Callable[[CaseSource], Iterable[Case]]] = {
    r"cases\.ya?ml": cases_yml.read_cases,
    r"evals\.jsonc?": evals_json.read_evals,
    r"eval[_-]queries\.jsonc?": evals_json.read_queries,
    r"case-.*\.txt": cases_yml.read_text_case,
}
_NEAR_MISS = re.compile(r"cases?(?:[-_ ].*)?\.(?:ya?ml|jsonl?|txt)")


def load_cases(
    skill: Skill,
    override: Override,
    root: Path,
    today: date,
    warnings: list[str],
    of_plugins: Iterable[Case] = (),
    eval_files: Sequence[EvalFile] = (),
) -> list[Case]:
    """Never empty for a real skill, and never raises: a case that cannot be read has a `problem`."""
    cases = _read_case_files(skill, root, warnings)
    cases += _read_eval_files(eval_files, cases, skill, root, warnings)
    cases += of_plugins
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


def read_cases_file(file: Path, skill: Skill, today: date) -> list[Case]:
    """Reads a `cases.yml` that is not in the skill's folder yet. Its inputs are beside it."""
    source = CaseSource(file, skill, file.parent.resolve(), [])
    return [_finalize_case(case, skill, today) for case in cases_yml.read_cases(source)]


def is_standard_file(file: Path, skill_folder: Path) -> bool:
    """Whether its name and its place in `evals/` decide how it is read."""
    in_evals = file.parent.parent == skill_folder and file.parent.name.lower() == "evals"
    return in_evals and any(
        re.fullmatch(pattern, file_key(file.name)) for pattern in (*READERS, _NEAR_MISS.pattern)
    )


def _read_eval_files(
    files: Sequence[EvalFile], earlier: Sequence[Case], skill: Skill, root: Path, warnings: list[str]
) -> list[Case]:
    """Leaves out a file that is a case's input, and a case that an earlier file has too."""
    inputs = {file.source for case in earlier for file in case.files}
    seen = {_identity(case) for case in earlier} if files else set()
    cases: list[Case] = []
    for file in sorted(files, key=lambda file: len(file.path.parts)):
        if not inputs.isdisjoint((file.path, *file.path.parents)):
            continue
        if file.unread:
            warnings.append(f"{display_path(file.path)}{NOT_READ}{file.unread}")
        elif len(cases) <= MAX_CASES:
            found = list(_read_eval_file(file, CaseSource(file.path, skill, root, warnings)))
            if not found:
                warnings.append(f"{display_path(file.path)}{NOT_READ}it has no cases")
            new = (case for case in found if _identity(case) not in seen)
            cases += [replace(case, sources=(file.path, *case.sources)) for case in new]
            seen.update(map(_identity, found))
            inputs.update(path for case in found for path in (*case.sources, *(f.source for f in case.files)))
    return cases


def _read_eval_file(file: EvalFile, source: CaseSource) -> Iterator[Case]:
    try:
        source.safe_to_read(file.path)
        if file.error:
            raise file.error
        yield from file.reader(source, file.data) if file.reader else ()
    except InputError as error:
        yield Case(file.path.name, "", problem=str(error))


def _identity(case: Case) -> str:
    """Equal for cases that differ only in where they are written."""
    checks = tuple(replace(check, file=None, place=()) for check in case.checks)
    return repr(replace(case, checks=checks, folder=None))


def _read_case_files(skill: Skill, root: Path, warnings: list[str]) -> list[Case]:
    try:
        folders = [skill.folder] if skill.loose else find_entries(skill.folder, "evals")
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
        if (_NEAR_MISS.fullmatch(key) or (skill.loose and is_named_as_evals(key)))
        and not _has_reader(key, by_key)
    )
    return cases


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
        where = case.sources[-1] if case.sources else case.folder or skill.folder
        return replace(case, expect=(), problem=f"{display_path(where)}: {TOO_MANY_CRITERIA}")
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
        network=_expand_mocks(case.network, today) if case.network.mocks else case.network,
    )


def _expand_mocks(network: Network, today: date) -> Network:
    texts = ("url", "request", "headers", "body")
    mocks = (
        replace(m, **{key: dates.expand(getattr(m, key), today) for key in texts}) for m in network.mocks
    )
    return replace(network, mocks=tuple(mocks))
