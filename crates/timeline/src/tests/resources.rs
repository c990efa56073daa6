use super::run;

#[test]
fn an_irq_nests_in_a_softirq_over_a_thread() {
    run("0 0 switch 0 0 7; 5 0 raise 3; 10 0 softirq 3; 20 0 irq 4; 25 0 raise 3; 30 0 /irq 4
        40 0 /softirq 3; 50 0 softirq 3; 60 0 /softirq 3; 70 0 tick")
    .shows("#7", "0 mode-unknown, 10 softirq(NET_RX), 20 irq(IRQ 4), 30 softirq(NET_RX), 40 mode-unknown,
        50 softirq(NET_RX), 60 mode-unknown, 70 end")
    .shows("CPU 0", "0 cpu-idle, 0 cpu-busy(#7), 10 cpu-softirq(NET_RX), 20 cpu-irq(IRQ 4), 30 cpu-softirq(NET_RX),
        40 cpu-busy(#7), 50 cpu-softirq(NET_RX), 60 cpu-busy(#7), 70 end")
    .shows("IRQ 4", "0 irq-idle, 20 irq-busy, 30 irq-idle, 70 end")
    .shows("NET_RX", "0 softirq-idle, 5 softirq-pending, 10 softirq-busy, 40 softirq-pending,
        50 softirq-busy, 60 softirq-idle, 70 end");
}

#[test]
fn a_line_is_busy_while_any_cpu_serves_it_and_vectors_have_numbers_of_their_own() {
    run("0 0 tick; 10 0 irq 4; 20 1 irq 4; 30 0 /irq 4; 32 0 x86_irq_vectors_local_timer_entry vector=4
        34 0 x86_irq_vectors_local_timer_exit vector=4; 40 1 /irq 4; 50 0 tick")
    .shows("IRQ 4", "0 irq-idle, 10 irq-busy, 40 irq-idle, 50 end")
    .shows("local timer", "0 irq-idle, 32 irq-busy, 34 irq-idle, 50 end");
}

#[test]
fn a_stray_exit_closes_nothing_and_a_switch_closes_an_irq() {
    run("0 0 switch 0 0 7; 10 0 irq 4; 20 0 /irq 5; 30 0 switch 7 0 0; 40 0 tick")
        .shows("IRQ 4", "0 irq-idle, 10 irq-busy, 30 irq-idle, 40 end")
        .shows("IRQ 5", "0 irq-unknown, 20 irq-idle, 40 end");
}

#[test]
fn a_seventeenth_nested_irq_closes_all_the_others() {
    let entries = Vec::from_iter((1..=17).map(|line| format!("{line} 0 irq {line}")));
    let entries = entries.join("; ");
    run(&format!("0 0 tick; {entries}; 20 0 /irq 17; 30 0 tick"))
        .shows("IRQ 2", "0 irq-idle, 2 irq-busy, 17 irq-idle, 30 end")
        .shows("IRQ 16", "0 irq-idle, 16 irq-busy, 17 irq-idle, 30 end")
        .shows("IRQ 17", "0 irq-idle, 17 irq-busy, 20 irq-idle, 30 end");
}

#[test]
fn a_trap_with_an_exit_lasts_and_follows_its_thread() {
    run("0 0 switch 0 0 7; 10 0 trap_entry trap_id=14; 20 0 switch 7 2 0; 30 1 switch 0 0 7
        40 1 trap_exit trap_id=14; 50 0 tick")
    .shows("#7", "0 mode-unknown, 10 trap(trap 14), 20 uninterruptible, 30 trap(trap 14), 40 mode-unknown, 50 end")
    .shows("CPU 1", "0 cpu-idle, 30 cpu-trap(trap 14), 40 cpu-busy(#7), 50 end")
    .shows("trap 14", "0 trap-idle, 10 trap-busy, 20 trap-idle, 30 trap-busy, 40 trap-idle, 50 end");
}

#[test]
fn an_entry_whose_exit_is_not_recorded_is_a_mark() {
    run("0 0 switch 0 0 7; 10 0 x86_exceptions_page_fault_user; 20 0 irq 4; 30 0 tick")
        .shows("#7", "0 mode-unknown, 10 trap(page fault, user), 10 mode-unknown, 20 irq(IRQ 4), 20 mode-unknown, 30 end")
        .shows("page fault, user", "0 trap-idle, 10 trap-busy, 10 trap-idle, 30 end");
}

#[test]
fn a_disk_counts_reads_and_writes_in_flight() {
    run("0 0 lttng_statedump_block_device dev=1 diskname=vda; 10 0 issue 1 100 8 R; 20 0 issue 1 100 8 RA
        30 0 issue 1 200 8 WS; 40 1 complete 1 100 8; 50 1 complete 1 100 8; 55 1 complete 1 900 8
        60 1 complete 1 200 8; 70 0 tick")
    .shows("vda", "0 disk-idle, 10 disk-reading(1), 20 disk-reading(2), 30 disk-both(3), 40 disk-both(2),
        50 disk-writing(1), 60 disk-idle, 70 end");
}

#[test]
fn partial_completions_flushes_and_requeues_leave_the_disk_idle() {
    for (events, expected) in [
        (
            "10 0 issue 1 100 16 W; 20 0 complete 1 100 8; 30 0 complete 1 108 8",
            "30 disk-idle",
        ),
        (
            "10 0 issue 1 0 0 FF; 20 0 complete 1 100 0; 30 0 complete 1 -1 0",
            "30 disk-idle",
        ),
        (
            "10 0 issue 1 100 8 W; 20 0 requeue 1 100 8; 25 0 issue 1 100 8 W; 30 0 complete 1 100 8",
            "20 disk-idle, 25 disk-writing(1), 30 disk-idle",
        ),
    ] {
        run(&format!("0 0 tick; {events}; 40 0 tick")).shows(
            "device 0:1",
            &format!("0 disk-idle, 10 disk-writing(1), {expected}, 40 end"),
        );
    }
}

#[test]
fn a_flush_that_an_old_kernel_never_completes_ends_with_its_write() {
    run("0 0 tick; 10 0 issue 1 -1 0 W; 20 0 issue 1 100 8 W; 30 0 complete 1 100 8; 35 0 issue 1 -1 0 W
        40 0 complete 1 100 0; 50 0 tick")
    .shows("device 0:1", "0 disk-idle, 10 disk-writing(1), 30 disk-idle, 35 disk-writing(1), 40 disk-idle, 50 end");
}

#[test]
fn a_frequency_belongs_to_the_cpu_that_its_event_names() {
    run("0 0 tick; 10 0 frequency 2 800000; 20 1 frequency 2 2400000; 30 0 tick").shows(
        "CPU 2 frequency",
        "0 frequency-unknown, 10 frequency(800000), 20 frequency(2400000), 30 end",
    );
}

#[test]
fn of_128_cpus_with_events_on_two_only_those_are_active() {
    let streams: String = (0..128).map(|cpu| format!("0 {cpu} begin;")).collect();
    let tracks = run(&(streams + "0 3 switch 0 0 7; 10 90 switch 0 0 8; 20 3 tick"))
        .timeline
        .tracks;
    let cpus: Vec<_> = tracks
        .iter()
        .filter(|track| track.kind == crate::TrackKind::Cpu)
        .collect();
    let active: Vec<_> = cpus
        .iter()
        .filter(|cpu| cpu.is_active)
        .map(|cpu| cpu.number)
        .collect();
    assert_eq!((cpus.len(), active), (128, vec![3, 90]));
}

#[test]
fn rows_past_the_limit_give_a_warning() {
    let script: String = (0..=65_536).map(|irq| format!("1 0 /irq {irq};")).collect();
    let warnings = run(&script).timeline.warnings;
    assert!(
        matches!(&warnings[..], [only] if only.contains("the limit of 65536 rows")),
        "{warnings:?}"
    );
}
