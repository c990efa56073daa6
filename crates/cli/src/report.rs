//! Messages on standard error, and exit statuses.

use std::collections::HashSet;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use sillage_model::{Gap, GapKind, Notice, Place, Severity};
use sillage_render::Times;
use sillage_render::escape::for_terminal;

use crate::console::wants_color;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    Damaged = 1,
    Failed = 2,
}

impl Status {
    pub fn damaged_if(is_damaged: bool) -> Self {
        if is_damaged {
            Self::Damaged
        } else {
            Self::Done
        }
    }
}

pub enum Failure {
    Usage(String),
    Unreadable(Vec<Notice>),
    Write(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

impl Failure {
    pub fn into_message(self) -> String {
        match self {
            Self::Usage(message) => message,
            Self::Unreadable(notices) => {
                Vec::from_iter(notices.iter().map(Notice::to_string)).join("; ")
            }
            Self::Write(error) => format!("cannot write the output: {error}"),
        }
    }

    pub fn report(self) -> Status {
        match self {
            Self::Write(error) if error.kind() == io::ErrorKind::BrokenPipe => return Status::Done,
            Self::Write(error) => say(
                Severity::Error,
                &format!("cannot write the output: {error}"),
            ),
            Self::Usage(message) => say(Severity::Error, &message),
            Self::Unreadable(notices) => notices.iter().for_each(show),
        }
        Status::Failed
    }
}

pub fn word_for(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => "note",
        Severity::Warning | Severity::Departure => "warning",
        Severity::Error => "error",
    }
}

/// One line, with its end.
pub fn line(severity: Severity, message: &str) -> String {
    let (word, message) = (word_for(severity), for_terminal(message));
    let color = match severity {
        _ if !wants_color(&io::stderr()) => return format!("{word}: {message}\n"),
        Severity::Note => 36,
        Severity::Warning | Severity::Departure => 33,
        Severity::Error => 31,
    };
    format!("\x1b[1;{color}m{word}:\x1b[0m {message}\n")
}

/// There is nowhere to report that standard error cannot be written.
pub fn to_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn say(severity: Severity, message: &str) {
    to_stderr(&line(severity, message));
}

pub fn show(notice: &Notice) {
    let help = notice.help.as_deref().map(for_terminal);
    let Place::Text(excerpt) = &notice.place else {
        let help = help
            .map(|help| format!("  help: {help}\n"))
            .unwrap_or_default();
        return to_stderr(&(line(notice.severity, &notice.to_string()) + &help));
    };
    // One byte for one byte, so that the span still fits.
    let source = excerpt
        .text
        .replace(|c: char| c.is_ascii_control() && c != '\t', " ");
    let source = source.replace(|c: char| c.is_control() && c != '\t', "\u{a0}");
    let level = match notice.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning | Severity::Departure => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let snippet = Snippet::source(source)
        .line_start(excerpt.line)
        .annotation(AnnotationKind::Primary.span(excerpt.span.clone()));
    let title = level
        .primary_title(for_terminal(&notice.to_string()).into_owned())
        .id(notice.code);
    let group = title
        .element(snippet)
        .elements(help.map(|help| Level::HELP.message(help)));
    let renderer = if wants_color(&io::stderr()) {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    to_stderr(&(renderer.render(&[group]) + "\n"));
}

/// Shows what matters to someone who reads the trace: each kind of departure once, and no
/// remarks on legal metadata.
pub fn show_briefly(notices: &[Notice]) -> Status {
    let mut departures = HashSet::new();
    for notice in notices {
        match notice.severity {
            Severity::Note if matches!(notice.place, Place::Text(_)) => {}
            Severity::Note => say(Severity::Note, &notice.to_string()),
            Severity::Departure if !departures.insert(notice.code) => {}
            Severity::Departure => say(Severity::Departure, &notice.to_string()),
            _ => show(notice),
        }
    }
    Status::damaged_if(
        notices
            .iter()
            .any(|notice| notice.severity == Severity::Error),
    )
}

/// What was amiss in the binaries that the output needed, which is known only after it.
#[must_use]
pub fn show_code_notices(system: &sillage_system::System) -> Status {
    show_briefly(&sillage_profile::notices(system))
}

/// The gaps that an output met, and what else was amiss in the binaries that it needed.
pub fn show_flow_notices(flow: &sillage_flow::Flow, faults: &sillage_flow::Faults) -> Status {
    let mut notices = faults.notices(flow);
    let is_new = |notice: &Notice| {
        !["binary-missing", "jit-map-missing", "build-id-differs"].contains(&notice.code)
    };
    notices.extend(flow.code.machine.notices().into_iter().filter(is_new));
    show_briefly(&notices)
}

pub fn notice_of(gap: &Gap, times: &Times) -> Notice {
    let severity = match gap.kind {
        GapKind::Unused(_) => Severity::Departure,
        GapKind::Damage { .. } => Severity::Error,
        _ => Severity::Warning,
    };
    let cpu = gap
        .cpu
        .filter(|_| gap.hides_events())
        .map(|cpu| format!("CPU {cpu}"));
    let when = match [gap.begin, gap.end].map(|time| time.map(|time| times.text(time, false))) {
        _ if !gap.hides_events() => None,
        [Some(begin), Some(end)] => Some(format!("between {begin} and {end}")),
        [Some(begin), None] => Some(format!("after {begin}")),
        [None, Some(end)] => Some(format!("before {end}")),
        [None, None] => None,
    };
    let message = match cpu.into_iter().chain(when).collect::<Vec<_>>().join(", ") {
        nowhere if nowhere.is_empty() => gap.kind.to_string(),
        place => format!("{} ({place})", gap.kind),
    };
    Notice::new(severity, gap.kind.code(), &gap.path, message).at(gap.offset)
}
