//! A perf.data as a trace of a recording: a stream for each CPU.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use sillage_model::{
    Clock, Gap, GapKind, NO_TIME, Notice, Recording, Severity, Spans, Stream, Trace, words,
};
use sillage_tracefs::Options;

use crate::attr::{self, Flag};
use crate::classes::{Classes, Stacks};
use crate::file::PerfFile;
use crate::lane::Lane;
use crate::names::Names;
use crate::source::{LaneDecoder, Shared};
use crate::survey::{Hole, Loss, SideBand, Survey, useful_switches};

pub const FORMAT: &str = "perf.data";

/// Adds the file's trace to `recording`, or an error to its notices.
pub fn read(
    path: &Path,
    shown: &Path,
    options: &Options,
    side_band: SideBand,
    recording: &mut Recording,
) {
    let file = match PerfFile::open(path, shown, options, &mut recording.notices) {
        Ok(file) => file,
        Err(notice) => return recording.notices.push(*notice),
    };
    let mut survey = Survey::of(&file, side_band, options.jobs);
    let mut names = Names::default();
    survey
        .changes
        .iter()
        .for_each(|(time, change)| names.follow(*time, change));
    let machine = file.machine_after(&mut survey, &options.sources);
    let (trace, first_class) = (recording.traces.len(), recording.classes.len());
    // Switches have their class in any case, which tells that a timeline can be drawn.
    let declared = survey.kinds & (side_band.kinds(&file) | useful_switches(&file));
    let (classes, stacks) = Classes::add(
        &file,
        machine,
        declared,
        trace,
        options.jobs,
        &mut recording.classes,
    );
    recording.traces.push(describe(&file, stacks, shown));
    recording.notices.extend(remarks(&file, &survey, shown));

    let (gaps, is_cut) = gaps(&file, &mut survey, &mut recording.notices);
    let shared = Arc::new(Shared {
        shown: shown.into(),
        shown_kinds: side_band.kinds(&file),
        file,
        classes,
        names,
    });
    let classes = first_class..recording.classes.len();
    recording
        .streams
        .extend(streams(&shared, survey, (gaps, is_cut), (trace, classes)));
}

/// One for each lane that has anything. The last pair is for [`Stream`].
pub(crate) fn streams(
    shared: &Arc<Shared>,
    survey: Survey,
    (gaps, is_cut): (Vec<Vec<Gap>>, bool),
    (trace, classes): (usize, Range<usize>),
) -> Vec<Stream> {
    let (whole, mut streams) = (survey.times(), Vec::new());
    for (index, (lane, gaps)) in survey.lanes.into_iter().zip(gaps).enumerate() {
        if lane.spans.is_empty() && gaps.is_empty() {
            continue;
        }
        // All CPUs are recorded together, but a cut may take more from one than from another.
        let span = whole.map(|(first, last)| match lane.times() {
            _ if !is_cut => (first, last),
            own => (first, own.map_or(first, |(_, last)| last)),
        });
        let (bytes, spans) = (
            lane.bytes,
            Vec::from_iter(lane.spans.iter().map(|(span, _)| *span)),
        );
        let decoder = LaneDecoder::new(shared, lane, index);
        streams.push(Stream {
            trace,
            paths: vec![shared.shown.clone()],
            class_id: 0,
            id: decoder.cpu().map_or(u32::MAX, |cpu| cpu).into(),
            classes: classes.clone(),
            cpu: decoder.cpu(),
            clock: shared.file.is_timed.then(Clock::plain),
            span,
            bytes,
            packets: 0,
            reader: Box::new(Spans::new(spans, gaps, decoder)),
        });
    }
    streams
}

pub(crate) fn describe(file: &PerfFile, stacks: Stacks, shown: &Path) -> Trace {
    Trace {
        paths: vec![shown.into()],
        format: FORMAT,
        name: file.description.env("hostname").unwrap_or_default().into(),
        env: env(file),
        zero_since_1970: file.description.zero_since_1970,
        code: Some(Arc::new(stacks)),
        ..Trace::default()
    }
}

fn env(file: &PerfFile) -> Vec<(String, String)> {
    let clock = match file.attrs()[0].clock {
        None => "perf".into(),
        Some(0) => "realtime".into(),
        Some(1) => "monotonic".into(),
        Some(4) => "monotonic_raw".into(),
        Some(7) => "boottime".into(),
        Some(11) => "tai".into(),
        Some(id) => format!("clock {id}"),
    };
    let is_for_command = file.attrs().iter().any(|attr| attr.is(Flag::EnableOnExec));
    let is_system_wide = file
        .description
        .is_system_wide
        .or(is_for_command.then_some(false));
    let scope = is_system_wide.map(|is_wide| ("system_wide", u8::from(is_wide).to_string()));
    let all = [("tracer_name", "perf".into())]
        .into_iter()
        .chain(file.description.env.iter().cloned());
    all.chain([("clock", clock)])
        .chain(scope)
        .map(|(key, value)| (key.into(), value))
        .collect()
}

pub(crate) fn remarks(file: &PerfFile, survey: &Survey, shown: &Path) -> Vec<Notice> {
    let mut notices = Vec::new();
    let mut say =
        |severity, code, message: String| notices.push(Notice::new(severity, code, shown, message));
    let is_thinned = |attr: &attr::Attr| attr.kind == attr::TRACEPOINT && attr.period != 1;
    if let Some(index) = file.attrs().iter().position(is_thinned) {
        let message = format!(
            "{} was sampled (-c or -F), so only some of its events are here",
            file.names[index]
        );
        say(Severity::Warning, "sampled-tracepoint", message);
    }
    if survey.throttles > 0 {
        let message = format!(
            "the kernel paused the sampling for taking too much of a CPU, so samples are missing (pauses: {})",
            survey.throttles
        );
        say(Severity::Warning, "throttled", message);
    }
    if survey.instruction_trace_bytes > 0 {
        let message = format!(
            "its {} of hardware trace hold no events; `sillage flow` decodes Intel PT and Arm CoreSight",
            words::bytes(survey.instruction_trace_bytes)
        );
        say(Severity::Note, Notice::HARDWARE_TRACE, message);
    }
    notices
}

/// By lane; and whether the recording's end is missing.
pub(crate) fn gaps(
    file: &PerfFile,
    survey: &mut Survey,
    notices: &mut Vec<Notice>,
) -> (Vec<Vec<Gap>>, bool) {
    let counted = survey
        .losses
        .iter()
        .fold(0u64, |sum, loss| sum.saturating_add(loss.count));
    if survey.lost_in_all > counted {
        // The kernel tells of a loss with the next record that fits, and there was none.
        let lane = survey
            .lanes
            .iter()
            .position(|lane| !lane.spans.is_empty())
            .unwrap_or(0);
        let (count, offset) = (survey.lost_in_all - counted, file.parts[0].data.end);
        let latest = survey.lanes.iter().filter_map(|lane| lane.last_time).max();
        survey.losses.push(Loss {
            lane,
            count,
            begin: latest,
            end: None,
            part: 0,
            offset,
        });
    }
    survey
        .lanes
        .resize_with(survey.lanes.len().max(1), Lane::default);
    let cpu_of = |lane: usize| lane.checked_sub(1).map(|cpu| cpu as u32);
    let known = |time: Option<i64>| time.filter(|&time| time != NO_TIME);
    let mut gaps = vec![Vec::new(); survey.lanes.len()];
    for &Loss {
        lane,
        count,
        begin,
        end,
        part,
        offset,
    } in &survey.losses
    {
        gaps[lane].push(Gap {
            kind: GapKind::DiscardedEvents(count),
            stream: 0,
            cpu: cpu_of(lane).filter(|_| end.is_some()),
            begin: known(begin).map(|begin| begin.min(end.unwrap_or(begin))),
            end,
            path: file.parts[part].shown.clone(),
            offset,
        });
    }
    let mut is_cut = !file.is_whole;
    for Hole {
        part,
        damage,
        next_spans,
    } in std::mem::take(&mut survey.holes)
    {
        let part = &file.parts[part];
        let is_last = damage.offset + damage.bytes >= part.data.end;
        is_cut |= is_last;
        if is_last || damage.bytes == 0 || survey.lanes.iter().all(|lane| lane.spans.is_empty()) {
            notices.push(part.notice(damage));
            continue;
        }
        // Nothing tells whose events were there.
        for (index, lane) in survey
            .lanes
            .iter()
            .enumerate()
            .filter(|(_, lane)| !lane.spans.is_empty())
        {
            let next = next_spans.get(index).copied().unwrap_or(0);
            let span = |index| lane.spans.get(index).map(|(span, _): &(_, _)| span);
            let begin = known(next.checked_sub(1).and_then(span).map(|span| span.latest));
            let end = known(span(next).map(|span| span.earliest));
            let begin = begin.map(|begin| begin.min(end.unwrap_or(begin)));
            gaps[index].push(Gap {
                cpu: cpu_of(index),
                begin,
                end,
                ..part.gap(damage.clone())
            });
        }
    }
    (gaps, is_cut)
}
