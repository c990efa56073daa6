//! Creating threads, waiting for them, their clocks and their signals.

use super::sink::List;
use super::{Number, Sink, Target, table};
use crate::platform::Abis;
use crate::tables::{Decoder, Kind};

pub(super) fn fork_kind(child_pid: Number, child_tid: Option<i128>, sink: &mut Sink) {
    if let Some(tid) = child_tid {
        sink.text("new ");
        sink.word(if tid == child_pid.raw {
            "process"
        } else {
            "thread"
        });
    }
}

pub(super) fn clone_flags(target: &Target, number: Number, sink: &mut Sink) {
    const EXIT_SIGNAL: u64 = 0xff;

    let flags = number.unsigned();
    let mut list = List::new("|");
    table::set_bits(
        Decoder::CLONE_BITS,
        target,
        flags & !EXIT_SIGNAL,
        &mut list,
        sink,
    );
    match (
        flags & EXIT_SIGNAL,
        target.label(Decoder::SIGNAL_NAME, (flags & EXIT_SIGNAL).into()),
    ) {
        (0, _) => {}
        (_, Some(name)) => list.next(sink).word(name),
        (signal, None) => {
            list.next(sink).text("signal ");
            sink.decimal(signal);
        }
    }
}

pub(super) fn clock_id(target: &Target, number: Number, sink: &mut Sink) {
    let id = number.int();
    if id >= 0 {
        return table::enumeration(Decoder::CLOCK_NAME, target, number, sink);
    }
    // A negative id holds the complement of an owner above three bits of kind.
    let owner = !(id >> 3);
    let (own, other) = match id & 7 {
        3 => ("clock of descriptor 0", "clock of descriptor "),
        0..=2 => ("CPU time of this process", "CPU time of process "),
        4..=6 => ("CPU time of this thread", "CPU time of thread "),
        _ => return sink.text("unknown"),
    };
    if owner == 0 {
        sink.text(own);
    } else {
        sink.text(other);
        sink.decimal(owner);
    }
}

pub(super) fn wait_status(target: &Target, number: Number, sink: &mut Sink) {
    const STOPPED: u64 = 0x7f;
    const CORE_DUMPED: u64 = 0x80;

    let status = number.unsigned();
    let (low, high) = (status & 0xff, status >> 8);
    let named = |word, signal: u64, sink: &mut Sink| {
        sink.word(word);
        sink.text(" by ");
        if let Some(name) = target.label(Decoder::SIGNAL_NAME, signal.into()) {
            sink.word(name);
        } else {
            sink.text("signal ");
            sink.decimal(signal);
        }
    };
    match (low, high) {
        (0xff, 0xff) => sink.word("continued"),
        (0, ..=0xff) => {
            sink.word("exited");
            sink.text(" with ");
            sink.decimal(high);
        }
        (STOPPED, ..=0xff) => named("stopped", high, sink),
        (_, 0) => {
            named("killed", low & !CORE_DUMPED, sink);
            sink.text(if low & CORE_DUMPED == 0 {
                ""
            } else {
                ", core dumped"
            });
        }
        _ => sink.text("unknown"),
    }
}

pub(super) fn signal(target: &Target, number: i128, sink: &mut Sink) {
    let last = if target.abis.overlaps(Abis::MIPS) {
        128
    } else {
        64
    };
    match target.label(Decoder::SIGNAL_NAME, number) {
        Some(name) => sink.word(name),
        None if number == 0 => sink.text("no signal"),
        // Not named as SIGRTMIN+n, since each C library keeps a different number of them for itself.
        None if (32..=last).contains(&number) => {
            sink.word("real-time");
            sink.text(" signal");
        }
        None => sink.text("unknown"),
    }
}

pub(super) fn signal_code(target: &Target, number: Number, signal: Option<i128>, sink: &mut Sink) {
    // Up to Linux 4.13 the upper half holds a class.
    let (class, code) = match number.int() >> 16 {
        class @ 1..=7 => (class, i32::from(number.int() as i16)),
        _ => (0, number.int()),
    };
    let code = Number::new(code.into(), 32);
    let by_class = match class {
        2 => Some(Decoder::POLL_CODE),
        4 => Some(Decoder::CHILD_CODE),
        _ => None,
    };
    let by_signal = match Decoder::SIGNAL_CAUSE.record().kind {
        Kind::Switch { on } => table::case(Decoder::SIGNAL_CAUSE, on, target, signal),
        _ => None,
    };
    match target
        .row(Decoder::SIGNAL_SENDER, code)
        .or_else(|| target.row(by_class.or(by_signal)?, code))
    {
        Some(row) => table::explained(row, sink),
        None if signal.is_some() => sink.text("unknown"),
        None => {}
    }
}
