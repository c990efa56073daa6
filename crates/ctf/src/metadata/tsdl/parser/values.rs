//! Names, paths and literals.

use std::borrow::Cow;

use super::super::ast::{Name, Span, Value, ValueKind};
use super::super::lexer::Kind;
use super::super::literal;
use super::{Parse, Parser};

/// Joins tokens into a [`Name`], borrowing the text for as long as it has the standard spacing.
pub(super) struct Joiner<'a> {
    source: &'a str,
    name: Name<'a>,
}

impl<'a> Joiner<'a> {
    pub fn new(source: &'a str, first: Span) -> Self {
        let name = Name {
            text: Cow::Borrowed(&source[first.range()]),
            span: first,
        };
        Self { source, name }
    }

    pub fn push(&mut self, separator: &str, token: Span) {
        let between = &self.source[self.name.span.end as usize..token.start as usize];
        self.name.span.end = token.end;
        if between == separator && matches!(self.name.text, Cow::Borrowed(_)) {
            self.name.text = Cow::Borrowed(&self.source[self.name.span.range()]);
        } else {
            let text = self.name.text.to_mut();
            text.push_str(separator);
            text.push_str(&self.source[token.range()]);
        }
    }

    pub fn finish(self) -> Name<'a> {
        self.name
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn identifier(&mut self, wanted: &str) -> Parse<Name<'a>> {
        let span = self.expect(Kind::Word, wanted)?;
        Ok(Joiner::new(self.text, span).finish())
    }

    pub(super) fn path(&mut self, wanted: &str) -> Parse<Name<'a>> {
        let mut path = Joiner::new(self.text, self.expect(Kind::Word, wanted)?);
        while self.eat(Kind::Dot) {
            path.push(".", self.expect(Kind::Word, "a name")?);
        }
        Ok(path.finish())
    }

    pub(super) fn quoted(&mut self) -> Name<'a> {
        let span = self.bump();
        let text = literal::text(self.source(span), span, self.report);
        Name { text, span }
    }

    pub(super) fn value(&mut self) -> Parse<Value<'a>> {
        let start = self.token.span;
        let (mut open, mut has_sign, mut negative) = (0usize, false, false);
        loop {
            match self.token.kind {
                Kind::OpenParen => open += 1,
                Kind::Plus => has_sign = true,
                Kind::Minus => (has_sign, negative) = (true, !negative),
                _ => break,
            }
            self.bump();
        }
        let kind = match self.token.kind {
            Kind::Number => self.number(negative),
            _ if has_sign => return Err(self.unexpected("a number")),
            Kind::Text => ValueKind::Text(self.quoted().text),
            _ => ValueKind::Path(self.path("a value")?.text),
        };
        for _ in 0..open {
            self.expect(Kind::CloseParen, "`)`")?;
        }
        let span = self.since(start);
        Ok(Value { kind, span })
    }

    fn number(&mut self, negative: bool) -> ValueKind<'a> {
        let span = self.bump();
        match literal::integer(self.source(span), span, self.report) {
            Some(magnitude) => ValueKind::Integer {
                negative,
                magnitude,
            },
            None => ValueKind::Invalid,
        }
    }
}
