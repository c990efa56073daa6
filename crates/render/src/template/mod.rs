//! A class compiled for writing: literal text and values, by turns.

mod run;

use std::sync::OnceLock;

use sillage_model::{EventClass, Integer, Type};
use sillage_system::Words;

use crate::literal::{Literal, Short};
use crate::number::digit_mask;
use crate::pen::{PAGE, WORD};
pub use run::{Dialect, Notes, Run};

/// Longer text than this between two values takes an operation of its own.
const STEP_TEXT: usize = 32;

/// This leaves room for a note and the template's end.
const STEPS_PER_PEN: usize = PAGE / (STEP_TEXT + WORD) - 3;

#[derive(Default)]
pub struct Template {
    steps: Vec<Step>,
    end: Short<STEP_TEXT>,
}

struct Step {
    before: Short<STEP_TEXT>,
    op: Op,
}

// With a plain tag, choosing the operation is one load.
#[repr(u8)]
pub enum Op {
    Unsigned {
        size: u8,
        mask: u64,
    },
    Signed {
        size: u8,
        unused: u8,
    },
    Hex {
        size: u8,
        mask: u64,
    },
    FixedText(usize),
    Text,
    /// For the dialect to write.
    Other(Box<Type>),
    /// Passes over this many bytes, or a value of this type.
    Skip(Result<usize, Box<Type>>),
    Literal(Box<[u8]>),
    /// The meaning of the value before.
    Note(Box<Note>),
    Array(Box<ArrayOp>),
    /// Whether it is there, and so which of the two to run.
    Optional(Box<[Template; 2]>),
    Variant(Vec<Template>),
}

impl Op {
    /// For an integer of up to 64 bits.
    pub fn decimal(integer: &Integer) -> Self {
        let (size, unused) = (integer.size() as u8, 64 - integer.bits as u8);
        if integer.signed {
            Self::Signed { size, unused }
        } else {
            Self::Unsigned {
                size,
                mask: u64::MAX >> unused,
            }
        }
    }

    /// Likewise. A negative value is written as its two's complement.
    pub fn hex(integer: &Integer) -> Self {
        Self::Hex {
            size: integer.size() as u8,
            mask: digit_mask(integer, 4),
        }
    }

    pub fn skip(ty: &Type) -> Self {
        Self::Skip(ty.fixed_size().ok_or_else(|| Box::new(ty.clone())))
    }

    pub fn text(size: Option<usize>) -> Self {
        size.map_or(Self::Text, Self::FixedText)
    }
}

pub struct ArrayOp {
    pub length: Option<usize>,
    /// Before the first element, and before each other one.
    pub separators: [Literal; 2],
    /// Whether an element's index comes between that and the element.
    pub is_indexed: bool,
    pub element: Template,
}

pub struct Note {
    words: Words,
    ty: Type,
    /// The bits of the value, if it is an integer.
    mask: u64,
    /// The first value that has no words, and how many from there on have none.
    silent: (u64, u64),
    is_cached: bool,
    open: Literal,
    close: Literal,
}

impl Note {
    pub fn new(words: &Words, ty: &Type, open: &str, close: &str) -> Self {
        let integer = match ty {
            Type::Integer(integer) | Type::BitArray(integer) => Some(integer),
            _ => None,
        };
        let silent = integer
            .zip(words.silent_range())
            .map(|(integer, (low, high))| {
                let least = if integer.signed {
                    -1 << (integer.bits - 1)
                } else {
                    0
                };
                let (low, high) = (low.max(least), high.min(least + (1 << integer.bits) - 1));
                (
                    low as u64,
                    (high - low + 1).clamp(0, u64::MAX.into()) as u64,
                )
            });
        Self {
            words: words.clone(),
            ty: ty.clone(),
            mask: integer.map_or(0, |integer| digit_mask(integer, 1)),
            silent: silent.unwrap_or_default(),
            is_cached: integer.is_some() && words.is_enumerable(),
            open: Literal::new(open),
            close: Literal::new(close),
        }
    }
}

#[derive(Default)]
pub struct Builder {
    steps: Vec<Step>,
    text: String,
    /// The step at which the last pen is sure to have been new.
    pen_start: usize,
}

impl Builder {
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    pub fn op(&mut self, op: Op) -> &mut Self {
        if let (
            Op::Skip(Ok(more)),
            Some(Step {
                op: Op::Skip(Ok(size)),
                ..
            }),
        ) = (&op, self.steps.last_mut())
            && self.text.is_empty()
        {
            *size += more;
            return self;
        }
        // A note must stay right after its value.
        let before = self.take_text(
            !matches!(op, Op::Note(_)) && self.steps.len() - self.pen_start >= STEPS_PER_PEN,
        );
        self.steps.push(Step { before, op });
        self
    }

    /// An operation that is not quick, such as a literal, starts a new pen.
    fn take_text(&mut self, needs_pen: bool) -> Short<STEP_TEXT> {
        let text = std::mem::take(&mut self.text);
        match Short::split(text.as_bytes()) {
            (short, []) if !needs_pen => short,
            (before, rest) => {
                self.steps.push(Step {
                    before,
                    op: Op::Literal(rest.into()),
                });
                self.pen_start = self.steps.len();
                Short::default()
            }
        }
    }

    pub fn build(fill: impl FnOnce(&mut Self)) -> Template {
        let mut builder = Self::default();
        fill(&mut builder);
        Template {
            end: builder.take_text(false),
            steps: builder.steps,
        }
    }
}

/// Something for each class, made when it is first needed.
pub struct PerClass<T>(Vec<OnceLock<T>>);

impl<T> PerClass<T> {
    pub fn new(classes: &[EventClass]) -> Self {
        Self(classes.iter().map(|_| OnceLock::new()).collect())
    }

    #[inline(always)]
    pub fn get(&self, class: usize, make: impl FnOnce() -> T) -> &T {
        match self.0[class].get() {
            Some(made) => made,
            None => self.make(class, make),
        }
    }

    #[cold]
    #[inline(never)]
    fn make(&self, class: usize, make: impl FnOnce() -> T) -> &T {
        self.0[class].get_or_init(make)
    }
}
