//! The work that each engine leaves for later: rollback and discard, and VACUUM or purge.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::session::Session;

/// A snapshot that is not ours, such as ANALYZE's, keeps work from one attempt. One that lasts
/// would keep it from any number.
const ATTEMPTS: usize = 3;
const PAUSE: Duration = Duration::from_millis(200);

const PURGE_HAS_WORK: &str = "
    SELECT to_json(EXISTS (SELECT FROM zheap.stat_purge
                           WHERE schemaname = current_schema() AND backlog_pages > 0))";

/// Keeps purge and autovacuum away from a side's tables, with the lock that both need.
///
/// It changes no setting of the server, and has neither a snapshot nor an xid.
pub struct Deferral(Session);

impl Deferral {
    pub async fn begin(session: Session) -> Result<Self> {
        if let Some(tables) = tables(&session, "{r}").await? {
            session
                .execute(&format!(
                    "BEGIN ISOLATION LEVEL READ COMMITTED;
                     LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE"
                ))
                .await?;
        }
        Ok(Self(session))
    }

    pub async fn end(self) -> Result<()> {
        self.0.execute("ROLLBACK").await
    }

    /// Ends once `vacuum` has queued for the lock, so that the purger cannot slip in before it.
    async fn hand_over(self, vacuum: impl Future<Output = Result<()>>) -> Result<()> {
        const IS_AWAITED: &str = "
            SELECT to_json(EXISTS (SELECT FROM pg_locks
                                   WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))))";
        let awaited = async {
            while !self.0.json::<bool>(IS_AWAITED).await? {}
            anyhow::Ok(())
        };
        let mut vacuum = pin!(vacuum);
        tokio::select! {
            biased;
            result = &mut vacuum => return result.and(self.end().await),
            result = awaited => result?,
        }
        self.end().await?;
        vacuum.await
    }
}

/// Leaves no page for purge, which would else come to it in a later step or the other side's run.
/// Returns the seconds of work.
pub async fn run(session: &Session, vacuum: &str, mut deferral: Option<Deferral>) -> Result<f64> {
    let mut work = Duration::ZERO;
    for attempt in 1..=ATTEMPTS {
        let start = Instant::now();
        session.execute("SELECT zheap.discard_undo()").await?;
        let tables = tables(session, "{r,m}").await?;
        if let Some(tables) = tables {
            let statement = format!("{vacuum} {tables}");
            let vacuuming = session.execute(&statement);
            match deferral.take() {
                Some(deferral) => deferral.hand_over(vacuuming).await?,
                None => vacuuming.await?,
            }
        }
        work += start.elapsed();
        if attempt == ATTEMPTS || !session.json::<bool>(PURGE_HAS_WORK).await? {
            break;
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(work.as_secs_f64())
}

/// The side's relations of these kinds, as a list for SQL.
async fn tables(session: &Session, kinds: &str) -> Result<Option<String>> {
    let sql = format!(
        "SELECT to_json(string_agg(oid::regclass::text, ', ')) FROM pg_class
         WHERE relnamespace = current_schema()::regnamespace AND relkind = ANY ('{kinds}')"
    );
    session.json(&sql).await
}
