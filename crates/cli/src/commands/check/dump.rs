//! `sillage check --dump`.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;
use sillage_ctf::dump::{Dumper, Kind, Piece, Stop};
use sillage_layout::{Selection, dump};
use sillage_model::words::count;
use sillage_model::{Gap, Notice, Recording, Severity};
use sillage_render::escape::for_terminal;

use super::ctf_traces::{self, CtfTraces};
use crate::args::{Format, Output};
use crate::console::Console;
use crate::data::Rows;
use crate::input::Input;
use crate::report::{self, Failure};

const COMMAND: &str = "`check --dump`";

#[derive(Args)]
#[command(next_help_heading = "Dump")]
pub struct DumpArgs {
    /// Show CTF streams byte by byte: each field's offset, bytes and value, and where decoding stops.
    #[arg(long)]
    dump: bool,
    /// Show only events with this name, and damage; * and ? are wildcards. May be repeated.
    #[arg(
        short,
        long,
        value_name = "GLOB",
        value_delimiter = ',',
        requires = "dump"
    )]
    event: Vec<String>,
    /// In each file, start at the event that holds this byte: 4096 or 0x1000.
    #[arg(long, value_name = "BYTE", value_parser = parse_offset, requires = "dump")]
    offset: Option<u64>,
    /// Stop showing after this many events. The whole trace is checked all the same.
    #[arg(short = 'n', long, value_name = "N", requires = "dump")]
    limit: Option<u64>,
}

fn parse_offset(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let (digits, base) = text
        .strip_prefix("0x")
        .map_or((&*text, 10), |hex| (hex, 16));
    u64::from_str_radix(digits, base)
        .map_err(|_| "expected a number of bytes, such as 4096 or 0x1000")
}

impl DumpArgs {
    pub fn is_wanted(&self) -> bool {
        self.dump
    }

    pub fn refuse_pipes(&self, paths: &[PathBuf]) -> Result<(), Failure> {
        match self.dump {
            true => ctf_traces::refuse_pipes(paths, COMMAND),
            false => Ok(()),
        }
    }

    /// `None` without `--dump`.
    pub fn prepare(
        &self,
        recording: &Recording,
        paths: &[PathBuf],
        input: &Input,
    ) -> Result<Option<Dump<'_>>, Failure> {
        if !self.dump {
            return Ok(None);
        }
        let traces = CtfTraces::of(recording, paths, input, COMMAND)?;
        let selection = Selection::new(&self.event, traces.classes()).map_err(Failure::Usage)?;
        Ok(Some(Dump {
            args: self,
            traces,
            selection,
        }))
    }
}

pub struct Dump<'a> {
    args: &'a DumpArgs,
    traces: CtfTraces,
    selection: Selection,
}

enum Halt {
    Limit,
    Write(io::Error),
}

impl Dump<'_> {
    /// `gaps` are the damage that the check found, and `totals` its result.
    pub fn write(
        &self,
        gaps: &[Gap],
        totals: &Value,
        output: &Output,
        console: &mut Console,
    ) -> Result<(), Failure> {
        let bold = if console.color {
            ["\x1b[1m", "\x1b[0m"]
        } else {
            ["", ""]
        };
        let remark = if output.format == Format::Text {
            let mut out = BufWriter::new(console);
            let (mut text, mut heading) = (dump::Text::default(), PathBuf::new());
            let remark = self.visit(gaps, |file, piece| {
                if heading != file {
                    heading = file.into();
                    writeln!(
                        out,
                        "{}{}{}",
                        bold[0],
                        for_terminal(&file.to_string_lossy()),
                        bold[1]
                    )?;
                }
                let [on, off] = match piece.kind {
                    Kind::Packet | Kind::Event(_) | Kind::Gap(_) => bold,
                    _ => ["", ""],
                };
                (text.lines(piece).iter())
                    .try_for_each(|line| writeln!(out, "{on}{}{off}", for_terminal(line)))
            })?;
            writeln!(out)?;
            out.flush()?;
            remark
        } else {
            let mut writer = Rows::new(console, output.format, &dump::COLUMNS, totals)?;
            writer.list("rows")?;
            let mut rows = dump::Rows::new(output.quotes_big_integers());
            let remark = self.visit(gaps, |file, piece| writer.push(&rows.row(file, piece)))?;
            writer.finish()?;
            remark
        };
        remark.inspect(|remark| report::say(Severity::Note, remark));
        Ok(())
    }

    /// Shows the pieces that were asked for. Returns why there are no more, unless that is plain.
    fn visit(
        &self,
        gaps: &[Gap],
        mut show: impl FnMut(&Path, &Piece<'_>) -> io::Result<()>,
    ) -> Result<Option<String>, Failure> {
        let mut gaps_by_file = HashMap::<_, Vec<_>>::new();
        gaps.iter()
            .for_each(|gap| gaps_by_file.entry(&gap.path).or_default().push(gap));
        let DumpArgs {
            event: patterns,
            offset,
            limit,
            ..
        } = self.args;
        let (mut events, mut is_empty, mut is_wanted) = (0, true, true);
        for trace in &self.traces.traces {
            let mut dumper = Dumper::new(&trace.class, &trace.files);
            for file in &trace.files {
                let mut visit = |piece: Piece<'_>| {
                    match piece.kind {
                        Kind::Packet | Kind::Spare => is_wanted = patterns.is_empty(),
                        Kind::Event(Some(event)) => is_wanted = self.selection.has(event),
                        _ => {}
                    }
                    if !(is_wanted || piece.is_attempt || matches!(piece.kind, Kind::Gap(_))) {
                        return Ok(());
                    }
                    let is_event = matches!(piece.kind, Kind::Event(_));
                    let is_next = is_event || matches!(piece.kind, Kind::Packet) && !is_empty;
                    if is_next && Some(events) == *limit {
                        return Err(Halt::Limit);
                    }
                    (events, is_empty) = (events + u64::from(is_event), false);
                    show(&file.shown, &piece).map_err(Halt::Write)
                };
                let gaps = gaps_by_file.remove(&file.shown).unwrap_or_default();
                match dumper.file(file, offset.unwrap_or(0), gaps, &mut visit) {
                    Ok(()) => {}
                    Err(Stop::Visitor(Halt::Write(error))) => return Err(error.into()),
                    Err(Stop::Visitor(Halt::Limit)) => {
                        return Ok(Some(format!(
                            "--limit ends the dump after {}",
                            count(events, "event")
                        )));
                    }
                    Err(Stop::Read(cause)) => {
                        let message = format!("cannot read this stream: {cause}");
                        let notice =
                            Notice::new(Severity::Error, "unreadable", &file.shown, message);
                        return Err(Failure::Unreadable(vec![notice]));
                    }
                }
            }
        }
        Ok(is_empty.then(|| self.why_empty().into()))
    }

    fn why_empty(&self) -> &'static str {
        if self
            .traces
            .traces
            .iter()
            .all(|trace| trace.files.is_empty())
        {
            "there is no stream data to dump; `sillage explain FILE` draws metadata alone"
        } else if self.args.event.is_empty() {
            "every stream file ends before that offset"
        } else {
            "no event that was asked for is there"
        }
    }
}
