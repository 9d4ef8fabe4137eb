"""The GitHub Action: `action.yml` runs this module, with its inputs in the environment."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from skillvigil.action import (
    api_keys,
    base_commit,
    plan_summary,
    repair_step,
    runner_setup,
    status_site,
    step_process,
    workflow_commands,
)
from skillvigil.action.event import read_pull_request
from skillvigil.action.inputs import PREFIX, Inputs, read_inputs
from skillvigil.action.lint_changes import ChangeLinter, is_lint_wanted
from skillvigil.action.lint_report import LintReport, take_report
from skillvigil.action.review_changes import review_changes
from skillvigil.action.step_outcome import StepOutcome
from skillvigil.api import run_plan
from skillvigil.cli import cli, findings_output, options, run
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.common import signals
from skillvigil.common.errors import (
    EnvironmentFault,
    Exit,
    NoSkillFound,
    SkillvigilError,
    UsageError,
)
from skillvigil.engine.job import has_recording
from skillvigil.engine.schedule import list_jobs
from skillvigil.github.job_summary import append_report
from skillvigil.github.workflow_job import read_job
from skillvigil.planning.actions_matrix import apply_split, build_matrix, encode_split, provisional_plan
from skillvigil.planning.from_flags import empty_plan, plan_from, rerun_command, settings_for
from skillvigil.planning.model_prices import require_prices
from skillvigil.planning.plan import Plan
from skillvigil.planning.plan_results import PlanResults
from skillvigil.planning.record_plan import new_run_id, record_plan
from skillvigil.planning.secrets import build_masker
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import encode
from skillvigil.records.findings import Inspection
from skillvigil.records.formats import RunRecord
from skillvigil.records.merge import load_runs
from skillvigil.records.run_folder import REPORT, RESULTS, RunFolder
from skillvigil.records.state_folder import StateFolder, add_missing_history, open_state, remember_runs
from skillvigil.reports import REPORT_FILES, html
from skillvigil.reports.escaping import inline
from skillvigil.skills.checkout import open_checkout


class ActionStep:
    """One run of the Action. `outcome` is updated as it goes, so an error loses no output."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.outcome = StepOutcome()
        self.lacks_lint = False  # a pull request's lint step broke down
        self._lint_report = take_report(inputs.lint_report) if inputs.command in ("all", "plan") else None
        for name in [name for name in os.environ if name.startswith(PREFIX)]:
            del os.environ[name]
        self._keyless = dict(os.environ)  # for installers
        self._notes: tuple[str, ...] = ()  # for the run's reports
        self._pull = read_pull_request(os.environ)
        self._temp = Path(os.environ["RUNNER_TEMP"])
        self._run_dir = Path(inputs.run_dir or self._temp / "skillvigil-run").absolute()
        self._repair_dir = Path(inputs.repair_dir or self._temp / "skillvigil-repair").absolute()
        workflow_commands.mask_values(inputs.skill_env.values())
        os.environ.update(inputs.skill_env)
        os.environ.pop("CREATE_ISSUES", None)  # `inputs` has it, and `_publish` alone decides
        if inputs.github_token:
            os.environ["GITHUB_TOKEN"] = inputs.github_token

    def perform(self) -> None:
        inputs = self.inputs
        if inputs.command == "publish":
            record = self._merge()
            self._remember()
            if self.outcome.keep_state:
                record = add_missing_history(record, Path(inputs.state))
            self._publish(record, inputs.args)
            return
        if inputs.command == "propose":
            self._propose()
            return
        context = self._read_flags()
        if inputs.command == "repair":
            make_plan = partial(repair_step.plan_repair, inputs, context.params)
            repair_step.run_repair(self._install_tools(make_plan(), make_plan), inputs, self._repair_dir)
            return
        with open_state(context.params["state"]) as state:
            plan = self._plan(context.params, state)
            if not plan or (plan.project.skills and not self._may_run(plan, context.params)):
                return
            if inputs.command == "plan":
                self._output_plan(plan, context)
                return
            record = self._run(plan, context, state)
        self.outcome = replace(self.outcome, keep_state=self._may_keep_state())
        if signals.stop_requested():  # untested cases must not reach an issue, and SIGKILL is near
            if inputs.command == "all" and (file := os.environ.get("GITHUB_STEP_SUMMARY")):
                with suppress(signals.OutOfTime), signals.time_limited():
                    append_report(Path(file), record)
            raise click.Abort
        if inputs.command == "all":
            self._publish(record, ())

    def _read_flags(self) -> click.Context:
        inputs = self.inputs
        context = step_process.parse_flags(inputs, self._run_dir)
        flags = context.params
        self._run_dir = flags["out"].absolute()
        checkout = open_checkout(flags["path"])
        flags |= base_commit.resolve_revisions(flags, inputs, self._pull, checkout)
        base = flags["changed_since"] and checkout.resolve(flags["changed_since"])
        self.outcome = replace(self.outcome, changed_since=base or "")
        os.environ.update(api_keys.key_environment(inputs, settings_for(checkout, flags), os.environ))
        return context

    def _plan(self, flags: Mapping[str, Any], state: StateFolder | None) -> Plan | None:
        """If all skills were really deleted, returns an empty plan so that their issues close."""
        try:
            return apply_split(plan_from(flags["path"], flags, state), self.inputs.split)
        except NoSkillFound as nothing:  # nothing can be broken, and a repository may start out empty
            workflow_commands.annotate("warning", str(nothing))
            workflow_commands.append_summary("## skillvigil: no skill found")
            checkout = open_checkout(flags["path"])
            if self._pull and self.inputs.command != "run":  # its settings may have excluded every skill
                self._review_alone(empty_plan(checkout, flags))
            # Without a commit, the job may just have forgotten to check the skills out.
            if self._pull or not checkout.commit() or nothing.incomplete:
                return None
            return empty_plan(checkout, flags)

    def _may_keep_state(self) -> bool:
        return bool(self.inputs.state) and self._is_on_default_branch()

    def _is_on_default_branch(self) -> bool:
        """Scheduled runs always are."""
        job = read_job(os.environ, "")
        on_default = job.event == "schedule" or job.ref == f"refs/heads/{job.default_branch}"
        return on_default and not self._pull

    def _remember(self) -> None:
        if self._may_keep_state():
            try:
                remember_runs((self._run_dir,), Path(self.inputs.state))
                self.outcome = replace(self.outcome, keep_state=True)
            except SkillvigilError as error:
                workflow_commands.annotate("warning", f"The history was not updated: {error}")

    def _may_run(self, plan: Plan, flags: Mapping[str, Any]) -> bool:
        """Runs the checks that need no key. Returns False on a pull request that has no key."""
        missing = api_keys.missing_keys(plan, self._pull, os.environ) if self._pull and plan.targets else []
        not_run = None
        if missing:
            not_run = (
                f"No skill was run: this pull request has no key ({', '.join(missing)}), as is usual for "
                "a fork's. Its skills got the checks that need none: lint, review and plan."
            )
            workflow_commands.annotate("notice", not_run)
        inspections = []
        if self._pull and (missing or self._lint_report):
            linted = self._lint_pull_request(plan, flags)
            reviewed = review_changes(plan.project.checkout, plan.selection)
            inspections = self._report_findings(plan, filter(None, (linted, reviewed)))
        elif self._lint_report and is_lint_wanted(plan.project.settings, self._pull):
            self._report_lint_problem(plan, self._lint_report)
            if inspection := self._lint_report.inspection:
                workflow_commands.append_summary(plan_summary.render_lint(inspection))
        if self.inputs.command == "plan" and plan.targets and not missing:
            require_prices(plan, os.environ)  # once, and not in each job
        if missing or self.inputs.command == "plan":
            with workflow_commands.commands_off():
                click.echo(str(PlanResults(plan, build_masker(plan, os.environ))))
        if missing or inspections or self.inputs.command == "plan":
            workflow_commands.append_summary(plan_summary.render(plan, inspections, not_run))
        return not missing

    def _lint_pull_request(self, plan: Plan, flags: Mapping[str, Any]) -> Inspection | None:
        """The lint step's findings, or else those of plain lint: this step has the keys."""
        if not (report := self._lint_report):
            return ChangeLinter(flags, self._pull).lint(run_scripts=False)
        self.lacks_lint = not report.inspection
        self._report_lint_problem(plan, report)
        with suppress(Exception):  # the lint step's fault again, which must not stop the run
            return report.inspection or ChangeLinter(flags, self._pull).lint(run_scripts=False)
        return None

    def _report_lint_problem(self, plan: Plan, report: LintReport) -> None:
        if report.problem:
            (problem,) = build_masker(plan, os.environ).all((report.problem,))
            workflow_commands.annotate("error" if self.lacks_lint else "warning", problem)
            workflow_commands.append_summary(inline(problem, 2000))
            self._notes += (problem,) if self._pull else ()

    def _review_alone(self, plan: Plan) -> None:
        with suppress(NoSkillFound):
            found = self._report_findings(plan, [review_changes(plan.project.checkout, plan.selection)])
            if found:
                workflow_commands.append_summary(plan_summary.render(plan, found, None))

    def _report_findings(self, plan: Plan, found: Iterable[Inspection]) -> list[Inspection]:
        inspections = [inspection for inspection in found if inspection.skills]
        for inspection in inspections:
            if findings_output.print_findings(inspection, "github"):
                self.outcome = replace(self.outcome, status="fail", code=Exit.FAILED)
        self._notes += build_masker(plan, os.environ).all(plan_summary.error_notes(inspections))
        return inspections

    def _output_plan(self, plan: Plan, context: click.Context) -> None:
        inputs = self.inputs
        mask = build_masker(plan, os.environ)
        record = record_plan(plan, mask, new_run_id(), _rerun_command(context), unsandboxed=None)
        record = replace(record, run=replace(record.run, notes=self._notes))
        with RunFolder(self._run_dir).lock_and_clear(REPORT_FILES) as folder:
            folder.write_plan(provisional_plan(record, plan, inputs.shards))
        # The state's place varies with the runner.
        flags = [flag for flag in inputs.flags if not flag.startswith("--state=")]
        identity = repr((inputs.scope, inputs.path, flags, inputs.args)).encode()
        self.outcome = replace(
            self.outcome,
            has_work=bool(plan.targets),
            matrix=build_matrix(plan, inputs.shards),
            split=encode_split(plan, inputs.shards),
            run_dir=self._run_dir,
            artifact_prefix=f"skillvigil-{hashlib.sha256(identity).hexdigest()[:8]}",
        )

    def _install_tools(self, plan: Plan, plan_again: Callable[[], Plan | None]) -> Plan:
        if any(target.runnable for target in plan.targets):
            folders = runner_setup.prepare(plan.project.settings, self._keyless)
            os.environ["PATH"] = ":".join([*map(str, folders), os.environ["PATH"]])
            if any(job.case.network.is_intercepted or has_recording(job) for job in list_jobs(plan)):
                os.environ.update(runner_setup.provide_mitmproxy(self._keyless))
            skips = (target.facts.skip for target in plan.targets)
            # What a skill lacked may be the agent's CLI that was just installed.
            if folders and any(skip and skip.skip_kind == "requirement" for skip in skips):
                plan = plan_again() or plan
            if any(case.mcp for target in plan.targets for case in target.runnable):
                runner_setup.install_mcp(self._keyless)
        return plan

    def _run(self, plan: Plan, context: click.Context, state: StateFolder | None) -> RunRecord:
        plan = self._install_tools(plan, partial(self._plan, context.params, state))
        self.outcome = replace(self.outcome, run_dir=self._run_dir)
        with workflow_commands.commands_off():
            results = run_plan(
                plan, context.params, _rerun_command(context), state, ConsoleProgress(), self._notes
            )
            code = run.print_location(results)
        if code in (Exit.INTERNAL, Exit.INTERRUPTED):
            self.outcome = self.outcome.aborted(code)
        # Not merged, or the other shards would count as lost.
        record = results if results.interrupted else RunFolder(self._run_dir).read_results()
        self.outcome = self.outcome.with_results(record, self._run_dir / RESULTS)
        return record

    def _merge(self) -> RunRecord:
        record, file = load_runs([self._run_dir]), self._temp / "skillvigil-merged" / RESULTS
        write_atomically(file, encode(record))
        write_atomically(file.with_name(REPORT), html.render(record))
        self.outcome = replace(self.outcome, run_dir=self._run_dir).with_results(record, file)
        return record

    def _write_status_site(self, record: RunRecord) -> None:
        if self._is_on_default_branch() and status_site.is_full_run(record):
            folder = self._temp / "skillvigil-status"
            status_site.write_site(record, folder)
            self.outcome = replace(self.outcome, status_dir=folder)

    def _publish(self, record: RunRecord, args: tuple[str, ...]) -> None:
        inputs, pull = self.inputs, self._pull
        self._write_status_site(record)
        tried = any(case.trials for skill in record.skills for case in skill.cases)
        exposed = inputs.command == "all" and tried and record.run.sandbox == "none"
        issues = inputs.create_issues and not pull
        words = []
        if inputs.command == "publish" and self.outcome.keep_state:
            words.append(f"--state={inputs.state}")
        if issues and not exposed:
            words.append("--create-issues")
        if pull and pull.number and os.environ.get("GITHUB_TOKEN"):
            words.append(f"--pr={pull.number}")
        try:
            self._call_publish(*words, *args)
        except EnvironmentFault as error:
            if not (pull and pull.is_external):
                raise
            workflow_commands.annotate("warning", str(error))  # its token could not have written anyway
        if issues and exposed:
            raise UsageError(
                "no issue was written: the trials had no sandbox, and this job holds a token that can write. "
                "Install bubblewrap on the runner, or use the reusable workflow, which publishes apart."
            )
        if inputs.repair and not pull:
            self.outcome = replace(self.outcome, repairs=repair_step.list_repairs(record, inputs))

    def _propose(self) -> None:
        self._repair_dir.mkdir(parents=True, exist_ok=True)  # no repair job may have left an artifact
        self._call_publish(f"--repairs={self._repair_dir}", *self.inputs.args)

    def _call_publish(self, *words: str) -> None:
        target = (f"--repo={os.environ['GITHUB_REPOSITORY']}", f"--scope={self.inputs.scope}")
        cli.main(["publish", *target, *words, "--", str(self._run_dir)], standalone_mode=False)


def _rerun_command(context: click.Context) -> str:
    return rerun_command(context.params["path"], options.from_command_line(context))


def main() -> None:
    step_process.start()
    step, fail_on = None, "error"
    try:
        inputs = read_inputs(os.environ)
        step, fail_on = ActionStep(inputs), inputs.fail_on
        step.perform()
        outcome = step.outcome.incomplete() if step.lacks_lint else step.outcome
    except (Exception, KeyboardInterrupt) as error:
        code, message = step_process.describe_error(error)
        workflow_commands.annotate("error", message)
        outcome = (step.outcome if step else StepOutcome()).aborted(code)
    try:
        with signals.deferred():
            workflow_commands.set_outputs(outcome.outputs())
    except OSError as error:
        workflow_commands.annotate("error", f"the step's outputs cannot be written: {error.strerror}")
        outcome = outcome.aborted(outcome.code or Exit.UNTESTED)
    sys.exit(outcome.step_exit(fail_on))


if __name__ == "__main__":
    main()
