//! One CPU's records with their times, thread names joined, and its losses.

use std::sync::Arc;

use crate::events::Kind;
use crate::format::append_text;
use crate::lookahead::Lookahead;
use crate::records::{Record, Records};
use crate::run::Run;
use crate::timing::Timing;

/// Where a CPU can be read from with the same result as from its start: at an anchor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpoint {
    pub offset: u64,
    pub time: i64,
    pub head: Option<u32>,
}

pub struct Loss {
    pub record: Record,
    pub begin: Option<i64>,
    pub end: Option<i64>,
}

pub trait Visitor {
    /// `name` is what follows a creation or an entry of the list of threads.
    fn event(&mut self, record: &Record, time: i64, doubt: u8, name: &[u8]);
    fn checkpoint(&mut self, _: Checkpoint) {}
}

pub enum Step {
    Events,
    Loss(Loss),
    End,
}

pub struct CpuEvents {
    records: Lookahead,
    timing: Timing,
    /// Those just before the stretch, last first.
    losses: Vec<Loss>,
    first_time: i64,
    has_begun: bool,
    head: Option<u32>,
    uptime_low: u64,
    name: Vec<u8>,
}

impl CpuEvents {
    /// `first_time` is for the records without a time that come before all others.
    pub fn new(
        run: &Arc<Run>,
        cpu: usize,
        from: Checkpoint,
        first_time: i64,
        window: usize,
    ) -> Self {
        let records = Records::new(Arc::clone(run), cpu, from.offset, from.head, window);
        Self {
            records: Lookahead::new(records, (window / 64).max(32)),
            timing: Timing::new(run.header.frequency, run.index.anchor, from.time),
            losses: Vec::new(),
            first_time,
            has_begun: false,
            head: from.head,
            uptime_low: 0,
            name: Vec::new(),
        }
    }

    /// The ring's head, as it was last told.
    pub fn head(&self) -> Option<u32> {
        self.head
    }

    pub fn error(&self) -> Option<&str> {
        self.records.records.error.as_deref()
    }

    /// Gives `visitor` the events among some more records, or else returns what comes instead.
    pub fn step(&mut self, visitor: &mut impl Visitor) -> Step {
        if self.timing.left == 0 && self.losses.is_empty() {
            self.next_stretch();
        }
        if let Some(loss) = self.losses.pop() {
            return Step::Loss(loss);
        }
        let ahead = self.records.ahead();
        let ahead = &ahead[..ahead
            .len()
            .min(self.timing.left.try_into().unwrap_or(usize::MAX))];
        if ahead.is_empty() {
            return Step::End;
        }
        let (mut taken, mut named) = (0, None);
        for record in ahead {
            taken += 1;
            let (time, doubt) = if record.kind.is_timed() {
                self.has_begun = true;
                self.timing.time(record)
            } else {
                (self.first_time.max(self.timing.floor), record.doubt)
            };
            self.timing.left -= 1;
            match record.kind {
                Kind::Create | Kind::Listed => {
                    named = Some((*record, time, doubt));
                    break;
                }
                Kind::Head => self.head = Some(record.data as u32),
                // One that follows no id has lost it, and a loss here means that the file changed.
                Kind::Name | Kind::Overflow | Kind::Empty => {}
                Kind::UptimeLow => {
                    self.uptime_low = record.offset;
                    visitor.event(record, time, doubt, &[]);
                }
                Kind::UptimeHigh if doubt == 0 && self.timing.is_at_anchor() => {
                    visitor.event(record, time, doubt, &[]);
                    visitor.checkpoint(Checkpoint {
                        offset: self.uptime_low,
                        time,
                        head: self.head,
                    });
                }
                _ => visitor.event(record, time, doubt, &[]),
            }
        }
        self.records.take(taken);
        if let Some((record, time, doubt)) = named {
            self.name.clear();
            self.records.look(|next| {
                if next.kind == Kind::Name {
                    append_text(&mut self.name, next.data);
                }
                matches!(next.kind, Kind::Name | Kind::Head)
            });
            visitor.event(&record, time, doubt, &self.name);
        }
        Step::Events
    }

    fn next_stretch(&mut self) {
        let begin = self.has_begun.then_some(self.timing.floor);
        while let Some(&record) = self
            .records
            .ahead()
            .first()
            .filter(|record| record.is_loss())
        {
            self.records.take(1);
            self.timing.lose_track();
            match self.losses.last_mut() {
                Some(Loss { record: last, .. })
                    if (last.kind, record.kind) == (Kind::Overflow, Kind::Overflow) =>
                {
                    last.data = last.data.saturating_add(record.data);
                }
                _ => self.losses.push(Loss {
                    record,
                    begin,
                    end: None,
                }),
            }
        }
        let first = self.timing.plan(&mut self.records);
        self.losses.reverse();
        self.losses.iter_mut().for_each(|loss| loss.end = first);
    }
}
