//! Runs a recipe from files to a file.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sigpath_table::{AnyRecipe, EventRecipe, Grouping, Live, Recipe, Settings, Source};

use crate::flags::{FileFlags, SearchFlags};
use crate::input::{FILE_COLUMN, FileSource};
use crate::output::{Destination, ResultWriter};
use crate::{Bars, patterns, state};

pub(crate) fn run(mut recipe: AnyRecipe, files: &FileFlags, search: &SearchFlags) -> Result<()> {
    let (AnyRecipe::Features(Recipe { grouping, .. })
    | AnyRecipe::Events(EventRecipe { grouping, .. })) = &mut recipe;
    files.inputs.reading.apply(grouping);
    let Grouping { by, reading, .. } = grouping;
    reading.dialect.per_file = files.per_file.unwrap_or(reading.dialect.per_file);
    if reading.dialect.per_file && !by.iter().any(|name| name == FILE_COLUMN) {
        by.insert(0, FILE_COLUMN.into());
    }
    recipe.check()?;

    let inputs =
        files.inputs.paths.iter().chain(&files.recipe).chain(&files.asof).chain(&search.labels);
    let inputs: Vec<&Path> = inputs.map(AsRef::as_ref).collect();
    let output = ResultWriter::new(files.output.as_deref(), files.output_format, &inputs)?;
    let open = |path: &Option<PathBuf>| {
        path.as_ref().map(|path| Destination::new(path, &inputs)).transpose()
    };
    let (saved, state) = (open(&files.save_recipe)?, open(&files.state)?);
    let listing =
        search.patterns.as_deref().map(|path| ResultWriter::new(Some(path), None, &inputs));
    let listing = listing.transpose()?;
    let tables = listing.iter().chain([&output]).map(|writer| &writer.destination);
    let paths = Vec::from_iter(saved.iter().chain(&state).chain(tables).map(|file| &file.path));
    ensure!(
        (1..paths.len()).all(|at| !paths[..at].contains(&paths[at])),
        "the recipe and the features need a file each, and so does the state or the table of patterns"
    );
    ensure!(state.as_ref().is_none_or(Destination::is_draft), "the state needs an ordinary file");
    let mut live =
        state.as_ref().map(|state| state::load(&state.path, &recipe)).transpose()?.flatten();

    let bars = Bars::default();
    let progress = bars.add(ProgressBar::no_length());
    progress.set_style(ProgressStyle::with_template("{spinner} reading: {human_pos} rows")?);
    let mut input = FileSource::open(&files.inputs, &recipe, progress.clone())?;
    let open_labels = |path, target| FileSource::open_labels(path, &recipe, target).map(Box::new);
    input.cutoffs = files.asof.as_ref().map(|path| open_labels(path, None)).transpose()?;
    if let Some((path, target)) = search.labels.as_ref().zip(search.target.as_deref()) {
        input.target = Some((open_labels(path, Some(target))?, target.into()));
    }
    let execution = &files.inputs.execution();
    let settings = Settings {
        checks_first: !output.destination.is_draft(),
        saves_memory: true,
        ..Settings::default()
    };
    let (fitted, features) = bars.fit(execution, |execution| {
        anyhow::Ok(match recipe {
            _ if state.is_some() => {
                let known =
                    live.take().map_or_else(|| Live::new(recipe.fit(&input, execution)?), Ok)?;
                let live = live.insert(known);
                let rows = live.update(&input, execution)?;
                let rows =
                    input.cutoffs().map_or(Ok(rows), |cutoffs| live.as_of(cutoffs, execution))?;
                (live.recipe().clone(), rows)
            }
            AnyRecipe::Features(recipe) => {
                let (fitted, features) = recipe.fit_and_prepare(&input, settings, execution)?;
                (AnyRecipe::Features(fitted), features)
            }
            AnyRecipe::Events(recipe) if saved.is_some() || listing.is_some() => {
                let (fitted, features) = recipe.fit_and_prepare(&input, settings, execution)?;
                (AnyRecipe::Events(fitted), features)
            }
            AnyRecipe::Events(_) => (recipe.clone(), recipe.prepare(&input, settings, execution)?),
        })
    })?;
    let mut listed = None;
    if let (Some(listing), AnyRecipe::Events(fitted)) = (listing, &fitted) {
        let table = patterns::table(fitted)?;
        listed = Some(listing.write(table.schema(), files.inputs.threads, |send| send(table))?);
    }

    progress.set_style(ProgressStyle::with_template(
        "{wide_bar} {percent}% of {human_len} rows, {eta} left",
    )?);
    progress.set_length(features.table_rows() as u64);
    progress.reset();
    if !output.destination.is_draft() && io::stdout().is_terminal() {
        progress.finish_and_clear();
    }
    let written = output.write(features.schema(), files.inputs.threads, |send| {
        features.for_each_batch(execution, |batch, row| {
            progress.set_position(row as u64 + 1);
            send(batch)
        })
    })?;
    saved.iter().try_for_each(|saved| saved.write_all(&fitted.to_json()))?;
    state.iter().zip(live).try_for_each(|(state, live)| state.write_all(&live.to_json()))?;
    // The state goes last, so that a run that is killed can be repeated.
    saved.into_iter().chain(listed).chain([written]).chain(state).try_for_each(Destination::keep)
}
