---
argument_specs:
  main:
    short_description: The kernel's memory settings for a database host, now and after each boot
    description: NUMA balancing and zone reclaim are turned off, since they work against a placement.
    options: &options
      zheap_host_transparent_hugepages:
        description: When the kernel gives a process huge pages that it has not reserved.
        type: str
        choices: [never, madvise]
        default: never
  check:
    short_description: Validate the variables, and read the present settings
    options: *options
