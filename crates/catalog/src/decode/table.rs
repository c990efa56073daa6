//! Readings that are a look-up in a table.

use super::sink::List;
use super::{Number, Sink, Target, read};
use crate::tables::{Decoder, Row};

impl Target {
    pub(crate) fn has(&self, row: &Row) -> bool {
        row.abis.overlaps(self.abis) && row.kernels.contains(self.kernel)
    }

    /// The row of a table that is not a set of flags. Tracers often declare the wrong signedness, so both are tried.
    pub(crate) fn row(&self, table: Decoder, number: Number) -> Option<&'static Row> {
        let rows = table.rows();
        let with_value = |value: i128| {
            let start = rows.partition_point(|row| row.value < value);
            rows[start..]
                .iter()
                .take_while(|row| row.value == value)
                .find(|row| self.has(row))
        };
        let other = if number.raw < 0 {
            number.unsigned().into()
        } else {
            number.signed().into()
        };
        with_value(number.raw).or_else(|| (other != number.raw).then(|| with_value(other))?)
    }

    pub(super) fn label(&self, table: Decoder, value: i128) -> Option<&'static str> {
        self.row(table, Number::new(value, 64))
            .map(|row| row.label.get())
    }
}

pub(super) fn enumeration(table: Decoder, target: &Target, number: Number, sink: &mut Sink) {
    match target.row(table, number) {
        Some(row) => sink.word(row.label.get()),
        None => sink.text("unknown"),
    }
}

/// A row's label and its explanation.
pub(super) fn explained(row: &Row, sink: &mut Sink) {
    sink.word(row.label.get());
    if let Some(about) = row.about.optional() {
        sink.text(": ");
        sink.text(about);
    }
}

pub(super) fn flags(
    table: Decoder,
    low_mask: u64,
    target: &Target,
    number: Number,
    sink: &mut Sink,
) {
    let mut bits = number.unsigned();
    let mut list = List::new("|");
    if let Some(low) = table.cases().first() {
        if let Some(label) = target.label(low.table, (bits & low_mask).into()) {
            list.next(sink).word(label);
            bits &= !low_mask;
        } else if bits & low_mask == 0 {
            list.next(sink).text("unknown");
        }
    } else if bits == 0
        && let Some(empty) = table
            .rows()
            .iter()
            .find(|row| row.value == 0 && target.has(row))
    {
        sink.word(empty.label.get());
    }
    set_bits(table, target, bits, &mut list, sink);
}

/// Adds the names of `bits` to a list, then the bits that have none.
pub(super) fn set_bits(
    table: Decoder,
    target: &Target,
    bits: u64,
    list: &mut List,
    sink: &mut Sink,
) {
    let mut unnamed = bits;
    for row in table
        .rows()
        .iter()
        .filter(|row| row.value != 0 && target.has(row))
    {
        let mask = row.value as u64;
        if unnamed & mask == mask {
            list.next(sink).word(row.label.get());
            unnamed &= !mask;
        } else if bits & mask == mask {
            sink.implied(row.label.get());
        }
    }
    if unnamed != 0 {
        list.next(sink).text("unknown ");
        sink.hexadecimal(unnamed);
    }
}

/// The table that the related field's value selects.
pub(super) fn case(
    switch: Decoder,
    on: Decoder,
    target: &Target,
    related: Option<i128>,
) -> Option<Decoder> {
    let label = target.label(on, related?)?;
    switch
        .cases()
        .iter()
        .find(|case| case.label.get() == label)
        .map(|case| case.table)
}

pub(super) fn switch(
    switch: Decoder,
    on: Decoder,
    target: &Target,
    number: Number,
    related: Option<i128>,
    sink: &mut Sink,
) {
    if let Some(table) = case(switch, on, target, related) {
        read(table, target, number, None, sink);
    }
}
