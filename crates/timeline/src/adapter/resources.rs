//! The events of interrupts, softirqs, traps, disks and frequencies.

use sillage_catalog::Platform;
use sillage_model::{Event, EventClass, Field, Scope};
use sillage_system::Words;

use super::{bare, number, words};
use crate::Operation;
use crate::fact::{Fact, Family, Recorded, Request, Resource};

const SOFTIRQS: [&str; 10] = [
    "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU",
];

pub enum Reading {
    Resource {
        fact: for<'a> fn(Resource<'a>) -> Fact<'a>,
        family: Family,
        number: Result<Field, i64>,
        name: Result<Field, String>,
    },
    Request {
        device: Field,
        sector: Field,
        sectors: Field,
        flags: Option<Box<(Field, Option<Words>)>>,
        is_complete: bool,
    },
    Frequency {
        cpu: Field,
        kilohertz: Field,
    },
}

pub fn reading(
    platform: &Platform,
    class: &EventClass,
    is_declared: &dyn Fn(&str) -> bool,
    recorded: &mut Recorded,
) -> Option<Reading> {
    let name = bare(&class.name);
    let field = |name: &str| class.field_in(Scope::Payload, name);
    let (stem, edge) = name.rsplit_once('_')?;
    let is_vector =
        class.name.starts_with("x86_irq_vectors_") || class.name.starts_with("irq_vectors:");
    let fact: for<'a> fn(Resource<'a>) -> Fact<'a> = match edge {
        "entry" if is_declared(&format!("{stem}_exit")) => |resource| Fact::Enter(resource),
        "exit" => |resource| Fact::Leave(resource),
        "raise" if is_declared("softirq_entry") => |resource| Fact::Raise(resource),
        "interrupt" | "device" => |resource| Fact::Named(resource),
        _ => |resource| Fact::Mark(resource),
    };
    let resource = |family, number, name| {
        Some(Reading::Resource {
            fact,
            family,
            number,
            name,
        })
    };
    let text = |name| field(name).ok_or_else(String::new);
    match (stem, edge) {
        ("irq_handler", "entry" | "exit") => {
            recorded.irqs |= edge == "entry";
            resource(Family::IrqLine, Ok(field("irq")?), text("name"))
        }
        (_, "entry" | "exit") if is_vector => {
            let name = stem
                .trim_start_matches("x86_irq_vectors_")
                .replace('_', " ");
            resource(Family::Vector, Ok(field("vector")?), Err(name))
        }
        ("ipi", "entry" | "exit") => resource(Family::Vector, Err(-1), Err("IPI".into())),
        ("softirq", "raise") if !is_declared("softirq_entry") => None,
        ("softirq", "entry" | "exit" | "raise") => {
            recorded.softirqs |= edge == "entry";
            resource(Family::Softirq, Ok(field("vec")?), Err(String::new()))
        }
        ("page_fault", "user" | "kernel" | "entry" | "exit") => {
            recorded.traps = true;
            let name = if matches!(edge, "user" | "kernel") {
                format!("page fault, {edge}")
            } else {
                "page fault".into()
            };
            resource(
                Family::Trap,
                Err(if edge == "kernel" { -1 } else { -2 }),
                Err(name),
            )
        }
        ("trap", "entry" | "exit") => {
            recorded.traps = true;
            resource(Family::Trap, field("trap_id").ok_or(0), Err(String::new()))
        }
        ("lttng_statedump", "interrupt") => {
            resource(Family::IrqLine, Ok(field("irq")?), text("action"))
        }
        ("lttng_statedump_block", "device") => {
            resource(Family::Disk, Ok(field("dev")?), text("diskname"))
        }
        ("block_rq", "issue" | "complete" | "requeue")
            if is_declared("block_rq_issue") && is_declared("block_rq_complete") =>
        {
            recorded.disks = true;
            let flags = if edge == "issue" {
                Some(Box::new((field("rwbs")?, words(platform, class, "rwbs"))))
            } else {
                None
            };
            Some(Reading::Request {
                device: field("dev")?,
                sector: field("sector")?,
                sectors: field("nr_sector")?,
                flags,
                is_complete: edge == "complete",
            })
        }
        ("cpu", "frequency") => Some(Reading::Frequency {
            cpu: field("cpu_id")?,
            kilohertz: field("state")?,
        }),
        _ => None,
    }
}

impl Reading {
    pub fn fact<'a>(&'a self, event: &Event<'a>) -> Option<Fact<'a>> {
        Some(match self {
            Self::Resource {
                fact,
                family,
                number: which,
                name,
            } => {
                let number = which
                    .as_ref()
                    .map_or_else(|fixed| Some(*fixed), |field| number(event, field))?;
                let name = match name {
                    _ if *family == Family::Softirq => SOFTIRQS
                        .get(number as usize)
                        .map_or("", |name| name)
                        .as_bytes(),
                    Ok(field) => event.text(field).unwrap_or_default(),
                    Err(name) => name.as_bytes(),
                };
                fact(Resource {
                    family: *family,
                    number,
                    name,
                })
            }
            Self::Request {
                device,
                sector,
                sectors,
                flags,
                is_complete,
            } => {
                let [device, sector, sectors] =
                    [device, sector, sectors].map(|field| number(event, field));
                let request = Request {
                    device: device?,
                    sector: sector? as u64,
                    sectors: sectors? as u64,
                };
                let Some((flags, words)) = flags.as_deref() else {
                    let is_complete = *is_complete;
                    return Some(Fact::Return {
                        request,
                        is_complete,
                    });
                };
                let flags = event.get(flags)?;
                let has = |letter, word| {
                    let by_letter = flags.text().map(|letters| letters.contains(&letter));
                    by_letter.or_else(|| Some(words.as_ref()?.is(flags, event, word)))
                };
                let operation = match has(b'R', "read")? {
                    _ if request.sectors == 0 => Operation::Flush,
                    true => Operation::Read,
                    false if has(b'D', "discard")? => Operation::Discard,
                    false => Operation::Write,
                };
                Fact::Issue { request, operation }
            }
            Self::Frequency { cpu, kilohertz } => Fact::Frequency {
                cpu: number(event, cpu)?,
                kilohertz: number(event, kilohertz)?.try_into().ok()?,
            },
        })
    }
}
