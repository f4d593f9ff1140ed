# Each target makes the virtual environment that it needs. ARGS goes to the command that it runs.
PYTHON ?= python3
DEV := .venv-dev/bin

.PHONY: demo test lint bench constraints
.DELETE_ON_ERROR:

demo: .venv/installed
	.venv/bin/earmuff demo $(ARGS)

test: lint
	$(DEV)/pytest --numprocesses 3 --dist loadfile $(ARGS) # many tests wait for real time

lint: .venv-dev/installed
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/mypy --platform win32 --cache-dir .mypy_cache/win32 core device cloud # no POSIX-only call
	$(DEV)/lint-imports --no-logo

bench: .venv-dev/installed
	$(DEV)/python benchmarks/run.py $(ARGS)

.venv/installed: EXTRA := cloud
.venv-dev/installed: EXTRA := dev
.venv/installed .venv-dev/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	@echo "Installing earmuff[$(EXTRA)] into $(@D); this happens once."
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--constraint constraints.txt --editable '.[$(EXTRA)]'
	@touch $@

# Moves every pin but torch's to its newest release. Two have no wheel for Intel Macs.
NOT_INTEL_MAC := sys_platform != 'darwin' or platform_machine != 'x86_64'
constraints:
	$(PYTHON) -m venv --clear .venv-dev
	$(DEV)/python -m pip install --editable '.[dev]' $$(grep '^torch==' constraints.txt)
	$(DEV)/python -m pip freeze --exclude-editable | sed -E -e 's/\+.*//' \
		-e "/^(cryptography|onnxruntime)==/s/$$/; $(NOT_INTEL_MAC)/" > .venv-dev/constraints.txt
	mv .venv-dev/constraints.txt constraints.txt
