##@ The Ansible collection

# Ansible and Python find the collection through a link under $(COLLECTIONS).
ANSIBLE_BIN = $(ZHEAP_CACHE)/ansible/bin
COLLECTIONS = $(CURDIR)/tests/ansible/collections
ANSIBLE_PYTEST = PYTHONPATH='$(COLLECTIONS)' ANSIBLE_COLLECTIONS_PATH='$(COLLECTIONS)' \
  $(ANSIBLE_BIN)/pytest -q -p no:cacheprovider

collection: ## Install Ansible
	@$(NEED) ansible

test-ansible: deps collection ## The collection's plugins
	$(WITH_SERVER) env $(ANSIBLE_PYTEST) tests/ansible/test_*.py

accept-ansible: collection dist ## The roles, on an emulated host
	$(ANSIBLE_PYTEST) -vv --exitfirst tests/ansible/on_guest.py

# Later STAGES keep to the packages that were deployed.
accept-deploy: collection $(if $(filter deploy,$(or $(STAGES),deploy)),dist) ## From a bare emulated host to a benchmark [STAGES]
	PATH='$(ANSIBLE_BIN)':"$$PATH" ANSIBLE_COLLECTIONS_PATH='$(COLLECTIONS)' \
	  $(PYTHON) -u tests/deploy/accept.py $(STAGES)

LAST_RELEASE ?= b98d909

accept-rolling-upgrade: collection ## From the last release, on an emulated primary and standby [STAGES]
	@$(NEED) compiler rust emulator
	tests/deploy/build-packages trixie $(LAST_RELEASE) build/upgrade/old
	tests/deploy/build-packages trixie HEAD build/upgrade/new
	PATH='$(ANSIBLE_BIN)':"$$PATH" ANSIBLE_COLLECTIONS_PATH='$(COLLECTIONS)' \
	  $(PYTHON) -u tests/deploy/upgrade.py $(STAGES)
