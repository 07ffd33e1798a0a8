//! One incident, from "undo is growing" to a damaged page.

use crate::support::{Run, Server, line_with, parse};

const TABLE: &str = r#""Ré sumé; --""#;

#[test]
fn an_incident_is_handled_without_leaving_zheapctl() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 2MB", "");
    server.sql(&format!(
        "CREATE TABLE {TABLE} (id int PRIMARY KEY, note text) USING zheap;
         INSERT INTO {TABLE} SELECT g, md5(g::text) FROM generate_series(1, 30000) g"
    ));
    let read = format!("SELECT count(*) FROM {TABLE} WHERE note = md5(id::text)");
    let (mut snapshot, pid) = server.hold_snapshot();
    server.sql(&format!("UPDATE {TABLE} SET note = md5(note)"));
    let retained = || -> u64 {
        let sql = "SELECT retained_bytes FROM zheap.stat_undo";
        server.sql(sql).parse().unwrap()
    };

    // A member of pg_monitor finds the holder, and sees no rows.
    let role = server.monitor();
    let monitor = |args: &[&str]| {
        let mut command = server.zheapctl(args);
        command.args(["-U", role]);
        command
    };
    line_with(
        &monitor(&["status"]).finds_problem(),
        &format!("next: pid {pid} holds"),
    );
    let holders = monitor(&["undo", "holders", "--format", "json"]).json();
    assert_eq!(holders["holders"][0]["pid"], pid);
    let held = holders["holders"][0]["freeable_bytes"].as_u64().unwrap();
    assert!(held > 1 << 20, "{holders:#}");
    line_with(
        &monitor(&["inspect", "table", TABLE]).succeeds(),
        "rows 30000",
    );
    monitor(&["inspect", "page", TABLE, "0"]).fails_with("permission denied");
    monitor(&["inspect", "row", TABLE, "0,1"]).fails_with("permission denied");
    monitor(&["undo", "discard", "--force", "--yes"]).fails_with("needs a superuser");

    // Neither a plain discard nor an unconfirmed forced one harms the snapshot.
    line_with(&monitor(&["undo", "discard"]).succeeds(), "Snapshots need");
    let (plan, refusal) = server
        .zheapctl(&["undo", "discard", "--force"])
        .exits_with(2);
    line_with(&plan, "A forced discard would free");
    line_with(&plan, &format!("pid {pid} report"));
    line_with(&refusal, "add --yes");
    assert!(retained() >= held);
    assert_eq!(snapshot.sql(&read), "30000");

    let force = ["undo", "discard", "--force", "--yes", "--format", "json"];
    let done = server.zheapctl(&force).json();
    assert_eq!(done["victims"][0]["pid"], pid);
    assert_eq!(done["freed_bytes"], done["freeable_bytes"]);
    assert_eq!(retained(), 0);
    assert_eq!(snapshot.sqlstate(&read), "72000");
    drop(snapshot);

    let tune = ["tune", TABLE, "--slots", "9", "--fillfactor", "70"];
    let options = format!("SELECT reloptions FROM pg_class WHERE oid = '{TABLE}'::regclass");
    line_with(
        &server.zheapctl(&tune).succeeds(),
        &format!("ALTER TABLE public.{TABLE} SET (trans_slots = 9, fillfactor = 70);"),
    );
    server.zheapctl(&tune).arg("--apply").exits_with(2);
    assert_eq!(server.sql(&options), "");
    server.zheapctl(&tune).args(["--apply", "--yes"]).succeeds();
    assert_eq!(server.sql(&options), "{fillfactor=70,trans_slots=9}");

    line_with(&monitor(&["verify"]).succeeds(), "and undo: no damage.");
    server.damage(TABLE, 3 * 8192 + 12, &[0xff; 4], false);
    let report = parse(&monitor(&["verify", "--format", "json"]).finds_problem());
    assert_eq!(report["faults"][0]["relname"], "Ré sumé; --");
    assert_eq!(report["faults"][0]["blkno"], 3);
}
