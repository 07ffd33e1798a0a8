"""The tables that several acceptance runs measure."""

from zheaptest.client import Client

AMS = ("heap", "zheap")


def create_narrow_table(client: Client, table: str, rows: int) -> None:
    client.run(
        f"CREATE TABLE {table} (id int, n int, x float8, flag bool)",
        f"INSERT INTO {table} SELECT i, 0, i, true FROM generate_series(1, {rows}) i",
    )
