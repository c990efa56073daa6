//! One `.ini` file of a snapshot. Names match in either case.

use std::path::{Path, PathBuf};

use ini_core::{Item, Parser};
use sillage_model::{Notice, Severity, read_text};

/// The largest that debuggers write have some kilobytes.
const MOST_BYTES: u64 = 1 << 20;

pub type Outcome<T> = Result<T, Box<Notice>>;

pub struct Ini {
    shown: PathBuf,
    pub sections: Vec<Section>,
}

#[derive(Default)]
pub struct Section {
    pub name: String,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    /// Without the remarks in brackets after it, as in `TRCIDR0(id:0x78)`.
    pub key: String,
    pub value: String,
    line: u32,
}

impl Entry {
    pub fn list(&self) -> impl Iterator<Item = &str> {
        self.value
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
    }
}

impl Section {
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries
            .iter()
            .find(|it| it.key.eq_ignore_ascii_case(key))
    }
}

fn without_comment(value: &str) -> &str {
    if let Some((quoted, _)) = value.strip_prefix('"').and_then(|it| it.split_once('"')) {
        return quoted;
    }
    let mut marks = value.match_indices([';', '#']).map(|(at, _)| &value[..at]);
    marks
        .find(|before| before.ends_with([' ', '\t']))
        .unwrap_or(value)
        .trim_end()
}

impl Ini {
    pub fn read(path: &Path, shown: PathBuf) -> Outcome<Self> {
        let mut ini = Self {
            shown,
            sections: vec![Section::default()],
        };
        let read = super::open_regular(path).and_then(|it| read_text(it, MOST_BYTES));
        match read.map_err(|cause| ini.error(format!("cannot read this: {cause}")))? {
            Some(text) => ini.parse(&text)?,
            None => return Err(ini.error("it is larger than the limit of 1 MiB".into())),
        }
        Ok(ini)
    }

    fn parse(&mut self, text: &str) -> Outcome<()> {
        let lines = text.split_inclusive('\n').zip(1..);
        for (line, number) in
            lines.flat_map(|(line, number)| line.split('\r').map(move |it| (it, number)))
        {
            let item = Parser::new(line.trim())
                .auto_trim(true)
                .find(|it| *it != Item::SectionEnd);
            match (item, self.sections.last_mut()) {
                (Some(Item::Section(name)), _) => self.sections.push(Section {
                    name: name.into(),
                    entries: Vec::new(),
                }),
                (Some(Item::Property(key, Some(value))), Some(section)) => {
                    section.entries.push(Entry {
                        key: key.split('(').next().unwrap_or(key).trim_end().into(),
                        value: without_comment(value).into(),
                        line: number,
                    })
                }
                (Some(Item::Error(text)), _) if !text.contains(']') => {
                    return Err(self.error(format!(
                        "line {number}: a section's name has no `]` after it"
                    )));
                }
                (Some(Item::Error(text)), _) => {
                    let name = text[1..].split(']').next().unwrap_or("").trim().into();
                    self.sections.push(Section {
                        name,
                        entries: Vec::new(),
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn error(&self, message: String) -> Box<Notice> {
        Box::new(Notice::new(
            Severity::Error,
            "bad-snapshot",
            &self.shown,
            message,
        ))
    }

    pub fn error_at(&self, entry: &Entry, message: &str) -> Box<Notice> {
        self.error(format!("line {}: {message}", entry.line))
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(name))
    }

    /// Empty if there is no such section.
    pub fn entries(&self, section: &str) -> &[Entry] {
        self.section(section).map_or(&[], |it| &it.entries)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Entry> {
        self.section(section)?.get(key)
    }

    pub fn needed(&self, section: &str, key: &str) -> Outcome<&Entry> {
        self.get(section, key)
            .ok_or_else(|| self.missing(section, key))
    }

    pub fn missing(&self, section: &str, key: &str) -> Box<Notice> {
        self.error(format!("`{key}` is missing from the section [{section}]"))
    }

    pub fn number(&self, entry: &Entry) -> Outcome<u64> {
        let text = entry
            .value
            .split(';')
            .next()
            .unwrap_or("")
            .trim()
            .to_ascii_lowercase();
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        let message = || {
            format!(
                "`{}` is `{}`, which is no number such as 4096 or 0x1000",
                entry.key, entry.value
            )
        };
        number.map_err(|_| self.error_at(entry, &message()))
    }

    pub fn number_or_none(&self, entry: Option<&Entry>) -> Outcome<Option<u64>> {
        entry.map(|it| self.number(it)).transpose()
    }
}
