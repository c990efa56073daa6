//! Payloads as one would say them.

use sillage_flow::{Flow, What};

pub(crate) fn of(what: &What, flow: &Flow) -> Option<String> {
    Some(match what {
        What::Vmcs { address } => format!("the control structure at {address:#x}"),
        What::Ptwrite { payload, bytes } => format!("{payload:#x}, of {bytes} bytes"),
        What::Mwait { hints, extensions } => mwait(*hints, *extensions),
        What::PowerEntry { payload } => power_entry(*payload),
        What::ExecutionStop => "execution stops".into(),
        What::PowerExit { payload } => power_exit(*payload),
        What::Frequency { ratio } => match flow.kilohertz(*ratio) {
            Some(kilohertz) => format!(
                "the core runs at {} MHz",
                kilohertz.saturating_add(500) / 1000
            ),
            None => format!("the core runs at {ratio} times the bus clock"),
        },
        What::InterruptFlag { is_enabled: true } => "interrupts are enabled".into(),
        What::InterruptFlag { is_enabled: false } => "interrupts are disabled".into(),
        What::Event { kind, vector, data } => {
            let named =
                |name: Option<&str>, kind: &u8| name.map_or(format!("type {kind}"), String::from);
            let data = data
                .iter()
                .map(|(kind, value)| format!(", {} {value:#x}", named(event_datum(*kind), kind)));
            format!(
                "{}, vector {vector}{}",
                named(event(*kind), kind),
                data.collect::<String>()
            )
        }
        What::Sample { items } => {
            let blocks = items.chunk_by(|a, b| a.block == b.block).map(|items| {
                let name = sample_block(items[0].block)
                    .map_or(format!("type {}", items[0].block), String::from);
                let values = items
                    .iter()
                    .map(|item| format!(" {}={:#x}", item.id, item.value));
                format!("{name}:{}", values.collect::<String>())
            });
            Vec::from_iter(blocks).join("; ")
        }
        _ => return None,
    })
}

/// A C-state as MWAIT numbers it, in which 0 is C1 and 15 is C0.
pub fn c_state(code: u8) -> String {
    format!("C{}", code.wrapping_add(1) & 0xf)
}

fn with_sub_state(byte: u8) -> String {
    match byte & 0xf {
        0 => c_state(byte >> 4),
        sub => format!("{}, sub-state {sub}", c_state(byte >> 4)),
    }
}

pub fn mwait(hints: u32, extensions: u32) -> String {
    let wakes = if extensions & 1 == 1 {
        "; a masked interrupt wakes it too"
    } else {
        ""
    };
    format!("asks for {}{wakes}", with_sub_state(hints as u8))
}

/// The parts of a PWRE packet: whether the hardware chose it, the C-state and the sub-state.
pub fn power_entry_parts(payload: u16) -> (bool, u8, u8) {
    (
        payload & 0x80 != 0,
        (payload >> 12) as u8,
        (payload >> 8) as u8 & 0xf,
    )
}

pub fn power_entry(payload: u16) -> String {
    let by = if power_entry_parts(payload).0 {
        ", by the hardware's own choice"
    } else {
        ""
    };
    format!("enters {}{by}", with_sub_state((payload >> 8) as u8))
}

/// The parts of a PWRX packet: the last C-state, the deepest, and the bits of the wake reason.
pub fn power_exit_parts(payload: u64) -> (u8, u8, u8) {
    (
        payload as u8 >> 4,
        payload as u8 & 0xf,
        (payload >> 8) as u8 & 0xf,
    )
}

pub fn wake_reason(bits: u8) -> String {
    let reasons = [
        "an interrupt",
        "a timer deadline",
        "a store to the monitored address",
        "the hardware itself",
    ];
    let set = (0..4)
        .filter(|bit| bits >> bit & 1 == 1)
        .map(|bit| reasons[bit]);
    match Vec::from_iter(set).join(" and ") {
        none if none.is_empty() => "no reason that the packet gives".into(),
        some => some,
    }
}

pub fn power_exit(payload: u64) -> String {
    let (last, deepest, reason) = power_exit_parts(payload);
    let [last, deepest] = [last, deepest].map(c_state);
    format!(
        "woken from {last} (deepest {deepest}) by {}",
        wake_reason(reason)
    )
}

/// The type of a CFE packet.
pub fn event(kind: u8) -> Option<&'static str> {
    Some(match kind {
        1 => "interrupt or exception",
        2 => "return from an interrupt",
        3 => "system management interrupt",
        4 => "return from system management mode",
        5 => "start-up signal",
        6 => "INIT signal",
        7 => "entry to a virtual machine",
        8 => "exit from a virtual machine",
        9 => "exit from a virtual machine for an interrupt",
        10 => "shutdown",
        12 => "user interrupt",
        13 => "return from a user interrupt",
        _ => return None,
    })
}

/// The type of an EVD packet.
pub fn event_datum(kind: u8) -> Option<&'static str> {
    ["page fault address", "exit qualification", "exit reason"]
        .get(usize::from(kind))
        .copied()
}

/// The type of a BBP packet.
pub fn sample_block(kind: u8) -> Option<&'static str> {
    Some(match kind {
        1 => "general registers",
        4 => "basic information",
        5 => "memory access",
        8..=10 => "last branches",
        16 => "XMM registers",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c_states_are_numbered_as_mwait_does() {
        assert_eq!(
            mwait(0x21, 1),
            "asks for C3, sub-state 1; a masked interrupt wakes it too"
        );
        assert_eq!(
            power_entry(0xf080),
            "enters C0, by the hardware's own choice"
        );
        assert_eq!(
            power_exit(0x105),
            "woken from C1 (deepest C6) by an interrupt"
        );
    }
}
