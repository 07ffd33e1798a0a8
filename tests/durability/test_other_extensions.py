"""Extensions that assume heap either work, or are refused before any harm."""

import os
import subprocess

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.twins.checks import require_intact
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import Load
from zheaptest.twins.tables import PAIRS

NOT_SUPPORTED = "0A000"
METHOD = "SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = '{}'::regclass"

VERSION = subprocess.check_output([os.environ["PG_CONFIG"], "--version"], text=True)
pytestmark = pytest.mark.skipif("Debian" not in VERSION, reason="they are packaged for Debian's 15")


@pytest.mark.parametrize("default", ["heap", "zheap"])
def test_pg_repack(primary: Cluster, ledger: Ledger, default: str) -> None:
    primary.configure({"default_table_access_method": default})
    primary.start()
    session = primary.session()
    session.run("CREATE EXTENSION pg_repack")
    pair = PAIRS[0]
    with Load(primary, ledger, rebuilds=[]) as load:
        load.advance(20)
    for table, method in ((pair.oracle, "heap"), (pair.subject, "zheap")):
        file = session.value(f"SELECT pg_relation_filenode('{table}')")
        session.run(f"BEGIN; UPDATE {table} SET v = -1; ROLLBACK")
        primary.tool(
            "pg_repack",
            "-h",
            primary.data.parent,
            "-p",
            str(primary.port),
            "-U",
            "postgres",
            "-t",
            table,
            "postgres",
        )
        assert session.value(f"SELECT pg_relation_filenode('{table}')") != file
        assert session.value(METHOD.format(table)) == method
    require_intact(primary, ledger)


def test_pg_cron(farm: Farm) -> None:
    cluster = farm.fresh(
        shared_preload_libraries="zheap,pg_cron", default_table_access_method="zheap"
    )
    session = cluster.session()
    session.run("CREATE EXTENSION pg_cron; CREATE TABLE own (v int)")
    assert [session.value(METHOD.format(table)) for table in ("cron.job", "own")] == [
        "heap",
        "zheap",
    ]
    session.run(
        "SELECT cron.schedule('job' || n, '0 3 1 1 *', 'SELECT 1') FROM generate_series(1, 3) n"
    )
    session.run("SELECT cron.unschedule(1)")
    assert session.attempt("ALTER TABLE cron.job SET ACCESS METHOD zheap").sqlstate == NOT_SUPPORTED

    # As version 1.0 would have left it.
    session.run("""
        ALTER EXTENSION pg_cron DROP TABLE cron.job; ALTER TABLE cron.job SET ACCESS METHOD zheap;
        ALTER EXTENSION pg_cron ADD TABLE cron.job""")
    refusal = session.attempt("SELECT cron.unschedule(2)")
    assert refusal.sqlstate == NOT_SUPPORTED and '"pg_cron"' in refusal.message
    session.run(refusal.message.split("Run ")[1].rstrip(".\n"))
    session.run("SELECT cron.unschedule(2)")
    assert session.run("SELECT jobname FROM cron.job") == [("job3",)]


def test_pglogical(farm: Farm) -> None:
    cluster = farm.fresh(shared_preload_libraries="zheap,pglogical", wal_level="logical")
    admin = cluster.session()
    if admin.value("SELECT current_setting('output_plugin_libraries', true)"):
        admin.run("ALTER SYSTEM SET output_plugin_libraries = pgoutput, pglogical_output")
        admin.run("SELECT pg_reload_conf()")
    sessions, dsns = {}, {}
    for name in ("source", "target"):
        admin.run(f"CREATE DATABASE {name} TEMPLATE template1")
        cluster.database = name
        sessions[name], dsns[name] = cluster.session(), cluster.dsn
        sessions[name].run(f"""
            CREATE EXTENSION zheap; SET default_table_access_method = zheap;
            CREATE EXTENSION pglogical;
            CREATE TABLE t (k int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old');
            SELECT pglogical.create_node('{name}', '{cluster.dsn}')""")
    source, target = sessions.values()
    source.run("SELECT pglogical.replication_set_add_table('default', 't')")
    target.run(
        f"SELECT pglogical.create_subscription('s', '{dsns['source']}', synchronize_data := false)"
    )
    cluster.wait_for("SELECT status = 'replicating' FROM pglogical.show_subscription_status()")

    source.run("UPDATE t SET v = 'new'")
    cluster.wait_for_log('pglogical cannot apply changes to zheap table "t"')
    assert target.run("TABLE t") == [(1, "old")]
    # Nothing is lost, and a zheap table can provide.
    target.run("ALTER TABLE t SET ACCESS METHOD heap")
    cluster.wait_for("SELECT v = 'new' FROM t")
