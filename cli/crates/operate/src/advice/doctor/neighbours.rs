//! Other extensions whose code takes every table for a heap table.

use zheap_db::migrate;
use zheap_db::neighbours::{Member, Neighbours};

use super::{Check, Verdict};

const OWN_TABLES: &str = "the tables of extensions use heap";
const NO_HAZARD: &str = "no extension that takes every table for a heap table";

/// Each with the hazard, and what to do about it.
pub const HEAP_ONLY: [(&str, &str, &str); 3] = [
    (
        "pg_repack",
        "with the library of zheap 1.0 it can destroy a table",
        "run it only once the server has restarted with zheap 1.1 or later",
    ),
    (
        "pglogical",
        "it cannot apply changes to one, and stops with an error",
        "keep the subscriber's tables on heap, or use CREATE SUBSCRIPTION",
    ),
    (
        "pg_ivm",
        "every update of one that its views read moves the row, and with the library of zheap 1.0 \
         those views get wrong rows",
        "keep the tables that they read on heap, and refresh any view that was kept under 1.0",
    ),
];

/// `databases` holds, for each that could not be read, its name and the reason.
pub fn checks(databases: &[Result<Neighbours, (String, String)>]) -> Vec<Check> {
    let read = || databases.iter().flatten();
    let mut members: Vec<Check> = read().flat_map(own_tables).collect();
    let mut hazards: Vec<Check> = read().flat_map(heap_only).collect();
    for (datname, reason) in databases.iter().filter_map(|read| read.as_ref().err()) {
        let check = Check::new("extension_tables", OWN_TABLES, reason);
        let cure = "connect as a role that may connect there";
        members.push(check.is(Verdict::Unchecked, cure).within(datname));
    }
    if members.is_empty() {
        let found = "no extension's table uses zheap";
        members.push(Check::new("extension_tables", OWN_TABLES, found));
    }
    if hazards.is_empty() {
        let found = "none beside zheap tables";
        hazards.push(Check::new("heap_only_extensions", NO_HAZARD, found));
    }
    members.extend(hazards);
    members
}

fn own_tables(database: &Neighbours) -> impl Iterator<Item = Check> {
    let extensions = database.members.chunk_by(|a, b| a.extname == b.extname);
    extensions.map(|members| {
        let list = |show: fn(&Member) -> String| members.iter().map(show).collect::<Vec<_>>();
        let found = format!(
            "extension {} has {} on zheap, where its own code may crash or damage rows",
            members[0].extname,
            list(|member| member.table.name.clone()).join(", ")
        );
        let cure = format!(
            "{} If that meets damage, zheapctl salvage saves the readable rows",
            list(|member| migrate::statement(&member.table, "heap")).join(" ")
        );
        let check = Check::new("extension_tables", OWN_TABLES, found);
        check.is(Verdict::Mismatch, cure).within(&database.datname)
    })
}

/// Only a note: this version of zheap keeps them from doing harm.
fn heap_only(database: &Neighbours) -> impl Iterator<Item = Check> {
    let is_installed = |name| database.extensions.iter().any(|other| other == name);
    let hazards = HEAP_ONLY
        .into_iter()
        .filter(move |(name, ..)| database.zheap_tables > 0 && is_installed(*name));
    hazards.map(|(name, hazard, cure)| {
        let found = format!("{name} is installed beside zheap tables: {hazard}");
        let check = Check::new("heap_only_extensions", NO_HAZARD, found);
        check.is(Verdict::Note, cure).within(&database.datname)
    })
}
