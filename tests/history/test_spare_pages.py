"""A large table grows by several pages at once, and uses them up before it adds more."""

import pytest

from zheaptest.client import Client

# At seven rows a page, this is twice the length from which a table gets spare pages.
ROWS = 33_000
IN_ORDER = """SELECT bool_and(id = place)
              FROM (SELECT id, row_number() OVER (ORDER BY ctid) place FROM big) placed"""


@pytest.fixture
def admin(database):
    client = Client(database)
    yield client
    client.run("DROP TABLE IF EXISTS big")
    client.close()


def rows(first, last, width=1100):
    return f"SELECT id, repeat('x', {width}) pad FROM generate_series({first}, {last}) id"


def assert_is_compact(admin, count):
    assert admin.run("SELECT count(*), count(DISTINCT id), max(id) FROM big") == [(count,) * 3]
    used = admin.value("SELECT count(DISTINCT (ctid::text::point)[0]) FROM big")
    assert admin.size("big") // 8192 <= used + used // 256


def test_a_load_and_a_rewrite_keep_their_order(admin):
    for step in f"CREATE TABLE big AS {rows(1, ROWS)}", "VACUUM FULL big":
        admin.run(step)
        assert admin.value(IN_ORDER)
        assert_is_compact(admin, ROWS)


def test_copies_in_the_creating_transaction_leave_no_gaps(admin):
    admin.run("BEGIN", f"CREATE TABLE big AS {rows(1, ROWS)}")
    admin.run("ALTER TABLE big ALTER pad SET DEFAULT repeat('x', 1100)")
    for first in range(ROWS + 1, ROWS + 600, 20):
        # A change of the catalog makes the backend forget where it has been inserting.
        admin.run(
            f"COPY big (id) FROM PROGRAM 'seq {first} {first + 19}'",
            f"ALTER TABLE big ALTER id SET STATISTICS {first % 1000}",
        )
    admin.run("COMMIT")
    assert admin.value(IN_ORDER)
    assert_is_compact(admin, ROWS + 600)


def test_short_connections_append_in_order(database, admin):
    admin.run(f"CREATE TABLE big AS {rows(1, ROWS)}")
    for first in range(ROWS + 1, ROWS + 300, 3):
        writer = Client(database)
        writer.run(f"INSERT INTO big {rows(first, first + 2)}")
        writer.close()
        if first % 10 == 0:
            admin.run("VACUUM big")
    assert admin.value(IN_ORDER)
    assert_is_compact(admin, ROWS + 300)


@pytest.mark.parametrize("width", [1100, 8100])
def test_many_open_writers_share_the_spare_pages(database, admin, width):
    admin.run(f"CREATE TABLE big WITH (trans_slots = 1) AS {rows(1, ROWS)}")
    admin.run("ALTER TABLE big ALTER pad SET STORAGE PLAIN")
    for first in range(ROWS + 1, ROWS + 300, 20):
        writers = [Client(database) for _ in range(20)]
        for number, writer in enumerate(writers, first):
            writer.run("BEGIN", f"INSERT INTO big {rows(number, number, width)}")
        for writer in writers:
            writer.run("COMMIT")
            writer.close()
    assert_is_compact(admin, ROWS + 300)
