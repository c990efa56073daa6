//! An LTTng live session, decoded.

use std::collections::HashMap;
use std::path::PathBuf;

use sillage_ctf::live::{LiveTrace, StreamId};
use sillage_ctf::{Location, MetadataFile};
use sillage_model::{Harvest, Notice, Severity, Urgency};

use super::{Compiler, Feed};
use crate::intake::Intake;
use crate::order::Gate;
use crate::relay::{Client, Receiver, Url};
use crate::{Failure, Settings, failure};

pub struct Lttng {
    client: Client,
    session: Session,
}

struct Session {
    shown: PathBuf,
    compiler: Compiler,
    traces: HashMap<u64, Trace>,
    streams: HashMap<u64, Stream>,
}

#[derive(Default)]
struct Trace {
    decoder: Option<LiveTrace>,
    number: Option<usize>,
    /// Why its latest metadata could not be used, which matters only if a packet needs that.
    trouble: Vec<Notice>,
    has_told: bool,
}

struct Stream {
    trace: u64,
    shown: PathBuf,
    gate: Gate,
    /// As its last packet named it.
    id: Option<StreamId>,
}

struct Decoding<'a>(&'a mut Session, &'a mut Intake);

impl Lttng {
    pub fn open(url: &Url, settings: &Settings, intake: &mut Intake) -> Result<Self, Failure> {
        let client = Client::attach(
            url,
            settings.from_start,
            settings.connect_timeout,
            settings.stop,
        )?;
        // A stream with nothing to send says so at each tick of the timer.
        intake.order.hold = intake.order.hold.max(3 * client.live_timer);
        let (shown, compiler) = (url.to_string().into(), Compiler::new(settings));
        Ok(Self {
            client,
            session: Session {
                shown,
                compiler,
                traces: HashMap::new(),
                streams: HashMap::new(),
            },
        })
    }
}

impl Feed for Lttng {
    fn poll(&mut self, intake: &mut Intake) -> Result<bool, Failure> {
        self.client.poll(&mut Decoding(&mut self.session, intake))
    }

    fn finish(&mut self, _: &mut Intake, _: Urgency) -> Result<(), Failure> {
        Ok(())
    }
}

impl Session {
    fn place_of(&self, path: &str) -> PathBuf {
        self.shown.join(path.trim_start_matches('/'))
    }
}

impl Receiver for Decoding<'_> {
    fn stream(
        &mut self,
        stream: u64,
        trace: u64,
        path: &str,
        channel: &str,
    ) -> Result<(), Failure> {
        let (shown, gate) = (
            self.0.place_of(&format!("{path}/{channel}")),
            self.1.order.open_gate(),
        );
        if let Some(earlier) = self.0.streams.insert(
            stream,
            Stream {
                trace,
                shown,
                gate,
                id: None,
            },
        ) {
            self.1.order.close(earlier.gate);
        }
        Ok(())
    }

    fn metadata(&mut self, trace: u64, path: &str, text: &[u8], _: usize) -> Result<(), Failure> {
        let (place, mut notices) = (self.0.place_of(path), Vec::new());
        let file = MetadataFile::of(&Location::new(place.join("metadata")), text)?;
        let own = self.0.traces.entry(trace).or_default();
        if let Some((schema, declared)) =
            self.0.compiler.compile(&file, (&place, path), &mut notices)
        {
            let decoder = own
                .decoder
                .get_or_insert_with(|| LiveTrace::new(schema.clone()));
            decoder.schema = schema;
            self.1.declare(&mut own.number, declared);
        }
        // A reply may end in the middle of a declaration.
        match notices.iter().any(|it| it.severity == Severity::Error) {
            true => own.trouble = notices,
            false => {
                own.trouble.clear();
                self.1.notices.extend(notices);
            }
        }
        Ok(())
    }

    fn packet(&mut self, number: u64, offset: u64, bytes: Vec<u8>) -> Result<(), Failure> {
        let (Some(stream), intake) = (self.0.streams.get_mut(&number), &mut *self.1) else {
            return Ok(());
        };
        let (trace, mut harvest) = (
            self.0.traces.entry(stream.trace).or_default(),
            Harvest::default(),
        );
        intake.bytes += bytes.len() as u64;
        if bytes.is_empty() {
            harvest.notices.push(
                failure(
                    "no-packet",
                    &stream.shown,
                    "the relay could not give this packet",
                )
                .at(offset),
            );
        } else if let Some(decoder) = &mut trace.decoder {
            let decoded = decoder.decode(bytes, (&stream.shown, offset), number);
            if decoded.is_damaged() {
                harvest.notices.append(&mut trace.trouble);
            }
            let (runs, holes) = decoder.accept(decoded);
            harvest.notices.extend(
                holes
                    .into_iter()
                    .map(|it| failure("no-packet", it.path, it.kind.to_string()).at(it.offset)),
            );
            stream.id = runs.last().map(|run| (run.class_id, run.id)).or(stream.id);
            (harvest.reached, harvest.runs) = (runs.iter().filter_map(|run| run.end).max(), runs);
        } else if !std::mem::replace(&mut trace.has_told, true) {
            harvest.notices.append(&mut trace.trouble);
            harvest.notices.push(*failure(
                "no-metadata",
                &stream.shown,
                "its trace has no metadata that can be used, so its packets are passed over",
            ));
        }
        intake.add(&mut trace.number, (stream.gate, false), harvest)
    }

    fn closed(&mut self, stream: u64) {
        if let Some(stream) = self.0.streams.remove(&stream) {
            self.1.order.close(stream.gate);
        }
    }

    fn ended(&mut self, trace: u64) {
        self.0.traces.remove(&trace);
    }

    fn silent(&mut self, stream: u64, beacon: Option<(u64, u64)>) {
        let Some(stream) = self.0.streams.get(&stream) else {
            return;
        };
        let decoder = self
            .0
            .traces
            .get_mut(&stream.trace)
            .and_then(|it| it.decoder.as_mut());
        let time = decoder.zip(beacon).and_then(|(decoder, (class, cycles))| {
            stream.id.inspect(|&id| decoder.note_silence(id, cycles));
            decoder.schema.time_of(class, cycles)
        });
        self.1.order.reach(stream.gate, time);
    }

    fn wants(&self, stream: u64) -> bool {
        self.0
            .streams
            .get(&stream)
            .is_none_or(|it| self.1.order.wants(it.gate))
    }
}
