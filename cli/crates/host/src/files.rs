//! Files of `/proc` and `/sys`. The server reads them, so they are right for a remote one too.

use std::collections::BTreeMap;

use serde::Deserialize;
use zheap_output::quote;

pub const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
pub const HOSTNAME: &str = "/proc/sys/kernel/hostname";
const NODES: &str = "/sys/devices/system/node";

/// By path. A file that does not exist has no text.
#[derive(Default, Deserialize)]
pub struct Files(BTreeMap<String, Option<String>>);

impl Files {
    /// A query for `node_files` in the folder of each NUMA node, and then for `paths`.
    pub fn sql(node_files: &[impl AsRef<str>], paths: &[impl AsRef<str>]) -> String {
        format!(
            "SELECT coalesce(json_object_agg(path, pg_read_file(path, 0, 4000000, true)), '{{}}')
             FROM (SELECT concat_ws('/', '{NODES}', node, file)
                   FROM pg_ls_dir('{NODES}', true, false) node, unnest({}) file
                   WHERE node ~ '^node[0-9]+$'
                   UNION ALL
                   SELECT unnest({})) AS wanted (path)",
            array(node_files),
            array(paths)
        )
    }

    pub fn get(&self, path: &str) -> Option<&str> {
        self.0.get(path)?.as_deref().map(str::trim)
    }

    pub fn of_node(&self, node: u32, name: &str) -> Option<&str> {
        self.get(&format!("{NODES}/node{node}/{name}"))
    }

    /// The nodes of which any file was asked for.
    pub fn nodes(&self) -> super::Ids {
        let number = |path: &String| {
            let (folder, _) = path
                .strip_prefix(NODES)?
                .rsplit_once("/node")?
                .1
                .split_once('/')?;
            folder.parse().ok()
        };
        self.0.keys().filter_map(number).collect()
    }
}

/// For describing a host of any shape in tests.
impl Files {
    pub fn set(&mut self, path: &str, text: impl ToString) {
        self.0.insert(path.to_owned(), Some(text.to_string()));
    }

    pub fn set_of_node(&mut self, node: u32, name: &str, text: impl ToString) {
        self.set(&format!("{NODES}/node{node}/{name}"), text);
    }
}

fn array(texts: &[impl AsRef<str>]) -> String {
    let literals: Vec<String> = texts.iter().map(|t| quote::literal(t.as_ref())).collect();
    format!("ARRAY[{}]::text[]", literals.join(", "))
}

/// Of the lines `... key : value`.
pub fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.filter_map(move |(name, value)| name.trim().ends_with(key).then_some(value.trim()))
}

/// The line `... key: N kB`, in bytes.
pub fn kilobytes(text: &str, key: &str) -> Option<u64> {
    let number = values(text, key).next()?.strip_suffix(" kB")?;
    Some(number.parse::<u64>().ok()? * 1024)
}
