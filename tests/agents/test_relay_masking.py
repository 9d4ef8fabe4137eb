"""A key that a provider's stream spreads over several events."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clis import log_of
from support.model import Http

from skillvigil.agents.relay.stream_masker import MAX_BUFFERED, StreamMasker
from skillvigil.masking import Masker

KEY = "sk-its/own-0123456789"


def chat(delta, **more):
    return {"choices": [{"index": 0, "delta": delta, **more}]}


def gemini(part, **more):
    return {"candidates": [{"content": {"parts": [part]}, **more}]}


def responses(kind):
    return lambda text: {"type": f"response.{kind}.delta", "output_index": 0, "delta": text}


def anthropic(field):
    return lambda text: {"type": "content_block_delta", "index": 0, "delta": {field: text}}


CHAT_END, GEMINI_END = chat({}, finish_reason="stop"), gemini({}, finishReason="STOP")
RESPONSES_END = {"type": "response.output_item.done", "output_index": 0}
ANTHROPIC_END = {"type": "content_block_stop", "index": 0}
# How each carries a piece of text, and how it says that no more will come.
SHAPES = {
    "chat": (lambda text: chat({"content": text}), CHAT_END),
    "chat call": (
        lambda text: chat({"tool_calls": [{"index": 0, "function": {"arguments": text}}]}),
        CHAT_END,
    ),
    "responses": (responses("output_text"), RESPONSES_END),
    "responses call": (responses("function_call_arguments"), RESPONSES_END),
    "anthropic": (anthropic("text"), ANTHROPIC_END),
    "anthropic call": (anthropic("partial_json"), ANTHROPIC_END),
    "gemini": (lambda text: gemini({"text": text}), GEMINI_END),
    "gemini call": (
        lambda text: gemini({"functionCall": {"partialArgs": [{"jsonPath": "$.a", "stringValue": text}]}}),
        GEMINI_END,
    ),
}


def line(event, end="\n"):
    return f"data: {json.dumps(event, ensure_ascii=False)}{end}".encode()


def joined(stream, shape):
    """What a client makes of the events that have this shape."""
    before, after = json.dumps(SHAPES[shape][0]("@")).split('"@"')
    events = [json.dumps(json.loads(row[5:])) for row in stream.splitlines() if row.startswith(b"data: {")]
    ours = [event for event in events if event.startswith(before) and event.endswith(after)]
    return "".join(json.loads(event.removeprefix(before).removesuffix(after)) for event in ours)


def through(lines):
    stream = StreamMasker(Masker([KEY]))
    return b"".join(map(stream.feed, lines)) + stream.flush()


def cut_up(data, text):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=30)))
    return [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]


@given(st.sampled_from(list(SHAPES)), st.sampled_from(["\n", "\r\n"]), st.data())
def test_a_client_joins_the_masked_text_wherever_the_cuts_fall(shape, end, data):
    escaped = KEY.replace("/", "\\/").replace("s", "\\u0073")
    words = data.draw(
        st.lists(st.sampled_from([KEY, escaped, KEY[:9], "s", "서울 ", '"', "\\n"]), max_size=6)
    )
    lines = []
    for piece in cut_up(data, "".join(words)):
        lines += [f"event: a{end}".encode(), line(SHAPES[shape][0](piece), end), end.encode()]

    sent = through(lines)

    assert joined(sent, shape) == "".join("***" if word in (KEY, escaped) else word for word in words)
    assert sent.count(end.encode()) == len(lines)
    assert sent == b"".join(lines) or {KEY, escaped} & set(words)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_event_waits_only_while_its_text_may_be_the_start_of_the_key(shape):
    piece, ending = SHAPES[shape]
    stream = StreamMasker(Masker([KEY]))
    plain, doubtful, other, last = map(line, (piece("Hello"), piece(" ask"), piece("ed"), ending))

    sent = [stream.feed(row) for row in (plain, doubtful, other, doubtful, last)]

    assert sent == [plain, b"", doubtful + other, b"", doubtful + last]


def test_two_texts_that_take_turns_are_kept_apart():
    shapes = ("chat", "chat call")
    sent = through(line(SHAPES[shape][0](character)) for character in f"<{KEY}>" for shape in shapes)
    assert [joined(sent, shape) for shape in shapes] == ["<***>", "<***>"]


def test_only_so_much_waits_and_the_rest_of_the_key_is_still_masked():
    stream, piece, ping = StreamMasker(Masker([KEY])), SHAPES["chat"][0], b":" + b"." * 9999 + b"\n"
    rows = [line(piece(KEY[:2])), *[ping] * (MAX_BUFFERED // len(ping) + 1)]

    assert b"".join(map(stream.feed, rows)) == b"".join(rows)
    assert joined(stream.feed(line(piece(KEY[2:]))), "chat") == "***"


@pytest.mark.parametrize(
    "odd",
    [b"data: [DONE]", b"data: [1]", b"data: \xff", b'data: {"choices": [1, {"delta": 2}], "delta": []}'],
)
def test_what_is_no_known_event_passes_as_it_is(odd):
    assert StreamMasker(Masker([KEY])).feed(odd) == odd


def test_an_agent_behind_the_relay_never_gets_the_key(repo, model):
    rows = [
        line(piece(part), "\n\n") for piece, _ in SHAPES.values() for part in (KEY[:5], KEY[5:9], KEY[9:])
    ]
    model.agent = Http(200, b"".join(rows).decode(), {"Content-Type": "text/event-stream"})
    # In hex, because the run's own masking would hide a key that did get through.
    repo.write(
        "tools/agent.py",
        "import os, urllib.request as u\n"
        "url, key = os.environ['OPENAI_BASE_URL'] + '/chat/completions', os.environ['MY_KEY']\n"
        'body = b\'{"model": "m", "messages": []}\'\n'
        "print(u.urlopen(u.Request(url, body, {'Authorization': 'Bearer ' + key})).read().hex())\n",
    )
    repo.skill(cases=[{"checks": [{"type": "output", "contains": "0a"}]}])
    repo.settings(
        agents={"ours": {"type": "command", "command": "python3 tools/agent.py", "key_env": "MY_KEY"}}
    )

    run = repo.run("--agent", "ours", env={"MY_KEY": KEY})

    received = bytes.fromhex(log_of(run, "message")[-1]["text"])
    assert {shape: joined(received, shape) for shape in SHAPES} == dict.fromkeys(SHAPES, "***")
