//! `top` shows who waits for whom.

use crate::support::{Pty, Run, Server, line_with};

#[test]
fn the_head_of_a_queue_is_named_and_can_be_ended() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 2) g");
    let _idle = server.named_session("idle");
    let (mut last, last_pid) = server.named_session("last");
    let (mut middle, middle_pid) = server.named_session("middle");
    let (mut head, head_pid) = server.named_session("head");
    head.sql("BEGIN; UPDATE t SET v = 1 WHERE id = 1");
    middle.sql("BEGIN; UPDATE t SET v = 2 WHERE id = 2");
    middle.send("UPDATE t SET v = 2 WHERE id = 1; COMMIT");
    last.send("UPDATE t SET v = 3 WHERE id = 2");
    server.wait_until("SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event_type = 'Lock'");

    let mut once = server.zheapctl(&["top", "-n1", "--format", "json"]);
    let sample = once.args(["-U", server.monitor()]).json();
    for (i, pid, blocked) in [(0, head_pid, 2), (1, middle_pid, 1), (2, last_pid, 0)] {
        assert_eq!(sample["sessions"][i]["pid"], pid, "{sample:#}");
        assert_eq!(sample["sessions"][i]["blocked_sessions"], blocked);
    }
    assert_eq!(sample["sessions"][2]["blocking_pids"][0], middle_pid);

    let mut top = Pty::start(&mut server.zheapctl(&["top", "-i", "0.1"]), 80, 24);
    top.wait_for(&format!(
        "lock waits: 2 behind pid {head_pid} (head, idle in transaction"
    ));
    top.type_keys("6/middle\r");
    let text = top.wait_for("1/1 by waits");
    line_with(&text, &format!("8.0kB 8.0kB 1 pid {head_pid}"));
    line_with(&text, &format!("waits for pid {head_pid} (transactionid)"));
    line_with(&text, &format!("behind: pid {head_pid} (head"));

    top.type_keys("16K");
    top.wait_for("It blocks 2 sessions.");
    top.type_keys("y");
    top.wait_for(&format!("Ended pid {head_pid}"));
    assert_eq!(last.sql("SELECT sum(v) FROM t"), "5");
}
