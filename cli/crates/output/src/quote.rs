//! Quotes names and values in the statements and commands that zheapctl offers.
//!
//! They are meant to be pasted, so they must mean the same after `escape::terminal`.

use super::escape::is_unsafe;

/// An SQL string that does not depend on `standard_conforming_strings`.
pub fn literal(text: &str) -> String {
    let doubled = text.replace('\'', "''");
    if !text.contains(|c| c == '\\' || is_unsafe(c)) {
        return format!("'{doubled}'");
    }
    format!("E'{}'", with_escapes(&doubled, "u"))
}

/// An SQL identifier, always in quotes.
pub fn identifier(name: &str) -> String {
    let doubled = name.replace('"', "\"\"");
    if !name.contains(is_unsafe) {
        return format!("\"{doubled}\"");
    }
    format!("U&\"{}\"", with_escapes(&doubled, ""))
}

/// One argument of a shell command.
pub fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else if text.contains(is_unsafe) {
        format!("$'{}'", with_escapes(text, "u").replace('\'', r"\'"))
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

fn with_escapes(text: &str, marker: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '\\' => r"\\".to_owned(),
        c if is_unsafe(c) => format!("\\{marker}{:04X}", u32::from(c)),
        c => c.to_string(),
    });
    escaped.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_has_no_control_characters() {
        assert_eq!(literal("it's"), "'it''s'");
        assert_eq!(literal("a\\'\x1b"), r"E'a\\''\u001B'");
        assert_eq!(identifier("a\"\\"), r#""a""\""#);
        assert_eq!(identifier("\\\n"), r#"U&"\\\000A""#);
        assert_eq!(word("public.t"), "public.t");
        assert_eq!(word("\"it's; $x\""), r#"'"it'\''s; $x"'"#);
        assert_eq!(word("'\n"), r"$'\'\u000A'");
    }
}
