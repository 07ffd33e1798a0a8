//! Makes the driver's errors readable. On their own they say only "db error".

use std::error::Error;

/// The cause of `error` on one line, with the server's detail and hint.
pub fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(db) = error.as_db_error() {
        let extra: Vec<&str> = db.detail().into_iter().chain(db.hint()).collect();
        return if extra.is_empty() {
            db.message().to_owned()
        } else {
            format!("{} ({})", db.message(), extra.join(" "))
        };
    }
    match error.source() {
        Some(cause) => cause.to_string(),
        None if error.is_closed() => "the server closed the connection".to_owned(),
        None => error.to_string(),
    }
}
