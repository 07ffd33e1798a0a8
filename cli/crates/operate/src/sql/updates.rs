//! The columns that UPDATE, MERGE and ON CONFLICT set.

use std::collections::HashMap;

use sqlparser::tokenizer::{Token, TokenWithSpan};
use zheap_db::survey::statements::Statement;

use super::{Name, identifier, is_word, name, token, tokens};

/// The words that end a list of assignments.
const AFTER_SET: &[&str] = &["from", "where", "returning", "when"];

/// What one statement does to one table.
pub struct Update {
    schema: Option<String>,
    pub columns: Vec<String>,
    pub rows: u64,
}

/// By the table's name.
#[derive(Default)]
pub struct Updates(HashMap<String, Vec<Update>>);

impl Updates {
    pub fn of(statements: &[Statement]) -> Self {
        let mut all = Self::default();
        for &Statement { ref query, rows } in statements {
            for (Name { schema, table }, columns) in assignments(query) {
                all.0.entry(table).or_default().push(Update {
                    schema,
                    columns,
                    rows,
                });
            }
        }
        all
    }

    /// The `search_path` of a statement is not kept, so a bare name counts for every schema.
    pub fn to(&self, schema: &str, table: &str) -> impl Iterator<Item = &Update> {
        let updates = self.0.get(table).into_iter().flatten();
        updates.filter(move |update| update.schema.as_deref().is_none_or(|own| own == schema))
    }
}

fn assignments(sql: &str) -> Vec<(Name, Vec<String>)> {
    let tokens = tokens(sql).unwrap_or_default();
    let mut found: Vec<(Name, Vec<String>)> = Vec::new();
    // Of the last INSERT or MERGE, whose UPDATE names no table.
    let mut target = None;
    for at in 0..tokens.len() {
        if is_word(&tokens, at, &["into"]) {
            target = name(&tokens, at + 1).map(|(name, _)| name);
        }
        if !is_word(&tokens, at, &["update"]) {
            continue;
        }
        let update = match is_word(&tokens, at + 1, &["set"]) {
            true => target.clone().map(|name| (name, at + 1)),
            // `* AS alias` may come between.
            false => name(&tokens, at + 1).and_then(|(name, end)| {
                let set = (end..end + 4).find(|&at| is_word(&tokens, at, &["set"]))?;
                Some((name, set))
            }),
        };
        let Some((name, set)) = update else { continue };
        let columns = columns(&tokens, set + 1);
        match found.iter_mut().find(|(other, _)| *other == name) {
            Some((_, earlier)) => earlier.extend(columns),
            None => found.push((name, columns)),
        }
    }
    found
}

/// Of `a = 1, b[2] = 3, (c, d) = (4, 5)`.
fn columns(tokens: &[TokenWithSpan], start: usize) -> Vec<String> {
    let (mut columns, mut depth, mut is_target) = (Vec::new(), 0, true);
    for at in start..tokens.len() {
        match token(tokens, at) {
            Token::LParen | Token::LBracket => depth += 1,
            Token::Word(_) if is_word(tokens, at, &["case"]) => depth += 1,
            Token::RParen | Token::RBracket | Token::SemiColon if depth == 0 => break,
            Token::RParen | Token::RBracket => depth -= 1,
            Token::Word(_) if depth > 0 && is_word(tokens, at, &["end"]) => depth -= 1,
            Token::Comma if depth == 0 => is_target = true,
            Token::Word(_) if is_target => {
                let before = token(tokens, at - 1);
                if at == start || matches!(before, Token::Comma | Token::LParen) {
                    columns.extend(identifier(tokens, at));
                }
            }
            Token::Word(_) if is_word(tokens, at - 1, &["distinct"]) => {}
            Token::Word(_) if depth == 0 && is_word(tokens, at, AFTER_SET) => break,
            // The `=`, or an operator that it has run into, as in `a=-1`.
            _ if depth == 0 && *token(tokens, at) != Token::Period => is_target = false,
            _ => {}
        }
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_update_gives_its_columns() {
        for (sql, expected) in [
            ("update T set A=$1,\"B c\"=-$2 where d = $3", "t: a, B c"),
            (
                "UPDATE ONLY s.t AS x SET a[i] = f(b, c), d.e = 1",
                "s.t: a, d",
            ),
            (
                "UPDATE t SET (a, b) = (SELECT c, d FROM u) FROM v, w",
                "t: a, b",
            ),
            (
                "UPDATE t SET a = CASE WHEN b THEN 1 END, c = interval $1",
                "t: a, c",
            ),
            (
                "UPDATE t SET a = b IS DISTINCT FROM c, d = 'e, f = 1'",
                "t: a, d",
            ),
            (
                "WITH x AS (UPDATE t SET a = 1) UPDATE u SET b = 2",
                "t: a; u: b",
            ),
            (
                "INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 1",
                "t: b",
            ),
            (
                "MERGE INTO t USING u ON true WHEN MATCHED AND x THEN UPDATE SET a = 1
                 WHEN MATCHED THEN UPDATE SET b = 2",
                "t: a, b",
            ),
            (
                "SELECT a FROM t FOR UPDATE SKIP LOCKED -- update t set a = 1",
                "",
            ),
            ("UPDATE t SET a = 'cut off", ""),
        ] {
            let found = assignments(sql).into_iter().map(|(name, columns)| {
                let schema = name.schema.map(|schema| schema + ".").unwrap_or_default();
                format!("{schema}{}: {}", name.table, columns.join(", "))
            });
            assert_eq!(found.collect::<Vec<_>>().join("; "), expected, "{sql}");
        }
    }
}
