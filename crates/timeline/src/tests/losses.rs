use super::{five_times, run};

#[test]
fn lost_packets_make_every_state_of_their_cpu_and_of_sleepers_unknown() {
    let run = run(
        "0 0 switch 0 0 8; 0 1 switch 0 0 9; 2 0 switch 8 1 7; 4 0 trap_entry; 5 0 trap_exit
        6 0 issue 1 0 8 W; 7 0 frequency 0 800; 8 0 softirq 1; 10 0 irq 4; 10 0 skip 50
        55 0 /irq 4; 60 0 switch 7 1 8; 70 0 tick; - 0 /softirq 1; - 0 complete 1 0 8",
    );
    assert_eq!(run.losses(), [(0, 10, 50)]);
    run.shows(
        "#8",
        "0 mode-unknown, 2 sleeping, 10 unknown, 60 mode-unknown, 70 end",
    )
    .shows("#9", "0 mode-unknown, 70 end")
    .shows(
        "CPU 0",
        "0 cpu-idle, 0 cpu-busy(#8), 2 cpu-busy(#7), 4 cpu-trap(trap 0), 5 cpu-busy(#7),
            8 cpu-softirq(TIMER), 10 cpu-irq(IRQ 4), 10 cpu-unknown, 60 cpu-busy(#8), 70 end",
    )
    .shows(
        "IRQ 4",
        "0 irq-idle, 10 irq-busy, 10 irq-unknown, 55 irq-idle, 70 end",
    )
    .shows(
        "TIMER",
        "0 softirq-idle, 8 softirq-busy, 10 softirq-unknown, 70 end",
    )
    .shows(
        "trap 0",
        "0 trap-idle, 4 trap-busy, 5 trap-idle, 10 trap-unknown, 70 end",
    )
    .shows(
        "device 0:1",
        "0 disk-idle, 6 disk-writing(1), 10 disk-unknown, 70 end",
    )
    .shows(
        "CPU 0 frequency",
        "0 frequency-unknown, 7 frequency(800), 10 frequency-unknown, 70 end",
    );
    assert_eq!(five_times(run.thread("#7")), [8, 0, 10, 0, 52]);
}

#[test]
fn a_packet_that_discarded_events_is_trusted_only_from_a_switch_to_its_last_event() {
    let run = run("0 0 switch 0 0 7; 10 0 tick; 10 0 packet; 20 0 switch 7 1 8; 25 0 wakeup 7; 30 0 switch 8 1 7
        35 0 wakeup 9; 50 0 discard; 60 0 switch 7 1 0; 70 0 tick");
    assert_eq!(run.losses(), [(0, 10, 50)]);
    run.shows(
        "#7",
        "0 mode-unknown, 10 unknown, 20 sleeping, 25 woken(#8), 30 mode-unknown, 35 unknown,
        60 sleeping, 70 end",
    );
}

#[test]
fn damage_hides_the_rest_of_its_packet() {
    let run = run(
        "0 0 switch 0 0 7; 10 0 tick; 20 0 damage; 30 0 switch 7 1 8; 40 0 packet
        50 0 switch 8 1 0; 60 0 tick",
    );
    assert!(run.timeline.losses[0].is_damage);
    run.shows("#7", "0 mode-unknown, 10 unknown, 60 end");
}

#[test]
fn a_cpu_is_unknown_before_and_after_its_stream() {
    let run = run("0 0 switch 0 0 7; 20 1 begin; 30 1 switch 8 1 9; 39 1 end; 60 0 tick");
    assert_eq!(run.losses(), [(1, 0, 20), (1, 40, 60)]);
    run.shows(
        "CPU 1",
        "0 cpu-unknown, 20 cpu-busy(#8), 30 cpu-busy(#9), 40 cpu-unknown, 60 end",
    )
    .shows(
        "#8",
        "0 unknown, 20 mode-unknown, 30 sleeping, 40 unknown, 60 end",
    );
}

#[test]
fn a_loss_in_a_channel_of_wake_ups_concerns_sleepers_and_not_the_running_thread() {
    run("0 0 switch 0 0 8; 5 0 switch 8 1 7; 10 0b wakeup 9; 10 0b skip 30; 40 0 switch 7 1 8; 50 0 tick")
        .shows("#7", "0 unknown, 5 mode-unknown, 40 sleeping, 50 end")
        .shows("#8", "0 mode-unknown, 5 sleeping, 10 unknown, 40 mode-unknown, 50 end");
}

#[test]
fn a_switch_from_another_thread_shows_a_loss_that_the_tracer_did_not_report() {
    run("0 0 switch 0 0 8; 5 0 switch 8 1 7; 10 0 exit 7; 30 0 switch 8 1 0; 40 0 tick")
        .shows(
            "#7",
            "0 unknown, 5 mode-unknown, 10 exiting, 10 unknown, 40 end",
        )
        .shows(
            "#8",
            "0 mode-unknown, 5 sleeping, 10 unknown, 30 sleeping, 40 end",
        )
        .shows(
            "CPU 0",
            "0 cpu-idle, 0 cpu-busy(#8), 5 cpu-busy(#7), 10 cpu-unknown, 30 cpu-idle, 40 end",
        );
}

#[test]
fn a_thread_that_turns_up_elsewhere_left_its_cpu_after_the_last_event_there() {
    run("0 0 switch 0 0 7; 10 0 wakeup 8; 30 1 switch 0 0 7; 40 0 tick")
        .shows("#7", "0 mode-unknown, 10 unknown, 30 mode-unknown, 40 end")
        .shows(
            "CPU 0",
            "0 cpu-idle, 0 cpu-busy(#7), 10 cpu-unknown, 40 end",
        );
}

#[test]
fn a_loss_does_not_lengthen_the_life_of_a_zombie() {
    let sums = run("0 0 switch 0 0 7; 10 0 switch 7 32 0; 20 0 tick; 20 0 skip 30; 90 0 tick")
        .thread("#7");
    assert_eq!(
        (five_times(sums), sums.end, sums.zombie),
        ([10, 0, 0, 0, 0], 10, 10)
    );
}
