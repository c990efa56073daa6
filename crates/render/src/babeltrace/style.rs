//! The options of babeltrace2's text.

use jiff::tz::TimeZone;

#[derive(Clone, Debug)]
pub struct Style {
    pub clock: Clock,
    pub delta: bool,
    pub names: Names,
    pub fields: Fields,
    pub colors: Colors,
    /// `--color` has no say in these.
    pub warning_colors: Colors,
}

#[derive(Clone, Debug)]
pub struct Clock {
    pub cycles: bool,
    pub seconds: bool,
    pub date: bool,
    pub zone: TimeZone,
}

/// What is written with its name.
#[derive(Clone, Copy, Debug)]
pub struct Names {
    pub payload: bool,
    pub context: bool,
    pub header: bool,
    pub scope: bool,
}

/// What is written before the event's name.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub trace: bool,
    pub hostname: bool,
    pub domain: bool,
    pub procname: bool,
    pub vpid: bool,
    pub log_level: bool,
    pub emf: bool,
}

/// Escape sequences; by default, none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Colors {
    pub(super) bold: &'static str,
    pub(super) field: &'static str,
    pub(super) unknown: &'static str,
    pub(super) event: &'static str,
    pub(super) time: &'static str,
    pub(super) warning: &'static str,
    pub(super) reset: &'static str,
}

impl Colors {
    /// On most terminals a bright colour is asked for as a bold one.
    pub fn new(bright_means_bold: bool) -> Self {
        let [unknown, event, time] = match bright_means_bold {
            true => [
                "\x1b[1m\x1b[1m\x1b[31m",
                "\x1b[1m\x1b[1m\x1b[35m",
                "\x1b[1m\x1b[1m\x1b[33m",
            ],
            false => ["\x1b[1m\x1b[91m", "\x1b[1m\x1b[95m", "\x1b[1m\x1b[93m"],
        };
        Self {
            bold: "\x1b[1m",
            field: "\x1b[36m",
            unknown,
            event,
            time,
            warning: "\x1b[33m",
            reset: "\x1b[0m",
        }
    }

    pub fn reset(&self) -> &'static str {
        self.reset
    }
}

impl Style {
    /// The name of a part of the line, with its equals sign.
    pub(super) fn name(&self, name: &str) -> String {
        format!("{}{name}{} = ", self.colors.bold, self.colors.reset)
    }
}
