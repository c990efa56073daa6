//! Type specifiers.

use super::super::ast::{Body, Enum, Enumerator, Name, Struct, Type, TypeKind, Variant};
use super::super::lexer::{Kind, is_c_type_word, is_structural_word};
use super::super::report::Quoted;
use super::statements::Contents;
use super::values::Joiner;
use super::{Failed, Parse, Parser};
use crate::metadata::limits;

impl<'a> Parser<'a, '_> {
    /// `name_follows` leaves the last word of `unsigned long count` for a declarator.
    pub(super) fn ty(&mut self, name_follows: bool) -> Parse<Type<'a>> {
        let ty = self.specifier(name_follows)?;
        if let TypeKind::Alias(name) = &ty.kind
            && self.at(Kind::OpenBrace)
        {
            self.blame();
            let message = format!("{} is no kind of type", Quoted(&name.text));
            let help = "the kinds are `integer`, `floating_point`, `string`, `enum`, `struct` and `variant`";
            self.report
                .error("unknown-type-kind", name.span, message)
                .help(help);
            return Err(Failed);
        }
        Ok(ty)
    }

    fn specifier(&mut self, name_follows: bool) -> Parse<Type<'a>> {
        // One level more, for the integer inside an enumeration.
        if self.depth > limits::NESTING {
            self.blame();
            let message = format!("types are nested more than {} deep", limits::NESTING);
            self.report.error("too-deep", self.token.span, message);
            return Err(Failed);
        }
        if self.word() == "const" && is_structural_word(self.source(self.peek().span)) {
            self.bump();
        }
        let start = self.token.span;
        self.depth += 1;
        let kind = self.type_kind(name_follows);
        self.depth -= 1;
        let kind = kind?;
        let head = match &kind {
            TypeKind::Alias(name) => name.span,
            _ => start,
        };
        let span = self.since(start);
        Ok(Type { kind, head, span })
    }

    fn type_kind(&mut self, name_follows: bool) -> Parse<TypeKind<'a>> {
        match self.word() {
            "integer" => {
                self.bump();
                self.body(Contents::Attributes).map(TypeKind::Integer)
            }
            "floating_point" => {
                self.bump();
                self.body(Contents::Attributes).map(TypeKind::Float)
            }
            "string" => {
                self.bump();
                self.optional_body(Contents::Attributes)
                    .map(TypeKind::String)
            }
            "struct" => self.structure(),
            "variant" => self.variant(),
            "enum" => self.enumeration(),
            _ => self.type_name(name_follows).map(TypeKind::Alias),
        }
    }

    fn type_name(&mut self, name_follows: bool) -> Parse<Name<'a>> {
        if self.at_outside() {
            return Err(self.unexpected("a type"));
        }
        let mut name = Joiner::new(self.text, self.expect(Kind::Word, "a type")?);
        while self.at(Kind::Word) && !is_structural_word(self.word()) {
            let is_c_word = is_c_type_word(self.word());
            let belongs = if name_follows {
                // A word on the next line is more likely to follow a forgotten `;`.
                let next = self.peek();
                matches!(next.kind, Kind::Word | Kind::Star | Kind::OpenParen)
                    && (is_c_word || self.on_one_line(self.token.span, next.span))
            } else {
                is_c_word || !self.at_line_start()
            };
            if !belongs {
                break;
            }
            name.push(" ", self.bump());
        }
        Ok(name.finish())
    }

    fn optional_body(&mut self, contents: Contents) -> Parse<Option<Body<'a>>> {
        self.at(Kind::OpenBrace)
            .then(|| self.body(contents))
            .transpose()
    }

    /// Takes `struct`, `variant` or `enum`, and the name after it.
    fn tag_name(&mut self) -> Option<Name<'a>> {
        self.bump();
        self.at(Kind::Word)
            .then(|| Joiner::new(self.text, self.bump()).finish())
    }

    fn structure(&mut self) -> Parse<TypeKind<'a>> {
        let name = self.tag_name();
        let body = self.optional_body(Contents::Fields)?;
        if name.is_none() && body.is_none() {
            return Err(self.unexpected("a name or `{`"));
        }
        let mut align = None;
        if self.word() == "align" && self.peek().kind == Kind::OpenParen {
            self.bump();
            self.bump();
            align = Some(self.value()?);
            self.expect(Kind::CloseParen, "`)`")?;
        }
        Ok(TypeKind::Struct(Box::new(Struct { name, body, align })))
    }

    fn variant(&mut self) -> Parse<TypeKind<'a>> {
        let name = self.tag_name();
        let mut tag = None;
        if self.eat(Kind::Less) {
            if !matches!(self.token.kind, Kind::Word | Kind::Text | Kind::OpenParen) {
                return Err(self.unexpected("the name of the field that selects the option"));
            }
            tag = Some(self.value()?);
            self.expect(Kind::Greater, "`>`")?;
        }
        let body = self.optional_body(Contents::Fields)?;
        if name.is_none() && body.is_none() {
            return Err(self.unexpected("`{`"));
        }
        Ok(TypeKind::Variant(Box::new(Variant { name, tag, body })))
    }

    fn enumeration(&mut self) -> Parse<TypeKind<'a>> {
        let name = self.tag_name();
        let container = self
            .eat(Kind::Colon)
            .then(|| self.specifier(false))
            .transpose()?;
        let mut enumeration = Box::new(Enum {
            name,
            container,
            enumerators: None,
            complete: true,
        });
        if self.at(Kind::OpenBrace) || enumeration.name.is_none() || enumeration.container.is_some()
        {
            self.enumerators(&mut enumeration)?;
        }
        Ok(TypeKind::Enum(enumeration))
    }

    fn enumerators(&mut self, enumeration: &mut Enum<'a>) -> Parse<()> {
        let open = self.expect(Kind::OpenBrace, "`{`")?;
        let enumerators = enumeration.enumerators.insert(Vec::new());
        while !self.eat(Kind::CloseBrace) {
            if self.at_outside() {
                self.report_unclosed(open);
                return Err(Failed);
            }
            match self.enumerator() {
                Ok(enumerator) => enumerators.push(enumerator),
                Err(Failed) => {
                    enumeration.complete = false;
                    self.skip_past(Kind::Comma);
                    if self.at(Kind::Semicolon) {
                        return Err(Failed);
                    }
                }
            }
        }
        Ok(())
    }

    fn enumerator(&mut self) -> Parse<Enumerator<'a>> {
        let label = match self.token.kind {
            Kind::Text => self.quoted(),
            _ => self.identifier("a label")?,
        };
        let low = self.eat(Kind::Assign).then(|| self.value()).transpose()?;
        let is_range = low.is_some() && self.eat(Kind::Ellipsis);
        let high = is_range.then(|| self.value()).transpose()?;
        // A `;` before another label or the brace stands for a comma; elsewhere a brace is missing.
        if self.at(Kind::Semicolon) && self.semicolon_separates_labels() {
            let span = self.bump();
            let message = "labels are separated by `;`";
            self.report
                .departure("wrong-separator", span, message)
                .help("write `,`");
        } else if !self.at(Kind::CloseBrace) {
            self.expect(Kind::Comma, "`,` or `}`")?;
        }
        Ok(Enumerator { label, low, high })
    }

    fn semicolon_separates_labels(&self) -> bool {
        let mut lexer = self.lexer.clone();
        let mut kinds =
            std::iter::repeat_with(|| lexer.token().kind).filter(|&kind| kind != Kind::Comment);
        match kinds.next() {
            Some(Kind::CloseBrace) => true,
            Some(Kind::Word | Kind::Text) => matches!(
                kinds.next(),
                Some(Kind::Assign | Kind::Comma | Kind::Semicolon | Kind::CloseBrace)
            ),
            _ => false,
        }
    }
}
