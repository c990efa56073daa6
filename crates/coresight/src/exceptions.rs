//! The numbers by which each protocol tells exceptions apart.

use sillage_flow::Vector;

use crate::unit::{Protocol, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Etm4,
    Ete,
    Etm4M,
    /// Also that of PTM.
    Etm3,
    Etm3M,
    /// The M profile's own, as in IPSR and in the DWT's packets.
    CortexM,
}

const CORTEX_M: [&str; 16] = [
    "thread mode",
    "Reset",
    "NMI",
    "HardFault",
    "MemManage",
    "BusFault",
    "UsageFault",
    "SecureFault",
    "",
    "",
    "",
    "SVCall",
    "DebugMonitor",
    "",
    "PendSV",
    "SysTick",
];
const ETM4: [&str; 16] = [
    "reset",
    "debug halt",
    "call (SVC, HVC or SMC)",
    "trap",
    "system error",
    "",
    "instruction debug",
    "data debug",
    "",
    "",
    "alignment fault",
    "instruction fault",
    "data fault",
    "",
    "IRQ",
    "FIQ",
];
const ETM3: [&str; 16] = [
    "",
    "debug halt",
    "SMC",
    "entry to Hyp mode",
    "asynchronous data abort",
    "Jazelle or ThumbEE check",
    "",
    "",
    "reset",
    "undefined instruction",
    "SVC",
    "prefetch abort",
    "data abort",
    "generic exception",
    "IRQ",
    "FIQ",
];

impl Table {
    const ALL: [Self; 6] = [
        Self::Etm4,
        Self::Ete,
        Self::Etm4M,
        Self::Etm3,
        Self::Etm3M,
        Self::CortexM,
    ];

    pub fn of_unit(unit: &Unit) -> Self {
        match (unit.protocol, unit.is_m_profile) {
            (Protocol::Ete, _) => Self::Ete,
            (Protocol::Etm4, false) => Self::Etm4,
            (Protocol::Etm4, true) => Self::Etm4M,
            (_, false) => Self::Etm3,
            (_, true) => Self::Etm3M,
        }
    }

    pub fn of(vector: Vector) -> Self {
        Self::ALL[usize::from(vector.table)]
    }

    pub(crate) fn vector(self, number: u16) -> Vector {
        let table = self as u8;
        Vector { table, number }
    }

    /// Whether an SVC, HVC or SMC raises it.
    pub(crate) fn is_call(self, number: u16) -> bool {
        match self {
            Self::Etm4 | Self::Ete => number == 2,
            Self::Etm3 => matches!(number, 2 | 3 | 10),
            Self::Etm4M | Self::Etm3M | Self::CortexM => number == 11,
        }
    }

    pub fn name(self, number: u16) -> String {
        let listed = |names: &[&'static str]| names.get(usize::from(number)).copied().unwrap_or("");
        let name = match (self, number) {
            (Self::Etm4 | Self::Ete, 16..=23) => {
                return format!("implementation-defined exception {number}");
            }
            (Self::Ete, 24) => "transaction failure",
            (Self::Etm4 | Self::Ete, _) => listed(&ETM4),
            (Self::Etm3, _) => listed(&ETM3),
            (Self::CortexM, 16..) | (Self::Etm4M, 16..=23) | (Self::Etm3M, 24..) => {
                return format!("IRQ {}", number - 16);
            }
            (Self::Etm4M, 0x208..) => return format!("IRQ {}", number - 0x200),
            (Self::Etm3M, 1..=8) => return format!("IRQ {}", number % 8),
            (Self::Etm4M, 24) => "debug halt",
            (Self::Etm4M, 25) => "lazy floating-point push",
            (Self::Etm4M, 26) => "lockup",
            (Self::Etm3M, 9) => CORTEX_M[6],
            (Self::Etm3M, 10) => CORTEX_M[2],
            (Self::Etm3M, 13) => CORTEX_M[4],
            (Self::Etm3M, 17 | 19 | 21) => CORTEX_M[usize::from(number) - 16],
            (Self::Etm4M | Self::Etm3M, 0) => "",
            (Self::CortexM | Self::Etm4M | Self::Etm3M, _) => listed(&CORTEX_M),
        };
        match name {
            "" => format!("reserved exception {number}"),
            name => name.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_interrupt_has_three_numbers_on_a_cortex_m() {
        for (irq, numbers) in [(0, [16, 16, 8]), (3, [19, 19, 3]), (8, [24, 0x208, 24])] {
            let tables = [Table::CortexM, Table::Etm4M, Table::Etm3M];
            for (table, number) in tables.into_iter().zip(numbers) {
                assert_eq!(table.name(number), format!("IRQ {irq}"), "{table:?}");
            }
        }
        assert_eq!(Table::Etm3M.name(19), "HardFault");
        assert_eq!(Table::Etm4.name(24), "reserved exception 24");
        assert!(
            Table::ALL
                .iter()
                .all(|&table| Table::of(table.vector(0)) == table)
        );
    }
}
