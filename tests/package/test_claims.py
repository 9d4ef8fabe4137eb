"""What the package says of itself agrees everywhere."""

import ast
import re
import sys
import tomllib
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from support.repo import PROJECT

import skillvigil

FILE = tomllib.loads((PROJECT / "pyproject.toml").read_text())
ABOUT = FILE["project"]
PYTHONS = [text.rpartition(" ")[2] for text in ABOUT["classifiers"] if re.search(r"Python :: 3\.", text)]
PINS = [
    Requirement(line) for line in (PROJECT / "constraints.txt").read_text().splitlines() if line[0] != "#"
]
EXTRAS = ABOUT["optional-dependencies"]
WANTED = [
    *ABOUT["dependencies"],
    *EXTRAS["documents"],
    *EXTRAS["local"],
    *EXTRAS["mcp"],
    *FILE["build-system"]["requires"],
]
BY_NAME = re.compile(
    r"\b(?:pip3? install|pipx (?:install|run|inject)|uvx|uv (?:add|tool (?:install|run))|poetry add)"
    r"(?: +-\S+)* +['\"]?skillvigil(?![\w-]|(?:\[\w+\])? *@)"
)


def pins_on(python, platform="linux"):
    machine = {"python_version": python, "python_full_version": f"{python}.0", "sys_platform": platform}
    return [pin for pin in PINS if not pin.marker or pin.marker.evaluate(machine)]


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize("python", PYTHONS)
def test_the_constraints_pin_each_dependency_to_a_version_that_we_admit(python, platform):
    for wanted in map(Requirement, WANTED):
        found = [p.specifier for p in pins_on(python, platform) if p.name == canonicalize_name(wanted.name)]
        assert len(found) == 1, f"{wanted}: run `make constraints`"
        ((exact,),) = found
        assert exact.operator == "==" and exact.version in wanted.specifier, (
            f"{wanted}: run `make constraints`"
        )


def test_the_constraints_pin_what_those_need_in_turn_and_name_no_host():
    pins = {pin.name: pin for pin in pins_on("{}.{}".format(*sys.version_info), sys.platform)}
    for package in metadata.distributions():
        pin = pins.get(canonicalize_name(package.name))
        if pin and package.version in pin.specifier:  # another version may need other things
            for needed in map(Requirement, package.requires or ()):
                if not needed.marker or needed.marker.evaluate({"extra": ""}):
                    assert canonicalize_name(needed.name) in pins, f"{package.name} needs {needed}"
    assert "://" not in (PROJECT / "constraints.txt").read_text()


def test_every_claimed_python_is_tested_and_the_action_looks_for_it():
    jobs = yaml.safe_load((PROJECT / ".github/workflows/ci.yml").read_text())["jobs"]
    oldest = [
        s["with"]["python-version"] for s in jobs["test"]["steps"] if "setup-python" in s.get("uses", "")
    ]
    others = re.findall(r"test-python-([\d.]+)", str(jobs["versions"]["strategy"]))
    assert oldest + others == PYTHONS
    assert ABOUT["requires-python"] == f">={PYTHONS[0]}"
    assert f"PYTHONS := {' '.join(PYTHONS)}\n" in (PROJECT / "Makefile").read_text()
    assert (
        f"python3.1{{{','.join(v[-1] for v in reversed(PYTHONS))}}}" in (PROJECT / "action.yml").read_text()
    )
    assert f"Python {PYTHONS[0]} to {PYTHONS[-1]}" in (PROJECT / "docs/install.md").read_text()


def test_every_library_that_we_import_is_declared():
    nodes = (node for file in PROJECT.glob("src/**/*.py") for node in ast.walk(ast.parse(file.read_bytes())))
    modules = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module.partition(".")[0])
    makers = {"github": "pygithub", "yaml": "pyyaml", "pydantic_core": "pydantic"}
    makers |= {"PIL": "pillow", "docx": "python-docx", "pptx": "python-pptx"}
    used = {canonicalize_name(makers.get(name, name)) for name in modules - sys.stdlib_module_names}
    # The extra `http` is uv, which installs mitmproxy into an environment of its own. The Action uses pip.
    assert [Requirement(text).name for text in EXTRAS["http"]] == ["uv"]
    assert used - {"skillvigil", "uv", "mitmproxy"} == {
        canonicalize_name(Requirement(text).name) for text in WANTED
    } - {"hatchling"}


def test_nothing_tells_a_user_to_install_by_bare_name(clone):
    """The project is not on PyPI, where the name may be a stranger's."""
    assert BY_NAME.search("pipx install --force 'skillvigil[local]'")
    assert not BY_NAME.search("pipx install 'skillvigil[local] @ git+file:///clone'")
    names = [name for name in clone.git("ls-files").splitlines() if not name.startswith("tests/")]
    assert [name for name in names if BY_NAME.search((clone.root / name).read_text(errors="replace"))] == []


def test_the_public_api_is_what_the_docs_list():
    page = (PROJECT / "docs/python-api.md").read_text()
    assert [name for name in skillvigil.__all__ if not re.search(rf"`(skillvigil\.)?{name}\b", page)] == []
    assert "__version__" in skillvigil.__all__
    assert "private" in page
    assert str(Version(skillvigil.__version__)) == skillvigil.__version__
