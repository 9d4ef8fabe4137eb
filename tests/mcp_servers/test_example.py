import shutil

import pytest
from support.mcp import slow
from support.model import Call, load, steps
from support.repo import PROJECT


def follows_the_skill(asked):
    item = "coffee" if "coffee" in asked.prompt else "tea"
    is_low = asked.results[1:] and int(asked.results[1].split()[0]) < 10
    post = [Call("mcp__chat__post", {"channel": "buying", "text": f"Reorder {item}."})] if is_low else []
    return steps(load(), Call("mcp__stock__count", {"item": item}), *post, lambda _: asked.results[1])(asked)


@pytest.mark.parametrize(("stock", "code"), [("3", 0), pytest.param("30", 1, marks=slow)])
def test_the_example(repo, model, stock, code):
    server = shutil.copytree(PROJECT / "examples/mcp", repo.root / "examples/mcp") / "server.py"
    server.write_text(server.read_text().replace('"coffee": 3', f'"coffee": {stock}'))
    model.agent = follows_the_skill

    run = repo.run("examples/mcp", "--confirm", "0")

    assert run.code == code, run.stdout
    assert [case["status"] for case in run.cases] == ["fail" if code else "pass", "pass"]
