//! The reports of durations. Each sums its cases in one pass, in room that does not grow with
//! their number.

mod io;
mod irqs;
mod latency;
mod locks;
mod spans;
mod syscalls;
mod table;

use std::sync::atomic::AtomicBool;

use sillage_model::words;
use sillage_system::{NamePattern, System};

use crate::limits::Limit;
use crate::spans::Pair;
use crate::stats::MOST_ROWS;
pub use crate::stats::{Bar, Summary};
use crate::watch::{Follower, Until};
use crate::{Cast, Pass, Selection, notes};
pub(crate) use syscalls::error_of;
pub use table::{Cell, Column, FIGURES, Numbers, Row, Table, Worst};

const ROWS: Limit = Limit {
    most: MOST_ROWS,
    things: "rows in a table",
    consequence: "further ones share one row, and cannot be chosen by name",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Latency,
    Syscalls,
    Irqs,
    Io,
    Locks,
    Spans,
}

pub struct Request {
    pub kind: Kind,
    pub selection: Selection,
    /// Patterns for the names of rows. With none, all count.
    pub names: Vec<NamePattern>,
    /// How many of the longest cases each row keeps. At least 1.
    pub worst: usize,
    /// With any, they are the only spans.
    pub pairs: Vec<Pair>,
}

pub struct Report {
    pub cast: Cast,
    /// Those that group as the first does are the report's rows.
    pub tables: Vec<Table>,
    /// What the figures leave out or cannot tell, and what to record for it.
    pub notes: Vec<String>,
    /// Whether a note tells of more than losses, and so says why the tables may be empty.
    pub tells_of_lack: bool,
}

trait Summing: Follower {
    fn tables(self: Box<Self>, cast: &Cast, system: &System, notes: &mut Vec<String>)
    -> Vec<Table>;
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Latency,
        Self::Syscalls,
        Self::Irqs,
        Self::Io,
        Self::Locks,
        Self::Spans,
    ];

    pub fn word(self) -> &'static str {
        ["latency", "syscalls", "irqs", "io", "locks", "spans"][self as usize]
    }

    /// How its tables group, the main way first.
    pub fn groupings(self) -> &'static [&'static str] {
        match self {
            Self::Latency => &["thread"],
            Self::Syscalls => &["name", "error", "path", "thread"],
            Self::Irqs => &["name"],
            Self::Io => &["device", "file", "thread"],
            Self::Locks | Self::Spans => &["name", "thread"],
        }
    }

    /// The views of the timeline that it rests on.
    fn views(self) -> &'static [&'static str] {
        match self {
            Self::Latency => &["threads", "every thread", "who woke whom", "why a thread"],
            Self::Syscalls => &["system calls"],
            Self::Irqs => &["interrupts", "softirqs"],
            Self::Io => &["block devices", "system calls"],
            Self::Locks | Self::Spans => &[],
        }
    }
}

impl Request {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            selection: Selection::default(),
            names: Vec::new(),
            worst: 5,
            pairs: Vec::new(),
        }
    }

    pub fn run(&self, pass: &mut Pass<'_>) -> Report {
        self.run_until(pass, None)
    }

    /// Once `stop` is set, the report is only of what has been read.
    pub fn run_until(&self, pass: &mut Pass<'_>, stop: Option<&AtomicBool>) -> Report {
        let system = pass.system;
        let mut sums: Box<dyn Summing> = match self.kind {
            Kind::Latency => Box::new(latency::Latency::new(self)),
            Kind::Syscalls => Box::new(syscalls::Syscalls::new(self)),
            Kind::Irqs => Box::new(irqs::Irqs::new(self)),
            Kind::Io => Box::new(io::Io::new(self, system)),
            Kind::Locks => Box::new(locks::Locks::new(self, system)),
            Kind::Spans => Box::new(spans::follower(self, system)),
        };
        let mut cast = match stop {
            Some(stop) => pass.run(&mut [&mut *sums, &mut Until(stop)]),
            None => pass.run(&mut [&mut *sums]),
        };
        if self.kind == Kind::Locks {
            cast.warn_of_futexes();
        }
        let mut notes = notes::lacks(&cast, system, self.kind.views());
        if matches!(self.kind, Kind::Syscalls | Kind::Io) && !system.has_linux() {
            let mut maps = (0..system.platforms.len()).filter_map(|trace| system.rtos_map(trace));
            let instead = match maps.any(|map| map.rtos() == Some("Zephyr")) {
                true => "; `report spans` has Zephyr's calls",
                false => "",
            };
            notes.push(format!(
                "only Linux's traces have system calls and block requests{instead}"
            ));
        } else if matches!(self.kind, Kind::Latency | Kind::Irqs)
            && cast
                .timeline
                .missing
                .contains(&sillage_timeline::Missing::map())
        {
            notes.push(
                "no event of this trace is known to be a switch or an interrupt; --map names them"
                    .into(),
            );
        }
        let losses = notes::losses(
            &cast,
            system,
            &self.selection.window,
            "what they hide is not counted",
        );
        let of_losses = usize::from(losses.is_some());
        notes.extend(losses);
        let tables = sums.tables(&cast, system, &mut notes);
        if tables.iter().any(|table| table.is_cut) {
            cast.warn_of(ROWS);
        }
        let tells_of_lack = notes.len() > of_losses;
        let main = tables.iter().filter(|table| table.by == tables[0].by);
        if let untimed @ 1.. = main.map(|table| table.whole.untimed).sum() {
            let losses = cast.timeline.losses.len();
            notes.push(format!(
                "{} left without a duration: an end was not recorded{}",
                words::count(untimed, "case"),
                if losses > 0 {
                    ", or events are missing in between"
                } else {
                    ""
                }
            ));
        }
        Report {
            cast,
            tables,
            notes,
            tells_of_lack,
        }
    }
}

/// Whether a name passes the request's patterns, remembered by name.
#[derive(Default)]
struct Wanted(foldhash::HashMap<crate::names::Name, bool>);

impl Wanted {
    #[inline]
    fn has(
        &mut self,
        name: crate::names::Name,
        request: &Request,
        names: &crate::names::Names,
    ) -> bool {
        let matches = || {
            request
                .names
                .iter()
                .any(|pattern| pattern.matches(names.text(name)))
        };
        request.names.is_empty() || *self.0.entry(name).or_insert_with(matches)
    }
}
