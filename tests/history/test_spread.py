"""A small table whose writers keep meeting each other spreads its rows over more pages."""

import itertools
import random

import pytest

from zheaptest.client import Client
from zheaptest.scans import SCANS, only_scan

ROWS = 200
WRITERS = 8
MOST_PAGES = 128
FULLEST = "SELECT count(*) FROM crowded GROUP BY (ctid::text::point)[0] ORDER BY 1 DESC LIMIT 1"


@pytest.fixture
def admin(database):
    client = Client(database)
    client.run("SET synchronous_commit = off", "CREATE EXTENSION IF NOT EXISTS amcheck")
    yield client
    client.run("DROP TABLE IF EXISTS crowded, twin, child")
    client.close()


def create(admin, rows=ROWS, options=""):
    for table, method in ("crowded", f"zheap {options}"), ("twin", "heap"):
        admin.run(
            f"CREATE TABLE {table} (id int PRIMARY KEY, kind int, n int) USING {method}",
            f"CREATE INDEX ON {table} (kind)",
            f"INSERT INTO {table} SELECT i, i % 7, 0 FROM generate_series(1, {rows}) i",
        )


def on_both(sql):
    return "; ".join(sql.replace("TABLE_", table) for table in ("crowded", "twin"))


def add_one(row):
    return on_both(f"UPDATE TABLE_ SET n = n + 1 WHERE id = {row}")


def overlap(database, count, work=add_one, aborts=0.0):
    """Each transaction is still open when the next few begin, on other rows."""
    chance = random.Random(count)
    writers = [Client(database) for _ in range(WRITERS)]
    for writer in writers:
        writer.run("SET synchronous_commit = off", "BEGIN")
    for number, writer in itertools.islice(itertools.cycle(enumerate(writers)), count):
        row = 1 + number + WRITERS * chance.randrange(ROWS // WRITERS)
        writer.run(f"{'ROLLBACK' if chance.random() < aborts else 'COMMIT'}; BEGIN; {work(row)}")
    for writer in writers:
        writer.run("COMMIT")
        writer.close()


def spread(admin):
    return admin.value(
        "SELECT rows_spread FROM zheap.stat_tuning WHERE relid = 'crowded'::regclass"
    )


def assert_equals_heap(reader):
    for scan in SCANS:
        reader.run(only_scan(scan))
        for test in "id > 0", "kind >= 0":
            rows = f"SELECT * FROM %s WHERE {test} ORDER BY id"
            assert reader.run(rows % "crowded") == reader.run(rows % "twin")


@pytest.mark.parametrize("options", ["", "WITH (fillfactor = 100, trans_slots = 1)"])
def test_rows_spread_and_then_stay(database, admin, options):
    create(admin, options=options)
    report = Client(database)
    report.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    overlap(database, 8000, aborts=0.1)
    assert admin.value(FULLEST) <= ROWS // 10
    assert admin.size("crowded") <= MOST_PAGES * 8192
    moves = spread(admin)
    assert ROWS // 2 < moves < 3 * ROWS
    overlap(database, 4000)
    assert spread(admin) - moves < ROWS // 4
    assert report.value("SELECT sum(n) FROM crowded") == 0
    assert_equals_heap(report)
    report.close()
    assert_equals_heap(admin)
    assert admin.run("SELECT * FROM zheap.verify('crowded')") == []
    admin.run(
        "SELECT bt_index_check('crowded_pkey', true), bt_index_check('crowded_kind_idx', true)"
    )


def test_pages_with_few_rows_but_no_room_are_passed_over(database, admin):
    create(admin, options="WITH (trans_slots = 1)")
    admin.run(
        "ALTER TABLE crowded ADD pad text, ALTER pad SET STORAGE PLAIN",
        "INSERT INTO crowded SELECT -i, 0, 0, repeat('x', 8110) FROM generate_series(1, 100) i",
    )
    overlap(database, 8000)
    assert admin.size("crowded") <= MOST_PAGES * 8192
    assert admin.value(FULLEST) <= ROWS // 5
    rows = "SELECT id, kind, n FROM %s WHERE id > 0 ORDER BY id"
    assert admin.run(rows % "crowded") == admin.run(rows % "twin")


def test_a_spread_row_keeps_its_locks_and_triggers(database, admin):
    create(admin)
    admin.run(
        "CREATE TABLE child (id int REFERENCES crowded, step int)",
        """CREATE OR REPLACE FUNCTION note_step() RETURNS trigger LANGUAGE plpgsql AS
           'BEGIN INSERT INTO child VALUES (OLD.id, NEW.n - OLD.n); RETURN NULL; END'""",
        "CREATE TRIGGER step AFTER UPDATE ON crowded FOR EACH ROW EXECUTE FUNCTION note_step()",
    )
    locker = Client(database)
    locker.run("BEGIN", "SELECT FROM crowded FOR KEY SHARE")
    overlap(database, 3000)
    assert spread(admin) > ROWS // 2
    assert admin.run("SELECT id FROM crowded FOR UPDATE SKIP LOCKED") == []
    locker.close()
    assert admin.run("SELECT step, count(*) FROM child GROUP BY step") == [(1, 3000)]
    assert_equals_heap(admin)


def test_a_large_table_is_left_alone(database, admin):
    create(admin, 400 * MOST_PAGES)
    # Or the inserts alone would rule it out.
    admin.run("SELECT zheap.stat_reset('crowded')")
    overlap(database, 2000)
    assert spread(admin) == 0


def test_a_queue_is_left_alone(database, admin):
    create(admin)

    def replace(row):
        again = f"DELETE FROM TABLE_ WHERE id = {row}; INSERT INTO TABLE_ VALUES ({row}, 0, 0)"
        return f"{add_one(row)}; {on_both(again)}"

    overlap(database, 2000, replace)
    assert spread(admin) == 0


def test_statements_of_several_rows_keep_the_tables_order(database, admin):
    create(admin, 2 * ROWS)
    admin.run("SELECT zheap.stat_reset('crowded')")
    both = "UPDATE crowded SET n = n + 1 WHERE id IN ({0}, {0} + {1})"
    overlap(database, 2000, lambda row: both.format(row, ROWS))
    assert spread(admin) == 0


def test_one_long_writer_is_no_crowd(database, admin):
    create(admin)
    long = Client(database)
    long.run("BEGIN", add_one(1))
    admin.run(*(add_one(2 + i % 100) for i in range(2000)))
    long.close()
    assert spread(admin) == 0
