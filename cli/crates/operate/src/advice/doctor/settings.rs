//! The server's settings, and the kernel's.

use zheap_db::host::{NUMA_BALANCING, Settings, TRANSPARENT_HUGE_PAGES, ZONE_RECLAIM};
use zheap_output::units::bytes;

use super::{Check, Facts, Verdict};

pub fn preload(settings: &Settings) -> Check {
    let not = if settings.is_preloaded { "" } else { "not " };
    Check::new(
        "preload",
        "zheap is loaded",
        format!("zheap is {not}loaded"),
    )
    .unless(
        settings.is_preloaded,
        Verdict::Mismatch,
        "add zheap to shared_preload_libraries, and restart the server",
    )
}

pub fn pending_restart(settings: &Settings) -> Check {
    const NONE: &str = "no setting waits for a restart";

    let found = match &settings.pending_restart[..] {
        [] => return Check::new("pending_restart", NONE, NONE),
        names => format!("changed since the start: {}", names.join(", ")),
    };
    Check::new("pending_restart", NONE, found).is(Verdict::Mismatch, "restart the server")
}

pub fn huge_pages(settings: &Settings, facts: &Facts) -> Check {
    let (segment, pool) = (&facts.host.segment, facts.host.pools.pages());
    let (setting, needed) = (&settings.huge_pages, settings.needed_huge_pages);
    let size = bytes(segment.bytes);
    let check = |expected, found| Check::new("huge_pages", expected, found);
    if segment.is_huge {
        return check(
            "shared memory in huge pages",
            format!("{size} in huge pages"),
        );
    }
    if setting == "off" {
        return check(
            "small pages",
            format!("{size} in small pages, as huge_pages is off"),
        );
    }
    // `try` is the default, so alone it shows no intent.
    let gravity = if pool > 0 {
        Verdict::Mismatch
    } else {
        facts.gravity()
    };
    let found =
        format!("{size} in small pages: huge_pages = {setting} fell back, with {pool} reserved");
    check("shared memory in huge pages", found).is(
        gravity,
        format!(
            "reserve {needed} huge pages for this server, set huge_pages = on, and {}",
            facts.restart()
        ),
    )
}

pub fn kernel(facts: &Facts) -> [Check; 3] {
    let host = &facts.host;
    let check = |name, path, allowed: &[&str], cure: &str| {
        let expected = allowed.join(" or ");
        let Some(text) = host.files.get(path) else {
            return Check::new(name, expected, "not in this kernel");
        };
        // A choice is shown as `always [madvise] never`.
        let value = text.split(['[', ']']).nth(1).unwrap_or(text);
        let cure = format!("{cure}, now and at each boot");
        Check::new(name, expected, value).unless(allowed.contains(&value), facts.gravity(), cure)
    };
    [
        check(
            "transparent_huge_pages",
            TRANSPARENT_HUGE_PAGES,
            &["never", "madvise"],
            &format!("write never to {TRANSPARENT_HUGE_PAGES}"),
        ),
        check(
            "numa_balancing",
            NUMA_BALANCING,
            &["0"],
            "sysctl kernel.numa_balancing=0",
        ),
        check(
            "zone_reclaim",
            ZONE_RECLAIM,
            &["0"],
            "sysctl vm.zone_reclaim_mode=0",
        ),
    ]
}
