//! The kinds of source.

mod bytes;
mod folder;
mod lttng;

use std::path::Path;

use sillage_ctf::live::Schema;
use sillage_ctf::{Folder, Location, MetadataFile};
use sillage_model::{Declarations, Notice};

use crate::intake::Intake;
use crate::{Address, Failure, Settings};

/// The code of the failure that a request to stop causes.
pub const INTERRUPTED: &str = "interrupted";

pub trait Feed: Send {
    /// Takes what has come, or waits a moment. Returns false once the source has closed.
    fn poll(&mut self, intake: &mut Intake) -> Result<bool, Failure>;

    /// Gives what it was holding back. If it `is_cut_by_us`, an incomplete end is no damage.
    fn finish(&mut self, intake: &mut Intake, is_cut_by_us: bool) -> Result<(), Failure>;
}

pub fn open(
    address: &Address,
    settings: &Settings,
    intake: &mut Intake,
) -> Result<Box<dyn Feed>, Failure> {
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
