//! One stream of bytes: TCP, a serial device, standard input, or a file that grows.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use sillage_capture::{Link, Pump, is_silence};
use sillage_ctf::live::SoleFile;
use sillage_ctf::{Folder, Location, MetadataFile};
use sillage_ftrace::text::LiveText;
use sillage_model::{LiveDecoder, Notice, Severity, Urgency};
use sillage_open::{Format, Options};
use sillage_perf::LivePipe;
use sillage_rtems::LiveRecords;

use super::{Compiler, Feed};
use crate::intake::Intake;
use crate::order::Gate;
use crate::{Address, Failure, Settings, failure};

/// The format must show within so many bytes.
const START_BYTES: usize = 64 << 10;

pub struct Bytes {
    shown: PathBuf,
    pump: Pump,
    buffer: Vec<u8>,
    options: Options,
    decoder: Option<Box<dyn LiveDecoder>>,
    /// What came before the format was known.
    start: Vec<u8>,
    trace: Option<usize>,
    gate: Gate,
    /// When the first of the bytes came that have given nothing yet.
    waiting_since: Option<Duration>,
    is_paused: bool,
    has_wondered: bool,
}

impl Bytes {
    pub fn open(
        address: &Address,
        settings: &Settings,
        intake: &mut Intake,
    ) -> Result<Self, Failure> {
        let shown = PathBuf::from(address.to_string());
        let unreadable =
            |cause| failure("unreadable", &shown, format!("cannot open this: {cause}"));
        let mut metadata = settings.open.metadata.as_deref().map(Location::new);
        if let (Address::File(path), None) = (address, &metadata) {
            let beside = path
                .parent()
                .map(|it| Location::new(std::path::Path::new(".").join(it)).entries());
            let beside = beside.and_then(Result::ok).unwrap_or_default();
            metadata = Folder::metadata_among(&beside).first().copied().cloned();
        }
        // A target may send its first bytes only once, so all that can fail comes before the link.
        let decoder = metadata.map(|metadata| {
            let file = MetadataFile::read(&metadata)?;
            let compiled =
                Compiler::new(settings).compile(&file, (&shown, ""), &mut intake.notices);
            let unusable = || {
                failure(
                    "no-metadata",
                    &metadata.shown,
                    "this metadata cannot be used",
                )
            };
            Ok::<_, Failure>(
                Box::new(SoleFile::new(compiled.ok_or_else(unusable)?, shown.clone())) as _,
            )
        });
        let decoder = decoder.transpose()?;
        let pump = match address {
            Address::Link(source) => {
                let link = Link::open(source, settings.baud, settings.connect_timeout)
                    .map_err(crate::unreachable)?;
                Pump::start(|| Ok(link), false)
            }
            Address::File(path) => {
                let (may_grow, path) =
                    (path.metadata().map_err(unreadable)?.is_file(), path.clone());
                Pump::start(
                    move || {
                        Ok(Shrinkable {
                            file: File::open(&path)?,
                            path,
                            read: 0,
                        })
                    },
                    may_grow,
                )
            }
            _ => Pump::start(|| Ok(io::stdin()), false),
        };
        Ok(Self {
            pump: pump.map_err(unreadable)?,
            shown,
            buffer: vec![0; 256 << 10],
            options: settings.open.clone(),
            decoder,
            start: Vec::new(),
            trace: None,
            gate: intake.order.open_gate(),
            waiting_since: None,
            is_paused: false,
            has_wondered: false,
        })
    }

    /// `None` if more bytes may tell.
    fn detect(
        &self,
        urgency: Urgency,
        intake: &mut Intake,
    ) -> Result<Option<Box<dyn LiveDecoder>>, Failure> {
        let (start, shown) = (&self.start[..], self.shown.clone());
        let found = || match () {
            () if LivePipe::holds(start) => Some(Format::Perf),
            () if LiveRecords::find(start).is_some() => Some(Format::Rtems),
            () => LiveText::holds(start).then_some(Format::FtraceText),
        };
        let is_ctf = matches!(
            start,
            [0xc1, 0x1f, 0xfc, 0xc1, ..] | [0xc1, 0xfc, 0x1f, 0xc1, ..]
        );
        let (message, help) = match self
            .options
            .format
            .or_else(found)
            .or(is_ctf.then_some(Format::Ctf))
        {
            Some(Format::Perf) => {
                let mut options = sillage_open::supplements(
                    &Location::new(""),
                    &self.options,
                    &mut intake.notices,
                );
                options.sources.beside = None;
                return Ok(Some(Box::new(LivePipe::new(
                    shown,
                    options,
                    self.options.side_band,
                ))));
            }
            Some(Format::Rtems) => return Ok(Some(Box::new(LiveRecords::new(shown)))),
            Some(Format::FtraceText) => return Ok(Some(Box::new(LiveText::new(shown)?))),
            Some(Format::Ctf) => (
                "this is a CTF stream, whose metadata does not come with it".into(),
                "name it with --metadata FILE",
            ),
            Some(other) => (format!("{} cannot be followed", other.name()), SAVE_IT),
            None if LiveRecords::is_log(start) => {
                ("a dump in a console log cannot be followed".into(), SAVE_IT)
            }
            None if start.is_empty() || urgency < Urgency::Stop && start.len() < START_BYTES => {
                return Ok(None);
            }
            None => (unknown(start), UNKNOWN_HELP),
        };
        Err(Box::new(
            failure("no-trace", shown, message).with_help(help),
        ))
    }

    fn decode(
        &mut self,
        count: usize,
        urgency: Urgency,
        intake: &mut Intake,
    ) -> Result<(), Failure> {
        let mut harvest = match &mut self.decoder {
            Some(decoder) => decoder.feed(&self.buffer[..count], urgency)?,
            None => {
                self.start.extend(&self.buffer[..count]);
                let Some(decoder) = self.detect(urgency, intake)? else {
                    // A board may say hello long before it sends its records.
                    if urgency == Urgency::Overdue
                        && !std::mem::replace(&mut self.has_wondered, true)
                    {
                        let notice = failure(
                            "no-trace",
                            &self.shown,
                            format!("so far, {}", unknown(&self.start)),
                        );
                        let notice = notice.with_help(UNKNOWN_HELP);
                        intake.notices.push(Notice {
                            severity: Severity::Warning,
                            ..notice
                        });
                    }
                    return Ok(());
                };
                self.decoder
                    .insert(decoder)
                    .feed(&std::mem::take(&mut self.start), urgency)?
            }
        };
        if harvest.runs.iter().any(|run| !run.chunks.is_empty()) {
            self.waiting_since = self.waiting_since.map(|_| intake.order.now);
        }
        while harvest.has_more
            && let Some(decoder) = &mut self.decoder
        {
            let next = decoder.feed(&[], urgency)?;
            intake.add(
                &mut self.trace,
                (self.gate, true),
                std::mem::replace(&mut harvest, next),
            )?;
        }
        intake.add(&mut self.trace, (self.gate, true), harvest)
    }
}

/// A file that fails to be read once it is shorter than what has been read of it.
struct Shrinkable {
    file: File,
    path: PathBuf,
    read: u64,
}

impl Read for Shrinkable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.read += count as u64;
        match count == 0
            && self
                .path
                .metadata()
                .is_ok_and(|it| it.is_file() && it.len() < self.read)
        {
            true => Err(io::Error::other(
                "the file was cut or replaced; follow it again",
            )),
            false => Ok(count),
        }
    }
}

const SAVE_IT: &str = "save it with `sillage capture`, and open the file";
const UNKNOWN_HELP: &str =
    "for a bare CTF stream, such as Zephyr's, name its metadata with --metadata FILE";

fn unknown(start: &[u8]) -> String {
    format!(
        "this is no output of `perf record -o -`, no ftrace text and no RTEMS records: it starts with \"{}\"",
        start[..start.len().min(32)].escape_ascii()
    )
}

impl Feed for Bytes {
    fn poll(&mut self, intake: &mut Intake) -> Result<bool, Failure> {
        let count = match self.pump.read(&mut self.buffer) {
            Ok(0) => return Ok(false),
            Ok(count) => count,
            Err(cause) if is_silence(&cause) => 0,
            Err(cause) => {
                return Err(failure(
                    "link-dropped",
                    &self.shown,
                    format!("cannot read on: {cause}"),
                )
                .at(intake.bytes)
                .into());
            }
        };
        intake.bytes += count as u64;
        let (now, hold) = (intake.order.now, intake.order.hold);
        let was_paused = std::mem::replace(&mut self.is_paused, count == 0);
        let is_overdue = self
            .waiting_since
            .take_if(|since| now - *since >= hold)
            .is_some();
        if count > 0 {
            self.waiting_since.get_or_insert(now);
        }
        match () {
            () if is_overdue => self.decode(count, Urgency::Overdue, intake)?,
            () if count > 0 => self.decode(count, Urgency::None, intake)?,
            () if !was_paused => self.decode(0, Urgency::Pause, intake)?,
            () => intake.order.reach(self.gate, None),
        }
        Ok(true)
    }

    fn finish(&mut self, intake: &mut Intake, urgency: Urgency) -> Result<(), Failure> {
        self.decode(0, urgency, intake)
    }
}
