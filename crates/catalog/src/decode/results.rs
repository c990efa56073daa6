//! What system calls return.

use super::{Number, Sink, Target, processes, quantities, table};
use crate::tables::Decoder;

/// Only -4095 to -1 are errors; other negative results are addresses or offsets.
pub(super) const LAST_ERROR: i64 = 4095;

/// Writes the error, if the value is one.
fn failure(target: &Target, number: Number, sink: &mut Sink) -> bool {
    // A result is a `long`, however the tracer declares it. A narrower field has no room for a sign it does not declare.
    let result = if number.bits < 32 {
        number.raw
    } else {
        number.signed().into()
    };
    let failed = (i128::from(-LAST_ERROR)..0).contains(&result);
    if failed {
        error(target, -result, sink);
    }
    failed
}

fn error(target: &Target, code: i128, sink: &mut Sink) {
    let code = Number::new(code, 64);
    if let Some(row) = target.row(Decoder::RESTART_CODE, code) {
        sink.implied("restart");
        return table::explained(row, sink);
    }
    sink.implied("error");
    match target.row(Decoder::ERROR_NAME, code) {
        Some(row) => table::explained(row, sink),
        None => sink.text("unknown error"),
    }
}

pub(super) fn errno(target: &Target, number: Number, sink: &mut Sink) {
    if !failure(target, number, sink) && number.raw < 0 {
        sink.text("not an error: ");
        sink.hexadecimal(number.unsigned());
    }
}

pub(super) fn address_or_errno(target: &Target, number: Number, sink: &mut Sink) {
    if !failure(target, number, sink) {
        quantities::address(target, number, sink);
    }
}

pub(super) fn clone_result(target: &Target, number: Number, sink: &mut Sink) {
    if !failure(target, number, sink) && number.raw == 0 {
        sink.text("in the ");
        sink.word("child");
    }
}

pub(super) fn signal_or_errno(target: &Target, number: Number, sink: &mut Sink) {
    if !failure(target, number, sink) {
        processes::signal(target, number.raw, sink);
    }
}

pub(super) fn positive_errno(target: &Target, number: Number, sink: &mut Sink) {
    if !failure(target, number, sink) && number.raw != 0 {
        error(target, number.raw, sink);
    }
}
