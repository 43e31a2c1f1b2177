//! Words graded by weights on their letters.

use super::Word;
use crate::base::{MAX_DEPTH, Result, memory, require};
use crate::math::Shape;

/// The words whose letters' weights add up to at most `limit`, in the order of a signature's terms.
/// A light letter, such as time, thus gets longer words than the others.
///
/// ```
/// let words = sigpath::weighted_words(&[1.0, 2.0], 3.0)?;
/// assert_eq!(words, [vec![0], vec![1], vec![0, 0], vec![0, 1], vec![1, 0], vec![0, 0, 0]]);
/// # Ok::<(), sigpath::Error>(())
/// ```
pub fn weighted_words(weights: &[f64], limit: f64) -> Result<Vec<Word>> {
    let lightest = weights.iter().copied().fold(f64::INFINITY, f64::min);
    require!(
        !weights.is_empty() && weights.iter().all(|&weight| weight > 0.0) && limit >= 0.0,
        "give a positive weight for each channel, and a limit that is not negative"
    );
    // Three letters of weight 0.1 are within 0.3, though their sum rounds to more.
    let limit = limit * (1.0 + MAX_DEPTH as f64 * f64::EPSILON);
    require!(
        limit / lightest < (MAX_DEPTH + 1) as f64,
        "these weights allow words of more than {MAX_DEPTH} letters; lower the limit"
    );
    // Counted first, by the sums that they reach, so that too many are refused at once.
    let (mut count, mut sums) = (0.0, vec![(0.0, 1.0)]);
    for level in 1.. {
        let longer =
            |&(sum, count): &(f64, f64)| weights.iter().map(move |weight| (sum + weight, count));
        sums = sums.iter().flat_map(longer).filter(|&(sum, _)| sum <= limit).collect();
        sums.sort_by(|a, b| a.0.total_cmp(&b.0));
        sums.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 += later.1).is_some());
        if sums.is_empty() {
            break;
        }
        count += sums.iter().map(|&(_, count)| count).sum::<f64>();
        let bytes = Shape { channels: weights.len(), depth: level }.bytes_per_listed_word();
        memory::check(count * bytes, || format!("{count} or more words"))?;
    }
    let (mut words, mut next) = (vec![(Word::new(), 0.0)], 0);
    while let Some((word, sum)) = words.get(next).cloned() {
        let longer = (0..).zip(weights).map(|(letter, weight)| (letter, sum + weight));
        words.extend(
            longer
                .filter(|&(_, sum)| sum <= limit)
                .map(|(letter, sum)| ([&word[..], &[letter]].concat(), sum)),
        );
        next += 1;
    }
    Ok(words.into_iter().skip(1).map(|(word, _)| word).collect())
}
