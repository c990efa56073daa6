//! ETMv3's and PTM's packets in words.

use super::packet::{Body, Packet, Parser};
use crate::exceptions::Table;
use crate::listing::{Description, Lister};
use crate::payload::PACKET_BYTES;
use crate::unit::Unit;

const REASONS: [&str; 4] = [
    "periodic",
    "tracing enabled",
    "after an overflow",
    "after a debug halt",
];

impl Lister for Parser {
    type Packet = Packet;

    fn new(unit: Unit) -> Self {
        Self::new(unit)
    }

    fn next(&mut self, bytes: &[u8; PACKET_BYTES]) -> Option<(Packet, usize)> {
        self.parse(bytes)
    }

    fn time_of(packet: &Packet) -> Option<u64> {
        match packet.body {
            Body::Timestamp(ticks) => Some(ticks),
            _ => None,
        }
    }

    fn describe(&self, packet: &Packet, out: &mut Description) -> &'static str {
        if let Body::InstructionSync(_, address, _)
        | Body::Branch(address, _)
        | Body::Waypoint(address) = packet.body
        {
            match address {
                Some(address) => out.address(address),
                None => out.say(format_args!("in Jazelle or ThumbEE code")),
            }
        }
        let name = match packet.body {
            Body::Sync => "async",
            Body::Padding => "pad",
            Body::InstructionSync(reason, _, context) => {
                out.choice("reason", reason as u64, REASONS[reason as usize]);
                out.context(context);
                "isync"
            }
            Body::Atoms(atoms) => {
                out.atoms(atoms);
                "atom"
            }
            Body::Branch(_, taken) => {
                if let Some((taken, context)) = taken {
                    if taken.number != 0 {
                        out.exception(Table::of_unit(&self.unit), taken.number);
                    }
                    out.flag("cancelled", taken.cancels);
                    out.context(context);
                }
                "branch_address"
            }
            Body::Waypoint(_) => "waypoint_update",
            Body::Context(context) => {
                out.context(context);
                "context"
            }
            Body::Timestamp(ticks) => {
                out.number("ticks", ticks);
                "timestamp"
            }
            Body::Cycles => "cycle_count",
            Body::Trigger => "trigger",
            Body::ExceptionEntry => "exception_entry",
            Body::ExceptionReturn => "exception_return",
            Body::Ignore => "ignore",
            Body::Data => "data_trace",
        };
        out.cycles(packet.cycles);
        name
    }
}
