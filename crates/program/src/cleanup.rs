//! What must not be left behind when a signal ends the program.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

/// While a pager or a prompt runs, Ctrl-C is meant for it.
pub static IGNORES_INTERRUPT: AtomicBool = AtomicBool::new(false);

static WANTS_STOP: AtomicBool = AtomicBool::new(false);
static STOP: AtomicBool = AtomicBool::new(false);

/// From now on the first signal only sets the flag that is returned, so that the command can finish
/// in good order. A later one ends the program.
pub fn stop_on_signal() -> &'static AtomicBool {
    WANTS_STOP.store(true, Ordering::Relaxed);
    &STOP
}

/// The flag of [`stop_on_signal`], which nothing sets until that is called.
pub fn stop_flag() -> &'static AtomicBool {
    &STOP
}

/// Names the output file that is being written, or none.
pub fn set_unfinished(path: Option<&Path>) {
    *UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner) = path.map(Path::to_owned);
}

/// Half of an output would look like all of it. A device, a pipe or a link is left alone.
pub fn remove_unfinished() {
    let path = UNFINISHED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take();
    if let Some(path) = path.filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file()))
    {
        _ = std::fs::remove_file(path);
    }
}

#[cfg(unix)]
pub fn on_signals() {
    use std::io::IsTerminal;
    use std::time::{Duration, Instant};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    const ONE_REQUEST: Duration = Duration::from_secs(1);

    // Under nohup, which leaves no terminal on these two, a hang-up must stay ignored.
    let has_terminal = std::io::stdout().is_terminal() || std::io::stderr().is_terminal();
    let wanted = [SIGINT, SIGTERM]
        .into_iter()
        .chain(has_terminal.then_some(SIGHUP));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) else {
        return;
    };
    _ = std::thread::Builder::new().spawn(move || {
        let mut first_request = None;
        for signal in signals
            .forever()
            .filter(|&signal| signal != SIGINT || !IGNORES_INTERRUPT.load(Ordering::Relaxed))
        {
            if WANTS_STOP.load(Ordering::Relaxed) {
                // `timeout` signals both its child and its group, which is one request.
                if first_request.get_or_insert_with(Instant::now).elapsed() < ONE_REQUEST {
                    STOP.store(true, Ordering::Relaxed);
                    continue;
                }
            }
            remove_unfinished();
            sillage_model::leftovers::remove_all();
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
pub fn on_signals() {}
