//! Standard input, TCP, and what grows on disk.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;

use super::{Follower, line, switch};
use crate::support::{Trace, events, run, run_with_input};

#[test]
fn a_line_is_printed_while_its_pipe_is_open_and_later_lines_may_have_more_fields() {
    let mut follower = Follower::start(&["print", "--follow", "-"]);
    let mut input = follower.child.stdin.take().unwrap();
    let lines = [
        (switch(10, (1, "S"), 2), "t1/1 sched:sched_switch"),
        (line(20, "t2-2", "mine: a=1"), "t2/2 mine a=1"),
        (line(30, "t2-2", "mine: a=x b=2"), "t2/2 mine a=x b=2"),
    ];
    for (sent, expected) in lines {
        input.write_all(sent.as_bytes()).unwrap();
        let printed = follower.line();
        assert!(printed.contains(expected), "{printed}");
    }
    input
        .write_all(format!("CPU:0 [LOST 7 EVENTS]\n{}", line(40, "t2-2", "mine: a=3")).as_bytes())
        .unwrap();
    drop(input);
    follower.end().says(
        0,
        "discarded 7 events (CPU 0, between 0.000030000 and 0.000040000)",
    );
}

#[test]
fn filters_work_on_what_is_known_at_the_time() {
    let text = [
        switch(10, (1, "S"), 2),
        line(20, "t2-2", "mine: a=1"),
        switch(30, (2, "R"), 1),
        line(40, "t1-1", "mine: a=2"),
    ]
    .concat();
    let print =
        |flags: &[&str]| run_with_input(&[&["print", "-f", "-"], flags].concat(), text.as_bytes());
    let count = |flags: &[&str]| print(flags).text().lines().count();
    assert_eq!(
        [
            count(&["-t", "t2"]),
            count(&["-w", "a == 2"]),
            count(&["-n", "3"]),
            count(&["--end", "+20us"])
        ],
        [2, 1, 3, 2]
    );
    print(&["-w", "nothing > 1"]).says(0, "so far, --where");
    run(&["print", "-f", "-", "-w", "a >"]).says(2, "--where: in `a >`");
}

#[test]
fn a_limit_ends_it_while_the_source_is_open() {
    let mut follower = Follower::start(&["print", "-f", "-", "--limit", "1"]);
    let mut input = follower.child.stdin.take().unwrap();
    input.write_all(switch(10, (1, "S"), 2).as_bytes()).unwrap();
    assert_eq!(follower.end().text().lines().count(), 1);
}

#[test]
fn a_slow_reader_slows_the_sender() {
    let mut follower = Follower::start(&["print", "-f", "-"]);
    let (mut input, (send, sent)) = (
        follower.child.stdin.take().unwrap(),
        std::sync::mpsc::channel(),
    );
    std::thread::spawn(move || {
        let piece = switch(10, (1, "S"), 2).repeat(1000);
        while input.write_all(piece.as_bytes()).is_ok() && send.send(piece.len()).is_ok() {}
    });
    let mut bytes = 0;
    while let Ok(more) = sent.recv_timeout(std::time::Duration::from_millis(500)) {
        bytes += more;
        assert!(
            bytes < 16 << 20,
            "it reads on, though nobody reads its output"
        );
    }
    assert!(follower.line().contains("sched_switch"));
    follower.child.kill().unwrap();
    follower.child.wait().unwrap();
}

#[test]
fn what_cannot_be_followed_is_named() {
    let print = |input: &[u8]| run_with_input(&["print", "-f", "-"], input);
    print(b"SSH-2.0-OpenSSH_9.2\r\n").says(2, "it starts with \"SSH-2.0-OpenSSH_9.2\\r\\n\"");
    print(&[0xc1, 0x1f, 0xfc, 0xc1, 0]).says(2, "--metadata");
    print(&[&b"PERFILE2"[..], &104u64.to_le_bytes()].concat()).says(2, "perf record -o -");
    print(b"").says(0, "no event came: the source closed");
    run(&["print", "-f", "a", "b"]).says(2, "one source is followed at a time");
    run(&["print", "-f", "absent"]).says(2, "absent: cannot open this");
    run(&["print", "trace", "--hold", "1s"]).says(2, "need --follow");
    run(&["print", "udp://board"]).says(2, "udp:// is not supported");
}

#[test]
fn a_bare_stream_is_printed_as_it_comes_over_tcp() {
    let (trace, server) = (Trace::ticks(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("tcp://{}", server.local_addr().unwrap());
    let mut follower = Follower::start(&["print", &url, "--metadata", &trace.file("metadata")]);
    let (mut socket, bytes) = (
        server.accept().unwrap().0,
        fs::read(trace.file("stream")).unwrap(),
    );
    socket.write_all(&bytes[..21]).unwrap();
    assert_eq!(follower.line(), "01:00:01.000000000 tick n=1\n");
    socket.write_all(&bytes[21..43]).unwrap();
    drop(socket);
    let ran = follower.end();
    ran.says(1, "offset 32: the file ends inside an event");
    assert_eq!(ran.stdout, "01:00:02.000000000 tick n=2\n");
}

#[cfg(unix)]
#[test]
fn a_serial_device_is_followed() {
    use serialport::{SerialPort, TTYPort};

    let (trace, (inheritable, device)) = (Trace::ticks(), TTYPort::pair().unwrap());
    // A child that inherited this end would keep it from hanging up.
    let mut board = inheritable.try_clone_native().unwrap();
    drop(inheritable);
    let mut follower = Follower::start(&[
        "print",
        &device.name().unwrap(),
        "--metadata",
        &trace.file("metadata"),
        "--format",
        "csv",
    ]);
    assert!(follower.line().starts_with("time_ns"));
    board
        .write_all(&fs::read(trace.file("stream")).unwrap())
        .unwrap();
    assert_eq!(
        [(); 3].map(|()| follower.line()[..4].to_owned()),
        ["3601", "3602", "3603"]
    );
    drop((board, device));
    assert_eq!(follower.end().text(), "");
}

#[cfg(unix)]
#[test]
fn a_folder_and_a_file_are_followed_until_ctrl_c() {
    for name in ["", "stream"] {
        let trace = Trace::ticks();
        let mut follower = Follower::start(&["print", "--follow", &trace.file(name)]);
        (0..3).for_each(|_| assert!(follower.line().contains("tick")));
        let more = events(&[(4_000_000_000, &4u64.to_le_bytes())]);
        let mut file = File::options()
            .append(true)
            .open(trace.file("stream"))
            .unwrap();
        file.write_all(&[&more[..], &more[..5]].concat()).unwrap();
        assert_eq!(follower.line(), "01:00:04.000000000 tick n=4\n");
        follower.interrupt();
        assert_eq!(follower.end().text(), "");
    }
}

#[cfg(unix)]
#[test]
fn after_ctrl_c_a_pipe_is_read_to_its_end() {
    let mut follower = Follower::start(&["print", "-f", "-"]);
    let mut input = follower.child.stdin.take().unwrap();
    input.write_all(switch(10, (1, "S"), 2).as_bytes()).unwrap();
    assert!(follower.line().contains("sched_switch"));
    follower.interrupt();
    std::thread::sleep(std::time::Duration::from_millis(100));
    input.write_all(switch(20, (2, "S"), 1).as_bytes()).unwrap();
    drop(input);
    assert_eq!(follower.end().text().lines().count(), 1);
}

#[test]
fn a_restart_of_the_clock_within_one_read_keeps_both_sides_apart() {
    let text = [5_000_000, 5_000_001, 1, 2]
        .map(|time| line(time, "t1-1", "mine: a=1"))
        .concat();
    let ran = run_with_input(&["print", "-f", "-"], text.as_bytes());
    ran.says(0, "the time goes back");
    assert_eq!(
        Vec::from_iter(ran.stdout.lines().map(|it| &it[..8])),
        ["5.000000", "5.000001", "0.000001", "0.000002"]
    );
}
