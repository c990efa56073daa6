//! C bit-fields, `unit name:bits`: packed together, but never across the boundary of a unit.

use super::super::ast::Value;
use super::Lowering;
use super::types::{Layout, Shape, Type};

/// How far a structure has come, in bits, for as long as that is the same in every instance.
pub(super) struct Packing {
    offset: Option<u64>,
    /// A structure is aligned on the units of its bit-fields, wherever in them the fields start.
    pub unit_align: u64,
}

impl Default for Packing {
    fn default() -> Self {
        Self {
            offset: Some(0),
            unit_align: 1,
        }
    }
}

impl Packing {
    pub fn pass(&mut self, field: &Type<'_>) {
        match field.shape {
            Shape::Integer(integer, _) => self.advance(integer.layout),
            Shape::Float(layout) => self.advance(layout),
            _ => self.offset = None,
        }
    }

    fn advance(&mut self, layout: Layout) {
        let start = self
            .offset
            .and_then(|offset| offset.checked_next_multiple_of(layout.align));
        self.offset = start.and_then(|start| start.checked_add(u64::from(layout.bits)));
    }

    /// The alignment that puts a field of `bits` where a compiler would, if there is one.
    fn alignment(&self, unit: Layout, bits: u32) -> Option<u64> {
        let unit_bits = u64::from(unit.bits);
        let used = self.offset? % unit_bits;
        if used == 0 && self.offset? % unit.align == 0 {
            Some(unit.align)
        } else if used != 0 && used + u64::from(bits) <= unit_bits {
            Some(1)
        } else {
            (unit.align == unit_bits).then_some(unit.align)
        }
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn bit_field(
        &mut self,
        mut ty: Type<'a>,
        width: &Value<'_>,
        packing: &mut Packing,
    ) -> Option<Type<'a>> {
        let help = "declare the field as `integer { size = N; align = 1; }`";
        let Shape::Integer(integer, _) = &mut ty.shape else {
            self.report.error(
                "bit-field",
                width.span,
                "only an integer can be a bit-field",
            );
            return None;
        };
        let unit = integer.layout;
        let fits = |bits| (1..=u64::from(unit.bits)).contains(&bits);
        let bits = self.number(":bits", width, "between 1 and the size of its type", fits)? as u32;
        let Some(align) = packing.alignment(unit, bits) else {
            let message =
                "the place of this bit-field depends on padding that cannot be worked out";
            self.report
                .error("bit-field", width.span, message)
                .help(help);
            return None;
        };
        let message = "C bit-fields are part of CTF 1.8, but Babeltrace refuses them";
        self.report
            .note("bit-field", width.span, message)
            .help(help);
        integer.layout = Layout {
            bits,
            align,
            ..unit
        };
        packing.advance(integer.layout);
        packing.unit_align = packing.unit_align.max(unit.align);
        Some(ty)
    }
}
