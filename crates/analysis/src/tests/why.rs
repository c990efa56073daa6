use super::{Trace, thread};
use crate::why::Answer;

fn answer(script: &str, tid: i64, at: i64) -> Answer {
    let trace = Trace::new(script);
    let mut history = trace.history();
    let thread = thread(&history, tid);
    let wait = history.wait_at(thread, at).unwrap();
    history.why(&trace.system, thread, wait).unwrap()
}

/// The first paragraph, with a `>` for each step inwards.
fn told(script: &str, tid: i64, at: i64) -> Vec<String> {
    let claims = answer(script, tid, at).paragraphs.remove(0);
    claims
        .iter()
        .map(|it| ">".repeat(it.depth) + &it.text)
        .collect()
}

/// Thread 1 sleeps from 10 on, and thread 2 has the other CPU.
const ASLEEP: &str = "0 0 switch 0 0 1; 0 1 switch 0 0 2; 10 0 switch 1 1 0;";
const RESUMED: &str = "; 501 0 wakeup 1; 502 0 switch 0 0 1; 600 0 switch 1 1 0";

#[test]
fn a_chain_is_followed_through_several_threads_to_the_disk() {
    let script = "0 0 switch 0 0 1; 0 1 switch 0 0 2; 0 2 switch 0 0 3
        1 0 lttng_statedump_block_device dev=1048576 diskname=sda
        2 2 openat( dfd=-100 filename=/db flags=0; 3 2 )openat 5
        5 0 futex( uaddr=4096 op=128 val=2; 10 0 switch 1 1 0
        11 1 read( fd=7; 12 1 switch 2 1 0
        13 2 pread64( fd=5; 14 2 issue 1048576 64 16 R; 15 2 switch 3 2 0
        800 2 irq 9; 801 2 complete 1048576 64 16; 802 2 waking 3; 803 2 wakeup 3; 804 2 /irq 9
        805 2 switch 0 0 3; 806 2 )pread64 8192; 807 2 waking 2; 808 1 wakeup 2; 809 1 switch 0 0 2
        810 1 )read 1; 811 1 waking 1; 812 0 wakeup 1; 813 0 switch 0 0 1; 814 0 )futex 0";
    assert_eq!(
        told(script, 1, 400),
        [
            "t1/1 waited 801 ns on futex 0x1000, woken by t2/2,",
            ">which was in read on fd 7 (path not recorded) for 799 ns,",
            ">>waiting for t3/3 (795 ns),",
            ">>>which was in pread64 on /db for 793 ns,",
            ">>>>waiting for an 8 KiB read at sector 64 of sda (788 ns)",
        ]
    );
    let times = Vec::from_iter(
        answer(script, 1, 400).paragraphs[0]
            .iter()
            .map(|it| it.times.clone()),
    );
    assert_eq!(times, [10..811, 11..810, 12..807, 13..806, 14..801]);
}

#[test]
fn a_wake_up_from_an_interrupt_is_not_blamed_on_the_thread_that_it_stopped() {
    for (context, ending) in [
        (
            "499 1 irq 4 name=uart; 500 1 waking 1; 500 1 /irq 4",
            "492 ns, woken by IRQ 4 uart",
        ),
        (
            "499 1 softirq 6; 500 1 waking 1; 500 1 /softirq 6",
            "492 ns, woken by the TASKLET softirq",
        ),
        (
            "499 1 softirq 1; 500 1 waking 1; 500 1 /softirq 1",
            "492 ns for a timer",
        ),
        (
            "499 1 softirq 3; 500 1 waking 1; 500 1 /softirq 3",
            "491 ns for a network packet",
        ),
        // The interrupt itself is not recorded.
        (
            "499 1 timer_hrtimer_expire_entry; 500 1 waking 1; 500 1 timer_hrtimer_expire_exit",
            "492 ns for a timer",
        ),
        // A timer that interrupts a softirq ends with its callback.
        (
            "496 1 softirq 6; 497 1 timer_hrtimer_expire_entry; 498 1 timer_hrtimer_expire_exit; 500 1 waking 1; 500 1 /softirq 6",
            "492 ns, woken by the TASKLET softirq",
        ),
        ("500 0 waking 1", "492 ns, woken by an interrupt"),
    ] {
        let script =
            format!("0 0 switch 0 0 1; 0 1 switch 0 0 2; 9 0 switch 1 1 0; {context}{RESUMED}");
        assert_eq!(
            told(&script, 1, 100),
            [format!("t1/1 waited {ending}")],
            "{context}"
        );
    }
    let after = format!("{ASLEEP} 498 1 irq 4; 499 1 /irq 4; 500 1 waking 1{RESUMED}");
    assert_eq!(
        told(&after, 1, 100),
        [
            "t1/1 waited 490 ns, woken by t2/2,",
            ">which ran for 489 ns"
        ]
    );
}

#[test]
fn a_packet_from_the_same_machine_leads_to_its_sender() {
    let by_buffer =
        "400 1 net_dev_queue skbaddr=7; 450 0 softirq 3; 451 0 net_if_receive_skb skbaddr=7
        500 0 waking 1; 500 0 /softirq 3";
    let by_softirq = "400 1 raise 3; 450 1 softirq 3; 500 1 waking 1; 500 1 /softirq 3";
    for steps in [by_buffer, by_softirq] {
        let expected = [
            "t1/1 waited 490 ns for a packet from t2/2,",
            ">which ran for 390 ns",
        ];
        assert_eq!(told(&format!("{ASLEEP}{steps}{RESUMED}"), 1, 100), expected);
    }
    let foreign = by_buffer.replace("skb skbaddr=7", "skb skbaddr=8");
    assert_eq!(
        told(&format!("{ASLEEP}{foreign}{RESUMED}"), 1, 100),
        ["t1/1 waited 490 ns for a network packet"]
    );
}

#[test]
fn a_packet_that_reuses_the_buffer_of_one_that_left_has_no_sender() {
    let (local, foreign) = ("a packet from t2/2,", "a network packet");
    let (by_sender, by_card) = ("401 1 raise 3", "440 1 irq 9; 441 1 raise 3; 442 1 /irq 9");
    for (from, raise, to, length, what) in [
        ("eth0", by_card, "eth0", 52, foreign),
        ("eth0", by_card, "eth1", 1500, foreign),
        ("lo", by_card, "lo", 52, local),
        ("eth0", by_card, "veth1", 52, local),
        // A veth pair whose ends have one name.
        ("eth0", by_sender, "eth0", 52, local),
    ] {
        let steps = format!(
            "400 1 net_dev_queue skbaddr=7 len=66 name={from}; {raise}; 450 1 softirq 3
            451 1 net_if_receive_skb skbaddr=7 len={length} name={to}; 500 1 waking 1; 500 1 /softirq 3"
        );
        assert_eq!(
            told(&format!("{ASLEEP}{steps}{RESUMED}"), 1, 100)[0],
            format!("t1/1 waited 490 ns for {what}"),
            "{steps}"
        );
    }
}

#[test]
fn the_waker_is_known_from_either_event_alone() {
    for event in ["waking", "wakeup"] {
        let script = format!("{ASLEEP} 500 1 {event} 1; 502 0 switch 0 0 1; 600 0 switch 1 1 0");
        assert_eq!(
            told(&script, 1, 100)[0],
            "t1/1 waited 490 ns, woken by t2/2,"
        );
    }
}

#[test]
fn a_priority_inversion_is_called_out() {
    // Thread 1 is real-time 50 and waits for thread 2, which thread 3 preempts.
    let script = |middle| {
        format!(
            "0 0 switch 0 0 1 20 -51; 10 0 switch 1 1 2 -51 20; 20 0 switch 2 0 3 20 {middle}
            900 0 switch 3 1 2 {middle} 20; 910 0 waking 1; 911 0 switch 2 0 1 20 -51; 920 0 switch 1 1 2 -51 20"
        )
    };
    let found = answer(&script(-11), 1, 100);
    assert_eq!(
        found.inversions[0].text,
        "Priority inversion: t1/1 (real-time 50) waited for t2/2 (nice 0), which t3/3 (real-time 10) kept off the CPU for 880 ns"
    );
    assert_eq!(
        (
            found.held_off_by[0].total,
            found.held_off_by[0].priority.as_deref()
        ),
        (880, Some("real-time 10"))
    );
    assert!(
        answer(&script(-91), 1, 100).inversions.is_empty(),
        "a more urgent thread has the right to run"
    );

    let trace = Trace::new(&script(-11));
    let (findings, _) = trace.history().findings(&trace.system, 0..920, 5).unwrap();
    assert_eq!(
        (findings[0].kind, findings[0].total, findings[0].at),
        ("inversion", 880, Some(10))
    );
}

#[test]
fn a_thread_that_inherits_the_priority_ends_the_inversion() {
    let script = "0 0 switch 0 0 1 20 -51; 10 0 switch 1 1 2 -51 20; 20 0 switch 2 0 3
        300 0 sched_pi_setprio tid=2 newprio=-51; 900 0 switch 3 0 2 20 -51
        910 0 waking 1; 911 0 switch 2 0 1 -51 -51; 920 0 switch 1 1 2";
    assert_eq!(answer(script, 1, 100).inversions[0].total, 280);
}

#[test]
fn short_waits_are_summed_and_idle_sleepers_are_no_findings() {
    let round = |it: i64| {
        format!(
            "{} 0 switch 1 0 2; {} 0 switch 2 0 1;",
            1000 * it + 100,
            1000 * it + 1000
        )
    };
    let sleeper = "0 1 switch 0 0 3; 1 1 switch 3 1 0;";
    let script = format!(
        "0 0 switch 0 0 1; {sleeper} {} 300001 0 waking 3",
        String::from_iter((0..300).map(round))
    );
    let trace = Trace::new(&script);
    let (findings, _) = trace
        .history()
        .findings(&trace.system, 0..300_001, 5)
        .unwrap();
    let texts = findings.iter().map(|it| it.claims[0].text.as_str());
    assert_eq!(
        Vec::from_iter(texts),
        [
            "t1/1 (nice 0) waited 270 us for a CPU (300 times, the longest 900 ns),",
            "t2/2 (nice 0) waited 29.9 us for a CPU (300 times, the longest 100 ns),"
        ]
    );
    assert_eq!(
        findings[0].claims[1].text,
        "while t2/2 (nice 0) had the CPU for 270 us"
    );
}

#[test]
fn a_migration_changes_who_has_the_cpu() {
    let script = "0 0 switch 0 0 1; 0 1 switch 0 0 3; 10 0 switch 1 0 2
        110 1 sched_migrate_task tid=1 orig_cpu=0 dest_cpu=1; 410 1 switch 3 1 1; 500 1 switch 1 1 0";
    let rivals = answer(script, 1, 50).held_off_by;
    assert_eq!(Vec::from_iter(rivals.iter().map(|it| it.total)), [300, 100]);
}

#[test]
fn a_waker_that_is_younger_than_the_wait_leads_to_its_parent() {
    let script = format!("{ASLEEP} 400 1 fork 2 3; 410 1 switch 2 1 3; 500 1 waking 1{RESUMED}");
    assert_eq!(
        told(&script, 1, 100)[1..3],
        [
            ">which was yet to be created by t2/2 for 390 ns,",
            ">>which ran for 390 ns,"
        ]
    );
}

#[test]
fn knowledge_ends_where_events_are_lost_or_were_not_recorded() {
    let lost = answer(
        &format!(
            "{ASLEEP} 20 1 skip 450; 460 1 switch 2 0 3; 470 1 switch 3 1 2; 500 1 waking 1{RESUMED}"
        ),
        1,
        100,
    );
    assert_eq!(
        lost.paragraphs[0][0].text,
        "t1/1 was hidden by lost events for 491 ns"
    );
    assert!(lost.notes.iter().any(|note| note.contains("--subbuf-size")));

    let blind = answer(&format!("{ASLEEP} 502 0 switch 0 0 1"), 1, 100);
    assert_eq!(
        blind.paragraphs[0][0].text,
        "t1/1 waited 492 ns for something that the trace does not show"
    );
    assert!(
        blind.notes[0].ends_with("lttng enable-event --kernel 'sched_wak*'"),
        "{:?}",
        blind.notes
    );
}

#[test]
fn a_very_long_chain_ends_cleanly() {
    let chain = |threads: i64| {
        let asleep = (1..threads).map(|tid| format!("{tid} 0 switch {tid} 1 {};", tid + 1));
        let woken = (1..threads).rev().zip(1_000_000..).map(|(tid, time)| {
            format!(
                "{time} 0 waking {tid}; {time} 0 switch {} 1 {tid};",
                tid + 1
            )
        });
        let script = format!(
            "0 0 switch 0 0 1; {}{} 2000000 0 switch 1 1 0",
            String::from_iter(asleep),
            String::from_iter(woken)
        );
        told(&script, 1, 5000)[5..]
            .iter()
            .map(|line| line.trim_start_matches('>').to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        chain(100),
        [
            "which waited 1 ms for t7/7,",
            "and so on through 92 more threads, the last of them waiting for t100/100,",
            "which ran for 1 ms"
        ]
    );
    assert!(chain(3000)[1].ends_with("passes the limit of 1000 threads"));
}

fn findings(script: &str, end: i64) -> Vec<String> {
    let trace = Trace::new(script);
    let (findings, _) = trace.history().findings(&trace.system, 0..end, 5).unwrap();
    let texts = findings
        .iter()
        .map(|it| format!("{}: {}", it.kind, it.claims[0].text));
    texts.collect()
}

#[test]
fn waiting_for_work_is_no_inversion() {
    let script = |call: &str| {
        format!(
            "0 0 switch 0 0 1 20 -51; 5 0 {call}; 10 0 switch 1 1 2 -51 20; 20 0 switch 2 0 3 20 -11
            900 0 switch 3 1 2 -11 20; 910 0 waking 1; 911 0 switch 2 0 1 20 -51; 920 0 switch 1 1 2 -51 20"
        )
    };
    let inversions = |call| answer(&script(call), 1, 100).inversions.len();
    assert_eq!(
        ["futex( uaddr=8 op=0 val=2", "epoll_wait( epfd=3"].map(inversions),
        [1, 0]
    );
}

#[test]
fn a_deadlock_is_a_finding_and_a_wait_on_a_condition_is_not() {
    let script = "0 0 switch 0 0 1; 1 0 futex( uaddr=16 op=0 val=2; 2 0 switch 1 1 2
        3 0 futex( uaddr=32 op=0 val=1; 4 0 )futex 0; 5 0 futex( uaddr=32 op=0 val=2; 6 0 switch 2 1 0
        - 0 waking 1; 1002 0 irq 1";
    assert_eq!(
        findings(script, 1002),
        ["lock: t1/1 waited 1 us on futex 0x10, and had not been woken when the trace ended"]
    );
}

#[test]
fn a_wait_for_a_lock_of_the_kernel_names_it() {
    let script = "0 0 switch 0 0 1; 0 1 switch 0 0 2; 1 0 write( fd=1; 5 0 contention_begin lock_addr=48 flags=32
        10 0 switch 1 2 0; 500 1 waking 1; 502 0 switch 0 0 1; 503 0 contention_end lock_addr=48; 504 0 )write 1";
    assert_eq!(
        told(script, 1, 100)[0],
        "t1/1 waited 490 ns on kernel lock 0x30, woken by t2/2,"
    );
}

#[test]
fn the_threads_of_a_pool_are_one_cause() {
    let round = |it: i64| {
        let (time, worker) = (1000 * it, 10 + it);
        format!(
            "{time} 1 switch {} 1 {worker}; {} 0 switch 1 1 0; {end} 1 waking 1; {} 0 switch 0 0 1;",
            worker - 1,
            time + 10,
            time + 911,
            end = time + 910
        )
    };
    let trace = Trace::new(&format!(
        "0 0 switch 0 0 1; {}",
        String::from_iter((0..60).map(round))
    ));
    let mut history = trace.history();
    let waiter = thread(&history, 1);
    let answer = history.why(&trace.system, waiter, 0..59_910).unwrap();
    let first = &answer.paragraphs[0][0];
    assert_eq!((first.total, first.count), (54_000, 60), "{}", first.text);
}
