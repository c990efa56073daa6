//! The pass that `report` and `plot` share, and the rows that their filters choose.

use std::collections::BTreeSet;
use std::ops::Range;

use clap::Args;
use sillage_analysis::Selection;
use sillage_model::Severity;
use sillage_render::Times;
use sillage_system::{Filter, NamePattern, System, ThreadChoice, no_such_thread};
use sillage_timeline::{Missing, Timeline, Topic, Totals, Track, TrackId, TrackKind};

use super::outside;
use super::reading::{self, Reading};
use crate::range::RangeArgs;
use crate::report::{self, Failure};

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct RowArgs {
    /// Only this thread: an id, or the name it ended with, in which * and ? are wildcards. May be repeated.
    #[arg(short, long, value_name = "ID|NAME")]
    pub thread: Vec<String>,
    /// Only this CPU, and the threads that ran on it. May be repeated.
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub cpu: Vec<u32>,
    #[command(flatten)]
    pub range: RangeArgs,
}

pub struct Rows {
    pub timeline: Timeline,
    pub totals: Totals,
    /// The part of the trace that was asked for. It may be empty.
    pub window: Range<i64>,
    pub cpus: Vec<TrackId>,
    /// Those that ran most first.
    pub threads: Vec<TrackId>,
    /// Whether every trace is an RTOS's.
    pub is_rtos: bool,
    pub names_threads: bool,
    pub names_cpus: bool,
    /// What to say if the trace has none of the CPUs that were asked for.
    absent_cpus: Option<String>,
}

impl RowArgs {
    /// The same choice, of events.
    pub fn filter(&self, system: &System, times: &Times) -> Result<Filter, Failure> {
        let (begin, end) = self.range.resolve(system, times)?;
        Ok(Filter {
            threads: self.thread.iter().map(|it| it.as_str().into()).collect(),
            cpus: self.cpu.clone(),
            begin,
            end,
            is_raw: true,
            ..Filter::default()
        })
    }

    /// The same choice for an analysis, but for the threads, which are returned as they were given.
    pub fn selection(
        &self,
        system: &System,
        times: &Times,
    ) -> Result<(Selection, &[String]), Failure> {
        let (begin, end) = self.range.resolve(system, times)?;
        let window = begin.unwrap_or(i64::MIN)..end.unwrap_or(i64::MAX);
        Ok((
            Selection {
                window,
                cpus: self.cpu.clone(),
                threads: None,
            },
            &self.thread,
        ))
    }

    pub fn read(self, reading: &mut Reading<'_>) -> Result<Rows, Failure> {
        let (system, times, jobs) = (reading.system, reading.times, reading.jobs);
        let (begin, end) = self.range.resolve(system, times)?;
        let mut totals = Totals::new(begin.unwrap_or(i64::MIN)..end.unwrap_or(i64::MAX));
        let timeline = reading
            .run(|pass| sillage_timeline::build_with(system, jobs, &mut totals, &mut *pass.see));
        reading::say_warnings(&timeline);

        let of_kind = |kind| {
            (0..)
                .zip(&timeline.tracks)
                .filter(move |(_, track): &(TrackId, _)| track.kind == kind)
        };
        let is_wanted_cpu = |track: &Track| {
            self.cpu.is_empty() || self.cpu.iter().any(|&cpu| i64::from(cpu) == track.number)
        };
        let mut cpus: Vec<_> = of_kind(TrackKind::Cpu)
            .filter(|(_, track)| is_wanted_cpu(track))
            .collect();
        cpus.sort_by_key(|(_, track)| (track.machine, track.number));
        let cpus: Vec<_> = cpus.into_iter().map(|(id, _)| id).collect();

        let all: Vec<_> = of_kind(TrackKind::Thread).collect();
        let mut threads = match self.thread.is_empty() {
            true => all.iter().map(|&(id, _)| id).collect(),
            false => self
                .thread
                .iter()
                .flat_map(|choice| chosen(&all, choice))
                .collect::<Vec<_>>(),
        };
        let ran_there = |&id: &TrackId| {
            self.cpu.is_empty() || totals.cpus_of(id).iter().any(|cpu| cpus.contains(cpu))
        };
        threads.retain(|id| totals.thread(*id).is_some() && ran_there(id));
        threads.sort_by_cached_key(|&id| {
            (
                std::cmp::Reverse(totals.thread(id).map(|sums| sums.running)),
                timeline.tracks[id as usize].number,
                id,
            )
        });
        threads.dedup();
        let window = begin.unwrap_or(i64::MIN).max(timeline.begin)
            ..end.unwrap_or(i64::MAX).min(timeline.end);
        let (names_threads, names_cpus) = (!self.thread.is_empty(), !self.cpu.is_empty());
        let mut known_cpus = cpu_numbers(&timeline);
        known_cpus.extend(system.recording.streams.iter().filter_map(|it| it.cpu));
        Ok(Rows {
            timeline,
            totals,
            window,
            cpus,
            threads,
            is_rtos: system.is_rtos(),
            names_threads,
            names_cpus,
            absent_cpus: outside::cpus(&self.cpu, &known_cpus),
        })
    }
}

/// Of the CPUs that have a row.
pub fn cpu_numbers(timeline: &Timeline) -> BTreeSet<u32> {
    let cpus = timeline
        .tracks
        .iter()
        .filter(|it| it.kind == TrackKind::Cpu);
    cpus.filter_map(|it| u32::try_from(it.number).ok())
        .collect()
}

pub fn is_chosen(choice: &str) -> impl Fn(&Track) -> bool {
    let (by_id, pattern) = (ThreadChoice::from(choice), NamePattern::new(choice));
    move |track| match by_id {
        ThreadChoice::Id(tid) => track.number == tid,
        ThreadChoice::Name(_) => pattern.matches(&track.name) || track.label() == choice,
    }
}

/// At least one, or else a message.
pub fn find<Id: Copy>(threads: &[(Id, &Track)], choice: &str) -> Result<Vec<Id>, String> {
    let is_it = is_chosen(choice);
    let found = Vec::from_iter(
        threads
            .iter()
            .filter(|(_, track)| is_it(track))
            .map(|&(id, _)| id),
    );
    if found.is_empty() {
        let names = threads.iter().map(|(_, track)| track.name.as_str());
        return Err(no_such_thread(choice, names));
    }
    Ok(found)
}

/// The same, with a warning for the message.
pub fn chosen<Id: Copy>(threads: &[(Id, &Track)], choice: &str) -> Vec<Id> {
    find(threads, choice).unwrap_or_else(|message| {
        if !threads.is_empty() {
            report::say(Severity::Warning, &message);
        }
        Vec::new()
    })
}

/// Why there is no track of this kind, if there is none.
fn why_none(timeline: &Timeline, kind: TrackKind) -> Option<String> {
    let is_basic = |missing: &&Missing| matches!(missing.topic, Topic::Switches | Topic::Time);
    let has_none = !timeline.tracks.iter().any(|track| track.kind == kind);
    match timeline.missing.iter().find(is_basic) {
        Some(missing) if has_none => {
            let (Missing { what, events, .. }, remedy) = (missing, missing.remedy());
            Some(format!(
                "this trace cannot show {what}, for want of {events}; {remedy}"
            ))
        }
        _ if timeline.events == 0 => Some("this trace has no events".into()),
        _ => has_none.then(|| "no event of this trace names a thread".into()),
    }
}

pub fn why_no_threads(timeline: &Timeline) -> Option<String> {
    why_none(timeline, TrackKind::Thread)
}

impl Rows {
    /// Why there is no row of this kind to show.
    pub fn why_empty(&self, kind: TrackKind, times: &Times) -> String {
        let Timeline { begin, end, .. } = &self.timeline;
        match why_none(&self.timeline, kind) {
            Some(cause) => cause,
            _ if begin == end => {
                "this trace has no duration: its events are all at one time".into()
            }
            _ if self.window.is_empty() => outside::range(*begin, *end, times),
            _ => self
                .absent_cpus
                .clone()
                .unwrap_or_else(|| "no thread passes the filters".into()),
        }
    }

    /// How many losses overlap the window.
    pub fn losses(&self) -> usize {
        self.timeline
            .losses
            .iter()
            .filter(|loss| loss.begin < self.window.end && loss.end > self.window.start)
            .count()
    }
}
