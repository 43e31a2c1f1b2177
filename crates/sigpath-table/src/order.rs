//! Whether a table runs oldest or newest first, which decides the order of rows with one time.

use crate::columns::Column;
use crate::error::refuse;
use crate::{Result, Source, Ties};

/// Follows each group's times, for as long as they can change how ties are ordered.
#[derive(Default)]
pub(crate) struct TimeOrder {
    /// Each group's latest time, and its row.
    latest: Vec<(i64, usize)>,
    /// Whether some group's time increases within a batch, and so within one file.
    rises_within_batch: bool,
    /// The two rows of each increase from one batch to another, which may be in different files.
    other_rises: Vec<[usize; 2]>,
    has_fallen: bool,
    /// The first row with the time of the one before it in its group.
    tie: Option<usize>,
}

impl TimeOrder {
    /// Takes the groups and times of a batch, from `first_row` on. Groups are numbered as they come.
    pub(crate) fn follow(
        &mut self,
        groups: &[u32],
        times: &[i64],
        first_row: usize,
        ties: Option<Ties>,
    ) {
        for ((&group, &time), row) in groups.iter().zip(times).zip(first_row..) {
            if self.rises_within_batch && (self.has_fallen || ties != Some(Ties::Reversed)) {
                return self.latest.clear();
            }
            let Some(latest) = self.latest.get_mut(group as usize) else {
                self.latest.push((time, row));
                continue;
            };
            let (earlier_time, earlier_row) = std::mem::replace(latest, (time, row));
            self.rises_within_batch |= time > earlier_time && earlier_row >= first_row;
            if time > earlier_time && !self.rises_within_batch {
                self.other_rises.push([earlier_row, row]);
            }
            self.has_fallen |= time < earlier_time;
            self.tie = self.tie.or((time == earlier_time).then_some(row));
        }
    }

    /// Whether tied rows go from the last to the first.
    pub(crate) fn reverses_ties(
        &self,
        ties: Option<Ties>,
        source: &dyn Source,
        time: Option<&Column>,
    ) -> Result<bool> {
        let has_risen = self.rises_within_batch || !self.other_rises.is_empty();
        let is_in_one_file = |rows: &[usize; 2]| source.file_of(rows[0]) == source.file_of(rows[1]);
        let rises_in_file =
            || self.rises_within_batch || self.other_rises.iter().any(is_in_one_file);
        match (ties, self.tie) {
            // The rows of a distributed table come in the order that their caller gave them.
            _ if !source.is_whole() => Ok(false),
            (Some(Ties::Reversed), _) => Ok(self.has_fallen || !has_risen),
            (None, Some(row)) if self.has_fallen && !rises_in_file() => refuse!(
                "{} has the same time as an earlier row of its group, and the table runs newest \
                 first; set {} to \"reversed\" if tied rows do too, or else to \"kept\"{}",
                source.locate(row),
                source.spell("ties"),
                time.map(|time| time.context(row)).unwrap_or_default()
            ),
            _ => Ok(false),
        }
    }
}
