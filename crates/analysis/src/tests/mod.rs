//! What small traces give. They are scripts for [`sillage_synth::lttng`], with times in nanoseconds.

mod diff;
mod files;
mod limits;
mod paths;
mod reports;
mod spans;
mod why;

use sillage_system::{Assumptions, System};
use sillage_timeline::{TrackId, TrackKind};

use crate::reports::{Kind, Report, Request, Row};
use crate::{History, Pass};

struct Trace {
    system: System,
    _folder: tempfile::TempDir,
}

/// Thread `N` is called `tN`. `switch` also takes the two priorities, which are otherwise nice 0.
/// `NAME( ARGUMENTS` enters a system call, and `)NAME RESULT` returns from it.
fn expand(step: &str) -> String {
    match Vec::from_iter(step.split_whitespace())[..] {
        [time, cpu, "switch", prev, state, next, ref priorities @ ..] => {
            let [one, other] = [0, 1].map(|place| priorities.get(place).unwrap_or(&"20"));
            format!(
                "{time} {cpu} switch {prev} {state} {next} prev_comm=t{prev} next_comm=t{next} prev_prio={one} next_prio={other}"
            )
        }
        [time, cpu, call, ref rest @ ..] if call.ends_with('(') => {
            format!(
                "{time} {cpu} syscall_entry_{} {}",
                call.trim_end_matches('('),
                rest.join(" ")
            )
        }
        [time, cpu, call, ref rest @ ..] if call.starts_with(')') => {
            format!(
                "{time} {cpu} syscall_exit_{} ret={}",
                &call[1..],
                rest.join(" ")
            )
        }
        _ => step.into(),
    }
}

impl Trace {
    fn new(script: &str) -> Self {
        Self::of(("6.1.0", 13), script)
    }

    fn of(versions: (&str, u32), script: &str) -> Self {
        Self::by("lttng-modules", versions, script)
    }

    fn by(tracer: &str, versions: (&str, u32), script: &str) -> Self {
        let (folder, steps) = (
            tempfile::tempdir().unwrap(),
            script.split([';', '\n']).map(expand),
        );
        sillage_synth::lttng::write(folder.path(), versions, &Vec::from_iter(steps).join("\n"));
        let path = folder.path().join("metadata");
        let metadata = std::fs::read_to_string(&path).unwrap();
        std::fs::write(&path, metadata.replace("lttng-modules", tracer)).unwrap();
        let (recording, _) =
            sillage_open::open(&[folder.path().into()], &Default::default()).unwrap();
        Self {
            system: System::new(recording, &Assumptions::default()).unwrap(),
            _folder: folder,
        }
    }

    fn pass<T>(&self, read: impl FnOnce(&mut Pass<'_>) -> T) -> T {
        read(&mut Pass {
            system: &self.system,
            jobs: 1,
            see: &mut |_| {},
        })
    }

    fn history(&self) -> History {
        self.pass(History::record).unwrap()
    }

    fn report(&self, kind: Kind) -> Report {
        self.pass(|pass| Request::new(kind).run(pass))
    }
}

fn thread(history: &History, tid: i64) -> TrackId {
    let mut tracks = history.cast.timeline.tracks.iter();
    tracks
        .position(|it| it.kind == TrackKind::Thread && it.number == tid)
        .unwrap() as TrackId
}

/// Each row of one table as `NAME CELLS: COUNT+UNTIMED in TOTAL`, with the cells that people see.
fn rows(report: &Report, table: usize) -> Vec<String> {
    let table = &report.tables[table];
    let row = |row: &Row| {
        let cells = row
            .cells
            .iter()
            .zip(table.columns)
            .filter(|it| it.1.1.is_some());
        let words = [row.name.clone()]
            .into_iter()
            .chain(cells.map(|it| it.0.text()));
        let words = Vec::from_iter(words.filter(|it| !it.is_empty())).join(" | ");
        format!(
            "{words}: {}+{} in {}",
            row.summary.count, row.untimed, row.summary.total
        )
    };
    table.rows.iter().map(row).collect()
}
