//! Events one at a time. Each decodes its fields only when asked.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList, PyString};
use sillage_model::{Batch, Scope, Value, View};
use sillage_system::{Filter, Matcher, Selection};
use sillage_tables::{Damage, Source, lossless};

use crate::{UsageError, warn};

#[pyclass(module = "sillage_trace._native")]
pub struct Events {
    matcher: Matcher,
    /// Only so that the class may be shared between threads.
    selection: Mutex<Selection>,
    block: Arc<Block>,
    next_row: usize,
    has_warned: bool,
}

struct Shared {
    source: Arc<Source>,
    /// By class.
    names: Vec<Py<PyString>>,
}

struct Block(Arc<Shared>, Batch);

impl Events {
    pub fn new(py: Python<'_>, source: &Arc<Source>, filter: &Filter) -> PyResult<Self> {
        let system = &source.system;
        warn(py, source.why_no_events())?;
        let matcher = Matcher::new(system, filter).map_err(|it| UsageError::new_err(it.message))?;
        warn(py, matcher.hints.iter().cloned())?;
        let names = system
            .classes()
            .iter()
            .map(|it| PyString::new(py, &it.name).unbind());
        let shared = Shared {
            source: source.clone(),
            names: names.collect(),
        };
        Ok(Self {
            selection: Mutex::new(py.detach(|| Selection::new(system, &matcher))),
            matcher,
            block: Arc::new(Block(Arc::new(shared), Batch::default())),
            next_row: 0,
            has_warned: false,
        })
    }
}

#[pymethods]
impl Events {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Event>> {
        while self.next_row == self.block.1.rows.len() {
            py.check_signals()?;
            let (shared, mut batch, matcher) =
                (self.block.0.clone(), Batch::default(), &self.matcher);
            let (system, selection) = (
                &shared.source.system,
                self.selection
                    .get_mut()
                    .unwrap_or_else(PoisonError::into_inner),
            );
            if py
                .detach(|| {
                    selection
                        .fill(system, matcher, &mut batch)
                        .then(|| matcher.narrow(system, &mut batch))
                })
                .is_none()
            {
                return Ok(None);
            }
            let mut damage = Damage::default();
            damage.see(&batch);
            (self.block, self.next_row) = (Arc::new(Block(shared, batch)), 0);
            let warnings = damage.into_warnings();
            if !warnings.is_empty() && !std::mem::replace(&mut self.has_warned, true) {
                warn(py, warnings)?;
            }
        }
        self.next_row += 1;
        Ok(Some(Event {
            block: self.block.clone(),
            row: self.next_row - 1,
        }))
    }
}

/// One event. `event["ret"]` is a field of its payload or, failing that, of its contexts.
///
/// It holds on to the events around it; to keep many, keep their fields.
#[pyclass(frozen, module = "sillage_trace")]
pub struct Event {
    block: Arc<Block>,
    row: usize,
}

fn object<'py>(py: Python<'py>, view: View<'_>) -> PyResult<Bound<'py, PyAny>> {
    match view.value() {
        Value::Unsigned(value) => value.into_bound_py_any(py),
        Value::Signed(value) => value.into_bound_py_any(py),
        Value::Wide(value) => py.get_type::<PyInt>().call1((value.to_string(),)),
        Value::Boolean(value) => value.into_bound_py_any(py),
        Value::Float(value) => value.into_bound_py_any(py),
        Value::Text(text) => lossless(text).into_bound_py_any(py),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Value::Structure(members) => Ok(dictionary(py, members)?.into_any()),
        Value::Array(elements) => {
            let elements = elements
                .map(|it| object(py, it))
                .collect::<PyResult<Vec<_>>>()?;
            Ok(PyList::new(py, elements)?.into_any())
        }
        Value::Absent => Ok(py.None().into_bound(py)),
    }
}

fn dictionary<'py, 'a>(
    py: Python<'py>,
    mut members: impl Iterator<Item = (&'a str, View<'a>)>,
) -> PyResult<Bound<'py, PyDict>> {
    let all = PyDict::new(py);
    members.try_for_each(|(name, view)| all.set_item(name, object(py, view)?))?;
    Ok(all)
}

impl Event {
    fn own(&self) -> sillage_model::Event<'_> {
        let Block(shared, batch) = &*self.block;
        batch.event(&batch.rows[self.row], shared.source.system.classes())
    }

    fn find(&self, name: &str) -> Option<View<'_>> {
        let event = self.own();
        let scopes = [Scope::Payload].into_iter().chain(Scope::CONTEXTS);
        Some(
            scopes
                .flat_map(|scope| event.members(scope))
                .find(|it| it.0 == name)?
                .1,
        )
    }
}

#[pymethods]
impl Event {
    /// Nanoseconds since the clock's origin.
    #[getter]
    fn time_ns(&self) -> Option<i64> {
        self.own().time()
    }

    /// As it was recorded.
    #[getter]
    fn name(&self, py: Python<'_>) -> Py<PyString> {
        self.block.0.names[self.own().row.class as usize].clone_ref(py)
    }

    /// The CPU that recorded it.
    #[getter]
    fn cpu(&self) -> Option<u32> {
        self.own().segment.cpu
    }

    /// The thread that was running.
    #[getter]
    fn tid(&self) -> Option<i64> {
        self.own().thread()?.tid
    }

    /// That thread's name at the time.
    #[getter]
    fn thread(&self) -> Option<String> {
        let name = self.own().thread()?.name.as_bytes();
        (!name.is_empty()).then(|| lossless(name).into())
    }

    /// The payload, by name.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        dictionary(py, self.own().members(Scope::Payload))
    }

    /// The contexts, by name.
    #[getter]
    fn context<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let event = self.own();
        dictionary(
            py,
            Scope::CONTEXTS
                .into_iter()
                .rev()
                .flat_map(|scope| event.members(scope)),
        )
    }

    /// The payload's raw values in words, by their dotted paths. The wording may change.
    #[getter]
    fn meanings(&self) -> std::collections::BTreeMap<String, String> {
        let (event, mut meanings) = (self.own(), std::collections::BTreeMap::new());
        let words = self
            .block
            .0
            .source
            .system
            .word_tree(event.row.class as usize);
        words.visit(&event, Scope::Payload, &mut |path, text| {
            _ = meanings.insert(path.into(), text.into())
        });
        meanings
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        object(
            py,
            self.find(name)
                .ok_or_else(|| PyKeyError::new_err(name.to_owned()))?,
        )
    }

    fn __iter__(&self) -> PyResult<()> {
        Err(pyo3::exceptions::PyTypeError::new_err(
            "an event is not iterable; its `fields` are a dictionary",
        ))
    }

    fn __contains__(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (name, time) = (
            self.name(py).bind(py).repr()?,
            self.time_ns().into_bound_py_any(py)?,
        );
        Ok(format!(
            "<Event {name} at {time} {}>",
            self.fields(py)?.repr()?
        ))
    }
}
