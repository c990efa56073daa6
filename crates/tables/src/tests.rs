//! The tables of small traces. Those of real ones are compared with the reports in `python/tests`.

use std::sync::atomic::AtomicBool;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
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

fn lines(batch: &RecordBatch) -> impl Iterator<Item = String> {
    (0..batch.num_rows()).map(|row| {
        let cells =
            batch
                .columns()
                .iter()
                .map(|column| match column.as_primitive_opt::<Int64Type>() {
                    _ if column.is_null(row) => "-".into(),
                    Some(numbers) => numbers.value(row).to_string(),
                    None => column.as_string::<i32>().value(row).to_owned(),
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
