"""examples/pdf-to-md, on real PDFs. Only the agent's model is scripted."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest
from support.model import bash, load, relay, steps
from support.repo import PROJECT

EXAMPLE = PROJECT / "examples/pdf-to-md"
PDFS = EXAMPLE / "pdf-to-md/evals"


@pytest.fixture
def example(repo, model):
    shutil.copytree(EXAMPLE, repo.root, dirs_exist_ok=True)
    model.agent = steps(load(), bash('"$SKILL_DIR/scripts/convert.py" *.pdf'), relay)
    return repo


def test_the_converter_passes_its_tester(example):
    run = example.run()

    assert (run.code, list(run.skills)) == (0, ["pdf-to-md"])
    assert [case["checks"][0]["score"] for case in run.cases] == [1] * 6


def test_a_converter_that_forgets_merged_cells_fails_with_the_place(example):
    script = example.root / "pdf-to-md/scripts/convert.py"
    script.write_text(script.read_text().replace("(high > 1)", "False"))

    run = example.run("--case", "tables", "--confirm", "0")

    assert run.verdict == ("fail", "skill", 1)
    shown = re.search(r"```text\n(FAIL.*?)```", (PROJECT / "docs/test-skills.md").read_text(), re.DOTALL)
    assert shown[1] in run.stdout


@pytest.mark.parametrize("name", ["first.yml", "second.yml"])
def test_the_testers_precision_and_recall(name, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    evals = EXAMPLE / "pdf-to-md-test/evals"

    measured = runpy.run_path(evals / "measure.py")["measure"](evals / name)

    assert measured.faults >= 40 and measured.harmless >= 20
    assert min(measured.precision, measured.recall) >= 0.95, measured.mistakes


def test_the_pdfs_are_what_the_script_makes(tmp_path):
    import pypdfium2

    def texts(folder):
        documents = {file.name: pypdfium2.PdfDocument(file) for file in folder.glob("*.pdf")}
        return {name: [page.get_textpage().get_text_bounded() for page in d] for name, d in documents.items()}

    subprocess.run([sys.executable, PDFS / "make_pdfs.py", tmp_path], check=True)

    assert len(texts(PDFS)) == 6
    assert texts(tmp_path) == texts(PDFS)
