# Builds and tests zheap against throwaway servers, and installs the tools that this takes.
# See `make help` and docs/testing.md. To install the extension itself: make -C extension install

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

DEBIAN_PG_CONFIG = /usr/lib/postgresql/15/bin/pg_config
# By its path, because a make within a make is given PG_CONFIG.
IS_DEBIAN = $(filter $(DEBIAN_PG_CONFIG),$(PG_CONFIG))

ifdef PG_CONFIG
SERVER = $(if $(IS_DEBIAN),debian-15)
else ifeq ($(PG),15)
SERVER = debian-15
PG_CONFIG = $(DEBIAN_PG_CONFIG)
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
# For whatever is measured or shown: no assertions and no stop points.
WITH_RELEASE = env ZHEAP_RELEASE_BUILD=1 $(WITH_SERVER)
CARGO_FLAGS = --locked --manifest-path cli/Cargo.toml
ZHEAPCTL = $(CARGO_TARGET_DIR)/debug/zheapctl

# Adds settings for with-server; the caller's come last, and so win.
settings = ZHEAP_SETTINGS="$(1);$$ZHEAP_SETTINGS"

# Two parts at once would compete for the package manager, and skew each other's figures.
.NOTPARALLEL:

##@ Building

all: extension cli ## The extension and zheapctl (the default)

help: ## This list
	@tests/bin/list-targets $(MAKEFILE_LIST)

deps: ## Install a compiler, and the server of PG=15, 16, 17 or 18
	@$(NEED) compiler $(SERVER)

extension: deps ## The extension's test build, in build/
	tests/bin/build-extension

cli: ## A debug build of zheapctl
	@$(NEED) compiler rust
	cargo build $(CARGO_FLAGS)

demo: deps cli ## A tour of zheap, on a throwaway server
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_RELEASE) tests/demo/run

demo-top: deps cli ## The same load, under zheapctl top
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_RELEASE) tests/demo/run --top

clean: ## Remove build/
	rm -rf build

dist: ## The packages, in build/dist
	@$(NEED) compiler rust jq debhelper $(if $(wildcard /usr/include/postgresql/*/server),,debian-15)
	cargo build $(CARGO_FLAGS) --release
	tests/dist/build '$(CARGO_TARGET_DIR)/release/zheapctl'

include $(patsubst %,tests/make/%.mk,test lint accept bench monitor ansible)

# A target is declared by its "##" comment, which is also its line in `make help`.
.PHONY: $(shell tests/bin/list-targets --names $(MAKEFILE_LIST))
