//! The descriptors of one batch's calls. A thread mostly uses the same few again and again.

use sillage_model::{Descriptor, Descriptors, Event, Row};

use super::process_of;
use super::tables::Tables;

const SLOTS: usize = 32;

/// A trace, a thread and two numbers, of which a negative one is none.
type Question = (usize, Option<i64>, [i32; 2]);

pub struct Answers {
    pub list: Vec<Descriptors>,
    recent: [(Question, u16); SLOTS],
    /// A bit for each of `recent` that still holds.
    valid: u32,
}

impl Answers {
    pub fn new(list: Vec<Descriptors>) -> Self {
        Self {
            list,
            recent: Default::default(),
            valid: 0,
        }
    }

    /// Some table has changed.
    #[inline]
    pub fn forget(&mut self) {
        self.valid = 0;
    }

    /// An index in `list`, for [`Row::descriptors`].
    #[inline]
    pub fn place(
        &mut self,
        event: &Event<'_>,
        tid: Option<i64>,
        numbers: [i32; 2],
        tables: &mut Tables,
    ) -> u16 {
        let question = (event.class.trace, tid, numbers);
        let slot =
            ((tid.unwrap_or(0) as usize).wrapping_mul(5)).wrapping_add(numbers[0] as usize) % SLOTS;
        if self.valid >> slot & 1 == 0 || self.recent[slot].0 != question {
            self.recent[slot] = (question, self.add(event, tid, numbers, tables));
            self.valid |= 1 << slot;
        }
        self.recent[slot].1
    }

    #[inline(never)]
    fn add(
        &mut self,
        event: &Event<'_>,
        tid: Option<i64>,
        numbers: [i32; 2],
        tables: &mut Tables,
    ) -> u16 {
        if numbers.iter().all(|&number| number < 0) {
            return Row::NO_DESCRIPTORS;
        }
        let table = tid.map(|tid| tables.of_thread(tid, || process_of(event)));
        let name = |number| Some(tables.get(table?, number)?.name.clone());
        (self.list).push(numbers.map(|number| {
            (number >= 0).then(|| Descriptor {
                number,
                name: name(number),
            })
        }));
        self.list.len() as u16 - 1
    }
}
