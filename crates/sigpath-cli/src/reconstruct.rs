//! `sigpath reconstruct`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use indicatif::ProgressBar;
use sigpath::{Missing, Paths, Reconstruction, Shape, Target, Transform};
use sigpath_table::{AnyRecipe, Channels, Recipe, Settings};

use crate::flags::{InputFlags, NameList, channels, grouping, list};
use crate::format::Format;
use crate::input::FileSource;
use crate::output::{Destination, ResultWriter, svg};

/// Finds a smooth curve from a path's truncated signature alone
#[derive(clap::Args)]
#[command(after_help = "\
Each term's target and value go to standard error.

Examples:
  sigpath reconstruct stroke.csv --depth 4 -o curve.csv
  sigpath reconstruct stroke.csv --depth 5 --channels x,y -o curve.svg")]
pub(crate) struct Reconstruct {
    /// The length of the longest words
    #[arg(long)]
    depth: usize,
    /// The columns that make up the path [default: all but --time]
    #[arg(long, value_name = "COLUMNS", value_parser = list)]
    channels: Vec<NameList>,
    /// The column that orders the points, or those of a date and a time of day [default: the file's
    /// order]
    #[arg(long, value_name = "COLUMNS", value_parser = list)]
    time: Option<NameList>,
    /// For an empty cell: raise, drop (the row) or ffill (carry the last value forward)
    #[arg(long, default_value = "raise")]
    missing: Missing,
    /// The number of points to give on the curve
    #[arg(long, value_name = "N", default_value = "200")]
    points: usize,
    /// Seeds the curves that the search starts from
    #[arg(long, default_value = "0")]
    seed: u64,
    /// A table of the curve's points, or an .svg of it beside the path in the first two channels
    /// [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format of a table, whatever its extension
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<Format>,
    #[command(flatten)]
    inputs: InputFlags,
}

impl Reconstruct {
    pub(crate) fn run(&self) -> Result<()> {
        let (channels, path) = self.read()?;
        let (shape, transform) =
            (Shape::new(channels.len(), self.depth)?, Transform::signature(self.depth));
        Target::degree(shape)?;
        ensure!(!path.is_empty(), "the table has no points");
        let (signature, _) = transform
            .apply(&Paths::even(&path, path.len() / channels.len(), channels.len())?)?
            .into_raw_vec_and_offset();
        let target =
            Target::new(&signature, shape)?.start(&path[..channels.len()])?.seed(self.seed);
        let found = target.reconstruct(&self.inputs.execution())?;
        self.write(&channels, &path, &found.curve.points(self.points)?)?;
        Ok(report(&transform.feature_names(&channels)?, &found)?)
    }

    /// The channels' names, and the points.
    fn read(&self) -> Result<(Vec<String>, Vec<f64>)> {
        let channels =
            if self.channels.is_empty() { Channels::All } else { channels(&self.channels) };
        let transform = Transform::signature(self.depth).missing(self.missing);
        let mut recipe = Recipe::new(transform, channels);
        recipe.grouping = grouping(&[], &self.time)?;
        self.inputs.reading.apply(&mut recipe.grouping);
        let input = FileSource::open(
            &self.inputs,
            &AnyRecipe::Features(recipe.clone()),
            ProgressBar::hidden(),
        )?;
        Ok(recipe.points(&input, Settings::default(), &self.inputs.execution())?)
    }

    fn write(&self, channels: &[String], path: &[f64], curve: &[f64]) -> Result<()> {
        let inputs: Vec<&Path> = self.inputs.paths.iter().map(AsRef::as_ref).collect();
        let is_picture =
            |file: &&Path| file.extension().is_some_and(|last| last.eq_ignore_ascii_case("svg"));
        if let Some(file) = self.output.as_deref().filter(is_picture) {
            ensure!(channels.len() >= 2, "a picture needs two channels");
            let destination = Destination::new(file, &inputs)?;
            destination
                .writer()?
                .write_all(svg::draw(channels, path, curve, self.depth).as_bytes())?;
            return destination.keep();
        }
        let column = |(channel, name): (usize, &String)| -> (String, ArrayRef) {
            let values = curve.iter().copied().skip(channel).step_by(channels.len());
            (name.clone(), Arc::new(Float64Array::from_iter_values(values)))
        };
        let batch = RecordBatch::try_from_iter(channels.iter().enumerate().map(column))?;
        let output = ResultWriter::new(self.output.as_deref(), self.output_format, &inputs)?;
        output.write(batch.schema(), self.inputs.threads, |accept| accept(batch))?.keep()
    }
}

fn report(names: &[String], found: &Reconstruction) -> std::io::Result<()> {
    let (mut out, width) = (
        std::io::stderr().lock(),
        names.iter().map(|name| name.chars().count()).max().unwrap_or(0),
    );
    writeln!(out, "{:width$} {:>13} {:>13}", "term", "target", "value")?;
    for (at, name) in names.iter().enumerate() {
        let verdict = if found.matched[at] { "ok" } else { "differs" };
        writeln!(
            out,
            "{name:width$} {:>13.5e} {:>13.5e}  {verdict}",
            found.target[at], found.signature[at]
        )?;
    }
    let matching = found.matched.iter().filter(|&&matches| matches).count();
    writeln!(
        out,
        "{matching} of {} terms match, with a curve of degree {}",
        names.len(),
        found.curve.degree()
    )
}
