PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest

# Between them, these use every library that fitwright depends on.
LOWEST_TESTS := \
	tests/cli/test_commands.py::test_run_leaves_the_folder_and_summary_that_scripts_rely_on \
	tests/cli/test_commands.py::test_predict_and_evaluate_agree_with_python_and_scikit_learn \
	tests/cli/test_commands.py::test_report_and_export_write_their_files \
	tests/cli/test_commands.py::test_tensorboards_own_program_reads_a_run \
	tests/cli/test_process.py::test_the_cache_stores_again_after_a_kill_left_half_an_entry \
	tests/cli/test_process.py::test_workers_times_threads_fits_a_quota_of_2_on_96_cores \
	tests/io/test_read.py::test_every_form_reads_as_the_clean_file_in_training_and_prediction \
	tests/io/test_write.py \
	tests/model/test_later_formats.py \
	tests/learners/network/test_cluster.py::test_a_killed_run_leaves_no_rows_on_the_cluster_and_another_keeps_its_own \
	tests/selection/test_methods.py::test_bayesian_proposals_follow_from_the_seed_and_do_not_repeat \
	tests/modalities/test_files.py \
	tests/test_estimators.py::test_a_frames_columns_are_matched_by_name \
	tests/columns/test_schema.py

.PHONY: demo test test-lowest lint

demo: .venv/core
	$(BIN)/python examples/demo_table.py runs/breast_cancer.csv
	$(BIN)/fitwright run runs/breast_cancer.csv --target diagnosis

test: .venv/dev
	$(BIN)/pytest -q -n 2

test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -q $(LOWEST_TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

# The lowest version that pyproject.toml allows of each direct dependency. pip cannot choose those.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install -q uv
	$(LOWEST)/bin/uv pip install -q -p $(LOWEST) --resolution lowest-direct -e ".[onnx,cluster]"
	$(LOWEST)/bin/uv pip freeze -q -p $(LOWEST) --exclude-editable > $(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install -q -p $(LOWEST) --constraint $(LOWEST)/versions.txt \
		hypothesis pandas pyarrow pytest xlsxwriter
	touch $@
