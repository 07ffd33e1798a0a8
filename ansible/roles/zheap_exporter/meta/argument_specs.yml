---
argument_specs:
  main:
    short_description: zheapctl exporter as a service, for the cluster of the role zheap
    options: &options
      zheap_exporter_listen:
        description: HOST:PORT, or a port on loopback. There is no TLS and no password.
        type: raw
        default: 127.0.0.1:19187
      zheap_exporter_options:
        description: More arguments of zheapctl exporter, such as --max-tables=100.
        type: list
        elements: str
        default: []
  check:
    short_description: Refuse an address that cannot be listened on
    options: *options
