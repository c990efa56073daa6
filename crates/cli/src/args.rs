//! The arguments that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use sillage_model::Recording;
use sillage_program::data::BigIntegers;
pub use sillage_program::data::Format;
pub use sillage_program::input::{Jobs, existing};
use sillage_render::{TimeStyle, Times};

#[derive(Args)]
pub struct Traces {
    /// Folders, archives or files, or `-`. Several are merged by time.
    #[arg(value_name = "TRACE", required = true)]
    pub paths: Vec<PathBuf>,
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
    /// Whether a command line has one of these flags, which their defaults hide once it is parsed.
    pub fn are_among(words: &[OsString]) -> bool {
        let mut before_paths = words.iter().take_while(|word| *word != "--");
        before_paths.any(|word| {
            let word = word.to_string_lossy();
            matches!(word.split('=').next(), Some("--tz" | "--clock"))
        })
    }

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
