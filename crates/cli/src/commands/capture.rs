//! `sillage capture`.

mod bytes;
mod recorder;
mod session;

use std::path::{Path, PathBuf};
use std::time::Duration;

use sillage_live::{Address, Trigger};
use sillage_model::Severity;
use sillage_render::escape::for_terminal;

use crate::Outcome;
use crate::args::TimeArgs;
use crate::following::{LiveArgs, parse_size, parse_time};
use crate::input::Input;
use crate::report::{self, Failure, Status};

/// Save what a live source sends, or only the moments before something happens.
///
/// Bytes are saved unchanged and as they come, until Ctrl-C, a limit, or the end of the link. With
/// --keep or --stop-when, the events are saved at the end, as CTF.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sillage capture tcp://board -o records.bin
  sillage capture net://localhost/host/HOST/SESSION -o stall --keep 30s --stop-when 'latency > 5ms'

Exit status: 0 stopped as asked, or closed by the target; 1 the link broke, and what came before \
is saved; 2 nothing was received, or a write failed.")]
pub struct Capture {
    /// tcp://HOST[:PORT], where the port is 1234 by default; a device such as /dev/ttyUSB0;
    /// net://RELAY[:PORT]/host/HOST/SESSION; `-`; or a folder or a file that grows.
    source: PathBuf,
    /// The file to write, or `-` for standard output. For CTF, the folder to make.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it exists, once there is something to put there.
    #[arg(long)]
    force: bool,
    /// Stop at this many bytes, such as 100M. With --keep or --stop-when, drop the oldest events instead. [default there: 1G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    #[command(flatten)]
    recorder: RecorderArgs,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Flight recorder")]
struct RecorderArgs {
    /// Keep only so much of the time before the end, such as 30s.
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    keep: Option<Duration>,
    /// Save and stop at `latency > 5ms` (or preempted, blocked, irq, io), at `event NAME [where CONDITION]`,
    /// at any condition of `print --where`, or at a `loss`. May be repeated.
    #[arg(long, value_name = "EXPR")]
    stop_when: Vec<Trigger>,
    /// Only this thread's events and waits meet a condition, other than irq, io and loss: an id, or a name with * and ?. May be repeated.
    #[arg(short, long, value_name = "ID|NAME", requires = "stop_when")]
    thread: Vec<String>,
    /// Go on for this long once a condition is met.
    #[arg(long, value_name = "DURATION", value_parser = parse_time, requires = "stop_when")]
    after: Option<Duration>,
}

impl Capture {
    pub fn run(self) -> Outcome {
        let records = self.recorder.keep.is_some() || !self.recorder.stop_when.is_empty();
        let source = match self
            .live
            .address(std::slice::from_ref(&self.source), true)?
        {
            // Unless events are wanted of it, a path is meant for a device, and the link says if it is none.
            Some(Address::File(path) | Address::Folder(path)) if !records => {
                Address::Link(path.to_string_lossy().parse().map_err(Failure::Usage)?)
            }
            address => address.unwrap_or(Address::StandardInput),
        };
        match source {
            Address::Link(_) | Address::StandardInput if !records => bytes::Bytes {
                args: &self,
                source,
            }
            .run(),
            _ if self.output.as_os_str() == "-" => Err(Failure::Usage(
                "a CTF trace is a folder, so it cannot go to standard output".into(),
            )),
            Address::Relay(url) if !records => session::run(&self, &url),
            _ => recorder::run(&self, source),
        }
    }
}

fn tell(line: &str) {
    report::to_stderr(&format!("{}\n", for_terminal(line)));
}

fn suggest_info(output: &Path) {
    let path = output.display().to_string().replace('\'', r"'\''");
    tell(&format!("Next: sillage info '{path}'"));
}

fn fail(message: &str, help: Option<&str>) -> Status {
    report::say(Severity::Error, message);
    help.inspect(|help| tell(&format!("  help: {help}")));
    Status::Failed
}
