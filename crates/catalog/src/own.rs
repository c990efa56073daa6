//! A user's own entries, which extend the compiled tables for the rest of the process.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use sillage_model::{Excerpt, Notice, Place, Severity, lookalike_hint, read_text};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::platform::{Abis, Dimensions, Kernels};
use crate::tables::{
    Added, Decoder, DecoderRecord, EntryRecord, FieldRecord, Kind, Origin, Row, Span,
};

/// Of one file, and of all together. The whole catalogue has about 1 MiB.
const MOST_FILE_BYTES: u64 = 4 << 20;
const MOST_BYTES: u64 = 64 << 20;

type Values = BTreeMap<Spanned<String>, String>;
type Outcome<T> = Result<T, (Range<usize>, String)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    names: Spanned<Vec<String>>,
    summary: String,
    #[serde(default)]
    when: String,
    #[serde(default)]
    note: String,
    source: Option<String>,
    #[serde(default)]
    only: String,
    #[serde(default)]
    fields: BTreeMap<Spanned<String>, Field>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Field {
    meaning: String,
    #[serde(default)]
    unit: String,
    decode: Option<Spanned<String>>,
    #[serde(default)]
    values: Values,
    #[serde(default)]
    flags: Values,
    #[serde(default)]
    also: Vec<String>,
    #[serde(default)]
    only: String,
}

/// Adds the entries of a folder's TOML files. Only the first call in a process has an effect.
pub fn add_entries(folder: &Path) -> Vec<Notice> {
    let (mut added, mut notices, mut room) = (Added::default(), Vec::new(), MOST_BYTES);
    let warning = |path: &Path, message| Notice::new(Severity::Warning, "own-entry", path, message);
    let is_toml = |path: &Path| {
        path.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("toml"))
    };
    let mut paths = match folder.read_dir() {
        Ok(entries) => Vec::from_iter(entries.flatten().map(|it| it.path())),
        Err(cause) => {
            return vec![warning(
                folder,
                format!("cannot read these entries: {cause}"),
            )];
        }
    };
    paths.retain(|path| is_toml(path) && path.is_file());
    paths.sort();
    if paths.is_empty() {
        notices.push(warning(
            folder,
            "no entries here: it has no .toml file".into(),
        ));
    }
    for path in paths {
        match read(&path, &mut room) {
            Ok(text) => {
                let title = path.file_stem().unwrap_or_default().to_string_lossy();
                notices.extend(
                    added
                        .file(&text, &title)
                        .into_iter()
                        .map(|(span, message)| Notice {
                            place: Place::Text(Excerpt::new(&text, span)),
                            ..warning(&path, message)
                        }),
                );
            }
            Err(cause) => {
                notices.push(warning(&path, format!("its entries are left out: {cause}")))
            }
        }
    }
    added.install();
    notices
}

fn read(path: &Path, room: &mut u64) -> std::io::Result<String> {
    let text = read_text(std::fs::File::open(path)?, MOST_FILE_BYTES.min(*room))?;
    let text =
        text.ok_or_else(|| std::io::Error::other("a file may have 4 MiB, and a folder 64 MiB"))?;
    *room = room.saturating_sub(text.len() as u64);
    Ok(text)
}

fn placed(error: &toml::de::Error, fallback: Range<usize>) -> (Range<usize>, String) {
    (error.span().unwrap_or(fallback), error.message().to_owned())
}

impl Added {
    /// Returns the mistakes.
    fn file(&mut self, text: &str, stem: &str) -> Vec<(Range<usize>, String)> {
        let leaving = |what, (span, cause)| (span, format!("{cause}; {what} left out"));
        let table = match DeTable::parse(text) {
            Ok(table) => table.into_inner(),
            Err(error) => {
                let (span, cause) = placed(&error, 0..0);
                let cause = lookalike_hint(text, span.start, "TOML").unwrap_or(cause);
                return vec![leaving("the file is", (span, cause))];
            }
        };
        let word = |key| table.get(key).and_then(|it| it.get_ref().as_str());
        let (title, source) = (word("title").unwrap_or(stem), word("source").unwrap_or(""));
        let mut mistakes = Vec::new();
        for (key, value) in table.iter() {
            match (&**key.get_ref(), value.get_ref()) {
                ("title" | "source", DeValue::String(_)) => {}
                ("event", DeValue::Array(events)) => {
                    for item in events.iter() {
                        let event = Event::deserialize(ValueDeserializer::from(item.clone()));
                        let event = event.map_err(|error| placed(&error, item.span()));
                        let outcome = event.and_then(|event| self.event(&event, title, source));
                        mistakes.extend(outcome.err().map(|it| leaving("this event is", it)));
                    }
                }
                _ => {
                    let cause = "expected title = \"…\", source = \"…\" or [[event]]";
                    mistakes.push(leaving("this is", (key.span(), cause.into())));
                }
            }
        }
        mistakes
    }

    fn event(&mut self, event: &Event, title: &str, source: &str) -> Outcome<()> {
        let (names, place) = (event.names.get_ref(), event.names.span());
        if names.is_empty() || names.iter().any(|it| it.trim().is_empty()) {
            return Err((place, "an event needs a name".into()));
        } else if let Some(name) = names.iter().find(|&it| self.names.contains_key(it)) {
            return Err((place, format!("`{name}` is defined twice")));
        }
        let mut fields = Vec::from_iter(&event.fields);
        fields.sort_by_key(|(name, _)| name.span().start);
        let fields = fields
            .into_iter()
            .map(|(name, field)| self.field(name, field));
        let fields = fields.collect::<Outcome<Vec<_>>>()?;
        let record = EntryRecord {
            origin: Origin::Own,
            names: self.words(names),
            summary: self.text(&event.summary),
            when: self.text(&event.when),
            note: self.text(&event.note),
            source: self.text(event.source.as_deref().unwrap_or(source)),
            only: self.text(&event.only),
            subsystem: self.text(title),
            fields: self.fields(fields),
            exit_fields: Span::EMPTY,
        };
        self.names
            .extend(names.iter().map(|name| (name.clone(), self.entries.len())));
        self.entries.push(record);
        Ok(())
    }

    fn field(&mut self, name: &Spanned<String>, field: &Field) -> Outcome<FieldRecord> {
        let is_enum = field
            .decode
            .as_ref()
            .is_some_and(|it| it.get_ref() == "enum");
        let decoder = match (&field.decode, field.flags.is_empty()) {
            (Some(decode), false) => {
                return Err((
                    decode.span(),
                    "`flags` and `decode` exclude each other".into(),
                ));
            }
            (Some(_), _) if is_enum => Some(self.table(Kind::Enum, &field.values)?),
            (Some(decode), _) => Some(named(decode)?),
            (None, false) => Some(self.table(Kind::Flags { low_mask: 0 }, &field.flags)?),
            (None, true) => None,
        };
        let special =
            (!is_enum && !field.values.is_empty()).then(|| self.table(Kind::Values, &field.values));
        Ok(FieldRecord {
            name: self.text(name.get_ref()),
            meaning: self.text(&field.meaning),
            unit: self.text(&field.unit),
            related: self.text(""),
            kernel_name: self.text(""),
            also: self.words(&field.also),
            only: self.text(&field.only),
            special: special.transpose()?,
            decoder,
        })
    }

    fn table(&mut self, kind: Kind, values: &Values) -> Outcome<Decoder> {
        let mut rows = Vec::new();
        for (key, text) in values {
            let (value, label, about) =
                crate::row::parse(key.get_ref(), text).map_err(|cause| (key.span(), cause))?;
            rows.push(Row {
                value,
                label: self.text(label),
                about: self.text(about),
                abis: Abis::ALL,
                kernels: Kernels::ALL,
            });
        }
        rows.sort_by_key(|row| crate::row::order(row.value, matches!(kind, Kind::Flags { .. })));
        let record = DecoderRecord {
            origin: Origin::Own,
            name: self.text(""),
            about: self.text(""),
            kind,
            rows: self.rows(rows),
            cases: Span::EMPTY,
            words: Span::EMPTY,
            repeats: true,
            varies: Dimensions::default(),
        };
        Ok(self.decoder(record))
    }
}

fn named(name: &Spanned<String>) -> Outcome<Decoder> {
    let names = || {
        Decoder::all()
            .map(|it| (it, it.record().name.get()))
            .filter(|it| !it.1.is_empty())
    };
    let found = names().find(|it| it.1 == name.get_ref());
    found.map(|it| it.0).ok_or_else(|| {
        let close = crate::explain::closest(name.get_ref(), names().map(|it| it.1.to_owned()));
        let hint = close
            .first()
            .map_or(String::new(), |it| format!(" (did you mean {it}?)"));
        (
            name.span(),
            format!("there is no decoder `{}`{hint}", name.get_ref()),
        )
    })
}
