---
argument_specs:
  main:
    short_description: Run zheapctl bench as a systemd unit, and fetch its results
    description:
      - The host must have been prepared by the role zheap.
      - The run outlasts the connection. The same arguments find it again, or resume it.
    options:
      zheap_bench_state:
        description:
          - C(started) starts the run, unless it is under way.
          - C(checked) only sets the fact C(zheap_bench_status), and fetches what an ended run left.
          - C(absent) stops the run, and removes its files.
          - C(finished) starts it, waits, fetches the results, and removes its files unless it ended early.
        type: str
        choices: [finished, started, checked, absent]
        default: finished
      zheap_bench_arguments:
        description: The arguments of C(zheapctl bench run), without C(--output) and the connection.
        type: list
        elements: str
        default: [simple-update]
      zheap_bench_files:
        description: Scenario files. The arguments name them as C(./NAME.toml).
        type: list
        elements: dict
        default: []
        options:
          name:
            description: Without C(.toml).
            type: str
            required: true
          text:
            description: The file's content.
            type: str
            required: true
      zheap_bench_name:
        description: Tells the run from others. By default, a digest of the arguments.
        type: str
      zheap_bench_output:
        description: The results' file on the controller. By default, C(results/HOST-TIME.json) beside the inventory.
        type: path
      zheap_bench_version:
        description: If not empty, the version that the host's zheapctl must have.
        type: str
        default: ""
