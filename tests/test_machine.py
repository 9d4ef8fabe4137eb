"""What works in the job's shell works in a trial, and the user's own files stay hidden."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.clis import use_cli
from support.machine import ANY, both_kinds, needs, node_package, outputs, pip_install, tarball, wheel
from support.model import bash, load, relay, steps

BASE_PYTHON = Path(os.path.realpath(sys.executable))
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
NPM_INSTALL = "npm install -g --offline --silent --no-audit --no-fund"


@pytest.fixture
def home(repo):
    """The job's own HOME, with things in it that no trial may read."""
    folder = repo.base / "home"
    for name in ("notes.txt", ".cache/other/token", ".local/share/other/token", ".ssh/id"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("NOT-FOR-TRIALS")
    repo.env["HOME"] = str(folder)
    repo.skill(cases=ANY)
    return folder


def in_the_job(repo, command):
    return subprocess.run(["bash", "-c", command], env=repo.env, check=True, capture_output=True, text=True)


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def says(*modules):
    return f"python3 -c 'import {', '.join(modules)}; print({', '.join(f'{m}.SAYS' for m in modules)})'"


@needs("pdflatex")
def test_pdflatex_with_a_package_from_the_jobs_home(repo, model, home, bwrap):
    put(home / "texmf/tex/latex/ours/ours.sty", r"\newcommand{\ours}{Hello}")
    source = r"\documentclass{article}\usepackage{ours}\begin{document}\ours\end{document}"
    command = f"printf %s '{source}' > a.tex; pdflatex -interaction=batchmode a.tex >log; head -c 5 a.pdf"
    assert outputs(repo, model, command) == ["%PDF-"]


@needs("soffice")
def test_libreoffice_converts_a_docx(repo, model, home, bwrap):
    convert = "soffice --headless --convert-to"
    command = f"echo Hello > a.txt; ({convert} docx a.txt && {convert} pdf a.docx) >log 2>&1; head -c 5 a.pdf"
    assert outputs(repo, model, command) == ["%PDF-"]


@needs("fc-list")
def test_the_systems_fonts_and_the_jobs(repo, model, home, bwrap):
    installed = in_the_job(repo, "fc-list -f '%{file}\\n'").stdout.splitlines()
    if not (font := next((file for file in installed if file.endswith(".ttf")), None)):
        pytest.skip("no TrueType font is installed")
    (home / ".local/share/fonts").mkdir()
    shutil.copy(font, home / ".local/share/fonts/ours.ttf")
    (listed,) = outputs(repo, model, f"fc-list -f '%{{file}}\\n' | grep -cF -e ours.ttf -e '{font}'")
    assert listed == "2"


@both_kinds
def test_pythons_layers_from_the_jobs_home_to_the_trials(repo, model, home, sandbox):
    """Each layer has one package of its own, and replaces one of the layer below."""
    if not (BASE_PYTHON.with_name("pip").exists() and BASE_PYTHON.with_name("python3").exists()):
        pytest.skip("the Python behind this virtual environment has no pip")
    repo.env["PATH"] = f"{BASE_PYTHON.parent}:{repo.env['PATH']}"
    of_job = [wheel(repo.base, name, "job") for name in ("a", "b")]
    in_the_job(repo, "PIP_BREAK_SYSTEM_PACKAGES=1 " + pip_install(f"--user {of_job[0]} {of_job[1]}"))
    for place, names, version in [("run", "bc", "2"), ("skill", "cd", "3"), ("trial", "d", "4")]:
        for name in names:
            wheel(repo.root / "skills/zipcode" / place, name, place, version)
    repo.settings(
        setup=[pip_install("skills/zipcode/run/*")], skills={"zipcode": {"setup": pip_install("skill/*")}}
    )
    before, after = outputs(
        repo,
        model,
        f"PYTHONPATH=. {says(*'abcd')}; b; c",
        f"{pip_install('$SKILL_DIR/trial/*')}; {says(*'abcd')}",
        args=("--sandbox", sandbox),
    )
    assert before.split() == ["job", "run", "skill", "skill", "run", "skill"]
    assert after == "job run skill trial"
    assert in_the_job(repo, f"{says('a', 'b')}; ! {says('c')}").stdout == "job job\n"


@both_kinds
def test_pip_where_the_jobs_python_is_a_virtual_environment(repo, model, sandbox):
    repo.skill(cases=ANY)
    repo.settings(setup=[pip_install(wheel(repo.root, "of_setup", "setup").name)])
    own = wheel(repo.root / "skills/zipcode", "of_trial", "trial").name
    command = f"{pip_install(f'--user $SKILL_DIR/{own}')}; {says('of_setup', 'of_trial')}; of_setup; of_trial"
    installed, of_job = outputs(
        repo, model, command, "python -c 'import pytest; print(pytest.__file__)'", args=("--sandbox", sandbox)
    )
    assert installed.split() == ["setup", "trial", "setup", "trial"]
    assert of_job == pytest.__file__
    assert not list(Path(pytest.__file__).parents[1].glob("of_*"))


def test_pip_in_setup_under_pyenv(repo, model, bwrap):
    shims = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "shims")
    if BASE_PYTHON.parents[2] != shims.with_name("versions"):
        pytest.skip("this Python is not pyenv's")
    repo.skill(cases=ANY)
    repo.write(".python-version", BASE_PYTHON.parents[1].name)
    repo.settings(setup=[pip_install(wheel(repo.root, "a", "installed").name)])
    path = f"{shims}:{Path(shutil.which('bwrap')).parent}:{SYSTEM_PATH}"
    found = outputs(repo, model, says("a"), "python -c 'import sys; print(sys.prefix)'", env={"PATH": path})
    assert found == ["installed", str(BASE_PYTHON.parents[1])]


def test_a_conda_environment_with_the_variables_of_its_activation(repo, model, home, bwrap):
    prefix = home / "miniforge/envs/maps"
    (prefix / "conda-meta").mkdir(parents=True)
    put(prefix / "share/maps/data", "the data")
    put(prefix / "bin/maps", '#!/bin/sh\ncat "$MAPS_DATA/data"; echo "$MAPS_KEY"')
    (prefix / "bin/maps").chmod(0o755)
    env = {"CONDA_PREFIX": str(prefix), "MAPS_DATA": f"{prefix}/share/maps", "MAPS_KEY": "not granted"}
    assert outputs(repo, model, "maps", env={"PATH": f"{prefix}/bin:{repo.env['PATH']}", **env}) == [
        "the data"
    ]


@needs("node", "npm")
@both_kinds
def test_nodes_layers_under_npm_root(repo, model, home, sandbox):
    put(home / ".npmrc", "prefix=~/.npm-global\n//registry.example/:_authToken=NOT-FOR-TRIALS\n")
    of_job = home / ".npm-global/lib/node_modules"
    for name in ("a", "b", "@scope/c"):
        node_package(of_job, name, "job")
    node_package(repo.base / "listed", "d", "listed")
    tarball(repo.root, "b", "setup")
    tarball(repo.root / "skills/zipcode", "a", "trial")
    repo.settings(setup=[f"{NPM_INSTALL} ./b.tgz"])
    under_root, required = outputs(
        repo,
        model,
        'NODE_PATH=$(npm root -g) node -p \'["a", "b", "@scope/c"].map(require).join()\'',
        f'{NPM_INSTALL} $SKILL_DIR/a.tgz; node -p \'["a", "b", "d"].map(require).join()\'',
        args=("--sandbox", sandbox),
        env={"NODE_PATH": str(repo.base / "listed")},
    )
    assert (under_root, required) == ("job,setup,job", "trial,setup,listed")
    assert ["job" in (of_job / name / "index.js").read_text() for name in "ab"] == [True, True]


@both_kinds
def test_import_paths_in_the_checkout_lead_to_the_trials_copy(repo, model, home, sandbox):
    for folder in ("lib", "relative", "editable", "mapped"):
        repo.write(f"{folder}/in_{folder}.py", "SAYS = __file__")
    put(repo.base / "elsewhere/outside.py", "SAYS = 'outside'")
    site = home / f".local/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    put(site / "__editable__.one.pth", f"{repo.root}/editable\n")
    put(site / "__editable___two_finder.py", f"MAPPING = {{'in_mapped': '{repo.root}/mapped/in_mapped'}}")
    found, top = outputs(
        repo,
        model,
        says("outside", "in_lib", "in_relative", "in_editable", "in_mapped"),
        "dirname $(dirname $SKILL_DIR)",
        args=("--sandbox", sandbox),
        env={"PYTHONPATH": f"{repo.root}/lib::relative:{repo.base}/elsewhere"},
    )
    copies = [f"{top}/{name}/in_{name}.py" for name in ("lib", "relative", "editable", "mapped")]
    assert found.split() == ["outside", *copies]


def test_playwright_finds_the_browser_that_the_job_installed(repo, model, home, bwrap):
    pytest.importorskip("playwright")
    where = (
        "python3 -c 'from playwright.sync_api import sync_playwright as s\n"
        "with s() as p: print(p.chromium.executable_path)'"
    )
    browser = Path(in_the_job(repo, where).stdout.strip())
    put(browser, "the browser")
    assert outputs(repo, model, f'cat "$({where})"') == ["the browser"]


def test_the_rest_of_the_jobs_home_stays_hidden(repo, model, home, bwrap):
    for name in (".cache/ms-playwright/b/x", ".local/lib/python3.9/site-packages/x", ".cache/models/x"):
        put(home / name, "SHOWN")
    repo.write("skills/zipcode/evals/note", "NOT-FOR-TRIALS")
    repo.settings(expose=["~/.cache/models"])
    listed = f"{home}:{home}/.cache:{home}/.local:{repo.base}:{repo.root}/skills"
    private, shown, var = outputs(
        repo,
        model,
        f"grep -Rls NOT-FOR-TRIALS {repo.base} /trial; true",
        f"grep -Rls SHOWN {home} | wc -l",
        "ls -d /var/log /var/mail /var/spool 2>/dev/null; true",
        env={"PYTHONPATH": listed, "NODE_PATH": listed, "PLAYWRIGHT_BROWSERS_PATH": f"{home}/.cache"},
    )
    assert (private, shown, var) == ("[no output]", "3", "[no output]")


def test_an_exposed_folder_is_read_only_and_covers_the_runs_own(repo, model, home, bwrap):
    put(home / ".cache/models/small/weights", "weights")
    put(repo.base / "data/table", "table")
    repo.settings(expose=["~/.cache/models", "~/.cache/models/small", str(repo.base / "data"), "~/absent"])
    read = f"cat ~/.cache/models/small/weights {home}/.cache/models/small/weights {repo.base}/data/table"
    write = "touch ~/.cache/models/new 2>/dev/null || echo refused; touch ~/.cache/new"
    model.agent = steps(bash(read), bash(write), bash(f"ls {repo.base}/data/out | wc -l"), "Done.")
    result = repo.cli("run", "--out", repo.base / "data/out")
    assert result.code == 0
    assert model.asked("agent")[-1].results == ["weightsweightstable", "refused\n", "0\n"]
    assert "no such folder as ~/absent" in result.stderr


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ("/", "holds the checkout"),
        ("~/..", "holds the checkout"),
        ("~", "would show all of"),
        ("~/.cache/", "would show all of"),
        ("~/alias", "would show all of"),
        ("~/.ssh/id", "which is private"),
        ("~/logins", "which is private"),
        ("~/../repo/skills", "is in the checkout"),
        ("models", "skillvigil.yml:2"),
    ],
)
def test_expose_refuses_what_is_private(repo, model, home, entry, why):
    (home / "alias").symlink_to(home)
    repo.settings(expose=[entry], skills={"zipcode": {"home_files": {".login": "~/logins/one"}}})
    result = repo.run()
    assert (result.code, model.requests) == (2, [])
    assert why in result.stderr


def test_an_agents_settings_are_never_written_through_an_exposed_folder(repo, home):
    (home / ".agents/skills").mkdir(parents=True)
    repo.settings(
        expose=["~/.agents"], agent="own", agents={"own": {"type": "command", "command": "echo hi"}}
    )
    assert repo.run().verdict[:2] == ("error", "environment")
    assert not list((home / ".agents/skills").iterdir())


PLUGINS = {
    "a manifest": {"kit/.claude-plugin/plugin.json": {"name": "kit"}},
    "a marketplace": {
        ".claude-plugin/marketplace.json": {
            "plugins": [{"source": "./"}, {"source": "./kit"}, {"source": {}}]
        }
    },
}


@pytest.mark.parametrize(
    ("declared_by", "path", "git", "sandbox"),
    [
        ("a manifest", ".", False, "auto"),
        ("a manifest", "kit/skills/zipcode", True, "none"),
        ("a manifest", "kit/skills/zipcode", False, "auto"),
        ("a marketplace", ".", True, "auto"),
        ("a marketplace", "kit/skills/zipcode", False, "none"),
    ],
)
def test_a_plugins_skill_gets_what_its_host_gives(repo, model, declared_by, path, git, sandbox):
    for name, manifest in PLUGINS[declared_by].items():
        repo.write(name, manifest)
    front = "metadata: {requires: {bins: [kit-tool]}}"
    repo.skill(at="kit/skills/zipcode", cases=ANY, front=front, body="Run ${CLAUDE_PLUGIN_ROOT}/scripts/a.sh")
    repo.write("kit/scripts/a.sh", "#!/bin/sh\necho shared", executable=True)
    repo.write("kit/bin/kit-tool", "#!/bin/sh\necho tool", executable=True)
    if git:
        repo.commit()
    by_variables = (
        "${CLAUDE_PLUGIN_ROOT}/scripts/a.sh; $CLAUDE_SKILL_DIR/scripts/run.sh; kit-tool; "
        "touch $CLAUDE_PLUGIN_DATA/state; find $CLAUDE_PLUGIN_ROOT/ -name evals"
    )
    model.agent = steps(
        load(), lambda asked: bash(f"'{asked.results[0].split()[-1]}'"), bash(by_variables), "Done."
    )
    assert repo.run(path, "--sandbox", sandbox).verdict == ("pass", None, 0)
    assert model.asked("agent")[-1].results[1:] == ["shared\n", "shared\n06236\ntool\n"]


def test_setup_starts_at_path_though_the_plugin_around_it_is_copied(repo, model):
    repo.write("kit/.claude-plugin/plugin.json", {"name": "kit"})
    repo.skill(at="kit/skills/zipcode", cases=ANY)
    repo.write(
        "kit/skills/zipcode/skillvigil.yml", {"setup": "cp SKILL.md copy", "defaults": {"workspace": "repo"}}
    )
    assert outputs(repo, model, "ls copy", args=["kit/skills/zipcode"]) == ["copy"]


def test_a_skill_that_no_plugin_lists_has_no_plugin_root(repo, model):
    repo.write(".claude-plugin/marketplace.json", {"plugins": [{"source": "./kit"}]})
    repo.skill(cases=ANY)
    assert outputs(repo, model, "echo ${CLAUDE_PLUGIN_ROOT-unset}") == ["unset"]


def test_a_change_to_a_plugins_script_selects_the_skill_that_names_it(repo):
    repo.write(".claude-plugin/plugin.json", {"name": "kit"})
    repo.skill(body='Run "${CLAUDE_PLUGIN_ROOT}"/scripts/a.sh.')
    repo.skill("other")
    repo.write("scripts/a.sh", "echo one")
    repo.commit()
    repo.write("scripts/a.sh", "echo two")
    assert list(repo.plan("--changed-since", "HEAD")) == ["skills/zipcode"]


def test_the_agent_is_told_its_limit_and_what_it_may_install(repo, model):
    repo.skill(cases=[{"timeout": 77, **ANY[0]}])
    own = {"type": "command", "command": 'echo "$SKILLVIGIL_INSTRUCTIONS"'}
    repo.settings(agent=["builtin", "own"], agents={"own": own})
    model.agent = steps("Done.")
    run = repo.run()
    for told in (model.asked("agent")[0].text, json.dumps(run.everything_written())):
        assert "You have 77 seconds in all. You may install packages into your HOME" in told


def test_an_agent_cli_has_the_plugin_and_the_skills_setup(repo, model):
    use_cli(repo, "claude")
    repo.write(".claude-plugin/plugin.json", {"name": "kit"})
    repo.write("scripts/a.sh", '#!/bin/sh\ncat "$CLAUDE_SKILL_DIR/built"', executable=True)
    repo.skill(cases=[{"checks": [{"type": "output", "contains": "by setup"}]}])
    repo.settings(skills={"zipcode": {"setup": "echo by setup > built"}})
    model.agent = steps(bash("${CLAUDE_PLUGIN_ROOT}/scripts/a.sh"), relay)
    assert repo.run("--agent", "claude").verdict == ("pass", None, 0)
