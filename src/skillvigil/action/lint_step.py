"""The Action's lint step, which starts the skills' scripts and so gets no key.

It only writes a report. `step.py` shows that, with any fault, and decides what fails.
"""

import os
import re
import signal
import sys
import threading
from pathlib import Path

from skillvigil.action import base_commit, runner_setup, step_process, workflow_commands
from skillvigil.action.event import read_pull_request
from skillvigil.action.inputs import PREFIX, read_inputs
from skillvigil.action.lint_changes import ChangeLinter, is_lint_wanted
from skillvigil.action.lint_report import LintReport, failed_report, write_report
from skillvigil.common.errors import Exit
from skillvigil.planning.selection import select_skills
from skillvigil.skills.checkout import open_checkout
from skillvigil.skills.scripts import find_scripts

_MAX_MINUTES = 60  # less than the plan job's limit, which would stop the run too
_CREDENTIALS = re.compile(rf"(?:{PREFIX}|INPUT_).*|(?:GITHUB|GH|ACTIONS_\w+)_TOKEN")


def _lint(temp: Path) -> LintReport:
    inputs, pull = read_inputs(os.environ), read_pull_request(os.environ)
    for name in list(filter(_CREDENTIALS.fullmatch, os.environ)):
        del os.environ[name]
    flags = step_process.parse_flags(inputs, temp / "skillvigil-run").params
    flags |= base_commit.resolve_revisions(flags, inputs, pull, open_checkout(flags["path"]), quiet=True)
    linter = ChangeLinter(flags, pull)
    if not is_lint_wanted(linter.project.settings, pull):
        return LintReport()
    if not (inputs.run_scripts and any(map(find_scripts, select_skills(linter.project, linter.selection)))):
        return LintReport(linter.lint(run_scripts=False))
    if problem := runner_setup.install_sandbox(os.environ):
        warning = f"Lint started no script, because there is no sandbox on this runner: {problem}"
        return LintReport(linter.lint(run_scripts=False), warning)
    return LintReport(linter.lint(run_scripts=True))


def main() -> None:
    step_process.start()
    temp, is_late = Path(os.environ["RUNNER_TEMP"]), threading.Event()

    def give_up(*_: object) -> None:
        is_late.set()
        signal.raise_signal(signal.SIGTERM)  # which ends the scripts in good order

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_MAX_MINUTES * 60)
    try:
        with workflow_commands.commands_off():
            report = _lint(temp)
    except (Exception, KeyboardInterrupt) as error:
        code, message = step_process.describe_error(error)
        if code == Exit.INTERRUPTED and not is_late.is_set():
            sys.exit(code)
        report = failed_report(f"it took more than {_MAX_MINUTES} minutes" if is_late.is_set() else message)
    signal.alarm(0)
    workflow_commands.set_outputs({"report": write_report(report, temp)})


if __name__ == "__main__":
    main()
