//! The report as one HTML page, which has no script and loads nothing.

use zheap_output::{escape, units};

use super::content::{self, Group, METHOD};
use super::{chart, plot, step_plots};
use crate::result::{self, Document, Measurement, Outcome, Sizes};
use crate::stats::median;

const STYLE: &str = include_str!("report.css");

pub fn render(documents: &[Document], all_metrics: bool) -> String {
    let mut body = format!("<h1>zheap benchmark</h1>\n<p>{}</p>\n", text(METHOD));
    // All overviews come first, so that hosts can be compared at a glance.
    for document in documents {
        body += &overview(document);
    }
    for document in documents {
        for group in content::groups(document) {
            let mut title = group.first().identity.scenario.clone();
            if documents.len() > 1 {
                title += &format!(" on {}", document.label);
            }
            body += &scenario(&title, &group, all_metrics);
        }
    }
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>zheap benchmark</title>\n<style>\n{STYLE}{}</style>\n</head>\n\
         <body>\n{body}</body>\n</html>\n",
        chart::STYLE
    )
}

fn overview(document: &Document) -> String {
    let gaps = content::gaps(document).into_iter();
    let gaps: String = gaps
        .map(|gap| format!("<p class=\"worse\">{}</p>", text(&gap)))
        .collect();
    let nodes = document.host.numa_nodes.iter().map(|node| {
        let memory = units::or_unknown(node.memory_bytes, units::bytes);
        (
            format!("NUMA node {}", node.node),
            format!("CPUs {}; {memory}", node.cpus),
        )
    });
    format!(
        "<h2>{}</h2>\n<p>{}</p>\n{gaps}<div class=\"wide\">{}</div>\n\
         <details><summary>Topology and settings</summary>{}</details>\n",
        text(&document.label),
        text(&content::setting(document)),
        chart::inline(&chart::headlines(document)),
        definitions(nodes.chain(document.server.settings.clone())),
    )
}

fn scenario(title: &str, group: &Group, all_metrics: bool) -> String {
    let mut html = format!(
        "<h2>{}</h2>\n<p>{}</p>\n{}\n",
        text(title),
        text(&group.introduction()),
        comparisons(group, all_metrics)
    );
    let [baseline, candidate] = group.first().side_names().map(text);
    html += &format!(
        "<p class=\"legend\"><span class=\"baseline\">● {baseline}</span> \
         <span class=\"candidate\">● {candidate}</span> \
         Plots over time show the pair with the median ratio.</p>\n<div class=\"steps\">"
    );
    for outcome in group.0 {
        for main in outcome.comparisons.iter().filter(|c| c.is_main) {
            let name = [outcome.identity.detail(), main.step.clone()].join(": ");
            html += &format!(
                "<section><h3>{}</h3><div class=\"plots\">{}</div></section>\n",
                text(name.trim_start_matches(": ")),
                step_plots::render(outcome, main)
            );
        }
    }
    html += "</div><details><summary>Every metric, sizes and parameters</summary>";
    if !all_metrics {
        html += &comparisons(group, true);
    }
    for outcome in group.0 {
        let params = outcome.params.iter();
        let params = params.map(|(name, value)| (name.clone(), result::text(value)));
        let settings = outcome.sides.iter().flat_map(|(side, runs)| {
            let settings = runs.settings.iter();
            settings.map(move |(name, value)| (format!("{name} ({side})"), value.clone()))
        });
        html += &format!(
            "<h3>{}</h3>{}{}\n",
            text(&outcome.identity.title()),
            sizes(outcome),
            definitions(params.chain(settings))
        );
    }
    html + "</details>\n"
}

fn comparisons(group: &Group, all_metrics: bool) -> String {
    let rows = group.rows(all_metrics);
    let classed =
        (rows.iter()).map(|row| (plot::verdict_class(row.comparison), row.cells().to_vec()));
    table("ratios", &group.titles(&rows), classed)
}

/// The medians over the runs.
fn sizes(outcome: &Outcome) -> String {
    let moments: [fn(&Measurement) -> Sizes; 3] = [|m| m.before, |m| m.peak, |m| m.after];
    let parts: [fn(Sizes) -> u64; 3] = [|s| s.table_bytes, |s| s.index_bytes, |s| s.undo_bytes];
    let mut rows = Vec::new();
    for main in outcome.comparisons.iter().filter(|c| c.is_main) {
        for (name, side) in outcome.side_names().into_iter().zip(outcome.both_sides()) {
            let cells = parts.map(|part| {
                let medians = moments.map(|moment| {
                    let values = side
                        .measurements(&main.step)
                        .map(|m| part(moment(m)) as f64);
                    let median = median(&mut values.collect::<Vec<_>>());
                    units::or_unknown(median, |bytes| units::bytes(bytes as u64))
                });
                medians.join(", ")
            });
            rows.push((
                "",
                [&[main.step.clone(), name.to_owned()], &cells[..]].concat(),
            ));
        }
    }
    let titles = [
        "Step",
        "Side",
        "Tables: before, peak, after",
        "Indexes",
        "Undo",
    ];
    table("sizes", &titles, rows.into_iter())
}

fn table(
    class: &str,
    titles: &[&str],
    rows: impl Iterator<Item = (&'static str, Vec<String>)>,
) -> String {
    let heading: String = titles
        .iter()
        .map(|title| format!("<th>{}</th>", text(title)))
        .collect();
    let rows = rows.map(|(class, cells)| {
        let cells = cells.iter().take(titles.len());
        let cells: String = cells
            .map(|cell| format!("<td>{}</td>", text(cell)))
            .collect();
        format!("<tr class=\"{class}\">{cells}</tr>\n")
    });
    let rows: String = rows.collect();
    format!("<div class=\"wide\"><table class=\"{class}\"><tr>{heading}</tr>\n{rows}</table></div>")
}

fn definitions(entries: impl Iterator<Item = (String, String)>) -> String {
    let items = entries.map(|(name, value)| format!("<li>{} = {}</li>", text(&name), text(&value)));
    format!("<ul>{}</ul>", items.collect::<String>())
}

/// Safe in an element, and in an attribute in double quotes, of HTML and of XML.
pub fn text(raw: &str) -> String {
    let safe = escape::terminal(raw)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .replace('&', "&amp;")
        .replace('"', "&quot;");
    safe.replace('<', "&lt;").replace('>', "&gt;")
}
