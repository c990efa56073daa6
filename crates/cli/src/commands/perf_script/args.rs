//! `perf script`'s arguments, as far as they are supported.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Parser;
use sillage_open::Sources;
use sillage_perf::script::{Times, Wanted};
use sillage_render::perf_script::{FieldChoices, Itrace, Style};

use crate::args::{Jobs, existing};

/// Takes `perf script`'s arguments and prints its text, as version 6.1 does.
///
/// Unlike perf, it prints what is whole in a cut or unfinished file, and then exits with 1. Flags
/// that are not listed here are refused.
#[derive(Parser)]
#[command(
    name = "sillage perf-script",
    version,
    max_term_width = 100,
    args_override_self = true
)]
pub struct Arguments {
    /// A perf.data, an archive of one, or `-`. [default: standard input if it is a pipe, or else perf.data]
    #[arg(short, long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// The fields to print, as in `comm,tid,time`, `+pid,-period` or `trace:event,trace`.
    #[arg(short = 'F', long, value_name = "FIELDS", allow_hyphen_values = true)]
    fields: Vec<String>,
    /// Print times with nine decimals.
    #[arg(long)]
    ns: bool,
    /// Print times since the first sample printed.
    #[arg(long, conflicts_with_all = ["deltatime", "time"])]
    reltime: bool,
    /// Print times since the sample before.
    #[arg(long)]
    deltatime: bool,
    /// Leave out the call chains.
    #[arg(short = 'G', long)]
    hide_call_graph: bool,
    /// The most frames of a call chain.
    #[arg(long, value_name = "N", default_value = "127")]
    max_stack: usize,
    /// Show inlined functions in unwound stacks, which is the default.
    #[arg(long, overrides_with = "no_inline")]
    inline: bool,
    /// Leave them out.
    #[arg(long)]
    no_inline: bool,
    /// What to make of an instruction trace: `i` instructions, with a period as in `i100us` or
    /// `i1000i`; `b` branches; `c` calls; `r` returns; `x` transactions; `w` PTWRITEs; `p` power;
    /// `e` errors; `g` call chains; `l` last branches; `q` and `qq` quickly, without the code.
    #[arg(long, value_name = "LETTERS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = Itrace::USUAL)]
    itrace: Option<String>,
    /// Leave the trace undecoded.
    #[arg(long)]
    pub no_itrace: bool,
    /// The trace's calls, indented by their depth.
    #[arg(long, group = "shorthand")]
    call_trace: bool,
    /// The same with returns.
    #[arg(long, group = "shorthand")]
    call_ret_trace: bool,
    /// Every instruction, with its bytes.
    #[arg(long, group = "shorthand")]
    insn_trace: bool,
    /// Has no effect: a file's owner is never checked.
    #[arg(short, long)]
    force: bool,
    /// Look for the traced machine's files below this folder.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    symfs: Option<PathBuf>,
    /// A copy of the traced kernel's /proc/kallsyms.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    kallsyms: Option<PathBuf>,
    /// The traced kernel, with its symbols.
    #[arg(short = 'k', long, value_name = "FILE", value_parser = existing)]
    vmlinux: Option<PathBuf>,
    /// Not perf's: a copy of tracefs, for the formats that a cut file lacks.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub tracefs: Option<PathBuf>,
    /// Only these CPUs, as in `0,2-3`.
    #[arg(short = 'C', long, value_name = "CPUS", value_delimiter = ',', value_parser = parse_cpus)]
    cpu: Vec<RangeInclusive<u32>>,
    /// Only threads while they have one of these names.
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    comms: Vec<String>,
    /// Only these processes.
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pid: Vec<i32>,
    /// Only these threads.
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    tid: Vec<i32>,
    /// Only these times: `START,STOP` in seconds, either of which may be empty, with blanks
    /// between several; or shares of the whole, as in `10%/2` or `0%-10%,30%-40%`.
    #[arg(long, value_name = "RANGES")]
    time: Option<String>,
    #[command(flatten)]
    pub jobs: Jobs,
}

impl Arguments {
    /// Like perf, it takes nothing from the recording's own folder.
    fn sources(&self) -> Sources {
        Sources {
            symfs: self.symfs.clone(),
            elf: self.vmlinux.iter().cloned().collect(),
            kallsyms: self.kallsyms.clone(),
            beside: None,
            names_like_perf: true,
        }
    }

    pub fn style(&self) -> Result<Style, String> {
        const CALLS: &str = "-ip,-addr,-event,-period,+callindent";
        let shorthand: Option<(&[&str], _)> = match self {
            _ if self.call_trace => Some((&[CALLS], "cewp")),
            _ if self.call_ret_trace => Some((&[CALLS, "+flags"], "crewp")),
            _ if self.insn_trace => Some((&["+insn,-event,-period"], "i0nse")),
            _ => None,
        };
        let letters = match (shorthand, self.itrace.as_deref()) {
            (None, letters) => letters.unwrap_or(Itrace::USUAL).into(),
            (Some((_, letters)), more) => format!("{letters},{}", more.unwrap_or_default()),
        };
        let mut fields = FieldChoices::default();
        let implied = shorthand
            .iter()
            .flat_map(|(fields, _)| fields.iter().copied());
        (implied.chain(self.fields.iter().map(String::as_str)))
            .try_for_each(|argument| fields.add(argument))?;
        Ok(Style {
            fields,
            itrace: Itrace::parse(&letters)?,
            binary_width: self.call_trace.then_some(50),
            shows_nanoseconds: self.ns || shorthand.is_some(),
            shows_chains: !self.hide_call_graph,
            shows_inlined: !self.no_inline,
            max_stack: self.max_stack,
            sources: self.sources(),
            jobs: self.jobs.count(),
        })
    }

    /// `span` gives the times of the first and the last sample, if shares of them are needed.
    pub fn wanted(&self, span: impl FnOnce() -> Option<(u64, u64)>) -> Result<Wanted, String> {
        let times = match self.time.as_deref() {
            None => Some(Vec::new()),
            Some(text) if text.contains('%') => {
                let span =
                    span().ok_or("--time: these samples have no times to take a share of")?;
                text.split(',')
                    .map(|share| parse_share(share.trim(), span))
                    .collect()
            }
            Some(text) => text.split_whitespace().map(parse_range).collect(),
        };
        Ok(Wanted {
            cpus: self.cpu.clone(),
            pids: self.pid.clone(),
            tids: self.tid.clone(),
            names: self.comms.clone(),
            times: times.ok_or(
                "--time: expected START,STOP in seconds, or shares such as 10%/2 or 0%-10%",
            )?,
            shown_times: match (self.reltime, self.deltatime) {
                (true, _) => Times::SinceFirst,
                (_, true) => Times::SinceLast,
                _ => Times::Recorded,
            },
        })
    }
}

fn parse_cpus(text: &str) -> Result<RangeInclusive<u32>, std::num::ParseIntError> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Ok(first.parse()?..=last.parse()?)
}

fn parse_range(text: &str) -> Option<RangeInclusive<u64>> {
    let nanoseconds = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let [whole, fraction] = [format!("0{whole}"), format!("{fraction:0<9}")];
        format!("{whole}{fraction}")
            .parse::<u64>()
            .ok()
            .filter(|_| fraction.len() == 9)
    };
    let (start, stop) = text.split_once(',').unwrap_or((text, ""));
    let stop = Some(nanoseconds(stop)?)
        .filter(|&stop| stop != 0)
        .unwrap_or(u64::MAX);
    Some(nanoseconds(start)?..=stop).filter(|range| !range.is_empty())
}

fn parse_share(text: &str, (first, last): (u64, u64)) -> Option<RangeInclusive<u64>> {
    let share = |text: &str| Some(text.strip_suffix('%')?.parse::<f64>().ok()? / 100.0);
    let (start, stop) = match (text.split_once('/'), text.split_once('-')) {
        (Some((size, number)), _) => {
            let (size, number) = (share(size)?, f64::from(number.parse::<u32>().ok()?));
            (size * (number - 1.0), size * number)
        }
        (_, Some((start, stop))) => (share(start)?, share(stop)?),
        _ => (0.0, share(text)?),
    };
    let time = |share: f64| first + (share * (last - first) as f64).round() as u64;
    // A sample on the border belongs to the later share.
    (0.0 <= start && start <= stop && stop <= 1.0).then(|| match (time(start), time(stop)) {
        (start, stop) if start < stop && stop != last => start..=stop - 1,
        (start, stop) => start..=stop,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_seconds_with_optional_ends() {
        assert_eq!(parse_range("1.5,2"), Some(1_500_000_000..=2_000_000_000));
        assert_eq!(parse_range(",.000000001"), Some(0..=1));
        assert_eq!(parse_range("3,"), Some(3_000_000_000..=u64::MAX));
        for wrong in ["2,1", "1.0123456789,", "x", "-1,"] {
            assert_eq!(parse_range(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn shares_tile_the_span() {
        assert_eq!(parse_share("50%/1", (100, 300)), Some(100..=199));
        assert_eq!(parse_share("50%-100%", (100, 300)), Some(200..=300));
        assert_eq!(parse_share("50%/3", (100, 300)), None);
    }
}
