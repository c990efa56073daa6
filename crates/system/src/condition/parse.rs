//! Text to a [`Condition`].

use sillage_model::units::parse_duration;

use super::{Condition, MAX_NESTING, Number, Operand, Operator};

/// The longer of two that start alike comes first.
const OPERATORS: [(&str, Operator); 9] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("~", Operator::Like),
    ("&", Operator::Has),
];

/// Opening and closing quotes, with those that word processors put in their place.
const QUOTES: [(&str, char); 4] = [("\"", '"'), ("'", '\''), ("“", '”'), ("‘", '’')];

impl Condition {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser {
            rest: text,
            depth: 0,
        };
        let condition = parser.any()?;
        match parser.rest.trim() {
            "" => Ok(condition),
            _ => Err(parser.expected("`and`, `or` or the end")),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before `{rest}`"),
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(symbol)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn peek_word(&self) -> (&'a str, &'a str) {
        let rest = self.rest.trim_start();
        let ends_word = |c: char| c.is_whitespace() || "()=!<>~&|\"'".contains(c);
        rest.split_at(rest.find(ends_word).unwrap_or(rest.len()))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let (found, rest) = self.peek_word();
        found
            .eq_ignore_ascii_case(word)
            .then(|| self.rest = rest)
            .is_some()
    }

    fn word(&mut self, what: &str) -> Result<&'a str, String> {
        match self.peek_word() {
            ("", _) => Err(self.expected(what)),
            (word, rest) => {
                self.rest = rest;
                Ok(word)
            }
        }
    }

    fn any(&mut self) -> Result<Condition, String> {
        let mut parts = vec![self.all()?];
        while self.eat("||") || self.eat_word("or") {
            parts.push(self.all()?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Condition::Any(parts)
        })
    }

    fn all(&mut self) -> Result<Condition, String> {
        let mut parts = vec![self.unary()?];
        while self.eat("&&") || self.eat_word("and") {
            parts.push(self.unary()?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            Condition::All(parts)
        })
    }

    fn unary(&mut self) -> Result<Condition, String> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!(
                "nesting is deeper than the limit of {MAX_NESTING} levels"
            ));
        }
        let condition = if self.eat("!") || self.eat_word("not") {
            Condition::Not(Box::new(self.unary()?))
        } else if self.eat("(") {
            let inner = self.any()?;
            self.eat(")")
                .then_some(inner)
                .ok_or_else(|| self.expected("`)`"))?
        } else {
            self.comparison()?
        };
        self.depth -= 1;
        Ok(condition)
    }

    fn comparison(&mut self) -> Result<Condition, String> {
        let field = self
            .word("a field's name")?
            .replace('[', ".")
            .replace(']', "");
        let is_and = self.rest.trim_start().starts_with("&&");
        let operator = OPERATORS
            .iter()
            .find(|(symbol, _)| !is_and && self.eat(symbol))
            .map(|&(_, op)| op);
        let operator = operator.or_else(|| self.eat_word("has").then_some(Operator::Has));
        let operator = operator.ok_or_else(|| self.expected("one of == != < <= > >= ~ &"))?;
        Ok(Condition::Compare {
            field,
            operator,
            operand: self.operand()?,
        })
    }

    fn operand(&mut self) -> Result<Operand, String> {
        let Some((quote, closing)) = QUOTES.into_iter().find(|(quote, _)| self.eat(quote)) else {
            let word = self.word("a value")?;
            return Ok(Operand {
                text: word.into(),
                number: parse_number(word),
            });
        };
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        while let Some(character) = characters.next() {
            if character == closing {
                self.rest = characters.as_str();
                return Ok(Operand { text, number: None });
            }
            let is_escape = character == '\\' && characters.as_str().starts_with(['\\', '"', '\'']);
            text.extend(if is_escape {
                characters.next()
            } else {
                Some(character)
            });
        }
        Err(format!("a {quote} is never closed"))
    }
}

fn parse_number(word: &str) -> Option<Number> {
    let word = word.to_ascii_lowercase().replace('_', "");
    let (sign, digits) = word
        .strip_prefix('-')
        .map_or((1, word.trim_start_matches('+')), |rest| (-1, rest));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    // A leading zero means octal, as in the modes that are printed.
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)].into_iter();
    let (digits, radix) = prefixed
        .filter_map(|(p, radix)| Some((digits.strip_prefix(p)?, radix)))
        .find(|(digits, _)| !digits.is_empty())
        .unwrap_or((digits, 10));
    let integer = i128::from_str_radix(digits, radix)
        .ok()
        .and_then(|value| value.checked_mul(sign));
    integer
        .or_else(|| parse_duration(&word))
        .map(Number::Integer)
        .or_else(|| word.parse().ok().map(Number::Float))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(field: &str, operator: Operator, text: &str, number: Option<i128>) -> Condition {
        let operand = Operand {
            text: text.into(),
            number: number.map(Number::Integer),
        };
        Condition::Compare {
            field: field.into(),
            operator,
            operand,
        }
    }

    #[test]
    fn and_binds_tighter_than_or() {
        let expected = Condition::Any(vec![
            compare("ret", Operator::Less, "-0x10", Some(-16)),
            Condition::All(vec![
                Condition::Not(Box::new(compare(
                    "fds.0.fd",
                    Operator::Has,
                    "O_CREAT",
                    None,
                ))),
                compare("comm", Operator::Equal, "a \"b\"", None),
                compare("delay", Operator::GreaterOrEqual, "1.5ms", Some(1_500_000)),
            ]),
        ]);
        let text =
            r#"ret<-0x10 OR not (fds[0].fd & O_CREAT) && comm = "a \"b\"" and delay >= 1.5ms"#;
        assert_eq!(Condition::parse(text), Ok(expected));
    }

    #[test]
    fn errors_say_what_is_missing_and_where() {
        let error = |text: &str| Condition::parse(text).unwrap_err();
        assert_eq!(error("ret <"), "expected a value at the end");
        assert_eq!(
            error("ret && a == 1"),
            "expected one of == != < <= > >= ~ & before `&& a == 1`"
        );
        assert_eq!(
            error("a == 1 b == 2"),
            "expected `and`, `or` or the end before `b == 2`"
        );
        assert_eq!(error("a == 'x"), "a ' is never closed");
        assert!(error(&"(".repeat(100_000)).contains("limit of 64"));
    }
}
