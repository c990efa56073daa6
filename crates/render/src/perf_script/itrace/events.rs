//! The events that perf adds to a recording for the samples that it makes.

use sillage_flow::{Depth, Flow};
use sillage_perf::attr::{self, Attr, has};

use super::line::Event;
use super::options::Itrace;
use crate::perf_script::fields::SYNTHESIZED;

/// A bit of the event's configuration: power events are traced.
const POWER_EVENTS: u64 = 1 << 4;

/// Each with its attribute, which follows that of the `traced` event, and its name.
pub fn added(
    options: &Itrace,
    flow: &Flow,
    traced: &Attr,
) -> Result<Vec<(Event, Attr, String)>, String> {
    let is_arm = super::is_coresight(flow);
    match (is_arm, options.is_timeless, options.depth) {
        (false, true, _) => return Err("--itrace: `Z` is supported only for CoreSight".into()),
        (true, _, Depth::Addresses | Depth::SyncPoints) => {
            return Err("--itrace: `q` is only for Intel PT".into());
        }
        _ => {}
    }
    let has_states = options.power && traced.config & POWER_EVENTS != 0;
    let all = [
        (Event::Branch, options.branches != 0, ""),
        (Event::Instruction, options.instructions.is_some(), ""),
        (Event::Transaction, options.transactions, "transactions"),
        (Event::Ptwrite, options.ptwrites, "ptwrite"),
        (Event::Frequency, options.power, "cbr"),
        (Event::Sync, options.power, "psb"),
        (Event::Mwait, has_states, "mwait"),
        (Event::PowerEntry, has_states, "pwre"),
        (Event::ExecutionStop, has_states, "exstop"),
        (Event::PowerExit, has_states, "pwrx"),
    ];
    let only_if = |is_there: bool, part: u64| if is_there { part } else { 0 };
    let is_by_cpu = flow.buffers.iter().any(|buffer| buffer.cpu.is_some());
    let has_times = match is_arm {
        true => !super::cs_etm::is_timeless(options, traced),
        false => flow.timebase.is_some(),
    };
    let common = has::IP
        | has::TID
        | only_if(has_times, has::TIME)
        | only_if(is_by_cpu && traced.has(has::CPU), has::CPU);
    let stacks = only_if(options.chain > 0 && !is_arm, has::CALLCHAIN)
        | only_if(options.last_branches > 0, has::BRANCH_STACK);
    let describe = |(event, _, name): (Event, bool, &str)| {
        let mut attr = traced.clone();
        (attr.kind, attr.config, attr.sample_type) = match event {
            Event::Branch => (attr::HARDWARE, attr::BRANCHES, common | has::ADDR),
            Event::Instruction | Event::Transaction => {
                (attr::HARDWARE, attr::INSTRUCTIONS, common | stacks)
            }
            _ => (SYNTHESIZED, 0, common | stacks),
        };
        let name = match name {
            "" => attr.plain_name(),
            name => name.into(),
        };
        (event, attr, name)
    };
    let known = &all[..if is_arm { 2 } else { all.len() }];
    let wanted = known.iter().copied().filter(|&(_, is_wanted, _)| is_wanted);
    Ok(wanted.map(describe).collect())
}
