//! Finds a file's packets, and tells them from what is between them, in linear time.
//!
//! Index files are never used: after a crash or a copy they are often stale.

use std::sync::Arc;

use sillage_model::GapKind;

use super::file::{StreamFile, Window};
use super::header::{DefectKind, Header, HeaderReader};
use crate::layout::Layout;
use crate::limits;

/// Filler shorter than this is more likely a piece of something.
pub const LEAST_FILLER: u64 = 16;

/// What may be a header is decoded at least this far, however many false ones came before.
const LEAST_REACH: usize = 256;

#[derive(Debug)]
pub struct Extent {
    pub start: u64,
    pub end: u64,
    /// `None` for packets, of which the last may claim more than is there.
    pub hole: Option<GapKind>,
}

/// Yields each packet's header and real size.
pub struct Search {
    /// They tile what has been passed.
    pub extents: Vec<Extent>,
    file: Arc<StreamFile>,
    headers: HeaderReader,
    window: Window,
    offset: u64,
    /// The last sound packet.
    previous: Option<Header>,
    /// The offset and size of the last packet that had the size of the one before.
    stride: Option<(u64, u64)>,
    /// The last search for a sound packet, and where it ended.
    found: Option<(u64, Option<Header>)>,
    /// Bytes decoded for false headers, which stays in proportion to the file.
    wasted: u64,
    run_is_open: bool,
}

impl Iterator for Search {
    type Item = (Header, u64);

    fn next(&mut self) -> Option<Self::Item> {
        while self.offset < self.file.size {
            let start = self.offset;
            let was_open = std::mem::take(&mut self.run_is_open);
            let (end, found) = match self.headers.read(&self.file, start) {
                Ok(header) if header.is_sound() => self.measure(header),
                unsound => self.recover(unsound),
            };
            self.offset = end;
            let hole = found.as_ref().err().cloned();
            match self.extents.last_mut() {
                Some(run) if was_open && found.as_ref().is_ok_and(Header::is_sound) => {
                    run.end = end
                }
                _ => self.extents.push(Extent { start, end, hole }),
            }
            if let Ok(header) = found {
                return Some((header, end - start));
            }
        }
        None
    }
}

impl Search {
    pub fn new(layout: &Arc<Layout>, file: &Arc<StreamFile>) -> Self {
        Self {
            extents: Vec::new(),
            file: Arc::clone(file),
            headers: HeaderReader::new(layout, 4096),
            window: Window::new(64 << 10),
            offset: 0,
            previous: None,
            stride: None,
            found: None,
            wasted: 0,
            run_is_open: false,
        }
    }

    fn sound_at(&mut self, offset: u64) -> Option<Header> {
        if offset >= self.file.size {
            return None;
        }
        let allowance = self
            .file
            .size
            .saturating_add(4 * limits::PACKET_HEADER_BYTES as u64);
        let usual = self
            .previous
            .as_ref()
            .map_or(0, |previous| previous.bits / 8) as usize;
        let reach = if self.wasted < allowance {
            limits::PACKET_HEADER_BYTES
        } else {
            LEAST_REACH.max(2 * usual)
        };
        let header = self.headers.read_within(&self.file, offset, reach).ok();
        let header = header.filter(Header::is_sound);
        if header.is_none() {
            self.wasted += self.headers.examined.saturating_sub(LEAST_REACH) as u64;
        }
        header
    }

    fn claimed_end(&self, header: &Header) -> u64 {
        let total = header.total_bytes();
        total.map_or(self.file.size, |total| header.offset.saturating_add(total))
    }

    /// Where a packet with a sound header really ends.
    fn measure(&mut self, header: Header) -> (u64, Result<Header, GapKind>) {
        let claimed = self.claimed_end(&header);
        let end = self
            .swallowed_packet(&header, claimed)
            .unwrap_or(claimed.min(self.file.size));
        let bytes = end - header.offset;
        if bytes < header.bits.div_ceil(8) {
            let cause = "another packet starts inside a packet's header".into();
            return (end, Err(GapKind::Damage { cause, bytes }));
        }
        self.run_is_open = end == claimed;
        let total = header.total_bytes();
        if self
            .previous
            .as_ref()
            .is_some_and(|previous| previous.total_bytes() == total)
        {
            self.stride = total.map(|total| (header.offset, total));
        }
        self.previous = Some(header.clone());
        (end, Ok(header))
    }

    /// A damaged size can take in the good packets that follow. This looks for one, wherever the
    /// neighbours leave room for doubt.
    fn swallowed_packet(&mut self, header: &Header, claimed: u64) -> Option<u64> {
        let after_content = header
            .offset
            .saturating_add(header.content_bits()?.div_ceil(8));
        let next = self.sound_at(claimed);
        let in_step = next.as_ref().and_then(|next| next.is_right_after(header));
        if in_step == Some(true) {
            return None;
        }
        let fits = next.is_some() || claimed == self.file.size;
        let mut neighbours = self.previous.iter().chain(&next);
        let is_usual = neighbours.any(|other| other.total_bytes() == header.total_bytes());
        let mut from = if fits && is_usual && in_step.is_none() {
            after_content
        } else {
            header.offset + 1
        };
        if self.headers.layout.magic.is_none() && fits {
            let size = self.previous.as_ref().and_then(Header::total_bytes);
            if next.as_ref().is_some_and(|next| next.total_bytes() == size) {
                self.stride = size.map(|size| (header.offset, size));
            }
            if is_usual || self.stride.is_none() && header.offset > 0 {
                return None;
            }
        }
        // An event may hold bytes that look like a header, so a sound one is not enough.
        while let Some(inner) = self.first_sound(from, claimed) {
            let end = self.claimed_end(&inner);
            let leads_on = end == self.file.size || self.sound_at(end).is_some();
            let is_akin = inner.fields.uuid.is_some()
                || inner.is_right_after(header) == Some(true)
                || self
                    .previous
                    .as_ref()
                    .is_some_and(|p| p.total_bytes() == inner.total_bytes());
            if leads_on || is_akin && (!fits || inner.offset >= after_content) {
                return Some(inner.offset);
            }
            from = inner.offset + 1;
        }
        None
    }

    /// What is at the offset, which is no sound packet, and where that ends.
    fn recover(&mut self, found: Result<Header, String>) -> (u64, Result<Header, GapKind>) {
        let offset = self.offset;
        let (end, next) = match self.found.take() {
            Some(known) if known.0 > offset => known,
            _ => {
                let next = self.first_sound(offset + 1, self.file.size);
                (
                    next.as_ref().map_or(self.file.size, |next| next.offset),
                    next,
                )
            }
        };
        let has_good_neighbour = next.is_some() || self.previous.is_some();
        let nothing_is_missing = match (&next, &self.previous) {
            (None, _) => true,
            (Some(next), None) => next.fields.sequence.is_some_and(|number| number.value == 0),
            (Some(next), Some(previous)) => next.is_right_after(previous) == Some(true),
        };
        self.found = Some((end, next));
        let bytes = end - offset;
        let is_filler = bytes >= LEAST_FILLER && self.window.is_filler(&self.file, offset, end);
        if is_filler && nothing_is_missing {
            return (end, Err(GapKind::Unused(bytes)));
        }
        let cause = match found {
            Ok(header) => {
                let (cause, kind) = header.defect.clone().map(|d| (d.cause, d.kind)).unzip();
                match kind {
                    _ if is_filler || header.bits.div_ceil(8) > bytes => {}
                    Some(DefectKind::Sizes) => return (end, Ok(header)),
                    Some(DefectKind::HalfKnown) if has_good_neighbour => {
                        return (end.min(self.claimed_end(&header)), Ok(header));
                    }
                    _ => {}
                }
                cause.unwrap_or_default()
            }
            Err(cause) => cause,
        };
        (end, Err(GapKind::Damage { cause, bytes }))
    }

    /// The first sound packet that starts in `from..to`.
    fn first_sound(&mut self, mut from: u64, to: u64) -> Option<Header> {
        let to = to.min(self.file.size);
        let Some(magic) = self.headers.layout.magic else {
            return self.first_of_fixed_size(from, to);
        };
        while from < to && from + magic.len() as u64 <= self.file.size {
            let data = self.window.at(&self.file, from, magic.len()).ok()?;
            let reach = (to - from + 3).min(data.len() as u64) as usize;
            match memchr::memmem::find(&data[..reach], &magic) {
                None => from += reach as u64 - 3,
                Some(at) => match self.sound_at(from + at as u64) {
                    None => from += at as u64 + 1,
                    found => return found,
                },
            }
        }
        None
    }

    /// With no magic number to look for, only packets of one fixed size can be found again. Until
    /// that size is known, such a packet is one whose offset is a multiple of its size.
    fn first_of_fixed_size(&mut self, from: u64, to: u64) -> Option<Header> {
        if let Some((start, size)) = self.stride {
            let first = start.saturating_add((from - start).div_ceil(size).saturating_mul(size));
            let mut places = (first..to).step_by(usize::try_from(size).ok()?);
            return places
                .find_map(|at| self.sound_at(at).filter(|h| h.total_bytes() == Some(size)));
        }
        (from..to.min(limits::BLIND_SEARCH_BYTES)).find_map(|at| {
            let header = self.sound_at(at)?;
            let size = header
                .total_bytes()
                .filter(|&size| at.is_multiple_of(size))?;
            let is_repeated = self
                .sound_at(at + size)
                .is_some_and(|h| h.total_bytes() == Some(size));
            (is_repeated || at + size == self.file.size && at <= 2 * size).then_some(header)
        })
    }
}
