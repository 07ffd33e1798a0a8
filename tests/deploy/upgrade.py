"""A rolling upgrade from the last release, on emulated Debian 13 hosts with PostgreSQL 17.

Usage: upgrade.py [STAGE...]. Without stages it runs them all, in the order of STAGES.
The guest is the primary, and a container in it the standby. build/upgrade/ has the packages.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from remote import AS_OWNER, BUILD, HERE, access, expect, fetch, guest, play, run_stages, sql, ssh

PRIMARY, STANDBY = "guest", "twin"
PORTS = {PRIMARY: 5432, STANDBY: 5433}
OLD, NEW = BUILD / "upgrade/old", BUILD / "upgrade/new"
# A container may not reserve huge pages, and the doctor would object to a fall back from try.
TUNING = {PRIMARY: {}, STANDBY: {"huge_pages": "off"}}
INVENTORY = BUILD / "guest/inventory.json"

# The inventory names only the first. The last is read-only, and its name needs quoting.
DATABASES = ["postgres", "template1", "it's a=b"]
TOTAL = "SELECT count(*), sum(n) FROM kept"


def write_inventory(hosts: list[str], packages: Path, is_monitored: bool = False) -> None:
    """The two hosts share one network."""
    servers = {
        host: access(host)
        | {
            "zheap_pg_version": 17,
            "zheap_package_dir": str(packages),
            "zheap_settings": {"shared_buffers": "32MB", "port": PORTS[host]} | TUNING[host],
            "zheap_exporter_listen": PORTS[host] + 10000,
            "zheap_huge_pages": host == PRIMARY,
        }
        for host in hosts
    }
    monitors: dict[str, object] = {PRIMARY: {}} if is_monitored else {}
    groups = {"zheap_servers": {"hosts": servers}, "zheap_monitors": {"hosts": monitors}}
    INVENTORY.write_text(json.dumps(groups))


def ask(host: str, query: str, database: str = "postgres") -> str:
    return sql(query, host, PGDATABASE=database, PGPORT=str(PORTS[host]))


def release_of(packages: Path) -> str:
    [package] = packages.glob("zheapctl_*.deb")
    return re.split("[_-]", package.name)[1]


def expect_extension(host: str, release: str) -> None:
    query = "SELECT extversion FROM pg_extension WHERE extname = 'zheap'"
    found = [ask(host, query, database) for database in DATABASES]
    print(f"{host}: the extension's versions are {found}")
    expect(set(found) == {release.rpartition(".")[0]}, f"they are not those of {release}")


def await_replay() -> None:
    position = ask(PRIMARY, "SELECT pg_current_wal_lsn()")
    wait = f"WHILE pg_last_wal_replay_lsn() < '{position}' LOOP PERFORM pg_sleep(1); END LOOP"
    ask(STANDBY, f"SET statement_timeout = '5min'; DO $$BEGIN {wait}; END$$")


def start_time(host: str) -> float:
    return float(ask(host, "SELECT extract(epoch FROM pg_postmaster_start_time())"))


def start() -> None:
    guest("stop")
    port = os.environ.get("GUEST_PORT", "2222")
    guest("start", "--release", "trixie", "--nodes", "1", "--memory", "2048", "--port", port)
    ssh("test ! -e /usr/lib/postgresql")


def primary() -> None:
    """With the last release's own collection."""
    source = BUILD / "upgrade/source"
    shutil.rmtree(source, ignore_errors=True)
    source.mkdir()
    commit = (OLD / ".commit").read_text().strip()
    archive = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
    subprocess.run(["tar", "--extract"], input=archive, cwd=source, check=True)

    write_inventory([PRIMARY], OLD)
    play(INVENTORY, ANSIBLE_COLLECTIONS_PATH=str(source / "tests/ansible/collections"))
    print(ask(PRIMARY, "SELECT version()"))
    ask(
        PRIMARY,
        f"""
        CREATE TABLE kept USING zheap AS SELECT generate_series(1, 1000) AS n;
        \\connect template1
        CREATE EXTENSION zheap;
        \\connect postgres
        CREATE DATABASE "{DATABASES[2]}";
        ALTER DATABASE "{DATABASES[2]}" SET default_transaction_read_only = on;
        CREATE DATABASE plain TEMPLATE template0;
        """,
    )


def standby() -> None:
    """By hand, since the roles set up no replication."""
    guest("twin")
    data = "/var/lib/postgresql/17/main"
    source = f"-h 127.0.0.1 -p {PORTS[PRIMARY]}"
    rule = "host replication postgres 127.0.0.1/32 trust"
    ssh(f"sed -i '1i {rule}' /etc/postgresql/17/main/pg_hba.conf")
    ask(PRIMARY, "SELECT pg_reload_conf()")
    ssh("cp /var/cache/apt/archives/*zheap*.deb /var/lib/machines/twin/srv")
    script = f"""
        mkdir -p /etc/postgresql-common/createcluster.d
        echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/none.conf
        apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq install /srv/*.deb < /dev/null
        pg_createcluster -p {PORTS[STANDBY]} -o shared_preload_libraries=zheap 17 main -- --no-sync
        rm -r {data}
        {AS_OWNER} pg_basebackup {source} --checkpoint=fast --no-sync -R -D {data}
        systemctl start postgresql@17-main
    """
    ssh("sh -e", stdin=script, host=STANDBY)
    # Undo that the old library wrote, on both hosts.
    ask(PRIMARY, "UPDATE kept SET n = n + 1")
    await_replay()
    expect_extension(STANDBY, release_of(OLD))


def refusal() -> None:
    started = start_time(PRIMARY)
    write_inventory([PRIMARY, STANDBY], NEW)
    output = play(INVENTORY, "--limit=guest", "-ezheap_allow_restart=true", status=2)
    expect("guest has standbys, and this run leaves out twin" in output, "the cause is not named")
    expect(start_time(PRIMARY) == started, "the primary was restarted")
    expect(release_of(OLD) in ssh("zheapctl --version"), "a package was replaced")


def upgrade() -> None:
    """The inventory lists the primary first."""
    before = max(map(start_time, PORTS))
    write_inventory([PRIMARY, STANDBY], NEW)
    play(INVENTORY, "-ezheap_allow_restart=true")
    times = {host: start_time(host) for host in PORTS}
    print(f"the standby restarted {times[PRIMARY] - times[STANDBY]:.0f} s before the primary")
    expect(before < times[STANDBY] < times[PRIMARY], "the standby was not restarted first")


def upgraded() -> None:
    release = release_of(NEW)
    expect(release != release_of(OLD), "the two releases have one version")
    ask(PRIMARY, "UPDATE kept SET n = n + 1")
    await_replay()
    for host, port in PORTS.items():
        expect_extension(host, release)
        expect(ask(host, TOTAL) == "1000|502500", f"the table on {host} is not as it should be")
        ssh(f"{AS_OWNER} zheapctl verify --port={port}", host=host)
        metrics = fetch(f"http://127.0.0.1:{port + 10000}/metrics")
        expect(f'build_info{{version="{release}"}}' in metrics, f"{host} runs the old exporter")
    count = ask(PRIMARY, "SELECT count(*) FROM pg_extension WHERE extname = 'zheap'", "plain")
    expect(count == "0", "a database without the extension got it")


def monitor() -> None:
    """The servers are left alone, and Debian 13's Prometheus takes the rules."""
    started = [start_time(host) for host in PORTS]
    write_inventory([PRIMARY], NEW, is_monitored=True)
    play(INVENTORY)
    expect([start_time(host) for host in PORTS] == started, "a server was restarted")
    ssh("systemctl is-active zheap-prometheus")


def stop() -> None:
    guest("stop")


STAGES: list[Callable[[], None]] = [
    *(start, primary, standby),
    *(refusal, upgrade, upgraded, monitor, stop),
]

if __name__ == "__main__":
    run_stages(STAGES)
