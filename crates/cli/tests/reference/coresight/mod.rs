//! The CoreSight set: ranges beside OpenCSD's and the true ones, and samples beside perf's.

mod listings;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::flow::Digested;
use crate::set::Row;
use crate::{itrace, run, set};

/// Of ranges. A longer trace is decoded once.
const MOST_REPEATED: u64 = 5_000_000;

/// The snapshots in which the dumps lack some of the code, or the unit left out a path.
const WITH_GAPS: [&str; 4] = ["ete_ip", "q_elem", "TC2", "juno_r1_1"];

/// Flags with which the text must be that of the installed perf.
const SAME_TEXT: [&str; 8] = [
    "",
    "--call-trace",
    "--itrace=Zb -F +flags",
    "--itrace=i10us --ns",
    "--itrace=i1000ig4l4 -F +brstack",
    "--itrace=bl2 -F ip,brstacksym",
    "--itrace=cr -F ip,sym,addr,flags,callindent",
    "--itrace=i77ib -F cpu,pid,tid,ip,sym,flags,period,event,insn,insnlen",
];

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (folder, mut trials) = (set::folder("coresight")?, Vec::new());
    let mut add = |name: String, test: run::Test| {
        let folder = folder.clone();
        trials.push(Trial::test(format!("coresight::{name}"), move || {
            test(&folder)
        }));
    };
    type Check = fn(&Path, &Row) -> Result<(), Failed>;
    type Choice = fn(&Row) -> bool;
    let kinds: [(usize, Choice, Check); 3] = [
        (57, |row| row["kind"].starts_with("ranges"), has_the_ranges),
        // perf loses the end of `no-padding`, and the set lacks the program of simpleperf's trace.
        (
            15,
            |row| {
                row["command"].starts_with("perf script")
                    && !["no-padding", "IMAGES"]
                        .iter()
                        .any(|it| row["command"].contains(it))
            },
            itrace::is_expected,
        ),
        (60, |row| row["kind"] == "listing", listings::is_the_same),
    ];
    for (count, is_chosen, check) in kinds {
        for row in set::rows_where(&folder.join("expected.tsv"), count, is_chosen)? {
            let name = format!("{}::{} {}", row["kind"], row["input"], row["command"]);
            add(name, Box::new(move |folder| check(folder, &row)));
        }
    }
    for flags in SAME_TEXT {
        let test = move |folder: &Path| {
            itrace::has_perfs_text(folder, "synthesized/small/perf.data", flags)
        };
        add(format!("text::{flags}"), Box::new(test));
    }
    add("missing".into(), Box::new(says_what_simpleperfs_files_lack));
    Ok(trials)
}

/// The one buffer of a snapshot that a row is of.
fn buffer_of(row: &Row) -> Option<&str> {
    row["command"].split_once("-src_name ")?.1.split(' ').next()
}

/// In the set's form. If they are to be grouped, all but the first source's are kept until the end.
fn digest(csv: impl io::Read, buffer: Option<&str>, first: Option<u64>) -> io::Result<Digested> {
    let (mut digested, mut later) = (Digested::default(), BTreeMap::<_, String>::new());
    for line in BufReader::new(csv).lines().skip(1) {
        let line = line?;
        let [name, source, start, end, count, taken] = Vec::from_iter(line.split(','))[..] else {
            panic!("{line}");
        };
        let (id, atom) = (
            source.parse::<u64>().unwrap(),
            if taken == "true" { 'E' } else { 'N' },
        );
        let line = format!("{id:#04x}\t{start}\t{end}\t{count}\t{atom}");
        match first {
            _ if buffer.is_some_and(|it| it != name) => {}
            Some(first) if id != first => later.entry(id).or_default().extend([&line, "\n"]),
            _ => digested.add_line(&line),
        }
    }
    (later.values().flat_map(|text| text.lines())).for_each(|line| digested.add_line(line));
    Ok(digested)
}

fn has_the_ranges(folder: &Path, row: &Row) -> Result<(), Failed> {
    let (input, is_grouped) = (&row["input"], row["kind"] == "ranges");
    let trace = if is_grouped {
        input.clone()
    } else {
        format!("{input}/perf.data")
    };
    let is_long = row["lines"].parse::<u64>()? > MOST_REPEATED;
    for jobs in if is_long { &["2"][..] } else { &["1", "3"] } {
        let arguments = ["flow", &trace, "--symfs", input, "-j", jobs];
        let summary = run::json(folder, &arguments)?;
        let has_gaps = WITH_GAPS.iter().any(|name| input.ends_with(name));
        assert_eq!(summary["errors"] != 0, has_gaps, "{summary}");
        let buffers = summary["buffers"].as_array().ok_or("no buffers")?;
        let first = buffers.iter().filter_map(|it| it["source"].as_u64()).min();

        let mut command = run::sillage(folder, &arguments);
        command.args(["--format=csv", "--show=ranges"]);
        let ran = run::streamed(command, |csv| {
            digest(csv, buffer_of(row), first.filter(|_| is_grouped))
        })?;
        (ran.succeeded().stdout).expect(row, &format!("{jobs} jobs"));
    }
    Ok(())
}

fn says_what_simpleperfs_files_lack(folder: &Path) -> Result<(), Failed> {
    for (name, cause) in [
        ("perf_etm", "etm_test_loop: this file is needed"),
        (
            "perf_with_unformatted_trace",
            "etm_test_loop: this file is needed",
        ),
        ("perf_kernel", "the kernel's code is needed"),
        (
            "perf_with_missing_aux_data",
            "lacks the 1535344 bytes of trace",
        ),
    ] {
        let command = run::sillage(folder, &["flow", &format!("simpleperf/{name}.data")]);
        let said = run::text(command)?.succeeded().stderr;
        assert_eq!(said.matches(cause).count(), 1, "{said}");
    }
    Ok(())
}
