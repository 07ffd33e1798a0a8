"""A standby's old snapshot, after the primary has rebuilt without the versions that it needs."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import SERIALIZATION, Session

TABLE = """
    CREATE TABLE t (k int PRIMARY KEY, v int, w int, doc text) USING zheap;
    CREATE INDEX t_v ON t (v);
    ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
    INSERT INTO t SELECT k, k, k, repeat('x', 5000) FROM generate_series(1, 100) k"""
CHANGES = """
    DELETE FROM t WHERE k <= 5;
    UPDATE t SET v = v + 1000, w = w + 1000 WHERE k <= 10;
    UPDATE t SET k = k + 1000 WHERE k = 10"""


def loosen_catalogs(session: Session) -> None:
    """The server prunes a full page, and that would cancel the snapshot under test."""
    session.run("SET allow_system_table_mods = on")
    for catalog in ("pg_class", "pg_index", "pg_attribute", "pg_type", "pg_depend"):
        session.run(f"ALTER TABLE {catalog} SET (fillfactor = 10)")
        session.run(f"VACUUM FULL {catalog}")
        session.run(f"ALTER TABLE {catalog} RESET (fillfactor)")
    session.run("VACUUM")


class Pair:
    def __init__(self, farm: Farm, feedback: str = "off") -> None:
        self.primary: Cluster = farm.fresh(autovacuum="off", **{"zheap.purge": "off"})
        self.primary.session().run(TABLE)
        loosen_catalogs(self.primary.session())
        self.standby = farm.standby(
            self.primary, "standby", hot_standby_feedback=feedback, max_standby_streaming_delay="0"
        )
        if feedback == "on":
            self.primary.wait_for("SELECT xmin IS NOT NULL FROM pg_replication_slots")

    def replay(self, *statements: str) -> None:
        """Ends with a commit that flushes the WAL, which a summary does not."""
        for statement in (*statements, "SELECT pg_logical_emit_message(true, '', '')"):
            self.primary.session().run(statement)
        self.standby.catch_up_with(self.primary)

    def snapshot(self) -> Session:
        session = self.standby.session()
        session.run("SET enable_seqscan = off")
        session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        return session


def plan(session: Session, query: str) -> str:
    return "\n".join(line for (line,) in session.run(f"EXPLAIN {query}"))


@pytest.mark.parametrize("feedback", ["off", "on"])
@pytest.mark.parametrize(
    ("build", "column"),
    [
        ("REINDEX TABLE t", "k"),
        ("REINDEX INDEX t_v", "v"),
        ("REINDEX INDEX CONCURRENTLY t_pkey", "k"),
        ("CREATE INDEX ON t (w)", "w"),
        ("CREATE INDEX ON t USING brin (w)", "w"),
        ("CREATE INDEX CONCURRENTLY ON t (w)", "w"),
    ],
)
def test_new_index(farm: Farm, feedback: str, build: str, column: str) -> None:
    pair = Pair(farm, feedback)
    old = pair.snapshot()
    pair.replay(CHANGES, build)
    query = f"SELECT count(*) FROM t WHERE {column} <= 10"
    assert old.value(query) == 10
    old.run(f"PREPARE q AS {query}")
    assert old.value("EXECUTE q") == 10
    old.run("ROLLBACK")

    assert "Index" in plan(old, "EXECUTE q")
    assert old.value("EXECUTE q") == (4 if column == "k" else 0)


@pytest.mark.parametrize(
    ("node", "disabled"),
    [
        ("Index Only Scan", ["bitmapscan"]),
        ("Index Scan", ["bitmapscan", "indexonlyscan"]),
        ("Bitmap Index Scan", ["indexscan"]),
    ],
)
def test_plan_from_a_newer_snapshot(farm: Farm, node: str, disabled: list[str]) -> None:
    pair = Pair(farm)
    exporter = pair.snapshot()
    name = exporter.value("SELECT pg_export_snapshot()")
    pair.replay(CHANGES, "REINDEX TABLE t")
    session = pair.standby.session()
    for kind in ("seqscan", *disabled):
        session.run(f"SET enable_{kind} = off")
    session.run("PREPARE q AS SELECT count(*) FROM t WHERE k <= 10")
    assert node in plan(session, "EXECUTE q")
    session.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
    session.run(f"SET TRANSACTION SNAPSHOT '{name}'")
    assert session.attempt("EXECUTE q").sqlstate == SERIALIZATION


def test_rebuilt_toast_index_is_no_damage(farm: Farm) -> None:
    pair = Pair(farm)
    old = pair.snapshot()
    pair.replay(CHANGES, "REINDEX TABLE t")
    assert old.value("SELECT doc FROM t WHERE k = 50") == "x" * 5000
    assert old.attempt("SELECT doc FROM t WHERE k = 1").sqlstate == SERIALIZATION


def test_cursor_over_a_rebuilt_toast_index(farm: Farm) -> None:
    pair = Pair(farm)
    toast = pair.primary.session().value(
        "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'"
    )
    old = pair.standby.session()
    old.run("BEGIN; DECLARE c CURSOR FOR SELECT doc FROM t")
    pair.replay(CHANGES, f"REINDEX TABLE {toast}")
    assert old.attempt("FETCH ALL c").sqlstate == SERIALIZATION


def test_rewrite_without_the_long_values(farm: Farm) -> None:
    pair = Pair(farm, "on")
    old = pair.snapshot()
    pair.replay(CHANGES, "REINDEX TABLE CONCURRENTLY t", "VACUUM FULL t")
    assert old.attempt("SELECT count(*) FROM t").sqlstate == SERIALIZATION


@pytest.mark.parametrize(("feedback", "how"), [("off", ""), ("on", "CONCURRENTLY")])
def test_cluster_through_a_new_index(farm: Farm, feedback: str, how: str) -> None:
    pair = Pair(farm, feedback)
    # CLUSTER cannot sort by GiST, so it must scan the index.
    pair.replay("CREATE INDEX t_point ON t USING gist (point(k, v))")
    old = pair.snapshot()
    pair.replay("DELETE FROM t", f"REINDEX INDEX {how} t_point", "CLUSTER t USING t_point")
    assert old.attempt("SELECT count(*) FROM t").sqlstate == SERIALIZATION


@pytest.mark.parametrize(
    "command", ["REINDEX TABLE t", "ALTER INDEX t_pkey RENAME TO u", "CLUSTER t USING t_pkey"]
)
def test_with_feedback_the_index_stays_in_use(farm: Farm, command: str) -> None:
    pair = Pair(farm, "on")
    old = pair.snapshot()
    pair.replay(CHANGES, command)
    assert "Index" in plan(old, "SELECT count(*) FROM t WHERE k <= 10")
    assert old.value("SELECT count(*) FROM t WHERE k <= 10") == 10


def test_a_rewrite_spares_other_tables(farm: Farm) -> None:
    pair = Pair(farm)
    pair.replay("CREATE TABLE other USING zheap AS SELECT 1 AS v")
    old = pair.snapshot()
    assert old.value("TABLE other") == 1
    pair.replay(CHANGES, "VACUUM FULL t")
    assert old.value("TABLE other") == 1


SUMMARY = "SELECT brin_summarize_new_values('t_w')"
CLEANUPS = ["VACUUM FULL t", "CLUSTER t USING t_v", SUMMARY]


def snapshot_before_summary(pair: Pair) -> Session:
    pair.replay("CREATE INDEX t_w ON t USING brin (w)", "SELECT brin_desummarize_range('t_w', 0)")
    return pair.snapshot()


@pytest.mark.parametrize("cleanup", CLEANUPS)
@pytest.mark.parametrize("feedback", ["off", "on"])
def test_rewrite_or_summary(farm: Farm, feedback: str, cleanup: str) -> None:
    pair = Pair(farm, feedback)
    old = snapshot_before_summary(pair)
    pair.replay(CHANGES, cleanup)
    outcome = old.attempt("SELECT count(*) FROM t WHERE w <= 10")
    assert (outcome.sqlstate or next(iter(outcome.rows))[0]) == (
        10 if feedback == "on" else SERIALIZATION
    )


@pytest.mark.parametrize("cleanup", CLEANUPS)
def test_a_snapshot_that_misses_no_change_goes_on(farm: Farm, cleanup: str) -> None:
    pair = Pair(farm)
    pair.replay(CHANGES)
    old = snapshot_before_summary(pair)
    pair.replay("CREATE TABLE other USING zheap AS SELECT 1", cleanup)
    assert old.value("SELECT count(*) FROM t WHERE w > 1000") == 5


def test_index_under_a_new_oid(farm: Farm) -> None:
    pair = Pair(farm, "on")
    pair.replay("ALTER TABLE t ALTER v TYPE numeric(10)")
    old = pair.snapshot()
    pair.replay(CHANGES, "REINDEX INDEX CONCURRENTLY t_v", "ALTER TABLE t ALTER v TYPE numeric(20)")
    assert old.value("SELECT count(*) FROM t WHERE v <= 10") == 10


def overtaken_snapshot(pair: Pair) -> Session:
    pair.replay("ALTER SYSTEM SET zheap.standby_undo_time = 0", "SELECT pg_reload_conf()")
    old = pair.snapshot()
    pair.replay(CHANGES, "SELECT zheap.discard_undo()")
    return old


def test_feedback_that_comes_too_late(farm: Farm) -> None:
    pair = Pair(farm)
    old = overtaken_snapshot(pair)
    pair.standby.session().run("ALTER SYSTEM SET hot_standby_feedback = on")
    pair.standby.session().run("SELECT pg_reload_conf()")
    pair.primary.wait_for("SELECT xmin IS NOT NULL FROM pg_replication_slots")
    pair.replay("VACUUM FULL t")
    assert old.attempt("SELECT count(*) FROM t").sqlstate == SERIALIZATION


@pytest.mark.parametrize("cleanup", ["VACUUM FULL t", "VACUUM t"])
def test_cleanup_after_promotion(farm: Farm, cleanup: str) -> None:
    pair = Pair(farm)
    old = overtaken_snapshot(pair)
    pair.standby.promote()
    pair.standby.session().run(cleanup)
    assert old.attempt("SELECT count(*) FROM t WHERE k <= 5").sqlstate == SERIALIZATION


def borrower(pair: Pair, old: Session, how: str, name: str) -> Session:
    """A session whose scans have the old snapshot, in a transaction that began on a primary."""
    if how == "import":
        session = pair.standby.session()
        session.run("SET enable_seqscan = off")
        session.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
        session.run(f"SET TRANSACTION SNAPSHOT '{name}'")
        return session
    old.run("""SELECT set_config(name, 'on', false) FROM pg_settings
               WHERE name IN ('force_parallel_mode', 'debug_parallel_query')""")
    return old


@pytest.mark.parametrize("how", ["import", "worker"])
@pytest.mark.parametrize("disabled", ["bitmapscan", "indexscan"])
def test_entries_marked_after_promotion(farm: Farm, how: str, disabled: str) -> None:
    pair = Pair(farm)
    old = overtaken_snapshot(pair)
    name = old.value("SELECT pg_export_snapshot()")
    pair.standby.promote()
    query = "SELECT count(w) FROM t WHERE k <= 5"
    marker = pair.standby.session()
    marker.run("SET enable_seqscan = off; SET enable_bitmapscan = off; CHECKPOINT")
    assert [marker.value(query) for _ in range(2)] == [0, 0]
    session = borrower(pair, old, how, name)
    session.run(f"SET enable_{disabled} = off")
    assert session.attempt(query).sqlstate == SERIALIZATION


@pytest.mark.parametrize("how", ["import", "worker"])
def test_rebuilt_toast_index_after_promotion(farm: Farm, how: str) -> None:
    pair = Pair(farm)
    old = pair.snapshot()
    name = old.value("SELECT pg_export_snapshot()")
    pair.replay(CHANGES, "REINDEX TABLE t")
    pair.standby.promote()
    session = borrower(pair, old, how, name)
    assert session.attempt("SELECT md5(doc) FROM t WHERE k = 1").sqlstate == SERIALIZATION
