//! The limit on the runs that wait.

use sillage_model::Batch;
use sillage_model::pipeline::Batches;
use sillage_tracefs::Options;

use super::{MOST_RUNS, PerfOrder, Wanted};
use crate::attr::has;
use crate::file::PerfFile;
use crate::record::kind;

/// In the pipe form, with no rounds.
fn recording(times: impl Iterator<Item = u64>) -> Vec<u8> {
    let header = |kind: u32, size: u64| size << 48 | u64::from(kind);
    let mut words = vec![u64::from_le_bytes(*b"PERFILE2"), 16, header(kind::ATTR, 80)];
    // A software event in 64 bytes, and its id.
    words.extend([64 << 32 | 1, 0, 1, has::TID | has::TIME, 0, 0, 0, 0, 1]);
    words.extend(times.flat_map(|time| [header(kind::SAMPLE, 24), 1 << 32 | 1, time]));
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Of a recording with so many runs, from the time 10 on, and then a sample at `last`: that
/// sample's place, how many are late, and whether the limit is blamed.
fn ordered(runs: usize, last: u64) -> (Option<usize>, u64, bool) {
    let saved = tempfile::NamedTempFile::new().unwrap();
    let path = saved.path();
    std::fs::write(path, recording((10..10 + runs as u64).rev().chain([last]))).unwrap();
    let options = Options {
        jobs: 1,
        ..Options::default()
    };
    let Ok(file) = PerfFile::open(path, path, &options, &mut Vec::new()) else {
        panic!("the recording is refused");
    };
    let (wanted, mut batch, mut times) = (Wanted::default(), Batch::default(), Vec::new());
    let mut order = PerfOrder::new(&file, &wanted);
    while order.fill(&mut batch) {
        times.extend(batch.rows.iter().map(|row| row.time as u64));
    }
    let place = times.iter().position(|&time| time == last);
    (place, order.late(), order.is_disordered())
}

#[test]
fn too_many_runs_are_blamed_only_if_they_change_the_order() {
    assert_eq!(ordered(MOST_RUNS - 1, 5), (Some(0), 0, false));
    assert_eq!(ordered(MOST_RUNS, 1 << 30), (Some(MOST_RUNS), 0, false));
    assert_eq!(ordered(MOST_RUNS, 5), (Some(MOST_RUNS), 1, true));
}
