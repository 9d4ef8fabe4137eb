PYTHON ?= python3
BIN := .venv/bin
GET_WHEELS := download --quiet --dest .tools/wheels --constraint constraints.txt build hatchling '.[documents,mcp]'
export PATH := $(PATH):$(CURDIR)/.tools/bin
# Container images often set it. Every CLI call and every sandbox would then compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: check test test-all lint demo sandbox docs bench

# Without the tests in tests/slow.txt, which would take CI past 15 minutes.
test: export SKILLVIGIL_SKIP_SLOW = 1
test test-all: .venv/.dev sandbox mitmproxy lint .tools/wheels/.complete
	$(BIN)/pytest -n auto

# The quick loop. tests/conftest.py lists the fast tests.
check: lint
	$(BIN)/pytest -q -n auto -m fast

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The run exits 1, since one example has a bug. expect.py decides whether it showed what it should.
demo: .venv/.local .venv/.http sandbox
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

.PHONY: rot-changes mocked-skills
rot-changes: sandbox mitmproxy
	$(BIN)/python benchmarks/rot/changes.py $(ARGS)

# CLONE is a clone of NomaDamas/k-skill.
mocked-skills: sandbox mitmproxy
	$(BIN)/python benchmarks/mocked_skills/run.py $(CLONE) $(ARGS)

# ARGS takes the flags of the script, such as --only SKILL.
.PHONY: verdicts
verdicts: .venv/.dev sandbox
	$(BIN)/python benchmarks/verdicts/run.py $(ARGS)

# CLONES is a folder of clones of the public repositories. ARGS takes flags such as --set tuning.
.PHONY: real-faults
real-faults: .venv/.dev sandbox
	$(BIN)/python benchmarks/real_faults/run.py $(CLONES) $(ARGS)

docs: .venv/.dev
	$(BIN)/python scripts/reference.py > docs/reference.md
	for name in settings cases results; do $(BIN)/skillvigil schema $$name > schemas/$$name.schema.json; done

sandbox:
	@scripts/get-bubblewrap.sh

# Into the user's cache folder, as a run with mocks would on first need.
.PHONY: mitmproxy
mitmproxy: .venv/.dev
	@$(BIN)/python -m skillvigil.sandbox.network.mitm_install

# With the agent CLIs and the examples, which `make test` skips. Skills use httpx, and we use httpx2.
.PHONY: test-network
test-network: sandbox mitmproxy agents
	$(BIN)/pip install --quiet httpx
	SKILLVIGIL_ALL_SCENARIOS=1 $(BIN)/pytest tests/network

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra: .venv/.dev, .venv/.local. Each comes with `documents`.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*,documents]'
	@touch $@

# act, actionlint, zizmor and Git LFS. The Action installs itself from the wheels, so act needs no network.
.PHONY: workflow-tools test-workflows
workflow-tools: .tools/workflow/bin/act .tools/wheels/.complete

.tools/workflow/bin/act:
	scripts/get-workflow-tools.sh

.tools/wheels/.complete: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip $(GET_WHEELS)
	@touch $@

# With the longer scenarios, which `make test` skips.
test-workflows: .venv/.dev sandbox emulate workflow-tools
	SKILLVIGIL_ALL_SCENARIOS=1 $(BIN)/pytest tests/action

# The tests of report.html skip without Chromium, and its accessibility tests without axe-core.
.PHONY: chromium firefox axe test-browsers screenshot
chromium firefox:
	@scripts/get-browser.sh $@

axe: .tools/axe/node_modules/axe-core

.tools/axe/node_modules/axe-core:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/axe axe-core@4.14.1

# Playwright 1.65 and later send a command that Firefox 157 does not know yet.
.tools/playwright/playwright: | $(BIN)/python
	$(BIN)/pip install --quiet --target .tools/playwright playwright==1.64.1

# `make test` uses only Chromium. ARGS goes to pytest.
test-browsers: .venv/.dev sandbox chromium firefox axe .tools/playwright/playwright
	PYTHONPATH=.tools/playwright TEST_BROWSERS="chromium firefox" $(BIN)/pytest tests/html $(ARGS)

# Of the run that `make demo` left, or of RUN=folder.
RUN ?= .skillvigil/demo
screenshot: .venv/.dev chromium
	@[ -d $(RUN) ] || $(MAKE) demo
	$(BIN)/python scripts/screenshot.py $(RUN) docs/report.png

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

# With every agent CLI, a server from npm, and the ways in which a server fails, which `make test` skips.
.PHONY: test-mcp
test-mcp: .venv/.dev sandbox .tools/mcp/node_modules agents $(addprefix .tools/agents/,gemini opencode copilot)
	SKILLVIGIL_ALL_MCP=1 TEST_AGENTS="codex claude gemini opencode copilot" $(BIN)/pytest tests/mcp_servers $(ARGS)

.tools/mcp/node_modules:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/mcp @modelcontextprotocol/server-filesystem@2026.8.31

# The sdist, and the wheel built from it.
.PHONY: dist constraints test-pythons test-floors
dist: | $(BIN)/python
	rm -rf dist
	$(BIN)/pip install --quiet 'build>=1.2'
	$(BIN)/python -m build

# With the longer scenarios, which `make test` skips.
.PHONY: editor-tools test-package
test-package: .venv/.dev sandbox emulate workflow-tools editor-tools
	SKILLVIGIL_ALL_SCENARIOS=1 $(BIN)/pytest tests/package

# zsh, fish and the YAML language server. Without them, their tests skip.
editor-tools: .tools/shells/bin/fish .tools/editor/node_modules/yaml-language-server

.tools/shells/bin/fish:
	scripts/get-shells.sh

.tools/editor/node_modules/yaml-language-server:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/editor yaml-language-server@1.25.0

UV := .tools/uv/bin/uv
$(UV): | $(BIN)/python
	$(BIN)/pip install --quiet --target .tools/uv uv==0.13.15

# What the Action installs, and builds itself with: the newest versions, for every Python that we claim.
constraints: $(UV)
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' | \
		$(UV) pip compile pyproject.toml - --extra documents --extra local --extra mcp --universal --python-version $(firstword $(PYTHONS)) \
		--only-binary :all: --upgrade --quiet --no-annotate --custom-compile-command 'make constraints' -o constraints.txt

# uv takes each Python from PATH, or downloads it. ARGS goes to pytest.
PYTHONS := 3.11 3.12 3.13 3.14 3.15
test-pythons: $(PYTHONS:%=test-python-%)

# Not editable: in a trial, which cannot see the checkout, Python 3.15 would warn of its path.
test-python-%: $(UV) sandbox .tools/wheels/.complete
	$(UV) venv --quiet --clear --seed --python $* .venvs/$*
	$(UV) pip install --quiet --python .venvs/$* --constraint constraints.txt --reinstall-package skillvigil '.[dev]'
	.venvs/$*/bin/pip $(GET_WHEELS)
	.venvs/$*/bin/pytest $(or $(ARGS),-n auto)

# The lowest versions that pyproject.toml admits. The `local` extra comes second, since it lifts others.
test-floors: $(UV) sandbox .tools/wheels/.complete
	$(UV) venv --quiet --clear --seed --python $(firstword $(PYTHONS)) .venvs/floors
	$(UV) pip install --python .venvs/floors --resolution lowest-direct --editable '.[documents]'
	$(UV) pip install --quiet --python .venvs/floors --editable '.[dev]'
	.venvs/floors/bin/pytest $(or $(ARGS),-n auto)
	$(UV) pip install --python .venvs/floors --resolution lowest-direct --editable '.[local]'
	.venvs/floors/bin/pytest tests/embedded_model

# With the limits whose inputs take minutes to make or to read, which `make test` skips.
.PHONY: test-limits fuzz
test-limits: .venv/.dev sandbox
	SKILLVIGIL_ALL_LIMITS=1 $(BIN)/pytest tests/limits

# ARGS takes the names of targets, and --seconds N.
fuzz: .venv/.fuzz
	nice $(BIN)/python fuzz/run.py $(ARGS)

# The counts of docs/limits.md, measured afresh.
.PHONY: forms
forms: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m input_files

# Every provider's stand-in, and real servers, with loopback alone. ARGS goes to pytest.
.PHONY: test-providers
test-providers: .venv/.dev .venv/.local sandbox agents .tools/agents/opencode .tools/ollama/bin/ollama .tools/litellm/bin/litellm
	gguf=$$($(BIN)/python -c 'from skillvigil.llm.local.weights import find; print(find("HuggingFaceTB/SmolLM2-135M-Instruct"))') && \
		TEST_GGUF=$$gguf SKILLVIGIL_ALL_SCENARIOS=1 bwrap --dev-bind / / --unshare-net $(BIN)/pytest tests/providers $(ARGS)

.tools/ollama/bin/ollama:
	scripts/get-ollama.sh

.tools/litellm/bin/litellm:
	$(PYTHON) -m venv .tools/litellm
	.tools/litellm/bin/pip install --quiet --no-compile 'litellm[proxy]==1.108.22'
