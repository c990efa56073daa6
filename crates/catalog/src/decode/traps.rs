//! Timers and page faults.

use super::sink::List;
use super::{Number, Sink, Target, table};
use crate::tables::Decoder;

pub(super) fn jiffies_due(expires: Number, now: Option<i128>, sink: &mut Sink) {
    let Some(now) = now else { return };
    // The counter wraps, on 32-bit kernels five minutes after boot.
    let ticks = Number::new(expires.raw.wrapping_sub(now), expires.bits).signed();
    sink.text(if ticks < 0 { "overdue by " } else { "in " });
    sink.count(ticks.unsigned_abs(), "tick");
}

pub(super) fn timer_flags(target: &Target, number: Number, sink: &mut Sink) {
    const CPU: u64 = 0x3_ffff;
    const OPTIONS: u64 = 0x3c_0000;
    const BUCKET_SHIFT: u32 = 22;

    let flags = number.unsigned();
    sink.text("CPU ");
    sink.decimal(flags & CPU);
    table::set_bits(
        Decoder::TIMER_BITS,
        target,
        flags & OPTIONS,
        &mut List::continuing(", "),
        sink,
    );
    sink.text(", bucket ");
    sink.decimal(flags >> BUCKET_SHIFT);
}

pub(super) fn x86_fault(target: &Target, number: Number, sink: &mut Sink) {
    const PRESENT: u64 = 1;
    const WRITE: u64 = 2;
    const USER: u64 = 4;
    const FETCH: u64 = 16;

    let code = number.unsigned();
    let either = |bit, set, clear| if code & bit == 0 { clear } else { set };
    sink.word(either(USER, "user", "kernel"));
    sink.text(" ");
    sink.word(either(FETCH, "fetch", either(WRITE, "write", "read")));
    sink.text(either(PRESENT, ", ", ", page "));
    sink.word(either(PRESENT, "protection violation", "not present"));
    let rest = code & !(PRESENT | USER | if code & FETCH == 0 { WRITE } else { FETCH });
    table::set_bits(
        Decoder::X86_FAULT_DETAIL,
        target,
        rest,
        &mut List::continuing(", "),
        sink,
    );
}
