//! Says on standard error what each host is doing.

use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use zheap_output::{self as output, escape};

#[derive(Default)]
pub struct Progress(MultiProgress);

/// A host's line, which changes on a terminal. Elsewhere, each piece of news is a line.
pub struct Line {
    bar: ProgressBar,
    host: String,
    news: String,
}

impl Progress {
    pub fn line(&self, host: &str) -> Line {
        let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
        let bar = self.0.add(bar);
        bar.enable_steady_tick(Duration::from_secs(1));
        Line {
            bar,
            host: host.to_owned(),
            news: String::new(),
        }
    }
}

impl Line {
    pub fn say(&mut self, news: &str) {
        if self.news != news {
            news.clone_into(&mut self.news);
            self.detail(news);
            if self.bar.is_hidden() {
                self.note(news);
            }
        }
    }

    /// Too small for a log.
    pub fn detail(&self, text: &str) {
        (self.bar).set_message(escape::terminal(&format!("{}: {text}", self.host)));
    }

    /// Stays on a terminal too.
    pub fn note(&self, text: &str) {
        (self.bar).suspend(|| output::complain(&format!("{}: {text}", self.host)));
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
