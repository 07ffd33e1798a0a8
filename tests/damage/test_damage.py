"""Damages table and undo pages at random, with checksums off, and uses them in every way.

Each round starts from the same stopped server, which has prepared transactions, aborted changes
that are not rolled back, moved rows, overflow slots and TOASTed values. Errors are expected.
A crash, a hang or an internal error is a failure, and so is undo that cannot be discarded.
"""

import collections
import random
import shutil
import signal
from pathlib import Path

import psycopg2
import psycopg2.extras
from harm import PAGE, harm

from zheaptest.client import Client, Row
from zheaptest.environment import TEST_DIR, first_seed, variable
from zheaptest.programs import run
from zheaptest.server import DATA, control

TABLES = [f"t{n}" for n in range(20)]
UNDO_DAMAGES = 5
PREPARED = ["p0", "p1", "p2", "p3"]
HANG_SECONDS = 60
PRISTINE = TEST_DIR / "pristine"

SETUP = """
    CREATE TABLE {t} (k int PRIMARY KEY, g int2, v int8, pad text, big text) USING zheap
      WITH (trans_slots = 2, autovacuum_enabled = off);
    ALTER TABLE {t} ALTER big SET STORAGE EXTERNAL;
    INSERT INTO {t} SELECT k, nullif(k % 7, 0), k, repeat('p', CASE k WHEN 50 THEN 9000 ELSE k END),
      CASE WHEN k % 60 = 0 THEN repeat('b', 2500) END FROM generate_series(1, 150) k"""

# Each transaction has the rows with its own remainder.
CHANGES = """
    UPDATE {t} SET v = v + 1 WHERE k % 24 = {n};
    UPDATE {t} SET pad = left(pad, 3) WHERE k % 48 = {n};
    UPDATE {t} SET k = k + 240 WHERE k % 24 = {n} + 8;
    DELETE FROM {t} WHERE k % 48 = {n} + 16;
    SELECT FROM {t} WHERE k % 48 = {n} + 40 FOR SHARE;
    INSERT INTO {t} SELECT -k * 8 - {n}, 0, 0, 'new' FROM generate_series(1, 5) k"""

READS = [
    "SELECT count(md5(t::text)) FROM {t} t",
    "SELECT count(md5(t::text)) FROM generate_series(1, 400, 3) n, "
    "LATERAL (SELECT * FROM {t} WHERE k = n OFFSET 0) t",
    "SELECT count(*) FROM (SELECT FROM {t} WHERE k % 8 = 1 FOR KEY SHARE SKIP LOCKED) s",
    "SELECT count(*) FROM zheap.verify('{t}')",
    "SELECT count(i) FROM zheap.page_summary('{t}') s, zheap.page_items('{t}', s.blkno) i",
    "SELECT count(*) FROM zheap.page_undo('{t}', 0), zheap.row_versions('{t}', '(0,24)')",
]
WRITES = [
    "UPDATE {t} SET v = v # 1 WHERE k % 8 = 7",
    "UPDATE {t} SET pad = pad || 'grown' WHERE k % 2 = 0",
    "INSERT INTO {t} SELECT n FROM generate_series(140, 160) n "
    "ON CONFLICT (k) DO UPDATE SET big = NULL",
    "DELETE FROM {t} WHERE k % 3 = 0",
    "VACUUM {t}",
    "ANALYZE {t}",
]
LAST_ACTS = [
    "VACUUM FULL {t}",
    "CLUSTER {t} USING {t}_pkey",
    "CREATE INDEX ON {t} (pad, g)",
    "REINDEX TABLE {t}",
    "CREATE TABLE {t}_saved (LIKE {t}); SELECT count(*) FROM zheap.salvage('{t}', '{t}_saved')",
]

outcomes: collections.Counter[str] = collections.Counter()


class Prober(Client):
    """Each statement has HANG_SECONDS, also where the server would not heed a timeout."""

    def __init__(self) -> None:
        signal.alarm(HANG_SECONDS)
        super().__init__(options="-c jit=off -c lock_timeout=10ms")

    def execute(self, sql: str) -> list[Row]:
        signal.alarm(HANG_SECONDS)
        try:
            return super().execute(sql)
        finally:
            signal.alarm(0)

    def attempt(self, sql: str) -> None:
        try:
            self.run(sql)
            outcomes["no error"] += 1
        except psycopg2.Error as error:
            if error.pgcode in (None, "XX000"):
                raise RuntimeError(f"{sql}\n{error}") from error
            outcomes[str(error.pgcode)] += 1


def copy_cluster(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    run("cp", "-a", source, target)


def prepare() -> dict[str, list[Path]]:
    """Leaves the server stopped. Returns the files of each table, and of undo."""
    client = Prober()
    client.run("CREATE EXTENSION zheap; CREATE TABLE canary USING zheap AS SELECT 1 AS v")
    for table in TABLES:
        client.run(SETUP.format(t=table))
    client.run("SELECT zheap.discard_undo()")
    ends = [f"PREPARE TRANSACTION '{name}'" for name in PREPARED] + ["COMMIT", "COMMIT", "ROLLBACK"]
    for n, end in enumerate(ends):
        client.run(";".join(["BEGIN", *(CHANGES.format(t=t, n=n) for t in TABLES), end]))

    files = {}
    for name in [*TABLES, "zheap.undo"]:
        paths = client.run(
            "SELECT pg_relation_filepath(oid), pg_relation_filepath(reltoastrelid) "
            f"FROM pg_class WHERE oid = '{name}'::regclass"
        )[0]
        files[name] = [DATA / str(path) for path in paths if path]
    client.close()
    control("stop")
    copy_cluster(DATA, PRISTINE)
    return files


def damage(rng: random.Random, path: Path) -> None:
    data = bytearray(path.read_bytes())
    pages = [data[at : at + PAGE] for at in range(0, len(data), PAGE)]
    block = rng.choice([n for n, page in enumerate(pages) if any(page)])
    harm(rng, pages[block], rng.choice(pages))
    path.write_bytes(b"".join(pages))


def exercise(rng: random.Random) -> None:
    client, old = Prober(), Prober()
    for table in TABLES:
        for sql in rng.sample(READS + WRITES, 4):
            client.attempt(sql.format(t=table))

    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    for name in PREPARED:
        client.run(f"{rng.choice(['COMMIT', 'ROLLBACK'])} PREPARED '{name}'")
    if rng.random() < 0.2:
        client.run("SELECT zheap.discard_undo(force => true)")
    for table in TABLES:
        for sql in READS[:3]:
            old.run("SAVEPOINT s")
            old.attempt(sql.format(t=table))
            old.run("ROLLBACK TO s")
    old.close()

    for table in TABLES:
        for sql in [*rng.sample(READS + WRITES, 5), rng.choice(LAST_ACTS)]:
            client.attempt(sql.format(t=table))
    client.run("SELECT count(*) FROM zheap.undo_pages(), zheap.verify_undo()")

    client.run("BEGIN; UPDATE canary SET v = 2; ROLLBACK")
    for _ in range(3):
        client.run("SELECT zheap.discard_undo()")
    found = client.run(
        "SELECT v, (SELECT count(*) FROM zheap.page_slots('canary', 0) WHERE status = 'aborted'), "
        "rollback_bytes + discardable_bytes FROM canary, zheap.stat_undo"
    )
    if found != [(1, 0, 0)]:
        raise RuntimeError(f"rollback and discard have stopped for a sound table: {found}")
    client.close()


def hang(*_: object) -> None:
    raise RuntimeError(f"no answer in {HANG_SECONDS} s")


def test_damage() -> None:
    first, damages = first_seed(), variable("DAMAGES", 250)
    # Without this, the driver would wait in C and never hear the alarm.
    psycopg2.extensions.set_wait_callback(psycopg2.extras.wait_select)
    signal.signal(signal.SIGALRM, hang)

    files = prepare()
    per_round = len(TABLES) + UNDO_DAMAGES
    rounds = -(-damages // per_round)
    for seed in range(first, first + rounds):
        rng = random.Random(seed)
        copy_cluster(PRISTINE, DATA)
        for name in TABLES + ["zheap.undo"] * UNDO_DAMAGES:
            damage(rng, files[name][0] if rng.random() < 0.85 else files[name][-1])
        control("start")
        try:
            exercise(rng)
        except (RuntimeError, psycopg2.Error) as error:
            error.add_note(f"SEED={seed} DAMAGES=1 repeats this round")
            raise
        control("stop", "immediate")

    print(f"{rounds * per_round} damages, no crash and no hang. Outcomes of the statements:")
    print(", ".join(f"{code}: {count}" for code, count in outcomes.most_common()))
    assert outcomes["XX001"], "no damage was noticed, so the test is not working"
