"""Things that go wrong in the shop. Each lasts as long as its context."""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import shop
from stack import wait_for

from zheaptest.client import Client
from zheaptest.environment import TEST_DIR
from zheaptest.programs import run

SLOT = "standby1"


@contextmanager
def blocked_rollback(session: Client) -> Iterator[None]:
    """A writer of the table ledger goes away while a lock on it is queued."""
    writer = Client(shop.NAME)
    with closing(Client(shop.NAME, "migration")) as locker:
        writer.run("BEGIN", shop.REWRITE_LEDGER)
        locker.run("BEGIN")
        with ThreadPoolExecutor() as pool:
            locked = pool.submit(locker.run, "LOCK ledger")
            queued = "SELECT 1 FROM pg_locks WHERE relation = 'ledger'::regclass AND NOT granted"
            wait_for("the lock to queue", lambda: session.run(queued))
            writer.close()
            locked.result()
        yield


@contextmanager
def stale_slot(session: Client) -> Iterator[None]:
    """A standby with feedback goes away for good, and leaves its xmin in its slot."""
    backup = ["--checkpoint=fast", "--no-sync", "--write-recovery-conf", "--create-slot"]
    data = TEST_DIR / "standby"
    run("pg_basebackup", *backup, f"--slot={SLOT}", f"--pgdata={data}")
    control = ["pg_ctl", "--silent", "--timeout=300", f"--pgdata={data}"]
    settings = f"-p {int(os.environ['PGPORT']) + 1} -c hot_standby_feedback=on"
    settings += " -c wal_receiver_status_interval=1"
    run(*control, "start", f"--log={data}.log", f"--options={settings}")
    try:
        wait_for("feedback", lambda: session.value("SELECT xmin FROM pg_replication_slots"))
    finally:
        # A clean stop could take the xmin back.
        run(*control, "stop", "--mode=immediate")
    shutil.rmtree(data)
    wait_for("an unused slot", lambda: session.value("SELECT NOT active FROM pg_replication_slots"))
    yield
    session.run(f"SELECT pg_drop_replication_slot('{SLOT}')")


@contextmanager
def purge_in_trouble(session: Client) -> Iterator[None]:
    """A lock keeps purge from the table orders, and an index of ledger fails for the purger.

    No older snapshot may be open, or purge would not come for these changes.
    """
    reload = "SELECT pg_reload_conf()"
    session.run(
        """CREATE FUNCTION picky(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
           BEGIN
             IF current_query() IS NULL THEN
               RAISE 'not for a background process';
             END IF;
             RETURN $1;
           END $$""",
        "CREATE INDEX ON ledger USING brin (picky(id)) WITH (pages_per_range = 1)",
        # Too long for any free space, so that there are new pages to summarize.
        "INSERT INTO ledger SELECT generate_series(-100, -1), repeat('-', 1500)",
    )
    with closing(Client(shop.NAME, "migration")) as locker:
        locker.run("BEGIN", "LOCK orders IN SHARE UPDATE EXCLUSIVE MODE")
        session.run(
            "DELETE FROM orders WHERE id % 100 = 0",
            "ALTER SYSTEM SET zheap.purge_delay = '100ms'",
            reload,
        )
        yield
    session.run("DROP FUNCTION picky CASCADE", "DELETE FROM ledger WHERE id < 0")
    session.run("ALTER SYSTEM RESET zheap.purge_delay", reload)


def write_undo(session: Client, share: float, seconds: float, writer: Client | None = None) -> None:
    """A batch job writes this share of the cap, evenly over that time if the machine allows.

    A `writer` of its own may do it all in one transaction.
    """
    written = "SELECT written_bytes::float8 / max_bytes FROM zheap.stat_undo"
    first, began, part = session.value(written), time.monotonic(), 0
    while (done := (session.value(written) - first) / share) < 1:
        time.sleep(max(began + done * seconds - time.monotonic(), 0))
        part = (part + 1) % 10
        (writer or session).run(f"{shop.REWRITE_LEDGER} WHERE id / 2000 = {part}")
