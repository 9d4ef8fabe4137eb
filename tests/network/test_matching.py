"""Which mock answers a request, what a recording keeps, and how two answers differ."""

import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model import bash, load, relay, steps
from support.scenarios import SAYS_42
from support.service import slow

from skillvigil.common.domain import Case, Mock, Network, Skill
from skillvigil.grading.checks.requests import NoRequest
from skillvigil.masking import Masker
from skillvigil.mocks.differences import find_differences
from skillvigil.mocks.exchanges import Exchange, compact_json, encode_body
from skillvigil.mocks.recording_writer import NotRecordable, write_recording
from skillvigil.mocks.redaction import Redactor
from skillvigil.mocks.responder import Responder
from skillvigil.mocks.url_patterns import Url
from skillvigil.parsing import parse_yaml
from skillvigil.sandbox.dns_packets import build_reply, parse_lookup
from skillvigil.skills.cases.recordings import read_recording

A = "https://a.example"
DAY = date(2026, 3, 1)
JSON = (("content-type", "application/json"),)
ONE, OTHER = "0b9e4c1a-7d52-4f0e-9a33-5c6d7e8f9a01", "f47ac10b-58cc-4372-a567-0e02b2c3d479"


@pytest.mark.parametrize(
    ("pattern", "url", "fits"),
    [
        (f"{A}/pay", f"{A}/pay?now=1", True),
        (f"{A}/pay", f"{A}/payment", False),
        (f"{A}/pay*", "https://A.example:443/payment?x", True),
        (f"{A}/pay", "http://a.example/pay", False),
        (f"{A}/pay", f"{A}:8443/pay", False),
        (f"{A}/q?b=2&a=*", f"{A}/q?a=1&c=3&b=2", True),
        (f"{A}/q?b=2", f"{A}/q?b=22", False),
        (f"{A}/q*seat=12A*", f"{A}/q?seat=12A", True),
        (f"{A}/서울?q=강남 역", f"{A}/%EC%84%9C%EC%9A%B8?q=%EA%B0%95%EB%82%A8+%EC%97%AD", True),
        ("https://*.example/x", "https://b.test/a.example/x", False),
        ("https://*", "https://b.test:8443/x", True),
        ("http://localhost:*/x", "http://127.0.0.1:81/x", True),
        (f"{A}/ab*ba", f"{A}/aba", False),
    ],
)
def test_patterns(pattern, url, fits):
    assert Url.parse(pattern).covers(Url.parse(url)) is fits


def replay(*mocks):
    return Network("replay", (), mocks, recorded_on=DAY)


@pytest.mark.parametrize(
    ("recorded", "sent", "fits"),
    [
        ("/q?a=1&b=2", "/q?b=2&a=1", True),
        ("/q?a=1", "/q?a=2", False),
        ("/q?a=1", "/q?b=1", False),
        ("/q?a=1", "/q?a=1&b=2", False),
        ("/on/2026-03-01/x", "/on/2026-04-09/x", True),
        ("/q?from=20260301&to=2026-03-01T09:00:00Z", "/q?from=20270105&to=2026-05-01T10:31:02Z", True),
        ("/q?day=2019-03-01", "/q?day=2019-03-02", False),
        ("/q?day=2026-03-01", "/q?day=20260301", False),
        ("/q?since=1772323200&_=5&nonce=ab", "/q?since=1775323999&_=77&nonce=cd", True),
        (f"/job/{ONE}", "/job/11111111-2222-4333-8444-555555555555", True),
        (f"/job/{ONE}", f"/job/{OTHER}", False),  # an id from a recorded answer is no nonce
        ("/card/4242424242424242", "/card/4000000000000002", False),
        ("/q?key=***", "/q?key=any", True),
        ("/q?key=***", "/q?key=", False),
        ("/q?t=Inception", "/q?t=undefined", False),
        ("/q?t=123", "/q?t=0.45", True),
        ("/q?day=2026-03-01", "/q?day=2026-13-45", False),
        ('/q {"a": 1, "b": [{"at": "2026-03-01"}]}', '/q {"b":[{"at":"2026-03-05"}],"a":1}', True),
        ('/q {"a": 1}', '/q {"a": 2}', False),
        ("/q a=1&request_id=x", "/q request_id=y&a=1", True),
        ("/q --x1\r\nfile\r\n--x1--", "/q --y22\r\nfile\r\n--y22--", True),
        ("/q <at>2026-03-01</at>", "/q <on>2026-03-01</on>", False),
    ],
)
def test_replay_bears_only_what_varies(recorded, sent, fits):
    (path, _, body), (sent_path, _, sent_body) = recorded.partition(" "), sent.partition(" ")
    responder = Responder(replay(Mock(A + path, "POST", body or None, body=OTHER)))

    assert bool(responder.answer(Exchange("POST", A + sent_path, request_body=sent_body.encode()))) is fits


def test_replay_answers_in_order_and_repeats_the_date_that_was_asked_for():
    days = ("2026-03-01", "2026-03-02")
    mocks = [Mock(f"{A}/{day}", body=f"{n}: {day} {day.replace('-', '')}") for n, day in enumerate(days)]
    responder = Responder(replay(*mocks))

    answers = [responder.answer(Exchange("GET", f"{A}/{day}")).body for day in ("2026-06-01", "2026-06-02")]

    assert answers == ["0: 2026-06-01 20260601", "1: 2026-06-02 20260602"]


def record(*exchanges, secrets=(), granted=()):
    redactor = Redactor(exchanges, Masker(secrets), granted, has_account=bool(secrets))
    return write_recording(exchanges, redactor, DAY, "digest")


SECRET = "Zq8Vn2Lw9Xc4Rt7B"


@pytest.mark.parametrize(
    "fields",
    [
        {"url": f"{A}/?api_key={SECRET}"},
        {"url": f"{A}/?serviceKey={SECRET}&a=1"},
        {"url": f"{A}/?next=https://b.example/?sig={SECRET}"},
        {"url": f"{A}/?next=https%3A%2F%2Fb.example%2F%3Fa%3D1%26token%3D{SECRET}"},
        {"url": f"{A}/a;jsessionid={SECRET}"},
        {"url": f"{A}/{SECRET}/x", "request_headers": (("X-Api-Key", SECRET),)},
        {"request_headers": (("Authorization", f"Bearer {SECRET}"),), "body": f"hello {SECRET}"},
        {"request_headers": (("Cookie", f"a=1; b={SECRET}"),), "body": f"<p>{SECRET}</p>"},
        {"headers": (("Set-Cookie", f"s={SECRET}; Path=/"), ("Location", f"/in/{SECRET}"))},
        {"headers": (("Location", f"{A}/#access_token={SECRET}"),)},
        {"headers": (("X-Unknown", SECRET),)},
        {"request_body": f"user=me&password={SECRET}"},
        {"request_body": f'--b\r\nContent-Disposition: form-data; name="token"\r\n\r\n{SECRET}\r\n--b--'},
        {"body": json.dumps({"a": [{"refreshToken": SECRET}]}, indent=2)},
        {"body": json.dumps({"inner": json.dumps({"client_secret": SECRET})})},
        {"body": json.dumps({"api_keys": [SECRET]})},
        {"body": json.dumps({"cookies": [{"name": "sid", "value": SECRET}]})},
        {"body": json.dumps([{"name": "X-Api-Key", "value": SECRET}], indent=1)},
        {"body": json.dumps({"pw": SECRET})},
        {"headers": (("Location", f"{A}/back?code={SECRET}"),)},
        {"body": json.dumps({"token": {"value": SECRET}})},
        {"body": f'{{"link":"https:\\/\\/b.example\\/a?sv=1\\u0026sig={SECRET}"}}'},
        {"body": f'<a href="/a?b=1&amp;Signature={SECRET}">'},
        {"body": f"<s:SessionToken>{SECRET}</s:SessionToken>"},
        {"body": f'<input type="hidden" value="{SECRET}" name="csrf">'},
        {"body": f"var apiKey = '{SECRET}';"},
        {"body": f"postgres://me:{SECRET}@db.example/x"},
        {"body": f"eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.{SECRET}"},
    ],
    ids=str,
)
def test_a_credential_is_found_without_being_granted(fields):
    bodies = {name: fields[name].encode() for name in fields if name.endswith("body")}
    exchange = Exchange(**{"method": "POST", "url": A, "status": 200, **fields, **bodies})

    assert SECRET.encode() not in record(exchange)


@pytest.mark.parametrize(
    ("pattern", "url", "is_forbidden"),
    [(A, f"{A}/pay", True), (f"{A}/pay*", "http://a.example/pay", True), (f"{A}/pay", f"{A}/seats", False)],
)
def test_no_request_is_not_passed_by_another_scheme_or_path(pattern, url, is_forbidden):
    assert NoRequest(url=pattern).is_about(Exchange("POST", url)) is is_forbidden


def test_a_recording_ends_with_a_required_key():
    assert record(Exchange("GET", A, status=200, body=b"a")).splitlines()[-1].startswith(b"recorded: ")


def test_what_is_no_credential_is_kept():
    body = b'{"key":"PROJ-12","keywords":"a b","tokens":12,"token_type":"bearer","author":"Kim Minji"}'
    body += b'{"session":"Opening keynote","code":"RATE_LIMIT_EXCEEDED","name":"city","value":"Seoul"}'

    assert Redactor([], Masker()).text(body.decode()) == body.decode()


@pytest.mark.parametrize(
    "secret", ["https://hooks.example/T1/B2", "https://hooks.example/T1", "https://hooks.example"]
)
def test_an_address_that_is_a_secret_still_replays(secret):
    sent = Exchange("POST", "https://hooks.example/T1/B2?a=1")

    url = Redactor([], Masker([secret])).url(sent.url)

    assert "hooks" not in url and Responder(replay(Mock(url))).answer(sent)


def test_a_short_key_is_redacted_and_a_picture_from_an_account_is_refused():
    assert b"k9x" not in record(Exchange("GET", f"{A}/k9x/a", status=200, body=b"for k9x."), granted=["k9x"])
    with pytest.raises(NotRecordable, match="is not text, and may hold a secret"):
        record(Exchange("GET", A, status=200, body=b"\x89PNG\0"), secrets=[SECRET])


_TEXTS = st.text() | st.sampled_from(
    ["1e5", "true", "no", "~", "<<", "=", "“a”", "a\r\nb\n", " a\n\n", "007"]
)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=100)
@given(st.binary() | _TEXTS.map(str.encode) | _VALUES.map(lambda value: compact_json(value).encode()))
def test_a_recording_gives_back_the_same_bytes(tmp_path_factory, body):
    folder = tmp_path_factory.getbasetemp()
    (folder / "recordings").mkdir(exist_ok=True)
    (folder / "recordings/a.yml").write_bytes(record(Exchange("GET", A, status=200, headers=JSON, body=body)))

    recording = read_recording(Skill("a", "a", folder, folder, loose=True), Case("a", ""), folder)

    assert [encode_body(mock) for mock in recording.network.mocks] == [body]


def test_json_in_a_mock_has_its_types():
    typed = parse_yaml("json: [06236, 12, '12', 1.50, TRUE, no, 12A]\nstatus: 200", Path(), typed="json")

    assert typed == {"json": ["06236", 12, "12", 1.5, True, "no", "12A"], "status": "200"}


@given(st.binary(max_size=40))
def test_any_question_gets_a_readable_reply_or_none(packet):
    question = b"id\1\0\0\1\0\0\0\0\0\0\1a\7example\0\0\1\0\1"

    assert parse_lookup(build_reply(question, "192.0.2.1")).addresses == ("192.0.2.1",)
    assert (build_reply(packet, None) or packet)[:2] == packet[:2]


ROWS = {"rows": [{"zip": 1, "geo": {"x": 1}}], "city": "Seoul"}


@pytest.mark.parametrize(
    ("before", "now", "said"),
    [
        (ROWS, {**ROWS, "rows": [{"zip": 2}]}, "the field `rows[].geo` is gone"),
        (ROWS, {**ROWS, "rows": []}, "the field `rows` is an empty list, and was a list"),
        (ROWS, {**ROWS, "city": None}, "the field `city` is null, and was text"),
        (ROWS, {**ROWS, "city": "Busan", "new": 1}, '`city` has "Busan", and had "Seoul"'),
        (ROWS, "<html>", "the body is no longer JSON"),
        (ROWS, "", "the body is empty"),
        (ROWS, {"status": 410}, "the status is 410, and was 200"),
        (ROWS, {"status": 301}, f"the status is 301, and was 200; it redirects to {A}/v2?token=***"),
        (ROWS, {"status": None}, "it gives no answer, and the status was 200"),
        ('<p class="a price">1</p>', '<p class="a cost">1</p>', "the class `price` is gone"),
        ({"2026-03-01": 1}, {"2026-03-01": 1}, None),
    ],
)
def test_differences(before, now, said):
    old, new = (text if isinstance(text, str) else json.dumps(text) for text in (before, now))
    status = now.get("status", 200) if isinstance(now, dict) else 200
    headers = (("Location", f"{A}/v2?token={SECRET}"),) if status == 301 else ()
    live = [Exchange("GET", f"{A}/", status=status, headers=headers, body=new.encode())]

    found = find_differences(replay(Mock(A, body=old)), live, Redactor(live, Masker()))

    assert found == ([f"GET {A}/: {said}"] if said else [])


@slow
def test_a_run_with_an_open_network_imports_none_of_this(repo, model):
    repo.skill(script="echo 41", cases=[{"checks": SAYS_42}])
    model.agent = steps(load(), bash("$SKILL_DIR/scripts/run.sh"), relay)
    code = "import skillvigil, sys; print(skillvigil.run_skills(confirm=0).status, *sys.modules)"

    done = subprocess.run(
        [sys.executable, "-c", code], cwd=repo.root, env=repo.env, capture_output=True, text=True
    )

    status, *modules = done.stdout.split()
    ours = (
        "skillvigil.mocks",
        "skillvigil.sandbox.network",
        "skillvigil.engine.recordings",
        "mitmproxy",
        "uv",
    )
    assert (status, [name for name in modules if name.startswith(ours)]) == ("fail", [])
