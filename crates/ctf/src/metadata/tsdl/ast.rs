//! The syntax tree of a TSDL text, borrowing from it.

use std::borrow::Cow;
use std::ops::Range;

/// A range of bytes in the text, on character boundaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self {
            start: self.start,
            end: last.end.max(self.start),
        }
    }
}

#[derive(Debug, Default)]
pub struct Document<'a> {
    pub statements: Vec<Statement<'a>>,
    /// With their delimiters, in the order of the text.
    pub comments: Vec<Span>,
    /// The top-level statements that hold a syntax error.
    pub damaged: Vec<Span>,
}

/// An identifier, a dotted path (`packet.header`) or a type's name (`unsigned long`, `void *`),
/// with comments taken out and spaces as in these examples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    pub text: Cow<'a, str>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Statement<'a> {
    pub kind: StatementKind<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind<'a> {
    /// `event { ... };`, only at the top level.
    Block(Block<'a>),
    /// `size = 8;` or `fields := struct { ... };`
    Attribute(Attribute<'a>),
    /// `uint8_t a, b[4];` or `struct name { ... };`
    Declaration(Box<Declaration<'a>>),
    /// `typedef uint8_t mac[6];`
    Typedef(Box<Declaration<'a>>),
    /// `typealias integer { ... } := uint8_t;`
    Typealias(Box<Typealias<'a>>),
    /// Text that was passed over after a syntax error.
    Invalid,
}

#[derive(Debug)]
pub struct Block<'a> {
    pub kind: BlockKind,
    pub keyword: Span,
    pub body: Body<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Trace,
    Env,
    Clock,
    Stream,
    Event,
    Callsite,
}

impl BlockKind {
    pub fn from_keyword(word: &str) -> Option<Self> {
        Some(match word {
            "trace" => Self::Trace,
            "env" => Self::Env,
            "clock" => Self::Clock,
            "stream" => Self::Stream,
            "event" => Self::Event,
            "callsite" => Self::Callsite,
            _ => return None,
        })
    }
}

/// Statements between braces.
#[derive(Debug)]
pub struct Body<'a> {
    pub statements: Vec<Statement<'a>>,
    pub span: Span,
    /// False when a statement is invalid or the closing brace is missing or misplaced.
    pub complete: bool,
}

#[derive(Debug)]
pub struct Attribute<'a> {
    pub name: Name<'a>,
    pub value: Value<'a>,
}

#[derive(Debug)]
pub struct Value<'a> {
    pub kind: ValueKind<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ValueKind<'a> {
    Integer {
        negative: bool,
        magnitude: u64,
    },
    /// A string or character literal, with its escapes resolved.
    Text(Cow<'a, str>),
    /// A word, or several joined by dots.
    Path(Cow<'a, str>),
    Type(Box<Type<'a>>),
    /// A literal whose mistake has been reported.
    Invalid,
}

impl Value<'_> {
    pub fn integer(&self) -> Option<i128> {
        match self.kind {
            ValueKind::Integer {
                negative,
                magnitude,
            } => Some(i128::from(magnitude) * if negative { -1 } else { 1 }),
            _ => None,
        }
    }

    /// The text of a string or of a bare word.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            ValueKind::Text(text) | ValueKind::Path(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Declaration<'a> {
    pub ty: Type<'a>,
    pub declarators: Vec<Declarator<'a>>,
}

#[derive(Debug)]
pub struct Declarator<'a> {
    /// `*`, `* const *` and the like: the end of the name of an alias.
    pub pointer: Option<Name<'a>>,
    pub name: Name<'a>,
    /// What is between square brackets, outermost first.
    pub lengths: Vec<Value<'a>>,
    /// The width of a C bit-field.
    pub bits: Option<Value<'a>>,
}

#[derive(Debug)]
pub struct Typealias<'a> {
    pub ty: Type<'a>,
    pub pointer: Option<Name<'a>>,
    pub lengths: Vec<Value<'a>>,
    pub alias: Name<'a>,
}

#[derive(Debug)]
pub struct Type<'a> {
    pub kind: TypeKind<'a>,
    /// The first word, or the whole of an alias's name.
    pub head: Span,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind<'a> {
    Alias(Name<'a>),
    Integer(Body<'a>),
    Float(Body<'a>),
    String(Option<Body<'a>>),
    Struct(Box<Struct<'a>>),
    Variant(Box<Variant<'a>>),
    Enum(Box<Enum<'a>>),
}

/// Has a name, a body or both, as do [`Variant`] and [`Enum`].
#[derive(Debug)]
pub struct Struct<'a> {
    pub name: Option<Name<'a>>,
    pub body: Option<Body<'a>>,
    pub align: Option<Value<'a>>,
}

#[derive(Debug)]
pub struct Variant<'a> {
    pub name: Option<Name<'a>>,
    pub tag: Option<Value<'a>>,
    pub body: Option<Body<'a>>,
}

#[derive(Debug)]
pub struct Enum<'a> {
    pub name: Option<Name<'a>>,
    pub container: Option<Type<'a>>,
    pub enumerators: Option<Vec<Enumerator<'a>>>,
    /// False when an enumerator was lost to a syntax error.
    pub complete: bool,
}

#[derive(Debug)]
pub struct Enumerator<'a> {
    pub label: Name<'a>,
    pub low: Option<Value<'a>>,
    pub high: Option<Value<'a>>,
}
