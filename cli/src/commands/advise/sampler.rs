//! Decides how much of each table is read. The largest tables come first, and get the most.

use anyhow::{Result, ensure};
use zheap_db::Session;
use zheap_db::survey::{Facts, Index, Surroundings, keys, sample};
use zheap_operate::advice::adoption::GinSample;
use zheap_operate::advice::adoption::sizes::{self, Estimate};

/// The pages of a first sample: of so many tables, of each of those, and of each later one.
const LARGE_TABLES: usize = 100;
const LARGE_SAMPLE: u64 = 300;
const SMALL_SAMPLE: u64 = 30;
/// A sample that is too rough grows up to this, while all tables together have not used the rest.
const MAX_SAMPLE: u64 = 20_000;
const SPARE_PAGES: u64 = 200_000;
const GROWTH: u64 = 4;
/// The server sends the size of each value of a long row, and they are all kept in memory.
const MAX_VALUES: u64 = 2_000_000;

/// Taking values apart costs about as much as building that part of a GIN index. So these are
/// bytes of index: for one, and for all together.
const GIN_SAMPLE_BYTES: u64 = 4 << 20;
const SPARE_GIN_BYTES: u64 = 32 << 20;
/// So many bytes of table and TOAST take as long as one of index.
const TABLE_BYTES_PER_GIN_BYTE: u64 = 16;

pub struct Sampler {
    tables: usize,
    spare_pages: u64,
    spare_gin_bytes: u64,
    maintenance_work_mem: u64,
}

impl Sampler {
    pub fn new(surroundings: &Surroundings) -> Self {
        Self {
            tables: 0,
            spare_pages: SPARE_PAGES,
            spare_gin_bytes: SPARE_GIN_BYTES,
            maintenance_work_mem: surroundings.maintenance_work_mem,
        }
    }

    pub async fn estimate(&mut self, session: &Session, facts: &Facts) -> Result<Estimate> {
        ensure!(
            facts.may_read,
            "permission denied, as it takes SELECT on the table and USAGE on its schema"
        );
        ensure!(!facts.row_security, "row security hides rows from you");
        ensure!(
            facts.has_rows_here,
            "it is unlogged, and a standby lacks its rows"
        );
        let mut estimate = self.rows(session, facts).await?;
        for (place, index) in facts.indexes.iter().enumerate() {
            if let Some(sample) = self.gin(session, facts, index).await? {
                estimate.add_gin(facts, place, &sample);
            }
        }
        Ok(estimate)
    }

    async fn rows(&mut self, session: &Session, facts: &Facts) -> Result<Estimate> {
        let mut pages = match self.tables {
            ..LARGE_TABLES => LARGE_SAMPLE,
            _ => SMALL_SAMPLE,
        };
        self.tables += 1;
        loop {
            // Little more gives exact figures.
            if facts.blocks() <= pages * 3 / 2 {
                pages = facts.blocks();
            }
            let sample = sample::read(session, facts, pages).await?;
            let estimate = sizes::estimate(facts, &sample);
            let long_rows: usize = sample.pages.iter().map(|page| page.long_rows.len()).sum();
            let more = (pages * GROWTH).min(MAX_SAMPLE).min(facts.blocks());
            let is_affordable = more <= self.spare_pages
                && (long_rows * facts.columns.len()) as u64 * GROWTH <= MAX_VALUES;
            if !estimate.is_rough || more <= pages || !is_affordable {
                return Ok(estimate);
            }
            self.spare_pages -= more;
            pages = more;
        }
    }

    /// `None` if it is another kind of index, or would take too long.
    async fn gin(
        &mut self,
        session: &Session,
        facts: &Facts,
        index: &Index,
    ) -> Result<Option<GinSample>> {
        let stored = facts.table_bytes + facts.toast_bytes.unwrap_or(0);
        let whole = index.bytes.max(stored / TABLE_BYTES_PER_GIN_BYTE).max(1);
        let part = whole.min(GIN_SAMPLE_BYTES);
        let pages = (facts.blocks() as f64 * part as f64 / whole as f64) as u64;
        let is_enough = pages >= SMALL_SAMPLE.min(facts.blocks());
        if !index.is_known_gin() || !is_enough || part > self.spare_gin_bytes {
            return Ok(None);
        }
        self.spare_gin_bytes -= part;
        Ok(Some(GinSample {
            keys: keys::of_gin(session, facts, index, pages).await?,
            share: pages.max(1) as f64 / facts.blocks().max(1) as f64,
            memory_bytes: self.maintenance_work_mem,
        }))
    }
}
