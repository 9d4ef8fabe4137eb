"""How each skill tester is run on the generated repository. Each exits 0 only if every case passes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from measuring import SKILLVIGIL
from scripted import CRITERION
from workload import PARALLEL, PROMPT

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
NODE = TOOLS / "node/bin/node"
MODEL = "gpt-4o-mini"  # a name that every peer knows


@dataclass(frozen=True)
class Tester:
    name: str
    program: list[object]
    arguments: Callable[[Path, str, Path], list[object]]  # from the repository, the URL and an empty folder
    env: Mapping[str, str] = field(default_factory=dict)
    slow: bool = False


def _skillvigil(repo: Path, url: str, folder: Path) -> list[object]:
    return ["run", repo, "--base-url", url, "--parallel", PARALLEL, "--sandbox", "bwrap", "--out", "out"]


def _agent_skills_eval(repo: Path, url: str, folder: Path) -> list[object]:
    return [
        repo / "skills",
        "--base-url",
        url,
        "--target",
        MODEL,
        "--judge",
        MODEL,
        "--concurrency",
        PARALLEL,
    ]


def _promptfoo(repo: Path, url: str, folder: Path) -> list[object]:
    """It reads no evals.json, so it gets the cases in its own format, with the skill as system prompt."""
    provider = {"id": f"openai:chat:{MODEL}", "config": {"apiBaseUrl": url}}
    rubric = {"type": "llm-rubric", "value": CRITERION}
    tests = [
        {"vars": {"skill": f"file://{file}", "prompt": PROMPT}, "assert": [rubric]}
        for file in sorted(repo.glob("skills/*/SKILL.md"))
    ]
    messages = [{"role": "system", "content": "{{skill}}"}, {"role": "user", "content": "{{prompt}}"}]
    (folder / "prompt.json").write_text(json.dumps(messages))
    config = {
        "prompts": ["file://prompt.json"],
        "providers": [provider],
        "defaultTest": {"options": {"provider": provider}},
        "tests": tests,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return ["eval", "-c", "config.json", "-j", PARALLEL, "--no-cache", "--no-table", "--no-progress-bar"]


def _skill_lens(repo: Path, url: str, folder: Path) -> list[object]:
    settings = {
        "default_runner": "pydantic-ai",
        "judge": "pydantic-ai",
        "model": f"openai-chat:{MODEL}",
        "base_url": url,
        "judge_base_url": url,
    }
    (folder / "config.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in settings.items()))
    return ["run", repo / "skills", "--config", "config.toml", "--concurrency", PARALLEL]


def _from_npm(name: str) -> list[object]:
    return [NODE, TOOLS / f"peers/{name}/node_modules/.bin/{name}"]


OURS = Tester("skillvigil", [SKILLVIGIL], _skillvigil)
PEERS = [
    Tester("agent-skills-eval", _from_npm("agent-skills-eval"), _agent_skills_eval),
    Tester(
        "promptfoo",
        _from_npm("promptfoo"),
        _promptfoo,
        {
            f"PROMPTFOO_DISABLE_{what}": "1"
            for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
        },
        slow=True,
    ),
    Tester("skill-lens", [TOOLS / "peers/skill-lens/bin/skill-lens"], _skill_lens, slow=True),
]
