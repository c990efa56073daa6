//! What each event number is, in each version of the format.

use std::ops::RangeInclusive;

pub const VERSIONS: RangeInclusive<u64> = 1..=10;

/// The ten bits of an event number.
pub const EVENTS: usize = 1024;
const FIRST_USER_EVENT: usize = 512;

/// What the reader does with an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    // Those that have a time come first.
    Plain,
    /// A number that RTEMS has not given out.
    Reserved,
    UptimeLow,
    UptimeHigh,
    /// Its data is a thread's id, as is that of the next two.
    Thread,
    Create,
    Delete,

    /// An entry of the list of living threads.
    Listed,
    Name,
    Empty,
    /// Belongs to the header, or to another decoder's output.
    Setting,
    Processor,
    Tail,
    Head,
    Overflow,
}

impl Kind {
    #[inline]
    pub fn is_timed(self) -> bool {
        self as u8 <= Self::Delete as u8
    }

    pub fn names_thread(self) -> bool {
        matches!(
            self,
            Self::Thread | Self::Create | Self::Delete | Self::Listed
        )
    }

    fn of(name: &str) -> Self {
        match name {
            "EMPTY" => Self::Empty,
            "UPTIME_LOW" => Self::UptimeLow,
            "UPTIME_HIGH" => Self::UptimeHigh,
            "THREAD_CREATE" => Self::Create,
            "THREAD_DELETE" => Self::Delete,
            "THREAD_ID" => Self::Listed,
            "THREAD_NAME" => Self::Name,
            "THREAD_BEGIN" | "THREAD_EXIT" | "THREAD_EXITTED" | "THREAD_RESTART"
            | "THREAD_START" | "THREAD_SWITCH_IN" | "THREAD_SWITCH_OUT" | "THREAD_TERMINATE" => {
                Self::Thread
            }
            "PROCESSOR" => Self::Processor,
            "PER_CPU_TAIL" | "TAIL" => Self::Tail,
            "PER_CPU_HEAD" | "HEAD" => Self::Head,
            "PER_CPU_OVERFLOW" | "OVERFLOW" | "PER_CPU_DISCARD" => Self::Overflow,
            "VERSION"
            | "PROCESSOR_MAXIMUM"
            | "PER_CPU_COUNT"
            | "COUNT"
            | "FREQUENCY"
            | "ARCH"
            | "MULTILIB"
            | "BSP"
            | "VERSION_CONTROL_KEY"
            | "GIT_HASH"
            | "TOOLS"
            | "TIME_ADJUSTMENT"
            | "UNRELIABLE_TIME" => Self::Setting,
            _ if name.starts_with("SYSTEM_") => Self::Reserved,
            _ => Self::Plain,
        }
    }
}

#[derive(Clone)]
pub struct Table {
    names: Vec<String>,
    kinds: [Kind; EVENTS],
}

impl Table {
    pub fn of(version: u64) -> Self {
        let has = |line: &'static str| {
            let mut words = line.split(' ');
            let name = words.next()?;
            let mut number = || words.next()?.parse::<u64>().ok();
            (number()?..=number()?)
                .contains(&version)
                .then(|| name.to_owned())
        };
        let mut names: Vec<_> = include_str!("events.txt").lines().filter_map(has).collect();
        // Version 5 added an event and kept the names of the reserved ones after it.
        let skew = usize::from(version == 5);
        names.extend(
            (names.len()..FIRST_USER_EVENT).map(|number| format!("SYSTEM_{}", number - skew)),
        );
        names.extend((0..EVENTS - FIRST_USER_EVENT).map(|number| format!("USER_{number}")));
        Self {
            kinds: std::array::from_fn(|event| Kind::of(&names[event])),
            names,
        }
    }

    #[inline]
    pub fn kind(&self, event: u16) -> Kind {
        self.kinds[usize::from(event) % EVENTS]
    }

    pub fn name(&self, event: u16) -> &str {
        &self.names[usize::from(event)]
    }
}

/// The names of a version's events, by number; none for an unknown version.
pub fn event_names(version: u64) -> Vec<String> {
    if VERSIONS.contains(&version) {
        Table::of(version).names
    } else {
        Vec::new()
    }
}
