//! `sillage plot`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use sillage_export::{Caption, Picture};
use sillage_model::Severity;
use sillage_model::words::count;
use sillage_timeline::{TrackId, TrackKind};

use super::reading::Reading;
use super::rows::{RowArgs, Rows};
use crate::Outcome;
use crate::args::{TimeArgs, Traces};
use crate::destination::Destination;
use crate::input::Input;
use crate::report::{self, Failure};

/// Draw the timeline with its legend, as SVG.
#[derive(Args)]
#[command(after_help = "Examples:
  sillage plot trace -o timeline.svg
  sillage plot trace --thread wl-hog --thread wl-victim --cpu 3 --begin +2s --end +2.2s -o hog.svg")]
pub struct Plot {
    #[command(flatten)]
    traces: Traces,
    /// The file to write, or `-` for standard output.
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// In pixels.
    #[arg(long, default_value_t = 1200, value_parser = clap::value_parser!(u32).range(640..=8000))]
    width: u32,
    /// The most rows of each kind; of threads, those that ran most are drawn.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=1000))]
    max_rows: u16,
    /// Draw on a dark ground.
    #[arg(long)]
    dark: bool,
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: Input,
}

impl Plot {
    pub fn run(self) -> Outcome {
        check_ending(&self.output)?;
        let (system, _spools) = self.input.open_for_states(&self.traces.paths)?;
        let inputs = self.input.files(&self.traces.paths, &system);
        let destination = Destination::new(Some(&self.output), true, inputs.iter())?;
        let (times, jobs) = (self.time.of(&system.recording), self.input.jobs.count());
        let mut reading = Reading::new(&system, &times, jobs);
        let rows = self.rows.read(&mut reading)?;
        let (tracks, left_out) = choose(&rows, self.max_rows.into());
        if tracks.is_empty()
            || rows.window.is_empty()
            || rows.names_threads && rows.threads.is_empty()
        {
            return Err(Failure::Usage(format!(
                "nothing to draw: {}",
                rows.why_empty(TrackKind::Thread, &times)
            )));
        }

        // The rows are known only after one pass, and a second fills them in.
        let mut picture = Picture::new(&rows.timeline, &tracks, rows.window.clone(), self.width);
        reading
            .run(|pass| sillage_timeline::build_with(&system, jobs, &mut picture, &mut *pass.see));
        let remark = (left_out > 0).then(|| {
            format!(
                "{} with activity not drawn",
                count(left_out as u64, "more row")
            )
        });
        let caption = Caption {
            title: title(&self.traces.paths),
            origin: times.text(rows.timeline.begin, true),
            remark: remark.clone(),
        };
        destination.write(&picture.svg(&caption, self.dark))?;
        remark.iter().for_each(|remark| {
            report::say(
                Severity::Note,
                &format!("{remark}; choose with --thread, --cpu or --max-rows"),
            )
        });
        Ok(reading.status)
    }
}

/// The tracks to draw, and how many more the limit leaves out.
fn choose(rows: &Rows, most: usize) -> (HashSet<TrackId>, usize) {
    let is_active = |id: &TrackId| rows.totals.is_active(*id);
    let is_filtered = rows.names_threads || rows.names_cpus;
    let ran_there = |cpu: &TrackId| {
        rows.threads
            .iter()
            .any(|&thread| rows.totals.cpus_of(thread).contains(cpu))
    };
    let cpus = rows.cpus.iter().copied().filter(|cpu| {
        rows.names_cpus
            || if rows.names_threads {
                ran_there(cpu)
            } else {
                is_active(cpu)
            }
    });
    let cpus: Vec<_> = cpus.collect();
    let is_of_drawn_cpu = |number| {
        cpus.iter()
            .any(|&cpu| rows.timeline.tracks[cpu as usize].number == number)
    };
    let resources = |kind| {
        let of_kind = (0..)
            .zip(&rows.timeline.tracks)
            .filter(|(_, track)| track.kind == kind);
        let is_wanted = |number| match kind {
            TrackKind::Frequency => is_of_drawn_cpu(number),
            _ => kind == TrackKind::Disk && !rows.names_cpus || !is_filtered,
        };
        of_kind
            .filter(|(id, track)| is_active(id) && is_wanted(track.number))
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
    };
    let threads = rows
        .threads
        .iter()
        .copied()
        .filter(|id| rows.names_threads || is_active(id))
        .collect();
    let kinds = [
        TrackKind::Frequency,
        TrackKind::Irq,
        TrackKind::Softirq,
        TrackKind::Trap,
        TrackKind::Disk,
    ];
    let lists: Vec<Vec<_>> = kinds
        .map(resources)
        .into_iter()
        .chain([cpus, threads])
        .collect();
    let left_out = lists
        .iter()
        .map(|list| list.len().saturating_sub(most))
        .sum();
    (
        lists
            .into_iter()
            .flat_map(|list| list.into_iter().take(most))
            .collect(),
        left_out,
    )
}

/// Refuses a name under which SVG would pass for another kind of picture.
pub(super) fn check_ending(out: &Path) -> Result<(), Failure> {
    let ending = out.extension().unwrap_or_default();
    let others = ["png", "jpg", "jpeg", "pdf"];
    if others.iter().any(|it| ending.eq_ignore_ascii_case(it)) {
        return Err(Failure::Usage(format!(
            "{}: Sillage writes pictures only as SVG; name a file that ends in .svg",
            out.display()
        )));
    }
    Ok(())
}

pub(super) fn title(paths: &[PathBuf]) -> String {
    let names = paths.iter().map(|path| {
        path.file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy()
    });
    names.collect::<Vec<_>>().join(", ")
}
