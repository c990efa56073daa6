//! ETMv4's and ETE's packets in words.

use super::packet::{Packet, Parser};
use crate::exceptions::Table;
use crate::listing::{Description, Lister};
use crate::payload::PACKET_BYTES;
use crate::unit::Unit;

impl Lister for Parser {
    type Packet = Packet;

    fn new(unit: Unit) -> Self {
        Self::new(unit)
    }

    fn next(&mut self, bytes: &[u8; PACKET_BYTES]) -> Option<(Packet, usize)> {
        self.parse(bytes)
    }

    fn time_of(packet: &Packet) -> Option<u64> {
        match *packet {
            Packet::Timestamp { ticks, .. } => Some(ticks),
            _ => None,
        }
    }

    fn describe(&self, packet: &Packet, out: &mut Description) -> &'static str {
        match *packet {
            Packet::Sync => "async",
            Packet::Padding => "pad",
            Packet::TraceInfo {
                info,
                speculation,
                threshold,
            } => {
                out.hex("info", info.into());
                out.number("speculation", speculation.into());
                out.number("threshold", threshold.into());
                "trace_info"
            }
            Packet::TraceOn => "trace_on",
            Packet::Timestamp { ticks, cycles } => {
                out.number("ticks", ticks);
                out.cycles(cycles);
                "timestamp"
            }
            Packet::TimestampMarker => "timestamp_marker",
            Packet::Exception {
                number,
                is_at_target,
                ..
            } => {
                out.exception(Table::of_unit(&self.unit), number);
                out.flag("at_target", is_at_target);
                "exception"
            }
            Packet::ExceptionReturn => "exception_return",
            Packet::FunctionReturn => "function_return",
            Packet::Cycles { cycles, commits } => {
                out.cycles(cycles);
                if commits > 0 {
                    out.number("commits", commits.into());
                }
                "cycle_count"
            }
            Packet::Commit(count) => {
                out.number("commits", count.into());
                "commit"
            }
            Packet::Cancel {
                atoms,
                count,
                is_mispredicted,
            } => {
                out.atoms(atoms);
                if count == 0 && is_mispredicted {
                    return "mispredict";
                }
                out.number("cancels", count.into());
                out.flag("mispredicted", is_mispredicted);
                "cancel"
            }
            Packet::Atoms(atoms) => {
                out.atoms(atoms);
                "atom"
            }
            Packet::Address(address, context) => {
                out.address(address);
                context.into_iter().for_each(|it| out.context(it));
                "target_address"
            }
            Packet::Context(context) => {
                context.into_iter().for_each(|it| out.context(it));
                "context"
            }
            Packet::Source(address) => {
                out.address(address);
                "source_address"
            }
            Packet::Q { count, address } => {
                count
                    .into_iter()
                    .for_each(|it| out.number("instructions", it.into()));
                address.into_iter().for_each(|it| out.address(it));
                "q"
            }
            Packet::Event(bits) => {
                out.hex("events", bits.into());
                "event"
            }
            Packet::Instrumentation { level, value } => {
                out.number("el", level.into());
                out.hex("payload", value);
                "instrumentation"
            }
            Packet::TransactionStart => "transaction_start",
            Packet::TransactionCommit => "transaction_commit",
            Packet::Discard => "discard",
            Packet::Overflow => "overflow",
            Packet::Ignore => "ignore",
            Packet::DataMarker => "data_trace",
            Packet::Conditional => "conditional_trace",
        }
    }
}
