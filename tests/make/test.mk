##@ Tests

AM ?= zheap
PYTEST = $(WITH_SERVER) $(PYTHON) -m pytest -v -s
PGXS_TESTS = $(WITH_SERVER) $(MAKE) --no-print-directory -C tests
# Expected output cannot allow for a purge that may or may not have come.
SQL_SETTINGS = default_table_access_method = $(AM);zheap.purge = off
EAGER_PURGE = zheap.purge_delay = 100ms;zheap.purge_bulk_threshold = 1000
ENGINE_PARTS = regress isolation tap lockstep differential history purge durability damage
TOOL_PARTS = cli dashboards monitor screens ansible

test-quick: export ROUNDS ?= 10
test-quick: export DAMAGES ?= 25
test-quick: export KILLS ?= 1
test-quick: test-regress test-isolation test-lockstep test-damage ## The most telling tests of an engine change, in under 2 minutes
	$(PYTEST) tests/durability/test_crash.py

test: ## test-engine and test-tools, side by side
	+@tests/bin/make-together test-engine test-tools

test-engine: $(ENGINE_PARTS:%=test-%) ## Every test of the extension, but for the long ones

test-tools: $(TOOL_PARTS:%=test-%) ## Every test of zheapctl, the dashboards and the Ansible collection

test-regress: deps ## SQL in one session [TESTS AM]
	@$(if $(IS_DEBIAN),$(NEED) postgis)
	$(call settings,$(SQL_SETTINGS)) $(PGXS_TESTS) SUITE=regress

test-isolation: deps ## Chosen interleavings of sessions [TESTS AM]
	$(call settings,$(SQL_SETTINGS)) $(PGXS_TESTS) SUITE=isolation

test-tap: deps ## Staged crashes, standbys, dumps and wraparound [TESTS]
	@$(NEED) tap
	$(WITH_SERVER) tests/bin/run-tap $(TESTS)

test-cli: deps ## zheapctl and its crates [TESTS]
	@$(NEED) rust pgbouncer numactl ansible curl prometheus
	PATH="$$PATH":'$(ANSIBLE_BIN)' $(WITH_SERVER) cargo test $(CARGO_FLAGS) -- $(TESTS)

test-lockstep: deps ## Random interleavings, step by step beside heap [SEED ROUNDS AM]
	@$(NEED) python
	$(PYTEST) tests/differential/test_lockstep.py

test-differential: deps ## Racing clients on heap and zheap twins [SEED CLIENTS DURATION AM]
	@$(NEED) python
	$(call settings,autovacuum_naptime = 5s;zheap.worker_naptime = 200ms;$(EAGER_PURGE)) \
	  $(PYTEST) tests/differential/test_race.py

test-history: deps ## Long histories: the undo that is read, and races with its readers [SEED DURATION]
	@$(NEED) python
	$(call settings,zheap.worker_naptime = 100ms;synchronous_commit = off;$(EAGER_PURGE)) \
	  $(PYTEST) tests/history

test-purge: deps ## What purge leaves of tables and indexes, and its manners [TESTS]
	@$(NEED) python
	$(PYTEST) $(or $(TESTS:%=tests/purge/test_%.py),tests/purge)

test-damage: deps ## Randomly damaged pages [SEED DAMAGES]
	@$(NEED) python
	$(call settings,zheap.max_workers = 0;autovacuum = off;shared_buffers = 16MB) \
	  $(PYTEST) tests/damage

test-damage-long: export DAMAGES ?= 10000
test-damage-long: test-damage ## 10,000 damages

test-differential-long: export CLIENTS ?= 14
test-differential-long: export DURATION ?= 1800
test-differential-long: test-differential ## 14 racing clients for 30 minutes

# pg_upgrade starts from conda-forge's 15. Debian's may be a later release than the new server.
OLD_PG_CONFIG ?= $(ZHEAP_CACHE)/pg15/bin/pg_config

test-durability: deps ## Kills, standbys, backups and upgrades under load [TESTS SEED KILLS]
	@$(NEED) python durability $(if $(IS_DEBIAN),heap-only,conda-15)
	OLD_PG_CONFIG='$(OLD_PG_CONFIG)' \
	  $(PYTEST) $(or $(TESTS:%=tests/durability/test_%.py),tests/durability)

test-durability-long: export KILLS ?= 100
test-durability-long: export STRETCH ?= 10
test-durability-long: test-durability ## 100 kills, and loads up to ten times as long
