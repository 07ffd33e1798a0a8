//! Finds the tables and columns that users' statements name.
//!
//! It goes by tokens alone. A grammar would refuse much of what `pg_stat_statements` and pgbench
//! scripts hold, since their parameters stand where SQL allows none.

pub mod script;
pub mod updates;

use anyhow::Result;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

/// A table's name, as the catalog would spell it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub schema: Option<String>,
    pub table: String,
}

/// Without spaces and comments.
fn tokens(sql: &str) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize_with_location()?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    Ok(tokens)
}

/// Whether the token at `at` is one of these keywords.
fn is_word(tokens: &[TokenWithSpan], at: usize, words: &[&str]) -> bool {
    matches!(token(tokens, at), Token::Word(word) if word.quote_style.is_none()
        && words.iter().any(|other| other.eq_ignore_ascii_case(&word.value)))
}

fn token(tokens: &[TokenWithSpan], at: usize) -> &Token {
    tokens.get(at).map_or(&Token::EOF, |token| &token.token)
}

fn identifier(tokens: &[TokenWithSpan], at: usize) -> Option<String> {
    match token(tokens, at) {
        Token::Word(word) if word.quote_style.is_some() => Some(word.value.clone()),
        Token::Word(word) => Some(word.value.to_ascii_lowercase()),
        _ => None,
    }
}

/// The name that begins at `at`, perhaps with ONLY, and the place after it.
fn name(tokens: &[TokenWithSpan], mut at: usize) -> Option<(Name, usize)> {
    at += usize::from(is_word(tokens, at, &["only"]));
    let (mut schema, mut table) = (None, identifier(tokens, at)?);
    while *token(tokens, at + 1) == Token::Period {
        at += 2;
        (schema, table) = (Some(table), identifier(tokens, at)?);
    }
    Some((Name { schema, table }, at + 1))
}
