"""Deploys the packages to an emulated host with 8 nodes, and checks what really happened there.

Usage: accept.py [STAGE...]. Without stages it runs them all, in the order of STAGES.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from remote import AS_OWNER, BUILD, HERE, access, expect, fetch, guest, play, run_stages, sql, ssh

INVENTORY = BUILD / "guest/inventory.json"
RESULTS = BUILD / "guest/results.json"

NODES = range(8)
UNIT = "postgresql@15-main.service"
# 128MB, in huge pages.
BUFFER_PAGES = 64


def write_inventory(**variables: object) -> None:
    host = access() | {
        "zheap_pg_version": 15,
        "zheap_package_dir": str(BUILD / "dist"),
        "zheap_settings": {"shared_buffers": f"{2 * BUFFER_PAGES}MB"},
        "zheap_load_cpus": 1,
        **variables,
    }
    groups = {"zheap_servers": {"guest": host}, "zheap_monitors": {"guest": {}}}
    INVENTORY.write_text(json.dumps({name: {"hosts": hosts} for name, hosts in groups.items()}))


def playbook(**variables: object) -> int:
    """Returns how many tasks changed something."""
    write_inventory(**variables)
    [changed] = re.findall(r"^guest +: ok=\d+ +changed=(\d+)", play(INVENTORY), re.MULTILINE)
    return int(changed)


def doctor_finds(**mismatches: str) -> Any:  # noqa: ANN401
    """Exactly these checks must fail, each with these words. Every other must pass."""
    report = json.loads(ssh(f"{AS_OWNER} zheapctl doctor --format json", int(bool(mismatches))))
    failed = {check["check"]: check for check in report["checks"] if check["result"] != "ok"}
    expect(failed.keys() == mismatches.keys(), f"doctor says {json.dumps(report, indent=2)}")
    for name, words in mismatches.items():
        print(f"doctor: {name}: {failed[name]['found']}")
        expect(failed[name]["result"] == "mismatch", f"{name} is no mismatch")
        expect(words in failed[name]["found"], f"{name} does not say '{words}'")
    return report


def probe() -> dict[int, int]:
    """Fills the shared buffers. Returns their huge pages by node."""
    counts = json.loads(ssh("python3 -", stdin=(HERE / "probe.py").read_text()))
    pages = {int(node): count for node, count in counts.items()}
    print(f"huge pages by node, from move_pages: {pages}")
    expect(sum(pages.values()) >= BUFFER_PAGES, "the probe did not see all shared buffers")
    return pages


def expect_agreement(report: Any, pages: dict[int, int]) -> None:  # noqa: ANN401
    """Doctor also counts the few pages outside the buffers that the probe left alone."""
    counts = {node["node"]: node["shared_bytes"] >> 21 for node in report["nodes"]}
    extra = [counts[node] - pages.get(node, 0) for node in NODES]
    expect(min(extra) >= 0 and sum(extra) <= 8, f"but doctor counts {counts}")


def server_cpus() -> set[str]:
    lists = ssh("for pid in $(pgrep -x postgres); do taskset -cp $pid || true; done")
    return {line.split()[-1] for line in lists.splitlines()}


@contextmanager
def server_stopped() -> Iterator[None]:
    """Whatever is started meanwhile, the unit runs the server afterwards."""
    ssh(f"systemctl stop {UNIT}")
    try:
        yield
    finally:
        ssh(f"{AS_OWNER} pg_ctlcluster --skip-systemctl-redirect 15 main stop; true")
        ssh(f"rm -rf /run/systemd/system/{UNIT}.d; systemctl daemon-reload")
        ssh(f"systemctl restart {UNIT}")
    doctor_finds()


def start() -> None:
    guest("stop")
    guest("start", "--nodes", str(len(NODES)), "--port", os.environ.get("GUEST_PORT", "2222"))
    ssh("test ! -e /usr/lib/postgresql && test ! -e /usr/bin/prometheus")


def deploy() -> None:
    # A bare host must need no permission to restart.
    is_bare = not ssh("ls /etc/postgresql 2> /dev/null; true")
    changed = playbook(zheap_allow_restart=not is_bare)
    expect(changed or not is_bare, "nothing changed on a bare host")
    sql("DROP TABLE IF EXISTS kept; CREATE TABLE kept USING zheap AS SELECT 42 AS answer")


def unchanged() -> None:
    started = sql("SELECT pg_postmaster_start_time()")
    expect(playbook(zheap_allow_restart=True) == 0, "the second run changed something")
    expect(sql("SELECT pg_postmaster_start_time()") == started, "the server was restarted")


def reboot() -> None:
    guest("reboot")
    failed = ssh("systemctl --failed --no-legend")
    expect(not failed, f"units failed:\n{failed}")
    expect(sql("TABLE kept") == "42", "the table is not as it was")


def doctor() -> None:
    print(ssh(f"{AS_OWNER} zheapctl doctor"))
    expect(doctor_finds()["unit"] == UNIT, "doctor did not find the unit")


def exporter() -> None:
    metrics = fetch("http://127.0.0.1:19187/metrics")
    for pattern in ["zheap_up.* 1", r"zheap_undo_retained_bytes\{.*", r'zheap_.*"kept".*']:
        line = re.search(f"^{pattern}$", metrics, re.MULTILINE)
        expect(line, f"no {pattern} in:\n{metrics}")
        print(line and line[0])

    deadline = time.monotonic() + 180
    query = "http://127.0.0.1:9090/api/v1/query?query=zheap_up==1"
    while not json.loads(fetch(query))["data"]["result"]:
        expect(time.monotonic() < deadline, "Prometheus has not scraped the exporter")
        time.sleep(5)

    addresses = [line.split()[3] for line in ssh("ss -Hltn").splitlines()]
    public = [a for a in addresses if not re.fullmatch(r"(127\.[\d.]+|\[::1\]):\d+|.*:22", a)]
    expect(not public, f"something listens beyond loopback: {public}")


def interleave() -> None:
    pages = probe()
    counts = [pages.get(node, 0) for node in NODES]
    # The buffers are one run of pages. Those around it are touched here and there.
    expect(min(counts) >= BUFFER_PAGES // len(NODES), "a node lacks its share")
    expect(max(counts) - min(counts) <= 2, "the nodes' shares differ")
    expect(server_cpus() == {"0-6"}, "the server is not kept off the load generator's CPU")
    expect_agreement(doctor_finds(), pages)


def outside() -> None:
    with server_stopped():
        ssh(f"{AS_OWNER} pg_ctlcluster 15 main start < /dev/null")
        doctor_finds(unit="started outside", memory_policy="default", cpu_affinity="CPUs 0-7")


def spill() -> None:
    def reserve(node: int, pages: int) -> str:
        pool = f"/sys/devices/system/node/node{node}/hugepages/hugepages-2048kB"
        return f"echo $(($(cat {pool}/nr_hugepages) + {pages})) > {pool}/nr_hugepages"

    with server_stopped():
        # Or else the unit would put the pools right.
        drop_in = f"/run/systemd/system/{UNIT}.d"
        ssh(f"mkdir -p {drop_in} && cat > {drop_in}/zz.conf", stdin="[Service]\nExecStartPre=\n")
        ssh(f"{reserve(5, -7)} && {reserve(2, 7)}")
        ssh(f"systemctl daemon-reload && systemctl start {UNIT}")
        doctor_finds(placement="on node 5")

        pages = probe()
        expect(pages.get(5, 0) < BUFFER_PAGES // len(NODES) < pages[2] - 2, "nothing spilled")
        # Now every setting is right again, and only the pages tell.
        ssh(reserve(5, 7))
        expect_agreement(doctor_finds(placement="it spilled"), pages)


def bench() -> None:
    write_inventory()
    RESULTS.unlink(missing_ok=True)
    [package] = (BUILD / "dist").glob("zheapctl_*.deb")
    # The packaged program must do without the checkout and its collection.
    environment = {k: v for k, v in os.environ.items() if k != "ANSIBLE_COLLECTIONS_PATH"}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
        command = [f"{folder}/usr/bin/zheapctl", "bench", "run", "simple-update", "--profile=smoke"]
        # A second of load may end no transaction under emulation.
        command += ["--set=warmup=0", "--duration=10"]
        command += [f"--inventory={INVENTORY}", f"--output={RESULTS}"]
        subprocess.run(command, check=True, cwd=folder, env=environment, stdin=subprocess.DEVNULL)
    [result] = json.loads(RESULTS.read_text())
    expect(result["host"]["name"] == "guest", "the benchmark ran elsewhere")
    expect(len(result["host"]["numa_nodes"]) == len(NODES), "the result lacks the topology")
    expect(result["load_cpus"] == "7", "pgbench did not have its own CPU")


def bind() -> None:
    playbook(zheap_numa_policy="bind", zheap_numa_nodes=[2, 3], zheap_allow_restart=True)
    pages = probe()
    expect(pages.keys() <= {2, 3}, "there are pages on other nodes")
    expect(server_cpus() == {"2,3"}, "there are processes on other nodes")
    expect_agreement(doctor_finds(), pages)
    expect(sql("TABLE kept") == "42", "the table is not as it was")


def stop() -> None:
    guest("stop")


STAGES: list[Callable[[], None]] = [
    *(start, deploy, unchanged, reboot, doctor, exporter),
    *(interleave, outside, spill, bench, bind, stop),
]

if __name__ == "__main__":
    run_stages(STAGES)
