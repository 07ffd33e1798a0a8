"""SERIALIZABLE hears of every writer of the rows that a scan passes without a walk."""

from contextlib import nullcontext

import pytest
from psycopg2.errors import SerializationFailure

from zheaptest.client import Client
from zheaptest.scans import SCANS, only_scan

FILL = "INSERT INTO shifts SELECT i, '' FROM generate_series({}, {}) i"
SCAN = "SELECT shift, pad FROM shifts WHERE shift <= {} ORDER BY shift"


@pytest.fixture(params=["heap", "zheap"])
def am(request):
    return request.param


@pytest.fixture
def other(am, database):
    client = Client(database)
    client.run(
        "DROP TABLE IF EXISTS shifts, rota",
        f"CREATE TABLE shifts (shift int, pad text) USING {am} WITH (autovacuum_enabled = off)",
        "CREATE INDEX ON shifts (shift)",
        f"CREATE TABLE rota USING {am} AS SELECT 0 AS v",
    )
    yield client
    client.close()


@pytest.fixture
def reader(other, database):
    client = Client(database)
    client.run("SET enable_seqscan = off", "SET enable_bitmapscan = off")
    client.run("BEGIN ISOLATION LEVEL SERIALIZABLE")
    yield client
    client.close()


def write(client, sql):
    """Reads what `finish` writes, so a reader that misses this write closes a cycle."""
    client.run("BEGIN ISOLATION LEVEL SERIALIZABLE", "SELECT v FROM rota")
    ctid = client.value(f"{sql} RETURNING ctid")
    client.run("COMMIT")
    return ctid


def finish(reader):
    reader.run("UPDATE rota SET v = 1", "COMMIT")


@pytest.mark.parametrize("last", [100, 101])
def test_the_inserter(other, reader, last):
    reader.run("SELECT 1")
    other.run(FILL.format(1, 100))
    assert write(other, "INSERT INTO shifts VALUES (101, '')") == "(0,101)"
    assert reader.run(SCAN.format(last)) == []
    with pytest.raises(SerializationFailure) if last == 101 else nullcontext():
        finish(reader)


@pytest.mark.parametrize("scans_before", [0, 1])
@pytest.mark.parametrize("change", ["pad = 'x'", "shift = 99"])
def test_an_updater_of_an_unborn_row(other, reader, change, scans_before):
    reader.run("SELECT 1")
    other.run(FILL.format(1, 100))
    for _ in range(scans_before):
        assert reader.run(SCAN.format(100)) == []
    write(other, f"UPDATE shifts SET {change} WHERE shift = 90")
    assert reader.run(SCAN.format(100)) == []
    with pytest.raises(SerializationFailure):
        finish(reader)


@pytest.mark.parametrize("fate", ["deleted", "aborted"])
def test_the_inserter_into_a_line_pointer_that_is_freed_during_the_scan(
    database, am, other, reader, fate
):
    holder = Client(database)
    if fate == "deleted":
        other.run(FILL.format(1, 3000))
        holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
        other.run("DELETE FROM shifts WHERE shift <= 100")
    else:
        holder.run("BEGIN", FILL.format(1, 100))
        other.run(FILL.format(101, 3000))
    assert reader.run(f"DECLARE c CURSOR FOR {SCAN.format(3000)}", "FETCH c") == [(101, "")]
    holder.run("ROLLBACK")
    other.run("SELECT zheap.discard_undo()", "VACUUM shifts")
    # A new session has no page of its own to insert into.
    ctid = write(Client(database), "INSERT INTO shifts VALUES (2500, 'x')")
    assert am == "heap" or ctid == "(0,1)"
    assert len(reader.run("FETCH ALL c")) == 2899
    with pytest.raises(SerializationFailure):
        finish(reader)


@pytest.mark.parametrize("plan", SCANS)
@pytest.mark.parametrize("level", ["READ COMMITTED", "SERIALIZABLE"])
def test_a_writer_behind_the_one_that_ended_a_kept_version(database, other, level, plan):
    reader, busy = Client(database), Client(database)
    other.run(FILL.format(1, 10))
    busy.run(
        f"BEGIN ISOLATION LEVEL {level}",
        "UPDATE shifts SET pad = pad || 'b' WHERE shift = 1;" * 300,
    )
    reader.run("TABLE shifts", only_scan(plan))
    reader.run("BEGIN ISOLATION LEVEL SERIALIZABLE", "SELECT 1")
    busy.run("SELECT v FROM rota", "COMMIT")
    write(other, "UPDATE shifts SET pad = 'x' WHERE shift = 1")
    assert reader.run(SCAN.format(1)) == [(1, "")]
    with pytest.raises(SerializationFailure):
        finish(reader)
    reader.close()
