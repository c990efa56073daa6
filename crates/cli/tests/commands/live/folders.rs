//! Folders whose files are replaced, repeated or damaged while they are followed.

use std::fs;

use super::Follower;
use crate::support::{Trace, run};

fn metadata(uuid: u8) -> String {
    format!(
        "/* CTF 1.8 */
        typealias integer {{ size = 8; align = 8; }} := u8;
        typealias integer {{ size = 64; align = 8; }} := u64;
        trace {{ major = 1; minor = 8; byte_order = le; uuid = \"00000000-0000-0000-0000-0000000000{uuid:02x}\";
            packet.header := struct {{ integer {{ size = 32; align = 8; }} magic; u8 uuid[16]; u64 stream_instance_id; }}; }};
        clock {{ name = c; }};
        typealias integer {{ size = 64; align = 8; map = clock.c.value; }} := time;
        stream {{ event.header := struct {{ time timestamp; }};
            packet.context := struct {{ time timestamp_begin; time timestamp_end; u64 packet_size; }}; }};
        event {{ name = tick; }};"
    )
}

const PACKET_BITS: u64 = 8 * 60;

/// With one event.
fn packet(time: u64, bits: u64) -> Vec<u8> {
    let words = [0, time, time + 5, bits, time].map(u64::to_le_bytes);
    [
        &0xc1fc_1fc1_u32.to_le_bytes()[..],
        &[0; 15],
        &[1],
        words.as_flattened(),
    ]
    .concat()
}

fn packets(times: &[u64]) -> Vec<u8> {
    times
        .iter()
        .flat_map(|&time| packet(time, PACKET_BITS))
        .collect()
}

/// It must give the events and the status that the folder does as a finished trace.
#[track_caller]
fn expect_as_stored(trace: &Trace, events: usize) {
    let (followed, stored) = (
        trace.run("print", &["-f", "--idle", "300ms"]),
        trace.run("print", &[]),
    );
    assert_eq!(
        (followed.status, &followed.stdout),
        (stored.status, &stored.stdout),
        "{}",
        followed.stderr
    );
    assert_eq!(followed.stdout.lines().count(), events);
}

#[test]
fn a_file_may_be_removed_and_made_anew() {
    let trace = Trace::new(&metadata(1), &packets(&[10]));
    let mut follower = Follower::start(&[
        "print",
        "-f",
        trace.path(),
        "--clock",
        "raw",
        "--limit",
        "5",
    ]);
    for time in [10, 20, 30, 40, 50] {
        assert_eq!(follower.line(), format!("{time} tick\n"));
        if time % 20 == 0 {
            fs::remove_file(trace.file("stream")).unwrap();
        }
        trace.write("stream", &packets(&[time + 10]));
    }
    assert_eq!(follower.end().text(), "");
}

#[test]
fn packets_that_two_files_share_are_given_once() {
    let trace = Trace::new(&metadata(1), &packets(&[10, 20, 30]));
    trace.write("later", &packets(&[20, 30, 40]));
    trace.write(
        "nohup.out",
        b"started\nstill running\nand so on, for longer than a packet's header is\n",
    );
    expect_as_stored(&trace, 4);
}

#[test]
fn a_damaged_size_or_a_cut_end_hides_no_other_packet() {
    let stream = [packets(&[10]), packet(20, 1 << 30), packets(&[30, 40])].concat();
    let trace = Trace::new(&metadata(1), &stream[..stream.len() - 3]);
    let ran = trace.run(
        "print",
        &["-f", "--idle", "300ms", "--hold", "50ms", "--clock", "raw"],
    );
    ran.says(1, "another packet starts 60 bytes into");
    ran.says(1, "the file ends");
    assert!(
        ran.stdout.starts_with("10 tick\n") && ran.stdout.ends_with("30 tick\n"),
        "{ran:?}"
    );
}

#[test]
fn metadata_that_was_written_anew_is_believed() {
    expect_as_stored(&Trace::new(&metadata(2), &packets(&[10, 20])), 2);
}

#[test]
fn a_followed_file_that_is_cut_is_named() {
    let trace = Trace::new(&metadata(1), &packets(&[10, 20]));
    let mut follower = Follower::start(&["print", "-f", &trace.file("stream"), "--hold", "10ms"]);
    assert!(follower.line().contains("tick"));
    trace.write("stream", b"");
    follower.end().says(1, "the file was cut or replaced");
    run(&["capture", trace.path(), "-o", &trace.file("out")]).says(2, "--keep");
}

#[test]
fn a_chunk_that_shows_after_a_later_one_is_not_taken_for_a_repetition() {
    let trace = Trace::new(&metadata(1), &packets(&[40, 50]));
    let mut follower = Follower::start(&[
        "print",
        "-f",
        trace.path(),
        "--clock",
        "raw",
        "--hold",
        "20ms",
        "--limit",
        "4",
    ]);
    assert_eq!(follower.line() + &follower.line(), "40 tick\n50 tick\n");
    trace.write("earlier", &packets(&[10, 20]));
    assert_eq!(follower.end().text(), "10 tick [late]\n20 tick [late]\n");
}

#[test]
fn a_chunk_is_read_while_lttng_hides_it_and_empty_metadata_is_named() {
    let trace = Trace::new("", &packets(&[90]));
    trace.write(".tmp_old_chunk/ust/metadata", metadata(1).as_bytes());
    trace.write(".tmp_old_chunk/ust/stream", &packets(&[10]));
    let ran = trace.run("print", &["-f", "--clock", "raw", "--idle", "300ms"]);
    ran.says(0, "its metadata is still empty");
    assert_eq!(ran.stdout, "10 tick\n");
}

/// An empty folder, but for a trace of two events in `place`.
fn trace_in(place: &str) -> Trace {
    let trace = Trace::new("", &[]);
    for (name, bytes) in [
        ("metadata", metadata(1).into_bytes()),
        ("stream", packets(&[10, 20])),
    ] {
        fs::remove_file(trace.file(name)).unwrap();
        trace.write(&format!("{place}/{name}"), &bytes);
    }
    trace
}

#[test]
fn folders_are_watched_as_deep_as_they_are_searched() {
    let trace = trace_in(&["a"; 64].join("/"));
    expect_as_stored(&trace, 2);
    fs::create_dir_all(trace.file(&["b"; 65].join("/"))).unwrap();
    expect_as_stored(&trace, 2);
    let ran = trace.run("print", &["-f", "--idle", "300ms"]);
    ran.says(1, "deeper than the limit of 64 folders");
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_watched_once_and_a_closed_one_is_named() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let trace = trace_in(".hidden");
    for (target, name) in [(".hidden", "link"), (".hidden", "again"), (".", "loop")] {
        symlink(target, trace.file(name)).unwrap();
    }
    expect_as_stored(&trace, 2);
    let closed = trace.file("closed");
    let set_mode = |mode| fs::set_permissions(&closed, PermissionsExt::from_mode(mode)).unwrap();
    fs::create_dir(&closed).unwrap();
    set_mode(0o000);
    expect_as_stored(&trace, 2);
    set_mode(0o700);
}
