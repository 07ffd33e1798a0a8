"""Physical backups that are taken under the differential load, and restored."""

import os
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.programs import run
from zheaptest.server import server_version
from zheaptest.twins.checks import require_intact, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import Load, leave_open


def restore_point(cluster: Cluster, ledger: Ledger, name: str) -> Ledger:
    """Returns the ledger at that point. A transaction is open there, and commits just after."""
    in_flight = leave_open(cluster, 0)
    with ledger.copying() as then:
        in_flight.run(f"SELECT pg_create_restore_point('{name}')")
    ledger.end(in_flight.run, "COMMIT")
    return then


def test_base_backup(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    primary.start()
    standby = farm.standby(primary, "standby")
    backups = []
    with Load(primary, ledger) as load:
        for source in (primary, standby):
            load.advance(40)
            in_flight = leave_open(primary, 0)
            with ledger.copying() as then:
                standby.catch_up_with(primary)
                # Slowly, so that files from early and late in the load meet in one backup.
                backup = farm.base_backup(source, f"of_{source.data.name}", "--max-rate=24M")
            in_flight.run("ROLLBACK")
            backups.append((backup, then))
    farm.kill_all()
    for backup, then in backups:
        backup.tool("pg_verifybackup", backup.data)
        (backup.data / "standby.signal").unlink(missing_ok=True)
        backup.start()
        require_working(backup, then)
        backup.stop()


def test_point_in_time(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    archive = farm.folder("archive")
    primary.configure({"archive_mode": "on", "archive_command": f"cp %p {archive}/%f"})
    primary.start()
    points = {}
    with Load(primary, ledger) as load:
        load.advance(20)
        restored = farm.base_backup(primary, "restored", "--wal-method=none")
        for name in ("first", "second", "third"):
            load.advance(40)
            points[name] = restore_point(primary, ledger, name)
        load.advance(20)
    primary.stop()

    run("touch", restored.data / "recovery.signal")
    restored.configure({"archive_mode": "off", "restore_command": f"cp {archive}/%f %p"})
    for name, then in points.items():
        restored.kill()
        restored.configure({"recovery_target_name": name})
        restored.start()
        restored.wait_for("SELECT pg_get_wal_replay_pause_state() = 'paused'")
        require_intact(restored, then)
    restored.promote()
    require_working(restored, points["third"])


def test_checksums(primary: Cluster, ledger: Ledger) -> None:
    """Checksums are added to pages that were written without, while rollbacks are pending."""
    primary.tool("pg_checksums", "--disable", "--no-sync", primary.data)
    primary.start()
    with Load(primary, ledger) as load:
        load.advance(60)
    in_flight = leave_open(primary, 0)
    primary.stop()
    in_flight.connection.close()
    primary.tool("pg_checksums", "--enable", "--no-sync", primary.data)
    primary.start()
    require_working(primary, ledger)
    table = primary.session().value("SELECT pg_relation_filepath('bulk_subject')")
    undo = primary.session().value("SELECT pg_relation_filepath('zheap.undo')")
    primary.stop()
    primary.tool("pg_checksums", "--check", primary.data)

    for path in (table, undo):
        with (primary.data / path).open("r+b") as file:
            file.seek(4000)
            file.write(b"not what was written")
        with pytest.raises(RuntimeError, match=f'verification failed in file ".*{path}", block 0'):
            primary.tool("pg_checksums", "--check", primary.data)


class BackRest:
    def __init__(self, farm: Farm, cluster: Cluster) -> None:
        self.program = os.environ.get("BACKREST", "pgbackrest")
        self.version = tuple(map(int, run(self.program, "version").split()[1].split(".")[:2]))
        self.config = farm.path / "pgbackrest.conf"
        self.config.write_text(
            f"[global]\nrepo1-path={farm.folder('repository')}\nlock-path={farm.folder('locks')}\n"
            f"spool-path={farm.folder('spool')}\n"
            "log-level-file=off\ncompress-type=lz4\nstart-fast=y\nrepo1-retention-full=9\n"
            f"[main]\npg1-path={cluster.data}\npg1-port={cluster.port}\n"
            f"pg1-socket-path={farm.path}\npg1-user=postgres\n"
        )
        self.command = [self.program, f"--config={self.config}", "--stanza=main"]

    def run(self, *arguments: str) -> str:
        output = run(*self.command, *arguments)
        # A warning is how it reports a page that it finds damaged. It also gives one for any file,
        # heap's too, that grew within the second in which the last backup listed it.
        warnings = [line for line in output.splitlines() if "WARN" in line]
        assert [line for line in warnings if "as prior but different size" not in line] == []
        return output

    def latest(self) -> str:
        lines = self.run("info").splitlines()
        return [line.split()[-1] for line in lines if " backup: " in line][-1]


def test_pgbackrest(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    backrest = BackRest(farm, primary)
    needed = {15: (2, 45), 16: (2, 48), 17: (2, 54), 18: (2, 56)}[server_version()]
    if backrest.version < needed:
        pytest.skip("this pgBackRest is too old for the server: set BACKREST to a newer one")
    # Before 2.46, block-incremental backups are a beta feature.
    blocks = ["--repo1-bundle", "--repo1-block", *["--beta"] * (backrest.version < (2, 46))]
    push = " ".join([*backrest.command, "archive-push", "%p"])
    primary.configure({"archive_mode": "on", "archive_command": push})
    primary.start()
    backrest.run("stanza-create")

    backups = []
    with Load(primary, ledger) as load:
        for kind, options in [("full", []), ("diff", []), ("full", blocks), ("incr", blocks)]:
            load.advance(20)
            in_flight = leave_open(primary, 0)
            with ledger.copying() as then:
                backrest.run("backup", f"--type={kind}", *options)
            in_flight.run("ROLLBACK")
            backups.append((backrest.latest(), then))
    primary.stop()
    stored = Path(farm.path, "repository/backup/main", backups[-1][0], "backup.manifest")
    assert '"bim":' in stored.read_text(), "no file was stored in blocks"

    # Each restore goes over the last one, and replaces only what differs.
    for label, then in backups:
        backrest.run(
            *("restore", "--delta", f"--set={label}", "--archive-mode=off"),
            *("--type=immediate", "--target-action=promote"),
        )
        primary.start()
        primary.wait_for("SELECT NOT pg_is_in_recovery()")
        require_intact(primary, then)
        if label == backups[-1][0]:
            require_working(primary, then)
        primary.stop()
