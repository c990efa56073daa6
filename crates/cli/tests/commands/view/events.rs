//! The event table, which must show what `print` does.

use serde_json::{Value, json};

use super::{Served, column, list, number, switches};
use crate::support::{Trace, events, run, sample, truth, tsdl};

/// All the events that pass a filter, fetched a page at a time from one end, in time order.
fn page_through(served: &Served, direction: &str, query: &str) -> Vec<Value> {
    let start = if direction == "after" { -1 } else { i64::MAX };
    let (mut place, mut pages) = (format!("time={start}"), Vec::new());
    loop {
        let page = served.api(&format!("events?direction={direction}&{place}&{query}"));
        pages.push(list(&page["events"]).to_vec());
        if page["done"] == true {
            break;
        }
        let next = format!("time={}&skip={}", page["reached"], page["skip"]);
        assert_ne!(std::mem::replace(&mut place, next), place);
    }
    if direction == "before" {
        pages.reverse();
    }
    pages.concat()
}

#[test]
fn filters_and_texts_are_those_of_print() {
    let served = Served::new(sample());
    let cases: [(&str, &[&str]); 3] = [
        (
            "thread=wl-errors&where=ret+%3C+0",
            &["--thread", "wl-errors", "--where", "ret < 0"],
        ),
        (
            "event=block_rq_*,sched_process_exit&cpu=1,2",
            &["--event", "block_rq_*,sched_process_exit", "--cpu", "1,2"],
        ),
        (
            "thread=232&thread=wl-waiter/233",
            &["--thread", "232", "--thread", "wl-waiter/233"],
        ),
    ];
    for (query, flags) in cases {
        let printed = run(&[&["print", sample()], flags].concat()).text();
        let found = page_through(&served, "after", &format!("{query}&limit=40"));
        assert!(found.len() > 40, "{query}");
        assert_eq!(found.len(), printed.lines().count(), "{query}");
        for (event, line) in found.iter().zip(printed.lines()) {
            let [thread, name, text] = ["thread", "name", "text"].map(|key| &event[key]);
            let [thread, name, text] = [thread, name, text].map(|it| it.as_str().unwrap());
            let (cpu, tid) = (&event["cpu"], &event["tid"]);
            let shown = format!("cpu{cpu} {thread}/{tid} {name} {text}");
            assert_eq!(shown, line.split_once(' ').unwrap().1);
        }
        let backwards = page_through(&served, "before", &format!("{query}&limit=40"));
        assert!(found == backwards, "{query}");
    }
    let query = "thread=wl-errors&event=syscall_exit_openat&where=ret%3D%3DENOENT";
    let failures = page_through(&served, "after", query).len();
    assert_eq!(failures as i64, truth("errors", "openat_ENOENT"));
}

#[test]
fn the_pages_on_both_sides_of_a_time_meet() {
    let served = Served::new(sample());
    for time in [3_000_000_000i64, 1_200_000_000, 1_200_100_000] {
        let before = served.api(&format!("events?time={time}&direction=before&limit=30"));
        let after = served.api(&format!("events?time={time}&direction=after&limit=30"));
        let both = [list(&before["events"]), list(&after["events"])].concat();
        assert!(number(&both[29]["time"]) < time && time <= number(&both[30]["time"]));
        let whole = served.api(&format!("events?time={}&limit=60", both[0]["time"]));
        assert!(list(&whole["events"]) == both);
    }
}

fn numbers(events: &[Value]) -> Vec<u8> {
    let raw = |event: &Value| event["fields"][0]["raw"].as_str()?.parse().ok();
    events.iter().map(|event| raw(event).unwrap()).collect()
}

#[test]
fn paging_loses_nothing_among_equal_times() {
    let metadata = tsdl(0, "event { name = e; fields := struct { u8 n; }; };");
    let stream = (0..40).flat_map(|n| events(&[(100 + u64::from(n / 9) * 50, &[n])]));
    let trace = Trace::new(&metadata, &stream.collect::<Vec<_>>());
    let served = Served::new(trace.path());
    for direction in ["after", "before"] {
        for limit in [1, 4, 9, 40, 500] {
            let found = page_through(&served, direction, &format!("limit={limit}"));
            assert_eq!(numbers(&found), Vec::from_iter(0..40));
        }
    }
    let page = served.api("events?time=50&skip=7&limit=3");
    assert_eq!(numbers(list(&page["events"])), [16, 17, 18]);
    let page = served.api("events?time=50&direction=before&limit=2");
    assert_eq!(numbers(list(&page["events"])), [7, 8]);
}

#[test]
fn a_trace_without_a_clock_has_a_table() {
    let metadata = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        event { name = e; fields := struct { integer { size = 8; } n; }; };";
    let trace = Trace::new(metadata, &Vec::from_iter(0..10));
    let served = Served::new(trace.path());
    assert_eq!(served.api("timeline")["missing"][0]["events"], "timestamps");
    for direction in ["after", "before"] {
        let found = page_through(&served, direction, "limit=3");
        assert_eq!(numbers(&found), Vec::from_iter(0..10));
        assert_eq!(found[9]["time"], Value::Null);
    }
}

#[test]
fn a_name_means_the_threads_that_ended_with_it() {
    let idle = ("swapper/0", 0);
    let trace = switches(&[idle, ("sh", 5), ("sh", 6), ("make", 5), idle, ("sh", 6)]);
    let served = Served::new(trace.path());
    let table = |thread: &str| served.api(&format!("events?time=0&thread={thread}"));
    for (thread, times) in [
        ("make", json!([1000, 3000])),
        ("sh", json!([2000])),
        ("swapper/0", json!([0, 4000])),
    ] {
        assert_eq!(column(&table(thread)["events"], "time"), times);
        assert_eq!(table(thread)["hints"], json!([]));
    }
    let hint = "no thread in this trace ended with the name mak; did you mean make?";
    assert_eq!(table("mak")["hints"], json!([hint]));
    served.refuses("events?time=0&where=prev_tid+%3D%3D", 400, "prev_tid ==");
}

#[test]
fn nested_fields_are_dotted_and_long_ones_are_cut() {
    let fields = "struct { enum : u8 { on = 1 } mode; u8 pair[2]; } inner; string long_text;";
    let declarations = format!("event {{ name = e; fields := struct {{ {fields} }}; }};");
    let payload = [&[1, 2, 3], "é".repeat(9000).as_bytes(), &[0]].concat();
    let trace = Trace::new(&tsdl(0, &declarations), &events(&[(1, &payload)]));
    let fields = &Served::new(trace.path()).api("events?time=0")["events"][0]["fields"];
    let names = json!(["inner.mode", "inner.pair", "long_text"]);
    assert_eq!(column(fields, "name"), names);
    assert_eq!(column(fields, "reading"), json!(["on", null, null]));
    assert_eq!(fields[1]["raw"], "[2, 3]");
    let long = fields[2]["raw"].as_str().unwrap();
    assert!(long.len() < 4100 && long.ends_with("é…"));
}
