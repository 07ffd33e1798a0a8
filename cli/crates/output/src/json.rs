//! JSON that is exact, yet safe to show on a terminal.

use anyhow::Result;
use serde::Serialize;

use super::escape::is_unsafe;

/// An indented document.
pub fn document(value: &impl Serialize) -> Result<String> {
    Ok(finish(&serde_json::to_string_pretty(value)?))
}

/// One line of a stream.
pub fn line(value: &impl Serialize) -> Result<String> {
    Ok(finish(&serde_json::to_string(value)?))
}

/// serde_json escapes only the characters below the space. The other unsafe ones can occur only
/// inside strings, where an escape means the same.
fn finish(json: &str) -> String {
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c > ' ' && is_unsafe(c) {
            safe.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}
