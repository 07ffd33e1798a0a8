//! Who is at the head of each queue for locks.

use std::collections::{HashMap, HashSet};

use zheap_db::backend::Backend;

use super::wording;

/// Fills in `blocked_sessions`.
pub fn count_blocked(sessions: &mut [Backend]) {
    let mut waiters: HashMap<i32, Vec<i32>> = HashMap::new();
    for session in &*sessions {
        for blocker in &session.blocking_pids {
            waiters.entry(*blocker).or_default().push(session.pid);
        }
    }
    for session in sessions {
        // Until the server finds a deadlock, the waits form a circle.
        let (mut seen, mut next) = (HashSet::from([session.pid]), vec![session.pid]);
        while let Some(pid) = next.pop() {
            let behind = waiters.get(&pid).into_iter().flatten();
            next.extend(behind.filter(|waiter| seen.insert(**waiter)));
        }
        session.blocked_sessions = seen.len() - 1;
    }
}

/// One sentence on the longest queue, if anybody waits for a lock.
pub fn summary(sessions: &[Backend]) -> Option<String> {
    let (waiting, running): (Vec<&Backend>, Vec<&Backend>) =
        (sessions.iter()).partition(|session| !session.blocking_pids.is_empty());
    let front = waiting.iter().max_by_key(|s| s.blocked_sessions)?;
    let head = running.iter().max_by_key(|s| s.blocked_sessions);
    let (blocked, culprit) = match head.filter(|h| h.blocked_sessions > front.blocked_sessions) {
        Some(head) => (head.blocked_sessions, wording::backend(head)),
        // It waits for something that is no session of this database, or in a deadlock.
        None => (
            front.blocked_sessions + 1,
            wording::pids(&front.blocking_pids),
        ),
    };
    Some(match waiting.len() {
        all if all == blocked => format!("lock waits: {all} behind {culprit}"),
        all => format!("lock waits: {blocked} of {all} behind {culprit}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summed_up(waits: &[(i32, &[i32])]) -> Option<String> {
        let backend = |(pid, blockers): &(i32, &[i32])| Backend {
            pid: *pid,
            blocking_pids: blockers.to_vec(),
            ..Backend::default()
        };
        let mut sessions: Vec<Backend> = waits.iter().map(backend).collect();
        count_blocked(&mut sessions);
        summary(&sessions)
    }

    #[test]
    fn the_head_of_the_longest_queue_is_named() {
        assert_eq!(summed_up(&[(1, &[])]), None);
        assert_eq!(
            summed_up(&[(1, &[]), (2, &[1]), (3, &[2, 1]), (4, &[]), (5, &[4])]).unwrap(),
            "lock waits: 2 of 3 behind pid 1"
        );
        assert_eq!(
            summed_up(&[(1, &[]), (2, &[0]), (3, &[2])]).unwrap(),
            "lock waits: 2 behind a prepared transaction"
        );
        assert_eq!(
            summed_up(&[(1, &[2]), (2, &[1])]).unwrap(),
            "lock waits: 2 behind pid 1"
        );
    }
}
