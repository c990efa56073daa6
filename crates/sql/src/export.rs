//! `sillage convert --to parquet`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use clap::Args;
use datafusion::arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde_json::{Value, json};
use sillage_convert::{Destination, Error};
use sillage_model::pipeline;
use sillage_system::Filter;
use sillage_tables::{Source, Table, UniqueNames, type_name};

use crate::Input;

/// It changes only if a reader of earlier files would misread later ones.
const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "sillage-tables.json";
/// What the row groups that are not yet written may take: those of one pass, together.
const MOST_WAITING_BYTES: usize = 48 << 20;

/// Write a trace's tables as Parquet files.
#[derive(Args)]
pub struct Export {
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    #[arg(long, value_name = "FORMAT", value_parser = ["parquet"], ignore_case = true)]
    to: String,
    /// The folder to make.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it is a file or such an export.
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    input: Input,
}

fn is_part_of_export(file: &Path, folder: &Path) -> io::Result<bool> {
    let manifest = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    let name = json!(file.file_name().map(|it| it.to_string_lossy()));
    Ok(file.ends_with(MANIFEST) || manifest.contains(&format!("\"file\": {name}")))
}

/// One table's file, which is opened only once it has to be.
struct Part<'a> {
    table: &'a Table,
    path: PathBuf,
    writer: Option<ArrowWriter<Appender>>,
    waiting: usize,
    rows: usize,
}

/// Opens its file for each write, since there may be more tables than a process may have files.
struct Appender(PathBuf);

impl io::Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        File::options()
            .append(true)
            .create(true)
            .open(&self.0)?
            .write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Part<'_> {
    fn writer(&mut self) -> io::Result<&mut ArrowWriter<Appender>> {
        let schema = &self.table.schema;
        let notes = [
            ("sillage.format_version", FORMAT_VERSION.to_string()),
            ("sillage.table", self.table.name.clone()),
        ];
        let notes = notes.map(|(key, value)| KeyValue::new(key.into(), value));
        let start = || {
            let mut properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_statistics_enabled(EnabledStatistics::None)
                .set_key_value_metadata(Some(notes.into()));
            // Times never recur, and are what readers skip row groups by.
            for name in ["time_ns", "begin_ns"]
                .into_iter()
                .filter(|&name| schema.fields()[0].name() == name)
            {
                properties = properties
                    .set_column_dictionary_enabled(name.into(), false)
                    .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED)
                    .set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
            }
            ArrowWriter::try_new(
                Appender(self.path.clone()),
                schema.clone(),
                Some(properties.build()),
            )
        };
        let writer = self.writer.take().map_or_else(start, Ok)?;
        Ok(self.writer.insert(writer))
    }

    fn finish(mut self) -> io::Result<Value> {
        self.writer()?.finish()?;
        let columns = self.table.schema.fields().iter().map(|field| {
            let [description, unit] = ["description", "unit"].map(|key| field.metadata().get(key));
            json!({ "name": field.name(), "type": type_name(field.data_type()), "description": description, "unit": unit })
        });
        Ok(json!({
            "name": self.table.name,
            "file": self.path.file_name().map(|it| it.to_string_lossy()),
            "rows": self.rows,
            "description": self.table.schema.metadata().get("description"),
            "columns": Vec::from_iter(columns),
        }))
    }
}

fn add(parts: &mut [Part<'_>], place: usize, rows: &RecordBatch) -> io::Result<()> {
    let writer = parts[place].writer()?;
    writer.write(rows)?;
    (parts[place].waiting, parts[place].rows) =
        (writer.memory_size(), parts[place].rows + rows.num_rows());
    let is_full = parts.iter().map(|it| it.waiting).sum::<usize>() > MOST_WAITING_BYTES;
    if let Some(largest) = parts
        .iter_mut()
        .max_by_key(|it| it.waiting)
        .filter(|_| is_full)
    {
        largest.writer()?.flush()?;
        largest.waiting = 0;
    }
    Ok(())
}

/// One pass: for a fixed table, or for those of all events. The first failure stops all passes.
fn write_pass(
    source: &Source,
    tables: &[Table],
    paths: Vec<PathBuf>,
    stop: &AtomicBool,
) -> io::Result<Vec<Value>> {
    let part = |(table, path)| Part {
        table,
        path,
        writer: None,
        waiting: 0,
        rows: 0,
    };
    let state = Mutex::new((Vec::from_iter(tables.iter().zip(paths).map(part)), Ok(())));
    let emit = |place, rows| {
        let (parts, outcome) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        if let failure @ Err(_) = add(parts, place, &rows) {
            *outcome = failure;
            stop.store(true, Ordering::Relaxed);
        }
    };
    crate::warn_of(match tables {
        [table] => {
            let scan = table.scan(source, None, Filter::default());
            scan.and_then(|scan| table.read(source, &scan, stop, &mut |rows| emit(0, rows)))
                .map_err(io::Error::other)?
        }
        _ => source.read_together(tables, stop, &emit),
    });
    let (parts, outcome) = state.into_inner().unwrap_or_else(PoisonError::into_inner);
    outcome.and_then(|()| parts.into_iter().map(Part::finish).collect())
}

fn write(source: &Source, folder: &Path, jobs: usize) -> io::Result<usize> {
    let ([fixed, events], mut names) = (
        source.tables_with_rows().map_err(io::Error::other)?,
        UniqueNames::default(),
    );
    // A table's name is text from the trace.
    let mut path_of = |table: &Table| {
        let plain = table
            .name
            .chars()
            .take(100)
            .map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
        folder.join(names.add(&String::from_iter(plain)) + ".parquet")
    };
    let passes = fixed.chunks(1).chain([&events[..]]);
    let mut passes =
        Vec::from_iter(passes.map(|tables| (tables, tables.iter().map(&mut path_of).collect())));
    // The longest first.
    passes.rotate_right(1);
    let stop = AtomicBool::new(false);
    let mut written = pipeline::map(jobs.min(4), passes.into_iter(), |(tables, paths)| {
        write_pass(source, tables, paths, &stop)
    });
    written.rotate_left(1);
    let tables = written
        .into_iter()
        .collect::<io::Result<Vec<_>>>()?
        .concat();
    let manifest = json!({ "format_version": FORMAT_VERSION, "tables": tables });
    fs::write(folder.join(MANIFEST), format!("{manifest:#}\n"))?;
    Ok(tables.len())
}

impl Export {
    pub fn run(self) -> Result<(), String> {
        if self.output.as_os_str() == "-" {
            return Err("the tables are a folder, so they cannot go to standard output".into());
        }
        let message = |error| match error {
            Error::Refused(why) => why,
            Error::Write(cause) => format!("cannot write {}: {cause}", self.output.display()),
        };
        // A limit on a file's size must fail the write, as a full disk does, and not end the program.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())
            .map_err(|it| it.to_string())?;
        let destination = Destination::of_kind(
            &self.output,
            self.force,
            ("an export to Parquet", is_part_of_export),
        )
        .map_err(message)?;
        destination.spare(&self.traces).map_err(message)?;
        // The tables are written side by side, each on one thread.
        let source = self.input.open(self.traces.clone(), 1)?;
        let tables = destination
            .fill(|folder| Ok(write(&source, folder, self.input.jobs())?))
            .map_err(message)?;
        crate::say(
            "note",
            &format!("wrote {tables} tables to {}", self.output.display()),
        );
        Ok(())
    }
}
