"""Concurrent clients make the same random changes to heap and zheap twins, and compare them.

The seed fixes each client's random sequence; how the clients interleave is up to the machine.
"""

import random
from collections import Counter
from itertools import groupby

from zheaptest.environment import first_seed, subject_am, variable
from zheaptest.session import DUPLICATE, SERIALIZATION, Difference, Session, require_equal
from zheaptest.twins import tables
from zheaptest.twins.actor import Actor, Race
from zheaptest.twins.background import REBUILDS, VACUUMS, Maintainer, Reader, WaitCounter
from zheaptest.twins.checks import require_sound
from zheaptest.twins.scans import SCANS, compare_every_way, require_plans
from zheaptest.twins.writer import Writer

# A run that did not do all of this has proved too little to pass.
REQUIRED = [
    *(f"write: {kind}" for kind in ("insert", "copy", "upsert", "merge", "delete", "update key")),
    *(f"write: update {kind}" for kind in ("in place", "growing", "indexed", "often", "toasted")),
    *(f"write: for {mode}" for mode in ("key share", "share", "no key update", "update")),
    *(f"error: {sqlstate}" for sqlstate in (DUPLICATE, SERIALIZATION)),
    *(f"scan: {scan.name}" for scan in SCANS),
    "contention: waits seen",
    "cursor: held",
    "end: commit prepared",
    "level: serializable",
    "maintenance: vacuum",
    "savepoint: rolled back",
    "snapshot: held",
    "triggers: compared",
    "maintenance: select bt_index_check",
]
REQUIRED_OF_ZHEAP = [
    "zheap: updates in place",
    "zheap: moved rows",
    "zheap: slot overflows",
    "zheap: generations used up",
    "zheap: generations rolled back",
    "zheap: entries purged",
    "zheap: bulk passes",
]

# Its twins are written in the same subtransactions, and so must have the same xmin.
NAMES_XMIN = tables.PAIRS[1]


def tally(session: Session, actors: list[Actor], am: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for actor in actors:
        counts.update(actor.counts.copy())
    if am == "zheap":
        figures = session.run("""
            SELECT sum(n_tup_inplace_upd)::bigint, sum(n_tup_moved_upd)::bigint,
                   sum(overflows)::bigint,
                   (SELECT count(*) FROM zheap.stat_index_moves WHERE cause = 'generations'),
                   (SELECT count(*) FROM zheap.stat_index_moves WHERE cause = 'rolled back'),
                   (SELECT coalesce(sum(entries_removed), 0)::bigint FROM zheap.stat_purge),
                   (SELECT coalesce(sum(bulk_passes), 0)::bigint FROM zheap.stat_purge)
            FROM zheap.stat_fragmentation JOIN zheap.stat_slots USING (relid)""")[0]
        counts.update(dict(zip(REQUIRED_OF_ZHEAP, figures, strict=True)))
    return counts


def run_race(session: Session, race: Race, am: str, clients: int, duration: int) -> Counter[str]:
    stop = race.stop
    actors: list[Actor] = [
        *(Writer(number, race) for number in range(clients)),
        Reader("brief reader", race, patience=1),
        Reader("slow reader", race, patience=min(duration / 4, 40)),
        Maintainer("vacuum", race, VACUUMS, interval=0.3),
        Maintainer("rebuild", race, REBUILDS, interval=min(duration / 15, 10)),
        WaitCounter("wait counter", race),
    ]
    required = REQUIRED + (REQUIRED_OF_ZHEAP if am == "zheap" else [])

    def missing() -> list[str]:
        counts = tally(session, actors, am)
        return [name for name in required if not counts[name]]

    for actor in actors:
        actor.start()
    stop.wait(duration)
    # A slow machine gets more time, rather than a weaker test.
    for _ in range(120):
        if stop.is_set() or not missing():
            break
        stop.wait(1)
    stop.set()
    for actor in actors:
        actor.join()

    if failures := [actor.failure for actor in actors if actor.failure]:
        raise Difference("\n\n".join(failures[:3]))
    if never := missing():
        raise Difference(f"the run never reached: {', '.join(never)}")
    return tally(session, actors, am)


def test_race() -> None:
    am, seed, duration = subject_am(), first_seed(), variable("DURATION", 30)
    # With fewer, no page can run out of slots.
    clients = variable("CLIENTS", 8, least=3)
    rng = random.Random(seed)
    session = Session("differential")
    tables.prepare(session, am)
    keys = tables.all_keys(clients)
    for pair in tables.PAIRS:
        tables.create_pair(session, pair, am, rng.sample(keys, len(keys)))
        require_plans(session, pair, rng)
    session.run("; ".join(f"UPDATE {table} SET v = v RETURNING xmin" for table in NAMES_XMIN.order))
    counts = run_race(session, Race(seed), am, clients, duration)
    settle = ["SELECT zheap.discard_undo()"] if am == "zheap" else []
    for command in ["SELECT", *settle, "VACUUM"]:
        session.run(command)
        for pair in tables.PAIRS:
            compare_every_way(session, pair, rng)
        xmins = (
            session.attempt(f"SELECT k, xmin::text FROM {table}") for table in NAMES_XMIN.order
        )
        require_equal("xmin", *xmins)
        if am == "zheap":
            require_sound(session, standby=False)

    for group, names in groupby(sorted(counts), lambda name: name.split(": ")[0]):
        print(f"{group:>12}:", ", ".join(f"{n.split(': ')[1]} {counts[n]}" for n in names))
