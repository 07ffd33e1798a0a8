"""After a fifth of pgbench's accounts is updated, a backup needs little more than a fifth."""

import hashlib
import subprocess
from itertools import count, takewhile
from pathlib import Path

from zheaptest.client import Client
from zheaptest.environment import TEST_DIR, variable
from zheaptest.programs import pgbench
from zheaptest.report import MB, Report
from zheaptest.server import DATA, create_database
from zheaptest.waiting import wait_until

BLOCK = 8192
UNDO_RESERVE = 4 * MB
RELATIONS = """
    WITH zheap AS (
      SELECT c.oid FROM pg_class c JOIN pg_am am ON am.oid = relam
      WHERE amname = 'zheap' OR c.oid = 'zheap.undo'::regclass)
    SELECT oid, pg_relation_filepath(oid)
    FROM (TABLE zheap UNION SELECT indexrelid FROM pg_index JOIN zheap ON oid = indrelid) r"""

scale = variable("SCALE", 50)
report = Report()
admin = Client("postgres")
has_incremental = admin.connection.server_version >= 170000
if has_incremental:
    admin.run("ALTER SYSTEM SET summarize_wal = on", "SELECT pg_reload_conf()")
session = create_database("changes", "zheap")
pgbench("changes", "--initialize", f"--scale={scale}")


def has_undo_shrunk() -> object:
    session.run("SELECT zheap.discard_undo()")
    return session.value(
        f"SELECT retained_bytes = 0 AND allocated_bytes <= {UNDO_RESERVE} FROM zheap.stat_undo"
    )


def settled_blocks() -> dict[tuple[int, int], bytes]:
    """A digest of each main-fork block, from the files, once undo has shrunk."""
    wait_until("undo has shrunk to its reserve", has_undo_shrunk, pause=0.1)
    session.run("CHECKPOINT")
    digests = {}
    for relid, path in session.run(RELATIONS):
        segments = (DATA / f"{path}{f'.{n}' if n else ''}" for n in count())
        numbers = count()
        for segment in takewhile(Path.exists, segments):
            with segment.open("rb") as file:
                while block := file.read(BLOCK):
                    digests[relid, next(numbers)] = hashlib.md5(block).digest()
    return digests


def backup_size(name: str, *options: str) -> int:
    command = ["pg_basebackup", "--checkpoint=fast", "--wal-method=none", "--no-sync"]
    subprocess.run([*command, "-D", TEST_DIR / name, *options], check=True, capture_output=True)
    return sum(file.stat().st_size for file in (TEST_DIR / name).rglob("*") if file.is_file())


full = backup_size("full") if has_incremental else 0
since = session.value("SELECT pg_current_wal_lsn()")
before = settled_blocks()
fifth = scale * 100_000 // 5
session.run(f"UPDATE pgbench_accounts SET abalance = 1 WHERE aid > {fifth} AND aid <= {2 * fifth}")
after = settled_blocks()

ranges = (
    f"SELECT relid::oid, blkno, nblocks FROM zheap.changed_blocks('{since}') WHERE fork = 'main'"
)
report.note(f"changed_blocks takes {session.seconds(ranges):.2f} s")
named = {(relid, first + n) for relid, first, length in session.run(ranges) for n in range(length)}
changed = {block for block, digest in after.items() if before.get(block) != digest}
report.goal(
    len(changed) > len(after) / 10 and changed <= named,
    f"{len(changed):,} blocks differ on disk, and changed_blocks misses {len(changed - named)}",
)
share = len(named) / len(after)
report.goal(share <= 0.3, f"it names {len(named):,} of {len(after):,}: {share:.3f} (at most 0.3)")

if has_incremental:
    part = backup_size("incremental", f"--incremental={TEST_DIR}/full/backup_manifest")
    report.goal(
        part <= 0.3 * full,
        f"an incremental backup has {part / MB:.0f} MB, and a full one {full / MB:.0f} MB:"
        f" {part / full:.3f} (at most 0.3)",
    )
else:
    report.note("NOT MEASURED: the incremental backup, which needs PG=17 or later")
report.exit()
