//! The results that have come back. Each is saved at once, whatever becomes of the other hosts.

use std::cell::RefCell;
use std::path::Path;

use anyhow::{Result, ensure};
use zheap_output as output;

use super::job::Job;
use crate::options::Run;
use crate::result::Document;
use crate::run::Journal;
use crate::scenario::digest;

pub struct Collected<'a> {
    job: &'a Job,
    /// In the inventory's order.
    labels: Vec<String>,
    documents: RefCell<Vec<Document>>,
    journal: Journal,
}

impl<'a> Collected<'a> {
    /// With what an earlier attempt collected.
    pub fn open(job: &'a Job, inventory: &Path, hosts: &[String], args: &Run) -> Result<Self> {
        let journal = match &args.output {
            Some(path) => Journal::output(path)?,
            None => Journal::private(&digest(&(&job.name, inventory.to_string_lossy()))),
        };
        let mut earlier = match args.fresh {
            true => Vec::new(),
            false => journal.read(Document::read_all)?.unwrap_or_default(),
        };
        let labels: Vec<String> = hosts.iter().map(|host| job.label(host)).collect();
        let path = journal
            .path()
            .unwrap_or(Path::new(""))
            .display()
            .to_string();
        let advice = "give another --output, or replace them with --fresh";
        if args.output.is_none() {
            // A host may have been taken out of the inventory.
            earlier.retain(|document| labels.contains(&document.label));
        }
        ensure!(
            (earlier.iter()).all(|d| labels.contains(&d.label) && job.produced(d)),
            "{path} holds results of another suite or host: {advice}"
        );
        let complete = earlier.iter().filter(|d| d.is_complete).count();
        ensure!(
            args.output.is_none() || complete < hosts.len(),
            "{path} holds finished results: {advice}"
        );
        if complete > 0 {
            output::complain(&format!(
                "keeping the results of {complete} of {} hosts in {path}; --fresh starts over",
                hosts.len()
            ));
        }
        // A file that cannot be written must show now, not hours later.
        journal.save(&earlier)?;
        Ok(Self {
            job,
            labels,
            documents: RefCell::new(earlier),
            journal,
        })
    }

    pub fn add(&self, document: Document) -> Result<()> {
        let mut documents = self.documents.borrow_mut();
        documents.retain(|other| other.label != document.label);
        documents.push(document);
        documents.sort_by_key(|d| self.labels.iter().position(|label| *label == d.label));
        self.journal.save(&*documents)
    }

    pub fn is_complete(&self, host: &str) -> bool {
        let label = self.job.label(host);
        (self.documents.borrow().iter()).any(|d| d.label == label && d.is_complete)
    }

    pub fn faults(&self) -> Vec<String> {
        let documents = self.documents.borrow();
        documents.iter().flat_map(|d| self.job.faults(d)).collect()
    }

    pub fn take(&self) -> Vec<Document> {
        self.documents.take()
    }

    pub fn finish(&self, documents: &[Document]) -> Result<()> {
        self.journal.finish(&documents)
    }
}
