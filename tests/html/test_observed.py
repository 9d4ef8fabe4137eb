"""Script runs, edits, files, pictures and notes in the page."""

import io
import re
import sys
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect
from support import results
from support.repo import PROJECT
from support.report_page import rendered
from support.scenarios import Scenario, case_of, run_scenarios

from skillvigil.grading.evidence import MadeFile
from skillvigil.records.formats import TrialSummary

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="scripts are observed only on Linux")

SVG = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'


def picture(kind):
    Image.new("RGB", (40, 40)).save(data := io.BytesIO(), kind)
    return data.getvalue()


def makes(files, *more):
    made = {f"made/{name}": content for name, content in files.items()}
    return Scenario(made, ["cp @/made/* .; echo 42", *more])


@on_linux
def test_scripts_and_edits(visit, repo, model):
    crashes = {"a.py": "import sys\nanswer = '42 <b>'\nprint(answr)\nsys.exit(0)\n"}
    three = {"a.py": "import b\nprint(42)\n", "b.py": "B = 1\n", "c.py": "C = 1\n"}
    scenarios = {
        "mended": Scenario(crashes, ["python3 @/a.py", "sed -i s/answr/answer/ @/a.py; python3 @/a.py"]),
        "partly": Scenario(three, ["python3 @/a.py"]),
    }
    run_scenarios(repo, model, scenarios)
    base = repo.commit()
    for path in ("partly/c.py", "mended/more.txt"):
        repo.write(f"skills/{path}", "C = 2\n")
    page = visit(repo.run("--changed-since", base).out / "report.html")

    expect(page.get_by_role("row", name="partly")).to_contain_text("2 of 3 scripts ran")
    expect(page.locator("main")).to_contain_text("partly: c.py changed, but no case ran it")
    expect(page.locator("main .added")).to_have_text("+print(answer)")

    page.get_by_role("link", name="Transcript of mended").click()
    expect(page.locator(".observed li")).to_have_text(
        [re.compile("a.py crashed · exit code 1"), re.compile("a.py ended well · after the agent's edit")]
    )
    assert page.locator("main").inner_text().count("+print(answer)") == 1
    expect(page.locator(".edit")).to_contain_text("'42 <b>'")
    page.get_by_role("link", name="Trial 2").click()
    expect(page.locator(".observed .added")).to_have_text("+print(answer)")

    page.get_by_role("link", name="partly", exact=True).click()
    expect(page.locator(".case > .card")).to_contain_text("2 of 3 scripts ran")
    expect(page.locator(".observed")).to_contain_text("b.py loaded by another script")


def test_only_raster_files_are_shown_as_pictures(visit, repo, model):
    files = {f"a.{kind}": picture(kind) for kind in ("png", "jpeg", "gif", "webp")}
    files |= {"b.svg": SVG, "c.png": SVG, "<img src=x onerror=alert(2)>.html": "<script>alert(3)</script>"}
    run = run_scenarios(
        repo, model, {"maker": makes(files, "truncate -s 30M big.bin; ln -s a.png link; echo 42")}
    )
    page = visit(run.out / "report.html", "#skill=skills/maker")

    expect(page.locator("img")).to_have_count(4)
    widths = "all => Promise.all(all.map(img => img.decode().then(() => img.naturalWidth)))"
    assert page.locator("img").evaluate_all(widths) == [40] * 4
    assert page.locator("main :is(svg, iframe, object, embed), .files a").count() == 0
    assert page.locator(".files li").all_inner_texts()[4:] == [
        "<img src=x onerror=alert(2)>.html 25 bytes · kept",
        f"b.svg {len(SVG)} bytes · kept",
        f"c.png {len(SVG)} bytes · kept · left out of this page",
        "big.bin 31,457,280 bytes · not kept",
    ]
    expect(page.locator(".observed")).to_contain_text(f"{case_of(run, 'maker')['trials'][0]['dir']}/files/")
    expect(page.get_by_text("Links are not followed: link.")).to_have_count(1)


def test_the_pictures_of_failures_get_the_room_first(visit, repo):
    def made(name, result, *mebibytes):
        files = [
            MadeFile(path=f"{n}.png", size=int(size * 2**20), kept=True) for n, size in enumerate(mebibytes)
        ]
        for file in files:
            repo.write(f"made/trials/{name}/files/{file.path}", picture("png").ljust(file.size, b"\0"))
        trial = TrialSummary(dir=f"trials/{name}", duration_sec=1, files=tuple(files))
        return results.skill(f"skills/{name}", [replace(results.case(result), trials=(trial,))])

    skills = [made("a-pass", "pass", 1.8, 1.8, 1.8), made("broken", "wrong-output", 1.8, 1.8, 1.8, 2.3)]
    report = rendered(repo, results.record(skills))

    for name, shown, left_out in (("broken", 3, 1), ("a-pass", 1, 2)):
        page = visit(report, f"#skill=skills/{name}")
        expect(page.locator("img")).to_have_count(shown)
        expect(page.get_by_text("left out of this page")).to_have_count(left_out)
        expect(page.locator(".observed .note")).to_contain_text("8 MiB of them in all, failures first")


def test_a_run_of_the_released_format_has_no_evidence_to_show(visit, repo):
    done = repo.cli("report", PROJECT / "tests/fixtures/run-format-1", "--format", "html")
    page = visit(repo.write("../old.html", done.stdout), "#skill=skills/broken")
    expect(page.locator(".steps")).to_be_visible()
    expect(page.locator(".observed")).to_have_count(0)
    assert "scripts ran" not in page.locator("body").inner_text()
