##@ Acceptance: long runs that print measured figures, and need a quiet machine

# Each of these is a script in tests/acceptance.
SCRIPTED = sizes tpcb discard bulk-update rollback long-transaction sqlsmith undo-cap \
  changed-blocks waits replay histories purge growth sysbench
OTHERS = online dist remote exporter alert ansible deploy rolling-upgrade top decoder valgrind

accept: $(SCRIPTED:%=accept-%) $(OTHERS:%=accept-%) test-differential-long test-durability-long ## Every accept- target, and the long differential and durability tests

accept-sizes: ## Table sizes, as a share of heap's
accept-tpcb: ## TPC-B: the tables do not grow, and undo stays flat
accept-discard: ## How soon undo goes after a snapshot ends
accept-bulk-update: ## The memory and time of a large update
accept-rollback: ## ROLLBACK of a large update, and the readers after it
accept-long-transaction: ## Many updates or savepoints in one transaction
accept-histories: ## A search for work that a long history makes slower than on heap
accept-purge: ## What cleaning up without VACUUM costs
accept-growth: ## Four loads stop growing with autovacuum off [LOADS DURATION]
accept-sysbench: ## sysbench and sysbench-tpcc, against heap [TPCC LOADS PAIRS DURATION]
accept-sqlsmith: ## Random statements
accept-undo-cap: ## Writers at the cap on undo
accept-changed-blocks: ## The size of an incremental backup
accept-waits: ## What 64 writers wait for
accept-replay: ## A standby's replay time, as a share of heap's

# sqlsmith measures nothing, and finds more with assertions.
$(SCRIPTED:%=accept-%): accept-%: deps
	@$(NEED) python $(filter sqlsmith sysbench,$*)
	$(call settings,$$(cat tests/acceptance/server.conf)) \
	  $(if $(filter sqlsmith,$*),$(WITH_SERVER),$(WITH_RELEASE)) \
	  $(PYTHON) tests/acceptance/$(subst -,_,$*).py

accept-dist: ## The packages, the source archive and cargo install
	@$(NEED) debian-15
	@$(MAKE) --no-print-directory dist
	tests/dist/accept

accept-online: deps cli ## migrate and shrink of 10 million rows, under load and with replicas [ROWS RATE]
	@$(NEED) python
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_RELEASE) $(PYTHON) tests/acceptance/online.py

accept-top: deps ## What a refresh of zheapctl top costs
	@$(NEED) python rust
	cargo build $(CARGO_FLAGS) --release
	ZHEAPCTL='$(CARGO_TARGET_DIR)/release/zheapctl' $(WITH_RELEASE) $(PYTHON) tests/acceptance/top.py

accept-decoder: ## zheapctl's page decoder, on damaged pages
	@$(NEED) compiler rust
	FUZZ_SECONDS=$(or $(DURATION),600) FUZZ_SEED=$(or $(SEED),1) \
	  cargo test $(CARGO_FLAGS) -p zheap-operate page_fuzz -- --nocapture

accept-valgrind: deps ## The SQL tests under Valgrind
	@$(NEED) valgrind
	tests/acceptance/valgrind $(MAKE) --no-print-directory test-regress
