##@ Monitoring

GENERATOR = $(ZHEAP_CACHE)/dashboards/bin/python
MONITOR = ZHEAPCTL='$(ZHEAPCTL)' $(WITH_SERVER) $(PYTHON) -u

# So that a forgotten transaction matters within minutes.
SMALL_CAP = $(call settings,zheap.max_undo_size = 128MB)

monitor: deps cli ## A server under load, with the exporter, Prometheus and Grafana
	@$(NEED) python prometheus
	ZHEAP_RELEASE_BUILD=1 $(SMALL_CAP) $(MONITOR) tests/monitor/serve.py

dashboards: ## Generate the files in dashboards/
	@$(NEED) dashboards
	cd dashboards && $(GENERATOR) -m generator .

test-dashboards: ## Those files against their generator and schema, and the alert rules
	@$(NEED) dashboards grafana-schema prometheus
	$(GENERATOR) tests/monitor/test_files.py
	promtool check config dashboards/prometheus/prometheus.yml
	promtool test rules dashboards/prometheus/alerts_test.yml

test-monitor: ## Every panel's query and the alerts, on a server under load
accept-alert: ## The same, waiting out the cap alert's own two minutes
test-monitor accept-alert: deps cli
	@$(NEED) python prometheus
	$(SMALL_CAP) $(MONITOR) tests/monitor/live.py $(if $(filter accept-alert,$@),--patient)

test-screens: ## The dashboards, as Chromium draws them
screenshots: ## The same in more states, kept in build/screenshots
screenshots test-screens: deps cli
	@$(NEED) python prometheus drawing browser $(if $(filter screenshots,$@),pictures)
	tests/monitor/draw/build
	$(SMALL_CAP) $(MONITOR) tests/monitor/screenshots.py $(if $(filter test-screens,$@),--quick)

# Fewer colours keep the repository small.
pictures: screenshots ## Renew the screenshots in docs/pictures
	for file in docs/pictures/*.png; do \
	  pngquant --force --strip --nofs --output $$file 128 build/screenshots/$${file##*/} || exit; \
	done

accept-exporter: ZHEAPCTL = $(CARGO_TARGET_DIR)/release/zheapctl
accept-exporter: deps ## What a scrape of 5,000 tables costs
	@$(NEED) python rust prometheus
	cargo build $(CARGO_FLAGS) --release
	ZHEAP_RELEASE_BUILD=1 $(MONITOR) tests/monitor/scale.py
