//! `sigpath features`: one row of named features for each series in a table.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sigpath::{Basis, Execution, Missing, Paths, Transform};

use crate::read::{Layout, Table};
use crate::write::{Output, as_text};

/// Features computed between writes, so that the whole result is never in memory.
const FEATURES_PER_BATCH: usize = 1 << 22;

/// Computes the signature of each series in a CSV file, whose rows are the points in order.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sigpath features strokes.csv --depth 3 --channels x,y --by stroke"
)]
pub(crate) struct Features {
    /// A CSV file with a header, or - for standard input
    file: PathBuf,
    /// The length of the longest words
    #[arg(long)]
    depth: usize,
    /// The columns that make up the path, or "all" for every column that is not in --by
    #[arg(long, required = true, value_delimiter = ',', value_name = "COLUMNS")]
    channels: Vec<String>,
    /// The columns that tell the series apart [default: the file is one series]
    #[arg(long, value_delimiter = ',', value_name = "COLUMNS")]
    by: Vec<String>,
    /// Gives the log-signature, in the basis lyndon, brackets, hall or expanded
    #[arg(long)]
    basis: Option<Basis>,
    /// What to do with an empty cell: raise, drop (the row) or ffill (carry the last value forward)
    #[arg(long, default_value = "raise")]
    missing: Missing,
    /// The character between cells
    #[arg(long, default_value = ",")]
    delimiter: char,
    /// The most threads to use [default: every core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// The CSV file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Features {
    pub(crate) fn run(self) -> Result<()> {
        ensure!(self.delimiter.is_ascii(), "--delimiter must be an ASCII character");
        let mut output = Output::create(self.output.as_deref(), &self.file)?;
        let layout = Layout {
            delimiter: self.delimiter as u8,
            by: &self.by,
            channels: &self.channels,
            allow_missing: self.missing != Missing::Raise,
        };
        let table =
            Table::read(&self.file, &layout).with_context(|| self.file.display().to_string())?;
        let transform = match self.basis {
            Some(basis) => Transform::logsignature(self.depth, basis),
            None => Transform::signature(self.depth),
        };
        let transform = transform.missing(self.missing);
        let names = transform.feature_names(&table.channels)?;
        let execution = Execution::default().threads(self.threads);

        output
            .csv
            .write_record(table.by.iter().chain(&names).map(|name| as_text(name).into_owned()))?;
        for batch in table.series.chunks(FEATURES_PER_BATCH.div_ceil(names.len())) {
            let paths = Paths::ragged(
                batch.iter().map(|series| series.values.as_slice()),
                table.channels.len(),
            )?;
            let mut features = vec![0.0; paths.len() * transform.output_shape(&paths)?.1];
            transform.apply_into(&paths, &mut features, &execution)?;
            for (series, features) in batch.iter().zip(features.chunks(names.len())) {
                for cell in &series.key {
                    output.csv.write_field(as_text(cell).as_ref())?;
                }
                // The shortest digits that read back as the same float.
                output.csv.write_record(features.iter().map(|feature| format!("{feature:?}")))?;
            }
        }
        output.finish()
    }
}
