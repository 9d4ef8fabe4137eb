PYTHON ?= python3
BIN := .venv/bin
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: test lint demo sandbox docs bench

test: .venv/.dev sandbox lint
	$(BIN)/pytest -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The run exits 1, since one example has a bug. expect.py decides whether it showed what it should.
demo: .venv/.local sandbox
	@rm -rf .skillvigil/demo
	env -u WEBHOOK_SIGNING_SECRET $(BIN)/skillvigil run examples/demo --model local --out .skillvigil/demo || [ $$? = 1 ]
	@$(BIN)/python examples/demo/expect.py .skillvigil/demo

# Takes PROVIDERS, CASE_GLOB, MAX_PARALLEL and CASE_TIMEOUT_SEC; ARGS holds further flags.
.PHONY: install-benchmark
install-benchmark: .venv/.dev sandbox
	$(BIN)/skillvigil run examples/install-benchmark $(ARGS)

bench: .venv/.dev sandbox
	$(BIN)/python benchmarks/speed/run.py

.PHONY: scale peers
scale: .venv/.dev sandbox
	$(BIN)/python benchmarks/speed/scale.py

# With loopback alone: promptfoo reports to its makers even when its telemetry is off.
peers: .venv/.dev sandbox $(addprefix .tools/peers/,agent-skills-eval@0.1.1 promptfoo@0.126.0 skill-lens@0.25.0)
	bwrap --dev-bind / / --unshare-net $(BIN)/python benchmarks/speed/run.py --peers

.tools/peers/%: | .tools/node/bin/node
	scripts/get-peer.sh $*
	@touch $@

rot: .venv/.dev sandbox
	$(BIN)/python benchmarks/rot/run.py
.PHONY: rot

docs: .venv/.dev
	$(BIN)/python scripts/reference.py > docs/reference.md

sandbox:
	@scripts/get-bubblewrap.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra: .venv/.dev, .venv/.local
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

# act, actionlint and zizmor. The Action installs itself from the wheels, so act needs no network.
.PHONY: workflow-tools test-workflows
workflow-tools: .tools/workflow/bin/act .tools/wheels/.complete

.tools/workflow/bin/act:
	scripts/get-workflow-tools.sh

.tools/wheels/.complete: pyproject.toml | $(BIN)/python
	$(BIN)/pip wheel --quiet --wheel-dir $(@D) hatchling .
	@rm $(@D)/skillvigil-*.whl && touch $@

# With the longer scenarios, which `make test` skips.
test-workflows: .venv/.dev sandbox emulate workflow-tools
	SKILLVIGIL_ALL_SCENARIOS=1 $(BIN)/pytest tests/action

# The independent GitHub API. Tests that need it are skipped until it is installed.
.PHONY: emulate
emulate: .tools/emulate/node_modules/emulate

.tools/node/bin/node:
	scripts/get-emulate.sh node

.tools/emulate/node_modules/emulate: | .tools/node/bin/node
	scripts/get-emulate.sh emulate

# The real agent CLIs, at the versions that their adapters pin. Without them, their tests skip.
.PHONY: agents test-agents
agents: .tools/agents/codex .tools/agents/claude

# `make test` holds only codex and claude to the conformance suite.
test-agents: sandbox agents .tools/agents/gemini .tools/agents/opencode .tools/agents/copilot
	TEST_AGENTS="codex claude gemini opencode copilot" $(BIN)/pytest tests/agents \
		tests/consent/test_with_clis.py tests/consent/test_benchmark.py

.tools/agents/%: src/skillvigil/agents/%.py | .venv/.dev
	npm install --silent --no-audit --no-fund --prefix $@ \
		"$$($(BIN)/python -c 'from skillvigil.agents import PACKAGES; print(PACKAGES["$*"].pinned)')"
	@touch $@
