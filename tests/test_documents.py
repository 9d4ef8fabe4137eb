"""What is read from the files that a trial made."""

import asyncio
import os
import random
import struct
import subprocess
import sys
import zipfile
import zlib
from datetime import date
from io import BytesIO

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf.annotations import FreeText
from reportlab.lib.utils import ImageReader
from support.documents import animation, edited_pdf, pdf, picture, repacked, saved, slides, word, workbook

from skillvigil.documents import limits, read_content, worker_process
from skillvigil.documents.worker.images import evenly_spaced

SECRET = "sk-live&0123456789"
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SHEET = "xl/worksheets/sheet1.xml"
SAMPLES = {
    "a.pdf": lambda: pdf("Hello"),
    "a.docx": word,
    "a.xlsx": lambda: workbook(["Hello"]),
    "a.pptx": lambda: slides("Hello"),
    "a.png": picture,
    "a.jpg": lambda: picture(kind="JPEG"),
    "a.gif": animation,
    "a.webp": lambda: picture(kind="WEBP"),
    "a.bmp": lambda: picture(kind="BMP"),
    "a.tiff": lambda: picture(kind="TIFF"),
}


def read(name, data, **options):
    return asyncio.run(read_content(name, data, **options))


def opened(shown):
    image = Image.open(BytesIO(shown.data))
    assert image.get_format_mimetype() == shown.media_type in ("image/png", "image/jpeg")
    return image


def word_with(body):
    return repacked(word(), {"word/document.xml": ("<w:sectPr", f"{body}<w:sectPr")})


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_text_in_each_encoding(encoding):
    content = read("a.svg", "<svg>café 한</svg>".encode(encoding), searchable=True)
    assert (content.kind, content.text, content.searchable) == ("text", *["<svg>café 한</svg>"] * 2)


@pytest.mark.parametrize(
    "text", ["", "BMW sold more cars this year", "GIF89a is old", "%PDF-1.4 is a header"]
)
def test_text_that_begins_like_another_format(text):
    assert read("notes", text.encode()).text == text


def test_latin_1_is_text_and_a_secret_in_it_is_found():
    content = read("a.csv", "clé,1".encode("latin-1"), searchable=True)
    assert content.text == "cl\ufffd,1" and "clé" in content.searchable


@pytest.mark.parametrize("data", [b"\x7fELF\0\0", b"\xff\xfe\x00\xd8odd", zlib.compress(b"abc\x01" * 9)])
def test_an_unknown_binary_has_no_text_and_no_problem(data):
    content = read("a.bin", data, searchable=True)
    assert (content.kind, content.text, content.searchable, content.problem) == ("binary", None, None, None)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_known_by_its_bytes_and_is_damaged_when_cut_empty_or_only_named_so(name):
    data = SAMPLES[name]()
    whole = read("no-suffix", data, pictures=1)
    assert whole.problem is None
    assert "Hello" in whole.text if whole.kind == "document" else opened(*whole.pictures)
    for bad in (data[: len(data) * 2 // 3], b"", b"Hello"):
        content = read(name.upper(), bad, searchable=True)
        assert content.problem.startswith("is damaged: "), content
        assert (content.kind, content.damaged, content.text, content.searchable) == (
            whole.kind,
            True,
            None,
            None,
        )


def test_one_format_under_the_name_of_another():
    content = read("a.png", picture(kind="JPEG"), pictures=1)
    assert content.problem == "is damaged: its name says PNG, but its format is JPEG" and content.pictures
    content = read("a.docx", workbook(["Hello"]))
    assert (content.damaged, content.text) == (True, None)


def test_a_zip_of_documents_is_not_a_document():
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner.docx", word())
    content = read("a.zip", buffer.getvalue())
    assert (content.summary, content.problem) == ("ZIP archive", None)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("a.docx", {"word/document.xml": ("Hello", "R&D")}),
        ("a.docx", {"word/document.xml": None}),
        ("a.docx", {"[Content_Types].xml": None}),
        ("a.xlsx", {SHEET: None}),
        ("a.pptx", {"ppt/slides/slide1.xml": None}),
    ],
)
def test_an_office_file_with_a_broken_or_missing_part(name, changes):
    content = read(name, repacked(SAMPLES[name](), changes))
    assert (content.damaged, content.text) == (True, None), content


def test_a_pdf_has_text_form_values_annotations_and_pages():
    def form(canvas):
        canvas.acroForm.textfield(name="name", value="Ada", x=100, y=100, width=300, height=300)

    note = FreeText(text="Sign here", rect=(10, 10, 90, 30))
    data = edited_pdf(pdf("One", "Two", "Three", draw=form), lambda writer: writer.add_annotation(1, note))
    content = read("a.pdf", data, pictures=2)
    assert content.summary == "PDF, 3 pages, 1 filled form field"
    assert content.text == "One\n\nTwo\n\nThree\n\nname: Ada\n\nSign here"
    assert [shown.label for shown in content.pictures] == ["page 1 of 3", "page 2 of 3"]
    first, second = map(opened, content.pictures)
    assert first.height == 1024
    assert first.getpixel((300, 800)) != second.getpixel((300, 800)) == (255, 255, 255)  # the field is drawn


def test_a_scan_has_no_text_to_test():
    data = pdf("", draw=lambda canvas: canvas.drawImage(ImageReader(BytesIO(picture())), 0, 0))
    content = read("a.pdf", data, pictures=1)
    assert (content.text, content.problem, len(content.pictures)) == (None, None, 1)


def test_a_password_is_no_damage():
    content = read("a.pdf", pdf("Hello", encrypt="password"))
    assert (content.problem, content.damaged, content.text) == ("needs a password", False, None)
    only_for_editing = edited_pdf(
        pdf("Hello"), lambda writer: writer.encrypt("", "owner", algorithm="AES-128")
    )
    assert read("a.pdf", only_for_editing).text == "Hello"


def test_word_text_is_whole_and_in_order():
    def edit(document):
        split = document.add_paragraph("Net ")
        document.add_comment(split.add_run("30 days"), "Too long?")
        cells = document.add_table(1, 2).rows[0].cells
        cells[0].text, cells[1].text = "Total", "12"
        document.sections[0].header.paragraphs[0].text = "Top"
        document.sections[0].footer.paragraphs[0].text = "Bottom"

    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    forms = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    both = f"<mc:AlternateContent>{forms}</mc:AlternateContent>"
    changed = f"<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins>{run('new')}</w:ins>"
    body = f"<w:sdt><w:sdtContent><w:p>{run('A ')}<w:r>{both}</w:r>{changed}</w:p></w:sdtContent></w:sdt>"
    footnotes = f"<w:footnotes {W}><w:footnote><w:p>{run('See below')}</w:p></w:footnote></w:footnotes>"
    link = f'<Relationship Id="n" Type="{RELATIONS}/footnotes" Target="footnotes.xml"/></Relationships>'
    changes = {
        "word/document.xml": ("<w:sectPr", f"{body}<w:sectPr"),
        "word/footnotes.xml": footnotes.encode(),
        "word/_rels/document.xml.rels": ("</Relationships>", link),
    }
    content = read("a.docx", repacked(word(edit=edit), changes))
    assert content.summary == "Word document, 1 table, 1 comment, 2 tracked changes"
    assert content.text.split("\n\n") == [
        "Hello\nNet 30 days\nTotal\t12\nA new\nBoxed",
        *("Top", "Bottom", "See below", "Too long?"),
    ]


def test_word_text_that_we_cannot_reach_is_a_problem():
    content = read("a.docx", word_with('<w:altChunk r:id="html"/>'))
    assert (content.text, content.damaged, "altChunk" in content.problem) == (None, False, True)


def test_a_workbook_has_values_formulas_comments_and_charts():
    def edit(book):
        chart = BarChart()
        chart.title = "Sales"
        chart.add_data(Reference(book.active, 2, 1, 2, 2))
        book.active.add_chart(chart)
        book.active["A1"].comment = Comment("Check this", "QA")
        book.create_sheet("Second")["B9"] = True

    data = workbook(["Tea", 0.1 + 0.2], [date(2026, 1, 2), 2], ["=B1+B2", "=SUM(B1:B2)"], edit=edit)
    data = repacked(data, {SHEET: ("<f>B1+B2</f>", "<f>B1+B2</f><v>2.3</v>")})
    content = read("a.xlsx", repacked(data, {SHEET: ('ref="A1:B3"', 'ref="A1:A1"')}))
    assert (
        content.summary == "Excel workbook, 2 sheets, 1 formula, 1 uncalculated formula, 1 comment, 1 chart"
    )
    assert content.text.strip().split("\n\n") == [
        "Sheet\nTea\t0.3\n2026-01-02\t2\n2.3 (A3=B1+B2)\tB3=SUM(B1:B2)",
        *("Second\n\tTRUE", "Check this", "Sales"),
    ]


def test_a_placeholder_is_not_a_formulas_result_but_an_empty_text_or_a_real_zero_is():
    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("S").write_row(0, 0, [0, "=A1*2"])
    assert read("a.xlsx", buffer.getvalue()).text == "S\n0\tB1=A1*2"
    changes = {
        "xl/workbook.xml": (' fullCalcOnLoad="1"', ""),
        SHEET: ("</row>", '<c r="C1" t="str"><f>""</f><v></v></c></row>'),
    }
    content = read("a.xlsx", repacked(buffer.getvalue(), changes))
    assert content.text == 'S\n0\t0 (B1=A1*2)\t(C1="")'
    assert content.summary == "Excel workbook, 1 sheet, 2 formulas"


def test_slides_have_tables_groups_notes_charts_and_pictures():
    def edit(deck):
        first, second = deck.slides
        first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
        first.notes_slide.notes_text_frame.text = "Smile"
        table = second.shapes.add_table(1, 2, 0, 0, 9, 9).table
        table.cell(0, 0).text, table.cell(0, 1).text = "Q1", "40"
        numbers = CategoryChartData()
        numbers.categories = ["North"]
        numbers.add_series("Units", [7])
        second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, numbers)
        for colour in ("blue", "green"):
            second.shapes.add_picture(BytesIO(picture(colour)), 0, 0)

    content = read("a.pptx", slides("One", "Two", edit=edit), pictures=1)
    assert content.summary == "PowerPoint presentation, 2 slides, 1 speaker note, 1 chart, 2 pictures"
    assert content.text == "One\nGrouped\nSmile\n\nTwo\nQ1\t40\n\nUnits\tNorth\t7"
    (shown,) = content.pictures
    assert (shown.label, opened(shown).getpixel((0, 0))) == ("picture 1 of 2", (0, 0, 255))


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WebP"])
def test_an_animation_is_shown_from_its_first_frame_to_its_last(kind):
    content = read("a", animation(kind, loop=0, lossless=True), pictures=3)
    assert (content.summary, content.text) == (f"{kind}, 32x32, 24 frames, 2.4 s, loops", None)
    assert {shown.label: opened(shown).getpixel((0, 0))[0] for shown in content.pictures} == {
        "frame 1 of 24": 0,
        "frame 12 of 24": 110,
        "frame 24 of 24": 230,
    }


@settings(derandomize=True)
@given(st.integers(1, 500), st.integers(0, 40))
def test_frames_fill_the_budget_and_include_both_ends(total, wanted):
    chosen = evenly_spaced(total, wanted)
    assert len(chosen) == min(total, wanted) and chosen <= set(range(total))
    assert wanted < 2 or {0, total - 1} <= chosen


def test_a_large_photograph_is_scaled_and_turned_upright():
    photograph = Image.frombytes("RGB", (1200, 600), random.Random(0).randbytes(1200 * 600 * 3))
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(photograph.save, "JPEG", exif=exif)
    (shown,) = read("a.jpg", data, pictures=5).pictures
    assert (shown.label, shown.media_type, opened(shown).size) == ("", "image/jpeg", (512, 1024))
    assert read("a.jpg", data).pictures == ()


@pytest.mark.parametrize("colour", ["white", "black"])
def test_a_drawing_on_a_transparent_ground_stays_visible(colour):
    image = Image.new("RGBA", (40, 40))
    image.paste(colour, (10, 10, 30, 30))
    content = read("a.png", saved(image.save, "PNG"), pictures=1)
    darkest, lightest = opened(*content.pictures).convert("L").getextrema()
    assert lightest - darkest > 100 and "transparent" in content.summary


def test_16_bit_grey_is_not_clipped_to_white():
    (shown,) = read("a.png", picture(16448, mode="I;16"), pictures=1).pictures
    assert opened(shown).getpixel((0, 0)) == (64, 64, 64)


def word_with_link():
    link = f'<Relationship Id="n" Type="{RELATIONS}/hyperlink" TargetMode="External" Target="?k=%s"/>'
    change = ("</Relationships>", link % SECRET.replace("&", "%26") + "</Relationships>")
    return repacked(word(), {"word/_rels/document.xml.rels": change})


HIDDEN = {
    "title.docx": lambda: word(edit=lambda document: setattr(document.core_properties, "title", SECRET)),
    "link.docx": word_with_link,
    "deleted.docx": lambda: word_with(f"<w:del>{run('sk-live&amp;01')}{run('23456789')}</w:del>"),
    "header.xlsx": lambda: workbook(edit=lambda book: setattr(book.properties, "creator", SECRET)),
    "layout.pptx": lambda: slides(edit=lambda deck: setattr(deck.slide_layouts[0], "name", SECRET)),
    "info.pdf": lambda: pdf("Hello", draw=lambda canvas: canvas.setAuthor(f"한 {SECRET}")),
    "stream.pdf": lambda: pdf("Hello", draw=lambda canvas: canvas.addLiteral(f"% {SECRET}")),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_secret_that_is_not_shown_is_still_searched(name):
    data = HIDDEN[name]()
    content = read(name, data, searchable=True)
    assert SECRET.encode() not in data and SECRET not in content.text
    assert SECRET in content.searchable


def pdf_with_a_replaced_page():
    def blank(writer):
        writer.pages[0]["/Contents"].pop("/Filter")
        writer.pages[0]["/Contents"]._data = b" "

    return edited_pdf(pdf(SECRET), blank, incremental=True)


OPAQUE = {
    "a.png": picture,
    "picture.docx": lambda: word(edit=lambda document: document.add_picture(BytesIO(picture()))),
    "thumbnail.docx": lambda: repacked(word(), {"docProps/thumbnail.jpeg": picture(kind="JPEG")}),
    "embedded.xlsx": lambda: repacked(workbook(), {"xl/embeddings/a.docx": word(SECRET)}),
    "attachment.pdf": lambda: edited_pdf(pdf("Hello"), lambda w: w.add_attachment("a.docx", word(SECRET))),
    "inline.pdf": lambda: pdf("Hello", draw=lambda c: c.drawInlineImage(Image.new("RGB", (4, 4)), 0, 0)),
    "replaced.pdf": pdf_with_a_replaced_page,
}


@pytest.mark.parametrize("name", OPAQUE)
def test_a_file_that_cannot_be_searched_whole_says_so(name):
    content = read(name, OPAQUE[name](), searchable=True)
    assert (content.problem, content.searchable) == (None, None)


def png_of_size(side):
    data = picture()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def pdf_of_pages(number):
    kids = " ".join(f"{3 + page} 0 R" for page in range(number))
    objects = ["/Type/Catalog/Pages 2 0 R", f"/Type/Pages/Count {number}/Kids[{kids}]"]
    objects += ["/Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]"] * number
    body = "".join(f"{index} 0 obj<<{text}>>endobj\n" for index, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n".encode()


TOO_LARGE = {
    "bomb.docx": (lambda: repacked(word(), {"word/a.xml": bytes(130 << 20)}), "128 MiB when unpacked"),
    "parts.xlsx": (lambda: repacked(workbook(), dict.fromkeys(map(str, range(10_001)), b"")), "10,000 parts"),
    "long.docx": (lambda: word_with(f"<w:p>{run('a' * 10**6)}</w:p>" * 8), "8,000,000 characters of text"),
    "dense.docx": (lambda: word_with("<w:p/>" * 4_000_000), "4,000,000 XML tags"),
    "bomb.png": (lambda: png_of_size(100_000), "64,000,000 pixels"),
    "large.png": (lambda: png_of_size(8_001), "64,000,000 pixels"),
    "pages.pdf": (lambda: pdf_of_pages(100_000), "2,000 pages"),
    "huge.txt": (lambda: b"a" * (limits.MAX_FILE_BYTES + 1), "64 MiB"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_file_past_a_limit_has_a_problem_and_no_text(name):
    make, limit = TOO_LARGE[name]
    content = read(name, make(), pictures=4, searchable=True)
    assert content.problem == f"is past the limit of {limit}"
    assert (content.text, content.searchable, content.damaged) == (None, None, False)


@pytest.fixture
def workers(monkeypatch):
    """Every worker that is started, with the number that were alive at that moment."""
    started, start = [], asyncio.create_subprocess_exec

    async def recorded(*command, **options):
        worker = await start(*command, **options)
        started.append((worker, 1 + sum(other.returncode is None for other, _ in started)))
        return worker

    monkeypatch.setattr(asyncio, "create_subprocess_exec", recorded)
    return started


def test_at_most_two_workers_run_at_once(workers):
    async def read_five():
        return await asyncio.gather(*(read_content("a.png", picture()) for _ in range(5)))

    assert {content.summary for content in asyncio.run(read_five())} == {"PNG, 40x30"}
    assert max(alive for _, alive in workers) == 2


def use_reader(monkeypatch, body):
    """Runs the real worker, with `body` in place of its reader."""
    reader = (
        f"import os, time, skillvigil.documents.worker.images as images; images.read = lambda *_: {body};"
    )
    monkeypatch.setattr(
        worker_process, "_START", worker_process._START.replace("from skillvigil", f"{reader}from skillvigil")
    )


def test_cancellation_kills_the_worker(workers, monkeypatch):
    use_reader(monkeypatch, "time.sleep(600)")

    async def cancel():
        task = asyncio.create_task(read_content("a.png", picture() + bytes(1 << 20)))
        while not workers:
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert workers[0][0].returncode == -9


@pytest.mark.parametrize(
    ("body", "changed", "problem"),
    [
        ("time.sleep(600)", {"MAX_WALL_SECONDS": 0.2}, "could not be read in 0.2 s"),
        (
            "[os.write(1, bytes(1 << 20)) for _ in range(999)]",
            {"MAX_OUTPUT_BYTES": 1 << 20},
            "limit of 1 MiB",
        ),
        ("os.abort()", {}, "its reader crashed"),
        pytest.param(
            "bytes(3 << 30)",
            {},
            "in 2,048 MiB of memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS needs Linux"),
        ),
    ],
)
def test_a_reader_that_runs_away_costs_only_its_file(workers, monkeypatch, body, changed, problem):
    use_reader(monkeypatch, body)
    for name, value in changed.items():
        monkeypatch.setattr(limits, name, value)
    content = read("a.png", picture())
    assert problem in content.problem and not content.damaged
    assert all(worker.returncode is not None for worker, _ in workers)


def test_a_worker_has_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    use_reader(monkeypatch, "images.Content('text', 'text', ' '.join(os.environ))")
    assert not {"OPENAI_API_KEY", "HOME", "PATH"} & set(read("a.png", picture()).text.split())


def test_no_library_is_imported_here_and_none_from_the_current_folder(tmp_path):
    (tmp_path / "PIL.py").write_text("raise SystemExit(9)")
    (tmp_path / "a.png").write_bytes(picture())
    (tmp_path / "program.py").write_text(
        "import asyncio, sys; from skillvigil.documents import read_content\n"
        "print(asyncio.run(read_content('a.png', open('a.png', 'rb').read())).summary)\n"
        "print(*{'PIL', 'lxml', 'pypdf', 'pypdfium2', 'openpyxl'} & set(sys.modules))"
    )
    env = os.environ | {"PYTHONPATH": "."}
    said = subprocess.run(
        [sys.executable, "-m", "program"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (said.stdout, said.stderr) == ("PNG, 40x30\n\n", "")
