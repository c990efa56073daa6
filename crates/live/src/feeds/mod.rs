//! The kinds of source.

mod bytes;
mod folder;
mod lttng;
mod tail;

use std::path::Path;

use sillage_ctf::live::Schema;
use sillage_ctf::{Folder, Location, MetadataFile};
use sillage_model::{Declarations, Notice, Severity, Urgency};

use crate::intake::Intake;
use crate::{Address, Failure, Settings};

/// The code of the failure that a request to stop causes.
pub const INTERRUPTED: &str = "interrupted";

pub trait Feed: Send {
    /// Takes what has come, or waits a moment. Returns false once the source has closed.
    fn poll(&mut self, intake: &mut Intake) -> Result<bool, Failure>;

    /// Gives what it was holding back.
    fn finish(&mut self, intake: &mut Intake, urgency: Urgency) -> Result<(), Failure>;
}

pub fn open(
    address: &Address,
    settings: &Settings,
    intake: &mut Intake,
) -> Result<Box<dyn Feed>, Failure> {
    let (sources, is_ctf) = (
        &settings.open.sources,
        matches!(address, Address::Relay(_) | Address::Folder(_)),
    );
    if (is_ctf || settings.open.metadata.is_some())
        && (!sources.elf.is_empty() || sources.symfs.is_some() || sources.kallsyms.is_some())
    {
        let message = "addresses in CTF get their names only once the trace is saved, so the flags for symbols do nothing here";
        intake.notices.push(Notice::new(
            Severity::Warning,
            "no-symbols",
            address.to_string(),
            message,
        ));
    }
    intake.order.is_heeded = is_ctf;
    Ok(match address {
        Address::Relay(url) => Box::new(lttng::Lttng::open(url, settings, intake)?),
        Address::Folder(path) => Box::new(folder::Growing::open(path, settings, intake)?),
        _ => Box::new(bytes::Bytes::open(address, settings, intake)?),
    })
}

/// How CTF metadata is compiled.
#[derive(Clone, Copy)]
struct Compiler {
    options: sillage_ctf::Options,
    shift_ns: i128,
}

impl Compiler {
    fn new(settings: &Settings) -> Self {
        Self {
            options: settings.open.ctf,
            shift_ns: settings.open.shifts.iter().map(|it| it.1).sum(),
        }
    }

    /// The trace is shown as `place`, which is at `relative` below what the user named.
    fn compile(
        self,
        metadata: &MetadataFile,
        (place, relative): (&Path, &str),
        notices: &mut Vec<Notice>,
    ) -> Option<(Schema, Declarations)> {
        let folder = Folder {
            relative: relative.into(),
            shift_ns: self.shift_ns,
            ..Folder::new(
                Location::new(place),
                Location::new(place.join("metadata")),
                &[],
            )
        };
        Schema::parse(metadata, &folder, self.options, notices)
    }
}
