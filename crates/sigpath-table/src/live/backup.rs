//! Takes an update back.
//!
//! An update first copies the histories that it touches, and puts those back unless all of its rows
//! reach the caller. So an error or an interrupt changes nothing.

use super::{History, Kinds, Live};

/// What the latest update changed.
#[derive(Default)]
pub(super) struct LatestUpdate {
    /// Those of the groups that it touched.
    pub places: Vec<usize>,
    /// One for each of them. They are kept, since allocating them would cost most of an update.
    pub backups: Vec<Backup>,
    /// The number of groups before it, and their kinds. Nothing once it is committed.
    before: Option<(usize, Kinds)>,
}

/// A group's history as it was before an update.
#[derive(Default)]
pub(super) struct Backup {
    history: History,
    /// False if the update has not reached the group.
    is_current: bool,
}

impl LatestUpdate {
    pub(super) fn begin(&mut self, places: Vec<usize>, groups: usize, kinds: Kinds) {
        self.backups.resize_with(places.len(), Backup::default);
        self.backups.iter_mut().for_each(|backup| backup.is_current = false);
        (self.places, self.before) = (places, Some((groups, kinds)));
    }
}

impl Backup {
    pub(super) fn copy_from(&mut self, History { latest, carry, path, events }: &History) {
        (self.is_current, self.history.latest) = (true, *latest);
        self.history.carry.copy_from(carry);
        self.history.path.copy_from(path);
        self.history.events.clone_from(events);
    }
}

impl Live {
    /// Makes the updates so far final.
    #[doc(hidden)]
    pub fn commit(&mut self) {
        self.latest_update.before = None;
    }

    /// Takes back the latest update unless it is final, for a caller who could not deliver its rows.
    #[doc(hidden)]
    pub fn roll_back(&mut self) {
        let LatestUpdate { places, backups, before } = &mut self.latest_update;
        let Some((groups, kinds)) = before.take() else { return };
        for (&place, backup) in places.iter().zip(backups).filter(|(_, backup)| backup.is_current) {
            std::mem::swap(&mut self.memory.groups[place], &mut backup.history);
        }
        self.memory.groups.truncate(groups);
        self.memory.kinds = kinds;
    }
}
