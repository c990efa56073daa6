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
fn remove_unfinished() {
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

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    const ONE_REQUEST: Duration = Duration::from_secs(1);

    // A limit on a file's size must fail the write, as a full disk does, and not end the program.
    _ = signal_hook::flag::register(SIGXFSZ, Default::default());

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

#[cfg(windows)]
pub fn on_signals() {
    _ = ctrlc::set_handler(|| {
        let is_first_request =
            || WANTS_STOP.load(Ordering::Relaxed) && !STOP.swap(true, Ordering::Relaxed);
        if !IGNORES_INTERRUPT.load(Ordering::Relaxed) && !is_first_request() {
            remove_unfinished();
            sillage_model::leftovers::remove_all();
            // As Windows ends a program that has no handler.
            std::process::exit(0xc000_013a_u32.cast_signed());
        }
    });
}
