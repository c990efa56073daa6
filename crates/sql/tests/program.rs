//! The real program, on the bundled samples. `python/tests` compares it with the other faces.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

const KERNEL: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/lttng-kernel-workload.tar.xz"
);
const RTEMS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/rtems-fatal-dump.log"
);

fn run(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_sillage-sql"))
        .args(arguments)
        .output()
        .unwrap()
}

fn text(arguments: &[&str]) -> String {
    let output = run(arguments);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn rows(query: &str, more: &[&str]) -> Value {
    let answer: Value =
        serde_json::from_str(&text(&[&["sql", query, "--format", "json"], more].concat())).unwrap();
    answer["rows"].clone()
}

fn refusal(arguments: &[&str]) -> String {
    let output = run(arguments);
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(2), &b""[..])
    );
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_raw_value_is_put_in_words() {
    let query = "SELECT meaning('syscall_exit_openat.ret', ret) AS why, count(*) AS n
        FROM syscall_exit_openat WHERE thread = 'wl-errors' AND ret < 0 GROUP BY why";
    assert_eq!(
        rows(query, &[KERNEL]),
        json!([{ "why": "ENOENT: no such file or directory", "n": 37 }])
    );
}

#[test]
fn describe_has_the_meanings() {
    let columns = rows("DESCRIBE sched_switch", &[KERNEL]);
    let state = columns
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "prev_state")
        .unwrap();
    assert_eq!(state["type"], "int64");
    assert!(state["description"].as_str().unwrap().len() > 20);
    assert!(text(&["sql", "SHOW TABLES", RTEMS]).contains("THREAD_SWITCH_IN"));
}

#[test]
fn traces_have_names_of_their_own() {
    let query = "SELECT (SELECT count(*) FROM k.events) AS k, (SELECT count(*) > 0 FROM thread_switch_in) AS r";
    assert_eq!(
        rows(query, &[RTEMS, "--trace", &format!("K={KERNEL}")]),
        json!([{ "k": 150_116, "r": true }])
    );
}

#[test]
fn a_shift_moves_only_the_trace_that_it_names() {
    let query =
        "SELECT (SELECT min(time_ns) FROM b.events) - (SELECT min(time_ns) FROM events) AS n";
    let named = format!("--trace=b={RTEMS}");
    let moved = |shift: &str| rows(query, &[RTEMS, &named, "--shift", shift]);
    assert_eq!(moved("B=3us"), json!([{ "n": 3000 }]));
    assert_eq!(moved("rtems-fatal-dump.log=3us"), json!([{ "n": -3000 }]));
    assert!(refusal(&["sql", query, &named, "--shift=c=3us"]).contains("no --trace has this name"));
}

#[test]
fn queries_and_exports_take_the_input_flags() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let query = ["sql", "SELECT 1", KERNEL];
    let export = [
        "convert",
        KERNEL,
        "--to=parquet",
        "-o",
        out.to_str().unwrap(),
    ];
    for command in [&query[..], &export[..]] {
        for (flag, said) in [
            ("--arch=zebra", "unknown architecture"),
            ("--shift=zebra=1s", "cannot shift this"),
            ("--max-unpacked=1K", "limit"),
        ] {
            let refused = refusal(&[command, &[flag][..]].concat());
            assert!(refused.contains(said), "{flag}: {refused}");
        }
    }
}

#[test]
fn a_mistake_has_its_place_and_the_nearest_name() {
    let said = |query| refusal(&["sql", query, RTEMS]);
    assert_eq!(
        said("SELECT nmae FROM events"),
        "error: there is no column nmae; did you mean name?\nat line 1, column 8:\n  SELECT nmae FROM events\n         ^^^^\n"
    );
    assert!(
        said("WITH x AS (SELECT 1)\nSELECT * FROM x, evnts")
            .contains("no table evnts; did you mean events?\nat line 2, column 18")
    );
    assert!(said("CREATE TABLE t AS SELECT 1; SELECT * FROM tt").contains("no table tt"));
    assert!(said("SELECT * FROM b.events").contains("no table b.events; write TABLE"));
    assert!(said("CREATE OR REPLACE TABLE events AS SELECT 1").contains("events"));
    assert!(said("DESCRIBE evnts").contains("did you mean events?"));
    assert!(said("SELECT * FROM events WHERE )").contains("Line: 1, Column: 28"));
    assert!(refusal(&["sql", "SELECT 1"]).contains("no trace was given"));
}

#[test]
fn text_stays_text_and_numbers_stay_exact() {
    let query = "SELECT '=1' || chr(27) AS \"@a\", -1 AS b, 18446744073709551615 AS c, [1, NULL] AS d, 'NaN'::double AS e";
    assert_eq!(
        text(&["sql", query, RTEMS, "--format=csv"]),
        "'@a,b,c,d,e\n'=1\\u{1b},-1,18446744073709551615,\"[1,null]\",NaN\n"
    );
    assert!(!text(&["sql", query, RTEMS]).contains('\x1b'));
    assert_eq!(rows(query, &[RTEMS])[0]["c"], u64::MAX);
    assert_eq!(
        rows(query, &[RTEMS, "--big-ints=string"])[0]["c"],
        u64::MAX.to_string()
    );
}

#[test]
fn a_long_chain_is_answered_or_refused() {
    let query = |terms: usize| format!("SELECT 1{} AS n", "+1".repeat(terms));
    assert_eq!(rows(&query(600), &[RTEMS]), json!([{ "n": 601 }]));
    assert!(refusal(&["sql", &query(4001), RTEMS]).contains("4000 words"));
}

#[test]
fn a_decimal_keeps_its_digits() {
    let query = "SELECT '12345678901234567890.123'::decimal(38,3) AS a, '1.50'::decimal(5,2) AS b";
    assert_eq!(
        rows(query, &[RTEMS]),
        json!([{ "a": "12345678901234567890.123", "b": 1.5 }])
    );
}

#[test]
fn a_sort_that_does_not_fit_goes_to_the_disk() {
    let query = "EXPLAIN ANALYZE SELECT repeat(name, 8) AS n FROM events ORDER BY n";
    let plan = text(&["sql", query, KERNEL, "--memory=16M", "-j1"]);
    assert!(
        plan.split("spill_count=")
            .skip(1)
            .any(|it| !it.starts_with('0')),
        "{plan}"
    );
}

#[test]
fn an_export_is_whole_or_absent_and_replaces_only_its_like() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let convert = [
        "convert",
        RTEMS,
        "--to",
        "parquet",
        "-o",
        out.to_str().unwrap(),
        "--force",
    ];
    let entries = |folder: &Path| folder.read_dir().unwrap().count();
    #[cfg(unix)]
    {
        let mut limited = Command::new("sh");
        limited.args([
            "-c",
            "ulimit -f 2 && exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_sillage-sql"),
        ]);
        assert_eq!(
            limited.args(convert).output().unwrap().status.code(),
            Some(2)
        );
        assert_eq!(entries(folder.path()), 0);
    }
    text(&convert[..6]);
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(out.join("sillage-tables.json")).unwrap()).unwrap();
    assert_eq!(manifest["format_version"], 1);
    assert_eq!(
        manifest["tables"].as_array().unwrap().len() + 1,
        entries(&out)
    );
    assert!(refusal(&convert[..6]).contains("give --force"));
    // As another tool would save the manifest.
    std::fs::write(out.join("sillage-tables.json"), manifest.to_string()).unwrap();
    text(&convert);
    let side_by_side = std::fs::read(out.join("events.parquet")).unwrap();
    text(&[&convert[..], &["-j1"]].concat());
    assert_eq!(
        std::fs::read(out.join("events.parquet")).unwrap(),
        side_by_side
    );
    std::fs::copy(out.join("cpus.parquet"), out.join("mine.parquet")).unwrap();
    assert!(refusal(&convert).contains("mine.parquet is not plainly a part"));
}

#[test]
fn the_keys_are_as_promised() {
    let mut found = Vec::new();
    for query in ["SHOW TABLES", "DESCRIBE events"] {
        for format in ["json", "jsonl", "csv"] {
            let output = text(&["sql", query, RTEMS, "--format", format]);
            found.extend(sillage_promised::keys(query, format, &output));
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    text(&[
        "convert",
        RTEMS,
        "--to=parquet",
        "-o",
        out.to_str().unwrap(),
    ]);
    let name = "sillage-tables.json";
    let manifest = std::fs::read_to_string(out.join(name)).unwrap();
    found.extend(sillage_promised::keys(name, "json", &manifest));
    sillage_promised::check("sql-keys", found);
}

#[test]
fn no_file_that_a_flag_names_is_replaced() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let load = format!("--load={path}@0x400000");
    for flag in ["map", "elf", "kallsyms"]
        .map(|it| format!("--{it}={path}"))
        .iter()
        .chain([&load])
    {
        let said = refusal(&[
            "convert",
            RTEMS,
            "--to=parquet",
            "--force",
            "-o",
            path,
            flag,
        ]);
        assert!(said.contains("input") && file.path().is_file(), "{said}");
    }
}

#[test]
fn standard_input_has_the_tables_of_its_file() {
    let trace = KERNEL.replace("lttng-kernel-workload", "intel-pt-synthesized");
    let query = "SELECT (SELECT count(*) FROM calls) a, (SELECT count(*) FROM branches) b, (SELECT count(*) FROM threads) c";
    let piped = Command::new(env!("CARGO_BIN_EXE_sillage-sql"))
        .args(["sql", query, "-"])
        .stdin(std::fs::File::open(&trace).unwrap())
        .output();
    assert_eq!(
        String::from_utf8(piped.unwrap().stdout).unwrap(),
        text(&["sql", query, &trace])
    );
}

#[test]
fn queries_on_standard_input_share_their_tables_and_end_at_a_mistake() {
    let script = tempfile::NamedTempFile::new().unwrap();
    let queries = "\u{feff}CREATE TABLE t AS SELECT 7 AS n;\r\nSELECT n\r\nFROM t;\r\nSELECT * FROM evnts;\r\nSELECT 8 AS n";
    std::fs::write(&script, queries).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_sillage-sql"))
        .args(["sql", RTEMS, "--format=jsonl"])
        .stdin(script.reopen().unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(String::from_utf8_lossy(&output.stdout), "{\"n\":7}\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("did you mean events?"));
}

#[test]
fn warnings_and_advice_are_passed_on() {
    let said = run(&[
        "sql",
        "SELECT count(*) FROM threads",
        KERNEL,
        "--state-layout=raw-old",
    ])
    .stderr;
    assert!(String::from_utf8_lossy(&said).contains("--state-layout"));
    let unknown = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert!(refusal(&["sql", "SELECT 1", unknown]).contains("--input-format"));
}
