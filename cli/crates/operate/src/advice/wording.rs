//! How sentences name sessions, so that all commands do it alike.

use zheap_db::backend::{Backend, PREPARED};
use zheap_db::blocker::{Blocker, Head};
use zheap_db::holder::Holder;
use zheap_db::purge::Cause;
use zheap_db::stats::TableCounters;
use zheap_db::stats::Undo;
use zheap_output::units::age;

const LISTED: usize = 4;

/// Such as "a, b and c". A long list ends in a count.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > LISTED {
        let rest = items.split_off(LISTED - 1);
        items.push(format!("{} others", rest.len()));
    }
    match items.split_last() {
        Some((last, first @ [_, ..])) => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// Such as "pid 7 (report, idle in transaction, 5m)".
pub fn who(name: &str, facts: &[&Option<String>], seconds: Option<f64>) -> String {
    let known = facts.iter().copied().flatten().filter(|f| !f.is_empty());
    let facts: Vec<String> = known.cloned().chain(seconds.map(age)).collect();
    match facts.is_empty() {
        true => name.to_owned(),
        false => format!("{name} ({})", facts.join(", ")),
    }
}

/// With its database, if that is another.
pub fn holder_name(holder: &Holder) -> String {
    match &holder.datname {
        Some(datname) if holder.in_other_database => {
            format!("{} in database {datname}", holder.name())
        }
        _ => holder.name(),
    }
}

pub fn holder(holder: &Holder) -> String {
    let facts = [&holder.application_name, &holder.state];
    who(&holder_name(holder), &facts, holder.held_seconds)
}

pub fn backend(backend: &Backend) -> String {
    let facts = [&backend.application_name, &backend.state];
    who(&backend.ending().name(), &facts, backend.xact_age_seconds)
}

/// Who it is, and what it does to which table.
pub fn blocker(blocker: &Blocker) -> String {
    let facts = [&blocker.application_name, &blocker.state];
    let who = who(&blocker.ending().name(), &facts, blocker.xact_age_seconds);
    let table = &blocker.table.name;
    match blocker.granted || blocker.blocking_pids.is_empty() {
        true => format!("{who} holds an exclusive lock on {table}"),
        false => format!(
            "{who} waits for an exclusive lock on {table}, behind {}",
            queue(&blocker.blocking_pids, &blocker.heads)
        ),
    }
}

/// The others whose locks block the rollback in the same table, if there are any.
pub fn fellow_blockers(blocker: &Blocker, all: &[Blocker]) -> Option<String> {
    let same_table = all.iter().filter(|b| b.table.relid == blocker.table.relid);
    let mut names: Vec<String> = same_table.map(|other| other.ending().name()).collect();
    names.retain(|name| *name != blocker.ending().name());
    let verb = if names.len() == 1 { "does" } else { "do" };
    (!names.is_empty()).then(|| format!("as {verb} {}", list(names)))
}

/// What `pg_blocking_pids` gives, which repeats the leader of parallel workers.
pub fn pids(pids: &[i32]) -> String {
    queue(pids, &[])
}

/// `heads` come first, so that a long list does not cut them off.
fn queue(pids: &[i32], heads: &[Head]) -> String {
    let head = |pid: i32| heads.iter().find(|head| head.pid == pid);
    let mut pids = pids.to_vec();
    pids.sort_unstable_by_key(|pid| (head(*pid).is_none(), *pid));
    pids.dedup();
    list(pids.into_iter().map(|pid| match head(pid) {
        Some(head) => {
            let facts = [&head.application_name, &head.state];
            who(&format!("pid {pid}"), &facts, head.xact_age_seconds)
        }
        None if pid == PREPARED => "a prepared transaction".to_owned(),
        None => format!("pid {pid}"),
    }))
}

/// How to get a higher cap.
pub fn more_room(undo: &Undo) -> &'static str {
    match undo.max_follows_disk {
        true => "add disk space, which the cap follows",
        false => "raise zheap.max_undo_size",
    }
}

/// The index that has moved most of the table's rows, and why.
pub fn moving_index(table: &TableCounters) -> Option<String> {
    let index = table.moving_index.as_deref().unwrap_or("a dropped index");
    Some(match table.moving_index_cause.as_deref()? {
        "unversioned" => format!("{index} cannot follow a row in place"),
        "invalid" => format!("{index} was invalid"),
        "generations" => format!("rows use up their generations in {index}"),
        "rolled back" => format!("changes to {index} were rolled back"),
        cause => format!("{index}: {cause}"),
    })
}

/// Why a table's purge is late.
pub fn purge_cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Lock => "it waits for a lock",
        Cause::Snapshots => "it waits for old snapshots",
        Cause::Process => "no process is free for a purger",
        Cause::Throttle => "the purger is busy, at its throttle's pace",
    }
}
