"""How an online rewrite waits, gives way and fails: the table stays whole, and nothing is left."""

import os
import re
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm, fill
from zheaptest.rewriting import Rewrite, method_of, require_nothing_left
from zheaptest.session import Session
from zheaptest.stops import StopPoint
from zheaptest.waiting import wait_until

SLOWLY = "'t', 'zheap', max_rate => 8192"
COPYING = "phase = 'copying' AND blocks_done BETWEEN 1 AND blocks_total - 1 AND time_left > '10s'"


def change(session: Session, sql: str) -> None:
    session.run(f"{sql.format('t')}; {sql.format('twin')}")


@pytest.fixture
def cluster(primary: Cluster) -> Iterator[Cluster]:
    primary.configure({"autovacuum": "off"})
    primary.start()
    session = primary.session()
    change(session, "CREATE TABLE {} USING heap AS SELECT generate_series(1, 50000) k, 0 v, '' doc")
    session.run("ALTER TABLE t ADD PRIMARY KEY (k)")
    yield primary
    require_nothing_left(primary)
    differences = "(TABLE t EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE t)"
    assert primary.session().run(f"{differences} LIMIT 10") == []
    session.run("SELECT bt_index_check('t_pkey', heapallindexed => true)")


def test_a_cancel_or_a_lost_connection(cluster: Cluster) -> None:
    session = cluster.session()
    rewrite = Rewrite(cluster, SLOWLY)
    rewrite.wait_for(COPYING)
    rewrite.client.connection.cancel()
    assert rewrite.outcome().startswith("57014")
    require_nothing_left(cluster)

    # The session can do it again.
    rewrite.client.run("CALL zheap.rewrite('t', 'zheap')")
    session.run("CALL zheap.rewrite('t', 'heap')")

    rewrite = Rewrite(cluster, SLOWLY, "SET client_connection_check_interval = 50")
    rewrite.wait_for(COPYING)
    with socket.socket(fileno=os.dup(rewrite.client.connection.fileno())) as connection:
        connection.shutdown(socket.SHUT_RDWR)
    assert rewrite.outcome()
    require_nothing_left(cluster)
    assert method_of(session, "t") == "heap"


@pytest.mark.parametrize(
    "ddl", ["ALTER TABLE t ALTER v SET DEFAULT 1", "ALTER INDEX t_pkey SET TABLESPACE pg_default"]
)
def test_it_gives_way_to_ddl(cluster: Cluster, ddl: str) -> None:
    session = cluster.session()
    rewrite = Rewrite(cluster, SLOWLY)
    rewrite.wait_for(COPYING)
    session.run(ddl)
    waiter = session.value("SELECT pg_backend_pid()")
    assert re.match(f"55006 .*given way to process {waiter}", rewrite.outcome())


def test_a_full_disk(farm: Farm, disk: Path, cluster: Cluster) -> None:
    session = cluster.session()
    session.run(f"CREATE TABLESPACE small LOCATION '{disk}'", "ALTER TABLE t SET TABLESPACE small")
    fill(disk, leave=2**19)
    assert Rewrite(cluster, "'t', 'zheap'").outcome().startswith("53100")
    require_nothing_left(cluster)
    (disk / "ballast").unlink()
    assert Rewrite(cluster, "'t', 'zheap'").outcome() == ""


@pytest.mark.parametrize("online", [True, False])
@pytest.mark.parametrize("hold", ["LOCK t IN ACCESS SHARE MODE", "GRANT SELECT ON t TO PUBLIC"])
def test_it_names_its_blocker_and_lets_writers_by(
    cluster: Cluster, online: bool, hold: str
) -> None:
    reader, writer = cluster.session(), cluster.session()
    blocker = reader.value(f"BEGIN; {hold}; SELECT pg_backend_pid()")
    impatient = Rewrite(cluster, f"'t', 'zheap', max_wait => '0.2s', online => {online}")
    assert re.match(f"55P03 .*process {blocker} is in the way", impatient.outcome())

    rewrite = Rewrite(cluster, f"'t', 'zheap', online => {online}")
    rewrite.wait_for(f"blocker_pid = {blocker}")
    for k in range(1, 20):
        change(writer, f"UPDATE {{}} SET v = v + 1 WHERE k = {k}")
    reader.run("COMMIT")
    assert rewrite.outcome() == ""
    assert f"process {blocker} is in the way" in rewrite.client.connection.notices[0]


def test_a_large_commit_is_caught_up_without_the_lock(cluster: Cluster) -> None:
    """The table also grows so much that blocks share a bit in the set of changed ones."""
    writer = cluster.session()
    with StopPoint(cluster, "rewrite-round").held() as stop:
        rewrite = Rewrite(cluster, "'t', 'zheap'")
        stop.wait()
        change(writer, "UPDATE {} SET v = 1 WHERE k % 10 = 0")
        change(writer, "INSERT INTO {} SELECT -generate_series(1, 8000), 0, repeat('x', 1900)")
        locked = StopPoint(cluster, "rewrite-locked")
        locked.arm()
    locked.wait()
    assert writer.value("SELECT rounds FROM zheap.stat_progress_rewrite") > 1
    locked.release()
    assert rewrite.outcome() == ""


def test_writers_that_outrun_it(cluster: Cluster) -> None:
    """Each index entry that the rewrite makes waits until all those rows have changed again."""
    session = cluster.session()
    session.run("""
        CREATE SEQUENCE commits;
        CREATE FUNCTION slow(v int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
        DECLARE
          seen bigint := coalesce(pg_sequence_last_value('public.commits'), 0);
        BEGIN
          WHILE current_setting('application_name') = 'rewriter' LOOP
            PERFORM pg_sleep(0.002);
            EXIT WHEN pg_sequence_last_value('public.commits') >= seen + 2;
          END LOOP;
          RETURN v;
        END $$;
        CREATE TABLE hot USING zheap AS SELECT generate_series(1, 60) AS v;
        CREATE INDEX ON hot (slow(v))""")
    rewrite = Rewrite(cluster, "'hot', 'heap', max_wait => '0.1s'")
    commits = 0
    while rewrite.is_alive():
        session.run("UPDATE hot SET v = v + 1", "SELECT nextval('commits')")
        commits += 1
    assert re.match("55006 .*outrun", rewrite.outcome())
    assert session.value("SELECT min(v) FROM hot") == 1 + commits


def test_memory_does_not_follow_the_size(cluster: Cluster) -> None:
    session, rewriter = cluster.session(), cluster.session()
    pid = rewriter.value("SET maintenance_work_mem = '1MB'; SELECT pg_backend_pid()")

    def peak_after(arguments: str, changed_rows: int) -> int:
        call = threading.Thread(target=rewriter.run, args=[f"CALL zheap.rewrite({arguments})"])
        with StopPoint(cluster, "rewrite-index").held() as stop:
            call.start()
            stop.wait()
            change(session, f"UPDATE {{}} SET v = v + 1 WHERE k <= {changed_rows}")
        wait_until("the rewrite has ended", lambda: not call.is_alive())
        assert rewriter.history[-1].endswith("-- CALL")
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        assert found
        return int(found[1])

    small = peak_after("'t', 'zheap', 't_pkey'", 1000)
    change(session, "INSERT INTO {} SELECT generate_series(50001, 300000), 0, ''")
    peak_after("'t', order_by => 't_pkey'", 100_000)
    assert peak_after("'t', 'heap'", 100_000) < small + 3 * 1024
