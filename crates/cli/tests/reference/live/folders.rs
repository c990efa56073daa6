//! Folders that grow, and the flight recorder, on LTTng's recordings.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libtest_mimic::{Failed, Trial};

use crate::{run, set};

const FOLLOW: [&str; 5] = ["--follow", "--hold", "10min", "--idle", "3s"];

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (linux, mut trials) = (set::folder("linux")?, Vec::new());
    for name in [
        "lttng-kernel-workload",
        "lttng-ust-workload",
        "lttng-discarded",
        "lttng-rotated",
        "lttng-split",
        "lttng-live",
        "lttng-snapshot",
    ] {
        let folder = linux.join(name);
        trials.push(Trial::test(format!("live::folders::{name}"), move || {
            grow(&folder)
        }));
    }
    trials.push(Trial::test(
        "live::recorder::the_worst_wake_up_is_caught",
        move || catch(&linux),
    ));
    Ok(trials)
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .flat_map(|it| files_below(&it.path()))
            .collect(),
        Err(_) => vec![path.into()],
    }
}

/// Each file is written in three pieces, and its folder is renamed between the last two.
fn grow(stored: &Path) -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let (root, mut files) = (scratch.path().join("current"), Vec::new());
    let is_of_trace = |it: &PathBuf| it.with_file_name("metadata").exists();
    for path in files_below(stored).into_iter().filter(is_of_trace) {
        let copy = root.join(path.strip_prefix(stored)?);
        fs::create_dir_all(copy.parent().ok_or("no folder")?)?;
        // A tracer ends a file of a stream before it begins the next, so those here come whole.
        let name = path.to_string_lossy();
        let is_one_of_many =
            name.contains("archives") || name.contains("split") || name.contains("snapshot");
        let bytes = fs::read(&path)?;
        let mut file = File::create(copy)?;
        let first = if is_one_of_many {
            bytes.len()
        } else {
            bytes.len() / 3
        };
        file.write_all(&bytes[..first])?;
        files.push((file, bytes[first..].to_vec()));
    }
    let archived = scratch.path().join("archived");
    let writer = std::thread::spawn(move || {
        for half in 0..2 {
            std::thread::sleep(Duration::from_millis(150));
            for (file, rest) in &mut files {
                file.write_all(&rest[half * rest.len() / 2..(half + 1) * rest.len() / 2])?;
            }
            if half == 0 {
                fs::rename(&root, &archived)?;
            }
        }
        std::io::Result::Ok(())
    });
    let print = ["print", ".", "--raw", "--format", "jsonl"];
    let live = run::text(run::sillage(
        scratch.path(),
        &[&print[..], &FOLLOW].concat(),
    ))?
    .succeeded();
    writer.join().map_err(|_| "the writer failed")??;
    super::expect_same(&live, &run::text(run::sillage(stored, &print))?);
    Ok(())
}

fn catch(linux: &Path) -> Result<(), Failed> {
    let (scratch, trace) = (tempfile::tempdir()?, "lttng-kernel-workload");
    let worst = |path: &str| -> Result<u64, Failed> {
        let report = run::json(linux, &["report", "latency", path])?;
        let wake_ups = report["rows"]
            .as_array()
            .ok_or("no rows")?
            .iter()
            .filter(|it| it["kind"] == "wakeup");
        Ok(wake_ups
            .filter_map(|it| it["max_ns"].as_u64())
            .max()
            .ok_or("no wake-ups")?)
    };
    let (longest, out) = (
        worst(trace)?,
        scratch.path().join("stall").display().to_string(),
    );
    let capture = |limit: u64| {
        let (condition, keep) = (format!("latency > {limit}ns"), format!("{}ns", 2 * longest));
        let words = [
            "capture",
            trace,
            "-o",
            &out,
            "--force",
            "--keep",
            &keep,
            "--stop-when",
            &condition,
        ];
        run::text(run::sillage(linux, &[&words[..], &FOLLOW[1..]].concat()))
            .map(run::Ran::succeeded)
    };
    assert!(
        capture(longest - 1)?
            .stderr
            .contains("waited for a CPU after its wake-up")
    );
    assert_eq!(worst(&out)?, longest);
    let events = |path: &str| run::json(linux, &["info", path]).map(|it| it["events"].as_u64());
    assert!(events(&out)? < events(trace)?);
    assert!(capture(longest)?.stderr.contains("no condition was met"));
    Ok(())
}
