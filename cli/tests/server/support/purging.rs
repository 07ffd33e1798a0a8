//! Stages the states of purge.

use super::Server;

/// A server on which purge comes at once, and nothing else cleans up.
pub fn server(settings: &str) -> Server {
    let mut server = Server::with_zheap();
    let eager = "autovacuum = off\nzheap.worker_naptime = 20ms\nzheap.purge_delay = 20ms";
    server.configure(&format!("{eager}\n{settings}"), "");
    server
}

/// Waits until undo is gone, and purge has no turn left to take.
pub fn settle(server: &Server) {
    server.wait_until(
        "SELECT (SELECT retained_bytes = 0 FROM zheap.stat_undo)
                AND NOT EXISTS (SELECT FROM zheap.stat_purge WHERE next_turn IS NOT NULL)",
    );
}

/// Makes tables with ten dead rows each, which purge leaves until `resume`.
pub fn with_dead_rows(server: &Server, tables: &[&str]) {
    for table in tables {
        server.sql(&format!(
            "CREATE TABLE {table} (id int PRIMARY KEY) USING zheap;
             INSERT INTO {table} SELECT generate_series(1, 10000)"
        ));
    }
    settle(server);
    server.reload("zheap.purge_delay", "1h");
    for table in tables {
        server.sql(&format!("DELETE FROM {table} WHERE id <= 10"));
    }
    server.wait_until("SELECT retained_bytes = 0 FROM zheap.stat_undo");
}

pub fn resume(server: &Server) {
    server.reload("zheap.purge_delay", "20ms");
}

/// Makes a table whose index fails for the purger alone, with an error that is unsafe to print.
pub fn fail(server: &Server, table: &str) {
    server.sql(&format!(
        r"CREATE FUNCTION picky(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
          BEGIN
            IF current_setting('application_name') <> 'psql' THEN RAISE E'=no\x1b[2J'; END IF;
            RETURN $1;
          END $$;
          CREATE TABLE {table} (id int) USING zheap;
          CREATE INDEX ON {table} USING brin (picky(id)) WITH (pages_per_range = 1);
          INSERT INTO {table} SELECT generate_series(1, 2000)"
    ));
    server.wait_until("SELECT count(*) = 1 FROM zheap.stat_purge WHERE state = 'failed'");
}
