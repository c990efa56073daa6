//! The routes that say why, and those of reports.

use super::{Served, column, list, number, position};
use crate::support::sample;

#[test]
fn a_wait_gets_the_sentences_of_the_command_line_and_a_path() {
    let served = Served::new(sample());
    let tracks = &served.api("timeline")["tracks"];
    let [waiter, holder] =
        ["wl-waiter/233", "wl-holder/232"].map(|label| position(tracks, "label", label));
    let answer = served.api(&format!("why?track={waiter}&time=1600000000"));
    assert_eq!(
        answer["paragraphs"][0][1]["text"],
        "which was in pwrite64 on /dev/vdc for 204 ms,"
    );
    let path = list(&answer["path"]);
    assert!(
        path.windows(2)
            .all(|pair| pair[0]["end"] == pair[1]["begin"])
    );
    let longest = path
        .iter()
        .max_by_key(|piece| number(&piece["end"]) - number(&piece["begin"]));
    assert_eq!(longest.unwrap()["track"], holder);

    // Too many pieces to draw are merged, and still tile the range.
    let ping = position(tracks, "label", "wl-ping/230");
    let answer = served.api(&format!("why?track={ping}&begin=0&end=9000000000"));
    let path = list(&answer["path"]);
    assert!(answer["is_coarse"] == true && path.len() <= 10_000);
    assert_eq!(
        [&path[0]["begin"], &path[path.len() - 1]["end"]],
        [&answer["begin"], &answer["end"]]
    );

    served.refuses(&format!("why?track={waiter}&time=5"), 400, "not alive then");
    served.refuses("why?track=0&time=5", 400, "no thread");
}

#[test]
fn a_report_is_of_a_range_and_some_threads() {
    let served = Served::new(sample());
    let thread = position(&served.api("timeline")["tracks"], "label", "wl-fsync/234");
    let report = served.api(&format!(
        "report?kind=syscalls&begin=0&end=9000000000&tracks={thread}"
    ));
    let first = &report["tables"][0]["rows"][0];
    assert_eq!(
        (&first["name"], number(&first["count"])),
        (&"fsync".into(), 12)
    );
    assert_eq!(column(&first["worst"], "track")[0], thread);
    assert!(list(&served.api("report?kind=io&begin=0&end=1")["tables"]).is_empty());
    served.refuses(
        "report?kind=weather&begin=0&end=1",
        400,
        "must be one of latency",
    );
}
