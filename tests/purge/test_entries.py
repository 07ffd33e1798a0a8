"""Every dead index entry goes, by search where that is sure, and by a bulk pass elsewhere."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.purging import await_state, entries, figure, put_off, require_spotless, settle
from zheaptest.session import DIVISION, DUPLICATE, Session

TABLE = """
    CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE TABLE t (id int PRIMARY KEY, g int, name text, price numeric, doc jsonb, mood mood,
                    pad text) WITH (fillfactor = 90);
    CREATE INDEX ON t (g);
    CREATE INDEX ON t (name DESC NULLS LAST, g) INCLUDE (price);
    CREATE INDEX ON t (price) WHERE g % 3 = 0;
    CREATE INDEX ON t (lower(name), (doc -> 'k'));
    CREATE INDEX ON t ((1000 / g)) WHERE mood = 'high';
    CREATE INDEX ON t (((doc ->> 'k')::int)) WHERE mood IN ('low', 'high') AND id > 9;
    CREATE INDEX ON t USING brin (id)"""


def rows(first: int, last: int) -> str:
    return f"""
        INSERT INTO t
        SELECT i, i % 7 + 1, nullif('Name ' || i % 900, 'Name 5'), i / 8.0,
               jsonb_build_object('k', i % 11), (ARRAY['low', 'high'])[i % 2 + 1]::mood, 'p'
        FROM generate_series({first}, {last}) i"""


def load(session: Session, *more: str) -> None:
    session.run(TABLE, *more, rows(1, 6000))
    settle(session)


CHANGES = {
    "deletes": ["DELETE FROM t WHERE id % 13 = 0 OR id BETWEEN 2000 AND 4000"],
    "moves": ["UPDATE t SET id = -id WHERE id % 9 = 0"],
    "growing rows": ["UPDATE t SET pad = repeat('x', 300) WHERE id % 4 = 0"],
    "aborted inserts": [f"BEGIN; {rows(7000, 8000)}; ROLLBACK"],
    "a savepoint": [
        f"BEGIN; SAVEPOINT s; {rows(7000, 7100)}; ROLLBACK TO s; {rows(7000, 7050)}; END"
    ],
    "key changes": ["UPDATE t SET g = g + 1 WHERE id % 5 = 0"],
    "keys there and back": [
        "UPDATE t SET g = g + 1 WHERE id % 10 = 0; UPDATE t SET name = 'b' WHERE id % 15 = 0;"
        " UPDATE t SET g = g - 1, price = price + 1 WHERE id % 10 = 0"
    ],
    "key changes, then deletes": [
        "UPDATE t SET g = g + 1 WHERE id % 10 = 0; UPDATE t SET doc = NULL WHERE id % 10 = 0;"
        " DELETE FROM t WHERE id % 20 = 0"
    ],
    "every generation": ["; ".join(["UPDATE t SET g = g + 1 WHERE id % 500 = 0"] * 70)],
}


@pytest.mark.parametrize("change", CHANGES)
def test_search(session: Session, change: str) -> None:
    load(session)
    session.run(*CHANGES[change])
    settle(session)
    require_spotless(session, "t")
    assert figure(session, "t", "entries_removed") > 0
    assert figure(session, "t", "bulk_passes") == 0


def test_bulk_where_it_is_cheaper(cluster: Cluster, session: Session) -> None:
    cluster.reload({"zheap.purge_bulk_threshold": 1})
    load(session)
    session.run("DELETE FROM t WHERE id = 77")
    settle(session)
    assert figure(session, "t", "bulk_passes") == 0
    session.run("; ".join(change[0] for change in list(CHANGES.values())[:3]))
    session.run(*CHANGES["keys there and back"])
    settle(session)
    assert figure(session, "t", "bulk_passes") > 0
    require_spotless(session, "t")


def test_rows_that_a_writer_has_compacted(cluster: Cluster, session: Session) -> None:
    load(session)
    put_off(cluster)
    session.run("UPDATE t SET g = g + 1 WHERE id % 4 = 0", "DELETE FROM t WHERE id % 2 = 0")
    session.run("VACUUM (INDEX_CLEANUP off) t")
    assert session.value("SELECT count(*) FROM zheap.page_items('t', 0) WHERE lp_len = 0") > 0
    cluster.reload({"zheap.purge_delay": "20ms"})
    settle(session)
    require_spotless(session, "t")
    assert figure(session, "t", "bulk_passes") == 0


def test_keys_that_the_log_has_lost(cluster: Cluster, session: Session) -> None:
    load(session)
    cluster.reload({"zheap.purge": "off"})
    cluster.wait_for(
        "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'zheap purger'"
    )
    session.run(*["UPDATE t SET g = g + 1"] * 6)
    assert figure(session, "t", "state") == "off"
    cluster.reload({"zheap.purge": "on"})
    settle(session)
    require_spotless(session, "t")
    assert figure(session, "t", "bulk_passes") > 0


def test_a_key_change_that_was_rolled_back(session: Session) -> None:
    load(session)
    session.run("BEGIN; UPDATE t SET g = g + 100 WHERE id % 50 = 0; ROLLBACK")
    settle(session)
    require_spotless(session, "t")


def test_an_insert_that_its_own_entry_has_failed(session: Session) -> None:
    load(session)
    assert session.attempt("INSERT INTO t (id, g, mood) VALUES (0, 0, 'high')").sqlstate == DIVISION
    assert session.attempt("INSERT INTO t (id, g) VALUES (1, 1)").sqlstate == DUPLICATE
    settle(session)
    require_spotless(session, "t")


def test_a_column_that_was_rolled_back(cluster: Cluster, session: Session) -> None:
    load(session)
    put_off(cluster)
    session.run(
        "BEGIN; ALTER TABLE t ADD extra text;"
        " INSERT INTO t (id, extra) SELECT -i, repeat('~', i) FROM generate_series(1, 90) i;"
        " ROLLBACK",
        "ALTER TABLE t ADD extra int[] DEFAULT '{1}'",
        "CREATE INDEX ON t (extra)",
    )
    cluster.reload({"zheap.purge_delay": "20ms"})
    settle(session)
    require_spotless(session, "t")
    assert figure(session, "t", "bulk_passes") == 1

    session.run("DELETE FROM t WHERE id = 1")
    settle(session)
    assert figure(session, "t", "bulk_passes") == 1


def test_keys_out_of_line(session: Session) -> None:
    session.run(
        "CREATE TABLE t (id int PRIMARY KEY, doc text)",
        "ALTER TABLE t ALTER doc SET STORAGE EXTERNAL",
        "CREATE INDEX ON t (md5(doc))",
        "INSERT INTO t SELECT i, repeat(i::text, 5000) FROM generate_series(1, 100) i",
        "UPDATE t SET doc = doc || 'x' WHERE id % 2 = 0",
        "DELETE FROM t WHERE id % 3 = 0",
    )
    settle(session)
    require_spotless(session, "t")
    toast = session.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = 't'")
    assert entries(session, f"{toast}_index") == session.value(f"SELECT count(*) FROM {toast}")
    assert figure(session, "t", "bulk_passes", toast=True) == 0


def test_a_function_that_has_changed(session: Session) -> None:
    define = "CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT {}'"
    load(session, define.format("$1"), "CREATE INDEX own ON t (f(id))")
    session.run(define.format("-$1"), "DELETE FROM t WHERE id % 100 = 0")
    settle(session)
    assert entries(session, "own") == session.value("SELECT count(*) FROM t")


@pytest.mark.parametrize(
    ("key", "setting"),
    [
        ("md5(name::bytea::text)", "bytea_output = escape"),
        ("(id / 7::float8)::text", "extra_float_digits = 0"),
        ("name || id / 7::float8", "extra_float_digits = 0"),
        ("quote_ident(pad)", "quote_all_identifiers = on"),
    ],
)
def test_a_key_that_follows_a_setting(session: Session, key: str, setting: str) -> None:
    load(session, f"SET {setting}", f"CREATE INDEX own ON t (({key}))")
    session.run("DELETE FROM t WHERE id % 100 = 0")
    settle(session)
    assert entries(session, "own") == session.value("SELECT count(*) FROM t")


def test_a_collation_that_has_changed(cluster: Cluster, session: Session) -> None:
    cluster.provoked.append("version")
    load(
        session,
        "CREATE COLLATION own (provider = icu, locale = 'de')",
        "CREATE INDEX ON t (name COLLATE own)",
    )
    session.run("DELETE FROM t WHERE id = 1")
    settle(session)
    assert figure(session, "t", "bulk_passes") == 0
    session.run("UPDATE pg_collation SET collversion = '1' WHERE collname = 'own'")
    session.run("SET client_min_messages = error", "DELETE FROM t WHERE id = 2")
    settle(session)
    assert figure(session, "t", "bulk_passes") == 1


@pytest.mark.parametrize(
    ("index", "test"),
    [
        ("gin (doc)", """doc @> '{"k": 3}'"""),
        ("hash (g)", "g = 3"),
        ("gist (point(g, g))", "point(g, g) <@ box '(3,3),(3,3)'"),
        ("spgist (name)", "name = 'Name 3'"),
    ],
)
def test_other_kinds(session: Session, index: str, test: str) -> None:
    load(session, f"CREATE INDEX other ON t USING {index}")
    session.run(f"DELETE FROM t WHERE {test} AND id % 2 = 0")
    settle(session)
    # These take the freed TIDs, to which an entry that was left would lead.
    session.run("INSERT INTO t (id) SELECT -i FROM generate_series(1, 3000) i")
    query = f"SELECT count(*) FROM t WHERE {test}"
    expected = session.value(query.replace("FROM t", "FROM (TABLE t OFFSET 0) t"))
    session.run("SET enable_seqscan = off; DROP INDEX t_g_idx, t_name_g_price_idx")
    assert "other" in str(session.run(f"EXPLAIN {query}"))
    assert session.value(query) == expected
    settle(session)
    require_spotless(session, "t")


def test_after_a_crash(cluster: Cluster, session: Session) -> None:
    load(session)
    cluster.reload({"zheap.purge": "off"})
    for change in CHANGES.values():
        session.run(*change)
    cluster.wait_for("SELECT retained_bytes = 0 FROM zheap.stat_undo")
    session.run("CHECKPOINT")
    cluster.kill()
    cluster.configure({"zheap.purge": "on"})
    cluster.start()
    session = cluster.session()
    await_state(session, "t", "clean")
    settle(session)
    require_spotless(session, "t")


def test_in_many_batches(cluster: Cluster, session: Session) -> None:
    cluster.reload({"maintenance_work_mem": "1MB", "zheap.purge_bulk_threshold": 10000})
    load(session)
    session.run("DELETE FROM t WHERE id % 10 > 0")
    settle(session)
    require_spotless(session, "t")
    assert figure(session, "t", "bulk_passes") == 0


def test_the_cost_follows_the_changes(session: Session) -> None:
    session.run(
        "CREATE TABLE t AS SELECT i AS id FROM generate_series(1, 500000) i",
        "ALTER TABLE t ADD PRIMARY KEY (id)",
    )
    settle(session)
    session.run("SELECT zheap.stat_reset()", "DELETE FROM t WHERE id IN (5, 250000, 499999)")
    settle(session)
    assert figure(session, "t", "(bulk_passes, rows_purged, entries_removed)::text") == "(0,3,3)"
    # A pass may have met the three pages too early, but has read none of the other 490.
    assert figure(session, "t", "pages_visited") < 30
