//! What lies between decoding each format and merely reading its bytes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::measure::timed;
use crate::subject::Subject;
use crate::{Result, records};

const CHECK: &str = "sillage check TRACE";
const SUMMARY: &str = "sillage flow --show summary --symfs FOLDER TRACE";

/// The format, the trace among the sets, and the least work that decodes all of it.
const ROWS: [(&str, &str, &str); 5] = [
    ("CTF", "linux/lttng-kernel-large/kernel", CHECK),
    ("perf.data", "linux/perf-out-of-order/perf.data", CHECK),
    ("trace.dat", "linux/ftrace-record-v6/trace.dat", CHECK),
    ("Intel PT", "intel-pt/synth/sql-cyc.perf.data", SUMMARY),
    (
        "CoreSight",
        "coresight/synthesized/bench/perf.data",
        SUMMARY,
    ),
];

fn files_of(trace: &Path) -> Result<Vec<PathBuf>> {
    if trace.is_file() {
        return Ok(vec![trace.into()]);
    }
    let mut files = Vec::new();
    for entry in trace.read_dir()? {
        files.extend(Some(entry?.path()).filter(|path| path.is_file()));
    }
    Ok(files)
}

/// The table, as Markdown.
pub fn measure(subject: &Subject, sets: &Path, rounds: u64) -> Result<String> {
    eprintln!("Measuring against reading the bytes");
    let rtems = tempfile::NamedTempFile::new()?;
    records::generate(rtems.path(), crate::conversion::RECORDS)?;
    let mut rows = Vec::from(ROWS.map(|(format, trace, line)| (format, sets.join(trace), line)));
    rows.push(("RTEMS records", rtems.path().into(), CHECK));

    let mut table = String::from(
        "| Format | Size | `cat` | Sillage | Times as long |\n| --- | ---: | ---: | ---: | ---: |\n",
    );
    for (format, trace, line) in rows {
        let (files, folder) = (files_of(&trace)?, trace.parent().unwrap_or(sets));
        let (mut reading, mut decoding) = (Duration::MAX, Duration::MAX);
        for _ in 0..3 * rounds {
            let mut cat = Command::new("cat");
            cat.args(&files);
            reading = reading.min(timed(cat)?);
            let ours = subject.command_with(line, &[("TRACE", &trace), ("FOLDER", folder)]);
            decoding = decoding.min(timed(ours)?);
        }
        let sizes = files.iter().map(|file| Ok(file.metadata()?.len()));
        let megabytes = sizes.sum::<Result<u64>>()? as f64 / 1e6;
        let [reading, decoding] = [reading, decoding].map(|time| time.as_secs_f64() * 1e3);
        table += &format!(
            "| {format} | {megabytes:.0} MB | {reading:.1} ms | {decoding:.0} ms | {:.0} |\n",
            decoding / reading
        );
    }
    Ok(table)
}
