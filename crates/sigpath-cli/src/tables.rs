//! Runs a recipe from files to a file.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sigpath_table::{AnyRecipe, EventRecipe, Grouping, Recipe, Settings};

use crate::flags::FileFlags;
use crate::input::{FILE_COLUMN, FileSource};
use crate::output::{Destination, ResultWriter};

pub(crate) fn run(mut recipe: AnyRecipe, files: &FileFlags) -> Result<()> {
    let (AnyRecipe::Features(Recipe { grouping, .. })
    | AnyRecipe::Events(EventRecipe { grouping, .. })) = &mut recipe;
    files.inputs.reading.apply(grouping);
    let Grouping { by, reading, .. } = grouping;
    reading.dialect.per_file = files.per_file.unwrap_or(reading.dialect.per_file);
    if reading.dialect.per_file && !by.iter().any(|name| name == FILE_COLUMN) {
        by.insert(0, FILE_COLUMN.into());
    }
    recipe.check()?;

    let inputs: Vec<&Path> =
        files.inputs.paths.iter().chain(&files.recipe).map(AsRef::as_ref).collect();
    let output = ResultWriter::new(files.output.as_deref(), files.output_format, &inputs)?;
    let saved =
        files.save_recipe.as_deref().map(|path| Destination::new(path, &inputs)).transpose()?;
    ensure!(
        saved.as_ref().is_none_or(|saved| saved.path != output.destination.path),
        "the recipe and the features need a file each"
    );

    let progress = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    progress.set_style(ProgressStyle::with_template("{spinner} reading: {human_pos} rows")?);
    let input = FileSource::open(&files.inputs, &recipe, progress.clone())?;
    let execution = &files.inputs.execution();
    let settings = Settings { checks_first: !output.destination.is_draft(), saves_memory: true };
    let (fitted, features) = match recipe {
        AnyRecipe::Features(recipe) => {
            let (fitted, features) = recipe.fit_and_prepare(&input, settings, execution)?;
            (AnyRecipe::Features(fitted), features)
        }
        AnyRecipe::Events(recipe) if saved.is_some() => {
            let (fitted, features) = recipe.fit_and_prepare(&input, settings, execution)?;
            (AnyRecipe::Events(fitted), features)
        }
        AnyRecipe::Events(_) => (recipe.clone(), recipe.prepare(&input, settings, execution)?),
    };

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
    if let Some(saved) = &saved {
        saved.writer()?.write_all(fitted.to_json().as_bytes())?;
    }
    saved.into_iter().chain([written]).try_for_each(Destination::keep)
}
