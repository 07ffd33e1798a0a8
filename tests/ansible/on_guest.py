"""The playbook on an emulated host, first bare and then with data: `make accept-ansible`.

The tests are the steps of one story, and run in order.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

REPO = Path(__file__).parents[2]
GUEST = REPO / "tests/deploy/guest"
PLAYBOOK = os.environ.get("ANSIBLE_PLAYBOOK") or Path(sys.executable).with_name("ansible-playbook")
UNIT = "postgresql@15-main"
PASSWORD = "correct-horse-battery"
DATABASE = 'it\'s a "shop"'
SETTINGS = {"shared_buffers": "128MB", "zheap.max_undo_size": "256MB"}
BOUND = {"monitors": False, "zheap_numa_policy": "bind", "zheap_numa_nodes": [2]}


@pytest.fixture(scope="module", autouse=True)
def guest():
    """Node 1 has no memory, and node 2 no CPU."""
    port = os.environ.get("GUEST_PORT", "2222")
    try:
        subprocess.run(
            [GUEST, "start", "--nodes", "cm,c,m", "--memory", "768", "--port", port], check=True
        )
        yield
    finally:
        subprocess.run([GUEST, "stop"], check=True)


def sh(script):
    command = [GUEST, "ssh", "bash -e"]
    return subprocess.run(
        command, input=script, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


def sql(statements):
    return sh(
        f"cd /; runuser -u postgres -- psql -XAtq -vON_ERROR_STOP=1 <<'END'\n{statements}\nEND"
    )


def play(*flags, fails_with=None, settings=None, monitors=True, **variables):
    """Gives the number of tasks that changed something."""
    host = yaml.safe_load((REPO / "build/guest/host.yml").read_text()) | {
        "ansible_pipelining": True,
        "zheap_pg_version": 15,
        "zheap_package_dir": str(REPO / "build/dist"),
        "zheap_settings": {
            "archive_command": f"upload --password={PASSWORD}",
            **SETTINGS,
            **(settings or {}),
        },
        "zheap_databases": ["postgres", DATABASE],
        "zheap_exporter_options": ['--exclude-database=a "b" %i $HOME'],
        "zheap_prometheus_runbook_prefix": "https://example.com/zheap",
        **variables,
    }
    inventory = REPO / "build/guest/inventory.json"
    groups = {"zheap_servers": {"hosts": {"db": host}}, "zheap_monitors": {"hosts": {"db": None}}}
    if not monitors:
        del groups["zheap_monitors"]
    inventory.write_text(json.dumps(groups))
    result = subprocess.run(
        [PLAYBOOK, "-v", "--diff", "-i", inventory, "zheap.deploy.site", *flags],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    (REPO / "build/guest/playbook.log").write_text(result.stdout)
    is_as_expected = (
        result.returncode != 0 and fails_with in result.stdout
        if fails_with
        else result.returncode == 0
    )
    assert is_as_expected, "see build/guest/playbook.log"
    assert result.stdout.count(PASSWORD) == 0
    return int(re.search(r"^db +: ok=\d+ +changed=(\d+)", result.stdout, re.MULTILINE)[1])


def files():
    return sh(
        "find /etc /usr/local /var/lib/dpkg/status -type f,l -printf '%p %T@\\n' | sort | cksum"
    )


def postmaster():
    return sh("head -1 /var/lib/postgresql/15/main/postmaster.pid")


def pools():
    pool = "/sys/devices/system/node/node%s/hugepages/hugepages-2048kB/nr_hugepages"
    return tuple(map(int, sh(f"cat {pool % 0} {pool % 2}").split()))


def pages_needed():
    return int(sql("SHOW shared_memory_size_in_huge_pages"))


def listeners():
    """Addresses as the kernel prints them, but for SSH."""
    rows = map(str.split, sh("cat /proc/net/tcp /proc/net/tcp6").splitlines())
    return {row[1] for row in rows if row[3] == "0A" and not row[1].endswith(":0016")}


LOOPBACK = {
    "0100007F:1538",
    "00000000000000000000000001000000:1538",
    f"0100007F:{19187:X}",
    f"0100007F:{9090:X}",
}


def test_check_mode_on_a_bare_host():
    before = files()
    assert play("--check") > 0
    assert files() == before


def test_impossible_values_change_nothing():
    before = files()
    play(zheap_numa_nodes=[3], fails_with="this host has only 0-2")
    play(zheap_numa_nodes=[1], fails_with="which has no memory")
    play(settings={"shared_buffers": "2GB"}, fails_with="lower shared_buffers")
    play(zheap_pg_version=17, zheap_package_dir="", fails_with="No package matching")
    play(zheap_prometheus_listen=22, fails_with="Address already in use")
    play(settings={"port": 22}, fails_with="another program listens on localhost, port 22")
    assert files() == before


def test_a_bare_host_is_deployed():
    assert play(zheap_load_cpus=1) > 0
    assert pools() == (-(-pages_needed() // 2),) * 2
    assert "Cpus_allowed_list:\t0\n" in sh(f"cat /proc/{postmaster()}/status")
    assert json.loads(sh("cat /etc/ansible/facts.d/zheap.fact"))["load_cpus"] == "1"
    assert sql("SHOW data_checksums") == "on"
    assert listeners() <= LOOPBACK


def test_a_second_run_changes_nothing():
    before = files(), postmaster()
    assert play(zheap_load_cpus=1) == 0
    assert play("--check", zheap_load_cpus=1) == 0
    assert (files(), postmaster()) == before


def test_prometheus_has_samples_and_rules():
    query = "promtool query instant http://127.0.0.1:9090 'count by (instance) (zheap_database_up)'"
    assert sh(query).startswith('{instance="db"} => 2 ')
    assert "https://example.com/zheap/docs/alerts.md#" in sh("cat /etc/zheap-prometheus/alerts.yml")
    assert '--exclude-database=a "b" %i $HOME' in sh("ps -ww -o args -u zheap_exporter")


def test_a_reload_is_no_restart():
    before = postmaster()
    assert play(zheap_load_cpus=1, settings={"work_mem": "5MB", "shared_buffers": "131072kB"}) > 0
    assert (sql("SHOW work_mem"), postmaster()) == ("5MB", before)


def test_all_of_it_survives_a_reboot():
    before = pools()
    subprocess.run([GUEST, "reboot"], check=True)
    assert pools() == before
    assert play(zheap_load_cpus=1, settings={"work_mem": "5MB", "shared_buffers": "131072kB"}) == 0
    assert listeners() <= LOOPBACK


def test_an_existing_cluster_is_restarted_only_when_allowed():
    sh(f"""
        systemctl stop {UNIT}
        pg_dropcluster 15 main
        /usr/local/libexec/zheap/reserve-huge-pages 15 main
        rm -rf /etc/systemd/system/{UNIT}.service.d /etc/postgresql/15/main
        dpkg --purge postgresql-15-zheap
        pg_createcluster 15 main -o shared_preload_libraries=auto_explain --start
    """)
    sql("""
        CREATE TABLE kept AS SELECT generate_series(1, 1000);
        ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements, auto_explain;
    """)
    sh(f"systemctl stop {UNIT}; cd /; runuser -u postgres -- pg_ctlcluster 15 main start")
    before = files(), postmaster()
    play(zheap_cluster="other", settings={"port": 5432}, fails_with="15/main has port 5432")
    play(**BOUND, fails_with="Allow it with -e zheap_allow_restart=true")
    play(
        **BOUND, zheap_allow_restart=True, settings={"work_mem": "much"}, fails_with="invalid value"
    )
    assert play("--check", **BOUND, zheap_allow_restart=True) > 0
    assert (files(), postmaster()) == before

    play("-vv", **BOUND, zheap_allow_restart=True)
    assert sql("SHOW shared_preload_libraries") == "pg_stat_statements, auto_explain, zheap"
    assert sql("SELECT count(*) FROM kept") == "1000"
    assert pools() == (0, pages_needed())


def test_a_server_that_does_not_start_gets_its_configuration_back():
    """Something else holds half of the node, which no check foresees."""
    sh("mount -t tmpfs -o mpol=bind:2 ballast /mnt; fallocate -l 350M /mnt/ballast")
    before = pools()
    play(
        **BOUND,
        zheap_allow_restart=True,
        settings={"shared_buffers": "512MB"},
        fails_with="node 2 gives only",
    )
    assert (sql("SHOW shared_buffers"), pools()) == ("128MB", before)
    sh("umount /mnt")


def test_pages_go_back_when_the_placement_changes():
    play(monitors=False, zheap_allow_restart=True, zheap_numa_policy="none", zheap_huge_pages=False)
    assert pools() == (0, 0)
    assert sh(f"head -1 /proc/{postmaster()}/numa_maps").split()[1] == "default"


def test_no_log_has_the_password():
    assert PASSWORD not in sh("journalctl --no-pager; cat /var/log/postgresql/*")
