//! ETMv3, which has an atom for every instruction, and PTM, which has one for each branch.

mod listing;
mod packet;

use sillage_flow::{Fault, What};

use crate::element::{Address, Atoms, Element, Exception};
use crate::follow::{Follower, Outlet};
use crate::job::{BAD_HEADER, Dialect};
use crate::listing::time_ahead;
use crate::unit::Unit;
pub use packet::Parser;
use packet::{Body, Packet, Reason};

pub struct Etm3 {
    parser: Parser,
    /// ETMv3's last atom, which an exception may yet cancel.
    doubtful: Option<bool>,
    /// An I-sync packet has come since the last loss.
    is_informed: bool,
}

impl Dialect for Etm3 {
    fn new(unit: Unit) -> Self {
        Self {
            parser: Parser::new(unit),
            doubtful: None,
            is_informed: false,
        }
    }

    fn read<S: Outlet>(
        &mut self,
        limit: u64,
        follower: &mut Follower<'_, S>,
    ) -> Result<(), &'static str> {
        while follower.position() < limit && !follower.is_done() {
            let (payload, position) = (follower.payload, follower.position());
            let (packet, length) = self
                .parser
                .parse(payload.packet(position))
                .ok_or(BAD_HEADER)?;
            let after = position + length as u64;
            if after <= payload.end() {
                self.take(packet, after, follower);
            }
            follower.move_to(after);
        }
        Ok(())
    }

    fn forget<S: Outlet>(&mut self, follower: &mut Follower<'_, S>) {
        self.confirm(follower);
        self.is_informed = false;
    }
}

impl Etm3 {
    fn confirm<S: Outlet>(&mut self, follower: &mut Follower<'_, S>) {
        if let Some(is_executed) = self.doubtful.take() {
            follower.instruction(is_executed);
        }
    }

    fn take<S: Outlet>(
        &mut self,
        Packet { body, cycles }: Packet,
        after: u64,
        follower: &mut Follower<'_, S>,
    ) {
        self.is_informed |= matches!(body, Body::InstructionSync(..));
        match body {
            Body::Timestamp(ticks) => follower.follow(Element::Timestamp(ticks)),
            _ if !self.is_informed => return,
            Body::InstructionSync(reason, address, context) => {
                self.confirm(follower);
                let is_border = follower.take_border();
                if reason == Reason::Overflow {
                    follower.break_off(Fault::Overflow, "the trace unit overflowed");
                }
                follower.follow(Element::Sync {
                    is_border,
                    is_in_transaction: false,
                });
                if reason != Reason::Periodic {
                    let ticks = time_ahead(self.parser, &self.parser.unit, follower.payload, after);
                    follower.follow(Element::TraceOn(ticks));
                }
                go(address, follower);
                follower.follow(Element::Context(context));
            }
            Body::Atoms(atoms) if self.parser.is_ptm() => follower.atoms(atoms),
            Body::Atoms(mut atoms) => {
                while atoms.count > 0 {
                    self.confirm(follower);
                    self.doubtful = Some(atoms.take(1).first());
                }
            }
            Body::Branch(address, taken) => {
                let number = taken.map_or(0, |(taken, _)| taken.number);
                if taken.is_some_and(|(taken, _)| taken.cancels) {
                    self.doubtful = None;
                }
                self.confirm(follower);
                if number != 0 {
                    follower.follow(Element::Exception(Exception {
                        number,
                        ..Exception::default()
                    }));
                } else if self.parser.is_ptm() {
                    follower.atoms(Atoms::EXECUTED);
                }
                go(address, follower);
                if let Some((_, context)) = taken {
                    follower.follow(Element::Context(context));
                }
            }
            Body::Waypoint(Some(address)) => follower.run_through(address),
            Body::Context(context) => {
                self.confirm(follower);
                follower.follow(Element::Context(context));
            }
            Body::Trigger => follower.follow(Element::Note(What::Signals { bits: 1 })),
            Body::ExceptionReturn if self.parser.unit.is_m_profile => {
                self.confirm(follower);
                follower.follow(Element::ExceptionReturn);
            }
            _ => {}
        }
        // A time stamp repeats cycles that the next atom counts too.
        if let Some(cycles) = cycles.filter(|_| !matches!(body, Body::Timestamp(_))) {
            follower.follow(Element::Cycles(cycles));
        }
    }
}

fn go<S: Outlet>(address: Option<Address>, follower: &mut Follower<'_, S>) {
    match address {
        Some(address) => follower.address(address),
        None => follower.lose(Fault::NoCode, "Jazelle and ThumbEE code is not followed"),
    }
}
