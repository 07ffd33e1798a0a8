"""VACUUM FULL and CLUSTER beside old snapshots, with more versions than one batch or page holds."""

import pytest

from zheaptest.client import Client

CHANGES = [
    "UPDATE {t} SET v = v + 1",
    "UPDATE {t} SET pad = repeat('m', 100) WHERE k % 7 = 0",
    "DELETE FROM {t} WHERE k % 5 = 0",
    "INSERT INTO {t} SELECT generate_series(3001, 4500), 0, ''",
    "UPDATE {t} SET v = -v WHERE k % 3 = 0; UPDATE {t} SET k = -k WHERE k % 9 = 0",
    "UPDATE {t} SET pad = repeat('n', 300) WHERE k % 14 = 0; DELETE FROM {t} WHERE k % 28 = 0",
]
READS = [
    "SELECT k, v, pad FROM {t} ORDER BY k + 0",
    "SELECT i, (SELECT (v, pad)::text FROM {t} WHERE k = i) FROM generate_series(-900, 4500) i",
]


def twins(writer, sql):
    writer.run(";".join(sql.format(t=table) for table in ("oracle", "subject")))


def create(writer):
    writer.run("DROP TABLE IF EXISTS oracle, subject")
    for table, am in (("oracle", "heap"), ("subject", "zheap")):
        writer.run(f"CREATE TABLE {table} (k int PRIMARY KEY, v int, pad text) USING {am}")
    twins(writer, "INSERT INTO {t} SELECT generate_series(1, 3000), 0, ''")


def old_snapshot(database):
    client = Client(database)
    client.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    return client


@pytest.mark.parametrize(
    "rewrite",
    [
        "VACUUM FULL subject",
        "SET enable_indexscan = off; CLUSTER subject USING subject_pkey",
        "SET enable_sort = off; CLUSTER subject USING subject_pkey",
    ],
)
def test_every_snapshot_keeps_its_rows(database, rewrite):
    writer = Client(database)
    create(writer)
    readers = []
    for change in CHANGES:
        readers.append(old_snapshot(database))
        twins(writer, change)
    # The second reads what the first has written.
    for _ in range(2):
        readers.append(old_snapshot(database))
        writer.run(rewrite)
    for reader in [*readers, writer]:
        for read in READS:
            digest = f"SELECT md5(string_agg(r::text, ',')) FROM ({read}) r"
            assert reader.value(digest.format(t="subject")) == reader.value(
                digest.format(t="oracle")
            )
    assert writer.value("SELECT count(*) FROM zheap.verify('subject')") == 0
    for reader in readers:
        reader.close()


def test_kept_versions_share_their_wal_records(database):
    writer = Client(database)
    writer.run("CREATE EXTENSION IF NOT EXISTS pg_walinspect")
    create(writer)
    reader = old_snapshot(database)
    for _ in range(3):
        writer.run("UPDATE subject SET v = v + 1")
    start = writer.value("SELECT pg_current_wal_insert_lsn()")
    # The commit flushes the records. A checkpoint could remove their segment.
    writer.run("SET synchronous_commit = on", "VACUUM FULL subject")
    records = f"pg_get_wal_records_info('{start}', pg_current_wal_flush_lsn())"
    ours = writer.value(f"SELECT count(*) FROM {records} WHERE resource_manager = 'zheap'")
    assert 0 < ours < 12_000 / 20
    assert reader.value("SELECT count(*) FROM subject WHERE v = 0") == 3000
    reader.close()
