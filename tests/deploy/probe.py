"""Runs on the guest, as root: prints how many huge pages of the shared buffers each node has.

It shares no source with `zheapctl doctor`. One backend fills every buffer, and move_pages(2) then
gives the node of each of its pages.
"""

import ctypes
import json
import subprocess
from collections import Counter
from pathlib import Path

HUGE_PAGE = 2 << 20
SYS_MOVE_PAGES = 279

# At this fillfactor each row takes a page.
FILL = """
    BEGIN;
    CREATE UNLOGGED TABLE filler (pad text) USING heap WITH (fillfactor = 10);
    INSERT INTO filler SELECT repeat('x', 500)
    FROM generate_series(1, (SELECT setting::int FROM pg_settings WHERE name = 'shared_buffers'));
    ROLLBACK;
    SELECT pg_backend_pid();
"""


def nodes_of_pages(pid: int) -> list[int]:
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    [segment] = [line.split()[0] for line in maps if "/anon_hugepage" in line]
    start, end = (int(address, 16) for address in segment.split("-"))
    count = (end - start) // HUGE_PAGE
    addresses = (ctypes.c_void_p * count)(*range(start, end, HUGE_PAGE))
    nodes = (ctypes.c_int * count)()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(SYS_MOVE_PAGES, pid, ctypes.c_ulong(count), addresses, None, nodes, 0):
        raise OSError(ctypes.get_errno(), "move_pages failed")
    # A page that was never touched has a negative error number instead.
    return [node for node in nodes if node >= 0]


def main() -> None:
    command = ["runuser", "-u", "postgres", "--", "psql", "-XqAt", "-v", "ON_ERROR_STOP=1"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/"
    ) as psql:
        assert psql.stdin and psql.stdout
        print(FILL, file=psql.stdin, flush=True)
        pid = int(psql.stdout.readline())
        print(json.dumps(Counter(nodes_of_pages(pid)), sort_keys=True))


if __name__ == "__main__":
    main()
