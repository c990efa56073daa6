//! babeltrace2's arguments, as far as they are supported.

use std::io::IsTerminal;
use std::num::ParseIntError;
use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};
use jiff::tz::TimeZone;
use sillage_render::babeltrace::{Clock, Colors, Fields, Names, Style};

use crate::args::{Jobs, When};

/// Takes babeltrace2's arguments and prints its text, as version 2.1 does.
///
/// Unlike babeltrace2, it goes on after damage, and exits with 1 at the end. Flags that are not
/// listed here are refused.
#[derive(Parser)]
#[command(name = "sillage babeltrace2", version, max_term_width = 100)]
pub struct Arguments {
    /// Folders to search for traces, or archives.
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Write times in clock cycles.
    #[arg(long, overrides_with = "clock_cycles")]
    clock_cycles: bool,
    /// Write times with their date.
    #[arg(long, overrides_with = "clock_date")]
    clock_date: bool,
    /// Write and read times in UTC instead of the local zone.
    #[arg(long, overrides_with = "clock_gmt")]
    clock_gmt: bool,
    /// Write times as seconds since the clock's origin.
    #[arg(long, overrides_with = "clock_seconds")]
    clock_seconds: bool,
    /// Take all clocks to count from the same origin.
    #[arg(long, overrides_with = "clock_force_correlate")]
    pub clock_force_correlate: bool,
    /// Add seconds to every time.
    #[arg(
        long,
        value_name = "SEC", default_value_t = 0, value_parser = parse_integer, allow_hyphen_values = true
    )]
    pub clock_offset: i64,
    /// Add nanoseconds to every time.
    #[arg(
        long,
        value_name = "NS", default_value_t = 0, value_parser = parse_integer, allow_hyphen_values = true
    )]
    pub clock_offset_ns: i64,
    /// Colour the text, where the terminal or BABELTRACE_TERM_COLOR allows it. [default: auto]
    #[arg(long, value_enum, value_name = "WHEN", overrides_with = "color")]
    color: Option<When>,
    /// What to write before the event's name: all, trace, trace:hostname, trace:domain,
    /// trace:procname, trace:vpid, loglevel, emf.
    #[arg(short, long, value_name = "FIELD,...")]
    fields: Vec<String>,
    /// What to write with its name: all, none, payload, context, header, scope.
    #[arg(short, long, value_name = "NAME,...")]
    names: Vec<String>,
    /// Leave out the time since the event before.
    #[arg(long, overrides_with = "no_delta")]
    no_delta: bool,
    /// Write the text to this file.
    #[arg(short = 'w', long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Start at this time: [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], YYYY-MM-DD or [-]SEC[.nnnnnnnnn].
    #[arg(short, long, value_name = "TIME", allow_negative_numbers = true)]
    pub begin: Option<String>,
    /// Stop after this time.
    #[arg(short, long, value_name = "TIME", allow_negative_numbers = true)]
    pub end: Option<String>,
    /// Both at once: BEGIN,END or [BEGIN,END]. --begin and --end win over it.
    #[arg(short, long, value_name = "RANGE", allow_hyphen_values = true)]
    pub timerange: Option<String>,
    /// Keep only the time in which all the streams of a trace were recorded.
    #[arg(long, overrides_with = "stream_intersection")]
    pub stream_intersection: bool,
    /// With lttng-live, PATH is net://RELAY[:PORT]/host/HOST/SESSION, or net://RELAY[:PORT] to list the sessions.
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    pub input_format: Option<InputFormat>,
    /// Changes nothing: a live session is asked again every 20 ms.
    #[arg(long, value_name = "US")]
    retry_duration: Option<u64>,
    /// Write the events, nothing, or the text of one trace's metadata.
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    pub output_format: OutputFormat,
    #[command(flatten)]
    pub jobs: Jobs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum InputFormat {
    Ctf,
    LttngLive,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Dummy,
    CtfMetadata,
}

/// As in C, `0x` starts a hexadecimal number and `0` an octal one.
fn parse_integer(text: &str) -> Result<i64, ParseIntError> {
    let lowercase = text.to_ascii_lowercase();
    let (sign, number) = lowercase.split_at(usize::from(text.starts_with('-')));
    let (radix, digits) = match number.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ if number.starts_with('0') => (8, number),
        _ => (10, number),
    };
    i64::from_str_radix(&format!("{sign}{digits}"), radix)
}

/// What the uses of `--names` or `--fields` add up to.
#[derive(Default)]
struct Choices<'a> {
    /// For what is not named; `None` if nothing is.
    others: Option<bool>,
    named: Vec<&'a str>,
}

impl<'a> Choices<'a> {
    fn new(flag: &str, uses: &'a [String], known: &[&str]) -> Result<Self, String> {
        let mut choices = Self::default();
        for list in uses {
            let words: Vec<_> = list
                .split([',', ' ', '\t', '\n'])
                .filter(|word| !word.is_empty())
                .collect();
            if let Some(word) = words.iter().find(|word| !known.contains(word)) {
                return Err(format!("{flag} takes {}, not `{word}`", known.join(", ")));
            }
            if words.contains(&"all") && words.contains(&"none") {
                return Err(format!("{flag} takes `all` or `none`, not both"));
            }
            if !words.is_empty() {
                choices.others = Some(words.contains(&"all"));
            }
            choices.named.extend(words);
        }
        Ok(choices)
    }

    fn has(&self, words: &[&str], by_default: bool) -> bool {
        words.iter().any(|word| self.named.contains(word)) || self.others.unwrap_or(by_default)
    }
}

impl Arguments {
    /// The file that is written. As for the peer, `-` is a name like any other.
    pub fn file(&self) -> Option<&Path> {
        match self.output.as_deref()? {
            _ if self.output_format == OutputFormat::Dummy => None,
            path if path == Path::new("-") => Some(Path::new("./-")),
            path => Some(path),
        }
    }

    pub fn zone(&self) -> TimeZone {
        if self.clock_gmt {
            return TimeZone::UTC;
        }
        // To the C library, a summer time without dates, as in CET-1CEST, has those of the USA.
        let with_dates = || {
            let zone = std::env::var("TZ").ok()?;
            TimeZone::posix(&format!("{zone},M3.2.0,M11.1.0")).ok()
        };
        TimeZone::try_system()
            .ok()
            .or_else(with_dates)
            .unwrap_or(TimeZone::UTC)
    }

    /// Whether a flag is given that only text has a use for.
    pub fn has_text_flags(&self) -> bool {
        self.clock_cycles
            || self.clock_date
            || self.clock_gmt
            || self.clock_seconds
            || self.no_delta
            || self.color.is_some()
            || !self.names.is_empty()
            || !self.fields.is_empty()
    }

    pub fn style(&self) -> Result<Style, String> {
        let known = [
            "all", "none", "payload", "args", "arg", "context", "ctx", "header", "scope",
        ];
        let names = Choices::new("--names", &self.names, &known)?;
        let known = [
            "all",
            "trace",
            "trace:hostname",
            "trace:domain",
            "trace:procname",
            "trace:vpid",
            "loglevel",
            "emf",
            "callsite",
        ];
        let fields = Choices::new("--fields", &self.fields, &known)?;
        Ok(Style {
            clock: Clock {
                cycles: self.clock_cycles,
                seconds: self.clock_seconds,
                date: self.clock_date,
                zone: self.zone(),
            },
            delta: !self.no_delta,
            names: Names {
                payload: names.has(&["payload", "args", "arg"], true),
                context: names.has(&["context", "ctx"], true),
                header: names.has(&["header"], false),
                scope: names.has(&["scope"], false),
            },
            fields: Fields {
                trace: fields.has(&["trace"], false),
                hostname: fields.has(&["trace:hostname"], true),
                domain: fields.has(&["trace:domain"], false),
                procname: fields.has(&["trace:procname"], true),
                vpid: fields.has(&["trace:vpid"], true),
                log_level: fields.has(&["loglevel"], false),
                emf: fields.has(&["emf"], false),
            },
            colors: match self.color.unwrap_or(When::Auto) {
                When::Never => Colors::default(),
                When::Auto if self.output.is_some() => Colors::default(),
                When::Auto | When::Always => terminal_colors(),
            },
            warning_colors: terminal_colors(),
        })
    }
}

/// All that even `--color=always` gives: colours where babeltrace2 finds them supported.
pub fn terminal_colors() -> Colors {
    let variable = |name| std::env::var(name).ok();
    let term = variable("TERM").unwrap_or_default();
    let is_known = [
        "xterm", "rxvt", "konsole", "gnome", "screen", "tmux", "putty",
    ]
    .iter()
    .any(|name| term.starts_with(name));
    let choice = variable("BABELTRACE_TERM_COLOR").map(|choice| choice.to_lowercase());
    let is_supported = match choice.as_deref() {
        Some("always") => true,
        Some("never") => false,
        _ => is_known && std::io::stdout().is_terminal() && std::io::stderr().is_terminal(),
    };
    let is_bold = variable("BABELTRACE_TERM_COLOR_BRIGHT_MEANS_BOLD")
        .map_or(term != "xterm-kitty", |value| value != "0");
    if is_supported {
        Colors::new(is_bold)
    } else {
        Colors::default()
    }
}
