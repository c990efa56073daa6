//! Compiles `decoders.toml`, the tables of `values/`, and those written inside a field.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::abi::Abis;
use crate::output::{Array, Output};
use crate::source::{
    self, Builtin, Dimension, LowBits, Numbers, Origin, Table, TableKind, ValueFile,
};
use crate::version::{Kernels, Version};
use crate::{Result, row};

#[derive(Default)]
pub struct Decoders {
    all: Vec<Decoder>,
    by_name: HashMap<String, usize>,
    /// That of the file being read.
    pub origin: Origin,
}

#[derive(Default)]
struct Decoder {
    origin: Origin,
    name: String,
    about: String,
    /// `None` for a decoder written in Rust.
    kind: Option<TableKind>,
    related: String,
    rows: Vec<Row>,
    low_mask: u64,
    /// The tables that it writes from, each under the label that selects it, if any.
    cases: Vec<(String, String)>,
    reads: Vec<String>,
    words: Vec<String>,
    varies: Vec<Dimension>,
    seldom_repeats: bool,
}

struct Row {
    value: i128,
    label: String,
    about: String,
    abis: Abis,
    kernels: Kernels,
}

impl Decoders {
    pub fn load() -> Result<Self> {
        let mut decoders = Self::default();
        for (name, builtin) in source::read::<BTreeMap<String, Builtin>>("data/decoders.toml")? {
            decoders.define(Decoder {
                name,
                about: builtin.about,
                related: builtin.related,
                cases: builtin
                    .tables
                    .into_iter()
                    .map(|table| (String::new(), table))
                    .collect(),
                reads: builtin.reads,
                words: builtin.words,
                varies: builtin.varies,
                seldom_repeats: builtin.repeats == Some(false),
                ..Decoder::default()
            })?;
        }
        let constants = source::read("data/generated/constants.toml")?;
        let calls = source::read("data/generated/syscalls.toml")?;
        for (path, file) in source::read_folder::<ValueFile>("data/values")? {
            decoders.origin = file.system;
            for table in file.table {
                let place = format!("{path}: table {}", table.name);
                table_rows(&table, &constants, &calls)
                    .and_then(|rows| decoders.add_table(table, rows))
                    .map_err(|error| format!("{place}: {error}"))?;
            }
        }
        Ok(decoders)
    }

    fn define(&mut self, decoder: Decoder) -> Result<()> {
        if self
            .by_name
            .insert(decoder.name.clone(), self.all.len())
            .is_some()
        {
            return Err(format!("decoder `{}` is defined twice", decoder.name));
        }
        self.all.push(decoder);
        Ok(())
    }

    fn add_table(&mut self, table: Table, rows: Vec<Row>) -> Result<()> {
        if table.kind.is_none() {
            let index = self.find(&table.name)?;
            self.all[index].rows.extend(rows);
            return Ok(());
        }
        let is_switch = table.kind == Some(TableKind::Switch);
        if [
            table.on.is_some(),
            !table.related.is_empty(),
            !table.cases.is_empty(),
        ] != [is_switch; 3]
        {
            return Err(
                "`on`, `related` and `cases` belong to a switch, which needs all three".into(),
            );
        }
        let mut cases: Vec<_> = table.cases.into_iter().collect();
        let mut low_mask = 0;
        if let Some(LowBits { mask, table }) = table.low {
            low_mask = mask;
            cases.push((String::new(), table));
        }
        self.define(Decoder {
            origin: self.origin,
            name: table.name,
            about: table.about,
            kind: table.kind,
            related: table.related,
            rows,
            low_mask,
            cases,
            reads: table.on.into_iter().collect(),
            ..Decoder::default()
        })
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.by_name
            .get(name)
            .copied()
            .ok_or_else(|| format!("unknown decoder `{name}`"))
    }

    /// The sibling field that a decoder needs unless a field names another; may be empty.
    pub fn related(&self, index: usize) -> &str {
        &self.all[index].related
    }

    /// Adds the nameless table of a field's own `values` or `flags`.
    pub fn inline(
        &mut self,
        kind: TableKind,
        values: &BTreeMap<String, String>,
        field: &source::Field,
    ) -> Result<usize> {
        let rows = numbered_rows(values, Abis::ALL, kernel_range(field.kernels.as_deref())?)?;
        self.all.push(Decoder {
            origin: self.origin,
            about: field.meaning.clone(),
            kind: Some(kind),
            rows,
            ..Decoder::default()
        });
        Ok(self.all.len() - 1)
    }

    fn varies(&self, decoder: &Decoder, dimension: Dimension) -> Result<bool> {
        let mut varies = decoder.varies.contains(&dimension)
            || decoder.rows.iter().any(|row| match dimension {
                Dimension::Kernel => row.kernels != Kernels::ALL,
                Dimension::Architecture => row.abis != Abis::ALL,
                Dimension::Tracer => false,
            });
        for name in decoder
            .cases
            .iter()
            .map(|(_, table)| table)
            .chain(&decoder.reads)
        {
            varies |= self.varies(&self.all[self.find(name)?], dimension)?;
        }
        Ok(varies)
    }

    pub fn write(&self, output: &mut Output) -> Result<()> {
        for decoder in &self.all {
            let record = self
                .record(decoder, output)
                .map_err(|error| format!("decoder {}: {error}", decoder.name))?;
            output.extend(Array::Decoders, vec![record]);
        }

        let mut named_in_code = BTreeSet::from([
            "errno",
            "task_state",
            "rtems_object",
            "rtems_possible_object",
            "syscall",
        ]);
        output.items += "#[derive(Clone, Copy, Debug, PartialEq)]\npub(crate) enum Builtin {\n";
        for builtin in self.all.iter().filter(|decoder| decoder.kind.is_none()) {
            output.items += &format!("{},\n", camel_case(&builtin.name));
            named_in_code.extend(
                builtin
                    .cases
                    .iter()
                    .map(|(_, table)| table)
                    .chain(&builtin.reads)
                    .map(String::as_str),
            );
        }
        output.items += "}\nimpl Decoder {\n";
        for name in named_in_code {
            output.items += &format!(
                "pub(crate) const {}: Self = Self({});\n",
                name.to_uppercase(),
                self.find(name)?
            );
        }
        output.items += "}\n";
        Ok(())
    }

    fn record(&self, decoder: &Decoder, output: &mut Output) -> Result<String> {
        let mut rows: Vec<&Row> = decoder.rows.iter().collect();
        rows.sort_by_key(|it| row::order(it.value, decoder.kind == Some(TableKind::Flags)));
        let rows = rows.into_iter().map(|row| row.record(output)).collect();
        let mut cases = Vec::new();
        for (label, table) in &decoder.cases {
            cases.push(format!(
                "Case {{ label: {}, table: Decoder({}) }}",
                output.text(label),
                self.find(table)?
            ));
        }
        let kind = match decoder.kind {
            None => format!("Builtin(Builtin::{})", camel_case(&decoder.name)),
            Some(TableKind::Values) => "Values".into(),
            Some(TableKind::Enum) => "Enum".into(),
            Some(TableKind::Flags) => format!("Flags {{ low_mask: {} }}", decoder.low_mask),
            Some(TableKind::Switch) => format!(
                "Switch {{ on: Decoder({}) }}",
                self.find(&decoder.reads[0])?
            ),
        };
        Ok(format!(
            "DecoderRecord {{ origin: Origin::{:?}, name: {}, about: {}, kind: Kind::{kind}, rows: {}, cases: {}, words: {}, repeats: {}, \
             varies: Dimensions {{ kernel: {}, tracer: {}, architecture: {} }} }}",
            decoder.origin,
            output.text(&decoder.name),
            output.text(&decoder.about),
            output.extend(Array::Rows, rows),
            output.extend(Array::Cases, cases),
            output.words(&decoder.words),
            !decoder.seldom_repeats,
            self.varies(decoder, Dimension::Kernel)?,
            self.varies(decoder, Dimension::Tracer)?,
            self.varies(decoder, Dimension::Architecture)?,
        ))
    }
}

impl Row {
    fn new(key: &str, text: &str, abis: Abis, kernels: Kernels) -> Result<Self> {
        let (value, label, about) = row::parse(key, text)?;
        Ok(Self {
            value,
            label: label.into(),
            about: about.into(),
            abis,
            kernels,
        })
    }

    fn record(&self, output: &mut Output) -> String {
        format!(
            "Row {{ value: {}, label: {}, about: {}, abis: {:?}, kernels: {:?} }}",
            self.value,
            output.text(&self.label),
            output.text(&self.about),
            self.abis,
            self.kernels
        )
    }
}

fn table_rows(table: &Table, constants: &Numbers, calls: &Numbers) -> Result<Vec<Row>> {
    let kernels = kernel_range(table.kernels.as_deref())?;
    let abis = table
        .abis
        .as_ref()
        .map_or(Ok(Abis::ALL), |names| abi_set(&names.join(" ")))?;
    if table.constants.is_empty() != table.headers.is_empty() {
        return Err("`constants` and `headers` go together".into());
    }
    let mut rows = Vec::new();
    let mut add = |text: &str, numbers: &BTreeMap<String, String>| -> Result<()> {
        for (value, names) in numbers {
            rows.push(Row::new(value, text, abi_set(names)?.and(abis), kernels)?);
        }
        Ok(())
    };
    for constant in &table.constants {
        let (names, about) = constant.split_once(": ").unwrap_or((constant, ""));
        let (label, symbol) = names.split_once('=').unwrap_or((names, names));
        let numbers = constants.get(symbol).ok_or(format!(
            "{symbol} has no value; run tools/generate_constants.py"
        ))?;
        add(&format!("{label}: {about}"), numbers)?;
    }
    for (name, numbers) in calls.iter().filter(|_| table.system_calls) {
        add(name, numbers)?;
    }
    rows.extend(numbered_rows(&table.values, abis, kernels)?);
    Ok(rows)
}

fn numbered_rows(
    values: &BTreeMap<String, String>,
    abis: Abis,
    kernels: Kernels,
) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for (key, text) in values {
        let value = row::integer(key)?;
        if rows.iter().any(|row| row.value == value) {
            return Err(format!("value {key} is defined twice"));
        }
        rows.push(Row::new(key, text, abis, kernels)?);
    }
    Ok(rows)
}

fn abi_set(names: &str) -> Result<Abis> {
    if names == "all" {
        return Ok(Abis::ALL);
    }
    names.split(' ').try_fold(Abis::NONE, |set, name| {
        Ok(set.or(Abis::named(name).ok_or(format!("unknown ABI `{name}`"))?))
    })
}

fn kernel_range(text: Option<&str>) -> Result<Kernels> {
    let Some(text) = text else {
        return Ok(Kernels::ALL);
    };
    let bound = |text: &str, open| match text {
        "" => Some(open),
        _ => Version::parse(text).map(Version::series),
    };
    text.split_once("..")
        .and_then(|(first, last)| {
            Some(Kernels(
                bound(first, Kernels::ALL.0)?,
                bound(last, Kernels::ALL.1)?,
            ))
        })
        .filter(|range| range.0 <= range.1)
        .ok_or_else(|| format!("`{text}` is not a range of kernels such as 5.10..6.1"))
}

fn camel_case(name: &str) -> String {
    name.split('_')
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect()
}
