//! What descriptors stand for, as the events of a pass have them.

use sillage_model::Batch;
use sillage_system::{Filter, Matcher, Selection};

use super::Trace;

/// For each `read` from `begin` on; `?` where it is not known.
fn files_from(trace: &Trace, begin: Option<i64>) -> Vec<String> {
    let (system, events) = (&trace.system, vec!["syscall_entry_read".into()]);
    let matcher = Matcher::new(
        system,
        &Filter {
            events,
            begin,
            ..Filter::default()
        },
    )
    .unwrap();
    let (mut selection, mut batch, mut names) = (
        Selection::new(system, &matcher),
        Batch::default(),
        Vec::new(),
    );
    while selection.fill(system, &matcher, &mut batch) {
        matcher.narrow(system, &mut batch);
        let descriptors = batch
            .events(system.classes())
            .flat_map(|event| event.descriptors());
        names.extend(descriptors.map(|it| it.name.as_deref().unwrap_or("?").to_owned()));
    }
    names
}

/// Thread 1 runs on CPU 0 with `/a` open as 3. Each step comes a nanosecond after the one before.
fn files(steps: &str) -> Vec<String> {
    let steps = format!("0 switch 0 0 1; {}; {steps}", open("/a", 0, 3));
    let steps = steps
        .split([';', '\n'])
        .enumerate()
        .map(|(time, step)| format!("{time} {step};"));
    files_from(&Trace::new(&String::from_iter(steps)), None)
}

fn open(path: &str, flags: u32, fd: i32) -> String {
    format!("0 openat( dfd=-100 filename={path} flags={flags}; 0 )openat {fd}")
}

const CLOSE_ON_EXEC: u32 = 0o200_0000;

#[test]
fn names_follow_open_dup_and_close() {
    let steps =
        "0 read( fd=3; 0 read( fd=4; 0 dup2( oldfd=3 newfd=4; 0 )dup2 4; 0 close( fd=3; 0 )close 0
        0 read( fd=3; 0 read( fd=4; 0 fcntl( fd=4 cmd=0 arg=10; 0 )fcntl 10; 0 read( fd=10
        0 dup2( oldfd=8 newfd=4; 0 )dup2 4; 0 read( fd=4
        0 openat( dfd=10 filename=b flags=0; 0 )openat 5; 0 read( fd=5
        0 openat( dfd=-100 filename=/none flags=0; 0 )openat -2; 0 read( fd=2
        0 close_range( fd=5 max_fd=9 flags=0; 0 read( fd=5; 0 read( fd=10";
    assert_eq!(
        files(steps),
        ["/a", "?", "?", "/a", "/a", "?", "/a/b", "?", "?", "/a"]
    );
}

#[test]
fn sockets_and_pipes_get_words() {
    let steps = "0 socket( family=2 type=524289 protocol=0; 0 )socket 4; 0 read( fd=4
        0 accept( fd=4; 0 )accept 5 sport=999 v4addr=10,0,0,2; 0 read( fd=5
        0 connect( fd=4 dport=443 v6addr=0,0,0,0,0,0,0,1; 0 read( fd=4
        0 pipe2( flags=0; 0 )pipe2 0 fildes=6,7; 0 read( fd=7; 0 eventfd2( flags=0; 0 )eventfd2 3; 0 read( fd=3";
    let expected = [
        "TCP socket",
        "TCP socket from 10.0.0.2:999",
        "TCP socket to [::1]:443",
        "pipe [6, 7]",
        "eventfd",
    ];
    assert_eq!(files(steps), expected);
}

#[test]
fn threads_share_a_table_and_processes_copy_it() {
    let steps = format!(
        "0 fork 1 2 child_pid=1; 0 fork 1 3 child_pid=3; 0 close( fd=3; {}
        1 switch 0 0 2; 1 read( fd=3; 1 switch 2 1 3; 1 read( fd=3",
        open("/b", 0, 3)
    );
    assert_eq!(files(&steps), ["/b", "/a"]);
}

#[test]
fn an_exec_closes_only_what_is_marked() {
    let steps = format!(
        "{}; {}; 0 fcntl( fd=5 cmd=2 arg=1; 0 exec 1 1 /bin/x; 0 read( fd=3; 0 read( fd=4; 0 read( fd=5",
        open("/b", CLOSE_ON_EXEC, 4),
        open("/c", 0, 5)
    );
    assert_eq!(files(&steps), ["/a", "?", "?"]);
}

#[test]
fn nothing_is_known_after_a_loss() {
    assert_eq!(
        files(&format!(
            "1 packet; 1 skip 5; 0 read( fd=3; {}; 0 read( fd=3",
            open("/b", 0, 3)
        )),
        ["?", "/b"]
    );
}

#[test]
fn nothing_is_known_while_another_cpu_loses_events() {
    let steps = format!("1 packet; 1 skip 50; {}; 0 read( fd=4", open("/b", 0, 4));
    assert_eq!(files(&steps), ["?"]);
}

#[test]
fn a_state_dump_goes_by_process_or_by_the_address_of_the_table() {
    for (lttng, of_thread, of_file) in [
        (11, "", "pid=7"),
        (12, "file_table_address=4096", "file_table_address=4096"),
    ] {
        let script = format!(
            "0 0 switch 0 0 8; 1 0 openat( dfd=-100 filename=/early flags=0; 2 0 )openat 4
            3 1 dump 7 5 0 pid=7 {of_thread}; 4 1 lttng_statedump_file_descriptor {of_file} fd=3 flags=0 filename=/log
            5 1 dump 8 5 0 pid=7 {of_thread}; 6 0 read( fd=3; 7 1 switch 0 0 7; 8 1 read( fd=4"
        );
        assert_eq!(
            files_from(&Trace::of(("5.4.0", lttng), &script), None),
            ["/log", "/early"]
        );
    }
}

#[test]
fn a_pass_that_begins_late_gives_the_same_names() {
    let round = |it: i64| {
        let (time, fd) = (10 * it + 1, 3 + it % 97);
        format!(
            "{time} 0 openat( dfd=-100 filename=/f{it} flags=0; {time} 0 )openat {fd}; {} 0 read( fd={};",
            time + 5,
            3 + it * 7 % 97
        )
    };
    let trace = Trace::new(&format!(
        "0 0 switch 0 0 1; {}",
        String::from_iter((0..20_000).map(round))
    ));
    let whole = files_from(&trace, None);
    assert_eq!(whole[19_999], "/f19907");
    for is_marked in [false, true] {
        assert_eq!(trace.system.seeks_descriptors(), is_marked);
        for round in [1, 7000, 13_000, 19_990] {
            assert_eq!(files_from(&trace, Some(10 * round as i64)), whole[round..]);
        }
        trace.system.mark_descriptors();
    }
}
