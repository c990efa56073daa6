//! A link's or standard input's bytes, saved unchanged.

use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::Path;

use sillage_capture::{End, Error, Limits, Link, Output, Pump, Received, Source, receive};
use sillage_live::Address;
use sillage_model::{Severity, words};

use super::{Capture, fail, suggest_info, tell};
use crate::lines::Flushing;
use crate::progress::{Spinner, Tally};
use crate::report::{self, Failure, Status};
use crate::{Outcome, cleanup};

pub struct Bytes<'a> {
    pub args: &'a Capture,
    pub source: Address,
}

impl Bytes<'_> {
    pub fn run(self) -> Outcome {
        let outcome = if self.args.output != Path::new("-") {
            self.to_file()
        } else if io::stdout().is_terminal() {
            let message = "a trace is not text for a terminal; redirect it, or name a file with -o";
            return Err(Failure::Usage(message.into()));
        } else {
            let received = self.save(&mut Flushing(io::stdout()));
            received.map(|received| self.conclude(received, false))
        };
        Ok(outcome.unwrap_or_else(|Error { message, help }| fail(&message, help)))
    }

    fn to_file(&self) -> Result<Status, Error> {
        let mut output = Output::open(&self.args.output, self.args.force)?;
        cleanup::set_unfinished(output.is_new().then_some(&self.args.output));
        let received = self.save(&mut output)?;
        Ok(self.conclude(received, output.is_regular()))
    }

    fn save(&self, output: &mut impl Write) -> Result<Received, Error> {
        let baud = self.args.live.baud();
        let connecting = Spinner::start("Connecting");
        let unreadable = |cause| Error {
            message: format!("{}: cannot read this: {cause}", self.source),
            help: None,
        };
        let mut link: Box<dyn Read> = match &self.source {
            Address::Link(source) => {
                Box::new(Link::open(source, baud, self.args.live.connect_timeout())?)
            }
            _ => Box::new(Pump::start(|| Ok(io::stdin()), false).map_err(unreadable)?),
        };
        drop(connecting);
        let stop = cleanup::stop_on_signal();
        cleanup::set_unfinished(None);
        let speed = match self.source {
            Address::Link(Source::Serial(_)) => format!(" at {baud} baud"),
            _ => String::new(),
        };
        tell(&format!(
            "Capturing from {}{speed}; Ctrl-C stops.",
            self.source
        ));
        let limits = Limits {
            duration: self.args.live.duration,
            idle: self.args.live.idle,
            bytes: self.args.max_size,
            linger: self.source.linger(),
        };
        let tally = Tally::start();
        Ok(receive(&mut link, output, limits, stop, |bytes| {
            tally.set(bytes)
        }))
    }

    fn conclude(&self, Received { bytes, time, end }: Received, is_file: bool) -> Status {
        let (source, path) = (&self.source, self.args.output.display());
        let time = words::elapsed(time);
        let (status, why) = match end {
            End::Stopped => (Status::Done, "stopped on request".into()),
            End::Closed if matches!(source, Address::Link(Source::Serial(_))) => {
                (Status::Done, "the device hung up".into())
            }
            End::Closed if *source == Address::StandardInput => (Status::Done, "it ended".into()),
            End::Closed => (Status::Done, "the target closed the connection".into()),
            End::Duration => (Status::Done, "--duration was reached".into()),
            End::Idle => (Status::Done, "the target fell silent".into()),
            End::Size => (Status::Done, "--max-size was reached".into()),
            End::Dropped(cause) => (Status::Damaged, format!("the link dropped: {cause}")),
            End::WriteFailed(cause) if cause.kind() == ErrorKind::BrokenPipe => {
                return Status::Done;
            }
            End::WriteFailed(cause) => (Status::Failed, format!("cannot write: {cause}")),
        };
        let ending = match status {
            Status::Failed if bytes == 0 => return fail(&format!("{path}: {why}"), None),
            _ if bytes == 0 => {
                let message = format!("{source}: nothing was received in {time}: {why}");
                return fail(&message, Some("check that tracing is on in the target"));
            }
            Status::Done => format!(": {why}"),
            Status::Damaged | Status::Failed => {
                let place = match status {
                    Status::Failed => path.to_string(),
                    _ => source.to_string(),
                };
                report::say(Severity::Error, &format!("{place}: {why}"));
                String::new()
            }
        };
        let saved = words::count(bytes, "byte");
        tell(&format!("Saved {saved} to {path} in {time}{ending}."));
        if is_file {
            suggest_info(&self.args.output);
            tell("      (for a bare CTF stream, such as Zephyr's, add --metadata FILE)");
        }
        status
    }
}
