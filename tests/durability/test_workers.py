"""The workers, beside a database's own settings and among many databases."""

import re
import time

import pytest

from zheaptest.farm import Farm
from zheaptest.server import server_version
from zheaptest.waiting import wait_until

DATABASES = 12
NO_UNDO = "SELECT retained_bytes = 0 FROM zheap.stat_undo"


@pytest.mark.skipif(server_version() < 17, reason="transaction_timeout needs PG=17 or later")
def test_timeouts_are_for_sessions(farm: Farm) -> None:
    cluster = farm.fresh()
    session = cluster.session()
    session.run("ALTER DATABASE postgres SET transaction_timeout = '1ms'")
    session.run("CREATE TABLE t USING zheap AS SELECT generate_series(1, 300000) AS k")
    session.run("BEGIN; UPDATE t SET k = -k; ROLLBACK")
    wait_until("it is rolled back", lambda: session.value(NO_UNDO))
    assert not cluster.has_logged("transaction timeout")


def test_many_databases_share_few_starts(farm: Farm) -> None:
    cluster = farm.fresh(log_min_messages="debug1")
    cluster.session().run("CREATE TABLE t USING zheap AS SELECT 0 AS n")
    admin = cluster.session()
    sessions = []
    for number in range(DATABASES):
        admin.run(f"CREATE DATABASE d{number} TEMPLATE postgres")
        cluster.database = f"d{number}"
        sessions.append(cluster.session())

    def starts() -> int:
        return len(
            re.findall('starting background worker process "zheap worker"', cluster.recent_log())
        )

    before, begun = starts(), time.monotonic()
    for _ in range(40):
        for session in sessions:
            session.run("UPDATE t SET n = n + 1")
        time.sleep(0.1)
    naptimes = (time.monotonic() - begun) / 0.1
    assert 0 < starts() - before <= DATABASES + 2 * naptimes
    wait_until("undo is gone", lambda: all(session.value(NO_UNDO) for session in sessions))
