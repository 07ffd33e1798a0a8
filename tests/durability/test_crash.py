"""SIGKILL at random moments of the differential load. KILLS says how many."""

import random
import time
from collections import Counter

from zheaptest.cluster import Cluster
from zheaptest.environment import variable
from zheaptest.twins.checks import reopen, require_intact, require_working
from zheaptest.twins.ledger import Fate, Ledger
from zheaptest.twins.load import SEED, Load, leave_open

KILLS = variable("KILLS", 4)


def kill_in_recovery(cluster: Cluster, rng: random.Random) -> bool:
    """Returns whether the kill came before recovery had ended."""
    cluster.wait_for_log("redo starts|ready to accept")
    time.sleep(rng.random() * 0.02)
    cluster.kill()
    interrupted = "ready to accept" not in cluster.recent_log()
    cluster.launch()
    return interrupted


def test_random_kills(primary: Cluster, ledger: Ledger) -> None:
    rng = random.Random(SEED)
    seen: Counter[str] = Counter()
    # The smallest WAL size brings checkpoints by itself, which are spread over the load.
    primary.configure({"max_wal_size": "8MB", "min_wal_size": "2MB", "checkpoint_warning": 0})
    primary.start()
    while seen["recoveries"] < KILLS or not seen["more kills in recovery"]:
        cycle = seen["recoveries"]
        assert cycle < KILLS + 20, "no kill has ever struck a recovery"
        with Load(primary, ledger) as load:
            load.advance(rng.randint(10, 80))
            # This one holds undo back, so it comes late, and not every time.
            if cycle % 2 == 0:
                session = leave_open(primary, 0)
                ledger.end(session.run, "PREPARE")
                load.advance(rng.randint(1, 10))
            time.sleep(rng.random() * 0.1)
            load.expect_crash()
            if cycle % 4 == 3:
                victim = rng.choice(load.actors).session.connection.info.backend_pid
                primary.kill_process(victim)
            else:
                primary.kill()
        if cycle % 4 != 3:
            seen["in a checkpoint"] += primary.is_in_checkpoint()
            primary.launch()
        if cycle % 3 == 1 or cycle >= KILLS:
            seen["more kills in recovery"] += kill_in_recovery(primary, rng)
        primary.wait_until_ready()
        require_intact(primary, ledger)
        seen["with prepared transactions"] += bool(ledger.having(Fate.PREPARED))
        seen["recoveries"] += 1
        reopen(primary, ledger)
    require_working(primary, ledger)
    primary.stop()
    primary.tool("pg_checksums", "--check", primary.data)
    print(f"\n{dict(seen)}, {len(ledger.having(Fate.COMMITTED))} commits, all present")
