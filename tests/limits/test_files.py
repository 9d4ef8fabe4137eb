"""Each limit on what is read, just below it and past it, and the things that are not files at all."""

import json
import os

import pytest
from limits.capped import ALL, FINDS, MIB, slow
from support import oracle

from skillvigil.sandbox.file_trees import remove_tree

CASE = "{prompt: Find it., checks: [{type: output, contains: '06236'}]}"


def bomb(merging=False, levels=30):
    """One line of YAML: a mapping that is nine times larger with each level."""
    level = "{{<<: [{}]}}" if merging else "[{}]"
    more = (f"a{n}: &a{n} {level.format(', '.join([f'*a{n - 1}'] * 9))}" for n in range(1, levels))
    return f"{{a0: &a0 {{k: v}}, {', '.join(more)}}}"


def nested(depth):
    return "[" * depth + "]" * depth


HOSTILE = {
    "aliases": (bomb(), "aliases expand past the limit"),
    "merges": (bomb(merging=True), "aliases expand past the limit"),
    "circle": ("&a [*a]", "aliases expand past the limit"),
    "deep": (nested(100_000), "limit of 64"),
}


def padded(file, size):
    with file.open("ab") as stream:
        stream.write(((b" " * 999 + b"\n") * 3000)[: size - file.stat().st_size])


def refuses_alone(repo, refused, *flags):
    """`refused` has the words of each refusal, by skill. Every other skill passes. No command hangs."""
    repo.skill("healthy", cases=FINDS)
    run = repo.run("--cases-per-skill", 1, *flags)
    seen = {
        name: refused[name] if name in refused and refused[name] in skill["reason"] else skill["reason"]
        for name, skill in run.skills.items()
        if skill["status"] != "pass"
    }
    assert seen == refused
    for command in ("lint", "review") if ALL else ():
        assert repo.cli(command).code in (0, 1)
    return run


def test_the_size_of_a_file(repo):
    files = {
        "SKILL.md": None,
        "evals/cases.yml": f"cases: [{CASE}]\n",
        "evals/evals.json": '{"evals": [{"prompt": "Find it."}]}',
        "evals/case-1.txt": "Find it.",
    }
    for number, (name, text) in enumerate(files.items()):
        for skill, size in ((f"below{number}", 2 * MIB), (f"past{number}", 2 * MIB + 1)):
            folder = repo.skill(skill)
            padded(repo.write(folder / name, text) if text else folder / name, size)
    run = refuses_alone(repo, {f"past{number}": "limit of 2 MiB" for number in range(len(files))})
    assert {skill["blame"] for skill in run.skills.values()} == {None, "case"}


def test_the_size_of_a_folder(repo):
    repo.seconds = 120  # `review` reads it all
    for name, more in (("below", 0), ("past", 1), ("giant", 1024**4)):
        folder = repo.skill(name)
        used = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        repo.sparse(folder / "weights.bin", 256 * MIB - used + more)
    refuses_alone(repo, dict.fromkeys(("past", "giant"), "limit of 256 MiB"))


@slow
def test_the_files_in_a_folder(repo):
    for name, files in (("below", 20_000), ("past", 20_001)):
        folder = repo.skill(name)
        for number in range(files - 2):
            (folder / f"{number}.txt").touch()
    repo.seconds = 120
    refuses_alone(repo, {"past": "20,000 files"})


def test_the_number_of_cases_and_criteria(repo):
    for name, more in (("below", 0), ("past", 1)):
        repo.write(repo.skill(f"{name}-yaml") / "evals/cases.yml", f"- {CASE}\n" * (1000 + more))
        repo.write(repo.skill(f"{name}-json") / "evals/evals.json", [{"prompt": "Go."}] * (1000 + more))
        loose = repo.skill(f"{name}-text")
        for number in range(1000 + more):
            repo.write(loose / f"evals/case-{number}.txt", "Find it.")
        rules = [f"Rule {number}." for number in range(100 + more)]
        repo.skill(f"{name}-criteria", cases=[{"expect": rules}])
        repo.write(
            repo.skill(f"{name}-claims") / "evals/evals.json", [{"prompt": "Go.", "assertions": rules}]
        )
    cases = {f"past-{kind}": "limit of 1,000 cases" for kind in ("yaml", "json", "text")}
    refuses_alone(repo, cases | dict.fromkeys(("past-criteria", "past-claims"), "limit of 100 criteria"))
    assert [len(repo.plan()[f"skills/below-{kind}"]["cases"]) for kind in ("yaml", "text")] == [1000, 1000]


def test_nesting(repo):
    for name, depth in (("below", 64), ("past", 65), ("far-past", 500_000)):
        repo.skill(f"{name}-front", front=f"metadata: {nested(depth - 1)}")
        text = f'{{"evals": [{{"prompt": "Go."}}], "notes": {nested(depth - 1)}}}'
        repo.write(repo.skill(f"{name}-json") / "evals/evals.json", text)
    repo.write(repo.skill("past-beside") / "skill.json", nested(65))
    repo.skill("below-in-a-text", front=f"metadata: '{{\"a\": {nested(100_000)}}}'")
    names = (folder.name for folder in repo.root.glob("skills/*past*"))
    refuses_alone(repo, dict.fromkeys(names, "limit of 64"))


def test_bombs_in_a_skills_own_yaml(repo):
    refused = {}
    for kind, (value, words) in HOSTILE.items():
        repo.skill(f"front-{kind}", front=f"metadata: {value}")
        repo.skill(f"bad-front-{kind}", front=f"title: a: b\nmetadata: {value}")
        repo.write(repo.skill(f"cases-{kind}") / "evals/cases.yml", f"cases: {value}")
        repo.write(repo.skill(f"beside-{kind}") / "evals/case-1.txt", "Find it.")
        repo.write(f"skills/beside-{kind}/evals/case-1.yml", f"expect: {value}")
        repo.write(repo.skill(f"codex-{kind}") / "agents/openai.yaml", f"dependencies: {value}")  # optional
        for place, text in (
            ("case.yaml", "schema_version: 1\ntags: {}"),
            ("graders/b.md", "---\na: {}\n---"),
        ):
            case = repo.skill(f"{place[:4]}-{kind}") / "evals/one"
            repo.write(case / "prompt.md", "Find it.")
            repo.write(case / "graders/a.md", "---\ntype: regex\npattern: '06236'\n---\n")
            repo.write(case / place, text.format(value))
            refused[f"{place[:4]}-{kind}"] = words
        oracle.shouter(repo, name=f"report-{kind}", oracle=f"tester-{kind}")
        oracle.oracle_skill(repo, 'cp "$SKILL_DIR/report" "$DIFFS_FILE"', at=f"skills/tester-{kind}")
        repo.write(f"skills/tester-{kind}/report", f"diffs: {value}")
        refused |= {f"{place}-{kind}": words for place in ("front", "bad-front", "cases", "beside", "report")}
    refuses_alone(repo, refused)


@slow
def test_many_small_bombs_do_not_add_up(repo):
    small = bomb(merging=True, levels=7)
    repo.skill("keys", front="title: a: b\n" + "".join(f"key{n}: {small}\n" for n in range(1000)))
    folder = repo.skill("files")
    for number in range(1000):
        repo.write(folder / f"evals/case-{number}.txt", "Find it.")
        repo.write(folder / f"evals/case-{number}.yml", f"expect: {small}")
    refuses_alone(repo, dict.fromkeys(("keys", "files"), "aliases expand past the limit"))


def test_aliases_as_people_use_them(repo):
    shared = f"- &usual {{prompt: Find it., expect: {json.dumps(['Gives the code. ' * 5] * 20)}}}\n"
    repo.write(repo.skill() / "evals/cases.yml", shared + "- {<<: *usual, prompt: Find another.}\n" * 999)
    assert len(repo.plan()["skills/zipcode"]["cases"]) == 1000


@pytest.mark.parametrize("file", ["skillvigil.yml", "config/skill-overrides.yml"])
def test_a_file_that_holds_for_all_skills_stops_the_run(repo, model, file):
    repo.skill()
    for value, words in (*HOSTILE.values(), ("x" * 2 * MIB, "limit of 2 MiB")):
        repo.write(file, f"skills: {value}")
        run = repo.run()
        assert (run.code, run.stderr.startswith(f"Error: {file}"), words in run.stderr) == (2, True, True)
    (repo.root / file).unlink()
    os.mkfifo(repo.root / file)
    assert (repo.run().stderr, model.requests) == (f"Error: {file}: is not a regular file\n", [])


def test_huge_numbers(repo):
    numbers = [
        "9" * 100_000,
        "1e999",
        "!!int 0x" + "f" * 100_000,
        "!!int 1" + ":59" * 300_000,
        "!!float 1e999",
    ]
    for index, number in enumerate(numbers):
        repo.skill(f"front{index}", front=f"deprecated: {number}\nlicense: {number}")
        repo.write(repo.skill(f"limit{index}") / "evals/cases.yml", f"- {{prompt: Go., timeout: {number}}}")
    repo.write(repo.skill("json") / "evals/evals.json", f'[{{"prompt": "Go.", "id": {numbers[0]}}}]')
    repo.skill(
        "long-wait", cases=[{"timeout": 1e300, "prompt": "On {{ today + 9999w }}, {{ today + 99999999d }}."}]
    )
    repo.skill("counts", cases=[{"checks": [{"type": "regex", "pattern": "0", "match": f"count:{10**30}"}]}])
    refuses_alone(repo, {f"limit{index}": "timeout" for index in range(len(numbers))} | {"counts": "count:N"})


@slow
def test_huge_numbers_in_settings_flags_and_replies(repo, model):
    repo.skill()
    huge = 10**400
    large = dict.fromkeys(("timeout", "judge_timeout", "request_timeout", "probe_max_age"), 1e300)
    repo.settings(**large, **dict.fromkeys(("confirm", "max_trials", "max_tokens", "siblings"), huge))
    flags = ("--cases-per-skill", huge, "--state", repo.base / "state", "--probe", "first")
    for _ in range(2):
        assert repo.run(*flags).verdict == ("pass", None, 0)
    for key in ("parallel", "retries", "repeat"):
        repo.settings(**{key: huge})
        refused = repo.run()
        assert (refused.code, f"{key}: should be less than or equal to" in refused.stderr) == (2, True)


@slow
def test_the_depth_of_folders(repo):
    repo.skill("below", at="d/" * 31 + "below")
    repo.skill("past", at="d/" * 32 + "past")
    folder = os.open(repo.skill("bottomless"), os.O_RDONLY)
    for _ in range(2100):  # deeper than Python recurses, and than a path can say
        os.mkdir("d", dir_fd=folder)
        above, folder = folder, os.open("d", os.O_RDONLY, dir_fd=folder)
        os.close(above)
    os.close(folder)
    repo.git("init", "-q")
    try:
        run = refuses_alone(repo, {})
        assert (set(run.skills), "depth limit of 32" in run.stderr) == (
            {"below", "bottomless", "healthy"},
            True,
        )
        assert repo.run("skills/healthy").code == 0
    finally:
        remove_tree(repo.root)


PLACES = ["SKILL.md", "evals/cases.yml", "evals/evals.json", "evals/case-1.txt", "skill.json", "evals/input"]
IMPOSTORS = {
    "fifo": os.mkfifo,
    "loop": lambda file: file.symlink_to(file.name),
    "device": lambda file: file.symlink_to("/dev/zero"),
    "giant": lambda file: file.touch() or os.truncate(file, 1024**4),
}


@pytest.mark.parametrize("kind", IMPOSTORS)
def test_something_else_in_place_of_a_file(repo, kind):
    harmless = ["agents/openai.yaml", "README.md", "scripts/other.sh", "references/more.md", "instruction.md"]
    for number, place in enumerate([*PLACES, *harmless]):
        cases = [{"files": ["input"], **FINDS[0]}] if place == "evals/input" else None
        file = repo.skill(f"s{number}", cases=cases, body="See [it](references/more.md).") / place
        file.parent.mkdir(exist_ok=True)
        file.unlink(missing_ok=True)
        IMPOSTORS[kind](file)
    for name in ("README.md", "credentials", "data"):
        IMPOSTORS[kind](repo.root / name)
    repo.skill("signed-in", cases=FINDS)
    repo.skill("borrows", cases=[{"files": ["../../data"], **FINDS[0]}])
    repo.skill("healthy", cases=FINDS)
    repo.settings(skills={"signed-in": {"home_files": {".credentials": "credentials"}}})

    run = repo.run("--sandbox", "none", "--state", repo.base / "state")

    statuses = {name: (skill["status"], skill["blame"]) for name, skill in run.skills.items()}
    refused = {f"s{number}" for number in range(len(PLACES) + len(harmless) * (kind == "giant"))}
    expected = dict.fromkeys(statuses, ("pass", None))
    expected |= dict.fromkeys(refused | {"signed-in", "borrows"}, ("error", "case"))
    expected |= {} if kind == "giant" else {"s0": ("fail", "skill")}
    assert statuses == expected, {name: skill["reason"] for name, skill in run.skills.items()}
    for command in ("lint", "review"):
        assert repo.cli(command).code in (0, 1)


def test_links_that_lead_round_in_circles(repo):
    for name, other in ("ab", "ba"):
        folder = repo.skill(name, cases=[{"files": ["fixtures"], **FINDS[0]}])
        (folder / "evals/fixtures").mkdir()
        for link, target in {
            "up": "..",
            "here": ".",
            "next": f"../{other}",
            "evals/fixtures/in": ".",
        }.items():
            (folder / link).symlink_to(target)
    (repo.root / "skills/skills").symlink_to("skills")
    repo.commit()
    assert set(refuses_alone(repo, {}, "--against", "HEAD").skills) == {"a", "b", "healthy"}
    assert repo.cli("plan", "--changed-since", "HEAD").code == 0
    for flag in ("--out", "--state", "--config", "--cases"):
        refused = repo.cli("run", flag, "skills/skills")
        assert (refused.code, "skills/skills" in refused.stderr) == (2, True)


@pytest.mark.parametrize("kind", IMPOSTORS if ALL else ["fifo", "giant"])
def test_something_else_in_place_of_a_stored_file(repo, kind):
    repo.skill()
    state = repo.base / "state"
    out = repo.run("--state", state).out

    def replaced(pattern):
        (file,) = repo.base.glob(pattern)
        file.unlink()
        IMPOSTORS[kind](file)

    replaced("state/state-*.json")
    again = repo.run("--state", state)
    assert (again.code, "its history is left out" in again.stderr) == (0, True)
    replaced("run-1/trials/*/run-log.jsonl")
    assert repo.cli("grade", out, "--out", repo.base / "graded").code == 3
    replaced("run-1/results.json")
    replaced("run-1/plan.json")
    refused = repo.cli("report", out)
    assert (refused.code, "run-1" in refused.stderr) == (2, True)


def test_the_number_of_shards(repo):
    for number in range(257):
        repo.skill(f"s{number}", script=None)
    assert len(repo.cli("plan", "--matrix").json["include"]) == 256
    assert len(repo.plan("--shard", "256/256")) == 1
    for shards in (257, 999_999_999):
        refused = repo.run("--shard", f"1/{shards}")
        assert (refused.code, "limit of 256 shards" in refused.stderr) == (2, True)


@slow
def test_the_number_of_skills(repo):
    for number in range(10_000):
        repo.skill(f"s{number}", script=None)
    repo.seconds = 60
    assert len(repo.plan()) == 10_000
    assert len(repo.run("--max-trials", 1).skills) == 10_000
    repo.skill("one-more")
    for command in ("plan", "run", "lint", "review"):
        refused = repo.cli(command)
        assert (refused.code, "limit of 10,000 skills" in refused.stderr) == (2, True)
