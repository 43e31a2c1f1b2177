//! One name for each column, from a header of several levels.

use foldhash::HashSet;

/// Joins each column's levels with dots, as in `Close.ZZZ`. A later level that says the same of
/// every column, as one ticker does, is left out unless two names would then be one.
///
/// ```
/// let names = |columns: &[[&str; 2]]| sigpath_table::join_levels(columns);
/// assert_eq!(names(&[["Date", ""], ["Close", "A"], ["Low", "A"]]), ["Date", "Close", "Low"]);
/// assert_eq!(names(&[["Close", "A"], ["Close", "B"]]), ["Close.A", "Close.B"]);
/// assert_eq!(names(&[["a", "b"], ["a", ""]]), ["a.b", "a"]);
/// ```
pub fn join_levels<S: AsRef<str>>(columns: &[impl AsRef<[S]>]) -> Vec<String> {
    let filled: Vec<Vec<&str>> = columns
        .iter()
        .map(|levels| levels.as_ref().iter().map(S::as_ref).filter(|name| !name.is_empty()))
        .map(Vec::from_iter)
        .collect();
    let depth = filled.iter().map(Vec::len).max().unwrap_or(0);
    // A column such as the date has fewer levels, and so no say in which are left out.
    let full: Vec<_> = filled.iter().filter(|levels| levels.len() == depth).collect();
    let varies = |level: usize| full.iter().any(|levels| levels[level] != full[0][level]);
    let is_kept: Vec<_> = (0..depth).map(|level| level == 0 || varies(level)).collect();
    let shortened = |levels: &Vec<&str>| {
        let kept = levels.iter().zip(&is_kept).filter(|(_, kept)| **kept || levels.len() < depth);
        Vec::from_iter(kept.map(|(name, _)| *name)).join(".")
    };
    let short: Vec<_> = filled.iter().map(shortened).collect();
    let is_distinct = HashSet::from_iter(&short).len() == short.len();
    if is_distinct { short } else { filled.iter().map(|levels| levels.join(".")).collect() }
}
