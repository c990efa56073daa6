//! What has gone wrong in other tools for instruction traces.

use sillage_flow::{Fault, Options, Reader, What};
use sillage_synth::{Copied, Form, Program, Random, Recording, Settings, Thread};

use crate::frames::Frames;
use crate::support::{FIRST, Folder, Traced, assert_true};

#[test]
fn the_record_that_describes_the_trace_may_have_any_length() {
    let random = Random::new(7, 1000);
    let traced = Traced::of(random.program.clone(), &Settings::default(), |cpu, _| {
        cpu.run(&random.path)
    });
    // From the first perf with Intel PT to some that are yet to come.
    for words in (10..=20).chain([100]) {
        let form = Form {
            info_words: Some(words),
            ..Form::default()
        };
        assert_true(
            &traced.folder.open_as(&traced.recording, &form),
            &traced.recording,
            &[],
        );
    }
}

#[test]
fn a_loop_that_longjmps_out_of_three_frames_gets_no_deeper() {
    let code = "main: call setjmp; .again: jcc .end; call a; .end: syscall
                a: call b; ret; b: call c; ret; c: jmp*; setjmp: ret";
    let traced = Traced::new(code, &format!("main R {} T X", "N .again ".repeat(500)));
    assert_eq!(
        traced.tree(),
        [
            "main 0 1003 2504",
            "main/a 500 500 1500",
            "main/a/b 500 500 1000",
            "main/a/b/c 500 500 500",
            "main/setjmp 1 1 1"
        ]
    );
}

const WORKER: Thread = Thread {
    pid: FIRST.pid,
    tid: 101,
};
const WAITING: &str = "main: call a; call b; syscall; a: call wait; ret; b: call wait; ret
                       wait: jmp*; .sleep: syscall; .woken: jmp*; .out: ret";

fn of_two_threads(cpus: usize) -> (Folder, Recording, Program) {
    let (folder, mut recording) = (
        Folder::new(),
        Recording::per_cpu(&Settings::default(), cpus),
    );
    let program = Program::assemble(WAITING);
    folder.exec(&mut recording, FIRST, "code", &program);
    recording.fork(FIRST, WORKER);
    (folder, recording, program)
}

#[test]
fn a_gap_in_one_thread_invents_no_recursion_and_leaves_the_others_stack() {
    let (folder, mut recording, program) = of_two_threads(1);
    let path = program.path("main .sleep N .out R R .sleep N .out R R X");
    recording.run(0, WORKER, &path[..4]);
    recording.turn(0, FIRST, |cpu| {
        cpu.run(&path[..3]);
        cpu.overflow(&path[3..8]);
        cpu.run(&path[8..]);
    });
    recording.run(0, WORKER, &path[4..7]);
    let frames = Frames::of(&folder.open(&recording), &program);
    assert_eq!(
        frames.stacks(FIRST.tid),
        "main main/a main/a/wait b b/wait b main"
    );
    assert_eq!(frames.calls[..2], ["wait call gap 1", "a call gap 2"]);
    assert_eq!(frames.stacks(WORKER.tid), "main main/a main/a/wait main/a");
}

#[test]
fn a_thread_that_ran_during_another_cpus_gap_keeps_no_stale_callers() {
    let (folder, mut recording, program) = of_two_threads(2);
    // It sleeps in `a`, goes on unseen, and wakes at the same address in `b`.
    let path = program.path("main .sleep N .out R R .sleep N .out R R X");
    recording.run(1, WORKER, &path[..4]);
    recording.run(0, FIRST, &path[..4]);
    let kept = recording.cpus[1].packets.bytes.len();
    recording.run(1, FIRST, &path[4..11]);
    recording.cpus[1].packets.bytes.truncate(kept);
    recording.truncate(1, FIRST);
    recording.run(0, FIRST, &path[11..]);
    recording.run(1, WORKER, &path[4..7]);
    let frames = Frames::of(&folder.open(&recording), &program);
    assert_eq!(
        frames.stacks(FIRST.tid),
        "main main/a main/a/wait wait b main"
    );
}

#[test]
fn a_thread_that_ran_before_another_cpus_snapshot_keeps_no_stale_callers() {
    let (folder, mut recording, program) = of_two_threads(2);
    let path = program.path("main .sleep N .out R R .sleep N .out R R X");
    recording.run(0, FIRST, &path[..4]);
    recording.run(1, FIRST, &path[4..11]);
    recording.cpus[1].packets.bytes.clear();
    recording.cpus[1].restart_packets();
    recording.run(1, WORKER, &path[..4]);
    recording.run(0, FIRST, &path[11..]);
    let length = recording
        .cpus
        .iter()
        .map(|cpu| cpu.packets.bytes.len())
        .max()
        .unwrap();
    recording
        .cpus
        .iter_mut()
        .for_each(|cpu| cpu.packets.bytes.resize(length, 0));
    let form = Form {
        copied: Copied::Snapshots(std::iter::once(0..length).collect()),
        ..Form::default()
    };
    let frames = Frames::of(&folder.open_as(&recording, &form), &program);
    assert_eq!(
        frames.stacks(FIRST.tid),
        "main main/a main/a/wait wait b main"
    );
}

#[test]
fn a_thread_whose_turn_began_during_an_overflow_keeps_no_stale_callers() {
    let (folder, mut recording, program) = of_two_threads(1);
    let path = program.path("main .sleep N .out R R .sleep N .out R R X");
    recording.run(0, FIRST, &path[..4]);
    recording.turn(0, WORKER, |cpu| {
        cpu.run(&path[..4]);
        cpu.packets.ovf();
    });
    recording.run(0, FIRST, &path[11..]);
    let frames = Frames::of(&folder.open(&recording), &program);
    assert_eq!(
        frames.stacks(FIRST.tid),
        "main main/a main/a/wait wait b main"
    );
}

#[test]
fn one_overflow_is_one_gap_with_its_place_its_cause_and_a_remedy() {
    let traced = Traced::of(
        Program::assemble("main: jmp*"),
        &Settings::default(),
        |cpu, program| {
            let path = program.path(&"main ".repeat(10));
            cpu.run(&path[..3]);
            cpu.overflow(&path[3..6]);
            cpu.run(&path[6..]);
        },
    );
    assert_true(&traced.flow, &traced.recording, &[Fault::Overflow]);
    let mut marks =
        Reader::new(&traced.flow, Options::default(), 1).flat_map(|it| it.marks().to_vec());
    let Some(What::Gap(gap)) = marks
        .find(|it| matches!(it.what, What::Gap(_)))
        .map(|it| it.what)
    else {
        panic!()
    };
    let file = traced.recording.perf_data(&Form::default());
    assert_eq!(file[gap.offset as usize..][..2], [0x02, 0xf3]);
    let said = format!("{:?}", traced.flow.count(1)[0].faults.notices(&traced.flow));
    assert!(
        said.contains("dropped packets") && said.contains("timing packets"),
        "{said}"
    );
}
