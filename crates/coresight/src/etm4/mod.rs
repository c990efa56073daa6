//! ETMv4 and ETE: from packets to committed elements.

mod listing;
mod packet;
mod speculation;

use sillage_flow::{Fault, What};

use crate::cursor::Cursor;
use crate::element::{Address, Atoms, Context, Element, Exception};
use crate::follow::{Follower, Outlet};
use crate::job::{BAD_HEADER, Dialect};
use crate::payload::{PACKET_BYTES, Payload};
use crate::unit::Unit;
pub use packet::Parser;
use packet::{FIRST_ATOM, MOST_ATOMS, Packet, TRANSACTION_FAILURE};
use speculation::{Outcome, Speculation};

/// The bit of a Trace Info packet's `info`.
const IN_TRANSACTION: u32 = 1 << 6;

/// What the next address packet completes.
#[derive(Clone, Copy, Debug)]
enum Unfinished {
    Exception(Exception),
    Q(Option<u32>, Option<Context>),
}

pub struct Etm4 {
    parser: Parser,
    speculation: Speculation,
    unfinished: Option<Unfinished>,
    /// A Trace Info packet has come since the last loss.
    is_informed: bool,
}

impl Dialect for Etm4 {
    fn new(unit: Unit) -> Self {
        Self {
            parser: Parser::new(unit),
            speculation: Speculation::default(),
            unfinished: None,
            is_informed: false,
        }
    }

    #[inline(always)]
    fn read<S: Outlet>(&mut self, limit: u64, follower: &mut Follower<'_, S>) -> Outcome {
        while follower.position() < limit && !follower.is_done() {
            if self.is_informed
                && self.unfinished.is_none()
                && self.parser.unit.most_speculation == 0
            {
                self.hurry(limit, follower);
                if follower.position() >= limit {
                    break;
                }
            }
            self.read_one(follower)?;
        }
        Ok(())
    }

    fn forget<S: Outlet>(&mut self, follower: &mut Follower<'_, S>) {
        self.speculation.discard(|element| follower.follow(element));
        (self.unfinished, self.is_informed) = (None, false);
    }
}

impl Etm4 {
    /// Takes atoms and addresses, which are nearly all of a trace, while nothing else comes.
    #[inline(always)]
    fn hurry<S: Outlet>(&mut self, limit: u64, follower: &mut Follower<'_, S>) {
        let (payload, mut history) = (follower.payload, self.parser.history);
        let (bytes, start) = payload.padded();
        let [mut at, limit, end] =
            [follower.position(), limit, payload.end()].map(|it| (it - start) as usize);
        while at < limit {
            // Atoms are gathered first, since each packet has only a few.
            let mut atoms = Atoms::default();
            while let Some(&header @ FIRST_ATOM..) = bytes.get(at)
                && atoms.count < u64::BITS - MOST_ATOMS
                && at < limit
            {
                atoms.append(packet::atoms(header));
                at += 1;
            }
            follower.atoms(atoms);
            follower.move_to(start + at as u64);
            let Some(packet @ [..FIRST_ATOM, ..]) = bytes[at..]
                .first_chunk::<PACKET_BYTES>()
                .filter(|_| at < limit)
            else {
                continue;
            };
            let cursor = &mut Cursor::new(packet);
            let Some(address) = history.target(packet[0], cursor) else {
                break;
            };
            at += cursor.length;
            if at <= end {
                follower.address(address);
            }
            follower.move_to(start + at as u64);
        }
        self.parser.history = history;
    }

    #[inline(never)]
    fn read_one<S: Outlet>(&mut self, follower: &mut Follower<'_, S>) -> Outcome {
        let (payload, position) = (follower.payload, follower.position());
        let (packet, length) = self
            .parser
            .parse(payload.packet(position))
            .ok_or(BAD_HEADER)?;
        let after = position + length as u64;
        if after <= payload.end() {
            let commits = self.take(packet, after, follower)?;
            (self.speculation).commit(commits, &self.parser.unit, |it| follower.follow(it))?;
        }
        follower.move_to(after);
        Ok(())
    }

    /// Returns how many elements the packet commits.
    fn take<S: Outlet>(
        &mut self,
        packet: Packet,
        after: u64,
        follower: &mut Follower<'_, S>,
    ) -> Result<u32, &'static str> {
        if let Some(unfinished) = self.unfinished.take() {
            return self.finish(unfinished, packet).map(|()| 0);
        }
        let speculates = self.parser.unit.most_speculation > 0;
        let element = match packet {
            Packet::TraceInfo {
                info, speculation, ..
            } => {
                if !std::mem::replace(&mut self.is_informed, true) && speculation > 0 {
                    self.add(Element::Opaque(
                        speculation.min(self.parser.unit.most_speculation),
                    ));
                }
                Element::Sync {
                    is_border: follower.take_border(),
                    is_in_transaction: info & IN_TRANSACTION != 0,
                }
            }
            Packet::Event(bits) => Element::Note(What::Signals { bits }),
            Packet::Overflow | Packet::Discard => {
                self.forget(follower);
                match packet {
                    Packet::Overflow => {
                        follower.break_off(Fault::Overflow, "the trace unit overflowed")
                    }
                    _ => follower.follow(Element::TraceOn(None)),
                }
                return Ok(0);
            }
            _ if !self.is_informed => return Ok(0),
            Packet::TraceOn => Element::TraceOn(self.time_ahead(follower.payload, after)),
            Packet::Timestamp { ticks, .. } => Element::Timestamp(ticks),
            Packet::Exception {
                number: TRANSACTION_FAILURE,
                has_address: false,
                ..
            } => Element::TransactionFailure,
            Packet::Exception {
                number,
                is_at_target,
                has_address,
            } => {
                let exception = Exception {
                    number,
                    is_at_target,
                    ..Exception::default()
                };
                if has_address {
                    self.unfinished = Some(Unfinished::Exception(exception));
                    return Ok(0);
                }
                Element::Exception(exception)
            }
            Packet::ExceptionReturn => Element::ExceptionReturn,
            Packet::FunctionReturn => Element::Opaque(1),
            Packet::Cycles { cycles, commits } => {
                self.add(Element::Cycles(cycles.unwrap_or(0)));
                return Ok(commits * u32::from(speculates));
            }
            Packet::Commit(count) => return Ok(count),
            Packet::Cancel {
                atoms,
                count,
                is_mispredicted,
            } => {
                if atoms.count > 0 {
                    self.add(Element::Atoms(atoms));
                }
                self.speculation.cancel(count)?;
                if is_mispredicted {
                    self.speculation.mispredict()?;
                }
                return Ok(0);
            }
            Packet::Atoms(atoms) => Element::Atoms(atoms),
            Packet::Address(address, context) => {
                self.add(Element::Address(address));
                context
                    .into_iter()
                    .for_each(|it| self.add(Element::Context(it)));
                return Ok(0);
            }
            Packet::Context(Some(context)) => Element::Context(context),
            Packet::Source(address) => Element::Source(address),
            Packet::Q {
                count,
                address: Some(address),
            } => Element::Counted(count, address, None),
            Packet::Q { count, .. } => {
                self.unfinished = Some(Unfinished::Q(count, None));
                return Ok(0);
            }
            Packet::Instrumentation { level, value } => Element::Note(What::Instrumentation {
                level,
                payload: value,
            }),
            Packet::TransactionStart => Element::TransactionStart,
            Packet::TransactionCommit => Element::TransactionCommit,
            Packet::Sync
            | Packet::Padding
            | Packet::Ignore
            | Packet::Context(None)
            | Packet::TimestampMarker
            | Packet::DataMarker
            | Packet::Conditional => return Ok(0),
        };
        self.add(element);
        Ok(0)
    }

    fn add(&mut self, element: Element) {
        self.speculation.add(element, &self.parser.unit);
    }

    fn finish(&mut self, mut unfinished: Unfinished, packet: Packet) -> Outcome {
        let (Unfinished::Exception(Exception { context, .. }) | Unfinished::Q(_, context)) =
            &mut unfinished;
        let address: Address = match packet {
            Packet::Address(address, new) => {
                *context = new.or(*context);
                address
            }
            Packet::Context(new) => {
                *context = new.or(*context);
                self.unfinished = Some(unfinished);
                return Ok(());
            }
            // The trace ends here.
            Packet::Padding => return Ok(()),
            _ => return Err("an exception or a Q packet has no address"),
        };
        self.add(match unfinished {
            Unfinished::Exception(exception) => Element::Exception(Exception {
                returns_to: Some(address),
                ..exception
            }),
            Unfinished::Q(count, context) => Element::Counted(count, address, context),
        });
        Ok(())
    }

    fn time_ahead(&self, payload: &Payload, position: u64) -> Option<u64> {
        crate::listing::time_ahead(self.parser, &self.parser.unit, payload, position)
    }
}
