//! The tabs, and which of a sample's entries they list: order, filter and cursor.

use zheap_db::backend::Backend;
use zheap_db::holder::Holder;

use crate::monitor::{Order, Sample, SessionOrder, TableActivity};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Undo,
    Holders,
    Tables,
    Slots,
    Fragmentation,
    Sessions,
    Purge,
}

impl Tab {
    /// Whether its cursor moves among tables.
    pub fn lists_tables(self) -> bool {
        !matches!(self, Self::Holders | Self::Sessions)
    }
}

pub const TABS: [(Tab, &str); 7] = [
    (Tab::Undo, "Undo"),
    (Tab::Holders, "Holders"),
    (Tab::Tables, "Tables"),
    (Tab::Slots, "Slots"),
    (Tab::Fragmentation, "Fragmentation"),
    (Tab::Sessions, "Sessions"),
    (Tab::Purge, "Purge"),
];

/// The largest comes first.
type HolderWeight = fn(&Holder) -> (f64, Option<u64>);

const HOLDER_ORDERS: [(&str, HolderWeight); 2] = [
    ("frees", |h| {
        (h.freeable_bytes.unwrap_or(0) as f64, h.held_bytes)
    }),
    ("age", |h| (h.held_seconds.unwrap_or(0.0), h.held_bytes)),
];

const SESSION_ORDERS: [(&str, SessionOrder); 4] = [
    ("waits", SessionOrder::Waits),
    ("wrote", SessionOrder::TransactionUndo),
    ("in all", SessionOrder::SessionUndo),
    ("age", SessionOrder::Age),
];

fn table_orders(tab: Tab) -> &'static [(&'static str, Order)] {
    const ACTIVITY: (&str, Order) = ("activity", Order::Activity);
    const SIZE: (&str, Order) = ("size", Order::Size);
    const MOVES: (&str, Order) = ("moves", Order::Moves);
    const OVERFLOW: (&str, Order) = ("overflow", Order::Overflow);
    const NAME: (&str, Order) = ("name", Order::Name);
    match tab {
        Tab::Undo | Tab::Holders | Tab::Sessions => {
            &[ACTIVITY, ("retained", Order::Retained), NAME]
        }
        Tab::Tables => &[ACTIVITY, SIZE, MOVES, OVERFLOW, NAME],
        Tab::Slots => &[OVERFLOW, ("writers", Order::Writers), ACTIVITY, NAME],
        Tab::Fragmentation => &[
            MOVES,
            ("dead", Order::DeadSpace),
            ("free", Order::FreeSpace),
            SIZE,
            NAME,
        ],
        Tab::Purge => &[
            ("late", Order::PurgeTrouble),
            ("backlog", Order::Backlog),
            ("purged", Order::Purged),
            NAME,
        ],
    }
}

#[derive(Default)]
pub struct Listing {
    pub tab: Tab,
    pub filter: String,
    /// For each tab, how often its order was changed.
    turns: [usize; TABS.len()],
    /// A cursor that was moved stays with its entry as the order changes. Otherwise it is on top.
    holder: Option<String>,
    session: Option<i32>,
    table: Option<u32>,
}

impl Listing {
    pub fn order_name(&self) -> &'static str {
        match self.tab {
            Tab::Holders => self.holder_order().0,
            Tab::Sessions => self.session_order().0,
            _ => self.table_order().0,
        }
    }

    pub fn next_order(&mut self) {
        self.turns[self.tab as usize] += 1;
        (self.holder, self.session, self.table) = (None, None, None);
    }

    pub fn sort(&self, sample: &mut Sample) {
        sample.sort_tables(self.table_order().1);
        sample.sort_sessions(self.session_order().1);
        let weight = self.holder_order().1;
        sample.holders.sort_by(|a, b| {
            let (a, b) = (weight(a), weight(b));
            b.0.total_cmp(&a.0).then(b.1.cmp(&a.1))
        });
    }

    /// The filter applies to the list that has the cursor.
    pub fn holders<'a>(&self, sample: &'a Sample) -> Vec<&'a Holder> {
        let matches = |holder: &&Holder| {
            let name = Some(holder.name());
            let Holder {
                application_name,
                usename,
                datname,
                state,
                query,
                ..
            } = holder;
            let texts = [&name, application_name, usename, datname, state, query];
            self.tab != Tab::Holders || texts.into_iter().flatten().any(|text| self.matches(text))
        };
        sample.holders.iter().filter(matches).collect()
    }

    pub fn sessions<'a>(&self, sample: &'a Sample) -> Vec<&'a Backend> {
        let matches = |s: &&Backend| {
            let pid = Some(s.pid.to_string());
            let texts = [
                &pid,
                &s.application_name,
                &s.usename,
                &s.state,
                &s.wait_event,
                &s.query,
            ];
            texts.into_iter().flatten().any(|text| self.matches(text))
        };
        sample.sessions.iter().filter(matches).collect()
    }

    pub fn tables<'a>(&self, sample: &'a Sample) -> Vec<&'a TableActivity> {
        let tables = sample.tables.iter();
        tables.filter(|t| self.matches(&t.totals.name)).collect()
    }

    pub fn holder_cursor(&self, holders: &[&Holder]) -> usize {
        let is_chosen =
            |holder: &&Holder| self.tab == Tab::Holders && Some(holder.name()) == self.holder;
        holders.iter().position(is_chosen).unwrap_or(0)
    }

    pub fn session_cursor(&self, sessions: &[&Backend]) -> usize {
        let is_chosen = |session: &&Backend| Some(session.pid) == self.session;
        sessions.iter().position(is_chosen).unwrap_or(0)
    }

    pub fn table_cursor(&self, tables: &[&TableActivity]) -> usize {
        let is_chosen = |table: &&TableActivity| Some(table.totals.relid) == self.table;
        tables.iter().position(is_chosen).unwrap_or(0)
    }

    pub fn selected_holder<'a>(&self, sample: &'a Sample) -> Option<&'a Holder> {
        let holders = self.holders(sample);
        holders.get(self.holder_cursor(&holders)).copied()
    }

    pub fn selected_session<'a>(&self, sample: &'a Sample) -> Option<&'a Backend> {
        let sessions = self.sessions(sample);
        sessions.get(self.session_cursor(&sessions)).copied()
    }

    pub fn selected_table<'a>(&self, sample: &'a Sample) -> Option<&'a TableActivity> {
        let tables = self.tables(sample);
        tables.get(self.table_cursor(&tables)).copied()
    }

    pub fn move_cursor(&mut self, sample: &Sample, by: isize) {
        if self.tab == Tab::Holders {
            let holders = self.holders(sample);
            let to = moved(self.holder_cursor(&holders), by, holders.len());
            self.holder = holders.get(to).map(|holder| holder.name());
        } else if self.tab == Tab::Sessions {
            let sessions = self.sessions(sample);
            let to = moved(self.session_cursor(&sessions), by, sessions.len());
            self.session = sessions.get(to).map(|session| session.pid);
        } else {
            let tables = self.tables(sample);
            let to = moved(self.table_cursor(&tables), by, tables.len());
            self.table = tables.get(to).map(|table| table.totals.relid);
        }
    }

    fn matches(&self, text: &str) -> bool {
        self.filter.is_empty() || text.to_lowercase().contains(&self.filter.to_lowercase())
    }

    fn table_order(&self) -> (&'static str, Order) {
        let orders = table_orders(self.tab);
        orders[self.turns[self.tab as usize] % orders.len()]
    }

    fn session_order(&self) -> (&'static str, SessionOrder) {
        SESSION_ORDERS[self.turns[Tab::Sessions as usize] % SESSION_ORDERS.len()]
    }

    fn holder_order(&self) -> (&'static str, HolderWeight) {
        HOLDER_ORDERS[self.turns[Tab::Holders as usize] % HOLDER_ORDERS.len()]
    }
}

/// A cursor among `count` entries.
pub fn moved(cursor: usize, by: isize, count: usize) -> usize {
    cursor
        .saturating_add_signed(by)
        .min(count.saturating_sub(1))
}
