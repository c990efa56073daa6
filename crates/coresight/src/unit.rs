//! A trace unit: what its registers say about the packets that it sends.

use crate::arm::traits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    Etm3,
    Ptm,
    #[default]
    Etm4,
    Ete,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Etm3 => "ETMv3",
            Self::Ptm => "PTM",
            Self::Etm4 => "ETMv4",
            Self::Ete => "ETE",
        }
    }

    pub fn is_etm4_or_later(self) -> bool {
        matches!(self, Self::Etm4 | Self::Ete)
    }

    /// A sync packet is so many zeros, and then 0x80.
    pub(crate) fn sync_zeros(self) -> usize {
        if self.is_etm4_or_later() { 11 } else { 5 }
    }
}

/// Those of ETMv4 and ETE, without their `TRC`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Etm4Registers {
    pub configr: u32,
    pub idr0: u32,
    pub idr1: u32,
    pub idr2: u32,
    pub idr8: u32,
    /// 0 if unknown.
    pub devarch: u32,
}

/// Those of ETMv3 and PTM, without their `ETM`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Etm3Registers {
    pub cr: u32,
    pub idr: u32,
    pub ccer: u32,
}

/// Where the packets say which thread runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ThreadIds {
    #[default]
    Nowhere,
    ContextId,
    /// In CONTEXTIDR_EL2, by a kernel that runs at EL2. What runs at EL1 is then a guest.
    Vmid,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    pub protocol: Protocol,
    pub is_m_profile: bool,
    pub has_timestamps: bool,
    pub has_cycles: bool,
    pub thread_ids: ThreadIds,
    /// The addresses or values of loads and stores are traced too.
    pub has_data: bool,
    /// Its atoms are not only of branches, so that the flow cannot be followed.
    pub is_unfollowable: bool,

    pub(crate) has_return_stack: bool,
    /// The [`traits`] of the instructions that have an atom, though they are no branch.
    pub(crate) waypoints: u8,
    pub(crate) context_bytes: u8,
    pub(crate) vmid_bytes: u8,

    pub(crate) most_speculation: u32,
    pub(crate) commits_with_cycles: bool,
    pub(crate) commits_transaction_starts: bool,
    pub(crate) has_conditionals: bool,
    pub(crate) has_q: bool,

    pub(crate) has_long_timestamps: bool,
    pub(crate) has_gray_timestamps: bool,
    pub(crate) has_short_exceptions: bool,
    pub(crate) has_data_addresses: bool,
}

fn bit(register: u32, index: u32) -> bool {
    register >> index & 1 == 1
}

fn field(register: u32, low: u32, bits: u32) -> u32 {
    register >> low & ((1 << bits) - 1)
}

impl Unit {
    /// Real units speculate at most some hundred elements deep.
    pub const MOST_SPECULATION: u32 = 4096;

    pub fn of_etm4(registers: Etm4Registers, is_m_profile: bool) -> Self {
        let Etm4Registers {
            configr,
            idr0,
            idr1,
            idr2,
            idr8,
            devarch,
        } = registers;
        let version = match (field(idr1, 8, 4), devarch) {
            (15, 0) => (5, 0),
            (15, _) => (field(devarch, 12, 4), field(devarch, 16, 4)),
            (major, _) => (major, field(idr1, 4, 4)),
        };
        let is_ete = version.0 >= 5;
        let waits = bit(idr2, 31) && version >= (4, 3);
        let has_loads_and_stores = field(configr, 1, 2) != 0;
        Self {
            protocol: if is_ete {
                Protocol::Ete
            } else {
                Protocol::Etm4
            },
            is_m_profile,
            has_timestamps: bit(configr, 11),
            has_cycles: bit(configr, 4),
            thread_ids: match (bit(configr, 7) && bit(configr, 15), bit(configr, 6)) {
                (true, _) => ThreadIds::Vmid,
                (_, true) => ThreadIds::ContextId,
                _ => ThreadIds::Nowhere,
            },
            has_data: has_loads_and_stores,
            is_unfollowable: has_loads_and_stores,
            has_return_stack: bit(configr, 12),
            waypoints: traits::BARRIER | (u8::from(waits) * traits::WAIT),
            context_bytes: if field(idr2, 5, 5) == 4 { 4 } else { 0 },
            vmid_bytes: match field(idr2, 10, 5) {
                size @ (1 | 2 | 4) => size as u8,
                _ => 0,
            },
            most_speculation: idr8.min(Self::MOST_SPECULATION),
            commits_with_cycles: !bit(idr0, 29),
            commits_transaction_starts: !bit(idr0, 30),
            has_conditionals: field(configr, 8, 3) != 0,
            has_q: field(idr0, 15, 2) != 0,
            ..Self::default()
        }
    }

    pub fn of_etm3(Etm3Registers { cr, idr, ccer }: Etm3Registers, is_m_profile: bool) -> Self {
        let (is_ptm, minor) = (field(idr, 8, 4) == 3, field(idr, 4, 4));
        let is_first_ptm = is_ptm && minor == 0;
        let context_bytes = [0, 1, 2, 4][field(cr, 14, 2) as usize];
        Self {
            protocol: if is_ptm {
                Protocol::Ptm
            } else {
                Protocol::Etm3
            },
            is_m_profile,
            has_timestamps: bit(cr, 28),
            has_cycles: bit(cr, 12),
            thread_ids: match context_bytes {
                0 => ThreadIds::Nowhere,
                _ => ThreadIds::ContextId,
            },
            has_data: !is_ptm && field(cr, 2, 2) != 0,
            is_unfollowable: !is_ptm && bit(cr, 20),
            has_return_stack: is_ptm && bit(cr, 29),
            waypoints: traits::BARRIER | (u8::from(is_ptm && bit(ccer, 24)) * traits::FENCE),
            context_bytes,
            vmid_bytes: 1,
            has_long_timestamps: bit(ccer, 29) && !is_first_ptm,
            has_gray_timestamps: !bit(ccer, 28) || is_first_ptm,
            has_short_exceptions: is_ptm || bit(idr, 20) && minor >= 4,
            has_data_addresses: !is_ptm && bit(cr, 3),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_in_devarch_only_if_idr1_says_so() {
        let protocol = |idr1, devarch| {
            let registers = Etm4Registers {
                idr1,
                devarch,
                ..Etm4Registers::default()
            };
            Unit::of_etm4(registers, false).protocol
        };
        assert_eq!(protocol(0x4100_f423, 0x4772_4a13), Protocol::Etm4);
        assert_eq!(protocol(0x4100_fff0, 0x4775_4a13), Protocol::Etm4);
        assert_eq!(protocol(0x4100_fff0, 0x4770_5a13), Protocol::Ete);
        assert_eq!(protocol(0x4100_fff0, 0), Protocol::Ete);
    }
}
