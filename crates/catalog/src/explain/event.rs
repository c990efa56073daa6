//! Answers about an event and its fields.

use std::collections::HashMap;

use super::line::{Field, Line, Value, integer};
use super::setting::{Given, Setting};
use super::{Answer, FieldAnswer, NotFound, suggest};
use crate::entry::{self, EventEntry, FieldEntry};
use crate::names::CallEvent;
use crate::volume::{Volume, rtems_spelling};

/// An event under the name that the query gave it.
pub(super) struct Named {
    name: String,
    entry: EventEntry,
}

impl Named {
    pub(super) fn of(entry: EventEntry) -> Self {
        let name = entry.name();
        Self { name, entry }
    }

    pub(super) fn in_full(&self, setting: &mut Setting) -> Answer {
        self.answer(self.all_fields(setting, true))
    }

    /// Takes any letter case, and babeltrace2's colon.
    pub(super) fn event(volume: Volume, word: &str) -> Option<Self> {
        let word = word.trim_matches([':', '\'', '`']);
        let as_rtems = (volume == Volume::Rtems).then(|| rtems_spelling(word));
        let as_typed = [word.to_owned(), word.to_ascii_lowercase()];
        as_rtems.into_iter().chain(as_typed).find_map(|name| {
            Some(Self {
                entry: volume.event(&name)?,
                name,
            })
        })
    }

    pub(super) fn event_or_call(volume: Volume, word: &str) -> Option<Self> {
        let name = word.trim_end_matches(':').to_ascii_lowercase();
        Self::event(volume, word).or_else(|| {
            Some(Self {
                entry: entry::syscall(&name).filter(|_| volume == Volume::Linux)?,
                name,
            })
        })
    }

    /// The event that has all of these fields, if only one does and they are not just a context.
    pub(super) fn only_with(volume: Volume, names: &[&str]) -> Option<Self> {
        if names.iter().all(|name| context(volume, name).is_some()) {
            return None;
        }
        let has_all = |event: &EventEntry| {
            names
                .iter()
                .all(|name| event.fields().any(|field| has_name(field, name)))
        };
        // The records of ftrace's latency tracers borrow the scheduler's names, and are seldom meant.
        let (rare, usual): (Vec<_>, Vec<_>) =
            (volume.events().filter(has_all)).partition(|it| it.name().starts_with("ftrace:"));
        match (&usual[..], &rare[..]) {
            (&[entry], _) | ([], &[entry]) => Some(Self::of(entry)),
            _ => None,
        }
    }

    /// Whether the event or one of these fields is spelt as only perf and ftrace do.
    pub(super) fn has_kernel_names<'a>(&self, mut paths: impl Iterator<Item = &'a str>) -> bool {
        let is_kernel_only = |path: &str| {
            self.entry
                .field(path)
                .is_some_and(|field| field.kernel_name() == Some(path))
        };
        self.name.contains(':') && !self.name.starts_with("lttng_") || paths.any(is_kernel_only)
    }

    pub(super) fn about_field(
        &self,
        path: &str,
        setting: &mut Setting,
    ) -> Result<Answer, NotFound> {
        let field = self
            .field(setting, path)
            .or_else(|| context(setting.volume, path))
            .ok_or_else(|| self.no_such_field(path))?;
        let given = Given {
            is_alone: true,
            ..self.given()
        };
        Ok(self.answer(vec![setting.field(
            shown_name(field, path),
            Some(field),
            given,
        )]))
    }

    /// The fields that the line has or, if it has none, all the event's.
    pub(super) fn about_line(
        &self,
        line: &Line,
        setting: &mut Setting,
    ) -> Result<Answer, NotFound> {
        let mut fields = self.given_fields(&line.fields, setting);
        if let [
            FieldAnswer {
                name,
                meaning: None,
                is_context: false,
                ..
            },
        ] = fields.as_slice()
        {
            return Err(self.no_such_field(name));
        }
        let is_nameless =
            line.has_nameless_values && line.fields.iter().all(|field| field.is_context);
        if line.fields.is_empty() || is_nameless {
            fields.extend(self.all_fields(setting, false));
        }
        let mut answer = self.answer(fields);
        if is_nameless {
            answer.add_note("The line does not name its values, so they are not read.");
        }
        Ok(answer)
    }

    fn answer(&self, fields: Vec<FieldAnswer>) -> Answer {
        Answer {
            name: self.name.clone(),
            summary: self.entry.summary().into(),
            when: Some(self.entry.when().into()).filter(|it: &String| !it.is_empty()),
            also: self
                .entry
                .names()
                .filter(|it| !self.name.ends_with(it))
                .collect(),
            only: self.entry.only(),
            source: self.entry.source(),
            system: Some(self.entry.system()),
            subsystem: Some(self.entry.subsystem()),
            is_own: self.entry.origin() == crate::tables::Origin::Own,
            note: self.entry.note().map(str::to_owned),
            fields,
            ..Answer::default()
        }
    }

    fn given(&self) -> Given<'static> {
        Given {
            compat: CallEvent::parse(&self.name).is_some_and(|call| call.compat),
            ..Given::default()
        }
    }

    /// Takes a path in any letter case, or only the end of one.
    fn field(&self, setting: &Setting, path: &str) -> Option<FieldEntry> {
        let ending = format!(".{}", path.to_ascii_lowercase());
        (self.entry.field_on(&setting.platform, path))
            .or_else(|| {
                self.entry
                    .possible_fields()
                    .find(|field| has_name(*field, path))
            })
            .or_else(|| {
                self.entry
                    .possible_fields()
                    .find(|field| field.name().to_ascii_lowercase().ends_with(&ending))
            })
    }

    fn all_fields(&self, setting: &mut Setting, is_alone: bool) -> Vec<FieldAnswer> {
        let kernel_names = setting.platform.uses_kernel_names();
        let name = |field: FieldEntry| {
            field
                .kernel_name()
                .filter(|_| kernel_names)
                .unwrap_or(field.name())
        };
        // A field that only LTTng has may bear the name that the kernel gives another.
        let is_hidden = |field: &FieldEntry| {
            kernel_names
                && self
                    .entry
                    .fields()
                    .any(|other| other.kernel_name() == Some(field.name()))
        };
        let fields = self.entry.fields().filter(|field| !is_hidden(field));
        fields
            .map(|field| {
                setting.field(
                    name(field),
                    Some(field),
                    Given {
                        is_alone,
                        ..self.given()
                    },
                )
            })
            .collect()
    }

    fn given_fields(&self, fields: &[Field], setting: &mut Setting) -> Vec<FieldAnswer> {
        let own = |field: &Field| {
            self.field(setting, &field.path)
                .filter(|_| !field.is_context)
        };
        let entries: Vec<Option<FieldEntry>> = fields.iter().map(own).collect();
        let mut numbers = HashMap::new();
        for (field, entry) in fields.iter().zip(&entries) {
            if let (Value::Scalar(text), Some(entry)) = (&field.value, entry) {
                numbers.extend(integer(text).map(|number| (entry.name(), number)));
            }
        }
        let answer = |(field, own): (&Field, Option<FieldEntry>)| {
            let entry = own.or_else(|| context(setting.volume, &field.path));
            let related = own
                .and_then(|entry| numbers.get(entry.record.related.get()))
                .copied();
            let given = Given {
                value: Some(&field.value),
                related,
                ..self.given()
            };
            let name = entry.map_or(field.path.as_str(), |entry| shown_name(entry, &field.path));
            let is_context = field.is_context || own.is_none() && entry.is_some();
            FieldAnswer {
                is_context,
                ..setting.field(name, entry, given)
            }
        };
        fields.iter().zip(entries).map(answer).collect()
    }

    fn no_such_field(&self, path: &str) -> NotFound {
        let close = suggest::closest(
            path,
            self.entry
                .possible_fields()
                .map(|field| field.name().to_owned()),
        );
        let names = if close.is_empty() {
            self.entry
                .fields()
                .map(|field| field.name().to_owned())
                .collect()
        } else {
            close
        };
        let qualified = |name: &str| format!("{}.{name}", self.name);
        NotFound {
            name: qualified(path),
            suggestions: names.iter().map(|name| qualified(name)).collect(),
        }
    }
}

pub(super) fn context(volume: Volume, name: &str) -> Option<FieldEntry> {
    volume
        .context_field(name)
        .or_else(|| volume.context_fields().find(|field| has_name(*field, name)))
}

pub(super) fn has_name(field: FieldEntry, name: &str) -> bool {
    field
        .spellings()
        .any(|spelling| spelling.eq_ignore_ascii_case(name))
}

/// The name as it was typed, in the catalogue's letter case.
pub(super) fn shown_name(field: FieldEntry, typed: &str) -> &str {
    field
        .spellings()
        .find(|spelling| spelling.eq_ignore_ascii_case(typed))
        .unwrap_or(typed)
}
