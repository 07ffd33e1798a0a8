"""Commit and replay of the making of a database's undo, by CREATE EXTENSION or from a template."""

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.programs import run

TABLES = {"logged": "", "unlogged": "UNLOGGED"}


def change_rows(cluster: Cluster) -> None:
    session = cluster.session()
    for table in TABLES:
        session.run(f"INSERT INTO {table} VALUES (1); UPDATE {table} SET v = v + 1")
        session.run(f"BEGIN; UPDATE {table} SET v = 0; ROLLBACK")


def totals(cluster: Cluster, database: str) -> list[int]:
    cluster.database = database
    return [cluster.session().value(f"SELECT sum(v) FROM {table}") for table in TABLES]


def test_crash_promotion_and_restore(farm: Farm) -> None:
    primary = farm.cluster("primary")
    primary.initdb()
    primary.configure({"wal_keep_size": "1GB"})
    primary.start()
    restored = farm.base_backup(primary, "restored")
    standby = farm.standby(primary, "standby")
    admin = primary.session()
    admin.run("CREATE DATABASE original")
    primary.database = "original"
    primary.session().run("CREATE EXTENSION zheap")
    for table, persistence in TABLES.items():
        primary.session().run(f"CREATE {persistence} TABLE {table} (v int) USING zheap")
    change_rows(primary)
    # The second strategy makes a checkpoint, so the first comes again for the crash.
    for name, strategy in [("first", "wal_log"), ("second", "file_copy"), ("third", "wal_log")]:
        admin.run(f"CREATE DATABASE {name} TEMPLATE original STRATEGY {strategy}")
        assert totals(primary, name) == [2, 2]
    admin.run("SELECT pg_current_xact_id()")
    standby.catch_up_with(primary)
    primary.kill()
    run("touch", restored.data / "recovery.signal")
    restored.configure({"restore_command": f"cp {primary.data}/pg_wal/%f %p"})
    restored.start()
    restored.wait_for("SELECT NOT pg_is_in_recovery()")
    primary.start()
    standby.promote()

    for cluster in (primary, standby, restored):
        for database in ("original", "first", "second", "third"):
            assert totals(cluster, database) == [2, None]
            change_rows(cluster)
            assert totals(cluster, database) == [5, 2]


def test_unlogged_undo_that_skips_wal(farm: Farm) -> None:
    """As after a move, the file is new at commit, and has an init fork."""
    cluster = farm.fresh(wal_level="minimal", max_wal_senders=0)
    cluster.session().run("DROP EXTENSION zheap")
    cluster.session().run("""
        CREATE EXTENSION zheap;
        CREATE UNLOGGED TABLE scratch (n int) USING zheap; INSERT INTO scratch VALUES (1)""")
    assert cluster.session().value("SELECT sum(n) FROM scratch") == 1
    cluster.kill()
    cluster.start()
    cluster.session().run("INSERT INTO scratch VALUES (2)")
    assert cluster.session().value("SELECT sum(n) FROM scratch") == 2
