use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::{Compression, write::ZlibEncoder};

use super::*;

const MARKS: usize = 200;

pub(super) fn lines_of(bytes: &[u8], is_compressed: bool) -> Vec<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    let text = STANDARD.encode(if is_compressed {
        encoder.finish().unwrap()
    } else {
        bytes.to_vec()
    });
    let marker = |word| {
        format!(
            "*** {word} OF RECORDS BASE64{} ***",
            if is_compressed { " ZLIB" } else { "" }
        )
    };
    let body = text
        .as_bytes()
        .chunks(76)
        .map(|line| String::from_utf8(line.to_vec()).unwrap());
    ["booting".into(), marker("BEGIN")]
        .into_iter()
        .chain(body)
        .chain([marker("END")])
        .collect()
}

fn dump(is_compressed: bool) -> Vec<String> {
    let mut writer = Writer::new(10, 1);
    for part in 0..4 {
        writer
            .cpu(0)
            .anchor(part * 100_000)
            .marks((1..=50).map(|step| part * 100_000 + step * step));
    }
    lines_of(&writer.bytes, is_compressed)
}

#[test]
fn a_log_as_people_save_it_gives_the_same() {
    type Change = fn(usize, &str) -> String;
    let changes: [Change; 9] = [
        |_, line| format!("{line}\n"),
        |_, line| format!("{line}\r\n"),
        |_, line| format!("{line}\r"),
        |_, line| format!("  {line} \t\r\r\n\n"),
        |number, line| format!("[{:8.3}] {line}\n", number as f64 * 0.7),
        |number, line| format!("2026-01-02T03:04:{number:02}Z uart0>{line}\n"),
        |_, line| format!("\x1b[1;32m{line}\x1b[0m\x1b[K\r\n\0"),
        |_, line| format!("{line}\nwatchdog: 2 s left\nOK\n{}\n", "=".repeat(76)),
        |number, line| match number {
            5 => format!("{}watchdog: 2 s left\n{}\n", &line[..30], &line[30..]),
            7 => format!("{line}irq 5: spurious\n"),
            _ => format!("{line}\n"),
        },
    ];
    for is_compressed in [false, true] {
        for (index, change) in changes.iter().enumerate() {
            let log: String = dump(is_compressed)
                .iter()
                .enumerate()
                .map(|(number, line)| change(number, line))
                .collect();
            let utf16: Vec<_> = format!("\u{feff}{log}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect();
            for read in [read(log.as_bytes()), read(&utf16)] {
                assert_eq!(read.true_marks().len(), MARKS, "change {index}");
                assert!(
                    read.gaps.is_empty()
                        && read
                            .notices
                            .iter()
                            .all(|notice| notice.severity == Severity::Note),
                    "{index} {:?}",
                    read.notices
                );
            }
        }
    }
}

#[test]
fn a_stray_line_is_named() {
    let mut lines = dump(true);
    lines.insert(4, "sensor: timeout".into());
    read(lines.join("\r\n").as_bytes()).says("line 5: passed over text");
}

#[test]
fn a_cut_dump_gives_its_start_and_the_next_dump_is_whole() {
    for is_compressed in [false, true] {
        let lines = dump(is_compressed);
        let read = read([&lines[..10], &lines[1..]].concat().join("\n").as_bytes());
        assert!(read.true_marks().len() > MARKS + 20);
        read.says("line 10: the dump of line 2 is cut off");
    }
}

#[test]
fn a_missing_line_is_reported() {
    let without = |is_compressed, line| {
        let mut lines = dump(is_compressed);
        lines.remove(line);
        read(lines.join("\n").as_bytes())
    };
    assert!(without(false, 5).true_marks().len() > 150);
    without(false, 5).says("in the decoded dump of line 2, these bytes are no RTEMS records");
    without(true, 8).says("records may be missing or wrong");
    without(false, 1).says("a dump ends here whose start is missing");
}

#[test]
fn unpacking_stops_at_the_limit() {
    let mut bytes = Writer::new(10, 1).anchor(1).marks([2]).bytes.clone();
    bytes.resize(4 << 20, 0);
    let read = read(lines_of(&bytes, true).join("\n").as_bytes());
    assert_eq!(read.true_marks(), [2]);
    read.says("more than 1048576 bytes, the limit that --max-unpacked sets");
}
