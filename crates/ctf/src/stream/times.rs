//! Holds a packet's times against those of its neighbours and of its first event.
//!
//! A wrong beginning would misplace the packet's events and, if it is too late, keep all the
//! stream's later ones waiting in the merge.

use sillage_model::Clock;

use super::header::Header;

/// Tracers read the clock for a packet and for its events at different moments, so an event may be
/// a little outside its packet. One that is out by more than a tenth of a second is damage.
const TOLERANCE_DIVISOR: u64 = 10;

/// Ten years. A leap this long is believed only if something after it agrees.
const LEAP_SECONDS: u64 = 10 * 365 * 24 * 3600;

pub fn tolerance(clock: Option<&Clock>) -> u64 {
    clock.map_or(u64::MAX, |clock| {
        (clock.frequency() / TOLERANCE_DIVISOR).max(2)
    })
}

/// What is not believed of a packet's times.
#[derive(Clone, Debug, Default)]
pub struct Doubt {
    pub begin: bool,
    pub end: bool,
    /// The clock value that gives the packet its place in its stream.
    pub place: u64,
    /// When the next packet that can be believed begins.
    pub next_begin: Option<u64>,
    /// `None` if the times are unlikely, but nothing contradicts them.
    pub cause: Option<String>,
}

/// `previous` and `next` are the nearest sound packets of the stream; `later`, which follows `next`,
/// is needed only if there is no `previous`. `first_event` gives that event's clock value if it has
/// a whole one.
pub fn doubt(
    clock: &Clock,
    previous: Option<&Header>,
    packet: &Header,
    [next, later]: [Option<&Header>; 2],
    first_event: impl FnOnce() -> Option<u64>,
) -> Option<Doubt> {
    let (begin, end) = packet.stated_times()?;
    // Without counters, the packets of several CPUs may overlap in what seems one stream.
    let is_comparable =
        |other: &&Header| other.cpu == packet.cpu || packet.fields.sequence.is_some();
    let (previous, next) = (previous.filter(is_comparable), next.filter(is_comparable));
    let before = previous.and_then(Header::times);
    let after = next
        .and_then(Header::stated_times)
        .and_then(|(begin, end)| {
            (begin > 0 && end.is_none_or(|end| begin <= end)).then_some((begin, end))
        });
    let (next_begin, next_end) = (after.map(|after| after.0), after.and_then(|after| after.1));
    let is_leap = |from: u64, to: u64| to.saturating_sub(from) / clock.frequency() > LEAP_SECONDS;
    let leaps = before.is_some_and(|(_, last)| is_leap(last, begin));
    let resumes = next_begin.is_some_and(|next| before.is_none_or(|(_, last)| next >= last));

    let reversed = end.filter(|&end| end < begin);
    let mut is_late = match (reversed, next_begin) {
        (Some(_), Some(next)) => begin > next,
        (Some(end), None) => {
            leaps
                || before.is_some_and(|(_, last)| end >= last && begin != last)
                || clock.time(begin).is_none() && clock.time(end).is_some()
        }
        (None, Some(next_begin)) => {
            let is_passed = next_end.map_or(is_leap(next_begin, begin), |end| end < begin);
            let is_outvoted = before.is_some()
                || later
                    .and_then(Header::begin_cycles)
                    .map_or(is_leap(next_begin, begin), |later| later < begin);
            is_passed && is_outvoted && resumes && next.is_some_and(|next| next.may_follow(packet))
        }
        (None, None) => leaps,
    };
    let goes_back = before.filter(|&(earlier, _)| begin < earlier);
    let mut is_early = goes_back.is_some_and(|(earlier, last)| {
        let is_only_one = end.map_or(begin == 0, |end| end > earlier && end >= last);
        is_only_one || resumes && previous.is_some_and(|previous| packet.may_follow(previous))
    });
    if (is_late || is_early || reversed.is_some())
        && let Some(event) = first_event()
    {
        is_late = (is_late || reversed.is_some())
            && (event < begin || is_leap(begin, event) || leaps && resumes);
        is_early &= goes_back.is_some_and(|(earlier, _)| event >= earlier);
    }

    let is_stray = is_late || is_early;
    let floor = if is_stray {
        before.map_or(0, |(_, last)| last)
    } else {
        begin
    };
    let overlaps = end
        .zip(next_end)
        .is_some_and(|(end, next_end)| end > next_end)
        && (is_stray || next_begin > Some(begin));
    let end_is_wrong = overlaps || end.is_some_and(|end| end < floor);
    let end_is_unlikely =
        after.is_none() && end.is_some_and(|end| is_leap(floor, end)) && (floor > 0 || !is_stray);
    let cause = match (goes_back, end) {
        _ if is_stray => Some(stray_begin(begin)),
        (_, Some(end)) if reversed.is_some() => Some(format!(
            "a packet begins at clock value {begin}, after its end at {end}"
        )),
        (_, Some(end)) if overlaps => Some(format!(
            "a packet ends at clock value {end}, after the next one does"
        )),
        (Some((_, last)), _) => Some(format!("the clock goes back from {last} to {begin}")),
        _ if end_is_unlikely || !packet.is_sound() => None,
        _ => return None,
    };
    let doubts_end = end_is_wrong || end_is_unlikely;
    let place = match (end.filter(|_| !doubts_end), before) {
        (_, Some((_, last))) if !packet.is_sound() => last,
        _ if !is_stray => begin,
        (Some(end), _) => end - 1,
        (None, Some((_, last))) => last,
        (None, None) => next_begin.map_or(begin, |next| next - 1),
    };
    Some(Doubt {
        begin: is_stray,
        end: doubts_end,
        place,
        next_begin,
        cause,
    })
}

/// The same for the first packet of a file, from the first packets of the files around it. Their
/// order is less sure, so only a beginning that the packet's own end contradicts is doubted.
pub fn doubt_among_files(
    previous: Option<&Header>,
    packet: &Header,
    next: Option<&Header>,
) -> Option<Doubt> {
    let (begin, Some(end)) = packet.stated_times()? else {
        return None;
    };
    let before = previous.and_then(Header::times);
    let is_in_place = before.is_none_or(|(earlier, last)| end > earlier && end >= last);
    let is_early = before.is_some_and(|(earlier, _)| begin < earlier);
    let is_late = end < begin
        && match next.and_then(Header::begin_cycles) {
            Some(next) => (end..begin).contains(&next),
            None => before.is_some_and(|(_, last)| begin != last),
        };
    (is_in_place && (is_early || is_late)).then(|| Doubt {
        begin: true,
        place: end - 1,
        cause: Some(stray_begin(begin)),
        ..Doubt::default()
    })
}

fn stray_begin(begin: u64) -> String {
    format!("a packet begins at clock value {begin}, which does not fit its place in the stream")
}
