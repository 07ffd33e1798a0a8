---
zheap_exporter_listen: 127.0.0.1:19187
zheap_exporter_options: []
