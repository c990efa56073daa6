//! `--call-graph dwarf` of a position-independent program and its library, without their libc.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Ran, run, sample};

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/perf-dwarf.tar.xz");
const PERIOD: u64 = 10_101_010;

fn profile(flags: &[&str]) -> Ran {
    let nothing = tempfile::tempdir().unwrap();
    let arguments = [
        "report",
        "profile",
        ARCHIVE,
        "--symfs",
        nothing.path().to_str().unwrap(),
    ];
    run(&[&arguments, flags].concat())
}

#[test]
fn stacks_from_main_are_those_of_perf_script() {
    let spool = sillage_open::spool::unpack_file(ARCHIVE.as_ref(), Default::default());
    let script =
        std::fs::read_to_string(spool.unwrap().unwrap().path().join("perf-dwarf/script.txt"));
    let mut expected = BTreeMap::<String, u64>::new();
    for sample in script.unwrap().split("\n\n") {
        let frames = sample
            .lines()
            .skip(1)
            .filter(|line| !line.contains("[kernel"));
        let names = frames.map(|line| {
            line.split_whitespace()
                .nth(1)
                .unwrap()
                .split('+')
                .next()
                .unwrap()
        });
        let mut names: Vec<_> = names.collect();
        names.reverse();
        if let Some(main) = names.windows(2).position(|pair| pair == ["main", "outer"]) {
            *expected.entry(names[main..].join(";")).or_default() += PERIOD;
        }
    }
    assert!(
        expected
            .keys()
            .any(|it| it.ends_with("through_inline;spin;spin_inner;mix"))
    );
    let folded = profile(&["--to=folded"]).text();
    let mut found = BTreeMap::<String, u64>::new();
    for line in folded.lines().filter(|line| line.contains(";main;outer")) {
        let (stack, weight) = line.rsplit_once(' ').unwrap();
        let stack = stack.strip_prefix("spinner;[libc.so.6];").unwrap();
        let stack = stack.trim_end_matches(";[kernel.kallsyms]");
        *found.entry(stack.into()).or_default() += weight.parse::<u64>().unwrap();
    }
    assert_eq!(found, expected);
}

#[test]
fn own_times_add_up_and_totals_include_callees() {
    let ran = profile(&["--format=json"]);
    ran.says(0, "not found, so its functions have no names");
    let json = ran.json();
    let rows = json["rows"].as_array().unwrap();
    let of = |name: &str, key: &str| {
        rows.iter().find(|row| row["function"] == name).unwrap()[key]
            .as_u64()
            .unwrap()
    };
    assert_eq!([&json["samples"], &json["total_ns"]], [46, 46 * PERIOD]);
    assert_eq!(
        rows.iter()
            .filter_map(|row| row["self_ns"].as_u64())
            .sum::<u64>(),
        46 * PERIOD
    );
    assert_eq!(
        of("outer", "total_ns"),
        of("spin_inner", "total_ns") + of("in_program", "self_ns")
    );
    assert_eq!((of("outer", "self_ns"), of("mix", "self_ns")), (0, 0));
    assert_eq!(profile(&["--format=json", "-j3"]).json(), json);
    let is_inlined = |row: &Value| row["inlined"] == true;
    assert!(rows.iter().any(is_inlined));
    assert!(
        !profile(&["--format=jsonl", "--no-inline"])
            .rows()
            .iter()
            .any(is_inlined)
    );
}

#[test]
fn filters_part_the_samples() {
    let samples = |flags: &[&str]| {
        profile(&[flags, &["--format=json"]].concat()).json()["samples"]
            .as_u64()
            .unwrap()
    };
    let halves = ["--begin", "--end"].map(|flag| samples(&[flag, "+200ms"]));
    assert!(
        halves[0] + halves[1] == 46 && !halves.contains(&0),
        "{halves:?}"
    );
    assert_eq!(
        [samples(&["--thread=spinner"]), samples(&["--thread=1"])],
        [46, 0]
    );
}

#[test]
fn the_table_and_the_flame_graph_say_what_they_sum() {
    let text = profile(&["-n1"]).text();
    assert!(
        text.starts_with("46 samples of cpu-clock, which stand for 464.646 ms\n"),
        "{text}"
    );
    assert!(text.ends_with("libspin.so  spin_inner\n"), "{text}");
    let svg = profile(&["--to=svg", "-o-"]).text();
    for part in [
        "464.646 ms in 46 samples",
        "Inlined into its caller",
        ">spin_inner</text>",
    ] {
        assert!(svg.contains(part), "{part}");
    }
}

#[test]
fn mistakes_and_empty_results_are_explained() {
    profile(&["--to=svg"]).says(2, "needs -o");
    profile(&["--sort=blocked"]).says(2, "sorted by self, total");
    profile(&["--event=cpu-cloc"]).says(0, "did you mean cpu-clock?");
    run(&["report", "threads", ARCHIVE, "--to=folded"]).says(2, "are for `report profile`");
    run(&["report", "profile", sample()]).says(0, "perf record -g");
}
