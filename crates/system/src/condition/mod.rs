//! The language of `--where`: comparisons of fields, by raw value or by meaning.

mod compile;
mod parse;
mod predicate;

pub(crate) use predicate::Predicate;

/// Parentheses and negations inside one another.
pub const MAX_NESTING: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Compare {
        field: String,
        operator: Operator,
        operand: Operand,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Text against a pattern with wildcards.
    Like,
    /// Any of these bits, or this flag.
    Has,
}

/// What a field is compared with. Whether it is a number, text or a meaning depends on the field.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Operand {
    pub text: String,
    pub number: Option<Number>,
}

impl Operand {
    /// As a meaning. The kernel's source writes a failed call's result as `-ENOENT`.
    fn word(&self) -> &str {
        let unsigned = self.text.strip_prefix('-');
        unsigned
            .filter(|name| name.starts_with(['E', 'e']))
            .unwrap_or(&self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

/// Fails if `text` is no condition for any trace.
pub fn check(text: &str) -> Result<(), String> {
    Condition::parse(text)
        .map(drop)
        .map_err(|cause| format!("in `{text}`: {cause}"))
}
