"""Concurrent clients make the same random changes to heap and zheap twins, and compare them.

The seed fixes each client's random sequence; how the clients interleave is up to the machine.
Connects as psql does, as a superuser, and replaces the tables that it needs.
"""

import argparse
import random
import sys
from collections import Counter
from itertools import groupby

import twins
from actor import Actor, Race
from background import REBUILDS, VACUUMS, Maintainer, Reader, WaitCounter
from options import add_common_options, positive
from scans import SCANS, compare_every_way, require_plans
from session import DUPLICATE, SERIALIZATION, Difference, Session
from writer import Writer

# A run that did not do all of this has proved too little to pass.
REQUIRED = [
    *(f"write: {kind}" for kind in ("insert", "copy", "upsert", "merge", "delete", "update key")),
    *(f"write: update {kind}" for kind in ("in place", "growing", "indexed", "toasted")),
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
]
REQUIRED_OF_ZHEAP = ["zheap: updates in place", "zheap: moved rows", "zheap: slot overflows"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--clients", type=positive, default=8, help="how many writers")
    parser.add_argument("--duration", type=positive, default=30, help="in seconds")
    arguments = parser.parse_args()
    if arguments.clients < 3:
        parser.error("--clients must be at least 3, or no page can run out of slots")
    return arguments


def tally(session: Session, actors: list[Actor], am: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for actor in actors:
        counts.update(actor.counts.copy())
    if am == "zheap":
        figures = session.run("""
            SELECT sum(n_tup_inplace_upd)::bigint, sum(n_tup_moved_upd)::bigint,
                   sum(overflows)::bigint
            FROM zheap.stat_fragmentation JOIN zheap.stat_slots USING (relid)""")[0]
        counts.update(dict(zip(REQUIRED_OF_ZHEAP, figures, strict=True)))
    return counts


def run_race(session: Session, arguments: argparse.Namespace) -> Counter[str]:
    race = Race(arguments.seed)
    duration, stop = arguments.duration, race.stop
    actors: list[Actor] = [
        *(Writer(number, race) for number in range(arguments.clients)),
        Reader("brief reader", race, patience=1),
        Reader("slow reader", race, patience=min(duration / 4, 40)),
        Maintainer("vacuum", race, VACUUMS, interval=0.3),
        Maintainer("rebuild", race, REBUILDS, interval=min(duration / 15, 10)),
        WaitCounter("wait counter", race),
    ]
    required = REQUIRED + (REQUIRED_OF_ZHEAP if arguments.am == "zheap" else [])

    def missing() -> list[str]:
        counts = tally(session, actors, arguments.am)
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
    return tally(session, actors, arguments.am)


def main() -> int:
    arguments = parse_arguments()
    print(", ".join(f"{name} {value}" for name, value in vars(arguments).items()), flush=True)
    rng = random.Random(arguments.seed)
    session = Session("differential")
    try:
        twins.prepare(session, arguments.am)
        keys = twins.all_keys(arguments.clients)
        for pair in twins.PAIRS:
            twins.create_pair(session, pair, arguments.am, rng.sample(keys, len(keys)))
            require_plans(session, pair, rng)
        counts = run_race(session, arguments)
        settle = ["SELECT zheap.discard_undo()"] if arguments.am == "zheap" else []
        for command in ["SELECT", *settle, "VACUUM"]:
            session.run(command)
            for pair in twins.PAIRS:
                compare_every_way(session, pair, rng)
    except Difference as difference:
        print(f"{difference}\n\nFAILED with seed {arguments.seed}", file=sys.stderr)
        return 1

    for group, names in groupby(sorted(counts), lambda name: name.split(": ")[0]):
        print(f"{group:>12}:", ", ".join(f"{n.split(': ')[1]} {counts[n]}" for n in names))
    print("no difference")
    return 0


if __name__ == "__main__":
    sys.exit(main())
