//! Lengths and tags where they are written: which field they name, and whether it will do.
//!
//! A relative path names the nearest earlier field around its declaration, even in a `typedef`
//! that is used elsewhere. Paths that find none are left for [`super::lookup`].

use super::super::ast::{Value, ValueKind};
use super::super::report::{Quoted, Report};
use super::Lowering;
use super::types::{Fields, Reference, Shape, Type};
use crate::metadata::{Section, Severity};

#[derive(Clone, Copy)]
pub(super) enum Purpose<'t, 'a> {
    Length,
    /// To select among these options.
    Tag(&'t Fields<'a>),
}

pub(super) fn split_path(path: &str) -> (&str, &str) {
    path.split_once('.').unwrap_or((path, ""))
}

/// Follows `path` inside a field, noting the position of each step.
pub(super) fn follow<'t, 'a>(
    mut ty: &'t Type<'a>,
    mut path: &str,
    steps: &mut Vec<usize>,
) -> Option<&'t Type<'a>> {
    while !path.is_empty() {
        let (Shape::Struct {
            members: fields, ..
        }
        | Shape::Variant {
            options: fields, ..
        }) = &ty.shape
        else {
            return None;
        };
        let (name, rest) = split_path(path);
        let index = fields.find(name)?;
        steps.push(index);
        (ty, path) = (&fields.list[index].ty, rest);
    }
    Some(ty)
}

/// Whether `target` can serve, with a report of whatever is wrong with it.
pub(super) fn check_target<'a>(
    target: &Type<'a>,
    reference: Reference<'_>,
    purpose: Purpose<'_, 'a>,
    report: &mut Report,
) -> bool {
    let (path, span) = (Quoted(reference.path), reference.span);
    match (purpose, &target.shape) {
        (Purpose::Length, Shape::Integer(integer, _)) if integer.layout.bits <= 64 => {
            if integer.signed {
                let message = format!("the length {path} is a signed integer");
                report
                    .departure("signed-length", span, message)
                    .help("make it unsigned");
            }
            true
        }
        (Purpose::Length, _) => {
            let message = format!("the length {path} is not an integer of at most 64 bits");
            report.error("length-type", span, message);
            false
        }
        (Purpose::Tag(options), Shape::Integer(_, Some(labels))) => {
            if !options
                .list
                .iter()
                .any(|option| labels.selecting(options, option.name).is_some())
            {
                let message = format!("no option of this variant is named after a label of {path}");
                let help = "give each option the name of the label that selects it";
                report
                    .departure("unselectable-variant", span, message)
                    .help(help);
            }
            true
        }
        (Purpose::Tag(_), _) => {
            let message = format!("the tag {path} is not an enumeration");
            let help = "declare it as an `enum` whose labels are the names of the options";
            report.error("tag-type", span, message).help(help);
            false
        }
    }
}

pub(super) fn report_unknown(severity: Severity, reference: Reference<'_>, report: &mut Report) {
    let message = format!("no field {} comes before this one", Quoted(reference.path));
    let help = "declare the field that holds a length or a tag before the field that needs it";
    report
        .add(severity, "unknown-field", reference.span, message)
        .help(help);
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn reference(
        &mut self,
        value: &'a Value<'a>,
        purpose: Purpose<'_, 'a>,
    ) -> Option<Reference<'a>> {
        let Some(path) = value.text() else {
            self.wrong_value(Severity::Error, "<tag>", value, "the name of a field");
            return None;
        };
        if matches!(value.kind, ValueKind::Text(_)) {
            let message = "the name of a field takes no quotes";
            self.report
                .departure("quoted-path", value.span, message)
                .help("remove them");
        }
        let mut reference = Reference {
            path,
            span: value.span,
            home: None,
        };
        if Section::of_path(path).is_some() {
            return Some(reference);
        }
        let (name, rest) = split_path(path);
        let mut structures = self.scopes.iter().rev().filter(|scope| scope.is_structure);
        let found = structures.find_map(|scope| {
            let first = &scope.fields.list[scope.fields.find(name)?];
            Some((scope.fields.id, follow(&first.ty, rest, &mut Vec::new())?))
        });
        let Some((home, target)) = found else {
            self.unbound.insert(value.span.start, reference);
            return Some(reference);
        };
        reference.home = Some(home);
        // Naming a large variant many times must not cost its size each time.
        if let Purpose::Tag(options) = purpose
            && !self
                .budget
                .spend(options.list.len(), value.span, self.report)
        {
            return None;
        }
        check_target(target, reference, purpose, self.report).then_some(reference)
    }

    /// Reports the relative paths that name nothing, in types that no stream or event uses.
    pub(super) fn report_unbound(&mut self) {
        // After an error, the field or the use may be among what was left out.
        if !self.report.has_errors() {
            for &reference in self.unbound.values() {
                report_unknown(Severity::Departure, reference, self.report);
            }
        }
    }
}
