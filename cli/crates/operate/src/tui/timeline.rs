//! The points of the charts: minutes from the server's history, and then live samples.

use std::collections::VecDeque;
use std::time::Duration;

use zheap_db::history::{Minute, SECONDS_PER_ROW, minute_number};

use crate::monitor::Sample;

/// More points than the widest chart has columns.
const MAX_POINTS: usize = 1000;

/// One column of the charts. `None` leaves a gap.
#[derive(Default)]
pub struct Point {
    pub retained: Option<u64>,
    pub written: Option<u64>,
    pub discarded: Option<u64>,
    /// How long it covers.
    pub seconds: f64,
    pub is_history: bool,
}

pub struct Timeline {
    /// Oldest first.
    points: VecDeque<Point>,
    /// While paused: the points that the charts catch up with afterwards.
    backlog: Option<VecDeque<Point>>,
    interval: Duration,
}

impl Timeline {
    pub fn new(history: &[Minute], first: &Sample, interval: Duration) -> Self {
        let now = minute_number(first.epoch);
        let minutes_ago = |minute: &Minute| (now - minute.number()).max(0) as usize;
        let count = history.first().map_or(0, |oldest| minutes_ago(oldest) + 1);
        // A minute without a row had no undo.
        let quiet = Minute {
            written_bytes: Some(0),
            discarded_bytes: Some(0),
            peak_retained_bytes: Some(0),
            ..Minute::default()
        };
        let mut points: VecDeque<Point> = (0..count.min(MAX_POINTS))
            .map(|_| Point::of_minute(&quiet))
            .collect();
        for minute in history {
            if let Some(point) = points.iter_mut().nth_back(minutes_ago(minute)) {
                *point = Point::of_minute(minute);
            }
        }
        let mut timeline = Self {
            points,
            backlog: None,
            interval,
        };
        timeline.push(Some(first));
        timeline
    }

    /// `None` for a sample that failed.
    pub fn push(&mut self, sample: Option<&Sample>) {
        let undo = sample.map(|sample| &sample.undo);
        let points = self.backlog.as_mut().unwrap_or(&mut self.points);
        points.push_back(Point {
            retained: undo.and_then(|undo| undo.retained_bytes),
            written: undo.and_then(|undo| undo.written_bytes_per_sec),
            discarded: undo.and_then(|undo| undo.discarded_bytes_per_sec),
            seconds: self.interval.as_secs_f64(),
            is_history: false,
        });
        points.drain(..points.len().saturating_sub(MAX_POINTS));
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Point> {
        self.points.iter().rev()
    }

    pub fn is_paused(&self) -> bool {
        self.backlog.is_some()
    }

    pub fn toggle_pause(&mut self) {
        match self.backlog.take() {
            Some(backlog) => self.points.extend(backlog),
            None => self.backlog = Some(VecDeque::new()),
        }
    }
}

impl Point {
    fn of_minute(minute: &Minute) -> Self {
        let rate = |bytes: Option<u64>| Some((bytes? as f64 / SECONDS_PER_ROW).ceil() as u64);
        Self {
            retained: minute.peak_retained_bytes,
            written: rate(minute.written_bytes),
            discarded: rate(minute.discarded_bytes),
            seconds: SECONDS_PER_ROW,
            is_history: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use zheap_db::stats::Stats;

    #[test]
    fn the_charts_start_with_the_history_and_its_quiet_minutes() {
        let history = [(600.0, 120), (780.0, 600)].map(|(epoch, written_bytes)| Minute {
            epoch,
            written_bytes: Some(written_bytes),
            ..Minute::default()
        });
        let now = Stats {
            epoch: 870.0,
            ..Stats::default()
        };
        let timeline = Timeline::new(&history, &Sample::new(&now, None, false), Duration::ZERO);
        let written: Vec<_> = timeline.newest_first().map(|point| point.written).collect();
        assert_eq!(
            written,
            [None, Some(0), Some(0), Some(10), Some(0), Some(0), Some(2)]
        );
    }
}
