"""The Action's steps after the install, wired as in action.yml. Quicker than act."""

import json
import re
from dataclasses import dataclass, replace

import yaml

from support import forked_cli
from support.repo import KEY, PROJECT

ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())


@dataclass
class Ended:
    code: int
    log: str
    outputs: dict
    summary: str

    @property
    def results(self):
        with open(self.outputs["results-file"]) as file:  # noqa: PTH123
            return {skill["name"]: skill for skill in json.load(file)["skills"]}

    @property
    def jobs(self):
        return json.loads(self.outputs["matrix"])["include"]

    @property
    def commands(self):
        """The lines that a runner would obey."""
        obeyed = re.sub(r"(?s)::stop-commands::(\w+)\n.*?\n::\1::\n", "", self.log)
        return [line for line in obeyed.splitlines() if line.lstrip().startswith("::") or "##[" in line]


class ActionStep:
    def __init__(self, repo):
        self._repo = repo
        self.folder = repo.root
        self.temp = repo.base / "runner"
        self.temp.mkdir()
        # With no token, nothing asks GitHub. Starting scripts takes a second that most tests can spare.
        self.inputs = {"github-token": "", "api-key": KEY, "run-scripts": "false"}
        self.lint_dies = False  # as when the runner kills it
        self.env = {name: value for name, value in repo.env.items() if name != "OPENAI_API_KEY"} | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(PROJECT),
            "GITHUB_REPOSITORY": "owner/skills",
            "GITHUB_EVENT_NAME": "schedule",
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "RUNNER_TEMP": str(self.temp),
        }
        self.on("schedule", {})

    def on(self, trigger, event):
        self.env["GITHUB_EVENT_NAME"] = trigger
        (self.temp / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **event}))

    def __call__(self, **inputs):
        values = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
        values |= self.inputs
        for name, value in inputs.items():
            assert name.replace("_", "-") in values
            values[name.replace("_", "-")] = str(value)
        context = {f"inputs.{name}": value for name, value in values.items()}
        _install, lint, main = ACTION["runs"]["steps"]
        before = Ended(0, "", {}, "")
        if values["command"] not in ("run", "publish", "repair", "propose") and not self.lint_dies:
            before = self._run(lint, context)
        ended = self._run(main, context | {"steps.lint.outputs.report": before.outputs.get("report", "")})
        assert ended.outputs.keys() == ACTION["outputs"].keys()
        return replace(ended, log=before.log + ended.log)

    def _run(self, step, context):
        wired = {variable: value.split()[1] for variable, value in step["env"].items()}
        env = self.env | {variable: context[name] for variable, name in wired.items() if name in context}
        output, summary = self.temp / "output", self.temp / "summary"
        for file in (output, summary):
            file.write_text("")
        module = re.search(r"-m (\S+)", step["run"])[1]
        code, stdout, stderr = forked_cli.run([], self.folder, env, 240, module)
        assert code != 4, stdout + stderr
        outputs = {
            name: value for name, _, value in re.findall(r"(?s)(\S+)<<(\w+)\n(.*?)\n\2\n", output.read_text())
        }
        return Ended(code, stdout + stderr, outputs, summary.read_text())
