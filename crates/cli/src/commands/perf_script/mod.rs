//! `sillage perf-script`: `perf script`'s arguments and text.

mod args;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use sillage_model::pipeline::Batches;
use sillage_model::{Batch, Gap, Recording, Severity, words};
use sillage_open::Options;
use sillage_perf::script::{MOST_RUNS, Origin, PerfOrder};
use sillage_render::escape::for_terminal;
use sillage_render::perf_script::{PerfScript, Synthesis};
use sillage_render::{TimeStyle, Times};

use crate::lines::Lines;
use crate::progress::Progress;
use crate::report::{self, Failure, Status};
use crate::{Outcome, peer};
pub use args::Arguments;

/// perf's exit statuses.
const WRONG_USAGE: u8 = 129;
const FAILED: u8 = 255;

pub fn main(words: &[OsString]) -> u8 {
    let parsed = peer::parse::<Arguments>(words).and_then(|arguments| {
        let style = arguments.as_ref().map(Arguments::style).transpose();
        Ok(arguments.zip(style.map_err(Failure::Usage)?))
    });
    match parsed {
        Ok(None) => 0,
        Ok(Some((arguments, style))) => match run(&arguments, style).unwrap_or_else(peer::report) {
            Status::Failed => FAILED,
            status => status as u8,
        },
        Err(failure) => {
            failure.report();
            WRONG_USAGE
        }
    }
}

fn is_input_piped() -> bool {
    #[cfg(unix)]
    return std::fs::metadata("/dev/stdin")
        .is_ok_and(|input| std::os::unix::fs::FileTypeExt::is_fifo(&input.file_type()));
    #[cfg(not(unix))]
    false
}

fn run(arguments: &Arguments, mut style: sillage_render::perf_script::Style) -> Outcome {
    let usual = || PathBuf::from(if is_input_piped() { "-" } else { "perf.data" });
    let options = Options {
        tracefs: arguments.tracefs.clone(),
        jobs: style.jobs,
        ..Options::default()
    };
    let opened = sillage_open::perf_file(arguments.input.clone().unwrap_or_else(usual), &options);
    let opened = opened.map_err(Failure::Unreadable)?;
    style.sources.beside.clone_from(&opened.beside);
    let (file, jobs) = (&opened.file, style.jobs);
    let mut status = report::show_briefly(&opened.notices);
    let mut wanted = arguments
        .wanted(|| file.sample_times(jobs))
        .map_err(Failure::Usage)?;
    let mut flow = None;
    if file.description.hardware_trace.is_some() && !arguments.no_itrace {
        let mut notices = Vec::new();
        flow = (opened
            .flow(&style.sources, &options, &mut notices)
            .map(Arc::new))
        .map_err(|notice| notices.push(*notice))
        .ok();
        status = status.max(report::show_briefly(&notices));
    }
    let format = PerfScript::new(file, flow.as_deref(), style).map_err(Failure::Usage)?;

    let out: &mut (dyn Write + Send) = match io::stdout().is_terminal() {
        true => &mut Inert(io::stdout()),
        false => &mut io::stdout(),
    };
    let times = Times::new(&Recording::default(), TimeStyle::Seconds);
    let describe = |gap: &Gap| {
        let notice = report::notice_of(gap, &times);
        report::line(notice.severity, &notice.to_string())
    };
    // A trace's samples count among those that a time is since.
    let origin = flow
        .as_ref()
        .map(|_| Origin::new(std::mem::take(&mut wanted.shown_times)));
    let mut order = PerfOrder::new(file, &wanted);
    let mut is_damaged = false;
    if let Some((flow, origin)) = flow.as_ref().zip(origin) {
        let mut synthesis = Synthesis::new(&format, flow, &wanted, origin, out);
        let mut batch = Batch::default();
        while order.fill(&mut batch) {
            for (_, gap) in &batch.gaps {
                is_damaged |= gap.is_damage();
                report::to_stderr(&describe(gap));
            }
            synthesis.write_samples(&mut batch)?;
        }
        synthesis.finish()?;
        // perf ends with 0 whatever is wrong in the trace.
        report::show_flow_notices(flow, &synthesis.faults);
    } else {
        let lines = Lines {
            jobs,
            format: &format,
            out,
            progress: Progress::new(0, false),
            first_skip: 0,
            has_gaps_inline: false,
        };
        is_damaged = (lines.write(&mut order, |_| {}, |gap| Some(describe(gap)))?).is_damaged;
    }
    let (said, mut notices) = (
        flow.iter().flat_map(|it| it.code.machine.notices()),
        format.notices(),
    );
    let said = HashSet::<String>::from_iter(said.map(|notice| notice.to_string()));
    notices.retain(|notice| !said.contains(&notice.to_string()));
    report::show_briefly(&notices);
    if order.is_disordered() {
        let message = format!(
            "past the limit of {} runs of records that wait for their turn: samples may be out of order or have a thread's wrong name, where perf's would not; `sillage print` has them in order",
            words::number(MOST_RUNS as u64)
        );
        report::say(Severity::Warning, &message);
    } else if order.late() > 0 {
        let message = format!(
            "as in perf, the time goes backwards at {}; `sillage print` has them in order",
            words::count(order.late(), "sample")
        );
        report::say(Severity::Warning, &message);
    }
    Ok(status.max(Status::damaged_if(is_damaged)))
}

/// perf's bytes, with nothing left in them that a terminal would obey but tabs and line ends.
struct Inert(io::Stdout);

impl Write for Inert {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = String::new();
        for piece in String::from_utf8_lossy(bytes).split_inclusive(['\n', '\t']) {
            let text = piece.trim_end_matches(['\n', '\t']);
            shown.extend([&for_terminal(text), &piece[text.len()..]]);
        }
        self.0.write_all(shown.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
