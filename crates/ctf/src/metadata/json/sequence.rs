//! Cuts a JSON text sequence (RFC 7464) into fragments.

use serde_json::value::RawValue;
use sillage_model::lookalike_hint;

use super::fragment::Fragment;
use super::report::Report;
use super::value::Value;
use crate::metadata::Severity;

const SEPARATOR: char = '\u{1e}';

pub fn split<'a>(text: &'a str, report: &'a Report) -> Vec<Fragment<'a>> {
    let mut splitter = Splitter {
        report,
        fragments: Vec::new(),
        has_separators: text.contains(SEPARATOR),
        told_of_separators: false,
    };
    for (index, record) in text.split(SEPARATOR).enumerate() {
        splitter.record(record, index > 0);
    }
    splitter.fragments
}

struct Splitter<'a> {
    report: &'a Report,
    fragments: Vec<Fragment<'a>>,
    has_separators: bool,
    told_of_separators: bool,
}

impl<'a> Splitter<'a> {
    /// Reads the text between two separators, which should be one fragment.
    fn record(&mut self, mut rest: &'a str, mut separated: bool) {
        let is_preface = !separated && self.has_separators;
        loop {
            rest = rest.trim_ascii_start();
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            match values.next() {
                None => return,
                Some(_) if is_preface && !rest.starts_with('{') => {
                    let message = "found text before the first record separator, which is ignored";
                    return self.value(rest).departure("leading-text", message);
                }
                Some(Ok(raw)) => {
                    self.json(self.value(raw.get()), separated);
                    rest = &rest[values.byte_offset()..];
                }
                Some(Err(error)) => rest = self.recover(rest, &error),
            }
            separated = false;
        }
    }

    fn value(&self, raw: &'a str) -> Value<'a> {
        let report = self.report;
        Value { raw, report }
    }

    fn push(&mut self, value: Value<'a>, is_json: bool) {
        let fragment = Fragment::new(self.fragments.len(), value, is_json);
        self.fragments.push(fragment);
    }

    fn json(&mut self, value: Value<'a>, separated: bool) {
        // `jq --slurp` puts all the fragments in one array.
        let is_slurped = self.fragments.is_empty() && value.raw.starts_with('[');
        if (is_slurped || !separated) && !self.told_of_separators {
            self.told_of_separators = true;
            self.report.add(
                Severity::Departure,
                "missing-separator",
                value.raw,
                "found no record separator (byte 0x1e), expected one before each fragment",
                Some("jq keeps the separators when it is given --seq".to_owned()),
            );
        }
        match is_slurped.then(|| value.as_array()).flatten() {
            Some(values) => values.into_iter().for_each(|value| self.push(value, true)),
            None => self.push(value, true),
        }
    }

    /// Reports a syntax error in the fragment that starts `text`, and returns what follows it.
    fn recover(&mut self, text: &'a str, error: &serde_json::Error) -> &'a str {
        let lines = text
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1));
        let line_start: usize = lines.map(str::len).sum();
        // Without separators, the next fragment is the next line that starts with a brace.
        let from = line_start.saturating_sub(1);
        let next = (!self.has_separators).then(|| text[from..].find("\n{"));
        let end = next.flatten().map_or(text.len(), |found| from + found + 1);
        let skipped = text[..end].trim_ascii_end();

        let number = self.fragments.len() + 1;
        if error.is_eof() {
            let message = format_args!("fragment {number} is cut short: its JSON does not end");
            self.value(skipped).error("truncated-fragment", message);
        } else {
            let offset = line_start + error.column().saturating_sub(1);
            let characters = skipped
                .char_indices()
                .map(|(at, one)| at..at + one.len_utf8());
            let place = characters.take_while(|bytes| bytes.start <= offset).last();
            // The error's own line and column count from the fragment, so they would mislead.
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            let message = format_args!("fragment {number} is not JSON: {cause}");
            let place = place.map_or(skipped, |bytes| &text[bytes]);
            let help = lookalike_hint(place, 0, "JSON");
            self.report
                .add(Severity::Error, "json-syntax", place, message, help);
        }
        self.push(self.value(skipped), false);
        &text[end..]
    }
}
