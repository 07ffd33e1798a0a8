//! The statements that replace a damaged table's rows with the salvaged ones.

use anyhow::Result;
use serde::Deserialize;
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;

/// What stands in the way of a plain TRUNCATE and INSERT. Names are quoted as SQL needs.
#[derive(Deserialize)]
struct Obstacles {
    is_view: bool,
    /// Without the generated ones.
    columns: Vec<String>,
    hooks: Vec<Hook>,
    foreign_keys: Vec<ForeignKey>,
}

/// A trigger or rule, which would change the rows or act on them a second time.
#[derive(Deserialize)]
struct Hook {
    /// `TRIGGER name` or `RULE name`.
    object: String,
    is_always: bool,
}

/// One that refers to the table, and so forbids TRUNCATE.
#[derive(Deserialize)]
struct ForeignKey {
    table: String,
    name: String,
    definition: String,
    comment: Option<String>,
    /// Rows may refer to lost ones, so it is checked after the commit where the server allows that.
    is_checked_later: bool,
}

pub async fn statements(session: &Session, table: &Table, saved: &Table) -> Result<Vec<String>> {
    let obstacles: Obstacles = session
        .query(include_str!("put_back.sql"), &[(&table.relid, Type::OID)])
        .await?;
    Ok(obstacles.statements(&table.sql_name(), &saved.sql_name()))
}

impl Obstacles {
    fn statements(&self, table: &str, saved: &str) -> Vec<String> {
        if self.is_view {
            return vec![format!("REFRESH MATERIALIZED VIEW {table};")];
        }
        let (mut before, mut after, mut later) = (Vec::new(), Vec::new(), Vec::new());
        for Hook { object, is_always } in &self.hooks {
            let always = if *is_always { "ALWAYS " } else { "" };
            before.push(format!("ALTER TABLE ONLY {table} DISABLE {object};"));
            after.push(format!("ALTER TABLE ONLY {table} ENABLE {always}{object};"));
        }
        for key in &self.foreign_keys {
            let (alter, name) = (format!("ALTER TABLE {}", key.table), &key.name);
            let add = format!("{alter} ADD CONSTRAINT {name} {}", key.definition);
            before.push(format!("{alter} DROP CONSTRAINT {name};"));
            if key.is_checked_later {
                after.push(format!("{add} NOT VALID;"));
                later.push(format!("{alter} VALIDATE CONSTRAINT {name};"));
            } else {
                after.push(format!("{add};"));
            }
            after.extend(key.comment.iter().map(|comment| {
                format!(
                    "COMMENT ON CONSTRAINT {name} ON {} IS {comment};",
                    key.table
                )
            }));
        }
        if !after.is_empty() {
            // ALTER TABLE refuses a table with deferred checks.
            before.insert(0, "SET CONSTRAINTS ALL IMMEDIATE;".to_owned());
        }

        let list = self.columns.join(", ");
        let into = match list.as_str() {
            "" => table.to_owned(),
            _ => format!("{table} ({list})"),
        };
        let refill = vec![
            // The rows of tables that inherit from it were not salvaged, and must stay.
            format!("TRUNCATE ONLY {table};"),
            format!("INSERT INTO {into} OVERRIDING SYSTEM VALUE SELECT {list} FROM {saved};"),
        ];
        let [begin, commit] = ["BEGIN;", "COMMIT;"].map(|word| vec![word.to_owned()]);
        [begin, before, refill, after, commit, later].concat()
    }
}
