"""The `script` check, which runs the case's own program in the sandbox after the agent has finished."""

import asyncio
import json
import os
import re
import shlex
from dataclasses import asdict
from pathlib import Path

from pydantic import Field

from skillvigil.common.domain import Case, Skill
from skillvigil.common.text import cut_middle
from skillvigil.grading.checks.base import Answer, CannotRun, Check, NonEmptyStr, Trial
from skillvigil.sandbox.file_trees import fix_line_endings
from skillvigil.sandbox.output_capture import OutputCapture

# These errors mean that the check itself is broken, whatever the agent did.
_BROKEN = re.compile(
    r"^(?:SyntaxError|IndentationError|TabError|NameError|ImportError|ModuleNotFoundError|ReferenceError)\b"
    r"|^\S+: can't open file|^Error: Cannot find module|: syntax error|\\r': command not found",
    re.MULTILINE,
)


class Script(Check):
    """The command exits with 0. It runs in the workspace, with the agent's messages on stdin."""

    command: NonEmptyStr = Field(alias="run", description="A shell command; it may name files in `evals/`.")
    timeout: float = Field(60, gt=0, description="The timeout, in seconds.")

    def find_problem(self, skill: Skill, case: Case) -> str | None:
        program = (self.command.split() or [""])[0]
        if not re.fullmatch(r"(?:\./|evals/)[\w./-]+", program) or not case.folder:
            return None
        file = _find_in_evals(program, case.folder) or skill.folder / program
        if not file.is_file():
            return f"{program} is neither in {case.folder.name}/ nor in the skill's folder"
        return None if os.access(file, os.X_OK) else f"{program} is not executable; run `chmod +x` on it"

    async def run(self, trial: Trial) -> Answer:
        workspace, transcript = trial.workspace, trial.raw_transcript
        folder = trial.case.folder or trial.skill.folder
        answers = transcript.answers.encode()
        events = json.dumps([asdict(event) for event in transcript.events]).encode()
        evals = await workspace.add_read_only("evals", folder)
        env = {
            "EVALS_DIR": str(evals),
            "ANSWER_FILE": str(await workspace.add_read_only("answer.txt", answers)),
            "TRANSCRIPT_FILE": str(await workspace.add_read_only("transcript.json", events)),
        }

        def resolve_path(word: re.Match[str]) -> str:
            """Resolves `evals/` paths, the program, and its first argument if that is a script."""
            position = len(self.command[: word.start()].split())
            is_code = position == 0 or (position == 1 and re.search(r"\.(?:py|sh|[mc]?js|rb|pl)$", word[0]))
            if (is_code or word[0].startswith("evals/")) and (file := _find_in_evals(word[0], folder)):
                if is_code:
                    fix_line_endings(workspace.folder, Path("given/evals", file.relative_to(folder)))
                return shlex.quote(str(evals / file.relative_to(folder)))
            if is_code and (trial.skill.folder / word[0]).is_file():
                return shlex.quote(str(workspace.skill_dir / word[0]))
            return word[0]

        command = re.sub(r"(?<!\S)[\w.][\w./-]{0,200}(?!\S)", resolve_path, self.command)
        output = OutputCapture(workspace.snapshot.mask)
        try:
            async with asyncio.timeout(self.timeout):
                code = await workspace.shell(command, output, env, stdin=answers)
        except TimeoutError:
            raise CannotRun(f"`{self.command}` took more than {self.timeout:g} s") from None
        printed = output.text().strip()
        suffix = f": {cut_middle(printed, 1000)}" if printed else ""
        detail = f"`{self.command}` exited with {code}{suffix}"
        if code >= 126 or (code and _BROKEN.search(printed)):
            raise CannotRun(detail)
        return code == 0, detail


def _find_in_evals(word: str, folder: Path) -> Path | None:
    file = folder / word.removeprefix("./").removeprefix("evals/")
    return file if file.is_file() else None
