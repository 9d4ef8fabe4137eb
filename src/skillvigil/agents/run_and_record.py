"""Runs one shell command of a trial, and records it."""

import time
from dataclasses import replace

from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import ToolUse
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.workspace import Workspace


async def run_recorded(command: str, workspace: Workspace, recorder: Recorder) -> ToolUse:
    if not workspace.started:
        with recorder.pause_timeout():
            await workspace.start()
    capture, code = OutputCapture(recorder.mask), None
    at, started = time.time(), time.monotonic()
    try:
        code = await workspace.shell(command, capture)
    finally:  # a command that timed out is evidence too
        tool = ToolUse(
            "bash",
            {"command": command},
            capture.unmasked(),
            is_error=code != 0,
            command=command,
            exit_code=code,
            duration_sec=round(time.monotonic() - started, 3),
            at=at,
        )
        recorder.add(tool)
    return replace(tool, output=recorder.mask(tool.output))  # truncating first could split a secret
