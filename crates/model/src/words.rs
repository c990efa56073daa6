//! Quantities as people read them.

fn three_digits(value: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (value as f64, 0);
    while value >= step - 0.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    let number = format!("{value:.decimals$}");
    let number = match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.'),
        false => &number,
    };
    format!("{number} {}", units[unit])
}

pub fn duration(nanoseconds: u64) -> String {
    three_digits(nanoseconds, 1000.0, &["ns", "us", "ms", "s"])
}

pub fn elapsed(time: std::time::Duration) -> String {
    duration(time.as_nanos().try_into().unwrap_or(u64::MAX))
}

pub fn bytes(count: u64) -> String {
    three_digits(count, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// Such as `1,024`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    Vec::from_iter(groups.map(String::from_utf8_lossy)).join(",")
}

/// Such as `1 event` or `1,024 events`.
pub fn count(value: u64, thing: &str) -> String {
    format!(
        "{} {thing}{}",
        number(value),
        if value == 1 { "" } else { "s" }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_three_digits() {
        let durations = [
            0,
            999,
            1000,
            12_449,
            999_499,
            999_500,
            204_404_765,
            100_000_000,
            4_321_000_000_000,
        ];
        assert_eq!(
            durations.map(duration).join(", "),
            "0 ns, 999 ns, 1 us, 12.4 us, 999 us, 1 ms, 204 ms, 100 ms, 4321 s"
        );
        assert_eq!(
            [512, 65_536, 1_572_864].map(bytes),
            ["512 B", "64 KiB", "1.5 MiB"]
        );
        assert_eq!(
            [1, 1_234_567].map(|it| count(it, "call")),
            ["1 call", "1,234,567 calls"]
        );
    }
}
