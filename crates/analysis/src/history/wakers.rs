//! What a CPU is doing as it wakes a thread: the thread that it runs may have no part in that.

use foldhash::HashMap;
use sillage_model::{EventClass, Field};
use sillage_timeline::{Service, TrackId, Transfer, interrupt_flags, is_in_interrupt};

use super::Waker;
use super::packets::{Packet, PacketFields};
use crate::limits::{Limit, Passed};
use crate::recent::Recent;
use crate::watch::{Seen, Start};

/// Where no interrupt's entry and exit bound a completion or a packet, its wake-ups come within this.
const REACH_NS: i64 = 1_000_000;
/// Packets that leave the machine never arrive, so their senders must be forgotten.
const PACKETS: Limit = Limit {
    most: 1 << 12,
    things: "packets whose senders are remembered",
    consequence: "a wait for a packet from this machine may lack the thread that sent it",
};

pub enum Clue {
    TimerBegins,
    TimerEnds,
    Completion,
    Sent(PacketFields),
    Received(PacketFields),
}

impl Clue {
    pub fn of(class: &EventClass) -> Option<Self> {
        Some(match class.name.rsplit(':').next()? {
            name if name.ends_with("timer_expire_entry") => Self::TimerBegins,
            name if name.ends_with("timer_expire_exit") => Self::TimerEnds,
            "block_rq_complete" => Self::Completion,
            "net_dev_queue" => Self::Sent(PacketFields::of(class)?),
            "netif_receive_skb" | "net_if_receive_skb" => Self::Received(PacketFields::of(class)?),
            _ => return None,
        })
    }
}

/// What is being dealt with in one context of a CPU.
#[derive(Clone, Copy)]
struct Work {
    context: Context,
    since: i64,
    waker: Waker,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Service(TrackId, i64),
    /// An interrupt whose entry was not recorded.
    SomeInterrupt,
    Thread(Option<TrackId>),
}

pub struct Wakers {
    /// By class.
    flags: Vec<Option<Field>>,
    /// By trace and CPU, the latest last. An interrupt may come in the middle of a softirq's work.
    works: HashMap<(u32, Option<u32>), Vec<Work>>,
    /// By trace and buffer.
    senders: Recent<(u32, u64), (Packet, TrackId, i64)>,
    completed: Option<Transfer>,
    sees_timers_end: bool,
    /// By trace and CPU, the last handler or softirq to end, and when.
    served: HashMap<(u32, Option<u32>), (TrackId, i64)>,
}

impl Wakers {
    pub fn new(classes: &[EventClass]) -> Self {
        Self {
            flags: classes.iter().map(interrupt_flags).collect(),
            works: HashMap::default(),
            senders: Recent::new(PACKETS),
            completed: None,
            sees_timers_end: (classes.iter())
                .filter(|it| matches!(Clue::of(it), Some(Clue::TimerBegins)))
                .all(|begins| {
                    let end = begins.name.replace("_entry", "_exit");
                    classes.iter().any(|it| it.name == end)
                }),
            served: HashMap::default(),
        }
    }

    pub fn completed(&mut self, transfer: Transfer) {
        self.completed = Some(transfer);
    }

    pub fn served(&mut self, service: Service, start: Start, end: i64) {
        self.served
            .insert((start.trace, start.cpu), (service.track, end));
    }

    /// The threads that do softirqs are woken as an interrupt returns, once its events have ended.
    pub fn waker_of_softirqs(&self, seen: &Seen<'_>, is_sure: bool) -> Waker {
        match (
            self.waker(seen, is_sure),
            self.served.get(&(seen.start.trace, seen.start.cpu)),
        ) {
            (Waker::Thread(..), Some(&(track, end)))
                if seen.start.time.saturating_sub(end) <= REACH_NS / 10 =>
            {
                Waker::Interrupt(Some(track))
            }
            (waker, _) => waker,
        }
    }

    fn context(&self, seen: &Seen<'_>) -> Context {
        match seen.scene.service() {
            Some(Service { track, since, .. }) => Context::Service(track, since),
            None if is_in_interrupt(
                seen.event,
                self.flags[seen.event.row.class as usize].as_ref(),
            ) =>
            {
                Context::SomeInterrupt
            }
            None => Context::Thread(seen.scene.running()),
        }
    }

    pub fn note(&mut self, clue: &Clue, seen: &Seen<'_>, passed: &Passed) {
        let waker = match clue {
            Clue::TimerBegins => Some(Waker::Timer),
            Clue::TimerEnds => None,
            // A write that is flushed completes again, with no sectors, as part of the same work.
            Clue::Completion if self.completed.is_none() && self.work(seen).is_some() => return,
            Clue::Completion => self.completed.take().map(Waker::Disk),
            Clue::Received(fields) => Some(Waker::Packet(self.sender(fields, seen, passed), 0)),
            Clue::Sent(fields) => {
                let (buffer, packet) = fields.read(seen);
                // An answer that the kernel makes by itself is the doing of whoever sent the question.
                match self.waker(seen, true) {
                    Waker::Thread(thread, time) | Waker::Packet(Some((thread, time)), _) => {
                        self.senders.insert(buffer, (packet, thread, time))
                    }
                    _ => self.senders.discard(&buffer),
                }
                return;
            }
        };
        let (context, since) = (self.context(seen), seen.start.time);
        let works = self
            .works
            .entry((seen.start.trace, seen.start.cpu))
            .or_default();
        works.retain(|work| work.context != context);
        works.drain(..works.len().saturating_sub(2));
        works.extend(waker.map(|waker| Work {
            context,
            since,
            waker,
        }));
    }

    /// Who on this machine sent the packet that is being received, and when.
    fn sender(
        &mut self,
        fields: &PacketFields,
        seen: &Seen<'_>,
        passed: &Passed,
    ) -> Option<(TrackId, i64)> {
        let (buffer, received) = fields.read(seen);
        let (sent, thread, time) = self.senders.take(&buffer, passed)?;
        let raiser = seen.scene.service().and_then(|service| service.raised?.1);
        sent.may_arrive_as(received, raiser == Some(thread))
            .then_some((thread, time))
    }

    /// The CPU goes on to something else.
    pub fn forget(&mut self, seen: &Seen<'_>) {
        self.works
            .get_mut(&(seen.start.trace, seen.start.cpu))
            .map(Vec::clear);
    }

    fn work(&self, seen: &Seen<'_>) -> Option<Waker> {
        let (works, context) = (
            self.works.get(&(seen.start.trace, seen.start.cpu))?,
            self.context(seen),
        );
        let work = works.iter().find(|work| work.context == context)?;
        let is_bounded = matches!(context, Context::Service(..))
            || work.waker == Waker::Timer && self.sees_timers_end;
        (is_bounded || seen.start.time.saturating_sub(work.since) <= REACH_NS).then_some(work.waker)
    }

    /// For an event that wakes a thread. Unless it `is_sure` to come from the waker, an interrupt
    /// that is no device's, or the idle task, may only be passing on another CPU's request.
    pub fn waker(&self, seen: &Seen<'_>, is_sure: bool) -> Waker {
        match self.work(seen) {
            Some(Waker::Packet(sender, _)) => return Waker::Packet(sender, seen.start.time),
            Some(waker) => return waker,
            None => {}
        }
        let Some(service) = seen.scene.service() else {
            return match self.context(seen) {
                Context::Thread(Some(thread)) => Waker::Thread(thread, seen.start.time),
                Context::SomeInterrupt if is_sure => Waker::Interrupt(None),
                _ if is_sure && seen.event.thread().is_some_and(|it| it.tid == Some(0)) => {
                    Waker::Interrupt(None)
                }
                _ => Waker::Unseen,
            };
        };
        match seen.scene.tracks[service.track as usize].name.as_str() {
            "TIMER" | "HRTIMER" | "local timer" => Waker::Timer,
            // A thread raises it by sending a packet to its own machine. That tells of the sender
            // only if the softirq runs before the thread goes on.
            "NET_RX" => Waker::Packet(
                service.raised.and_then(|(time, thread)| {
                    Some((
                        thread.filter(|&thread| Some(thread) == service.stopped)?,
                        time,
                    ))
                }),
                seen.start.time,
            ),
            _ if service.is_vector && !is_sure => Waker::Unseen,
            _ => Waker::Interrupt(Some(service.track)),
        }
    }
}
