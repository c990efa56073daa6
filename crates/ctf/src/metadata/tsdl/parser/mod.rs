//! Recursive descent from tokens to the syntax tree. This file is the cursor over the tokens.

mod recovery;
mod statements;
mod types;
mod values;

use super::ast::{Document, Span};
use super::lexer::{Kind, Lexer, Token};
use super::report::{Quoted, Report};

/// A syntax error that has been reported; the enclosing statement recovers from it.
struct Failed;

type Parse<T> = Result<T, Failed>;

struct Parser<'a, 'r> {
    text: &'a str,
    lexer: Lexer<'a>,
    token: Token,
    previous: Token,
    comments: Vec<Span>,
    report: &'r mut Report,
    /// Types being parsed, one inside the other.
    depth: usize,
    /// The token at which the last syntax error was met. It is blamed only once.
    blamed: Option<Span>,
    /// The current top-level statement holds a syntax error.
    damaged: bool,
    /// The lexer and the token at the start of that statement.
    statement_start: (Lexer<'a>, Token),
    /// Braces have been counted up to this offset.
    counted_to: u32,
    /// The statement's braces do not match, so that nothing after its first error can be placed.
    lost: bool,
}

pub(super) fn parse<'a>(text: &'a str, report: &mut Report) -> Document<'a> {
    let start = Token {
        kind: Kind::Semicolon,
        span: Span::default(),
    };
    let mut parser = Parser {
        text,
        lexer: Lexer::new(text),
        token: start,
        previous: start,
        comments: Vec::new(),
        report,
        depth: 0,
        blamed: None,
        damaged: false,
        statement_start: (Lexer::new(text), start),
        counted_to: 0,
        lost: false,
    };
    parser.bump();
    parser.document()
}

impl<'a> Parser<'a, '_> {
    /// Moves on, and returns the span of the token left behind.
    fn bump(&mut self) -> Span {
        self.previous = self.token;
        self.token = self.lexer.token();
        while self.token.kind == Kind::Comment {
            self.keep_comment();
            self.token = self.lexer.token();
        }
        self.previous.span
    }

    fn keep_comment(&mut self) {
        let span = self.token.span;
        self.comments.push(span);
        let inside = self.source(span).strip_prefix("/*").unwrap_or_default();
        let first_line = inside.lines().next().unwrap_or_default();
        let later_lines = &inside[first_line.len()..];
        if later_lines.contains("/*") && later_lines.contains(';') {
            let opening = Span {
                end: span.start + 2,
                ..span
            };
            let message = "this comment runs on through code, up to the end of another comment";
            let help = "if that is not meant, close it with `*/`";
            self.report
                .note("runaway-comment", opening, message)
                .help(help);
        }
    }

    /// The token after the current one.
    fn peek(&self) -> Token {
        let mut lexer = self.lexer.clone();
        loop {
            let token = lexer.token();
            if token.kind != Kind::Comment {
                return token;
            }
        }
    }

    fn source(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// The current token if it is a word, or else nothing.
    fn word(&self) -> &'a str {
        if self.at(Kind::Word) {
            self.source(self.token.span)
        } else {
            ""
        }
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Parse<Span> {
        if self.at(kind) {
            Ok(self.bump())
        } else {
            Err(self.unexpected(wanted))
        }
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous.span)
    }

    fn on_one_line(&self, first: Span, second: Span) -> bool {
        !self.text[first.end as usize..second.start as usize].contains(['\n', '\r'])
    }

    fn at_line_start(&self) -> bool {
        !self.on_one_line(self.previous.span, self.token.span)
    }

    /// Marks a syntax error at the current token; false if it only follows from an earlier one.
    fn blame(&mut self) -> bool {
        let is_new = self.blamed.replace(self.token.span) != Some(self.token.span) && !self.lost;
        self.damaged = true;
        self.lost = self.lost || self.braces_mismatch();
        is_new
    }

    fn unexpected(&mut self, wanted: &str) -> Failed {
        if !self.blame() {
            return Failed;
        }
        let span = self.token.span;
        let found = Quoted(self.source(span));
        let opening = |length| Span {
            end: span.start + length,
            ..span
        };
        let report = &mut *self.report;
        match self.token.kind {
            Kind::End => {
                let message = format!("the metadata ends where {wanted} should follow");
                let reported = report.error("unexpected-end", self.previous.span, message);
                reported.help("the file may have been cut short");
            }
            Kind::UnclosedText if self.text[span.end as usize..].starts_with('\0') => {
                report.error(
                    "null-character",
                    span,
                    "a null character cuts this string short",
                );
            }
            Kind::UnclosedText => report
                .error("unclosed-string", span, "this string is never closed")
                .help("end it with a quote on the same line"),
            Kind::UnclosedComment => report
                .error(
                    "unclosed-comment",
                    opening(2),
                    "this comment is never closed",
                )
                .help("end it with `*/`"),
            Kind::Directive => report
                .error(
                    "preprocessor",
                    span,
                    "TSDL has no preprocessor, and `#` starts no comment",
                )
                .help("run the file through `cpp -P -C`, or start a comment with `//`"),
            Kind::Hole => {
                let message = "null characters stand here in place of text";
                report.error("null-character", opening(1), message);
            }
            Kind::Stray => {
                let message = format!("the character {found} has no meaning in TSDL");
                report.error("stray-character", span, message);
            }
            _ => {
                report.error("syntax", span, format!("expected {wanted}, found {found}"));
            }
        }
        Failed
    }
}
