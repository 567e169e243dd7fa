PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
# The tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup run test test-all test-models test-frameworks test-oldest lint docs bench

setup: .venv/.installed

.venv/.runnable: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch .venv/.runnable $@

run: .venv/.runnable
	$(BIN)/ctxreplay serve $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

test-all: lint
	$(BIN)/pytest -n 2 --dist loadfile -m ""

test-models: setup
	$(BIN)/python -m pip install --quiet --editable ".[embeddings]" -r tests/models/requirements.txt
	CTXREPLAY_TEST_MODELS=1 $(BIN)/pytest tests/models

test-frameworks: setup
	$(BIN)/python -m pip install --quiet -r tests/frameworks/requirements.txt
	CTXREPLAY_TEST_FRAMEWORKS=1 $(BIN)/pytest tests/frameworks

# An override, not a constraint: some of the test tools ask for newer versions than they need.
# Two tests are left out. In openai 1, the async streaming helper refuses a tool that is not
# strict, and there is no type for compaction.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet "uv>=0.13,<0.14"
	$(OLDEST)/bin/uv pip compile --python $(OLDEST) --resolution lowest-direct pyproject.toml > $(OLDEST)/pins.txt
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --overrides $(OLDEST)/pins.txt --editable ".[dev]"
	$(OLDEST)/bin/pytest -n 2 --dist loadfile --ignore tests/browser $(ARGS) \
		--deselect "tests/proxy/test_clients.py::test_thirty_tool_calls_are_one_session_with_what_the_upstream_got[chat-True-True]" \
		--deselect tests/trimmers/test_products.py::test_the_pasted_fields_are_what_the_sdks_take

docs: setup
	$(BIN)/python -m ctxreplay.policies.reference > docs/strategies.md
	$(BIN)/python -m benchmarks.screenshots docs/images

bench: setup
	$(BIN)/python -m benchmarks.speed
