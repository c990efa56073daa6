//! Puts several traces on one time axis.

use std::path::{Path, PathBuf};

use sillage_ctf::Folder;
use sillage_model::{Notice, Origin, Recording, Severity};

pub fn shift(folders: &mut [Folder], shifts: &[(PathBuf, i128)]) -> Result<(), Box<Notice>> {
    for (path, nanoseconds) in shifts {
        let real = path.canonicalize().ok();
        let is_named = |folder: &Folder| {
            let is_below = |real: &PathBuf| {
                folder
                    .location
                    .path
                    .canonicalize()
                    .is_ok_and(|own| own.starts_with(real))
            };
            folder.location.shown.starts_with(path)
                || folder.location.shown.ends_with(path)
                || Path::new(&folder.relative).starts_with(path)
                || real.as_ref().is_some_and(is_below)
        };
        // Failing a whole path, one from the middle will do: `ust` for `run/ust/uid/0/64-bit`.
        let is_part = |folder: &Folder| {
            folder
                .location
                .shown
                .ancestors()
                .any(|above| above.ends_with(path))
        };
        let is_exact = folders.iter().any(is_named);
        let shifted = folders
            .iter_mut()
            .filter(|folder| {
                if is_exact {
                    is_named(folder)
                } else {
                    is_part(folder)
                }
            })
            .map(|folder| folder.shift_ns += nanoseconds)
            .count();
        if shifted == 0 {
            let known: Vec<_> = folders
                .iter()
                .map(|folder| folder.location.shown.display().to_string())
                .collect();
            let notice = Notice::new(
                Severity::Error,
                "no-trace",
                path,
                "cannot shift this: it is none of the traces",
            );
            return Err(Box::new(
                notice.with_help(format!("the traces are {}", known.join(", "))),
            ));
        }
    }
    Ok(())
}

/// A warning for each trace whose times cannot be compared with those of the first.
pub fn unrelated(recording: &Recording) -> Vec<Notice> {
    let mut origins = vec![None; recording.traces.len()];
    for stream in &recording.streams {
        let origin = stream.clock.as_ref().map(|clock| &clock.origin);
        origins[stream.trace] = origins[stream.trace].max(Some(origin));
    }
    let mut traces = recording
        .traces
        .iter()
        .zip(origins)
        .filter_map(|(trace, origin)| Some((trace, origin?)));
    let Some((first, first_origin)) = traces.next() else {
        return Vec::new();
    };
    let is_related =
        |origin| origin == first_origin && !matches!(origin, None | Some(&Origin::Unknown));
    let warning = |(trace, _): (&sillage_model::Trace, _)| {
        let message = format!(
            "nothing relates this trace's clock to that of {}, so the order of their events may mean nothing",
            first.paths[0].display()
        );
        Notice::new(
            Severity::Warning,
            "unrelated-clocks",
            &trace.paths[0],
            message,
        )
        .with_help("if you know the difference, give it with --shift TRACE=DURATION")
    };
    traces
        .filter(|&(_, origin)| !is_related(origin))
        .map(warning)
        .collect()
}
