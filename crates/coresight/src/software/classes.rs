//! The kinds of events, and their fields.

use std::sync::Arc;

use sillage_model::{ByteBuffer, EventClass, Integer, Member, Scope, Structure, Type};

use super::Kind;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Number,
    Hex,
    /// A number that may be unknown.
    Maybe,
    /// The event's one text, which comes last.
    Text,
}
use Shape::{Hex, Maybe, Number, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    ItmWrite,
    ItmText,
    ExceptionEntry,
    ExceptionExit,
    ExceptionReturn,
    PcSample,
    SleepSample,
    CounterWrap,
    WatchPc,
    WatchAddress,
    WatchValue,
    OtherHardware,
    GlobalTimestamp,
    StmWrite,
    StmFlag,
    StmText,
    StmTimestamp,
    StmTrigger,
    StmFrequency,
}

type Fields = &'static [(&'static str, Shape)];

const EXCEPTION: Fields = &[("number", Number), ("value", Hex), ("name", Text)];
const VALUE: Fields = &[("value", Hex)];
const WATCHED: Fields = &[("comparator", Number), ("value", Hex)];

/// In the order of [`Class`].
const TABLE: [(Class, &str, Fields); 19] = [
    (
        Class::ItmWrite,
        "itm_write",
        &[("port", Number), ("size", Number), ("value", Hex)],
    ),
    (
        Class::ItmText,
        "itm_text",
        &[("port", Number), ("text", Text)],
    ),
    (Class::ExceptionEntry, "itm_exception_entry", EXCEPTION),
    (Class::ExceptionExit, "itm_exception_exit", EXCEPTION),
    (Class::ExceptionReturn, "itm_exception_return", EXCEPTION),
    (Class::PcSample, "itm_pc_sample", VALUE),
    (Class::SleepSample, "itm_sleep_sample", VALUE),
    (Class::CounterWrap, "itm_counter_wrap", VALUE),
    (Class::WatchPc, "itm_watch_pc", WATCHED),
    (Class::WatchAddress, "itm_watch_address", WATCHED),
    (
        Class::WatchValue,
        "itm_watch_value",
        &[
            ("comparator", Number),
            ("is_write", Number),
            ("size", Number),
            ("value", Hex),
        ],
    ),
    (
        Class::OtherHardware,
        "itm_hardware",
        &[("source", Number), ("size", Number), ("value", Hex)],
    ),
    (
        Class::GlobalTimestamp,
        "itm_global_timestamp",
        &[("timestamp", Number)],
    ),
    (
        Class::StmWrite,
        "stm_write",
        &[
            ("master", Maybe),
            ("channel", Number),
            ("bits", Number),
            ("value", Hex),
            ("is_marked", Number),
            ("timestamp", Maybe),
        ],
    ),
    (
        Class::StmFlag,
        "stm_flag",
        &[("master", Maybe), ("channel", Number), ("timestamp", Maybe)],
    ),
    (
        Class::StmText,
        "stm_text",
        &[("master", Maybe), ("channel", Number), ("text", Text)],
    ),
    (
        Class::StmTimestamp,
        "stm_timestamp",
        &[("timestamp", Number)],
    ),
    (
        Class::StmTrigger,
        "stm_trigger",
        &[("value", Hex), ("timestamp", Maybe)],
    ),
    (Class::StmFrequency, "stm_frequency", &[("hertz", Number)]),
];
const FIRST_OF_STM: usize = Class::StmWrite as usize;

impl Class {
    pub fn all_of(kind: Kind) -> impl Iterator<Item = Self> {
        let (of_itm, of_stm) = TABLE.split_at(FIRST_OF_STM);
        (if kind == Kind::Stm { of_stm } else { of_itm })
            .iter()
            .map(|it| it.0)
    }

    /// Among those of its unit.
    pub fn index(self) -> usize {
        (self as usize)
            .checked_sub(FIRST_OF_STM)
            .unwrap_or(self as usize)
    }

    pub fn describe(self, trace: usize) -> EventClass {
        let (_, name, fields) = TABLE[self as usize];
        let integer = |base| {
            Type::Integer(Integer {
                base,
                ..Integer::new(64, false)
            })
        };
        let member = |&(name, shape): &(&str, Shape)| Member {
            name: name.into(),
            ty: match shape {
                Number => integer(10),
                Hex => integer(16),
                Maybe => Type::Optional(Box::new(integer(10))),
                Text => Type::Text(None),
            },
        };
        let mut class = EventClass {
            name: name.into(),
            trace,
            ..EventClass::default()
        };
        let payload = Structure::new(fields.iter().map(member).collect());
        class.scopes[Scope::Payload as usize] = Some(Arc::new(payload));
        class
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub class: Class,
    /// In the order of its fields.
    pub numbers: [Option<u64>; 6],
    /// With no null byte.
    pub text: String,
    /// The reading of the system's counter that it comes with.
    pub ticks: Option<u64>,
}

impl Event {
    pub fn new(class: Class, numbers: &[Option<u64>]) -> Self {
        Self {
            class,
            numbers: std::array::from_fn(|index| *numbers.get(index)?),
            text: String::new(),
            ticks: None,
        }
    }

    pub fn of<const N: usize>(class: Class, numbers: [u64; N]) -> Self {
        Self::new(class, &numbers.map(Some))
    }

    pub fn hertz(&self) -> Option<u64> {
        self.numbers[0].filter(|&hertz| self.class == Class::StmFrequency && hertz > 0)
    }

    pub fn pack(&self, out: &mut ByteBuffer) {
        for (&(_, shape), number) in TABLE[self.class as usize].2.iter().zip(self.numbers) {
            match shape {
                Text => out.put(&[self.text.as_bytes(), &[0]].concat()),
                Maybe => out.push(number.is_some().into()),
                Number | Hex => {}
            }
            number.into_iter().for_each(|it| out.put(&it.to_le_bytes()));
        }
    }
}
