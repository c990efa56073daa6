//! A case of the decoder: code, packets and the flow that they mean.
//!
//! The flow names each instruction that ran, with `*` if in a transaction. All else is in brackets.

use std::sync::Arc;

use sillage_flow::{BlockId, Cause, Flow, Mark, Options, Reader, Run, Step, What};
use sillage_intel_pt::{Config, IntelPt};
use sillage_open::Format;
use sillage_synth::{Packets, Program, elf};

use crate::support::{Folder, finely_sliced, walk};

pub struct Case {
    pub program: Program,
    pub config: Config,
    /// The flow has `@TICKS` before each step at which the time changes.
    pub shows_time: bool,
    pub folder: Folder,
}

impl Case {
    pub fn new(code: &str) -> Self {
        Self::of(Program::assemble(code))
    }

    pub fn of(program: Program) -> Self {
        Self {
            program,
            config: Config::default(),
            shows_time: false,
            folder: Folder::new(),
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    pub fn open_bytes(&self, bytes: &[u8]) -> Arc<Flow> {
        let mut options = sillage_open::Options {
            format: Some(Format::IntelPt),
            ..Default::default()
        };
        for (index, section) in self.program.sections.iter().enumerate() {
            let file = elf::file(section, section.address);
            (options.sources.elf).push(self.folder.write(&format!("code{index}"), &file));
        }
        let opened = sillage_open::flow(self.folder.write("trace.pt", bytes), &options).unwrap();
        Arc::new(Flow {
            decoder: Box::new(IntelPt::new(self.config.clone())),
            ..Arc::into_inner(opened.flow).unwrap()
        })
    }

    pub fn open(&self, packets: &str) -> Arc<Flow> {
        self.open_bytes(&Packets::from_script(packets, &self.program).bytes)
    }

    /// Whether the trace is one slice or many, and whether it is walked or counted.
    #[track_caller]
    pub fn gives(&self, packets: &str, expected: &str) -> &Self {
        let expected = Vec::from_iter(expected.split_whitespace()).join(" ");
        let flow = self.open(packets);
        assert_eq!(self.describe(&flow), expected, "from {packets}");
        walk(&flow, 1);
        let flow = finely_sliced(flow);
        assert_eq!(self.describe(&flow), expected, "in slices, from {packets}");
        walk(&flow, 1);
        self
    }

    pub fn describe(&self, flow: &Arc<Flow>) -> String {
        let (mut words, mut ticks) = (Vec::new(), 0);
        for piece in Reader::new(flow, Options::default(), 1) {
            let mut steps = piece.steps();
            while let Some(step) = steps.next() {
                let timed = match step {
                    Step::Run(run) => {
                        let last = words.len() + usize::from(run.instructions) - 1;
                        words.extend(self.run(flow, run));
                        last
                    }
                    Step::Mark(mark) => {
                        let Some(text) = self.mark(mark) else {
                            continue;
                        };
                        words.push(format!("[{text}]"));
                        words.len() - 1
                    }
                };
                let now = steps.moment.now.ticks;
                if self.shows_time && std::mem::replace(&mut ticks, now) != now {
                    words.insert(timed, format!("@{now}"));
                }
            }
        }
        words.join(" ")
    }

    fn run(&self, flow: &Flow, run: &Run) -> Vec<String> {
        let star = if run.is(Run::IN_TRANSACTION) { "*" } else { "" };
        let instructions = flow.code.instructions(run.block).into_iter();
        let mut words =
            Vec::from_iter(instructions.map(|it| self.program.place(it.address) + star));
        words.extend(run.is(Run::ENDS_TRACE).then(|| match run.next {
            BlockId::UNKNOWN => "[off]".into(),
            next => format!("[off to {}]", self.program.place(flow.code.address(next))),
        }));
        words
    }

    fn mark(&self, mark: &Mark) -> Option<String> {
        let place = |word, address: Option<u64>| {
            address.map_or(String::new(), |it| {
                format!(" {word}{}", self.program.place(it))
            })
        };
        let start = match &mark.what {
            What::Sync { .. } => return None,
            What::Gap(gap) => return Some(gap.fault.name().into()),
            What::End => return Some("end".into()),
            What::Begin(Cause::Enabled) => return Some("on".into()),
            What::Begin(Cause::Sync) => return Some("sync".into()),
            What::Begin(Cause::Resumed) => return Some("resume".into()),
            What::PageTable { cr3, is_guest } => {
                format!("cr3 {cr3:#x}{}", if *is_guest { " guest" } else { "" })
            }
            What::Vmcs { address } => format!("vmcs {address:#x}"),
            What::Frequency { ratio } => format!("cbr {ratio}"),
            What::InterruptFlag { is_enabled } => format!("iflag {}", u8::from(*is_enabled)),
            What::Event { kind, vector, data } => {
                let data = data
                    .iter()
                    .map(|(kind, value)| format!(" {kind}={value:#x}"));
                format!("event {kind} vector {vector}{}", String::from_iter(data))
            }
            What::Sample { items } => {
                let items = items
                    .iter()
                    .map(|it| format!(" {}.{}={:#x}", it.block, it.id, it.value));
                format!("pebs{}", String::from_iter(items))
            }
            what => {
                let payload = what.payload().map(|it| format!(" {it:#x}"));
                format!("{}{}", what.kind()?, payload.unwrap_or_default())
            }
        };
        let end = if mark.ends_trace { ", off" } else { "" };
        Some(format!(
            "{start}{}{}{end}",
            place("at ", mark.from),
            place("to ", mark.to)
        ))
    }
}
