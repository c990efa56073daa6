use super::Record::{Fork, Return, Switch};
use super::{Fixture, packet};
use crate::{Filter, Matcher};

/// Id 7 is a thread that is renamed to `first`, and then another that ends with a cut name.
fn reused_id() -> Fixture {
    let (shell, idle) = (("shell", 1), ("swapper/0", 0));
    let events = [
        (10, Fork(shell, ("shell", 7))),
        (11, Switch(shell, 1, ("shell", 7))),
        (12, Return(0)),
        (13, Switch(("first", 7), 16, shell)),
        (20, Fork(shell, ("shell", 7))),
        (21, Switch(shell, 1, ("shell", 7))),
        (22, Switch(("second-of-the-t", 7), 1, idle)),
        (23, Return(0)),
    ];
    Fixture::kernel(&[packet(0, 0, &events)])
}

fn of_thread(thread: &str) -> Filter {
    Filter {
        threads: vec![thread.into()],
        ..Filter::default()
    }
}

#[test]
fn a_name_means_the_whole_life_of_the_threads_that_ended_with_it() {
    let trace = reused_id();
    let times = |thread| trace.times(&of_thread(thread));
    assert_eq!(times("first"), [12, 13]);
    assert_eq!(times("second-of-the-two"), [22]);
    assert_eq!(times("shell"), [10, 11, 20, 21]);
    assert_eq!(times("7"), [12, 13, 22]);
    assert_eq!(times("first/7"), [12, 13, 22]);
    assert_eq!(times("swapper/0"), [23]);
    assert_eq!(times("s*-*"), [22]);
    assert_eq!(times("swapper*"), [23]);
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let matcher = Matcher::new(&reused_id().system, &of_thread("frist")).unwrap();
    let hint = "no thread in this trace ended with the name frist; did you mean first?";
    assert_eq!(matcher.hints, [hint]);
}
