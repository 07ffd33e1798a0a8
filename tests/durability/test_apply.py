"""Logical replication where a row changes under the apply worker, and of very long values."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm

LONGEST_RECORD = (
    "SELECT max(record_length) FROM pg_get_wal_records_info('{}', pg_current_wal_flush_lsn())"
)


def replicate(farm: Farm, table: str) -> tuple[Cluster, Cluster]:
    publisher, subscriber = farm.fresh("publisher", wal_level="logical"), farm.fresh("subscriber")
    for cluster in (publisher, subscriber):
        cluster.session().run(table)
    publisher.session().run("CREATE PUBLICATION p FOR TABLE t")
    subscriber.session().run(f"""
        CREATE SUBSCRIPTION s CONNECTION '{publisher.dsn} options=-clogical_decoding_work_mem=64kB'
        PUBLICATION p WITH (copy_data = off, streaming = on)""")
    return publisher, subscriber


@pytest.mark.parametrize(
    ("remote", "left"), [("DELETE FROM t", "mine"), ("UPDATE t SET v = 'sent'", "mine sent")]
)
def test_apply_looks_again(farm: Farm, remote: str, left: str) -> None:
    publisher, subscriber = replicate(
        farm,
        """CREATE TABLE t (v text) USING zheap; ALTER TABLE t REPLICA IDENTITY FULL;
           INSERT INTO t VALUES ('twin'), ('twin'); ALTER TABLE t ADD later int DEFAULT 1""",
    )
    local = subscriber.session()
    local.run("BEGIN; SELECT FROM t WHERE ctid = '(0,1)' FOR UPDATE")
    publisher.session().run(f"{remote} WHERE ctid = '(0,1)'")
    subscriber.wait_for("SELECT count(*) FROM pg_locks WHERE NOT granted")
    local.run("UPDATE t SET v = 'mine' WHERE ctid = '(0,1)'; COMMIT")
    subscriber.wait_for("SELECT count(*) = 0 FROM t WHERE v = 'twin'")
    assert local.value("SELECT string_agg(v, ' ' ORDER BY v) FROM t") == left


def test_long_values_go_in_short_records(farm: Farm) -> None:
    publisher, subscriber = replicate(
        farm,
        """CREATE TABLE t (k int PRIMARY KEY, plain text, packed text) USING zheap;
           ALTER TABLE t ALTER plain SET STORAGE EXTERNAL""",
    )
    publisher.session().run("SELECT pg_create_physical_replication_slot('keeps_wal', true)")
    session = publisher.session()
    session.run("CREATE EXTENSION pg_walinspect")
    start = session.value("SELECT pg_current_wal_insert_lsn()")
    long = "repeat(md5('{}'), 50000)"
    session.run(f"INSERT INTO t VALUES (1, {long.format(1)}, {long.format(2)}), (2, 'short', NULL)")
    session.run(f"UPDATE t SET plain = {long.format(3)}")
    session.run(
        f"INSERT INTO t VALUES (3, {long.format(4)}, {long.format(5)}) ON CONFLICT DO NOTHING"
    )
    session.run(f"INSERT INTO t VALUES (2) ON CONFLICT (k) DO UPDATE SET packed = {long.format(6)}")
    session.run(
        'COPY t FROM PROGRAM $$for k in 4 5; do printf "$k,%0300000d,%09000d\\n" $k $k; done$$ CSV'
    )
    assert session.value(LONGEST_RECORD.format(start)) < 300_000
    digest = "SELECT md5(string_agg(t::text, '' ORDER BY k)) FROM t"
    subscriber.wait_for(f"SELECT ({digest}) = '{session.value(digest)}'")
