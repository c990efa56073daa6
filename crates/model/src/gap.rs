//! A stretch of a stream whose events are not there.

use std::fmt;
use std::path::PathBuf;

use crate::words::count;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// The tracer dropped this many events.
    DiscardedEvents(u64),
    /// The tracer dropped events and did not count them.
    Uncounted,
    /// The tracer dropped or overwrote this many packets.
    LostPackets(u64),
    /// The file is not as a tracer writes it. `bytes` were passed over; none if all events could
    /// be read all the same.
    Damage { cause: String, bytes: u64 },
    /// This many bytes of filler where events could have been: a buffer that was saved before it
    /// was full.
    Unused(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub kind: GapKind,
    /// Index in [`Recording::streams`](crate::Recording::streams).
    pub stream: usize,
    pub cpu: Option<u32>,
    /// The missing events are between these times, where known.
    pub begin: Option<i64>,
    pub end: Option<i64>,
    /// As it is shown to the user.
    pub path: PathBuf,
    /// Where the damage starts, or the packet that tells of the loss.
    pub offset: u64,
}

impl Gap {
    pub fn is_damage(&self) -> bool {
        matches!(self.kind, GapKind::Damage { .. })
    }

    pub fn hides_events(&self) -> bool {
        !matches!(
            self.kind,
            GapKind::Damage { bytes: 0, .. } | GapKind::Unused(_)
        )
    }
}

impl GapKind {
    /// Its name in machine-readable output.
    pub fn code(&self) -> &'static str {
        match self {
            Self::DiscardedEvents(_) => "discarded-events",
            Self::Uncounted => "uncounted-loss",
            Self::LostPackets(_) => "lost-packets",
            Self::Unused(_) => "unused-space",
            Self::Damage { .. } => "damage",
        }
    }
}

impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DiscardedEvents(events) => {
                write!(f, "the tracer discarded {}", count(*events, "event"))
            }
            Self::Uncounted => f.write_str("the tracer lost events and did not count them"),
            Self::LostPackets(packets) => {
                write!(f, "the tracer lost {}", count(*packets, "packet"))
            }
            Self::Unused(bytes) => {
                let bytes = count(*bytes, "byte");
                write!(f, "{bytes} of filler, taken as unused buffer space")
            }
            Self::Damage { cause, bytes: 0 } => f.write_str(cause),
            Self::Damage { cause, bytes } => {
                write!(f, "{cause}; {} could not be read", count(*bytes, "byte"))
            }
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: offset {}: {}",
            self.path.display(),
            self.offset,
            self.kind
        )
    }
}
