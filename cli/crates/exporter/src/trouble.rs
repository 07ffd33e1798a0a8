//! A fault that may last, in the log.

use zheap_output as output;

/// Logs changes only, since a fault can last for months of scrapes.
#[derive(Default)]
pub struct Trouble(Option<String>);

impl Trouble {
    pub fn note(&mut self, subject: &str, cause: Option<String>) {
        if self.0 != cause {
            output::complain(&match &cause {
                Some(cause) => format!("cannot read {subject}: {cause}"),
                None => format!("{subject} can be read again"),
            });
            self.0 = cause;
        }
    }
}
