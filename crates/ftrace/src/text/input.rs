//! A file as lines, whichever way it was saved: in UTF-16, with any line ends, compressed by
//! `atrace -z`, or inside systrace's HTML.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::ZlibDecoder;

/// The kernel prints at most two pages for an event. The rest of a longer line is not kept.
pub const MAX_LINE: usize = 64 << 10;

const WINDOW: usize = 64 << 10;

/// What atrace prints before the trace.
const PREAMBLE: &[u8] = b"TRACE:\n";

/// How ftrace's header begins.
pub const HEADER: &str = "# tracer:";

pub struct Lines {
    reader: BufReader<Box<dyn Read>>,
    buffer: Vec<u8>,
    after_return: bool,
    /// In HTML, whether the lines are the trace's.
    page: Option<bool>,
    number: u64,
    offset: u64,
    limit: u64,
}

pub struct Line<'a> {
    pub text: Cow<'a, str>,
    pub number: u64,
    /// In the decoded text.
    pub offset: u64,
    pub is_too_long: bool,
    pub has_end: bool,
}

impl Lines {
    /// Reads at most `reach` bytes of the file, and unpacks at most `max_unpacked`.
    pub fn open(path: &Path, reach: u64, max_unpacked: u64) -> io::Result<Self> {
        let mut file = BufReader::with_capacity(WINDOW, File::open(path)?.take(reach));
        let start = file.fill_buf()?;
        let packed = memchr::memmem::find(start, PREAMBLE).map(|at| at + PREAMBLE.len());
        let is_zlib = |&at: &usize| matches!(start[at..], [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]);
        let (bytes, limit): (Box<dyn Read>, _) = match packed.filter(is_zlib) {
            Some(at) => {
                file.consume(at);
                (Box::new(ZlibDecoder::new(file)), max_unpacked)
            }
            None => (Box::new(file), u64::MAX),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        let decoder = decoder.utf8_passthru(true).strip_bom(true).build(bytes);
        let mut reader = BufReader::with_capacity(WINDOW, Box::new(decoder) as Box<dyn Read>);
        // The decoder may give the bytes that it looked at for a mark by themselves.
        let is_page = reader
            .fill_buf()?
            .trim_ascii_start()
            .get(..2)
            .is_some_and(|start| start == b"<!" || start.eq_ignore_ascii_case(b"<h"));
        Ok(Self {
            reader,
            buffer: Vec::new(),
            after_return: false,
            page: is_page.then_some(false),
            number: 0,
            offset: 0,
            limit,
        })
    }

    /// Plain text, which comes after so many lines and bytes.
    pub fn sequel(text: Vec<u8>, (number, offset): (u64, u64)) -> Self {
        Self {
            reader: BufReader::new(Box::new(io::Cursor::new(text))),
            buffer: Vec::new(),
            after_return: false,
            page: None,
            number,
            offset,
            limit: u64::MAX,
        }
    }

    pub fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            let offset = self.offset;
            let Some((has_end, is_too_long)) = self.fill()? else {
                return Ok(None);
            };
            if self.page.is_some() && !self.unwrap_page() {
                continue;
            }
            let text = match std::str::from_utf8(&self.buffer) {
                Ok(text) if memchr::memchr(0, &self.buffer).is_none() => Cow::Borrowed(text),
                _ => Cow::Owned(String::from_utf8_lossy(&self.buffer).replace('\0', "\u{fffd}")),
            };
            return Ok(Some(Line {
                text,
                number: self.number,
                offset,
                is_too_long,
                has_end,
            }));
        }
    }

    /// Whether the line has an end, and whether it was too long.
    fn fill(&mut self) -> io::Result<Option<(bool, bool)>> {
        if self.offset > self.limit {
            let message = format!("it unpacks to more than {} bytes", self.limit);
            return Err(io::Error::other(message));
        }
        self.buffer.clear();
        self.number += 1;
        let mut length = 0;
        loop {
            let bytes = self.reader.fill_buf()?;
            if bytes.is_empty() || self.offset > self.limit {
                return Ok((length > 0).then_some((false, length > MAX_LINE)));
            }
            let start = usize::from(std::mem::take(&mut self.after_return) && bytes[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &bytes[start..]).map(|at| start + at);
            let piece = &bytes[start..end.unwrap_or(bytes.len())];
            let room = MAX_LINE - self.buffer.len();
            self.buffer.extend(&piece[..piece.len().min(room)]);
            length += piece.len();
            self.after_return = end.is_some_and(|end| bytes[end] == b'\r');
            let used = end.map_or(bytes.len(), |end| end + 1);
            self.reader.consume(used);
            self.offset += used as u64;
            if end.is_some() {
                return Ok(Some((true, length > MAX_LINE)));
            }
        }
    }

    /// Whether this line of a page is the trace's. Early pages have it as a JavaScript string.
    fn unwrap_page(&mut self) -> bool {
        let is_inside = self.page == Some(true)
            || self
                .buffer
                .trim_ascii_start()
                .starts_with(HEADER.as_bytes());
        let ends = [&b"</script>"[..], b"\\n\";"].into_iter();
        let end = ends
            .filter_map(|end| memchr::memmem::find(&self.buffer, end))
            .min();
        self.page = Some(is_inside && end.is_none());
        let line = &self.buffer[..end.unwrap_or(self.buffer.len())];
        self.buffer
            .truncate(line.strip_suffix(b"\\n\\").unwrap_or(line).len());
        is_inside
    }
}
