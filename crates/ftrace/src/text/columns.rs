//! The columns before an event: its thread, CPU, flags and time.

use sillage_model::ThreadName;

use super::value::{self, fixed_point, leading, split_while};

/// A thread's name is set right in this many columns.
const NAME_COLUMNS: usize = 16;

/// How far into a line the dash before the thread's id may be.
const REACH: usize = 160;

/// The most that Linux can be built for.
pub const MAX_CPUS: u32 = 8192;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Task {
    pub tid: i32,
    pub name: ThreadName,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    Microseconds(i64),
    Nanoseconds(i64),
    /// Of a clock that does not count time, or not in a known unit.
    Ticks(i64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Columns {
    pub task: Option<Task>,
    pub pid: Option<i32>,
    pub cpu: Option<u32>,
    /// `common_flags` and `common_preempt_count`.
    pub flags: Option<[u8; 2]>,
    pub time: Option<Time>,
}

impl Time {
    /// In nanoseconds, whatever was printed.
    pub fn value(self) -> i64 {
        let (Self::Microseconds(value) | Self::Nanoseconds(value) | Self::Ticks(value)) = self;
        value
    }

    pub fn read(text: &str) -> Option<(Self, &str)> {
        let (count, rest) = leading::<i64>(text)?;
        if rest.starts_with('.') {
            let (time, places, rest) = fixed_point(text, 9)?;
            let unit = [Self::Nanoseconds, Self::Microseconds][usize::from(places <= 6)];
            return Some((unit(time), rest));
        }
        match rest.trim_start().strip_prefix("us") {
            Some(rest) => {
                let rest = rest.trim_start_matches([' ', '+', '!', '#', '*', '@', '$']);
                Some((Self::Microseconds(count.checked_mul(1000)?), rest))
            }
            None => Some((Self::Ticks(count), rest)),
        }
    }
}

impl Task {
    pub fn new(name: &str, tid: i32) -> Self {
        // The kernel has forgotten the name, or never saved it.
        let name = if name == "<...>" { "" } else { name };
        let name = ThreadName::new(name.as_bytes());
        Self { tid, name }
    }

    /// `name-tid`, with any spaces around it.
    pub fn read(text: &str) -> Option<Self> {
        let (name, tid) = text.trim().rsplit_once('-')?;
        (name.len() <= NAME_COLUMNS).then_some(Self::new(name, tid.parse().ok()?))
    }
}

/// Any number will do, so that a line past [`MAX_CPUS`] is not taken for mere text.
pub fn cpu(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = split_while(text, |byte| byte.is_ascii_digit());
    (!digits.is_empty()).then(|| (digits.parse().unwrap_or(u32::MAX), rest))
}

/// The line's instance, its columns, and what follows them.
pub fn read(line: &str) -> Option<(&str, Columns, &str)> {
    let line = without_console_time(line);
    let at_dash = |dash: usize| {
        let (mut columns, tid, rest) = after_name(line.get(dash..)?.strip_prefix('-')?)?;
        let (instance, name) = split_instance(&line[..dash])?;
        columns.task = Some(Task::new(name, tid));
        Some((instance, columns, rest))
    };
    let dashes = || memchr::memchr_iter(b'-', &line.as_bytes()[..line.len().min(REACH)]);
    at_dash(NAME_COLUMNS)
        .or_else(|| dashes().find_map(at_dash))
        .or_else(|| verbose(line))
}

/// A buffer that was dumped to the console has the log's own time before each line.
fn without_console_time(line: &str) -> &str {
    let rest = || {
        fixed_point(line.strip_prefix('[')?.trim_start(), 9)?
            .2
            .strip_prefix("] ")
    };
    rest().unwrap_or(line)
}

fn split_instance(head: &str) -> Option<(&str, &str)> {
    let head = head.trim_ascii_start();
    if head.len() <= NAME_COLUMNS {
        return Some(("", head));
    }
    let (instance, name) = head.split_once(": ")?;
    let name = name.trim_ascii_start();
    (name.len() <= NAME_COLUMNS && !instance.contains(' ')).then_some((instance, name))
}

fn after_name(text: &str) -> Option<(Columns, i32, &str)> {
    let mut columns = Columns::default();
    let (tid, rest) = leading(text)?;
    let mut rest = rest.strip_prefix(' ')?.trim_ascii_start();
    if let Some(inside) = rest.strip_prefix('(') {
        let (pid, after) = split_while(inside, |byte| matches!(byte, b'0'..=b'9' | b' ' | b'-'));
        columns.pid = pid.trim().parse().ok();
        rest = after.strip_prefix(')')?.trim_ascii_start();
    }
    let is_bracketed = rest.starts_with('[');
    let (number, mut rest) = cpu(&rest[usize::from(is_bracketed)..])?;
    if is_bracketed {
        rest = rest.strip_prefix(']')?.trim_ascii_start();
    }
    if !is_bracketed || !rest.starts_with(|first: char| first.is_ascii_digit()) {
        let (letters, after) = split_while(rest, |it| it.is_ascii_alphanumeric() || it == b'.');
        (columns.flags, rest) = (Some(flags(letters)?), after.trim_ascii_start());
    }
    let (time, rest) = Time::read(rest)?;
    (columns.cpu, columns.time) = (Some(number), Some(time));
    Some((columns, tid, body(rest)?))
}

fn body(text: &str) -> Option<&str> {
    let text = text.strip_prefix(':')?.trim_ascii_start();
    // trace-cmd's time since the event before.
    let rest = || {
        leading::<u64>(text.strip_prefix("(+")?)?
            .1
            .strip_prefix(')')
    };
    Some(rest().map_or(text, str::trim_ascii_start))
}

/// The latency format with `verbose`: `name tid cpu flags count index [time] 1.5ms (+0.1ms): `.
fn verbose(line: &str) -> Option<(&str, Columns, &str)> {
    let brackets = memchr::memchr_iter(b'[', &line.as_bytes()[..line.len().min(REACH)]);
    brackets.into_iter().find_map(|at| {
        let (stamp, rest) = line[at + 1..].split_once("] ")?;
        let stamp = i64::try_from(value::hexadecimal(stamp)?).ok()?;
        let (times, rest) = rest.split_once(')')?;
        let time = match times.split_once(" (+")?.0.ends_with("ms") {
            true => Time::Microseconds(stamp.checked_mul(1000)?),
            false => Time::Ticks(stamp),
        };
        let mut head = &line[..at];
        let mut last_word = || {
            let (before, word) = head.trim_end().rsplit_once(' ')?;
            head = before;
            Some(word)
        };
        value::hexadecimal(last_word()?)?;
        let count = value::hexadecimal(last_word()?)?.try_into().ok()?;
        let columns = Columns {
            flags: Some([last_word()?.parse().ok()?, count]),
            cpu: Some(cpu(last_word()?)?.0),
            time: Some(time),
            ..Columns::default()
        };
        let tid = last_word()?.parse().ok()?;
        let task = Some(Task::new(head.trim(), tid));
        Some(("", Columns { task, ..columns }, body(rest)?))
    })
}

/// The bits behind letters such as `dNh2.`, as today's kernels number them.
pub fn flags(letters: &str) -> Option<[u8; 2]> {
    const IRQS_OFF: u8 = 0x01;
    /// Once a sign that the architecture cannot tell whether interrupts are off.
    const LAZY: u8 = 0x02;
    const NEED_RESCHED: u8 = 0x04;
    const HARDIRQ: u8 = 0x08;
    const SOFTIRQ: u8 = 0x10;
    const PREEMPT_RESCHED: u8 = 0x20;
    const NMI: u8 = 0x40;
    const BH_OFF: u8 = 0x80;

    let [irqs, resched, rest @ ..] = letters.as_bytes() else {
        return None;
    };
    // PREEMPT_RT's own patches added a column here, and one for the lazy depth further on.
    let (lazy, rest) = match rest {
        [lazy @ (b'.' | b'L' | b'l'), after @ ..]
            if after.len() >= 3 && !after[0].is_ascii_digit() =>
        {
            (*lazy != b'.', after)
        }
        _ => (false, rest),
    };
    let (context, depths) = rest.split_first()?;
    let bits = match irqs {
        b'.' => 0,
        b'd' => IRQS_OFF,
        b'D' => IRQS_OFF | BH_OFF,
        b'b' => BH_OFF,
        b'X' => LAZY,
        _ => return None,
    } | match resched {
        b'.' => 0,
        b'n' => NEED_RESCHED,
        b'p' => PREEMPT_RESCHED,
        b'N' => NEED_RESCHED | PREEMPT_RESCHED,
        b'l' => LAZY,
        b'b' => LAZY | NEED_RESCHED,
        b'L' => LAZY | PREEMPT_RESCHED,
        b'B' => LAZY | NEED_RESCHED | PREEMPT_RESCHED,
        _ => return None,
    } | match context {
        b'.' => 0,
        b'h' => HARDIRQ,
        b's' => SOFTIRQ,
        b'H' => HARDIRQ | SOFTIRQ,
        b'z' => NMI,
        b'Z' => NMI | HARDIRQ,
        _ => return None,
    };
    let digit = |digit: &u8| match digit {
        b'.' => Some(0),
        _ => char::from(*digit).to_digit(16).map(|value| value as u8),
    };
    let count = match depths {
        [depth] => digit(depth)?,
        [depth, .., migration] if depths.len() <= 4 => digit(depth)? | digit(migration)? << 4,
        _ => return None,
    };
    Some([bits | if lazy { LAZY } else { 0 }, count])
}
