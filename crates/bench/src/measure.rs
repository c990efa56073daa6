//! Times and peak memory, with the output thrown away.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;
use crate::rows::{MEMORY, SPEED};
use crate::subject::{Subject, output};
use crate::viewer;

/// By command line.
pub type Times = HashMap<&'static str, Duration>;

pub struct Cost {
    pub time: Duration,
    pub peak_bytes: u64,
}

/// Each round runs every command once, so that a slow minute of the machine hits all alike.
pub fn best_times(subject: &Subject, rounds: u64) -> Result<Times> {
    let mut lines = Vec::new();
    for line in SPEED.iter().flat_map(|row| [row.ours, row.peer]) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    let mut times = Times::new();
    for round in 1..=rounds {
        eprintln!("Timing, round {round} of {rounds}");
        for &line in &lines {
            let elapsed = if line == viewer::LINE {
                viewer::indexing_cost(subject, &subject.trace)?.time
            } else {
                timed(subject.command(line, &subject.trace))?
            };
            let best = times.entry(line).or_insert(elapsed);
            *best = elapsed.min(*best);
        }
    }
    Ok(times)
}

pub fn timed(mut command: Command) -> Result<Duration> {
    let start = Instant::now();
    output(command.stdout(Stdio::null()))?;
    Ok(start.elapsed())
}

/// For each row, the most bytes that were resident on the trace and on its longer copy.
pub fn peak_memory(subject: &Subject, longer: &Path, rounds: u64) -> Result<Vec<[u64; 2]>> {
    eprintln!("Measuring memory");
    let highest = |line, trace: &Path| -> Result<u64> {
        (0..rounds).try_fold(0, |peak, _| {
            Ok(peak.max(resident_bytes(&subject.command(line, trace))?))
        })
    };
    MEMORY
        .iter()
        .map(|row| {
            Ok([
                highest(row.ours, &subject.trace)?,
                highest(row.ours, longer)?,
            ])
        })
        .collect()
}

/// Both from one run, so the time has the start of GNU time in it.
pub fn cost(command: &Command) -> Result<Cost> {
    let start = Instant::now();
    let peak_bytes = resident_bytes(command)?;
    Ok(Cost {
        time: start.elapsed(),
        peak_bytes,
    })
}

pub fn resident_bytes(command: &Command) -> Result<u64> {
    let report = tempfile::NamedTempFile::new()?;
    let mut time = Command::new("time");
    time.args(["--format=%M", "--output"]).arg(report.path());
    time.arg(command.get_program()).args(command.get_args());
    output(time.stdout(Stdio::null()))?;
    Ok(std::fs::read_to_string(report.path())?
        .trim()
        .parse::<u64>()?
        * 1024)
}
