"""Walks through so much history that they unlock the page, and go on in a copy."""

from concurrent.futures import ThreadPoolExecutor

from zheaptest.farm import Farm
from zheaptest.scans import SCANS, only_scan
from zheaptest.session import SERIALIZATION
from zheaptest.stops import StopPoint

TABLE = """
    CREATE TABLE t (k int PRIMARY KEY, v int) USING zheap;
    INSERT INTO t SELECT k, 0 FROM generate_series(1, 10) k"""
CHURN = "DO $$ BEGIN FOR i IN 1..3000 LOOP UPDATE t SET v = v + 1 WHERE k = 1; END LOOP; END $$"


def test_on_a_standby(farm: Farm) -> None:
    primary = farm.fresh(autovacuum="off")
    writer = primary.session()
    writer.run(TABLE)
    standby = farm.standby(primary, "standby", hot_standby_feedback="on")
    readers = {plan: standby.session() for plan in SCANS}
    for plan, reader in readers.items():
        reader.run(only_scan(plan), "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    writer.run(CHURN)
    standby.catch_up_with(primary)
    for reader in readers.values():
        assert reader.run("SELECT k, v FROM t WHERE k <= 2 ORDER BY k") == [(1, 0), (2, 0)]
        assert reader.value("SELECT zheap.undo_records_read()") >= 3000


def test_write_skew_while_the_page_is_unlocked(farm: Farm) -> None:
    """Row 1 takes a walk, row 2 comes from a kept page, and row 3 has no history."""
    server = farm.fresh(autovacuum="off")
    reader, writer, busy = server.session(), server.session(), server.session()
    writer.run(TABLE)
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    writer.run("UPDATE t SET v = 1 WHERE k = 1")
    busy.run("BEGIN", "UPDATE t SET v = 1 WHERE k = 2", CHURN)
    reader.run("TABLE t", "COMMIT")

    reader.run(only_scan("bitmapscan"), "BEGIN ISOLATION LEVEL SERIALIZABLE")
    writer.run(only_scan("indexscan"), "BEGIN ISOLATION LEVEL SERIALIZABLE")
    assert writer.value("SELECT v FROM t WHERE k = 4") == 0
    with ThreadPoolExecutor() as pool, StopPoint(server, "let-go").held() as stop:
        read = pool.submit(reader.value, "SELECT sum(v) FROM t WHERE k <= 3")
        stop.wait()
        writer.run("UPDATE t SET v = 1 WHERE k = 3", "COMMIT")
    assert read.result() == 1
    assert reader.attempt("UPDATE t SET v = 1 WHERE k = 4").sqlstate == SERIALIZATION
