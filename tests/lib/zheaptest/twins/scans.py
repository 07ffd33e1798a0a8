"""Every way of reading a table, applied to both twins under one snapshot."""

import random
from collections import Counter
from dataclasses import dataclass

from zheaptest.client import Row
from zheaptest.session import Difference, Outcome, Session, require_equal
from zheaptest.twins.tables import COLUMNS, GROUPS, Pair

METHODS = ["seqscan", "indexscan", "indexonlyscan", "bitmapscan", "tidscan"]
WRITE_PLANS = ["indexscan tidscan", "indexscan tidscan", "bitmapscan tidscan", "seqscan"]


def planner_settings(methods: str, workers: int = 0) -> str:
    """Lets the planner use only these methods, until the end of the transaction."""
    settings = [f"enable_{method} = {method in methods.split()}" for method in METHODS]
    settings.append(f"max_parallel_workers_per_gather = {workers}")
    if workers:
        settings += [f"{cost} = 0" for cost in ("parallel_setup_cost", "parallel_tuple_cost")]
        settings += [f"min_parallel_{kind}_scan_size = 0" for kind in ("table", "index")]
    return "; ".join(f"SET LOCAL {setting}" for setting in settings)


@dataclass(frozen=True)
class Scan:
    name: str
    methods: str
    # What EXPLAIN must show, or the scan does not test what its name says.
    node: str
    clause: str
    columns: str = COLUMNS
    workers: int = 0
    needs_many_indexes: bool = False

    def settings(self) -> str:
        return planner_settings(self.methods, self.workers)

    def queries(self, pair: Pair, rng: random.Random) -> tuple[str, str]:
        low = rng.choice([-9999, -300, 0, 1000, rng.randrange(2000)])
        keys = f"k BETWEEN {low} AND {low + rng.choice([60, 600, 20000])}"
        group, n = rng.randrange(GROUPS), rng.randrange(100)
        oracle, subject = (
            f"SELECT {self.columns} FROM {table} "
            + self.clause.format(table=table, keys=keys, group=group, n=n)
            for table in (pair.oracle, pair.subject)
        )
        return oracle, subject

    def comparison(self, pair: Pair, rng: random.Random) -> str:
        """One statement, and so one snapshot, that returns the rows in which the twins differ."""
        oracle, subject = self.queries(pair, rng)
        return (
            f"WITH o AS MATERIALIZED ({oracle}), s AS MATERIALIZED ({subject})"
            " SELECT 'oracle', * FROM (TABLE o EXCEPT ALL TABLE s) d"
            " UNION ALL SELECT 'subject', * FROM (TABLE s EXCEPT ALL TABLE o) d"
        )

    def stream(self, pair: Pair, rng: random.Random) -> str:
        """One statement that returns one twin's rows and then the other's, for a cursor."""
        oracle, subject = self.queries(pair, rng)
        parts = [f"SELECT 'oracle', * FROM ({oracle}) o", f"SELECT 'subject', * FROM ({subject}) s"]
        rng.shuffle(parts)
        return " UNION ALL ".join(parts)


def special(name: str, methods: str, node: str, clause: str) -> Scan:
    return Scan(name, methods, node, clause, needs_many_indexes=True)


ONLY = "indexscan indexonlyscan"
SCANS = [
    Scan("sequential", "seqscan", "Seq Scan on {}", ""),
    Scan("parallel", "seqscan", "Parallel Seq Scan on {}", "", workers=2),
    Scan("index", "indexscan", "Index Scan using {}_pkey", "WHERE {keys}"),
    Scan("backward", "indexscan", "Backward using {}_pkey", "WHERE {keys} ORDER BY k DESC"),
    Scan("secondary", "indexscan", "Index Scan using {}_g", "WHERE g = {group}"),
    Scan("index-only", ONLY, "Only Scan using {}_pkey", "WHERE {keys}", "k"),
    Scan("secondary index-only", ONLY, "Only Scan using {}_g", "WHERE g >= {group}", "g"),
    Scan("ordered", "indexscan", "Index Scan using {}_g", "", "k, g, count(*) OVER (ORDER BY g)"),
    Scan(
        "parallel index",
        "indexscan",
        "Parallel Index Scan using {}_g",
        "WHERE g >= {group} / 2",
        workers=2,
    ),
    Scan(
        "parallel bitmap",
        "bitmapscan",
        "Parallel Bitmap Heap Scan on {}",
        "WHERE g >= {group} / 2",
        workers=2,
    ),
    Scan("bitmap", "bitmapscan", "Bitmap Heap Scan on {}", "WHERE {keys} OR g = {group}"),
    Scan(
        "tid",
        "tidscan indexscan",
        "Tid Scan on {}",
        "WHERE ctid = ANY (ARRAY(SELECT ctid FROM {table} WHERE {keys}))",
    ),
    Scan("tid range", "tidscan", "Tid Range Scan on {}", "WHERE ctid > '(0,0)'"),
    Scan("row sample", "seqscan", "Sample Scan on {}", "TABLESAMPLE bernoulli (100)"),
    Scan("page sample", "seqscan", "Sample Scan on {}", "TABLESAMPLE system (100)"),
    special("hash", "indexscan", "using {}_hash", "WHERE n = {n} % 3"),
    special("partial", "indexscan", "using {}_partial", "WHERE n > 2 AND g + n = {group}"),
    special("few", "bitmapscan", "on {}_few", "WHERE g % 4 = 1 AND n > {n} % 3"),
    special("gist", "indexscan", "using {}_gist", "WHERE int4range(g / 3, g / 3 + 2) @> {n} % 7"),
    special("spgist", "bitmapscan", "on {}_spgist", "WHERE left(pad, 2) >= 'p'"),
    special("gin", "bitmapscan", "on {}_gin", "WHERE tags @> ARRAY[{n} % 5]"),
    special("brin", "bitmapscan", "on {}_brin", "WHERE b BETWEEN {n} AND {n} + 2"),
]


def scans_of(pair: Pair) -> list[Scan]:
    return [scan for scan in SCANS if pair.many_indexes or not scan.needs_many_indexes]


def require_no_rows(scan: Scan, rows: list[Row]) -> None:
    if rows:
        shown = "\n".join(f"  only in the {row[0]}: {row[1:]}" for row in rows[:20])
        raise Difference(f"the {scan.name} scan differs in {len(rows)} rows\n{shown}")


def require_equal_halves(what: str, rows: Counter[Row]) -> None:
    """Checks the rows of Scan.stream."""
    halves = {"oracle": Outcome(), "subject": Outcome()}
    for row in rows.elements():
        halves[row[0]].rows[row[1:]] += 1
    require_equal(what, halves["oracle"], halves["subject"])


def require_plans(session: Session, pair: Pair, rng: random.Random) -> None:
    for scan in scans_of(pair):
        session.run(f"BEGIN; {scan.settings()}")
        plan = "\n".join(row[0] for row in session.run(f"EXPLAIN {scan.comparison(pair, rng)}"))
        session.run("COMMIT")
        if scan.node.format(pair.subject) not in plan:
            raise Difference(f"the {scan.name} scan is planned as something else:\n{plan}")


def compare_every_way(session: Session, pair: Pair, rng: random.Random) -> None:
    for scan in scans_of(pair):
        session.run(f"BEGIN; {scan.settings()}")
        require_no_rows(scan, session.run(scan.comparison(pair, rng)))
        session.run("COMMIT")
