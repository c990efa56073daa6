//! The totals, without a step for each block.
//!
//! A race takes the common packets, and passes many blocks at a time through the `memo`. At anything
//! else it hands its state to the decoder for one packet, so the totals are those of the steps.

mod memo;

use std::sync::Arc;

use sillage_flow::{Context, Flow, Options, Tally};

use crate::config::Config;
use crate::decoder::{Decoding, Phase, State};
use crate::packet::{Bits, Ip, Packet, is_cyc, is_short_tnt, is_tip};
use crate::window::Window;
use memo::{Ending, KEY_BITS, Memo};

/// How far the time in a slice may be from that of the sync points around it.
const SLACK_TICKS: u64 = 1 << 16;

pub fn all(config: &Arc<Config>, flow: &Flow, jobs: usize) -> Vec<Tally> {
    let new_worker = || (flow.graph(), Memo::new(config), Vec::new());
    flow.count_slices(
        jobs,
        new_worker,
        |(graph, memo, bytes), (buffer, slice), out| {
            let state = &mut State::new(config, buffer, slice, Options::default());
            state.window = Window {
                bytes: std::mem::take(bytes),
                ..Window::default()
            };
            let is_timed = needs_time(flow, buffer, slice);
            Decoding {
                state,
                flow,
                graph,
                out: &mut Tally::default(),
            }
            .begin(is_timed);
            let mut decoding = Decoding {
                state,
                flow,
                graph,
                out,
            };
            decoding.tell_gap_before();
            if is_timed {
                decoding.run(|decoding| race::<true>(decoding, memo));
                decoding.out.include(decoding.state.clock.ticks);
            } else {
                decoding.state.context.until = u64::MAX;
                decoding.state.is_clock_stopped = true;
                decoding.run(|decoding| race::<false>(decoding, memo));
            }
            *bytes = std::mem::take(&mut state.window.bytes);
        },
    )
}

/// The time matters if the thread or its mappings change, and at the buffer's end.
fn needs_time(flow: &Flow, buffer: usize, slice: usize) -> bool {
    let [own, next, ..] = &flow.buffers[buffer].slices[slice..] else {
        return true;
    };
    let mut context = Context::default();
    context.advance(flow, buffer, own.begin.saturating_sub(SLACK_TICKS), true);
    let lasts = context.until == u64::MAX
        || own.begin <= next.begin && next.begin.saturating_add(SLACK_TICKS) < context.until;
    !lasts || flow.switch_address.is_some()
}

#[inline(always)]
fn race<const IS_TIMED: bool>(decoding: &mut Decoding<'_, Tally>, memo: &mut Memo) {
    let state = &*decoding.state;
    if state.phase == Phase::Following
        && state.bits.count == 0
        && state.waiting.is_empty()
        && state.parser.item_bytes == 0
        && !state.is_space_stale
    {
        let (bits, newest) = sprint::<IS_TIMED>(decoding, memo);
        decoding.spend(bits);
        // Only the last packet's outcomes can be waiting for a deferred TIP.
        if decoding.state.bits.count > newest {
            decoding.unexpected_outcomes();
        }
    }
}

/// Returns the outcomes that are left, and how many the last TNT had.
#[inline(never)]
fn sprint<const IS_TIMED: bool>(
    decoding: &mut Decoding<'_, Tally>,
    memo: &mut Memo,
) -> (Bits, u32) {
    let Decoding {
        state,
        flow,
        graph,
        out,
    } = decoding;
    let (mut place, mut at, mut last_ip) = (state.place, state.at, state.last_ip);
    let (mut bits, mut newest) = (Bits::default(), 0);
    let (mut instructions, mut branches) = (0, 0);
    let (end, mut parser) = (
        state
            .window
            .safe_end
            .min(state.window.end.saturating_sub(16)),
        state.parser,
    );
    let stream = &flow.buffers[state.buffer].stream;
    let (window, start) = (&state.window.bytes[..], state.window.start);
    'packets: while place < end {
        let Some(bytes) = window
            .get((place - start) as usize..)
            .and_then(<[u8]>::first_chunk)
        else {
            break;
        };
        let first = bytes[0];
        let mut target = None;
        if is_short_tnt(first) {
            let more = Bits::of_short_tnt(first);
            bits.append(more);
            (place, newest) = (place + 1, more.count);
            if bits.count < KEY_BITS {
                continue;
            }
        } else if is_cyc(first) {
            let Some((cycles, length)) = parser.cyc(bytes) else {
                break;
            };
            place += length as u64;
            if IS_TIMED {
                state.clock.cyc(cycles, place);
            }
            continue;
        } else if is_tip(first) {
            match Ip::parse(bytes) {
                Some((ip, length))
                    if !ip.is_suppressed()
                        && (!IS_TIMED || state.clock.ticks < state.context.until) =>
                {
                    target = Some((ip.after(last_ip), length as u64));
                }
                _ => break,
            }
        } else {
            let Some((packet, length)) = parser.parse(bytes) else {
                break;
            };
            let after = place + length as u64;
            match packet {
                Packet::Mtc(mtc) if IS_TIMED => state.clock.mtc(&state.config, mtc, place, || {
                    state.window.after_mtc(stream, parser, place, after)
                }),
                Packet::Pad if IS_TIMED => state.clock.pad(place),
                Packet::Mtc(_) | Packet::Pad => {}
                Packet::Tnt(more) if more.count > 0 => {
                    bits.append(more);
                    newest = more.count;
                }
                _ => break,
            }
            place = after;
            if bits.count < KEY_BITS {
                continue;
            }
        }
        loop {
            let Some(leap) = memo.leap(graph, at, bits) else {
                break 'packets;
            };
            let is_stopped = match leap.ending {
                Ending::Return => state.returns.is_empty(),
                Ending::Target => target.is_none() || bits.count - u32::from(leap.bits) > newest,
                Ending::Block => false,
            };
            if is_stopped {
                break 'packets;
            }
            at = if leap.ending == Ending::Return {
                state.returns.latest()
            } else {
                leap.next
            };
            state.returns.change(leap.depth, &leap.pushed);
            instructions += u64::from(leap.instructions);
            branches += u64::from(leap.branches);
            bits.skip(leap.bits.into());
            match target {
                Some((address, length)) if leap.ending == Ending::Target => {
                    (at, last_ip) = (graph.find(address), address);
                    place += length;
                    if bits.count < KEY_BITS {
                        break;
                    }
                    target = None;
                }
                None if bits.count < KEY_BITS => break,
                _ => {}
            }
        }
    }
    (state.place, state.at, state.last_ip) = (place, at, last_ip);
    out.instructions += instructions;
    out.branches += branches;
    (bits, newest)
}
