import os
from pathlib import Path

import pytest
from hypothesis import settings
from support.clis import ModelForAnyAgent
from support.emulate import Emulate
from support.github_stub import GitHubStub
from support.repo import Repo

from skillvigil.sandbox.bubblewrap import why_bwrap_unusable
from skillvigil.sandbox.network.mitm_install import find_mitmdump

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

# What `make check` runs. It must stay under a minute on two cores, and cover every package.
# Each file has the beginnings of its fast tests' names, after `test_`. Such a test runs with its first
# parameters only. A file with no names runs whole.
FAST = {
    # The verdict table, with a test for each row.
    "test_properties.py": "no_false_alarm only_a_failure a_reply_passes a_log_reads_back",
    "test_status_table.py": (
        "row_1_over_budget row_2 row_3_a_case row_4_setup row_5_the_provider_cannot row_6_commands_used row_7"
        " row_8 row_9_the_judge row_10 confirmation a_case_that_passes_with_another"
    ),
    "test_blame.py": "the_judge_may_blame an_agent_that_never_used",
    # The issue rules.
    "github/test_lifecycle.py": (
        "nothing_is_written only_the_ the_same_failure an_issue_closes a_deleted_case a_relapse a_dismissed"
        " an_older_run an_outage_takes a_pasted_marker"
    ),
    # Everything else.
    "action/test_step.py": "all_gives",
    "agents/test_relay_masking.py": "an_event_waits two_texts what_is_no_known",
    "consent/test_matching.py": "",
    "embedded_model/test_tool_calling.py": "",
    "engine/test_probes.py": "shapes_of_text state_holds_no_secret",
    "forge/test_decisions.py": "files_are_read criteria_are_read an_admitted_path hard_coded_answers",
    "forge/test_repair.py": "a_pass_that_is_not_confirmed",
    "lint_and_review/test_lint.py": "",
    "lint_and_review/test_review_rules.py": "",
    "package/test_schemas.py": "the_committed_schema",
    "test_api.py": "a_plan_and_findings",
    "test_audit.py": "wrong_values loose_cases",
    "test_calibrate.py": "the_status_table_overrules",
    "test_checks.py": "every_kind",
    "test_doctor.py": "no_key",
    "test_documents.py": "word_text_is_whole",
    "test_draft.py": "drafting_counts",
    "test_evidence.py": "",
    "test_fast_list.py": "",
    "test_masking.py": "nothing_unseen examples secrets_that_overlap publish_knows",
    "test_plan.py": "every_layout skill_md requirements overrides selection wrong_usage",
    "test_records.py": "grade_judges_again hostile_output",
}
FAST_FILES = {Path(__file__).parent / file: names.split() for file, names in FAST.items()}
_SLOW_LINES = Path(__file__).with_name("slow.txt").read_text().splitlines()
_SLOW_IDS = (line.split("::") for line in _SLOW_LINES if not line.startswith("#"))
SLOW = {(Path(__file__).parent / file, name) for file, name in _SLOW_IDS}


def pytest_ignore_collect(collection_path, config):
    """Importing the other test files would use a good part of the minute."""
    if config.getoption("markexpr") == "fast" and collection_path.match("test_*.py"):
        return collection_path not in FAST_FILES or None
    return None


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    if os.environ.get("SKILLVIGIL_SKIP_SLOW"):
        _skip_slow(items)
    marked = set()
    for item in items:
        if item.path not in FAST_FILES:
            continue
        names, test = tuple(FAST_FILES[item.path]), item.originalname.removeprefix("test_")
        if not names or (test.startswith(names) and (item.path, test) not in marked):
            marked.add((item.path, test))
            item.add_marker(pytest.mark.fast)


def _skip_slow(items):
    sampled = set()
    for item in items:
        if (test := (item.path, item.originalname)) in SLOW:
            if test in sampled or item.name == item.originalname:
                item.add_marker(pytest.mark.skip(reason="run by `make test-all`"))
            sampled.add(test)


@pytest.fixture
def model():
    server = ModelForAnyAgent()
    yield server
    server.close()


@pytest.fixture
def repo(tmp_path, model):
    return Repo(tmp_path, model)


@pytest.fixture(scope="session")
def bwrap():
    if obstacle := why_bwrap_unusable():
        pytest.skip(obstacle)


@pytest.fixture(scope="session")
def mitmproxy(bwrap):
    if not (program := find_mitmdump(os.environ)):
        pytest.skip("mitmproxy is not installed; run `make mitmproxy`")
    return program


@pytest.fixture
def hub():
    stub = GitHubStub()
    yield stub
    stub.close()


@pytest.fixture(scope="session")
def emulate(tmp_path_factory):
    server = Emulate(tmp_path_factory.mktemp("emulate"))
    yield server
    server.close()
