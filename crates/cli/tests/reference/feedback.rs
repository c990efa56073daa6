//! Coverage and profiles, against the tools that read them and those that make the same.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use sillage_synth::arm::emulator;

use crate::set;
use crate::traced::{self, shell};

/// Debian has it under no other name.
const BOLT: &str = "llvm-bolt-22";

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let set = set::folder("intel-pt")?;
    type Check = fn(&Path);
    let cases: [(&str, Check); 6] = [
        ("gcov-and-genhtml", |_| {
            coverage_is_gcovs_and_genhtml_takes_it()
        }),
        ("profgen-and-clang", |_| {
            the_profile_is_profgens_and_clang_uses_it()
        }),
        ("bolt-rewrites", |_| bolt_makes_a_program_that_works()),
        ("aarch64", |_| an_aarch64_trace_serves_each_tool()),
        ("mix-true-counts", counts_are_those_of_the_true_sequence),
        ("mix-peers", llvm_takes_the_profiles_of_a_static_program),
    ];
    let trial = |(name, case): (&str, fn(&Path))| {
        let set = set.clone();
        Trial::test(format!("feedback::{name}"), move || {
            case(&set);
            Ok(())
        })
    };
    Ok(cases.map(trial).into())
}

/// Returns the file that it writes in `folder`, which has the name of the form.
fn export(folder: &Path, trace: &str, form: &str) -> String {
    flow(folder, &format!("{trace} --to {form} -o {form}"));
    fs::read_to_string(folder.join(form)).unwrap()
}

fn flow(folder: &Path, arguments: &str) {
    let program = env!("CARGO_BIN_EXE_sillage");
    shell(folder, &format!("'{program}' flow {arguments}"));
}

fn mix(set: &Path, name: &str) -> String {
    let synth = set.join("synth");
    format!("'{0}/mix-{name}.perf.data' --symfs '{0}'", synth.display())
}

/// Of the form `KIND:FIRST,SECOND`.
fn records<'a>(coverage: &'a str, kind: &str) -> Vec<(&'a str, &'a str)> {
    let lines = coverage.lines();
    (lines.filter_map(|line| line.strip_prefix(kind)?.split_once(','))).collect()
}

fn coverage_is_gcovs_and_genhtml_takes_it() {
    let built = traced::build("cc -c main.c; gcc -O0 -g -o program main.o work.c");
    let (folder, instrumented) = (
        built.path(),
        "gcc -O0 --coverage -c work.c; gcc --coverage main.o work.o; ./a.out",
    );
    let ours = export(folder, "perf.data", "lcov");
    let said = shell(folder, "genhtml --branch-coverage -o html lcov");
    assert!(
        said.contains("(6 of 7 functions)") && !said.contains("WARNING"),
        "{said}"
    );

    shell(
        folder,
        &format!("{instrumented}; lcov --capture -d . -o peer"),
    );
    let peer = fs::read_to_string(folder.join("peer")).unwrap();
    let source = fs::read_to_string(folder.join("work.c")).unwrap();
    let source = Vec::from_iter(source.lines());
    // gcov gives a count to a label, which has no instruction, and none to a closing brace.
    let is_label = |line: &str| {
        line.parse()
            .is_ok_and(|line: usize| source[line - 1].ends_with(':'))
    };
    for (kind, least) in [("DA:", traced::stated_counts().len()), ("FNDA:", 6)] {
        let (ours, mut peer) = (records(&ours, kind), records(&peer, kind));
        peer.retain(|(line, _)| kind != "DA:" || !is_label(line));
        let lacking = Vec::from_iter(peer.iter().filter(|it| !ours.contains(it)));
        assert!(
            peer.len() >= least && lacking.is_empty(),
            "{lacking:?} in {ours:?}"
        );
    }
}

/// Each taken branch: its address, its target, and whether it is a return.
fn branches(folder: &Path, trace: &str) -> Vec<(u64, u64, bool)> {
    flow(
        folder,
        &format!("{trace} --show branches --format csv >branches"),
    );
    let mut reader = csv::Reader::from_path(folder.join("branches")).unwrap();
    let rows = reader.deserialize::<set::Row>().map(Result::unwrap);
    let hex = |text: &str| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    (rows.filter(|row| row["kind"] == "branch"))
        .filter_map(|row| Some((hex(&row["from"])?, hex(&row["to"])?, row["op"] == "return")))
        .collect()
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, u64> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn the_profile_is_profgens_and_clang_uses_it() {
    let clang = "clang -O2 -g -fdebug-info-for-profiling -fno-pie";
    let built = traced::build(&format!(
        "cc -c main.c; {clang} -no-pie -o program main.o work.c"
    ));
    let folder = built.path();
    export(folder, "perf.data", "autofdo");

    let all = branches(folder, "perf.data");
    let ranges = tally(
        all.windows(2)
            .map(|it| format!("{:x}-{:x}", it[0].1, it[1].0)),
    );
    let jumps = tally(all.iter().map(|(from, to, _)| format!("{from:x}->{to:x}")));
    let section = |counts: BTreeMap<String, u64>| {
        let lines = counts
            .iter()
            .map(|(what, count)| format!("{what}:{count}\n"));
        format!("{}\n{}", counts.len(), String::from_iter(lines))
    };
    fs::write(folder.join("counts"), section(ranges) + &section(jumps)).unwrap();
    // Debian puts it beside the real llvm-profdata, and not on the path.
    let profgen = r#""$(dirname "$(realpath "$(command -v llvm-profdata)")")/llvm-profgen""#;
    shell(
        folder,
        &format!(
            "{profgen} --binary program --unsymbolized-profile counts --use-offset=0 --output peer"
        ),
    );
    let [ours, peer] = ["autofdo", "peer"].map(|name| {
        shell(
            folder,
            &format!("llvm-profdata merge --sample --text {name} -o -"),
        )
    });
    assert!(
        ours.contains("\nchoose:") && ours.contains(": note:"),
        "{ours}"
    );
    assert_eq!(ours, peer);
    expect_use(folder, clang);
}

fn expect_use(folder: &Path, clang: &str) {
    let said = shell(
        folder,
        &format!(
            "{clang} -Werror -fprofile-sample-use=autofdo -Rpass-analysis=sample-profile -c work.c"
        ),
    );
    assert!(said.contains("Applied 40 samples from profile"), "{said}");
}

/// BOLT drops the profile of a function that it does not fit, and measures how well counts add up.
fn expect_fit(said: &str) {
    let is_perfect = ["discontinuity 0.00%", "gap 0.00% (weighted) 0.00% (worst)"]
        .iter()
        .all(|it| said.contains(it));
    // The one name that it need not know is `[unknown]`.
    let knows_all = !said.contains("was ignored") || said.contains("for 1 objects was ignored");
    assert!(
        is_perfect && knows_all && !said.contains("possibly stale"),
        "{said}"
    );
}

fn bolt_makes_a_program_that_works() {
    for compiler in ["gcc -O2 -pie -fPIE", "gcc -O0 -no-pie", "clang -O2"] {
        let built = traced::build(&format!(
            "{compiler} -Wl,--emit-relocs -o program main.c work.c"
        ));
        let folder = built.path();
        // The trace begins in the middle of `main`, whose counts thus cannot add up.
        export(folder, "perf.data --function work", "bolt");
        let flags = "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -print-cfg";
        let said = shell(
            folder,
            &format!("{BOLT} program -data bolt -o rewritten {flags}"),
        );
        expect_fit(&said);
        let (_, graph) = said.split_once(r#"Function "choose/1"#).unwrap();
        let calls = graph.lines().find(|line| line.contains("Exec Count"));
        assert_eq!(calls, Some("  Exec Count  : 40"));
        assert_eq!(shell(folder, "./rewritten"), shell(folder, "./program"));
    }
}

fn an_aarch64_trace_serves_each_tool() {
    let clang = format!(
        "{} -O2 -g -fdebug-info-for-profiling -Wno-unused-command-line-argument",
        emulator::COMPILER
    );
    let built = traced::build_for_arm(&format!(
        "{clang} -c main.c -g0; {clang} -static -Wl,--emit-relocs -o program main.o work.c"
    ));
    let folder = built.path();
    // LLVM 14's llvm-profgen knows only x86.
    export(folder, "perf.data", "autofdo");
    let shown = shell(
        folder,
        "llvm-profdata show --sample --function choose autofdo",
    );
    assert!(
        shown.contains(", 40, ") && shown.contains("inlined callee: note"),
        "{shown}"
    );
    expect_use(folder, &clang);
    export(folder, "perf.data --function work", "bolt");
    expect_fit(&shell(
        folder,
        &format!("{BOLT} program -data bolt -o rewritten -reorder-blocks=ext-tsp"),
    ));
    shell(folder, "qemu-aarch64 rewritten");

    let built = traced::build_for_arm(&format!(
        "{clang} -O0 -fPIC -shared -o libwork.so work.c; {clang} -g0 -fPIE -pie -o program main.c -L. -lwork '-Wl,-rpath,$ORIGIN'"
    ));
    let coverage = export(built.path(), "perf.data --binary libwork.so", "lcov");
    let counted = records(&coverage, "DA:");
    for (line, count) in traced::stated_counts() {
        assert!(
            counted.contains(&(&line.to_string(), &count.to_string())),
            "line {line}: {counted:?}"
        );
    }
}

fn counts_are_those_of_the_true_sequence(set: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, shown) = (scratch.path(), set.display());
    let sequence = shell(
        folder,
        &format!("xz -dc '{shown}/expected/mix.true-addresses.txt.xz'"),
    );
    let truth = tally(
        sequence
            .lines()
            .map(|it| u64::from_str_radix(it, 16).unwrap()),
    );
    let symbols = shell(folder, &format!("nm -S '{shown}/synth/bin/mix'"));
    let extent = |line| match Vec::from_iter(str::split(line, ' '))[..] {
        [start, size, _, name] => Some((
            name,
            [start, size].map(|it| u64::from_str_radix(it, 16).unwrap()),
        )),
        _ => None,
    };
    let symbols = HashMap::<_, _>::from_iter(symbols.lines().filter_map(extent));

    let [coverage, _, _, folded] = ["lcov", "autofdo", "bolt", "folded"].map(|form| {
        let text = export(folder, &mix(set, "default"), form);
        for other in ["percpu", "deferred"] {
            fs::remove_file(folder.join(form)).unwrap();
            assert!(
                export(folder, &mix(set, other), form) == text,
                "{form} of {other}"
            );
        }
        text
    });
    let mut calls = records(&coverage, "FNDA:");
    calls.retain(|(_, name)| !["rnd", "atoi"].contains(name));
    assert_eq!(calls.len(), 11, "the functions that are not inlined");
    for (count, name) in calls {
        let [start, size] = symbols[name];
        assert_eq!(count, truth[&start].to_string(), "calls of {name}");
        let leaf = format!(";{name} ");
        let own = folded
            .lines()
            .filter_map(|it| it.split_once(&leaf)?.1.parse::<u64>().ok());
        let expected = truth.range(start..start + size).map(|(_, count)| count);
        assert_eq!(
            own.sum::<u64>(),
            expected.sum::<u64>(),
            "instructions of {name}"
        );
    }
}

fn llvm_takes_the_profiles_of_a_static_program(set: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, trace) = (scratch.path(), mix(set, "default"));
    let binary = format!("'{}/synth/bin/mix'", set.display());
    let [_, _, ours] = ["lcov", "autofdo", "bolt"].map(|form| export(folder, &trace, form));
    let said = shell(folder, "genhtml --no-source --branch-coverage -o html lcov");
    assert!(said.contains("(13 of 13 functions)"), "{said}");
    let shown = shell(
        folder,
        "llvm-profdata show --sample --function cmp_int autofdo",
    );
    assert!(shown.contains("159220, 8380, 1 sampled lines"), "{shown}");
    expect_fit(&shell(
        folder,
        &format!("{BOLT} {binary} -data bolt -o rewritten"),
    ));

    let all = branches(folder, &trace);
    let traces = all.windows(2).map(|pair| {
        let ((from, to, is_return), end) = (pair[0], pair[1].0);
        format!(
            "{} {from:x} {to:x} {end:x}",
            if is_return { 'R' } else { 'T' }
        )
    });
    let lines = tally(traces)
        .into_iter()
        .map(|(trace, count)| format!("{trace} {count}\n"));
    fs::write(folder.join("traces"), String::from_iter(lines)).unwrap();
    shell(
        folder,
        &format!("perf2bolt-22 {binary} -pa -p traces -o peer"),
    );
    // It names the PLT, and leaves out the falls of each range that it cannot follow.
    let peer = fs::read_to_string(folder.join("peer")).unwrap();
    let edges = Vec::from_iter(peer.lines().filter(|line| !line.contains("PSEUDO_.plt")));
    let lacking = Vec::from_iter(
        edges
            .iter()
            .filter(|&&edge| !ours.lines().any(|it| it == edge)),
    );
    assert!(
        edges.len() > 1600 && lacking.is_empty(),
        "{} {lacking:#?}",
        edges.len()
    );
}
