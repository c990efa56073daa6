//! Fewer losses, for a trace that has too many to send.

use sillage_timeline::Loss;

/// Joins the nearest neighbours on one CPU until `most` are left, or one a machine. They come out
/// by their beginning, and cover all that the given ones do.
pub(super) fn at_most(most: usize, losses: &[Loss]) -> Vec<Loss> {
    if losses.len() <= most {
        return losses.to_vec();
    }
    let mut sorted: Vec<_> = losses.iter().collect();
    sorted.sort_by_key(|loss| (loss.machine, loss.cpu, loss.begin));
    let mut seams: Vec<_> = (1..sorted.len())
        .filter(|&at| sorted[at - 1].machine == sorted[at].machine)
        .collect();
    seams.sort_by_key(|&at| {
        let (before, after) = (sorted[at - 1], sorted[at]);
        let distance = after.begin.saturating_sub(before.end);
        (before.cpu != after.cpu, distance)
    });
    let mut is_joined = vec![false; sorted.len()];
    for &at in seams.iter().take(sorted.len() - most) {
        is_joined[at] = true;
    }
    let (mut kept, mut count) = (Vec::<Loss>::new(), 0);
    for (loss, is_joined) in sorted.into_iter().zip(is_joined) {
        let Some(last) = kept.last_mut().filter(|_| is_joined) else {
            kept.push(loss.clone());
            count = 1;
            continue;
        };
        count += 1;
        last.cpu = last.cpu.filter(|_| last.cpu == loss.cpu);
        (last.begin, last.end) = (last.begin.min(loss.begin), last.end.max(loss.end));
        last.cause = format!("{count} losses close together");
        last.is_damage |= loss.is_damage;
    }
    kept.sort_by_key(|loss| loss.begin);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_on_one_cpu_are_joined_first() {
        let loss = |(cpu, begin, end)| Loss {
            machine: 0,
            cpu: Some(cpu),
            begin,
            end,
            cause: "lost".into(),
            is_damage: begin == 12,
        };
        let losses = [(0, 0, 10), (1, 5, 11), (0, 12, 20), (0, 90, 95)].map(loss);
        let places = |most| -> Vec<_> {
            let kept = at_most(most, &losses).into_iter();
            kept.map(|l| (l.cpu, l.begin, l.end, l.is_damage)).collect()
        };
        assert_eq!(at_most(4, &losses), losses);
        assert_eq!(
            places(3),
            [
                (Some(0), 0, 20, true),
                (Some(1), 5, 11, false),
                (Some(0), 90, 95, false)
            ]
        );
        assert_eq!(places(1), [(None, 0, 95, true)]);
        assert_eq!(at_most(2, &losses)[0].cause, "3 losses close together");
    }
}
