//! Finds the rows that dropping those with gaps would leave, and refuses a table that has none.

use std::cmp::Reverse;

use sigpath::Workers;

use crate::columns::quoted;
use crate::error::refuse;
use crate::groups::Groups;
use crate::read::Numbers;
use crate::text::Marks;
use crate::{Batch, Result, Scan};

/// The most channels that the error names.
const NAMED: usize = 5;

/// For each row of the table, whether it has every channel that it needs.
pub(crate) fn kept_rows(groups: &Groups) -> Result<Vec<bool>> {
    let (channels, marks) = (&groups.parser.numbers, &mut groups.parser.marks());
    let (mut gaps, mut kept) = (vec![0; channels.len()], Vec::new());
    for batch in scan_channels(groups)? {
        kept.extend(whole_rows(channels, &batch?, kept.len(), marks, &mut gaps)?);
    }
    Ok(kept)
}

fn scan_channels<'a>(groups: &Groups<'a>) -> Result<Scan<'a>> {
    let columns = groups.parser.numbers.iter().map(|channel| channel.column.index);
    groups.source.scan(&Vec::from_iter(columns))
}

/// Whether each row of a batch has every channel that it needs. It adds to each channel's count of `gaps`.
fn whole_rows(
    channels: &[Numbers],
    batch: &Batch,
    first_row: usize,
    marks: &mut Marks,
    gaps: &mut [usize],
) -> Result<Vec<bool>> {
    let mut is_whole = vec![true; batch[0].len()];
    let columns = channels.iter().zip(batch).zip(gaps);
    for ((channel, array), gaps) in columns.filter(|((channel, _), _)| channel.missing.drops_row) {
        for (is_whole, value) in is_whole.iter_mut().zip(&channel.read(array, first_row, marks)?.0)
        {
            *is_whole &= !value.is_nan();
            *gaps += usize::from(value.is_nan());
        }
    }
    Ok(is_whole)
}

/// Reads only as far as the first row that has every channel that it needs.
pub(crate) fn check_some_row_is_kept(groups: &Groups, workers: &Workers) -> Result<()> {
    let (channels, marks) = (&groups.parser.numbers, &mut groups.parser.marks());
    let (mut gaps, mut rows) = (vec![0; channels.len()], 0);
    for batch in scan_channels(groups)? {
        workers.alone()?;
        let is_whole = whole_rows(channels, &batch?, rows, marks, &mut gaps)?;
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
