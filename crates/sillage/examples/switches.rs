//! Counts why each thread left its CPU.
//!
//!     cargo run --release --example switches -- samples/lttng-kernel-workload.tar.xz

use std::collections::BTreeMap;

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/lttng-kernel-workload.tar.xz"
);

fn main() -> Result<(), sillage::Error> {
    let trace = sillage::open(std::env::args_os().nth(1).unwrap_or(SAMPLE.into()))?;
    trace.errors().iter().for_each(|error| eprintln!("{error}"));

    let mut cursor = trace.cursor(&sillage::Filter::new().event("sched_switch"))?;
    let mut counts = BTreeMap::<_, u64>::new();
    while let Some(event) = cursor.next_event() {
        let thread = event
            .thread_name()
            .unwrap_or("?".into())
            .escape_debug()
            .to_string();
        let reason = event.field("prev_state").and_then(|state| state.meaning());
        *counts
            .entry((thread, reason.unwrap_or("unknown".into())))
            .or_default() += 1;
    }
    cursor.gaps().iter().for_each(|gap| eprintln!("{gap}"));

    for ((thread, reason), count) in counts {
        println!("{thread:<16} {count:>7}  {reason}");
    }
    Ok(())
}
