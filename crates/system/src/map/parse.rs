//! From a map's text to a [`Map`], or to its mistakes.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use sillage_model::{Notice, lookalike_hint};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use wildmatch::WildMatch;

use super::{Counter, Description, Entry, Map, Section, VERSION, Word, choices};

/// A file with more is no map at all.
pub(super) const MAX_MISTAKES: usize = 50;

const TOP_KEYS: [&str; 9] = [
    "version", "rtos", "tracer", "threads", "running", "time", "cpu", "advice", "events",
];
const TOPICS: [&str; 3] = ["switch", "interrupt", "ready"];

type Item<'a> = Spanned<DeValue<'a>>;

/// A table whose keys have been checked.
struct Table<'a> {
    title: &'a str,
    span: Range<usize>,
    items: &'a DeTable<'a>,
    /// A key is unknown, and may be the one that seems to be missing.
    has_stray: bool,
}

impl<'a> Table<'a> {
    fn get(&self, key: &str) -> Option<&'a Item<'a>> {
        self.items.get(key)
    }
}

struct Parser {
    map: Map,
    mistakes: Vec<(usize, Notice)>,
}

impl Map {
    /// `path` is only for messages.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Vec<Notice>> {
        let map = Self {
            path: path.into(),
            text: text.into(),
            ..Self::default()
        };
        let root = DeTable::parse(text).map_err(|error| {
            let Range { start, end } = error.span().unwrap_or_default();
            let start = (0..=start).rfind(|&at| text.is_char_boundary(at));
            let end = (end..text.len()).find(|&at| text.is_char_boundary(at));
            let span = start.unwrap_or(0)..end.unwrap_or(text.len());
            let notice = map.notice("map-syntax", &span, error.message().into());
            let usual = "a map is TOML: each [table] once, and under it lines such as event = \"task_switched_in\"";
            let help = lookalike_hint(text, span.start, "TOML");
            vec![notice.with_help(help.as_deref().unwrap_or(usual))]
        })?;
        let mut parser = Parser {
            map,
            mistakes: Vec::new(),
        };
        parser.root(&Spanned::new(0..0, DeValue::Table(root.into_inner())));
        if parser.mistakes.is_empty() {
            return Ok(parser.map);
        }
        parser.mistakes.sort_by_key(|(at, _)| *at);
        Err(parser.mistakes.into_iter().map(|(_, it)| it).collect())
    }
}

impl Parser {
    fn mistake(&mut self, code: &'static str, span: Range<usize>, message: String, help: String) {
        if self.mistakes.len() < MAX_MISTAKES {
            let notice = self.map.notice(code, &span, message).with_help(help);
            self.mistakes.push((span.start, notice));
        }
    }

    fn expected<T>(&mut self, item: &Item<'_>, what: &str, example: &str) -> Option<T> {
        let (message, help) = (format!("expected {what}"), format!("such as {example}"));
        self.mistake("map-value", item.span(), message, help);
        None
    }

    /// With no `keys`, any is allowed.
    fn table<'a>(
        &mut self,
        title: &'a str,
        item: &'a Item<'a>,
        keys: &[&str],
    ) -> Option<Table<'a>> {
        let DeValue::Table(items) = item.get_ref() else {
            let example = format!("[{title}] on a line of its own, with its keys below");
            return self.expected(item, "a table", &example);
        };
        let mut has_stray = false;
        for (key, _) in items.iter().filter(|_| !keys.is_empty()) {
            let name: &str = key.get_ref();
            if keys.contains(&name) {
                continue;
            }
            has_stray = true;
            let (message, help) = match title {
                "" => (format!("a map has no table or key `{name}`"), None),
                _ => (
                    format!("[{title}] has no key `{name}`"),
                    TOP_KEYS[..3]
                        .contains(&name)
                        .then(|| format!("`{name}` belongs at the top, before the first [table]")),
                ),
            };
            let help = help.unwrap_or_else(|| choices(name, "keys", keys.iter().copied()));
            self.mistake("map-key", key.span(), message, help);
        }
        Some(Table {
            title,
            span: item.span(),
            items,
            has_stray,
        })
    }

    fn need<'a>(&mut self, table: &Table<'a>, key: &str, example: &str) -> Option<&'a Item<'a>> {
        if table.get(key).is_none() && !table.has_stray {
            let message = format!("[{}] lacks `{key}`", table.title);
            let help = format!("add a line such as {key} = {example}");
            self.mistake("map-incomplete", table.span.clone(), message, help);
        }
        table.get(key)
    }

    fn word(&mut self, item: &Item<'_>) -> Option<Word> {
        match item.get_ref() {
            DeValue::String(text) => Some(Word {
                text: text.to_string(),
                span: item.span(),
            }),
            _ => self.expected(item, "text in quotes", "\"thread_id\""),
        }
    }

    fn text(&mut self, table: &Table<'_>, key: &str) -> Option<String> {
        Some(self.word(table.get(key)?)?.text)
    }

    fn words(&mut self, item: Option<&Item<'_>>) -> Vec<Word> {
        if let Some(item) = item.filter(|item| one_or_more(item).is_empty()) {
            self.expected::<()>(item, "at least one name", "[\"one\", \"another\"]");
        }
        let items = item.into_iter().flat_map(one_or_more);
        items.filter_map(|item| self.word(item)).collect()
    }

    fn integer(
        &mut self,
        item: &Item<'_>,
        range: RangeInclusive<i128>,
        like: &str,
    ) -> Option<i128> {
        let value = match item.get_ref() {
            DeValue::Integer(it) => i128::from_str_radix(it.as_str(), it.radix()).ok(),
            DeValue::Float(it) => (it.as_str().parse::<f64>().ok())
                .filter(|value| value.fract() == 0.0)
                .map(|value| value as i128),
            _ => None,
        };
        let what = format!("a whole number from {} to {}", range.start(), range.end());
        value
            .filter(|value| range.contains(value))
            .or_else(|| self.expected(item, &what, like))
    }

    fn root(&mut self, item: &Item<'_>) -> Option<()> {
        // A later format may have any keys, so its version is all that is wrong with it.
        if let Some(item) = self.table("", item, &[])?.get("version")
            && self.integer(item, 1..=u16::MAX.into(), "1")? > VERSION
        {
            let message = format!("this Sillage reads maps up to version {VERSION}");
            let help = "use a newer Sillage".into();
            self.mistake("map-version", item.span(), message, help);
            return None;
        }
        let keys = [&Section::ALL.map(Section::key)[..], &TOP_KEYS].concat();
        let root = self.table("", item, &keys)?;
        (self.map.rtos, self.map.tracer) = (self.text(&root, "rtos"), self.text(&root, "tracer"));
        for section in Section::ALL {
            for item in root.get(section.key()).into_iter().flat_map(one_or_more) {
                self.entry(section, item);
            }
        }
        root.get("threads").and_then(|item| self.threads(item));
        root.get("running").and_then(|item| self.running(item));
        root.get("advice").and_then(|item| self.advice(item));
        root.get("events").and_then(|item| self.events(item));
        self.map.time = root.get("time").and_then(|item| self.time(item));
        self.map.cpu = root.get("cpu").and_then(|item| self.cpu(item));
        if root.items.is_empty() {
            let help = "`sillage info TRACE --suggest-map` writes one to start from".into();
            self.mistake("map-incomplete", 0..0, "this map is empty".into(), help);
        }
        Some(())
    }

    fn entry(&mut self, section: Section, item: &Item<'_>) -> Option<()> {
        let (title, keys, needed) = section.shape();
        let table = self.table(title, item, &[&["event"], keys].concat())?;
        let events = self.need(&table, "event", "\"the_event\"");
        let mut entry = Entry {
            section,
            events: self.words(events),
            fields: Vec::new(),
        };
        for (index, &key) in keys.iter().enumerate() {
            let item = match index < needed {
                true => self.need(&table, key, "\"the_field\""),
                false => table.get(key),
            };
            let word = item.and_then(|item| self.word(item));
            entry.fields.extend(word.map(|word| (key, word)));
        }
        self.map.entries.push(entry);
        Some(())
    }

    fn threads(&mut self, item: &Item<'_>) -> Option<()> {
        let table = self.table("threads", item, &["idle_names", "idle_ids", "no_name"])?;
        self.map.no_name = self.text(&table, "no_name");
        for item in table.get("idle_names").into_iter().flat_map(one_or_more) {
            let name = self.word(item);
            let pattern = name.map(|name| WildMatch::new(name.text.trim_end()));
            self.map.idle_names.extend(pattern);
        }
        for item in table.get("idle_ids").into_iter().flat_map(one_or_more) {
            let ids = self.ids(item);
            self.map.idle_ids.extend(ids);
        }
        Some(())
    }

    fn ids(&mut self, item: &Item<'_>) -> Option<RangeInclusive<i128>> {
        let ([first @ last] | [first, last]) = one_or_more(item) else {
            return self.expected(item, "an id, or a first and a last", "[0x100, 0x1ff]");
        };
        let first = self.integer(first, i64::MIN.into()..=u64::MAX.into(), "0x100")?;
        Some(first..=self.integer(last, first..=u64::MAX.into(), "0x1ff")?)
    }

    fn time(&mut self, item: &Item<'_>) -> Option<Counter> {
        const HERTZ: &str = "1_000_000 (ticks a second)";
        let table = self.table("time", item, &["field", "frequency", "bits", "event"])?;
        let field = self.need(&table, "field", "\"timestamp\"");
        let field = field.and_then(|item| self.word(item));
        let frequency = self.need(&table, "frequency", HERTZ);
        let frequency = frequency.and_then(|it| self.integer(it, 1..=1_000_000_000_000, HERTZ));
        let bits = (table.get("bits")).and_then(|item| self.integer(item, 1..=64, "24"));
        Some(Counter {
            events: self.words(table.get("event")),
            field: field?,
            frequency: frequency? as u64,
            bits: bits.map(|bits| bits as u32),
        })
    }

    fn cpu(&mut self, item: &Item<'_>) -> Option<Word> {
        let table = self.table("cpu", item, &["field"])?;
        let field = self.need(&table, "field", "\"core\"")?;
        self.word(field)
    }

    fn running(&mut self, item: &Item<'_>) -> Option<()> {
        let table = self.table("running", item, &["id", "name"])?;
        let id = self.need(&table, "id", "\"thread_id\"");
        for (key, item) in [("id", id), ("name", table.get("name"))] {
            let word = item.and_then(|item| self.word(item));
            self.map.running.extend(word.map(|word| (key, word)));
        }
        Some(())
    }

    fn advice(&mut self, item: &Item<'_>) -> Option<()> {
        let table = self.table("advice", item, &TOPICS)?;
        for topic in TOPICS {
            let text = self.text(&table, topic);
            self.map.advice.extend(text.map(|text| (topic, text)));
        }
        Some(())
    }

    fn events(&mut self, item: &Item<'_>) -> Option<()> {
        let word = |key: &Spanned<std::borrow::Cow<'_, str>>| Word {
            text: key.get_ref().to_string(),
            span: key.span(),
        };
        for (key, item) in self.table("events.NAME", item, &[])?.items {
            let title = format!("events.{}", key.get_ref());
            let Some(table) = self.table(&title, item, &["summary", "fields"]) else {
                continue;
            };
            let inner = format!("{title}.fields");
            let fields = (table.get("fields")).and_then(|item| self.table(&inner, item, &[]));
            let fields = (fields.iter().flat_map(|fields| fields.items))
                .filter_map(|(key, item)| Some((word(key), self.word(item)?.text)))
                .collect();
            let summary = self.text(&table, "summary");
            self.map.descriptions.push(Description {
                event: word(key),
                summary,
                fields,
            });
        }
        Some(())
    }
}

fn one_or_more<'a, 'i>(item: &'a Item<'i>) -> &'a [Item<'i>] {
    match item.get_ref() {
        DeValue::Array(items) => items,
        _ => std::slice::from_ref(item),
    }
}
