//! The arguments of `flow`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use sillage_flow::samples::Period;
use sillage_model::units::parse_duration;
use sillage_open::Options;
use sillage_program::input::{BareArgs, CodeArgs, StampArgs, parse_size};

use crate::args::{Format, Jobs, Output};
use crate::commands::plot;
use crate::range::RangeArgs;
use crate::report::Failure;

/// Follow an instruction trace: every instruction that ran, and the calls that they make up.
///
/// It needs the very binaries that ran, and says which are missing.
#[derive(Args)]
pub struct Flow {
    /// A perf.data with Intel PT or Arm CoreSight, a CoreSight snapshot, an archive of either, a bare stream of Intel PT, or `-`.
    #[arg(value_name = "TRACE")]
    pub trace: PathBuf,
    /// What to print. [default: summary]
    #[arg(long, value_enum, value_name = "WHAT", ignore_case = true, conflicts_with_all = ["to", "out"])]
    pub show: Option<Show>,
    /// Write a file for another tool instead. [default: svg for an OUT that ends in .svg]
    #[arg(long, value_enum, value_name = "FORM", ignore_case = true)]
    to: Option<Form>,
    /// The file for --to, or `-` for standard output.
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    pub out: Option<PathBuf>,
    /// Replace OUT if it exists. An input is never replaced.
    #[arg(long, requires = "out")]
    pub force: bool,
    /// For calls and tree: the most levels, counted from --function if it is given.
    #[arg(long, value_name = "N")]
    pub depth: Option<NonZeroU64>,
    /// For calls: list the costliest first, 20 unless --limit says otherwise. With --function, only its own calls.
    #[arg(long, value_enum, value_name = "WEIGHT", ignore_case = true)]
    pub sort: Option<Weight>,
    /// For samples: instructions, as in 1000, or a time, as in 10us. [default: 100000]
    #[arg(long, value_parser = parse_period)]
    pub period: Option<Period>,
    /// For samples: how many of the last branches each has. [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    pub branches: Option<u16>,
    /// For folded and svg: what a stack weighs. [default: instructions]
    #[arg(long, value_enum, ignore_case = true)]
    pub weight: Option<Weight>,
    /// For lcov, autofdo and bolt: the binary, by its path or its file's name.
    #[arg(long, value_name = "NAME")]
    pub binary: Option<String>,
    /// Of the flame graph, in pixels. [default: 1200]
    #[arg(long, value_parser = clap::value_parser!(u32).range(640..=8000))]
    pub width: Option<u32>,
    /// Draw the flame graph on a dark ground.
    #[arg(long)]
    pub dark: bool,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Read the input as this format instead of judging by its content.
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    input_format: Option<InputFormat>,
    /// The most that an archive may unpack to.
    #[arg(long, value_name = "SIZE", default_value = "64G", value_parser = parse_size)]
    max_unpacked: u64,
    #[command(flatten)]
    stamps: StampArgs,

    /// Only this thread: an id, or the name it ended with, in which * and ? are wildcards. May be repeated.
    #[arg(short, long, value_name = "ID|NAME", help_heading = "Filters")]
    pub thread: Vec<String>,
    /// Only this CPU. May be repeated.
    #[arg(
        long,
        value_name = "N",
        value_delimiter = ',',
        help_heading = "Filters"
    )]
    pub cpu: Vec<u32>,
    /// Only the calls of this function, with all that they call; * and ? are wildcards. May be repeated.
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    pub function: Vec<String>,
    /// Only its Nth call, from 1.
    #[arg(
        long,
        value_name = "N",
        requires = "function",
        help_heading = "Filters"
    )]
    pub nth: Option<NonZeroU64>,
    /// With so many of the thread's instructions before and after that call.
    #[arg(
        long,
        value_name = "INSTRUCTIONS",
        requires = "nth",
        help_heading = "Filters"
    )]
    pub around: Option<u64>,
    /// Stop after so many rows.
    #[arg(short = 'n', long, value_name = "N", help_heading = "Filters", conflicts_with_all = ["to", "out"])]
    pub limit: Option<u64>,
    #[command(flatten)]
    pub range: RangeArgs,

    #[command(flatten)]
    code: CodeArgs,
    #[command(flatten)]
    bare: BareArgs,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum InputFormat {
    Perf,
    IntelPt,
    Snapshot,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Show {
    /// Counts of instructions, branches and gaps.
    Summary,
    /// The trace itself, which takes no code.
    Packets,
    /// Each stretch of instructions up to a branch.
    Ranges,
    /// With disassembly and source lines.
    Instructions,
    /// Those taken, with interrupts, gaps, power events and PTWRITE.
    Branches,
    /// Each call, nested.
    Calls,
    /// Calls summed by their callers.
    Tree,
    /// One instruction in each --period, with its stack.
    Samples,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Form {
    /// One line for each stack, as FlameGraph and speedscope read them.
    Folded,
    /// A flame graph.
    Svg,
    /// Coverage, for genhtml.
    Lcov,
    /// For clang's -fprofile-sample-use.
    Autofdo,
    /// For llvm-bolt's -data.
    Bolt,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Weight {
    Instructions,
    Time,
    Cycles,
}

impl Weight {
    pub fn word(self) -> &'static str {
        ["instructions", "time", "cycles"][self as usize]
    }

    pub fn of(self, amounts: sillage_flow::calls::Amounts) -> u64 {
        [amounts.instructions, amounts.nanoseconds, amounts.cycles][self as usize]
    }

    /// `flag` is the one that named it.
    pub fn check(self, flag: &str, flow: &sillage_flow::Flow) -> Result<(), String> {
        match self {
            Self::Time if flow.timebase.is_none() => {
                Err(format!("{flag} time: this trace has no times"))
            }
            Self::Cycles if !flow.has_cycles => Err(format!(
                "{flag} cycles: this trace does not count them; record with cyc"
            )),
            _ => Ok(()),
        }
    }
}

impl Flow {
    pub(super) fn form(&self) -> Option<Form> {
        let ending = self.out.as_deref().and_then(|path| path.extension());
        (self.to).or(ending
            .is_some_and(|it| it.eq_ignore_ascii_case("svg"))
            .then_some(Form::Svg))
    }

    /// The files that are named to be read.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        let sources = self.code.sources();
        let loaded = self.bare.named_files().cloned();
        let code = (sources.elf.into_iter().chain(sources.kallsyms)).chain(loaded);
        code.chain([self.trace.clone()]).collect()
    }

    /// Refuses a flag that would have no effect.
    pub(super) fn check(&self) -> Result<(), Failure> {
        if let (None | Some(Form::Svg), Some(path)) = (self.to, &self.out) {
            plot::check_ending(path)?;
        }
        let shows = |shows: &[Show]| self.show.is_some_and(|show| shows.contains(&show));
        let writes = |forms: &[Form]| self.form().is_some_and(|form| forms.contains(&form));
        let is_filtered = !self.thread.is_empty() || !self.function.is_empty();
        let mistakes = [
            (self.out.is_some() && self.form().is_none(), "-o needs --to"),
            (
                writes(&[Form::Svg]) && self.out.is_none(),
                "--to svg needs -o OUT, or -o - for standard output",
            ),
            (
                self.depth.is_some() && !shows(&[Show::Calls, Show::Tree]),
                "--depth is for --show calls and tree",
            ),
            (
                self.sort.is_some() && !shows(&[Show::Calls]),
                "--sort is for --show calls",
            ),
            (
                self.sort.is_some() && self.nth.is_some(),
                "--sort ranks all the calls, and --nth chooses one; give one of them",
            ),
            (
                (self.period.is_some() || self.branches.is_some()) && !shows(&[Show::Samples]),
                "--period and --branches are for --show samples",
            ),
            (
                self.weight.is_some() && !writes(&[Form::Folded, Form::Svg]),
                "--weight is for --to folded and svg",
            ),
            (
                self.binary.is_some() && !writes(&[Form::Lcov, Form::Autofdo, Form::Bolt]),
                "--binary is for --to lcov, autofdo and bolt",
            ),
            (
                (self.width.is_some() || self.dark) && !writes(&[Form::Svg]),
                "--width and --dark are for --to svg",
            ),
            (
                self.form().is_some() && self.output.format != Format::Text,
                "--format is for --show; what --to writes has a form of its own",
            ),
            (
                is_filtered && shows(&[Show::Packets]),
                "packets have no thread or function; --cpu, --begin and --end choose them",
            ),
        ];
        let mistake = mistakes.into_iter().find(|&(is_made, _)| is_made);
        mistake.map_or(Ok(()), |(_, message)| Err(Failure::Usage(message.into())))
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options {
            format: self.input_format.map(|format| match format {
                InputFormat::Perf => sillage_open::Format::Perf,
                InputFormat::IntelPt => sillage_open::Format::IntelPt,
                InputFormat::Snapshot => sillage_open::Format::Snapshot,
            }),
            sources: self.code.sources(),
            jobs: self.jobs.count(),
            bare: self.bare.settings(self.stamps.timestamp_freq),
            ..Options::default()
        };
        options.limits.bytes = self.max_unpacked;
        options
    }
}

fn parse_period(text: &str) -> Result<Period, &'static str> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    let time = || {
        u64::try_from(parse_duration(text.trim())?)
            .ok()
            .filter(|&time| time > 0)
    };
    (count
        .map(Period::Instructions)
        .or_else(|| time().map(Period::Nanoseconds)))
    .ok_or("expected a number of instructions, or a time such as 10us")
}
