"""What a rolling upgrade refuses, and what it asks of a real primary and standby."""

import os
import shutil
from pathlib import Path

import pytest

from ansible_collections.zheap.deploy.plugins.filter.upgrade import objections
from ansible_collections.zheap.deploy.plugins.module_utils import replication
from ansible_collections.zheap.deploy.plugins.module_utils.cluster import Server, run_as
from ansible_collections.zheap.deploy.plugins.module_utils.errors import Refusal

FOLDER = Path(os.environ["ZHEAP_TEST_DIR"])
BINDIR = (FOLDER / "bin").resolve()
OWNER = FOLDER.owner()


def surveyed(wanted, installed="1.0.0-1", system="a", is_standby=False, standbys=0):
    return {
        "system": system,
        "is_standby": is_standby,
        "standbys": standbys,
        "installed": installed,
        "wanted": wanted,
        "is_upgrading": wanted != installed,
    }


PRIMARY = surveyed("1.10.0-1", standbys=1)


@pytest.mark.parametrize(
    "other",
    [
        surveyed("1.10.0-1", is_standby=True),
        surveyed("1.10.0-0local", is_standby=True),
        surveyed("2.0.0-1", is_standby=True),
        surveyed("1.9.0-1", is_standby=True, system="b"),
        surveyed(None, installed=None, system=None),
    ],
)
def test_an_upgrade_that_may_begin(other):
    assert objections({"one": PRIMARY, "two": other}, ["one", "two"]) == []


def test_a_standby_that_would_stay_behind():
    servers = {"one": PRIMARY, "two": surveyed("1.9.0-1", is_standby=True)}
    [text] = objections(servers, list(servers))
    assert "one would run zheap 1.10.0-1, and its standby two the older 1.9.0-1" in text


def test_only_a_primary_with_standbys_needs_the_whole_group():
    [text] = objections({"one": PRIMARY}, ["one", "two"])
    assert "one has standbys, and this run leaves out two" in text
    for alone in (
        surveyed("1.1.0-1"),
        surveyed("1.1.0-1", is_standby=True, standbys=1),
        surveyed("1.0.0-1", standbys=1),
    ):
        assert objections({"one": alone}, ["one", "two"]) == []


def test_a_downgrade():
    [text] = objections({"one": surveyed("1.0.0-1", installed="1.1.0-1")}, ["one"])
    assert "one has zheap 1.1.0-1, and zheap_package_dir the older 1.0.0-1" in text


def run(program, *arguments):
    libraries = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    done = run_as(OWNER, [BINDIR / program, *arguments], **libraries)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def pair():
    """A primary of its own, since these tests stop it."""
    folder = FOLDER / "pair"
    folder.mkdir()
    shutil.chown(folder, OWNER)

    def start(name, port):
        options = f"--options=-p {port} -k {folder} -h ''"
        run("pg_ctl", "start", "-t300", "-D", folder / name, "-l", folder / f"{name}.log", options)
        return Server.find(BINDIR, folder / name)

    try:
        run("initdb", "--no-sync", folder / "primary")
        primary = start("primary", 1)
        run("pg_basebackup", "-RN", "-cfast", "-h", folder, "-p1", "-D", folder / "standby")
        yield folder, primary, start("standby", 2)
    finally:
        for pid_file in folder.glob("*/postmaster.pid"):
            run("pg_ctl", "stop", "--mode=immediate", "-D", pid_file.parent)


def test_a_standby_is_told_from_its_primary_and_from_other_clusters(pair):
    folder, *_ = pair
    directories = [folder / "primary", folder / "standby", FOLDER / "data"]
    assert list(map(replication.is_standby, directories)) == [False, True, False]
    primary, standby, other = map(replication.system_identifier, directories)
    assert primary == standby != other


def test_all_databases_are_found_and_a_read_only_one_can_be_changed(pair):
    _, primary, _ = pair
    odd = "it's a=b"
    primary.execute(
        f"""CREATE DATABASE "{odd}"; ALTER DATABASE "{odd}" SET default_transaction_read_only = on;
        CREATE DATABASE closed ALLOW_CONNECTIONS false;""",
        "postgres",
    )
    assert primary.databases() == ([odd, "postgres", "template1"], ["closed"])
    assert primary.execute("CREATE TABLE public.t AS SELECT 1; TABLE public.t;", odd) == "1\n"


def test_a_standby_is_awaited_until_it_streams_but_not_for_ever(pair):
    folder, primary, standby = pair
    replication.await_streaming(standby, 300)
    assert replication.is_streaming(standby)
    assert not replication.is_streaming(primary)

    run("pg_ctl", "stop", "-t300", "-D", folder / "primary")
    gone = "WHILE EXISTS (SELECT FROM pg_stat_get_wal_receiver() WHERE status = 'streaming')"
    standby.execute(f"DO $$BEGIN {gone} LOOP PERFORM pg_sleep(0.1); END LOOP; END$$", "postgres")
    with pytest.raises(Refusal, match="streamed from its primary before the restart"):
        replication.await_streaming(standby, 1)
