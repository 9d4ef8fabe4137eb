"""The verdict benchmark: healthy and faulty skills, with labels known by construction.

The agents and the judge are scripted, so it measures the pipeline and not a model. It exits 1 on a false
pass, a false blame or an unmarked pass where the facts alone decide, and 2 if it could not measure.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

import yaml
from agents import AGENTS, next_reply
from cases import case
from judge import judge
from label_check import problems
from labels import Mark, Row, mark, rows
from report import Measured, report
from runners import environments, serve
from suite import write_variant
from support.model import ScriptedModel
from support.repo import KEY

INTOLERABLE = (Mark.FALSE_PASS, Mark.FALSE_BLAME, Mark.UNMARKED_PASS)


class CannotMeasure(Exception):
    pass


def check_labels(chosen: list[Row], runners: dict[str, dict[str, str]], service: str) -> None:
    variants = list({row.variant.name: row.variant for row in chosen}.values())
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda variant: list(problems(variant, runners, service)), variants)
    if wrong := [problem for some in found for problem in some]:
        raise CannotMeasure("these labels do not hold on this machine:\n\n" + "\n\n".join(wrong))
    faulty, skills = sum(bool(v.fault) for v in variants), len({v.task.skill for v in variants})
    print(f"The labels hold for {faulty} faults in {skills} skills.\n", flush=True)


def measure(
    batch: list[Row], program: str, environment: dict[str, str], model: ScriptedModel, folder: Path
) -> Iterator[Measured]:
    """One run for each agent and runner, so that a skill's `scripts` speak of that agent alone."""
    repo, out = folder / "repo", folder / "out"
    _write_repo(batch, repo, model.url)
    model.agent = lambda asked: next_reply(AGENTS[batch[0].agent], asked.skill, asked.results)
    done = subprocess.run(
        [program, "run", "--confirm", "0", "--out", out],
        cwd=repo,
        env=environment | {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": model.url},
        capture_output=True,
        text=True,
    )
    model.requests.clear()
    if done.returncode not in (0, 1, 3):
        raise CannotMeasure(f"skillvigil exited {done.returncode} in {repo}:\n{done.stderr}")
    skills = {skill["name"]: skill for skill in json.loads((out / "results.json").read_text())["skills"]}
    for row in batch:
        skill = skills[row.variant.name]
        (found,) = (one for one in skill["cases"] if one["id"] == row.sort)
        result = found["status"], found["blame"]
        yield Measured(row, result, mark(row, result, skill.get("scripts")), found["reason"], out)


def _write_repo(batch: list[Row], repo: Path, service: str) -> None:
    shutil.rmtree(repo, ignore_errors=True)
    for name, variant in {row.variant.name: row.variant for row in batch}.items():
        evals = write_variant(variant, repo, service) / "evals"
        evals.mkdir()
        cases = [case(variant.task, row.sort) for row in batch if row.variant.name == name]
        (evals / "cases.yml").write_text(yaml.safe_dump({"cases": cases}, sort_keys=False))
    # Otherwise, in a kept folder, the checkout around it would be taken for the repository.
    subprocess.run(["git", "init", "--quiet", repo], check=True, capture_output=True)


def benchmark(args: argparse.Namespace, scratch: Path, model: ScriptedModel) -> list[Measured]:
    chosen = [row for row in rows() if fnmatchcase(row.id, args.only) or row.variant.task.skill == args.only]
    if not chosen:
        raise CannotMeasure(f"no row matches {args.only!r}")
    if not (program := shutil.which(args.skillvigil)):
        raise CannotMeasure(f"{args.skillvigil} is not a program")
    model.judge, model.page = judge, serve
    runners = environments(scratch)
    check_labels(chosen, runners, model.url)
    batches = defaultdict(list)
    for row in [] if args.labels_only else chosen:
        batches[row.agent, row.runner].append(row)
    measured = []
    for (agent, runner), batch in batches.items():
        print(f"{agent}, on the {runner} runner: {len(batch)} cases", file=sys.stderr, flush=True)
        folder = (args.keep or scratch).absolute() / f"{agent}-{runner}"
        measured += measure(batch, str(Path(program).absolute()), runners[runner], model, folder)
    return measured


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    own = str(Path(sys.executable).with_name("skillvigil"))
    parser.add_argument("--skillvigil", default=own, metavar="PROGRAM", help="the build to measure")
    parser.add_argument(
        "--only", default="*", metavar="GLOB", help="a skill, or rows by SKILL/FAULT/AGENT/SORT/RUNNER"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the repositories and run folders here")
    parser.add_argument("--labels-only", action="store_true", help="check the labels, and measure nothing")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as scratch, closing(ScriptedModel()) as model:
            measured = benchmark(args, Path(scratch), model)
    except CannotMeasure as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if measured:
        print(*report(measured), sep="\n")
    if not args.keep and any(one.mark.is_wrong for one in measured):
        print("The run folders are removed. --keep DIR keeps them.")
    return int(any(one.facts_alone and one.mark in INTOLERABLE for one in measured))


if __name__ == "__main__":
    sys.exit(main())
