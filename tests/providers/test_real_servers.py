"""`run` and `doctor` against Ollama, llama.cpp and a LiteLLM gateway. `make test-providers` runs these.

The first two serve a model that is too small to use tools or to judge, which `doctor` must then say.
"""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from support.doctor import about_models, levels
from support.providers import Azure, DeepSeek, OpenAi
from support.repo import KEY, PROJECT, wait_until

WEIGHTS = os.environ.get("TEST_GGUF")
OLLAMA = PROJECT / ".tools/ollama/bin/ollama"
CONTEXT = 2048
OPENER = build_opener(ProxyHandler({}))
ANSWERS = {"checks": [{"type": "regex", "pattern": r"\w"}]}
# llama.cpp's server, from the `local` extra's wheel, which is several times faster than conda-forge's build.
LLAMA_SERVER = """import signal, sys, xllamacpp
params = xllamacpp.CommonParams()
params.model.path, params.hostnames, params.api_keys = sys.argv[1], ["127.0.0.1"], [sys.argv[2]]
params.port, params.n_ctx = map(int, sys.argv[3:])
params.n_parallel, params.n_predict, params.sampling.temp = 1, 24, 0
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
signal.pause()
"""

pytestmark = pytest.mark.skipif(not WEIGHTS, reason="make test-providers")


class Server:
    """A server program on a free port of loopback, with a home folder of its own."""

    def __init__(self, home, stack):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.home, self._stack = home, stack
        self.env = {"PATH": os.defpath, "HOME": str(home)}

    def start(self, command, ready):
        log = self._stack.enter_context((self.home / "log").open("w"))
        process = subprocess.Popen([*map(str, command)], cwd=self.home, env=self.env, stdout=log, stderr=log)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)

        def answers():
            assert process.poll() is None, (self.home / "log").read_text()
            with suppress(OSError), OPENER.open(self.url + ready, timeout=30):
                return True

        wait_until(answers, limit=900)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda: Server(tmp_path_factory.mktemp("server"), stack)


def use(repo, url, model, **settings):
    del repo.env["OPENAI_BASE_URL"]
    patient = {"timeout": 0, "request_timeout": 1500, "confirm": 0, "parallel": 1}
    repo.settings(base_url=url, model=model, judge_model=model, **patient | settings)


@pytest.fixture(scope="module")
def ollama(server):
    ollama = server()
    ollama.env |= {"OLLAMA_HOST": ollama.url, "OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "OLLAMA_NO_CLOUD": "1"}
    ollama.start([OLLAMA, "serve"], "/api/version")
    turns = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    turns += "<|im_start|>assistant\n"
    for name, template in (("plain", turns), ("with-tools", "{{ range .Tools }}{{ . }}\n{{ end }}" + turns)):
        options = "PARAMETER num_predict 24\nPARAMETER num_thread 1\nPARAMETER temperature 0\n"
        (ollama.home / name).write_text(f'FROM {WEIGHTS}\nTEMPLATE """{template}"""\n{options}')
        command = [OLLAMA, "create", name, "-f", name]
        subprocess.run(command, cwd=ollama.home, env=ollama.env, check=True, capture_output=True)
    return f"{ollama.url}/v1"


def test_doctor_on_ollama(repo, ollama):
    use(repo, ollama, "plain")
    doctor = repo.cli("doctor", timeout=3000)
    found = about_models(doctor)
    assert levels(doctor) == {"model": "ok", "picture": "note"} | dict.fromkeys(
        ("tools", "verdict", "context"), "FAIL"
    )
    assert "does not support tools" in found["tools"]
    assert f"does not fit Ollama's context of {CONTEXT:,} tokens" in found["context"]


def test_a_run_notices_what_ollama_cuts(repo, ollama):
    # Ollama then lists the weights under the other model's name.
    OPENER.open(ollama.replace("/v1", "/api/generate"), b'{"model": "plain"}', timeout=900).close()
    use(repo, ollama, "with-tools")
    question = "What is the capital of France? Answer in one word."
    long = " ".join(f"Line {number} is filler." for number in range(400))
    repo.skill(cases=[{**ANSWERS, "prompt": prompt} for prompt in (question, f"{long} {question}")])

    short, cut = repo.run(timeout=3000).cases

    assert short["trials"][0]["usage"]["input_tokens"] > 100 and "Ollama's context" not in short["reason"]
    assert (cut["status"], cut["blame"]) == ("error", "agent")
    assert f"does not fit Ollama's context of {CONTEXT:,} tokens" in cut["reason"]


def test_doctor_and_a_run_on_llama_cpp(repo, server):
    llama = server()
    llama.start([sys.executable, "-c", LLAMA_SERVER, WEIGHTS, KEY, llama.port, CONTEXT], "/health")
    use(repo, f"{llama.url}/v1", "small")
    repo.skill(cases=[{**ANSWERS, "prompt": "word " * 3000}])

    doctor, run = repo.cli("doctor", timeout=3000), repo.run(timeout=3000)

    found = about_models(doctor)
    assert levels(doctor) == {"model": "ok", "picture": "note"} | dict.fromkeys(
        ("tools", "verdict", "context"), "FAIL"
    )
    assert "HTTP 500" in found["picture"] and "cannot take a request of 15,000 tokens" in found["context"]
    assert run.verdict == ("error", "agent", 3) and "context size" in run.case["reason"]


@pytest.fixture(scope="module")
def gateway(server):
    """LiteLLM's own code for three providers, each pointed at that provider's stand-in."""
    behind = {"openai/gpt-5.6": OpenAi(), "azure/scripted": Azure(), "deepseek/deepseek-reasoner": DeepSeek()}
    routes = [
        {
            "model_name": name.partition("/")[0],
            "litellm_params": {"model": name, "api_key": KEY, "api_base": provider.url},
        }
        for name, provider in behind.items()
    ]
    routes[1]["litellm_params"] |= {"api_base": behind["azure/scripted"].host, "api_version": "v1"}
    general = {"master_key": "sk-gateway-0123456789", "forward_client_headers_to_llm_api": True}
    config = {
        "model_list": routes,
        "general_settings": general,
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
    }
    litellm = server()
    (litellm.home / "config.yaml").write_text(yaml.safe_dump(config))
    litellm.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    options = ["--config", "config.yaml", "--host", "127.0.0.1", "--port", litellm.port]
    litellm.start([PROJECT / ".tools/litellm/bin/litellm", *options], "/health/liveliness")
    yield f"{litellm.url}/v1"
    for provider in behind.values():
        provider.close()


@pytest.mark.parametrize("name", ["openai", "azure", "deepseek"])
def test_doctor_and_a_run_through_litellm(repo, gateway, name):
    use(repo, gateway, name, headers={"x-litellm-api-key": "Bearer ${GATEWAY_KEY}"})
    repo.env |= {"GATEWAY_KEY": "sk-gateway-0123456789", "OPENAI_API_KEY": None}
    repo.skill(cases=[{"expect": "It says 06236.", "replies": ["Again, please."]}])

    run, doctor = repo.run(), repo.cli("doctor")

    assert run.verdict == ("pass", None, 0), run.stdout
    assert {**levels(doctor), "picture": "ok"} == dict.fromkeys(levels(doctor), "ok"), doctor.stdout
    assert (len(levels(doctor)), levels(doctor)["picture"]) == (5, "note" if name == "deepseek" else "ok")
