//! The processor time of all the server's processes. The server reads it from Linux's `/proc`, so
//! it is right for a remote one too.

use anyhow::{Context, Result, anyhow};

use super::session::Session;

/// `USER_HZ`, which is part of Linux's interface and does not follow the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;
/// A reading is repeated if a process ends during it, as pgbench's do after a run.
const ATTEMPTS: usize = 20;

/// The line of `/proc/PID/stat`.
struct Stat {
    pid: u32,
    parent: u32,
    /// Its parent is collecting it, and may or may not have its time yet.
    is_vanishing: bool,
    /// Its own, and those of the children that it has collected.
    ticks: u64,
    /// Page faults of those children. Unlike their ticks, this grows with every child.
    collected_faults: u64,
}

impl Stat {
    fn parse(line: &str) -> Option<Self> {
        // Field 2 is the program's name, which may hold anything.
        let (start, rest) = line.rsplit_once(") ")?;
        let from_third: Vec<&str> = rest.split(' ').collect();
        let field = |number: usize| from_third.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            pid: start.split_once(' ')?.0.parse().ok()?,
            parent: field(4)?.try_into().ok()?,
            is_vanishing: from_third[0] == "X",
            ticks: (14..=17).map(field).sum::<Option<u64>>()?,
            collected_faults: field(11)?,
        })
    }
}

/// Seconds since the server started, without those of `session`, which only watches.
///
/// When a process ends, the kernel adds its time to the postmaster's. So sessions and workers
/// count even if they come and go between two readings.
pub async fn read(session: &Session) -> Result<f64> {
    let watcher = one(session, "self").await?;
    let mut result = attempt(session, &watcher).await;
    for _ in 1..ATTEMPTS {
        if result.is_ok() {
            break;
        }
        result = attempt(session, &watcher).await;
    }
    result
}

async fn attempt(session: &Session, watcher: &Stat) -> Result<f64> {
    const EVERY_PID: &str = "SELECT pid FROM pg_ls_dir('/proc') pid WHERE pid ~ '^[0-9]+$'";
    let postmaster = watcher.parent.to_string();
    let before = one(session, &postmaster).await?;
    let mut children = stats(session, EVERY_PID).await?;
    children.retain(|stat| stat.parent == before.pid && stat.pid != watcher.pid);
    let after = one(session, &postmaster).await?;
    let is_steady = before.collected_faults == after.collected_faults
        && !children.iter().any(|child| child.is_vanishing);
    let ticks = after.ticks + children.iter().map(|child| child.ticks).sum::<u64>();
    is_steady
        .then_some(ticks as f64 / TICKS_PER_SECOND)
        .ok_or_else(|| anyhow!("the server's processes end faster than they can be counted"))
}

async fn one(session: &Session, pid: &str) -> Result<Stat> {
    let found = stats(session, &format!("SELECT '{pid}'")).await?.pop();
    found.with_context(|| format!("the server's host has no /proc/{pid}/stat, as Linux has"))
}

/// Of the processes that the query `pids` names, and that still exist.
async fn stats(session: &Session, pids: &str) -> Result<Vec<Stat>> {
    // As bytes, since another program's name need not be in the server's encoding.
    let sql = format!(
        "SELECT encode(pg_read_binary_file('/proc/' || pid || '/stat', 0, 4096, true), 'escape')
         FROM ({pids}) AS wanted (pid)"
    );
    let lines = session.column(&sql).await?.into_iter().flatten();
    Ok(lines.filter_map(|line| Stat::parse(&line)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_the_fields_after_it() {
        let stat = Stat::parse("71 (a) X 9 (b) S 7 71 71 0 -1 64 500 600 0 0 1 20 300 4000 20 0");
        let stat = stat.unwrap();
        assert_eq!((stat.pid, stat.parent, stat.is_vanishing), (71, 7, false));
        assert_eq!((stat.ticks, stat.collected_faults), (4321, 600));
        assert!(Stat::parse("71 (a) S 7 71").is_none());
    }
}
