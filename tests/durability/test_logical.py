"""Logical replication of the differential load, from and into zheap, with crashes of both ends."""

from contextlib import ExitStack

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session
from zheaptest.twins.background import REWRITES
from zheaptest.twins.checks import end_prepared, reopen, require_intact
from zheaptest.twins.ledger import TABLES, Ledger
from zheaptest.twins.load import BULK, LOGGED, Load
from zheaptest.twins.tables import COLUMNS

PAIRS = (*LOGGED, BULK)

IDENTITIES = """
    ALTER TABLE roomy_{twin} REPLICA IDENTITY FULL;
    CREATE UNIQUE INDEX indexed_{twin}_identity ON indexed_{twin} (k);
    ALTER TABLE indexed_{twin} REPLICA IDENTITY USING INDEX indexed_{twin}_identity;
    ALTER TABLE receipts_{twin} REPLICA IDENTITY NOTHING"""


def contents(session: Session) -> dict[str, str]:
    digest = "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM ({}) t"
    queries = {t: f"SELECT {COLUMNS} FROM {t}" for pair in PAIRS for t in pair.order}
    queries |= {table: f"TABLE {table}" for table in TABLES}
    return {table: session.value(digest.format(query)) for table, query in queries.items()}


def test_replication(
    farm: Farm, template: Cluster, primary: Cluster, ledger: Ledger, stretch: int
) -> None:
    subscriber = farm.copy(template.data, "subscriber")
    for cluster in (primary, subscriber):
        cluster.configure({"wal_level": "logical", "logical_decoding_work_mem": "64kB"})
        cluster.start()
        for twin in ("oracle", "subject"):
            cluster.session().run(IDENTITIES.format(twin=twin))
    primary.session().run("CREATE PUBLICATION everything FOR ALL TABLES")

    # Each identity goes from heap into zheap. From zheap, two go into zheap and two into heap.
    session = subscriber.session()
    for table in contents(session):
        session.run(f"TRUNCATE {table}")
        if table.endswith("oracle"):
            session.run(f"ALTER TABLE {table} SET ACCESS METHOD zheap")
        elif table.startswith(("tight", "indexed")):
            session.run(f"ALTER TABLE {table} RESET (trans_slots)")
            session.run(f"ALTER TABLE {table} SET ACCESS METHOD heap")

    with Load(primary, ledger, REWRITES, bulk_rows=500) as load:
        # On heap too, a slot misses a rewrite during its creation, and then fails for ever.
        with ExitStack() as no_rewrites:
            for pair in PAIRS:
                no_rewrites.enter_context(pair.maintenance)
            session.run(f"""
                CREATE SUBSCRIPTION everything CONNECTION '{primary.dsn}' PUBLICATION everything
                WITH (streaming = on, two_phase = on)""")
        subscriber.wait_for("SELECT subtwophasestate = 'e' FROM pg_subscription")
        load.advance(80 * stretch)
        subscriber.kill()
        subscriber.start()
        load.advance(40)
        load.expect_crash()
        primary.kill()
    primary.start()
    require_intact(primary, ledger)
    reopen(primary, ledger)
    with Load(primary, ledger, REWRITES, bulk_rows=500) as load:
        load.advance(40 * stretch)
    end_prepared(primary, ledger)

    session = primary.session()
    session.run("BEGIN")
    last = ledger.end(session.run, "COMMIT")
    subscriber.wait_for(f"SELECT count(*) FROM receipts_oracle WHERE number = {last}")
    assert contents(subscriber.session()) == contents(session)
    require_intact(subscriber, ledger)
