# Builds and tests zheap against throwaway servers, and installs the tools that this takes.
# See docs/testing.md. To install the extension itself: make -C extension install

PG ?= 15
ifeq ($(filter $(PG),15 16 17 18),)
$(error PG must be 15, 16, 17 or 18, not '$(PG)')
endif

# Root's home is closed to the user that the servers run as.
ifeq ($(shell id -u),0)
ZHEAP_CACHE ?= /var/cache/zheap
else
ZHEAP_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/zheap
endif

ifdef PG_CONFIG
SERVER =
else ifeq ($(PG),15)
SERVER = debian-15
PG_CONFIG = /usr/lib/postgresql/15/bin/pg_config
else
SERVER = conda-$(PG)
PG_CONFIG = $(ZHEAP_CACHE)/pg$(PG)/bin/pg_config
endif

# Debian's own Python, which sees Debian's psycopg2.
PYTHON ?= /usr/bin/python3
CARGO_TARGET_DIR ?= $(CURDIR)/build/cargo
export PG_CONFIG PYTHON ZHEAP_CACHE CARGO_TARGET_DIR
export PYTHONDONTWRITEBYTECODE = 1

NEED = tests/bin/install-deps
WITH_SERVER = tests/bin/with-server
CARGO_FLAGS = --locked --manifest-path cli/Cargo.toml
ZHEAPCTL = $(CARGO_TARGET_DIR)/debug/zheapctl

# Adds settings for with-server; the caller's come last, and so win.
settings = ZHEAP_SETTINGS="$(1);$$ZHEAP_SETTINGS"

# Two parts at once would compete for the package manager, and skew each other's figures.
.NOTPARALLEL:

.PHONY: all deps extension cli demo demo-top clean
all: extension cli

deps:
	@$(NEED) compiler $(SERVER)

extension: deps
	tests/bin/build-extension

cli:
	@$(NEED) compiler rust
	cargo build $(CARGO_FLAGS)

demo: deps cli
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_SERVER) tests/demo/run

demo-top: deps cli
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_SERVER) tests/demo/run --top

clean:
	rm -rf build

# Packages, in build/dist/. See docs/installing.md.

.PHONY: dist accept-dist
dist:
	@$(NEED) compiler rust jq debhelper $(if $(wildcard /usr/include/postgresql/*/server),,debian-15)
	cargo build $(CARGO_FLAGS) --release
	tests/dist/build '$(CARGO_TARGET_DIR)/release/zheapctl'

accept-dist:
	@$(NEED) debian-15
	@$(MAKE) --no-print-directory dist
	tests/dist/accept

# Tests

AM ?= zheap
SEED ?= 1
CLIENTS ?= 8
DURATION ?= 30
ROUNDS ?= 50
PGXS_TESTS = $(WITH_SERVER) $(MAKE) --no-print-directory -C tests
DEFAULT_AM = default_table_access_method = $(AM)
PARTS = regress isolation tap cli lockstep differential durability damage dashboards monitor ansible

.PHONY: test $(PARTS:%=test-%) test-damage-long test-differential-long
test: $(PARTS:%=test-%)

test-regress: deps
	@$(if $(filter debian-15,$(SERVER)),$(NEED) postgis)
	$(call settings,$(DEFAULT_AM)) $(PGXS_TESTS) SUITE=regress

test-isolation: deps
	$(call settings,$(DEFAULT_AM)) $(PGXS_TESTS) SUITE=isolation

test-tap: deps
	@$(NEED) tap
	$(WITH_SERVER) tests/bin/run-tap $(TESTS)

test-cli: deps
	@$(NEED) rust pgbouncer numactl ansible
	PATH="$$PATH":'$(ANSIBLE_BIN)' $(WITH_SERVER) cargo test $(CARGO_FLAGS)

test-lockstep: deps
	@$(NEED) python
	$(WITH_SERVER) $(PYTHON) tests/differential/lockstep.py \
	  --am $(AM) --seed $(SEED) --rounds $(ROUNDS)

test-differential: deps
	@$(NEED) python
	$(call settings,autovacuum_naptime = 5s;zheap.worker_naptime = 200ms) $(WITH_SERVER) \
	  $(PYTHON) tests/differential/concurrent_twins.py \
	  --am $(AM) --seed $(SEED) --clients $(CLIENTS) --duration $(DURATION)

DAMAGES ?= 250
test-damage: deps
	@$(NEED) python
	$(call settings,zheap.max_workers = 0;autovacuum = off;shared_buffers = 16MB) $(WITH_SERVER) \
	  $(PYTHON) tests/damage/fuzz.py --seed $(SEED) --damages $(DAMAGES)

test-damage-long: DAMAGES = 10000
test-damage-long: test-damage

test-differential-long: CLIENTS = 14
test-differential-long: DURATION = 1800
test-differential-long: test-differential

# pg_upgrade starts from conda-forge's 15. Debian's may be a later release than the new server.
OLD_PG_CONFIG ?= $(ZHEAP_CACHE)/pg15/bin/pg_config

test-durability: deps
	@$(NEED) python durability $(if $(filter debian-15,$(SERVER)),,conda-15)
	ZHEAP_STOP_POINTS=1 OLD_PG_CONFIG='$(OLD_PG_CONFIG)' $(WITH_SERVER) \
	  env -C tests/durability $(PYTHON) -m pytest $(TESTS:%=test_%.py)

.PHONY: test-durability-long
test-durability-long: export KILLS ?= 100
test-durability-long: export STRETCH ?= 10
test-durability-long: test-durability

# Acceptance: long runs that print measured figures. They are not part of `make test`.

MEASURED = sizes tpcb discard bulk-update rollback long-transaction sqlsmith undo-cap changed-blocks waits replay

.PHONY: accept $(MEASURED:%=accept-%) accept-top accept-decoder accept-valgrind
accept: $(MEASURED:%=accept-%) accept-dist accept-remote accept-exporter accept-alert accept-ansible accept-deploy accept-top accept-decoder accept-valgrind test-differential-long test-durability-long

$(MEASURED:%=accept-%): accept-%: deps
	@$(NEED) python $(filter sqlsmith,$*)
	$(call settings,$$(cat tests/acceptance/server.conf)) $(WITH_SERVER) \
	  env PYTHONPATH=tests/durability:tests/differential $(PYTHON) tests/acceptance/$(subst -,_,$*).py

accept-top: deps
	@$(NEED) python rust
	cargo build $(CARGO_FLAGS) --release
	ZHEAPCTL='$(CARGO_TARGET_DIR)/release/zheapctl' $(WITH_SERVER) $(PYTHON) tests/acceptance/top.py

accept-decoder: DURATION = 600
accept-decoder:
	@$(NEED) compiler rust
	FUZZ_SECONDS=$(DURATION) FUZZ_SEED=$(SEED) cargo test $(CARGO_FLAGS) --lib page_fuzz -- --nocapture

accept-valgrind: deps
	@$(NEED) valgrind
	tests/acceptance/valgrind $(MAKE) --no-print-directory test-regress

# Benchmarks, on servers that zheapctl starts itself. with-server provides the installation.
# Results go to build/bench/. ARGS go to `zheapctl bench run`.

BENCHES = bench-smoke bench-laptop bench-targets bench-cliffs bench-calibrate
RESULT = build/bench/$(@:bench-%=%)
BENCH_RUN = $(WITH_SERVER) $(ZHEAPCTL) bench run --temp-server --output $(RESULT).json

# An interrupted run resumes with RESUME=yes. The reports are written even if a goal was missed.
bench = mkdir -p build/bench; $(if $(RESUME),,rm -f $(RESULT).*;) \
  $(BENCH_RUN) --label $(@:bench-%=%) $(1) $(ARGS); status=$$?; \
  $(ZHEAPCTL) bench report --markdown $(RESULT).json > $(RESULT).md && \
  $(ZHEAPCTL) bench report --html $(RESULT).json > $(RESULT).html && exit $$status

.PHONY: $(BENCHES)
ifeq ($(origin PG) $(origin PG_CONFIG),file file)
# Unless a server was chosen, take one that can run every scenario.
$(BENCHES):
	@env -u PG_CONFIG $(MAKE) --no-print-directory PG=17 $@
else
bench-smoke bench-laptop: deps cli
	$(call bench,--all --profile $(@:bench-%=%))

bench-targets bench-cliffs: deps cli
	$(call bench,tests/bench/$(@:bench-%=%).toml)

bench-calibrate: deps cli
	@$(NEED) jq
	mkdir -p build/bench
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_SERVER) tests/bench/calibrate $(RESULT).json
endif

.PHONY: accept-remote
accept-remote: collection dist
	PATH='$(ANSIBLE_BIN)':"$$PATH" tests/bench/remote

# Monitoring

GENERATOR = $(ZHEAP_CACHE)/dashboards/bin/python
MONITOR = PYTHONPATH=tests/acceptance ZHEAPCTL='$(ZHEAPCTL)' $(WITH_SERVER) $(PYTHON) -u

# So that a forgotten transaction matters within minutes.
SMALL_CAP = $(call settings,zheap.max_undo_size = 128MB)

.PHONY: monitor dashboards accept-alert accept-exporter
monitor: deps cli
	@$(NEED) python prometheus
	$(SMALL_CAP) $(MONITOR) tests/monitor/serve.py

dashboards:
	@$(NEED) dashboards
	cd dashboards && $(GENERATOR) -m generator .

test-dashboards:
	@$(NEED) dashboards grafana-schema prometheus
	$(GENERATOR) tests/monitor/test_files.py
	promtool check config dashboards/prometheus/prometheus.yml
	promtool test rules dashboards/prometheus/alerts_test.yml

test-monitor accept-alert: deps cli
	@$(NEED) python prometheus
	$(SMALL_CAP) $(MONITOR) tests/monitor/live.py $(if $(filter accept-alert,$@),--patient)

accept-exporter: ZHEAPCTL = $(CARGO_TARGET_DIR)/release/zheapctl
accept-exporter: deps
	@$(NEED) python rust prometheus
	cargo build $(CARGO_FLAGS) --release
	$(MONITOR) tests/monitor/scale.py

# The Ansible collection. Ansible and Python find it through a link under $(COLLECTIONS).

ANSIBLE_BIN = $(ZHEAP_CACHE)/ansible/bin
COLLECTIONS = $(CURDIR)/tests/ansible/collections
ANSIBLE_PYTEST = PYTHONPATH='$(COLLECTIONS)' ANSIBLE_COLLECTIONS_PATH='$(COLLECTIONS)' \
  $(ANSIBLE_BIN)/pytest -q -p no:cacheprovider

.PHONY: collection accept-ansible
collection:
	@$(NEED) ansible

test-ansible: deps collection
	$(WITH_SERVER) env $(ANSIBLE_PYTEST) tests/ansible/test_*.py

accept-ansible: collection dist
	$(ANSIBLE_PYTEST) -vv --exitfirst tests/ansible/on_guest.py

# Later STAGES keep to the packages that were deployed.
.PHONY: accept-deploy
accept-deploy: collection $(if $(filter deploy,$(or $(STAGES),deploy)),dist)
	PATH='$(ANSIBLE_BIN)':"$$PATH" ANSIBLE_COLLECTIONS_PATH='$(COLLECTIONS)' \
	  $(PYTHON) -u tests/deploy/accept.py $(STAGES)

# Linters

C_SOURCES = $(shell find extension -name '*.[ch]')
SCRIPTS = $(shell grep -rlE '^..(/usr/bin/env bash|/bin/(ba)?sh|shellcheck shell=)' .ci ansible tests)
LINTERS = $(ZHEAP_CACHE)/linters/bin

.PHONY: lint lint-c lint-rust lint-shell lint-python lint-ansible
lint: lint-c lint-rust lint-shell lint-python lint-ansible

# To clang-tidy the server's headers are system headers, so that their macros raise nothing.
lint-c: deps
	@$(NEED) clang
	@clang-format --dry-run --Werror $(C_SOURCES)
	COPT=-Werror tests/bin/build-extension
	@printf '%s\n' $(filter %.c,$(C_SOURCES)) | xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- \
	  -std=gnu11 -D_GNU_SOURCE -fno-caret-diagnostics \
	  -Iextension/src -isystem "$$($(PG_CONFIG) --includedir-server)"

lint-rust:
	@$(NEED) compiler rust rust-linters
	cargo fmt --check --manifest-path cli/Cargo.toml
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings

.PHONY: lint-version
lint: lint-version
lint-version:
	@$(NEED) jq
	tests/dist/version

lint-shell:
	@$(NEED) shellcheck
	shellcheck --external-sources $(SCRIPTS)

lint-python:
	@$(NEED) python-linters dashboards
	$(LINTERS)/ruff check .
	$(LINTERS)/ruff format --check ansible tests dashboards
	$(LINTERS)/mypy
	$(LINTERS)/mypy --python-executable $(GENERATOR) dashboards/generator

lint-ansible: collection
	@$(NEED) python-linters
	cd ansible && PATH='$(ANSIBLE_BIN)':"$$PATH" ansible-lint --offline --profile production
	MYPYPATH='$(COLLECTIONS)' $(LINTERS)/mypy \
	  --package ansible_collections.zheap.deploy.plugins
