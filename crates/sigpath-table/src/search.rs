//! Hands a table's events, and any labels, to the search for patterns.

use std::ops::Range;

use sigpath::{Events, Execution, Pattern, PatternSearch, Workers};

use crate::cutoffs::Cutoffs;
use crate::error::refuse;
use crate::groups::Groups;
use crate::patterns::Evidence;
use crate::target::{TargetValues, groups_of_labels};
use crate::vocabulary::places;
use crate::{EventRecipe, Result, Source};

/// The rows that one thread reads at a time.
const PART_ROWS: usize = 1 << 14;

/// A sequence to search: a group's events, or none, and the places of any cut-offs.
struct Sequence {
    group: Option<usize>,
    cutoffs: Range<usize>,
}

/// The events of some sequences, end to end. What is not needed is left empty.
#[derive(Default)]
struct Log {
    codes: Vec<usize>,
    weights: Vec<f64>,
    times: Vec<i64>,
}

impl EventRecipe {
    /// This recipe, which has the table's types, with the words that a search finds.
    pub(crate) fn searched(self, groups: &Groups, execution: &Execution) -> Result<Self> {
        let search = PatternSearch::new(self.transform.clone(), self.types().len())
            .max_words(self.max_words.unwrap_or(usize::MAX))
            .min_count(self.min_count)
            .seed(self.seed);
        let workers = &Workers::new(execution);
        let Some((labels, target)) = groups.source.target() else {
            let spans = groups.cutoffs.as_ref().map(Cutoffs::last_spans);
            let sequence = |group: usize| {
                let cutoffs = spans.as_ref().map_or(0..0, |spans| spans[group].clone());
                Sequence { group: Some(group), cutoffs }
            };
            let sequences = Vec::from_iter((0..groups.survey.sizes.len()).map(sequence));
            let find = |events: &Events| search.frequent(events, execution);
            let mut found = self.with_log(groups, &sequences, false, workers, find)?;
            if self.max_words.is_none() {
                found
                    .sort_unstable_by(|a, b| (a.word.len(), &a.word).cmp(&(b.word.len(), &b.word)));
            }
            return Ok(self.with_patterns(&found, Evidence::of_frequent(&found)));
        };
        let (sequences, rows, values) = self
            .labelled(groups, labels, target, workers)
            .map_err(|error| error.within(&labels.spell("labels")))?;
        let values = values.at(&rows);
        let find = |events: &Events| search.telling(events, values.outcomes(), execution);
        let found = self.with_log(groups, &sequences, true, workers, find)?;
        Ok(self.with_patterns(&found, Evidence::of_telling(&found, values.class_names())))
    }

    fn with_patterns(self, patterns: &[Pattern], evidence: Evidence) -> Self {
        let transform = self.transform.clone().patterns(patterns);
        Self { transform, evidence: Some(evidence), ..self }
    }

    /// The sequences that have labels, the row of each of their labels, and the target. They are in
    /// the labels' order, which no row after a cut-off can change.
    fn labelled(
        &self,
        groups: &Groups,
        labels: &dyn Source,
        target: &str,
        workers: &Workers,
    ) -> Result<(Vec<Sequence>, Vec<usize>, TargetValues)> {
        let values = TargetValues::read(&self.grouping, labels, target, workers)?;
        let (sequences, rows): (Vec<_>, Vec<_>) = match &groups.cutoffs {
            None => {
                let each = groups_of_labels(&self.grouping, labels, groups, workers)?.into_iter();
                each.map(|group| Sequence { group, cutoffs: 0..0 }).zip(0..).unzip()
            }
            Some(cutoffs) => {
                let each =
                    cutoffs.by_own_group().map(|(group, cutoffs)| Sequence { group, cutoffs });
                (each.collect(), (0..cutoffs.len()).map(|at| cutoffs.get(at).1).collect())
            }
        };
        if sequences.iter().all(|sequence| sequence.group.is_none()) {
            refuse!(
                "no id is that of any event; check that there are some, and that the two tables spell them alike"
            );
        }
        Ok((sequences, rows, values))
    }

    /// Does `work` on the events of some sequences.
    fn with_log<T>(
        &self,
        groups: &Groups,
        sequences: &[Sequence],
        is_weighed: bool,
        workers: &Workers,
        work: impl FnOnce(&Events) -> sigpath::Result<T>,
    ) -> Result<T> {
        let (sizes, time) = (&groups.survey.sizes, groups.parser.time.as_ref());
        let lengths =
            sequences.iter().map(|sequence| sequence.group.map_or(0, |group| sizes[group]));
        let (mut starts, mut total) = (vec![None; sizes.len()], 0);
        for group in sequences.iter().filter_map(|sequence| sequence.group) {
            starts[group] = Some(total);
            total += sizes[group];
        }
        let has_weights = is_weighed && self.weight.is_some();
        let bytes = 8 * (2 + usize::from(has_weights) + usize::from(time.is_some()));
        sigpath::check_memory((total * bytes) as f64, || format!("searching {total} events"))?;
        let mut log = Log {
            codes: vec![0; total],
            weights: vec![0.0; if has_weights { total } else { 0 }],
            times: vec![0; if time.is_some() { total } else { 0 }],
        };
        log.read(groups, &starts, &places(self.types(), groups), workers)?;

        let mut events = Events::new(&log.codes, lengths)?;
        if has_weights {
            events = events.weights(&log.weights)?;
        }
        let stamps = time.map(|time| (time.stamps(log.times), time.unit));
        if let Some((stamps, unit)) = &stamps {
            events = stamps.of_events(events, *unit)?;
        }
        if let Some(cutoffs) = groups.cutoffs.as_ref().filter(|_| !sequences.is_empty()) {
            let spans = Vec::from_iter(sequences.iter().map(|sequence| sequence.cutoffs.clone()));
            events = events.cutoffs(cutoffs.at(&spans)?.times)?;
        }
        Ok(work(&events)?)
    }
}

impl Log {
    /// Puts each group's events at its start, if it has one. `places` numbers the types.
    fn read(
        &mut self,
        groups: &Groups,
        starts: &[Option<usize>],
        places: &[Option<usize>],
        workers: &Workers,
    ) -> Result<()> {
        let (parser, width) = (&groups.parser, groups.parser.width());
        let (mut cursor, mut unread) = (groups.cursor()?, groups.rows());
        let mut each_group = groups.survey.sizes.iter().copied().zip(starts.iter().copied());
        let (mut left, mut next) = (0, None);
        while unread > 0 {
            let wave = unread.min(4 * workers.count() * PART_ROWS);
            let parts =
                (0..wave).step_by(PART_ROWS).map(|done| cursor.take(PART_ROWS.min(wave - done)));
            for points in workers.map(parts.collect::<Result<_>>()?, |part, _| part.read(parser))? {
                let points = points?;
                for (at, point) in points.values.chunks_exact(width).enumerate() {
                    if left == 0 {
                        (left, next) = each_group.next().expect("each row is in a group");
                    }
                    left -= 1;
                    let Some(place) = &mut next else { continue };
                    self.codes[*place] = places[point[0] as usize].expect("each type is known");
                    self.weights.get_mut(*place).into_iter().for_each(|weight| *weight = point[1]);
                    self.times
                        .get_mut(*place)
                        .into_iter()
                        .for_each(|time| *time = points.times[at]);
                    *place += 1;
                }
            }
            unread -= wave;
        }
        cursor.finish()
    }
}
