"""A database and a load that give every panel something to show."""

from pathlib import Path

from stack import Program, running

from zheaptest.client import Client
from zheaptest.server import create_database

NAME = "shop"

REWRITE_LEDGER = "UPDATE ledger SET entry = repeat(md5(entry), 8)"

# Each needs escaping in a label, or is not ASCII.
ODD_NAMES = [
    'say "hi"',
    "it's",
    "two\nlines",
    "back\\slash",
    "Größe 表 🐘",
    "a,b}{c=d",
    "cr\r\ttab",
]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def create() -> Client:
    session = create_database(NAME, "zheap")
    session.run(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance int, token text)",
        "INSERT INTO accounts SELECT i, 0, md5(i::text) FROM generate_series(1, 20000) i",
        "CREATE TABLE orders (id int PRIMARY KEY, status int, notes text)",
        "CREATE UNIQUE INDEX orders_by_status ON orders (status, id)",
        "INSERT INTO orders SELECT i, 0, '' FROM generate_series(1, 5000) i",
        "CREATE TABLE counters (id int PRIMARY KEY, n bigint) WITH (trans_slots = 1)",
        "INSERT INTO counters SELECT i, 0 FROM generate_series(0, 9) i",
        "CREATE TABLE ledger (id int, entry text)",
        "INSERT INTO ledger SELECT i, repeat(md5(i::text), 8) FROM generate_series(0, 19999) i",
        "CREATE ROLE analyst LOGIN IN ROLE pg_read_all_data",
        "CREATE ROLE migration LOGIN IN ROLE pg_read_all_data, pg_write_all_data",
        "SELECT zheap.discard_undo()",
    )
    return session


def load(name: str = "shop") -> Program:
    script = Path(__file__).with_name(f"{name}.sql")
    options = ["--no-vacuum", "--client=4", "--rate=60", "--time=86400", "--max-tries=10"]
    return running(["pgbench", *options, f"--file={script}", NAME])


def forget_transaction() -> Client:
    """A report that is left open, and so keeps all later undo."""
    session = Client(NAME, "analyst")
    session.run(
        "SET application_name = report",
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        "SELECT sum(balance) FROM accounts",
    )
    return session
