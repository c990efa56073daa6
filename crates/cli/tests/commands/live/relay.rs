//! LTTng's viewer protocol, against a mock relay.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sillage_synth::relay::{Options, Relay, Session, Step, Stream, Trace};

use super::Follower;
use crate::support::{run, sample};

const METADATA: &str = "/* CTF 1.8 */
    typealias integer { size = 64; align = 8; } := u64;
    trace { major = 1; minor = 8; byte_order = le; };
    clock { name = c; };
    typealias integer { size = 64; align = 8; map = clock.c.value; } := time;
    stream { event.header := struct { u64 id; time timestamp; };
        packet.context := struct { time timestamp_begin; time timestamp_end; u64 packet_size; 
            integer { size = 32; align = 8; } cpu_id; }; };
    event { name = tick; id = 0; };
";

/// Of ticks, unless a time ends in 9.
fn packet(cpu: u32, times: &[u64]) -> Step {
    let (begin, end, bits) = (
        times[0],
        times[times.len() - 1] + 1,
        32 + 64 * (3 + 2 * times.len() as u64),
    );
    let events = times
        .iter()
        .flat_map(|&time| [u64::from(time % 10 == 9), time]);
    let context = [begin, end, bits]
        .into_iter()
        .flat_map(u64::to_le_bytes)
        .chain(cpu.to_le_bytes());
    let bytes = context.chain(events.flat_map(u64::to_le_bytes)).collect();
    Step::Packet {
        offset: 0,
        content_bits: bits,
        begin,
        end,
        discarded: 0,
        class: 0,
        bytes,
    }
}

fn trace(path: &str, streams: Vec<Vec<Step>>) -> Trace {
    let stream = |(cpu, steps)| Stream {
        name: format!("channel_{cpu}"),
        steps,
    };
    Trace {
        path: path.into(),
        metadata: vec![(0, METADATA.into())],
        streams: streams.into_iter().enumerate().map(stream).collect(),
        announced_after: 0,
    }
}

fn serve(traces: Vec<Trace>, options: Options) -> (Relay, String) {
    let session = Session {
        name: "nightly".into(),
        hostname: "box".into(),
        live_timer: 1000,
        traces,
        ..Session::default()
    };
    let relay = Relay::start(vec![session], options);
    let url = format!("net://127.0.0.1:{}/host/box/nightly", relay.port());
    (relay, url)
}

fn gate() -> (Arc<AtomicBool>, Step) {
    let is_open = Arc::new(AtomicBool::new(false));
    (Arc::clone(&is_open), Step::Wait(is_open))
}

#[test]
fn a_program_that_starts_while_all_streams_are_inactive_is_seen() {
    let first = trace(
        "ust/pid/first",
        vec![vec![packet(0, &[10]), Step::Idle(50)]],
    );
    let late = Trace {
        announced_after: 3,
        ..trace("ust/pid/late", vec![vec![packet(1, &[60, 70])]])
    };
    let (_relay, url) = serve(vec![first, late], Options::default());
    assert_eq!(
        run(&["print", &url, "--clock", "raw"]).text(),
        "10 cpu0 tick\n60 cpu1 tick\n70 cpu1 tick\n"
    );
}

#[test]
fn metadata_may_grow_and_a_filter_may_wait_for_it() {
    let mut grown = trace(
        "ust",
        vec![vec![packet(0, &[10]), Step::Retry, packet(0, &[20, 29])]],
    );
    grown
        .metadata
        .push((20, "event { name = tock; id = 1; };".into()));
    let (_relay, url) = serve(vec![grown], Options::default());
    let ran = run(&["print", &url, "--clock", "raw", "--event", "tock"]);
    ran.says(0, "so far, no event in this trace is named tock");
    assert_eq!(ran.stdout, "29 cpu0 tock\n");
}

#[test]
fn a_beacon_lets_the_others_go_on_without_the_hold() {
    let ((first, wait), (second, other)) = (gate(), gate());
    let streams = vec![
        vec![packet(0, &[10, 30]), wait],
        vec![Step::Beacon(20), other, packet(1, &[25])],
    ];
    let (_relay, url) = serve(vec![trace("ust", streams)], Options::default());
    let mut follower = Follower::start(&["print", &url, "--clock", "raw", "--hold", "1h"]);
    assert_eq!(follower.line(), "10 cpu0 tick\n");
    [first, second]
        .iter()
        .for_each(|it| it.store(true, Ordering::SeqCst));
    assert_eq!(follower.end().text(), "25 cpu1 tick\n30 cpu0 tick\n");
}

#[test]
fn a_silent_stream_is_waited_for_only_so_long_and_then_comes_marked() {
    for (format, mark) in [
        ("text", " [late]"),
        ("jsonl", ",\"late\":true}"),
        ("csv", ",true"),
    ] {
        let (is_open, wait) = gate();
        let streams = vec![vec![packet(0, &[10, 30])], vec![wait, packet(1, &[20, 40])]];
        let (_relay, url) = serve(vec![trace("ust", streams)], Options::default());
        let mut follower = Follower::start(&["print", &url, "--hold", "50ms", "--format", format]);
        (0..2 + usize::from(format == "csv"))
            .for_each(|_| assert!(!follower.line().trim().ends_with(mark)));
        is_open.store(true, Ordering::SeqCst);
        let ran = follower.end();
        ran.says(0, "1 event of 4 came late");
        assert_eq!(
            Vec::from_iter(ran.stdout.lines().map(|it| it.ends_with(mark))),
            [true, false]
        );
    }
}

#[test]
fn a_kernel_session_says_what_its_stored_trace_does() {
    let kernel = Trace::from_folder(&std::path::Path::new(sample()).join("kernel"));
    let (_relay, url) = serve(vec![kernel], Options::default());
    let filter = [
        "--event",
        "syscall_entry_read,sched_switch",
        "--begin",
        "+0.5s",
        "--end",
        "+2s",
    ];
    let print = |source: &[&str]| run(&[&["print"], source, &filter].concat()).text();
    assert_eq!(print(&[&url, "--hold", "1h"]), print(&[sample()]));
}

#[test]
fn a_dropped_link_is_named_and_what_came_stays_readable() {
    let steps = vec![packet(0, &[10]), packet(0, &[20, 30, 40, 50, 60, 70])];
    let (_relay, url) = serve(
        vec![trace("ust", vec![steps])],
        Options {
            drop_after_packets: Some(1),
            ..Options::default()
        },
    );
    let ran = run(&["print", &url, "--clock", "raw"]);
    ran.says(1, "nightly: the connection was closed from the other end");
    assert!(
        ran.stdout.starts_with("10 cpu0 tick\n20 cpu0 tick\n"),
        "{ran:?}"
    );

    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out").display().to_string();
    run(&["capture", &url, "-o", &out]).says(1, "closed from the other end");
    assert_eq!(run(&["print", &out, "--clock", "raw"]).stdout, ran.stdout);
    run(&["capture", &url, "-o", &out]).says(2, "--force");
}

#[test]
fn a_session_that_cannot_be_followed_is_told_why() {
    let (relay, url) = serve(Vec::new(), Options::default());
    let ran = run(&["print", &url.replace("nightly", "nighty")]);
    ran.says(
        2,
        "the relay has no session nighty of the host box; did you mean nightly?",
    );
    ran.says(2, &url);
    run(&["print", &format!("net://127.0.0.1:{}", relay.port())]).says(2, &url);
    run(&[
        "babeltrace2",
        "-i",
        "lttng-live",
        &url.replace("box", "other"),
    ])
    .says(0, "no session");
    run(&["print", &format!("{url}/more").replace("host", "guest")])
        .says(2, "expected net://RELAY");
    run(&["report", "threads", &url]).says(2, "sillage capture");

    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    run(&["print", &format!("net://{closed}/host/a/b")]).says(2, "/host/a/b: connection refused");
}

/// Answers each request with the next reply, and then says nothing more.
fn peer(replies: Vec<Vec<u8>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("net://{}/host/a/b", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut socket = listener.accept()?.0;
        for reply in replies {
            _ = socket.read(&mut [0; 64])?;
            socket.write_all(&reply)?;
        }
        std::io::copy(&mut socket, &mut std::io::sink())
    });
    url
}

#[test]
fn another_protocol_and_absurd_lengths_are_refused() {
    let print = |replies| run(&["print", &peer(replies), "--connect-timeout", "300ms"]);
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|it| it.to_be_bytes()));
    print(vec![b"HTTP/1.1 400 Bad Request\r\n\r\n".into()]).says(
        2,
        "no LTTng relay's port for viewers: it answers \"HTTP/1.1 400",
    );
    print(Vec::new()).says(
        2,
        "no LTTng relay's port for viewers: no answer within 300ms",
    );
    let greeted = |listing: &[u32]| {
        run(&[
            "print",
            &peer(vec![words(&[0, 1, 2, 15, 0]), words(&[1]), words(listing)]),
        ])
    };
    greeted(&[u32::MAX]).says(2, "announces 4294967295 sessions, and the limit is");
    greeted(&[1, 0, 1, 1, 0, 0, 1 << 30, 1, 0]).says(2, "announces 1073741824 bytes of a name");

    let mut damaged = packet(0, &[10, 19]);
    if let Step::Packet { offset, .. } = &mut damaged {
        *offset = u64::MAX;
    }
    let (_relay, url) = serve(vec![trace("ust", vec![vec![damaged]])], Options::default());
    run(&["print", &url]).says(2, "18446744073709551615 bytes before a packet");
}

#[cfg(unix)]
#[test]
fn ctrl_c_gives_what_was_held_and_ends_the_json() {
    let streams = vec![
        vec![packet(0, &[10, 30]), gate().1],
        vec![Step::Beacon(20), gate().1],
    ];
    let (_relay, url) = serve(vec![trace("ust", streams)], Options::default());
    let mut follower = Follower::start(&["print", &url, "--hold", "1h", "--format", "json"]);
    let first = follower.line();
    follower.interrupt();
    let printed: serde_json::Value =
        serde_json::from_str(&(first + &follower.end().text())).unwrap();
    assert_eq!(printed["rows"].as_array().unwrap().len(), 2);
}
