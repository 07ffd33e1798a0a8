##@ Benchmarks, with results in build/bench

# zheapctl starts the servers itself, and with-server provides the installation.
# ARGS go to `zheapctl bench run`.
BENCHES = bench-smoke bench-laptop bench-targets bench-cliffs bench-memory bench-sustained \
  bench-calibrate
RESULT = build/bench/$(@:bench-%=%)
BENCH_RUN = $(WITH_RELEASE) $(ZHEAPCTL) bench run --temp-server --output $(RESULT).json

# An interrupted run resumes with RESUME=yes. The reports are written even if a goal was missed.
bench = mkdir -p build/bench; $(if $(RESUME),,rm -f $(RESULT).*;) \
  $(BENCH_RUN) --label $(@:bench-%=%) $(1) $(ARGS); status=$$?; \
  $(ZHEAPCTL) bench report --markdown $(RESULT).json > $(RESULT).md && \
  $(ZHEAPCTL) bench report --html $(RESULT).json > $(RESULT).html && exit $$status

bench-smoke: ## Every scenario, at the smallest size
bench-laptop: ## Every scenario, at a laptop's size
bench-targets: ## The speed goals; fails if one is missed
bench-cliffs: ## Work that could grow faster on zheap than on heap
bench-memory: ## The goals for data larger than the cache; needs 16 or later
bench-sustained: ## The goals for runs of 20 minutes, with checkpoints and autovacuum
bench-calibrate: ## Check the method: heap against heap must be a tie

ifeq ($(origin PG) $(origin PG_CONFIG),file file)
# Unless a server was chosen, take one that can run every scenario.
$(BENCHES):
	@env -u PG_CONFIG $(MAKE) --no-print-directory PG=17 $@
else
bench-smoke bench-laptop: deps cli
	$(call bench,--all --profile $(@:bench-%=%))

bench-targets bench-cliffs bench-memory bench-sustained: deps cli
	$(call bench,tests/bench/$(@:bench-%=%).toml)

bench-calibrate: deps cli
	@$(NEED) jq
	mkdir -p build/bench
	ZHEAPCTL='$(ZHEAPCTL)' $(WITH_RELEASE) tests/bench/calibrate $(RESULT).json
endif

accept-remote: collection dist ## zheapctl bench on an emulated host
	PATH='$(ANSIBLE_BIN)':"$$PATH" tests/bench/remote
