"""What the clients were told about their transactions.

Each transaction leaves a receipt in two more twins. The receipts show which transactions survived,
and equal twins then show that zheap kept all that those did, and nothing of the others.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from zheaptest.session import Difference, Session

TABLES = {"receipts_oracle": "heap", "receipts_subject": "zheap"}

numbers = itertools.count(1)


class Fate(Enum):
    IN_DOUBT = auto()
    PREPARED = auto()
    COMMITTED = auto()
    ROLLED_BACK = auto()


def create_receipts(session: Session) -> None:
    for table, am in TABLES.items():
        session.run(f"CREATE TABLE {table} (number int) USING {am}")


class Ledger:
    """A transaction that never asked to commit or prepare is not listed: it was rolled back."""

    def __init__(self) -> None:
        self.fates: dict[int, Fate] = {}

    def having(self, *fates: Fate) -> set[int]:
        return {number for number, fate in self.fates.copy().items() if fate in fates}

    def end(self, execute: Callable[[str], object], ending: str) -> int:
        """Ends the open transaction with COMMIT, ROLLBACK or PREPARE, and returns its number."""
        number = next(numbers)
        execute("; ".join(f"INSERT INTO {table} VALUES ({number})" for table in TABLES))
        if ending == "ROLLBACK":
            execute(ending)
            return number
        self.fates[number] = Fate.IN_DOUBT
        execute(ending if ending == "COMMIT" else f"PREPARE TRANSACTION '{number}'")
        self.fates[number] = Fate.COMMITTED if ending == "COMMIT" else Fate.PREPARED
        return number

    def end_prepared(self, session: Session, number: int, commit: bool) -> None:
        self.fates[number] = Fate.IN_DOUBT
        session.run(f"{'COMMIT' if commit else 'ROLLBACK'} PREPARED '{number}'")
        self.fates[number] = Fate.COMMITTED if commit else Fate.ROLLED_BACK

    @contextmanager
    def copying(self) -> Iterator["Ledger"]:
        """Gives the ledger of a copy of the database that is made within the block."""
        copy, before = Ledger(), self.fates.copy()
        yield copy
        after = self.fates.copy()
        for number in before | after:
            fate = before.get(number, Fate.IN_DOUBT)
            copy.fates[number] = fate if fate == after.get(number) else Fate.IN_DOUBT

    def audit(self, session: Session) -> None:
        """Checks a database that nobody is changing, and settles what was in doubt."""
        oracle, subject = (
            sorted(number for (number,) in session.run(f"SELECT number FROM {table}"))
            for table in TABLES
        )
        if oracle != subject:
            raise Difference(f"the receipts differ in {sorted({*oracle} ^ {*subject})}")
        found = dict.fromkeys(subject, Fate.COMMITTED)
        for (gid,) in session.run("SELECT gid FROM pg_prepared_xacts"):
            found[int(gid)] = Fate.PREPARED
        # A standby does not list them; it can only show that it has not committed them.
        if session.value("SELECT pg_is_in_recovery()"):
            unlisted = self.having(Fate.PREPARED, Fate.IN_DOUBT)
            found = {number: self.fates[number] for number in unlisted} | found
        for number in self.fates | found:
            promised = self.fates.get(number, Fate.ROLLED_BACK)
            actual = found.get(number, Fate.ROLLED_BACK)
            if promised not in (Fate.IN_DOUBT, actual):
                raise Difference(f"transaction {number} should be {promised}, but is {actual}")
        self.fates = found
