"""Generates the smoke case, and the case for an override's `test_prompt`."""

import re
from collections.abc import Sequence

from skillvigil.common.domain import Case, Skill
from skillvigil.common.text import one_line
from skillvigil.skills.frontmatter import section
from skillvigil.skills.overrides import Override

_ASK_FOR_VERDICT = (
    "End your answer with one line: `VERDICT: PASS` if the skill did its job, else `VERDICT: FAIL`."
)
_RUN_THE_SCRIPTS = (
    "Run the scripts in the skill's own folder, not a published copy or code of your own. "
    "The values above are only examples: use current dates, and make any small input file that is needed. "
    "Leave out a command that would change anything outside this machine, or that needs what you cannot get."
)


def override_case(override: Override) -> Case:
    prompt = override.default_inputs.test_prompt
    return Case("override", prompt if "VERDICT:" in prompt else f"{prompt}\n\n{_ASK_FOR_VERDICT}")


def smoke_case(skill: Skill, override: Override, commands: Sequence[str] = ()) -> Case:
    """`commands` are documented ones that run the skill's scripts, each on one line."""
    lines = [f"Use the {skill.name} skill to carry out one small, typical request from start to finish."]
    if skill.description:
        lines.append(f"What it is for: {one_line(skill.description, 1024)}")
    if override.test_path:
        lines.append(f"Use only this part of it: {override.test_path}.")
    elif commands:
        lines.append("Make it a request that needs what these commands from its instructions do:")
        lines += (f"    {command}" for command in commands)
        lines.append(_RUN_THE_SCRIPTS)
    elif example := _example_request(skill.body):
        lines.append(f"A user might say: {example}")
    if override.default_inputs.location:
        lines.append(f"My location is {override.default_inputs.location}.")
    lines.append(
        "Choose realistic values for any input that is missing, and do not ask me: I cannot answer. "
        "Do not book, buy, send, post or delete anything."
    )
    return Case("smoke", "\n".join([*lines, "", _ASK_FOR_VERDICT]), smoke=True)


def _example_request(body: str) -> str | None:
    """Only a bullet in quotes is something that a user would say. Most texts have none, in any section."""
    bullet = r'[-*][ \u00a0]++["“](.{8,300}?)["”]'
    found = re.search(bullet, body) and re.search(rf"(?m)^[ \t]*{bullet}", section(body, "when to use"))
    return found[1] if found else None
