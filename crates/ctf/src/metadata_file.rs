//! From a metadata file to its trace class, with its mistakes as notices.

use std::fs::File;
use std::io::Read;

use sillage_model::{Excerpt, Notice, Place, Severity};

use crate::Location;
use crate::metadata::container::{self, Unwrapped};
use crate::metadata::{self, Parsed, TraceClass, json, limits, tsdl};

pub struct MetadataFile {
    location: Location,
    content: Unwrapped,
    has_mark: bool,
}

fn check_size(location: &Location, bytes: u64) -> Result<(), Box<Notice>> {
    if bytes <= limits::METADATA_BYTES {
        return Ok(());
    }
    let message = format!(
        "the metadata is above the limit of {} MiB",
        limits::METADATA_BYTES >> 20
    );
    Err(Box::new(Notice::new(
        Severity::Error,
        "metadata-too-large",
        &location.shown,
        message,
    )))
}

impl MetadataFile {
    pub fn read(location: &Location) -> Result<Self, Box<Notice>> {
        // A pipe tells no size, and is measured as it is read.
        let size = std::fs::metadata(&location.path).map_or(0, |found| found.len());
        check_size(location, size)?;
        let mut bytes = Vec::new();
        let read = File::open(&location.path).and_then(|file| {
            file.take(limits::METADATA_BYTES + 1)
                .read_to_end(&mut bytes)
        });
        let unreadable = |cause| {
            let message = format!("cannot read the metadata: {cause}");
            Notice::new(Severity::Error, "unreadable", &location.shown, message)
        };
        read.map_err(unreadable)?;
        Self::of(location, &bytes)
    }

    pub fn of(location: &Location, bytes: &[u8]) -> Result<Self, Box<Notice>> {
        check_size(location, bytes.len() as u64)?;
        Ok(Self {
            location: location.clone(),
            content: container::unwrap(bytes),
            has_mark: encoding_rs::Encoding::for_bom(bytes).is_some(),
        })
    }

    pub fn text(&self) -> &str {
        &self.content.text
    }

    pub fn is_tsdl(&self) -> bool {
        !is_json(self.text())
    }

    pub fn is_packetized(&self) -> bool {
        self.content.packetized
    }

    /// Whether the file starts with a byte order mark, which its text leaves out.
    pub fn has_mark(&self) -> bool {
        self.has_mark
    }

    /// What is wrong with the packets that the text came in.
    pub fn container_notices(&self) -> impl Iterator<Item = Notice> {
        self.content.problems.iter().map(|problem| {
            let severity = severity_of(problem.severity);
            Notice::new(
                severity,
                "metadata-packet",
                &self.location.shown,
                &problem.message,
            )
            .at(problem.offset)
        })
    }

    /// Reads `text` as if it had come in this file, for trying changes to it.
    pub fn parse_text(&self, text: &str) -> Parsed {
        let Unwrapped {
            byte_order, uuid, ..
        } = self.content;
        match byte_order {
            _ if is_json(text) => json::parse(text),
            Some(_) => tsdl::parse_packetized(text, byte_order, uuid),
            None => tsdl::parse(text),
        }
    }

    pub fn parse(&self, notices: &mut Vec<Notice>) -> Option<TraceClass> {
        let text = self.text();
        let parsed = self.parse_text(text);
        notices.extend(self.container_notices());
        notices.extend(parsed.diagnostics.into_iter().map(|diagnostic| Notice {
            severity: severity_of(diagnostic.severity),
            code: diagnostic.code,
            path: self.location.shown.clone(),
            place: Place::Text(Excerpt::new(text, diagnostic.span)),
            message: diagnostic.message,
            help: diagnostic.help,
        }));
        parsed.trace
    }
}

fn severity_of(severity: metadata::Severity) -> Severity {
    match severity {
        metadata::Severity::Note => Severity::Note,
        metadata::Severity::Departure => Severity::Departure,
        metadata::Severity::Error => Severity::Error,
    }
}

/// TSDL has no use for a record separator, and never starts with a brace.
fn is_json(text: &str) -> bool {
    let head = &text.as_bytes()[..text.len().min(4096)];
    head.contains(&0x1e) || text.trim_start().starts_with(['{', '['])
}

/// `start` is the first few kilobytes of a file.
pub(crate) fn looks_like_metadata(start: &[u8]) -> bool {
    let Unwrapped {
        text, packetized, ..
    } = container::unwrap(start);
    let text = text.to_ascii_lowercase();
    let signs = ["ctf 1.", "typealias", "byte_order", "\"preamble\""];
    packetized || signs.iter().any(|sign| text.contains(sign))
}
