//! That the catalogue's size does not show when the program starts.

use std::time::Duration;

use crate::Result;
use crate::measure::timed;
use crate::report::verdict;
use crate::subject::Subject;

const REPEATS: u64 = 10;
const ALLOWANCE_MS: f64 = 5.0;

/// One sentence.
pub fn measure(subject: &Subject, rounds: u64) -> Result<String> {
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds * REPEATS {
        for (line, best) in ["sillage explain sched_switch", "sillage --version"]
            .iter()
            .zip(&mut best)
        {
            *best = timed(subject.command_with(line, &[]))?.min(*best);
        }
    }
    let [explain, version] = best.map(|time| time.as_secs_f64() * 1e3);
    let verdict = verdict(explain <= 2.0 * version + ALLOWANCE_MS);
    Ok(format!(
        "`explain sched_switch` takes {explain:.1} ms, and `--version` {version:.1} ms. \
         The target is twice that plus {ALLOWANCE_MS} ms{verdict}.\n"
    ))
}
