//! Packets and software events, beside OpenCSD's listings of them.

use std::collections::BTreeMap;
use std::path::Path;

use libtest_mimic::Failed;
use serde_json::Value;

use crate::run;
use crate::set::Row;

/// The starts of OpenCSD's names, with Sillage's. The first that fits counts.
const NAMES: [(&str, &str); 34] = [
    ("I_ASYNC", "async"),
    ("A_SYNC", "async"),
    ("ASYNC", "async"),
    ("I_ATOM", "atom"),
    ("ATOM", "atom"),
    ("P_HDR", "atom"),
    ("I_ADDR", "target_address"),
    ("I_BAD_SEQUENCE", "bad"),
    ("I_CANCEL", "cancel"),
    ("I_CCNT", "cycle_count"),
    ("I_COMMIT", "commit"),
    ("I_CTXT", "context"),
    ("I_DISCARD", "discard"),
    ("I_EVENT", "event"),
    ("I_EXCEPT_RTN", "exception_return"),
    ("ERET", "exception_return"),
    ("EXCEPTION_EXIT", "exception_return"),
    ("I_EXCEPT", "exception"),
    ("I_TRANS_FAIL", "exception"),
    ("I_IGNORE", "ignore"),
    ("I_ITE", "instrumentation"),
    ("I_MISPREDICT", "mispredict"),
    ("I_Q", "q"),
    ("I_SCR_ADDR", "source_address"),
    ("I_SRC_ADDR", "source_address"),
    ("I_SYNC", "isync"),
    ("ISYNC", "isync"),
    ("BRANCH_ADDRESS", "branch_address"),
    ("I_TIMESTAMP", "timestamp"),
    ("TIMESTAMP", "timestamp"),
    ("I_TRACE_INFO", "trace_info"),
    ("I_TRACE_ON", "trace_on"),
    ("I_TRANS_COMMIT", "transaction_commit"),
    ("I_TRANS_ST", "transaction_start"),
];

/// What comes before a number in a listing, and the field that has it.
const PACKET_FIELDS: [(&str, &str); 9] = [
    ("Addr=", "address"),
    ("Updated val = ", "ticks"),
    ("TS=", "ticks"),
    ("Cycles=", "cycles"),
    ("Count=", "cycles"),
    ("Commit(", "commits"),
    ("Count(", "instructions"),
    ("CID=", "context_id"),
    ("Payload=", "payload"),
];
const EVENT_FIELDS: [(&str, &str); 7] = [
    ("Ma:", "master"),
    ("Ch:", "channel"),
    (") 0x", "value"),
    ("TS=", "timestamp"),
    ("ch: ", "port"),
    ("Data: ", "value"),
    ("( TS: ", "timestamp"),
];

fn number_after(line: &str, start: &str) -> Option<u64> {
    let rest = &line[line.find(start)? + start.trim_end_matches("0x").len()..];
    let word = rest.split(|it: char| !it.is_ascii_alphanumeric()).next()?;
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

fn rows(folder: &Path, arguments: &[&str]) -> Result<Vec<Value>, Failed> {
    let mut command = run::sillage(folder, arguments);
    command.arg("--format=jsonl");
    let text = run::text(command)?.stdout;
    Ok(text
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}

#[track_caller]
fn expect_fields(line: &str, own: &Value, fields: &[(&str, &str)]) {
    for (start, field) in fields {
        if let Some(number) = number_after(line, start) {
            assert_eq!(
                own["fields"][field].as_u64().unwrap_or(0),
                number,
                "{line}: {own}"
            );
        }
    }
}

pub fn is_the_same(folder: &Path, row: &Row) -> Result<(), Failed> {
    let listing = run::text(run::command("xz", folder, &["-dc", &row["file"]]))?.succeeded();
    let lines = Vec::from_iter(listing.stdout.lines());
    let is_software = |line: &&&str| {
        ["_SWTRACE(", "_ITMTRACE("]
            .iter()
            .any(|it| line.contains(it))
    };
    match Vec::from_iter(lines.iter().filter(is_software).copied()) {
        events if events.is_empty() => has_the_packets(folder, row, &lines),
        events => has_the_events(folder, row, &events),
    }
}

fn has_the_packets(folder: &Path, row: &Row, lines: &[&str]) -> Result<(), Failed> {
    let (mut own, mut listed) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for packet in rows(folder, &["flow", &row["input"], "--show=packets"])? {
        if packet["name"] != "pad" && super::buffer_of(row).is_none_or(|it| packet["buffer"] == it)
        {
            own.entry(packet["source"].as_u64())
                .or_default()
                .push(packet);
        }
    }
    for line in lines {
        let (Some(id), Some((_, rest))) = (line.split(';').nth(1), line.rsplit_once('\t')) else {
            continue;
        };
        let name = match NAMES.iter().find(|it| rest.trim().starts_with(it.0)) {
            None if rest.contains("I_TS_MARKER") => "timestamp_marker",
            None => continue,
            Some(&(_, name)) => name,
        };
        let id = u64::from_str_radix(id.trim().trim_start_matches("ID:"), 16).ok();
        listed.entry(id).or_default().push((name, *line));
    }
    assert!(!own.is_empty() && own.len() == listed.len());
    for (own, listed) in own.values().zip(listed.values()) {
        let mut listed = listed.iter().peekable();
        for packet in own {
            let &(name, line) = listed.next().ok_or("more packets than are listed")?;
            // OpenCSD reads on after a damaged header, and Sillage waits for the next sync point.
            if packet["name"] == "bad" {
                let skipped = std::iter::from_fn(|| listed.next_if(|it| it.0 != "async"));
                assert_eq!(skipped.filter(|it| it.0 == "bad").count(), 1, "{line}");
                continue;
            }
            assert_eq!(packet["name"], name, "{line}: {packet}");
            expect_fields(line, packet, &PACKET_FIELDS);
            let is_atoms =
                |word: &&str| !word.is_empty() && word.chars().all(|it| "ENW".contains(it));
            if let Some(atoms) = line.split([';', ' ']).find(is_atoms) {
                let atoms = atoms.replace('W', "");
                let bits = atoms
                    .chars()
                    .rev()
                    .fold(0, |bits, it| bits << 1 | u64::from(it == 'E'));
                let found = ["count", "bits"].map(|it| packet["fields"][it].as_u64().unwrap_or(0));
                assert_eq!(found, [atoms.len() as u64, bits], "{line}: {packet}");
            }
        }
        assert_eq!(listed.next(), None);
    }
    Ok(())
}

fn has_the_events(folder: &Path, row: &Row, lines: &[&str]) -> Result<(), Failed> {
    let mut own = rows(folder, &["print", &row["input"]])?;
    own.retain(|it| it["fields"]["text"].is_null());
    let lines = Vec::from_iter(lines.iter().filter(|it| !it.contains("ITM_TS_LOCAL")));
    assert_eq!(own.len(), lines.len());
    for (event, line) in own.iter().zip(lines) {
        if line.contains("Freq") {
            assert_eq!(
                event["fields"]["hertz"].as_u64(),
                number_after(line, ") 0x")
            );
            continue;
        }
        expect_fields(line, event, &EVENT_FIELDS);
        let is_marked = event["name"] == "stm_flag" || event["fields"]["is_marked"] == 1;
        assert_eq!(is_marked, line.contains("+Mrk"), "{line}: {event}");
    }
    Ok(())
}
