//! Purge takes no work from the step that measures it, and none is left for the other side's run.

use crate::support::Server;
use crate::{finish, run};

/// Each step divides by zero if what it states is not so.
const SCENARIO: &str = r#"
format_version = 1
description = "A delete, and its cleanup"
params = { warmup = 0, pairs = 1 }

[[case]]
defer_cleanup = true
disk_bytes = { pairs = 1_000_000 }
setup = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)"

[[case.step]]
sql = ["DELETE FROM t WHERE id % 2 = 0", "SELECT zheap.discard_undo()", """
DO $$ BEGIN
  FOR i IN 1..6000 LOOP
    EXIT WHEN NOT EXISTS (SELECT FROM zheap.stat_purge WHERE state <> 'waiting for a lock');
    PERFORM pg_sleep(0.01);
  END LOOP;
END $$""", """
SELECT 1 / (state = 'waiting for a lock' AND rows_purged = 0 AND backlog_pages > 0)::int
FROM zheap.stat_purge"""]

[[case.step]]
name = "vacuum"
action = "cleanup"

[[case.step]]
sql = ["SELECT 1 / (rows_purged = 0 AND backlog_pages = 0)::int FROM zheap.stat_purge", "TRUNCATE t"]
"#;

#[test]
fn deferred_work_is_all_done_by_the_cleanup_step() {
    let mut server = Server::without_zheap();
    server.configure("zheap.purge_delay = 300ms\nzheap.worker_naptime = 50ms", "");
    server.write_at_home("deferred.toml", SCENARIO);
    finish(&mut run(&server, "deferred.toml"), 0);
}
