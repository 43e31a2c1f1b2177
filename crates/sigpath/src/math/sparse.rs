//! Lists of sparse vectors with small integer coefficients, as the algebra's tables have.

/// A position and its coefficient.
pub(crate) type Entry = (u32, f64);

/// Sparse vectors stored end to end.
pub(crate) struct Sparse {
    starts: Vec<usize>,
    entries: Vec<Entry>,
}

impl Sparse {
    pub(crate) fn new() -> Self {
        Self { starts: vec![0], entries: Vec::new() }
    }

    pub(crate) fn push(&mut self, vector: impl IntoIterator<Item = Entry>) {
        self.entries.extend(vector);
        self.starts.push(self.entries.len());
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[Entry] {
        &self.entries[self.starts[index]..self.starts[index + 1]]
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[Entry]> {
        self.starts.windows(2).map(|bounds| &self.entries[bounds[0]..bounds[1]])
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(self.starts.as_slice()) + size_of_val(self.entries.as_slice())
    }
}

/// Sorts by position, adds up the entries that share one, and drops the zeros.
pub(crate) fn merge(entries: &mut Vec<Entry>) {
    entries.sort_unstable_by_key(|&(position, _)| position);
    entries.dedup_by(|later, earlier| {
        let same = later.0 == earlier.0;
        if same {
            earlier.1 += later.1;
        }
        same
    });
    entries.retain(|&(_, coefficient)| coefficient != 0.0);
}
