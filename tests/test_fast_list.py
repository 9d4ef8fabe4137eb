"""A renamed test must not drop out of `make check` unnoticed."""

from conftest import FAST_FILES, SLOW


def test_each_name_in_the_list_of_fast_tests_exists():
    texts = {file: file.read_text() for file in FAST_FILES}
    assert [
        n for file, names in FAST_FILES.items() for n in names if f"def test_{n}" not in texts[file]
    ] == []


def test_each_name_in_the_list_of_slow_tests_exists():
    assert [name for file, name in SLOW if f"def {name}(" not in file.read_text()] == []
