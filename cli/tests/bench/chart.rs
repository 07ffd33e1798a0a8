use serde_json::{Value, json};

use crate::bench;
use crate::support::{Run, Server, assert_harmless, csv_records, line_with};

/// A result file with a case for each metric and ratio. Its TPS is a tie that processor time wins.
fn write_results(server: &Server, cases: &[(&str, &str, f64)]) {
    let mut document: Value = serde_json::from_str(include_str!("fixtures/format-1.json")).unwrap();
    let results = cases.iter().map(|&(case, metric, ratio)| {
        let mut result = document["results"][0].clone();
        result["case"] = case.into();
        let main = &mut result["comparisons"][0];
        main["metric"] = metric.into();
        main["ratio"] = json!({ "median": ratio, "min": ratio, "max": ratio });
        if metric == "tps" {
            (main["verdict"], main["tie_break"]) = ("tie".into(), "better".into());
        }
        result
    });
    document["results"] = results.collect();
    server.write_at_home("a.json", &document.to_string());
}

fn number(line: &str, attribute: &str) -> f64 {
    let (_, rest) = line.split_once(&format!(" {attribute}=\"")).unwrap();
    rest.split('"').next().unwrap().parse().unwrap()
}

fn bars(svg: &str) -> Vec<&str> {
    svg.lines().filter(|line| line.starts_with("<g")).collect()
}

#[test]
fn better_is_to_the_right_for_any_metric_and_labels_stay_text() {
    let server = Server::without_zheap();
    let cases = [
        ("faster", "tps", 2.0),
        ("shorter", "seconds", 0.5),
        ("longer", "seconds", 4.0),
        ("<a>&\"\x1b\u{ffff}", "wal_bytes", 0.0),
    ];
    write_results(&server, &cases);
    let svg = bench(&server, &["report", "a.json", "--svg"]).succeeds();
    assert_harmless(&svg);
    assert!(
        svg.contains("(&lt;a&gt;&amp;&quot;\\x1B\u{fffd})</text>"),
        "{svg}"
    );
    for unwanted in ["<a>", "\u{ffff}", "NaN", "inf"] {
        assert!(!svg.contains(unwanted), "{unwanted}");
    }
    let [faster, shorter, longer] =
        [0, 1, 2].map(|i| ["x", "width"].map(|a| number(bars(&svg)[i], a)));
    assert_eq!(faster, shorter);
    assert!((longer[0] + longer[1] - faster[0]).abs() < 0.2, "{svg}");
    assert!((longer[1] - 2.0 * faster[1]).abs() < 0.2, "{svg}");
}

#[test]
fn bars_are_chosen_ordered_and_labelled() {
    let server = Server::without_zheap();
    write_results(&server, &[("one", "tps", 2.0), ("two", "seconds", 3.0)]);
    let chart = |more: &[&str]| bench(&server, &[&["report", "a.json", "--svg"], more].concat());
    let svg = chart(&["--bar", "two => <Second>", "--bar", "(one): table size"]).succeeds();
    let [first, second] = bars(&svg)[..] else {
        panic!("{svg}")
    };
    assert!(first.contains(">&lt;Second&gt;<") && first.contains(">3.00× time<"));
    assert!(second.contains(">format-1 (one)<") && second.contains("× table size<"));

    chart(&["--bar", "three"]).fails_with("no figure matches --bar \"three\"");
    chart(&["--bar", "format-1"]).fails_with("2 figures match --bar \"format-1\"");
    chart(&["--bar", "(one): table growth"]).fails_with("has no ratio to draw");
    chart(&["--format=csv"]).fails_with("--format cannot be combined");
}

#[test]
fn every_form_says_when_processor_time_has_decided() {
    let server = Server::without_zheap();
    write_results(&server, &[("close", "tps", 0.99)]);
    let report = |style| bench(&server, &["report", "a.json", style]).succeeds();
    let text = report("--format=text");
    assert!(line_with(&text, "0.99–0.99").contains("better by CPU"));
    assert!(
        text.contains("Better\n  format-1 (close): TPS 0.99 (by CPU)"),
        "{text}"
    );
    assert!(report("--markdown").contains("| **better by CPU** |"));
    assert!(report("--html").contains("<td>better by CPU</td>"));
    assert!(bars(&report("--svg"))[0].starts_with("<g class=\"better\">"));
    let record = &csv_records(&report("--format=csv"), "comparison")[0];
    assert_eq!(
        [&record["verdict"], &record["tie_break"]],
        ["tie", "better"]
    );
}
