//! `flow --show` and `perf-script --itrace` on the synthesized sample. Each view is checked against another.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{FLOW_SAMPLE, Ran, run, sample};

const INSTRUCTIONS: u64 = 52_524;

fn flow(flags: &str) -> Ran {
    run(&[vec!["flow", FLOW_SAMPLE], flags.split(' ').collect()].concat())
}

fn rows(flags: &str) -> Vec<Value> {
    flow(&format!("--format jsonl --show {flags}")).rows()
}

fn sum(rows: &[Value], key: &str) -> u64 {
    rows.iter().map(|row| row[key].as_u64().unwrap()).sum()
}

#[test]
fn every_view_has_all_the_instructions() {
    let summary = flow("--format json").json();
    assert_eq!(summary["instructions"], INSTRUCTIONS);
    assert_eq!(sum(&rows("ranges"), "instructions"), INSTRUCTIONS);
    assert_eq!(sum(&rows("tree"), "self_instructions"), INSTRUCTIONS);
    let listed = flow("--show instructions --format csv").text();
    assert_eq!(listed.lines().count() as u64, 1 + INSTRUCTIONS);
    let branches = rows("branches");
    let taken = branches.iter().filter(|row| row["kind"] == "branch");
    assert_eq!(summary["branches"], taken.count());
}

#[test]
fn no_view_depends_on_the_number_of_jobs() {
    for view in [
        "summary",
        "packets",
        "ranges",
        "branches",
        "calls",
        "tree",
        "samples --period 500",
    ] {
        let [one, three] = [1, 3].map(|jobs| flow(&format!("-j {jobs} --show {view}")).text());
        assert!(one.lines().count() > 5 && one == three, "{view}");
    }
}

/// The tree passes over the steps within a function, and the list of calls takes each.
#[test]
fn the_tree_sums_the_listed_calls() {
    let sums = |rows: Vec<Value>, measure: &dyn Fn(&Value) -> [u64; 3]| {
        let mut sums = BTreeMap::<String, [u64; 3]>::new();
        // Those that were running after a gap have no caller in the list, and may get one in the tree.
        for row in rows.iter().filter(|row| row["tid"] == 1202) {
            let sum = sums.entry(row["function"].to_string()).or_default();
            sum.iter_mut()
                .zip(measure(row))
                .for_each(|(sum, it)| *sum += it);
        }
        sums
    };
    let of = |row: &Value, key: &str| row[key].as_u64().unwrap();
    let tree = sums(rows("tree"), &|row| {
        ["instructions", "cycles", "total_ns"].map(|key| of(row, key))
    });
    let calls = sums(rows("calls"), &|row| {
        let duration = of(row, "duration_ns");
        assert_eq!(duration, of(row, "end_ns") - of(row, "begin_ns"));
        [of(row, "instructions"), of(row, "cycles"), duration]
    });
    assert!(tree.len() > 5);
    assert_eq!(tree, calls);
}

#[test]
fn perf_script_finds_the_code_in_an_archive_and_has_the_same_instructions() {
    let script =
        |flags: &[&str]| run(&[&["perf-script", "-i", FLOW_SAMPLE], flags].concat()).text();
    let theirs = script(&["--itrace=i1i", "-F", "ip", "--tid", "1202"]);
    let theirs = theirs
        .lines()
        .map(|line| u64::from_str_radix(line.trim(), 16).unwrap());
    let ours = rows("instructions --thread 1202");
    assert!(theirs.eq(ours.iter().map(|row| row["from"].as_u64().unwrap())));
    assert!(script(&["--call-trace"]).contains("        parse_lines"));
}

#[test]
fn what_has_no_instruction_trace_is_refused_with_how_to_record_one() {
    let refused = run(&["flow", sample()]);
    refused.says(2, "no stream of Intel PT packets");
    refused.says(2, "perf record -e intel_pt//u");
}

#[test]
fn a_zone_or_a_clock_is_refused_with_what_the_times_are() {
    for flags in ["--tz local", "--show calls --clock=raw"] {
        flow(flags).says(2, "seconds on the recording's clock");
    }
}

#[test]
fn sorted_calls_are_the_costliest_of_the_listed_ones() {
    for weight in ["instructions", "time", "cycles"] {
        let weigh = |row: &Value| {
            let of = |key: &str| row[key].as_u64().unwrap();
            match weight {
                "time" => of("end_ns") - of("begin_ns"),
                key => of(key),
            }
        };
        let mut all = Vec::from_iter(rows("calls --thread parser").iter().map(weigh));
        all.sort_by_key(|&cost| std::cmp::Reverse(cost));
        let sorted = rows(&format!("calls --thread parser --sort {weight}"));
        assert_eq!(Vec::from_iter(sorted.iter().map(weigh)), all[..20]);
    }
    let csv = flow("--show calls --sort time -n 2 --format csv").text();
    let cells = Vec::from_iter(csv.lines().map(|line| line.split(',').count()));
    assert_eq!(cells, [15; 3]);
    assert_eq!(flow("--show calls --sort time -n 0").text(), "");
    flow("--show calls --sort time --function partiton").says(0, "did you mean partition");
    flow("--show tree --sort time").says(2, "--sort is for --show calls");
    flow("--show calls --sort time --function fail --nth 1").says(2, "give one of them");
}

#[test]
fn a_sorted_call_is_found_by_its_number() {
    for filter in ["--function partition", "--function expression --begin +3us"] {
        let sorted = rows(&format!("calls {filter} --sort instructions -n 3"));
        assert_eq!(sorted.len(), 3);
        for row in &sorted {
            let found = rows(&format!("calls {filter} --nth {} --depth 1", row["nth"]));
            for key in ["function", "begin_instruction", "instructions"] {
                assert_eq!(found[0][key], row[key], "{filter}");
            }
        }
    }
}

#[test]
fn the_depth_of_a_tree_counts_from_the_function() {
    for (depth, last) in [(1, "quicksort"), (2, "partition")] {
        let tree = rows(&format!("tree --function quicksort --depth {depth}"));
        assert_eq!(tree[0]["function"], "_start");
        assert_eq!(tree[tree.len() - 1]["function"], last);
    }
}
