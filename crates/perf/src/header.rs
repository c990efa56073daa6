//! The header of a perf.data, and the sections that it points to.

use std::ops::Range;

use sillage_model::{Notice, Severity};

use crate::attr::{self, Attr};
use crate::bytes::Order;
use crate::description::{Description, feature};
use crate::limits;
use crate::part::Part;

pub const MAGICS: [&[u8; 8]; 2] = [b"PERFILE2", b"2ELIFREP"];
pub const FIRST_VERSION_MAGIC: &[u8; 8] = b"PERFFILE";

pub const PIPE_HEADER_BYTES: u64 = 16;
const HEADER_BYTES: usize = 104;
const SECTION_BYTES: u64 = 16;

pub struct Header {
    pub order: Order,
    pub is_pipe: bool,
    /// The recorder finished, and the file has all its records.
    pub is_whole: bool,
}

struct Reader<'a> {
    part: &'a Part,
    size: u64,
    order: Order,
    notices: &'a mut Vec<Notice>,
}

fn error(part: &Part, code: &'static str, offset: u64, message: String) -> Box<Notice> {
    Box::new(Notice::new(Severity::Error, code, &part.shown, message).at(offset))
}

/// Narrows `part` from the whole file to its records.
pub fn read(
    part: &mut Part,
    description: &mut Description,
    notices: &mut Vec<Notice>,
) -> Result<Header, Box<Notice>> {
    let (mut bytes, size) = ([0; HEADER_BYTES], part.data.end);
    let read = part.read(0, &mut bytes);
    let read =
        read.map_err(|cause| error(part, "unreadable", 0, format!("cannot read this: {cause}")))?;
    let Some(magic) = MAGICS.iter().position(|magic| bytes.starts_with(*magic)) else {
        let message = match bytes.starts_with(FIRST_VERSION_MAGIC) {
            true => {
                "this is the first version of perf.data, from before Linux 3.4, which Sillage does not read"
            }
            false => "this is no perf.data: it does not start with PERFILE2",
        };
        return Err(error(part, "no-trace", 0, message.into()));
    };
    let order = Order { is_big: magic == 1 };
    let word = |index: usize| order.u64(&bytes, index * 8).unwrap_or(0);
    if word(1) == PIPE_HEADER_BYTES && size >= PIPE_HEADER_BYTES {
        part.data.start = PIPE_HEADER_BYTES;
        return Ok(Header {
            order,
            is_pipe: true,
            is_whole: true,
        });
    }
    if read < HEADER_BYTES {
        return Err(error(
            part,
            "cut-short",
            size,
            "the file ends inside its header".into(),
        ));
    }
    let mut reader = Reader {
        part,
        size,
        order,
        notices,
    };
    description.attrs = reader.attrs(word(2), word(3), word(4))?;
    let (start, end) = (word(5), word(5).saturating_add(word(6)));
    let present: Vec<_> = features(&bytes[72..], order).collect();
    let is_whole = start < end && end <= size;
    if is_whole {
        reader.features(&present, end, description);
    } else {
        let (offset, what) = match start == end {
            true => (
                48,
                "the recorder did not finish this file; its whole records are read".into(),
            ),
            false => (
                size,
                format!("the file ends {} bytes before its records do", end - size),
            ),
        };
        description.is_directory = present.contains(&feature::DIRECTORY);
        reader.report_missing(offset, &what, &present, description);
    }
    part.data = start.min(size)..if is_whole { end } else { size };
    Ok(Header {
        order,
        is_pipe: false,
        is_whole,
    })
}

/// The bitmap is an array of the recorder's `long`, whose size the host name's bit betrays.
fn features(bitmap: &[u8], order: Order) -> impl Iterator<Item = u64> {
    let has_64_bits = order
        .u64(bitmap, 0)
        .is_some_and(|word| word >> feature::HOSTNAME & 1 == 1);
    let is_set = move |&bit: &u64| match has_64_bits {
        true => order
            .u64(bitmap, bit as usize / 64 * 8)
            .is_some_and(|word| word >> (bit % 64) & 1 == 1),
        false => order
            .u32(bitmap, bit as usize / 32 * 4)
            .is_some_and(|word| word >> (bit % 32) & 1 == 1),
    };
    (0..256).filter(is_set)
}

impl Reader<'_> {
    /// As much of a section as the file has, up to the limit.
    fn section(&self, range: Range<u64>) -> Vec<u8> {
        let size = range.end.min(self.size).saturating_sub(range.start);
        let mut bytes = vec![0; size.min(limits::SECTION_BYTES) as usize];
        let read = self.part.read(range.start, &mut bytes);
        bytes.truncate(read.unwrap_or(0));
        bytes
    }

    fn range(&self, entry: &[u8]) -> Option<Range<u64>> {
        let start = self.order.u64(entry, 0)?;
        Some(start..start.saturating_add(self.order.u64(entry, 8)?))
    }

    fn attrs(&mut self, entry_size: u64, offset: u64, size: u64) -> Result<Vec<Attr>, Box<Notice>> {
        let fail = |code, offset, message| Err(error(self.part, code, offset, message));
        if entry_size < attr::LEAST_SIZE + SECTION_BYTES || size < entry_size {
            let message = format!(
                "the header describes no event: it has {size} bytes of descriptions of {entry_size} bytes each"
            );
            return fail("damage", 16, message);
        }
        if size / entry_size > limits::ATTRIBUTES {
            return fail(
                "over-limit",
                32,
                format!(
                    "there are more than the limit of {} kinds of event",
                    limits::ATTRIBUTES
                ),
            );
        }
        let range = offset..offset.saturating_add(size).min(self.size);
        if let Some(notice) = self
            .part
            .oversized(&range, "the descriptions of the events")
        {
            return Err(Box::new(notice));
        }
        let entries = self.section(range);
        if (entries.len() as u64) < size {
            return fail(
                "cut-short",
                self.size,
                "the file ends before the descriptions of its events do".into(),
            );
        }
        let (mut attrs, mut room) = (Vec::new(), limits::IDS.min(self.size / 8));
        for entry in entries.chunks_exact(entry_size as usize) {
            let (own, ids) = entry.split_at(entry.len() - SECTION_BYTES as usize);
            let ids = self.section(self.range(ids).unwrap_or_default());
            let Some(left) = room.checked_sub(ids.len() as u64 / 8) else {
                return fail(
                    "over-limit",
                    offset,
                    format!(
                        "the events have more ids than the file has room for, or than the limit of {}",
                        limits::IDS
                    ),
                );
            };
            room = left;
            let mut attr = Attr::parse(own, self.order);
            attr.ids.extend(
                self.order
                    .cursor(&ids)
                    .words(ids.len() as u64 / 8)
                    .unwrap_or_default(),
            );
            attrs.push(attr);
        }
        Ok(attrs)
    }

    fn features(&mut self, present: &[u64], table: u64, description: &mut Description) {
        let entries = self.section(table..table + present.len() as u64 * SECTION_BYTES);
        let (mut missing, mut first) = (Vec::new(), None);
        for (index, &feature) in present.iter().enumerate() {
            let entry = entries.get(index * SECTION_BYTES as usize..);
            let range = entry
                .and_then(|entry| self.range(entry))
                .unwrap_or(self.size..u64::MAX);
            let is_needed = feature::content(feature).is_some();
            let bytes = if is_needed {
                self.section(range.clone())
            } else {
                Vec::new()
            };
            let is_there = !(is_needed && bytes.is_empty() && !range.is_empty());
            let is_read = is_there
                && (bytes.is_empty() && is_needed
                    || description
                        .add_feature(feature, &bytes, self.order)
                        .is_some());
            let oversized = feature::content(feature)
                .filter(|_| range.end <= self.size)
                .and_then(|what| self.part.oversized(&range, what));
            if let Some(notice) = oversized {
                self.notices.push(notice);
            } else if !is_read || range.end > self.size {
                missing.push(feature);
                first.get_or_insert((range.start.min(self.size), range.end > self.size));
            }
        }
        if let Some((offset, is_cut)) = first {
            let what = match is_cut {
                true => "the file ends before the sections after its records do",
                false => "a section after the records is damaged",
            };
            self.report_missing(
                if is_cut { self.size } else { offset },
                what,
                &missing,
                description,
            );
        }
    }

    fn report_missing(
        &mut self,
        offset: u64,
        what: &str,
        features: &[u64],
        description: &mut Description,
    ) {
        let has_tracepoints = description
            .attrs
            .iter()
            .any(|attr| attr.kind == attr::TRACEPOINT);
        let mut lost = Vec::new();
        let matters = |&&feature: &&u64| has_tracepoints || feature != feature::TRACING_DATA;
        for content in features
            .iter()
            .filter(matters)
            .filter_map(|&feature| feature::content(feature))
        {
            if !lost.contains(&content) {
                lost.push(content);
            }
        }
        if features.contains(&feature::TRACING_DATA) {
            description.tracing_problem = None;
        }
        let message = match lost.is_empty() {
            true => what.into(),
            false => format!("{what}. Missing, in whole or in part: {}", lost.join(", ")),
        };
        let mut notice = error(self.part, "cut-short", offset, message);
        if features.contains(&feature::OS_RELEASE) {
            notice.help = Some("--kernel and --arch say what recorded it".into());
        }
        self.notices.push(*notice);
    }
}
