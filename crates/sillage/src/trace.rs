use std::fmt;
use std::path::Path;

use sillage_model::Severity;
use sillage_open::{Options, Spools};
use sillage_system::{Assumptions, Matcher, System};

use crate::{Cursor, Error, Filter};

/// Opens a trace's folder, a folder that has traces below it, or an archive of either.
///
/// A trace that is only partly readable opens: see [`Trace::errors`] and [`Cursor::gaps`].
pub fn open(path: impl AsRef<Path>) -> Result<Trace, Error> {
    open_all([path])
}

/// Opens several traces as one, merged by time.
pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Trace, Error> {
    let paths: Vec<_> = paths
        .into_iter()
        .map(|path| path.as_ref().to_owned())
        .collect();
    if paths.is_empty() {
        return Err(Error::new("no path was given"));
    }
    let opened = sillage_open::open(&paths, &Options::default());
    let (recording, spools) = opened.map_err(|notices| Error::from_notices(&notices))?;
    Ok(Trace {
        system: System::new(recording, &Assumptions::default()).map_err(Error::new)?,
        _spools: spools,
    })
}

/// An open trace. Any number of threads may each have their own cursor over it.
pub struct Trace {
    system: System,
    _spools: Spools,
}

impl Trace {
    /// A cursor before the first event that passes `filter`.
    ///
    /// Fails if a [condition](Filter::condition) is malformed or names no field of this trace.
    pub fn cursor(&self, filter: &Filter) -> Result<Cursor<'_>, Error> {
        Ok(Cursor::new(
            &self.system,
            Matcher::new(&self.system, &filter.0).map_err(Error::new)?,
        ))
    }

    /// The names of the events that the trace declares, sorted. Not all of them need occur.
    pub fn event_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self
            .system
            .classes()
            .iter()
            .map(|class| class.name.as_str())
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// What the tracer recorded under this name, such as `hostname` or `kernel_release`.
    pub fn env(&self, name: &str) -> Option<&str> {
        self.system
            .recording
            .traces
            .iter()
            .find_map(|trace| trace.env(name))
    }

    /// What could not be read when the trace was opened: a whole stream, or part of the metadata.
    pub fn errors(&self) -> Vec<Error> {
        let errors = self
            .system
            .recording
            .notices
            .iter()
            .filter(|notice| notice.severity == Severity::Error);
        errors.map(Error::new).collect()
    }

    /// What was read but may mislead, such as unrelated clocks or a departure from the format.
    pub fn warnings(&self) -> Vec<String> {
        let is_warning = |severity| matches!(severity, Severity::Warning | Severity::Departure);
        let warnings = self
            .system
            .recording
            .notices
            .iter()
            .filter(|notice| is_warning(notice.severity));
        warnings.map(ToString::to_string).collect()
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths: Vec<_> = self
            .system
            .recording
            .traces
            .iter()
            .flat_map(|trace| &trace.paths)
            .collect();
        f.debug_struct("Trace")
            .field("paths", &paths)
            .finish_non_exhaustive()
    }
}
