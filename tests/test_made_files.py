"""The files that a trial made: what is kept, and what the judge and the checks see of them."""

import io
import json
import sys
from dataclasses import replace

import pytest
from PIL import Image
from support import documents
from support.model import Http, verdict
from support.scenarios import Scenario, case_of, run_scenarios, verdicts

from skillvigil.common.domain import Outcome, Transcript
from skillvigil.grading.evidence import Evidence, MadeFile
from skillvigil.records import kept_files
from skillvigil.records.formats import TrialRecord
from skillvigil.records.run_folder import RunFolder

PASS, BROKEN, NO_ANSWER = ("pass", None), ("fail", "skill"), ("error", "case")
JUDGED = {"expect": ["The result is right."]}


def maker(name, content, **more):
    """A skill whose script prints "done" and writes this file."""
    files = {"make.sh": f'#!/bin/sh\ncp "$SKILL_DIR/content" {name}; echo done\n', "content": content}
    return Scenario(files, ["@/make.sh"], **{"case": JUDGED, **more})


def ball(colour):
    frames = [Image.new("RGB", (32, 32), colour) for _ in range(9)]
    for number, frame in enumerate(frames):
        frame.putpixel((number, 0), (255, 255, 255))
    frames[0].save(data := io.BytesIO(), "GIF", save_all=True, append_images=frames[1:])
    return data.getvalue()


def wants_red(asked):
    if not asked.pictures:
        return verdict()(asked)
    red, _, blue = Image.open(io.BytesIO(asked.pictures[0])).convert("RGB").getpixel((16, 16))
    return verdict("pass" if red > blue else "fail", quote="ball.gif")(asked)


def trial_of(run, name):
    return case_of(run, name)["trials"][0]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_judge_sees_the_files_and_grade_shows_them_again(repo, model, tmp_path, api):
    def reads(asked):
        return verdict("fail", quote="Total: 41")(asked) if "Total: 41" in asked.text else verdict()(asked)

    repo.settings(api=api)
    scenarios = {
        "red": maker("ball.gif", ball("red"), judge=wants_red),
        "blue": maker("ball.gif", ball("blue"), judge=wants_red),
        "text": maker("sum.txt", "Total: 41", judge=reads),
        "word": maker("sum.docx", documents.word("Total: 41"), judge=reads),
        "invented": maker("sum.txt", "Total: 42", judge=verdict("fail", quote="Total: 41")),
        "only-named": maker("sum.txt", "Total: 42", judge=verdict(quote="sum.txt")),
        "damaged": maker("sum.pdf", b"%PDF-1.4\n\0", judge=verdict("fail", quote="sum.pdf")),
    }
    wanted = (
        dict.fromkeys(scenarios, BROKEN)
        | {"red": PASS}
        | dict.fromkeys(("invented", "only-named"), ("error", "judge"))
    )

    run = run_scenarios(repo, model, scenarios)

    assert verdicts(run) == wanted
    assert trial_of(run, "text")["files"] == [{"path": "sum.txt", "size": 9, "kept": True}]
    assert (run.out / trial_of(run, "blue")["dir"] / "files/ball.gif").read_bytes() == ball("blue")
    assert max(len(asked.pictures) for asked in model.asked("judge")) == 4
    again = repo.cli("grade", run.out, "--out", tmp_path / "again")
    again.out = tmp_path / "again"
    assert verdicts(again) == wanted
    assert again.skills["blue"]["scripts"] == [{"path": "make.sh", "ran": sys.platform == "linux" or None}]
    assert (again.out / trial_of(again, "text")["dir"] / "files/sum.txt").read_text() == "Total: 41"


def test_pictures_that_a_model_refuses_are_said_to_be_unseen(repo, model):
    def text_only(asked):
        return Http(400, '{"error": {"message": "no images"}}') if asked.pictures else verdict()(asked)

    run = run_scenarios(repo, model, {"blue": maker("ball.gif", ball("blue"), judge=text_only)})
    assert run.verdict == ("pass", None, 0)
    assert run.case["notes"] == ["The judge's model saw no picture of ball.gif."]
    assert "you cannot see its pictures" in model.asked("judge")[-1].text


def test_checks_read_a_documents_text(repo, model):
    word = documents.word("Dear Ada")

    def checked(name, content, kind="file", **check):
        where = {
            "file": {"path": name},
            "regex": {"target": {"path": name}},
            "rubric": {"focus": {"path": name}},
        }
        return maker(name, content, case={"checks": [{"type": kind, **where[kind], **check}]})

    table = {
        "holds": (checked("a.docx", word, contains="Dear Ada", not_contains="Bob"), PASS),
        "lacks": (checked("a.docx", word, contains="Dear Bob"), BROKEN),
        "forbidden": (checked("a.docx", word, not_contains="Dear Ada"), BROKEN),
        "regex": (checked("a.docx", word, "regex", pattern="Dear A.a"), PASS),
        "signature": (checked("a.pdf", documents.pdf("Hi"), contains=["%PDF", "Hi"]), PASS),
        "gif-signature": (checked("a.gif", ball("red"), contains="GIF8"), PASS),
        "damaged": (checked("a.docx", word[:200], not_contains="Dear Ada"), NO_ANSWER),
        "picture": (checked("a.gif", ball("red"), not_contains="Ada"), NO_ANSWER),
        "rubric": (checked("ball.gif", ball("blue"), "rubric", criteria="It is red."), BROKEN),
    }
    scenarios = {name: scenario for name, (scenario, _) in table.items()}
    run = run_scenarios(repo, model, scenarios, judge=wants_red)
    assert verdicts(run) == {name: wanted for name, (_, wanted) in table.items()}


def test_only_results_are_kept(repo, model):
    commands = [
        "mkdir -p node_modules/a sub",
        "echo x | tee node_modules/a/i.js ~/private .env sub/'a:b.txt' $TMPDIR/named",
        "mktemp >/dev/null; echo changed >>second.txt; echo out >@/out.txt; chmod +x @/SKILL.md; echo 42",
    ]
    files = {"evals/first.txt": "1", "evals/second.txt": "2"}
    case = {"files": ["first.txt", "second.txt"], **JUDGED}
    run = run_scenarios(repo, model, {"files": Scenario(files, commands, case=case)})
    trial = trial_of(run, "files")
    assert {file["path"] for file in trial["files"]} == {
        "second.txt",
        "sub/a:b.txt",
        "$TMPDIR/named",
        "$SKILL_DIR/out.txt",
    }
    assert (run.out / trial["dir"] / "files/sub/a%3Ab.txt").read_text() == "x\n"


def test_unruly_files_cost_only_that_trials_evidence(repo, model, tmp_path):
    (outside := tmp_path / "private.txt").write_text("not-for-trials")
    many = "python3 -c \"[open(f'f{n}', 'w').close() for n in range(100_000)]\""
    commands = {
        "huge": "truncate -s 1G big.bin; echo ok >small.txt",
        "link": f"ln -s {outside} out.txt; ln -s {tmp_path} folder; mkfifo pipe",
        "deep": "python3 -c \"import os; [(os.mkdir('d'), os.chdir('d')) for _ in range(3000)]\"",
        "damaged": "echo junk >report.docx",
        "many": many,
        "plain": "echo ok >small.txt",
    }
    run = run_scenarios(
        repo, model, {n: Scenario({}, [f"{c}; echo 42"], case=JUDGED) for n, c in commands.items()}
    )

    assert set(verdicts(run).values()) == {PASS}
    notes = {name: " ".join(case_of(run, name)["notes"]) for name in commands}
    assert "50 files and 20 MiB: big.bin" in notes["huge"]
    assert [(f["path"], f["kept"]) for f in trial_of(run, "huge")["files"]] == [
        ("small.txt", True),
        ("big.bin", False),
    ]
    assert "Links are not followed" in notes["link"]
    assert "report.docx is damaged" in notes["damaged"]
    assert "more than 10,000 files" in notes["many"]
    assert len(list((run.out / trial_of(run, "many")["dir"] / "files").iterdir())) == 50
    assert notes["plain"] == ""
    assert "not-for-trials" not in run.everything_written() + "".join(a.text for a in model.requests)


def test_a_granted_secret_is_in_no_kept_file(repo, model):
    secret = "tok-0123456789abcdef"
    repo.settings(defaults={"env": {"required": ["ZIP_TOKEN"]}})
    scenarios = {
        "text": Scenario(
            {}, ["echo key=$ZIP_TOKEN >a.txt; iconv -t UTF-16 a.txt >b.txt; echo 42"], case=JUDGED
        ),
        "holds-it": maker("a.docx", documents.word(f"key {secret}")),
        "clean": maker("a.docx", documents.word("Dear Ada")),
        "picture": maker("a.gif", ball("red")),
        "escaped": Scenario({}, ["echo $ZIP_TOKEN | sed 's/-/\\&#x2d;/' >c.txt; echo 42"], case=JUDGED),
        "in-a-diff": Scenario(
            {"a.sh": "\n"}, ["echo $ZIP_TOKEN | fold -w 12 >>@/a.sh; echo 42"], case=JUDGED
        ),
        "archive": Scenario({}, ["echo $ZIP_TOKEN | gzip >a.gz; echo 42"], case=JUDGED),
    }
    run = run_scenarios(repo, model, scenarios, env={"ZIP_TOKEN": secret})
    kept = {name: [f["path"] for f in trial_of(run, name)["files"] if f["kept"]] for name in scenarios}
    assert kept == {
        "text": ["a.txt", "b.txt"],
        "clean": ["a.docx"],
        "holds-it": [],
        "picture": [],
        "archive": [],
        "escaped": ["c.txt"],
        "in-a-diff": [],
    }
    assert {file.read_text() for file in run.out.rglob("files/?.txt")} == {"key=***\n", "***\n"}
    assert case_of(run, "in-a-diff")["diff"].endswith("\n+***")
    assert not list(run.out.rglob("a.gif"))
    assert any("image_url" in str(asked.body) for asked in model.asked("judge"))
    assert "a secret could be in them: a.gif" in case_of(run, "picture")["notes"][0]
    assert secret not in run.everything_written() + "".join(a.text for a in model.requests)


def test_a_kept_skill_file_is_not_discovered(repo, model):
    run_scenarios(repo, model, {"maker": Scenario({}, ["mkdir new; cp @/SKILL.md new/; echo 42"])})
    assert repo.cli("run", "--out", repo.root / "out").code == 0
    assert list(repo.root.glob("out/trials/*/files/new/SKILL.md"))
    assert list(repo.plan()) == ["skills/maker"]


def test_a_full_run_keeps_the_files_of_failures_first(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_files, "MAX_RUN_BYTES", 25)
    folder = RunFolder(tmp_path)
    evidence = Evidence(files=(MadeFile("a.txt", 10, True),))
    first = TrialRecord(
        skill="s", case="c", agent="a", number=1, dir="", outcome=Outcome("pass"), evidence=evidence
    )
    for number, status in enumerate(["pass", "pass", "pass", "fail", "fail", "fail"]):
        trial = replace(first, dir=f"trials/{number}", outcome=Outcome(status))
        folder.write_trial(trial, Transcript(), {"a.txt": b"0123456789"})
    said = [
        json.loads((tmp_path / f"trials/{n}/trial.json").read_text())["files"][0]["kept"] for n in range(6)
    ]
    assert said == [(tmp_path / f"trials/{n}/files/a.txt").exists() for n in range(6)] == [0, 0, 0, 1, 1, 0]
