"""The last release: building it, and a table that it could update only by moving rows."""

import subprocess
from pathlib import Path

from zheaptest.cluster import Cluster
from zheaptest.environment import REPO

RELEASE = "b98d909"
RELEASE_VERSION = "1.0"

ROWS = 3000
ORDERS = """
    CREATE TABLE orders_{am} (id int PRIMARY KEY, state int, touched int, note text) USING {am};
    CREATE INDEX ON orders_{am} (state);
    CREATE INDEX ON orders_{am} (touched);
    CREATE INDEX ON orders_{am} USING hash (touched);
    CREATE TABLE audit_{am} (old text, new text) USING heap;
    CREATE FUNCTION audit_{am}() RETURNS trigger LANGUAGE plpgsql AS
      'BEGIN INSERT INTO audit_{am} VALUES (OLD, NEW); RETURN NULL; END';
    CREATE TRIGGER audit AFTER UPDATE ON orders_{am} FOR EACH ROW EXECUTE FUNCTION audit_{am}();
    INSERT INTO orders_{am} SELECT i, i % 5, i, md5(i::text) FROM generate_series(1, {rows}) i;
    UPDATE orders_{am} SET touched = -id WHERE id % 7 = 0"""
PLACES = "SELECT id, ctid::text FROM orders_zheap ORDER BY id"
READS = [
    "SELECT * FROM orders_{} WHERE touched > -5000 ORDER BY touched, id",
    "SELECT id FROM orders_{} WHERE touched = 2 OR state = 1 ORDER BY id",
    "SELECT * FROM audit_{} ORDER BY 1, 2",
]


def unpack_release(folder: Path) -> str:
    """Returns the value for ZHEAP_SOURCE."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "extension"], cwd=REPO)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return str(folder / "extension")


def create_orders(cluster: Cluster) -> None:
    for am in ("heap", "zheap"):
        cluster.session().run(ORDERS.format(am=am, rows=ROWS))


def require_orders_stay_in_place(cluster: Cluster) -> None:
    session = cluster.session()
    places = session.run(PLACES)
    for am in ("heap", "zheap"):
        for change in ("touched + 1", "touched - 1", "id % 3"):
            session.run(f"UPDATE orders_{am} SET touched = {change}")
    assert session.run(PLACES) == places

    session.run("SET enable_seqscan = off")
    for bitmaps in ("on", "off"):
        session.run(f"SET enable_bitmapscan = {bitmaps}")
        for read in READS:
            assert session.run(read.format("zheap")) == session.run(read.format("heap")) != []
    assert session.run("SELECT * FROM zheap.verify('orders_zheap')") == []
