use super::Record::{Exec, Return, Step, Switch};
use super::{Fixture, KERNEL, USER_SPACE, packet};
use crate::Filter;

const A: (&str, i64) = ("a", 1);
const B: (&str, i64) = ("b", 2);
const C: (&str, i64) = ("c", 3);

fn with_loss() -> Vec<u8> {
    [
        packet(0, 0, &[(10, Switch(A, 1, B)), (11, Return(0))]),
        packet(
            0,
            5,
            &[(20, Return(0)), (21, Switch(C, 1, A)), (22, Return(0))],
        ),
        packet(0, 5, &[(30, Return(0)), (31, Switch(B, 1, C))]),
        packet(0, 5, &[(40, Return(0))]),
    ]
    .concat()
}

#[test]
fn the_first_switch_tells_who_ran_before_it() {
    let trace = Fixture::kernel(&[
        packet(
            0,
            0,
            &[(10, Return(0)), (12, Switch(A, 1, B)), (14, Return(0))],
        ),
        packet(1, 0, &[(11, Return(0))]),
    ]);
    assert_eq!(trace.threads(), ["a/1", "?", "a/1", "b/2"]);
}

#[test]
fn after_a_loss_the_thread_is_unknown_until_a_switch_that_surely_follows_it() {
    let expected = ["a/1", "b/2", "?", "c/3", "?", "?", "b/2", "c/3"];
    assert_eq!(Fixture::kernel(&[with_loss()]).threads(), expected);
}

#[test]
fn an_exec_renames_the_thread_from_then_on() {
    let exec = Exec("/usr/bin/a-very-long-program-name", 1);
    let renamed = ("a-very-long-pro", 1);
    let events = [
        (10, Return(0)),
        (11, exec),
        (12, Return(0)),
        (13, Switch(renamed, 1, B)),
    ];
    let threads = Fixture::kernel(&[packet(0, 0, &events)]).threads();
    assert_eq!(threads[0], "/1");
    assert_eq!(threads[1..], ["a-very-long-pro/1"; 3]);
}

#[test]
fn user_space_events_take_their_thread_from_the_kernel_trace_while_it_lasts() {
    let kernel = [packet(
        0,
        0,
        &[(10, Switch(A, 1, B)), (20, Switch(B, 1, C))],
    )];
    let user = [
        packet(0, 0, &[(5, Step), (15, Step), (25, Step)]),
        packet(1, 0, &[(16, Step)]),
    ];
    let trace = Fixture::new(&[(KERNEL, &kernel), (USER_SPACE, &user)]);
    assert_eq!(trace.threads(), ["?", "a/1", "b/2", "?", "b/2", "?"]);

    let elsewhere = USER_SPACE.replace("\"host\"", "\"other\"");
    let trace = Fixture::new(&[(KERNEL, &kernel), (&elsewhere, &user)]);
    assert_eq!(trace.threads()[2], "?");
}

#[test]
fn starting_at_any_time_gives_the_same_threads() {
    let quiet = [
        packet(1, 0, &[(12, Switch(C, 1, A))]),
        packet(1, 0, &[(35, Return(0))]),
    ];
    let user = [packet(1, 0, &[(25, Step), (33, Step)])];
    let trace = Fixture::new(&[
        (KERNEL, &[with_loss(), quiet.concat()]),
        (USER_SPACE, &user),
    ]);
    let mut rest = trace.select(&Filter::default());
    for begin in 0..42 {
        rest.retain(|&(time, _)| time >= begin);
        let filter = Filter {
            begin: Some(begin),
            ..Filter::default()
        };
        assert_eq!(trace.select(&filter), rest, "from {begin}");
    }
}

#[test]
fn without_switches_an_event_names_only_its_own_thread() {
    let start = KERNEL.find("event { name = sched_switch").unwrap();
    let end = KERNEL.find("event { name = sched_process_fork").unwrap();
    let declarations = [&KERNEL[..start], &KERNEL[end..]].concat();
    let stream = packet(0, 0, &[(10, Exec("/bin/a", 1)), (11, Return(0))]);
    assert_eq!(
        Fixture::new(&[(&declarations, &[stream])]).threads(),
        ["a/1", "?"]
    );
}
