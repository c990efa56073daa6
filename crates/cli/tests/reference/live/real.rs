//! LTTng's own daemons.

use std::path::Path;

use libtest_mimic::{Failed, Trial};

use super::daemons::Daemons;
use crate::run;

pub fn trials() -> Vec<Trial> {
    let trial =
        |(name, per_pid)| Trial::test(format!("live::lttng::{name}"), move || follow(per_pid));
    [
        ("buffers_of_each_user", false),
        ("buffers_of_each_process", true),
    ]
    .map(trial)
    .into()
}

fn follow(per_pid_buffers: bool) -> Result<(), Failed> {
    let daemons = Daemons::start();
    let url = daemons.create("followed", per_pid_buffers);
    let print = |source: &str, more: &[&str]| {
        run::sillage(
            Path::new("."),
            &[&["print", source, "--format", "jsonl"], more].concat(),
        )
    };
    let viewer = print(&url, &["--hold", "10min"]);
    let viewer = std::thread::spawn(move || run::text(viewer));
    daemons.wait_for_viewer("followed");
    run::text(print(&url, &[]))?
        .stderr
        .find("another viewer is attached")
        .ok_or("a second viewer was not refused")?;
    daemons.tick("first", 40, false);
    daemons.tick("late", 40, true);
    let stored = daemons.destroy("followed");
    let live = viewer
        .join()
        .map_err(|_| "the viewer's thread failed")??
        .succeeded();
    super::expect_same(
        &live,
        &run::text(print(&stored.to_string_lossy(), &[]))?.succeeded(),
    );
    assert_eq!(super::rows(&live).len(), 120);
    Ok(())
}
