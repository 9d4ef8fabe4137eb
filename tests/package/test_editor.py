"""The line that `init` and `draft` write leads an editor to the schema."""

import itertools
import json
import re
import subprocess
import threading

import pytest
from support.manual import shown_for
from support.model import bash, relay, steps
from support.repo import PROJECT

from skillvigil.schemas import schema_text

SERVER = PROJECT / ".tools/editor/node_modules/.bin/yaml-language-server"
DRAFTED = {"cases": [{"id": "code", "prompt": "Find it.", "expect": ["Gives it."], "contains": ["06236"]}]}


def schema_of(file):
    return (
        file.parent / re.match(r"# yaml-language-server: \$schema=(\S+)\n", file.read_text())[1]
    ).resolve()


@pytest.fixture
def drafting(repo, model):
    model.agent = steps(bash('"$SKILL_DIR/scripts/run.sh"'), relay)
    model.drafter = json.dumps(DRAFTED)
    repo.skill()
    repo.commit()


@pytest.mark.parametrize(
    ("init", "args", "cases", "folder"),
    [
        (True, "skills/zipcode --out skills/zipcode", "skills/zipcode/evals", "."),
        (False, "skills/zipcode --out skills/zipcode", "skills/zipcode/evals", "skills/zipcode/evals"),
        (False, "--out .", "skills/zipcode/evals", "."),
        (True, "--out ../drafts", "../drafts/skills/zipcode/evals", "../drafts"),
    ],
)
def test_a_draft_points_to_the_one_copy(repo, drafting, init, args, cases, folder):
    if init:
        repo.cli("init")
        assert schema_of(repo.root / "skillvigil.yml").read_text() == schema_text("settings")

    assert repo.cli("draft", *args.split()).code == 0

    schema = schema_of(repo.root / cases / "cases.yml")
    assert schema.parents[1] == (repo.root / folder).resolve()
    assert schema.read_text() == schema_text("cases")
    assert repo.cli("lint", "--format", "json").json["findings"] == []


def test_the_line_in_the_docs(repo):
    repo.cli("init")
    file = repo.write("skills/zipcode/evals/cases.yml", *shown_for("test_the_line_in_the_docs"))
    assert schema_of(file).read_text() == schema_text("cases")


class Editor:
    """A client of the language server, over its standard streams."""

    def __init__(self, server):
        self._server, self._versions = server, itertools.count(1)
        self._ask("initialize", capabilities={"workspace": {"configuration": True}}, rootUri=None)
        self._send(method="initialized", params={})

    def offers(self, file, typed):
        """What is offered at the end, once this is typed below the file's first line."""
        text = self._open(file, typed)
        end = {"line": text.count("\n"), "character": len(text.rpartition("\n")[2])}
        answer = self._ask("textDocument/completion", textDocument={"uri": file.as_uri()}, position=end)
        return {item["label"] for item in answer["items"]}

    def complaints(self, file, typed):
        self._open(file, typed)
        while True:
            said = self._read().get("params", {})
            if said.get("uri") == file.as_uri() and said.get("diagnostics"):
                return [found["message"] for found in said["diagnostics"]]

    def _open(self, file, typed):
        text = file.read_text().splitlines(keepends=True)[0] + typed
        document = {"uri": file.as_uri(), "languageId": "yaml", "version": next(self._versions), "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        return text

    def _ask(self, method, **params):
        self._send(id=method, method=method, params=params)
        while (message := self._read()).get("id") != method:
            pass
        return message["result"]

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _read(self):
        length = int(self._server.stdout.readline().split()[1])
        message = json.loads(self._server.stdout.read(length + 2))
        if message.get("method") == "workspace/configuration":  # no catalogue is fetched
            off = {"completion": True, "validate": True, "schemaStore": {"enable": False}}
            self._send(id=message["id"], result=[off, *({} for _ in message["params"]["items"][1:])])
        return message


@pytest.fixture
def editor():
    if not SERVER.exists():
        pytest.skip("the YAML language server is not installed: make editor-tools")
    with subprocess.Popen([SERVER, "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        watchdog = threading.Timer(240, server.kill)
        watchdog.start()
        yield Editor(server)
        watchdog.cancel()
        server.kill()


def test_the_real_language_server_completes_and_objects(repo, drafting, editor):
    repo.cli("init")
    repo.cli("draft", "--out", ".")
    settings, cases = repo.root / "skillvigil.yml", repo.root / "skills/zipcode/evals/cases.yml"
    check = "cases:\n  - prompt: Go.\n    checks:\n      - type: "

    assert editor.complaints(settings, "modle: a\ntimeout: 5m\nagent: codex\n") == [
        "Property modle is not allowed."
    ]
    assert editor.complaints(cases, f"{check}output\n        contains: 06236\n        path: a\n") == [
        "Property path is not allowed."
    ]
    assert "judge_model" in editor.offers(settings, "judge_m")
    assert {"auto", "bwrap", "none"} <= editor.offers(settings, "sandbox: ")
    assert {"builtin", "codex"} <= editor.offers(settings, "agent:\n  - ")
    assert "workspace" in editor.offers(settings, "skills:\n  zipcode:\n    wo")
    assert "cases" in editor.offers(cases, "ca")
    assert {"expect", "checks"} <= editor.offers(cases, "cases:\n  - prompt: Go.\n    ")
    assert {"output", "never_before"} <= editor.offers(cases, check)
    of_a_file = editor.offers(cases, f"{check}file\n        ")
    assert {"path", "contains"} <= of_a_file and "run" not in of_a_file
