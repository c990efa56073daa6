//! The public interface, on the bundled recording. The figures are those of its `truth` file.

use sillage::{Filter, Trace, Value};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/lttng-kernel-workload.tar.xz"
);

fn count(trace: &Trace, filter: Filter) -> usize {
    let mut cursor = trace.cursor(&filter).unwrap();
    std::iter::from_fn(|| cursor.next_event().map(drop)).count()
}

/// The archive is unpacked once for all that is asked of it, and removed when this returns.
#[test]
fn the_sample_reads_as_its_workload_ran() {
    let trace = sillage::open(SAMPLE).unwrap();
    assert_eq!(trace.env("kernel_release"), Some("6.1.0-47-amd64"));
    assert!(trace.errors().is_empty() && trace.warnings().is_empty());
    assert!(trace.event_names().contains(&"sched_switch"));
    assert_eq!(count(&trace, Filter::new()), 150_116);
    assert_eq!(
        count(
            &trace,
            Filter::new()
                .thread_id(244)
                .event("*_close")
                .condition("ret == EBADF")
        ),
        11
    );
    nested_fields_have_meanings(&trace);
    ranges_are_half_open(&trace);

    let error = trace
        .cursor(&Filter::new().condition("prev_stat == 1"))
        .unwrap_err();
    assert!(
        error.to_string().contains("did you mean prev_state"),
        "{error}"
    );
}

fn nested_fields_have_meanings(trace: &Trace) {
    let mut cursor = trace
        .cursor(
            &Filter::new()
                .event("net_dev_queue")
                .thread_name("wl-client"),
        )
        .unwrap();
    let event = cursor.next_event().unwrap();
    assert_eq!(
        (event.cpu(), event.tid(), event.thread_name().as_deref()),
        (Some(2), Some(248), Some("wl-client"))
    );
    assert_eq!(event.field("name").unwrap().as_str(), Some("lo"));
    assert_eq!(event.field("pid").unwrap().as_i64(), Some(227));
    assert!(event.summary().is_some());
    let header = event.field("network_header").unwrap();
    assert_eq!(
        header
            .field("transport_header")
            .unwrap()
            .field("dest_port")
            .unwrap()
            .as_u64(),
        Some(5555)
    );
    let address = header.field("daddr").unwrap();
    assert_eq!(address.meaning().as_deref(), Some("127.0.0.1"));
    let Value::Array(bytes) = address.value() else {
        panic!("{address:?}")
    };
    assert_eq!(
        bytes.filter_map(|byte| byte.as_u64()).collect::<Vec<_>>(),
        [127, 0, 0, 1]
    );
}

fn ranges_are_half_open(trace: &Trace) {
    let middle = 1_798_196_413_799_396_750;
    let (before, after) = (
        count(trace, Filter::new().end_ns(middle)),
        count(trace, Filter::new().begin_ns(middle)),
    );
    assert_eq!(before + after, 150_116);
    assert_eq!(
        count(trace, Filter::new().begin_ns(middle).end_ns(middle + 1)),
        1
    );
}

#[test]
fn a_gap_comes_in_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let metadata = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        event { name = e; fields := struct { integer { size = 16; } n; }; };";
    std::fs::write(folder.path().join("metadata"), metadata).unwrap();
    std::fs::write(folder.path().join("stream"), [7, 0, 9]).unwrap();
    let trace = sillage::open(folder.path()).unwrap();
    let mut cursor = trace.cursor(&Filter::new()).unwrap();
    let event = cursor.next_event().unwrap();
    assert_eq!(
        (event.time_ns(), event.field("n").unwrap().as_u64()),
        (None, Some(7))
    );
    assert!(cursor.gaps().is_empty());
    assert!(cursor.next_event().is_none() && cursor.next_event().is_none());
    let [gap] = &cursor.gaps()[..] else {
        panic!("one gap")
    };
    assert!(
        gap.is_damage() && gap.path().ends_with("stream") && gap.offset() == 2,
        "{gap}"
    );
}

#[test]
fn an_error_names_the_path() {
    assert!(
        sillage::open("no/such/trace")
            .unwrap_err()
            .to_string()
            .starts_with("no/such/trace: ")
    );
}

#[test]
fn a_trace_can_be_shared_and_a_cursor_sent() {
    let folder = tempfile::tempdir().unwrap();
    let metadata = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        event { name = e; fields := struct { string s; }; };";
    std::fs::write(folder.path().join("metadata"), metadata).unwrap();
    std::fs::write(folder.path().join("stream"), b"a\0b\0").unwrap();
    let trace = sillage::open(folder.path()).unwrap();
    let mut cursor = trace.cursor(&Filter::new()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            assert_eq!(
                cursor.next_event().unwrap().field("s").unwrap().as_str(),
                Some("a")
            )
        });
        scope.spawn(|| assert_eq!(count(&trace, Filter::new()), 2));
    });
}
