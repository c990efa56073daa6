//! One pass over a file's packet headers, to tell good packets from what is between them.
//!
//! Index files are never used: after a crash or a copy they are often stale.

use std::sync::Arc;

use sillage_model::GapKind;

use super::file::{StreamFile, Window};
use super::header::{DefectKind, Header, HeaderReader};
use crate::layout::Layout;

/// Packets are remembered in runs of about this size, so that memory hardly grows with the file.
const RUN_BYTES: u64 = 1 << 20;

/// Filler shorter than this is more likely a piece of something.
pub const LEAST_FILLER: u64 = 16;

#[derive(Debug)]
pub struct Survey {
    pub file: Arc<StreamFile>,
    /// They tile the file.
    pub extents: Vec<Extent>,
    /// One for each stream class that has packets here. Tracers that share one link mix several.
    pub streams: Vec<SurveyedStream>,
}

#[derive(Debug)]
pub struct Extent {
    pub start: u64,
    pub end: u64,
    pub kind: ExtentKind,
}

#[derive(Debug)]
pub enum ExtentKind {
    /// Packets, of which the last may claim more than is there, and when the first one begins.
    Packets {
        time: Option<i64>,
    },
    Hole(GapKind),
}

#[derive(Clone, Debug)]
pub struct SurveyedStream {
    pub first: Header,
    pub last: Header,
    pub packets: u64,
    pub bytes: u64,
}

impl Survey {
    pub fn of(layout: &Arc<Layout>, file: Arc<StreamFile>) -> Self {
        let mut surveyor = Surveyor {
            headers: HeaderReader::new(layout, 4096),
            search: Window::new(64 << 10),
            survey: Self {
                file,
                extents: Vec::new(),
                streams: Vec::new(),
            },
            previous: None,
            run_is_open: false,
        };
        let mut offset = 0;
        while offset < surveyor.survey.file.size {
            offset = match surveyor.read(offset) {
                Ok(header) if header.is_sound() => surveyor.sound_packet(header),
                unsound => surveyor.recover(offset, unsound),
            };
        }
        surveyor.survey
    }

    pub fn holes(&self) -> impl Iterator<Item = (u64, &GapKind)> {
        self.extents.iter().filter_map(|extent| match &extent.kind {
            ExtentKind::Hole(kind) => Some((extent.start, kind)),
            ExtentKind::Packets { .. } => None,
        })
    }

    /// Whether the file starts as a packet does, as far as it goes.
    pub fn starts_with(file: &Arc<StreamFile>, magic: [u8; 4]) -> bool {
        let swapped = u32::from_le_bytes(magic).to_be_bytes();
        let mut window = Window::new(magic.len());
        window
            .at(file, 0, magic.len())
            .is_ok_and(|start| magic.starts_with(start) || start == swapped)
    }
}

struct Surveyor {
    headers: HeaderReader,
    search: Window,
    survey: Survey,
    /// The last sound packet.
    previous: Option<Header>,
    run_is_open: bool,
}

impl Surveyor {
    fn read(&mut self, offset: u64) -> Result<Header, String> {
        self.headers.read(&self.survey.file, offset)
    }

    fn sound_at(&mut self, offset: u64) -> Option<Header> {
        (offset < self.survey.file.size)
            .then(|| self.read(offset).ok())?
            .filter(Header::is_sound)
    }

    /// Returns where the packet ends.
    fn sound_packet(&mut self, header: Header) -> u64 {
        let size = self.survey.file.size;
        let claimed = header
            .total_bytes()
            .map_or(size, |total| header.offset.saturating_add(total));
        let swallowed = self.swallowed_packet(&header, claimed);
        let end = swallowed.unwrap_or(claimed.min(size));
        self.add_packet(&header, end);
        self.run_is_open = end == claimed;
        self.previous = Some(header);
        end
    }

    /// A damaged size can take in the good packets that follow. This looks for one, wherever the
    /// next header leaves room for doubt.
    fn swallowed_packet(&mut self, header: &Header, claimed: u64) -> Option<u64> {
        let after_header = header.offset + header.bits.div_ceil(8);
        let after_content = header
            .offset
            .saturating_add(header.content_bits()?.div_ceil(8));
        let from = match self
            .sound_at(claimed)
            .map(|next| next.is_right_after(header))
        {
            Some(Some(true)) => return None,
            Some(Some(false)) if after_content == claimed => after_header,
            Some(_) => after_content,
            None if claimed == self.survey.file.size => after_content,
            None => after_header,
        };
        self.search_magic(from, claimed).map(|next| next.offset)
    }

    /// Deals with what is at `offset`, which is no sound packet, and returns where that ends.
    fn recover(&mut self, offset: u64, found: Result<Header, String>) -> u64 {
        let next = self.next_sound(offset);
        let end = next
            .as_ref()
            .map_or(self.survey.file.size, |next| next.offset);
        let has_good_neighbour = next.is_some() || self.previous.is_some();
        self.run_is_open = false;
        let is_filler =
            end - offset >= LEAST_FILLER && self.search.is_filler(&self.survey.file, offset, end);
        let cause = match found {
            Ok(header) => {
                let (cause, kind) = header.defect.clone().map(|d| (d.cause, d.kind)).unzip();
                let end = match (kind, header.total_bytes()) {
                    _ if is_filler || offset + header.bits.div_ceil(8) > end => None,
                    (Some(DefectKind::Sizes), _) => Some(end),
                    (Some(DefectKind::HalfKnown), Some(total)) if has_good_neighbour => {
                        Some(end.min(offset.saturating_add(total)))
                    }
                    _ => None,
                };
                if let Some(end) = end {
                    self.add_packet(&header, end);
                    return end;
                }
                cause.unwrap_or_default()
            }
            Err(cause) => cause,
        };
        let nothing_is_missing = match (&next, &self.previous) {
            (None, _) => true,
            (Some(next), previous) => {
                previous.as_ref().and_then(|p| next.is_right_after(p)) == Some(true)
            }
        };
        let kind = if is_filler && nothing_is_missing {
            GapKind::Unused(end - offset)
        } else {
            GapKind::Damage {
                cause,
                bytes: end - offset,
            }
        };
        self.survey.extents.push(Extent {
            start: offset,
            end,
            kind: ExtentKind::Hole(kind),
        });
        end
    }

    fn next_sound(&mut self, after: u64) -> Option<Header> {
        let size = self.survey.file.size;
        if self.headers.layout.magic.is_some() {
            return self.search_magic(after + 1, size);
        }
        // With no magic number to look for, only packets of one fixed size can be found again.
        let stride = self.previous.as_ref()?.total_bytes()?;
        let places = (1..).map_while(|count: u64| after.checked_add(count.checked_mul(stride)?));
        let mut places = places.take_while(|&offset| offset < size);
        places.find_map(|offset| {
            self.sound_at(offset)
                .filter(|next| next.total_bytes() == Some(stride))
        })
    }

    /// The first sound packet that starts in `from..to`.
    fn search_magic(&mut self, mut from: u64, to: u64) -> Option<Header> {
        let (magic, file) = (self.headers.layout.magic?, Arc::clone(&self.survey.file));
        while from < to && from + magic.len() as u64 <= file.size {
            let data = self.search.at(&file, from, magic.len()).ok()?;
            let reach = (to - from).saturating_add(3).min(data.len() as u64) as usize;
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

    fn add_packet(&mut self, header: &Header, end: u64) {
        let Survey {
            extents, streams, ..
        } = &mut self.survey;
        match extents.last_mut() {
            Some(run) if self.run_is_open && run.end - run.start < RUN_BYTES => run.end = end,
            _ => {
                let clock = header.clock(&self.headers.layout);
                let time = clock.and_then(|clock| clock.time(header.begin_cycles()?));
                extents.push(Extent {
                    start: header.offset,
                    end,
                    kind: ExtentKind::Packets { time },
                });
            }
        }
        let bytes = end - header.offset;
        match streams
            .iter_mut()
            .find(|stream| stream.first.stream == header.stream)
        {
            Some(stream) => {
                stream.last = header.clone();
                stream.packets += 1;
                stream.bytes += bytes;
            }
            None => streams.push(SurveyedStream {
                first: header.clone(),
                last: header.clone(),
                packets: 1,
                bytes,
            }),
        }
    }
}
