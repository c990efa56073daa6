use super::{RECENT, Run, all_calls, five_times, run};
use crate::State;

#[test]
fn a_mode_is_learnt_from_calls_and_survives_a_switch() {
    let script = "0 0 switch 0 0 7; 10 0 syscall_exit_read; 20 0 syscall_entry_read
        30 0 switch 7 2 0; 40 0 wakeup 7; 50 1 switch 0 0 7; 60 1 syscall_exit_read
        70 1 syscall_entry_rt_sigreturn; 80 1 switch 7 256 8; 90 1 tick";
    let all = run(&(all_calls() + script));
    all.shows(
        "#7",
        "0 mode-unknown, 10 user, 20 syscall(read), 30 uninterruptible(read), 40 woken,
        50 syscall(read), 60 user, 70 syscall(rt_sigreturn), 70 user, 80 preempted(#8), 90 end",
    );
    all.shows(
        "CPU 1",
        "0 cpu-idle, 50 cpu-busy(#7), 80 cpu-busy(#8), 90 end",
    );
    let sums = all.thread("#7");
    assert_eq!(five_times(sums), [60, 20, 0, 10, 0]);
    assert_eq!(
        [sums.user, sums.kernel, sums.switch_ins, sums.migrations],
        [30, 20, 2, 1]
    );

    // Outside the few calls that are recorded, it may be in another.
    assert_eq!(run(script).thread("#7").user, 0);
    let part = Run::new(RECENT, 25..50, script).thread("#7");
    assert_eq!((five_times(part), part.switch_ins), ([5, 10, 0, 10, 0], 0));
}

#[test]
fn prev_state_is_read_by_the_layout_of_the_kernel_and_tracer() {
    for (versions, state, expected) in [
        (RECENT, 0, "10 preempted, 20 end"),
        (RECENT, 1, "10 sleeping, 20 end"),
        (RECENT, 4, "10 stopped, 20 end"),
        (RECENT, 8, "10 stopped, 20 end"),
        (RECENT, 16, "10 end"),
        (RECENT, 64, "10 idle-worker, 20 end"),
        (RECENT, 128, "10 idle-worker, 20 end"),
        (RECENT, 99999, "10 waiting, 20 end"),
        (("4.4.0", 8), 64, "10 end"),
        (("4.4.0", 8), 130, "10 uninterruptible, 20 end"),
        (("4.4.0", 8), 2048, "10 preempted, 20 end"),
        (("4.15.0", 10), 128, "10 end"),
    ] {
        let script = format!("0 0 switch 0 0 7; 10 0 switch 7 {state} 0; 20 0 tick");
        Run::new(versions, 0..20, &script).shows("#7", &format!("0 mode-unknown, {expected}"));
    }
}

#[test]
fn switches_that_contradict_the_layout_give_a_warning() {
    let script = "0 0 switch 0 0 7; 10 0 exit 7; 20 0 switch 7 64 0";
    let warnings = run(script).timeline.warnings;
    assert!(
        warnings[0].contains("an exiting thread leaves with 64"),
        "{warnings:?}"
    );
    assert!(
        Run::new(("4.4.0", 8), 0..20, script)
            .timeline
            .warnings
            .is_empty()
    );
}

#[test]
fn a_child_returns_from_its_parents_call_and_is_a_zombie_until_waited_for() {
    let run = run(
        "0 0 switch 0 0 7; 5 0 syscall_entry_clone; 10 0 fork 7 8; 12 0 sched_wakeup_new tid=8
        20 1 switch 0 0 8; 25 1 syscall_exit_clone; 30 1 exit 8; 40 1 switch 8 32 0
        50 0 syscall_exit_wait4 ret=8; 60 0 free 8",
    );
    run.shows(
        "#8",
        "10 forked(#7), 20 syscall(clone), 25 mode-unknown, 30 exiting, 40 zombie, 50 end",
    );
    let sums = run.thread("#8");
    assert_eq!((sums.begin, sums.end, sums.zombie), (10, 40, 10));
}

#[test]
fn a_reused_id_is_a_new_thread_which_a_late_free_does_not_end() {
    run(
        "0 0 switch 0 0 7; 0 1 switch 0 0 8; 10 1 switch 8 16 0; 20 0 fork 7 8; 30 0 free 8
        40 1 switch 0 0 8; 50 0 tick",
    )
    .shows(
        "#8",
        "0 mode-unknown, 10 end | 20 forked(#7), 40 mode-unknown, 50 end",
    );
}

#[test]
fn a_thread_that_execs_takes_its_leaders_id() {
    let start = "0 0 switch 0 0 7; 0 1 switch 0 0 8; 10 0 switch 7 32 0;";
    let direct = run(&format!(
        "{start} 20 1 exec 7 8 /bin/true; 30 1 switch 7 1 0; 40 0 tick"
    ));
    direct.shows(
        "#7",
        "0 mode-unknown, 10 zombie, 20 end | 0 mode-unknown, 30 sleeping, 40 end",
    );
    assert_eq!(direct.timeline.tracks.last().unwrap().label(), "true/7");

    // The ids are exchanged before the event that tells of it.
    run(&format!(
        "{start} 15 1 switch 7 0 0; 18 1 switch 0 0 7; 20 1 exec 7 8 /bin/true; 40 0 tick"
    ))
    .shows("#8", "0 mode-unknown, 0 unknown, 20 end");
}

#[test]
fn the_state_dump_fills_only_what_is_unknown() {
    run(
        "0 0 switch 0 0 7; 5 0 switch 7 2 9; 10 0 dump 7 5 0; 11 0 dump 9 1 1; 12 0 dump 10 1 0
        13 0 dump 11 0 0; 14 0 dump 12 4 0; 20 0 tick",
    )
    .shows("#7", "0 mode-unknown, 5 uninterruptible, 20 end")
    .shows("#9", "0 unknown, 5 mode-unknown, 11 kernel, 20 end")
    .shows("#10", "0 unknown, 12 runnable, 20 end")
    .shows("#11", "0 unknown, 13 unnamed, 20 end")
    .shows("#12", "0 unknown, 14 zombie, 20 end");
}

#[test]
fn a_thread_asleep_across_the_whole_recording_sums_to_the_window() {
    let script = "0 0 switch 0 0 7; 40 0 dump 8 5 0; 100 0 tick";
    run(script).shows("#8", "0 waiting, 100 end");
    assert_eq!(
        five_times(Run::new(RECENT, 10..30, script).thread("#8")),
        [0, 0, 20, 0, 0]
    );
}

#[test]
fn without_a_dump_the_first_switch_tells_who_ran_and_others_are_unknown() {
    run("0 0 tick; 10 0 wakeup 8; 20 0 switch 7 1 8; 30 0 tick")
        .shows("#7", "0 mode-unknown, 20 sleeping, 30 end")
        .shows("#8", "0 unknown, 10 woken(#7), 20 mode-unknown, 30 end");
}

#[test]
fn the_wait_for_a_cpu_starts_at_the_wake_up_that_is_recorded() {
    for (events, expected) in [
        ("20 1 waking 7; 25 0 wakeup 7", "25 woken(#8),"),
        ("20 1 waking 7", "20 woken(#8),"),
        ("25 1 wakeup 7", "25 woken(#8),"),
        ("", ""),
    ] {
        let run = run(&format!(
            "0 0 switch 0 0 7; 0 1 switch 0 0 8; 10 0 switch 7 1 0; {events}
            30 0 switch 0 0 7; 40 0 tick"
        ));
        run.shows(
            "#7",
            &format!("0 mode-unknown, 10 sleeping, {expected} 30 mode-unknown, 40 end"),
        );
        let mut missing = run.timeline.missing.iter();
        assert_eq!(
            missing.any(|it| it.events.contains("sched_waking")),
            events.is_empty()
        );
    }
}

#[test]
fn waking_before_the_switch_out_keeps_the_wait_and_its_waker() {
    let script = |wakeup| {
        format!(
            "0 0 switch 0 0 7; 0 1 switch 0 0 8; 8 1 waking 7; 10 0 switch 7 1 0
        {wakeup}; 30 0 switch 0 0 7; 40 0 tick"
        )
    };
    let both = run(&script("12 0 wakeup 7"));
    both.shows(
        "#7",
        "0 mode-unknown, 10 sleeping, 12 woken(#8), 30 mode-unknown, 40 end",
    );
    let woken = both
        .log
        .changes
        .iter()
        .find(|told| told.1.state == Some(State::Woken));
    assert_eq!(woken.unwrap().1.lead, 4);
    run(&script("")).shows(
        "#7",
        "0 mode-unknown, 10 woken(#8), 30 mode-unknown, 40 end",
    );

    // A second wake-up shows that the first had been used up.
    run(&script("20 1 waking 7")).shows(
        "#7",
        "0 mode-unknown, 10 sleeping, 20 woken(#8), 30 mode-unknown, 40 end",
    );
}

#[test]
fn a_thread_that_is_woken_on_its_cpu_never_slept() {
    run("0 0 switch 0 0 7; 5 1 waking 7; 6 1 wakeup 7; 10 0 switch 7 1 0; 20 0 tick")
        .shows("#7", "0 mode-unknown, 10 sleeping, 20 end");
}

#[test]
fn the_waker_is_the_interrupt_and_not_the_thread_that_it_stopped() {
    run("0 0 switch 0 0 7; 10 0 irq 4; 11 0 waking 8; 12 0 /irq 4
        20 0 page_fault_entry; 21 0 waking 9; 22 0 page_fault_exit; 30 0 tick")
    .shows("#8", "0 unknown, 11 woken(IRQ 4), 30 end")
    .shows("#9", "0 unknown, 21 woken(#7), 30 end");
}

#[test]
fn a_migration_is_counted_and_changes_no_state() {
    let run = run(
        "0 0 switch 0 0 7; 10 0 switch 7 1 0; 20 0 sched_migrate_task tid=7 orig_cpu=0 dest_cpu=1
        30 0 sched_migrate_task tid=7 orig_cpu=1 dest_cpu=1",
    );
    run.shows("#7", "0 mode-unknown, 10 sleeping, 30 end");
    assert_eq!(run.thread("#7").migrations, 1);
}

#[test]
fn the_names_of_old_lttng_and_of_the_kernel_are_read() {
    let old = "0 0 switch 0 0 7; 10 0 sys_read; 20 0 softirq_entry vec=1; 30 0 softirq_exit vec=1
        40 0 exit_syscall ret=0; 50 0 sys_exit error_code=0; 60 0 tick";
    Run::new(("3.10.0", 5), 0..60, old).shows(
        "#7",
        "0 mode-unknown, 10 syscall(read), 20 softirq(TIMER),
        30 syscall(read), 40 mode-unknown, 50 syscall(exit), 60 end",
    );
    run(
        "0 0 sched:sched_switch prev_pid=0 prev_state=0 next_pid=7 perf_pid=0
        10 0 syscalls:sys_enter_read; 20 0 syscalls:sys_exit_read
        30 0 sched:sched_switch prev_pid=7 prev_state=1 next_pid=0 perf_pid=-1",
    )
    .shows(
        "#7",
        "0 mode-unknown, 10 syscall(read), 20 mode-unknown, 30 sleeping, 30 end",
    )
    .timeline
    .tracks
    .iter()
    .for_each(|track| assert_eq!(track.pid, None));
}

#[test]
fn an_event_that_two_channels_record_counts_once() {
    let run = run(
        "0 0 switch 0 0 7; 1 0b switch 0 0 7; 10 0 fork 7 8; 11 0b fork 7 8
        20 0 switch 7 1 8; 21 0b switch 7 1 8; 30 0b switch 8 0 7; 40 0 tick",
    );
    run.shows("#7", "0 mode-unknown, 20 sleeping, 30 mode-unknown, 40 end")
        .shows(
            "#8",
            "10 forked(#7), 20 mode-unknown, 30 preempted(#7), 40 end",
        );
    assert_eq!(run.thread("#8").switch_ins, 1);
}
