use crate::support::{Run, Server, line_with};
use crate::{bench, finish, run};

#[test]
fn a_scenario_and_its_results_from_release_1_0_still_open() {
    let server = Server::without_zheap();
    server.write_at_home("format-1.toml", include_str!("fixtures/format-1.toml"));
    server.write_at_home("old.json", include_str!("fixtures/format-1.json"));
    let report = |style| bench(&server, &["report", "old.json", style]).succeeds();
    assert!(line_with(&report("--format=text"), "counters TPS").ends_with("1; at least 0: met"));
    for style in [
        "--markdown",
        "--html",
        "--svg",
        "--format=csv",
        "--format=json",
    ] {
        assert!(report(style).contains("counters"), "{style}");
    }

    finish(&mut run(&server, "format-1.toml -o new.json"), 0);
    let changes = bench(&server, &["compare", "old.json", "new.json"]).succeeds();
    assert!(line_with(&changes, "load TPS").starts_with("format-1 (counters)"));
}
