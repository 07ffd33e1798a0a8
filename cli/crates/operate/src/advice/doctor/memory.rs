//! Whether shared memory is where the policy wants it.
//!
//! A policy proves nothing: when a node is short, an interleave takes the pages from another, in
//! silence. And a page gets its node only when first touched, so a spill may be still to come.

use zheap_db::host::Host;
use zheap_host::Ids;
use zheap_output::units::bytes;

use super::{Check, Facts, Mask, Mode, Policy, Service, Verdict};

/// A node may be off its share by one part in this many.
const TOLERANCE: u64 = 50;

/// With fewer pages in sight on each node, an uneven count may be chance.
const MIN_SEEN: u64 = 4;

/// What is known of the shared memory's pages.
pub struct Placement<'a> {
    host: &'a Host,
    pub page_bytes: u64,
    pages: u64,
    /// The huge pages that other programs have taken.
    foreign: u64,
}

impl<'a> Placement<'a> {
    pub fn of(host: &'a Host) -> Option<Self> {
        let page_bytes = host.view.as_ref()?.page_bytes?;
        let pages = host.segment.bytes / page_bytes;
        Some(Self {
            host,
            page_bytes,
            pages,
            foreign: host.pools.taken().saturating_sub(pages),
        })
    }

    /// Whether `on` counts every page that was touched. Otherwise it is a lower bound.
    pub fn is_exact(&self) -> bool {
        self.host.segment.is_huge && self.foreign == 0
    }

    pub fn on(&self, node: u32) -> u64 {
        if self.is_exact() {
            return self.host.pools.of(node).used();
        }
        self.host.seen_pages.get(&node).copied().unwrap_or(0)
    }

    fn on_all(&self, nodes: &Ids) -> u64 {
        nodes.iter().map(|&node| self.on(node)).sum()
    }

    /// The most pages that a node could ever give.
    fn room(&self, node: u32) -> u64 {
        if self.host.segment.is_huge {
            return self.host.pools.of(node).pages;
        }
        let node = self.host.nodes.iter().find(|other| other.id == node);
        node.and_then(|node| node.memory_bytes).unwrap_or(0) / self.page_bytes
    }

    fn nodes_where(&self, test: impl Fn(u32) -> bool) -> Ids {
        let ids = self.host.nodes.iter().map(|node| node.id);
        ids.filter(|&node| test(node)).collect()
    }

    fn size(&self, pages: u64) -> String {
        bytes(pages * self.page_bytes)
    }

    /// Such as "4.0MB on node 0, 0B on node 1".
    fn list(&self, nodes: &Ids, pages: impl Fn(u32) -> u64) -> String {
        let each = nodes
            .iter()
            .map(|&node| format!("{} on node {node}", self.size(pages(node))));
        each.collect::<Vec<_>>().join(", ")
    }

    /// What is wrong with an interleave over `nodes`, apart from pages on other nodes.
    fn uneven(&self, nodes: &Ids) -> Option<String> {
        let count = nodes.len() as u64;
        let (least, most) = (self.pages / count, self.pages.div_ceil(count));
        let slack = least / TOLERANCE;
        let over = self.nodes_where(|node| self.on(node) > most + slack);
        if !over.is_empty() {
            return Some(format!(
                "it spilled: {}",
                self.list(nodes, |node| self.on(node))
            ));
        }
        let short = self
            .nodes_where(|node| self.room(node) + slack < least)
            .among(nodes);
        if !short.is_empty() {
            let room = self.list(&short, |node| self.room(node));
            return Some(format!(
                "it spills as it fills: there is room for only {room}"
            ));
        }
        // Beside other programs' pages, the sign is an empty pool that gave us too few.
        let mean = self.on_all(nodes) / count;
        let is_starved = |node| self.host.pools.of(node).free == 0 && self.on(node) < mean / 2;
        let starved = self.nodes_where(is_starved).among(nodes);
        (self.host.segment.is_huge && mean >= MIN_SEEN && !starved.is_empty()).then(|| {
            format!(
                "it spilled, as other programs took the huge pages of {}: at least {}",
                starved.named("node"),
                self.list(nodes, |node| self.on(node))
            )
        })
    }

    fn fault(&self, mode: Mode, nodes: &Ids) -> Option<String> {
        let astray = self.nodes_where(|node| self.on(node) > 0).without(nodes);
        if self.on_all(&astray) > self.pages / nodes.len() as u64 / TOLERANCE {
            return Some(format!(
                "some is elsewhere: {}",
                self.list(&astray, |node| self.on(node))
            ));
        }
        if mode == Mode::Interleave {
            return self.uneven(nodes);
        }
        let room: u64 = nodes.iter().map(|&node| self.room(node)).sum();
        (room < self.pages).then(|| format!("there is room for only {}", self.size(room)))
    }
}

fn describe(mode: &str, nodes: &Ids) -> String {
    if nodes.is_empty() {
        return mode.to_owned();
    }
    format!("{mode} on {}", nodes.named("node"))
}

/// Nodes that were asked for, and can give nothing.
fn useless_nodes(policy: &Policy, host: &Host) -> Ids {
    let Mask::Only(asked) = &policy.mask else {
        return Ids::default();
    };
    // systemd spells `all` as every number up to the last node's.
    let last = host.nodes.last().map_or(0, |node| node.id);
    if *asked == (0..=last).collect() {
        return Ids::default();
    }
    asked.without(&policy.nodes(host))
}

pub fn policy(facts: &Facts) -> Check {
    let host = &facts.host;
    let check = |expected: &str, found: &str| Check::new("memory_policy", expected, found);
    let found = match &host.view {
        Some(view) => describe(&view.mode, &view.nodes),
        None => "a kernel without NUMA".to_owned(),
    };
    let Some(policy) = &facts.policy else {
        if host.nodes.len() <= 1 {
            return check("any, with one node", &found);
        }
        let why = match facts.service {
            Service::Unknown(_) => "the intent is unknown",
            _ => "neither an interleave nor a binding was asked for",
        };
        let found = format!("{found}; {why}, so the place of memory is not checked");
        return check("interleave or bind, with several nodes", &found).is(
            Verdict::Note,
            "set NUMAPolicy and NUMAMask in the server's unit, or give --interleave or --bind",
        );
    };
    let (mode, nodes) = (policy.mode.name(), policy.nodes(host));
    let useless = useless_nodes(policy, host);
    if !useless.is_empty() {
        let asked = nodes.iter().chain(useless.iter()).copied().collect();
        let found = format!(
            "{found}; this host has no memory on {}",
            useless.named("node")
        );
        return check(&describe(mode, &asked), &found)
            .is(Verdict::Mismatch, "ask only for nodes that have memory");
    }
    let is_right = host
        .view
        .as_ref()
        .is_some_and(|view| view.mode == mode && view.nodes == nodes);
    check(&describe(mode, &nodes), &found).unless(
        is_right,
        Verdict::Mismatch,
        format!(
            "with NUMAPolicy={mode} and NUMAMask={nodes} in the server's unit, {}",
            facts.restart()
        ),
    )
}

/// `None` if nothing was asked for, or `policy` has said why nothing can be known.
pub fn placement(facts: &Facts) -> Option<Check> {
    let (policy, host) = (facts.policy.as_ref()?, &facts.host);
    let nodes = Some(policy.nodes(host)).filter(|nodes| !nodes.is_empty())?;
    let placement = Placement::of(host)?;
    let (pages, named) = (placement.pages, nodes.named("node"));
    let (share, whereabouts) = match policy.mode {
        Mode::Interleave if nodes.len() > 1 => (
            pages.div_ceil(nodes.len() as u64),
            format!("on each of {named}"),
        ),
        _ => (pages, format!("on {named}")),
    };
    let expected = format!("{} {whereabouts}", placement.size(share));
    let check = |found| Check::new("placement", expected, found);

    if let Some(fault) = placement.fault(policy.mode, &nodes) {
        let room = if host.segment.is_huge {
            format!("reserve {share} huge pages {whereabouts} for this server")
        } else {
            format!("leave {} free {whereabouts}", placement.size(share))
        };
        return Some(check(fault).is(
            Verdict::Mismatch,
            format!("{room}, and {}", facts.restart()),
        ));
    }
    let seen = format!(
        "{} of {}",
        placement.size(placement.on_all(&nodes)),
        placement.size(pages)
    );
    if placement.is_exact() {
        return Some(check(format!(
            "{seen} touched so far, and the rest has room"
        )));
    }
    let found = format!("nothing amiss in the {seen} that can be seen");
    // The kernel enforces a binding.
    if policy.mode == Mode::Bind || nodes.len() == host.nodes.len() && nodes.len() == 1 {
        return Some(check(found));
    }
    if !host.segment.is_huge {
        let found = format!("{found}; with small pages a spill of the rest cannot be ruled out");
        return Some(check(found).is(Verdict::Note, "use huge pages, which are counted by node"));
    }
    let foreign = placement.foreign;
    let is_safe = nodes
        .iter()
        .all(|&node| placement.room(node) >= share + foreign);
    if is_safe {
        return Some(check(format!("{found}, and the rest has room")));
    }
    let found = format!("{found}; other programs have {foreign} huge pages, on unknown nodes");
    let cure = format!("see that they leave this server {share} {whereabouts}");
    Some(check(found).is(Verdict::Note, cure))
}
