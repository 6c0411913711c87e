PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PEERS = .tools/peers/bin
CONTROLS = control:reference,control:examples,control:mutant

.PHONY: demo test lint bench test-real-model test-container test-browser test-agents test-install test-chaos test-families \
	test-versions test-workflow test-apis test-repositories

demo: $(VENV)/installed
	$(BIN)/pytest --ubx-models $(CONTROLS) --ubx-teacher builtin --ubx-n 12

test: $(VENV)/installed
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || test -x $(BIN)/pip || \
		{ echo "Python 3.11 or later is needed. Name one: make PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || test -x $(BIN)/pip || \
		{ echo "$(PYTHON) has no ensurepip. On Debian and Ubuntu: sudo apt install python3-venv" >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# The targets below are opt-in: they are slow, or install a real outside component.

test-install: $(VENV)/installed
	$(BIN)/pytest -m heavy tests/heavy/test_install.py

test-chaos: $(VENV)/installed
	$(BIN)/pytest -m heavy tests/heavy/test_chaos.py tests/test_stopping.py tests/docs tests/replies tests/plugin \
		--ignore tests/plugin/test_ci_recipe.py --ignore tests/plugin/test_view_in_browser.py -k "not scheduled_job"

test-real-model: $(VENV)/installed
	tests/heavy/smollm-server.sh install
	$(BIN)/pytest -m heavy tests/heavy/test_real_model.py

# Needs Chromium on the PATH.
test-browser: $(VENV)/installed
	$(BIN)/python -m pip install --quiet playwright
	$(BIN)/pytest -m heavy tests/plugin/test_view_in_browser.py
	$(BIN)/pytest -m heavy tests/heavy/test_html_page.py

# Needs micromamba and bubblewrap. CELLS="oldest newest" chooses cells; TESTS=tests runs the whole suite in each.
test-versions: $(VENV)/installed
	CELLS="$(CELLS)" TESTS="$(TESTS)" $(BIN)/pytest -m heavy -sv --require-programs tests/heavy/test_versions.py

# Runs the GitHub action, and checks it and the job in docs/gate.md with actionlint. Needs micromamba.
test-workflow: $(VENV)/installed
	$(BIN)/pytest -m '' --require-programs tests/plugin/test_ci_recipe.py
	$(BIN)/pytest -m heavy --require-programs tests/plugin/test_watch.py -k scheduled

# Needs root, podman, runc, debootstrap, micromamba and bubblewrap.
test-container: $(VENV)/installed
	tests/heavy/podman-image.sh
	$(BIN)/pytest -m heavy --require-programs tests/sandbox tests/heavy/test_workspace_container.py
	$(BIN)/pytest -m heavy --require-programs tests/search -k container

# Installs five real projects from their source releases into .tools/. Needs git and bubblewrap.
test-repositories: $(VENV)/installed
	$(BIN)/pytest -m heavy --require-programs tests/sources/test_checkout.py tests/plugin/test_repository.py
	PYTHON=$(PYTHON) tests/heavy/install-repositories.sh .tools/repositories
	$(BIN)/python -m benchmarks.repositories .tools/repositories/*/

test-families: $(VENV)/installed
	$(BIN)/pytest -m heavy tests/families tests/javascript tests/pins tests/categories tests/search -k "not container"

bench: $(VENV)/installed .tools/peers/installed
	test -n "$(HUMANEVAL)" || { echo "usage: make bench HUMANEVAL=path/to/HumanEval.jsonl.gz"; exit 2; }
	$(BIN)/python -m benchmarks.speed $(ONLY) --humaneval "$(HUMANEVAL)" --peers $(PEERS)/python $(ARGS)

# Without their model clients, which grading does not use.
.tools/peers/installed:
	test -x $(PEERS)/python || $(PYTHON) -m venv .tools/peers
	$(PEERS)/pip install --quiet --no-deps evalplus==0.3.1
	$(PEERS)/pip install --quiet --no-warn-conflicts human-eval appdirs datasets fire multipledispatch numpy \
		psutil rich tempdir termcolor tqdm tree-sitter tree-sitter-python wget
	touch $@

# Installs Anthropic's and OpenAI's SDKs and LiteLLM into .tools/, and runs them with only loopback. Needs bubblewrap.
test-apis: $(VENV)/installed
	PYTHON=$(BIN)/python tests/heavy/install-api-peers.sh
	tests/heavy/loopback-only.sh $(BIN)/pytest -m heavy tests/heavy/test_api_peers.py

# Installs the five agent CLIs from npm into .tools/, and runs them with only loopback. Needs bubblewrap.
test-agents: $(VENV)/installed
	tests/heavy/install-agent-clis.sh
	tests/heavy/loopback-only.sh $(BIN)/pytest -m heavy tests/heavy/test_agent_clis.py
