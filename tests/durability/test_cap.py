"""The differential load at the cap on undo: some readers fail, and none gets a wrong row."""

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.twins.checks import require_intact, require_replayed, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import LOST_UNDO, TOO_OLD, Load, leave_open, readers_on


def test_load_at_the_cap(farm: Farm, primary: Cluster, ledger: Ledger, stretch: int) -> None:
    primary.configure({"zheap.max_undo_size": "2MB"})
    primary.start()
    standby = farm.standby(primary, "standby", hot_standby_feedback="on")
    forgotten = standby.session()
    forgotten.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    primary.wait_for("SELECT xmin IS NOT NULL FROM pg_replication_slots")

    with Load(primary, ledger, rebuilds=[], provoked=LOST_UNDO) as load:
        with readers_on(standby, TOO_OLD) as readers:
            primary.wait_for("SELECT forced_discards > 0 FROM zheap.stat_undo")
            load.advance(100 * stretch)
            readers.advance(8, "scan")
        primary.wait_for("SELECT count(*) FROM zheap.stat_undo_holders WHERE slot_name = 'standby'")
        assert forgotten.attempt("SELECT sum(v) FROM bulk_subject").sqlstate == TOO_OLD
        forgotten.run("ROLLBACK")
        ledger.end(leave_open(primary, 0).run, "PREPARE")
        load.expect_crash()
        primary.kill()
    primary.start()
    require_intact(primary, ledger)
    require_replayed(standby, primary, ledger)

    primary.stop()
    standby.stop()
    standby.configure({"zheap.max_undo_size": -1})
    standby.start()
    standby.promote()
    require_working(standby, ledger)
