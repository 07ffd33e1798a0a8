//! A user's pgbench script, as a trial needs it.

use anyhow::{Context, Result, bail, ensure};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::{Name, identifier, is_word, name, token, tokens};

/// The words that a table's name may follow, and those that end a list of tables.
const BEFORE_TABLE: &[&str] = &[
    "update", "into", "from", "join", "using", "table", "truncate",
];
const AFTER_TABLES: &[&str] = &[
    "select",
    "set",
    "where",
    "group",
    "order",
    "returning",
    "values",
];

pub struct Script {
    text: String,
    /// Of the SQL alone.
    tokens: Vec<TokenWithSpan>,
}

impl Script {
    /// Refuses what could reach beyond the trial's database.
    pub fn parse(text: &str) -> Result<Self> {
        let mut sql = String::new();
        let mut is_continued = false;
        for line in text.lines() {
            let is_meta = is_continued || line.trim_start().starts_with('\\');
            is_continued = is_meta && line.ends_with('\\');
            // Its line stays, so that a token's place is that in the file.
            sql += if is_meta { "" } else { line };
            sql.push('\n');
        }
        // Wherever they stand: pgbench also finds them after SQL on the same line.
        for (number, line) in text.to_ascii_lowercase().lines().enumerate() {
            if let Some(command) = [r"\shell", r"\setshell"].iter().find(|c| line.contains(*c)) {
                bail!(
                    "line {}: {command} is refused, as a program could change the real tables",
                    number + 1
                );
            }
        }
        let tokens = tokens(&sql).context("cannot read its SQL")?;
        ensure!(!tokens.is_empty(), "it has no SQL");
        if let Some(at) = (0..tokens.len()).find(|&at| changes_role(&tokens, at)) {
            bail!(
                "line {}: a change of role is refused, as a trial runs without rights to anything \
                 but its copies",
                tokens[at].span.start.line
            );
        }
        Ok(Self {
            text: text.to_owned(),
            tokens,
        })
    }

    /// Each name that stands where a table's may. Some will be those of functions and the like.
    pub fn tables(&self) -> Vec<Name> {
        let tokens = &self.tokens;
        let mut names = Vec::new();
        // For each open parenthesis, whether a comma there comes before a table.
        let mut in_list = vec![false];
        for at in 0..tokens.len() {
            let depth = in_list.len() - 1;
            let is_before_table = is_word(tokens, at, BEFORE_TABLE);
            match token(tokens, at) {
                Token::LParen => in_list.push(false),
                Token::RParen if depth > 0 => in_list.truncate(depth),
                Token::SemiColon | Token::Backslash => in_list[depth] = false,
                _ if is_word(tokens, at, AFTER_TABLES) => in_list[depth] = false,
                _ if is_word(tokens, at, &["from", "using"]) => in_list[depth] = true,
                _ => {}
            }
            if (is_before_table || (*token(tokens, at) == Token::Comma && in_list[depth]))
                && let Some((name, _)) = name(tokens, at + 1)
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }

    /// The script without the schemas of these tables, so that `search_path` finds their copies.
    pub fn unqualified(&self, tables: &[(&str, &str)]) -> String {
        let tokens = &self.tokens;
        let mut text = self.text.clone();
        for at in (0..tokens.len()).rev() {
            if let (Some(schema), Token::Period, Some(table)) = (
                identifier(tokens, at),
                token(tokens, at + 1),
                identifier(tokens, at + 2),
            ) && tables.contains(&(&schema, &table))
            {
                let [start, end] = [at, at + 2].map(|at| self.offset(tokens[at].span.start));
                text.replace_range(start..end, " ");
            }
        }
        text
    }

    fn offset(&self, place: Location) -> usize {
        let lines = self
            .text
            .split_inclusive('\n')
            .take(place.line as usize - 1);
        let start: usize = lines.map(str::len).sum();
        let before = self.text[start..].chars().take(place.column as usize - 1);
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

/// SET or `set_config` of the role or the session's user, and not an UPDATE of a column `role`.
fn changes_role(tokens: &[TokenWithSpan], at: usize) -> bool {
    const SETTINGS: &[&str] = &["role", "authorization", "session_authorization"];

    if is_word(tokens, at, &["set_config"]) {
        return matches!(token(tokens, at + 2), Token::SingleQuotedString(name)
            if SETTINGS.contains(&name.to_lowercase().as_str()));
    }
    let setting = (at + 1..).find(|&at| !is_word(tokens, at, &["local", "session"]));
    setting.is_some_and(|setting| {
        let starts_statement = at == 0 || *token(tokens, at - 1) == Token::SemiColon;
        let is_assignment = *token(tokens, setting + 1) == Token::Eq;
        is_word(tokens, at, &["set"])
            && is_word(tokens, setting, SETTINGS)
            && (starts_statement || !is_assignment)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_found_and_lose_their_schemas() {
        let text = "\\set id random(1, \\\n  9) -- it's\n\
                    UPDATE \"É\".t SET role = 'é \"É\".t', n = 1 FROM u x, \"É\" . v WHERE \"É\".t.id = :id;";
        let script = Script::parse(text).unwrap();
        let names: Vec<String> = script.tables().into_iter().map(|name| name.table).collect();
        assert_eq!(names, ["t", "u", "v"]);
        assert!(
            script.unqualified(&[("É", "t"), ("É", "v")]).ends_with(
                "UPDATE  t SET role = 'é \"É\".t', n = 1 FROM u x,  v WHERE  t.id = :id;"
            )
        );
    }
}
