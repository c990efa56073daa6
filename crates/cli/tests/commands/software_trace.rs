//! ITM and STM, as bare streams.

use std::fs;

use serde_json::json;
use tempfile::NamedTempFile;

use crate::support::{Ran, run};

fn on(format: &str, bytes: &[u8], arguments: &[&str]) -> Ran {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let input = [
        file.path().to_str().unwrap(),
        "--input-format",
        format,
        "--timestamp-freq=1000000",
    ];
    run(&[arguments, &input].concat())
}

/// What happens (1 to 3) to an exception, and so many ticks since the last packet.
fn exception(function: u8, number: u8, ticks: u8) -> [u8; 5] {
    [0x0e, number, function << 4, 0xc0, ticks]
}

#[test]
fn writes_to_a_port_are_events_and_make_lines() {
    let bytes = b"\x01h\x0a\x34\x12\x30\x03i!\r\n\x20\x09\x1b\x09\n";
    assert_eq!(
        on("itm", bytes, &["print"]).text(),
        "0.000003000 itm_write port=0 size=1 value=0x68\n\
         0.000003000 itm_write port=1 size=2 value=0x1234\n\
         0.000005000 itm_write port=0 size=4 value=0xa0d2169\n\
         0.000005000 itm_text port=0 text=hi!\n\
         0.000005000 itm_write port=1 size=1 value=0x1b\n\
         0.000005000 itm_write port=1 size=1 value=0xa\n"
    );
}

#[test]
fn exceptions_nest_on_the_timeline() {
    let bytes = [
        exception(1, 15, 10),
        exception(1, 19, 5),
        exception(2, 19, 20),
        exception(3, 15, 1),
        exception(2, 15, 4),
        exception(3, 0, 1),
    ];
    let svg = on("itm", bytes.as_flattened(), &["plot", "-o-"]).text();
    assert!(svg.contains("SysTick") && svg.contains("IRQ 3"), "{svg}");
    let rows = on("itm", bytes.as_flattened(), &["print", "--format=jsonl"]).rows();
    assert_eq!(rows[2]["name"], "itm_exception_exit");
    assert_eq!(rows[2]["time_ns"], 35_000);
    assert_eq!(
        rows[2]["fields"],
        json!({"number": 19, "value": 0x2013, "name": "IRQ 3"})
    );
}

#[test]
fn after_damage_reading_resumes_at_a_sync_packet() {
    let ran = on(
        "itm",
        b"\x09\x01\x04\x09\x02\0\0\0\0\0\x80\x09\x03\x05\x21",
        &["print"],
    );
    ran.says(1, "offset 2");
    let values = Vec::from_iter(
        ran.stdout
            .lines()
            .filter_map(|it| Some(it.split_once("value=")?.1)),
    );
    assert_eq!(values, ["0x1", "0x3", "0x21 (CPI|CYC)"]);
}

#[test]
fn an_stms_nibbles_give_its_writes() {
    // A sync packet, version 3, master 0x41, channel 2, "ok\n" in one word, and a stamped flag.
    let nibbles = format!("{}0 f003 141 302 6000a6b6f e210 0", "f".repeat(21)).replace(' ', "");
    let nibbles = Vec::from_iter(nibbles.chars().map(|it| it.to_digit(16).unwrap() as u8));
    let bytes = Vec::from_iter(nibbles.chunks_exact(2).map(|it| it[0] | it[1] << 4));
    let rows = on("stm", &bytes, &["print", "--format=jsonl"]).rows();
    assert_eq!(rows[0]["fields"]["value"], 0xa6b6f);
    assert_eq!(
        rows[1]["fields"],
        json!({"master": 0x41, "channel": 2, "text": "ok"})
    );
    assert_eq!(
        (&rows[2]["name"], &rows[2]["time_ns"]),
        (&json!("stm_flag"), &json!(16_000))
    );
}

#[test]
fn random_bytes_end_in_a_report_and_each_event_is_explained() {
    for (seed, format) in (0..8).zip(["itm", "stm"].into_iter().cycle()) {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..300 {
            bytes.extend(if format == "itm" {
                &b"\0\0\0\0\0\x80"[..]
            } else {
                b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x0f"
            });
            bytes.extend((0..20).map(|_| rng.u8(..)));
        }
        let ran = on(format, &bytes, &["print"]);
        assert!(
            ran.status == 1 && ran.stdout.lines().count() > 300,
            "{}",
            ran.stderr
        );
        let coverage = on(format, &bytes, &["explain", "--coverage"]).stdout;
        assert!(coverage.ends_with("fields are explained.\n"), "{coverage}");
    }
}
