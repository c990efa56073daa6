//! Values that people misread, and the edges of each decoder.

use sillage_catalog::Shape;

use crate::{INT, LONG, UNSIGNED, UNSIGNED_LONG, meaning, platform, read, read_as, today};

#[track_caller]
fn check(field: &str, expected: &[(i128, &str)]) {
    for (raw, words) in expected {
        assert_eq!(read(&today(), field, *raw), *words, "{field} = {raw}");
    }
}

/// Each case is the related field's value, the field's own, and the reading.
#[track_caller]
fn check_related(field: &str, related: &str, expected: &[(i128, i128, &str)]) {
    assert_eq!(
        meaning(&today(), field, LONG).unwrap().related(),
        Some(related)
    );
    for (other, raw, words) in expected {
        assert_eq!(
            read_as(&today(), field, LONG, *raw, Some(*other)),
            *words,
            "{field} = {raw}"
        );
    }
}

#[test]
fn results() {
    check(
        "syscall_exit_read.ret",
        &[
            (832, ""),
            (-2, "ENOENT: no such file or directory"),
            (-512, "ERESTARTSYS: interrupted, restarts or becomes EINTR"),
            (
                -516,
                "ERESTART_RESTARTBLOCK: interrupted, resumes unless a handler runs",
            ),
            (-4095, "unknown error"),
            (-4096, "not an error: 0xfffffffffffff000"),
        ],
    );
    check(
        "syscall_exit_never_described.ret",
        &[(-1, "EPERM: not permitted")],
    );
    check(
        "syscall_exit_clone.ret",
        &[
            (2673, ""),
            (0, "in the child"),
            (-12, "ENOMEM: out of memory"),
        ],
    );
    check(
        "irq_handler_exit.ret",
        &[
            (0, "not handled"),
            (1, "handled"),
            (2, "wake thread"),
            (9, "unknown"),
        ],
    );

    let result = meaning(&today(), "syscall_exit_close.ret", LONG).unwrap();
    assert!(result.is(-9, None, "error") && result.is(-9, None, "ebadf"));
    assert!(result.is(-514, None, "restart") && !result.is(-514, None, "error"));
    assert!(
        result
            .silent_range()
            .is_some_and(|(low, high)| low == 0 && high >= i64::MAX.into())
    );
}

#[test]
fn addresses_are_not_errors() {
    let arm = platform("lttng-2.5", "3.10", "arm");
    assert_eq!(
        read_as(&arm, "syscall_exit_mmap2.ret", INT, -1225347072, None),
        "0xb6f6b000"
    );
    assert_eq!(
        read_as(&arm, "exit_syscall.ret", INT, -1225347072, None),
        "not an error: 0xb6f6b000"
    );
    assert_eq!(
        read_as(&arm, "syscall_exit_mmap2.ret", UNSIGNED, 0xffff_fff4, None),
        "ENOMEM: out of memory"
    );

    let mmap = meaning(&today(), "syscall_exit_mmap.ret", UNSIGNED_LONG)
        .unwrap()
        .in_hexadecimal();
    let mut out = String::new();
    assert!(!mmap.is_enumerable() && !mmap.describe(0xffff_fff4, None, &mut out));
    assert!(mmap.describe(0xffff_ffff_ffff_fff4, None, &mut out));
    assert_eq!(out, "ENOMEM: out of memory");
}

#[test]
fn opening_files() {
    check(
        "syscall_entry_openat.flags",
        &[
            (524288, "O_RDONLY|O_CLOEXEC"),
            (577, "O_WRONLY|O_CREAT|O_TRUNC"),
            (0x410002, "O_RDWR|O_TMPFILE"),
            (0x4000_0001, "O_WRONLY|unknown 0x40000000"),
            (3, "unknown 0x3"),
        ],
    );
    check_related(
        "syscall_entry_openat.mode",
        "flags",
        &[
            (577, 438, "0666"),
            (524288, 438, "unused"),
            (0x410002, 384, "0600"),
        ],
    );
    check(
        "syscall_entry_openat.dfd",
        &[(-100, "AT_FDCWD"), (0xffff_ff9c, "AT_FDCWD"), (3, "")],
    );
    check(
        "ext4_allocate_inode.mode",
        &[(33152, "regular file, 0600"), (0o44755, "directory, 04755")],
    );
    check_related(
        "syscall_entry_fcntl.arg",
        "cmd",
        &[
            (2, 1, "FD_CLOEXEC"),
            (4, 2049, "O_WRONLY|O_NONBLOCK"),
            (1, 7, ""),
        ],
    );

    let flags = meaning(&today(), "syscall_entry_openat.flags", INT).unwrap();
    assert!(flags.is(0x101001, None, "o_sync") && flags.is(0x101001, None, "O_DSYNC"));
    assert!(!flags.is(0x1001, None, "O_SYNC") && !flags.is(1, None, "O_RDONLY"));
}

#[test]
fn futexes() {
    check(
        "syscall_entry_futex.op",
        &[
            (128, "FUTEX_WAIT|FUTEX_PRIVATE_FLAG"),
            (1, "FUTEX_WAKE"),
            (
                393,
                "FUTEX_WAIT_BITSET|FUTEX_PRIVATE_FLAG|FUTEX_CLOCK_REALTIME",
            ),
        ],
    );
    let value = [
        (137, 2, "expected value"),
        (129, 1, "wake up to 1"),
        (129, 0x7fff_ffff, "wake all"),
        (6, 1, "unused"),
        (99, 1, ""),
    ];
    check_related("syscall_entry_futex.val", "op", &value);
    check_related(
        "syscall_entry_futex.val3",
        "op",
        &[(393, 0xffff_ffff, "match any"), (129, 77, "unused")],
    );
    check_related(
        "syscall_entry_futex.uaddr2",
        "op",
        &[(129, 77, "unused"), (132, 4096, "0x1000")],
    );
    check_related(
        "syscall_entry_futex.utime",
        "op",
        &[
            (128, 0, "no timeout"),
            (137, 8, "points to a deadline"),
            (132, 5, "requeue up to 5"),
        ],
    );
}

#[test]
fn new_threads() {
    check(
        "syscall_entry_clone.flags",
        &[
            (0x1200011, "CLONE_CHILD_CLEARTID|CLONE_CHILD_SETTID|SIGCHLD"),
            (0x10900, "CLONE_VM|CLONE_SIGHAND|CLONE_THREAD"),
        ],
    );
    check_related(
        "sched_process_fork.child_pid",
        "child_tid",
        &[(2673, 2673, "new process"), (2674, 2673, "new thread")],
    );
    // There child_pid is the thread's id.
    assert!(
        meaning(
            &platform("ftrace", "6.1", "x86-64"),
            "sched:sched_process_fork.child_pid",
            INT
        )
        .is_none()
    );
}

#[test]
fn signals() {
    check(
        "signal_generate.sig",
        &[(10, "SIGUSR1"), (47, "real-time signal"), (65, "unknown")],
    );
    check(
        "signal_generate.result",
        &[(0, "queued"), (1, "ignored"), (2, "already pending")],
    );
    check_related(
        "signal_generate.code",
        "sig",
        &[
            (17, 1, "CLD_EXITED: child exited"),
            (17, 262145, "CLD_EXITED: child exited"),
            (11, 1, "SEGV_MAPERR: address not mapped"),
            (11, 0x30001, "SEGV_MAPERR: address not mapped"),
            (14, 0x1fffe, "SI_TIMER: a POSIX timer ran out"),
            (10, -6, "SI_TKILL: sent to one thread"),
            (10, 1, "unknown"),
        ],
    );
}

#[test]
fn block_requests() {
    check(
        "block_rq_issue.dev",
        &[(8388608, "8:0"), (266338320, "254:16")],
    );
    check(
        "block_rq_issue.nr_sector",
        &[(0, ""), (1, "512 bytes"), (8, "4 KiB"), (3, "1.5 KiB")],
    );
    check(
        "block_rq_issue.rwbs",
        &[
            (33, "write|sync"),
            (1569, "write|sync|FUA|preflush"),
            (17, "write|barrier"),
        ],
    );
    assert_eq!(
        read(
            &platform("lttng-2.1.1", "3.6", "x86-64"),
            "block_rq_issue.rwbs",
            17
        ),
        "write|sync"
    );
    assert_eq!(
        read_as(
            &today(),
            "block_rq_complete.sector",
            UNSIGNED_LONG,
            u64::MAX.into(),
            None
        ),
        "no sector"
    );
}

#[test]
fn durations_round_into_the_right_unit() {
    check(
        "sched_stat_runtime.runtime",
        &[
            (999, ""),
            (187233, "187.233 us"),
            (1465846, "1.466 ms"),
            (10_050_000, "10.05 ms"),
            (999_999_600, "1 s"),
            (7_200_000_000_000, "7200 s"),
        ],
    );
    check("power_cpu_frequency.state", &[(1800000, "1.8 GHz")]);
    check(
        "syscall_entry_poll.timeout_msecs",
        &[(-1, "no timeout"), (1500, "1.5 s")],
    );
    check(
        "syscall_entry_mmap.len",
        &[(1023, ""), (8368128, "7.98 MiB"), ((1 << 20) - 1, "1 MiB")],
    );
}

#[test]
fn interrupts_and_timers() {
    check(
        "irq_softirq_entry.vec",
        &[(4, "BLOCK"), (9, "RCU"), (10, "unknown")],
    );
    assert_eq!(
        read_as(&today(), "power_cpu_idle.state", UNSIGNED, 4294967295, None),
        "leaving idle"
    );
    check_related(
        "timer_start.expires",
        "now",
        &[
            (4298030184, 4298033184, "in 3000 ticks"),
            (5, 4, "overdue by 1 tick"),
        ],
    );
    assert_eq!(
        read_as(
            &today(),
            "timer_start.expires",
            UNSIGNED,
            2,
            Some(0xffff_ffff)
        ),
        "in 3 ticks"
    );
    check(
        "timer_start.flags",
        &[(156237827, "CPU 3, pinned, bucket 37")],
    );
    check("timer_hrtimer_start.mode", &[(10, "absolute|pinned|hard")]);
    check(
        "syscall_entry_clock_gettime.which_clock",
        &[
            (1, "CLOCK_MONOTONIC"),
            (-6, "CPU time of this process"),
            (-802, "CPU time of thread 100"),
            (-29, "clock of descriptor 3"),
        ],
    );
}

#[test]
fn page_faults_and_allocations() {
    check(
        "x86_exceptions_page_fault_user.error_code",
        &[
            (6, "user write, page not present"),
            (0x15, "user fetch, protection violation"),
            (
                0x121,
                "kernel read, protection violation, protection key, unknown 0x100",
            ),
        ],
    );
    check("kmem_mm_page_alloc.order", &[(0, "1 page"), (3, "8 pages")]);
    for (kernel, zeroed) in [
        ("3.10", 32976),
        ("4.4", 0x24080c0),
        ("6.1", 3520),
        ("6.12", 3520),
    ] {
        assert_eq!(
            read(
                &platform("lttng", kernel, "x86-64"),
                "kmem_kmalloc.gfp_flags",
                zeroed
            ),
            "GFP_KERNEL|__GFP_ZERO"
        );
    }
    assert!(
        meaning(
            &platform("lttng", "4.12", "x86-64"),
            "kmem_kmalloc.gfp_flags",
            INT
        )
        .is_none()
    );
}

#[test]
fn the_state_dump_says_less_than_its_constants_suggest() {
    check(
        "lttng_statedump_process_state.status",
        &[(1, "runnable"), (2, "runnable"), (5, "asleep")],
    );
    check("lttng_statedump_process_state.mode", &[(5, "not recorded")]);
}

#[test]
fn drop_reasons_are_left_to_the_traces_own_labels() {
    assert!(meaning(&today(), "skb_kfree.reason", INT).is_none());
}

#[test]
fn networks() {
    let array = |field, bits, elements: &[u64]| {
        let mut out = String::new();
        meaning(&today(), field, Shape::Array { len: 0, bits })
            .unwrap()
            .describe_array(elements, &mut out);
        out
    };
    assert_eq!(
        array("syscall_entry_connect.v4addr", 8, &[192, 168, 122, 1]),
        "192.168.122.1"
    );
    assert_eq!(array("syscall_entry_connect.v4addr", 8, &[]), "");
    assert_eq!(
        array(
            "syscall_entry_connect.v6addr",
            16,
            &[0xfe80, 0, 0, 0, 0, 0, 0xa, 1]
        ),
        "fe80::a:1"
    );
    check(
        "lttng_statedump_network_interface.address_ipv4",
        &[(0x7f00_0001, "127.0.0.1")],
    );
    check(
        "net_dev_queue.network_header.transport_header.flags",
        &[(0x12, "SYN|ACK")],
    );
    check(
        "net_dev_queue.network_header.frag_off",
        &[(0x4000, "DF"), (0x20b9, "MF, offset 1480 bytes")],
    );
    check(
        "syscall_entry_socket.type",
        &[(524289, "SOCK_STREAM|SOCK_CLOEXEC")],
    );
    check_related(
        "syscall_entry_setsockopt.optname",
        "level",
        &[(1, 2, "SO_REUSEADDR"), (6, 1, "TCP_NODELAY"), (999, 1, "")],
    );
}
