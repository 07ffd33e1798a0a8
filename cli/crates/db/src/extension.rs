//! Checks that the database has the extension, in a version that this zheapctl understands.

use anyhow::{Result, bail};
use zheap_output as output;

use super::Session;

/// The version of the extension whose SQL objects the queries use. A patch release changes none.
const UNDERSTOOD: &str = concat!(
    env!("CARGO_PKG_VERSION_MAJOR"),
    ".",
    env!("CARGO_PKG_VERSION_MINOR")
);

const INSTALLED: &str = "
    SELECT json_build_array(current_database(),
                            (SELECT extversion FROM pg_extension WHERE extname = 'zheap'))";

/// The database's name, and the extension's version if it is installed there.
pub async fn installed(session: &Session) -> Result<(String, Option<String>)> {
    session.query(INSTALLED, &[]).await
}

/// A newer extension gets only a warning, because released SQL objects never change.
pub async fn check(session: &Session) -> Result<()> {
    let (database, version) = installed(session).await?;
    let Some(version) = version else {
        bail!(
            "zheap is not installed in database \"{database}\": run CREATE EXTENSION zheap there, \
             or choose another database with -d"
        );
    };
    let found = format!("extension zheap {version} in database \"{database}\"");
    if numbers(&version) < numbers(UNDERSTOOD) {
        bail!(
            "{found} is older than this zheapctl understands ({UNDERSTOOD}): run ALTER \
             EXTENSION zheap UPDATE there, once the server has the new package and has restarted"
        );
    }
    if numbers(&version) > numbers(UNDERSTOOD) {
        output::complain(&format!(
            "warning: {found} is newer than this zheapctl understands ({UNDERSTOOD}); \
             upgrade zheapctl to see all of it"
        ));
    }
    Ok(())
}

fn numbers(version: &str) -> Vec<u32> {
    let parts = version.split(|c: char| !c.is_ascii_digit());
    parts.filter_map(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        assert!(
            ["0.9", "1.0", "1.2", "1.10", "2.0"]
                .map(numbers)
                .is_sorted()
        );
    }
}
