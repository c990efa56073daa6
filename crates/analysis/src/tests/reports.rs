use super::{Trace, rows};
use crate::reports::{Kind, Request};

#[test]
fn latency_is_of_wake_ups_and_of_preemptions() {
    let trace = Trace::new(
        "0 0 switch 0 0 1; 10 0 switch 1 1 2; 20 0 waking 1; 25 0 wakeup 1; 55 0 switch 2 0 1
        155 0 switch 1 1 2; 160 0 waking 1; 160 0 wakeup 1; 170 0 switch 2 256 1; 200 0 packet; 200 0 irq 1",
    );
    let report = trace.report(Kind::Latency);
    assert_eq!(
        [rows(&report, 0), rows(&report, 1)],
        [["t1/1: 2+0 in 40"], ["t2/2: 1+1 in 100"]]
    );
    let worst = &report.tables[0].whole.worst[0];
    assert_eq!(
        (worst.begin, worst.duration, worst.detail.as_deref()),
        (25, 30, Some("woken by t2/2"))
    );
}

#[test]
fn calls_pair_by_thread_and_restart_codes_are_no_errors() {
    let trace = Trace::new(
        "0 0 switch 0 0 1; 1 0 )read -11; 2 0 read( fd=3; 10 0 switch 1 1 2; 11 0 read( fd=3; 12 0 )read -512
        13 0 mkdir( pathname=/d; 15 0 )mkdir -17; 20 1 switch 0 0 1; 32 1 )read 1; 33 1 exit( error_code=0",
    );
    let report = trace.report(Kind::Syscalls);
    let expected = [
        "read | 1 EAGAIN | fd 3 (path not recorded): 2+0 in 31",
        "mkdir | 1 EEXIST | /d: 1+0 in 2",
        "exit: 0+1 in 0",
    ];
    assert_eq!(rows(&report, 0), expected);
    assert_eq!(
        rows(&report, 1),
        ["mkdir | EEXIST | /d: 1+0 in 2", "read | EAGAIN: 0+1 in 0"]
    );
}

#[test]
fn the_return_from_a_signal_handler_is_no_call_that_failed() {
    // Its result is whatever the interrupted code had in that register.
    let trace = Trace::new("0 0 switch 0 0 1; 1 0 rt_sigreturn(; 2 0 )rt_sigreturn -4");
    let report = trace.report(Kind::Syscalls);
    assert_eq!(
        [rows(&report, 0), rows(&report, 1)].concat(),
        ["rt_sigreturn: 0+1 in 0"]
    );
}

#[test]
fn old_lttng_has_one_exit_for_all_calls() {
    let script = "0 0 switch 0 0 1; 1 0 sys_open filename=/a flags=0; 3 0 exit_syscall ret=3; 4 0 sys_read fd=3; 9 0 exit_syscall ret=1";
    let report = Trace::of(("3.10.0", 4), script).report(Kind::Syscalls);
    assert_eq!(
        rows(&report, 0),
        ["read | /a: 1+0 in 5", "open | /a: 1+0 in 2"]
    );
}

#[test]
fn a_pair_that_spans_lost_events_has_no_duration() {
    // Thread 2 keeps its CPU, which loses nothing. Thread 3 sleeps, and might have run on the other.
    let trace = Trace::new(
        "0 0 switch 0 0 1; 0 1 switch 0 0 3; 1 0 read( fd=1; 2 1 poll(; 3 1 switch 3 1 2; 4 1 write( fd=1
        5 0 irq 7; 6 1 issue 1 8 8 W; 10 0 skip 50; 60 0 /irq 7; 61 0 switch 1 0 1; 62 0 )read 1; 63 1 complete 1 8 8
        64 1 )write 1; 65 1 switch 2 1 3; 70 1 )poll 1; 71 0 read( fd=1; 73 0 )read 1",
    );
    let names = rows(&trace.report(Kind::Syscalls), 0)
        .into_iter()
        .map(|row| row.replace(" | fd 1 (path not recorded)", ""));
    assert_eq!(
        Vec::from_iter(names),
        ["write: 1+0 in 60", "read: 1+1 in 2", "poll: 0+1 in 0"]
    );
    assert!(
        trace
            .report(Kind::Syscalls)
            .notes
            .iter()
            .any(|it| it.starts_with("2 cases left without a duration"))
    );
    assert!(rows(&trace.report(Kind::Irqs), 0).is_empty());
    assert!(rows(&trace.report(Kind::Io), 0).is_empty());
}

#[test]
fn a_softirq_is_delayed_from_its_first_raising() {
    let trace = Trace::new(
        "0 0 irq 5 name=eth; 2 0 raise 3; 3 0 raise 3; 4 0 /irq 5; 9 0 softirq 3; 20 0 /softirq 3",
    );
    let report = trace.report(Kind::Irqs);
    assert_eq!(
        [0, 1, 2].map(|it| rows(&report, it).concat()),
        [
            "IRQ 5 eth: 1+0 in 4",
            "NET_RX: 1+0 in 11",
            "NET_RX: 1+0 in 7"
        ]
    );
}

#[test]
fn a_request_is_the_threads_that_made_it_and_not_the_workers() {
    // 33 is LTTng's write and sync, which its own metadata has no label for.
    let trace = Trace::of(
        ("5.4.0", 12),
        "0 0 switch 0 0 1; 1 0 openat( dfd=-100 filename=/f flags=1; 2 0 )openat 3; 3 0 write( fd=3
        4 0 block_getrq dev=1 sector=8; 5 0 switch 1 2 2; 6 0 issue 1 8 16 33; 7 0 issue 1 0 0 1; 16 0 complete 1 8 8
        26 0 complete 1 16 8; 27 0 complete 1 -1 0; 28 0 switch 2 1 1; 33 0 )write 8192
        34 0 sendfile64( out_fd=3 in_fd=9; 36 0 )sendfile64 100; 37 0 fsync( fd=3; 38 0 )fsync 0",
    );
    let report = trace.report(Kind::Io);
    assert_eq!(
        rows(&report, 0),
        ["device 0:1 | 0 | 1 | 1 | 0 B | 8 KiB: 2+0 in 40"]
    );
    assert_eq!(
        rows(&report, 1),
        [
            "/f | 1 | 0 B | 8.1 KiB: 3+0 in 33",
            "fd 9 (path not recorded) | 0 | 100 B | 0 B: 1+0 in 2"
        ]
    );
    assert_eq!(
        rows(&report, 2)[0],
        "t1/1 | 100 B | 8.1 KiB | 1 | 0 B | 8 KiB: 3+0 in 33"
    );
}

#[test]
fn locks_come_apart_from_other_futexes() {
    let trace = Trace::new(
        "0 0 switch 0 0 1; 1 0 futex( uaddr=16 op=128 val=2; 11 0 )futex 0; 12 0 futex( uaddr=16 op=128 val=2; 13 0 )futex -11
        14 0 futex( uaddr=16 op=129 val=1; 15 0 )futex 1; 16 0 futex( uaddr=32 op=393 val=0; 96 0 )futex 0
        100 0 contention_begin lock_addr=48 flags=33; 105 0 contention_begin lock_addr=48 flags=32; 130 0 contention_end lock_addr=48
        131 0 contention_begin lock_addr=64 flags=1",
    );
    let report = trace.report(Kind::Locks);
    let locks = [
        "lock 0x30 | kernel mutex | 1: 1+0 in 30",
        "futex 0x10 | mutex | 1: 1+0 in 10",
        "lock 0x40 | spinlock | 1: 0+1 in 0",
    ];
    assert_eq!(rows(&report, 0), locks);
    assert_eq!(rows(&report, 1), ["futex 0x20 | futex | 1: 1+0 in 80"]);
}

#[test]
fn a_case_counts_in_the_range_where_it_begins() {
    let trace = Trace::new("0 0 switch 0 0 1; 1 0 sync(; 20 0 )sync 0; 21 0 sync(; 25 0 )sync 0");
    for (window, expected) in [(0..10, "sync: 1+0 in 19"), (10..30, "sync: 1+0 in 4")] {
        let mut request = Request::new(Kind::Syscalls);
        request.selection.window = window;
        assert_eq!(rows(&trace.pass(|pass| request.run(pass)), 0), [expected]);
    }
}
