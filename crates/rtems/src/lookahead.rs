//! Records that can be looked through before they are taken, however far, in bounded memory.

use crate::records::{Record, Records};

pub struct Lookahead {
    pub records: Records,
    buffer: Vec<Record>,
    next: usize,
    /// Records read at a time.
    portion: usize,
}

impl Lookahead {
    /// Portions that are kept. What lies further ahead is read twice.
    const KEPT: usize = 8;

    pub fn new(records: Records, portion: usize) -> Self {
        Self {
            records,
            buffer: Vec::new(),
            next: 0,
            portion,
        }
    }

    /// Some of the next records; none at the end.
    #[inline]
    pub fn ahead(&mut self) -> &[Record] {
        if self.next == self.buffer.len() {
            self.extend();
        }
        &self.buffer[self.next..]
    }

    #[inline]
    pub fn take(&mut self, count: usize) {
        self.next += count;
    }

    fn extend(&mut self) -> bool {
        self.buffer.drain(..self.next);
        self.next = 0;
        self.records.read(&mut self.buffer, self.portion)
    }

    /// Shows `visit` the records to come until it returns false, and takes none.
    #[inline]
    pub fn look(&mut self, mut visit: impl FnMut(&Record) -> bool) {
        let (mut seen, mut far) = (0, None::<(Records, Vec<Record>)>);
        loop {
            let portion = far
                .as_ref()
                .map_or(&self.buffer[self.next + seen..], |far| &far.1);
            // `visit` is called in one place, so that it is inlined and its state stays in registers.
            for record in portion {
                if !visit(record) {
                    return;
                }
            }
            seen = self.buffer.len() - self.next;
            let goes_on = if seen < Self::KEPT * self.portion {
                self.extend()
            } else {
                let (records, far) = far.get_or_insert_with(|| (self.records.clone(), Vec::new()));
                far.clear();
                records.read(far, self.portion)
            };
            if !goes_on {
                return;
            }
        }
    }
}
