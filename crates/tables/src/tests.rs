//! The tables of small traces. Those of real ones are compared with the reports in `python/tests`.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use sillage_open::{Format, Options};
use sillage_system::Filter;

use crate::table::FIXED;
use crate::{Opening, Source, Table, type_name};

fn open(script: &str) -> (Source, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    sillage_synth::lttng::write(folder.path(), ("6.1.0", 13), script);
    let opening = Opening {
        paths: vec![folder.path().into()],
        jobs: 1,
        ..Opening::default()
    };
    (opening.open().unwrap(), folder)
}

fn open_file(path: &Path, options: Options) -> Source {
    let opening = Opening {
        paths: vec![path.into()],
        options,
        jobs: 2,
        ..Opening::default()
    };
    opening.open().unwrap()
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../samples/{name}.tar.xz"))
}

/// A sync point of Intel PT in 64-bit mode, and an overflow.
fn bare_packets() -> Vec<u8> {
    [&[2, 0x82].repeat(8)[..], &[0x99, 1, 2, 0x23, 2, 0xf3]].concat()
}

fn lines(batch: &RecordBatch) -> impl Iterator<Item = String> {
    (0..batch.num_rows()).map(|row| {
        let cells =
            batch
                .columns()
                .iter()
                .map(|column| match column.as_primitive_opt::<Int64Type>() {
                    _ if column.is_null(row) => "-".into(),
                    Some(numbers) => numbers.value(row).to_string(),
                    None => match column.as_primitive_opt::<UInt64Type>() {
                        Some(addresses) => addresses.value(row).to_string(),
                        None => column.as_string::<i32>().value(row).to_owned(),
                    },
                });
        Vec::from_iter(cells).join(" ")
    })
}

fn rows(source: &Source, name: &str, columns: &str, filter: Filter) -> Vec<String> {
    let (table, mut rows) = (source.table(name).unwrap(), Vec::new());
    let columns = Vec::from_iter(columns.split(' ').map(String::from));
    let scan = table.scan(source, Some(&columns), filter).unwrap();
    table
        .read(source, &scan, &AtomicBool::new(false), &mut |batch| {
            rows.extend(lines(&batch))
        })
        .unwrap();
    rows
}

#[test]
fn a_field_keeps_its_name_and_an_event_gives_up_a_fixed_tables() {
    let (source, _folder) = open("0 0 switch 0 0 1; 5 0 waking 2; 6 0 threads n=7");
    let all = Filter::default;
    assert_eq!(
        rows(
            &source,
            "sched:sched_waking",
            "time_ns tid event_tid",
            all()
        ),
        ["5 2 1"]
    );
    assert_eq!(rows(&source, "event:threads", "n", all()), ["7"]);
    assert_eq!(
        source.table("sched_wakin").err().unwrap(),
        "this trace has no table sched_wakin; did you mean sched_waking?"
    );
}

#[test]
fn classes_of_one_name_share_the_columns_that_have_one_type() {
    let (source, _folder) = open("1 0 tick n=1 a=2; 2 0b tick a=3 n=one");
    assert_eq!(
        rows(&source, "tick", "n n_2 a", Filter::default()),
        ["1 - 2", "- one 3"]
    );
}

#[test]
fn a_call_has_no_duration_unless_both_ends_are_sure() {
    let (source, _folder) = open(
        "0 0 switch 0 0 1; 1 0 syscall_exit_read ret=-11; 2 0 syscall_entry_read fd=3; 4 0 syscall_exit_read ret=9
        5 0 syscall_entry_read fd=3; 6 0 skip 20; 21 0 switch 1 0 1; 22 0 syscall_exit_read ret=1; 23 0 syscall_entry_exit",
    );
    let calls = |filter| {
        rows(
            &source,
            "syscalls",
            "begin_ns duration_ns tid name result error",
            filter,
        )
    };
    let expected = [
        "- - 1 read -11 EAGAIN",
        "2 2 1 read 9 -",
        "5 - 1 read - -",
        "- - 1 read 1 -",
        "23 - 1 exit - -",
    ];
    assert_eq!(calls(Filter::default()), expected);
    assert_eq!(
        calls(Filter {
            begin: Some(2),
            end: Some(5),
            ..Filter::default()
        }),
        expected[1..2]
    );
    assert_eq!(
        rows(
            &source,
            "gaps",
            "code begin_ns end_ns lost_packets",
            Filter::default()
        ),
        ["lost-packets 6 20 1"]
    );
}

#[test]
fn a_stopped_pass_gives_no_rows_and_spoils_no_later_one() {
    let (source, _folder) = open("0 0 switch 0 0 1; 7 0 switch 1 1 2; 9 0 switch 2 1 0");
    let table = source.table("threads").unwrap();
    let scan = table.scan(&source, None, Filter::default()).unwrap();
    table
        .read(&source, &scan, &AtomicBool::new(true), &mut |_| {
            panic!("a row")
        })
        .unwrap();
    assert_eq!(
        rows(&source, "threads", "tid running_ns", Filter::default()),
        ["1 7", "2 2"]
    );
}

#[test]
fn the_branches_are_those_of_the_librarys_cursor() {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |it| it.to_string())
    }
    let columns = "time_ns cpu pid tid kind op from_address to_address function to_function binary buffer instruction_count cycle_count segment error";
    for path in ["intel-pt-synthesized", "coresight-synthesized"].map(sample) {
        let flow = sillage::flow::open(&path).unwrap();
        let (mut cursor, mut expected) = (flow.branches(), Vec::new());
        while let Some(step) = cursor.next_step() {
            let cells = [
                cell(step.time_ns()),
                cell(step.cpu()),
                cell(step.pid()),
                cell(step.tid()),
                step.kind().to_owned(),
                cell(step.op()),
                cell(step.from()),
                cell(step.to()),
                cell(step.function()),
                cell(step.to_function()),
                cell(step.binary()),
                step.buffer().to_string(),
                step.instruction_count().to_string(),
                cell(step.cycle_count()),
                step.segment().to_string(),
                cell(step.error()),
            ];
            expected.push(cells.join(" "));
        }
        let source = open_file(&path, Options::default());
        let found = rows(&source, "branches", columns, Filter::default());
        assert!(expected.len() > 1000);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn a_shift_moves_calls_and_branches_before_a_range_chooses_them() {
    let times = |table: &str, column: &str, shift: i64| {
        let options = Options {
            shifts: vec![("perf.data".into(), shift.into())],
            ..Options::default()
        };
        let range = Filter {
            begin: Some(5_000_004_000 + shift),
            end: Some(5_000_008_000 + shift),
            ..Filter::default()
        };
        let source = open_file(&sample("intel-pt-synthesized"), options);
        let all = rows(&source, table, column, range);
        Vec::from_iter(all.iter().map(|it| it.parse::<i64>().unwrap() - shift))
    };
    for (table, column) in [("calls", "begin_ns"), ("branches", "time_ns")] {
        let unmoved = times(table, column, 0);
        assert!(unmoved.len() > 10);
        assert_eq!(times(table, column, -6_000_000_000), unmoved);
    }
}

#[test]
fn branches_are_read_in_the_format_that_was_asked_for() {
    // Its first sync point is too far in to give it away.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [vec![0; 2 << 20], bare_packets()].concat()).unwrap();
    let options = Options {
        format: Some(Format::IntelPt),
        ..Options::default()
    };
    let source = open_file(file.path(), options);
    let found = rows(&source, "branches", "kind error", Filter::default());
    assert!(found.iter().any(|it| it == "error overflow"), "{found:?}");
}

#[test]
fn the_empty_events_of_an_instruction_trace_point_to_its_tables() {
    let warnings = |source: &Source| {
        let table = source.table("events").unwrap();
        let scan = table.scan(source, None, Filter::default()).unwrap();
        let damage = table.read(source, &scan, &AtomicBool::new(false), &mut |_| {});
        damage.unwrap().into_warnings().concat()
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bare_packets()).unwrap();
    for path in [file.path().to_owned(), sample("coresight-synthesized")] {
        let said = warnings(&open_file(&path, Options::default()));
        assert!(said.contains("calls and branches"), "{said}");
    }
    let (with_events, _folder) = open("1 0 tick n=1");
    assert_eq!(warnings(&with_events), "");
}

#[test]
fn spans_past_a_limit_give_a_warning_and_no_damage() {
    let warnings = |depth: usize| {
        let begun = "1 0 lttng_logger msg=B|1|f;".repeat(depth);
        let (source, _folder) = open(&format!(
            "0 0 switch 0 0 1; {begun} 11 0 lttng_logger msg=E"
        ));
        let table = source.table("spans").unwrap();
        let scan = table.scan(&source, None, Filter::default()).unwrap();
        let damage = table.read(&source, &scan, &AtomicBool::new(false), &mut |_| {});
        let damage = damage.unwrap();
        assert!(!damage.is_any());
        damage.into_warnings()
    };
    assert!(warnings(16_384).is_empty());
    let past = warnings(16_385);
    assert_eq!(past.len(), 1, "{past:?}");
    assert!(past[0].starts_with("past the limit of 16,384 nested spans: "));
}

#[test]
fn the_columns_are_as_promised() {
    // Its table shows the columns that every event's has, and how fields and contexts are named.
    let (source, _folder) = open("1 0 any_event any_field=1");
    let (fixed, mut lines) = (FIXED.into_iter().map(Table::fixed), Vec::new());
    for table in fixed.chain([source.table("any_event").unwrap()]) {
        for column in table.schema.fields().iter() {
            let (name, ty) = (column.name(), type_name(column.data_type()));
            lines.push(format!("{}.{name}: {ty}", table.name));
        }
    }
    sillage_promised::check("tables", lines);
}
