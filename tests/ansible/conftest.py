"""`make test-ansible` puts the collection on Python's path."""

import pytest

from ansible_collections.zheap.deploy.plugins.module_utils import topology


@pytest.fixture
def host(tmp_path):
    """Writes a layout as the kernel shows it, and reads that back.

    A node is its number: (megabytes, cores). As on x86, a core's second thread is numbered after
    all first threads. Nodes are further apart the more their numbers differ.
    """

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")

    def listed(numbers):
        return ",".join(map(str, numbers))

    def build(layout, threads=1, offline=(), isolated=()):
        total = sum(cores for _, cores in layout.values())
        write("node/online", listed(layout))
        write("cpu/online", listed(cpu for cpu in range(total * threads) if cpu not in offline))
        write("cpu/isolated", listed(isolated))
        first = 0
        for number, (megabytes, cores) in layout.items():
            cpus = []
            for core in range(first, first + cores):
                siblings = [core + thread * total for thread in range(threads)]
                cpus += siblings
                for cpu in set(siblings) - set(offline):
                    write(f"cpu/cpu{cpu}/topology/thread_siblings_list", listed(siblings))
            first += cores
            write(f"node/node{number}/cpulist", listed(sorted(cpus)))
            write(
                f"node/node{number}/meminfo",
                f"Node {number} MemTotal: {megabytes * 1024:>14} kB\nNode {number} MemFree: 0 kB",
            )
            distances = (10 + 5 * abs(number - other) for other in layout)
            write(f"node/node{number}/distance", " ".join(map(str, distances)))
        return topology.read_nodes(tmp_path)

    return build
