.PHONY: check lint test browser lowest installs demo modularity bench fuzz pins

check: lint test browser

lint:
	uv run ruff format --check
	uv run ruff check
	uv run mypy
	uv run lint-imports

test:
	uv run pytest -n auto

# Open the HTML pages in the chromium on PATH. Without one these tests skip, unless CI is set.
browser:
	uv run pytest -rs -m browser tests/render/test_pages_in_a_browser.py

# Test with the lowest version of each dependency that pyproject.toml allows. It needs the package index.
# --no-config leaves out the exact pins. The pinned pictures are left out too, since each Textual draws its own.
LOWEST = out/lowest
INSTALL_LOWEST = uv pip install --quiet --no-config --python $(LOWEST)
TESTS = -n auto
lowest:
	uv venv --quiet --clear --python 3.11 $(LOWEST)
	$(INSTALL_LOWEST) --resolution lowest-direct --all-extras --requirements pyproject.toml
	uv pip freeze --python $(LOWEST) > $(LOWEST)/versions.txt
	$(INSTALL_LOWEST) --constraints $(LOWEST)/versions.txt --group dev --editable .
	PATH="$(abspath $(LOWEST))/bin:$$PATH" pytest --ignore tests/tui/test_tui_screens.py $(TESTS)

# Build and install in every documented way. It needs the package index.
installs:
	uv run pytest -n auto -m install tests/project/test_installs.py

demo:
	uv run agent-economics evaluate examples/support

modularity:
	uv run python examples/modularity.py

bench:
	uv run python benchmarks/run.py

# Fuzz each reader for so many seconds. Faults are kept in out/fuzz/.
SECONDS_EACH = 20
fuzz:
	uv run --with atheris python fuzz/run.py $(SECONDS_EACH) $(READERS)

# Move every dependency to its newest allowed version, and record the exact versions in pyproject.toml.
pins:
	sed '/^constraint-dependencies/,$$d' pyproject.toml > pyproject.new && mv pyproject.new pyproject.toml
	uv lock --upgrade
	uv export -q --all-packages --all-groups --no-hashes --no-emit-workspace --no-header --no-annotate > pins.new
	{ echo 'constraint-dependencies = ['; sed 's/.*/    "&",/' pins.new; echo ']'; } >> pyproject.toml
	rm pins.new
