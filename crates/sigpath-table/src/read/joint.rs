//! Numbers the combinations of labels in several columns, and spells each as one text.

use arrow_array::ArrayRef;

use super::labels::Labels;
use super::time_form::tick_of;
use crate::Result;
use crate::columns::Column;

/// Stands between the labels of a combination. Within a label, it and `\` are escaped with `\`.
const SEPARATOR: char = '|';

#[derive(Default)]
pub(crate) struct JointLabels<'a> {
    pub columns: Vec<Column<'a>>,
    /// For each column, its own labels, and their pairs with the combinations of the columns before.
    levels: Vec<(Labels, Labels)>,
}

impl<'a> JointLabels<'a> {
    pub(crate) fn new(columns: Vec<Column<'a>>) -> Self {
        Self { levels: columns.iter().map(|_| Default::default()).collect(), columns }
    }

    /// The code of each row in the next of `arrays`, with new codes for new combinations. With no
    /// columns, there are none.
    pub(crate) fn add<'b>(
        &mut self,
        arrays: &mut impl Iterator<Item = &'b ArrayRef>,
        row: usize,
    ) -> Result<Option<Vec<u32>>> {
        let mut joint = None::<Vec<u32>>;
        for ((column, (labels, pairs)), array) in
            self.columns.iter().zip(&mut self.levels).zip(arrays)
        {
            let codes = labels.add(column, array, row)?;
            match &mut joint {
                Some(joint) => pairs.add_pairs(joint, &codes)?,
                None => joint = Some(codes),
            }
        }
        Ok(joint)
    }

    /// The same for rows that were all added before.
    pub(crate) fn look_up<'b>(
        &self,
        arrays: &mut impl Iterator<Item = &'b ArrayRef>,
        row: usize,
    ) -> Result<Option<Vec<u32>>> {
        let mut joint = None::<Vec<u32>>;
        for ((column, (labels, pairs)), array) in self.columns.iter().zip(&self.levels).zip(arrays)
        {
            let codes = labels.look_up(column, array, row)?;
            match &mut joint {
                Some(joint) => pairs.look_up_pairs(joint, &codes)?,
                None => joint = Some(codes),
            }
        }
        Ok(joint)
    }

    /// The text of each code.
    pub(crate) fn names(&self) -> Vec<String> {
        self.spelled(Labels::names)
    }

    /// The same, spelled so that an id has one text however a table stores it.
    pub(crate) fn ids(&self) -> Vec<String> {
        self.spelled(|labels, column| {
            let (mut names, data_type) = (labels.names(column), column.data_type());
            if let Some(tick) = tick_of(&data_type) {
                let nanoseconds = |ticks: i128| (ticks * i128::from(tick)).to_string();
                names
                    .iter_mut()
                    .for_each(|name| *name = name.parse().map_or(name.clone(), nanoseconds));
            } else if data_type.is_floating() {
                names
                    .iter_mut()
                    .for_each(|name| name.truncate(name.strip_suffix(".0").unwrap_or(name).len()));
            }
            names
        })
    }

    fn spelled(&self, names: impl Fn(&Labels, &Column) -> Vec<String>) -> Vec<String> {
        let mut levels = self.columns.iter().zip(&self.levels);
        let Some((column, (labels, _))) = levels.next() else { return Vec::new() };
        if levels.len() == 0 {
            return names(labels, column);
        }
        let escape = |name: &String| name.replace('\\', r"\\").replace(SEPARATOR, r"\|");
        let escaped = |labels, column| Vec::from_iter(names(labels, column).iter().map(escape));
        levels.fold(escaped(labels, column), |earlier, (column, (labels, pairs))| {
            let own = escaped(labels, column);
            let join = |(before, last): (usize, usize)| {
                format!("{}{SEPARATOR}{}", earlier[before], own[last])
            };
            pairs.pairs().into_iter().map(join).collect()
        })
    }
}

/// The labels in the text of a combination of so many `columns`.
pub(crate) fn split_labels(text: &str, columns: usize) -> Vec<String> {
    if columns < 2 {
        return vec![text.into(); columns];
    }
    let (mut labels, mut label, mut characters) = (Vec::new(), String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            SEPARATOR => labels.push(std::mem::take(&mut label)),
            '\\' => label.extend(characters.next()),
            _ => label.push(character),
        }
    }
    labels.push(label);
    labels
}
