//! The arguments of futex, whose roles depend on the operation. Those without one hold leftovers.

use super::{Number, Sink, Target, quantities};
use crate::tables::Decoder;

const UNUSED: &str = "unused";

/// The operation's name without `FUTEX_`.
fn command(target: &Target, op: Option<i128>) -> Option<&'static str> {
    target
        .label(Decoder::FUTEX_COMMAND, op? & 0x7f)?
        .strip_prefix("FUTEX_")
}

fn threads(verb: &str, number: Number, sink: &mut Sink) {
    sink.text(verb);
    match number.int() {
        i32::MAX => sink.text(" all"),
        count => {
            sink.text(" up to ");
            sink.decimal(count);
        }
    }
}

pub(super) fn value(target: &Target, number: Number, op: Option<i128>, sink: &mut Sink) {
    match command(target, op) {
        Some("WAIT" | "WAIT_BITSET" | "WAIT_REQUEUE_PI") => sink.text("expected value"),
        Some("WAKE" | "WAKE_BITSET" | "WAKE_OP" | "REQUEUE" | "CMP_REQUEUE" | "CMP_REQUEUE_PI") => {
            threads("wake", number, sink)
        }
        Some(_) => sink.word(UNUSED),
        None => {}
    }
}

pub(super) fn value3(target: &Target, number: Number, op: Option<i128>, sink: &mut Sink) {
    match command(target, op) {
        Some("WAIT_BITSET" | "WAKE_BITSET") if number.int() == -1 => sink.text("match any"),
        Some("WAIT_BITSET" | "WAKE_BITSET") => {
            sink.text("mask ");
            sink.hexadecimal(number.unsigned());
        }
        Some("CMP_REQUEUE" | "CMP_REQUEUE_PI") => sink.text("expected value"),
        Some("WAKE_OP") => sink.text("encoded operation"),
        Some(_) => sink.word(UNUSED),
        None => {}
    }
}

pub(super) fn timeout(target: &Target, number: Number, op: Option<i128>, sink: &mut Sink) {
    let pointer = match command(target, op) {
        Some("WAIT") => "points to a timeout",
        Some("WAIT_BITSET" | "WAIT_REQUEUE_PI" | "LOCK_PI" | "LOCK_PI2") => "points to a deadline",
        Some("REQUEUE" | "CMP_REQUEUE" | "CMP_REQUEUE_PI") => {
            return threads("requeue", number, sink);
        }
        Some("WAKE_OP") => return threads("on the second word wake", number, sink),
        Some(_) => return sink.word(UNUSED),
        None => return,
    };
    sink.text(if number.raw == 0 {
        "no timeout"
    } else {
        pointer
    });
}

pub(super) fn address2(target: &Target, number: Number, op: Option<i128>, sink: &mut Sink) {
    match command(target, op) {
        Some("REQUEUE" | "CMP_REQUEUE" | "CMP_REQUEUE_PI" | "WAIT_REQUEUE_PI" | "WAKE_OP") => {
            quantities::address(target, number, sink);
        }
        Some(_) => sink.word(UNUSED),
        None => {}
    }
}
