//! Parses the value of `-d`: a URL, a keyword string or a database name.
//!
//! Errors never repeat the whole string, which may hold a password.

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::keywords::Options;

pub fn parse(text: &str) -> Result<Options> {
    let url = ["postgresql://", "postgres://"]
        .iter()
        .find_map(|scheme| text.strip_prefix(scheme));
    if let Some(url) = url {
        return parse_url(url).context("invalid connection URL");
    }
    if text.contains('=') {
        return parse_keywords(text).context("invalid connection string");
    }
    let mut options = Options::default();
    if !text.is_empty() {
        options.set("dbname", text)?;
    }
    Ok(options)
}

fn parse_keywords(text: &str) -> Result<Options> {
    let mut options = Options::default();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let end = rest.find(|c: char| c == '=' || c.is_ascii_whitespace());
        let (keyword, after) = rest.split_at(end.unwrap_or(rest.len()));
        let Some(after) = after.trim_ascii_start().strip_prefix('=') else {
            bail!("missing \"=\" after \"{keyword}\"");
        };
        let (value, after) = take_value(after.trim_ascii_start())?;
        options.set(keyword, &value)?;
        rest = after.trim_ascii_start();
    }
    Ok(options)
}

/// Splits a bare or single-quoted value from what follows it.
fn take_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.starts_with('\'');
    let mut chars = text[usize::from(quoted)..].chars();
    let mut value = String::new();
    loop {
        match chars.next() {
            None if quoted => bail!("unterminated quoted value"),
            None => break,
            Some('\\') => value.extend(chars.next()),
            Some('\'') if quoted => break,
            Some(c) if !quoted && c.is_ascii_whitespace() => break,
            Some(c) => value.push(c),
        }
    }
    Ok((value, chars.as_str()))
}

/// Parses `[user[:password]@][host][:port][,...][/dbname][?keyword=value&...]`.
fn parse_url(url: &str) -> Result<Options> {
    let (credentials, rest) = match url.split_once('@') {
        Some((credentials, rest)) if !credentials.contains('/') => (credentials, rest),
        _ => ("", url),
    };
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) = authority
        .split(',')
        .map(split_host_port)
        .collect::<Result<_>>()?;

    let mut options = Options::default();
    for (keyword, value) in [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", dbname),
    ] {
        if !value.is_empty() {
            options.set(keyword, &decode(value)?)?;
        }
    }
    for parameter in query.split_terminator('&') {
        let Some((keyword, value)) = parameter.split_once('=') else {
            bail!("missing \"=\" after \"{parameter}\"");
        };
        match (decode(keyword)?.as_str(), decode(value)?.as_str()) {
            // JDBC's spelling, which libpq accepts too.
            ("ssl", "true") => options.set("sslmode", "require")?,
            (keyword, value) => options.set(keyword, value)?,
        }
    }
    Ok(options)
}

fn split_host_port(text: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = text.strip_prefix('[') else {
        return Ok(text.split_once(':').unwrap_or((text, "")));
    };
    match bracketed.split_once(']') {
        Some((host, "")) if !host.is_empty() => Ok((host, "")),
        Some((host, port)) if !host.is_empty() && port.starts_with(':') => Ok((host, &port[1..])),
        _ => bail!("malformed IPv6 address"),
    }
}

fn decode(text: &str) -> Result<String> {
    // The library passes a malformed escape through; libpq refuses it.
    let well_formed = text.split('%').skip(1).all(|after| {
        after
            .get(..2)
            .is_some_and(|hex| hex != "00" && hex.bytes().all(|b| b.is_ascii_hexdigit()))
    });
    ensure!(well_formed, "malformed percent-encoding");
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.context("percent-encoding is not UTF-8")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values<const N: usize>(text: &str, keywords: [&str; N]) -> [String; N] {
        let options = parse(text).unwrap();
        keywords.map(|keyword| options.get(keyword).unwrap_or("-").to_owned())
    }

    #[test]
    fn keyword_values_are_quoted_and_escaped() {
        let text = r"user = 'a \'b\'' password=x\ y dbname=old dbname='' host=h";
        assert_eq!(
            values(text, ["user", "password", "dbname", "host"]),
            ["a 'b'", "x y", "-", "h"]
        );
    }

    #[test]
    fn urls_carry_several_hosts_and_parameters() {
        let text = "postgres://u%40x:p:w@[::1]:1,%2Fsock,h:3/d%20b?ssl=true&user=v";
        assert_eq!(
            values(
                text,
                ["user", "password", "host", "port", "dbname", "sslmode"]
            ),
            ["v", "p:w", "::1,/sock,h", "1,,3", "d b", "require"]
        );
        assert_eq!(values("postgresql://", ["host", "port"]), ["-", "-"]);
    }

    #[test]
    fn malformed_strings_are_refused_without_the_password() {
        for text in [
            "password=secret host",
            "password='secret",
            "password=secret colour=red",
            "postgresql://u:secret@[::1/db",
            "postgresql://u:secret%zz@h",
            "postgresql://u:secret%00@h",
            "postgresql://u:secret@h?sslmode",
        ] {
            let error = format!("{:#}", parse(text).err().expect(text));
            assert!(!error.contains("secret"), "{error}");
        }
    }
}
