"""What the acceptance runs share: connections, timing, and figures set against their goals."""

import os
import subprocess
import sys
import time
from typing import Any, NoReturn

import psycopg2

AMS = ("heap", "zheap")
MB = 1024 * 1024


def variable(name: str, default: int) -> int:
    """A positive number from the environment, which is where make puts its arguments."""
    text = os.environ.get(name, str(default))
    if not text.isdecimal() or int(text) < 1:
        sys.exit(f"{name} must be a positive integer, not {text!r}")
    print(f"{name}={text}", flush=True)
    return int(text)


class Session:
    def __init__(self, database: str, user: str | None = None) -> None:
        self.connection = psycopg2.connect(dbname=database, user=user)
        self.connection.autocommit = True

    def run(self, *statements: str) -> list[tuple[Any, ...]]:
        """Runs each statement in a transaction of its own, and returns the last one's rows."""
        cursor = self.connection.cursor()
        for sql in statements:
            cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def value(self, sql: str) -> Any:  # noqa: ANN401
        return self.run(sql)[0][0]

    def seconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.run(sql)
        return time.perf_counter() - start

    def size(self, table: str) -> int:
        return int(self.value(f"SELECT pg_relation_size('{table}')"))

    def close(self) -> None:
        self.connection.close()


def create_database(name: str, am: str) -> Session:
    """A new database whose tables use this access method."""
    Session("postgres").run(f"CREATE DATABASE {name}")
    Session(name).run(
        "CREATE EXTENSION zheap", f"ALTER DATABASE {name} SET default_table_access_method = {am}"
    )
    return Session(name)


def create_narrow_table(session: Session, table: str, rows: int) -> None:
    session.run(
        f"CREATE TABLE {table} (id int, n int, x float8, flag bool)",
        f"INSERT INTO {table} SELECT i, 0, i, true FROM generate_series(1, {rows}) i",
    )


def pgbench(database: str, *arguments: str) -> str:
    """Returns pgbench's report. Any error of any client is fatal."""
    done = subprocess.run(["pgbench", *arguments, database], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"pgbench failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Report:
    def __init__(self) -> None:
        self.missed = 0
        print("PostgreSQL", Session("postgres").value("SHOW server_version"), flush=True)

    def note(self, text: str) -> None:
        print(f"        {text}", flush=True)

    def goal(self, met: bool, text: str) -> None:
        self.missed += not met
        print(f"{'ok' if met else 'MISSED':7} {text}", flush=True)

    def exit(self) -> NoReturn:
        sys.exit(1 if self.missed else 0)
