//! Whatever has happened to the cached index, the trace opens and shows the same.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sillage_index::{Index, Key, Options};
use sillage_server::Viewer;
use sillage_system::{Assumptions, System};
use sillage_timeline::{Timeline, Track, TrackKind};

use super::{Served, column, list, switches, view};
use crate::support::Trace;

/// Long enough for the first half of its index to be intervals.
fn ping_pong() -> Trace {
    switches(&[("ping", 1), ("pong", 2)].repeat(2000))
}

fn open(cache: &Path, arguments: &[&str]) -> Served {
    Served::start(&mut view(cache, arguments))
}

fn was_cached(served: &Served) -> bool {
    served.notes.contains("from the cache")
}

fn rows(served: &Served) -> Value {
    let rows = served.api("rows?tracks=0,1,2&begin=0&end=4000000&width=8192");
    assert!(list(&rows["rows"][0]["states"]).len() > 3990);
    rows
}

fn only_file(cache: &Path) -> PathBuf {
    let files: Vec<_> = fs::read_dir(cache).unwrap().map(Result::unwrap).collect();
    assert_eq!(files.len(), 1);
    files[0].path()
}

#[test]
fn the_second_opening_is_from_the_cache() {
    let (trace, cache) = (ping_pong(), tempfile::tempdir().unwrap());
    let first = open(cache.path(), &[trace.path()]);
    let second = open(cache.path(), &[trace.path()]);
    assert_eq!([&first, &second].map(was_cached), [false, true]);
    assert_eq!(first.api("timeline"), second.api("timeline"));
    assert!(rows(&first) == rows(&second));
    for flags in [
        &["--no-cache"][..],
        &["--kernel", "4.4"],
        &["--shift", "=1s"],
    ] {
        let served = open(cache.path(), &[&[trace.path()], flags].concat());
        assert!(!was_cached(&served), "{flags:?}");
    }
}

#[test]
fn a_changed_trace_is_indexed_again() {
    let cache = tempfile::tempdir().unwrap();
    let trace = switches(&[("old", 1), ("b", 2), ("old", 1)]);
    drop(open(cache.path(), &[trace.path()]));
    let other = switches(&[("newer", 1), ("b", 2), ("newer", 1)]);
    trace.write("stream", &fs::read(other.file("stream")).unwrap());
    let served = open(cache.path(), &[trace.path()]);
    let labels = column(&served.api("timeline")["tracks"], "label");
    assert!(!was_cached(&served) && list(&labels).contains(&"newer/1".into()));
    only_file(cache.path());
}

#[test]
fn damage_is_mended_at_opening_or_at_a_query() {
    let (trace, cache) = (ping_pong(), tempfile::tempdir().unwrap());
    let expected = rows(&open(cache.path(), &[trace.path()]));
    let file = only_file(cache.path());
    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 4] ^= 0xff;
    for (bytes, seems_whole) in [(&whole[..whole.len() / 2], false), (&flipped, true)] {
        fs::write(&file, bytes).unwrap();
        let served = open(cache.path(), &[trace.path()]);
        assert_eq!(was_cached(&served), seems_whole);
        assert!(rows(&served) == expected);
        assert!(fs::read(only_file(cache.path())).unwrap() == whole);
    }
}

#[test]
fn an_index_that_names_a_trace_which_the_recording_lacks_is_rebuilt() {
    let (trace, cache) = (ping_pong(), tempfile::tempdir().unwrap());
    let paths = [PathBuf::from(trace.path())];
    let key = Key::new(&paths, "");
    let options = || Options {
        jobs: 1,
        cache_dir: Some(cache.path().into()),
        cache_size: 1 << 30,
    };
    let of_a_second_trace = Timeline {
        events: 1,
        machine_traces: vec![1],
        tracks: vec![Track::new(TrackKind::Thread, 0, 7, String::new(), 0)],
        ..Timeline::default()
    };
    Index::from_feed(&key, &options(), |_| of_a_second_trace).unwrap();
    let index = || {
        let (recording, _spools) = sillage_open::open(&paths, &Default::default()).unwrap();
        let system = System::new(recording, &Assumptions::default()).unwrap();
        let viewer = Viewer::new(system, None, String::new(), key.clone(), options());
        let indexed = viewer.index(|_| {}).unwrap();
        (indexed.events, indexed.was_cached)
    };
    assert_eq!([index(), index()], [(3999, false), (3999, true)]);
}

#[test]
fn an_unwritable_cache_is_only_a_warning() {
    let (trace, folder) = (ping_pong(), tempfile::tempdir().unwrap());
    // Unlike a permission, this stops the superuser too.
    fs::write(folder.path().join("file"), "").unwrap();
    let served = open(&folder.path().join("file/cache"), &[trace.path()]);
    assert!(served.notes.contains("cannot be kept"), "{}", served.notes);
    let notices = served.api("timeline")["notices"].to_string();
    assert!(notices.contains("cannot be kept"), "{notices}");
    assert!(rows(&served) == rows(&Served::new(trace.path())));
}

#[test]
fn two_viewers_may_start_at_once_with_no_cache_folder_yet() {
    let (trace, folder) = (ping_pong(), tempfile::tempdir().unwrap());
    let cache = folder.path().join("not/yet");
    let [first, second] = std::thread::scope(|scope| {
        let starting = [(); 2].map(|()| scope.spawn(|| open(&cache, &[trace.path()])));
        starting.map(|thread| thread.join().unwrap())
    });
    assert!(rows(&first) == rows(&second));
    only_file(&cache);
    assert!(was_cached(&open(&cache, &[trace.path()])));
}

#[cfg(unix)]
#[test]
fn an_index_of_what_opened_in_part_is_not_taken_for_the_whole() {
    let (trace, folder) = (ping_pong(), tempfile::tempdir().unwrap());
    let (cache, text) = (folder.path().join("cache"), folder.path().join("text"));
    fs::write(&text, " t-1 [000] ..... 1.000000: mine: round=1\n").unwrap();
    let paths = [trace.path(), text.to_str().unwrap()];
    let events = |served: Served| served.api("timeline")["events"].clone();
    // Text needs a temporary file.
    let mut command = view(&cache, &paths);
    command.env("TMPDIR", folder.path().join("nonesuch"));
    assert_eq!(events(Served::start(&mut command)), 3999);
    assert_eq!(events(open(&cache, &paths)), 4000);
    only_file(&cache);
}
