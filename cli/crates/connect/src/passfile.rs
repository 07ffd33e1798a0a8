//! Reads `.pgpass`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use zheap_output as output;

#[derive(Default)]
pub struct Passfile(String);

impl Passfile {
    /// A file that is absent, or that others can read, counts as empty.
    pub fn read(path: &Path) -> Self {
        let Ok(metadata) = fs::metadata(path) else {
            return Self::default();
        };
        if !metadata.is_file() {
            return Self::default();
        }
        if metadata.mode() & 0o077 != 0 {
            output::complain(&format!(
                "warning: ignoring password file \"{}\": its permissions should be 0600 or less",
                path.display()
            ));
            return Self::default();
        }
        let text = fs::read(path).unwrap_or_default();
        Self(String::from_utf8_lossy(&text).into_owned())
    }

    /// The password on the first line that matches host, port, database and user.
    pub fn find(&self, wanted: [&str; 4]) -> Option<String> {
        let mut entries = self
            .0
            .trim_start_matches('\u{feff}')
            .lines()
            .filter(|line| !line.starts_with('#'));
        let password = entries.find_map(|mut rest| {
            for wanted in wanted {
                let (field, after) = take_field(rest);
                if !rest.starts_with("*:") && field != wanted {
                    return None;
                }
                rest = after?;
            }
            Some(take_field(rest).0)
        });
        password.filter(|password| !password.is_empty())
    }
}

/// Splits at the first unescaped colon.
fn take_field(text: &str) -> (String, Option<&str>) {
    let mut field = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            ':' => return (field, Some(chars.as_str())),
            '\\' => field.push(chars.next().unwrap_or('\\')),
            c => field.push(c),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_line_wins() {
        let lines = [
            "#h:1:d:u:comment",
            "h:1:d:u",
            r"h:1:\*:u:literal",
            r"\:\:1:*:d:u:a\:b\\:rest",
            "*:*:*:u:any",
        ];
        let file = Passfile(lines.join("\n"));
        assert_eq!(file.find(["::1", "1", "d", "u"]).unwrap(), r"a:b\");
        assert_eq!(file.find(["h", "1", "*", "u"]).unwrap(), "literal");
        assert_eq!(file.find(["h", "1", "d", "u"]).unwrap(), "any");
        assert_eq!(file.find(["h", "1", "d", "v"]), None);
    }
}
