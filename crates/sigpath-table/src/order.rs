//! Which way a table runs in time. Tied rows can only be ordered by that.

use crate::error::refuse;
use crate::{Result, Source, Ties};

/// Follows each group's times, until one of them rises.
#[derive(Default)]
pub(crate) struct Direction {
    /// Each group's latest time.
    latest: Vec<i64>,
    has_risen: bool,
    has_fallen: bool,
    /// The first row with the time of the one before it in its group.
    tie: Option<usize>,
}

impl Direction {
    /// Takes the groups and times of the rows from `first_row` on. Groups are numbered as they come.
    pub(crate) fn follow(&mut self, groups: &[u32], times: &[i64], first_row: usize) {
        for ((&group, &time), row) in groups.iter().zip(times).zip(first_row..) {
            if self.has_risen {
                return self.latest.clear();
            }
            let Some(latest) = self.latest.get_mut(group as usize) else {
                self.latest.push(time);
                continue;
            };
            self.has_risen |= time > *latest;
            self.has_fallen |= time < *latest;
            self.tie = self.tie.or((time == *latest).then_some(row));
            *latest = time;
        }
    }

    /// Whether tied rows go from the last to the first, in a table that `is_in_order` of time or not.
    pub(crate) fn reverses_ties(
        &self,
        ties: Option<Ties>,
        is_in_order: bool,
        source: &dyn Source,
    ) -> Result<bool> {
        match (ties, self.tie) {
            // The rows of a distributed table come in the order that their caller gave them.
            _ if !source.is_whole() => Ok(false),
            (Some(Ties::Reversed), _) => Ok(!(self.has_risen && is_in_order)),
            (None, Some(row)) if self.has_fallen && !self.has_risen => refuse!(
                "{} has the same time as an earlier row of its group, and the table runs newest \
                 first; set {} to \"reversed\" if tied rows do too, or else to \"kept\"",
                source.locate(row),
                source.spell("ties")
            ),
            _ => Ok(false),
        }
    }
}
