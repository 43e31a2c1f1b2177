//! A table of labels, whose target a search for patterns is to tell about.

use sigpath::{Missing, Outcomes, Workers};

use crate::columns::Column;
use crate::error::refuse;
use crate::groups::Groups;
use crate::read::{IdKind, JointLabels, MissingCells, Numbers, RowParser};
use crate::survey::Survey;
use crate::text::is_number;
use crate::{Grouping, Result, Settings, Source};

/// Whole numbers are classes if there are no more than the first of these, or no more than the
/// second and they average five rows each.
const MOST_WHOLE_CLASSES: (usize, usize) = (10, 100);

/// A value for each row of the labels.
pub(crate) enum TargetValues {
    /// With the classes' names, in order.
    Classes(Vec<usize>, Vec<String>),
    Numbers(Vec<f64>),
}

impl TargetValues {
    pub(crate) fn read(
        grouping: &Grouping,
        labels: &dyn Source,
        name: &str,
        workers: &Workers,
    ) -> Result<Self> {
        let column = Column::find(labels, name)?;
        let (mut distinct, mut codes) = (JointLabels::new(vec![column.clone()]), Vec::new());
        for batch in labels.scan(&[column.index])? {
            codes.extend(distinct.add(&mut batch?.iter(), codes.len())?.into_iter().flatten());
        }
        let (names, is_blank) = (distinct.names(), |name: &String| {
            name.trim().is_empty() || grouping.reading.na.iter().any(|na| na.trim() == name.trim())
        });
        if let Some(blank) = names.iter().position(is_blank) {
            let row = codes.iter().take_while(|&&code| code as usize != blank).count();
            return Err(column.fault(row, "the value is missing; every row needs one here"));
        }
        let are_whole = names.iter().all(|name| name.trim().parse::<i128>().is_ok());
        let (few, most) = MOST_WHOLE_CLASSES;
        let most_classes = if are_whole { (codes.len() / 5).clamp(few, most) } else { 2 };
        let is_text = column.is_text() && !labels.may_lack_types();
        if !is_text && names.len() > most_classes && names.iter().all(|name| is_number(name.trim()))
        {
            return numbers(grouping, column, workers).map(Self::Numbers);
        }
        if names.len() > few.max(codes.len() / 2) {
            refuse!(
                "the target {name:?} has {} different values in {} rows, which are too many for \
                 classes; if they are numbers, give them as such",
                names.len(),
                codes.len()
            );
        }
        let mut order = Vec::from_iter(0..names.len());
        let value = |code: usize| names[code].trim().parse().unwrap_or(f64::INFINITY);
        order.sort_by(|&a, &b| value(a).total_cmp(&value(b)).then(names[a].cmp(&names[b])));
        let mut places = vec![0; names.len()];
        order.iter().enumerate().for_each(|(place, &code)| places[code] = place);
        let classes = codes.iter().map(|&code| places[code as usize]).collect();
        Ok(Self::Classes(classes, order.iter().map(|&code| names[code].clone()).collect()))
    }

    /// Those of some rows.
    pub(crate) fn at(self, rows: &[usize]) -> Self {
        match self {
            Self::Classes(all, names) => {
                Self::Classes(rows.iter().map(|&row| all[row]).collect(), names)
            }
            Self::Numbers(all) => Self::Numbers(rows.iter().map(|&row| all[row]).collect()),
        }
    }

    pub(crate) fn outcomes(&self) -> Outcomes<'_> {
        match self {
            Self::Classes(classes, _) => Outcomes::Classes(classes),
            Self::Numbers(numbers) => Outcomes::Numbers(numbers),
        }
    }

    pub(crate) fn class_names(&self) -> &[String] {
        if let Self::Classes(_, names) = self { names } else { &[] }
    }
}

fn numbers(grouping: &Grouping, column: Column, workers: &Workers) -> Result<Vec<f64>> {
    let (source, advice) = (column.source, || "every label needs a target".into());
    let missing = MissingCells::new(&grouping.reading.na, Missing::Raise, advice);
    let (numbers, decimal) = (vec![Numbers { column, missing }], grouping.reading.decimal);
    let parser = RowParser { numbers, decimal, ..RowParser::default() };
    Ok(Groups::new(source, &[], parser, false, Settings::default(), workers)?.read_all()?.values)
}

/// For each row of some labels with no cut-offs, its group in a table, unless it has no rows there.
pub(crate) fn groups_of_labels(
    grouping: &Grouping,
    labels: &dyn Source,
    table: &Groups,
    workers: &Workers,
) -> Result<Vec<Option<usize>>> {
    let by = Column::find_all(labels, &grouping.by)?;
    if by.is_empty() {
        refuse!(
            "labels with no cut-offs are one for each group, so they need {}",
            labels.spell("by")
        );
    }
    IdKind::check_alike(&by, &table.id_kinds())?;
    let survey = Survey::take(labels, &by, &mut RowParser::default(), false, workers)?;
    if let Some(group) = survey.sizes.iter().position(|&rows| rows > 1) {
        let problem =
            "this group has several labels; keep one, or give each a cut-off in the time column";
        return Err(by[0].fault(survey.first_rows[group], problem));
    }
    let groups: foldhash::HashMap<_, _> = table.ids().into_iter().zip(0..).collect();
    Ok(survey.ids.ids().iter().map(|id| groups.get(id).copied()).collect())
}
