//! A table, through Arrow's PyCapsule interface.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use sillage_tables::{Damage, Scan, Source};

use crate::waiting::Job;
use crate::{TraceError, warn};

type Plan = Arc<(Arc<Source>, sillage_tables::Table, Scan)>;

#[pyclass(frozen, module = "sillage_trace._native")]
pub struct Table(pub Plan);

/// A name, a type, a description and a unit.
type Column = (String, String, Option<String>, Option<String>);

#[pymethods]
impl Table {
    #[getter]
    fn name(&self) -> &str {
        &self.0.1.name
    }

    #[getter]
    fn description(&self) -> Option<&String> {
        self.0.2.schema.metadata().get("description")
    }

    #[getter]
    fn is_of_events(&self) -> bool {
        self.0.1.is_of_events()
    }

    fn columns(&self) -> Vec<Column> {
        let column = |field: &arrow_schema::FieldRef| {
            let [description, unit] =
                ["description", "unit"].map(|key| field.metadata().get(key).cloned());
            (
                field.name().clone(),
                sillage_tables::type_name(field.data_type()),
                description,
                unit,
            )
        };
        self.0.2.schema.fields().iter().map(column).collect()
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.0.2.schema)
            .map_err(|it| TraceError::new_err(it.to_string()))?;
        PyCapsule::new(py, schema, Some(c"arrow_schema".into()))
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let stream = FFI_ArrowArrayStream::new(Box::new(self.reader()));
        PyCapsule::new(py, stream, Some(c"arrow_array_stream".into()))
    }

    /// For a small table of integers and text, where there may be no Arrow library.
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let (mut reader, mut rows) = (self.reader(), Vec::new());
        while let Some(batch) = reader.batch()? {
            for place in 0..batch.num_rows() {
                let row = PyDict::new(py);
                for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                    let (name, is_valid) = (field.name(), column.is_valid(place));
                    match column.as_primitive_opt::<Int64Type>() {
                        Some(numbers) => {
                            row.set_item(name, is_valid.then(|| numbers.value(place)))?
                        }
                        None => row.set_item(
                            name,
                            column
                                .as_string_opt::<i32>()
                                .filter(|_| is_valid)
                                .map(|it| it.value(place)),
                        )?,
                    }
                }
                rows.push(row);
            }
        }
        Ok(rows)
    }
}

impl Table {
    fn reader(&self) -> Reader {
        Reader {
            plan: self.0.clone(),
            job: None,
            has_ended: false,
            python_thread: thread::current().id(),
        }
    }
}

enum Message {
    Rows(RecordBatch),
    End(Result<Damage, String>),
}

struct Reader {
    plan: Plan,
    /// It starts late, since a stream is often asked only for its schema.
    job: Option<Job<Message>>,
    has_ended: bool,
    python_thread: ThreadId,
}

impl Reader {
    fn batch(&mut self) -> PyResult<Option<RecordBatch>> {
        if std::mem::replace(&mut self.has_ended, true) {
            return Ok(None);
        }
        let plan = self.plan.clone();
        let start = || {
            Job::start(move |stop, send| {
                let (source, table, scan) = &*plan;
                let end = table.read(source, scan, stop, &mut |rows| {
                    _ = send.send(Message::Rows(rows))
                });
                _ = send.send(Message::End(end));
            })
        };
        let mut job = self.job.take().map_or_else(start, Ok)?;
        let message = match thread::current().id() == self.python_thread {
            true => Python::attach(|py| job.next(py))?,
            false => job.wait()?,
        };
        match message {
            Message::Rows(rows) => {
                (self.job, self.has_ended) = (Some(job), false);
                Ok(Some(rows))
            }
            Message::End(end) => match end.map_err(TraceError::new_err)?.into_warnings() {
                warnings if warnings.is_empty() => Ok(None),
                warnings => Python::attach(|py| warn(py, warnings)).map(|()| None),
            },
        }
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let as_text = |error: PyErr| {
            Python::attach(|py| {
                // Only text crosses Arrow's interface, so the interrupt is raised anew for the caller.
                if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                    _ = py
                        .import("_thread")
                        .and_then(|it| it.call_method0("interrupt_main"));
                    return ArrowError::ExternalError("interrupted".into());
                }
                ArrowError::ExternalError(error.to_string().replace('\0', " ").into())
            })
        };
        self.batch().map_err(as_text).transpose()
    }
}

impl RecordBatchReader for Reader {
    fn schema(&self) -> SchemaRef {
        self.plan.2.schema.clone()
    }
}
