//! Private to Sillage: the native part of the Python package, whose face is in `python/`.

mod events;
mod figures;
mod stream;
mod waiting;

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use sillage_system::Filter;
use sillage_tables::{Opening, Source};

pyo3::import_exception!(sillage_trace._errors, TraceError);
pyo3::import_exception!(sillage_trace._errors, UsageError);
pyo3::import_exception!(sillage_trace._errors, TraceWarning);

/// `begin`, `end` and the conditions.
type Bounds = (Option<i64>, Option<i64>, Vec<String>);

fn filter((begin, end, conditions): Bounds) -> Filter {
    Filter {
        begin,
        end,
        conditions,
        ..Filter::default()
    }
}

fn warn(py: Python<'_>, messages: impl IntoIterator<Item = String>) -> PyResult<()> {
    messages.into_iter().try_for_each(|message| {
        let warning = (message, py.get_type::<TraceWarning>(), 2);
        py.import("warnings")?
            .call_method1("warn", warning)
            .map(drop)
    })
}

#[pyclass(frozen, module = "sillage_trace._native")]
struct Trace(Arc<Source>);

#[pymethods]
impl Trace {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        files: [Option<PathBuf>; 4],
        elf: Vec<PathBuf>,
        jobs: Option<usize>,
    ) -> PyResult<Self> {
        let [metadata, map, symfs, kallsyms] = files;
        let jobs =
            jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let mut opening = Opening {
            paths,
            map,
            jobs,
            ..Opening::default()
        };
        opening.options.metadata = metadata;
        let sources = &mut opening.options.sources;
        (sources.symfs, sources.elf, sources.kallsyms) = (symfs, elf, kallsyms);
        let source = waiting::apart(py, |_| opening.open())?.map_err(TraceError::new_err)?;
        warn(py, source.warnings())?;
        Ok(Self(Arc::new(source)))
    }

    fn table_names(&self) -> Vec<String> {
        self.0.table_names()
    }

    fn extent(&self) -> (Option<(i64, i64)>, u64) {
        (self.0.span(), self.0.system.recording.bytes())
    }

    fn table(
        &self,
        name: &str,
        columns: Option<Vec<String>>,
        bounds: Bounds,
    ) -> PyResult<stream::Table> {
        let table = self.0.table(name).map_err(UsageError::new_err)?;
        let scan = table
            .scan(&self.0, columns.as_deref(), filter(bounds))
            .map_err(UsageError::new_err)?;
        Ok(stream::Table(Arc::new((self.0.clone(), table, scan))))
    }

    fn events(
        &self,
        py: Python<'_>,
        names: Vec<String>,
        bounds: Bounds,
    ) -> PyResult<events::Events> {
        events::Events::new(
            py,
            &self.0,
            &Filter {
                events: names,
                ..filter(bounds)
            },
        )
    }

    /// As JSON.
    fn info(&self, py: Python<'_>) -> PyResult<String> {
        let source = self.0.clone();
        let (info, damage) = waiting::apart(py, move |stop| figures::info(&source, stop))?;
        warn(py, damage.into_warnings())?;
        Ok(info.to_string())
    }

    /// As JSON.
    fn report(
        &self,
        py: Python<'_>,
        kind: &str,
        by: Option<&str>,
        begin: Option<i64>,
        end: Option<i64>,
    ) -> PyResult<String> {
        let (source, window) = (
            self.0.clone(),
            begin.unwrap_or(i64::MIN)..end.unwrap_or(i64::MAX),
        );
        let (request, by) = figures::request(kind, by, window).map_err(UsageError::new_err)?;
        let (rows, warnings) =
            waiting::apart(py, move |stop| figures::report(&source, &request, by, stop))?;
        warn(py, warnings)?;
        Ok(rows.to_string())
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Trace>()?;
    module.add_class::<stream::Table>()?;
    module.add_class::<events::Event>()
}
