//! Work on another thread, while Python's threads run and Ctrl-C is heard.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use pyo3::prelude::*;

use crate::TraceError;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// What another thread sends. Dropping this asks it to stop.
pub struct Job<T> {
    results: Receiver<T>,
    stop: Arc<AtomicBool>,
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

fn failed() -> PyErr {
    TraceError::new_err("an internal fault ended the reading; standard error has the details")
}

impl<T: Send + 'static> Job<T> {
    pub fn start(work: impl FnOnce(&AtomicBool, SyncSender<T>) + Send + 'static) -> PyResult<Self> {
        let ((send, results), stop) = (sync_channel(2), Arc::new(AtomicBool::new(false)));
        let flag = stop.clone();
        // As much as the command's main thread has, for deeply nested metadata.
        std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(move || work(&flag, send))?;
        Ok(Self { results, stop })
    }

    pub fn next(&mut self, py: Python<'_>) -> PyResult<T> {
        loop {
            py.check_signals()?;
            let results = &mut self.results;
            match py.detach(move || results.recv_timeout(BETWEEN_SIGNAL_CHECKS)) {
                Err(RecvTimeoutError::Timeout) => {}
                result => return result.map_err(|_| failed()),
            }
        }
    }

    /// For a thread that is not Python's.
    pub fn wait(&self) -> PyResult<T> {
        self.results.recv().map_err(|_| failed())
    }
}

pub fn apart<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&AtomicBool) -> T + Send + 'static,
) -> PyResult<T> {
    Job::start(|stop, send| _ = send.send(work(stop)))?.next(py)
}
