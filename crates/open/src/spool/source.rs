//! A stream whose start can be looked at before it is read.

use std::io::{self, Cursor, ErrorKind, Read};

use super::format::{self, BLOCK, Format};

/// Its first failure is final, and comes only after all the bytes before it.
pub struct Source<'a> {
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + 'a>,
    failure: Option<io::Error>,
}

impl<'a> Source<'a> {
    pub fn new(mut input: impl Read + 'a) -> Self {
        let mut head = Vec::new();
        let failure = input
            .by_ref()
            .take(BLOCK as u64)
            .read_to_end(&mut head)
            .err();
        Self {
            head: Cursor::new(head),
            rest: Box::new(input),
            failure,
        }
    }

    pub fn format(&self) -> Format {
        format::recognise(self.head.get_ref())
    }
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.head.read(buffer)?;
        if count > 0 || buffer.is_empty() {
            return Ok(count);
        }
        loop {
            if let Some(failure) = &self.failure {
                return Err(io::Error::new(failure.kind(), failure.to_string()));
            }
            match self.rest.read(buffer) {
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.failure = Some(error),
            }
        }
    }
}

pub fn cut_short() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the archive is cut short")
}
