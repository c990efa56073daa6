//! `sillage report`: its arguments, and which report they ask for.

mod durations;
mod profile;
mod states;

use clap::{Args, ValueEnum};
use sillage_analysis::reports;

pub use durations::PairArgs;

use super::rows::RowArgs;
use crate::Outcome;
use crate::args::{Output, TimeArgs, Traces};
use crate::input::Input;
use crate::report::Failure;

/// Sum where time went: by thread, CPU or function, or in waits, calls, interrupts, I/O and spans.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage report threads trace --limit 10
  sillage report threads trace --thread 'wl-*' --sort runnable
  sillage report cpus trace --begin +1s --end +2s --format csv
  sillage report latency trace --sort max
  sillage report syscalls trace --name fsync --by path
  sillage report spans trace --pair request_begin,request_end --key id
  sillage report profile perf.data --limit 20
  sillage report profile perf.data --to svg -o flame.svg")]
pub struct Report {
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,
    #[command(flatten)]
    traces: Traces,
    /// What to list the rows by, the most first. [default: running, total or self]
    #[arg(long, value_enum, value_name = "COLUMN", ignore_case = true)]
    sort: Option<Sort>,
    /// List only this many rows.
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    durations: durations::DurationArgs,
    #[command(flatten)]
    profile: profile::ProfileArgs,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// Each thread's time running, waiting for a CPU, sleeping and blocked.
    Threads,
    /// Each CPU's time busy, in interrupts and idle.
    Cpus,
    /// How long threads waited for a CPU, after a wake-up and after a preemption.
    Latency,
    /// The time and the errors of system calls, by name, path and thread.
    Syscalls,
    /// The time in interrupt handlers and softirqs, and the softirqs' delay.
    Irqs,
    /// Block requests by device, and reads, writes and syncs by file and thread.
    Io,
    /// Waits for futexes and for the kernel's locks.
    Locks,
    /// Functions, ROS 2 callbacks, trace_marker's spans, or any pair of events.
    Spans,
    /// Each function's time in its own code and with its callees, from samples.
    Profile,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Sort {
    Running,
    Runnable,
    Sleeping,
    Blocked,
    SwitchIns,
    Migrations,
    #[value(name = "self")]
    Own,
    Total,
    Count,
    Mean,
    P99,
    Max,
}

impl Kind {
    fn of_durations(self) -> Option<reports::Kind> {
        Some(match self {
            Self::Latency => reports::Kind::Latency,
            Self::Syscalls => reports::Kind::Syscalls,
            Self::Irqs => reports::Kind::Irqs,
            Self::Io => reports::Kind::Io,
            Self::Locks => reports::Kind::Locks,
            Self::Spans => reports::Kind::Spans,
            Self::Threads | Self::Cpus | Self::Profile => return None,
        })
    }

    fn sorts(self) -> &'static [Sort] {
        use Sort::*;
        match self {
            Self::Threads | Self::Cpus => {
                &[Running, Runnable, Sleeping, Blocked, SwitchIns, Migrations]
            }
            Self::Profile => &[Own, Total],
            Self::Spans => &[Total, Own, Count, Mean, P99, Max],
            _ => &[Total, Count, Mean, P99, Max],
        }
    }
}

impl Report {
    fn check(&self) -> Result<(), Failure> {
        let sorts = self.kind.sorts();
        let words = sorts
            .iter()
            .filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()));
        let mistake = if self.sort.is_some_and(|sort| !sorts.contains(&sort)) {
            format!(
                "this report is sorted by {}",
                Vec::from_iter(words).join(", ")
            )
        } else if self.kind != Kind::Profile && self.profile != Default::default() {
            "--event, --to, -o, --no-inline, --width and --dark are for `report profile`".into()
        } else if self.kind.of_durations().is_none() && self.durations != Default::default() {
            "--by, --name, --worst and --pair are for latency, syscalls, irqs, io, locks and spans"
                .into()
        } else {
            return Ok(());
        };
        Err(Failure::Usage(mistake))
    }

    pub fn run(self) -> Outcome {
        self.check()?;
        match self.kind.of_durations() {
            Some(kind) => durations::run(self, kind),
            None if self.kind == Kind::Profile => profile::run(self),
            None => states::run(self),
        }
    }
}
