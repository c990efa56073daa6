//! Finding the way back after a syntax error.

use super::super::ast::{BlockKind, Span};
use super::super::lexer::Kind;
use super::{Parse, Parser};

impl Parser<'_, '_> {
    pub(super) fn at_block(&self) -> Option<BlockKind> {
        BlockKind::from_keyword(self.word()).filter(|_| self.peek().kind == Kind::OpenBrace)
    }

    /// `event name {`, which some dialects write: an error of its own, not part of the last.
    fn at_named_block(&self) -> bool {
        BlockKind::from_keyword(self.word()).is_some() && self.peek().kind == Kind::Word
    }

    /// Whether the current token cannot be inside any braces, so that all open ones are given up.
    pub(super) fn at_outside(&self) -> bool {
        self.lost
            || matches!(
                self.token.kind,
                Kind::End | Kind::Hole | Kind::UnclosedComment
            )
            || self.at_block().is_some()
    }

    /// Counts braces from the start of the top-level statement to the next sure start of one.
    /// Text is counted only once, which keeps the work linear: asked again, this says no.
    pub(super) fn braces_mismatch(&mut self) -> bool {
        let (mut lexer, mut token) = self.statement_start.clone();
        if token.span.start < self.counted_to {
            return false;
        }
        let first = token.span;
        let mut open = 0i64;
        while !matches!(token.kind, Kind::End | Kind::Hole) {
            let next = lexer.token();
            let word = self.source(token.span);
            let starts_block =
                next.kind == Kind::OpenBrace && BlockKind::from_keyword(word).is_some();
            let starts_alias = word == "typealias" && self.is_unindented(token.span);
            if token.span != first && (starts_block || starts_alias) {
                break;
            }
            open += i64::from(token.kind == Kind::OpenBrace)
                - i64::from(token.kind == Kind::CloseBrace);
            token = next;
        }
        self.counted_to = token.span.start;
        open != 0
    }

    fn is_unindented(&self, span: Span) -> bool {
        self.text[..span.start as usize].ends_with(['\n', '\r'])
    }

    pub(super) fn at_type_naming(&self) -> bool {
        matches!(self.word(), "typealias" | "typedef")
    }

    pub(super) fn at_compound_type(&self) -> bool {
        matches!(self.word(), "struct" | "variant" | "enum")
    }

    /// Takes the `;` that ends a statement. Its absence is forgiven where the end is plain.
    pub(super) fn end_statement(&mut self, top_level: bool) -> Parse<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        let end_is_plain = if top_level {
            // At the end of the text, a name may have been cut in two; a brace cannot.
            let closed = matches!(self.previous.kind, Kind::CloseBrace | Kind::CloseParen);
            (self.at(Kind::End) && closed)
                || self.at_block().is_some()
                || self.at_type_naming()
                || self.at_compound_type()
        } else {
            self.at(Kind::CloseBrace) || (self.at(Kind::Word) && self.at_line_start())
        };
        if !end_is_plain || self.lost || self.blamed == Some(self.token.span) {
            return Err(self.unexpected("`;`"));
        }
        self.report
            .departure(
                "missing-semicolon",
                self.previous.span,
                "a `;` is missing after this",
            )
            .help("end every statement with `;`, even after a closing brace");
        Ok(())
    }

    pub(super) fn report_unclosed(&mut self, open: Span) {
        if matches!(self.token.kind, Kind::Hole | Kind::UnclosedComment) {
            self.unexpected("`}`");
        } else if self.blame() {
            let help = match self.token.kind {
                Kind::End => "add the missing `}`, unless the file has been cut short",
                _ => "add the missing `}`, here or at an inner level",
            };
            let reported = self
                .report
                .error("unclosed-brace", open, "this brace is never closed");
            reported.help(help);
        }
    }

    /// Skips past the next `separator` at this level, or up to the brace that closes the level.
    pub(super) fn skip_past(&mut self, separator: Kind) {
        let mut depth = 0usize;
        while !self.at_outside() {
            match self.token.kind {
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace | Kind::Semicolon if depth == 0 && !self.at(separator) => return,
                Kind::CloseBrace => depth -= 1,
                _ => {}
            }
            // A bad token that takes the rest of its line takes the separator too.
            let ends = self.at(separator)
                || matches!(self.token.kind, Kind::UnclosedText | Kind::Directive);
            self.bump();
            if ends && depth == 0 {
                return;
            }
        }
        self.blame();
    }

    /// Skips to the next block or top-level declaration. The depth of braces is in doubt by now,
    /// so a declaration counts only if it is not indented, or follows with no brace in between.
    pub(super) fn skip_to_top_level(&mut self) {
        let mut depth_is_known = !self.lost;
        while !self.at(Kind::End) && self.at_block().is_none() {
            let unindented = self.is_unindented(self.token.span);
            if (self.at_type_naming() && (unindented || depth_is_known))
                || (self.at_compound_type() && unindented)
                || (unindented && self.at_named_block())
            {
                return;
            }
            match self.token.kind {
                Kind::OpenBrace => depth_is_known = false,
                Kind::Hole if self.previous.kind == Kind::UnclosedText => {}
                Kind::UnclosedComment | Kind::Hole => {
                    // These cost more than the statement, so they are always reported.
                    let lost = std::mem::take(&mut self.lost);
                    self.unexpected("a declaration");
                    self.lost = lost;
                }
                _ => {}
            }
            self.bump();
        }
    }
}
