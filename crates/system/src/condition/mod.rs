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

/// Nanoseconds from a decimal number with a unit, such as `1.5s` or `-200us`.
pub fn parse_duration(text: &str) -> Option<i128> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let scale: i128 = match unit.to_lowercase().as_str() {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" | "min" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(scale)? / 10i128.checked_pow(fraction.len().try_into().ok()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_exact() {
        let parsed = [
            "1.5s",
            "+200us",
            "-0.000000001s",
            ".5 ms",
            "2MIN",
            "1798196413.799396750s",
        ];
        let expected = [
            1_500_000_000,
            200_000,
            -1,
            500_000,
            120_000_000_000,
            1_798_196_413_799_396_750,
        ];
        assert_eq!(parsed.map(parse_duration), expected.map(Some));
        assert_eq!(
            ["5", "s", "1.2.3s", "5 parsecs"].map(parse_duration),
            [None; 4]
        );
    }
}
