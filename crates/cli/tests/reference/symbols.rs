//! Symbols and profiles of real recordings, against perf's report and the workload's truth.

use std::collections::HashMap;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::{run, set};

pub fn trials() -> Result<Vec<Trial>, Failed> {
    Ok(vec![
        Trial::test("symbols::two-loops", the_loops_are_three_to_one),
        Trial::test("symbols::perf-report", own_samples_are_those_of_perf_report),
        Trial::test("symbols::user-space", traced_functions_have_their_names),
        Trial::test(
            "symbols::another-boot",
            the_list_of_another_boot_is_not_used,
        ),
    ])
}

fn profile() -> Result<Vec<Value>, Failed> {
    let arguments = [
        "report",
        "profile",
        "perf-profile",
        "--kallsyms",
        "perf-workload/kallsyms",
    ];
    let json = run::json(&set::folder("linux")?, &arguments)?;
    assert_eq!(
        [&json["samples"], &json["total_ns"]],
        [4508, 9_034_068_064_u64]
    );
    Ok(json["rows"].as_array().ok_or("no rows")?.clone())
}

fn the_loops_are_three_to_one() -> Result<(), Failed> {
    let rows = profile()?;
    let total = |name| rows.iter().find(|row| row["function"] == name)?["total_ns"].as_f64();
    let ratio =
        total("burn_three").ok_or("no long loop")? / total("burn_one").ok_or("no short loop")?;
    assert!((2.7..3.3).contains(&ratio), "{ratio}");
    Ok(())
}

fn own_samples_are_those_of_perf_report() -> Result<(), Failed> {
    // The report has the modules' functions under the kernel's name.
    let is_at_hand =
        |binary: &str| binary == "workload" || binary.starts_with('[') && binary != "[vdso]";
    let mut expected = HashMap::<_, u64>::new();
    let report = set::read(&set::folder("linux")?.join("perf-profile/report.txt"))?;
    for line in report.lines().filter(|line| !line.starts_with('#')) {
        if let [_, samples, .., binary, _, name] = line.split_whitespace().collect::<Vec<_>>()[..]
            && is_at_hand(binary)
        {
            *expected.entry(name).or_default() += samples.parse::<u64>()?;
        }
    }
    let rows = profile()?;
    let found = rows.iter().filter_map(|row| {
        let binary = row["binary"].as_str()?.rsplit('/').next()?;
        let samples = row["self_samples"]
            .as_u64()
            .filter(|&it| it > 0 && is_at_hand(binary))?;
        Some((row["function"].as_str().unwrap_or_default(), samples))
    });
    assert!(expected.len() > 50);
    assert_eq!(found.collect::<HashMap<_, _>>(), expected);
    Ok(())
}

fn traced_functions_have_their_names() -> Result<(), Failed> {
    let arguments = [
        "print",
        "lttng-ust-workload",
        "--event",
        "*func_entry",
        "--where",
        "addr == fib",
    ];
    let json = run::json(&set::folder("linux")?, &arguments)?;
    let rows = json["rows"].as_array().ok_or("no rows")?;
    let is_from = |name| {
        move |row: &&Value| {
            row["meanings"]["call_site"]
                .as_str()
                .is_some_and(|it| it.starts_with(name))
        }
    };
    assert_eq!(rows.len(), 465);
    assert_eq!(
        ["fib+", "caller+"].map(|name| rows.iter().filter(is_from(name)).count()),
        [464, 1]
    );
    Ok(())
}

fn the_list_of_another_boot_is_not_used() -> Result<(), Failed> {
    let arguments = [
        "report",
        "profile",
        "lttng-contexts",
        "--kallsyms",
        "perf-workload/kallsyms",
    ];
    let ran = run::text(run::sillage(&set::folder("linux")?, &arguments))?.succeeded();
    assert!(ran.stderr.contains("do not fit it"), "{}", ran.stderr);
    assert!(
        ran.stdout
            .lines()
            .skip(3)
            .all(|line| line.ends_with("[unknown]")),
        "{}",
        ran.stdout
    );
    Ok(())
}
