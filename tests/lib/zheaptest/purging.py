"""Waiting for purge, and checking what it has left."""

from typing import Any

from zheaptest.client import Client
from zheaptest.cluster import Cluster
from zheaptest.session import Difference
from zheaptest.waiting import wait_until

IS_CLEAN = """
    SELECT (SELECT retained_bytes = 0 FROM zheap.stat_undo)
           AND NOT EXISTS (SELECT FROM zheap.stat_purge WHERE state <> 'clean')"""


def settle(session: Client) -> None:
    """Waits until undo is gone, and every table is purged."""
    wait_until("every table is purged", lambda: session.value(IS_CLEAN))


def put_off(cluster: Cluster) -> None:
    """Keeps purge from new work, until zheap.purge_delay is lowered again."""
    cluster.wait_for("SELECT count(next_turn) = 0 FROM zheap.stat_purge")
    cluster.reload({"zheap.purge_delay": "1h"})


def figure(session: Client, table: str, column: str, toast: bool = False) -> Any:  # noqa: ANN401
    """A column of zheap.stat_purge, or None if the table has no row there yet."""
    rows = session.run(
        f"SELECT {column} FROM zheap.stat_purge"
        f" WHERE relid = '{table}'::regclass AND is_toast = {toast}"
    )
    return rows[0][0] if rows else None


def await_state(session: Client, table: str, state: str) -> None:
    try:
        wait_until(state, lambda: figure(session, table, "state") == state, seconds=60)
    except TimeoutError:
        raise Difference(f"not '{state}': {session.run('TABLE zheap.stat_purge')}") from None


def entries(session: Client, index: str) -> int:
    """The entries of a B-tree, those that scans have marked as dead included. Needs pageinspect."""
    return int(
        session.value(f"""
            SELECT coalesce(sum(coalesce(cardinality(i.tids), 1)), 0)
            FROM generate_series(1, pg_relation_size('{index}') / 8192 - 1) b,
                 bt_page_stats('{index}', b) s,
                 LATERAL (SELECT * FROM bt_page_items('{index}', b) WHERE s.type IN ('l', 'r')) i
            WHERE s.btpo_level = 0 AND (s.btpo_next = 0 OR i.itemoffset > 1)""")
    )


def require_spotless(session: Client, table: str) -> None:
    """Each B-tree has one entry for each of its rows, and no page has anything to clean."""
    indexes = session.run(f"""
        SELECT indexrelid::regclass::text, coalesce(pg_get_expr(indpred, indrelid), 'true')
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
        WHERE indrelid = '{table}'::regclass AND amname = 'btree'""")
    found = {index: entries(session, index) for index, _ in indexes}
    wanted = {
        index: session.value(f"SELECT count(*) FROM {table} WHERE ({predicate}) IS TRUE")
        for index, predicate in indexes
    }
    if found != wanted:
        raise Difference(f"the indexes have {found} entries, for {wanted} rows")
    for index, _ in indexes:
        session.run(f"SELECT bt_index_parent_check('{index}', true, true)")
    faults = session.run(f"SELECT * FROM zheap.verify('{table}')") + session.run(
        f"SELECT * FROM zheap.page_summary('{table}') WHERE dead_rows > 0 OR NOT all_visible"
    )
    if faults:
        raise Difference(f"{len(faults)} pages of {table} are not clean: {faults[:5]}")
