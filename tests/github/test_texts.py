"""What is written stays text, keeps no secret, and fits."""

import re
from base64 import b64encode
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.github_stub import TOKEN
from support.results import case, skill

from skillvigil.common.domain import CheckResult
from skillvigil.github import issue_markers
from skillvigil.github.redaction import Redactor
from skillvigil.github.size_limits import fit_to_limit
from skillvigil.grading.evidence import MadeFile
from skillvigil.records.formats import ScriptUse
from skillvigil.reports.escaping import block, inline

PIECES = [
    *("@victim", "@acme/team", "#12", "gh-12", "\n```\n", "`" * 300, "\n~~~\n", "<img src=x>", "<!--", "-->"),
    *(
        "\n::error::boom",
        "##[error]boom",
        "$(id)",
        "[x](https://evil.example)",
        "www.evil.example",
        "&#64;me",
    ),
    *("<!-- symptom_hash:000000000000 -->", '<!-- skillvigil:{"path":"x","name":"x","symptom":"x"} -->'),
    *("|", "\\", "*", "_", "\r", "\n# ", "\n\n", " ", "1. ", "- ", "> ", "\x1b[2J", "\u2028::error::"),
]
HOSTILE = " ".join(PIECES)
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def assert_stays_text(text, own_markers=0):
    """As a Markdown parser reads it: no HTML but our markers, no foreign link, and nobody is pinged."""
    blocks = markdown.parse(text)
    spans = [span for token in blocks for span in token.children or ()]
    assert text.count("<!--") == own_markers == sum(token.type == "html_block" for token in blocks)
    assert not {"html_inline", "image"} & {span.type for span in spans}
    links = [span.attrs["href"] for span in spans if span.type == "link_open"]
    assert all(link.startswith("https://github.com/acme/skills/") for link in links)
    prose = " ".join(span.content for span in spans if span.type == "text")
    assert not re.search(r"@\w|#12|\bgh-12|://evil|\bwww\.", prose)


@given(hostile)
def test_escaped_text_is_one_paragraph_or_one_fence(text):
    assert {token.type for token in markdown.parse(inline(text))} <= {
        "paragraph_open",
        "inline",
        "paragraph_close",
    }
    assert [token.type for token in markdown.parse(block(text))] == ["fence"]
    assert len(inline(text, 20)) <= 40
    assert_stays_text(f"{inline(text)}\n\n{block(text)}")


@given(hostile | st.text(), hostile, hostile)
def test_a_marker_holds_any_text(text, before, after):
    mark = issue_markers.IssueMarker(
        scope=text, path=text, name=text, symptom="timeout", pairs=((text[:50], "builtin"),)
    )
    written = issue_markers.write(mark)
    found = issue_markers.read(f"{block(before)}\n{written}\n{after}")[1]
    assert replace(found, pairs=mark.pairs) == mark and (found.pairs or len(written) > 5000)
    assert written.count("-->") == 2 and "@" not in written


@given(
    st.lists(st.tuples(st.sampled_from(["", "## "]), st.text("a한", max_size=400)).map("".join)),
    st.integers(0, 3000),
)
def test_fitting_keeps_to_its_limit_and_cuts_only_if_it_must(blocks, limit):
    whole = "".join(f"{block}\n\n" for block in blocks)
    assert len(fit_to_limit(blocks, limit).encode()) <= limit
    assert fit_to_limit(blocks, len(whole.encode())) == whole.removesuffix("\n")


def test_hostile_names_and_transcripts_stay_text_everywhere(hub, publish, summary):
    texts = dict.fromkeys(("reason", "evidence", "prompt", "command", "output", "rerun"), HOSTILE)
    texts |= {"diff": f"+{HOSTILE}", "notes": tuple(PIECES[::-1])}
    texts |= {"files": tuple(MadeFile(piece, 1, True) for piece in PIECES)}
    odd = HOSTILE.replace("/", "")
    others = [case(result, result, **texts) for result in ("pass", "error")]
    scripts = {"scripts": (ScriptUse(HOSTILE, False),), "changed_scripts": (HOSTILE,)}
    broken = [skill(f"skills/{odd}", [case("wrong-output", odd, **texts), *others], HOSTILE)]
    broken = [replace(broken[0], **scripts)]
    flags = ("--scope", "@victim --> <b>")

    shown = publish(broken, *flags).stdout
    publish(broken, *flags)
    (issue,) = hub.issues
    assert_stays_text(issue["body"], own_markers=2)
    assert_stays_text(summary.read_text())
    assert "@victim" not in issue["title"] and "\n" not in issue["title"]

    hub.add_issue("A change", pull=True)
    shown += publish(broken, *flags, "--pr", 2).stdout
    assert_stays_text(hub.comments(2)[0], own_markers=1)
    assert sum(line.lstrip().startswith("::") for line in shown.splitlines()) == 1 and "##[" not in shown

    publish([skill(f"skills/{odd}", [case("pass", odd)], HOSTILE)], *flags)
    assert issue["state"] == "closed"


def test_no_secret_is_published(hub, publish, summary):
    key, stray = "a_key*with_markup", "ghp_" + "a1" * 18
    leak = f"{TOKEN} {key} {b64encode(key.encode()).decode()} {stray}"
    broken = [skill("zip", [case("auth-failure", reason=leak, output=leak)])]

    shown = publish(broken, env={"OPENAI_API_KEY": key}).stdout
    shown += publish(broken, "--pr", 1, env={"OPENAI_API_KEY": key}).stdout

    everything = "".join([shown, summary.read_text(), hub.issues[0]["body"], *hub.comments(1)])
    assert "*** *** ***" in hub.issues[0]["body"]
    assert not re.search(f"stubbed|markup|a1a1|{b64encode(key.encode()).decode()[:12]}", everything)


def test_a_huge_failure_fits_and_still_closes(hub, publish):
    texts = dict.fromkeys(("reason", "evidence", "prompt", "command", "output", "rerun"), "<!--&" * 1000)
    texts |= {"diff": "+" + "<!--" * 2000, "notes": ("한" * 3000,) * 20}
    texts |= {"files": (MadeFile("<!--한" * 100, 1, False),) * 200}
    checks = tuple(CheckResult(f"c{index}", False, "&한" * 500) for index in range(30))
    ids = [f"a-rather-long-id-{index}" for index in range(1000)]
    cases = [
        case("wrong-output", ids[0], checks=checks, **texts),
        *(case("wrong-output", id) for id in ids[1:]),
    ]

    publish([skill("zip", cases)])
    assert "**Run it again**" in hub.issues[0]["body"] and "Left out for length" in hub.issues[0]["body"]

    publish({"zip": {ids[0]: "pass"}}, filters=(f"--case {ids[0]}",))
    assert len(hub.open) == 1
    publish({"zip": dict.fromkeys(ids, "pass")})
    assert hub.open == []


def test_the_summary_of_10000_skills_fits_and_leads_with_what_is_broken(publish, summary):
    results = ["pass", "error", "wrong-output", "skip"]
    skills = [
        skill(f"s{n}", [case(results[n % 4], output="한" * 200, reason=f"why {n}")]) for n in range(10_000)
    ]

    publish(skills, write=False, env={"GITHUB_TOKEN": None})

    text = summary.read_text()
    assert 900_000 < len(text.encode()) < 1024 * 1024
    assert re.findall("^## (.*)", text, re.M)[:2] == ["Failed", "Could not be tested"]
    assert text.startswith("# skillvigil: 10,000 skills: 2,500 failed") and "Left out for length" in text
    assert "Waiting for the next run: 2,450 changes" in text


def test_any_agent_s_key_is_redacted():
    redact = Redactor({"KIMI_API_KEY": "kimi-0123456789", "RUNNER_NAME": "runner-0123456789"})
    assert redact("kimi-0123456789 on runner-0123456789") == "*** on runner-0123456789"
