//! The flags of the table commands, and the recipes that they spell.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use sigpath::{Augmentation, Basis, Duration, Execution, GapRule, Transform, Words, Workers};
use sigpath_table::{AnyRecipe, Channels, EventRecipe, Grouping, Recipe, Scale};

use crate::format::Format;
use crate::input::ReadingFlags;
use crate::windows::WindowChoice;

/// Computes named signature features for each series in a table
#[derive(Args)]
#[command(after_help = "\
Examples:
  sigpath features strokes.csv --depth 3 --channels x,y --by stroke
  sigpath features prices.csv --depth 2 --time Date --channels Close,Volume \\
      --augment 'log(Close)' --augment time --rolling 21 -o features.parquet
  sigpath features prices.csv --depth 2 --time Date --channels Close --augment lead_lag \\
      --words independent --rolling 5 --rolling 30d --fading 63
  sigpath features stays/*.psv --per-file --depth 2 --channels HR,Temp --missing ffill --expanding
  sigpath features new.parquet --recipe recipe.json --state state.json")]
pub(crate) struct FeatureFlags {
    /// The columns that make up the path, or "all" for all but --by, --time and --exclude
    #[arg(long, value_name = "COLUMNS", value_parser = list, conflicts_with = "recipe")]
    channels: Vec<NameList>,
    /// The columns that "all" leaves out, such as a label
    #[arg(long, value_name = "COLUMNS", value_parser = list, conflicts_with = "recipe")]
    exclude: Vec<NameList>,
    /// Gives the log-signature, in the basis lyndon, brackets, hall or expanded
    #[arg(long, conflicts_with = "recipe")]
    basis: Option<Basis>,
    /// Puts the constant term first: 1, or 0 in the basis expanded
    #[arg(long, conflicts_with = "recipe")]
    constant: bool,
    /// For an empty cell: raise, drop (the row), ffill (carry the last value forward) or zero. Or by
    /// column, as in HR=ffill,Dose=zero, and then for the rest too if a bare one is given [default: raise]
    #[arg(long, value_name = "POLICY", value_parser = list, conflicts_with = "recipe")]
    missing: Vec<NameList>,
    /// With zscore, standardises each channel by this input, after any log. A recipe keeps the scales
    #[arg(long, conflicts_with = "recipe")]
    scale: Option<Scale>,
    #[command(flatten)]
    shared: RecipeFlags,
    #[command(flatten)]
    window: WindowChoice,
    #[command(flatten)]
    pub files: FileFlags,
}

/// Counts the ordered patterns of events in each sequence of a log
#[derive(Args)]
#[command(after_help = "\
Examples:
  sigpath events visits.csv --depth 2 --event page --by visit --time at
  sigpath events log.parquet --depth 3 --event type --by user --long -o words.parquet
  sigpath events train.csv --depth 2 --event type --by user --min-count 5 --save-recipe recipe.json
  sigpath events log.csv --depth 4 --event page --by user --time at --strict --max-words 500 \\
      --gap auto --labels labels.csv --target churn --patterns patterns.csv -o features.parquet
  sigpath events log.csv --recipe recipe.json --asof labels.csv")]
pub(crate) struct EventFlags {
    /// The column of each event's type, or several, whose labels are joined by |
    #[arg(long, value_name = "COLUMNS", value_parser = list, required_unless_present = "recipe", conflicts_with = "recipe")]
    event: Vec<NameList>,
    /// The column of each event's size [default: 1]
    #[arg(long, value_name = "COLUMN", conflicts_with = "recipe")]
    weight: Option<String>,
    /// The event types, to give every word over them whatever the data holds
    #[arg(long, value_name = "TYPES", value_parser = list, conflicts_with = "recipe")]
    vocabulary: Vec<NameList>,
    /// Keeps the words that occur in at least this many sequences
    #[arg(long, value_name = "N", default_value = "1", conflicts_with = "recipe")]
    min_count: NonZeroUsize,
    /// With --strict, halves a match's weight for this many other events within it, or this long,
    /// as in 4, 10m, or 2.5t for numeric times. With "auto", --target picks one for each word
    #[arg(long, conflicts_with = "recipe")]
    gap: Option<GapRule>,
    /// Gives a row of word and value for each feature that is not zero
    #[arg(long)]
    long: bool,
    #[command(flatten)]
    shared: RecipeFlags,
    #[command(flatten)]
    window: WindowChoice,
    #[command(flatten)]
    pub files: FileFlags,
    #[command(flatten)]
    pub search: SearchFlags,
}

/// How the words that matter are found.
#[derive(Args, Default)]
#[command(next_help_heading = "Patterns")]
pub(crate) struct SearchFlags {
    /// Keeps at most this many words: those that tell most about --target, or those in most sequences
    #[arg(long, value_name = "N", conflicts_with = "recipe")]
    max_words: Option<NonZeroUsize>,
    /// A table of the --by columns and the target. With the --time column too, it also acts as --asof
    #[arg(long, value_name = "FILE", requires = "target", conflicts_with_all = ["asof", "state"])]
    pub labels: Option<PathBuf>,
    /// The column of --labels, with classes or numbers, that the words are to tell about
    #[arg(long, value_name = "COLUMN", requires = "labels")]
    pub target: Option<String>,
    /// Sets which sequences are searched, if there are too many
    #[arg(long, value_name = "N", default_value = "0", conflicts_with = "recipe")]
    seed: u64,
    /// Writes a table of the words that were found, best first
    #[arg(long, value_name = "FILE")]
    pub patterns: Option<PathBuf>,
}

/// What both kinds of recipe hold.
#[derive(Args)]
#[group(conflicts_with = "recipe")]
struct RecipeFlags {
    /// The length of the longest words
    #[arg(long, required_unless_present = "recipe", display_order = 0)]
    depth: Option<usize>,
    /// The columns that tell the series apart [default: one series]
    #[arg(long, value_name = "COLUMNS", value_parser = list)]
    by: Vec<NameList>,
    /// The column of numbers or date-times that orders each series, or those of a date and a time of
    /// day, as in Date,Time [default: the file's order]
    #[arg(long, value_name = "COLUMNS", value_parser = list)]
    time: Option<NameList>,
    /// A step from data to path, in order: time, count, basepoint, invisibility_reset, cumsum,
    /// lead_lag, rectilinear, log or observed, or one with channels, as in 'log(Close)'. Events take only time
    #[arg(long, value_name = "STEP")]
    augment: Vec<Augmentation>,
    /// Measures the time step in this unit, such as 1d or 2.5 [default: from 0 to 1 in each window]
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    time_unit: Option<Duration>,
    /// Computes only the features with these names, in this order, as in 'S(x),S(x>y)'. With
    /// "independent", only those that are no linear combination of earlier ones
    #[arg(long, value_name = "NAMES", value_parser = list)]
    words: Vec<NameList>,
    /// Sums over strictly increasing steps, so that no step pairs with itself
    #[arg(long)]
    strict: bool,
}

/// What is read and written.
#[derive(Args)]
#[command(next_help_heading = "Files")]
pub(crate) struct FileFlags {
    /// Keeps each file's series apart, and names the file in a column "file"
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub per_file: Option<bool>,
    /// The file to write, in the format of its extension [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Takes what to compute, and how to read, from a saved recipe
    #[arg(long, value_name = "FILE")]
    pub recipe: Option<PathBuf>,
    /// Saves a recipe that gives other data the same columns
    #[arg(long, value_name = "FILE")]
    pub save_recipe: Option<PathBuf>,
    /// Gives a row for each row of this table of --by and --time columns, from that group's rows up to
    /// that time
    #[arg(long, value_name = "FILE")]
    pub asof: Option<PathBuf>,
    /// Goes on from the rows of earlier runs, which this file remembers, and saves it for the next
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// The format of the output, whatever its extension
    #[arg(long, value_name = "FORMAT")]
    pub output_format: Option<Format>,
    #[command(flatten)]
    pub inputs: InputFlags,
}

/// What is read, and how.
#[derive(Args)]
pub(crate) struct InputFlags {
    /// CSV, Parquet, Arrow, JSON lines or Excel files, or folders of them, read as one table; - is
    /// standard input
    #[arg(required = true, value_name = "FILE", help_heading = "Arguments")]
    pub paths: Vec<PathBuf>,
    /// The threads to compute on; with 1, reading and writing share it too [default: every core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub reading: ReadingFlags,
}

pub(crate) fn channels(lists: &[NameList]) -> Channels {
    let names = names(lists);
    if names == ["all"] { Channels::All } else { Channels::Named(names) }
}

pub(crate) fn grouping(by: &[NameList], time: &Option<NameList>) -> Result<Grouping> {
    Grouping::new(names(by), &names(time.as_slice()))
        .context("--time takes one column or two; put a name that has commas in double quotes")
}

impl FeatureFlags {
    pub(crate) fn recipe(&self) -> Result<AnyRecipe> {
        match self.files.load()? {
            Some(AnyRecipe::Events(_)) => bail!("this is a recipe for events; run sigpath events"),
            Some(saved) => return Ok(saved),
            None => {}
        }
        let mut transform = self.shared.transform(&self.window)?.constant(self.constant);
        transform.output = self.basis.into();
        let mut recipe = Recipe {
            exclude: names(&self.exclude),
            scale: self.scale,
            grouping: grouping(&self.shared.by, &self.shared.time)?,
            ..Recipe::new(transform, channels(&self.channels))
        };
        for policy in names(&self.missing) {
            match policy.rsplit_once('=') {
                Some((column, policy)) => {
                    recipe.missing_by_column.insert(column.into(), policy.parse()?);
                }
                None => recipe.transform.missing = policy.parse()?,
            }
        }
        Ok(AnyRecipe::Features(recipe))
    }
}

impl EventFlags {
    pub(crate) fn recipe(&self) -> Result<AnyRecipe> {
        Ok(AnyRecipe::Events(match self.files.load()? {
            Some(AnyRecipe::Events(saved)) => {
                EventRecipe { long: self.long || saved.long, ..saved }
            }
            Some(_) => bail!("this is a recipe for paths; run sigpath features"),
            None => EventRecipe {
                event: names(&self.event),
                weight: self.weight.clone(),
                min_count: self.min_count.get(),
                max_words: self.search.max_words.map(NonZeroUsize::get),
                seed: self.search.seed,
                evidence: None,
                long: self.long,
                vocabulary: (!self.vocabulary.is_empty()).then(|| names(&self.vocabulary)),
                transform: self
                    .shared
                    .transform(&self.window)?
                    .gap(self.gap.clone().unwrap_or_default()),
                grouping: grouping(&self.shared.by, &self.shared.time)?,
            },
        }))
    }
}

impl RecipeFlags {
    fn transform(&self, window: &WindowChoice) -> Result<Transform> {
        let names = names(&self.words);
        let words = match &names[..] {
            [] => Words::All,
            [only] if only == "independent" => Words::Independent,
            _ => Words::Named(names.into()),
        };
        let transform = Transform::signature(self.depth.unwrap_or_default()).strict(self.strict);
        Ok(transform.words(words).augment(self.augment()?).window(window.0.clone()))
    }

    fn augment(&self) -> Result<Vec<Augmentation>> {
        let timeless = Augmentation::Time(None);
        ensure!(
            self.time_unit.is_none() || self.augment.contains(&timeless),
            "--time-unit goes with --augment time"
        );
        let with_unit = |step: &Augmentation| {
            if *step == timeless { Augmentation::Time(self.time_unit) } else { step.clone() }
        };
        Ok(self.augment.iter().map(with_unit).collect())
    }
}

impl InputFlags {
    pub(crate) fn execution(&self) -> Execution<'static> {
        Execution::default().threads(self.threads)
    }

    pub(crate) fn thread_count(&self) -> usize {
        Workers::new(&self.execution()).count()
    }
}

impl FileFlags {
    fn load(&self) -> Result<Option<AnyRecipe>> {
        let Some(path) = &self.recipe else { return Ok(None) };
        let load =
            || Ok::<_, anyhow::Error>(AnyRecipe::from_json(&std::fs::read_to_string(path)?)?);
        load().map(Some).with_context(|| path.display().to_string())
    }
}

/// The names that one flag gives.
#[derive(Clone)]
pub(crate) struct NameList(Vec<String>);

/// Splits at commas as CSV does, so that a name with a comma can be quoted.
pub(crate) fn list(text: &str) -> Result<NameList, csv::Error> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
    let names: Vec<_> = reader.headers()?.iter().map(String::from).collect();
    Ok(NameList(if names.is_empty() { vec![String::new()] } else { names }))
}

pub(crate) fn names(lists: &[NameList]) -> Vec<String> {
    lists.iter().flat_map(|list| list.0.clone()).collect()
}

pub(crate) fn duration(text: &str) -> Result<Duration, sigpath::Error> {
    text.parse().map(Duration::Number).or_else(|_| text.parse())
}
