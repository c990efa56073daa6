//! Programs and their recordings as files, and what a flow says of them.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sillage_flow::{Fault, Flow, Options, Reader, Sink, Step, Tally, What};
use sillage_intel_pt::slices;
use sillage_open::OpenFlow;
use sillage_synth::{
    Cpu, Form, Hardware, Mapping, Program, Recording, Settings, Thread, elf, is_kernel,
};
use tempfile::TempDir;

pub const FIRST: Thread = Thread::main(100);
pub const SECOND: Thread = Thread::main(200);

/// A folder for a recording and its binaries.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// The thread starts to run the program. Its files are `NAME0`, `NAME1` and so on, or `vmlinux`.
    pub fn exec(
        &self,
        recording: &mut Recording<impl Hardware>,
        thread: Thread,
        name: &str,
        program: &Program,
    ) {
        recording.exec(thread, name);
        for (index, section) in program.sections.iter().enumerate() {
            if is_kernel(section.address) {
                self.write("vmlinux", &elf::file(section, section.address));
                recording.map_kernel(section);
            } else {
                let file = format!("{name}{index}");
                recording.map(thread, &Mapping::install(section, self.0.path(), &file));
            }
        }
    }

    pub fn open_bytes(&self, bytes: &[u8]) -> Result<OpenFlow, Vec<sillage_model::Notice>> {
        self.open_with(bytes, sillage_open::Options::default())
    }

    pub fn open_with(
        &self,
        bytes: &[u8],
        mut options: sillage_open::Options,
    ) -> Result<OpenFlow, Vec<sillage_model::Notice>> {
        let kernel = self.0.path().join("vmlinux");
        options
            .sources
            .elf
            .extend(kernel.exists().then_some(kernel));
        sillage_open::flow(self.write("perf.data", bytes), &options)
    }

    pub fn open_as(&self, recording: &Recording<impl Hardware>, form: &Form) -> Arc<Flow> {
        self.open_bytes(&recording.perf_data(form)).unwrap().flow
    }

    pub fn open(&self, recording: &Recording<impl Hardware>) -> Arc<Flow> {
        self.open_as(recording, &Form::default())
    }
}

/// One thread's recording of a program.
pub struct Traced {
    pub program: Program,
    pub recording: Recording,
    pub flow: Arc<Flow>,
    pub folder: Folder,
}

impl Traced {
    pub fn of(
        program: Program,
        settings: &Settings,
        work: impl FnOnce(&mut Cpu, &Program),
    ) -> Self {
        let (folder, mut recording) = (Folder::new(), Recording::per_thread(settings, &[FIRST]));
        folder.exec(&mut recording, FIRST, "code", &program);
        recording.turn(0, FIRST, |cpu| work(cpu, &program));
        Self {
            flow: folder.open(&recording),
            program,
            recording,
            folder,
        }
    }

    pub fn with(settings: &Settings, code: &str, script: &str) -> Self {
        Self::of(Program::assemble(code), settings, |cpu, program| {
            cpu.run(&program.path(script))
        })
    }

    /// See [`Program::path`] for the script.
    pub fn new(code: &str, script: &str) -> Self {
        Self::with(&Settings::default(), code, script)
    }
}

pub fn with_kernel() -> Settings {
    Settings {
        traces_kernel: true,
        ..Settings::default()
    }
}

/// The same flow, with a slice for each sync point.
pub fn finely_sliced(flow: Arc<Flow>) -> Arc<Flow> {
    let mut flow = Arc::into_inner(flow).expect("no reader is left");
    for buffer in &mut flow.buffers {
        let mut stretches = std::mem::take(&mut buffer.slices);
        stretches.dedup_by_key(|slice| slice.stretch.clone());
        for it in stretches {
            slices::cut(&buffer.stream, it.stretch, it.gap, 1, &mut buffer.slices).unwrap();
        }
    }
    Arc::new(flow)
}

/// All that a full walk of one buffer gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Walked {
    /// Each with its thread's id, or 0.
    pub instructions: Vec<(i32, u64)>,
    /// For each of those that a packet told of: its index and its nanoseconds.
    pub times: Vec<(usize, u64)>,
    pub gaps: Vec<Fault>,
}

/// By buffer. It also checks that the faster count has the same totals.
#[track_caller]
pub fn walk(flow: &Arc<Flow>, jobs: usize) -> Vec<Walked> {
    let mut all = vec![(Walked::default(), Tally::default()); flow.buffers.len()];
    let mut addresses = sillage_flow::ByBlock::default();
    for piece in Reader::new(flow, Options::default(), jobs) {
        let ((walked, tally), mut steps) = (&mut all[piece.buffer()], piece.steps());
        let tid = piece.task().map_or(0, |task| task.tid);
        while let Some(step) = steps.next() {
            match step {
                Step::Run(run) => {
                    let decode = || flow.code.instructions(run.block);
                    let block = addresses.get(run.block, decode).iter();
                    (walked.instructions).extend(block.map(|it| (tid, it.address)));
                    let time = flow.nanoseconds(steps.moment.now.ticks);
                    let time = time.filter(|_| run.is(sillage_flow::Run::TIMED));
                    (walked.times).extend(time.map(|time| (walked.instructions.len() - 1, time)));
                    tally.run(*run);
                }
                Step::Mark(mark) => {
                    if let What::Gap(gap) = mark.what {
                        walked.gaps.push(gap.fault);
                    }
                    tally.mark(mark.clone());
                }
            }
            assert_eq!(steps.moment.instructions, walked.instructions.len() as u64);
        }
    }
    let totals = |it: &Tally| {
        let gaps = Fault::ALL.map(|fault| it.faults.count(fault));
        (it.instructions, it.branches, it.interrupts, gaps)
    };
    for ((_, walked), counted) in all.iter().zip(flow.count(jobs)) {
        assert_eq!(
            totals(&counted),
            totals(walked),
            "the count is not the walk's"
        );
    }
    all.into_iter().map(|(walked, _)| walked).collect()
}

/// Shows the first difference, and not two long lists.
#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T], what: &str) {
    let at = found
        .iter()
        .zip(expected)
        .take_while(|(a, b)| a == b)
        .count();
    let [found, expected] =
        [found, expected].map(|it| &it[at.saturating_sub(2)..it.len().min(at + 3)]);
    assert!(
        found == expected,
        "{what}, at {at}:\n   found {found:x?}\nexpected {expected:x?}"
    );
}

/// Each buffer has the instructions that its CPU ran, with no other gaps than these.
#[track_caller]
pub fn assert_true(flow: &Arc<Flow>, recording: &Recording, gaps: &[Fault]) {
    let walked = walk(flow, 1);
    assert_eq!(walked.len(), recording.cpus.len());
    assert_eq!(
        Vec::from_iter(walked.iter().flat_map(|it| it.gaps.clone())),
        gaps
    );
    for (walked, cpu) in walked.iter().zip(&recording.cpus) {
        assert!(!cpu.truth.is_empty());
        assert_same(&walked.instructions, &cpu.truth, "instructions");
    }
}
