"""Patterns against arguments, and commands read off a script's text."""

import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvigil.shell.command_matching import CommandPattern
from skillvigil.shell.parser import has_dynamic_program, parse_commands


@pytest.mark.parametrize(
    ("pattern", "line", "matches"),
    [
        ("clawhub install", "/usr/lib/node_modules/.bin/clawhub install x", True),
        ("clawhub install", "node /usr/lib/npm/bin/npx-cli.js -y clawhub@0.20.0 install x", True),
        ("clawhub install", "npm exec --yes --package clawhub -- clawhub install x", True),
        ("clawhub install", "pnpm dlx clawhub install x", True),
        ("clawhub install", "sudo -u root env A=1 timeout -s KILL 5 clawhub install", True),
        ("clawhub install", "clawhub --no-input --dir=skills install x", True),
        ("clawhub install", "clawhub install x --help", True),
        ("clawhub install", "clawhub install --help", False),
        ("clawhub install", "clawhub install -h", False),
        ("shutdown", "shutdown -h", True),
        ("clawhub install", "clawhub search install", False),
        ("clawhub install", "clawhub uninstall x", False),
        ("clawhub install", "my-clawhub install x", False),
        ("clawhub install", "npm install clawhub", False),
        ("clawhub install", "gemini -p 'clawhub install x'", False),
        ("clawhub install", "bash -lc 'clawhub install x'", False),  # the program that it starts is seen next
        ("clawhub install x", "clawhub install --force y x@1.0", True),
        ("clawhub install x", "clawhub install y", False),
        ("pip install", "python3.11 -m pip install x", True),
        ("pip install", "pip download x", False),
        ("pip install", "/usr/bin/pip3 install x", True),
        ("npm install -g", "npm -g install x", True),
        ("npm install -g", "npm install x", False),
        ("review-skill-security", "node scripts/review-skill-security.mjs x", True),
        ("review-skill-security", "node --check scripts/review-skill-security.mjs", False),
        ("review-skill-security", "cat scripts/review-skill-security.mjs", False),
        ("ha.sh", "bash -euo pipefail ./ha.sh", True),
        ("./ha.sh", "/trial/ha.sh", True),
        ("ha.sh", "bash -n ha.sh", False),
        ("ha.sh", "./ha.py", False),
    ],
)
def test_a_pattern(pattern, line, matches):
    assert CommandPattern.parse(pattern).matches(shlex.split(line)) is matches


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("a 1 && b 'x; y' | c\nd # e", ["a 1", "b 'x; y'", "c", "d"]),
        ("A=1 a >out 2>&1 <in \\\n b", ["a b"]),
        ('if a; then b; else ! c "d\\"e"; fi', ["a", "b", "c 'd\"e'"]),
        ("for x in a b; do c; done", ["c"]),
        ('C=(npx -y hub); "${C[@]}" install', ["npx -y hub install"]),
        ('C="npx hub"; S=in; $C ${S}stall "$C"', ["npx hub install 'npx hub'"]),
        ("X=$(a $(b)); Y=`c`; (d); e <(f)", ["b", "a '$($(b))'", "c", "d", "e", "f"]),
        ("sh -c 'a; b'; eval c", ["sh -c 'a; b'", "a", "b", "eval c", "c"]),
        ("cat <<'END' >f\na\nEND\nb", ["cat", "b"]),
        ("bash <<END\na\nEND", ["bash", "a"]),
    ],
)
def test_typed_commands(script, commands):
    assert [shlex.join(args) for args in parse_commands(script)] == commands


@pytest.mark.parametrize(
    "script", ["$P x", "$(a) x", "`a` x", "sudo $P", "a | sh", "(" * 100, "A=x;" + "A=$A$A;" * 99 + "$A"]
)
def test_what_the_text_does_not_tell_is_unknown(script):
    assert any(map(has_dynamic_program, parse_commands(script)))


@given(st.text("ab $(){}[]@=<>|&;'\"`\\\n#-", max_size=40))
def test_any_text_can_be_read(script):
    for args in parse_commands(script):
        assert args and not CommandPattern.parse("other").matches(args)


@given(st.lists(st.text("ab $()=<>|&;'\"`\\\n#é", max_size=6), max_size=4))
def test_quoted_words_come_back_whole(words):
    assert parse_commands(shlex.join(["a", *words])) == [["a", *words]]


@given(
    st.lists(
        st.sampled_from(["-", " ", "'b c'", '"d $V"', "$V", "${V}e", "\\ ", '""', "\\\n", '"\\""']),
        max_size=8,
    )
)
def test_words_are_split_as_bash_splits_them(parts):
    script = "V='f g'; printf '%s\\0' - " + "".join(parts)
    printed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout

    assert parse_commands(script)[0][2:] == printed.split("\0")[:-1]
