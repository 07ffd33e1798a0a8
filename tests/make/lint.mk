##@ Linters

C_SOURCES = $(shell find extension -name '*.[ch]')
SCRIPTS = $(shell grep -rlE '^..(/usr/bin/env bash|/bin/(ba)?sh|shellcheck shell=)' .ci ansible tests)
LINTERS = $(ZHEAP_CACHE)/linters/bin

lint: lint-c lint-rust lint-shell lint-python lint-ansible lint-version lint-typescript lint-help ## Every linter

# To clang-tidy the server's headers are system headers, so that their macros raise nothing.
lint-c: deps ## The direction of includes, clang-format, the compiler's warnings and clang-tidy
	@$(NEED) clang
	$(PYTHON) tests/bin/check_imports.py
	@clang-format --dry-run --Werror $(C_SOURCES)
	tests/bin/build-extension
	@printf '%s\n' $(filter %.c,$(C_SOURCES)) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- \
	  -std=gnu11 -D_GNU_SOURCE -DZHEAP_ASSERTIONS -DZHEAP_STOP_POINTS -fno-caret-diagnostics \
	  -Iextension/src -isystem "$$($(PG_CONFIG) --includedir-server)"

lint-rust: ## rustfmt and Clippy
	@$(NEED) compiler rust rust-linters
	cargo fmt --all --check --manifest-path cli/Cargo.toml
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings

lint-version: ## Every part has the same version
	@$(NEED) jq
	tests/dist/version

lint-typescript: ## The code that draws the dashboards
	@$(NEED) drawing
	tests/monitor/draw/build --check

lint-shell: ## ShellCheck
	@$(NEED) shellcheck
	shellcheck --external-sources $(SCRIPTS)

lint-python: ## Ruff and mypy
	@$(NEED) python-linters dashboards
	$(LINTERS)/ruff check .
	$(LINTERS)/ruff format --check ansible tests dashboards
	$(LINTERS)/mypy
	$(LINTERS)/mypy --python-executable $(GENERATOR) dashboards/generator

lint-ansible: collection ## ansible-lint, and mypy for the plugins
	@$(NEED) python-linters
	cd ansible && PATH='$(ANSIBLE_BIN)':"$$PATH" ansible-lint --offline --profile production
	MYPYPATH='$(COLLECTIONS)' $(LINTERS)/mypy \
	  --package ansible_collections.zheap.deploy.plugins

lint-help: ## Every target has its line in `make help`
	tests/bin/list-targets $(MAKEFILE_LIST) > /dev/null
