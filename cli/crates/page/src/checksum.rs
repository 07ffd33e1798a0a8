//! PostgreSQL's page checksum: 32 interleaved hashes of the FNV kind, folded with the block number.

use super::BLOCK_SIZE;

const PRIME: u32 = 16_777_619;

const SEEDS: [u32; 32] = [
    0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2, 0x83E13D2C,
    0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C, 0xF718902A, 0x0B1C9CDB,
    0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979, 0xCCA6C0B2, 0x304A0979, 0x85AA43D4,
    0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E, 0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756,
];

pub const OFFSET: usize = 8;

/// Never 0.
pub fn of(page: &[u8; BLOCK_SIZE], blkno: u32) -> u16 {
    let mut page = *page;
    page[OFFSET..OFFSET + 2].fill(0);

    let words = page.as_chunks().0.iter().copied().map(u32::from_ne_bytes);
    let two_more_rounds = [0; 2 * SEEDS.len()];
    let mut hashes = SEEDS;
    for (i, word) in words.chain(two_more_rounds).enumerate() {
        let hash = &mut hashes[i % SEEDS.len()];
        let mixed = *hash ^ word;
        *hash = mixed.wrapping_mul(PRIME) ^ (mixed >> 17);
    }
    let folded = hashes.iter().fold(blkno, |sum, hash| sum ^ hash);
    (folded % 65_535 + 1) as u16
}
