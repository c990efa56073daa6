//! Where a feed puts what it has decoded.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use sillage_model::{Declarations, Harvest, NO_TIME, Notice, Run, Severity};
use sillage_system::Map;
use sillage_system::map::Placer;

use crate::order::{Gate, Order, Round};
use crate::schema::Schema;
use crate::{Failure, failure};

/// Streams in all. One that has ended still counts: its number is in the spool and in every later
/// recording, so it keeps its memory.
pub const MOST_STREAMS: usize = 100_000;

pub struct Intake {
    pub schema: Schema,
    pub order: Order,
    pub notices: Vec<Notice>,
    /// Of the source, so far.
    pub bytes: u64,
    /// Whether the last poll has left work to do, even if it brought no bytes.
    pub is_busy: bool,
    /// What was waiting when the source's time went back, which comes before all else.
    pub before_restart: Option<Round>,
    /// The time of the latest event that has come.
    pub newest: i64,
    /// By lane, the gate that tells how far it has been recorded, if it has one to itself.
    pub own_gates: Vec<Option<Gate>>,
    /// By lane, its last event's.
    last_times: Vec<i64>,
    map: Option<Map>,
    /// By trace, and by lane.
    placers: HashMap<usize, Placer>,
    counters: HashMap<usize, Option<u64>>,
}

impl Intake {
    pub fn new(hold: Duration, map: Option<Map>) -> Self {
        Self {
            schema: Schema::default(),
            order: Order::new(hold),
            notices: Vec::new(),
            bytes: 0,
            is_busy: false,
            before_restart: None,
            last_times: Vec::new(),
            newest: NO_TIME,
            own_gates: Vec::new(),
            map,
            placers: HashMap::new(),
            counters: HashMap::new(),
        }
    }

    /// `trace` gets its number here, the first time.
    pub fn declare(&mut self, trace: &mut Option<usize>, declared: Declarations) -> usize {
        let trace = *trace.get_or_insert_with(|| self.schema.add_trace());
        match Placer::new(&declared, self.map.as_ref()) {
            Some(placer) => self.placers.insert(trace, placer),
            None => self.placers.remove(&trace),
        };
        self.schema.declare(trace, declared);
        trace
    }

    /// An empty harvest tells that the gate is silent. It `is_shared` if several streams come through it.
    pub fn add(
        &mut self,
        trace: &mut Option<usize>,
        (gate, is_shared): (Gate, bool),
        harvest: Harvest,
    ) -> Result<(), Failure> {
        let Harvest {
            declarations,
            runs,
            mut reached,
            may_overlap,
            notices,
            ..
        } = harvest;
        self.notices.extend(notices);
        if let Some(declared) = declarations {
            self.declare(trace, declared);
        }
        let went_back = |run: &&Run| {
            let lane = trace.and_then(|trace| {
                self.schema
                    .known_lane(trace, run)
                    .filter(|_| !self.placers.contains_key(&trace))
            });
            let first = run
                .chunks
                .iter()
                .find_map(|it| it.rows.first())
                .map(|row| row.time);
            lane.zip(first.filter(|&it| it != NO_TIME))
                .is_some_and(|(lane, first)| {
                    self.last_times[lane].saturating_sub(first) > Harvest::LEAP
                })
        };
        // A link has one trace, so nothing else is on the old clock.
        if let Some(run) = runs
            .iter()
            .find(went_back)
            .filter(|_| is_shared && !may_overlap && self.before_restart.is_none())
        {
            let message = "the time goes back by more than a second, as after a restart; what follows is taken as another trace";
            self.notices.push(Notice::new(
                Severity::Warning,
                "clock-reset",
                &run.path,
                message,
            ));
            (self.before_restart, self.newest) = (Some(self.order.restart()), NO_TIME);
            *trace = trace.map(|old| self.schema.copy_trace(old));
        }
        for (mut run, trace) in runs
            .into_iter()
            .filter(|run| run.end.is_some() || !run.chunks.is_empty())
            .zip(trace.iter().copied().cycle())
        {
            let lane = self
                .schema
                .known_lane(trace, &run)
                .unwrap_or(self.schema.lane_count());
            if lane == MOST_STREAMS {
                return Err(too_many_streams(run.path));
            }
            let placer = self.placers.get(&trace);
            let counter = placer.map(|placer| {
                let counter = self.counters.entry(lane).or_default();
                placer.place(&mut run, counter);
                *counter
            });
            let mut times = run
                .chunks
                .iter()
                .filter_map(|it| Some([it.rows.first()?.time, it.rows.last()?.time]))
                .flatten();
            let (first, last) = (
                times.clone().find(|&time| time != NO_TIME),
                times.next_back(),
            );
            if counter.flatten().is_some() {
                reached = last.map(|time| time.saturating_add(1));
            }
            run.begin = run.begin.or(first);
            self.newest = self.newest.max(last.unwrap_or(NO_TIME));
            self.schema.adopt(trace, &mut run);
            self.own_gates
                .resize(self.own_gates.len().max(lane + 1), None);
            self.own_gates[lane] = (!is_shared).then_some(gate);
            self.last_times.resize(self.own_gates.len(), NO_TIME);
            self.last_times[lane] = last.unwrap_or(self.last_times[lane]);
            self.order.add(lane, run.chunks, may_overlap);
        }
        self.order.reach(gate, reached);
        Ok(())
    }
}

fn too_many_streams(path: PathBuf) -> Failure {
    let message = format!("the limit is {MOST_STREAMS} streams, with those that have ended");
    let help = "with LTTng's --buffers-pid, each process has a stream for each CPU; with --buffers-uid, processes share theirs";
    Box::new(failure("over-limit", path, message).with_help(help))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_a_known_stream_goes_on_and_a_new_one_is_refused() {
        let mut intake = Intake::new(Duration::ZERO, None);
        let (mut trace, gate) = (Some(intake.schema.add_trace()), intake.order.open_gate());
        let mut send = |id: usize| {
            let run = Run {
                class_id: 0,
                id: id as u64,
                cpu: None,
                clock: None,
                path: PathBuf::new(),
                begin: None,
                end: Some(1),
                chunks: Vec::new(),
            };
            let harvest = Harvest {
                runs: vec![run],
                ..Harvest::default()
            };
            intake.add(&mut trace, (gate, false), harvest)
        };
        assert!((0..MOST_STREAMS).chain([0]).all(|id| send(id).is_ok()));
        let refusal = send(MOST_STREAMS).unwrap_err();
        assert!(refusal.message.contains("with those that have ended"));
        assert!(refusal.help.is_some_and(|it| it.contains("--buffers-uid")));
    }
}
