//! A live source: its flags, and what a user is told while it is followed.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use sillage_capture::Source;
use sillage_live::{Address, Ending, Live, Retention, Settings, Spool};
use sillage_model::pipeline::Batches;
use sillage_model::units::parse_duration;
use sillage_model::words::count;
use sillage_model::{Batch, Merge, Notice, ReadAhead, Recording, Severity};
use sillage_open::Options;
use sillage_system::{Assumptions, Map, System};

use crate::cleanup;
use crate::input::Input;
use crate::report::{self, Failure, Status};

const DEFAULT_BAUD: u32 = 115_200;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const DEFAULT_SPOOL_BYTES: u64 = 1 << 30;

/// Notices that are remembered, so that each is said once.
const MOST_REMEMBERED: usize = 10_000;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Live sources")]
pub struct LiveArgs {
    /// How long an event waits for a silent CPU. One that comes later than that is marked.
    /// [default: 2s, or three ticks of an LTTng session's timer]
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    hold: Option<Duration>,
    /// Begin an LTTng session with what the relay has stored of it, not with what is new.
    #[arg(long)]
    pub from_start: bool,
    /// Stop after this long, such as 30s or 5min.
    #[arg(long, value_parser = parse_time)]
    pub duration: Option<Duration>,
    /// Stop when the source, having sent something, is silent for this long.
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    pub idle: Option<Duration>,
    /// A serial device's speed, with 8 data bits, no parity and no flow control. [default: 115200]
    #[arg(long, value_name = "RATE", value_parser = clap::value_parser!(u32).range(1..))]
    baud: Option<u32>,
    /// How long to wait for a TCP connection. [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    connect_timeout: Option<Duration>,
}

pub fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let nanoseconds = parse_duration(text.trim()).and_then(|time| u64::try_from(time).ok());
    let time = nanoseconds
        .filter(|&time| time > 0)
        .map(Duration::from_nanos);
    time.ok_or("expected a duration above zero with its unit, such as 500ms, 30s or 5min")
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let size = sillage_model::units::parse_size(text).filter(|&size| size > 0);
    size.ok_or("expected a size above zero, such as 4096, 64K or 100M")
}

impl LiveArgs {
    pub fn baud(&self) -> u32 {
        self.baud.unwrap_or(DEFAULT_BAUD)
    }

    pub fn connect_timeout(&self) -> Duration {
        self.connect_timeout.unwrap_or(DEFAULT_CONNECT_TIMEOUT)
    }

    /// `None` if `paths` are finished traces.
    pub fn address(&self, paths: &[PathBuf], follows: bool) -> Result<Option<Address>, Failure> {
        let usage = |message: &str| Err(Failure::Usage(message.into()));
        let address = match paths {
            [path] if follows || Address::is_always_live(path) => {
                Address::parse(path).map_err(Failure::Usage)?
            }
            _ if follows => return usage("one source is followed at a time"),
            _ if *self != Self::default() => {
                return usage("the flags for live sources need --follow");
            }
            _ => return Ok(None),
        };
        match self.baud.is_some() && !matches!(address, Address::Link(Source::Serial(_))) {
            true => usage("--baud is for a serial device"),
            false => Ok(Some(address)),
        }
    }

    pub fn settings(
        &self,
        open: Options,
        map: Option<Map>,
        retention: Option<Retention>,
    ) -> Settings {
        Settings {
            hold: self.hold,
            open,
            map,
            baud: self.baud(),
            connect_timeout: self.connect_timeout(),
            from_start: self.from_start,
            retention,
            duration: self.duration,
            idle: self.idle,
            stop: cleanup::stop_flag(),
        }
    }
}

/// What makes a system of a recording.
pub struct Meanings {
    assumptions: Assumptions,
    map: Option<Map>,
}

impl Meanings {
    pub fn system(&self, recording: Recording) -> Result<System, String> {
        System::of_placed(recording, &self.assumptions, self.map.as_ref())
    }
}

pub struct Following {
    pub live: Live,
    pub meanings: Arc<Meanings>,
    /// The last error, if any.
    pub trouble: Option<String>,
    address: Address,
    /// With metadata of the user's, all classes are known from the start, and a map can be checked.
    checks_map: bool,
    said: HashSet<String>,
    has_told_of_late: bool,
}

impl Following {
    pub fn open(
        address: Address,
        args: &LiveArgs,
        input: &Input,
        side_band: sillage_open::SideBand,
        retention: Option<Retention>,
    ) -> Result<Self, Failure> {
        input.add_entries();
        let (options, assumptions) = (
            input.options(false, side_band),
            input.platform.assumptions(),
        );
        options
            .sources
            .check()
            .map_err(|it| Failure::Unreadable(vec![*it]))?;
        if !options.shifts.is_empty() {
            return Err(Failure::Usage("--shift is for finished traces".into()));
        }
        assumptions
            .apply(&mut Default::default())
            .map_err(Failure::Usage)?;
        let settings = args.settings(options, input.load_map()?, retention);
        Self::with(address, settings, assumptions).map_err(Failure::Unreadable)
    }

    pub fn with(
        address: Address,
        settings: Settings,
        assumptions: Assumptions,
    ) -> Result<Self, Vec<Notice>> {
        Ok(Self {
            meanings: Arc::new(Meanings {
                assumptions,
                map: settings.map.clone(),
            }),
            checks_map: settings.open.metadata.is_some(),
            live: Live::open(&address, settings)?,
            trouble: None,
            address,
            said: HashSet::new(),
            has_told_of_late: false,
        })
    }

    pub fn spool(&self) -> &Spool {
        self.live.spool()
    }

    /// Says `message` unless it has been said.
    pub fn warn_once(&mut self, message: String) {
        if self.said.insert(message.clone()) {
            report::say(Severity::Warning, &message);
        }
    }

    fn tell(&mut self) {
        let mut notices = std::mem::take(&mut self.live.notices);
        if self.said.len() > MOST_REMEMBERED {
            self.said.clear();
        }
        // Metadata is read anew whenever it grows, and each process may have its own.
        let key = |it: &Notice| {
            if it.severity == Severity::Departure {
                it.code.into()
            } else {
                it.to_string()
            }
        };
        notices.retain(|it| self.said.insert(key(it)));
        report::show_briefly(&notices);
        let errors = notices.iter().filter(|it| it.severity == Severity::Error);
        self.trouble = errors
            .map(Notice::to_string)
            .next_back()
            .or(self.trouble.take());
        if self.live.figures.late_events > 0 && !std::mem::replace(&mut self.has_told_of_late, true)
        {
            let message = format!(
                "{}: events came after later ones had been given, and are marked as late; a stream is waited for {:?}, and --hold sets that",
                self.address,
                self.live.hold()
            );
            report::say(Severity::Warning, &message);
        }
    }

    /// Waits for the next epoch, calling `meanwhile` now and then. `None` at the source's end.
    pub fn next_system(
        &mut self,
        mut meanwhile: impl FnMut(&Self),
    ) -> Result<Option<System>, Failure> {
        let recording = loop {
            match self.live.next_epoch() {
                Some(recording) => break recording,
                None if self.live.ending.is_some() => return Ok(None),
                None => _ = self.fill(&mut Batch::default()),
            }
            meanwhile(self);
        };
        if let Some(map) = self
            .meanings
            .map
            .as_ref()
            .filter(|_| std::mem::take(&mut self.checks_map))
        {
            let mistakes = map.check(&recording);
            if mistakes.iter().any(|it| it.severity == Severity::Error) {
                return Err(Failure::Unreadable(mistakes));
            }
            self.live.notices.extend(mistakes);
        }
        self.meanings
            .system(recording)
            .map(Some)
            .map_err(Failure::Usage)
    }

    /// Why it has ended, if it has.
    pub fn ending(&self) -> Option<String> {
        Some(match self.live.ending? {
            Ending::Closed => "the source closed".into(),
            Ending::Stopped => "stopped on request".into(),
            Ending::Duration => "--duration was reached".into(),
            Ending::Idle => "the source fell silent".into(),
            Ending::Broken | Ending::Unwritable => self.trouble.clone().unwrap_or_default(),
        })
    }

    /// Tells what is left to say.
    pub fn conclude(&mut self) -> Status {
        self.tell();
        let figures = self.live.figures;
        if figures.late_events > 0 {
            let message = format!(
                "{} of {} came late",
                count(figures.late_events, "event"),
                figures.events
            );
            report::say(Severity::Warning, &message);
        }
        match (figures.events, &self.trouble, self.ending()) {
            _ if self.live.ending == Some(Ending::Unwritable) => Status::Failed,
            (0, Some(_), _) => Status::Failed,
            (0, None, Some(why)) => {
                report::say(
                    Severity::Note,
                    &format!("{}: no event came: {why}", self.address),
                );
                Status::Done
            }
            (_, trouble, _) => Status::damaged_if(trouble.is_some()),
        }
    }
}

/// One epoch's batches, of which some are empty.
impl Batches for Following {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        let has_more = self.live.fill(batch);
        self.tell();
        has_more
    }

    fn read_ahead(&self) -> ReadAhead {
        Merge::new(Vec::new(), None).read_ahead()
    }
}

/// An epoch's batches, each passed through a function that may end them.
pub struct Steered<'a, F>(pub &'a mut Following, pub F);

impl<F: FnMut(&mut Batch) -> bool + Send> Batches for Steered<'_, F> {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        self.0.fill(batch) && (self.1)(batch)
    }

    fn read_ahead(&self) -> ReadAhead {
        self.0.read_ahead()
    }
}
