//! Linux's entries against the two listings of Linux 6.1: LTTng's metadata, and tracefs's formats.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use libtest_mimic::{Failed, Trial};
use sillage_catalog::reference;
use sillage_catalog::{EventEntry, FieldEntry};
use sillage_model::Scope;

use crate::{run, set};

const LTTNG: &str = "kernel-facts/lttng-metadata-all-events";
const TRACEFS: &str = "tracefs-formats";

/// With the events that only the recorded program or its probes define.
const RECORDINGS: [(&str, &[&str]); 10] = [
    (
        "lttng-contexts",
        &["fsync_range_entry", "fsync_range_exit", "mkdir_probe"],
    ),
    (
        "lttng-ust-workload",
        &["wl:empty", "wl:phase_begin", "wl:phase_end", "wl:sample"],
    ),
    ("lttng-kernel-large", &[]),
    ("lttng-kernel-workload", &[]),
    ("lttng-overwrite", &[]),
    ("lttng-snapshot", &[]),
    ("lttng-split", &[]),
    ("perf-profile", &[]),
    ("perf-workload", &[]),
    ("ftrace-workload/trace-v7.dat", &[]),
];

/// The last words of the names of quantities.
const MEASURED: [&str; 15] = [
    "len", "length", "size", "bytes", "timeout", "ns", "us", "ms", "usec", "nsec", "duration",
    "delay", "latency", "offset", "runtime",
];
const FILLERS: [&str; 8] = ["the", "a", "an", "of", "value", "field", "number", "is"];

/// Each event with the names of its fields.
type Listing = BTreeMap<String, Vec<String>>;

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (folder, mut trials) = (set::folder("linux")?, Vec::new());
    let mut add = |name: &str, test: run::Test| {
        let folder = folder.clone();
        trials.push(Trial::test(format!("catalogue::{name}"), move || {
            test(&folder)
        }));
    };
    add("listings", Box::new(covers_the_listings));
    add("entries", Box::new(entries_fit_the_listings));
    for (trace, own) in RECORDINGS {
        let test = move |folder: &Path| {
            assert_eq!(missing(folder, trace)?, Vec::from(own));
            Ok(())
        };
        add(trace, Box::new(test));
    }
    Ok(trials)
}

fn missing(folder: &Path, path: &str) -> Result<Vec<String>, Failed> {
    let mut coverage = run::json(folder, &["explain", "--coverage", path])?;
    Ok(serde_json::from_value(coverage["missing"].take())?)
}

fn listings(folder: &Path) -> Result<[Listing; 2], Failed> {
    let options = sillage_open::Options {
        metadata_only: true,
        ..Default::default()
    };
    let (recording, _) =
        sillage_open::open(&[folder.join(LTTNG)], &options).map_err(|it| format!("{it:?}"))?;
    let lttng = recording.classes.iter().map(|class| {
        let paths = class.scope(Scope::Payload).map(|it| it.paths());
        (class.name.clone(), paths.unwrap_or_default())
    });
    let tracefs = sillage_open::tracefs::event_names(&folder.join(TRACEFS), &mut Vec::new());
    Ok([
        lttng.collect(),
        tracefs.into_iter().map(|it| (it.name, it.fields)).collect(),
    ])
}

fn covers_the_listings(folder: &Path) -> Result<(), Failed> {
    let [lttng, tracefs] = listings(folder)?;
    assert_eq!((lttng.len(), tracefs.len()), (1599, 4160));
    assert_eq!(missing(folder, LTTNG)?, [""; 0]);

    let lacking = missing(folder, TRACEFS)?;
    let partial = lacking
        .iter()
        .filter(|it| it.contains('.') || it.starts_with("syscalls:"));
    assert_eq!(
        Vec::from_iter(partial),
        [""; 0],
        "calls, and fields of events that have an entry"
    );
    let of_lttng = BTreeSet::from_iter(
        lttng
            .keys()
            .filter_map(|it| Some(sillage_catalog::event(it)?.name())),
    );
    let described = tracefs
        .keys()
        .filter(|it| !it.starts_with("syscalls:"))
        .filter_map(|it| sillage_catalog::event(it));
    let others = described
        .filter(|it| !of_lttng.contains(&it.name()))
        .count();
    assert!(others >= 1000, "{others} tracepoints that LTTng lacks");
    Ok(())
}

/// The words that look like the name of an event or a field. Other names are in backticks, or are functions.
fn references(text: &str) -> impl Iterator<Item = &str> {
    let words = text
        .split('`')
        .step_by(2)
        .flat_map(|it| it.split([' ', ',', ';', ':', '=', '"']));
    let words = words.map(|it| {
        it.trim_start_matches('(')
            .trim_end_matches("'s")
            .trim_end_matches(['.', ')'])
    });
    words.filter(|word| {
        let is_snake = word
            .chars()
            .all(|it| matches!(it, 'a'..='z' | '0'..='9' | '_'));
        is_snake
            && word.starts_with(|it: char| it.is_ascii_lowercase())
            && word.trim_end_matches('_').contains('_')
            && !word.ends_with('_')
    })
}

fn faults_of(
    field: FieldEntry,
    listed: Option<&BTreeSet<&str>>,
) -> impl Iterator<Item = &'static str> {
    let (name, meaning) = (field.name(), field.meaning());
    let is_listed = |listed: &BTreeSet<&str>| {
        field
            .spellings()
            .any(|it| listed.contains(it.split('.').next().unwrap_or(it)))
    };
    let is_measured = name
        .rsplit('_')
        .next()
        .is_some_and(|it| MEASURED.contains(&it));
    let is_pointer = ["Address", "Where the"]
        .iter()
        .any(|it| meaning.starts_with(it));
    let lower = meaning.to_lowercase();
    let mut words = lower
        .split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty());
    let faults = [
        (
            name != "ret" && field.only().is_none() && !listed.is_none_or(is_listed),
            "is in neither listing, and has no `only`",
        ),
        (
            is_measured && !is_pointer && field.unit().is_none() && !field.has_decoder(),
            "has no unit",
        ),
        (
            words.all(|word| {
                FILLERS.contains(&word) || name.to_lowercase().split('_').any(|it| it == word)
            }),
            "only repeats its name",
        ),
    ];
    faults.into_iter().filter(|it| it.0).map(|it| it.1)
}

fn entries_fit_the_listings(folder: &Path) -> Result<(), Failed> {
    let (listings, subsystems) = (listings(folder)?, reference::subsystems());
    let entries = subsystems
        .iter()
        .filter(|it| it.system == "Linux")
        .flat_map(|it| &it.entries);
    let key = |entry: EventEntry| (entry.names().next(), entry.summary());
    let (mut listed, mut known) = (BTreeMap::<_, BTreeSet<&str>>::new(), BTreeSet::new());
    for (name, fields) in listings.iter().flatten() {
        let fields = || fields.iter().flat_map(|it| it.split('.'));
        known.extend(name.split(':').chain(fields()));
        if let Some(entry) = sillage_catalog::event(name) {
            listed.entry(key(entry)).or_default().extend(fields());
        }
    }
    let fields = entries
        .clone()
        .flat_map(|it| it.fields())
        .chain(sillage_catalog::context_fields());
    let names = entries
        .clone()
        .flat_map(|it| it.names())
        .chain(fields.flat_map(FieldEntry::spellings));
    known.extend(names.flat_map(|it| it.split([':', '.'])));

    let mut faults = BTreeSet::new();
    for &entry in entries {
        let (name, listed) = (entry.name(), listed.get(&key(entry)));
        if listed.is_none() && entry.only().is_none() && !entry.subsystem().starts_with("perf's") {
            faults.insert(format!("{name} is in neither listing, and has no `only`"));
        }
        if entry.subsystem().is_empty()
            || !entry
                .source()
                .is_some_and(|it| it.contains(|it: char| it.is_ascii_digit()))
        {
            faults.insert(format!(
                "{name} has no subsystem, or no source with a version"
            ));
        }
        for field in entry.fields() {
            faults.extend(
                faults_of(field, listed).map(|fault| format!("{name}.{} {fault}", field.name())),
            );
        }
        let texts = [entry.summary(), entry.when()]
            .into_iter()
            .chain(entry.note());
        let words = texts
            .chain(entry.fields().map(FieldEntry::meaning))
            .flat_map(references);
        let dangling = words.filter(|word| !known.contains(word));
        faults.extend(
            dangling.map(|word| format!("{}: {word} names no event or field", entry.subsystem())),
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
    Ok(())
}
