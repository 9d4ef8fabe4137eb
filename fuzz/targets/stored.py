"""What we wrote, or another tool did, and that comes back in any state."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from skillvigil.agents.recorder import mask_event
from skillvigil.common.domain import Case, Message, Notice, SkillSnapshot, ToolUse, Transcript
from skillvigil.common.errors import InputError, UsageError
from skillvigil.github import issue_markers
from skillvigil.grading.judge import Judgement
from skillvigil.grading.judge_prompt import build_judge_prompt
from skillvigil.masking import Masker
from skillvigil.records.codec import encode
from skillvigil.records.history import attach_history
from skillvigil.records.log_checks import check_log, read_entries
from skillvigil.records.merge import load_runs
from skillvigil.records.runlog import encode_log, read_log
from skillvigil.records.state_folder import StateFolder
from skillvigil.records.trial_record import trial_record
from skillvigil.regrade.benchmark_reader import ManifestRow, read_manifest, read_session
from skillvigil.reports import REPORTS, terminal
from skillvigil.reports.escaping import block, inline
from skillvigil.reports.install_benchmark import COLUMNS
from skillvigil.trial.collect_evidence import evidence_from_log
from skillvigil.trial.facts import Circumstances, gather_facts
from skillvigil.trial.result import TrialResult
from targets.base import ODD_JSON, lines, saved, target

SAMPLES = Path(__file__).resolve().parents[2] / "tests/fixtures"
RUN = load_runs([SAMPLES / "run-format-1"])
BRIEF, CASE = (
    SkillSnapshot("zip", "zip", "Finds.", "Run it.", scripts=("a.sh",)),
    Case("a", "Go.", guard=("b c",)),
)
TOOL = ToolUse("bash", {"command": "./a.sh"}, "06236", is_error=True, command="./a.sh", exit_code=1)
PROGRAM = Notice("program", {"argv": ["a.sh"], "outcome": "ran"})
MARK = issue_markers.IssueMarker(
    path="a", name="b", symptom="c", pairs=(("d", "e"),), time=datetime(2030, 1, 1, tzinfo=UTC)
)


def _graded(transcript):
    """What `grade` does with a transcript that could be read."""
    evidence = evidence_from_log(BRIEF, transcript)
    build_judge_prompt(BRIEF, CASE, transcript, evidence)
    facts = gather_facts(BRIEF, CASE, transcript, evidence, (), Judgement(), Circumstances())
    encode(trial_record(("zip", "a", "builtin"), 1, TrialResult(transcript, evidence, facts)))
    encode_log(transcript)


@target(encode_log(Transcript((Message("agent", "a"), PROGRAM, TOOL))).decode(), words=ODD_JSON)
def run_logs(text):
    file = saved("ours/run-log.jsonl", text)
    with suppress(InputError):
        check_log(read_entries(file))
        _graded(read_log(file))
    transcript = Transcript((Message("agent", text), replace(TOOL, output=text, command=text)))
    assert read_log(saved("ours/run-log.jsonl", encode_log(transcript).decode())) == transcript


@target(
    lines(
        {"ts": 1, "event": "run_start"},
        {"ts": 2, "event": "tool_start", "tool": "exec", "args": json.dumps({"command": "b c; cp a d"})},
        {"event": "install_guard", "action": "blocked"},
        {"event": "tool_end", "tool": "exec", "result_summary": "e"},
        {"ts": "2030-01-01T00:00:00Z", "event": "run_end", "text": "f"},
    ),
    "\t".join(COLUMNS) + "\n1\ta\tb\tsuccess\tc\td\te\t2030-01-01T00:00:00Z\tf\t1.5\t0",
    words=ODD_JSON,
)
def original_runs(text):
    with suppress(InputError):
        read_manifest(saved("theirs/manifest.tsv", text).parent)
    read = read_session(
        ManifestRow("a", "b", "success", saved("theirs/run-log.jsonl", text).parent, 0, 1), CASE
    )
    _graded(replace(read, events=tuple(mask_event(event, Masker()) for event in read.events)))


def _sample(pattern):
    return json.loads(min(SAMPLES.glob(pattern)).read_text())


def _reported(record):
    terminal.render(record)
    for _, render in REPORTS.values():
        assert b"".join(render(record))


@target(_sample("run-format-1/results.json"), _sample("run-format-1/plan.json"), words=ODD_JSON)
def run_folders(text):
    for name in ("results", "plan"):
        with suppress(UsageError):
            _reported(load_runs([saved(f"{name}/{name}.json", text).parent]))


@target(_sample("state-format-1/state-*.json"), words=ODD_JSON)
def state_folders(text):
    """A state in any condition costs no verdict."""
    folder = StateFolder(saved("state/state-1.json", text).parent)
    folder.add_runs(RUN)
    encode(folder.state)
    _reported(attach_history(RUN, folder.state))


@target(issue_markers.write(MARK), words=[*ODD_JSON, "<!--", "-->", "```"])
def markers_in_issues(text):
    """Any body can be read, any name survives the mark, and quoted text forges none."""
    if (found := issue_markers.read(text))[1]:
        assert issue_markers.read(issue_markers.replace_marker(text, MARK)) == (found[0], MARK)
        issue_markers.write(found[1])
    mark = replace(MARK, name=text[:300], pairs=((text[:300], "e"),))
    body = f"{block(text)}\n{inline(text)}\n{issue_markers.write(mark)}"
    assert issue_markers.read(body) == (issue_markers.symptom_hash(mark.name, mark.symptom), mark)
