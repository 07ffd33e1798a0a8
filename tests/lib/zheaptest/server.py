"""The server that with-server has started, which also fails the run if that server crashes."""

import os
import subprocess

from zheaptest.client import Client
from zheaptest.environment import BINDIR, TEST_DIR
from zheaptest.programs import run

DATA = TEST_DIR / "data"
LOG = TEST_DIR / "server.log"


def server_version() -> int:
    """The major version."""
    return int(run(BINDIR / "postgres", "-V").split()[2][:2])


def control(*arguments: str) -> None:
    """Takes start, stop or restart, and after the last two a shutdown mode."""
    subprocess.run([os.environ["ZHEAP_TEST_CTL"], *arguments], check=True)


def create_database(name: str, am: str) -> Client:
    """A new database whose tables use this access method."""
    Client("postgres").run(f"CREATE DATABASE {name}")
    Client(name).run(
        "CREATE EXTENSION zheap", f"ALTER DATABASE {name} SET default_table_access_method = {am}"
    )
    return Client(name)
