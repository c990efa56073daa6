//! The field `synth`, and the lines of errors.

use sillage_flow::{Fault, Flow, Mark, What};
use sillage_intel_pt::words;

use super::line::{Event, Line};

/// As C prints `%#x`.
pub fn hex(value: u64) -> String {
    match value {
        0 => "0".into(),
        _ => format!("{value:#x}"),
    }
}

/// The bytes of a payload that reads as text.
fn printable(payload: u64) -> String {
    let text = String::from_iter(payload.to_le_bytes().map(char::from));
    let text = text.trim_end_matches('\0');
    let is_plain = text.chars().all(|it| (' '..='~').contains(&it));
    if is_plain { text.into() } else { String::new() }
}

pub fn synth(line: &Line, marks: &[Mark], flow: &Flow) -> String {
    let text = match line.event {
        Event::Sync => format!(" psb offs: {}", hex(line.number)),
        _ => payload(&marks[line.number as usize], flow),
    };
    format!("{text:34}")
}

fn payload(mark: &Mark, flow: &Flow) -> String {
    let has_ip = u8::from(mark.from.is_some());
    match mark.what {
        What::Ptwrite { payload, .. } => {
            format!(
                " IP: {has_ip} payload: {} {} ",
                hex(payload),
                printable(payload)
            )
        }
        What::Mwait { hints, extensions } => {
            let [hints, extensions] = [hints & 0xff, extensions & 3].map(|it| hex(it.into()));
            format!(" hints: {hints} extensions: {extensions} ")
        }
        What::PowerEntry { payload } => {
            let (is_own_choice, state, sub_state) = words::power_entry_parts(payload);
            let hardware = u8::from(is_own_choice);
            format!(" hw: {hardware} cstate: {state} sub-cstate: {sub_state} ")
        }
        What::ExecutionStop => format!(" IP: {has_ip} "),
        What::PowerExit { payload } => {
            let (last, deepest, reason) = words::power_exit_parts(payload);
            let reason = hex(reason.into());
            format!(" deepest cstate: {deepest} last cstate: {last} wake reason: {reason} ")
        }
        What::Frequency { ratio } => {
            let megahertz = flow.kilohertz(ratio).unwrap_or(0).saturating_add(500) / 1000;
            let share = (1000 * u32::from(ratio)).checked_div(flow.nominal_ratio.into());
            let share = share.map(|it| format!("({:3}%) ", (it + 5) / 10));
            format!(
                " cbr: {ratio:2} freq: {megahertz:4} MHz {}",
                share.unwrap_or_default()
            )
        }
        _ => String::new(),
    }
}

/// `None` for what perf does not count as an error.
pub fn error(fault: Fault) -> Option<&'static str> {
    Some(match fault {
        Fault::Unrecorded | Fault::Elided => return None,
        Fault::Damage => "3: Bad packet",
        Fault::NoCode => "5: Failed to get instruction",
        Fault::Mismatch => "6: Trace doesn't match instruction",
        Fault::Overflow => "7: Overflow packet",
        Fault::DataLost => "8: Lost trace data",
        Fault::EndlessLoop => "10: Never-ending loop (refer perf config intel-pt.max-loops)",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_payload_of_plain_text_is_shown_as_text() {
        let payloads = [*b"hello\0\0\0", *b"a\0b\0\0\0\0\0", *b"\x1b[2J\0\0\0\0"];
        let shown = payloads.map(|bytes| printable(u64::from_le_bytes(bytes)));
        assert_eq!(shown, ["hello", "", ""]);
    }
}
