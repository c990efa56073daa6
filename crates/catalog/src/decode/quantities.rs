//! Sizes, durations, frequencies and addresses.

use super::{Number, Sink, Target};

/// Writes `value`, which is in the first of `units`, in the largest one that keeps it at 1 or more.
/// Writes nothing if that is the first.
fn scaled(value: i128, step: u64, decimals: u32, units: &[&str], sink: &mut Sink) {
    let Some(value) = u64::try_from(value).ok().filter(|value| *value >= step) else {
        return;
    };
    let precision = 10u64.pow(decimals);
    let mut divisor = 1;
    for (index, unit) in units.iter().enumerate().skip(1) {
        divisor *= step;
        let parts = (value % divisor * precision + divisor / 2) / divisor;
        let (whole, mut fraction) = (value / divisor + parts / precision, parts % precision);
        if whole >= step && index + 1 < units.len() {
            continue;
        }
        sink.decimal(whole);
        if fraction > 0 {
            let mut width = decimals as usize;
            while fraction % 10 == 0 {
                fraction /= 10;
                width -= 1;
            }
            sink.text(".");
            sink.digits(fraction, 10, width);
        }
        sink.text(" ");
        return sink.text(unit);
    }
}

/// Each of `units` is a thousand times the one before.
pub(super) fn decimal_units(number: Number, units: &[&str], sink: &mut Sink) {
    scaled(number.raw, 1000, 3, units, sink);
}

pub(super) fn bytes(count: i128, sink: &mut Sink) {
    scaled(
        count,
        1024,
        2,
        &["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"],
        sink,
    );
}

pub(super) fn sectors(number: Number, sink: &mut Sink) {
    match number.raw {
        1 => sink.text("512 bytes"),
        count => bytes(count.saturating_mul(512), sink),
    }
}

pub(super) fn page_order(number: Number, sink: &mut Sink) {
    if (0..64).contains(&number.raw) {
        sink.count(1 << number.raw, "page");
    }
}

pub(super) fn address(target: &Target, number: Number, sink: &mut Sink) {
    if number.raw != 0 && !target.shown_in_hexadecimal {
        sink.hexadecimal(number.unsigned());
    }
}
