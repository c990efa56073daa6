//! Tells a packet that names the wrong stream from a file that several streams share.

use std::collections::VecDeque;

use super::header::Header;
use crate::layout::Layout;

/// The index of a stream's class, and the stream's id among those of the class.
pub type Identity = (Option<usize>, Option<u64>);

/// Packets on each side of one that are looked at.
pub const WITNESSES: usize = 2;

/// The neighbour whose stream `packet` belongs to, although it names another. `before` and `after`
/// have the nearest first.
pub fn true_kin<'a>(
    layout: &Layout,
    packet: &Header,
    before: &'a VecDeque<Header>,
    after: &'a VecDeque<(Header, u64)>,
) -> Option<&'a Header> {
    let [previous, earlier] = [0, 1].map(|index| before.get(index));
    let [next, later] = [0, 1].map(|index| after.get(index).map(|(header, _)| header));
    let kin = previous.or(next)?;
    if previous
        .into_iter()
        .chain(next)
        .any(|other| other.identity == packet.identity)
    {
        return None;
    }
    if !packet.is_sound() && packet.stream() == kin.stream() {
        return Some(kin);
    }
    let follows = |later: &Header, earlier: &Header| {
        later.is_right_after(earlier).unwrap_or_else(|| {
            layout.has_stream_per_cpu && earlier.end_cycles() <= later.begin_cycles()
        })
    };
    let second = match (previous, next) {
        (Some(_), Some(next)) => next,
        (Some(_), None) => earlier?,
        (None, _) => later?,
    };
    let fills_a_place = previous.is_none_or(|previous| follows(packet, previous))
        && next.is_none_or(|next| follows(next, packet));
    (fills_a_place && second.identity == kin.identity).then_some(kin)
}
