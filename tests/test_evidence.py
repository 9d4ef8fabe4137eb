"""What counts as a run of a skill's script, where only the commands' text is known."""

import pytest

from skillvigil.common.domain import SkillSnapshot, ToolUse, Transcript
from skillvigil.trial.collect_evidence import evidence_from_log

SKILL = SkillSnapshot("zip", "zip", "", "", scripts=("scripts/find.py", "scripts/run.sh"))
CRASHED = ToolUse("bash", {}, "ImportError", is_error=True, command="python3 scripts/find.py Seoul")


@pytest.mark.parametrize(
    ("then", "worked"),
    [
        ("python3 scripts/find.py --help 2>&1", False),
        ("python3 scripts/find.py --help 2>/dev/null | head", False),
        ("scripts/run.sh -h &> usage.txt", False),
        ("/usr/bin/python3 -m py_compile scripts/find.py", False),
        ("bash -n scripts/run.sh && echo fine", False),
        ("sha256sum scripts/run.sh", False),
        ("egrep -n postcode scripts/run.sh; type scripts/run.sh", False),
        ("command scripts/run.sh Seoul", True),
        ("python3 -m json.tool > find.py", False),
        ("python3 -m scripts.find Seoul", True),
        ("cd scripts && python3 -m find Seoul 2>&1", True),
        ("bash scripts/run.sh -n 5 > out.txt 2>&1", True),
        ("echo Seoul >in.txt; scripts/run.sh <in.txt", True),
    ],
)
def test_only_a_real_run_makes_up_for_a_crash(then, worked):
    transcript = Transcript((CRASHED, ToolUse("bash", {}, "ok", command=then)))
    assert evidence_from_log(SKILL, transcript).scripts_failed is not worked
