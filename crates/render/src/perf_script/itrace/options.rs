//! The letters of `--itrace`.

use sillage_flow::Depth;

use super::flags;

const MOST_STACK_ENTRIES: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Instructions(u64),
    Ticks(u64),
    Nanoseconds(u64),
}

/// Which samples to make of an instruction trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Itrace {
    pub(super) instructions: Option<Period>,
    /// A branch is shown if it has one of these flags.
    pub(super) branches: u16,
    pub(super) transactions: bool,
    pub(super) ptwrites: bool,
    pub(super) power: bool,
    pub(super) errors: bool,
    pub(super) hides_overflows: bool,
    pub(super) hides_losses: bool,
    /// The most frames of a call chain, and the most entries of a branch stack; 0 for none.
    pub(super) chain: usize,
    pub(super) last_branches: usize,
    pub(super) depth: Depth,
    /// Of CoreSight: one queue after another, whatever their time stamps.
    pub(super) is_timeless: bool,
}

impl Itrace {
    /// What perf prints when it is told nothing.
    pub const USUAL: &str = "cxwpe";

    pub fn parse(text: &str) -> Result<Self, String> {
        let wrong = |why: String| format!("--itrace={text}: {why}");
        let (mut it, mut rest) = (Self::default(), text);
        let (mut has_branches, mut only) = (false, 0);
        while let Some(letter) = rest.chars().next() {
            rest = &rest[letter.len_utf8()..];
            match letter {
                'i' => it.instructions = Some(period(&mut rest).map_err(wrong)?),
                'b' => has_branches = true,
                'c' => only |= flags::CALL | flags::ASYNC | flags::TRACE_END,
                'r' => only |= flags::RETURN | flags::TRACE_BEGIN,
                'x' => it.transactions = true,
                'w' => it.ptwrites = true,
                'p' => it.power = true,
                'e' => {
                    it.errors = true;
                    while let Some(hidden @ ("-o" | "-l")) = rest.get(..2) {
                        it.hides_overflows |= hidden == "-o";
                        it.hides_losses |= hidden == "-l";
                        rest = &rest[2..];
                    }
                }
                'g' => it.chain = entries(&mut rest, 16).map_err(wrong)?,
                'l' => it.last_branches = entries(&mut rest, 64).map_err(wrong)?,
                'q' if it.depth == Depth::Whole => it.depth = Depth::Addresses,
                'q' => it.depth = Depth::SyncPoints,
                'Z' => it.is_timeless = true,
                ' ' | ',' => {}
                _ => {
                    return Err(wrong(format!(
                        "`{letter}` is not supported; these are: i, b, c, r, x, w, p, e, g, l, q, Z"
                    )));
                }
            }
        }
        it.branches = match only {
            0 if has_branches => u16::MAX,
            only => only,
        };
        Ok(it)
    }
}

/// `None` if no digit comes next.
fn number(rest: &mut &str) -> Option<u64> {
    let start = rest.trim_start_matches([' ', ',']);
    let after = start.trim_start_matches(|it: char| it.is_ascii_digit());
    let digits = &start[..start.len() - after.len()];
    *rest = after.trim_start_matches([' ', ',']);
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(u64::MAX))
}

fn entries(rest: &mut &str, usual: u64) -> Result<usize, String> {
    match number(rest).unwrap_or(usual) {
        count @ 1..=MOST_STACK_ENTRIES => Ok(count as usize),
        _ => Err(format!("a stack has 1 to {MOST_STACK_ENTRIES} entries")),
    }
}

fn period(rest: &mut &str) -> Result<Period, String> {
    let Some(count) = number(rest) else {
        return Ok(Period::Nanoseconds(100_000));
    };
    let time = |scale| Period::Nanoseconds(count.saturating_mul(scale));
    let units = [
        ("i", Period::Instructions(count)),
        ("t", Period::Ticks(count)),
        ("ns", time(1)),
        ("us", time(1_000)),
        ("ms", time(1_000_000)),
    ];
    let unit = units.into_iter().find(|(name, _)| rest.starts_with(name));
    let (name, period) = unit
        .or(rest.is_empty().then(|| ("", time(1))))
        .ok_or("a period's unit is i, t, ns, us or ms")?;
    *rest = &rest[name.len()..];
    Ok(period)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Itrace {
        Itrace::parse(text).unwrap()
    }

    #[test]
    fn a_period_has_a_unit_and_other_letters_may_follow() {
        let periods = ["i", "i7", "i10us", "i3ms", "i 5,t", "i1000ig8l"];
        assert_eq!(
            periods.map(|text| parsed(text).instructions.unwrap()),
            [
                Period::Nanoseconds(100_000),
                Period::Nanoseconds(7),
                Period::Nanoseconds(10_000),
                Period::Nanoseconds(3_000_000),
                Period::Ticks(5),
                Period::Instructions(1000),
            ]
        );
        let stacks = parsed("i1000ig8l");
        assert_eq!((stacks.chain, stacks.last_branches), (8, 64));
    }

    #[test]
    fn calls_or_returns_narrow_the_branches_even_with_b() {
        assert_eq!(parsed("b").branches, u16::MAX);
        assert_eq!(parsed("br"), parsed("r"));
        assert_eq!(parsed("e").branches, 0);
    }

    #[test]
    fn the_rest_is_refused_with_its_cause() {
        for (text, cause) in [
            ("bé", "`é` is not supported"),
            ("G", "`G` is not supported"),
            ("i5b", "unit"),
            ("g0", "1 to 1024"),
            ("l99999999999999999999", "1 to 1024"),
        ] {
            assert!(Itrace::parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
