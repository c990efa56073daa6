//! Threads, times and losses in a perf.data.

use sillage_flow::{Fault, Options, Reader};
use sillage_synth::arm::Settings;
use sillage_synth::{Copied, Form, Isa, Program, Recording, Unit};

use crate::support::{FIRST, Folder, SECOND, walk};

/// Two programs at one address take turns on two CPUs.
fn two_programs(settings: &Settings) -> (Folder, Recording<Settings>) {
    let (folder, mut recording) = (Folder::new(), Recording::per_cpu(settings, 2));
    let programs = ["main: nop; jcc main", "main: nop; nop; nop; jcc main"]
        .map(|it| Program::assemble_for(Isa::A64, it));
    folder.exec(&mut recording, FIRST, "first", &programs[0]);
    folder.exec(&mut recording, SECOND, "second", &programs[1]);
    for (cpu, which) in [(0, 0), (1, 1), (1, 0), (0, 1), (0, 0)] {
        recording.run(
            cpu,
            [FIRST, SECOND][which],
            &programs[which].path("main T T T"),
        );
    }
    (folder, recording)
}

#[test]
fn threads_are_told_apart_in_every_form_of_recording() {
    for (version, is_ete, has_context_ids, is_pipe) in [
        (0, false, true, false),
        (1, true, true, true),
        (2, false, true, false),
        (2, true, false, false),
    ] {
        let settings = Settings {
            version,
            is_ete,
            has_context_ids,
            ..Settings::default()
        };
        let (folder, recording) = two_programs(&settings);
        let flow = folder.open_as(
            &recording,
            &Form {
                is_pipe,
                ..Form::default()
            },
        );
        let found = walk(&flow, 2).into_iter().map(|it| it.instructions);
        assert!(
            found.eq(recording.cpus.iter().map(|it| it.truth.clone())),
            "{settings:?}"
        );
        let ids = flow.buffers.iter().map(|it| it.source.as_ref().unwrap().id);
        assert!(ids.eq([0, 1].map(|cpu| settings.trace_id(cpu))));
        assert_eq!(flow.timebase.is_some(), version == 2);

        let mut turns = Vec::from_iter(
            Reader::new(&flow, Options::default(), 1)
                .filter(|piece| piece.runs().next().is_some())
                .map(|piece| (piece.buffer(), piece.task().unwrap().tid)),
        );
        turns.dedup();
        assert_eq!(turns, [(0, 100), (1, 200), (1, 100), (0, 200), (0, 100)]);
    }
}

#[test]
fn trace_that_the_file_lacks_is_a_gap_and_a_warning() {
    let settings = Settings::default();
    let program = Program::assemble_for(Isa::A64, "main: nop; jcc main");
    let (folder, mut recording) = (Folder::new(), Recording::per_thread(&settings, &[FIRST]));
    folder.exec(&mut recording, FIRST, "code", &program);
    let ends = [0; 3].map(|_| {
        recording.run(0, FIRST, &program.path("main T T"));
        recording.cpus[0].bytes().len()
    });
    let copied = Copied::Snapshots(vec![0..ends[0], ends[1]..ends[2]]);
    let mut bytes = recording.perf_data(&Form {
        copied,
        ..Form::default()
    });
    let flow = folder.open_bytes(&bytes).unwrap().flow;
    assert_eq!(walk(&flow, 1)[0].gaps, [Fault::Unrecorded]);

    // The same chunks, in a recording that was not of snapshots.
    let counts = (8u64 << 32 | 1).to_le_bytes();
    let flag = bytes.windows(8).position(|it| it == counts).unwrap() + 8;
    bytes[flag] = 0;
    let opened = folder.open_bytes(&bytes).unwrap();
    let walked = walk(&opened.flow, 1).remove(0);
    assert_eq!(walked.gaps, [Fault::DataLost]);
    assert_eq!(
        walked.instructions.len() * 3,
        recording.cpus[0].truth.len() * 2
    );
    assert_eq!(
        Vec::from_iter(opened.notices.iter().map(|it| it.code)),
        ["aux-missing"]
    );
}
