//! Damages pages at random, and decodes and shows them. Nothing may panic.
//!
//! `FUZZ_SECONDS` and `FUZZ_SEED` in the environment make it a long run.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use zheap_output::{escape, json};
use zheap_page::{self as page, Attribute, BLOCK_SIZE, Checksums, TYPE_NAMES, Trailer};

use super::Report;
use super::page::{Origin, PageReport};

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ z >> 31) % limit as u64) as usize
    }

    /// Often one of those that sit on a boundary.
    fn byte(&mut self) -> u8 {
        let any = self.below(256) as u8;
        [0, 1, 0x7f, 0x80, 0xff, any, any, any][self.below(8)]
    }
}

fn random_columns(random: &mut Random) -> Vec<Attribute> {
    let types: Vec<&str> = TYPE_NAMES.split(',').collect();
    let attnums = 1..=1 + random.below(10) as i16;
    let columns = attnums.map(|n| page::attribute_of_type(n, types[random.below(types.len())]));
    columns.map(Option::unwrap).collect()
}

/// The info word's bits but those of NULLs and external values, and the bytes after the values.
fn random_trailer(random: &mut Random, count: u16, format: u8) -> (u16, Vec<u8>, Trailer) {
    let (mut info, mut bytes, mut trailer) = (count, Vec::new(), Trailer::default());
    let mut add = |random: &mut Random, last: usize| {
        let (column, number) = (random.below(count.into()) + 1, random.below(last) + 1);
        trailer.generation_attnums.insert(0, column as i16);
        trailer.generations.insert(0, number as u16);
        (column as u16, number as u16)
    };
    if format == 1 {
        return (info, bytes, trailer);
    }
    if random.below(3) == 0 {
        let (column, number) = add(random, 8);
        let (low, high) = ((number - 1) % 2, (number - 1) / 2);
        info = 0x8000 | high << 13 | low << 10 | (column - 1) << 5 | (count - 1);
        return (info, bytes, trailer);
    }
    let xmin = (random.below(2) == 0).then(|| random.below(1 << 32) as u32);
    if let Some(xmin) = xmin {
        info |= 0x4000;
        bytes.extend(xmin.to_ne_bytes());
    }
    for i in 0..[0, 1, 2, 16][random.below(4)] {
        let (column, number) = add(random, 63);
        info |= 0x2000;
        bytes.extend((u16::from(i > 0) << 15 | number << 9 | column).to_ne_bytes());
    }
    trailer.stored_xmin = xmin;
    (info, bytes, trailer)
}

fn random_row(random: &mut Random, columns: &[Attribute], format: u8) -> (Vec<u8>, Trailer) {
    let slack = [0, 0, 5][random.below(3)];
    let nulls = [0, random.below(1 << columns.len())][random.below(2)] as u16;
    let state = if slack > 0 { 0x2000_u16 } else { 0 };
    let state = state | [0, 0x8000, 0xc000][random.below(if format == 1 { 1 } else { 3 })];
    let (info, tail, trailer) = random_trailer(random, columns.len() as u16, format);
    let info = info | if nulls != 0 { 0x800 } else { 0 };
    let mut row = [state.to_ne_bytes(), info.to_ne_bytes()].concat();
    if nulls != 0 {
        row.extend(&(!nulls).to_le_bytes()[..columns.len().div_ceil(8)]);
    }
    for (_, column) in (columns.iter().enumerate()).filter(|(i, _)| nulls >> i & 1 == 0) {
        let length = usize::try_from(column.attlen).unwrap_or_else(|_| {
            let length = random.below(20);
            row.push((2 * length + 3) as u8);
            length
        });
        row.extend((0..length).map(|_| random.byte()));
    }
    row.extend(tail);
    row.extend(vec![slack; slack.into()]);
    (row, trailer)
}

fn sound_page(
    random: &mut Random,
    columns: &[Attribute],
) -> ([u8; BLOCK_SIZE], usize, usize, Vec<Trailer>) {
    let (format, mut trailers) = (1 + random.below(2) as u8, Vec::new());
    let mut bytes = [0; BLOCK_SIZE];
    let mut put = |at: usize, data: &[u8]| bytes[at..at + data.len()].copy_from_slice(data);
    let special = BLOCK_SIZE - 24 - 16 * (1 + random.below(8));
    let (mut lower, mut upper) = (24, special);
    for _ in 0..random.below(12) {
        let (row, trailer) = random_row(random, columns, format);
        trailers.push(trailer);
        upper -= row.len();
        put(upper, &row);
        put(
            lower,
            &((upper | 1 << 15 | row.len() << 17) as u32).to_ne_bytes(),
        );
        lower += 4;
    }
    for (at, value) in [
        (12, lower),
        (14, upper),
        (16, special),
        (BLOCK_SIZE - 2, 0x7a68),
    ] {
        put(at, &(value as u16).to_ne_bytes());
    }
    put(BLOCK_SIZE - 3, &[format]);
    (bytes, lower, upper, trailers)
}

/// Returns whether the decoder noticed the damage.
fn one_case(seed: u64) -> bool {
    let random = &mut Random(seed);
    let mut columns = random_columns(random);
    let (mut bytes, lower, upper, trailers) = sound_page(random, &columns);
    let sound = page::decode(&bytes, 0, Checksums::Off, &columns);
    assert_eq!(sound.problems, [""; 0]);
    assert!(sound.items.iter().all(|item| item.attrs.is_some()));
    assert!(sound.items.iter().map(|item| &item.trailer).eq(&trailers));

    for _ in 0..=random.below(6) {
        let regions = [12..18, 0..lower, upper..BLOCK_SIZE, 0..BLOCK_SIZE];
        let region = &regions[[0, 1, 1, 1, 2, 2, 2, 2, 2, 3][random.below(10)]];
        let at = region.start + random.below(region.len());
        let length = [1, 1, 1, 2, 4, 1 + random.below(512)][random.below(6)];
        bytes[at..BLOCK_SIZE.min(at + length)].fill_with(|| random.byte());
    }
    match random.below(6) {
        0 => columns.clear(),
        1 => columns = random_columns(random),
        _ => {}
    }
    let checksums = [Checksums::Off, Checksums::Unknown][random.below(2)];
    let page = page::decode(&bytes, seed as u32, checksums, &columns);
    let file = String::new();
    let report = PageReport::new(Origin::File { file }, page);
    let shown = match random.below(8) {
        0 => report.csv().unwrap(),
        1 => json::document(&report).unwrap(),
        _ => report.text(random.below(200)).render(false),
    };
    assert!(!shown.contains(|c| c != '\n' && escape::is_unsafe(c)));
    !report.page.problems.is_empty()
}

fn fuzz(seed: u64, mut goes_on: impl FnMut(u64) -> bool) {
    let (mut cases, mut noticed) = (0, 0);
    while goes_on(cases) {
        let case = seed << 32 | cases;
        let outcome = catch_unwind(AssertUnwindSafe(|| one_case(case)));
        noticed += u64::from(outcome.unwrap_or_else(|_| panic!("one_case({case}) failed")));
        cases += 1;
    }
    println!("{cases} damaged pages, no panic; {noticed} were reported as damaged");
    assert!(noticed > cases / 4 && noticed < cases);
}

#[test]
fn damaged_pages_never_cause_a_panic() {
    let number = |name| env::var(name).ok().map(|text| text.parse().expect(name));
    let start = Instant::now();
    match number("FUZZ_SECONDS").map(Duration::from_secs) {
        Some(limit) => fuzz(number("FUZZ_SEED").unwrap_or(1), |_| {
            start.elapsed() < limit
        }),
        None => fuzz(0, |cases| cases < 1000),
    }
}
