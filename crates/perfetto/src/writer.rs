//! Packets, and the tracks that they are on.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use sillage_model::words::count;

use crate::messages::{
    Argument, Bundle, INSTANT, KernelEvent, Packet, Process, SLICE_BEGIN, SLICE_END, Thread,
    TrackDescriptor, TrackEvent,
};

pub struct Writer<'a> {
    out: BufWriter<&'a mut (dyn Write + Send)>,
    buffer: Vec<u8>,
    /// By machine, parent, name and lane. A thread's has no parent and no name, and its id for a lane.
    tracks: HashMap<(u32, u64, String, i64), u64>,
    failure: Option<io::Error>,
    /// Set once a write has failed.
    pub(crate) stop: std::sync::Arc<AtomicBool>,
    pub(crate) written: Written,
    too_early: u64,
}

#[derive(Default)]
pub struct Written {
    pub events: u64,
    /// On the limits that the passes after [`Writer::threads`] went past.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Track {
    pub machine: u32,
    pub id: u64,
}

impl Track {
    /// The parent of a machine's tracks that are no thread's.
    pub fn top(machine: usize) -> Self {
        Self {
            machine: machine as u32,
            id: 0,
        }
    }
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut (dyn Write + Send)) -> Self {
        Self {
            out: BufWriter::with_capacity(1 << 18, out),
            buffer: Vec::new(),
            tracks: HashMap::default(),
            failure: None,
            stop: Default::default(),
            written: Written::default(),
            too_early: 0,
        }
    }

    pub fn finish(mut self) -> io::Result<Written> {
        self.failure.map_or_else(|| self.out.flush(), Err)?;
        if self.too_early > 0 {
            let events = count(self.too_early, "event");
            self.written.notes.push(format!("left out {events} before the time 0, which Perfetto cannot hold; --shift moves a trace"));
        }
        Ok(self.written)
    }

    pub(crate) fn packet(&mut self, machine: u32, packet: Packet) {
        if self.failure.is_none() {
            self.buffer.clear();
            // A trace is a message that repeats its first field.
            prost::encoding::message::encode(
                1,
                &Packet {
                    machine,
                    sequence: machine + 1,
                    ..packet
                },
                &mut self.buffer,
            );
            self.failure = self.out.write_all(&self.buffer).err();
            self.stop.store(self.failure.is_some(), Ordering::Relaxed);
        }
    }

    fn time(&mut self, time: i64) -> Option<u64> {
        let time = u64::try_from(time).ok();
        *(if time.is_some() {
            &mut self.written.events
        } else {
            &mut self.too_early
        }) += 1;
        time
    }

    pub(crate) fn kernel_event(&mut self, machine: usize, cpu: u32, time: i64, event: KernelEvent) {
        if let Some(time) = self.time(time) {
            let bundle = Some(Bundle {
                cpu,
                event: Some(KernelEvent { time, ..event }),
            });
            self.packet(
                machine as u32,
                Packet {
                    bundle,
                    ..Packet::default()
                },
            );
        }
    }

    pub(crate) fn event(&mut self, track: Track, time: i64, event: TrackEvent) {
        if let time @ Some(_) = self.time(time) {
            let event = Some(TrackEvent {
                track: track.id,
                ..event
            });
            self.packet(
                track.machine,
                Packet {
                    time,
                    event,
                    ..Packet::default()
                },
            );
        }
    }

    pub(crate) fn mark(
        &mut self,
        track: Track,
        time: i64,
        kind: i32,
        name: &str,
        arguments: Vec<Argument>,
    ) {
        self.event(
            track,
            time,
            TrackEvent {
                kind,
                name: name.into(),
                arguments,
                ..TrackEvent::default()
            },
        );
    }

    /// With no duration, only its beginning is marked.
    pub(crate) fn slice(
        &mut self,
        track: Track,
        (begin, duration): (i64, Option<u64>),
        name: &str,
        arguments: Vec<Argument>,
    ) {
        self.mark(
            track,
            begin,
            if duration.is_some() {
                SLICE_BEGIN
            } else {
                INSTANT
            },
            name,
            arguments,
        );
        if let Some(duration) = duration.filter(|_| begin >= 0) {
            self.mark(
                track,
                begin.saturating_add_unsigned(duration),
                SLICE_END,
                "",
                Vec::new(),
            );
        }
    }

    fn declare(
        &mut self,
        parent: Track,
        name: &str,
        lane: i64,
        describe: impl FnOnce() -> TrackDescriptor,
    ) -> Track {
        let (machine, new) = (parent.machine, self.tracks.len() as u64 + 1);
        let id = *self
            .tracks
            .entry((machine, parent.id, name.into(), lane))
            .or_insert(new);
        if id == new {
            let track = TrackDescriptor {
                id,
                parent: parent.id,
                name: name.into(),
                ..describe()
            };
            self.packet(
                machine,
                Packet {
                    track: Some(track),
                    ..Packet::default()
                },
            );
        }
        Track { machine, id }
    }

    /// Perfetto draws the lanes of one name as one track. The slices of a lane must not overlap.
    pub(crate) fn lane(&mut self, parent: Track, name: &str, lane: usize) -> Track {
        self.declare(parent, name, lane as i64, TrackDescriptor::default)
    }

    pub(crate) fn counter(&mut self, machine: usize, name: &str) -> Track {
        self.declare(Track::top(machine), name, 0, || TrackDescriptor {
            counter: Some(()),
            ..Default::default()
        })
    }

    /// One whose process is not known stands for its own.
    pub(crate) fn thread(
        &mut self,
        machine: usize,
        tid: i64,
        pid: Option<i64>,
        name: &str,
    ) -> Track {
        let (top, own, pid) = (Track::top(machine), tid as i32, pid.unwrap_or(tid) as i32);
        if own == pid {
            let process = || {
                Some(Process {
                    pid,
                    name: name.into(),
                })
            };
            self.declare(top, "", -1 - i64::from(pid as u32), || TrackDescriptor {
                process: process(),
                ..Default::default()
            });
        }
        let thread = || {
            Some(Thread {
                pid,
                tid: own,
                name: name.into(),
            })
        };
        self.declare(top, "", i64::from(own as u32), || TrackDescriptor {
            thread: thread(),
            ..Default::default()
        })
    }
}
