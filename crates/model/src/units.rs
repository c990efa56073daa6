//! Sizes and durations as people type them.

/// Bytes, from such as `500M` or `2 GiB`.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = text[number.len()..].trim_end_matches(['I', 'B']);
    let power = ["", "K", "M", "G", "T"].iter().position(|it| *it == unit)?;
    let count: u64 = number.trim().parse().ok()?;
    count.checked_mul(1 << (10 * power))
}

/// Nanoseconds from a decimal number with a unit, such as `1.5s` or `-200us`.
pub fn parse_duration(text: &str) -> Option<i128> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let scale: i128 = match unit.to_lowercase().as_str() {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" | "min" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(scale)? / 10i128.checked_pow(fraction.len().try_into().ok()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let good = ["0", "12b", "500M", " 2 GiB ", "1tb"].map(parse_size);
        assert_eq!(good, [0, 12, 500 << 20, 2 << 30, 1 << 40].map(Some));
        let bad = ["G", "-1", "3 parsecs", "99999999999T"].map(parse_size);
        assert_eq!(bad, [None; 4]);
    }

    #[test]
    fn durations_are_exact() {
        let parsed = [
            "1.5s",
            "+200us",
            "-0.000000001s",
            ".5 ms",
            "2MIN",
            "1798196413.799396750s",
        ];
        let expected = [
            1_500_000_000,
            200_000,
            -1,
            500_000,
            120_000_000_000,
            1_798_196_413_799_396_750,
        ];
        assert_eq!(parsed.map(parse_duration), expected.map(Some));
        assert_eq!(
            ["5", "s", "1.2.3s", "5 parsecs"].map(parse_duration),
            [None; 4]
        );
    }
}
