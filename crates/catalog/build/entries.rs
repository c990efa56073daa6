//! Compiles the events, system calls and contexts of `events/`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::decoders::Decoders;
use crate::output::{Array, Output};
use crate::source::{self, Event, EventFile, Field, Group, Origin, Syscall, TableKind};
use crate::{Result, families};

struct Compiler<'a> {
    decoders: &'a mut Decoders,
    output: &'a mut Output,
    groups: HashMap<&'a str, &'a Group>,
    /// Those of the file being read.
    origin: Origin,
    title: &'a str,
    source: &'a str,
    event_names: BTreeMap<Origin, BTreeMap<String, usize>>,
    syscall_names: BTreeMap<String, usize>,
    context_names: BTreeSet<(Origin, String)>,
}

pub fn compile(decoders: &mut Decoders, output: &mut Output) -> Result<()> {
    let files = source::read_folder::<EventFile>("data/events")?;
    let mut compiler = Compiler {
        decoders,
        output,
        groups: HashMap::new(),
        origin: Origin::Linux,
        title: "",
        source: "",
        event_names: BTreeMap::new(),
        syscall_names: BTreeMap::new(),
        context_names: BTreeSet::new(),
    };
    for (path, file) in &files {
        for group in &file.group {
            if compiler.groups.insert(&group.name, group).is_some() {
                return Err(format!("{path}: group `{}` is defined twice", group.name));
            }
        }
    }
    for (path, file) in &files {
        compiler
            .file(file)
            .map_err(|error| format!("{path}: {error}"))?;
    }
    compiler.finish()
}

impl<'a> Compiler<'a> {
    fn file(&mut self, file: &'a EventFile) -> Result<()> {
        (self.title, self.source) = (&file.title, &file.source);
        (self.origin, self.decoders.origin) = (file.system, file.system);
        let mut members: Vec<Event> = file.call.iter().flat_map(families::expand_call).collect();
        for family in &file.family {
            members.extend(families::expand_family(family)?);
        }
        for event in file.event.iter().chain(&members) {
            let name = event.names.first().ok_or("an event has no name")?;
            self.event(event)
                .map_err(|error| format!("event {name}: {error}"))?;
        }
        for call in &file.syscall {
            self.syscall(call)
                .map_err(|error| format!("system call {}: {error}", call.name))?;
        }
        file.context
            .iter()
            .try_for_each(|context| self.context(context.clone()))
    }

    fn event(&mut self, event: &Event) -> Result<()> {
        if event.when.trim().is_empty() {
            return Err("`when` is empty".into());
        }
        let mut names = event.names.clone();
        if let Some([first, last]) = event.numbers {
            let stem = event.names[0].strip_suffix('N');
            let stem = stem.ok_or("`numbers` needs a name that ends in N")?;
            names.extend((first..=last).map(|number| format!("{stem}{number}")));
        }
        claim(
            self.event_names.entry(self.origin).or_default(),
            &names,
            self.output.count(Array::Entries),
        )?;
        let fields = self.gather(&event.groups, &event.fields, 0)?;
        let texts = [
            &event.summary,
            &event.when,
            &event.note,
            &event.source,
            &event.only,
        ];
        self.entry(
            &event.names,
            texts.map(String::as_str),
            fields,
            toml::Table::new(),
        )
    }

    fn syscall(&mut self, call: &Syscall) -> Result<()> {
        let names = [std::slice::from_ref(&call.name), &call.also].concat();
        claim(
            &mut self.syscall_names,
            &names,
            self.output.count(Array::Entries),
        )?;
        let all = self.gather(&call.groups, &call.fields, 0)?;
        let (mut exit, arguments): (toml::Table, _) =
            all.into_iter().partition(|(name, _)| name == "ret");
        exit.extend(call.exit.clone());
        if let Some(toml::Value::Table(result)) = exit.get_mut("ret") {
            result.entry("decode").or_insert("errno".into());
        }
        self.entry(
            &names,
            [&call.summary, "", &call.note, &call.source, &call.only],
            arguments,
            exit,
        )
    }

    fn entry(
        &mut self,
        names: &[String],
        texts: [&str; 5],
        fields: toml::Table,
        exit: toml::Table,
    ) -> Result<()> {
        let [summary, when, note, source, only] = texts;
        let source = if source.is_empty() {
            self.source
        } else {
            source
        };
        let [summary, when, note, source, only, subsystem] =
            [summary, when, note, source, only, self.title]
                .map(|text| self.output.text(text.trim()));
        let origin = self.origin;
        let record = format!(
            "EntryRecord {{ origin: Origin::{origin:?}, names: {}, summary: {summary}, when: {when}, note: {note}, source: {source}, \
             only: {only}, subsystem: {subsystem}, fields: {}, exit_fields: {} }}",
            self.output.words(names),
            self.fields(fields)?,
            self.fields(exit)?,
        );
        self.output.extend(Array::Entries, vec![record]);
        Ok(())
    }

    fn context(&mut self, mut keys: toml::Table) -> Result<()> {
        let Some(toml::Value::String(name)) = keys.remove("name") else {
            return Err("a context has no name".into());
        };
        if !self.context_names.insert((self.origin, name.clone())) {
            return Err(format!("context `{name}` is defined twice"));
        }
        let record = self
            .field(&name, keys.into())
            .map_err(|error| format!("context {name}: {error}"))?;
        let record = format!("(Origin::{:?}, {record})", self.origin);
        self.output.extend(Array::Contexts, vec![record]);
        Ok(())
    }

    /// The fields of some groups, then `own`, which replace those of the same name.
    fn gather(&self, groups: &[String], own: &toml::Table, depth: usize) -> Result<toml::Table> {
        let mut fields = toml::Table::new();
        for name in groups {
            let group = self
                .groups
                .get(name.as_str())
                .ok_or(format!("unknown group `{name}`"))?;
            if depth > self.groups.len() {
                return Err(format!("group `{name}` uses itself"));
            }
            fields.extend(self.gather(&group.groups, &group.fields, depth + 1)?);
        }
        fields.extend(own.clone());
        Ok(fields)
    }

    fn fields(&mut self, fields: toml::Table) -> Result<String> {
        let mut records = Vec::new();
        for (name, keys) in fields {
            records.push(
                self.field(&name, keys)
                    .map_err(|error| format!("field {name}: {error}"))?,
            );
        }
        Ok(self.output.extend(Array::Fields, records))
    }

    fn field(&mut self, name: &str, keys: toml::Value) -> Result<String> {
        let field: Field = keys.try_into().map_err(|error| error.to_string())?;
        let is_enum = field.decode.as_deref() == Some("enum");
        let decoder = match (field.decode.as_deref(), field.flags.is_empty()) {
            (Some(_), false) => return Err("`flags` and `decode` exclude each other".into()),
            (Some("enum"), _) if field.values.is_empty() => {
                return Err("an enum needs `values`".into());
            }
            (Some("enum"), _) => Some(self.decoders.inline(
                TableKind::Enum,
                &field.values,
                &field,
            )?),
            (Some(name), _) => Some(self.decoders.find(name)?),
            (None, false) => Some(
                self.decoders
                    .inline(TableKind::Flags, &field.flags, &field)?,
            ),
            (None, true) => None,
        };
        let special = match is_enum || field.values.is_empty() {
            true => None,
            false => Some(
                self.decoders
                    .inline(TableKind::Values, &field.values, &field)?,
            ),
        };
        let related = match (
            decoder.map_or("", |index| self.decoders.related(index)),
            field.related.as_str(),
        ) {
            (default, "") => default,
            ("", _) => return Err("`related` is given, but the decoder takes none".into()),
            (_, own) => own,
        };
        let reference = |index: Option<usize>| {
            index.map_or("None".into(), |index| format!("Some(Decoder({index}))"))
        };
        Ok(format!(
            "FieldRecord {{ name: {}, meaning: {}, unit: {}, related: {}, kernel_name: {}, also: {}, only: {}, \
             special: {}, decoder: {} }}",
            self.output.text(name),
            self.output.text(field.meaning.trim()),
            self.output.text(&field.unit),
            self.output.text(related),
            self.output.text(&field.kernel),
            self.output.words(&field.also),
            self.output.text(&field.only),
            reference(special),
            reference(decoder),
        ))
    }

    fn finish(mut self) -> Result<()> {
        // Fields that tracers add to many events, and that no entry lists.
        let length = toml::toml! { meaning = "How many elements the sequence of this name has." };
        let number = toml::toml! {
            meaning = "The system call's number, which depends on the architecture. Only perf and ftrace record it."
            decode = "syscall"
        };
        for (item, name, keys) in [
            ("SEQUENCE_LENGTH", "length", length),
            ("CALL_NUMBER", "__syscall_nr", number),
        ] {
            let record = self.field(name, keys.into())?;
            self.output.items += &format!("pub(crate) static {item}: FieldRecord = {record};\n");
        }
        let mut names_of = |origin| self.event_names.remove(&origin).unwrap_or_default();
        for (array, names) in [
            (Array::EventNames, names_of(Origin::Linux)),
            (Array::RtemsNames, names_of(Origin::Rtems)),
            (Array::ZephyrNames, names_of(Origin::Zephyr)),
            (Array::RtosNames, names_of(Origin::Rtos)),
            (Array::FlowNames, names_of(Origin::Flow)),
            (Array::SyscallNames, self.syscall_names),
        ] {
            let records = names
                .iter()
                .map(|(name, entry)| {
                    format!(
                        "Name {{ text: {}, entry: {entry} }}",
                        self.output.text(name)
                    )
                })
                .collect();
            self.output.extend(array, records);
        }
        Ok(())
    }
}

fn claim(taken: &mut BTreeMap<String, usize>, names: &[String], entry: usize) -> Result<()> {
    match names
        .iter()
        .find(|&name| taken.insert(name.clone(), entry).is_some())
    {
        Some(name) => Err(format!("`{name}` is defined twice")),
        None => Ok(()),
    }
}
