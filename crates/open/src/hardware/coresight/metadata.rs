//! What the words of AUXTRACE_INFO say of each CPU's trace unit.

use sillage_coresight::{Etm3Registers, Etm4Registers, Unit};

/// Version 1 gave each CPU a count of its words. Version 2 has the kernel choose the trace IDs.
const LATEST_VERSION: u64 = 2;
const HEADER_WORDS: usize = 3;

const ETM3: u64 = 0x3030_3030_3030_3030;
const ETM4: u64 = 0x4040_4040_4040_4040;
const ETE: u64 = 0x5050_5050_5050_5050;

/// A value of TRCIDR's "source of time stamps": the counter that the kernel's clock is made of.
const VIRTUAL_COUNTER: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    pub number: u32,
    /// It is a guess if the kernel chooses them.
    pub trace_id: u8,
    pub unit: Unit,
    pub has_kernel_clock: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Metadata {
    pub is_snapshot: bool,
    pub cpus: Vec<Cpu>,
}

impl Metadata {
    pub fn parse(words: &[u64]) -> Result<Self, String> {
        let short = || "it is too short".to_owned();
        let (&[version, counts, is_snapshot], mut rest) = words
            .split_first_chunk::<HEADER_WORDS>()
            .ok_or_else(short)?;
        if version > LATEST_VERSION {
            return Err(format!(
                "its version is {version}, and the latest that is known is {LATEST_VERSION}"
            ));
        }
        let mut cpus = Vec::new();
        for _ in 0..counts as u32 {
            let mut next = || rest.split_off_first().copied().ok_or_else(short);
            let (magic, number) = (next()?, next()?);
            let count = match (version, magic) {
                (0, ETM3) => 4,
                (0, ETM4) => 7,
                (1.., ETM3 | ETM4 | ETE) => usize::try_from(next()?).unwrap_or(usize::MAX),
                _ => {
                    return Err(format!(
                        "CPU {number} has a trace unit of the unknown kind {magic:#x}"
                    ));
                }
            };
            let own = rest.split_off(..count).ok_or_else(short)?;
            let word = |index: usize| own.get(index).copied().unwrap_or(0);
            let [first, _, third, fourth, fifth, sixth] =
                [0, 1, 2, 3, 4, 5].map(|index| word(index) as u32);
            let unit = match magic {
                ETM3 => Unit::of_etm3(
                    Etm3Registers {
                        cr: first,
                        ccer: third,
                        idr: fourth,
                    },
                    false,
                ),
                _ => {
                    let devarch = if magic == ETE { word(7) as u32 } else { 0 };
                    let (configr, idr0, idr1, idr2, idr8) = (first, third, fourth, fifth, sixth);
                    Unit::of_etm4(
                        Etm4Registers {
                            configr,
                            idr0,
                            idr1,
                            idr2,
                            idr8,
                            devarch,
                        },
                        false,
                    )
                }
            };
            cpus.push(Cpu {
                number: number as u32,
                trace_id: word(1) as u8 & 127,
                unit,
                has_kernel_clock: word(if magic == ETE { 8 } else { 7 }) == VIRTUAL_COUNTER,
            });
        }
        Ok(Self {
            is_snapshot: is_snapshot != 0,
            cpus,
        })
    }
}

#[cfg(test)]
mod tests {
    use sillage_coresight::Protocol;

    use super::*;

    const REGISTERS: [u64; 7] = [0x841, 0x12, 0x2800_0ea1, 0x4100_f403, 0x488, 0, 0xcc];

    #[test]
    fn each_version_describes_the_same_unit() {
        let old = Metadata::parse(&[&[0, 1, 0, ETM4, 3][..], &REGISTERS].concat()).unwrap();
        let [cpu] = old.cpus[..] else {
            panic!("{old:?}")
        };
        assert_eq!(
            (cpu.number, cpu.trace_id, cpu.unit.protocol),
            (3, 0x12, Protocol::Etm4)
        );
        assert_eq!(
            Metadata::parse(&[&[1, 1, 0, ETM4, 3, 7][..], &REGISTERS].concat()),
            Ok(old)
        );

        let latest = [
            &[2, 1, 0, ETM4, 3, 10][..],
            &REGISTERS,
            &[VIRTUAL_COUNTER, 9, 9],
        ]
        .concat();
        let has_kernel_clock = true;
        assert_eq!(
            Metadata::parse(&latest).unwrap().cpus,
            [Cpu {
                has_kernel_clock,
                ..cpu
            }]
        );

        let ptm = Metadata::parse(&[0, 1, 0, ETM3, 0, 0, 0x10, 0, 0x411c_f312]).unwrap();
        assert_eq!(ptm.cpus[0].unit.protocol, Protocol::Ptm);
    }

    #[test]
    fn the_rest_is_refused_with_its_cause() {
        for (words, cause) in [
            (&[3, 0, 0][..], "version is 3"),
            (&[1, 1, 0, 7, 0, 0], "unknown kind 0x7"),
            (&[1, 1, 0, ETE, 0, u64::MAX], "too short"),
            (&[1, u64::MAX, 0], "too short"),
        ] {
            assert!(
                Metadata::parse(words).unwrap_err().contains(cause),
                "{words:?}"
            );
        }
    }
}
