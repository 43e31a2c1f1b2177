//! What is fitted to data comes out alike at every SIMD level. The Python suite checks its values.

use super::levels;
use crate::{
    Events, Execution, GapRule, Outcomes, Paths, PatternSearch, PooledSignatures, Result, Transform,
};

#[test]
fn a_search_finds_the_same_patterns_at_every_level() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(0);
    let codes = Vec::from_iter((0..6000).map(|_| random.usize(..12)));
    let has_pair = |sequence: &[usize]| usize::from(sequence.windows(2).any(|pair| pair == [3, 5]));
    let classes = Vec::from_iter(codes.chunks(20).map(has_pair));
    let events = Events::new(&codes, [20; 300])?;
    let transform = Transform::signature(4).strict(true).gap(GapRule::Auto);
    let search = PatternSearch::new(transform, 12).max_words(30);
    let at = |level| {
        let execution = Execution { level, ..Execution::default() };
        search.telling(&events, Outcomes::Classes(&classes), &execution)
    };
    let found = levels().into_iter().map(at).collect::<Result<Vec<_>>>()?;
    assert_eq!(found[0][0].word, [3, 5]);
    assert!(found.iter().all(|patterns| *patterns == found[0]));
    Ok(())
}

#[test]
fn levels_pool_alike_but_for_windows_that_tie_with_a_threshold() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(0);
    let values = Vec::from_iter((0..1800).map(|_| random.f64()));
    let paths = Paths::even(&values, 300, 2)?;
    let pooled = PooledSignatures::fit(&paths, 1000, 0, &Execution::default())?;
    let expected = pooled.apply(&paths)?;
    for level in levels() {
        let mut rows = vec![f32::NAN; expected.len()];
        pooled.apply_into(&paths, &mut rows, &Execution { level, ..Execution::default() })?;
        let same = rows.iter().zip(&expected).filter(|(found, expected)| found == expected).count();
        assert!(same * 100 >= 99 * rows.len(), "only {same} features are the same");
    }
    Ok(())
}
