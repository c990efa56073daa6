//! Decompresses gzip, xz and zstd streams, any number of them one after another.
//!
//! The libraries' own readers drop what they decoded in the call that meets damage (for xz, up to
//! two megabytes), so this drives their decoders step by step.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::{Decompress, FlushDecompress};
use lzma_rust2::{Action, XzStream};
use zstd::stream::raw::{self, DParameter, Operation};

use super::format::Method;

/// What an xz decoder needs beside its window.
const XZ_OVERHEAD_KIB: u64 = 1024;

/// Fails with [`ErrorKind::OutOfMemory`] when a stream's window is over the limit.
pub struct Decompressor<R> {
    input: BufReader<R>,
    method: Method,
    window: u64,
    /// `None` between streams.
    decoder: Option<Decoder>,
    failure: Option<io::Error>,
}

enum Decoder {
    Gzip(Decompress),
    Xz(Box<XzStream>),
    Zstd(raw::Decoder<'static>),
}

struct Step {
    read: usize,
    written: usize,
    /// Whether the stream has ended.
    outcome: io::Result<bool>,
}

impl<R: Read> Decompressor<R> {
    pub fn new(input: R, method: Method, window: u64) -> Self {
        let input = BufReader::with_capacity(1 << 16, input);
        Self {
            input,
            method,
            window,
            decoder: None,
            failure: None,
        }
    }

    /// Passes over the zeros with which tar fills its last block, and tells whether more follows.
    fn skip_padding(&mut self) -> io::Result<bool> {
        loop {
            let input = self.input.fill_buf()?;
            match input.iter().take_while(|byte| **byte == 0).count() {
                0 => return Ok(!input.is_empty()),
                zeros => self.input.consume(zeros),
            }
        }
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let name = match self.method {
            Method::Gzip => "gzip",
            Method::Xz => "xz",
            Method::Zstd => "zstd",
        };
        while !output.is_empty() {
            if let Some(failure) = self.failure.take() {
                return Err(failure);
            }
            let Some(decoder) = &mut self.decoder else {
                if !self.skip_padding()? {
                    break;
                }
                self.decoder = Some(Decoder::new(self.method, self.window)?);
                continue;
            };
            // A decoder can hold output back, which a failed read must not cost.
            let (input, read_error) = match self.input.fill_buf() {
                Ok(input) => (input, None),
                Err(error) => (&[][..], Some(error)),
            };
            let at_end = input.is_empty();
            let step = decoder.step(input, output);
            self.input.consume(step.read);
            let is_stuck = step.read == 0 && step.written == 0;
            match step.outcome {
                Ok(true) => self.decoder = None,
                Ok(false) if !is_stuck => {}
                Err(error) if error.kind() == ErrorKind::OutOfMemory => self.failure = Some(error),
                _ if at_end => {
                    let cause = format!("the {name} stream is cut short");
                    let cut = io::Error::new(ErrorKind::UnexpectedEof, cause);
                    self.failure = read_error.or(Some(cut));
                }
                outcome => {
                    let detail = outcome
                        .err()
                        .map_or("it stalls".to_owned(), |error| error.to_string());
                    let cause = format!(
                        "the {name} stream is corrupt ({detail}), perhaps from an earlier point"
                    );
                    self.failure = Some(io::Error::new(ErrorKind::InvalidData, cause));
                }
            }
            if step.written > 0 {
                return Ok(step.written);
            }
        }
        Ok(0)
    }
}

impl Decoder {
    fn new(method: Method, window: u64) -> io::Result<Self> {
        Ok(match method {
            Method::Gzip => Self::Gzip(Decompress::new_gzip(15)),
            Method::Xz => {
                let kib = u32::try_from(window / 1024 + XZ_OVERHEAD_KIB).unwrap_or(u32::MAX);
                Self::Xz(Box::new(XzStream::new_mem_limit(false, kib)))
            }
            Method::Zstd => {
                let largest = if usize::BITS > 32 { 31 } else { 30 };
                let mut decoder = raw::Decoder::new()?;
                let log = window.max(1).ilog2().clamp(10, largest);
                decoder.set_parameter(DParameter::WindowLogMax(log))?;
                Self::Zstd(decoder)
            }
        })
    }

    /// `input` is empty only at its end.
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let between = |before: (u64, u64), after: (u64, u64), outcome| Step {
            read: (after.0 - before.0) as usize,
            written: (after.1 - before.1) as usize,
            outcome,
        };
        match self {
            Self::Gzip(decoder) => {
                let before = (decoder.total_in(), decoder.total_out());
                let status = decoder.decompress(input, output, FlushDecompress::None);
                let ended = status.map(|status| status == flate2::Status::StreamEnd);
                between(
                    before,
                    (decoder.total_in(), decoder.total_out()),
                    ended.map_err(io::Error::from),
                )
            }
            Self::Xz(decoder) => {
                let before = (decoder.total_in(), decoder.total_out());
                let action = if input.is_empty() {
                    Action::Finish
                } else {
                    Action::Run
                };
                let result = decoder.process(input, output, action);
                let ended = result.map(|result| result.status == lzma_rust2::Status::StreamEnd);
                between(before, (decoder.total_in(), decoder.total_out()), ended)
            }
            Self::Zstd(decoder) => zstd_step(decoder, input, output),
        }
    }
}

/// A failed call does not say what it wrote, so each call either writes or reads.
fn zstd_step(decoder: &mut raw::Decoder, input: &[u8], output: &mut [u8]) -> Step {
    let status = decoder.run_on_buffers(&[], output).and_then(|status| {
        if status.bytes_written > 0 || status.remaining == 0 {
            return Ok(status);
        }
        decoder.run_on_buffers(input, &mut [])
    });
    match status {
        Ok(status) => Step {
            read: status.bytes_read,
            written: status.bytes_written,
            outcome: Ok(status.remaining == 0),
        },
        Err(error) => {
            // The crate passes on only the text of the library's error.
            let is_window = error.to_string().contains("too much memory");
            let error = if is_window {
                ErrorKind::OutOfMemory.into()
            } else {
                error
            };
            Step {
                read: 0,
                written: 0,
                outcome: Err(error),
            }
        }
    }
}
