//! What the commands say when they have little to show: it must be true, and lead somewhere.

use crate::support::{FLOW_SAMPLE, run};

const RTEMS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/rtems-fatal-dump.log"
);

#[test]
fn quantities_and_gaps_have_the_same_words_everywhere() {
    let summary = run(&["flow", FLOW_SAMPLE]).text();
    for part in ["11.2 KiB", "(23.3 us)", "31,864 instructions, 1 gap\n"] {
        assert!(summary.contains(part), "{part} in {summary}");
    }
    assert!(run(&["info", FLOW_SAMPLE]).text().contains("11.2 KiB"));
    assert!(run(&["info", RTEMS]).text().contains(" 299 ms, from "));
    run(&["print", FLOW_SAMPLE]).says(0, "its 11.2 KiB of hardware trace");
}
