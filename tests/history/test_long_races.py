"""Readers and writers race on pages with long histories, and must agree with a heap twin.

A writer changes rows of the zheap table hundreds of times, and the twin's once, by the sum. So
walks are long enough to take jumps and to let go of the page, while that is being changed, rolled
back and discarded.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from psycopg2.extensions import TRANSACTION_STATUS_IDLE

from zheaptest.environment import first_seed, variable
from zheaptest.scans import SCANS, only_scan
from zheaptest.session import DEADLOCK, LOCKED, SERIALIZATION, Interrupted, Session

ROWS = 400
HOT = [1, 2, 3, 250]
SETUP = f"""
CREATE TABLE h (id int PRIMARY KEY, v int, pad text) USING heap;
CREATE TABLE z (LIKE h INCLUDING ALL) USING zheap WITH (trans_slots = 2, fillfactor = 80);
INSERT INTO h SELECT generate_series(1, {ROWS}), 0, '';
INSERT INTO z TABLE h;
CREATE FUNCTION bump(ids int[], times int) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off AS $$
DECLARE
    k int;
    met int[];
BEGIN
    FOR i IN 1..times LOOP
        FOREACH k IN ARRAY ids LOOP
            UPDATE z SET v = v + 1, pad = repeat('x', (v + 1) % 7) WHERE id = k;
            met := CASE WHEN FOUND THEN met || k ELSE met END;
        END LOOP;
    END LOOP;
    UPDATE h SET v = v + n, pad = repeat('x', (v + n::int) % 7)
    FROM (SELECT m, count(*) FROM unnest(met) m GROUP BY m) s (m, n) WHERE id = m;
END $$"""


def plan(chance):
    return only_scan(chance.choice(SCANS), "LOCAL")


def some_rows(chance):
    few = chance.sample(range(1, ROWS + 1), chance.choice([1, 3, 30]))
    return sorted(chance.choice([few, [chance.choice(HOT)], [chance.choice(HOT)]]))


def twin_rows(ids):
    rows = "(SELECT array_agg({0} ORDER BY id)::text FROM {0} WHERE id = ANY ('{{{1}}}'))"
    return f"SELECT {', '.join(rows.format(t, ','.join(map(str, ids))) for t in 'hz')}"


def compare(session, chance, seen):
    ids = chance.choice([some_rows(chance), range(1, ROWS + 1)])
    before = session.value("SELECT zheap.undo_records_read()")
    [(heap, zheap)] = session.run(plan(chance), twin_rows(ids))
    assert heap == zheap, list(session.history)
    seen["long reads"] += session.value("SELECT zheap.undo_records_read()") - before > 1024
    seen["reads"] += 1


def change(session, chance):
    ids = some_rows(chance)
    times = chance.choice([1, 1, 10, 1500 // len(ids)])
    bump = "v = v + 1, pad = repeat('x', (v + 1) % 7)"
    session.run(
        *chance.choice(
            [[f"SELECT bump(ARRAY{ids}, {times})"]] * 6
            + [
                [f"SELECT FROM z WHERE id = ANY (ARRAY{ids}) FOR KEY SHARE"],
                [f"SELECT FROM z WHERE id = ANY (ARRAY{ids}) FOR UPDATE"],
                # The statement's snapshot has grown old by the time that it meets the row.
                [
                    f"UPDATE z SET {bump}"
                    f" WHERE id = (SELECT {chance.choice(HOT)} FROM pg_sleep(0.1))"
                    " RETURNING set_config('test.id', id::text, true)",
                    f"UPDATE h SET {bump} WHERE id = current_setting('test.id')::int",
                ],
                [
                    f"WITH gone AS (DELETE FROM z WHERE id = {chance.randrange(4, 250)}"
                    " RETURNING *) INSERT INTO z TABLE gone"
                ],
            ]
        )
    )


def write(session, chance, seen):
    session.run("BEGIN", "SET LOCAL lock_timeout = 300")
    for _ in range(chance.choice([1, 1, 2, 6])):
        session.run("SAVEPOINT s")
        change(session, chance)
        session.run(chance.choice(["RELEASE s"] * 3 + ["ROLLBACK TO s"]))
        if chance.random() < 0.3:
            compare(session, chance, seen)
    session.run(chance.choice(["COMMIT"] * 3 + ["ROLLBACK"]))
    seen["writes"] += 1


def read(session, chance, seen):
    level = chance.choice(["READ COMMITTED", "REPEATABLE READ", "REPEATABLE READ", "SERIALIZABLE"])
    session.run(
        f"BEGIN ISOLATION LEVEL {level}",
        f"SET LOCAL work_mem = {chance.choice([64, 4096])}; SET LOCAL lock_timeout = 50",
        f"DECLARE old CURSOR FOR {twin_rows(HOT)}",
    )
    for _ in range(chance.choice([1, 5, 30])):
        time.sleep(chance.random() / 10)
        compare(session, chance, seen)
    [(heap, zheap)] = session.run("FETCH old")
    assert heap == zheap
    # KEY SHARE passes every update, and gives the version that the snapshot sees.
    if level == "REPEATABLE READ":
        where = f"WHERE id = {chance.choice(HOT)}"
        assert session.run(f"SELECT * FROM z {where} FOR KEY SHARE") == session.run(
            f"SELECT * FROM h {where}"
        )
    session.run("COMMIT")


def maintain(session, chance, seen):
    time.sleep(0.5)
    session.run("SET lock_timeout = 100", chance.choice(["VACUUM z", "REINDEX TABLE z"]))
    assert session.run("SELECT * FROM zheap.verify('z')") == []


def test_long_races(database):
    seed, seconds = first_seed(), variable("DURATION", 15)
    dsn = f"dbname={database}"
    Session("setup", dsn).run(SETUP)
    start = time.monotonic()
    seen = Counter()
    failed = []

    def goes_on():
        """A busy machine gets longer, to reach what the test is about."""
        elapsed = time.monotonic() - start
        reached = seen["long reads"] >= 10 and seen["writes"] >= 50
        return not failed and elapsed < seconds + (0 if reached else 180)

    def client(number, work):
        session = Session(work.__name__, dsn, provoked=(DEADLOCK, LOCKED, SERIALIZATION))
        chance = random.Random(seed * 100 + number)
        try:
            while goes_on():
                try:
                    work(session, chance, seen)
                except Interrupted as error:
                    assert error.sqlstate in session.provoked, error
                    if session.connection.get_transaction_status() != TRANSACTION_STATUS_IDLE:
                        session.run("ROLLBACK")
        except BaseException:
            failed.append(number)
            raise
        finally:
            session.close()

    works = [write] * 5 + [read] * 3 + [maintain]
    with ThreadPoolExecutor(len(works)) as pool:
        list(pool.map(client, range(len(works)), works))
    print(dict(seen))
    assert seen["long reads"] >= 10 and seen["writes"] >= 50
    [(heap, zheap)] = Session("last", dsn).run(twin_rows(range(1, ROWS + 1)))
    assert heap == zheap
