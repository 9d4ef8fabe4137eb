"""The masker alone, on made-up secrets and texts."""

import json
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvigil.common.text import cut_middle, one_line, printable, replace_surrogates
from skillvigil.github.redaction import Redactor
from skillvigil.masking import Masker
from skillvigil.masking.credentials import find_secret_parts, is_secret_name

KEY = "sk-Zq81/Xw&7Lp0Rt5Vb3Nm9Kd2Hg6Jc4"
UNSEEN = [
    *("\x1b[01;31m\x1b[K", "\x1b[m", "\x1b(B\x1b[m", "\x9b1m", "\x1b7", "\x1b]0;title\x07"),
    *("\x1b]8;;https://a.example\x1b\\", "\0", "\0\0\0", "\r", "\x07", "\x7f", "\x85", "\xad"),
    *("\u200b", "\u200d", "\u202e", "\u2060", "\u2066", "\ufe0f", "\ufeff", "\U000e0041"),
]
secrets = st.text(string.ascii_letters + string.digits + '/&+="\\é😀', min_size=8, max_size=40).filter(
    lambda secret: secret[0].isalnum()
)
noise = st.lists(st.sampled_from([*UNSEEN, *"\x1b[]\\\bm0;u \n.…é", "\\u00", "\\n"]), max_size=12).map(
    "".join
)


def interleaved(data, secret, fillers):
    between = st.sampled_from(["", *fillers])
    return "".join(character + data.draw(between) for character in secret[:-1]) + secret[-1]


@given(secrets, st.data())
def test_nothing_unseen_hides_a_secret_and_only_the_secret_goes(secret, data):
    hidden = interleaved(data, secret, [*UNSEEN, "x\b", "xy\bz\b\b"])
    around = "\x1b[1m<\r\n\0\u200b{}>\x1b[m\\n"
    assert Masker([secret])(around.format(hidden)) == around.format("***")


@given(noise, noise, st.integers(1, len(KEY) - 1), noise)
def test_no_report_can_join_up_a_secret_that_masking_left(before, inside, place, after):
    mask, text = Masker([KEY]), before + KEY[:place] + inside + KEY[place:] + after
    assert KEY not in printable(mask(text)) + one_line(mask(text), 1000)
    assert mask.contains_secret(text) == (mask(text) != text)


@given(st.text() | noise)
def test_a_text_without_a_secret_stays_as_it_is(text):
    mask = Masker([KEY, "two words"])
    assert mask(text) == replace_surrogates(text) and not mask.contains_secret(text)


@given(secrets, st.integers(1, 4), st.data())
def test_json_stays_json_however_it_spells_a_secret(secret, levels, data):
    def spellings(character):
        units = character.encode("utf-16-be").hex(" ", 2).split()
        escaped = ["".join(f"\\u{case(unit)}" for unit in units) for case in (str.lower, str.upper)]
        return st.sampled_from([*escaped, json.dumps(character)[1:-1].replace("/", "\\/")])

    text = '"<' + "".join(data.draw(spellings(character)) for character in secret) + '>"'
    for _ in range(levels - 1):
        text = json.dumps(text)
    text = Masker([secret])(text)
    for _ in range(levels):
        text = json.loads(text)
    assert text == "<***>"


@pytest.mark.parametrize("secret", [KEY, "pässword"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_read_as_utf_8(secret, encoding):
    coloured = f"<{secret[:3]}\x1b[m{secret[3:]}>".encode(encoding).decode(errors="replace")
    assert Masker([secret])(coloured).replace("\0", "") == "<***>"


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        (KEY, json.dumps(f"\x1b[31m{KEY[:3]}\x1b[m{KEY[3:]}"), '"\\u001b[31m***"'),
        (KEY, repr(f"{KEY[:3]}\x1b[m{KEY[3:]}".encode()), "b'***'"),
        (KEY, "".join(f"{character}\b{character}" for character in KEY), "s\b***"),
        (KEY, f"{KEY[:20]}\r\n   {KEY[20:]}\n", "***\n"),
        (KEY, f"\x1b]8;;https://a.example/?k={KEY}\x07link", "\x1b]8;;https://a.example/?k=***\x07link"),
        (KEY, f"\x1b[{KEY}", "\x1b[***"),
        ("two words", "two \n words, twowords", "***, twowords"),
        ("12345678", "1\n2\n3\n4\n5\n6\n7\n8", None),
        (KEY, f"like {KEY[:12]}... or {KEY[:20]} alone", None),
        ("https://hooks.a.example/services/T01/B02/Zq81Xw7L", "https://hooks.a.example/services/...", None),
    ],
)
def test_examples(secret, text, masked):
    assert Masker([secret])(text) == (masked or text)


def test_secrets_that_overlap_go_together():
    assert Masker(["abcdefgh12", "gh12345678"])("<abcdefgh12345678>") == "<***>"


@given(st.integers(16, len(KEY) - 1))
def test_a_long_piece_beside_a_cut_mark_goes(kept):
    mask = Masker([KEY])
    assert mask(one_line(f"<{KEY}>", kept + 2)) == "<***…"
    assert not re.search("Zq81|6Jc4", mask(cut_middle(KEY + "-" * 500 + KEY, 2 * kept + 25)))
    for mark in ("\n\n... [12 lines truncated] ...\n\n", "…40 tokens truncated…", " [truncated] "):
        assert mask(f"<{KEY[:kept]}{mark}{KEY[-kept:]}>") == f"<***{mark}***>"


@pytest.mark.parametrize("unit", ["\x1b]", "\x1b[0", "\\", "a\b\b", "\\u005c", KEY[:20], KEY[:20] + "…"])
def test_a_long_text_of_one_awkward_thing_ends(unit):
    text = unit * (200_000 // len(unit))
    assert Masker([KEY])(f"{text} <{KEY[:3]}\0{KEY[3:]}>").endswith("<***>")


def test_publish_knows_a_key_by_its_shape_through_colours():
    redact, coloured = Redactor({}), "A=\x1b[31m\x1b[Kghp_\x1b[m\x1b[K" + "a1" * 18
    assert redact(coloured) == "A=\x1b[31m\x1b[K***" and redact.contains_secret(coloured)


def test_names_like_a_secret():
    secret = ["API_KEY", "APIKEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "accessToken", "DB_PASS", "_auth"]
    public = [
        "REGION",
        "KEYWORDS",
        "KEYCLOAK_URL",
        "TOKENIZER",
        "token_uri",
        "auth_uri",
        "public_key",
        "PATH",
    ]
    assert list(filter(is_secret_name, secret + public)) == secret


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        ("redis://:p%40ss@host:6379/0", {"p%40ss", "p@ss"}),
        ("https://me:p@ss@host/a@b", {"p@ss"}),
        ("https://host:8080?mail=me@host&api_key=k1", {"k1"}),
        ("ssh://git@host/a", set()),
        ('{"credentials": {"type": "oauth", "value": "v1"}, "hosts": ["h1"]}', {"v1"}),
        ('[{"config": "{\\"password\\": 1234}", "db": "pg://a:b@c"}]', {"1234", "b"}),
        ('{"Authorization": "Bearer t1"}', {"Bearer t1", "t1"}),
        ("[" * 100_000, set()),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_the_secret_parts_of_a_value(value, parts):
    assert {part.value for part in find_secret_parts(value)} == parts
