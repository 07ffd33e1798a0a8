"""The pairs of tables, and their keys.

The oracle of a pair is a heap table, and the subject is the table under test. Keys are of three
kinds, which share pages:

- permanent: anybody updates and locks them, but nobody removes them;
- volatile: anybody does anything to them;
- private: only one client writes them, so every result on them is determined.

A key is only ever changed to its negative, which is of the same kind.
"""

import threading
from dataclasses import dataclass, field

from zheaptest.environment import MERGE_CAN_RACE
from zheaptest.session import Session

PERMANENT = range(1, 41)
VOLATILE = range(41, 301)
GROUPS = 20

# Long values are compared by digest.
COLUMNS = "k, g, v, n, b, tags::text, md5(pad) AS pad, md5(doc) AS doc"


def private_keys(client: int) -> range:
    return range(1000 + 100 * client, 1100 + 100 * client)


@dataclass(frozen=True)
class Pair:
    name: str
    subject_leads: bool
    many_indexes: bool = False
    triggers: bool = False
    persistence: str = ""
    fillfactor: int | None = None
    trans_slots: int | None = None
    maintenance: threading.Lock = field(default_factory=threading.Lock)

    @property
    def oracle(self) -> str:
        return f"{self.name}_oracle"

    @property
    def subject(self) -> str:
        return f"{self.name}_subject"

    @property
    def order(self) -> tuple[str, str]:
        """The leader, then the follower."""
        return (self.subject, self.oracle) if self.subject_leads else (self.oracle, self.subject)


PAIRS = [
    Pair("tight", subject_leads=True, triggers=True, trans_slots=2),
    Pair("roomy", subject_leads=False, fillfactor=70),
    Pair("indexed", subject_leads=True, many_indexes=True, fillfactor=90, trans_slots=8),
    Pair("unlogged", subject_leads=False, many_indexes=True, triggers=True, persistence="UNLOGGED"),
]

# Text that does not compress, so that its length decides where it is stored.
NOISE = """
    CREATE OR REPLACE FUNCTION noise(seed bigint, size int) RETURNS text
    LANGUAGE plpgsql IMMUTABLE AS $$
    BEGIN
      RETURN (SELECT left(string_agg(md5(seed || ':' || i), ''), size)
              FROM generate_series(0, size / 32) i);
    END $$"""

# Sums up each OLD and NEW in a setting, which an abort takes back and no other session shares.
AUDIT = """
    CREATE OR REPLACE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
      setting text := 'audit.' || TG_TABLE_NAME;
      so_far bigint := coalesce(nullif(current_setting(setting, true), ''), '0');
    BEGIN
      so_far := so_far + hashtext(concat(TG_NAME, TG_OP, OLD, NEW));
      PERFORM set_config(setting, so_far::text, true);
      RETURN NULL;
    END $$"""


def prepare(session: Session, am: str) -> None:
    if am == "zheap":
        session.run("CREATE EXTENSION IF NOT EXISTS zheap")
    session.run(NOISE, AUDIT, "CREATE EXTENSION IF NOT EXISTS amcheck")
    if not MERGE_CAN_RACE:
        print("skipping MERGE of contended rows: heap itself gets it wrong on this server")


def all_keys(clients: int) -> list[int]:
    return [*PERMANENT, *VOLATILE, *(k for c in range(clients) for k in private_keys(c))]


def create_pair(session: Session, pair: Pair, am: str, keys: list[int]) -> None:
    create_table(session, pair, pair.oracle, "heap", keys)
    create_table(session, pair, pair.subject, am, keys)


def create_table(session: Session, pair: Pair, table: str, am: str, keys: list[int]) -> None:
    options = {"fillfactor": pair.fillfactor, "trans_slots": am == "zheap" and pair.trans_slots}
    chosen = ", ".join(f"{name} = {value}" for name, value in options.items() if value)
    session.run(f"""
        DROP TABLE IF EXISTS {table};
        CREATE {pair.persistence} TABLE {table} (
          k int PRIMARY KEY, g int, n smallint, pad text, v bigint, doc text, b int, tags int[])
          USING {am} {f"WITH ({chosen})" if chosen else ""};
        ALTER TABLE {table} ALTER pad SET STORAGE PLAIN;
        CREATE INDEX {table}_g ON {table} (g)""")
    if pair.many_indexes:
        session.run(f"""
            CREATE INDEX {table}_hash ON {table} USING hash (n);
            CREATE INDEX {table}_gin ON {table} USING gin (tags);
            CREATE INDEX {table}_brin ON {table} USING brin (b) WITH (pages_per_range = 1);
            CREATE INDEX {table}_partial ON {table} ((g + n)) WHERE n > 2;
            CREATE INDEX {table}_few ON {table} (n) INCLUDE (g) WHERE g % 4 = 1;
            CREATE INDEX {table}_gist ON {table} USING gist (int4range(g / 3, g / 3 + 2));
            CREATE INDEX {table}_spgist ON {table} USING spgist (left(pad, 2))""")
    fill_table(session, table, keys)
    if pair.triggers:
        session.run(f"""
            CREATE TRIGGER at_once AFTER UPDATE OR DELETE ON {table}
              FOR EACH ROW EXECUTE FUNCTION audit();
            CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE OF g, pad, doc ON {table}
              INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION audit()""")


def fill_table(session: Session, table: str, keys: list[int]) -> None:
    session.run(f"""
        INSERT INTO {table}
        SELECT k, k % {GROUPS}, nullif(k % 7, 0), repeat('p', k % 16), k,
               CASE WHEN k % 50 = 0 THEN noise(k, 3000) END, k % 100, ARRAY[k % 5]
        FROM unnest(ARRAY{keys}) k""")
    session.run(f"VACUUM ANALYZE {table}")
