"""Goldens: what is refused before any model call, the split, and seeded faults."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.forging import FORGE, set_up

from skillvigil.forge.bad_outputs import add_bad_outputs, with_bad_outputs
from skillvigil.forge.folder_contents import FileData
from skillvigil.forge.goldens import Golden, duplicate_warnings, read_goldens, split_goldens


def remove(path):
    return lambda repo: shutil.rmtree(repo.root / path)


def write(path, text="x"):
    return lambda repo: repo.write(path, text)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (remove("goldens"), "goldens: is not a folder of goldens"),
        (remove("goldens/ash"), "goldens: holds 2 goldens, too few to hold a third back"),
        (remove("goldens/ash/good"), "goldens/ash: has no folder good/"),
        (remove("goldens/ash/input"), "goldens/ash: has no folder input/"),
        (lambda repo: (repo.root / "goldens/ash/good/total.txt").unlink(), "goldens/ash/good: is empty"),
        (write("goldens/ash/inputs/a"), "goldens/ash/inputs: is no part of a golden; did you mean 'input'?"),
        (write("goldens/ash/bad/total.txt"), "bad/total.txt: should be in a folder of its own"),
        (write("goldens/ash/bad/off/total.txt", "total: 3303\n"), "bad/off: is the same as good/"),
        (write("goldens/ash/input/total.txt", "total: 3303\n"), "doing nothing would pass"),
        (write("goldens/ash/input/.env"), "input/.env: is a kind of file that no trial may see"),
        (lambda repo: (repo.root / "goldens/ash/input/a").symlink_to(repo.root / "task.md"), "a: is a link"),
        (write("task.md", " \n"), "task.md: is empty"),
        (write("task.md", "x" * 70_000), "task.md: is larger than the limit of 64 KiB"),
        (write("out/adder/SKILL.md"), "out/adder is not as forge left it"),
    ],
)
def test_bad_input_is_refused_before_any_call(repo, model, spoil, said):
    set_up(repo, model)
    spoil(repo)
    result = repo.cli(*FORGE)
    assert (result.code, said in result.stderr, model.requests) == (2, True, []), result.stderr


def test_a_name_cannot_lead_out_of_the_output_folder(repo, model):
    set_up(repo, model)
    result = repo.cli("forge", "../adder", *FORGE[2:])
    assert (result.code, "cannot be a skill's name" in result.stderr) == (2, True)


def test_litter_and_letter_case_change_nothing(repo, model):
    set_up(repo, model)
    clean = read_goldens(repo.root / "goldens")
    for path in ("README.md", ".DS_Store", "ash/.DS_Store", "ash/good/.DS_Store", "ash/input/.gitkeep"):
        repo.write(f"goldens/{path}", "x")
    (repo.root / "goldens/birch/input").rename(repo.root / "goldens/birch/Input")
    assert read_goldens(repo.root / "goldens") == clean


def golden(number, good=None):
    return Golden(
        str(number), {"in": FileData(b"%d" % number)}, {"out": FileData(good or b"answer %d" % number)}
    )


@given(st.integers(3, 40), st.integers())
def test_a_third_is_held_back_and_lends_nothing_to_the_rest(total, seed):
    goldens = [golden(number, b"mark%dmark" % (number * 1111)) for number in range(total)]
    parts = add_bad_outputs(split_goldens(goldens, seed), seed)

    assert parts == add_bad_outputs(split_goldens(goldens, seed), seed)
    assert len(parts.held_back) == total // 3 and parts.shown and parts.unseen
    assert sorted(int(g.id) for g in (*parts.training, *parts.held_back)) == list(range(total))
    for part in (parts.shown, parts.unseen, parts.held_back):
        borrowed = [g.bad["for-another-input"] for g in part if "for-another-input" in g.bad]
        assert len(borrowed) == len(part) * (len(part) > 1)
        assert all(output in [g.good for g in part] for output in borrowed)


@given(st.one_of(st.text(min_size=1).map(str.encode), st.binary(min_size=1)), st.integers())
def test_a_seeded_fault_differs_by_more_than_spacing(data, seed):
    bad = with_bad_outputs(golden(1, data), [golden(2, data + b" ")], seed).bad
    assert "file-missing" in bad and "for-another-input" not in bad
    assert all("out" not in files or files["out"].data.split() != data.split() for files in bad.values())


def test_the_kinds_of_seeded_fault():
    bad = with_bad_outputs(golden(1, b"tea 3.50\nbun 2.25\n"), [golden(2)], seed=0).bad
    kinds = "file-missing file-empty line-dropped number-changed word-changed cut-short for-another-input"
    assert set(kinds.split()) - set(bad) <= {"cut-short"}  # which may be the same as a dropped line
    assert b".50" in bad["number-changed"]["out"].data and b".25" in bad["number-changed"]["out"].data


def test_twins_are_named():
    assert duplicate_warnings([golden(1), golden(2), Golden("copy", golden(1).input, {})]) == [
        "the goldens 1 and copy have the same input"
    ]
