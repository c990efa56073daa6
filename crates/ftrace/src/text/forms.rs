//! The table in `forms.txt`: well-known events' systems, and their fields read back from their text.

use std::sync::LazyLock;

use super::pairs;
use super::value::{self, Fields, REGISTERS, Value, Width};

/// Places tried for the ends of a line's texts. Without a bound, a long line could take very long.
const ATTEMPTS: u32 = 256;

/// The kernel's `dev_t` keeps the minor number in this many bits.
const MINOR_BITS: u32 = 20;

pub struct Known {
    pub system: &'static str,
    names: &'static str,
    forms: Vec<Vec<Piece>>,
}

enum Piece {
    Literal(&'static str),
    Slot(&'static str, Slot),
}

enum Slot {
    Number(Width),
    Text,
    Word,
    Symbol,
    Device,
    State,
    PluginState,
    Registers,
    Names(&'static str),
    Repetition,
}

static TABLE: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let mut table: Vec<Known> = Vec::new();
    let lines = include_str!("forms.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some((form, known)) = line.strip_prefix("  ").zip(table.last_mut()) {
            known.forms.push(compile(form));
        } else if let Some((system, names)) = line.split_once(": ") {
            let forms = Vec::new();
            table.push(Known {
                system,
                names,
                forms,
            });
        }
    }
    table
});

fn compile(mut form: &'static str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some((literal, rest)) = form.split_once('{') {
        let (inside, rest) = rest.split_once('}').expect("a brace is closed");
        let key = literal.trim_end_matches('=');
        let key = key.rsplit([' ', '[']).next().unwrap_or(key);
        let (name, kind) = inside.split_once(':').unwrap_or((key, inside));
        let slot = match kind {
            "i32" => Slot::Number(Width::I32),
            "u32" => Slot::Number(Width::U32),
            "i64" => Slot::Number(Width::I64),
            "u64" => Slot::Number(Width::U64),
            "x" => Slot::Number(Width::HEX),
            "s" => Slot::Text,
            "w" => Slot::Word,
            "sym" => Slot::Symbol,
            "dev" => Slot::Device,
            "state" => Slot::State,
            "plugin_state" => Slot::PluginState,
            "args" => Slot::Registers,
            "_" => Slot::Repetition,
            names => {
                assert!(names.contains('='), "unknown type {names}");
                Slot::Names(names)
            }
        };
        pieces.extend([Piece::Literal(literal), Piece::Slot(name, slot)]);
        form = rest;
    }
    pieces.extend((!form.is_empty()).then_some(Piece::Literal(form)));
    pieces
}

impl Known {
    pub fn find(event: &str) -> Option<&'static Self> {
        let is_it = |name: &str| match name.strip_suffix('*') {
            Some(prefix) => event.starts_with(prefix),
            None => name == event,
        };
        TABLE.iter().find(|known| known.names.split(' ').any(is_it))
    }

    /// Appends the fields of the first form that fits.
    pub fn read<'a>(&self, text: &'a str, fields: &mut Fields<'a>) -> bool {
        self.forms.iter().any(|form| {
            fields.clear();
            fit(form, text, fields, &mut { ATTEMPTS })
        })
    }
}

fn fit<'a>(form: &[Piece], mut text: &'a str, fields: &mut Fields<'a>, attempts: &mut u32) -> bool {
    for (index, piece) in form.iter().enumerate() {
        let rest = match piece {
            Piece::Literal(literal) => text.strip_prefix(literal),
            Piece::Slot(name, Slot::Text) => {
                return fit_text(name, &form[index + 1..], text, fields, attempts);
            }
            Piece::Slot(name, slot) => slot.read(text).map(|(value, rest)| {
                fields.extend(value.map(|value| (*name, value)));
                rest
            }),
        };
        let Some(rest) = rest else { return false };
        text = rest;
    }
    text.is_empty() || (text.strip_prefix(' ')).is_some_and(|more| pairs::read_all(more, fields))
}

/// A thread's name may hold anything, so it ends wherever the rest of the form fits.
fn fit_text<'a>(
    name: &'static str,
    form: &[Piece],
    text: &'a str,
    fields: &mut Fields<'a>,
    attempts: &mut u32,
) -> bool {
    let Some(Piece::Literal(next)) = form.first() else {
        fields.push((name, Value::Text(text)));
        return true;
    };
    let count = fields.len();
    let ends = memchr::memchr_iter(next.as_bytes()[0], text.as_bytes());
    for end in ends.filter(|&end| text[end..].starts_with(next)) {
        let Some(left) = attempts.checked_sub(1) else {
            break;
        };
        *attempts = left;
        fields.push((name, Value::Text(&text[..end])));
        if fit(form, &text[end..], fields, attempts) {
            return true;
        }
        fields.truncate(count);
    }
    false
}

impl Slot {
    fn read<'a>(&self, text: &'a str) -> Option<(Option<Value<'a>>, &'a str)> {
        let word = || text.split_at(text.find(' ').unwrap_or(text.len()));
        let (value, rest) = match *self {
            Self::Number(width) => {
                let (digits, rest) =
                    value::split_while(text, |byte| byte.is_ascii_alphanumeric() || byte == b'-');
                let number = match width.is_hexadecimal || digits.starts_with("0x") {
                    true => value::hexadecimal(digits).map(i128::from),
                    false => value::decimal(digits),
                };
                (Value::Number(number?, width), rest)
            }
            Self::Text | Self::Word => (Value::Text(word().0), word().1),
            Self::Symbol => {
                // Such as `(null)`, in place of an address.
                let remark = text.find(')').filter(|_| text.starts_with('('));
                let (symbol, rest) =
                    remark.map_or_else(|| value::split_symbol(text), |end| text.split_at(end + 1));
                (
                    Value::symbol(Some(symbol).filter(|it| !it.is_empty())?),
                    rest,
                )
            }
            Self::Device => {
                let (major, rest) = value::leading::<u16>(text)?;
                let (minor, rest) = value::leading::<u32>(rest.strip_prefix(',')?)?;
                let device = i128::from(major) << MINOR_BITS | i128::from(minor);
                (Value::Number(device, Width::U32), rest)
            }
            Self::State => (Value::State(value::task_state(word().0)?), word().1),
            Self::PluginState => (Value::State(value::plugin_state(word().0)?), word().1),
            Self::Registers => {
                let (list, rest) = text.split_at(text.find(')')?);
                let (mut registers, mut parts) = ([0; REGISTERS], list.split(", "));
                for register in &mut registers {
                    *register = value::hexadecimal(parts.next()?)?;
                }
                parts
                    .next()
                    .is_none()
                    .then_some((Value::Registers(registers), rest))?
            }
            Self::Names(names) => {
                let number = |part: &str| {
                    let mut pairs = names.split(',').filter_map(|pair| pair.split_once('='));
                    let named = pairs.find(|(name, _)| *name == part);
                    match Value::guess(named.map_or(part, |(_, number)| number)) {
                        Value::Numeral(number, _) => Some(number),
                        _ => None,
                    }
                };
                let (list, rest) = text.split_at(text.find([' ', ')']).unwrap_or(text.len()));
                let all = (list.split('|')).try_fold(0, |all, part| Some(all | number(part)?))?;
                (Value::Number(all, Width::U32), rest)
            }
            Self::Repetition => {
                return Some((None, value::split_while(text, value::is_name_byte).1));
            }
        };
        Some((Some(value), rest))
    }
}
