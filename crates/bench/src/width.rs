//! Time and memory on traces of one length, with ever more streams, threads or event classes.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::measure::{Cost, cost};
use crate::subject::Subject;
use crate::widen::{EVENTS, NARROW, Width, widen};
use crate::{Result, viewer};

const WORK: [&str; 5] = ["check", "print", "report threads", "report syscalls", "why"];
const PEER: &str = "babeltrace2 -o dummy TRACE";
/// On many streams the peer could take longer than all the rest.
const PEER_LIMIT: Duration = Duration::from_secs(15);

/// Streams, threads and classes. The last shows what grows with the product of two.
const WIDTHS: [(u32, u32, u16); 8] = [
    (NARROW.streams, NARROW.threads, NARROW.classes),
    (100, NARROW.threads, NARROW.classes),
    (1000, NARROW.threads, NARROW.classes),
    (NARROW.streams, 10_000, NARROW.classes),
    (NARROW.streams, 100_000, NARROW.classes),
    (NARROW.streams, NARROW.threads, 1000),
    (NARROW.streams, NARROW.threads, 10_000),
    (1000, 100_000, 10_000),
];

/// The table, as Markdown.
pub fn measure(subject: &Subject) -> Result<String> {
    let mut table = format!(
        "| Streams; threads; classes ({EVENTS} events, one run) | `{}` | `view` to a complete index | `babeltrace2 -o dummy` |\n| --- |{}\n",
        WORK.join("` | `"),
        " ---: |".repeat(WORK.len() + 2)
    );
    for (streams, threads, classes) in WIDTHS {
        eprintln!("Measuring {streams} streams, {threads} threads and {classes} classes");
        let folder = tempfile::tempdir()?;
        let trace = folder.path().join("kernel");
        widen(
            &trace,
            Width {
                streams,
                threads,
                classes,
            },
            EVENTS,
        )?;
        verify(subject, &trace)?;
        let mut cells = Vec::new();
        for work in WORK {
            let command = subject.command(&format!("sillage {work} TRACE"), &trace);
            cells.push(cell(cost(&command)?));
        }
        cells.push(cell(viewer::indexing_cost(subject, &trace)?));
        cells.push(peer_cell(subject, &trace));
        table += &format!(
            "| {streams}; {threads}; {classes} | {} |\n",
            cells.join(" | ")
        );
    }
    Ok(table)
}

fn verify(subject: &Subject, trace: &Path) -> Result<()> {
    match subject.figures("check", trace, ["events", "lost_events", "lost_packets"])? {
        [EVENTS, 0, 0] => Ok(()),
        [found, ..] => {
            Err(format!("the wide trace has losses, or {found} events instead of {EVENTS}").into())
        }
    }
}

/// The peer keeps every stream's file open, which the system may refuse.
fn peer_cell(subject: &Subject, trace: &Path) -> String {
    let (seconds, start) = (PEER_LIMIT.as_secs(), Instant::now());
    match cost(&subject.command(&format!("timeout --foreground {seconds} {PEER}"), trace)) {
        Ok(cost) => cell(cost),
        Err(_) if start.elapsed() >= PEER_LIMIT => format!("over {seconds} s"),
        Err(cause) => {
            eprintln!("The peer failed: {cause}");
            "failed".into()
        }
    }
}

fn cell(Cost { time, peak_bytes }: Cost) -> String {
    format!("{} ms; {:.0} MB", time.as_millis(), peak_bytes as f64 / 1e6)
}
