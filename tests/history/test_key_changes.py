"""Generations and handles on long histories."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from zheaptest.client import Client
from zheaptest.histories import records_read

NOTHING = (
    "CREATE OR REPLACE FUNCTION nop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
)
ROWS = 5000


@pytest.mark.parametrize(
    "reader",
    [
        "CREATE TRIGGER audit AFTER UPDATE ON twice FOR EACH ROW EXECUTE FUNCTION nop()",
        "ALTER TABLE twice ADD FOREIGN KEY (parent) REFERENCES twice",
    ],
    ids=["trigger", "foreign key"],
)
def test_a_second_update_does_not_read_all_of_the_first_for_each_row(database, reader):
    client = Client(database)
    client.run(
        "DROP TABLE IF EXISTS twice",
        "CREATE TABLE twice (id int PRIMARY KEY, parent int, n int)",
        f"INSERT INTO twice SELECT generate_series(1, {ROWS}), 1, 0",
        NOTHING,
        reader,
    )
    update = "UPDATE twice SET n = n + 1;"
    assert records_read(client, f"DO 'BEGIN {update * 2} END'") < 250 * ROWS


def test_an_outdated_entry_does_not_cost_its_rows_history(database):
    client, report = Client(database), Client(database)
    client.run(
        "CREATE TABLE busy (id int PRIMARY KEY, state text, n int)",
        "CREATE INDEX ON busy (state)",
        "INSERT INTO busy VALUES (1, 'new', 0)",
        "SET enable_seqscan = off; SET enable_bitmapscan = off",
    )
    report.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    client.run("UPDATE busy SET state = 'old'")
    client.run("DO 'BEGIN FOR i IN 1..900 LOOP UPDATE busy SET n = i; COMMIT; END LOOP; END'")
    assert records_read(client, "SELECT n FROM busy WHERE state = 'new'") < 100
    assert report.value("SELECT n FROM busy WHERE state = 'new'") == 0
    report.close()


def test_reindex_enters_a_row_once_though_its_undo_goes_meanwhile(database):
    client, report, builder = (Client(database) for _ in range(3))
    lockers = [Client(database) for _ in range(80)]
    client.run(
        """CREATE FUNCTION gate(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
           'BEGIN PERFORM pg_advisory_xact_lock_shared(1) WHERE k = -1; RETURN k; END'""",
        "CREATE TABLE gated (id int PRIMARY KEY, k int, n int)",
        "INSERT INTO gated SELECT i, i, 0 FROM generate_series(1, 100) i",
        "CREATE INDEX gated_k ON gated (gate(k))",
    )
    report.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    for key, locker in enumerate(lockers, 2):
        locker.run("BEGIN", f"SELECT FROM gated WHERE id = {key} FOR KEY SHARE")
    client.run(
        "UPDATE gated SET k = -1 WHERE id = 1",
        "DO 'BEGIN FOR i IN 1..5000 LOOP UPDATE gated SET n = i WHERE id = 1; END LOOP; END'",
        "SELECT pg_advisory_lock(1)",
    )
    for locker in lockers:
        locker.run("ROLLBACK")
        locker.close()
    with ThreadPoolExecutor() as pool:
        build = pool.submit(builder.run, "REINDEX INDEX gated_k")
        while not build.done() and not client.value("SELECT NOT bool_and(granted) FROM pg_locks"):
            client.run("SELECT pg_sleep(0.01)")
        report.run("COMMIT")
        client.run("SELECT zheap.discard_undo()", "SELECT pg_advisory_unlock(1)")
        build.result()
    client.run("SET enable_seqscan = off; SET enable_bitmapscan = off")
    assert client.value("SELECT count(n) FROM gated WHERE gate(k) = -1") == 1
