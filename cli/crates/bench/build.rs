//! Lists the files of the Ansible collection, so that `bench run --inventory` needs no checkout.

use std::path::Path;
use std::{env, fs, io};

/// What a playbook needs to run. Links are followed: the roles' lead into `dashboards/`.
const PARTS: [&str; 5] = ["galaxy.yml", "meta", "playbooks", "plugins", "roles"];

fn main() -> io::Result<()> {
    let folder = |name| env::var_os(name).expect("cargo sets it");
    let root = Path::new(&folder("CARGO_MANIFEST_DIR")).join("../../../ansible");
    let mut entries = Vec::new();
    for part in PARTS {
        println!("cargo::rerun-if-changed={}", root.join(part).display());
        list(&root, Path::new(part), &mut entries)?;
    }
    entries.sort();
    let table = format!("&[{}]", entries.join(",\n"));
    fs::write(Path::new(&folder("OUT_DIR")).join("collection.rs"), table)
}

fn list(root: &Path, name: &Path, entries: &mut Vec<String>) -> io::Result<()> {
    let path = root.join(name);
    if !path.is_dir() {
        entries.push(format!("({name:?}, include_bytes!({path:?}))"));
    } else if !name.ends_with("__pycache__") {
        for entry in fs::read_dir(path)? {
            list(root, &name.join(entry?.file_name()), entries)?;
        }
    }
    Ok(())
}
