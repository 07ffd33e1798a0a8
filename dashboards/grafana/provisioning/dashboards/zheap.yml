# Grafana takes ZHEAP_DASHBOARDS from its environment: the folder that holds zheap-*.json.
apiVersion: 1
providers:
  - name: zheap
    folder: zheap
    type: file
    options:
      path: ${ZHEAP_DASHBOARDS}
