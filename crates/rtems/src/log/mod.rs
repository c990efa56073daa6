//! The dumps in a console log.

mod body;
mod decoder;
mod lines;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

use memchr::memmem;
use sillage_model::{Notice, Severity};

use crate::limits;
use body::Body;
use decoder::Decoder;
use lines::Lines;

pub struct Dump {
    /// That of its opening marker.
    pub line: usize,
    /// In what was written.
    pub bytes: Range<u64>,
}

enum Marker<'a> {
    Begin {
        prefix: &'a [u8],
        is_compressed: bool,
    },
    End,
}

impl<'a> Marker<'a> {
    fn in_line(line: &'a [u8]) -> Option<Self> {
        let stars = memmem::find(line, b"*** ")?;
        let text = line[stars..].to_ascii_uppercase();
        match memmem::find(&text, b"*** BEGIN OF RECORDS BASE64") {
            Some(at) => Some(Self::Begin {
                prefix: &line[..stars + at],
                is_compressed: memmem::find(&text[at..], b"ZLIB").is_some(),
            }),
            None => memmem::find(&text, b"*** END OF RECORDS BASE64").map(|_| Self::End),
        }
    }
}

pub fn has_marker(log: impl Read) -> bool {
    let mut lines = Lines::new(log);
    while let Ok(Some((_, line))) = lines.next() {
        if Marker::in_line(line).is_some() {
            return true;
        }
    }
    false
}

struct Open {
    line: usize,
    body: Body,
    decoder: Decoder,
}

pub struct Extraction<'a, W> {
    pub path: &'a Path,
    pub out: W,
    /// Bytes that may be written.
    pub limit: u64,
    pub dumps: Vec<Dump>,
    pub notices: &'a mut Vec<Notice>,
}

impl<W: Write> Extraction<'_, W> {
    /// Writes the bytes of all dumps, one after another.
    pub fn run(&mut self, log: impl Read) -> io::Result<()> {
        let (mut lines, mut open, mut met) = (Lines::new(log), None::<Open>, 0);
        while let Some((number, line)) = lines.next()? {
            let Some(marker) = Marker::in_line(line) else {
                if let Some(Open { body, decoder, .. }) = &mut open {
                    body.add(number, line);
                    decoder.decode(&mut body.text, false, number, &mut self.out)?;
                }
                continue;
            };
            // A dump may lack either marker, and counts at the first that it has.
            met += usize::from(open.is_none() || matches!(marker, Marker::Begin { .. }));
            match (open.take(), &marker) {
                (Some(dump), Marker::End) => self.close(dump, number, true)?,
                (Some(dump), _) => self.close(dump, number - 1, false)?,
                (None, Marker::End) => {
                    let cause = "a dump ends here whose start is missing; without its header the records cannot be read";
                    self.say(Severity::Error, "cut-dump", number, cause);
                }
                (None, _) => {}
            }
            if met > limits::RUNS {
                self.say(
                    Severity::Error,
                    "over-limit",
                    number,
                    &format!("not read from here: the limit is {} dumps", limits::RUNS),
                );
                break;
            }
            if let Marker::Begin {
                prefix,
                is_compressed,
            } = marker
            {
                let decoder = Decoder::new(is_compressed, self.limit, self.written());
                open = Some(Open {
                    line: number,
                    body: Body::new(prefix),
                    decoder,
                });
            }
        }
        open.map_or(Ok(()), |dump| self.close(dump, lines.number(), false))?;
        self.out.flush()
    }

    fn written(&self) -> u64 {
        self.dumps.last().map_or(0, |dump| dump.bytes.end)
    }

    fn close(
        &mut self,
        Open {
            line,
            mut body,
            mut decoder,
        }: Open,
        last: usize,
        has_end: bool,
    ) -> io::Result<()> {
        body.finish();
        decoder.decode(&mut body.text, true, last, &mut self.out)?;
        let start = self.written();
        self.dumps.push(Dump {
            line,
            bytes: start..start + decoder.written,
        });
        let read = format!(
            "read a dump of records from here to line {last}; the text around it was passed over"
        );
        self.say(Severity::Note, "record-dump", line, &read);
        if let [first, others @ ..] = &body.strays.lines[..] {
            let others: Vec<_> = others.iter().map(usize::to_string).collect();
            let more = body.strays.count - 1;
            let message = match more {
                0 => "passed over text that is no part of the dump".into(),
                _ => format!(
                    "passed over text that is no part of the dump, here and on {more} more lines ({})",
                    others.join(", ")
                ),
            };
            self.say(Severity::Note, "stray-line", *first, &message);
        }
        if let Some((line, cause)) = &decoder.fault {
            self.say(Severity::Error, "damaged-dump", *line, cause);
        } else if !has_end {
            let cause = format!(
                "the dump of line {line} is cut off here, before its END marker; later records are missing"
            );
            self.say(Severity::Error, "cut-dump", last, &cause);
        } else if decoder.wants_more() {
            let cause = format!(
                "the compressed data of line {line} is not whole, so records may be missing or wrong"
            );
            self.say(Severity::Error, "damaged-dump", last, &cause);
        }
        Ok(())
    }

    fn say(&mut self, severity: Severity, code: &'static str, line: usize, message: &str) {
        self.notices.push(Notice::new(
            severity,
            code,
            self.path,
            format!("line {line}: {message}"),
        ));
    }
}
