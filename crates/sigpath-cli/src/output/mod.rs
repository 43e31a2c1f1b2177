//! Writes batches in any format.

mod destination;
mod footer;
pub(crate) mod svg;
mod text;

use std::io::{BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow, ensure};
use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::SchemaRef;
pub(crate) use destination::Destination;
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use sigpath::{Execution, Workers};

use crate::format::{Format, is_gzipped, is_standard};

/// Bounds the memory that a Parquet row group takes before it is written.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// Takes the next batch.
type Accept<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

pub(crate) struct ResultWriter {
    pub destination: Destination,
    format: Format,
    is_gzipped: bool,
    is_arrow_stream: bool,
}

impl ResultWriter {
    pub(crate) fn new(
        path: Option<&Path>,
        format: Option<Format>,
        inputs: &[&Path],
    ) -> Result<Self> {
        let path = path.unwrap_or(Path::new("-"));
        let format =
            format.or(Format::of(path)).or(path.extension().is_none().then_some(Format::Csv));
        let format = format.with_context(|| {
            format!(
                "{} names no format; end it in .csv, .parquet or .arrow, or set --output-format",
                path.display()
            )
        })?;
        let is_text = format.delimiter().is_some();
        ensure!(is_text || !is_gzipped(path), "only text can be written gzipped");
        ensure!(
            is_text || !is_standard(path) || !std::io::stdout().is_terminal(),
            "this format is not text; name a file with -o"
        );
        let is_arrow_stream =
            is_standard(path) || path.extension().is_some_and(|last| last == "arrows");
        Ok(Self {
            destination: Destination::new(path, inputs)?,
            format,
            is_gzipped: is_gzipped(path),
            is_arrow_stream,
        })
    }

    /// Writes the batches that `produce` hands over. The file is complete, but not yet kept.
    pub(crate) fn write(
        self,
        schema: SchemaRef,
        threads: Option<NonZeroUsize>,
        produce: impl FnOnce(Accept) -> Result<()>,
    ) -> Result<Destination> {
        if Workers::new(&Execution::default().threads(threads)).count() == 1 {
            return self.encode(schema, threads, produce).map(|()| self.destination);
        }
        std::thread::scope(|scope| {
            // `None` says that the batches are complete.
            let (sender, receiver) = mpsc::sync_channel(4);
            let writer = scope.spawn(|| {
                self.encode(schema, threads, move |accept| {
                    while let Some(batch) = receiver.recv()? {
                        accept(batch)?;
                    }
                    Ok(())
                })
            });
            let send = move |batch| sender.send(batch).map_err(|_| anyhow!(mpsc::RecvError));
            let produced = produce(&mut |batch| send(Some(batch))).and_then(|()| send(None));
            drop(send);
            let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // Whichever side failed first hung up on the other.
            match produced {
                Err(error) if !error.is::<mpsc::RecvError>() => Err(error),
                _ => written,
            }
        })?;
        Ok(self.destination)
    }

    fn encode(
        &self,
        schema: SchemaRef,
        threads: Option<NonZeroUsize>,
        produce: impl FnOnce(Accept) -> Result<()>,
    ) -> Result<()> {
        let mut sink = BufWriter::with_capacity(1 << 16, self.destination.writer()?);
        match self.format.delimiter() {
            Some(delimiter) if self.is_gzipped => {
                let mut zipper = GzEncoder::new(&mut sink, flate2::Compression::fast());
                text::write(&mut zipper, &schema, delimiter, threads, produce)?;
                zipper.finish()?;
            }
            Some(delimiter) => text::write(&mut sink, &schema, delimiter, threads, produce)?,
            None if self.format == Format::Parquet => {
                let mut writer = ArrowWriter::try_new(
                    footer::FooterHolder::new(&mut sink),
                    schema.clone(),
                    Some(parquet_settings(&schema)),
                )?;
                produce(&mut |batch| Ok(writer.write(&batch)?))?;
                footer::close(writer, schema.fields().len())?;
            }
            None if self.is_arrow_stream => {
                let mut writer = StreamWriter::try_new(&mut sink, &schema)?;
                produce(&mut |batch| Ok(writer.write(&batch)?))?;
                writer.finish()?;
            }
            None => {
                let mut writer = FileWriter::try_new(&mut sink, &schema)?;
                produce(&mut |batch| Ok(writer.write(&batch)?))?;
                writer.finish()?;
            }
        }
        Ok(sink.flush()?)
    }
}

/// Features hardly repeat and are seldom filtered on, so only keys get dictionaries and statistics.
fn parquet_settings(schema: &SchemaRef) -> WriterProperties {
    let plain = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None);
    let keys = schema.fields().iter().filter(|field| !field.data_type().is_floating());
    let settings = keys.fold(plain, |settings, key| {
        (settings.set_column_dictionary_enabled(key.name().as_str().into(), true))
            .set_column_statistics_enabled(key.name().as_str().into(), EnabledStatistics::Chunk)
    });
    settings.build()
}
