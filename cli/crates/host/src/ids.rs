//! Sets of nodes or CPUs, written as Linux, systemd and numactl do: `0-3,8`.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ids(BTreeSet<u32>);

impl Ids {
    pub fn among(&self, other: &Self) -> Self {
        Self(&self.0 & &other.0)
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    /// Such as "node 1" or "nodes 0-3".
    pub fn named(&self, noun: &str) -> String {
        match self.len() {
            0 => format!("no {noun}"),
            1 => format!("{noun} {self}"),
            _ => format!("{noun}s {self}"),
        }
    }
}

impl Deref for Ids {
    type Target = BTreeSet<u32>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromIterator<u32> for Ids {
    fn from_iter<T: IntoIterator<Item = u32>>(ids: T) -> Self {
        Self(ids.into_iter().collect())
    }
}

impl FromStr for Ids {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let number = |text: &str| text.parse::<u16>().map(u32::from).map_err(drop);
        let mut ids = BTreeSet::new();
        for range in text.split([',', ' ']).filter(|range| !range.is_empty()) {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let range = number(first)?..=number(last)?;
            if range.is_empty() {
                return Err(());
            }
            ids.extend(range);
        }
        Ok(Self(ids))
    }
}

impl fmt::Display for Ids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids: Vec<u32> = self.iter().copied().collect();
        let ranges = ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&ranges.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_with_either_separator_and_written_in_ranges() {
        for (text, canonical) in [("", ""), ("8, 0,1,2", "0-2,8"), ("0-1 4 5-6", "0-1,4-6")] {
            assert_eq!(text.parse::<Ids>().unwrap().to_string(), canonical);
        }
        for text in ["3-1", "-1", "1-", "0-99999999", "one"] {
            assert_eq!(text.parse::<Ids>(), Err(()), "{text}");
        }
    }
}
