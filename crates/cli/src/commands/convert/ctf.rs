//! Writes a system's events as CTF, and tells how that went.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use sillage_catalog::{EventEntry, FieldEntry};
use sillage_convert::{Destination, Error, Glossary, Options, Version, Written};
use sillage_model::words::{self, count};
use sillage_model::{EventClass, Scope, Severity};
use sillage_render::Times;
use sillage_system::System;

use crate::Outcome;
use crate::progress::Progress;
use crate::report::{self, Failure, Status};

pub struct Saving<'a> {
    pub destination: Destination,
    pub shown: &'a Path,
    pub version: Version,
    /// Leave an RTOS's switches and interrupts as they are.
    pub as_recorded: bool,
    pub jobs: usize,
}

pub fn failure(error: Error, output: &Path) -> Failure {
    Failure::Usage(match error {
        Error::Refused(why) => why,
        Error::Write(cause) => format!("cannot write {}: {cause}", output.display()),
    })
}

impl<'a> Saving<'a> {
    /// For what a live source has sent.
    pub fn of_live(output: &'a Path, force: bool, jobs: usize) -> Result<Self, Failure> {
        let destination =
            Destination::new(output, force).map_err(|error| failure(error, output))?;
        Ok(Self {
            destination,
            shown: output,
            version: Version::Ctf1,
            as_recorded: false,
            jobs,
        })
    }

    pub fn write(&self, system: &Arc<System>, times: &Times) -> Outcome {
        let posing = (!self.as_recorded)
            .then(|| sillage_convert::kernel_form(system))
            .flatten();
        let posing = posing.map(|recording| System::new(recording, &Default::default()));
        let posing = posing.transpose().map_err(Failure::Usage)?;
        let converted = posing.as_ref().unwrap_or(system);
        let recording = &converted.recording;
        let progress = Mutex::new(Progress::new(recording.bytes(), true));
        let options = Options {
            version: self.version,
            jobs: self.jobs,
            glossary: &Catalogue(converted),
            progress: &|bytes| {
                let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
                progress.advance(bytes);
            },
        };

        let written = self
            .destination
            .fill(|folder| sillage_convert::write(recording, folder, &options));
        drop(progress);
        let written = written.map_err(|error| failure(error, self.shown))?;
        self.tell(&written, times);
        Ok(Status::damaged_if(written.damaged > 0))
    }

    fn tell(&self, written: &Written, times: &Times) {
        for gap in &written.damage {
            report::show(&report::notice_of(gap, times));
        }
        if written.damaged > 0 {
            let message = format!(
                "the input is damaged in {}; where that hides events, the output tells of a lost packet",
                count(written.damaged, "place")
            );
            report::say(Severity::Error, &message);
        }
        let losses = [
            (written.lost_events, "event"),
            (written.lost_packets, "packet"),
        ];
        let losses = losses.into_iter().filter(|&(lost, _)| lost > 0);
        let losses: Vec<_> = losses.map(|(lost, thing)| count(lost, thing)).collect();
        if !losses.is_empty() {
            let losses = losses.join(" and ");
            let message = format!("the tracer lost {losses}; the output says where");
            report::say(Severity::Warning, &message);
        }
        for note in &written.notes {
            report::say(Severity::Note, note);
        }
        let message = format!(
            "wrote {} in {} to {} ({}, {})",
            count(written.events, "event"),
            count(written.streams, "stream"),
            self.shown.display(),
            self.version,
            words::bytes(written.bytes)
        );
        report::say(Severity::Note, &message);
    }
}

struct Catalogue<'a>(&'a System);

impl Catalogue<'_> {
    fn entry(&self, class: &EventClass) -> Option<EventEntry> {
        self.0.platform_of(class).event(&class.name)
    }
}

impl Glossary for Catalogue<'_> {
    fn event(&self, class: &EventClass) -> Option<String> {
        self.entry(class).map(|entry| entry.summary().into())
    }

    fn field(&self, class: &EventClass, scope: Scope, path: &str) -> Option<String> {
        let entry: FieldEntry = match scope {
            Scope::Payload => self
                .entry(class)?
                .field_on(self.0.platform_of(class), path)?,
            _ => self.0.platform_of(class).context_field(path)?,
        };
        let unit = entry.unit().map(|unit| format!(" Unit: {unit}."));
        Some(format!("{}{}", entry.meaning(), unit.unwrap_or_default()))
    }
}
