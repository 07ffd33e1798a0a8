# Runs the SQL tests (SUITE=regress) or the isolation tests (SUITE=isolation) through PGXS, under
# bin/with-server. The Makefile above is the way in. TESTS names some of them.

ifndef ZHEAP_TEST_DIR
$(error run 'make test-regress' or 'make test-isolation' in the folder above)
endif

ifndef SELECTED
SELECTED := $(shell bin/select-tests $(SUITE) $(TESTS))
ifneq ($(.SHELLSTATUS),0)
$(error no tests were run)
endif
endif

OUTPUT = $(ZHEAP_BUILD)/$(SUITE)
SUITE_OPTS = --inputdir=$(SUITE) --outputdir='$(OUTPUT)' --load-extension=zheap

ifeq ($(SUITE),regress)
REGRESS = $(SELECTED)
REGRESS_OPTS = $(SUITE_OPTS)
else
ISOLATION = $(SELECTED)
ISOLATION_OPTS = $(SUITE_OPTS)
endif

.PHONY: run
run:
	@rm -rf '$(OUTPUT)' && mkdir -p '$(OUTPUT)'
	@$(MAKE) --silent installcheck SELECTED='$(SELECTED)' || \
	  { head -n 200 '$(OUTPUT)/regression.diffs'; exit 1; }

subdir = tests
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
