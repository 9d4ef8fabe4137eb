"""A provider's rate limit slows a run down, and costs it no case."""

import threading
import time

import pytest
from support.model import Http

PARALLEL = 8
ANSWERS = {"checks": [{"type": "output", "contains": "06236"}]}


class Crowded:
    """An agent's provider that refuses a request while `room` others are in flight."""

    def __init__(self, room, delay=0.03):
        self.room, self.delay = room, delay
        self.refused = 0
        self.crowds = []  # how many were in flight, at each request that was taken
        self._inside = 0
        self._lock = threading.Lock()

    def __call__(self, _asked):
        with self._lock:
            if self._inside >= self.room(len(self.crowds)):
                self.refused += 1
                return Http(429, headers={"retry-after-ms": "20"})
            self._inside += 1
            self.crowds.append(self._inside)
        time.sleep(self.delay)
        with self._lock:
            self._inside -= 1
        return "06236"


def test_concurrency_backs_off_and_recovers(repo, model):
    repo.skill(cases=[ANSWERS] * 140)
    everyone, limited = threading.Barrier(PARALLEL), Crowded(lambda taken: 2 if taken < 40 else PARALLEL)
    met = []

    def agent(asked):
        # Near the end, replies are held until all workers are asking at once.
        if len(limited.crowds) >= 120 and not met:
            everyone.wait(30)
            met.append(True)
        return limited(asked)

    model.agent = agent
    run = repo.run("--parallel", PARALLEL)
    assert [case["status"] for case in run.cases] == ["pass"] * 140
    assert 0 < limited.refused < 40  # eight workers that never slowed down would be refused hundreds of times
    assert met


def test_no_case_waits_behind_later_ones(repo, model):
    repo.skill(cases=[{**ANSWERS, "prompt": f"request {number}"} for number in range(60)])
    limited, answered = Crowded(lambda _: 1), []

    def agent(asked):
        reply = limited(asked)
        answered.extend([int(asked.prompt.split()[1])] * isinstance(reply, str))
        return reply

    model.agent = agent
    assert repo.run("--parallel", PARALLEL).code == 0
    assert max(place - number for place, number in enumerate(answered)) < 3 * PARALLEL


def test_a_wait_that_the_provider_asks_for_holds_back_every_request(repo, model):
    repo.skill(cases=[ANSWERS] * 8)
    together = threading.Barrier(4)

    def agent(asked):
        if len(model.asked("agent")) <= 4:
            if together.wait(30) == 0:
                return Http(429, headers={"Retry-After": "2"})
            time.sleep(1)
        return "06236"

    model.agent = agent
    assert repo.run("--parallel", 4).code == 0
    times = [request.at for request in model.asked("agent")]
    assert min(times[4:]) - max(times[:4]) >= 2


@pytest.mark.parametrize(("retries", "most"), [(0, 1), (1, 12)])
def test_a_request_that_is_always_refused_is_given_up(repo, model, retries, most):
    repo.skill(cases=[{**ANSWERS, "prompt": "too large"}, *[ANSWERS] * 40])
    repo.settings(retries=retries)
    refusal = Http(429, headers={"retry-after-ms": "5"})
    model.agent = lambda asked: refusal if asked.prompt == "too large" else "06236"
    run = repo.run("--parallel", 4)
    assert [(case["status"], case["blame"]) for case in run.cases] == [("error", "agent")] + [
        ("pass", None)
    ] * 40
    assert retries < sum(request.prompt == "too large" for request in model.asked("agent")) <= most
