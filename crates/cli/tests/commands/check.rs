use serde_json::Value;

use crate::support::{Trace, run, sample, tsdl};

#[test]
fn the_sample_is_sound() {
    let ran = run(&["check", sample()]);
    ran.says(0, "help: among them are counters-after.txt");
    assert!(ran.stdout.starts_with("No damage. Decoded 150,116 events"));
}

#[test]
fn damage_has_a_file_and_an_offset() {
    let trace = Trace::cut_ticks();
    let ran = trace.run("check", &["--format=json"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        (ran.status, &report["ok"], &report["events"]),
        (1, &false.into(), &2.into())
    );
    assert_eq!(report["rows"][0]["file"], trace.file("stream"));
    assert_eq!(report["rows"][0]["offset"], 32);
}

#[test]
fn a_mistake_in_the_metadata_has_a_line() {
    let metadata = tsdl(0, "event { name = e; fields := struct { nonesuch n; }; };");
    let ran = Trace::new(&metadata, &[]).run("check", &["--format=jsonl"]);
    assert!(ran.status > 0 && ran.stderr.contains("nonesuch"), "{ran:?}");
    let row: Value = serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap();
    assert_eq!(row["line"], metadata.lines().count());
}
