//! What the screen asks of the server, beyond its samples.

use std::ops::RangeInclusive;

use anyhow::Result;
use zheap_db::backend::Backend;
use zheap_db::ending::Ending;
use zheap_db::holder::Holder;
use zheap_db::row::Ctid;
use zheap_db::table::Table;
use zheap_db::{self as db, Session};

use super::detail::Content;
use crate::report::discard::DiscardReport;
use crate::report::heat::{DEPTH, HeatReport, Measure};
use crate::report::page::{Origin, PageReport};
use crate::report::row::RowReport;

#[derive(Clone)]
pub enum Target {
    Heat(Table, RangeInclusive<u32>),
    Page(Table, u32),
    Row(Table, Ctid),
}

pub enum Request {
    Open(Target),
    /// Reads the innermost open target again.
    Reload(Target),
    Measure(Table),
    Discard,
    PlanForcedDiscard,
    Confirmed(Box<Question>),
}

/// What is done only after a yes.
pub enum Question {
    /// With what that would free.
    EndHolder(Holder, String),
    EndSession(Backend),
    ForceDiscard(DiscardReport),
}

pub enum Reply {
    Opened(Target, Content),
    Reloaded(Content),
    Ask(Question),
    Done(String),
}

impl Request {
    pub async fn perform(self, session: &Session) -> Result<Reply> {
        Ok(match self {
            Self::Open(target) => {
                let content = target.read(session).await?;
                Reply::Opened(target, content)
            }
            Self::Reload(target) => Reply::Reloaded(target.read(session).await?),
            Self::Measure(table) => {
                db::stats::sample_fragmentation(session, &table).await?;
                Reply::Done(format!("Measured {}.", table.name))
            }
            Self::Discard => discard(session, plan(session, None).await?, None).await?,
            Self::PlanForcedDiscard => {
                Reply::Ask(Question::ForceDiscard(plan(session, Some(0)).await?))
            }
            Self::Confirmed(question) => match *question {
                Question::ForceDiscard(plan) => discard(session, plan, Some(0)).await?,
                Question::EndHolder(holder, _) => end(session, holder.ending()).await?,
                Question::EndSession(backend) => end(session, backend.ending()).await?,
            },
        })
    }
}

async fn end(session: &Session, ending: Ending) -> Result<Reply> {
    ending.perform(session).await?;
    Ok(Reply::Done(format!("Ended {}.", ending.name())))
}

async fn plan(session: &Session, keep_bytes: Option<u64>) -> Result<DiscardReport> {
    let before = db::undo::before_discard(session, keep_bytes.is_some()).await?;
    Ok(DiscardReport::plan(&before, keep_bytes))
}

async fn discard(session: &Session, mut plan: DiscardReport, keep: Option<u64>) -> Result<Reply> {
    let (freed_bytes, after) = db::undo::discard(session, keep).await?;
    plan.done(freed_bytes, &after);
    Ok(Reply::Done(plan.outcome()))
}

impl Target {
    pub fn table(&self) -> &Table {
        let (Self::Heat(table, _) | Self::Page(table, _) | Self::Row(table, _)) = self;
        table
    }

    /// Its part of the path that the screen shows.
    pub fn label(&self) -> String {
        match self {
            Self::Heat(table, range) if *range == db::heat::WHOLE => table.short_name().to_owned(),
            Self::Heat(_, range) => format!("blocks {}-{}", range.start(), range.end()),
            Self::Page(_, block) => format!("block {block}"),
            Self::Row(_, ctid) => format!("row {ctid}"),
        }
    }

    async fn read(&self, session: &Session) -> Result<Content> {
        let table = self.table().clone();
        Ok(match self {
            Self::Heat(_, range) => Content::Heat(HeatReport {
                heat: db::heat::read(session, &table, range.clone(), DEPTH).await?,
                table,
                measure: Measure::Live,
            }),
            Self::Page(_, block) => {
                let page = db::page::read(session, &table, *block).await?;
                Content::Page(Box::new(PageReport::new(Origin::Table(table), page)))
            }
            Self::Row(_, ctid) => Content::Row(RowReport {
                row: db::row::read(session, &table, *ctid).await?,
                table,
            }),
        })
    }
}
