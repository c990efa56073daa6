//! `why`, against what the sample's program is known to do.

use serde_json::Value;

use crate::support::{Trace, run, sample, truth};

const MS: i64 = 1_000_000;

fn why(flags: &[&str]) -> String {
    run(&[&["why", sample()], flags].concat()).text()
}

fn data(flags: &[&str]) -> Value {
    run(&[&["why", sample(), "--format", "json"], flags].concat()).json()
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// The time of the path's pieces for which `key` has `value`. They must tile the whole.
fn time_on_path(answer: &Value, key: &str, value: &str) -> i64 {
    let (mut reached, mut total) = (&answer["begin_ns"], 0);
    for piece in answer["path"].as_array().unwrap() {
        assert_eq!(
            std::mem::replace(&mut reached, &piece["end_ns"]),
            &piece["begin_ns"]
        );
        total += i64::from(piece[key] == value)
            * (number(&piece["end_ns"]) - number(&piece["begin_ns"]));
    }
    assert_eq!(reached, &answer["end_ns"]);
    total
}

#[test]
fn the_waiter_waits_for_the_holder_which_waits_for_the_disk() {
    let expected = "
wl-waiter/233 waited 204 ms on futex 0x5582b6e90060, woken by wl-holder/232,
  which was in pwrite64 on /dev/vdc for 204 ms,
    waiting for a 64 KiB write at sector 2048 of vdc (201 ms)
  * 11:00:13.804283908 to 11:00:14.008688673  wl-waiter/233 waiting for wl-holder/232
  * 11:00:13.804373883 to 11:00:14.008355596  wl-holder/232 in pwrite64 on /dev/vdc
  * 11:00:13.806241778 to 11:00:14.007387112  a 64 KiB write at sector 2048 of vdc, from issue to completion
";
    assert!(why(&["--thread", "wl-waiter"]).contains(expected));
    assert!(why(&["--thread", "233", "--at", "11:00:13.9"]).contains(expected));
    let one = data(&["--thread", "233", "--at", "11:00:13.9"]);
    assert_eq!(
        number(&one["end_ns"]) - number(&one["begin_ns"]),
        204_737_090
    );
    assert_eq!(time_on_path(&one, "kind", "disk") / MS, 201);
}

#[test]
fn the_victim_loses_half_its_time_in_short_waits() {
    let answer = data(&["--thread", "wl-victim"]);
    let (first, waits) = (&answer["held_off_by"][0], &answer["causes"][0][0]);
    assert_eq!(
        (&first["name"], &first["priority"]),
        (&"wl-hog".into(), &"nice 0".into())
    );
    assert!(
        (number(&first["ns"]) - truth("thread name=wl-victim", "runqueue_wait_ns")).abs() < 5 * MS
    );
    assert!(number(&waits["end_ns"]) - number(&waits["begin_ns"]) < 13 * MS);
    assert_eq!(time_on_path(&answer, "state", "runnable") / MS, 304);
}

#[test]
fn the_sleeper_waits_on_timers_and_the_client_on_the_server() {
    assert!(
        why(&["-t", "wl-sleeper"])
            .contains("waited 266 ms in nanosleep (25 times, the longest 16.1 ms), for a timer\n")
    );
    let client = "in recvfrom on TCP socket to 127.0.0.1:5555 (50 times, the longest 812 us), for a packet from wl-server/247,";
    assert!(why(&["-t", "wl-client"]).contains(client));
    assert!(time_on_path(&data(&["-t", "wl-client"]), "name", "wl-server") > 4 * MS);
}

#[test]
fn the_overview_has_no_idle_sleeper_and_its_commands_go_deeper() {
    let findings = data(&["--limit", "4"]);
    let findings = findings["rows"].as_array().unwrap();
    let names = Vec::from_iter(findings.iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(names, ["wl-hog", "wl-victim", "wl-waiter", "wl-holder"]);
    for finding in findings {
        let (_, flags) = finding["command"]
            .as_str()
            .unwrap()
            .split_once(" --thread ")
            .unwrap();
        let deeper = why(&Vec::from_iter(
            ["--thread"].into_iter().chain(flags.split(' ')),
        ));
        assert!(
            deeper.contains(finding["claims"][0]["text"].as_str().unwrap()),
            "{deeper}"
        );
    }
}

#[test]
fn every_format_has_the_same_path_with_any_number_of_jobs() {
    let flags = ["-t", "wl-ping", "--begin", "+1.2s", "--end", "+1.21s"];
    let whole = data(&flags);
    let with = |more: &[&str]| run(&[&["why", sample()], &flags[..], more].concat());
    assert_eq!(
        number(&whole["end_ns"]) - number(&whole["begin_ns"]),
        10 * MS
    );
    assert_eq!(
        Value::from(with(&["--format", "jsonl", "-j", "1"]).rows()),
        whole["path"]
    );
    let csv = with(&["--format", "csv"]).text();
    assert!(csv.starts_with("tid,name,state,cause,begin_ns,end_ns,"));
    assert_eq!(
        csv.lines().count(),
        whole["path"].as_array().unwrap().len() + 1
    );
}

#[test]
fn a_question_that_cannot_be_answered_says_why() {
    let ask = |flags: &[&str]| run(&[&["why", sample()], flags].concat());
    ask(&["-t", "wl-waitr"]).says(2, "did you mean wl-waiter");
    ask(&["-t", "wl-p*"]).says(
        2,
        "fits 2 threads; choose one by its id, or with --at or --begin:\n  wl-ping/230, from ",
    );
    ask(&["-t", "233", "--at", "+3s"]).says(
        2,
        "wl-waiter/233 is not there then: it lives from 11:00:13.798725930 to",
    );
    Trace::ticks()
        .run("why", &[])
        .says(0, "this trace cannot show threads");
    Trace::ticks()
        .run("why", &["-t", "1"])
        .says(2, "this trace cannot show threads");
}

/// The kernel's own text, with no event of the interrupt: only the flags tell of it.
#[test]
fn ftrace_flags_clear_the_thread_that_an_interrupt_stopped() {
    let switch = |time: &str, prev: (&str, u32), state, next: (&str, u32)| {
        format!(
            " {0}-{1} [000] d..2. {time}: sched_switch: prev_comm={0} prev_pid={1} prev_prio=120 prev_state={state} ==> next_comm={2} next_pid={3} next_prio=120\n",
            prev.0, prev.1, next.0, next.1
        )
    };
    let (reader, bystander) = (("read\x1b[2Jer", 7), ("bystander", 8));
    for (flags, waker) in [("d.h3.", "an interrupt"), ("d..3.", "bystander/8,")] {
        let waking = format!(
            " bystander-8 [000] {flags} 1.500000: sched_waking: comm={} pid=7 prio=120 target_cpu=000\n",
            reader.0
        );
        let text = [
            "# tracer: nop\n".into(),
            switch("1.000000", reader, "S", bystander),
            waking,
            switch("1.500010", bystander, "R", reader),
        ];
        let told =
            crate::support::run_with_input(&["why", "-", "-t", "7"], text.concat().as_bytes())
                .text();
        assert!(
            told.contains(&format!(
                "read\\u{{1b}}[2Jer/7 waited 500 ms, woken by {waker}\n"
            )),
            "{told}"
        );
    }
}
