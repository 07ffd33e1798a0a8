"""A failed assertion fails the run, even if no client noticed and the server was then killed."""

import subprocess
from pathlib import Path

import pytest

from zheaptest.environment import TOOLS
from zheaptest.farm import Farm

# The program inherits the server's log, and writes what a failed assertion would.
TRAP = "COPY (SELECT) TO PROGRAM 'cat > /dev/null; echo TRAP: staged >&2'"


def test_on_a_farm() -> None:
    with pytest.raises(RuntimeError, match="TRAP: staged"), Farm("trap") as farm:
        cluster = farm.fresh()
        cluster.session().run(TRAP)
        cluster.kill()
        cluster.start()


def test_under_with_server() -> None:
    script = f'psql -Xqc "{TRAP}" && "$ZHEAP_TEST_CTL" restart immediate && echo unnoticed'
    command = [TOOLS / "with-server", "sh", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "unnoticed\n"
    assert done.returncode and "TRAP: staged" in done.stderr
    # It keeps a failed run's log, which here would mislead.
    Path(done.stderr.split("log is in ")[1].strip()).unlink()
