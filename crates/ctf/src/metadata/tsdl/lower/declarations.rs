//! Declarations, and the types built from other types: structures, variants and arrays.

use std::rc::Rc;

use super::super::ast::{self, Body, Name, Span, Statement, StatementKind, TypeKind, Value};
use super::super::report::Quoted;
use super::Lowering;
use super::bit_fields::Packing;
use super::names::{Namespace, Scope};
use super::references::Purpose;
use super::types::{Field, Fields, Length, Shape, Summary, Type};
use crate::metadata::{EnvValue, Severity, limits};

impl<'a> Lowering<'a, '_> {
    /// `None` for a type with an error, which has been reported.
    pub(super) fn ty(&mut self, syntax: &'a ast::Type<'a>) -> Option<Type<'a>> {
        let head = syntax.head;
        match &syntax.kind {
            TypeKind::Alias(name) => self.named(Namespace::Alias, &name.text, name.span),
            TypeKind::Integer(body) => self.integer(body, head),
            TypeKind::Float(body) => self.float(body, head),
            TypeKind::String(body) => self.string(body.as_ref()),
            TypeKind::Enum(enumeration) => self.enumeration(enumeration, head),
            TypeKind::Struct(structure) => self.structure(structure, head),
            TypeKind::Variant(variant) => self.variant(variant, head),
        }
    }

    /// Carries out a statement that names types, in the innermost scope.
    pub(super) fn declare(&mut self, statement: &'a Statement<'a>) {
        match &statement.kind {
            StatementKind::Typealias(alias) => {
                let ty = match &alias.pointer {
                    Some(pointer) => self.pointer(&alias.ty, pointer),
                    None => self.ty(&alias.ty),
                };
                let ty = self.arrays(ty, &alias.lengths);
                self.define(Namespace::Alias, &alias.alias, ty);
            }
            StatementKind::Typedef(typedef) => {
                let mut base = None;
                for declarator in &typedef.declarators {
                    let mut ty = self.declared_type(&typedef.ty, &mut base, declarator);
                    if let Some(bits) = &declarator.bits {
                        self.report.error(
                            "bit-field",
                            bits.span,
                            "only a field can be a bit-field",
                        );
                        ty = None;
                    }
                    self.define(Namespace::Alias, &declarator.name, ty);
                }
            }
            StatementKind::Declaration(declaration) => {
                self.ty(&declaration.ty);
                if !names_a_type(&declaration.ty) {
                    let message = "this declaration names no type, and has no effect";
                    let help = "name a type with `typealias TYPE := NAME;`";
                    self.report
                        .note("useless-declaration", declaration.ty.head, message)
                        .help(help);
                }
            }
            StatementKind::Block(_) | StatementKind::Attribute(_) | StatementKind::Invalid => {}
        }
    }

    /// `base` keeps the meaning of `syntax` from one declarator of a statement to the next.
    fn declared_type(
        &mut self,
        syntax: &'a ast::Type<'a>,
        base: &mut Option<Option<Type<'a>>>,
        declarator: &'a ast::Declarator<'a>,
    ) -> Option<Type<'a>> {
        let ty = match &declarator.pointer {
            Some(pointer) => self.pointer(syntax, pointer),
            None => base.get_or_insert_with(|| self.ty(syntax)).clone(),
        };
        self.arrays(ty, &declarator.lengths)
    }

    /// A pointer is only an alias whose name has stars. It is shown in hexadecimal.
    fn pointer(&mut self, syntax: &'a ast::Type<'a>, pointer: &Name<'_>) -> Option<Type<'a>> {
        let (keyword, name) = match &syntax.kind {
            TypeKind::Alias(name) => ("", Some(name)),
            TypeKind::Struct(structure) => ("struct ", structure.name.as_ref()),
            TypeKind::Variant(variant) => ("variant ", variant.name.as_ref()),
            TypeKind::Enum(enumeration) => ("enum ", enumeration.name.as_ref()),
            _ => ("", None),
        };
        let Some(name) = name else {
            let help = "name an integer as the pointer, as in `typealias uint64_t := void *;`";
            let message = "TSDL has no pointers, only aliases whose names end in `*`";
            self.report
                .error("unknown-type", pointer.span, message)
                .help(help);
            return None;
        };
        let name = format!("{keyword}{} {}", name.text, pointer.text);
        let mut ty = self.named(Namespace::Alias, &name, syntax.head.to(pointer.span))?;
        if let Shape::Integer(integer, None) = &mut ty.shape {
            integer.base = 16;
        }
        Some(ty)
    }

    fn arrays(&mut self, element: Option<Type<'a>>, lengths: &'a [Value<'a>]) -> Option<Type<'a>> {
        lengths.iter().rev().fold(element, |element, value| {
            let length = self.length(value);
            let element = element?;
            let mut summary = Summary::LEAF;
            summary.include(element.summary, value.text().unwrap_or_default());
            self.within_depth(Shape::Array(Rc::new(element), length?), summary, value.span)
        })
    }

    fn length(&mut self, value: &'a Value<'a>) -> Option<Length<'a>> {
        let Some(path) = value.text() else {
            let wanted = "zero or more, or the name of a field";
            return self
                .number("[length]", value, wanted, |_| true)
                .map(Length::Static);
        };
        let Some(name) = path.strip_prefix("env.") else {
            return self.reference(value, Purpose::Length).map(Length::Dynamic);
        };
        let length = match self.env.get(name) {
            Some(&EnvValue::Integer(length)) => u64::try_from(length).ok(),
            _ => None,
        };
        if length.is_none() && !self.env.incomplete && !self.doubtful.contains(name) {
            let message = format!(
                "`env` has no entry {} that is an integer, zero or more",
                Quoted(name)
            );
            self.report.error("unknown-field", value.span, message);
        }
        length.map(Length::Static)
    }

    fn within_depth(&mut self, shape: Shape<'a>, summary: Summary, span: Span) -> Option<Type<'a>> {
        if summary.depth > limits::NESTING {
            let message = format!("types are nested more than {} deep", limits::NESTING);
            self.report.error("too-deep", span, message);
            return None;
        }
        Some(Type { shape, summary })
    }

    fn structure(&mut self, syntax: &'a ast::Struct<'a>, head: Span) -> Option<Type<'a>> {
        let Some(body) = &syntax.body else {
            if let Some(align) = &syntax.align {
                let message = "`align` counts only after the body of a structure; it is ignored";
                self.report.note("ignored-align", align.span, message);
            }
            let name = syntax.name.as_ref()?;
            return self.named(Namespace::Struct, &name.text, name.span);
        };
        let mut packing = Packing::default();
        let fields = self.fields(body, Some(&mut packing));
        let min_align = syntax
            .align
            .as_ref()
            .map_or(Some(1), |value| self.structure_alignment(value));
        let ty = fields
            .zip(min_align)
            .and_then(|((members, summary), min_align)| {
                let min_align = min_align.max(packing.unit_align);
                self.within_depth(Shape::Struct { members, min_align }, summary, head)
            });
        if let Some(name) = &syntax.name {
            self.define(Namespace::Struct, name, ty.clone());
        }
        ty
    }

    fn structure_alignment(&mut self, value: &Value<'_>) -> Option<u64> {
        if value.integer() == Some(0) {
            self.wrong_value(
                Severity::Departure,
                "align",
                value,
                "a power of two, in bits",
            );
            return Some(1);
        }
        self.alignment(value)
    }

    fn variant(&mut self, syntax: &'a ast::Variant<'a>, head: Span) -> Option<Type<'a>> {
        let mut ty = match (&syntax.body, &syntax.name) {
            (Some(body), _) => self.fields(body, None).and_then(|(options, summary)| {
                self.within_depth(Shape::Variant { options, tag: None }, summary, head)
            }),
            (None, name) => name
                .as_ref()
                .and_then(|name| self.named(Namespace::Variant, &name.text, name.span)),
        };
        if let Some(value) = &syntax.tag {
            ty = ty.and_then(|ty| self.tagged(ty, value));
        }
        if let (Some(_), Some(name)) = (&syntax.body, &syntax.name) {
            self.define(Namespace::Variant, name, ty.clone());
        }
        ty
    }

    fn tagged(&mut self, mut variant: Type<'a>, value: &'a Value<'a>) -> Option<Type<'a>> {
        let Shape::Variant { options, tag } = &mut variant.shape else {
            self.report
                .error("tag-type", value.span, "only a variant takes a tag");
            return None;
        };
        let reference = self.reference(value, Purpose::Tag(options))?;
        *tag = Some(reference);
        variant.summary.include(Summary::LEAF, reference.path);
        Some(variant)
    }

    /// `packing` is that of a structure; the options of a variant have none.
    fn fields(
        &mut self,
        body: &'a Body<'a>,
        mut packing: Option<&mut Packing>,
    ) -> Option<(Rc<Fields<'a>>, Summary)> {
        let fields = Fields::new(body.span.start, body.statements.len());
        self.scopes
            .push(Scope::with_fields(fields, packing.is_some()));
        let mut sound = body.complete;
        for statement in &body.statements {
            match &statement.kind {
                StatementKind::Declaration(declaration) => {
                    sound &= self.add_fields(declaration, packing.as_deref_mut());
                }
                _ => self.declare(statement),
            }
        }
        let fields = self.scopes.pop()?.fields;
        let mut summary = Summary::LEAF;
        for field in &fields.list {
            summary.include(field.ty.summary, field.name);
        }
        sound.then(|| (Rc::new(fields), summary))
    }

    /// Adds the fields of one statement to the innermost scope; false if one has an error.
    fn add_fields(
        &mut self,
        syntax: &'a ast::Declaration<'a>,
        mut packing: Option<&mut Packing>,
    ) -> bool {
        if syntax.declarators.is_empty() {
            if names_a_type(&syntax.ty) {
                return self.ty(&syntax.ty).is_some();
            }
            // After a lost brace, the name of the enclosing field looks like a type alone.
            if !self.is_damaged(syntax.ty.head) {
                let message = "a field needs both a type and a name";
                self.report.error("missing-name", syntax.ty.head, message);
            }
            return false;
        }
        let mut sound = true;
        let mut base = None;
        for declarator in &syntax.declarators {
            let mut ty = self.declared_type(&syntax.ty, &mut base, declarator);
            let mut alone = Packing::default();
            let packing = packing.as_deref_mut().unwrap_or(&mut alone);
            match (&declarator.bits, &ty) {
                (Some(bits), _) => ty = ty.and_then(|unit| self.bit_field(unit, bits, packing)),
                (None, Some(ty)) => packing.pass(ty),
                (None, None) => {}
            }
            sound &= ty.is_some_and(|ty| self.add_field(&declarator.name, ty));
        }
        sound
    }

    fn add_field(&mut self, name: &'a Name<'a>, ty: Type<'a>) -> bool {
        let Some(Scope { fields, .. }) = self.scopes.last_mut() else {
            return false;
        };
        if fields.position(&name.text).is_some() {
            let message = format!("there is already a field named {}", Quoted(&name.text));
            self.report
                .error("duplicate-field", name.span, message)
                .help("rename one of the two");
            return false;
        }
        fields.push(Field {
            name: &name.text,
            span: name.span,
            ty,
        });
        true
    }
}

fn names_a_type(syntax: &ast::Type<'_>) -> bool {
    match &syntax.kind {
        TypeKind::Struct(structure) => structure.name.is_some() && structure.body.is_some(),
        TypeKind::Variant(variant) => variant.name.is_some() && variant.body.is_some(),
        TypeKind::Enum(enumeration) => {
            enumeration.name.is_some() && enumeration.enumerators.is_some()
        }
        _ => false,
    }
}
