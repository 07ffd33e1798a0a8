//! A report's lines, which are printed or put on the live screen.

use ratatui::crossterm::style::Stylize;
use unicode_width::UnicodeWidthStr;

use super::escape;

/// Sentences are hard to follow when they run across a whole wide terminal.
const MAX_PROSE_WIDTH: usize = 100;

pub struct Line {
    /// Safe for a terminal.
    pub text: String,
    pub is_heading: bool,
}

/// Every method takes any text.
#[derive(Default)]
pub struct Text {
    pub lines: Vec<Line>,
}

impl Text {
    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.push(text.as_ref(), true);
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.push(text.as_ref(), false);
    }

    pub fn blank(&mut self) {
        self.line("");
    }

    /// Lines of which the first is a heading, as a `Grid` gives them.
    pub fn section(&mut self, lines: Vec<String>) {
        for (i, line) in lines.iter().enumerate() {
            self.push(line, i == 0);
        }
    }

    /// `prose` broken at spaces, hanging after `label`.
    pub fn paragraph(&mut self, label: &str, prose: &str, width: usize) {
        let indent = label.width();
        let mut line = label.to_owned();
        for (i, word) in escape::terminal(prose).split(' ').enumerate() {
            if i > 0 && line.width() + 1 + word.width() > width.min(MAX_PROSE_WIDTH) {
                self.line(&line);
                line = " ".repeat(indent);
            } else if i > 0 {
                line.push(' ');
            }
            line.push_str(word);
        }
        self.line(line);
    }

    pub fn render(&self, color: bool) -> String {
        let lines = self.lines.iter().map(|line| {
            if color && line.is_heading {
                format!("{}\n", line.text.as_str().bold())
            } else {
                format!("{}\n", line.text)
            }
        });
        lines.collect()
    }

    fn push(&mut self, text: &str, is_heading: bool) {
        let text = escape::terminal(text);
        self.lines.push(Line { text, is_heading });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_hangs_after_its_label() {
        let mut text = Text::default();
        text.paragraph("Why: ", "één two\x1b three", 16);
        assert_eq!(text.render(false), "Why: één two\\x1B\n     three\n");
    }
}
