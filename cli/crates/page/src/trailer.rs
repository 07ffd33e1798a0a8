//! Takes a row's generations and xmin off its end, or out of its info word.

use super::model::Trailer;

const INFO_COLUMNS: u16 = 0x07ff;
const INFO_GENERATIONS: u16 = 0x2000;
const INFO_XMIN: u16 = 0x4000;
/// One generation is in the info word, in bits that otherwise mean the three above.
const INFO_INLINE: u16 = 0x8000;

const WORD_HAS_MORE: u16 = 0x8000;
const MAX_COLUMNS: usize = 16;

/// How many columns the row stores.
pub fn column_count(info: u16) -> usize {
    usize::from(match info & INFO_INLINE {
        0 => info & INFO_COLUMNS,
        _ => (info & 31) + 1,
    })
}

/// `image` lies between the row's header and its slack. Returns what comes before the trailer,
/// or `None` if that does not fit.
pub fn split(info: u16, mut image: &[u8]) -> Option<(&[u8], Trailer)> {
    let mut trailer = Trailer::default();
    let mut add = |column: u16, generation: u16| {
        trailer.generation_attnums.push(column.cast_signed());
        trailer.generations.push(generation);
        trailer.generations.len() <= MAX_COLUMNS
    };
    if info & INFO_INLINE != 0 {
        add(
            (info >> 5 & 31) + 1,
            (info >> 13 & 3) * 2 + (info >> 10 & 1) + 1,
        );
        return Some((image, trailer));
    }
    let mut has_more = info & INFO_GENERATIONS != 0;
    while has_more {
        let (rest, word) = image.split_last_chunk()?;
        let word = u16::from_ne_bytes(*word);
        if !add(word & 511, word >> 9 & 63) {
            return None;
        }
        (image, has_more) = (rest, word & WORD_HAS_MORE != 0);
    }
    if info & INFO_XMIN != 0 {
        let (rest, xmin) = image.split_last_chunk()?;
        (image, trailer.stored_xmin) = (rest, Some(u32::from_ne_bytes(*xmin)));
    }
    Some((image, trailer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trailer_that_does_not_end_within_the_row_is_refused() {
        let more = (WORD_HAS_MORE | 1 << 9 | 1).to_ne_bytes();
        let last = (1_u16 << 9 | 1).to_ne_bytes();
        let words = |count: usize| [&last[..], &more.repeat(count - 1)].concat();
        assert!(split(INFO_GENERATIONS, &words(MAX_COLUMNS)).is_some());
        assert!(split(INFO_GENERATIONS, &words(MAX_COLUMNS + 1)).is_none());
        assert!(split(INFO_GENERATIONS, &more).is_none());
        assert!(split(INFO_XMIN, &[0; 3]).is_none());
        assert!(split(INFO_GENERATIONS | INFO_XMIN, &words(2)).is_none());
    }
}
