//! Puts a file in the cache of indexes, and asks it what the viewer would. `view` itself never ends.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use sillage_index::{Error, Index, Key, Options, Writer};
use sillage_timeline::{Timeline, TrackId};

pub const FILE: &str = "index";

const CACHE: &str = "cache";
const TRACKS_ASKED: usize = 8;

/// Where the cache looks for the index.
static SLOT: LazyLock<PathBuf> = LazyLock::new(|| build(|_| Timeline::default()));

fn open(feed: impl FnOnce(&mut Writer) -> Timeline) -> Index {
    let options = Options {
        jobs: 1,
        cache_dir: Some(CACHE.into()),
        cache_size: u64::MAX,
    };
    Index::from_feed(&Key::new(&["kernel"], ""), &options, feed).expect("room for an index")
}

/// Makes a new index, and gives its file.
pub fn build(feed: impl FnOnce(&mut Writer) -> Timeline) -> PathBuf {
    _ = fs::remove_dir_all(CACHE);
    open(feed);
    let mut files = fs::read_dir(CACHE).expect("a cache").flatten();
    files.next().expect("an index").path()
}

pub fn run(_: Vec<String>) -> u8 {
    crate::copy(FILE, SLOT.as_path());
    let Err(error) = ask_all(&open(|_| Timeline::default())) else {
        return 0;
    };
    let leads_to_rebuild = matches!(error, Error::Damaged(_)) && !SLOT.exists();
    assert!(leads_to_rebuild, "{error}");
    1
}

fn ask_all(index: &Index) -> Result<(), Error> {
    let timeline = index.timeline();
    let duration = timeline.end.saturating_sub(timeline.begin);
    let tracks = timeline.groups().into_iter().flat_map(|group| group.tracks);
    for track in tracks.take(TRACKS_ASKED) {
        for (begin, end) in [
            (i64::MIN, i64::MAX),
            (0, duration),
            (duration / 3, duration / 2),
        ] {
            ask_range(index, track, begin, end)?;
        }
        for number in [0, 256, u64::MAX] {
            index.interval(track, number)?;
        }
    }
    index.overview(300).map(drop)
}

fn ask_range(index: &Index, track: TrackId, begin: i64, end: i64) -> Result<(), Error> {
    for width in [1, 300, 8192] {
        index.row(track, begin, end, width)?;
    }
    for slack in [0, 1000, i64::MAX] {
        index.interval_at(track, begin, slack)?;
    }
    index.totals(track, begin, end).map(drop)
}
