//! The arguments that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use sillage_model::Recording;
use sillage_open::Sources;
use sillage_program::data::BigIntegers;
pub use sillage_program::data::Format;
use sillage_render::{TimeStyle, Times};

#[derive(Args)]
pub struct StampArgs {
    /// The rate of a CoreSight trace's time stamps, where it does not tell it.
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u64).range(1_000..))]
    pub timestamp_freq: Option<u64>,
}

#[derive(Args)]
#[command(next_help_heading = "Code and symbols")]
pub struct CodeArgs {
    /// Look for the traced machine's files below this folder.
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub symfs: Option<PathBuf>,
    /// A program, a library, a debug file or a vmlinux. May be repeated.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    pub elf: Vec<PathBuf>,
    /// A copy of the traced kernel's /proc/kallsyms.
    #[arg(long, value_name = "FILE", value_parser = existing)]
    pub kallsyms: Option<PathBuf>,
}

impl CodeArgs {
    /// Takes those that are given in place of its own.
    pub fn replace(&mut self, symfs: Option<PathBuf>, elf: Vec<PathBuf>) {
        self.symfs = symfs.or(self.symfs.take());
        if !elf.is_empty() {
            self.elf = elf;
        }
    }

    pub fn sources(&self) -> Sources {
        Sources {
            symfs: self.symfs.clone(),
            elf: self.elf.clone(),
            kallsyms: self.kallsyms.clone(),
            ..Sources::default()
        }
    }
}

pub fn existing(text: &str) -> std::io::Result<PathBuf> {
    std::fs::metadata(text).map(|_| text.into())
}

#[derive(Args)]
pub struct Traces {
    /// Folders, archives or files, or `-`. Several are merged by time.
    #[arg(value_name = "TRACE", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Jobs {
    /// Threads to use; the output does not depend on it. [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    pub fn count(&self) -> usize {
        self.jobs
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    sillage_model::units::parse_size(text).ok_or("expected a size such as 500M or 200G")
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum When {
    Auto,
    Always,
    Never,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Text for people, or data for programs.
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    pub format: Format,
    /// How JSON holds 64-bit integers, which jq and JavaScript round unless they are strings.
    #[arg(
        long,
        value_enum,
        value_name = "FORM",
        default_value = "number",
        ignore_case = true
    )]
    big_ints: BigIntegers,
    /// When text has colour. `auto` means on a terminal, unless NO_COLOR is set.
    #[arg(
        long,
        value_enum,
        value_name = "WHEN",
        default_value = "auto",
        ignore_case = true
    )]
    pub color: When,
    /// Write straight to the terminal.
    #[arg(long)]
    pub no_pager: bool,
}

impl Output {
    pub fn quotes_big_integers(&self) -> bool {
        self.big_ints == BigIntegers::String
    }

    /// A 64-bit value in JSON.
    pub fn big(&self, value: Option<impl Into<serde_json::Value> + ToString>) -> serde_json::Value {
        match value {
            Some(value) if self.quotes_big_integers() => value.to_string().into(),
            value => value.into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ClockChoice {
    /// Time since the clock's origin: the time of day, where that is 1970.
    Wall,
    /// The same, in seconds.
    Seconds,
    /// The clock's own value.
    Raw,
}

#[derive(Args)]
#[command(next_help_heading = "Time")]
pub struct TimeArgs {
    /// The time zone for times of day: `local`, a name such as Europe/Paris, or +01:00.
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = parse_zone, allow_hyphen_values = true)]
    tz: TimeZone,
    /// How times are shown, and typed after --begin and --end.
    #[arg(long, value_enum, default_value = "wall", ignore_case = true)]
    clock: ClockChoice,
}

impl TimeArgs {
    pub fn of(&self, recording: &Recording) -> Times {
        let style = match self.clock {
            ClockChoice::Wall => TimeStyle::Wall(self.tz.clone()),
            ClockChoice::Seconds => TimeStyle::Seconds,
            ClockChoice::Raw => TimeStyle::Raw,
        };
        Times::new(recording, style)
    }
}

fn parse_zone(text: &str) -> Result<TimeZone, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "utc" | "z" => Ok(TimeZone::UTC),
        "local" => TimeZone::try_system().map_err(|_| "this system does not say what its time zone is"),
        _ => jiff::fmt::temporal::DateTimeParser::new()
            .parse_time_zone(text)
            .map_err(|_| "expected UTC, local, an offset such as +01:00, or a zone that this system knows, such as Europe/Paris"),
    }
}
