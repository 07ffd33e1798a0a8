"""An online rewrite in the background, and what it must never leave behind."""

import threading

import psycopg2

from zheaptest.client import Client, Row
from zheaptest.cluster import Cluster
from zheaptest.waiting import wait_until


class Rewrite(threading.Thread):
    """Starts CALL zheap.rewrite(arguments), after `settings`."""

    def __init__(self, cluster: Cluster, arguments: str, settings: str = "") -> None:
        super().__init__(daemon=True)
        self.cluster = cluster
        self.arguments = arguments
        self.client = Client(dsn=cluster.dsn, application_name="rewriter")
        self.pid: int = self.client.value(f"{settings}; SELECT pg_backend_pid()")
        self.error: psycopg2.Error | None = None
        self.start()

    def run(self) -> None:
        try:
            self.client.run(f"CALL zheap.rewrite({self.arguments})")
        except psycopg2.Error as error:
            self.error = error

    def outcome(self) -> str:
        """Waits for the end. Returns the error's code and text, or nothing."""
        wait_until("the rewrite has ended", lambda: not self.is_alive())
        return f"{self.error.pgcode} {self.error}" if self.error else ""

    def wait_for(self, condition: str) -> None:
        self.cluster.wait_for(f"""
            SELECT count(*) FROM zheap.stat_progress_rewrite
            WHERE pid = {self.pid} AND {condition}""")


def stray_files(cluster: Cluster) -> list[str]:
    """The files of the database that no relation owns, and temporary ones."""
    session = cluster.session()
    known = {str(row[0]) for row in session.run("SELECT pg_relation_filenode(oid) FROM pg_class")}
    oid = session.value("SELECT oid FROM pg_database WHERE datname = current_database()")
    folders = [cluster.data / f"base/{oid}", *cluster.data.glob(f"pg_tblspc/*/*/{oid}")]
    files = [file.name for folder in folders for file in folder.glob("[0-9]*")]
    strays = [name for name in files if name.split(".")[0].split("_")[0] not in known]
    return strays + [file.name for file in cluster.data.glob("base/pgsql_tmp/*")]


def leftovers(cluster: Cluster) -> list[Row | str]:
    session = cluster.session()
    # The server keeps an empty stub of a dropped file until then.
    session.run("CHECKPOINT")
    return [
        *session.run("""
            SELECT slot_name::text FROM pg_replication_slots WHERE slot_name ~ '^zheap'
            UNION ALL SELECT relname FROM pg_class WHERE relrewrite <> 0 OR relname ~ '^pg_temp'
            UNION ALL SELECT phase FROM zheap.stat_progress_rewrite"""),
        *stray_files(cluster),
    ]


def require_nothing_left(cluster: Cluster) -> None:
    try:
        wait_until("nothing is left", lambda: not leftovers(cluster), pause=0.1, seconds=60)
    except TimeoutError:
        raise AssertionError(f"a rewrite has left {leftovers(cluster)}") from None


def method_of(session: Client, table: str) -> str:
    query = f"SELECT amname FROM pg_class c, pg_am a WHERE a.oid = relam AND c.oid = '{table}'"
    return str(session.value(f"{query}::regclass"))
