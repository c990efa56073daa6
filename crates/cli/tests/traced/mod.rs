//! A program whose counts are known, compiled on this machine and run into a synthesized trace.

use std::fs;
use std::path::Path;
use std::process::Command;

use sillage_synth::{Form, Hardware, Recording, Settings, Stepped, Thread, stepper};
use tempfile::TempDir;

const WORK: &str = include_str!("work.c");

/// A folder with the sources, the `program` that the script makes of them, and its `perf.data`.
pub fn build(script: &str) -> TempDir {
    let step = |program: &Path| stepper::step(program, &["traced"]);
    record(script, include_str!("main.c"), step, &Settings::default())
}

/// The same for AArch64, with CoreSight. The program has no C library.
#[allow(
    dead_code,
    reason = "only one of the two test programs has the cross compiler"
)]
pub fn build_for_arm(script: &str) -> TempDir {
    use sillage_synth::arm::{self, emulator};
    let main = format!(
        "{}int work(int);\nint main(void) {{ return work(40) == 0; }}",
        emulator::START
    );
    record(script, &main, emulator::step, &arm::Settings::default())
}

fn record(
    script: &str,
    main: &str,
    step: fn(&Path) -> Stepped,
    settings: &impl Hardware,
) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("work.c"), WORK).unwrap();
    fs::write(folder.path().join("main.c"), main).unwrap();
    shell(folder.path(), script);
    let stepped = step(&folder.path().join("program"));
    let thread = Thread::main(7);
    let mut recording = Recording::per_thread(settings, &[thread]);
    recording.exec(thread, "program");
    (stepped.mappings.iter()).for_each(|mapping| recording.map(thread, mapping));
    // Interrupts come anywhere, and must change no count.
    (stepped.path.chunks(301)).for_each(|turn| recording.run(0, thread, turn));
    let trace = recording.perf_data(&Form::default());
    fs::write(folder.path().join("perf.data"), trace).unwrap();
    folder
}

/// Returns the standard output, and then the standard error.
#[track_caller]
pub fn shell(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    let ran = command.args(["-ec", script]).current_dir(folder).output();
    let ran = ran.unwrap();
    let text = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success(), "{script}: {text}");
    text
}

/// The numbers of the lines of `work.c` that state a count, each with that.
pub fn stated_counts() -> Vec<(u32, u64)> {
    let stated =
        |(number, line): (u32, &str)| Some((number, line.split_once("// ")?.1.parse().unwrap()));
    (1..).zip(WORK.lines()).filter_map(stated).collect()
}
