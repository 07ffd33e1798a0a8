"""Random statements that write or lock rows.

No result may depend on the order in which rows are visited, and no statement can fail in two
ways, because the twins hold their rows in different orders.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from zheaptest.environment import MERGE_CAN_RACE
from zheaptest.session import CARDINALITY, DIVISION, DUPLICATE, LOCKED, NO_CURRENT_ROW
from zheaptest.twins.tables import COLUMNS, GROUPS

LOCK_MODES = ["KEY SHARE", "SHARE", "NO KEY UPDATE", "UPDATE"]


@dataclass
class Change:
    """A statement. The first column of any row that it returns is the key that it was given."""

    kind: str
    template: str
    keys: list[int]
    # The errors that the statement may raise, besides deadlocks and serialization failures.
    errors: tuple[str, ...] = ()
    # It may pass over rows without locking them, whatever the isolation level.
    skips: bool = False
    # It locks or creates a row for every key, whatever the isolation level.
    claims_all: bool = False
    # It returns every permanent key that it is given.
    exhaustive: bool = False
    # It fails only for what the snapshot misses, and so would again.
    repeatable: bool = False

    def sql(self, table: str, keys: list[int] | None = None) -> list[str]:
        listed = ",".join(map(str, self.keys if keys is None else keys))
        text = self.template.replace("@table", table).replace("@keys", f"'{{{listed}}}'::int[]")
        return text.split("; ")


class Generator:
    """Makes changes to `keys`. It leaves those keys in place unless `removable`."""

    def __init__(self, rng: random.Random, keys: list[int], removable: bool, private: bool) -> None:
        self.rng = rng
        self.keys = keys
        self.removable = removable
        self.private = private

    def change(self) -> Change:
        makers: dict[Callable[[], Change], int] = {
            self.update: 30,
            self.update_from: 3,
            self.update_current: 2,
            self.update_failing: 1,
            self.lock: 16,
            self.claim_by_ctid: 2,
            self.upsert: 7,
            self.merge: 5 if self.private or MERGE_CAN_RACE else 0,
            self.insert: 3,
            self.insert_or_skip: 3,
        }
        if self.removable:
            makers |= {self.delete: 7, self.update_key: 4, self.replace: 2, self.copy: 2}
        if self.private:
            makers |= {self.update_self_join: 2, self.same_row_twice: 1, self.update_often: 2}
        return self.rng.choices(list(makers), list(makers.values()))[0]()

    def assignment(self) -> tuple[str, str]:
        """A kind and a SET list. v depends on every earlier update, so that none can get lost."""
        n = self.rng.randrange(1000)
        choices = [
            (30, "in place", ""),
            (3, "same values", "g = t.g, k = t.k, doc = t.doc"),
            (8, "growing", f"pad = left(concat(t.pad, repeat('g', {n % 120})), 600)"),
            (10, "shrinking", f"pad = left(t.pad, {n % 12})"),
            (3, "nulls", self.rng.choice(["pad = NULL", "n = NULL", "b = NULL, tags = NULL"])),
            (8, "indexed", f"g = (t.g + {n}) % {GROUPS}"),
            (3, "other indexed", f"n = {n % 7}, tags = ARRAY[{n % 5}, {n % 3}]"),
            (4, "key there or back", f"g = {GROUPS - 1} - t.g"),
            (3, "hashed", f"n = {n % 4}"),
            (3, "summarized", f"b = {n % 100}"),
            (3, "toast dropped", "doc = NULL"),
        ]
        if len(self.keys) < 10:
            choices += [
                (2, "wide", f"pad = noise({n}, {n * 6})"),
                (3, "toasted", f"doc = noise(t.v, {n * 12})"),
                (2, "toast appended", f"doc = right(concat(t.doc, noise({n}, 900)), 9000)"),
                (1, "compressed", f"doc = repeat('c{n}', {n * 20})"),
            ]
        _, kind, more = self.rng.choices(choices, [choice[0] for choice in choices])[0]
        return kind, f"v = (t.v * 31 + {n}) % 1000003" + (f", {more}" if more else "")

    def condition(self) -> str:
        """Nothing, or a test of a column that others change, for READ COMMITTED to recheck."""
        if self.rng.random() < 0.75:
            return ""
        return f" AND t.{self.rng.choice('vg')} % 3 <> {self.rng.randrange(3)}"

    def new_values(self, key: str) -> str:
        n = self.rng.randrange(1000)
        toasted = len(self.keys) < 10 and self.rng.random() < 0.1
        doc = f"noise({key}, {n * 8})" if toasted else "NULL"
        return (
            f"{key}, {n % GROUPS}, {n % 7}, repeat('i', {n % 40}), {n}, {doc}, {n % 100},"
            f" ARRAY[{n % 5}]"
        )

    def insertion(self) -> str:
        return f"INSERT INTO @table AS t SELECT {self.new_values('id')} FROM unnest(@keys) id"

    def by_key(self, kind: str, head: str, tail: str) -> Change:
        condition = self.condition()
        template = f"{head} WHERE k = ANY (@keys){condition} {tail}"
        return Change(kind, template, self.keys, exhaustive=not condition, repeatable=True)

    def update(self) -> Change:
        kind, assignment = self.assignment()
        return self.by_key(
            f"update {kind}", f"UPDATE @table t SET {assignment}", f"RETURNING {COLUMNS}"
        )

    def update_from(self) -> Change:
        """Each row has two join partners, and must be updated once."""
        template = (
            f"UPDATE @table t SET {self.assignment()[1]} FROM unnest(@keys || @keys) id"
            f" WHERE k = id RETURNING {COLUMNS}"
        )
        return Change("update from", template, self.keys, exhaustive=True, repeatable=True)

    def update_self_join(self) -> Change:
        """Rows that the statement has already changed must be read as they were."""
        template = (
            "UPDATE @table t SET v = (SELECT sum(o.v) % 1000003 FROM @table o"
            " WHERE o.k = ANY (@keys) AND o.k % 4 = t.k % 4)"
            f" WHERE k = ANY (@keys) RETURNING {COLUMNS}"
        )
        return Change("update reading itself", template, self.keys)

    def update_often(self) -> Change:
        """Often enough to use up a row's handles, or its generations."""
        update = f"UPDATE @table SET g = (g + 1) % {GROUPS} WHERE k = ANY (@keys) RETURNING k, g"
        return Change(
            "update often", "; ".join([update] * self.rng.choice([3, 35, 70])), self.keys[:3]
        )

    def update_current(self) -> Change:
        update = f"UPDATE @table t SET {self.assignment()[1]} WHERE CURRENT OF one"
        template = (
            "DECLARE one CURSOR FOR SELECT k FROM @table WHERE k = ANY (@keys) FOR UPDATE;"
            f" FETCH one; {update}; {update} RETURNING {COLUMNS}; CLOSE one"
        )
        return Change("update current of", template, self.keys[:1], (NO_CURRENT_ROW,))

    def update_failing(self) -> Change:
        """Fails part of the way through, if the chosen row exists."""
        template = (
            f"UPDATE @table SET v = v + 1 + 0 / (k - ({self.rng.choice(self.keys)}))"
            f" WHERE k = ANY (@keys) RETURNING {COLUMNS}"
        )
        return Change("update failing", template, self.keys, (DIVISION,))

    def update_key(self) -> Change:
        template = f"UPDATE @table SET k = -k WHERE k = ANY (@keys) RETURNING -k, {COLUMNS}"
        return Change("update key", template, self.keys, (DUPLICATE,))

    def delete(self) -> Change:
        return self.by_key("delete", "DELETE FROM @table t", f"RETURNING {COLUMNS}")

    def lock(self) -> Change:
        mode = self.rng.choice(LOCK_MODES)
        policy = self.rng.choice(["", "", "", "NOWAIT", "SKIP LOCKED"])
        # KEY SHARE lets others change everything but the key between the two twins.
        columns, condition = ("k", "") if mode == "KEY SHARE" else (COLUMNS, self.condition())
        return Change(
            f"for {mode.lower()}",
            f"SELECT {columns} FROM @table t WHERE k = ANY (@keys){condition} FOR {mode} {policy}",
            self.keys,
            (LOCKED,) if policy == "NOWAIT" else (),
            skips=policy == "SKIP LOCKED",
            exhaustive=not condition and policy != "SKIP LOCKED",
            # Whether KEY SHARE fails also depends on locks that the updater held in one twin only.
            repeatable=not policy and mode != "KEY SHARE",
        )

    def claim_by_ctid(self) -> Change:
        template = (
            f"UPDATE @table t SET {self.assignment()[1]} WHERE ctid = ANY (ARRAY("
            "SELECT ctid FROM @table WHERE k = ANY (@keys) FOR UPDATE SKIP LOCKED))"
            f" RETURNING {COLUMNS}"
        )
        return Change("update by ctid", template, self.keys, skips=True)

    def insert(self) -> Change:
        template = f"{self.insertion()} RETURNING {COLUMNS}"
        return Change("insert", template, self.keys, (DUPLICATE,), claims_all=True)

    def insert_or_skip(self) -> Change:
        template = f"{self.insertion()} ON CONFLICT DO NOTHING RETURNING {COLUMNS}"
        return Change("insert or skip", template, self.keys, skips=True)

    def upsert(self) -> Change:
        template = (
            f"{self.insertion()} ON CONFLICT (k) DO UPDATE SET {self.assignment()[1]}"
            f" WHERE true{self.condition()} RETURNING {COLUMNS}, xmax = 0"
        )
        return Change("upsert", template, self.keys, claims_all=True)

    def same_row_twice(self) -> Change:
        change = self.rng.choice([self.upsert, self.merge])()
        keys = [*self.keys, self.keys[0]]
        return Change("same row twice", change.template, keys, (CARDINALITY, *change.errors))

    def merge(self) -> Change:
        deletion = " WHEN MATCHED AND t.v % 4 = 0 THEN DELETE" if self.removable else ""
        template = (
            f"MERGE INTO @table t USING unnest(@keys) id ON k = id{deletion}"
            f" WHEN MATCHED AND t.v % 2 = 0 THEN UPDATE SET {self.assignment()[1]}"
            f" WHEN MATCHED THEN UPDATE SET {self.assignment()[1]}"
            f" WHEN NOT MATCHED THEN INSERT VALUES ({self.new_values('id')})"
        )
        return Change("merge", template, self.keys, (DUPLICATE,), claims_all=True)

    def replace(self) -> Change:
        """Deletes rows and inserts them again, in one command."""
        template = (
            "WITH gone AS (DELETE FROM @table WHERE k = ANY (@keys) RETURNING *)"
            " INSERT INTO @table SELECT k, g, n, left(pad, 20), v + 1, doc, b, tags FROM gone"
            f" RETURNING {COLUMNS}"
        )
        return Change("replace", template, self.keys)

    def copy(self) -> Change:
        """Makes room first, or COPY would rarely succeed. The server's printf supplies the rows."""
        n = self.rng.randrange(1000)
        row = f"%s,{n % GROUPS},{n % 7},{'c' * (n % 30)},{n},,{n % 100},{{{n % 5}}}\\n"
        template = (
            "WITH gone AS (DELETE FROM @table WHERE k = ANY (@keys)) SELECT WHERE false;"
            f" COPY @table FROM PROGRAM $$printf '{row}' {' '.join(map(str, self.keys))}$$ CSV"
        )
        return Change("copy", template, self.keys, (DUPLICATE,), claims_all=True)
