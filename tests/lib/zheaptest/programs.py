"""Programs that a test runs to their end."""

import subprocess
from pathlib import Path

from zheaptest.environment import TOOLS

AS_SERVER_USER = TOOLS / "as-server-user"


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a program as the servers' user, and returns what it printed. It must succeed."""
    done = subprocess.run(
        [AS_SERVER_USER, *command],
        cwd=cwd or "/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def pgbench(database: str, *arguments: str) -> str:
    """Returns pgbench's report. Any error of any client is fatal."""
    return run("pgbench", *arguments, database)
