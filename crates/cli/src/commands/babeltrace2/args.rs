//! babeltrace2's arguments, as far as they are supported.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use jiff::tz::TimeZone;
use sillage_render::babeltrace::{Clock, Colors, Fields, Names, Style};

use crate::args::{Jobs, When};

/// Takes babeltrace2's arguments and prints its text, as version 2.1 does.
///
/// Unlike babeltrace2, it goes on after damage, and exits with 1 at the end. Flags that are not
/// listed here are refused.
#[derive(Parser)]
#[command(
    name = "sillage babeltrace2",
    version,
    args_override_self = true,
    max_term_width = 100
)]
pub struct Arguments {
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Write times in clock cycles.
    #[arg(long)]
    clock_cycles: bool,
    /// Write times with their date.
    #[arg(long)]
    clock_date: bool,
    /// Write and read times in UTC instead of the local zone.
    #[arg(long)]
    clock_gmt: bool,
    /// Write times as seconds since the clock's origin.
    #[arg(long)]
    clock_seconds: bool,
    /// Take all clocks to count from the same origin.
    #[arg(long)]
    pub clock_force_correlate: bool,
    /// Add seconds to every time.
    #[arg(
        long,
        value_name = "SEC",
        default_value_t = 0,
        allow_negative_numbers = true
    )]
    pub clock_offset: i64,
    /// Add nanoseconds to every time.
    #[arg(
        long,
        value_name = "NS",
        default_value_t = 0,
        allow_negative_numbers = true
    )]
    pub clock_offset_ns: i64,
    #[arg(long, value_enum, value_name = "WHEN", default_value = "auto")]
    color: When,
    /// What to write before the event's name: all, trace, trace:hostname, trace:domain,
    /// trace:procname, trace:vpid, loglevel, emf.
    #[arg(short, long, value_name = "FIELD,...")]
    fields: Vec<String>,
    /// What to write with its name: all, none, payload, context, header, scope.
    #[arg(short, long, value_name = "NAME,...")]
    names: Vec<String>,
    /// Leave out the time since the event before.
    #[arg(long)]
    no_delta: bool,
    /// Write the text to this file.
    #[arg(short = 'w', long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Start at this time: [YYYY-MM-DD ]hh:mm[:ss[.nnnnnnnnn]], YYYY-MM-DD or [-]SEC[.nnnnnnnnn].
    #[arg(
        short,
        long,
        value_name = "TIME",
        allow_negative_numbers = true,
        conflicts_with = "timerange"
    )]
    pub begin: Option<String>,
    /// Stop after this time.
    #[arg(
        short,
        long,
        value_name = "TIME",
        allow_negative_numbers = true,
        conflicts_with = "timerange"
    )]
    pub end: Option<String>,
    /// Both at once: BEGIN,END or [BEGIN,END].
    #[arg(short, long, value_name = "RANGE", allow_hyphen_values = true)]
    pub timerange: Option<String>,
    /// Keep only the time in which all the streams of a trace were recorded.
    #[arg(long)]
    pub stream_intersection: bool,
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    input_format: Option<InputFormat>,
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    pub output_format: OutputFormat,
    #[command(flatten)]
    pub jobs: Jobs,
}

#[derive(Clone, Copy, ValueEnum)]
enum InputFormat {
    Ctf,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Dummy,
    CtfMetadata,
}

/// What the uses of `--names` or `--fields` add up to.
#[derive(Default)]
struct Choices<'a> {
    /// For what is not named; `None` if the flag was never given.
    others: Option<bool>,
    named: Vec<&'a str>,
}

impl<'a> Choices<'a> {
    fn new(flag: &str, uses: &'a [String], known: &[&str]) -> Result<Self, String> {
        let mut choices = Self::default();
        for list in uses {
            choices.others = Some(false);
            for word in list
                .split(',')
                .map(str::trim)
                .filter(|word| !word.is_empty())
            {
                match word {
                    _ if !known.contains(&word) => {
                        return Err(format!("{flag} takes {}, not `{word}`", known.join(", ")));
                    }
                    "all" | "none" => choices.others = Some(word == "all"),
                    _ => choices.named.push(word),
                }
            }
        }
        Ok(choices)
    }

    fn has(&self, words: &[&str], by_default: bool) -> bool {
        words.iter().any(|word| self.named.contains(word)) || self.others.unwrap_or(by_default)
    }
}

impl Arguments {
    pub fn zone(&self) -> TimeZone {
        if self.clock_gmt {
            TimeZone::UTC
        } else {
            TimeZone::try_system().unwrap_or(TimeZone::UTC)
        }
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
            colors: self.colors(),
        })
    }

    /// Even `--color=always` gives colours only where babeltrace2 finds that they are supported.
    fn colors(&self) -> Colors {
        let variable = |name| std::env::var(name).ok();
        let term = variable("TERM").unwrap_or_default();
        let is_known = [
            "xterm", "rxvt", "konsole", "gnome", "screen", "tmux", "putty",
        ]
        .iter()
        .any(|name| term.starts_with(name));
        let is_supported = match variable("BABELTRACE_TERM_COLOR")
            .map(|choice| choice.to_lowercase())
            .as_deref()
        {
            Some("always") => true,
            Some("never") => false,
            _ => is_known && std::io::stdout().is_terminal() && std::io::stderr().is_terminal(),
        };
        let is_wanted =
            self.color == When::Always || self.color == When::Auto && self.output.is_none();
        let is_bold = variable("BABELTRACE_TERM_COLOR_BRIGHT_MEANS_BOLD")
            .map_or(term != "xterm-kitty", |value| value != "0");
        if is_supported && is_wanted {
            Colors::new(is_bold)
        } else {
            Colors::default()
        }
    }
}
