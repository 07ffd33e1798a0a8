"""A database and a load that give every panel something to show."""

from pathlib import Path

from measure import Session, create_database
from stack import Program, running

NAME = "shop"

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


def create() -> Session:
    session = create_database(NAME, "zheap")
    session.run(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance int, token text)",
        "INSERT INTO accounts SELECT i, 0, md5(i::text) FROM generate_series(1, 20000) i",
        "CREATE TABLE orders (id int PRIMARY KEY, status int, notes text)",
        "CREATE INDEX ON orders (status)",
        "INSERT INTO orders SELECT i, 0, '' FROM generate_series(1, 5000) i",
        "CREATE TABLE counters (id int PRIMARY KEY, n bigint) WITH (trans_slots = 1)",
        "INSERT INTO counters SELECT i, 0 FROM generate_series(0, 9) i",
        "SELECT zheap.discard_undo()",
    )
    return session


def load() -> Program:
    script = Path(__file__).with_name("shop.sql")
    options = ["--no-vacuum", "--client=4", "--rate=60", "--time=86400", "--max-tries=10"]
    return running(["pgbench", *options, f"--file={script}", NAME])


def forget_transaction() -> Session:
    """A report that is left open, and so keeps all later undo."""
    session = Session(NAME)
    session.run(
        "SET application_name = report",
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        "SELECT sum(balance) FROM accounts",
    )
    return session
