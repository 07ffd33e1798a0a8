"""A connection that remembers what it ran, and the outcomes that are compared."""

from collections import Counter, deque
from dataclasses import dataclass, field

import psycopg2

from zheaptest.client import Client, Row

DISCONNECTED = "08006"
CARDINALITY = "21000"
DIVISION = "22012"
DUPLICATE = "23505"
NO_CURRENT_ROW = "24000"
SERIALIZATION = "40001"
DEADLOCK = "40P01"
LOCKED = "55P03"

# Errors are expected by the thousand, so keep them out of the server's log. The timeout turns a
# hang into a failure.
OPTIONS = "-c jit=off -c log_min_messages=log -c statement_timeout=120s"


class Difference(Exception):
    """The subject did something that heap does not."""


class Interrupted(Difference):
    """An error that the test provokes has struck, at whatever statement."""

    def __init__(self, sqlstate: str, message: str) -> None:
        super().__init__(f"error {sqlstate}: {message}")
        self.sqlstate = sqlstate


@dataclass
class Outcome:
    """What a client can see of some statements. Row order is not part of it."""

    tags: list[str] = field(default_factory=list)
    rows: Counter[Row] = field(default_factory=Counter)
    sqlstate: str | None = None
    message: str = field(default="", compare=False)

    def __str__(self) -> str:
        if self.sqlstate:
            return f"error {self.sqlstate}: {self.message}"
        return ", ".join(self.tags)


def require_equal(what: str, oracle: Outcome, subject: Outcome) -> None:
    if oracle != subject:
        raise Difference(
            f"{what} differs\n  oracle:  {oracle}\n  subject: {subject}\n"
            f"  only in the oracle:  {list((oracle.rows - subject.rows).elements())[:10]}\n"
            f"  only in the subject: {list((subject.rows - oracle.rows).elements())[:10]}"
        )


class Session(Client):
    """An error or a warning that the test did not ask for is a Difference."""

    def __init__(self, name: str, dsn: str = "", provoked: tuple[str, ...] = ()) -> None:
        self.history: deque[str] = deque(maxlen=40)
        self.provoked = provoked
        while True:
            try:
                super().__init__(dsn=dsn, application_name=name, options=OPTIONS)
                return
            except psycopg2.OperationalError as error:
                # On a standby, a backend that is still reading the catalogs can be cancelled too.
                if "conflict with recovery" not in str(error):
                    raise

    def attempt(self, *statements: str) -> Outcome:
        """Runs statements until one fails; an error from the server is an outcome too."""
        outcome = Outcome()
        cursor = self.connection.cursor()
        for sql in statements:
            try:
                cursor.execute(sql)
                outcome.tags.append(str(cursor.statusmessage))
                if cursor.description:
                    outcome.rows.update(cursor.fetchall())
            except psycopg2.Error as error:
                outcome = Outcome(sqlstate=error.pgcode or DISCONNECTED, message=str(error))
                break
        self.history.append(f"{'; '.join(statements):.600};  -- {outcome!s:.300}")
        notices = "".join(self.connection.notices)
        if self.connection.closed or "terminating connection" in notices:
            self.connection.close()
            raise Interrupted(DISCONNECTED, outcome.message + notices)
        if outcome.sqlstate in self.provoked:
            raise Interrupted(outcome.sqlstate, outcome.message)
        # Leaked pins and snapshots are reported only as warnings.
        for notice in self.connection.notices:
            if notice.startswith("WARNING"):
                raise Difference(notice)
        self.connection.notices.clear()
        return outcome

    def execute(self, sql: str) -> list[Row]:
        outcome = self.attempt(sql)
        if outcome.sqlstate:
            raise Difference(f"unexpected {outcome}")
        return list(outcome.rows.elements())
