//! Live sources against the same traces as files, against scripted relays, and against LTTng itself.

mod daemons;
mod folders;
mod pieces;
mod real;
mod scripted;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::run::Ran;

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let groups = [
        pieces::trials()?,
        folders::trials()?,
        scripted::trials()?,
        real::trials(),
    ];
    Ok(groups.into_iter().flatten().collect())
}

fn rows(ran: &Ran<String>) -> Vec<Value> {
    ran.stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The same events in the same order. Who ran before a CPU's first switch is known from a file
/// only, by looking ahead.
#[track_caller]
fn expect_same(live: &Ran<String>, stored: &Ran<String>) {
    let (followed, read) = (rows(live), rows(stored));
    for (place, (mut row, expected)) in followed.iter().cloned().zip(&read).enumerate() {
        for key in ["tid", "thread"] {
            if row[key].is_null() || row[key] == row["context"]["saved_comm"] {
                row[key] = expected[key].clone();
            }
        }
        assert_eq!(&row, expected, "event {place}: {}", live.stderr);
    }
    assert_eq!(followed.len(), read.len(), "{}", live.stderr);
    let losses = |ran: &Ran<String>| {
        let lines = ran
            .stderr
            .lines()
            .filter_map(|line| Some(line.split_once("the tracer ")?.1.to_owned()));
        let mut losses = Vec::from_iter(lines);
        losses.sort();
        losses
    };
    assert_eq!(losses(live), losses(stored));
}
