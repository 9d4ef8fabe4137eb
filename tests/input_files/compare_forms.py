"""Gives the CLI every form of a format, and compares what it made of each with a clean file.

`make forms` prints the table of docs/limits.md.
"""

import json
import os
import re
import shutil
import sys
import tempfile
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from input_files.common_forms import ITSELF
from input_files.formats import ANSWER, FORMATS, PLAIN_SKILL, SKILL
from support import forked_cli
from support.model import ScriptedModel, verdict
from support.repo import Repo

SAME, REFUSED, MISREAD, UNEXPLAINED, CRASHED = "same", "refused", "misread", "refused wrongly", "crashed"


@dataclass(frozen=True)
class Reading:
    seen: str  # all that shows of the file's meaning
    refusal: str = ""
    warnings: str = ""
    crashed: bool = False


def outcomes(kind, base):
    """For each form: its outcome, and what was seen."""
    changes = [
        str,
        lambda _: {ITSELF: None},
        *(change for form in kind.forms for change in (form.change, form.like) if change),
    ]
    model = ScriptedModel()
    try:
        repo = Repo(base, model)
        folders = [_lay_out(kind, change, repo, f"f{number}") for number, change in enumerate(changes)]
        read = _by_one_run if kind.command == "run" else _one_by_one
        readings = iter([*read(kind, folders, repo, model)])
    finally:
        model.close()
    clean, absent = next(readings), next(readings)
    assert not (clean.refusal or clean.crashed) and clean.seen != absent.seen, clean
    for form in kind.forms:
        reading, reference = next(readings), next(readings) if form.like else clean
        yield form, _outcome(kind, form, reading, reference), f"{reading}, against {reference}"


def _outcome(kind, form, reading, reference):
    if reading.crashed:
        return CRASHED
    if form.warned and form.warned in reading.warnings:
        return REFUSED
    if not reading.refusal:
        return SAME if reading.seen == reference.seen and not form.why else MISREAD
    stem = Path(kind.path).stem.lower()
    # What is wrong with the file as a whole has no line.
    has_place = re.search(rf"{stem}\.\w+:\d" if form.why == "syntax" else stem, reading.refusal.lower())
    return REFUSED if form.refused and form.refused in reading.refusal and has_place else UNEXPLAINED


def _lay_out(kind, change, repo, name):
    folder, usual = repo.root / name, Path(kind.path)
    for path, content in ({f"{SKILL}/SKILL.md": PLAIN_SKILL} | kind.beside).items():
        repo.write(f"{name}/{path}", content)
    files = change(kind.clean)
    for key, content in (files if isinstance(files, dict) else {ITSELF: files}).items():
        place = key(usual.name) if callable(key) else key.replace(ITSELF, usual.name)
        file = Path(os.path.normpath(folder / (place[1:] if place[0] == "/" else usual.parent / place)))
        if content is not None:
            repo.write(file, content)
        elif file.is_dir():
            shutil.rmtree(file)
        else:
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()
    return folder


def _plain(value, folder):
    """Line ends, runs of spaces and the form of accents change no meaning, and nor does the folder."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True).replace(f"{folder.name}/", "")
    return re.sub(r' ?" ?', '"', re.sub(r"(?:\s|\\[nt])+", " ", unicodedata.normalize("NFC", text)))


def _by_one_run(kind, folders, repo, model):
    """Each form is a skill of one repository. The agent tells which files it was given."""
    repo.settings(siblings=0, confirm=0, sandbox="none")
    model.agent = lambda asked: ANSWER + "".join(re.findall(r"\nIn your working folder.*", asked.text))
    run = repo.run()
    planned = json.loads((run.out / "plan.json").read_text())["skills"]
    briefs = [json.loads(file.read_text()) for file in run.out.glob("briefs/*.json")]
    for folder in folders:
        inside = f"{folder.name}/"
        cases = [c for s in run.results["skills"] if s["path"].startswith(inside) for c in s["cases"]]
        plans = [(s["name"], s["cases"]) for s in planned if s["path"].startswith(inside)]
        texts = [(b["description"], b["done_when"]) for b in briefs if b["path"].startswith(inside)]
        trials = [(c["status"], c["reason"], c["checks"], *map(_log_of(run), c["trials"])) for c in cases]
        faults = (c for c in cases if c["status"] in ("error", "fail") and not c["trials"])
        warnings = [line for line in run.stderr.splitlines() if line.startswith(f"Warning: {inside}")]
        refusal = " ".join(f"{case['reason']} {case['evidence']}" for case in faults)
        yield Reading(_plain([plans, texts, trials], folder), refusal, " ".join(warnings))


def _log_of(run):
    def log(trial):
        events = map(json.loads, (run.out / trial["dir"] / "run-log.jsonl").read_text().splitlines())
        return [[event.get(key) for key in ("limit_sec", "text")] for event in events]

    return log


def _one_by_one(kind, folders, repo, model):
    """A fault in such a file stops the command, so each form has a call of its own."""
    model.judge = verdict("fail")
    args = ["plan", "--json"] if kind.command == "plan" else ["calibrate", Path(kind.path).name, "--json"]
    code, _, said = forked_cli.run(
        [json.dumps([args, *map(str, folders)])], repo.root, repo.env, 600, __name__
    )
    assert code == 0, said
    asked = iter(model.asked("judge"))
    for folder in folders:
        code, stdout, stderr = ((folder / f".{name}").read_text() for name in ("code", "stdout", "stderr"))
        shown = json.loads(stdout or "{}")
        dossiers = [re.sub(r"<\w+>", "", next(asked).text) for _ in range(shown.get("graded", 0))]
        refusal = "" if code == "0" else f"exit {code}: {stderr}"
        seen = [shown.get(key) for key in ("skills", "groups")]
        yield Reading(_plain([seen, sorted(dossiers)], folder), refusal, stderr, code == "4")


def main():
    """Calls the CLI in each folder, in one process: a start costs a hundred times more than a file."""
    from skillvigil import cli

    args, *folders = json.loads(sys.argv[1])
    del os.environ["SKILLVIGIL_DEBUG"]
    for folder in folders:
        os.chdir(folder)
        sys.argv = ["skillvigil", *args]
        with Path(".stdout").open("w") as sys.stdout, Path(".stderr").open("w") as sys.stderr:
            try:
                cli.main()
            except SystemExit as ending:
                Path(".code").write_text(str(int(ending.code)))
            sys.stdout.flush()
            sys.stderr.flush()
    os._exit(0)


def table(results):
    """`results` has the forms of each format with their outcomes."""
    lines = ["| file | forms | read the same | refused | why |", "|---|---|---|---|---|"]
    everything = [pair for pairs in results.values() for pair in pairs]
    for name, found in (*results.items(), ("all", everything)):
        counts = Counter(outcome for _, outcome in found)
        whys = Counter(form.why for form, outcome in found if outcome == REFUSED)
        why = ", ".join(f"{number} {why}" for why, number in sorted(whys.items()))
        lines.append(f"| {name} | {len(found)} | {counts[SAME]} | {counts[REFUSED]} | {why} |")
    return "\n".join(lines)


def expected(kind):
    return [(form, REFUSED if form.why else SAME) for form in kind.forms]


def report():
    results = {}
    for kind in FORMATS:
        with tempfile.TemporaryDirectory() as base:
            results[kind.name] = [(form, outcome) for form, outcome, _ in outcomes(kind, Path(base))]
    print(table(results))
    wrong = [
        (o, name, form.name) for name in results for form, o in results[name] if o not in (SAME, REFUSED)
    ]
    for row in wrong:
        print(*row, sep=": ")
    return bool(wrong)
