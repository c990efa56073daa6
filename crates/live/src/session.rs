//! One source, followed from its first event to its end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sillage_model::{
    Batch, Chunk, Chunks, GapKind, Merge, NO_TIME, Notice, Recording, Source, Urgency,
};
use sillage_system::Map;

use crate::feeds::{self, Feed};
use crate::intake::Intake;
use crate::order::Round;
use crate::spool::{self, Blocks};
use crate::{Address, Failure, Retention, Spool, failure};

/// When there are new classes or streams, so much of the spool is given again: less if that is often.
const REPLAYED_BYTES: u64 = 256 << 20;
const OFTEN: (Duration, u64) = (Duration::from_secs(5), 16 << 20);

/// With a spool, no epoch is longer, so that what its owner has learnt of threads long gone is dropped.
const LONGEST_EPOCH: Duration = Duration::from_secs(600);

/// Above the period at which LTTng and RTEMS send by default, which is a second.
const USUAL_HOLD: Duration = Duration::from_secs(2);

/// After a request to stop, what has already arrived is taken for at most this long.
const DRAIN: Duration = Duration::from_millis(250);

pub struct Settings {
    /// How long an event waits for a silent stream. Without one, the source's usual.
    pub hold: Option<Duration>,
    pub open: sillage_open::Options,
    pub map: Option<Map>,
    pub baud: u32,
    pub connect_timeout: Duration,
    /// For an LTTng session: also what the relay has stored of it.
    pub from_start: bool,
    pub retention: Option<Retention>,
    pub duration: Option<Duration>,
    /// The longest silence, once something has come.
    pub idle: Option<Duration>,
    pub stop: &'static AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Closed,
    Stopped,
    Duration,
    Idle,
    /// A notice has told why, for this and the next.
    Broken,
    Unwritable,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub events: u64,
    pub late_events: u64,
    pub lost_events: u64,
    pub lost_packets: u64,
    /// Places with damage, or with a loss that was not counted.
    pub other_gaps: u64,
    /// Events a second, lately.
    pub rate: u64,
    /// How much longer the latest event took to be put in order than the quickest took to arrive.
    pub delay: Duration,
}

/// The classes and the streams are fixed for an *epoch*. Each begins with a [`Recording`], whose
/// events are the first that [`Self::fill`] gives.
pub struct Live {
    /// What there is to say, for the owner to take.
    pub notices: Vec<Notice>,
    pub figures: Figures,
    pub ending: Option<Ending>,
    feed: Box<dyn Feed>,
    intake: Intake,
    spool: Spool,
    settings: Settings,
    /// The events that are being given, and the lane of each of its sources.
    round: Option<(Merge, Vec<usize>)>,
    /// Those of the epoch's recording, until they have been given.
    replayed: Vec<Blocks>,
    is_epoch_due: bool,
    is_restarting: bool,
    started: Instant,
    /// When the epoch began, and the time of the latest event before it.
    epoch: (Instant, i64),
    /// By the order's clock, which a slow reader stops.
    heard: Option<Duration>,
    has_source_ended: Option<Ending>,
    linger: Duration,
    stopped: Option<Instant>,
    counts: VecDeque<(Instant, u64)>,
    /// The least that an arrival's time since the start was above its event's time.
    quickest: Option<i128>,
}

impl Live {
    pub fn open(address: &Address, settings: Settings) -> Result<Self, Vec<Notice>> {
        let mut intake = Intake::new(USUAL_HOLD, settings.map.clone());
        let feed = feeds::open(address, &settings, &mut intake);
        let mut notices = std::mem::take(&mut intake.notices);
        let feed = feed.map_err(|failure| Vec::from_iter(notices.drain(..).chain([*failure])))?;
        intake.order.hold = settings.hold.unwrap_or(intake.order.hold);
        Ok(Self {
            notices,
            figures: Figures::default(),
            ending: None,
            feed,
            intake,
            spool: Spool::new(settings.retention),
            settings,
            round: None,
            replayed: Vec::new(),
            is_epoch_due: false,
            is_restarting: false,
            started: Instant::now(),
            epoch: (Instant::now(), NO_TIME),
            heard: None,
            has_source_ended: None,
            linger: address.linger(),
            stopped: None,
            counts: VecDeque::new(),
            quickest: None,
        })
    }

    pub fn spool(&self) -> &Spool {
        &self.spool
    }

    pub fn hold(&self) -> Duration {
        self.intake.order.hold
    }

    /// Whether the epoch's recording has yet to be given whole.
    pub fn is_replaying(&self) -> bool {
        !self.replayed.is_empty()
    }

    /// The next epoch's, if that is why [`Self::fill`] has no more. With a spool it has earlier events too.
    pub fn next_epoch(&mut self) -> Option<Recording> {
        std::mem::take(&mut self.is_epoch_due).then(|| {
            let (kept, last) = (
                self.spool.lock(),
                std::mem::replace(&mut self.epoch.0, Instant::now()),
            );
            let is_often = last.elapsed() < OFTEN.0
                && self.started.elapsed() > OFTEN.0
                && self
                    .settings
                    .retention
                    .is_some_and(|it| it.replayed.is_none());
            let (recording, blocks) = kept.sequel(
                if is_often { OFTEN.1 } else { REPLAYED_BYTES },
                self.epoch.1,
            );
            let sources =
                (0..recording.streams.len()).map(|lane| (lane, recording.source(lane, None)));
            (self.round, self.replayed) = (Some(merge(sources, &kept.outline.ranks)), blocks);
            recording
        })
    }

    /// Replaces the content of `batch` with what comes next, which is nothing if the source has been
    /// silent for a moment. Returns false at the end of the epoch, or of all.
    pub fn fill(&mut self, batch: &mut Batch) -> bool {
        if self.fill_from_round(batch) {
            return true;
        }
        if self.is_replaying() {
            spool::let_go(std::mem::take(&mut self.replayed));
            return true;
        }
        if self.is_epoch_due || self.ending.is_some() {
            return false;
        }
        self.advance();
        self.fill_from_round(batch) || !self.is_epoch_due && self.ending.is_none()
    }

    fn fill_from_round(&mut self, batch: &mut Batch) -> bool {
        batch.clear();
        if let Some((merge, lanes)) = &mut self.round
            && merge.fill(batch)
        {
            batch
                .segments
                .iter_mut()
                .for_each(|it| it.stream = lanes[it.stream]);
            batch
                .gaps
                .iter_mut()
                .for_each(|(_, gap)| gap.stream = lanes[gap.stream]);
            return true;
        }
        self.round = None;
        false
    }

    fn poll(&mut self) -> Result<Option<Ending>, Failure> {
        let (began, bytes) = (Instant::now(), self.intake.bytes);
        let is_open = self.feed.poll(&mut self.intake);
        self.intake.order.now += began.elapsed();
        let (now, is_silent) = (
            self.intake.order.now,
            !std::mem::take(&mut self.intake.is_busy) && self.intake.bytes == bytes,
        );
        self.heard = if is_silent || self.intake.bytes == 0 {
            self.heard
        } else {
            Some(now)
        };
        if self.settings.stop.load(Ordering::Relaxed) {
            self.stopped.get_or_insert(began);
        }
        let is_drained = |since: Instant| {
            since.elapsed() >= self.linger.max(DRAIN) || is_silent && self.linger.is_zero()
        };
        Ok(match is_open {
            // A request to stop cuts short whatever the source was being waited for.
            Err(notice) if notice.code == feeds::INTERRUPTED => Some(Ending::Stopped),
            Err(notice) => return Err(notice),
            Ok(is_open)
                if self
                    .stopped
                    .is_some_and(|since| !is_open || is_drained(since)) =>
            {
                Some(Ending::Stopped)
            }
            Ok(false) => Some(Ending::Closed),
            _ if self
                .settings
                .duration
                .is_some_and(|limit| self.started.elapsed() >= limit) =>
            {
                Some(Ending::Duration)
            }
            _ => (self.heard.zip(self.settings.idle))
                .filter(|(heard, limit)| now - *heard >= *limit)
                .map(|_| Ending::Idle),
        })
    }

    fn receive(&mut self) {
        let outcome = self.poll();
        self.has_source_ended = outcome
            .as_ref()
            .map_or(Some(Ending::Broken), |ending| *ending);
        let mut failures = Vec::from_iter(outcome.err());
        if let Some(ending) = self.has_source_ended {
            let is_cut_by_us = matches!(ending, Ending::Stopped | Ending::Duration);
            let urgency = if is_cut_by_us {
                Urgency::Stop
            } else {
                Urgency::End
            };
            failures.extend(self.feed.finish(&mut self.intake, urgency).err());
            self.intake.order.close_all();
        }
        failures.dedup_by(|one, other| one.code == other.code);
        self.notices.extend(
            self.intake
                .notices
                .drain(..)
                .chain(failures.into_iter().map(|it| *it)),
        );
    }

    fn advance(&mut self) {
        // What came with a restart of the clock is given a turn after what came before it.
        if std::mem::take(&mut self.is_restarting) {
            self.spool.lock().begin_era();
            (self.intake.schema.has_changed, self.quickest) = (true, None);
        } else {
            self.receive();
        }
        let before_restart = self.intake.before_restart.take();
        self.is_restarting = before_restart.is_some();
        self.ending = self.has_source_ended.filter(|_| !self.is_restarting);
        let round = before_restart.unwrap_or_else(|| self.intake.order.release());
        self.count(&round);
        if !round.is_empty() {
            self.give(round);
        }
    }

    fn give(&mut self, mut round: Round) {
        let (mut kept, schema) = (self.spool.lock(), &mut self.intake.schema);
        // Only what is printed needs the symbols at once.
        self.is_epoch_due = schema.has_changed
            || if kept.is_on_disk() {
                self.epoch.0.elapsed() > LONGEST_EPOCH
            } else {
                schema.has_new_symbols
            };
        if schema.has_changed || schema.has_new_symbols {
            kept.outline = Arc::new(schema.outline());
        }
        if !kept.is_on_disk() {
            kept.clear();
        }
        let firsts = round
            .iter()
            .filter_map(|it| it.1.iter().find_map(|chunk| chunk.rows.first()));
        self.epoch.1 = firsts.map(|row| row.time).fold(kept.now, i64::min);
        if kept.is_on_disk() || self.is_epoch_due {
            let Intake {
                own_gates, order, ..
            } = &self.intake;
            kept.ends = own_gates
                .iter()
                .map(|gate| gate.map(|it| order.reached(it)))
                .collect();
            let added = match self.is_epoch_due {
                // The spool gives these again, so each can go as soon as it is there.
                true => kept.add(in_lanes(std::mem::take(&mut round).into_iter())),
                false => kept.add(in_lanes(round.iter().map(|(lane, chunks)| (*lane, chunks)))),
            };
            if let Err(cause) = added {
                let message = format!("cannot keep what is received: {cause}");
                let notice = failure("spool", std::env::temp_dir(), message);
                self.notices.push(notice.with_help(
                    "TMPDIR names another folder, and --max-size sets how much is kept",
                ));
                self.ending = Some(Ending::Unwritable);
            }
        }
        if !self.is_epoch_due {
            let rows = round
                .iter_mut()
                .flat_map(|it| &mut it.1)
                .flat_map(|chunk| &mut chunk.rows);
            rows.for_each(|row| row.class = kept.outline.places[row.class as usize]);
            let sources = round
                .into_iter()
                .map(|(lane, chunks)| (lane, Box::new(Chunks(chunks.into())) as _));
            self.round = Some(merge(sources, &kept.outline.ranks));
        }
    }

    fn count(&mut self, round: &[(usize, Vec<Chunk>)]) {
        let (figures, now) = (&mut self.figures, Instant::now());
        for chunk in round.iter().flat_map(|it| &it.1) {
            figures.events += chunk.rows.len() as u64;
            figures.late_events += if chunk.is_late {
                chunk.rows.len() as u64
            } else {
                0
            };
            match chunk
                .gap
                .as_ref()
                .filter(|gap| gap.hides_events())
                .map(|gap| &gap.kind)
            {
                Some(&GapKind::DiscardedEvents(count)) => {
                    figures.lost_events = figures.lost_events.saturating_add(count)
                }
                Some(&GapKind::LostPackets(count)) => {
                    figures.lost_packets = figures.lost_packets.saturating_add(count)
                }
                other => figures.other_gaps += u64::from(other.is_some()),
            }
        }
        if self
            .counts
            .back()
            .is_none_or(|last| now - last.0 >= Duration::from_millis(50))
        {
            self.counts.push_back((now, figures.events));
            // Over two seconds, a source that sends once a second has a steady rate.
            self.counts
                .retain(|it| now - it.0 <= Duration::from_secs(2));
            let (since, before) = self.counts[0];
            figures.rate =
                ((figures.events - before) as f64 / (now - since).as_secs_f64().max(0.05)) as u64;
        }
        let behind = |time: i64| {
            (time != NO_TIME).then(|| (now - self.started).as_nanos() as i128 - i128::from(time))
        };
        self.quickest = self
            .quickest
            .into_iter()
            .chain(behind(self.intake.newest))
            .min();
        if let Some((own, quickest)) = behind(self.intake.order.latest)
            .zip(self.quickest)
            .filter(|_| !round.is_empty())
        {
            figures.delay = Duration::from_nanos((own - quickest).try_into().unwrap_or(0));
        }
    }
}

fn in_lanes<C: IntoIterator>(
    round: impl Iterator<Item = (usize, C)>,
) -> impl Iterator<Item = (usize, C::Item)> {
    round.flat_map(|(lane, chunks)| chunks.into_iter().map(move |chunk| (lane, chunk)))
}

fn merge(
    sources: impl Iterator<Item = (usize, Box<dyn Source>)>,
    ranks: &[usize],
) -> (Merge, Vec<usize>) {
    let mut sources = Vec::from_iter(sources);
    sources.sort_by_key(|(lane, _)| ranks[*lane]);
    let (lanes, sources) = sources.into_iter().unzip();
    (Merge::new(sources, None), lanes)
}
