//! Private to Sillage: finds the mistakes in CTF metadata.
//!
//! `review` gathers the reader's own diagnostics and the `advice`, which works on an `outline` of
//! either language. `probe` then decodes the data, and tries changes to the metadata where that
//! goes astray. [`codes`] explains each kind of finding.

mod advice;
pub mod codes;
mod finding;
pub mod limits;
mod outline;
mod probe;
mod review;
mod streams;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashSet;

use sillage_ctf::{Folder, MetadataFile};
use sillage_model::{Excerpt, Notice, Place, Severity};

use finding::{Finding, span_of};
use review::Source;

pub struct Report {
    /// Errors, warnings and notes, in the order of the metadata. Each has a help.
    pub notices: Vec<Notice>,
    pub data: Data,
}

/// How far the data was compared with the metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// There is none.
    Absent,
    /// The metadata has errors that leave its layout unknown.
    Skipped,
    Decoded {
        /// With the changes that the findings ask for.
        events: u64,
        bytes: u64,
        /// Beyond [`limits::DATA_BYTES`].
        unread_bytes: u64,
    },
}

/// Lints a folder's metadata, against its files if it has any. Fails if that cannot be read.
pub fn lint(folder: &Folder) -> Result<Report, Box<Notice>> {
    let file = MetadataFile::read(&folder.metadata)?;
    let text = with_line_feeds(file.text());
    let source = Source {
        text: &text,
        is_json: !file.is_tsdl(),
        parse: &|text| file.parse_text(text),
    };
    let mut notices: Vec<_> = file.container_notices().collect();
    let mut review = review::review(&source);
    let data = match review.class.take() {
        _ if folder.files.is_empty() => Data::Absent,
        None => Data::Skipped,
        Some(class) => {
            let streams = streams::load(folder, &mut notices);
            probe::compare(&source, class, &streams, &mut review)
        }
    };
    if (review.findings.iter()).all(|each| each.code != "missing-signature") {
        review.findings.extend(late_signature(&file));
    }
    notices.extend(gravest(review.findings).into_iter().map(|finding| Notice {
        severity: finding.severity,
        code: finding.code,
        path: folder.metadata.shown.clone(),
        place: Place::Text(Excerpt::new(&text, finding.span.range())),
        message: finding.message,
        help: finding.help,
    }));
    for notice in &mut notices {
        if notice.severity == Severity::Departure {
            notice.severity = Severity::Warning;
        }
        let fix = || Some(codes::find(notice.code)?.fix.to_owned());
        notice.help = notice.help.take().or_else(fix);
    }
    Ok(Report { notices, data })
}

/// Sillage finds the signature in any of the first comments, and Babeltrace only at the first byte.
fn late_signature(file: &MetadataFile) -> Option<Finding> {
    if !file.is_tsdl() || file.is_packetized() {
        return None;
    }
    let comment = file.text().strip_prefix("/*");
    let (message, help) = if file.has_mark() {
        (
            "a byte order mark comes before the CTF signature, so Babeltrace refuses the file",
            "save it as UTF-8 without a byte order mark",
        )
    } else if comment.is_some_and(|text| text.trim_start().starts_with("CTF")) {
        return None;
    } else {
        (
            "the file's first characters are not `/* CTF`, so Babeltrace refuses it",
            "make `/* CTF 1.8 */` the first line, with nothing before it",
        )
    };
    Some(Finding::warning("missing-signature", span_of(0..0), message).help(help))
}

/// Lines are counted by their line feeds, which a file may not have.
fn with_line_feeds(text: &str) -> String {
    match text.contains('\n') {
        true => text.to_owned(),
        false => text.replace('\r', "\n"),
    }
}

/// Each finding once, within the limit, in the order of the text.
fn gravest(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut seen = HashSet::new();
    findings.retain(|each| seen.insert((each.code, each.span, each.message.clone())));
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let rest = findings.split_off(findings.len().min(limits::FINDINGS));
    findings.sort_by_key(|finding| finding.span.start);
    findings.extend(rest.first().map(|first| {
        let message = format!("{} more findings are not shown", rest.len());
        Finding::note("too-many-diagnostics", first.span, message)
    }));
    findings
}
