//! Why a header or an event cannot be decoded.

use std::fmt;

use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The input would have to reach this bit.
    Short(u64),
    ByteOrderChange,
    NoOption(i128),
    AbsentKey,
    LongLeb128,
    TooManyEmptyElements(u64),
    TooLarge,
    UnknownEvent(u64),
    NoEventId,
    EmptyEvent,
    /// The clock value that the event would have, and the packet's bound that it is far beyond.
    TimeLeap(u64, u64),
    Filler(u8),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Short(_) => write!(f, "an event goes on past the end of its packet's content"),
            Self::ByteOrderChange => write!(f, "the byte order changes in the middle of a byte"),
            Self::NoOption(value) => {
                write!(f, "a variant has no option for selector value {value}")
            }
            Self::AbsentKey => write!(
                f,
                "the field that gives a length or a selector is not there"
            ),
            Self::LongLeb128 => write!(f, "a variable-length integer is longer than 64 bits"),
            Self::TooManyEmptyElements(count) => write!(
                f,
                "an array has {count} elements that take no space, and the limit for an event is {}",
                limits::EMPTY_ELEMENTS
            ),
            Self::TooLarge => {
                write!(
                    f,
                    "an event is above the limit of {} MiB",
                    limits::EVENT_BYTES >> 20
                )
            }
            Self::UnknownEvent(id) => write!(f, "the metadata has no event with id {id}"),
            Self::NoEventId => {
                write!(
                    f,
                    "an event has no id, and its stream does not have exactly one event class"
                )
            }
            Self::EmptyEvent => write!(f, "an event takes no space, so the packet would never end"),
            Self::TimeLeap(value, bound) => {
                let side = if value > bound {
                    "past its packet's end"
                } else {
                    "before its packet's beginning"
                };
                write!(
                    f,
                    "an event's clock value leaps to {value}, far {side} at {bound}"
                )
            }
            Self::Filler(0) => write!(f, "there are zeros where an event should be"),
            Self::Filler(byte) => write!(
                f,
                "there are only bytes of {byte:#x} where an event should be"
            ),
        }
    }
}
