"""What work on a long history costs, in undo records read, memory and undo kept."""

import pytest
from psycopg2.errors import QueryCanceled

from zheaptest.client import Client
from zheaptest.histories import Mix, history, records_read

LENGTH = 20_000
REPEATS = 20
COLD = ["read cold", "bitmap cold", "lock cold", "update cold", "unique check", "delete cold"]


@pytest.mark.parametrize(
    "mix",
    [
        Mix("update", "old", "row"),
        Mix("update", "serializable", "page"),
        Mix("update", "beside", "page"),
        Mix("update", "own", "row"),
        Mix("lock", "old", "row"),
    ],
    ids=str,
)
def test_a_cold_row_does_not_pay_for_its_neighbours(database, mix):
    with history(database, mix, LENGTH) as observer:
        for probe in COLD:
            assert records_read(observer, mix.probe(probe, REPEATS)) < 200 * REPEATS, probe


@pytest.mark.parametrize("observer", ["old", "serializable"])
def test_cold_rows_do_not_have_their_page_rebuilt(database, observer):
    mix = Mix("update", observer, "page")
    with history(database, mix, LENGTH) as client:
        assert records_read(client, mix.probe("read cold", 500)) < LENGTH


def test_a_lock_does_not_pay_for_locks_that_have_ended(database):
    mix = Mix("lock", "old", "row")
    with history(database, mix, LENGTH) as observer:
        assert records_read(observer, mix.probe("lock", REPEATS)) < 100 * REPEATS


@pytest.mark.parametrize("observer", ["old", "beside"])
def test_a_hot_row_is_paid_for_once(database, observer):
    mix = Mix("update", observer, "row")
    with history(database, mix, LENGTH) as client:
        assert LENGTH <= records_read(client, mix.probe("read", 100)) < 5 * LENGTH
        assert client.value("SELECT v FROM t WHERE id = 10") == 0


def test_later_scans_do_not_walk_a_page_that_has_not_changed(database):
    with history(database, Mix("update", "beside", "page"), LENGTH) as client:
        scan = "SELECT sum(v) FROM t"
        assert records_read(client, scan) >= LENGTH
        client.run("SELECT pg_current_xact_id()")
        assert records_read(client, scan) == 0
        assert client.value(scan) == 0
        client.run("UPDATE t SET v = 5 WHERE id = 11")
        assert client.value(scan) == 5


def test_maintenance_skips_the_history(database):
    with history(database, Mix("update", "new", "row"), LENGTH) as client:
        assert records_read(client, "VACUUM t") < 1000
        assert records_read(client, "CREATE INDEX ON t (v)") < LENGTH


def test_a_queue_visits_the_pages_of_finished_jobs_and_not_the_jobs(database):
    worker, report = Client(database), Client(database)
    worker.run(
        "CREATE TABLE jobs (due int PRIMARY KEY, pad text) WITH (autovacuum_enabled = off)",
        # In the order of the index, each job is on another page than the last.
        "INSERT INTO jobs SELECT i * 7919 % 10007, '' FROM generate_series(1, 10006) i",
        "SET enable_sort = off",
    )
    report.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    worker.run("DELETE FROM jobs WHERE due <= 10000")
    first = "SELECT due, pad FROM jobs ORDER BY due LIMIT 1"
    plan = worker.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {first}")[0]["Plan"]
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 500
    assert (worker.value(first), report.value(first)) == (10001, 1)
    report.close()


def test_finished_jobs_are_remembered_only_while_they_are_gone(database):
    worker, report, other = Client(database), Client(database), Client(database)
    fill = "INSERT INTO chores SELECT generate_series(1, 5000), ''"
    count = "SELECT count(pad) FROM chores WHERE due > 0"

    def pages_read() -> int:
        plan = worker.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {count}")[0]["Plan"]
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]

    worker.run("CREATE TABLE chores (due int PRIMARY KEY, pad text)", fill)
    worker.run("SET enable_seqscan = off", "SET enable_bitmapscan = off")
    report.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
    snapshot = report.value("SELECT pg_export_snapshot()")

    worker.run("BEGIN", f"DECLARE early CURSOR FOR {count}", "SAVEPOINT s", "DELETE FROM chores")
    assert [worker.value(count), worker.value(count), worker.value("FETCH early")] == [0, 0, 5000]
    assert worker.value(count) == 0
    worker.run("ROLLBACK TO s")
    assert worker.value(count) == 5000
    worker.run("DELETE FROM chores")
    assert worker.value(count) == 0
    worker.run("ROLLBACK")
    assert worker.value(count) == 5000

    worker.run("BEGIN", f"DECLARE early CURSOR FOR {count}")
    other.run("DELETE FROM chores")
    assert [worker.value(count), worker.value("FETCH early")] == [0, 5000]
    worker.run("COMMIT")
    assert pages_read() <= worker.value("SELECT pg_relation_size('chores_pkey') / 8192")
    worker.run("BEGIN ISOLATION LEVEL REPEATABLE READ", f"SET TRANSACTION SNAPSHOT '{snapshot}'")
    assert worker.value(count) == 5000
    worker.run("COMMIT")

    # New rows take the old ones' line pointers.
    assert worker.value(count) == 0
    report.run("COMMIT")
    other.run("VACUUM (TRUNCATE off) chores", fill)
    assert worker.value(count) == 5000


def test_unborn_rows_are_remembered_only_while_their_insert_is_missed(database):
    reader, first, second = Client(database), Client(database), Client(database)
    count = "SELECT count(pad) FROM births WHERE due > 0"
    fill = "INSERT INTO births SELECT i * 7919 % 10007, '' FROM generate_series({}, {}) i"
    reader.run("CREATE TABLE births (due int PRIMARY KEY, pad text)")
    reader.run("SET enable_seqscan = off", "SET enable_bitmapscan = off")
    first.run("BEGIN")
    second.run("BEGIN")
    for start in range(1, 5000, 100):
        first.run(fill.format(start, start + 59))
        second.run(fill.format(start + 60, start + 99))

    assert reader.value(count) == 0
    plan = reader.value(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {count}")[0]["Plan"]
    assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] < 500
    reader.run("BEGIN", f"DECLARE early CURSOR FOR {count}")
    second.run("COMMIT")
    assert [reader.value(count), reader.value(count)] == [2000, 2000]
    first.run("COMMIT")
    assert [reader.value(count), reader.value("FETCH early"), reader.value(count)] == [
        5000,
        0,
        5000,
    ]
    reader.close()


@pytest.mark.parametrize("observer", ["old", "serializable"])
def test_rows_that_came_and_went_are_judged_once(database, observer):
    mix = Mix("delete", observer, "page")
    with history(database, mix, LENGTH) as client:
        assert records_read(client, mix.probe("read", 700)) < 10 * LENGTH


def test_a_long_walk_stays_within_work_mem_and_can_be_cancelled(database):
    writer, report = Client(database), Client(database)
    writer.run(
        "CREATE TABLE wide (id int, doc text)",
        "INSERT INTO wide VALUES (1, repeat('a', 1900)), (2, 'cold')",
    )
    report.run("SET work_mem = '256kB'", "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    writer.run(
        """DO $$ BEGIN FOR i IN 1..40000 LOOP
             UPDATE wide SET doc = repeat(chr(98 + i % 20), 1900) WHERE id = 1; END LOOP; END $$"""
    )
    whole = "SELECT string_agg(left(doc, 4), ' ' ORDER BY id) FROM wide"
    read = "SELECT zheap.undo_records_read()"

    # The timeout may strike before the scan as well, but it must be able to strike within it.
    def records_until_cancel(timeout):
        before = report.value(read)
        with pytest.raises(QueryCanceled):
            report.run(
                f"SAVEPOINT s; SET LOCAL statement_timeout = {timeout}",
                "SELECT count(*), pg_sleep(9) FROM wide",
            )
        report.run("ROLLBACK TO s")
        return report.value(read) - before

    assert next(filter(None, map(records_until_cancel, range(2, 200)))) < 40000
    assert report.value(whole) == "aaaa cold"
    ours = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name LIKE 'zheap%'"
    assert report.value(ours) < 256 * 1024
    report.close()


def test_overflow_slots_cost_what_their_writers_need(database):
    admin = Client(database)
    admin.run(
        "CREATE TABLE parent (id int PRIMARY KEY, pad text)",
        "INSERT INTO parent SELECT generate_series(1, 20000), repeat('x', 300)",
    )
    pages = admin.size("parent") // 8192
    overflow = "SELECT count(*) FROM zheap.undo_pages() WHERE kind = 'overflow'"
    before = admin.value(overflow)
    loaders = [Client(database) for _ in range(12)]
    for loader in loaders:
        loader.run("BEGIN", "SELECT FROM parent WHERE id % 10 = 0 FOR SHARE")
    assert admin.value("SELECT count(*) FROM zheap.page_slots('parent', 7)") == 12
    assert admin.value(overflow) - before < pages / 10
    free = "SELECT count(*) FROM (SELECT FROM parent FOR UPDATE SKIP LOCKED) s"
    for loader in loaders:
        assert admin.value(free) == 18000
        loader.run("COMMIT")
    assert admin.value(free) == 20000


@pytest.mark.parametrize("rows", [20, 5000])
def test_a_foreign_key_reads_few_records_for_each_new_row(database, rows):
    client = Client(database)
    client.run(
        "CREATE TABLE maker (id int PRIMARY KEY)",
        "CREATE TABLE part (id int, maker int REFERENCES maker)",
        "INSERT INTO maker VALUES (1)",
    )
    insert = f"INSERT INTO part SELECT generate_series(1, {rows}), 1"
    assert records_read(client, insert) < 2.25 * rows
    assert client.value("SELECT count(*) FROM part") == rows
    client.run("DROP TABLE part, maker")
