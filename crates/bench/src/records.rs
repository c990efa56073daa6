//! A generated stream of RTEMS records, as a busy four-CPU target's server would send it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::{Result, random};

const CPUS: usize = 4;
const THREADS: u32 = 24;
const HERTZ: u64 = 100_000_000;

/// Ticks between two drains of the rings, and between two uptime anchors.
const PERIOD: u64 = HERTZ / 100;
const ANCHOR: u64 = 4 * PERIOD;

struct Stream<W> {
    out: W,
    names: Vec<String>,
    written: u64,
}

impl<W: Write> Stream<W> {
    fn number(&self, name: &str) -> u32 {
        self.names
            .iter()
            .position(|known| known == name)
            .expect("an event of version 10") as u32
    }

    fn put(&mut self, ticks: u64, items: &[(u32, u32)]) -> Result<()> {
        for (event, data) in items {
            self.out
                .write_all(&((ticks as u32) << 10 | event).to_le_bytes())?;
            self.out.write_all(&data.to_le_bytes())?;
        }
        self.written += items.len() as u64;
        Ok(())
    }
}

/// Writes at least `records`: of ten, about five are of switches, three of interrupts, and two the
/// application's own.
pub fn generate(path: &Path, records: u64) -> Result<()> {
    let out = BufWriter::new(File::create(path)?);
    let mut stream = Stream {
        out,
        names: sillage_rtems::event_names(10),
        written: 0,
    };
    stream
        .out
        .write_all(&[0x1111_1111u32, 0x82e1_4ec1].map(u32::to_le_bytes).concat())?;
    let header = [
        ("VERSION", 10),
        ("PROCESSOR_MAXIMUM", CPUS as u32 - 1),
        ("PER_CPU_COUNT", 4096),
        ("FREQUENCY", HERTZ as u32),
    ];
    stream.put(0, &header.map(|(name, data)| (stream.number(name), data)))?;
    let [id, name, processor, low, high] = [
        "THREAD_ID",
        "THREAD_NAME",
        "PROCESSOR",
        "UPTIME_LOW",
        "UPTIME_HIGH",
    ]
    .map(|name| stream.number(name));
    let [out, stack, switch_in, entry, exit, user] = [
        "THREAD_SWITCH_OUT",
        "THREAD_STACK_CURRENT",
        "THREAD_SWITCH_IN",
        "INTERRUPT_ENTRY",
        "INTERRUPT_EXIT",
        "USER_0",
    ]
    .map(|name| stream.number(name));
    // Each CPU has its idle thread, and tasks of its own.
    let id_of = |thread: u32| {
        if thread < CPUS as u32 {
            0x0901_0001 + thread
        } else {
            0x0a01_0001 + thread
        }
    };
    for thread in 0..THREADS {
        let text = if thread < CPUS as u32 {
            *b"IDLE"
        } else {
            [b'T', b'S', b'K', b'A' + thread as u8]
        };
        stream.put(0, &[(id, id_of(thread)), (name, u32::from_le_bytes(text))])?;
    }

    let mut random = random::sequence();
    let mut running: [u32; CPUS] = std::array::from_fn(|cpu| cpu as u32);
    let mut start = HERTZ;
    while stream.written < records {
        for (cpu, thread) in running.iter_mut().enumerate() {
            stream.put(0, &[(processor, cpu as u32)])?;
            if start.is_multiple_of(ANCHOR) {
                stream.put(
                    start,
                    &[
                        (low, (((start % HERTZ) << 32) / HERTZ) as u32),
                        (high, (start / HERTZ) as u32),
                    ],
                )?;
            }
            let mut now = start + random(4000);
            while now + 1000 < start + PERIOD {
                match random(10) {
                    0..3 => {
                        let next = (*thread + CPUS as u32 * (1 + random(5) as u32)) % THREADS;
                        stream.put(
                            now,
                            &[
                                (out, id_of(*thread)),
                                (stack, random(8192) as u32),
                                (switch_in, id_of(next)),
                            ],
                        )?;
                        *thread = next;
                    }
                    3..6 => {
                        let vector = 20 + random(8) as u32;
                        stream.put(now, &[(entry, vector)])?;
                        now += 100 + random(800);
                        stream.put(now, &[(exit, vector)])?;
                    }
                    _ => stream.put(now, &[(user + random(4) as u32, random(1 << 31) as u32)])?,
                }
                now += 100 + random(4000);
            }
        }
        start += PERIOD;
    }
    Ok(stream.out.flush()?)
}
