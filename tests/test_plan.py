"""Discovery, reading, overrides and selection."""

import json
import tarfile
from collections import Counter

import pytest
import yaml
from support.model import load, steps
from support.repo import SHARED


def test_every_layout(repo):
    skills = [
        *(".", "flat", "skills/a", "skills/a/inner", "skills/testing", "skills/test", "skills/evals"),
        *(
            ".claude/skills/b",
            ".agents/skills/c",
            ".github/skills/d",
            "plugins/x/skills/a",
            "plugins/y/skills/a",
        ),
    ]
    others = [
        *("tests/fixtures/x", "tools/test/skills/x", "template", "skills/a/templates/x", "skills/a/evals/x"),
        *("node_modules/x", ".venv/x", "env/lib/x", ".git/x", "archive/old"),
    ]
    for folder in skills + others:
        repo.skill(folder.rpartition("/")[2], at=folder, script=None)
    repo.write("env/pyvenv.cfg", "")
    repo.write("lower/skill.md", "No front matter.")
    repo.write("../outside/SKILL.md", "Linked from outside.")
    links = {
        "again": "skills/a",
        "dangling": "gone",
        "loop": "loop",
        "skills/up": "..",
        "linked": "../outside",
    }
    for link, target in {**links, "a-file-link/SKILL.md": "../flat/SKILL.md"}.items():
        (repo.root / link).parent.mkdir(exist_ok=True)
        (repo.root / link).symlink_to(target)
    repo.settings(exclude=["archive/**"])

    assert sorted(repo.plan()) == sorted([*skills, "lower", "linked"])


def test_a_path_is_the_same_from_wherever_it_is_run(repo):
    repo.skill()
    repo.write("tools/config/skill-overrides.yml", {"zipcode": {"force_skip": True, "reason": "it pays"}})
    repo.commit()
    for path in (".", "skills", "skills/zipcode", "skills/zipcode/SKILL.md"):
        assert {p: skill["skip"] for p, skill in repo.plan(path).items()} == {"skills/zipcode": "it pays"}


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: zip\ndescription: Use when: a code is needed\n---\nBody",
        "\ufeff---\r\nname: zip\r\ndescription: 'Use when: a code is needed'\r\n---\r\nBody",
        "\n--- \nName: zip\nDescription: >-\n  Use when: a code\n  is needed\n---\nBody",
        "---\nname: zip\ndescription: |\n  Use when: a code\n  is needed\nmetadata:\n\tbad: [\n---\nBody",
        "---\nname: zip\ndescription:\n  Use when: a code is needed\n---",
        "---\nname: zip\n---\n# Zip\n\nUse when: a code is needed\n\nMore.",
    ],
)
def test_skill_md_as_people_write_it(repo, text):
    repo.write("folder/SKILL.md", text)
    skill = repo.plan()["folder"]
    assert skill["name"] == "zip"
    assert "What it is for: Use when: a code is needed\n" in skill["cases"][0]["prompt"]


@pytest.mark.parametrize(
    ("front", "skip"),
    [
        ('metadata: {"clawdbot": {"requires": {"bins": ["sh", "absent"]}}}', "needs the program absent"),
        (
            """metadata: '{"openclaw": {"requires": {"anyBins": ["no1", "no2"]}}}'""",
            "needs one of the programs",
        ),
        ("metadata: {openclaw: {requires: {anyBins: [no1, sh]}}}", None),
        ("when: a: colon\nmetadata:\n  x:\n    requires:\n      env: [ZIP_KEY]", "needs ZIP_KEY"),
        ("metadata: {openclaw: {os: [win32]}}", "runs only on win32"),
        ("metadata: {requires: [Chrome MCP]}", "needs the MCP server Chrome"),
        ("metadata: 3", None),
    ],
)
def test_requirements(repo, front, skip):
    repo.skill(front=front)
    said = repo.plan()["skills/zipcode"]["skip"]
    assert said.startswith(skip) if skip else said is None


def test_overrides(repo):
    for name in ("books", "searches", "forced", "near", "asks"):
        repo.skill(name)
        repo.write(f"skills/{name}/skill.json", {"profiles": ["action:booking"]})
    safe = {"default_inputs": {"test_prompt": "Only look."}}
    nearest = {
        "books": safe,
        "searches": {"test_path": "search-only", "default_inputs": {"location": "Gangnam"}},
        "forced": safe,
        "asks": {"default_inputs": {"test_prompt": "Look. End with VERDICT: PASS or VERDICT: FAIL."}},
    }
    repo.write("config/skill-overrides.yml", nearest)
    further = {
        "forced": {"force_skip": True, "reason": "never"},
        "books": {"default_inputs": {"test_prompt": "x"}},
    }
    repo.write("tools/bot/config/skill-overrides.yml", further)
    repo.write("test/fixtures/config/skill-overrides.yml", {"books": {"force_skip": True}})

    skills = {skill["name"]: skill for skill in repo.plan().values()}

    skips = {name: skill["skip"] and skill["skip"].split(";")[0] for name, skill in skills.items()}
    assert skips == {
        "books": None,
        "searches": None,
        "asks": None,
        "forced": "never",
        "near": "has side effects",
    }
    prompts = {name: skill["cases"][0]["prompt"] for name, skill in skills.items()}
    assert prompts["books"].startswith("Only look.\n\n")
    assert "VERDICT: PASS" in prompts["books"]
    assert prompts["asks"] == nearest["asks"]["default_inputs"]["test_prompt"]
    assert "search-only" in prompts["searches"]
    assert "Gangnam" in prompts["searches"]


def test_selection(repo):
    repo.skill("zip-kr", cases=[{"id": "one"}, {"id": "two"}, {"id": "[x]"}])
    repo.skill("zip-us")
    repo.skill("zip-us", at="plugins/p/zip-us")
    repo.write("loose/case-01-a.txt", "A.")
    repo.write("loose/case-02-b.txt", "B.")

    def chosen(*args, **env):
        return {path: [c["id"] for c in skill["cases"]] for path, skill in repo.plan(*args, env=env).items()}

    assert list(chosen("--skill", "zip-us")) == ["plugins/p/zip-us", "skills/zip-us"]
    assert list(chosen("--skill", "./skills/zip-us/", "--skill", "*-kr")) == [
        "skills/zip-kr",
        "skills/zip-us",
    ]
    assert chosen("--case", "t*") == {"skills/zip-kr": ["two"]}
    assert chosen("--case", "[x]") == {"skills/zip-kr": ["[x]"]}
    assert chosen("--cases-per-skill", 1)["skills/zip-kr"] == ["one"]
    assert chosen("--cases", "loose", CASE_GLOB="case-02-*.txt") == {"loose": ["case-02-b"]}
    jobs = repo.cli("plan", "--matrix").json["include"]
    assert [[s["name"] for s in repo.plan("--shard", job["shard"]).values()] for job in jobs] == [
        [job["name"]] for job in jobs
    ]
    assert len(jobs) == 3


def test_changed_since(repo):
    for name in ("edited", "watching", "untouched", "moved", "deleted", "gutted"):
        repo.skill(name)
    repo.skill("pointing", body="Read ../../shared/terms.md.")
    repo.settings(skills={"watching": {"watch": ["packages/krx/**"]}})
    base = repo.commit()
    nothing = repo.run("--changed-since", base)
    assert (nothing.code, nothing.cases) == (0, [])
    repo.git("mv", "skills/moved", "skills/renamed")
    repo.git("rm", "-rq", "skills/deleted", "skills/gutted/scripts")
    repo.write("packages/krx/src/index.js", "")
    repo.write("shared/terms.md", "")
    repo.commit()
    repo.write("skills/edited/새 파일.md", "")
    names = ("edited", "gutted", "pointing", "renamed", "watching")
    assert list(repo.plan("--changed-since", base)) == [f"skills/{name}" for name in names]


@pytest.mark.parametrize(
    ("file", "content", "args", "said"),
    [
        (
            "skillvigil.yml",
            "model: a\nparalel: 2\n",
            (),
            "skillvigil.yml:2: unknown key 'paralel'; did you mean 'parallel'?",
        ),
        (
            "skillvigil.yml",
            "skills:\n  a:\n    timeout: soon\n",
            (),
            "skillvigil.yml:3: skills.a.timeout: should be a",
        ),
        ("skillvigil.yml", "skills:\n\ta: 1\n", (), "indent with spaces"),
        (
            "skillvigil.yml",
            "model: a\nmodel: b\n",
            (),
            "skillvigil.yml:2: invalid YAML: the key 'model' appears twice",
        ),
        ("skillvigil.yml", "- a\n", (), "should be a mapping"),
        ("skillvigil.yml", "timezone: Mars/Base\n", (), "not a time zone"),
        ("skillvigil.yml", "defaults: {home_files: {../x: y}}\n", (), "not a path inside the home folder"),
        ("skillvigil.yml", "model: é".encode("cp1252"), (), "skillvigil.yml:1: is not UTF-8"),
        (
            "config/skill-overrides.yml",
            "a:\n  force_skip: maybe\n",
            (),
            "skill-overrides.yml:2: a.force_skip",
        ),
        ("x", "", ("--skill", "zipcod"), "matches no skill; did you mean 'zipcode'?"),
        ("config/skill-overrides.yml", "a:\n  forced_skip: true\n", (), "did you mean 'force_skip'?"),
        ("skillvigil.yml", "api:\u00a0chat\nmodel: a\n", (), "no-break space"),
        ("x", "", ("--probe", "first"), "--probe needs --state"),
        ("x", "", ("--against", "main"), "--against: git does not know"),
        ("x", "", ("--case", "none"), "matches no case"),
        ("x", "", ("--shard", "0/2"), "is not I/N"),
        ("x", "", ("--shard", "1/257"), "limit of 256"),
        ("x", "", ("--agent", "bultin"), "did you mean 'builtin'?"),
        ("x", "", ("--base-url", "localhost:1"), "--base-url: should be an http"),
        ("x", "", ("--paralel", "2"), "--parallel"),
        ("x", "", ("--changed-since", "main"), "needs a git repository"),
        ("empty/x", "", ("empty",), "no skill found"),
    ],
)
def test_wrong_usage_names_the_place_and_the_cause(repo, model, file, content, args, said):
    repo.skill()
    repo.write(file, content)
    run = repo.run(*args)
    assert said in run.stderr
    assert (run.code, model.requests, run.out.exists()) == (2, [], False)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the public collections are not beside this checkout")
    folder = tmp_path_factory.mktemp("corpus")

    def unpacked(name):
        if not (folder / name).exists():
            with tarfile.open(SHARED / f"corpus/{name}.tar.gz") as archive:
                archive.extractall(folder, filter="data")
        return folder / name

    return unpacked


@pytest.mark.parametrize(
    ("name", "size"),
    {
        "k-skill": 84,
        "k-skill-stubs": 118,
        "marketingskills": 48,
        "superpowers": 14,
        "wshobson-agents": 181,
        "googleworkspace-cli": 92,
    }.items(),
)
def test_public_collections_are_read_whole(repo, corpus, name, size):
    skills = repo.plan(corpus(name)).values()
    assert len(skills) == size
    assert not any(part["problem"] for skill in skills for part in (skill, *skill["cases"]))


def test_k_skill_with_its_own_overrides(repo, model, corpus):
    root = corpus("k-skill")
    overrides = yaml.safe_load((root / "tools/k-skill-qa-bot/config/skill-overrides.yml").read_text())
    forced = {name: entry["reason"] for name, entry in overrides.items() if entry.get("force_skip")}
    prompts = {
        name: e["default_inputs"]["test_prompt"] for name, e in overrides.items() if "default_inputs" in e
    }
    assert (len(forced), len(prompts)) == (10, 11)
    skills = repo.plan(root)
    assert {p: s["skip"] for p, s in skills.items() if s["skip"]} == forced | {
        "blue-ribbon-nearby": "deprecated"
    }
    assert {name: skills[name]["cases"][0]["prompt"].split("\n\n")[0] for name in prompts} == prompts

    model.agent = steps(load(), "Done.")
    run = repo.run(root)
    # This agent runs no script, which is not enough where the prompt asks for one.
    tried = [case for case in run.cases if case["status"] != "skip"]
    outcomes = Counter(("these commands" in case["prompt"], case["status"], case["blame"]) for case in tried)
    assert outcomes == {(False, "pass", None): 52, (True, "error", "agent"): 21}
    assert (len(run.cases), run.code) == (84, 3)


def test_marketingskills_with_its_own_cases(repo, model, corpus):
    root = corpus("marketingskills")
    written = [
        e["prompt"]
        for file in root.glob("skills/*/evals/evals.json")
        for e in json.loads(file.read_text())["evals"]
    ]
    model.agent = steps(load(), "Done.")
    run = repo.run(root)
    assert len(written) == 297
    assert sorted(case["prompt"] for case in run.cases if case["id"] != "smoke") == sorted(written)
    assert ([case["status"] for case in run.cases], run.code) == (["pass"] * 299, 0)


def test_the_estimate_counts_repeats_and_the_baseline(repo):
    repo.skill()
    once = repo.cli("plan", "--json").json["estimated_tokens"]
    repo.settings(repeat=5, baseline=True)
    assert repo.cli("plan", "--json").json["estimated_tokens"] == 10 * once


def test_korean_names_keep_the_columns(repo):
    repo.skill("날씨")
    repo.skill("trains")
    assert (
        "run    skills/trains  1 case: smoke\nrun    skills/날씨    1 case: smoke" in repo.cli("plan").stdout
    )
