//! The kernel's symbols, and the stacks that ftrace records after an event.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sillage_model::{
    Code, Event, EventClass, Frame, Notice, Scope, Severity, Value, read_at, read_text,
};
use sillage_tracefs::{Kernel, LazyKallsyms, MAX_TABLE, Options};

use super::contents::{Contents, Kallsyms};

const KERNEL_STACK: &str = "ftrace:kernel_stack";
const USER_STACK: &str = "ftrace:user_stack";

#[derive(Debug)]
pub struct Stacks {
    pub kernel: Arc<Kernel>,
    /// Why kallsyms could not be read, once it has been needed.
    failure: Arc<OnceLock<Notice>>,
}

/// The user's has the same limit as a file's own. It is checked at once, although it is read late,
/// since few commands ask afterwards what went wrong.
fn given_kallsyms(options: &Options, notices: &mut Vec<Notice>) -> Option<PathBuf> {
    let path = options.sources.kallsyms.clone()?;
    if std::fs::metadata(&path).is_ok_and(|file| file.len() > MAX_TABLE) {
        let message = format!(
            "this is larger than the limit of {} MiB for kallsyms, and is not used",
            MAX_TABLE >> 20
        );
        notices.push(Notice::new(Severity::Error, "over-limit", path, message));
        return None;
    }
    if read_given(&path).is_ok_and(|text| !LazyKallsyms::has_symbols(&text)) {
        let message =
            "not used: its addresses are hidden as zeros, or it is no list of a kernel's symbols";
        notices.push(Notice::new(
            Severity::Warning,
            "kallsyms-missing",
            path,
            message,
        ));
        return None;
    }
    Some(path)
}

/// A file's size is no bound: that of /proc/kallsyms is 0.
fn read_given(path: &Path) -> io::Result<Vec<u8>> {
    let text = read_text(File::open(path)?.take(MAX_TABLE), MAX_TABLE)?;
    Ok(text.unwrap_or_default().into_bytes())
}

impl Stacks {
    /// The user's kallsyms wins over the file's own.
    pub fn new(
        file: &Arc<File>,
        contents: &Contents,
        shown: &Path,
        options: &Options,
        notices: &mut Vec<Notice>,
    ) -> Self {
        let (file, place, given) = (
            file.clone(),
            contents.kallsyms.clone(),
            given_kallsyms(options, notices),
        );
        let (abi, compression) = (contents.header.abi, contents.compression);
        let path = given.clone().unwrap_or_else(|| shown.into());
        let read = move || match (given, place) {
            (Some(path), _) => read_given(&path).map_err(|cause| cause.to_string()),
            (None, Kallsyms::Absent) => Ok(Vec::new()),
            (None, Kallsyms::Plain(range)) => {
                let mut text = vec![0; (range.end - range.start) as usize];
                let read = read_at(&file, range.start, &mut text);
                read.map(|_| text).map_err(|cause| cause.to_string())
            }
            (None, Kallsyms::Section(section)) => {
                let mut text = section
                    .load(&file, abi, compression)
                    .map_err(|problem| problem.cause)?;
                // Its length comes first.
                text.drain(..text.len().min(4));
                Ok(text)
            }
        };
        let failure = Arc::new(OnceLock::new());
        let kept = failure.clone();
        let symbols = LazyKallsyms::new(move || {
            read().unwrap_or_else(|cause| {
                let message = format!("cannot read the kernel's symbols: {cause}");
                kept.get_or_init(|| Notice::new(Severity::Error, "unreadable", path, message));
                Vec::new()
            })
        });
        Self {
            kernel: Arc::new(Kernel::new(
                Arc::new(symbols),
                &contents.header.printk_formats,
            )),
            failure,
        }
    }
}

impl Code for Stacks {
    fn has_stacks(&self, class: &EventClass) -> bool {
        class.name == KERNEL_STACK || class.name == USER_STACK
    }

    fn stack<'a>(&'a self, event: &Event<'_>, frames: &mut Vec<Frame<'a>>) {
        let callers = event
            .members(Scope::Payload)
            .find(|(name, _)| *name == "caller");
        let Some(Value::Array(callers)) = callers.map(|(_, view)| view.value()) else {
            return;
        };
        let is_kernel = event.class.name == KERNEL_STACK;
        frames.extend(
            callers
                .filter_map(|caller| caller.integer())
                .map(|address| {
                    let symbol = is_kernel
                        .then(|| self.kernel.symbol(address as u64))
                        .flatten();
                    Frame {
                        address: address as u64,
                        function: symbol.map(|symbol| symbol.name),
                        binary: is_kernel.then(|| {
                            symbol
                                .and_then(|symbol| symbol.module)
                                .unwrap_or("[kernel.kallsyms]")
                        }),
                        is_kernel,
                        is_inlined: false,
                    }
                }),
        );
    }

    fn notices(&self) -> Vec<Notice> {
        self.failure.get().cloned().into_iter().collect()
    }
}
