"""Writes the repository as it is on each day. It lists no `services`."""

from services import KEY, Services
from support.repo import Repo
from world import World

_CASE = {"id": "seoul", "prompt": "What is the first price in Seoul?", "expect": "Gives the price found."}
_CHECK = {"type": "output", "matches": r"seoul-\d+"}
_OTHER_CASE = {
    "id": "about",
    "prompt": "Which service is it?",
    "checks": [{"type": "output", "contains": "v1"}],
}
_VARIABLES = {"required key lost": "REQUIRED_KEY", "optional key lost": "OPTIONAL_KEY"}

_FETCH = 'reply=$(curl -sSf "$url?city=$1&key=${REQUIRED_KEY-}${OPTIONAL_KEY-}") || exit'
_EACH_ROW = """row='"name": "([^"]*)", "([a-z]*)": ([0-9]*)(.*)'
while [[ $reply =~ $row ]]; do
  name=${BASH_REMATCH[1]} reply=${BASH_REMATCH[4]}
  unset price
  [[ ${BASH_REMATCH[2]} = price ]] && price=${BASH_REMATCH[3]}
  %s
done"""
_AS_JSON = 'rows+="${rows:+, }{\\"name\\": \\"$name\\", \\"price\\": %s}"'
# Scripts differ in what they print, and in whether a missing field makes them crash.
_PRINTERS = (
    _EACH_ROW % 'echo "$name costs $price"',
    _EACH_ROW % 'echo "$name costs ${price-null}"',
    "rows=\n" + _EACH_ROW % (_AS_JSON % "$price") + '\necho "[$rows]"',
    "rows=\n" + _EACH_ROW % (_AS_JSON % "${price-null}") + '\necho "{\\"found\\": [$rows]}"',
)


def write_repository(repo: Repo, world: World, services: Services) -> dict[str, str]:
    """Returns the secrets that the run gets."""
    settings, secrets = {}, {}
    for skill in world.skills:
        role, event = world.roles.get(skill), world.event(skill)
        # These two strike on the third day of a break, when it has its issue.
        is_late = bool(event and world.day >= event.days.start + 2)
        if (folder := repo.root / "skills" / skill).exists():
            folder.chmod(0o755)
        cases = [{**_CASE, "checks": [_CHECK]} if role in ("error reply", "wrong 4 times in 5") else _CASE]
        if role == "case renamed":  # only a case that is marked safe runs
            settings[skill] = {"side_effects": True}
            cases = [
                {**_CASE, "id": "city"} if is_late else {**_CASE, "safe": True},
                {**_OTHER_CASE, "safe": True},
            ]
        if name := _VARIABLES.get(role or ""):
            settings[skill] = {"env": {name.partition("_")[0].lower(): [name]}}
            secrets |= {} if event else {name: KEY}
        repo.skill(skill, _script(skill, world, services), cases, body="Run `scripts/run.sh CITY`.")
        if role == "unreadable" and is_late:
            folder.chmod(0)
    has_bug = any(world.trouble(skill) == "helper bug" for skill in world.skills)
    repo.write("shared/fetch.sh", _FETCH.replace("$url", "$uri" if has_bug else "$url") + "\n")
    repo.settings(judge_model="judge", skills=settings)
    return secrets


def _script(skill: str, world: World, services: Services) -> str:
    role = world.roles.get(skill)
    fetch = '. "$SKILL_DIR/../../shared/fetch.sh"' if role == "helper bug" else _FETCH
    printer = 'echo "$reply"' if role == "error reply" else _PRINTERS[world.skills.index(skill) % 4]
    if world.trouble(skill) == "script bug":
        printer = printer.replace("[[ $reply", "[[ $replay")
    return f"set -u\n[[ $1 = about ]] && exec echo v1\nurl={services.url(skill)}\n{fetch}\n{printer}"
