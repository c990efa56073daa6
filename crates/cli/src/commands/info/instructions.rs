//! The instruction traces beside a recording's events.

use serde_json::{Value, json};
use sillage_flow::Flow;
use sillage_model::words::{bytes, count};
use sillage_model::{Notice, Recording, Severity};
use sillage_open::{SideBand, Spools};

use crate::input::Input;

/// Whether it is a reader's note that its file has an instruction trace.
pub fn is_pointer(notice: &Notice) -> bool {
    notice.code == Notice::HARDWARE_TRACE
}

/// Whether one of its files has an instruction trace.
pub fn are_in(recording: &Recording) -> bool {
    recording.notices.iter().any(is_pointer)
}

/// Also returns what there is to say of them that the recording has not said.
pub fn open(recording: &Recording, spools: &Spools, input: &Input) -> (Vec<Flow>, Vec<Notice>) {
    let options = input.options(false, SideBand::None);
    let (mut flows, mut notices) = (Vec::new(), Vec::new());
    for pointer in recording.notices.iter().filter(|it| is_pointer(it)) {
        match spools.flow_of(&pointer.path, &options, &mut notices) {
            Some(Ok(flow)) => flows.push(flow),
            // Other hardware's trace is no damage.
            Some(Err(notice)) if notice.code == "unknown-instruction-trace" => {
                notices.push(Notice {
                    severity: Severity::Note,
                    ..*notice
                });
            }
            Some(Err(notice)) => notices.push(*notice),
            None => {}
        }
    }
    notices.retain(|notice| !recording.notices.contains(notice));
    (flows, notices)
}

/// Such as `Intel PT, 4 buffers by CPU, 1.2 MiB, with times, without cycles`.
pub(super) fn describe(flow: &Flow) -> String {
    let buffers = count(flow.buffers.len() as u64, "buffer");
    let is_by_cpu = flow.buffers.iter().any(|buffer| buffer.cpu.is_some());
    let whose = if is_by_cpu { " by CPU" } else { "" };
    let mut slices = flow.buffers.iter().flat_map(|buffer| &buffer.slices);
    let times = match flow.timebase {
        Some(_) => "with times",
        None if slices.any(|slice| slice.begin != 0) => "with time stamps of an unknown rate",
        None => "without times",
    };
    let cycles = if flow.has_cycles { "with" } else { "without" };
    format!(
        "{}, {buffers}{whose}, {}, {times}, {cycles} cycles",
        flow.format,
        bytes(flow.bytes())
    )
}

pub(super) fn as_json(flow: &Flow) -> Value {
    json!({
        "format": flow.format,
        "buffers": flow.buffers.len(),
        "bytes": flow.bytes(),
        "has_times": flow.timebase.is_some(),
        "has_cycles": flow.has_cycles,
    })
}
