import os
import random
from pathlib import Path

import pytest
import yaml

from ansible_collections.zheap.deploy.plugins.module_utils import settings, topology
from ansible_collections.zheap.deploy.plugins.module_utils.errors import Refusal
from ansible_collections.zheap.deploy.plugins.module_utils.topology import (
    MB,
    format_list,
    huge_pages_per_node,
    parse_list,
)

ONE = {0: (4096, 4)}
TWO = {0: (8192, 4), 1: (8192, 4)}
EIGHT = dict.fromkeys(range(8), (503 * 1024 // 8, 8))
NO_MEMORY = {0: (4096, 2), 1: (0, 2), 2: (4096, 2)}
NO_CPUS = {0: (4096, 2), 1: (4096, 2), 2: (4096, 0)}
GAPS = {0: (4096, 2), 8: (4096, 2), 252: (4096, 0), 253: (0, 0)}


def place(nodes, policy="interleave", chosen="", load=0):
    return topology.place(nodes, policy, parse_list(chosen), load)


def summary(placement):
    return (
        format_list(node.number for node in placement.nodes),
        format_list(placement.server_cpus),
        format_list(placement.load_cpus),
    )


@pytest.mark.parametrize(
    ("layout", "policy", "chosen", "load", "expected"),
    [
        (ONE, "interleave", "", 0, ("0", "0-3", "")),
        (ONE, "bind", "0", 1, ("0", "0-2", "3")),
        (ONE, "none", "", 3, ("0", "0", "1-3")),
        (TWO, "interleave", "", 0, ("0-1", "0-7", "")),
        (TWO, "interleave", "", 2, ("0-1", "0-2,4-6", "3,7")),
        (TWO, "bind", "1", 0, ("1", "4-7", "0-3")),
        (TWO, "bind", "1", 2, ("1", "4-7", "0-3")),
        (TWO, "bind", "0", 5, ("0", "0-2", "3-7")),
        (EIGHT, "interleave", "", 0, ("0-7", "0-63", "")),
        (EIGHT, "interleave", "0-3", 0, ("0-3", "0-31", "32-63")),
        (EIGHT, "bind", "2,5", 0, ("2,5", "16-23,40-47", "0-15,24-39,48-63")),
        (NO_MEMORY, "interleave", "", 0, ("0,2", "0-5", "")),
        (NO_MEMORY, "interleave", "", 2, ("0,2", "0-1,4-5", "2-3")),
        (NO_CPUS, "interleave", "", 0, ("0-2", "0-3", "")),
        (NO_CPUS, "interleave", "", 2, ("0-2", "0,2", "1,3")),
        (NO_CPUS, "bind", "2", 0, ("2", "2-3", "0-1")),
        (NO_CPUS, "bind", "0,2", 0, ("0,2", "0-1", "2-3")),
        (GAPS, "interleave", "", 0, ("0,8,252", "0-3", "")),
        (GAPS, "bind", "8", 0, ("8", "2-3", "0-1")),
        (GAPS, "bind", "252", 0, ("252", "2-3", "0-1")),
    ],
)
def test_nodes_and_cpus(host, layout, policy, chosen, load, expected):
    assert summary(place(host(layout), policy, chosen, load)) == expected


@pytest.mark.parametrize(
    ("layout", "policy", "chosen", "load", "message"),
    [
        (ONE, "bind", "1", 0, "names node 1, but this host has only 0$"),
        (TWO, "interleave", "0-3", 0, "names node 2-3, but this host has only 0-1$"),
        (GAPS, "bind", "0-8", 0, "names node 1-7, but this host has only 0,8,252-253$"),
        (NO_MEMORY, "bind", "1", 0, "node 1, which has no memory; choose from 0,2$"),
        (NO_MEMORY, "interleave", "0-2", 0, "node 1, which has no memory"),
        (TWO, "bind", "", 0, "names no node"),
        (TWO, "none", "0", 0, "no effect"),
        (ONE, "interleave", "", 4, "leaves the server no core"),
        (TWO, "bind", "0", 99, "leaves the server no core"),
        (ONE, "interleave", "", -1, "is a number of CPUs"),
    ],
)
def test_impossible_placement(host, layout, policy, chosen, load, message):
    with pytest.raises(Refusal, match=message):
        place(host(layout), policy, chosen, load)


def test_the_load_generator_shares_no_core(host):
    assert summary(place(host(ONE, threads=2), load=1)) == ("0", "0-2,4-6", "3,7")


def test_offline_and_isolated_cpus_go_to_nobody(host):
    nodes = host(ONE, threads=2, offline=[7], isolated=[0, 4])
    assert summary(place(nodes, load=1)) == ("0", "1-2,5-6", "3")


@pytest.mark.parametrize("seed", range(50))
def test_random_layouts_are_divided_without_overlap(host, seed):
    pick = random.Random(seed)
    numbers = sorted(pick.sample(range(1, 40), pick.randrange(8)))
    layout = {0: (1024, 2)} | {n: (pick.choice([0, 512, 4096]), pick.randrange(4)) for n in numbers}
    nodes = host(layout, threads=2)
    cores = [core for node in nodes for core in node.cores]
    load = pick.randrange(2 * len(cores) - 1)
    chosen = [str(n) for n, (memory, _) in layout.items() if memory and pick.random() < 0.5]
    placed = place(nodes, "interleave", ",".join(chosen), load)
    assert placed.server_cpus and len(placed.load_cpus) >= load
    assert all((core <= placed.server_cpus) != (core <= placed.load_cpus) for core in cores)
    assert all(node.memory for node in placed.nodes)


def test_this_kernel_is_read():
    nodes = topology.read_nodes()
    assert topology.cpus_of(core for node in nodes for core in node.cores) >= os.sched_getaffinity(
        0
    )
    assert sum(node.memory for node in nodes) > 0


def test_a_kernel_without_numa_is_refused(tmp_path):
    with pytest.raises(Refusal, match="without NUMA"):
        topology.read_nodes(tmp_path)


@pytest.mark.parametrize(
    ("layout", "chosen", "expected"),
    [
        (ONE, "", 513),
        (TWO, "", 257),
        (TWO, "1", 513),
        (EIGHT, "", 65),
        (NO_MEMORY, "", 257),
        (GAPS, "", 171),
    ],
)
def test_huge_pages_are_shared_by_the_nodes_with_memory(host, layout, chosen, expected):
    assert huge_pages_per_node(place(host(layout), chosen=chosen), 1025 * MB, 2 * MB) == expected


def test_pages_of_a_gigabyte_are_rounded_up_on_each_node(host):
    assert huge_pages_per_node(place(host(EIGHT)), 8300 * MB, 1024 * MB) == 2


def test_more_huge_pages_than_memory(host):
    nodes = host(TWO)
    assert huge_pages_per_node(place(nodes), 9000 * MB, 2 * MB) == 2251
    with pytest.raises(Refusal, match=r"4501 huge pages \(9002 MB\) on node 1, .* its 8192 MB"):
        huge_pages_per_node(place(nodes, "bind", "1"), 9000 * MB, 2 * MB)


def test_the_smallest_node_bounds_an_interleave(host):
    nodes = host({0: (65536, 2), 1: (1024, 2)})
    with pytest.raises(Refusal, match="on node 1"):
        huge_pages_per_node(place(nodes), 4096 * MB, 2 * MB)
    with pytest.raises(Refusal, match="2048 MB that node 0-1 can give"):
        topology.check_small_pages(place(nodes), 4096 * MB)
    topology.check_small_pages(place(nodes, "bind", "0-1"), 4096 * MB)
    assert topology.default_shared_buffers(place(nodes)) == 512 * MB


def test_the_published_inventory_fits_its_host(host):
    file = Path(__file__).parents[2] / "ansible/inventories/published.yml"
    inventory = yaml.safe_load(file.read_text())["zheap_servers"]["vars"]
    placed = place(
        host(EIGHT, threads=2),
        inventory["zheap_numa_policy"],
        ",".join(inventory["zheap_numa_nodes"]),
        inventory["zheap_load_cpus"],
    )
    assert placed.load_cpus == set(range(7, 128, 8))
    shared = settings.estimate_shared_memory(settings.from_inventory(inventory["zheap_settings"]))
    assert 2048 < huge_pages_per_node(placed, shared, 2 * MB) < 2048 * 1.05


@pytest.mark.parametrize("text", ["0-2,5", "0 1 2 5\n", "5, 0-2,", "0-2\r\n5,1"])
def test_lists_as_people_type_them(text):
    assert format_list(parse_list(text)) == "0-2,5"


@pytest.mark.parametrize("text", ["all", "-1", "3-1", "1.5", "0;1", "0-99999999999"])
def test_bad_lists(text):
    with pytest.raises(Refusal, match="neither a number nor a range"):
        parse_list(text)
