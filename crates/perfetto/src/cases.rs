//! System calls, interrupts and spans, as slices.

use foldhash::HashMap;
use sillage_analysis::listing::{self, Call, Listeners, Occasion, Span};
use sillage_analysis::{Cast, Pass, ThreadId};
use sillage_timeline::{Service, TrackKind};

use crate::Writer;
use crate::messages::Argument;
use crate::writer::Track;

/// Spans that do not nest, and overlap more deeply than this, are marked only where they begin.
const MOST_LANES: usize = 256;

impl Writer<'_> {
    /// Names all threads. This comes first.
    pub fn threads(&mut self, pass: &mut Pass<'_>) -> Cast {
        let cast = listing::cast(pass, &self.stop);
        for (thread, _) in cast.threads() {
            self.owner(&cast, Some(thread), 0);
        }
        cast
    }

    fn owner(&mut self, cast: &Cast, thread: Option<ThreadId>, trace: usize) -> Track {
        let machine_of = |trace| {
            cast.timeline
                .machine_traces
                .iter()
                .position(|&it| it == trace)
                .unwrap_or(0)
        };
        let Some((id, track)) = thread.and_then(|it| Some((it, cast.find(it)?))) else {
            return Track::top(machine_of(trace));
        };
        let machine = match id {
            ThreadId::Track(_) => track.machine,
            ThreadId::Bare { host, .. } => machine_of(host as usize),
        };
        self.thread(machine, track.number, track.pid, &track.name)
    }

    fn case(&mut self, track: Track, occasion: Occasion, name: &str, arguments: Vec<Argument>) {
        if let Some(begin) = occasion.begin {
            self.slice(track, (begin, occasion.duration), name, arguments);
        }
    }

    /// Several passes may go past one limit, and the first one's warnings are in its `cast`.
    fn warn(&mut self, warnings: Vec<String>, cast: &Cast) {
        for warning in warnings {
            if !cast.limit_warnings.contains(&warning) && !self.written.warnings.contains(&warning)
            {
                self.written.warnings.push(warning);
            }
        }
    }

    pub fn calls(&mut self, pass: &mut Pass<'_>, cast: &Cast) {
        let (mut tracks, stop) = (HashMap::default(), self.stop.clone());
        let mut tell = |occasion: Occasion, call: Call<'_>| {
            let track = *tracks.entry(occasion.thread).or_insert_with(|| {
                let thread = self.owner(cast, occasion.thread, occasion.trace);
                self.lane(thread, "System calls", 0)
            });
            let result = call.result.map(|it| Argument::of_number("result", it));
            let arguments = result
                .into_iter()
                .chain(call.path.map(|it| Argument::of_text("path", it)));
            self.case(track, occasion, call.name, arguments.collect());
        };
        let warnings = Listeners {
            calls: Some(&mut tell),
            ..Default::default()
        }
        .run(pass, &stop);
        self.warn(warnings, cast);
    }

    pub fn interrupts(&mut self, pass: &mut Pass<'_>, cast: &Cast) {
        let (mut lanes, stop) = (Lanes::default(), self.stop.clone());
        let mut tell = |occasion: Occasion, service: Service| {
            let Some(own) = cast.find(ThreadId::Track(service.track)) else {
                return;
            };
            let (is_soft, cpu) = (own.kind == TrackKind::Softirq, occasion.cpu.unwrap_or(0));
            let name = format!(
                "CPU {cpu} {}",
                if is_soft { "softirqs" } else { "interrupts" }
            );
            let (lane, occasion) = lanes.place((own.machine, cpu, is_soft), occasion);
            let track = self.lane(Track::top(own.machine), &name, lane);
            self.case(track, occasion, &own.name, Vec::new());
        };
        let warnings = Listeners {
            interrupts: Some(&mut tell),
            ..Default::default()
        }
        .run(pass, &stop);
        self.warn(warnings, cast);
    }

    pub fn spans(&mut self, pass: &mut Pass<'_>, cast: &Cast) {
        let (mut lanes, stop) = (Lanes::default(), self.stop.clone());
        let mut tell = |occasion: Occasion, span: Span<'_>| {
            let parent = self.owner(cast, occasion.thread, occasion.trace);
            // A span comes after those inside it, so it may be placed only by its depth.
            let (lane, occasion) = lanes.place((parent.id, span.depth), occasion);
            let track = self.lane(
                parent,
                "Spans",
                span.depth.map_or(0, |it| it + 1) * MOST_LANES + lane,
            );
            self.case(track, occasion, span.name, Vec::new());
        };
        let warnings = Listeners {
            spans: Some(&mut tell),
            ..Default::default()
        }
        .run(pass, &stop);
        self.warn(warnings, cast);
    }
}

/// By owner, until when each lane is taken.
struct Lanes<K>(HashMap<K, Vec<i64>>);

impl<K> Default for Lanes<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Eq + std::hash::Hash> Lanes<K> {
    fn place(&mut self, owner: K, occasion: Occasion) -> (usize, Occasion) {
        let (ends, Some((begin, duration))) = (
            self.0.entry(owner).or_default(),
            occasion.begin.zip(occasion.duration),
        ) else {
            return (0, occasion);
        };
        let lane = ends
            .iter()
            .position(|&end| end <= begin)
            .unwrap_or(ends.len());
        if lane == MOST_LANES {
            return (
                0,
                Occasion {
                    duration: None,
                    ..occasion
                },
            );
        }
        ends.resize(ends.len().max(lane + 1), begin);
        ends[lane] = begin.saturating_add_unsigned(duration);
        (lane, occasion)
    }
}
