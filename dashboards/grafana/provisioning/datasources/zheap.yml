# For a Grafana that has no Prometheus data source yet; the dashboards work with any.
# Grafana takes ZHEAP_PROMETHEUS_URL from its environment.
apiVersion: 1
datasources:
  - name: zheap
    uid: zheap-prometheus
    type: prometheus
    access: proxy
    url: ${ZHEAP_PROMETHEUS_URL}
    jsonData:
      # Prometheus's scrape_interval, from which Grafana derives the window of each rate.
      timeInterval: 15s
