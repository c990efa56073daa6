//! Round times along the top of the picture.

use crate::picture::Scale;

/// Each tick's time, and its label counted from `origin`.
pub fn ticks(scale: &Scale, origin: i64) -> Vec<(i64, String)> {
    let (first, last) = (
        scale.window.start.abs_diff(origin),
        scale.window.end.abs_diff(origin),
    );
    let least = (last - first) / (scale.columns as u64 / 110).max(1);
    let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let step = steps
        .into_iter()
        .find(|&step| step >= least)
        .unwrap_or(u64::MAX);
    let units = [(9, "s"), (6, "ms"), (3, "µs")].into_iter();
    let (power, unit) = units
        .into_iter()
        .find(|&(power, _)| last >= 10u64.pow(power))
        .unwrap_or((0, "ns"));
    let decimals = power.saturating_sub(step.ilog10());
    let label = |time: u64| {
        let (whole, fraction) = (
            time / 10u64.pow(power),
            time % 10u64.pow(power) / 10u64.pow(power - decimals),
        );
        if decimals == 0 {
            format!("{whole} {unit}")
        } else {
            format!(
                "{whole}.{fraction:0width$} {unit}",
                width = decimals as usize
            )
        }
    };
    let times = (first.div_ceil(step)..=last / step).map(|count| count * step);
    let has_room = |&(time, _): &(i64, String)| scale.x(time) < scale.columns as f64 - 20.0;
    times
        .map(|time| (origin.saturating_add_unsigned(time), label(time)))
        .filter(has_room)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(window: std::ops::Range<i64>) -> Vec<String> {
        ticks(
            &Scale {
                window,
                columns: 440,
            },
            100,
        )
        .into_iter()
        .map(|(_, label)| label)
        .collect()
    }

    #[test]
    fn labels_have_as_many_digits_as_tell_them_apart() {
        assert_eq!(labels(100..3_500_000_100), ["0 s", "1 s", "2 s", "3 s"]);
        assert_eq!(
            labels(2_000_010_100..2_000_075_100),
            ["2.00002 s", "2.00004 s", "2.00006 s"]
        );
        assert_eq!(labels(100..103), ["0 ns", "1 ns", "2 ns"]);
    }
}
