"""Purge beside scans, locks, VACUUM, faults, standbys and other databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.purging import await_state, entries, figure, put_off, require_spotless, settle
from zheaptest.session import Session
from zheaptest.waiting import wait_until

TABLE = """
    CREATE TABLE {0} (id int PRIMARY KEY, g int);
    INSERT INTO {0} SELECT i, i FROM generate_series(1, 3000) i;
    CREATE INDEX ON {0} (g)"""
INDEX_ONLY = "SET enable_seqscan = off; SET enable_bitmapscan = off"
NO_UNDO = "SELECT retained_bytes = 0 FROM zheap.stat_undo"
SLOW = {"zheap.purge_cost_delay": 100, "zheap.purge_cost_limit": 1}


def load(session: Session, table: str = "t") -> None:
    session.run(f"{TABLE.format(table)}; SELECT pg_stat_force_next_flush()")
    settle(session)


DELETE = "DELETE FROM t WHERE id BETWEEN 200 AND 900"
CHANGE_KEYS = "UPDATE t SET g = g + 5000 WHERE id BETWEEN 200 AND 900"
CURSOR = "BEGIN; DECLARE c CURSOR FOR SELECT g FROM t WHERE g <= 3000 ORDER BY g; FETCH c"
REST = [(g,) for g in (*range(2, 200), *range(901, 3001))]
# Moves the first leaf's entries to others, where no pin protects them.
SPLIT = "INSERT INTO t SELECT -i, -i FROM generate_series(1, 2000) i"


def open_scan_before_purge(cluster: Cluster, change: str, *then: str) -> Session:
    """An index-only scan that has read the first leaf, dead entries and all."""
    session, reader = cluster.session(), cluster.session()
    load(session)
    put_off(cluster)
    session.run(change)
    cluster.wait_for(NO_UNDO)
    reader.run(INDEX_ONLY, CURSOR)
    session.run("SELECT", *then)
    cluster.reload({"zheap.purge_delay": "20ms"})
    wait_until("entries are removed", lambda: figure(session, "t", "entries_removed") > 0)
    return reader


@pytest.mark.parametrize("change", [DELETE, CHANGE_KEYS], ids=["deletes", "key changes"])
@pytest.mark.parametrize("then", ["SELECT", SPLIT], ids=["pinned", "split"])
def test_a_scan_under_way(cluster: Cluster, session: Session, change: str, then: str) -> None:
    reader = open_scan_before_purge(cluster, change, then)
    await_state(session, "t", "waiting for snapshots")
    assert reader.run("FETCH ALL c") == REST
    reader.run("COMMIT")
    settle(session)
    require_spotless(session, "t")


def test_vacuum_waits_for_a_scan_whose_entries_are_gone(cluster: Cluster, session: Session) -> None:
    reader = open_scan_before_purge(cluster, "DELETE FROM t WHERE id BETWEEN 2 AND 900", SPLIT)
    with ThreadPoolExecutor() as pool:
        vacuum = pool.submit(session.run, "VACUUM t")
        cluster.wait_for("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'BufferPin'")
        assert reader.run("FETCH ALL c") == [(g,) for g in range(901, 3001)]
        reader.run("COMMIT")
        vacuum.result()
    settle(session)
    require_spotless(session, "t")


def test_a_cursor_keeps_a_bulk_pass_from_its_table_only(cluster: Cluster, session: Session) -> None:
    cluster.reload({"zheap.purge_bulk_threshold": 0})
    load(session, "u")
    load(session)
    put_off(cluster)
    session.run(DELETE, "DELETE FROM u WHERE id = 1")
    cluster.wait_for(NO_UNDO)
    reader = cluster.session()
    reader.run(INDEX_ONLY, CURSOR)
    cluster.reload({"zheap.purge_delay": "20ms"})
    await_state(session, "t", "waiting for a lock")
    wait_until("u is purged", lambda: figure(session, "u", "rows_purged") == 1)
    assert reader.run("FETCH ALL c") == REST


def test_a_table_that_has_moved(farm: Farm, cluster: Cluster, session: Session) -> None:
    load(session)
    holder = cluster.session()
    holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    session.run(
        f"CREATE TABLESPACE other LOCATION '{farm.folder('other')}'",
        f"{DELETE}; ALTER TABLE t SET TABLESPACE other",
    )
    await_state(session, "t", "waiting for snapshots")
    holder.run("COMMIT")
    settle(session)
    require_spotless(session, "t")


@pytest.mark.parametrize(
    "between",
    [
        ["VACUUM t"],
        ["TRUNCATE t"],
        ["ALTER TABLE t DROP CONSTRAINT t_pkey", "DROP INDEX t_g_idx", "ANALYZE t", "VACUUM t"],
    ],
)
def test_rows_that_were_freed_meanwhile(
    cluster: Cluster, session: Session, between: list[str]
) -> None:
    holder = cluster.session()
    load(session)
    put_off(cluster)
    session.run("DELETE FROM t WHERE id <= 100")
    cluster.wait_for(NO_UNDO)
    holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    cluster.reload({"zheap.purge_delay": "20ms"})
    await_state(session, "t", "waiting for snapshots")
    session.run(*between, "INSERT INTO t SELECT -i, i FROM generate_series(1, 500) i")
    assert session.value("SELECT count(*) FROM t WHERE id < 0 AND ctid < '(0,101)'") == 100
    holder.run("COMMIT")
    settle(session)
    assert session.value("SELECT count(*) FROM t WHERE id < 0") == 500
    require_spotless(session, "t")


@pytest.mark.parametrize("ending", ["DROP TABLE t", "ALTER TABLE t SET ACCESS METHOD heap"])
def test_a_table_that_is_gone(cluster: Cluster, session: Session, ending: str) -> None:
    load(session)
    put_off(cluster)
    session.run("DELETE FROM t WHERE id = 1")
    await_state(session, "t", "scheduled")
    session.run(ending)
    assert session.run("TABLE zheap.stat_purge") == []
    cluster.reload({"zheap.purge_delay": "20ms"})
    cluster.wait_for("SELECT count(*) = 0 FROM zheap.stat_get_purge()")


def test_a_locked_table_stops_no_other(cluster: Cluster, session: Session) -> None:
    load(session)
    load(session, "u")
    put_off(cluster)
    session.run("DELETE FROM t WHERE id = 1; DELETE FROM u WHERE id = 1")
    locker = cluster.session()
    locker.run("BEGIN; LOCK t IN SHARE MODE")
    cluster.reload({"zheap.purge_delay": "20ms"})
    await_state(session, "t", "waiting for a lock")
    wait_until("u is purged", lambda: figure(session, "u", "rows_purged") == 1)
    assert figure(session, "t", "backlog_pages = 1 AND backlog_since < now()")
    locker.run("COMMIT")
    settle(session)
    require_spotless(session, "t")


def test_it_gives_way_and_holds_no_undo(cluster: Cluster, session: Session) -> None:
    cluster.reload(SLOW)
    session.run("CREATE TABLE t AS SELECT generate_series(1, 1000000) AS id")
    await_state(session, "t", "running")
    session.run("CREATE TABLE u AS SELECT 1", "BEGIN; DELETE FROM u; ROLLBACK")
    cluster.wait_for(NO_UNDO)
    # The server's own cancel would come only after this.
    session.run("SET deadlock_timeout = '1h'", "ALTER TABLE t ADD more int")


def test_a_function_that_never_ends(cluster: Cluster, session: Session) -> None:
    session.run(
        """CREATE FUNCTION stuck(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
           BEGIN
             PERFORM pg_sleep(3600) WHERE current_setting('application_name') <> 'test';
             RETURN $1;
           END $$""",
        "CREATE TABLE t (id int)",
        "CREATE INDEX ON t USING brin (stuck(id)) WITH (pages_per_range = 1)",
        "INSERT INTO t SELECT generate_series(1, 2000)",
    )
    cluster.wait_for("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    session.run("SET deadlock_timeout = '10ms'", "DROP TABLE t")
    load(session, "u")


def test_a_failing_function_stops_only_its_table(cluster: Cluster, session: Session) -> None:
    cluster.provoked.append('could not purge table "public.t": ran as alice')
    session.run(
        "CREATE ROLE alice",
        """CREATE FUNCTION picky(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
           BEGIN
             IF current_setting('application_name') <> 'test' THEN
               RAISE 'ran as %', current_user;
             END IF;
             RETURN $1;
           END $$""",
        "CREATE TABLE t (id int); ALTER TABLE t OWNER TO alice",
        "CREATE INDEX b ON t USING brin (picky(id)) WITH (pages_per_range = 1)",
        "INSERT INTO t SELECT generate_series(1, 2000)",
    )
    await_state(session, "t", "failed")
    assert figure(session, "t", "last_error") == "ran as alice"
    assert cluster.has_logged("WARNING: .*could not purge")
    session.run(TABLE.format("u"), "DELETE FROM u WHERE id = 1")
    wait_until("u is purged", lambda: figure(session, "u", "rows_purged") == 1)
    session.run("DROP INDEX b")
    settle(session)
    assert figure(session, "t", "last_error") is None


def test_a_damaged_index(cluster: Cluster, session: Session) -> None:
    cluster.provoked.append("zheap purger XX001")
    load(session)
    load(session, "u")
    path = cluster.data / session.value("SELECT pg_relation_filepath('t_g_idx')")
    cluster.stop()
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(b"x" * 8192)
    cluster.start()
    session = cluster.session()
    session.run("DELETE FROM t WHERE id = 1; DELETE FROM u WHERE id = 1")
    await_state(session, "t", "failed")
    assert "invalid page" in figure(session, "t", "last_error")
    wait_until("u is purged", lambda: figure(session, "u", "rows_purged") == 1)
    session.run("REINDEX INDEX t_g_idx")
    settle(session)
    require_spotless(session, "t")


def test_a_purger_that_is_ended(cluster: Cluster, session: Session) -> None:
    reader = open_scan_before_purge(cluster, DELETE)
    assert session.value(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
        " WHERE backend_type = 'zheap purger'"
    )
    reader.run("COMMIT")
    settle(session)
    require_spotless(session, "t")


def test_databases_take_turns(cluster: Cluster) -> None:
    sessions = []
    for name in "abcde":
        cluster.database = "postgres"
        cluster.session().run(f"CREATE DATABASE {name} TEMPLATE postgres")
        cluster.database = name
        sessions.append(cluster.session())
    for session in sessions:
        session.run(TABLE.format("t"), "DELETE FROM t WHERE id % 2 = 0")
    for session in sessions:
        settle(session)
        require_spotless(session, "t")

    cluster.reload(SLOW)
    sessions[0].run("INSERT INTO t SELECT -generate_series(1, 300000)")
    await_state(sessions[0], "t", "running")
    sessions[0].close()
    sessions[1].run("DROP DATABASE a")


def test_a_standby_without_feedback(farm: Farm, cluster: Cluster, session: Session) -> None:
    load(session)
    session.run("CREATE TABLE plain USING heap AS SELECT 1")
    cluster.wait_for("SELECT count(next_turn) = 0 FROM zheap.stat_purge")
    cluster.reload({"zheap.standby_undo_time": "1s", "autovacuum_naptime": 1})
    standby = farm.standby(cluster, "standby", max_standby_streaming_delay=0)
    report, bystander = standby.session(), standby.session()
    report.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
    bystander.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE plain")

    # Heap's autovacuum would not come for this.
    session.run("DELETE FROM t WHERE id = 1")
    await_state(session, "t", "waiting for standbys")
    standby.catch_up_with(cluster)
    assert report.value("SELECT g FROM t WHERE id = 3000") == 3000
    report.run("COMMIT")

    session.run("DELETE FROM t WHERE id % 2 = 0; SELECT pg_stat_force_next_flush()")
    wait_until("it is purged", lambda: figure(session, "t", "rows_purged") == 1501)
    session.run("CHECKPOINT")
    standby.catch_up_with(cluster)
    assert bystander.value("TABLE plain") == 1
    assert report.value(f"{INDEX_ONLY}; SELECT count(g) FROM t") == 1499


@pytest.mark.parametrize("then", ["SELECT", "VACUUM t"])
def test_a_standby_with_feedback(farm: Farm, cluster: Cluster, session: Session, then: str) -> None:
    load(session)
    put_off(cluster)
    cluster.reload({"zheap.standby_undo_time": 0})
    standby = farm.standby(
        cluster, "standby", max_standby_streaming_delay=-1, hot_standby_feedback="on"
    )
    session.run(DELETE)
    cluster.wait_for(NO_UNDO)
    standby.catch_up_with(cluster)
    reader = standby.session()
    reader.run(INDEX_ONLY, CURSOR)
    cluster.reload({"zheap.purge_delay": "20ms"})
    await_state(session, "t", "waiting for snapshots")
    session.run(then, "CHECKPOINT")
    standby.wait_for("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'BufferPin'")
    assert reader.run("FETCH ALL c") == REST
    reader.run("COMMIT")
    settle(session)
    require_spotless(session, "t")


def test_a_fast_queue_waits_for_neither_the_naptime_nor_the_delay(
    cluster: Cluster, session: Session
) -> None:
    session.run("CREATE TABLE jobs (id int PRIMARY KEY)")
    session.run("INSERT INTO jobs SELECT generate_series(1, 10001)")
    cluster.wait_for("SELECT sum(passes) > 0 AND count(next_turn) = 0 FROM zheap.stat_purge")
    # A worker that has seen this undo stays. A new one would come only after the naptime.
    holder = cluster.session()
    holder.run("BEGIN", "DELETE FROM jobs WHERE id <= 10000")
    since = holder.value("SELECT clock_timestamp()")
    cluster.wait_for(
        "SELECT count(*) FROM pg_stat_activity"
        f" WHERE backend_type = 'zheap worker' AND query_start > '{since}'"
    )
    cluster.reload({"zheap.worker_naptime": "40s", "zheap.purge_delay": "400s"})
    holder.run("COMMIT")
    session.run("SET enable_seqscan = off; SET enable_bitmapscan = off")
    assert session.value("SELECT min(id) FROM jobs") == 10001
    wait_until("the purge", lambda: entries(session, "jobs_pkey") == 1, seconds=30)
