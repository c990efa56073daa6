//! The classes of the kernel form, and how each recorded class maps to them.

use std::ops::Range;
use std::sync::Arc;

use sillage_model::{EventClass, Field, Integer, Member, Scope, Structure, Type};
use sillage_system::{Role, System};

/// A field that LTTng's event has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Each with 0 for the thread that leaves, and 1 for the one that comes.
    Name(usize),
    Tid(usize),
    /// The id as recorded, which the `Tid` of an idle thread is not.
    Id(usize),
    Irq,
    IrqName,
    /// Something that Trace Compass requires and no RTOS tells.
    Placeholder(u8),
}

const SWITCH: &[(&str, Slot)] = &[
    ("prev_comm", Slot::Name(0)),
    ("prev_tid", Slot::Tid(0)),
    ("prev_prio", Slot::Placeholder(0)),
    ("prev_state", Slot::Placeholder(0)),
    ("next_comm", Slot::Name(1)),
    ("next_tid", Slot::Tid(1)),
    ("next_prio", Slot::Placeholder(0)),
    ("prev_id", Slot::Id(0)),
    ("next_id", Slot::Id(1)),
];
const ENTRY: &[(&str, Slot)] = &[("irq", Slot::Irq), ("name", Slot::IrqName)];
const EXIT: &[(&str, Slot)] = &[("irq", Slot::Irq), ("ret", Slot::Placeholder(1))];

/// How to write an event as LTTng's.
pub struct Form {
    pub class: u32,
    pub slots: Vec<Slot>,
    /// The recorded payload's members that the slots do not hold. They follow those.
    pub others: Vec<usize>,
}

pub struct Rule {
    /// The class of an event that stays as it is.
    pub kept: u32,
    pub form: Option<Form>,
    /// Whether a switch at the same time says all that this switch-out does.
    pub is_redundant: bool,
}

/// Those of the streams that share a range of classes.
pub struct Classes {
    pub first: usize,
    pub rules: Vec<Rule>,
    /// Of ids and interrupt numbers.
    pub bytes: usize,
    /// Whether `cpu_id` is added to the packet context.
    pub adds_cpu: bool,
}

impl Classes {
    pub fn add(
        system: &System,
        range: Range<usize>,
        is_mapped: bool,
        new: &mut Vec<EventClass>,
    ) -> Self {
        let old = &system.classes()[range.clone()];
        let role = |index: usize| system.role_of(range.start + index).filter(|_| is_mapped);
        let numbers = old.iter().enumerate().flat_map(|(index, class)| {
            role(index)
                .into_iter()
                .flat_map(numbers_of)
                .flat_map(|field| field.types(class))
        });
        let integers: Vec<_> = numbers
            .filter_map(|ty| {
                if let Type::Integer(integer) = ty {
                    Some(integer)
                } else {
                    None
                }
            })
            .collect();
        let is_wide = integers.iter().any(|integer| integer.bits > 32)
            || integers
                .windows(2)
                .any(|pair| pair[0].signed != pair[1].signed);
        let is_signed = integers.iter().any(|integer| integer.signed);
        let number = Integer::new(if is_wide { 64 } else { 32 }, is_signed);

        let context = old.first().and_then(|class| class.scope(Scope::Packet));
        let adds_cpu = is_mapped
            && context
                .and_then(|context| context.position("cpu_id"))
                .is_none();
        let with_cpu = adds_cpu.then(|| {
            let cpu = Member::new("cpu_id", Type::Integer(Integer::new(32, false)));
            let members = context.into_iter().flat_map(Structure::members).cloned();
            Arc::new(Structure::new(members.chain([cpu]).collect()))
        });
        let mut push = |mut class: EventClass| {
            let packet = &mut class.scopes[Scope::Packet as usize];
            *packet = with_cpu.clone().or(packet.take());
            new.push(class);
            new.len() as u32 - 1
        };
        let mut rules = Vec::new();
        for (index, class) in old.iter().enumerate() {
            let lttng = match role(index) {
                Some(Role::Switch { .. } | Role::SwitchIn(_)) => Some(("sched_switch", SWITCH)),
                Some(Role::InterruptEntry(_)) => Some(("irq_handler_entry", ENTRY)),
                Some(Role::InterruptExit(_)) => Some(("irq_handler_exit", EXIT)),
                _ => None,
            };
            let others = role(index)
                .map(|role| others_of(class, role))
                .unwrap_or_default();
            let is_redundant = matches!(role(index), Some(Role::SwitchOut(_)))
                && others.is_empty()
                && class.scope(Scope::Specific).is_none();
            let form = lttng.map(|(name, fields)| {
                let (class, slots) = derive(class, name, fields, &others, &number);
                Form {
                    class: push(class),
                    slots,
                    others,
                }
            });
            // Only a switch-in can lack what its form needs: the thread before.
            let kept = match &form {
                Some(form) if !matches!(role(index), Some(Role::SwitchIn(_))) => form.class,
                _ => push(class.clone()),
            };
            rules.push(Rule {
                kept,
                form,
                is_redundant,
            });
        }
        Self {
            first: range.start,
            rules,
            bytes: number.size(),
            adds_cpu,
        }
    }
}

fn numbers_of(role: &Role) -> Vec<&Field> {
    match role {
        Role::InterruptEntry(it) | Role::InterruptExit(it) => it.number.iter().collect(),
        _ if role.section().is_switch() => role.subjects().map(|subject| &subject.id).collect(),
        _ => Vec::new(),
    }
}

/// The payload's members that are neither a number nor a name of the role.
fn others_of(class: &EventClass, role: &Role) -> Vec<usize> {
    let mut used = numbers_of(role);
    used.extend(role.subjects().filter_map(|subject| subject.name.as_ref()));
    if let Role::InterruptEntry(interrupt) = role {
        used.extend(&interrupt.name);
    }
    let members = class
        .scope(Scope::Payload)
        .into_iter()
        .flat_map(Structure::members);
    let is_used = |member: &Member| {
        class
            .field_in(Scope::Payload, &member.name)
            .is_some_and(|field| used.contains(&&field))
    };
    members
        .enumerate()
        .filter(|(_, member)| !is_used(member))
        .map(|(index, _)| index)
        .collect()
}

/// A recorded field of the same name takes a placeholder's place, and gives way to any other slot.
fn derive(
    class: &EventClass,
    name: &str,
    fields: &[(&str, Slot)],
    others: &[usize],
    number: &Integer,
) -> (EventClass, Vec<Slot>) {
    let recorded = class
        .scope(Scope::Payload)
        .map_or(&[][..], Structure::members);
    let mut others: Vec<_> = others
        .iter()
        .map(|&index| recorded[index].clone())
        .collect();
    let (mut members, mut slots) = (Vec::new(), Vec::new());
    for &(name, slot) in fields {
        match others.iter_mut().find(|other| other.name == name) {
            Some(other)
                if matches!((slot, &other.ty), (Slot::Placeholder(_), Type::Integer(_))) =>
            {
                continue;
            }
            Some(other) => other.name = format!("original_{name}"),
            None => {}
        }
        let ty = match slot {
            Slot::Name(_) | Slot::IrqName => Type::Text(None),
            Slot::Tid(_) | Slot::Irq => Type::Integer(number.clone()),
            Slot::Id(_) => Type::Integer(Integer {
                base: 16,
                ..number.clone()
            }),
            Slot::Placeholder(_) => Type::Integer(Integer::new(8, true)),
        };
        members.push(Member::new(name, ty));
        slots.push(slot);
    }
    members.append(&mut others);
    let mut class = EventClass {
        name: name.into(),
        ..class.clone()
    };
    class.scopes[Scope::Payload as usize] = Some(Arc::new(Structure::new(members)));
    (class, slots)
}
