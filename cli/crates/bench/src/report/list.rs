//! `zheapctl bench list`.

use anyhow::Result;
use serde::Serialize;
use zheap_output::Format;
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::{escape, json};

use crate::options::Profile;
use crate::scenario::{Choices, Scenario};

const COLUMNS: &[Column] = &[
    Column::left("SCENARIO"),
    Column::left("NEEDS"),
    Column::left("WHAT IT RUNS"),
];

#[derive(Default, Serialize)]
struct Entry {
    name: String,
    description: String,
    needs_temp_server: bool,
    min_server_version: Option<u32>,
}

pub fn render(format: Format) -> Result<String> {
    let entries = Scenario::built_in()
        .map(entry)
        .collect::<Result<Vec<_>>>()?;
    match format {
        Format::Json => json::document(&entries),
        Format::Csv => Sections::default().many("scenario", &entries)?.finish(),
        Format::Text => {
            let mut grid = Grid::new(COLUMNS);
            for entry in entries {
                let server = entry.needs_temp_server.then(|| "--temp-server".to_owned());
                let version = entry.min_server_version.map(|major| format!("{major}+"));
                let needs: Vec<String> = server.into_iter().chain(version).collect();
                grid.push([entry.name, needs.join(", "), entry.description]);
            }
            Ok(grid.lines().join("\n") + "\n")
        }
    }
}

pub fn file(scenario: &Scenario) -> String {
    scenario
        .text
        .lines()
        .map(|line| escape::terminal(line) + "\n")
        .collect()
}

fn entry(scenario: Scenario) -> Result<Entry> {
    let variants = scenario.variants(&Choices::of_profile(Profile::Laptop))?;
    let versions = variants.iter().map(|variant| variant.min_server_version);
    Ok(Entry {
        name: scenario.name,
        description: variants[0].description.clone(),
        needs_temp_server: variants.iter().any(|v| v.needs_temp_server().is_some()),
        min_server_version: versions.max().filter(|&major| major > 0),
    })
}
