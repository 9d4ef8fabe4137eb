"""`publish --repairs`, on made-up repairs and a real git repository behind the stub."""

import json
import re
import shutil
from datetime import UTC, datetime

import pytest
from support.github_repository import GitHubWithRepository
from support.github_stub import FORBIDDEN, REPO, TOKEN, Fault
from support.repo import Repo
from support.results import case, record, skill

from skillvigil.github.command import failures_to_repair
from skillvigil.records.formats import History

ZIP = "skills/zipcode"
BROKEN = {ZIP: "wrong-output"}
OLD, NEW = "#!/bin/bash\necho 0\n", "#!/bin/bash\necho 06236\n"
FIX = {"path": "scripts/run.sh", "before": OLD, "after": NEW, "executable": True}
NOT_PERMITTED = "GitHub Actions is not permitted to create or approve pull requests."
TODAY = 24 * 60  # made-up runs count their minutes from this time yesterday


@pytest.fixture
def origin(tmp_path):
    (tmp_path / "origin").mkdir()
    origin = Repo(tmp_path / "origin")
    origin.skill(script="echo 0")
    origin.commit()
    return origin


@pytest.fixture
def hub(origin):
    stub = GitHubWithRepository(origin.root)
    yield stub
    stub.close()


def repair(path=ZIP, changes=(FIX,), **fields):
    cases = [{"id": "finds", "agent": "builtin", "before": "fail", "after": "pass", "reason": "no code"}]
    result = {"stop": "passed", "reason": "1 failing case fixed", "cases": cases}
    return {"skill": "zipcode", "path": path, "changes": changes, **result, **fields}


def adds(path, text="new\n"):
    return {"path": path, "before": None, "after": text}


@pytest.fixture
def propose(tmp_path, origin, publish):
    """Publishes the issues and then these repairs."""

    def propose(*repairs, skills=BROKEN, **options):
        folder = tmp_path / "repairs"
        shutil.rmtree(folder, ignore_errors=True)
        for number, content in enumerate(repairs or [repair()]):
            (folder / f"{number:02}").mkdir(parents=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (folder / f"{number:02}/repair.json").write_text(text)
        return publish(skills, "--repairs", folder, **{"commit": origin.git("rev-parse", "main")} | options)

    return propose


@pytest.fixture
def due(hub, monkeypatch):
    """The skills for which the workflow would start a repair."""
    for name, value in (hub.env | {"GITHUB_REF": "", "GITHUB_EVENT_NAME": ""}).items():
        monkeypatch.setenv(name, value)

    def due(skills=BROKEN):
        return [f.skill.path for f in failures_to_repair(record(skills, 2 * TODAY), REPO, "", lambda _: None)]

    return due


def test_a_draft_has_the_patch_its_proof_and_its_issue(hub, origin, propose, summary):
    origin.write(f"{ZIP}/old.txt", "old\n")
    origin.write(f"{ZIP}/sample.txt", "AKIAIOSFODNN7EXAMPLE\n")
    origin.write(f"{ZIP}/run.ps1", "a\n")
    tested = origin.commit()
    origin.write("README.md", "The branch has moved on.")
    origin.commit()
    changes = [
        FIX,
        adds("lib/새 파일.py"),
        {"path": "old.txt", "before": "old\n", "after": None},
        {"path": "sample.txt", "before": "AKIAIOSFODNN7EXAMPLE\n", "after": "AKIAIOSFODNN7EXAMPLE\nmore\n"},
        {"path": "run.ps1", "before": "a\r\n", "after": "b\r\n"},  # checked out with eol=crlf
    ]

    propose(repair(changes=changes, explanation="The code was left out."), commit=tested)

    (pull,) = hub.pulls
    branch = pull["head"]["ref"]
    assert (pull["draft"], pull["base"], pull["title"]) == (True, {"ref": "main"}, "[auto-qa] Repair zipcode")
    for part in ("Fixes #1.", "| finds | builtin | fail | pass | no code |", "was left out", tested[:12]):
        assert part in pull["body"]
    assert origin.git("rev-parse", f"{branch}^") == origin.git("rev-parse", "main")
    assert [line[0] for line in hub.changes(pull)] == ["A", "D", "M", "M", "M"]
    shown = (
        hub.git("show", f"{branch}:{ZIP}/{name}") for name in ("scripts/run.sh", "run.ps1", "lib/새 파일.py")
    )
    assert list(shown) == [NEW, "b\n", "new\n"]
    assert origin.git("ls-tree", branch, f"{ZIP}/scripts/run.sh").startswith("100755")
    assert "Opened [#2]" in summary.read_text()


def test_one_failure_gets_one_pull_request_whatever_people_close(hub, publish, propose, due):
    publish(BROKEN)
    assert due() == [ZIP]
    propose(write=False)
    hub.pulls[0]["state"] = "closed"
    hub.git("branch", "-D", *hub.branches)
    hub.close_issue(hub.issues[0])

    again = propose(skills={ZIP: "cli-missing"})

    assert "Reopened #1" in again.stdout and "this failure has had #2" in again.stdout
    assert (len(hub.pulls), hub.branches, due()) == (1, [], [])

    publish({ZIP: "pass"})
    publish(BROKEN)
    assert due() == [ZIP]
    assert "no open issue for a failure in this run" in propose(write=False, minute=1).stdout
    propose()
    assert [pull["body"].split("\n")[0] for pull in hub.pulls] == ["Fixes #1."] * 2
    assert due() == []


def test_a_recovery_counts_even_if_a_person_or_a_merge_closed_the_issue(hub, publish, propose, due):
    propose()
    hub.close_issue(hub.issues[0])
    passed = History(statuses=("fail", "pass", "fail"), tokens=(), last_pass_at=record({}, 5).run.started_at)
    propose(skills=[skill(ZIP, [case("wrong-output", history=passed)])], minute=6)
    assert len(hub.pulls) == 2

    hub.merge(hub.pulls[1])
    later = (datetime.now(UTC) - record({}).run.start_time).total_seconds() // 60 + 5
    propose(minute=later)
    assert (len(hub.pulls), due()) == (3, [])


def test_a_repair_without_a_patch_is_noted_once_and_not_paid_for_again(hub, propose, due):
    nothing = repair(
        changes=(), stop="no-change", reason="it finds no fault", explanation="The case is wrong."
    )
    propose(nothing)
    propose(nothing)

    (comment,) = hub.comments(1)
    assert "The case is wrong." in comment and (hub.branches, due()) == ([], [])
    hub.all_comments[0]["user"]["login"] = "someone"  # anyone can paste the tag
    assert due() == [ZIP]
    hub.issues[0]["locked"] = True
    assert due() == []


def test_only_ten_skills_with_an_open_issue_of_their_own_are_repaired(hub, publish, due):
    skills = [
        *(skill(f"shared/{n}", [case("wrong-output", shared_file="lib/find.py")]) for n in range(3)),
        skill("pending", [case("timeout", pending=True)]),
        skill("agent", "agent-fail"),
        skill("loose", "wrong-output", file=""),
        *(skill(f"own/{n:02}", "wrong-output") for n in range(12)),
    ]
    publish(skills)
    hub.close_issue(next(issue for issue in hub.issues if "own/00" in issue["body"]), "not_planned")
    assert due(skills) == [f"own/{n:02}" for n in range(1, 11)]


def test_a_run_of_another_branch_proposes_nothing(hub, publish, propose):
    publish(BROKEN)
    assert "the default branch is main" in propose(ref="refs/heads/draft").stdout
    assert hub.writes == []


REFUSED = [
    ([adds("../zipcode/x")], "is not a plain path"),
    ([adds("/etc/x")], "is not a plain path"),
    ([adds("a\\..\\x")], "is not a plain path"),
    ([adds("x\n::error::y")], "is not a plain path"),
    ([FIX, adds("Evals/cases.yml")], "is a test, a setting or a hidden file"),
    ([adds(".github/workflows/x.yml")], "is a test, a setting or a hidden file"),
    ([adds(".gitmodules")], "is a test, a setting or a hidden file"),
    ([adds("skillvigil.yml")], "is a test, a setting or a hidden file"),
    ([adds("sub/skill.md")], "would be another skill"),
    ([{"path": "SKILL.md", "before": "x", "after": None}], "would be deleted"),
    ([adds("inner/x")], "belongs to the skill in"),
    ([{"path": "link", "before": "../zipcode", "after": "/etc"}], "is not a plain file"),
    ([adds("link/x")], "is not a plain folder"),
    ([adds("module/x")], "is not a plain folder"),
    ([adds("scripts")], "is not a plain file"),
    ([adds("Scripts/x")], "only in letter case"),
    ([adds("a"), adds("A/b")], "collides with another"),
    ([adds("x", "a\0b")], "is not a text file"),
    ([adds("x", f"key = {TOKEN}")], "would hold a secret"),
    ([adds("x", "ghp_" + "a1" * 18)], "would hold a secret"),
    ([adds(f"{n}") for n in range(21)], "past the limit of 20"),
    ([adds("x", "é" * 600_000)], "the limit of 1 MiB"),
    ([adds("scripts/run.sh")], "is not the file that was repaired"),
    ([FIX | {"after": OLD}], "it changes nothing"),
]


def test_what_leaves_the_skill_or_could_do_harm_is_refused_and_stops_no_other(hub, origin, propose):
    folders = [f"skills/s{number:02}" for number in range(len(REFUSED))]
    for folder in folders:
        origin.skill(script="echo 0", at=folder)
        origin.skill(script=None, at=f"{folder}/inner")
        (origin.root / folder / "link").symlink_to("../zipcode")
    for folder in (".github/workflows", ".github/skills/copilot"):
        origin.skill(script="echo 0", at=folder)
    origin.git("add", "-A")
    modules = (f"--cacheinfo=160000,{'1' * 40},{folder}/module" for folder in folders)
    origin.git("update-index", "--add", *(word for flag in modules for word in flag.split("=")))
    origin.git("commit", "-qm", "more")
    refused = dict(zip(folders, REFUSED, strict=True))
    refused |= dict.fromkeys([".github/workflows", "../up"], ([FIX], "cannot be a skill's folder"))
    refused |= dict.fromkeys(["skills", "skills/s00/link", "skills/s00/module"], ([FIX], "has no skill in"))
    repairs = [repair(folder, changes) for folder, (changes, _) in refused.items()]
    skills = dict.fromkeys([*refused, ".github/skills/copilot"], "wrong-output")

    result = propose("{", *repairs, repair(".github/skills/copilot"), skills=skills, code=3)

    said = re.findall(r"(?m)^No pull request for #(\d+): the patch is refused: (.*)", result.stdout)
    for (number, reason), (_, expected) in zip(said, refused.values(), strict=True):
        assert expected in reason and expected in hub.comments(int(number))[0]
    assert "00/repair.json" in result.stdout and "is damaged" in result.stdout
    assert "\n::" not in result.stdout and TOKEN not in json.dumps([r.body for r in hub.requests])
    assert [hub.changes(pull) for pull in hub.pulls] == [["M .github/skills/copilot/scripts/run.sh"]]
    assert len(hub.branches) == 1


def test_a_skill_at_the_root_does_not_own_the_whole_repository(hub, origin, propose):
    origin.skill(
        script="echo 0", at=".", body="Run scripts/run.sh or ./main.py, not old-setup.py or Makefile.am."
    )
    origin.commit()
    skills = [skill(".", "wrong-output", name="top")]
    for path in ("setup.py", "Makefile"):
        result = propose(repair(".", [adds(path)]), skills=skills, code=3)
        assert "the skill is at the repository's root" in result.stderr

    propose(repair(".", [FIX, adds("main.py")]), skills=skills)

    assert hub.changes(hub.pulls[0]) == ["A main.py", "M scripts/run.sh"]


def test_a_file_that_was_edited_meanwhile_is_left_for_the_next_run(hub, origin, propose, due):
    tested = origin.git("rev-parse", "main")
    origin.skill(script="echo 1")
    origin.commit()
    assert "The next run tries again" in propose(commit=tested).stdout
    assert (hub.branches, hub.all_comments, due()) == ([], [], [ZIP])


def test_the_models_words_mention_and_close_nothing(hub, origin, propose):
    words = f"@acme/all closes #7, fixes a/b#\x1b[0m8, GH-9 https://example.invalid <!-- x ```\n``` {TOKEN}"
    cases = [dict.fromkeys(("id", "agent", "before", "after", "reason"), words * 3)] * 60
    texts = {"notes": [words * 5] * 11, "rejected": [words * 5] * 11, "reason": words, "skill": words}
    skills = [skill(ZIP, "wrong-output", name=words)]

    propose(repair(cases=cases, explanation=words, **texts), skills=skills)
    hub.pulls[0]["head"]["ref"] = "forgotten"
    propose(repair(explanation=words, **texts), skills=skills)

    for pull in hub.pulls:
        written = "\n".join(
            [pull["title"], pull["body"], origin.git("log", "-1", "--format=%B", *hub.branches)]
        )
        assert re.findall(r"@\w|#\d+|GH-\d|://", written) == ["#1"] and TOKEN not in written
        assert "<!--" not in pull["body"] and "#8" not in hub.issues[0]["title"]
    assert "The model's explanation" in hub.pulls[1]["body"]


@pytest.mark.parametrize(
    ("path", "fault", "advice"),
    [
        ("/pulls", Fault(403, NOT_PERMITTED), "under Settings, Actions, General"),
        ("/pulls", Fault(422, "Draft pull requests are not supported in this repository."), "has no drafts"),
        ("/git/trees", Fault(403, FORBIDDEN), "contents: write"),
    ],
)
def test_a_refusal_is_explained_and_costs_no_issue_and_no_second_repair(
    hub, propose, due, path, fault, advice
):
    hub.fail("POST", path, fault)

    result = propose(code=3)

    (issue,), (comment,) = hub.open, hub.comments(1)
    assert "zipcode broken" in issue["title"] and advice in result.stderr and advice in comment
    assert ("/compare/main...skillvigil/repair-1" in comment) == bool(hub.branches) == (path == "/pulls")
    assert due() == []

    propose(repair(changes=[adds("x")]), write=False)  # the job is run again, once the setting is changed
    assert hub.changes(hub.pulls[0]) == [f"A {ZIP}/x"]
    assert hub.comments(1)[0].endswith("The repair is now in #2.")


def test_a_persons_commit_on_the_branch_is_never_overwritten(hub, origin, propose):
    origin.git("branch", "skillvigil/repair-1")
    assert "a commit that skillvigil did not make" in propose(code=3).stderr
    assert origin.git("rev-parse", "skillvigil/repair-1") == origin.git("rev-parse", "main")


def test_a_lost_reply_makes_no_second_pull_request(hub, propose):
    hub.fail("POST", "/pulls", Fault(502, done=True))
    assert "Opened #2" in propose().stdout
    assert [request.path for request in hub.writes].count(f"/repos/{REPO}/pulls") == 1
