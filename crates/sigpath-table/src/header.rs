//! One name for each column, from a header of several levels.

/// Joins each column's levels with dots, as in `Close.ZZZ`. A later level that says the same of
/// every column, as one ticker does, is left out.
///
/// ```
/// let names = |columns: &[[&str; 2]]| sigpath_table::join_levels(columns);
/// assert_eq!(names(&[["Date", ""], ["Close", "A"], ["Low", "A"]]), ["Date", "Close", "Low"]);
/// assert_eq!(names(&[["Date", ""], ["Close", "A"], ["Close", "B"]]), ["Date", "Close.A", "Close.B"]);
/// ```
pub fn join_levels<S: AsRef<str>>(columns: &[impl AsRef<[S]>]) -> Vec<String> {
    let name = |column: usize, level: usize| {
        columns[column].as_ref().get(level).map(AsRef::as_ref).filter(|name| !name.is_empty())
    };
    let varies = |&level: &usize| {
        let mut names = (0..columns.len()).filter_map(|column| name(column, level));
        names.next().is_some_and(|first| names.any(|name| name != first))
    };
    let depth = columns.iter().map(|levels| levels.as_ref().len()).max().unwrap_or(0);
    let kept: Vec<_> = (0..depth).filter(|level| *level == 0 || varies(level)).collect();
    let joined =
        |column| Vec::from_iter(kept.iter().filter_map(|&level| name(column, level))).join(".");
    (0..columns.len()).map(joined).collect()
}
