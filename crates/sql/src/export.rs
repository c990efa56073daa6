//! `sillage convert --to parquet`.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, SendError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use clap::Args;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde_json::{Value, json};
use sillage_convert::{Destination, Error};
use sillage_model::{lock, pipeline};
use sillage_tables::{Outlet, Source, Table, UniqueNames, type_name};

use crate::Input;

/// It changes only if a reader of earlier files would misread later ones.
const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "sillage-tables.json";
/// What the row groups that are not yet written may take, together.
const MOST_WAITING_BYTES: usize = 96 << 20;
/// Batches of rows between the passes and the thread that encodes them.
const MOST_QUEUED: usize = 32;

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

fn stranger_to_export(folder: &Path, files: Vec<PathBuf>) -> io::Result<Option<PathBuf>> {
    let manifest = fs::read(folder.join(MANIFEST)).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let tables = manifest["tables"].as_array().into_iter().flatten();
    let names = tables.filter_map(|table| table["file"].as_str());
    let own = HashSet::<_>::from_iter(names.chain([MANIFEST]).map(|name| folder.join(name)));
    Ok(files.into_iter().find(|file| !own.contains(file)))
}

/// One table's file, which is opened only once it has to be.
struct Part {
    name: String,
    schema: SchemaRef,
    path: PathBuf,
    writer: Option<ArrowWriter<Appender>>,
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

impl Part {
    fn writer(&mut self) -> io::Result<&mut ArrowWriter<Appender>> {
        let schema = &self.schema;
        let notes = [
            ("sillage.format_version", FORMAT_VERSION.to_string()),
            ("sillage.table", self.name.clone()),
        ];
        let notes = notes.map(|(key, value)| KeyValue::new(key.into(), value));
        let start = || {
            let mut properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_write_batch_size(8192)
                .set_statistics_enabled(EnabledStatistics::None)
                .set_key_value_metadata(Some(notes.into()));
            // Times hardly recur, and are what readers skip row groups by.
            for (place, field) in schema.fields().iter().enumerate() {
                let name = field.name().as_str();
                if field.data_type().is_integer() && name.ends_with("_ns") {
                    properties = properties
                        .set_column_dictionary_enabled(name.into(), false)
                        .set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
                }
                if place == 0 && name.ends_with("_ns") {
                    properties = properties
                        .set_column_statistics_enabled(name.into(), EnabledStatistics::Chunk);
                }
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

    fn finish(&mut self) -> io::Result<Value> {
        self.writer()?.finish()?;
        self.writer = None;
        let columns = self.schema.fields().iter().map(|field| {
            let [description, unit] = ["description", "unit"].map(|key| field.metadata().get(key));
            json!({ "name": field.name(), "type": type_name(field.data_type()), "description": description, "unit": unit })
        });
        Ok(json!({
            "name": self.name,
            "file": self.path.file_name().map(|it| it.to_string_lossy()),
            "rows": self.rows,
            "description": self.schema.metadata().get("description"),
            "columns": Vec::from_iter(columns),
        }))
    }
}

/// A part, and what its rows take until they are written.
type Shared = Arc<(Mutex<Part>, AtomicUsize)>;

#[derive(Default)]
struct Parts {
    all: Mutex<Vec<Shared>>,
    /// The first one stops all passes.
    failure: Mutex<Option<io::Error>>,
    stop: AtomicBool,
}

impl Parts {
    fn add(
        &self,
        (part, waiting): &(Mutex<Part>, AtomicUsize),
        rows: &RecordBatch,
    ) -> io::Result<()> {
        let mut part = lock(part);
        part.rows += rows.num_rows();
        part.writer()?.write(rows)?;
        waiting.store(part.writer()?.memory_size(), Ordering::Relaxed);
        drop(part);
        if let Some((largest, waiting)) = self.largest_if_full().as_deref() {
            waiting.store(0, Ordering::Relaxed);
            lock(largest).writer()?.flush()?;
        }
        Ok(())
    }

    fn largest_if_full(&self) -> Option<Shared> {
        let (all, size) = (lock(&self.all), |it: &&Shared| it.1.load(Ordering::Relaxed));
        let is_full = all.iter().map(|it| size(&it)).sum::<usize>() > MOST_WAITING_BYTES;
        all.iter().filter(|_| is_full).max_by_key(size).cloned()
    }

    fn encode(&self, (part, rows): (Shared, RecordBatch)) {
        if let Err(failure) = self.add(&part, &rows) {
            lock(&self.failure).get_or_insert(failure);
            self.stop.store(true, Ordering::Relaxed);
        }
    }

    /// If no thread takes from `queue`, each pass encodes its own rows.
    fn open(
        &self,
        table: &Table,
        path: PathBuf,
        queue: SyncSender<(Shared, RecordBatch)>,
    ) -> Outlet<'_> {
        let part = Part {
            name: table.name.clone(),
            schema: table.schema.clone(),
            path,
            writer: None,
            rows: 0,
        };
        let part = Arc::new((Mutex::new(part), AtomicUsize::new(0)));
        lock(&self.all).push(part.clone());
        Box::new(move |rows| {
            if let Err(SendError(refused)) = queue.send((part.clone(), rows)) {
                self.encode(refused);
            }
        })
    }
}

fn write(source: &Source, folder: &Path, jobs: usize) -> io::Result<usize> {
    let (mut names, parts) = (UniqueNames::default(), Parts::default());
    // A table's name is text from the trace.
    let places = source
        .table_names()
        .into_iter()
        .enumerate()
        .map(|(place, name)| {
            let plain = name
                .chars()
                .take(100)
                .map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
            let path = folder.join(names.add(&String::from_iter(plain)) + ".parquet");
            (name, (place, path))
        });
    let places = HashMap::<_, _>::from_iter(places);
    let damages = thread::scope(|scope| {
        let (queue, queued) = mpsc::sync_channel(MOST_QUEUED);
        let encode = || queued.into_iter().for_each(|rows| parts.encode(rows));
        if let Some(encode) = (jobs > 1).then_some(encode) {
            _ = thread::Builder::new().spawn_scoped(scope, encode);
        }
        let open = |table: &Table| parts.open(table, places[&table.name].1.clone(), queue.clone());
        source.read_all(jobs > 1, &parts.stop, &open)
    });
    damages
        .map_err(io::Error::other)?
        .into_iter()
        .for_each(crate::warn_of);
    lock(&parts.failure).take().map_or(Ok(()), Err)?;
    let mut all = lock(&parts.all);
    all.sort_by_cached_key(|part| places[&lock(&part.0).name].0);
    let tables = pipeline::map(jobs, all.iter(), |part| lock(&part.0).finish());
    let tables = tables.into_iter().collect::<io::Result<Vec<_>>>()?;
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
        let destination = Destination::of_kind(
            &self.output,
            self.force,
            ("an export to Parquet", stranger_to_export),
        )
        .map_err(message)?;
        let named = (self.input.args.named_files()).chain(self.input.bare.named_files());
        let inputs = Vec::from_iter(self.traces.iter().chain(named).cloned());
        destination.spare(&inputs).map_err(message)?;
        let shifts = self.input.args.shift.clone();
        // The passes run side by side, each on one thread.
        let source = self.input.open(self.traces.clone(), shifts, 1)?;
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
