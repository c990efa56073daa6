//! Statements: blocks, attributes and declarations.

use super::super::ast::{
    Attribute, Block, BlockKind, Body, Declaration, Declarator, Document, Name, Span, Statement,
    StatementKind, Typealias, Value, ValueKind,
};
use super::super::lexer::{Kind, is_c_type_word, is_structural_word};
use super::super::report::Quoted;
use super::values::Joiner;
use super::{Failed, Parse, Parser};

/// What a pair of braces holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// Attributes and type names, as in `event`.
    Block,
    /// Attributes alone, as in `integer`.
    Attributes,
    /// Fields and type names, as in `struct`.
    Fields,
}

impl<'a> Parser<'a, '_> {
    pub(super) fn document(mut self) -> Document<'a> {
        let mut statements: Vec<Statement<'a>> = Vec::new();
        let mut damaged = Vec::new();
        while !self.at(Kind::End) {
            if self.at(Kind::Semicolon) {
                self.skip_semicolon();
                continue;
            }
            let start = self.token.span;
            (self.damaged, self.lost) = (false, false);
            self.statement_start = (self.lexer.clone(), self.token);
            if self.at_attribute() {
                self.reject_stray_attribute(statements.last_mut());
            }
            let kind = self.top_level_statement().unwrap_or_else(|Failed| {
                if self.token.span == start {
                    self.bump();
                }
                self.skip_to_top_level();
                StatementKind::Invalid
            });
            let span = self.since(start);
            statements.push(Statement { kind, span });
            if self.damaged {
                damaged.push(span);
            }
        }
        Document {
            statements,
            comments: self.comments,
            damaged,
        }
    }

    fn at_attribute(&self) -> bool {
        self.at(Kind::Word) && matches!(self.peek().kind, Kind::Assign | Kind::Define | Kind::Dot)
    }

    /// The block before an attribute at the top level was closed too early.
    fn reject_stray_attribute(&mut self, before: Option<&mut Statement<'a>>) {
        if let Some(StatementKind::Block(block)) = before.map(|statement| &mut statement.kind) {
            block.body.complete = false;
        }
        self.blame();
        self.report
            .error(
                "misplaced-attribute",
                self.token.span,
                "this attribute is outside any block",
            )
            .help("look for one `}` too many above it");
    }

    fn top_level_statement(&mut self) -> Parse<StatementKind<'a>> {
        if self.damaged {
            return Err(Failed);
        }
        if let Some(kind) = self.at_block() {
            return self.block(kind);
        }
        if BlockKind::from_keyword(self.word()).is_some() {
            self.bump();
            return Err(self.unexpected("`{`"));
        }
        if !self.at(Kind::Word) {
            return Err(self.unexpected("a block or a declaration"));
        }
        let start = self.token.span;
        if !is_structural_word(self.word()) && self.peek().kind == Kind::OpenBrace {
            self.blame();
            let message = format!("{} is no kind of block", Quoted(self.word()));
            let help = "the blocks are `trace`, `env`, `clock`, `stream`, `event` and `callsite`";
            self.report
                .error("unknown-block", start, message)
                .help(help);
            return Err(Failed);
        }
        let kind = self.declaration(true)?;
        // The grammar lets type specifiers follow one another before a single `;`.
        if !(matches!(kind, StatementKind::Declaration(_)) && self.at_compound_type()) {
            self.end_statement(true)?;
        }
        Ok(kind)
    }

    fn block(&mut self, kind: BlockKind) -> Parse<StatementKind<'a>> {
        let keyword = self.bump();
        let mut body = self.body(Contents::Block)?;
        if self.lost || self.end_statement(true).is_err() {
            // More of the block may follow a brace that was one too many.
            body.complete = false;
            self.skip_to_top_level();
        }
        Ok(StatementKind::Block(Block {
            kind,
            keyword,
            body,
        }))
    }

    fn skip_semicolon(&mut self) {
        let span = self.bump();
        self.report
            .departure("extra-semicolon", span, "this `;` ends nothing")
            .help("remove it");
    }

    pub(super) fn body(&mut self, contents: Contents) -> Parse<Body<'a>> {
        let open = self.expect(Kind::OpenBrace, "`{`")?;
        let usual_length = if contents == Contents::Attributes {
            6
        } else {
            4
        };
        let mut statements = Vec::with_capacity(usual_length);
        let mut complete = true;
        while self.lost || !self.eat(Kind::CloseBrace) {
            if self.at(Kind::Semicolon) && !self.lost {
                if !self.braces_mismatch() {
                    self.skip_semicolon();
                    continue;
                }
                self.unexpected("`}`");
                self.lost = true;
            }
            if self.at_outside() || (contents == Contents::Attributes && self.after_attributes()) {
                // Recovery from an earlier error may be what took the brace.
                if complete {
                    self.report_unclosed(open);
                }
                self.blame();
                complete = false;
                break;
            }
            let start = self.token.span;
            let kind = self.inner_statement(contents).unwrap_or_else(|Failed| {
                self.skip_past(Kind::Semicolon);
                complete = false;
                StatementKind::Invalid
            });
            let span = self.since(start);
            statements.push(Statement { kind, span });
        }
        Ok(Body {
            statements,
            span: self.since(open),
            complete,
        })
    }

    /// Whether this looks like what follows the closing brace of an `integer` or the like.
    fn after_attributes(&self) -> bool {
        match self.word() {
            "size" | "align" | "signed" | "encoding" | "base" | "byte_order" => false,
            "typealias" | "typedef" => true,
            "" => self.at(Kind::Define),
            _ => matches!(self.peek().kind, Kind::Semicolon | Kind::OpenBracket),
        }
    }

    fn inner_statement(&mut self, contents: Contents) -> Parse<StatementKind<'a>> {
        let kind = match contents {
            Contents::Fields => self.declaration(false)?,
            Contents::Block if self.at_type_naming() || self.at_compound_type() => {
                self.declaration(false)?
            }
            _ => StatementKind::Attribute(self.attribute()?),
        };
        self.end_statement(false)?;
        Ok(kind)
    }

    fn attribute(&mut self) -> Parse<Attribute<'a>> {
        let name = self.path("the name of an attribute")?;
        let operator = self.token;
        if !self.eat(Kind::Assign) && !self.eat(Kind::Define) {
            return Err(self.unexpected("`=` or `:=`"));
        }
        let is_type = match operator.kind {
            Kind::Define => !matches!(self.token.kind, Kind::Number | Kind::Text | Kind::Minus),
            _ => self.at_type_with_body(),
        };
        if is_type != (operator.kind == Kind::Define) {
            let (message, help) = match is_type {
                true => ("a type is assigned with `=`", "write `:=`"),
                false => ("a value is assigned with `:=`", "write `=`"),
            };
            self.report
                .departure("wrong-assignment", operator.span, message)
                .help(help);
        }
        let value = if is_type {
            let ty = self.ty(false)?;
            Value {
                span: ty.head,
                kind: ValueKind::Type(Box::new(ty)),
            }
        } else {
            self.value()?
        };
        Ok(Attribute { name, value })
    }

    /// Tells `= struct {` and `= struct name` from `name = string;`, where the word is a value.
    fn at_type_with_body(&self) -> bool {
        match self.word() {
            "struct" | "variant" | "enum" => self.peek().kind != Kind::Semicolon,
            "integer" | "floating_point" | "string" => self.peek().kind == Kind::OpenBrace,
            _ => false,
        }
    }

    fn declaration(&mut self, top_level: bool) -> Parse<StatementKind<'a>> {
        if self.word() == "typealias" {
            return self.typealias();
        }
        let mut is_typedef = self.word() == "typedef";
        if is_typedef {
            self.bump();
        }
        let ty = self.ty(true)?;
        // As in C, the keyword may also follow the type.
        if !is_typedef && self.word() == "typedef" && !self.at_line_start() {
            is_typedef = self.peek().kind == Kind::Word;
            if is_typedef {
                self.bump();
            }
        }
        let is_bare = self.at(Kind::Semicolon)
            || (top_level && (self.at(Kind::End) || is_structural_word(self.word())));
        let mut declarators = Vec::new();
        if is_typedef || !is_bare {
            declarators = vec![self.declarator()?];
            while self.eat(Kind::Comma) {
                declarators.push(self.declarator()?);
            }
        }
        let declaration = Box::new(Declaration { ty, declarators });
        Ok(match is_typedef {
            true => StatementKind::Typedef(declaration),
            false => StatementKind::Declaration(declaration),
        })
    }

    fn declarator(&mut self) -> Parse<Declarator<'a>> {
        let pointer = self.pointer();
        // With no functions in TSDL, parentheses change nothing.
        let mut open = 0usize;
        while self.eat(Kind::OpenParen) {
            open += 1;
        }
        if self.at_outside() || (self.word() == "align" && self.peek().kind == Kind::OpenParen) {
            return Err(self.unexpected("a name"));
        }
        let name = self.identifier("a name")?;
        if is_structural_word(&name.text) || is_c_type_word(&name.text) {
            self.keyword_as_name(&name.text, name.span);
        }
        let mut lengths = Vec::new();
        self.lengths(&mut lengths)?;
        for _ in 0..open {
            self.expect(Kind::CloseParen, "`)`")?;
            self.lengths(&mut lengths)?;
        }
        let bits = self.eat(Kind::Colon).then(|| self.value()).transpose()?;
        Ok(Declarator {
            pointer,
            name,
            lengths,
            bits,
        })
    }

    fn keyword_as_name(&mut self, word: &str, span: Span) {
        let message = format!("`{word}` is a keyword, and cannot be a name");
        let help = format!("write `_{word}`; readers drop the first underscore of a field's name");
        self.report
            .departure("keyword-as-name", span, message)
            .help(help);
    }

    fn pointer(&mut self) -> Option<Name<'a>> {
        if !self.at(Kind::Star) {
            return None;
        }
        let mut name = Joiner::new(self.text, self.bump());
        while self.at(Kind::Star) || self.word() == "const" {
            name.push(" ", self.bump());
        }
        Some(name.finish())
    }

    fn lengths(&mut self, lengths: &mut Vec<Value<'a>>) -> Parse<()> {
        while self.eat(Kind::OpenBracket) {
            if self.at(Kind::CloseBracket) {
                return Err(self.unexpected("a length, or the name of the field that holds it"));
            }
            lengths.push(self.value()?);
            self.expect(Kind::CloseBracket, "`]`")?;
        }
        Ok(())
    }

    fn typealias(&mut self) -> Parse<StatementKind<'a>> {
        self.bump();
        let ty = self.ty(false)?;
        let pointer = self.pointer();
        let mut lengths = Vec::new();
        self.lengths(&mut lengths)?;
        if self.at(Kind::Assign) {
            let span = self.bump();
            let message = "an alias is named with `=`";
            self.report
                .departure("wrong-assignment", span, message)
                .help("write `:=`");
        } else {
            self.expect(Kind::Define, "`:=`")?;
        }
        let alias = self.alias_name()?;
        Ok(StatementKind::Typealias(Box::new(Typealias {
            ty,
            pointer,
            lengths,
            alias,
        })))
    }

    fn alias_name(&mut self) -> Parse<Name<'a>> {
        let first = self.expect(Kind::Word, "the name of the alias")?;
        let mut name = Joiner::new(self.text, first);
        while self.at(Kind::Star)
            || is_c_type_word(self.word())
            || (self.at(Kind::Word)
                && !self.at_line_start()
                && !self.at_type_naming()
                && !self.at_outside())
        {
            name.push(" ", self.bump());
        }
        let name = name.finish();
        if is_structural_word(&name.text) {
            self.keyword_as_name(&name.text, name.span);
        }
        Ok(name)
    }
}
