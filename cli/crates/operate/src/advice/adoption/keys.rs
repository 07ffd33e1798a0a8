//! From the keys of a sample to those of the whole index.

use zheap_db::survey::keys::Keys;

/// Keys that have about as many rows each.
pub struct Class {
    pub count: f64,
    /// The means for one key.
    pub rows: f64,
    pub pages: f64,
    pub bytes: f64,
}

/// The sums over the keys that were seen on some number of pages.
#[derive(Default)]
struct Seen {
    count: f64,
    rows: f64,
    bytes: f64,
}

/// `share` is that of the table's pages which the keys come from.
///
/// Rarity goes by pages and not by rows, since equal keys often lie side by side. By Good and
/// Turing, the rows outside the sample of the keys that were missed are those that the keys seen
/// once stand for. Likewise, those of the keys seen once go by the keys seen twice.
pub fn classes(keys: &[Keys], share: f64) -> Vec<Class> {
    let is_sample = share < 1.0;
    let common = keys.iter().filter(|k| !is_sample || k.pages > 1).map(|k| {
        let scale = if k.pages == 2 { 1.0 } else { 1.0 / share };
        Class {
            count: k.count,
            rows: k.rows * scale,
            pages: f64::from(k.pages) * scale,
            bytes: k.bytes,
        }
    });
    let mut classes: Vec<Class> = common.collect();
    if is_sample {
        let odds = (1.0 - share) / share;
        let (once, twice) = (seen(keys, 1), seen(keys, 2));
        let mut add = |count: f64, rows: f64, pages: f64, like: &Seen| {
            if count > 0.0 {
                classes.push(Class {
                    count,
                    rows: (rows / count).max(1.0),
                    pages: (pages / count).max(1.0),
                    bytes: like.bytes / like.count,
                });
            }
        };
        add(
            missed(keys, share),
            once.rows * odds,
            once.count * odds,
            &once,
        );
        let (rows, pages) = (twice.rows * odds, 2.0 * twice.count * odds);
        match once.count > 0.0 {
            true => add(once.count, once.rows + rows, once.count + pages, &once),
            false => add(twice.count, rows, pages, &twice),
        }
    }
    classes
}

/// Whether far more keys may have been missed than it seems, and enough of them to matter.
///
/// `missed` holds if the rare keys are all about as rare. Then the keys seen once, twice and thrice
/// keep the proportions of a Poisson distribution.
pub fn is_doubtful(keys: &[Keys], share: f64) -> bool {
    let [once, twice, thrice] = [1, 2, 3].map(|pages| seen(keys, pages).count);
    let is_skewed = thrice >= 5.0 && 3.0 * thrice * once > 1.3 * 2.0 * twice * twice;
    let rows: f64 = keys.iter().map(|k| k.count * k.rows).sum();
    let doubtful_keys = once * (1.0 - share) - missed(keys, share) * share;
    share < 1.0 && is_skewed && doubtful_keys > 0.05 * rows
}

fn seen(keys: &[Keys], pages: u32) -> Seen {
    let matching = keys.iter().filter(|k| k.pages == pages);
    matching.fold(Seen::default(), |sum, k| Seen {
        count: sum.count + k.count,
        rows: sum.rows + k.count * k.rows,
        bytes: sum.bytes + k.count * k.bytes,
    })
}

/// The keys that are on no sampled page: Chao's estimate, for sampling without replacement.
fn missed(keys: &[Keys], share: f64) -> f64 {
    let [once, twice] = [1, 2].map(|pages| seen(keys, pages).count);
    once * once / (2.0 * twice + once * share / (1.0 - share)).max(f64::MIN_POSITIVE)
}
