"""A plain connection, with the server's own settings and the driver's own errors."""

import time
from typing import Any

import psycopg2

Row = tuple[Any, ...]


class Client:
    def __init__(
        self, database: str | None = None, user: str | None = None, dsn: str = "", **more: str
    ) -> None:
        """`more` are libpq's parameters. What is left out leads to the server of with-server."""
        self.connection = psycopg2.connect(
            psycopg2.extensions.make_dsn(dsn, dbname=database, user=user, **more)
        )
        self.connection.autocommit = True

    def execute(self, sql: str) -> list[Row]:
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def run(self, *statements: str) -> list[Row]:
        """Sends each statement on its own, and returns the last one's rows."""
        return [self.execute(sql) for sql in statements][-1]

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
