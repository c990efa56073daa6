//! Suggestions for a misspelt name, or a character that only looks right.

/// What word processors and web pages put for spaces and quotes.
const LOOKALIKES: &str = "\u{a0}\u{202f}\u{3000}“”‘’";

/// Up to three of `known` that are close to `wanted`, the closest first.
pub fn closest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted = wanted.to_lowercase();
    let score = |name: &str| {
        let name = name.to_lowercase();
        let likeness = strsim::normalized_damerau_levenshtein(&wanted, &name);
        if wanted.len() > 2 && name.contains(&wanted) {
            likeness.max(0.6)
        } else {
            likeness
        }
    };
    let scored = known.into_iter().map(|name| (score(name), name));
    let mut close: Vec<_> = scored.filter(|&(score, _)| score >= 0.6).collect();
    close.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    close.dedup();
    close.into_iter().take(3).map(|(_, name)| name).collect()
}

/// `; did you mean a or b?`, or nothing.
pub fn did_you_mean<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match closest(wanted, known).join(" or ") {
        none if none.is_empty() => none,
        names => format!("; did you mean {names}?"),
    }
}

/// For a mistake of syntax at the byte `at` of `text`, if its line has such a character.
pub fn lookalike_hint(text: &str, at: usize, language: &str) -> Option<String> {
    let number = text.bytes().take(at).filter(|&byte| byte == b'\n').count();
    let line = text.lines().nth(number)?;
    let code = u32::from(line.chars().find(|&c| LOOKALIKES.contains(c))?);
    Some(format!(
        "this line has U+{code:04X} where {language} takes a plain space or quote"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_typos_and_parts_but_not_strangers() {
        let known = ["sched_switch", "irq_handler_entry", "syscall_entry_openat"];
        assert_eq!(closest("Sched_swtich", known), ["sched_switch"]);
        assert_eq!(closest("openat", known), ["syscall_entry_openat"]);
        assert!(closest("banana", known).is_empty());
    }
}
