"""A skill that shouts a file, and a test skill for it."""

import json
import shlex

SHOUT = "tr a-z A-Z <in.txt >out.txt"
COMPARE = """\
want=$(tr a-z A-Z <"$INPUT_DIR/in.txt") got=$(cat "$OUTPUT_DIR/out.txt")
if [ "$want" = "$got" ]; then echo 'diffs: []'; else
  echo "diffs: [{location: line 1, type: content_loss, severity: critical, expected: $want, actual: '$got'}]"
fi >"$DIFFS_FILE"
"""


def diff(severity="critical", **fields):
    return {"location": "line 1", "type": "content_loss", "severity": severity, **fields}


def reports(*diffs):
    """A command that writes these diffs."""
    return f'printf %s {shlex.quote(json.dumps({"diffs": diffs}))} >"$DIFFS_FILE"'


def shouter(repo, script=SHOUT, name="shout", oracle="shout-test", **config):
    check = {"id": "quality", "type": "skill_eval", "skill": oracle, "config": config}
    repo.write(f"skills/{name}/evals/in.txt", "hello\n")
    return repo.skill(name, script, [{"id": "one", "files": ["in.txt"], "checks": [check]}])


def oracle_skill(repo, verify=COMPARE, at="skills/shout-test", **text):
    """With no `verify`, an agent has to follow it."""
    if verify:
        repo.write(f"{at}/scripts/verify", f"#!/bin/bash\n{verify}\n", executable=True)
    return repo.skill(at.rpartition("/")[2], None, at=at, **{"body": "Compare the letters.", **text})
