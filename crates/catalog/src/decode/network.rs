//! Network addresses. LTTng declares them big-endian, so they arrive here in their usual order.

use std::net::Ipv6Addr;

use super::sink::List;
use super::{Number, Sink};

pub(super) fn ipv4(address: u32, sink: &mut Sink) {
    let mut list = List::new(".");
    for byte in address.to_be_bytes() {
        list.next(sink).decimal(byte);
    }
}

/// The form of RFC 5952, as `Ipv6Addr` displays it, without the cost of `core::fmt`.
pub(super) fn ipv6(address: u128, sink: &mut Sink) {
    let address = Ipv6Addr::from_bits(address);
    if let Some(mapped) = address.to_ipv4_mapped() {
        sink.text("::ffff:");
        return ipv4(mapped.to_bits(), sink);
    }
    let groups = address.segments();
    let zeros_at = |start: usize| {
        groups[start..]
            .iter()
            .take_while(|&&group| group == 0)
            .count()
    };
    let write = |groups: &[u16], sink: &mut Sink| {
        let mut list = List::new(":");
        groups
            .iter()
            .for_each(|&group| list.next(sink).digits(group.into(), 16, 1));
    };
    match (0..groups.len())
        .rev()
        .max_by_key(|&start| zeros_at(start))
        .filter(|&start| zeros_at(start) > 1)
    {
        Some(start) => {
            write(&groups[..start], sink);
            sink.text("::");
            write(&groups[start + zeros_at(start)..], sink);
        }
        None => write(&groups, sink),
    }
}

pub(super) fn mac(address: u64, sink: &mut Sink) {
    let mut list = List::new(":");
    for &byte in &address.to_be_bytes()[2..] {
        list.next(sink).digits(byte.into(), 16, 2);
    }
}

pub(super) fn fragment(number: Number, sink: &mut Sink) {
    const DONT_FRAGMENT: u64 = 0x4000;
    const MORE_FRAGMENTS: u64 = 0x2000;
    const OFFSET: u64 = 0x1fff;

    let field = number.unsigned();
    let mut list = List::new(", ");
    for (bit, name) in [(DONT_FRAGMENT, "DF"), (MORE_FRAGMENTS, "MF")] {
        if field & bit != 0 {
            list.next(sink).word(name);
        }
    }
    if field & OFFSET != 0 {
        list.next(sink).text("offset ");
        sink.count((field & OFFSET) * 8, "byte");
    }
    let unknown = field & !(DONT_FRAGMENT | MORE_FRAGMENTS | OFFSET);
    if unknown != 0 {
        list.next(sink).text("unknown ");
        sink.hexadecimal(unknown);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ipv6_agrees_with_the_standard_library_for_every_pattern_of_zeros() {
        for zeros in 0..256 {
            for filler in [0x1, 0xffff] {
                let groups: [u16; 8] =
                    std::array::from_fn(|index| if zeros >> index & 1 == 1 { 0 } else { filler });
                let address = Ipv6Addr::from(groups);
                let mut text = String::new();
                ipv6(address.to_bits(), &mut Sink::Text(&mut text));
                assert_eq!(text, address.to_string());
            }
        }
    }
}
