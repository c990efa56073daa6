//! What the decoder itself says of a payload or a gap, so that `explain` and `flow` have the same words.

use sillage_catalog::explain::{self, Answer};
use sillage_coresight::Table;
use sillage_flow::Fault;
use sillage_intel_pt::words;

pub fn add_to(mut answer: Answer) -> Answer {
    if !answer.is_of_flow {
        return answer;
    }
    if let Some(fault) = Fault::ALL.iter().find(|fault| fault.name() == answer.name) {
        answer.note = Some(fault.meaning().into());
    }
    for field in &mut answer.fields {
        let value = field.raw.as_deref().and_then(explain::integer);
        if let Some(value) = value.and_then(|value| u64::try_from(value).ok()) {
            field.reading = reading(&answer.name, &field.name, value).or(field.reading.take());
        }
    }
    answer
}

/// `None` for a value that is too wide for its field.
fn reading(entry: &str, field: &str, value: u64) -> Option<String> {
    Some(match (entry, field) {
        (_, "mwait" | "mwait_payload") => words::mwait(value as u32, (value >> 32) as u32),
        ("mwait", "hints") => words::mwait(value.try_into().ok()?, 0),
        (_, "pwre" | "pwre_payload") | ("pwre", "payload") => {
            words::power_entry(value.try_into().ok()?)
        }
        (_, "pwrx" | "pwrx_payload") | ("pwrx", "payload") => words::power_exit(value),
        (_, "cbr") | ("cbr", "ratio") => frequency(value.try_into().ok()?),
        (_, "cbr_payload") => frequency(u16::try_from(value).ok()? as u8),
        ("exception", "number") => exception([Table::Ete, Table::Etm4M], value.try_into().ok()?),
        ("branch_address", "number") => {
            exception([Table::Etm3, Table::Etm3M], value.try_into().ok()?)
        }
        (_, "number") if entry.starts_with("itm_exception") => {
            Table::CortexM.name(value.try_into().ok()?)
        }
        _ => return None,
    })
}

fn exception(tables: [Table; 2], number: u16) -> String {
    let [usual, of_m_profile] = tables.map(|table| table.name(number));
    format!("{usual}; on the M profile, {of_m_profile}")
}

fn frequency(ratio: u8) -> String {
    let megahertz = u32::from(ratio) * 100;
    format!("{megahertz} MHz, with a bus clock of 100 MHz")
}
