//! Refuses a table of which dropping the rows with gaps would leave nothing.

use std::cmp::Reverse;

use sigpath::Workers;

use crate::Result;
use crate::columns::quoted;
use crate::error::refuse;
use crate::groups::Groups;

/// The most channels that the error names.
const NAMED: usize = 5;

/// Reads only as far as the first row that has every channel.
pub(crate) fn check_some_row_is_kept(groups: &Groups, workers: &Workers) -> Result<()> {
    let (channels, marks) = (&groups.parser.numbers, &mut groups.parser.marks());
    let (mut gaps, mut rows) = (vec![0; channels.len()], 0);
    let columns: Vec<_> = channels.iter().map(|channel| channel.column.index).collect();
    for batch in groups.source.scan(&columns)? {
        workers.alone()?;
        let batch = batch?;
        let mut is_whole = vec![true; batch[0].len()];
        for ((channel, array), gaps) in channels.iter().zip(&batch).zip(&mut gaps) {
            for (is_whole, value) in is_whole.iter_mut().zip(&channel.read(array, rows, marks)?.0) {
                *is_whole &= !value.is_nan();
                *gaps += usize::from(value.is_nan());
            }
        }
        if is_whole.contains(&true) {
            return Ok(());
        }
        rows += is_whole.len();
    }
    if rows == 0 {
        return Ok(());
    }
    let mut emptiest: Vec<_> = channels.iter().zip(gaps).filter(|&(_, gaps)| gaps > 0).collect();
    emptiest.sort_by_key(|&(_, gaps)| Reverse(gaps));
    let named = emptiest.iter().take(NAMED);
    let named =
        named.map(|(channel, gaps)| format!("{} lacks {gaps}", quoted(&channel.column.name)));
    refuse!(
        "each of the {rows} rows has a gap, so dropping those leaves none ({}); leave out the \
         emptiest channels, or set {} to \"ffill\"",
        Vec::from_iter(named).join(", "),
        groups.source.spell("missing")
    )
}
