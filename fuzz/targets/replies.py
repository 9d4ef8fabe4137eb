"""What models and agents send."""

import json
import re
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from skillvigil.agents import AGENT_TYPES, PACKAGES
from skillvigil.agents.base import AgentError
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.provider_apis import TokenCounter
from skillvigil.common.paths import is_safe_path
from skillvigil.draft.drafted_case import make_case_id, read_draft
from skillvigil.forge.change_filter import filter_changes, normalize_skill
from skillvigil.forge.folder_contents import FileData
from skillvigil.forge.reply_files import extract_files
from skillvigil.forge.reply_parser import read_criteria, read_kept_strategies
from skillvigil.grading.judge_reply import InvalidReply, find_json_objects, read_verdict
from skillvigil.llm import Request, chat_api, responses_api
from skillvigil.llm.http_errors import classify_error
from skillvigil.llm.types import FailedReply
from skillvigil.masking import Masker
from skillvigil.records.codec import encode
from skillvigil.records.runlog import encode_log, read_log
from skillvigil.repair.patches import make_patch
from skillvigil.skills import frontmatter
from targets.base import ODD_JSON, lines, saved, target

VERDICT = {"verdict": "fail", "symptom_class": "timeout", "reason": "a", "confidence": 0.9}
VERDICT |= {"evidence_quote": "b", "criteria": [{"text": "c", "met": False}]}
CALL = {"name": "bash", "arguments": "{}"}
USED = {"input_tokens": 7, "output_tokens": 3}


@target(VERDICT, f"So:\n```json\n{json.dumps(VERDICT | {'verdict': 'pass'})}\n```", words=ODD_JSON)
def judge_reply(text):
    with suppress(InvalidReply):
        verdict = read_verdict(text)
        assert verdict.verdict in text.lower() or "\\u" in text
        assert 0 <= verdict.confidence <= 1
        encode(verdict)
    with suppress(InvalidReply):  # nothing that a judge repeats after its own verdict overturns it
        assert read_verdict(json.dumps(VERDICT) + text).verdict == "fail"


@target(
    {"cases": [{"id": "A b", "prompt": "Read /etc/a.", "expect": ["b"], "files": ["c"]}]},
    {"cases": [{"prompt": "a", "script_prints": ["b"], "inputs": [{"path": "inputs/a/b", "content": "c"}]}]},
    words=ODD_JSON,
)
def drafter_reply(text):
    for found in find_json_objects(text):
        for drafted in found["cases"] if isinstance(found.get("cases"), list) else ():
            case_id = make_case_id(drafted, {"a-b", "case-1"})
            assert case_id not in ("", "a-b", "case-1")
            with suppress(ValueError):
                case = read_draft(drafted, case_id, ["c"], [])
                assert set(case.entry.get("files", ())) <= {"c"}
                assert all(path.startswith("inputs/") and "/../" not in f"{path}/" for path in case.inputs)


@target(
    {
        "choices": [{"message": {"content": "a", "tool_calls": [{"id": "1", "function": CALL}]}}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 3},
    },
    {
        "output": [
            {"type": "message", "content": [{"text": "a"}]},
            {"type": "function_call", "call_id": "1", **CALL},
        ]
    },
    {"error": {"message": "a", "details": [{"retryDelay": "3s"}]}},
    words=ODD_JSON,
)
def provider_replies(text):
    for api in (chat_api, responses_api):
        try:
            reply = api.parse_reply(json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            continue  # the client calls it unreadable
        except FailedReply:
            continue
        assert isinstance(reply.text, str) and 0 <= reply.usage.total < 2**53
        api.build_body(Request("agent", [Masker().mask_json(reply.as_message())]))
    for status in (400, 429):
        str(classify_error("a", status, text, {"retry-after": text[:40]})).encode()


def _heard(agent, data, piece):
    recorder, troubles = Recorder(Masker(), 0), []
    relay = SimpleNamespace(idle_clock=lambda: 0.0, last_request=data.rpartition(b"\n")[2])
    installer = SimpleNamespace(find_by_name=lambda _: None, find_by_skill_file=lambda _: None)
    stream = AGENT_TYPES[agent].events(recorder, installer, relay, troubles.append)
    for start in range(0, len(data), piece):
        stream.feed(data[start : start + piece])
    stream.end_of_output()
    stream.end_turn()
    assert all(isinstance(trouble, AgentError) for trouble in troubles)
    recorder.usage += stream.usage
    return recorder.transcript(None)


def _item(**item):
    return {"type": "item.completed", "item": {"id": "1", **item}}


def _blocks(kind, *blocks):
    return {"type": kind, "message": {"content": blocks}}


@target(
    lines(
        _item(type="command_execution", command="bash -lc a", aggregated_output="b", exit_code=1),
        _item(type="agent_message", text="c"),
        {"type": "turn.completed", "usage": USED},
    ),
    lines(
        _blocks("assistant", {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "a"}}),
        _blocks("user", {"type": "tool_result", "tool_use_id": "1", "content": "Exit code 2", "is_error": 1}),
        {"type": "result", "subtype": "success", "usage": USED},
    ),
    lines(
        {
            "type": "tool_use",
            "tool_id": "1",
            "tool_name": "run_shell_command",
            "parameters": {"command": "a"},
        },
        {"type": "tool_result", "tool_id": "1", "status": "success", "output": "b"},
        {"type": "message", "role": "assistant", "content": "c"},
    )
    + json.dumps({"contents": [{"parts": [{"functionResponse": {"id": "1", "response": {"output": "b"}}}]}]}),
    lines(
        {
            "type": "tool_use",
            "part": {
                "id": "1",
                "tool": "bash",
                "state": {"status": "completed", "input": {}, "output": "b", "metadata": {"exit": 0}},
            },
        },
        {"type": "step_finish", "part": {"reason": "stop", "tokens": {"input": 7, "output": 3}}},
    ),
    lines(
        {"type": "tool.execution_start", "data": {"toolCallId": "1", "toolName": "bash", "arguments": {}}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "success": True, "result": {}}},
    ),
    words=ODD_JSON,
)
def agent_streams(text):
    """Wherever the pipe splits it, the same is heard, and that can be stored and read back."""
    data = text.encode()
    for agent in PACKAGES:
        whole, split = _heard(agent, data, len(data) + 1), _heard(agent, data, 37)
        assert (whole.answers, len(whole.tools)) == (split.answers, len(split.tools))
        stored = read_log(saved("run-log.jsonl", encode_log(whole).decode()))
        assert (stored.answers, len(stored.tools)) == (whole.answers, len(whole.tools))
        assert stored.usage == whole.usage and 0 <= whole.usage.total < 2**53
    meter = TokenCounter(streamed=True)
    meter.feed(data)
    assert 0 <= meter.total().total < 2**53


@target(
    "scripts/a.py\n```python\nprint(1)\n```\n````md\n---\nname: a\n---\n```sh\nb\n```\n````",
    "Keep 1, 2. Drop 3\n- a",
    {"files": [{"path": "a/b.sh", "content": "#!c"}, {"path": "SKILL.md", "old": "Run", "new": "d"}]},
    {"criteria": ["a", {"text": "b"}], "keep": [1, {"strategy": 2}]},
    words=[*ODD_JSON, "../", "evals/", "$SKILL_DIR/", ".git/"],
)
def forge_replies(text):
    assert all(read_criteria(text))
    assert set() < set(read_kept_strategies(text, 3)) <= {0, 1, 2}
    present = {"SKILL.md": FileData(b"---\nname: a\n---\nRun it.")}
    work = filter_changes(extract_files(text, present, "scripts/verify"), present, ["a"], lambda _: False)
    assert all(is_safe_path(path) and not path.lower().startswith("evals/") for path in work.changes)
    encode(work)
    skill = normalize_skill({**present, **work.changes}, "zip", "Finds.")["SKILL.md"].text
    assert frontmatter.split(skill, Path("SKILL.md")).fields["name"] == "zip"


@target("a\nb\nc\n\0a\nd\nc", "\0-- a\n++ b\r\n\\ c\n")
def forge_patches(text):
    """The patch turns the text before the first NUL into the text after it."""
    before, _, after = text.partition("\0")
    after = after.replace("\0", "")
    patch = make_patch({"a": FileData(before.encode())}, {"a": FileData(after.encode())})
    old, new, at = re.findall(r".*\n|.+", before), [], 0
    for start, length, body in re.findall(r"(?m)^@@ -(\d+)(,0)?.*\n((?:[-+ \\].*\n)+)", patch):
        new += old[at : (at := int(start) - (not length))]
        for sign, line, unended in re.findall(r"(?m)^([-+ ])(.*)\n(\\.*\n)?", body):
            line += "" if unended else "\n"
            if sign != "+":
                assert old[at] == line
                at += 1
            new += [line] * (sign != "-")
    assert "".join(new + old[at:]) == after
