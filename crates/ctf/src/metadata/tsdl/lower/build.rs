//! Expands the type of a root into field classes.

use std::rc::Rc;

use super::super::report::Quoted;
use super::Lowering;
use super::references::Purpose;
use super::roots::Earlier;
use super::types::{self, Field, Fields, Layout, Reference, Shape, Type};
use crate::metadata::{
    Array, FieldClass, Length, Member, Scalar, ScalarEncoding, ScalarKind, Section, Structure,
    Text, TextEncoding, Variant, VariantOption,
};

/// A structure or variant around the field being built.
pub(super) struct Frame<'a> {
    pub fields: Rc<Fields<'a>>,
    /// The position of the field being built.
    pub current: usize,
    /// The members before it. A variant has none: its other options are not there with this one.
    pub members: Vec<Member>,
}

pub(super) struct Builder<'b, 'e, 'a, 'r> {
    pub lowering: &'b mut Lowering<'a, 'r>,
    pub root: Section,
    pub earlier: &'b mut Earlier<'e, 'a>,
    /// The stream's clock, which a field named as a timestamp may be the first to imply.
    pub clock: &'b mut Option<usize>,
    pub frames: Vec<Frame<'a>>,
    /// Arrays around the field being built.
    pub arrays: usize,
}

impl<'b, 'e, 'a, 'r> Builder<'b, 'e, 'a, 'r> {
    pub fn new(
        lowering: &'b mut Lowering<'a, 'r>,
        root: Section,
        earlier: &'b mut Earlier<'e, 'a>,
        clock: &'b mut Option<usize>,
    ) -> Self {
        Self {
            lowering,
            root,
            earlier,
            clock,
            frames: Vec::new(),
            arrays: 0,
        }
    }

    pub fn structure(&mut self, fields: &Rc<Fields<'a>>, min_align: u64) -> Option<Structure> {
        let level = self.enter(fields, fields.list.len());
        let mut sound = true;
        for (index, field) in fields.list.iter().enumerate() {
            self.frames[level].current = index;
            let name = fields.shown_name(field.name);
            let class = self.class(&field.ty, field);
            sound &= class.is_some();
            // A stand-in keeps the positions right, so that later mistakes are found too.
            let mut class = class.unwrap_or(FieldClass::Structure(Structure::default()));
            self.give_roles(&mut class, field, name, true);
            let name = name.to_owned();
            self.frames[level].members.push(Member { name, class });
        }
        let members = self.frames.pop()?.members;
        sound.then_some(Structure { min_align, members })
    }

    fn enter(&mut self, fields: &Rc<Fields<'a>>, capacity: usize) -> usize {
        self.frames.push(Frame {
            fields: Rc::clone(fields),
            current: 0,
            members: Vec::with_capacity(capacity),
        });
        self.frames.len() - 1
    }

    /// `field` is the one that has this type, or an array of it.
    fn class(&mut self, ty: &Type<'a>, field: &Field<'a>) -> Option<FieldClass> {
        match &ty.shape {
            Shape::Integer(integer, labels) => {
                let kind = ScalarKind::Integer {
                    signed: integer.signed,
                    base: integer.base,
                    mappings: labels
                        .as_ref()
                        .map(|labels| labels.mappings.clone())
                        .unwrap_or_default(),
                };
                Some(scalar(integer.layout, kind))
            }
            Shape::Float(layout) => Some(scalar(*layout, ScalarKind::Float)),
            Shape::String => Some(text(None)),
            Shape::Struct { members, min_align } => self
                .structure(members, *min_align)
                .map(FieldClass::Structure),
            Shape::Array(element, length) => self.array(element, *length, field),
            Shape::Variant {
                options,
                tag: Some(tag),
            } => self.variant(options, *tag),
            Shape::Variant { tag: None, .. } => {
                let message = format!("the variant {} has no tag", Quoted(field.name));
                let help = "name the field that selects the option, as in `variant <kind> { ... }`";
                self.lowering
                    .report
                    .error("missing-tag", field.span, message)
                    .help(help);
                None
            }
        }
    }

    fn array(
        &mut self,
        element: &Type<'a>,
        length: types::Length<'a>,
        field: &Field<'a>,
    ) -> Option<FieldClass> {
        let length = match length {
            types::Length::Static(length) => Some(Length::Static(length)),
            types::Length::Dynamic(reference) => {
                let target = self.resolve(reference, Purpose::Length);
                target.map(|target| Length::Dynamic(target.key))
            }
        };
        if let Shape::Integer(integer, _) = element.shape
            && integer.is_character
            && (integer.layout.bits, integer.layout.align) == (8, 8)
        {
            return Some(text(Some(length?)));
        }
        self.arrays += 1;
        let element = self.class(element, field);
        self.arrays -= 1;
        Some(FieldClass::Array(Box::new(Array {
            min_align: 1,
            length: length?,
            element: element?,
        })))
    }

    fn variant(&mut self, fields: &Rc<Fields<'a>>, tag: Reference<'a>) -> Option<FieldClass> {
        let target = self.resolve(tag, Purpose::Tag(fields));
        let labels = target.as_ref().and_then(|target| target.labels.as_deref());
        let level = self.enter(fields, 0);
        let mut options = Vec::with_capacity(fields.list.len());
        for (index, field) in fields.list.iter().enumerate() {
            self.frames[level].current = index;
            let name = fields.shown_name(field.name);
            let mapping = labels.and_then(|labels| labels.selecting(fields, field.name));
            let ranges = mapping.map_or(&[][..], |mapping| &mapping.ranges);
            if self
                .lowering
                .budget
                .spend(ranges.len(), tag.span, self.lowering.report)
                && let Some(mut class) = self.class(&field.ty, field)
            {
                self.give_roles(&mut class, field, name, false);
                options.push(VariantOption {
                    name: Some(name.to_owned()),
                    ranges: ranges.to_vec(),
                    class,
                });
            }
        }
        self.frames.pop();
        let target = target.filter(|_| options.len() == fields.list.len())?;
        Some(FieldClass::Variant(Variant {
            selector: target.key,
            selector_signed: target.signed,
            options,
        }))
    }
}

fn scalar(layout: Layout, kind: ScalarKind) -> FieldClass {
    FieldClass::Scalar(Scalar {
        encoding: ScalarEncoding::Fixed {
            bits: layout.bits,
            align: layout.align,
            byte_order: layout.byte_order,
            reversed: false,
        },
        kind,
        roles: Vec::new(),
        saves: Vec::new(),
    })
}

fn text(length: Option<Length>) -> FieldClass {
    FieldClass::Text(Text {
        length,
        encoding: TextEncoding::Utf8,
        align: 8,
    })
}
