"""A host's NUMA nodes, and where a server and its load generator go on them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import Refusal

MB = 1024 * 1024

# The rest is for the kernel, for backends' private memory and for the page cache.
MOST_SHARED = 0.85

# Above the kernel's own limits, so that a slip such as 0-9999999999 is not expanded.
LARGEST_NUMBER = 65535

Core = frozenset[int]


@dataclass(frozen=True)
class Node:
    number: int
    memory: int
    cores: tuple[Core, ...]
    distances: dict[int, int]


@dataclass(frozen=True)
class Placement:
    policy: str
    nodes: tuple[Node, ...]
    server_cpus: frozenset[int]
    load_cpus: frozenset[int]


def parse_list(text: str) -> frozenset[int]:
    """Reads the kernel's notation for CPUs and nodes, such as 0-3,8."""
    numbers: set[int] = set()
    for part in text.replace(",", " ").split():
        match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= LARGEST_NUMBER:
            raise Refusal(f"{part!r} is neither a number nor a range such as 0-3")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(numbers)


def format_list(numbers: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def read_nodes(system: Path = Path("/sys/devices/system")) -> list[Node]:
    """Leaves out CPUs that are offline, or that isolcpus keeps from the scheduler."""

    def listed(path: str) -> frozenset[int]:
        return parse_list((system / path).read_text())

    if not (system / "node/online").exists():
        raise Refusal(f"{system}/node is missing: this kernel was built without NUMA")
    usable = listed("cpu/online") - listed("cpu/isolated")
    numbers = sorted(listed("node/online"))
    nodes = []
    for number in numbers:
        folder = system / f"node/node{number}"
        cpus = listed(f"node/node{number}/cpulist") & usable
        cores = {listed(f"cpu/cpu{cpu}/topology/thread_siblings_list") & cpus for cpu in cpus}
        (kilobytes,) = re.findall(r"MemTotal:\s+(\d+) kB", (folder / "meminfo").read_text())
        # The file has one figure for each online node, whatever their numbers.
        distances = map(int, (folder / "distance").read_text().split())
        nodes.append(
            Node(
                number,
                int(kilobytes) * 1024,
                tuple(sorted(cores, key=min)),
                dict(zip(numbers, distances, strict=True)),
            )
        )
    return nodes


def place(host: Sequence[Node], policy: str, chosen: frozenset[int], load_count: int) -> Placement:
    """No chosen nodes means all that have memory, and every CPU."""
    nodes = memory_nodes(host, policy, chosen)
    running_on = nearest_with_cpus(host, nodes) if chosen else host
    cores = {node.number: list(node.cores) for node in running_on}
    every_cpu = cpus_of(core for node in host for core in node.cores)
    if load_count < 0:
        raise Refusal(f"zheap_load_cpus is {load_count}, but is a number of CPUs")

    def server_cpus() -> frozenset[int]:
        return cpus_of(core for kept in cores.values() for core in kept)

    # Whole cores, since two threads of one core slow each other. Those far from the server's
    # memory go first; then the nodes give in turn, so that the server stays spread evenly.
    local = {node.number for node in nodes}
    while len(every_cpu - server_cpus()) < load_count:
        givers = [number for number, kept in cores.items() if kept]
        cores[max(givers, key=lambda n: (n not in local, len(cores[n]), n))].pop()
        if not server_cpus():
            raise Refusal(
                f"zheap_load_cpus is {load_count}, which leaves the server no core"
                f" of this host's {len(every_cpu)} CPUs"
            )
    return Placement(policy, nodes, server_cpus(), every_cpu - server_cpus())


def cpus_of(cores: Iterable[Core]) -> frozenset[int]:
    return frozenset(cpu for core in cores for cpu in core)


def memory_nodes(host: Sequence[Node], policy: str, chosen: frozenset[int]) -> tuple[Node, ...]:
    """The kernel drops absent and memoryless nodes from a mask in silence, so refuse them."""
    if policy == "bind" and not chosen:
        raise Refusal("zheap_numa_policy is bind, but zheap_numa_nodes names no node")
    if policy == "none" and chosen:
        raise Refusal("zheap_numa_nodes has no effect while zheap_numa_policy is none")
    present = {node.number for node in host}
    with_memory = {node.number for node in host if node.memory}
    if chosen - present:
        raise Refusal(
            f"zheap_numa_nodes names node {format_list(chosen - present)},"
            f" but this host has only {format_list(present)}"
        )
    if chosen - with_memory:
        raise Refusal(
            f"zheap_numa_nodes names node {format_list(chosen - with_memory)}, which has no memory;"
            f" choose from {format_list(with_memory)}"
        )
    return tuple(node for node in host if node.number in (chosen or with_memory))


def nearest_with_cpus(host: Sequence[Node], nodes: Sequence[Node]) -> list[Node]:
    """The nodes themselves, unless none of them has a CPU."""
    distance = {
        other.number: min(node.distances[other.number] for node in nodes)
        for other in host
        if other.cores
    }
    return [node for node in host if distance.get(node.number) == min(distance.values())]


def default_shared_buffers(placement: Placement) -> int:
    """A quarter of the nodes' memory, counting each as the smallest, since they share evenly."""
    quarter = min(node.memory for node in placement.nodes) * len(placement.nodes) // 4
    return quarter - quarter % (16 * MB)


def huge_pages_per_node(placement: Placement, shared: int, page_size: int) -> int:
    """Counts as reserve-huge-pages does at each start, and refuses what a node cannot hold."""
    per_node = -(-(shared // page_size + 1) // len(placement.nodes))
    for node in placement.nodes:
        if per_node * page_size > node.memory * MOST_SHARED:
            raise Refusal(
                f"{shared // MB} MB of shared memory need {per_node} huge pages"
                f" ({per_node * page_size // MB} MB) on node {node.number}, more than"
                f" {MOST_SHARED:.0%} of its {node.memory // MB} MB:"
                " lower shared_buffers, or change zheap_numa_nodes"
            )
    return per_node


def check_small_pages(placement: Placement, shared: int) -> None:
    sizes = [node.memory for node in placement.nodes]
    room = min(sizes) * len(sizes) if placement.policy == "interleave" else sum(sizes)
    if shared > room * MOST_SHARED:
        raise Refusal(
            f"{shared // MB} MB of shared memory are more than {MOST_SHARED:.0%} of the"
            f" {room // MB} MB that node {format_list(node.number for node in placement.nodes)}"
            " can give: lower shared_buffers, or change zheap_numa_nodes"
        )
