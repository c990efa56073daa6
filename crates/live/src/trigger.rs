//! The conditions of `capture --stop-when`.

use std::str::FromStr;
use std::time::Duration;

use sillage_model::units::parse_duration;
use sillage_model::{Batch, NANOS_PER_SECOND};
use sillage_system::{Filter, Matcher, NamePattern, System, ThreadChoice, Trackers, condition};
use sillage_timeline::{Change, Growing, Service, Sink, State, Track, TrackId, Transfer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Something takes longer than so many nanoseconds.
    Longer(Wait, u64),
    /// An event with such a name, for which a condition of `--where` holds.
    Event {
        name: Option<String>,
        condition: Option<String>,
    },
    /// Events are missing.
    Loss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Latency,
    Preempted,
    Blocked,
    Irq,
    Io,
}

/// Each with its word in a condition, and in a sentence.
const WAITS: [(Wait, &str, &str); 5] = [
    (
        Wait::Latency,
        "latency",
        "waited for a CPU after its wake-up",
    ),
    (Wait::Preempted, "preempted", "was preempted"),
    (Wait::Blocked, "blocked", "was blocked"),
    (Wait::Irq, "irq", "ran"),
    (Wait::Io, "io", "worked on a request"),
];

/// A wait is judged when it ends, which gives its length. One that goes on is judged after this long,
/// or at its limit if that is later.
const LONG_WAIT: u64 = NANOS_PER_SECOND as u64;

impl Trigger {
    /// How much of the past it takes to tell whether this is met now.
    pub fn reach(&self) -> Duration {
        let limit = if let Self::Longer(_, limit) = self {
            *limit
        } else {
            0
        };
        Duration::from_nanos(limit.saturating_add(LONG_WAIT))
    }

    pub fn is_of_threads(&self) -> bool {
        !matches!(self, Self::Loss | Self::Longer(Wait::Irq | Wait::Io, _))
    }
}

impl FromStr for Trigger {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some((word, limit)) = text.split_once('>')
            && let Some(&(wait, ..)) = WAITS
                .iter()
                .find(|it| it.1.eq_ignore_ascii_case(word.trim()))
        {
            // With no unit it may be meant for a field of that name, as in `irq > 30`.
            return match parse_duration(limit.trim()).map(u64::try_from) {
                Some(Ok(limit)) => Ok(Self::Longer(wait, limit)),
                _ => Err(format!(
                    "expected a duration with its unit, as in `{0} > 5ms`; for a field, write `fields.{0}`",
                    word.trim()
                )),
            };
        }
        let mut words = text.split_whitespace();
        let (name, condition) = match (
            words.next().map(str::to_ascii_lowercase).as_deref(),
            words.next(),
            words.next(),
        ) {
            (Some("loss"), None, _) => return Ok(Self::Loss),
            (Some("event"), Some(name), None) => (Some(name), None),
            (Some("event"), Some(name), Some(word)) if word.eq_ignore_ascii_case("where") => (
                Some(name),
                Some(&text[word.as_ptr().addr() - text.as_ptr().addr() + word.len()..]),
            ),
            _ => (None, Some(text)),
        };
        condition.map(condition::check).transpose().map_err(|cause| {
            format!("{cause}; the other forms are `latency > 5ms` (or preempted, blocked, irq, io), `event NAME [where CONDITION]` and `loss`")
        })?;
        Ok(Self::Event {
            name: name.map(String::from),
            condition: condition.map(|it| it.trim().into()),
        })
    }
}

/// A sink that notes the waits that are too long.
#[derive(Default)]
pub struct Waits {
    limits: Vec<(Wait, u64)>,
    /// By track, the wait that it is in, and since when.
    open: Vec<Option<(Wait, i64)>>,
    /// Each with its track, its beginning and its end.
    found: Vec<(Wait, TrackId, i64, i64)>,
    /// A wait that began by then may have ended unseen.
    doubted_until: Option<i64>,
    /// When the open ones were last looked through.
    looked: i64,
}

impl Waits {
    #[inline]
    fn judge(&mut self, wait: Wait, track: TrackId, begin: i64, end: i64) {
        if self
            .limits
            .iter()
            .any(|it| it.0 == wait && end.abs_diff(begin) > it.1)
        {
            self.found.push((wait, track, begin, end));
        }
    }

    /// Those that have not ended by `now`, and are long.
    fn take_endless(&mut self, now: i64) -> Vec<(Wait, TrackId, i64, i64)> {
        let mut found = Vec::new();
        if now.abs_diff(self.looked) > LONG_WAIT / 100 {
            self.looked = now;
            for (track, open) in (0..).zip(&mut self.open) {
                let is_long = |&mut (wait, since): &mut (Wait, i64)| {
                    let is_past = |it: &(Wait, u64)| {
                        it.0 == wait && now.abs_diff(since) > it.1.max(LONG_WAIT)
                    };
                    now > since
                        && Some(since) > self.doubted_until
                        && self.limits.iter().any(is_past)
                };
                found.extend(
                    open.take_if(is_long)
                        .map(|(wait, since)| (wait, track, since, now)),
                );
            }
        }
        found
    }
}

impl Sink for Waits {
    fn lost(&mut self, _: usize, _: Option<u32>, end: i64) {
        self.doubted_until =
            self.doubted_until
                .max(Some(if end == i64::MAX { self.looked } else { end }));
    }

    #[inline]
    fn change(&mut self, track: TrackId, change: Change) {
        let next = match change.state {
            Some(State::Woken | State::Forked | State::Ready) => Some(Wait::Latency),
            Some(State::Preempted) => Some(Wait::Preempted),
            Some(State::Uninterruptible | State::Blocked) => Some(Wait::Blocked),
            _ => None,
        };
        self.open
            .resize(self.open.len().max(track as usize + 1), None);
        let before = std::mem::replace(
            &mut self.open[track as usize],
            next.map(|it| (it, change.time)),
        );
        // A wait that a loss cuts has no known length.
        if let Some(((wait, since), state)) = before.zip(change.state)
            && (state.is_on_cpu() || wait == Wait::Blocked && state != State::Unknown)
        {
            self.judge(wait, track, since, change.time);
        }
    }

    fn served(&mut self, service: Service, _: usize, _: u16, time: i64) {
        self.judge(Wait::Irq, service.track, service.since, time);
    }

    fn completed(&mut self, transfer: Transfer, _: usize, _: u16) {
        self.judge(Wait::Io, transfer.disk, transfer.issued, transfer.completed);
    }
}

/// The first thing that met a condition.
pub struct Met {
    pub time: Option<i64>,
    /// Such as `bash/12 was preempted`.
    pub what: String,
    pub nanoseconds: Option<u64>,
    /// It is a wait that has not ended.
    pub goes_on: bool,
}

/// Holds one epoch's events against the triggers.
pub struct Watch<'a> {
    system: &'a System,
    threads: &'a [ThreadChoice],
    timeline: Option<Growing<'a, Waits>>,
    matchers: Vec<Matcher>,
    trackers: Option<Trackers>,
    minds_losses: bool,
    /// Why a condition cannot be met by the events that are declared so far.
    pub hints: Vec<String>,
}

impl<'a> Watch<'a> {
    /// With `threads`, only their events and their waits count. `waits` is room for its own use.
    pub fn new(
        system: &'a System,
        triggers: &[Trigger],
        threads: &'a [ThreadChoice],
        waits: &'a mut Waits,
    ) -> Self {
        let (mut matchers, mut hints) = (Vec::new(), Vec::new());
        for trigger in triggers {
            match trigger {
                Trigger::Longer(wait, limit) => waits.limits.push((*wait, *limit)),
                Trigger::Event { name, condition } => {
                    let filter = Filter {
                        events: Vec::from_iter(name.clone()),
                        conditions: Vec::from_iter(condition.clone()),
                        threads: threads.into(),
                        is_live: true,
                        ..Filter::default()
                    };
                    match Matcher::new(system, &filter) {
                        Ok(mut matcher) => {
                            hints.append(&mut matcher.hints);
                            matchers.push(matcher);
                        }
                        Err(error) => hints.push(error.message),
                    }
                }
                Trigger::Loss => {}
            }
        }
        let needs_switches = triggers
            .iter()
            .any(|it| matches!(it, Trigger::Longer(..)) && it.is_of_threads());
        if needs_switches
            && !(0..system.recording.streams.len()).any(|it| system.may_have_switches(it))
        {
            hints.push("no thread switches are recorded, so no wait can be timed".into());
        }
        Self {
            system,
            threads,
            timeline: (!waits.limits.is_empty()).then(|| Growing::new(system, waits)),
            trackers: (!matchers.is_empty()).then(|| Trackers::new(system, &Matcher::all(true))),
            matchers,
            minds_losses: triggers.contains(&Trigger::Loss),
            hints,
        }
    }

    fn is_wanted(threads: &[ThreadChoice], wait: Wait, track: &Track) -> bool {
        let is_it = |choice: &ThreadChoice| match choice {
            ThreadChoice::Id(tid) => *tid == track.number,
            ThreadChoice::Name(name) => NamePattern::new(name).matches(&track.name),
        };
        threads.is_empty() || matches!(wait, Wait::Irq | Wait::Io) || threads.iter().any(is_it)
    }

    pub fn see(&mut self, batch: &mut Batch) -> Option<Met> {
        let mut met = Vec::new();
        if let Some(timeline) = &mut self.timeline {
            timeline.add(batch);
            let ended = std::mem::take(&mut timeline.sink().found)
                .into_iter()
                .map(|it| (it, false));
            let endless = batch
                .rows
                .last()
                .map_or(Vec::new(), |row| timeline.sink().take_endless(row.time));
            for ((wait, track, begin, end), goes_on) in
                ended.chain(endless.into_iter().map(|it| (it, true)))
            {
                let (track, words) = (&timeline.tracks()[track as usize], WAITS[wait as usize].2);
                let what = || Met {
                    time: Some(end),
                    what: format!("{} {words}", track.label()),
                    nanoseconds: Some(end.abs_diff(begin)),
                    goes_on,
                };
                met.extend(Self::is_wanted(self.threads, wait, track).then(what));
            }
        }
        if let Some(trackers) = &mut self.trackers {
            trackers.follow(self.system, &Matcher::all(true), batch);
            let is_it = |event: &_| self.matchers.iter().any(|it| it.admits(self.system, event));
            let event = batch.events(self.system.classes()).find(is_it);
            met.extend(event.map(|it| Met {
                time: it.time(),
                what: format!("{} came", it.class.name),
                nanoseconds: None,
                goes_on: false,
            }));
        }
        let gap = batch
            .gaps
            .iter()
            .find(|it| self.minds_losses && it.1.hides_events());
        met.extend(gap.map(|(_, gap)| Met {
            time: gap.end.or(gap.begin),
            what: gap.kind.to_string(),
            nanoseconds: None,
            goes_on: false,
        }));
        met.into_iter().min_by_key(|it| it.time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_as_people_write_it() {
        let event = |name: Option<&str>, condition: Option<&str>| Trigger::Event {
            name: name.map(Into::into),
            condition: condition.map(Into::into),
        };
        for (text, meant) in [
            (" Latency>5 ms", Trigger::Longer(Wait::Latency, 5_000_000)),
            ("io > 0.5s", Trigger::Longer(Wait::Io, 500_000_000)),
            ("LOSS", Trigger::Loss),
            ("event oom*", event(Some("oom*"), None)),
            (
                "event where  WHERE ret < 0",
                event(Some("where"), Some("ret < 0")),
            ),
            ("event == 3", event(None, Some("event == 3"))),
        ] {
            assert_eq!(text.parse(), Ok(meant), "{text}");
        }
        for (text, cause) in [
            ("latency > 5", "its unit"),
            ("latency > -1s", "its unit"),
            ("slow", "other forms"),
        ] {
            assert!(
                text.parse::<Trigger>().unwrap_err().contains(cause),
                "{text}"
            );
        }
    }
}
