use super::logs::lines_of;
use super::*;

/// So many runs, each with one mark: its number, from 1.
fn runs(count: u64) -> Vec<Vec<u8>> {
    let header = Writer::new(10, 1);
    (1..=count)
        .map(|number| header.clone().anchor(number).marks([number]).bytes.clone())
        .collect()
}

#[test]
fn the_headers_before_the_limit_are_read() {
    let runs = runs(1001);
    let read = read(&runs.concat());
    read.says(&format!(
        "offset {}: not read from here: the limit is 1000 headers in one file",
        1000 * runs[0].len()
    ));
    assert_eq!(read.true_marks(), Vec::from_iter(1..=1000_u64));
}

#[test]
fn the_dumps_before_the_limit_are_read() {
    let dumps = Vec::from_iter(runs(1001).iter().map(|run| lines_of(run, false)));
    let lines: Vec<String> = dumps.concat();
    let read = read(lines.join("\n").as_bytes());
    // A dump's marker is its second line.
    read.says(&format!(
        "line {}: not read from here: the limit is 1000 dumps",
        1000 * dumps[0].len() + 2
    ));
    assert_eq!(read.true_marks(), Vec::from_iter(1..=1000_u64));
}

fn limits_said(read: &Read) -> usize {
    let notices = read.notices.iter();
    notices.filter(|it| it.code == "over-limit").count()
}

#[test]
fn dumps_without_an_end_count_towards_the_limit() {
    let dumps = Vec::from_iter(runs(1005).iter().map(|run| {
        let lines = lines_of(run, false);
        lines[1..lines.len() - 1].to_vec()
    }));
    let lines: Vec<String> = dumps.concat();
    let read = read(lines.join("\n").as_bytes());
    read.says(&format!(
        "line {}: not read from here: the limit is 1000 dumps",
        1000 * dumps[0].len() + 1
    ));
    assert_eq!(limits_said(&read), 1);
    assert_eq!(read.true_marks(), Vec::from_iter(1..=1000_u64));
}

#[test]
fn the_limit_on_headers_is_said_once_for_all_dumps() {
    let runs = runs(1010);
    let lines = Vec::from_iter(
        runs.chunks(2)
            .flat_map(|two| lines_of(&two.concat(), false)),
    );
    let read = read(lines.join("\n").as_bytes());
    read.says("not read from here: the limit is 1000 headers in one file");
    assert_eq!(limits_said(&read), 1);
    assert_eq!(read.true_marks(), Vec::from_iter(1..=1000_u64));
}

#[test]
fn the_last_damaged_place_reaches_to_the_end() {
    let (mut writer, mut places) = (Writer::new(10, 1), Vec::new());
    for micros in 1..=10_002 {
        writer.anchor(micros).marks([micros]);
        places.push(writer.bytes.len());
        // Only a header has this item.
        writer.untimed("VERSION", 10);
    }
    let read = writer.read();
    read.says(&format!(
        "offset {}: these bytes are no RTEMS records, and the limit of 10000 damaged places is reached; {} bytes",
        places[9999],
        writer.bytes.len() - places[9999]
    ));
    assert_eq!(read.gaps.len(), 10_000);
    assert_eq!(read.true_marks(), Vec::from_iter(1..=10_000_u64));
}

#[test]
fn no_thread_has_a_name_once_there_are_too_many_namings() {
    let mut writer = Writer::new(10, 1);
    writer.anchor(1).at(2, "THREAD_CREATE", 1).name("ONE ");
    let deletion = writer.bytes.len();
    writer.at(3, "THREAD_DELETE", 2);
    let others = writer.bytes[deletion..].repeat(999_997);
    writer.bytes.extend_from_slice(&others);
    // The millionth, and one too many.
    writer.at(4, "THREAD_CREATE", 3).name("LAST");
    writer
        .at(5, "THREAD_SWITCH_IN", 1)
        .at(6, "THREAD_SWITCH_IN", 3);
    writer.at(7, "THREAD_CREATE", 4).name("OVER");
    // The first thread's id may have been given out again by now.
    writer
        .at(8, "THREAD_SWITCH_IN", 4)
        .at(9, "THREAD_SWITCH_IN", 1);
    let read = read_from(&open(&writer.bytes), Some(4000));
    read.says("later threads have no names: the limit is 1000000 creations and deletions");
    let switches = read.named("THREAD_SWITCH_IN");
    assert_eq!(
        Vec::from_iter(switches.map(|seen| (seen.data, seen.name.as_str()))),
        [(1, "ONE "), (3, "LAST"), (4, ""), (1, "")]
    );
}
