//! A trace opens whatever has become of the cache.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Barrier;
use std::time::{Duration, SystemTime};

use sillage_timeline::{Change, State};
use tempfile::TempDir;

use super::{change, feed};
use crate::{Error, Index, Key, Options, Row};

struct Setup {
    root: TempDir,
    options: Options,
    tracks: Vec<Vec<Change>>,
}

const LIFE: i64 = 2100 * 16;

impl Setup {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir_all(root.path().join("trace/kernel")).unwrap();
        fs::write(root.path().join("trace/kernel/stream"), "events").unwrap();
        let options = Options {
            jobs: 1,
            cache_dir: Some(root.path().join("cache")),
            cache_size: 1 << 30,
        };
        let track = |step| {
            let times = (0..LIFE).step_by(step);
            let changes = times.map(|time| change(time, Some(State::ALL[time as usize % 3])));
            changes.chain([change(LIFE, None)]).collect()
        };
        Self {
            root,
            options,
            tracks: vec![track(16), track(10_000)],
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn key(&self, options: &str) -> Key {
        Key::new(&[self.path("trace")], options)
    }

    /// Also tells whether it was built.
    fn open(&self, key: &Key) -> (Index, bool) {
        let mut was_built = false;
        let index = Index::from_feed(key, &self.options, |writer| {
            was_built = true;
            feed(writer, &self.tracks, 1000)
        });
        (index.unwrap(), was_built)
    }

    fn builds(&self, options: &str) -> bool {
        self.open(&self.key(options)).1
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("cache")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

/// Rows that need every table, block and tile between them.
fn everything(index: &Index) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    for track in 0..2 {
        rows.push(index.row(track, 0, LIFE, 8192)?);
        for level in 15..63 {
            rows.push(index.row(track, 0, 1 << level, 1)?);
        }
        for (begin, width) in [(0, 2), (0, 1)] {
            rows.push(index.row(track, begin, i64::MAX, width)?);
        }
        for level in 1..9 {
            rows.push(index.row(track, 0, LIFE, 1 << level)?);
        }
    }
    Ok(rows)
}

fn set_age(path: &PathBuf, seconds: u64) {
    let file = File::options().write(true).open(path).unwrap();
    let then = SystemTime::now() - Duration::from_secs(seconds);
    file.set_modified(then).unwrap();
}

#[test]
fn the_second_opening_loads_the_same_index() {
    let setup = Setup::new();
    let (built, was_built) = setup.open(&setup.key(""));
    let (loaded, was_rebuilt) = setup.open(&Key::new(&[setup.path("trace/kernel/..")], ""));
    assert_eq!((was_built, was_rebuilt), (true, false));
    assert_eq!((built.notice(), loaded.notice()), (None, None));
    assert_eq!(built.timeline(), loaded.timeline());
    assert_eq!(everything(&built).unwrap(), everything(&loaded).unwrap());
    assert!(loaded.occurs(State::User) && !loaded.occurs(State::Zombie));
    assert!(setup.builds("--shift 1s"));
    assert!(!setup.builds(""));
}

#[test]
fn any_change_of_the_files_replaces_the_index() {
    let setup = Setup::new();
    let [stream, other] = ["trace/kernel/stream", "trace/other"].map(|name| setup.path(name));
    let changes: [&dyn Fn(); 5] = [
        &|| fs::write(&stream, "more events").unwrap(),
        &|| set_age(&stream, 60),
        &|| fs::write(&other, "").unwrap(),
        &|| fs::rename(&other, setup.path("trace/renamed")).unwrap(),
        &|| fs::remove_file(&stream).unwrap(),
    ];
    assert!(setup.builds(""));
    for change in changes {
        change();
        assert_eq!([setup.builds(""), setup.builds("")], [true, false]);
        assert_eq!(setup.files().len(), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_file_swapped_for_one_of_the_same_size_and_time_is_noticed() {
    let setup = Setup::new();
    let [stream, other] = ["trace/kernel/stream", "other"].map(|name| setup.path(name));
    assert!(setup.builds(""));
    fs::write(&other, "EVENTS").unwrap();
    let time = stream.metadata().unwrap().modified().unwrap();
    File::open(&other).unwrap().set_modified(time).unwrap();
    fs::rename(other, stream).unwrap();
    assert!(setup.builds(""));
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_round_and_round() {
    use std::os::unix::fs::symlink;
    let setup = Setup::new();
    fs::write(setup.path("outside"), "1").unwrap();
    for (target, link) in [("trace", "loop"), ("outside", "link"), ("gone", "broken")] {
        symlink(setup.path(target), setup.path("trace").join(link)).unwrap();
    }
    assert_eq!([setup.builds(""), setup.builds("")], [true, false]);
    fs::write(setup.path("outside"), "12").unwrap();
    assert!(setup.builds(""));
}

#[test]
fn a_cache_inside_the_trace_does_not_make_it_stale() {
    let mut setup = Setup::new();
    setup.options.cache_dir = Some(setup.path("trace"));
    assert_eq!([setup.builds(""), setup.builds("")], [true, false]);
}

#[test]
fn what_is_not_a_file_or_a_folder_is_never_cached() {
    let setup = Setup::new();
    let mut paths = vec![PathBuf::from("-"), setup.path("missing")];
    #[cfg(unix)]
    {
        std::os::unix::net::UnixListener::bind(setup.path("socket")).unwrap();
        paths.push(setup.path("socket"));
    }
    for path in paths {
        let (index, _) = setup.open(&Key::new(&[setup.path("trace"), path], ""));
        assert_eq!((index.notice(), setup.files().len()), (None, 0));
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_the_cache() {
    use std::os::unix::fs::MetadataExt;
    let setup = Setup::new();
    setup.builds("");
    for path in [&setup.path("cache"), &setup.files()[0]] {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0);
    }
}

#[test]
fn damage_anywhere_is_found_and_leads_to_a_rebuild() {
    let setup = Setup::new();
    let key = setup.key("");
    let expected = everything(&setup.open(&key).0).unwrap();
    let path = &setup.files()[0];
    let sound = fs::read(path).unwrap();
    let places = || {
        (0..sound.len())
            .step_by(151)
            .chain(sound.len() - 30..sound.len())
    };
    let flipped = places().map(|place| {
        let mut bytes = sound.clone();
        bytes[place] ^= 1 << (place % 8);
        bytes
    });
    let cut = places().step_by(8).map(|place| sound[..place].to_vec());
    let mut found_by_queries = 0;
    for bytes in flipped.chain(cut) {
        fs::write(path, bytes).unwrap();
        let (index, was_built) = setup.open(&key);
        if !was_built {
            assert!(matches!(everything(&index), Err(Error::Damaged(_))));
            assert!(!path.exists());
            assert!(setup.open(&key).1);
            found_by_queries += 1;
        }
        assert!(fs::read(path).unwrap() == sound);
    }
    assert!(found_by_queries > 20);
    assert_eq!(everything(&setup.open(&key).0).unwrap(), expected);
}

#[test]
fn a_file_that_is_cut_while_open_is_damaged_and_its_successor_is_spared() {
    let setup = Setup::new();
    let key = setup.key("");
    let (old, _) = setup.open(&key);
    File::create(&setup.files()[0]).unwrap();
    assert!(matches!(old.totals(0, 0, 50), Err(Error::Damaged(_))));
    assert!(setup.open(&key).1);
    assert!(matches!(old.overview(10), Err(Error::Damaged(_))));
    assert!(!setup.open(&key).1);
}

#[test]
fn a_damaged_file_that_stays_is_not_loaded_again() {
    let setup = Setup::new();
    let key = setup.key("");
    let (index, _) = setup.open(&key);
    let path = &setup.files()[0];
    let mut bytes = fs::read(path).unwrap();
    // The short track ends first, so its block is the first part.
    bytes[0] ^= 1;
    fs::write(path, &bytes).unwrap();
    assert!(matches!(index.interval(1, 0), Err(Error::Damaged(_))));
    fs::write(path, &bytes).unwrap();
    assert!(setup.open(&key).0.interval(1, 0).unwrap().is_some());
}

#[test]
fn a_cache_that_cannot_be_written_gives_a_notice() {
    let setup = Setup::new();
    fs::write(setup.path("cache"), "a file where the folder should be").unwrap();
    let (index, _) = setup.open(&setup.key(""));
    assert!(index.notice().unwrap().contains("cannot be kept in"));
    assert!(
        index
            .notice()
            .unwrap()
            .contains("cache is a file, and a folder is needed there")
    );
    assert!(everything(&index).is_ok());
}

#[test]
fn an_index_above_the_limit_works_and_leaves_no_file() {
    let mut setup = Setup::new();
    for (limit, has_notice) in [(0, false), (100, true)] {
        setup.options.cache_size = limit;
        let (index, _) = setup.open(&setup.key(""));
        assert_eq!(index.notice().is_some(), has_notice);
        assert!(setup.files().is_empty());
        assert!(everything(&index).is_ok());
    }
}

#[test]
fn the_least_recently_used_index_goes_first() {
    let mut setup = Setup::new();
    setup.builds("a");
    let a = setup.files().remove(0);
    setup.options.cache_size = 2 * a.metadata().unwrap().len();
    setup.builds("b");
    for path in setup.files() {
        set_age(&path, if path == a { 200 } else { 100 });
    }
    assert_eq!([setup.builds("a"), setup.builds("c")], [false, true]);
    assert_eq!(setup.files().len(), 2);
    assert_eq!(
        ["a", "c", "b"].map(|it| setup.builds(it)),
        [false, false, true]
    );
}

#[test]
fn leftovers_go_but_running_builds_and_other_files_stay() {
    let setup = Setup::new();
    setup.builds("");
    let files = [
        ("a.sillage-partial", 3600),
        ("b.sillage-partial", 5),
        ("notes.txt", 3600),
    ];
    let paths = files.map(|(name, age)| {
        let path = setup.path("cache").join(name);
        fs::write(&path, "bytes").unwrap();
        set_age(&path, age);
        path
    });
    setup.builds("");
    assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
}

#[test]
fn two_builds_at_once_leave_one_complete_file() {
    let setup = Setup::new();
    let both_are_building = Barrier::new(2);
    let build = || {
        Index::from_feed(&setup.key(""), &setup.options, |writer| {
            let timeline = feed(writer, &setup.tracks, 1000);
            both_are_building.wait();
            timeline
        })
    };
    let indexes = std::thread::scope(|scope| {
        [scope.spawn(build), scope.spawn(build)].map(|it| it.join().unwrap().unwrap())
    });
    let (loaded, was_built) = setup.open(&setup.key(""));
    assert_eq!((was_built, setup.files().len()), (false, 1));
    for index in indexes {
        assert_eq!(everything(&index).unwrap(), everything(&loaded).unwrap());
    }
}
