---
zheap_host_transparent_hugepages: never
