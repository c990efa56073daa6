//! An event as it waits in the temporary file, and its packed form once the types are known.
//!
//! A record is its class, time, rank and CPU; its columns, each behind a byte that says whether it
//! is there; and its fields, each with its place in the class and its tag.

use std::sync::Arc;

use sillage_model::{ByteBuffer, Member, NO_TIME, Structure, Type};

use super::classes::{Kind, Slot, optional};
use super::columns::Columns;
use super::pairs::MAX_FIELDS;
use super::value::{self, Fields, REGISTERS, Value, Width};

const NO_CPU: u32 = u32::MAX;

const NUMBER: u8 = 0;
const NUMERAL: u8 = 1;
const TEXT: u8 = 2;
const STATE: u8 = 3;
const LIST: u8 = 4;
const STACK: u8 = 5;

#[derive(Clone, Copy)]
pub struct Header {
    pub class: u32,
    pub time: i64,
    /// Its turn among the events of other CPUs that were printed with the same time.
    pub rank: u16,
    pub cpu: Option<u32>,
}

/// How many events have a thread, a process and flags.
#[derive(Clone, Copy, Default)]
pub struct Presence {
    pub events: u64,
    counts: [u64; 3],
}

impl Presence {
    pub fn learn(&mut self, columns: &Columns) {
        let has = [
            columns.task.is_some(),
            columns.pid.is_some(),
            columns.flags.is_some(),
        ];
        self.events += 1;
        for (count, has) in self.counts.iter_mut().zip(has) {
            *count += u64::from(has);
        }
    }

    /// For each part of the common context that any event has: its name, type and column.
    fn parts(self) -> impl Iterator<Item = (&'static str, Type, usize)> {
        let byte = |is_hexadecimal| {
            Kind::Number(Width {
                bits: 8,
                signed: false,
                is_hexadecimal,
            })
        };
        let parts = [
            ("tid", Kind::Number(Width::I32), 0),
            ("pid", Kind::Number(Width::I32), 1),
            ("saved_comm", Kind::Text, 0),
            ("flags", byte(true), 2),
            ("preempt_count", byte(false), 2),
        ];
        let parts = parts.into_iter();
        (parts.filter(move |&(.., column)| self.counts[column] > 0))
            .map(|(name, kind, column)| (name, kind.ty(), column))
    }

    pub fn context(self) -> Option<Arc<Structure>> {
        let members = self.parts().map(|(name, ty, column)| {
            Member::new(name, optional(ty, self.counts[column] < self.events))
        });
        let members: Vec<_> = members.collect();
        (!members.is_empty()).then(|| Arc::new(Structure::new(members)))
    }

    #[inline]
    fn pack(self, column: usize, value: Option<[&[u8]; 2]>, out: &mut ByteBuffer) {
        if (1..self.events).contains(&self.counts[column]) {
            out.push(value.is_some().into());
        }
        value.into_iter().flatten().for_each(|part| out.put(part));
    }
}

fn put_text(text: &[u8], out: &mut Vec<u8>) {
    out.extend((text.len() as u32).to_le_bytes());
    out.extend(text);
}

pub fn write(
    (class, rank): (usize, u16),
    columns: &Columns,
    (fields, places): (&Fields<'_>, &[u8]),
    out: &mut Vec<u8>,
) {
    out.extend((class as u32).to_le_bytes());
    out.extend(columns.time.map_or(NO_TIME, |it| it.value()).to_le_bytes());
    out.extend(rank.to_le_bytes());
    out.extend(columns.cpu.unwrap_or(NO_CPU).to_le_bytes());
    out.push(columns.task.is_some().into());
    if let Some(task) = &columns.task {
        out.extend(task.tid.to_le_bytes());
        put_text(task.name.as_bytes(), out);
    }
    out.push(columns.pid.is_some().into());
    out.extend(columns.pid.into_iter().flat_map(i32::to_le_bytes));
    out.push(columns.flags.is_some().into());
    out.extend(columns.flags.into_iter().flatten());
    out.push(fields.len() as u8);
    for ((_, value), &place) in fields.iter().zip(places) {
        out.push(place);
        let mut number = |tag, number: u64| {
            out.push(tag);
            out.extend(number.to_le_bytes());
        };
        match *value {
            Value::Number(value, _) => number(NUMBER, value as u64),
            Value::State(state) => number(STATE, state.into()),
            Value::Numeral(value, text) => {
                number(NUMERAL, value as u64);
                put_text(text.as_bytes(), out);
            }
            Value::Text(text) => {
                out.push(TEXT);
                put_text(text.as_bytes(), out);
            }
            Value::Registers(registers) => {
                out.push(LIST);
                out.extend(registers.into_iter().flat_map(u64::to_le_bytes));
            }
            Value::Stack(lines) => {
                let mut packed = (value::callers(lines).count() as u32)
                    .to_le_bytes()
                    .to_vec();
                packed.extend(value::callers(lines).flat_map(|caller| caller.bytes().chain([0])));
                out.push(STACK);
                put_text(&packed, out);
            }
        }
    }
}

/// What packing needs to know of the whole text.
pub struct Layout {
    pub presence: Presence,
    /// For each class: its index in the recording, and its fields.
    pub classes: Vec<(u32, Vec<Slot>)>,
    pub is_mislettered: bool,
}

/// Records that [`write`] made. No one else can reach the file, so they are taken on trust.
pub struct Records<'a>(pub &'a [u8]);

impl<'a> Records<'a> {
    #[inline]
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).try_into().expect("N bytes were taken")
    }

    fn text(&mut self) -> &'a [u8] {
        let length = u32::from_le_bytes(self.array());
        self.take(length as usize)
    }

    fn maybe(&mut self, count: usize) -> Option<&'a [u8]> {
        (self.array() == [1]).then(|| self.take(count))
    }

    /// Of the next record, whose rest [`pack`](Self::pack) takes.
    pub fn header(&mut self) -> Option<Header> {
        (!self.0.is_empty()).then(|| Header {
            class: u32::from_le_bytes(self.array()),
            time: i64::from_le_bytes(self.array()),
            rank: u16::from_le_bytes(self.array()),
            cpu: Some(u32::from_le_bytes(self.array())).filter(|&cpu| cpu != NO_CPU),
        })
    }

    pub fn pack(&mut self, layout: &Layout, slots: &[Slot], out: &mut ByteBuffer) {
        let task = self.maybe(4).map(|tid| (tid, self.text()));
        let (pid, flags, presence) = (self.maybe(4), self.maybe(2), layout.presence);
        presence.pack(0, task.map(|(tid, _)| [tid, &[]]), out);
        presence.pack(1, pid.map(|pid| [pid, &[]]), out);
        presence.pack(0, task.map(|(_, name)| [name, &[0]]), out);
        presence.pack(2, flags.map(|flags| [&flags[..1], &[]]), out);
        presence.pack(2, flags.map(|flags| [&flags[1..], &[]]), out);

        // A line may have its fields in another order than the class.
        let mut starts = [0u32; MAX_FIELDS + 1];
        let all = self.0;
        for _ in 0..self.take(1)[0] {
            let place = self.take(1)[0];
            starts[usize::from(place)] = (all.len() - self.0.len()) as u32;
            self.value();
        }
        for (slot, start) in slots.iter().zip(starts) {
            if slot.is_optional {
                out.push((start != 0).into());
            }
            if start != 0 {
                pack_value(Records(&all[start as usize..]).value(), slot, layout, out);
            }
        }
    }

    /// A field's tag, its number and its bytes.
    #[inline]
    fn value(&mut self) -> (u8, u64, &'a [u8]) {
        match self.take(1)[0] {
            tag @ (NUMBER | STATE) => (tag, u64::from_le_bytes(self.array()), &[]),
            NUMERAL => (NUMERAL, u64::from_le_bytes(self.array()), self.text()),
            LIST => (LIST, 0, self.take(REGISTERS * 8)),
            tag => (tag, 0, self.text()),
        }
    }
}

fn pack_value(
    (tag, number, bytes): (u8, u64, &[u8]),
    slot: &Slot,
    layout: &Layout,
    out: &mut ByteBuffer,
) {
    let takes = |kind: &Kind| match kind {
        Kind::Number(_) => matches!(tag, NUMBER | NUMERAL | STATE),
        Kind::Text => matches!(tag, TEXT | NUMERAL),
        Kind::Registers => tag == LIST,
        Kind::Stack => tag == STACK,
    };
    let choice = (slot.kinds.iter().position(takes)).expect("the class has seen this value");
    if slot.kinds.len() > 1 {
        out.put(&(choice as u32).to_le_bytes());
    }
    let number = match tag {
        STATE => value::settled_state(number as u16, layout.is_mislettered).into(),
        _ => number,
    };
    match slot.kinds[choice] {
        Kind::Number(width) => out.put_first(&number.to_le_bytes(), usize::from(width.bits / 8)),
        Kind::Text => {
            out.put(bytes);
            out.push(0);
        }
        Kind::Registers | Kind::Stack => out.put(bytes),
    }
}
