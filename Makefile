.PHONY: check lint test test-versions browser lowest installs demo modularity bench fuzz pins

check: lint test browser

lint:
	uv run ruff format --check
	uv run ruff check
	uv run mypy
	uv run lint-imports

test:
	uv run pytest -n auto

# The tests whose result can differ with the version of Python or of a dependency.
# Digests hash source text and msgspec's bytes, and stored files must open everywhere.
BY_VERSION = tests/kernel tests/compatibility
# Float sums changed in Python 3.12, and numpy draws the resamples.
BY_VERSION += tests/frontier/test_bootstrap.py tests/frontier/test_bounds.py tests/render/test_frontier_reports.py
# Starting processes, signals and file locks.
BY_VERSION += tests/adapters/test_shared_reads.py::test_pieces_give_the_same_report
BY_VERSION += tests/adapters/test_shared_reads.py::test_spawned_workers_decide_a_study_as_one_process_does
BY_VERSION += tests/hardening/test_cancelling.py::test_workers_end_before_their_scratch_folder_is_removed
BY_VERSION += tests/hardening/test_file_systems.py
# Times and zones, and the standard library's CSV, XML and argparse.
BY_VERSION += tests/api/test_periods.py tests/adapters/test_durations.py tests/adapters/test_csv_forms.py
BY_VERSION += tests/cli/test_label_command.py tests/cli/test_evaluate_command.py
# The limit on recursion changed in Python 3.12, and zstd joined the standard library in 3.14.
BY_VERSION += tests/hardening/test_limits.py::test_a_value_that_decodes_but_is_too_deep_to_walk_gives_no_traceback
BY_VERSION += tests/hardening/test_limits.py::test_a_transcript_line_nested_too_deep_is_a_gap
BY_VERSION += tests/hardening/test_limits.py::test_an_archive_member_that_understates_its_size
BY_VERSION += tests/adapters/test_file_access.py tests/adapters/test_results_inspect.py
# The readers' libraries: protobuf, python-calamine, pyarrow, Dask and data frames.
BY_VERSION += tests/adapters/test_otel_encodings.py tests/adapters/test_workbooks.py
BY_VERSION += tests/api/test_parquet.py tests/api/test_functions.py
# genai-prices, cryptography, jinja2, rich, and a smoke test of Textual.
BY_VERSION += tests/cli/test_list_prices.py tests/api/test_signing.py tests/render/test_pages.py tests/cli/test_terminal_tables.py
BY_VERSION += tests/tui/test_tui_browsing.py::test_enter_leads_from_a_breach_to_its_task_and_its_events
BY_VERSION += tests/tui/test_tui_labelling.py::test_the_decision_follows_the_labels
# These are slow, and add nothing on another version.
BY_VERSION += --deselect tests/kernel/test_kernel_sampling.py::test_a_whole_decision_is_rarely_wrong
BY_VERSION += --deselect tests/api/test_parquet.py::test_a_cluster_whose_last_worker_leaves
BY_VERSION += --deselect tests/render/test_pages.py::test_a_hundred_thousand_tasks
test-versions:
	uv run pytest -n auto $(BY_VERSION)

# Open the HTML pages in the chromium on PATH. Without one these tests skip, unless CI is set.
browser:
	uv run pytest -rs -m browser tests/render/test_pages_in_a_browser.py

# Run the tests of BY_VERSION with the lowest version of each dependency that pyproject.toml allows. It needs the package index.
# --no-config leaves out the exact pins. `TESTS=tests` runs all but the pinned pictures, since each Textual draws its own.
LOWEST = out/lowest
INSTALL_LOWEST = uv pip install --quiet --no-config --python $(LOWEST)
TESTS = -n auto $(BY_VERSION)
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
