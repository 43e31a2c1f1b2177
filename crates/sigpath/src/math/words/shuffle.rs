//! The shuffle product: `ua ш vb = (u ш vb)·a + (ua ш v)·b`.

use std::collections::BTreeMap;

use super::Word;
use crate::base::{MAX_DEPTH, Result, require};

/// The most words to go through for one product, which takes a fraction of a second.
const MAX_WORDS: usize = 1_000_000;

/// The ways to interleave two words, with multiplicities. For every signature,
/// `S(left) · S(right)` is the same combination of its terms.
///
/// ```
/// let product = sigpath::shuffle(&[0], &[0, 1])?;
/// assert_eq!(Vec::from_iter(product), [(vec![0, 0, 1], 2), (vec![0, 1, 0], 1)]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub fn shuffle(left: &[usize], right: &[usize]) -> Result<BTreeMap<Word, u128>> {
    let letters = left.len() + right.len();
    // This also bounds the multiplicities: C(128, 64) fits in 128 bits.
    require!(
        letters <= MAX_DEPTH,
        "the shuffle product has words of {letters} letters, over the limit of {MAX_DEPTH}"
    );
    // After `i` letters of `left`, `row[j]` is `left[..i] ш right[..j]`.
    let mut row: Vec<_> =
        (0..=right.len()).map(|j| BTreeMap::from([(right[..j].to_vec(), 1)])).collect();
    let mut words = 0;
    for &letter in left {
        for j in 0..row.len() {
            let mut product = append(&row[j], letter).collect::<BTreeMap<_, _>>();
            if j > 0 {
                for (word, count) in append(&row[j - 1], right[j - 1]) {
                    *product.entry(word).or_default() += count;
                }
            }
            words += product.len();
            require!(
                words <= MAX_WORDS,
                "the shuffle product takes more than {MAX_WORDS} words to work out; use shorter \
                 ones"
            );
            row[j] = product;
        }
    }
    Ok(row.pop().unwrap_or_default())
}

fn append(words: &BTreeMap<Word, u128>, letter: usize) -> impl Iterator<Item = (Word, u128)> {
    words.iter().map(move |(word, &count)| ([word.as_slice(), &[letter]].concat(), count))
}

/// Visits the rank of each interleaving, after a prefix of rank `rank`, without building words:
/// the walk's tables take millions of short products.
pub(crate) fn for_each_interleaving(
    channels: usize,
    rank: usize,
    left: &[usize],
    right: &[usize],
    visit: &mut impl FnMut(usize),
) {
    match (left, right) {
        ([], rest) | (rest, []) => {
            visit(rest.iter().fold(rank, |rank, letter| rank * channels + letter))
        }
        ([a, after_a @ ..], [b, after_b @ ..]) => {
            for_each_interleaving(channels, rank * channels + a, after_a, right, visit);
            for_each_interleaving(channels, rank * channels + b, left, after_b, visit);
        }
    }
}
