//! What text means as numbers and times, and what is refused as ambiguous.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use sigpath::{Augmentation, Duration, Execution, Missing, Transform};
use sigpath_table::{
    AnyRecipe, Channels, Decimal, EventRecipe, Grouping, Reading, Recipe, Result, Settings, Table,
    Ties,
};

/// A table of text, from each column's name and its cells with bars between.
fn table(columns: &[(&str, &str)]) -> Table {
    let column = |&(name, cells): &(&str, &str)| {
        let cells: ArrayRef = Arc::new(StringArray::from_iter_values(cells.split('|')));
        (name.into(), vec![cells])
    };
    Table::new(columns.iter().map(column).collect()).unwrap()
}

fn terms(recipe: AnyRecipe, table: &Table) -> Result<Vec<f64>> {
    let execution = Execution::default();
    let features = recipe.prepare(table, Settings::default(), &execution)?;
    let (rows, columns) = features.shape(&Execution::default())?;
    let mut values = vec![0.0; rows * columns];
    features.fill(&mut values, &execution)?;
    Ok(values)
}

fn of_x() -> Recipe {
    Recipe::new(Transform::signature(1), Channels::Named(vec!["x".into()]))
}

fn of_x_read(reading: Reading) -> Recipe {
    Recipe { grouping: Grouping { reading, ..Grouping::default() }, ..of_x() }
}

fn change(recipe: &Recipe, cells: &str) -> Result<f64> {
    Ok(terms(AnyRecipe::Features(recipe.clone()), &table(&[("x", cells)]))?[0])
}

/// The hours from the first time to the last.
fn hours(times: &str, format: Option<&str>) -> Result<f64> {
    let mut recipe = of_x();
    recipe.grouping.time = Some("t".into());
    recipe.grouping.time_format = format.map(String::from);
    recipe.transform.augment = vec![Augmentation::Time(Some("1h".parse::<Duration>()?))];
    let zeros = vec!["0"; times.split('|').count()].join("|");
    Ok(terms(AnyRecipe::Features(recipe), &table(&[("t", times), ("x", &zeros)]))?[0])
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn numbers_are_read_as_people_write_them() {
    for (cell, value) in [
        ("1.50K", 1500.0),
        ("2.00M", 2e6),
        ("0.02%", 0.0002),
        ("$1,200.50", 1200.5),
        ("(1,200.50)", -1200.5),
        ("1.200,50 €", 1200.5),
        ("True", 1.0),
    ] {
        assert_eq!(change(&of_x(), &format!("0|{cell}")).unwrap(), value, "{cell}");
    }
}

#[test]
fn doubtful_numbers_are_refused_with_what_settles_them() {
    assert_refused(change(&of_x(), "1,500|2,500"), "set decimal");
    assert_refused(change(&of_x(), "900|1.500"), "set decimal");
    assert_refused(change(&of_x(), "€1.200|€1.300"), "set decimal");
    let reading = Reading { decimal: Some(Decimal::Point), ..Reading::default() };
    assert_refused(change(&of_x_read(reading), "1|1,5"), "change decimal");
    assert_refused(change(&of_x(), "1.5|2,5"), "has a decimal comma");
    assert_refused(change(&of_x(), "$1|€2"), "another currency");
    assert_refused(change(&of_x(), "1|?"), "add it to na");
    let beside_commas = table(&[("x", "12.500|11.125")]).with_sample(|| vec!["101,5".into()]);
    assert_refused(terms(AnyRecipe::Features(of_x()), &beside_commas), "set decimal");
}

#[test]
fn a_missing_number_matches_by_value() {
    let reading = Reading { na: vec!["-200".into(), "?".into()], ..Reading::default() };
    let mut recipe = of_x_read(reading);
    recipe.transform.missing = Missing::Drop;
    assert_eq!(change(&recipe, "?|1|4|-200.0").unwrap(), 3.0);
    assert_refused(change(&recipe, "?|-200"), "\"x\" lacks 2");
}

#[test]
fn a_saved_recipe_reads_as_its_training_table_was_read() {
    let fitted = of_x().fit(&table(&[("x", "1,5|2,25")]), &Execution::default()).unwrap();
    assert_eq!(fitted.grouping.reading.decimal, Some(Decimal::Comma));
    let loaded = AnyRecipe::from_json(&AnyRecipe::Features(fitted).to_json()).unwrap();
    assert_eq!(terms(loaded, &table(&[("x", "1.234|2.345")])).unwrap(), [1111.0]);
}

#[test]
fn times_are_read_or_refused() {
    assert_eq!(hours("23:00|25:30", None).unwrap(), 2.5);
    assert_eq!(hours("12/31/99|01/03/00", Some("%m/%d/%y")).unwrap(), 72.0);
    assert_refused(hours("12/31/99|01/03/00", Some("%m/%d/%Y")), "%y");
    assert_refused(hours("99-12-31|00-01-03", Some("%F")), "%y");
    assert_eq!(hours("1700000000000|1700003600000", Some("epoch-ms")).unwrap(), 1.0);
    assert_refused(hours("1700000000000|1700003600000000", Some("epoch-ms")), "row 1");
}

#[test]
fn ties_need_an_order_only_where_the_table_runs_newest_first() {
    let change = |times: &str, ties: Option<Ties>| {
        let reading = Reading { ties, ..Reading::default() };
        let mut recipe = of_x_read(reading);
        recipe.grouping.time = Some("t".into());
        terms(AnyRecipe::Features(recipe), &table(&[("t", times), ("x", "4|2|1")]))
    };
    assert_refused(change("2|1|1", None), "set ties");
    assert_eq!(change("2|1|1", Some(Ties::Kept)).unwrap(), [2.0]);
    assert_eq!(change("2|1|1", Some(Ties::Reversed)).unwrap(), [3.0]);
    // So one recipe reads an export and a live feed alike.
    for ties in [None, Some(Ties::Reversed)] {
        assert_eq!(change("1|1|2", ties).unwrap(), [-3.0]);
    }
}

#[test]
fn groups_that_take_turns_oldest_first_are_never_reversed() {
    let reading = Reading { ties: Some(Ties::Reversed), ..Reading::default() };
    let grouping = Grouping { reading, ..Grouping::new(vec!["g".into()], &["t".into()]).unwrap() };
    let recipe = Recipe { grouping, ..of_x() };
    let log = table(&[("g", "a|b|a|b|a"), ("t", "1|1|1|2|2"), ("x", "1|1|2|5|9")]);
    assert_eq!(terms(AnyRecipe::Features(recipe), &log).unwrap(), [8.0, 4.0]);
}

#[test]
fn only_a_near_match_of_the_vocabulary_is_refused() {
    let counts = |pages: &str| {
        let vocabulary = Some(vec!["home".into(), "pay".into()]);
        let recipe =
            EventRecipe { vocabulary, ..EventRecipe::new(Transform::signature(1), "page".into()) };
        terms(AnyRecipe::Events(recipe), &table(&[("page", pages)]))
    };
    assert_refused(counts("Home|pay"), "\"Home\", but the vocabulary has \"home\"");
    assert_eq!(counts("help").unwrap(), [0.0, 0.0]);
    assert_eq!(counts("Home|home").unwrap(), [1.0, 0.0]);
}
