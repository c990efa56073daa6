//! Devices, block requests, file modes and ioctl requests.

use super::{Number, Sink, Target, finds, read};
use crate::platform::{Abis, Version};
use crate::tables::Decoder;

fn major_minor(major: u64, minor: u64, sink: &mut Sink) {
    sink.decimal(major);
    sink.text(":");
    sink.decimal(minor);
}

pub(super) fn device(number: Number, sink: &mut Sink) {
    major_minor(number.unsigned() >> 20, number.unsigned() & 0xf_ffff, sink);
}

/// The minor number is split around the major one, for the sake of old programs.
pub(super) fn user_device(number: Number, sink: &mut Sink) {
    let device = number.unsigned();
    major_minor(
        device >> 8 & 0xfff,
        device & 0xff | device >> 12 & !0xff,
        sink,
    );
}

pub(super) fn rwbs_table(target: &Target) -> Decoder {
    if target.is_lttng_up_to(Version(2, 1, 1)) {
        Decoder::EARLY_RWBS_BITS
    } else {
        Decoder::RWBS_BITS
    }
}

pub(super) fn sector(number: Number, sink: &mut Sink) {
    if number.signed() == -1 {
        sink.text("no sector");
    }
}

pub(super) fn open_mode(target: &Target, number: Number, flags: Option<i128>, sink: &mut Sink) {
    let has = |flags, name| {
        finds(name, |sink| {
            read(
                Decoder::OPEN_FLAGS,
                target,
                Number::new(flags, 32),
                None,
                sink,
            )
        })
    };
    match flags {
        Some(flags) if !has(flags, "O_CREAT") && !has(flags, "O_TMPFILE") => sink.word("unused"),
        _ => file_mode(target, number, sink),
    }
}

pub(super) fn file_mode(target: &Target, number: Number, sink: &mut Sink) {
    const PERMISSIONS: u64 = 0o7777;

    let mut mode = number.unsigned();
    if let Some(kind) = target.label(Decoder::FILE_TYPE, (mode & !PERMISSIONS).into()) {
        sink.word(kind);
        sink.text(", ");
        mode &= PERMISSIONS;
    }
    sink.text("0");
    sink.digits(mode, 8, 3);
}

pub(super) fn ioctl_command(target: &Target, number: Number, sink: &mut Sink) {
    let request = number.int() as u32;
    if let Some(name) = target.label(Decoder::IOCTL_NAME, request.into()) {
        return sink.word(name);
    }
    sink.text("type ");
    sink.hexadecimal((request >> 8 & 0xff).into());
    sink.text(", number ");
    sink.decimal(request & 0xff);

    // Some families give the direction a third bit, taken from the size.
    let (size_mask, writes_bit, reads_bit) = match target
        .abis
        .overlaps(Abis::POWERPC.or(Abis::MIPS).or(Abis::SPARC))
    {
        true => (0x1fff, 31, 30),
        false => (0x3fff, 30, 31),
    };
    sink.text(
        match (request >> reads_bit & 1, request >> writes_bit & 1) {
            (0, 0) => return,
            (_, 0) => ", reads ",
            (0, _) => ", writes ",
            _ => ", reads and writes ",
        },
    );
    sink.count((request >> 16 & size_mask).into(), "byte");
}
