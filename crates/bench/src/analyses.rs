//! The reports of durations and `why`, against babeltrace2's decoding and on a longer trace.

use std::path::Path;
use std::time::Duration;

use crate::Result;
use crate::measure::{resident_bytes, timed};
use crate::report::verdict;
use crate::rows::LONGER;
use crate::subject::Subject;

const PEER: &str = "babeltrace2 -o dummy TRACE";
const MOST_GROWTH: f64 = 11.0;
const MOST_MB: f64 = 300.0;

/// Each with how many times faster than the peer it must be. Thread 211 is the busiest.
const ROWS: [(&str, u32); 8] = [
    ("report latency", 5),
    ("report syscalls", 5),
    ("report irqs", 5),
    ("report io", 5),
    ("report locks", 5),
    ("report spans", 5),
    ("why", 3),
    ("why --thread 211 --end +20s", 3),
];

pub fn measure(subject: &Subject, rounds: u64) -> Result<String> {
    let longer = subject.longer(LONGER)?;
    let traces: [&Path; 2] = [&subject.trace, longer.path()];
    let command = |line: &str, trace| subject.command(&format!("sillage {line} TRACE"), trace);
    let (mut peer, mut times) = (Duration::MAX, [[Duration::MAX; 2]; ROWS.len()]);
    for round in 1..=rounds {
        eprintln!("Timing the analyses, round {round} of {rounds}");
        peer = peer.min(timed(subject.command(PEER, &subject.trace))?);
        for ((line, _), times) in ROWS.iter().zip(&mut times) {
            for (trace, best) in traces.iter().zip(times) {
                *best = timed(command(line, trace))?.min(*best);
            }
        }
    }
    let mut table = format!(
        "| Work | Sillage | Times faster than `-o dummy` ({} ms) | Target | Time at {LONGER} times the length (at most {MOST_GROWTH}) \
         | Peak memory; at {LONGER} times (under {MOST_MB} MB) |\n| --- | ---: | ---: | ---: | ---: | ---: |\n",
        peer.as_millis()
    );
    for ((line, target), [short, long]) in ROWS.into_iter().zip(times) {
        let (ratio, growth) = (peer.div_duration_f64(short), long.div_duration_f64(short));
        let [small, large] =
            traces.map(|trace| resident_bytes(&command(line, trace)).map(|it| it as f64 / 1e6));
        let (small, large) = (small?, large?);
        table += &format!(
            "| `{line}` | {} ms | {ratio:.1} | {target}{} | {growth:.1} times{} | {small:.0} MB; {large:.0} MB{} |\n",
            short.as_millis(),
            verdict(ratio >= target.into()),
            verdict(growth <= MOST_GROWTH),
            verdict(small.max(large) < MOST_MB)
        );
    }
    Ok(table)
}
