//! Takes apart a query: a name, `field=value`, or some of a line printed by babeltrace2 or `sillage print`.

use std::iter::Peekable;
use std::vec;

/// Braces nested deeper than this are still matched, but add nothing to a field's path.
const DEEPEST_PATH: usize = 32;

/// What babeltrace2's `--names` puts before the payload and the contexts.
const PAYLOAD: &str = "event.fields";
const CONTEXTS: [&str; 3] = [
    "stream.packet.context",
    "stream.event.context",
    "event.context",
];

/// What `sillage print` puts before the name of a context.
pub(super) const CONTEXT_PREFIX: &str = "context.";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Line<'a> {
    /// The words before the first field, among which is the event's name.
    pub words: Vec<&'a str>,
    pub fields: Vec<Field<'a>>,
    /// The payload's values came without their names.
    pub has_nameless_values: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Field<'a> {
    pub path: String,
    pub value: Value<'a>,
    /// It was in a pair of braces that another followed, or was labelled as a context.
    pub is_context: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Value<'a> {
    Scalar(&'a str),
    Array(Vec<&'a str>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    /// With its quotes.
    Quoted(&'a str),
    Mark(char),
}

/// Drops colour codes, and the quotes or backticks around the whole text.
pub(super) fn clean(query: &str) -> String {
    let mut pieces = query.split('\x1b');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_code = piece
            .strip_prefix('[')
            .and_then(|code| code.split_once(|c: char| c.is_ascii_alphabetic()));
        text.push_str(after_code.map_or(piece, |(_, rest)| rest));
    }
    let is_quote = |c: char| "\"'`‘’“”".contains(c);
    let mut rest = text.trim();
    while let Some(inner) = rest
        .strip_prefix(is_quote)
        .and_then(|rest| rest.strip_suffix(is_quote))
    {
        rest = inner.trim();
    }
    rest.to_owned()
}

/// The first event of a text that has events' lines, and whether others follow it. What comes
/// before it, such as a prompt, is dropped, and a line that starts with no time continues the last.
pub(super) fn first_event(text: &str) -> (&str, bool) {
    let starts_with_time = |&start: &usize| {
        let line = text[start..].trim_start_matches([' ', '\t', '[']);
        let time = line
            .split(|c: char| !c.is_ascii_digit() && !":.".contains(c))
            .next();
        let fraction = time.and_then(|time| time.rsplit_once('.'));
        fraction.is_some_and(|(_, digits)| digits.len() == 9)
    };
    let later_lines = text.match_indices(['\n', '\r']).map(|(end, _)| end + 1);
    let mut starts = [0].into_iter().chain(later_lines).filter(starts_with_time);
    let (start, end) = (starts.next().unwrap_or(0), starts.next());
    (text[start..end.unwrap_or(text.len())].trim(), end.is_some())
}

/// Reads an integer in any base that babeltrace2 prints.
pub fn integer(text: &str) -> Option<i128> {
    let text = text.trim_matches(['"', '\'']).to_ascii_lowercase();
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text.as_str()), |digits| (-1, digits));
    let (digits, base) = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, base)| {
            Some((
                digits
                    .strip_prefix(prefix)
                    .filter(|rest| !rest.is_empty())?,
                base,
            ))
        })
        .unwrap_or((digits, 10));
    Some(sign * i128::from(u64::from_str_radix(digits, base).ok()?))
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_mark = |c: char| "{}[]()=,".contains(c);
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => quoted_length(rest),
            _ if is_mark(first) => 1,
            _ => rest
                .find(|c: char| c.is_whitespace() || is_mark(c))
                .unwrap_or(rest.len()),
        };
        let token = match first {
            '"' => Token::Quoted(&rest[..length]),
            _ if is_mark(first) => Token::Mark(first),
            _ => Token::Word(&rest[..length]),
        };
        // `==` reads as `=`.
        if token != Token::Mark('=') || tokens.last() != Some(&token) {
            tokens.push(token);
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

fn quoted_length(text: &str) -> usize {
    let mut escaped = true;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes()
        .position(closes)
        .map_or(text.len(), |quote| quote + 1)
}

pub(super) fn parse(text: &str) -> Line<'_> {
    let mut parser = Parser {
        tokens: tokens(text).into_iter().peekable(),
        line: Line::default(),
        open: Vec::new(),
        marked: 0,
        in_header: false,
    };
    while let Some(token) = parser.tokens.next() {
        parser.step(token);
    }
    let mut line = parser.line;
    // `prev_state 256` is `prev_state=256`.
    if let ([.., name, value], []) = (&line.words[..], &line.fields[..])
        && line.words.len() <= 3
        && integer(value).is_some()
    {
        let path = (*name).to_owned();
        line.fields.push(Field {
            path,
            value: Value::Scalar(value),
            is_context: false,
        });
        line.words.truncate(line.words.len() - 2);
    }
    line
}

struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<Token<'a>>>,
    line: Line<'a>,
    /// The open braces and brackets, each with the name that it is the value of.
    open: Vec<Option<&'a str>>,
    /// How many fields are known to be contexts.
    marked: usize,
    /// Between the `timestamp =` and the `name =` that babeltrace2's `--names` prints.
    in_header: bool,
}

impl<'a> Parser<'a> {
    fn step(&mut self, token: Token<'a>) {
        match token {
            Token::Word(name) if self.tokens.next_if_eq(&Token::Mark('=')).is_some() => {
                self.assignment(name)
            }
            Token::Word(word) if self.open.is_empty() && self.line.fields.is_empty() => {
                self.line.words.push(word)
            }
            Token::Word(_) | Token::Quoted(_) => {
                self.line.has_nameless_values |= self.open.first() == Some(&None)
            }
            Token::Mark('{') => self.open_group(None),
            // A time, a CPU or an index.
            Token::Mark('[') => drop(self.skip_to('[', ']')),
            // A delta, or a reading.
            Token::Mark('(') => drop(self.skip_to('(', ')')),
            Token::Mark('}' | ']') => drop(self.open.pop()),
            Token::Mark(_) => {}
        }
    }

    fn open_group(&mut self, name: Option<&'a str>) {
        self.in_header = false;
        if self.open.is_empty() && name.is_none() {
            self.line.fields[self.marked..]
                .iter_mut()
                .for_each(|field| field.is_context = true);
            self.marked = self.line.fields.len();
            self.line.has_nameless_values = false;
        }
        self.open.push(name);
    }

    fn assignment(&mut self, name: &'a str) {
        let is_first =
            self.open.is_empty() && self.line.fields.is_empty() && self.line.words.is_empty();
        self.in_header |=
            is_first && matches!(name, "timestamp" | "delta" | "trace" | "trace:hostname");
        match self
            .tokens
            .next_if(|token| !matches!(token, Token::Mark(',' | '}' | ']')))
        {
            Some(Token::Word(event)) if name == "name" && (is_first || self.in_header) => {
                self.in_header = false;
                self.line.words.push(event);
            }
            Some(Token::Word(_) | Token::Quoted(_)) if self.in_header => {}
            Some(Token::Word(value) | Token::Quoted(value)) => self.add(name, Value::Scalar(value)),
            Some(Token::Mark('{')) => self.open_group(Some(name).filter(|name| *name != PAYLOAD)),
            Some(Token::Mark('[')) => self.array(name),
            // An enumeration: ( "label" : container = 1 ).
            Some(Token::Mark('(')) => {
                if let Some(value) = self.skip_to('(', ')') {
                    self.add(name, Value::Scalar(value));
                }
            }
            _ if is_first => self.line.words.push(name),
            _ => {}
        }
    }

    /// Takes an array of scalars whole. One of structures is left open, for their fields to be read as usual.
    fn array(&mut self, name: &'a str) {
        let mut elements = Vec::new();
        loop {
            match self.tokens.next() {
                Some(Token::Word(element) | Token::Quoted(element)) => elements.push(element),
                Some(Token::Mark('[')) => drop(self.skip_to('[', ']')),
                Some(Token::Mark('{')) => return self.open.extend([Some(name), None]),
                Some(Token::Mark(']')) | None => return self.add(name, Value::Array(elements)),
                Some(Token::Mark(_)) => {}
            }
        }
    }

    /// Skips past the matching `close`, and returns the last word before it.
    fn skip_to(&mut self, open: char, close: char) -> Option<&'a str> {
        let (mut depth, mut last) = (1, None);
        for token in self.tokens.by_ref() {
            match token {
                Token::Word(word) => last = Some(word),
                Token::Mark(mark) if mark == open => depth += 1,
                Token::Mark(mark) if mark == close && depth == 1 => break,
                Token::Mark(mark) if mark == close => depth -= 1,
                _ => {}
            }
        }
        last
    }

    fn add(&mut self, name: &str, value: Value<'a>) {
        let mut path: Vec<&str> = self
            .open
            .iter()
            .take(DEEPEST_PATH)
            .flatten()
            .copied()
            .collect();
        let is_labelled = path.first().is_some_and(|scope| CONTEXTS.contains(scope));
        path.push(name);
        let path = path[usize::from(is_labelled)..].join(".");
        let unprefixed = path.strip_prefix(CONTEXT_PREFIX);
        self.line.fields.push(Field {
            path: unprefixed.unwrap_or(&path).to_owned(),
            value,
            is_context: is_labelled || unprefixed.is_some(),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(text: &str) -> Vec<String> {
        let show = |field: &Field| {
            let scope = if field.is_context { "context " } else { "" };
            match &field.value {
                Value::Scalar(value) => format!("{scope}{}={value}", field.path),
                Value::Array(elements) => format!("{scope}{}={}", field.path, elements.join("+")),
            }
        };
        parse(text).fields.iter().map(show).collect()
    }

    #[test]
    fn the_last_braces_hold_the_payload() {
        assert_eq!(
            fields(
                r#"[10:00:00.1] (+?.???) host e: { cpu_id = 1 }, { tid = 2 }, { tid = 3, s = "a = \" }, b" }"#
            ),
            [
                "context cpu_id=1",
                "context tid=2",
                "tid=3",
                r#"s="a = \" }, b""#
            ]
        );
    }

    #[test]
    fn variants_and_indexes_are_transparent() {
        let text = r#"e: { t = ( "_v4" : container = 1 ), h = { { a = [ [0] = 1, [1] = 2 ] } },
            f = [ [0] = { x = 1 }, [1] = { x = 2 } ], z = [ ], y = 0 }"#;
        assert_eq!(
            fields(text),
            ["t=1", "h.a=1+2", "f.x=1", "f.x=2", "z=", "y=0"]
        );
    }

    #[test]
    fn readings_in_parentheses_are_passed_over() {
        assert_eq!(
            fields("e a=1 (x=2 (y)) b=[1,2] (1.2) c=3"),
            ["a=1", "b=1+2", "c=3"]
        );
    }

    #[test]
    fn integers_come_in_every_base() {
        assert_eq!(
            ["0", "-2", "0x1F", "0X1f", "0100002", "0b101"].map(integer),
            [0, -2, 31, 31, 32770, 5].map(Some)
        );
        assert_eq!(
            ["1.5", "09", "0x", "18446744073709551616"].map(integer),
            [None; 4]
        );
    }
}
