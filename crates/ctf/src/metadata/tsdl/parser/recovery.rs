//! Finding the way back after a syntax error.

use super::super::ast::{BlockKind, Span};
use super::super::lexer::Kind;
use super::{Parse, Parser};

impl Parser<'_, '_> {
    pub(super) fn at_block(&self) -> Option<BlockKind> {
        BlockKind::from_keyword(self.word()).filter(|_| self.peek().kind == Kind::OpenBrace)
    }

    /// Whether the current token cannot be inside any braces, so that all open ones are given up.
    pub(super) fn at_outside(&self) -> bool {
        matches!(
            self.token.kind,
            Kind::End | Kind::Hole | Kind::UnclosedComment
        ) || self.at_block().is_some()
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
        if !end_is_plain || self.blamed == Some(self.token.span) {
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
        let mut depth_is_known = true;
        while !self.at(Kind::End) && self.at_block().is_none() {
            let before = &self.text[..self.token.span.start as usize];
            let unindented = before.ends_with(['\n', '\r']);
            if (self.at_type_naming() && (unindented || depth_is_known))
                || (self.at_compound_type() && unindented)
            {
                return;
            }
            match self.token.kind {
                Kind::OpenBrace => depth_is_known = false,
                Kind::UnclosedComment | Kind::Hole => {
                    self.unexpected("a declaration");
                }
                _ => {}
            }
            self.bump();
        }
    }
}
