//! Arm CoreSight in a perf.data.

mod fragments;
mod metadata;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use sillage_coresight::{Arm, Fragment, Framing, Memory, Plan, SLICE_BYTES, Source, ThreadIds};
use sillage_flow::{Code, Flow, Timebase};
use sillage_model::{Notice, Severity, ThreadName};
use sillage_perf::PerfFile;
use sillage_perf::hardware::{HardwareRecords, HardwareTrace, aux};
use sillage_symbols::Machine;

use super::buffers::{Assembly, unreadable};
use super::{Opened, error};
use crate::Options;
use metadata::{Cpu, Metadata};

pub fn carry_out(
    plan: &Plan,
    shown: &Path,
    machine: Machine,
    timebase: Option<Timebase>,
    jobs: usize,
    notices: &mut Vec<Notice>,
) -> Opened {
    let (buffers, decoder) = plan
        .carry_out(jobs, notices)
        .map_err(|cause| unreadable(shown, cause))?;
    if buffers.is_empty() {
        notices.push(Notice::new(
            Severity::Warning,
            "no-sync",
            shown,
            "the instruction trace is empty",
        ));
    }
    let is_timed = buffers
        .iter()
        .flat_map(|it| &it.slices)
        .any(|slice| slice.begin != 0);
    Ok(Flow {
        path: shown.into(),
        format: sillage_coresight::FORMAT,
        code: Arc::new(Code::new(machine, &Arm)),
        buffers,
        timebase: timebase.filter(|_| is_timed),
        has_cycles: decoder.has_cycles(),
        nominal_ratio: 0,
        switch_address: None,
        thread_name: Box::new(|_, _| ThreadName::EMPTY),
        decoder: Box::new(decoder),
    })
}

/// Each CPU's trace ID, and its sink where IDs are only unique within one.
struct Routes<'a> {
    cpus: &'a [Cpu],
    /// By the index in `cpus`, what the kernel announced.
    announced: Vec<Option<u64>>,
}

impl<'a> Routes<'a> {
    fn new(cpus: &'a [Cpu], records: &HardwareRecords) -> Self {
        let by_cpu = HashMap::<_, _>::from_iter(records.hardware_ids.iter().copied());
        let announced = cpus
            .iter()
            .map(|cpu| by_cpu.get(&cpu.number).copied())
            .collect();
        Self { cpus, announced }
    }

    fn trace_id(&self, index: usize) -> u8 {
        self.announced[index].map_or(self.cpus[index].trace_id, |word| word as u8 & 127)
    }

    /// The CPUs whose trace may be in one's buffer, that one first. Of two with one ID, the earlier counts.
    fn sharing_with(&self, cpu: Option<u32>) -> Arc<[usize]> {
        let own = self.cpus.iter().position(|it| Some(it.number) == cpu);
        let sink = |index: usize| self.announced[index].map(|word| (word >> 8) as u32);
        let mut all = Vec::from_iter(0..self.cpus.len());
        all.sort_by_key(|&it| {
            (
                Some(it) != own,
                own.is_some_and(|own| sink(own) != sink(it)),
                sink(it).is_none(),
            )
        });
        all.into()
    }
}

/// From the CPU's counter, if that is what stamps the trace.
fn kernel_clock(file: &PerfFile, cpus: &[Cpu]) -> Option<Timebase> {
    let [multiplier, shift, zero] = ["counter_multiplier", "counter_shift", "counter_zero"]
        .map(|name| file.description.env(name)?.parse().ok());
    let is_its = cpus.iter().all(|cpu| cpu.has_kernel_clock);
    Timebase::new(multiplier?, shift?, zero?).filter(|_| is_its)
}

pub fn open(
    file: &PerfFile,
    shown: &Path,
    trace: HardwareTrace,
    info: &[u64],
    options: &Options,
    notices: &mut Vec<Notice>,
) -> Opened {
    let Metadata { is_snapshot, cpus } = Metadata::parse(info).map_err(|cause| {
        error(
            "damage",
            shown,
            format!("the record that describes the CoreSight trace cannot be used: {cause}"),
        )
    })?;
    let HardwareTrace {
        records,
        machine,
        names,
    } = trace;
    if let Some((_, word)) = records
        .hardware_ids
        .iter()
        .find(|(_, word)| word >> 60 != 0)
    {
        let message = format!(
            "its trace IDs are announced in the unknown version {}",
            word >> 60
        );
        return Err(error("unknown-instruction-trace", shown, message));
    }
    let assembly = Assembly::new(file, &records).map_err(|cause| unreadable(shown, cause))?;
    let (routes, memory) = (
        Routes::new(&cpus, &records),
        Memory::Processes(Arc::new(records.pids.clone())),
    );
    let source = |(index, cpu): (usize, &Cpu)| Source {
        id: routes.trace_id(index),
        unit: cpu.unit,
        cpu: Some(cpu.number),
        memory: memory.clone(),
    };
    let (placed, absent) = fragments::place(&records, is_snapshot);
    if let Some(first) = absent.first {
        let whose = first
            .cpu
            .map_or(String::new(), |cpu| format!(", the first of CPU {cpu}"));
        let message = format!(
            "the file lacks the {} bytes of trace that {} of its AUX records tell of{whose}",
            absent.bytes, absent.records
        );
        let help =
            "the recorder could not keep up; a larger buffer (-m,SIZE) or an address filter helps";
        notices.push(
            Notice::new(Severity::Warning, "aux-missing", shown, message)
                .at(first.place)
                .with_help(help),
        );
    }
    let (mut sharing, any_raw) = (
        HashMap::new(),
        records.written.iter().any(|it| it.flags & aux::RAW != 0),
    );
    let mut fragment = |it: fragments::Placed<'_>| {
        let is_raw = it
            .record
            .map_or(any_raw, |record| record.flags & aux::RAW != 0);
        let cpu = it.buffer.cpu.or(it.record.and_then(|record| record.cpu));
        let sources = sharing
            .entry(cpu)
            .or_insert_with(|| routes.sharing_with(cpu));
        let recorded = it.record.and_then(|record| record.task).map(|(_, tid)| tid);
        let tid = if it.buffer.cpu.is_some() {
            recorded
        } else {
            it.buffer.tid
        };
        Fragment {
            file: assembly.file(it.part),
            places: it.bytes,
            framing: if is_raw {
                Framing::None
            } else {
                Framing::Memory
            },
            path: shown.into(),
            sink: None,
            sources: if is_raw {
                sources.iter().copied().take(1).collect()
            } else {
                Arc::clone(sources)
            },
            other_ids: Vec::new(),
            gap: it.gap,
            time: it.record.and_then(|record| record.time),
            task: tid
                .filter(|&tid| tid != -1)
                .map(|tid| (assembly.task(tid), it.buffer.cpu)),
        }
    };
    let clock = kernel_clock(file, &cpus);
    let plan = Plan {
        sources: cpus.iter().enumerate().map(source).collect(),
        fragments: placed.into_iter().map(&mut fragment).collect(),
        schedules: assembly.schedules(),
        has_recording_clock: clock.is_some(),
        slice_bytes: options.slice_bytes.unwrap_or(SLICE_BYTES),
    };
    let timebase = clock.or(options.bare.hertz.and_then(Timebase::of_frequency));
    let mut flow = carry_out(&plan, shown, machine, timebase, options.jobs, notices)?;
    let is_nameless = cpus
        .iter()
        .all(|it| it.unit.thread_ids == ThreadIds::Nowhere)
        && clock.and(flow.timebase).is_none();
    if is_nameless
        && records
            .buffers
            .values()
            .any(|it| it.cpu.is_some() && it.tid.is_none())
    {
        let message =
            "the trace is by CPU and has no context ids, so its threads cannot be told apart";
        let help = "record with cs_etm/contextid/ on a kernel with CONFIG_PID_IN_CONTEXTIDR, or with --per-thread";
        notices.push(
            Notice::new(Severity::Warning, "threads-unknown", shown, message).with_help(help),
        );
    }
    // On another clock than the recording's, a thread has the name that it ended with.
    flow.thread_name = Box::new(move |tid, time| names.at(tid, clock.map_or(u64::MAX, |_| time)).0);
    Ok(flow)
}
