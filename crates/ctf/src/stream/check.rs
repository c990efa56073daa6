//! How much of a packet can be read, and what times its events may have.

use super::events::TimeBounds;
use super::header::Header;
use super::packets::Packet;

/// Why the content ends before the packet says, and how many bytes that loses.
pub type Cut = (String, u64);

pub struct Readable {
    /// In bits from the packet's start.
    pub content_end: u64,
    pub cut: Option<Cut>,
    /// Damage that costs no event.
    pub flaw: Option<String>,
}

/// The packet's beginning and the last clock value of its events, as far as they can be believed.
pub fn stated_times(packet: &Packet, next: Option<&Header>) -> (Option<u64>, Option<u64>) {
    let header = &packet.header;
    let Some((_, stated_end)) = header.stated_times() else {
        return (None, None);
    };
    let next_begin = next
        .filter(|next| next.is_sound())
        .and_then(Header::begin_cycles);
    let next_begin = next_begin.or(header.doubt.as_ref().and_then(|doubt| doubt.next_begin));
    let (begin, end) = (header.begin_cycles(), header.end_cycles());
    if begin.is_none() || !header.is_sound() || packet.claim_beyond_size().is_some() {
        // Its events are likely damaged too, and must not keep the next packet's waiting.
        let begin =
            begin.filter(|&begin| header.is_sound() || next_begin.is_none_or(|next| begin <= next));
        let next_begin = next_begin.filter(|&next| Some(next) >= begin);
        return (begin, next_begin.or(end));
    }
    let end = stated_end.filter(|&end| Some(end) >= begin);
    (
        begin,
        stated_end.and(end.max(next_begin.filter(|&next| Some(next) >= begin))),
    )
}

pub fn bounds(begin: Option<u64>, last: Option<u64>, tolerance: u64, is_last: bool) -> TimeBounds {
    let (begin, last) = (begin.unwrap_or(0), last.unwrap_or(u64::MAX));
    let slack = if is_last { tolerance } else { 0 };
    TimeBounds {
        stated: begin.min(last)..=last,
        allowed: begin.saturating_sub(tolerance)..=last.saturating_add(slack),
    }
}

/// `has_bounds` is whether times can tell the packet's events from what is left after them. The
/// error is why none of it can be read.
pub fn readable(packet: &Packet, has_bounds: bool) -> Result<Readable, String> {
    let Packet {
        file, header, size, ..
    } = packet;
    let mut flaw = header.flaw().map(String::from);
    let room = size.saturating_mul(8);
    let (mut content_end, mut cut) = (header.content_bits().unwrap_or(room), None);
    if let Some(claimed) = packet.claim_beyond_size() {
        let cause = if header.offset + size == file.size {
            format!("the file ends {size} bytes into a packet of {claimed}")
        } else {
            format!("another packet starts {size} bytes into a packet of {claimed}")
        };
        if content_end > room {
            (cut, content_end) = (Some((cause, (content_end - room).div_ceil(8))), room);
        } else {
            flaw = Some(cause);
        }
    }
    if !(header.bits..=room).contains(&content_end) {
        if !has_bounds {
            return Err(flaw.unwrap_or_default());
        }
        content_end = room;
    }
    Ok(Readable {
        content_end: content_end.max(header.bits),
        cut,
        flaw,
    })
}
