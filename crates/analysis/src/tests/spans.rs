use sillage_timeline::{Change, Sink, TrackId};

use super::{Trace, rows};
use crate::reports::{Kind, Request};
use crate::spans::{Pair, add_lanes};

/// Thread 1 runs, and `+F` and `-F` enter and leave the function at `F`.
fn functions(script: &str) -> Trace {
    let script = script.replace('+', "lttng_ust_cyg_profile:func_entry addr=");
    Trace::new(&format!(
        "0 0 switch 0 0 1; {}",
        script.replace('-', "lttng_ust_cyg_profile:func_exit addr=")
    ))
}

fn spans(trace: &Trace) -> Vec<String> {
    rows(&trace.report(Kind::Spans), 0)
}

#[test]
fn spans_nest_and_know_their_own_time() {
    let trace = functions("1 0 -9; 10 0 +1; 20 0 +2; 22 0 +2; 25 0 -2; 30 0 -2; 100 0 -1");
    assert_eq!(
        spans(&trace),
        ["0x1 | 80 ns: 1+0 in 90", "0x2 | 10 ns: 2+0 in 13"]
    );
}

#[test]
fn what_a_longjmp_leaves_has_no_duration() {
    assert_eq!(
        spans(&functions("10 0 +1; 20 0 +2; 100 0 -1; 110 0 +1")),
        ["0x1 | 90 ns: 1+1 in 90", "0x2 | 0 ns: 0+1 in 0"]
    );
}

#[test]
fn a_lost_packet_between_a_start_and_an_end_invents_no_duration() {
    let trace = functions(
        "1 0 +1; 2 0 -1; 10 0 +1; 20 0 skip 50; 51 0 switch 1 0 1; 60 0 -1; 70 0 +1; 73 0 -1",
    );
    assert_eq!(spans(&trace), ["0x1 | 4 ns: 2+1 in 4"]);
    let notes = trace.report(Kind::Spans).notes;
    assert!(
        notes
            .iter()
            .any(|it| it.starts_with("1 case left without a duration")),
        "{notes:?}"
    );
}

#[test]
fn markers_nest_by_thread_or_match_by_cookie() {
    let script = "0 0 switch 0 0 1; 0 1 switch 0 0 2; 1 0 @B|1|draw|all; 2 1 @B|1|load; 3 0 @S|1|fetch|7; 4 0 @hello
        5 0 @E|1; 9 1 @E; 10 1 @C|1|frames|3; 23 1 @F|1|fetch|7";
    let trace = Trace::new(&script.replace('@', "lttng_logger msg="));
    assert_eq!(
        spans(&trace),
        [
            "fetch | 20 ns: 1+0 in 20",
            "load | 7 ns: 1+0 in 7",
            "draw|all | 4 ns: 1+0 in 4"
        ]
    );
}

#[test]
fn spans_of_different_sources_do_not_end_each_other() {
    let script =
        "1 0 +1; 2 0 lttng_logger msg=B|1|frame; 3 0 -1; 4 0 +1; 9 0 lttng_logger msg=E; 10 0 -1";
    let spans = spans(&functions(script));
    let counts = spans.iter().map(|it| it.split_once(": ").unwrap().1);
    assert_eq!(Vec::from_iter(counts), ["2+0 in 8", "1+0 in 7"]);
}

#[test]
fn any_two_events_make_a_pair() {
    let trace = Trace::new(
        "0 0 switch 0 0 1; 0 1 switch 0 0 2; 1 0 ask id=7 kind=get; 2 0 ask id=8 kind=put; 11 1 answer id=7; 42 0 answer id=8",
    );
    let paired = |text: &str, key, label| {
        let request = Request {
            pairs: Pair::all(&trace.system, &[text.into()], key, label)?,
            ..Request::new(Kind::Spans)
        };
        Ok::<_, String>(rows(&trace.pass(|pass| request.run(pass)), 0).join("; "))
    };
    assert_eq!(
        paired("ask, answer", None, None).unwrap(),
        "ask to answer | 40 ns: 1+1 in 40"
    );
    assert_eq!(
        paired("ask,answer", Some("id"), Some("kind")).unwrap(),
        "put | 40 ns: 1+0 in 40; get | 10 ns: 1+0 in 10"
    );
    assert!(
        paired("ask,anwser", None, None)
            .unwrap_err()
            .ends_with("did you mean answer?")
    );
    assert_eq!(
        paired("ask,answer", Some("kind"), None).unwrap_err(),
        "--pair ask,answer: answer has no field kind"
    );
    assert!(
        paired("ask,ask", None, None)
            .unwrap_err()
            .ends_with("ask can be only one end of one pair")
    );
}

#[derive(Default)]
struct Changes(Vec<(TrackId, Change)>);

impl Sink for Changes {
    fn change(&mut self, track: TrackId, change: Change) {
        self.0.push((track, change));
    }
}

#[test]
fn each_depth_is_a_row_under_its_thread() {
    let trace = functions("10 0 +1; 20 0 +2; 25 0 -2; 30 0 +3; 40 0 -1; 50 0 switch 1 1 2");
    let (mut timeline, mut changes) = (trace.history().cast.timeline, Changes::default());
    trace.pass(|pass| add_lanes(pass, &mut timeline, &mut changes));
    let story = |&track: &TrackId| {
        let changes = changes
            .0
            .iter()
            .filter(|it| it.0 == track)
            .map(|(_, change)| {
                let label = timeline
                    .labels
                    .get(change.value as usize)
                    .map_or(String::new(), |it| format!("({it})"));
                format!(
                    ", {} {}{label}",
                    change.time,
                    change.state.map_or("end", |it| it.info().id)
                )
            });
        timeline.tracks[track as usize].label() + &String::from_iter(changes)
    };
    assert_eq!(
        Vec::from_iter(timeline.groups()[1].tracks.iter().map(story)),
        [
            "t1/1",
            "t1/1, spans at depth 0, 10 span(0x1), 40 no-span, 40 end",
            "t1/1, spans at depth 1, 20 span(0x2), 25 no-span, 30 span-unfinished(0x3), 40 no-span, 40 end",
            "t2/2"
        ]
    );
}
