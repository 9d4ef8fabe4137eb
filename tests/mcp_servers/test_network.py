"""A local server is held to the skill's `network`, and an agent CLI still reaches its tools."""

import os

import pytest
from support.clis import use_cli
from support.mcp import LOCAL, SHIPPED, call, plugin, slow, tracker
from support.model import Http, load, relay, steps

pytestmark = slow
CLIS = os.environ.get("TEST_AGENTS", "codex claude").split()
OUTPUT = [{"type": "output", "contains": "06236"}]


@pytest.fixture
def visits(model):
    """The paths that a service on this machine was asked for."""
    paths = []
    model.page = lambda path: paths.append(path) or Http(200, "06236")
    return paths


@pytest.mark.parametrize("agent", ["builtin", *CLIS])
def test_a_closed_trial_has_its_servers_but_they_reach_no_host(repo, model, visits, agent, bwrap):
    tracker(repo, {"issues": LOCAL}, settings={"network": "none"})
    model.agent = steps(load(), call("fetch", model.url), call("create"), relay)

    run = repo.run("--agent", use_cli(repo, agent))

    assert run.verdict == ("pass", None, 0), run.stdout
    assert not visits


def test_a_server_reaches_an_allowed_host_and_that_is_listed(repo, model, remote, visits, bwrap):
    servers = {"issues": LOCAL, "wiki": {"url": remote.url}}
    tracker(repo, servers, OUTPUT, settings={"network": {"allow": "localhost"}})
    model.agent = steps(load(), call("fetch", model.url), relay)

    run = repo.run()

    assert run.verdict == ("pass", None, 0), run.stdout
    assert visits == ["/v1"]
    hosts = {entry["host"] for entry in run.case["trials"][0]["hosts"]}
    assert hosts == {url.split("/")[2] for url in (model.url, remote.url)}


def test_a_host_that_a_server_is_refused_is_the_case_s_error(repo, model, bwrap):
    plugin(repo, {"issues": SHIPPED}, checks=OUTPUT, settings={"network": "none"})
    model.agent = steps(load(), call("fetch", "http://issues.example/"), relay)

    run = repo.run()

    assert run.verdict == ("error", "case", 3), run.stdout
    assert "`network: none` refused issues.example:80" in run.case["reason"]
