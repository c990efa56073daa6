//! The shape of the data files. `docs/meanings.md` describes it.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// The system that a file is about. `src/tables.rs` has the same variants.
#[derive(Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    Linux,
    Rtems,
    Zephyr,
    Rtos,
    Flow,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventFile {
    /// Of its subsystem.
    #[serde(default)]
    pub title: String,
    /// That of each entry that names none.
    #[serde(default)]
    pub source: String,
    #[serde(default)]
    pub system: Origin,
    #[serde(default)]
    pub family: Vec<Family>,
    #[serde(default)]
    pub call: Vec<Call>,
    #[serde(default)]
    pub group: Vec<Group>,
    #[serde(default)]
    pub event: Vec<Event>,
    #[serde(default)]
    pub syscall: Vec<Syscall>,
    #[serde(default)]
    pub context: Vec<toml::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: String,
    #[serde(default, rename = "use")]
    pub groups: Vec<String>,
    #[serde(default)]
    pub fields: toml::Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub names: Vec<String>,
    /// The first and last number that can stand for the `N` at the end of the first name.
    pub numbers: Option<[u16; 2]>,
    pub summary: String,
    pub when: String,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub source: String,
    /// The kernels or tracers that have it, if Linux 6.1 on x86-64 does not.
    #[serde(default)]
    pub only: String,
    #[serde(default, rename = "use")]
    pub groups: Vec<String>,
    #[serde(default)]
    pub fields: toml::Table,
}

/// Events that differ only in their summaries.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    pub when: String,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub source: String,
    #[serde(default, rename = "use")]
    pub groups: Vec<String>,
    #[serde(default)]
    pub fields: toml::Table,
    /// By its names, with spaces between them.
    #[serde(default)]
    pub events: BTreeMap<String, String>,
    /// Operations that have an `_ENTRY` and an `_EXIT` event.
    #[serde(default)]
    pub pairs: BTreeMap<String, String>,
    /// The pairs that an early version of RTEMS had as one event.
    #[serde(default)]
    pub once_unpaired: Vec<String>,
}

/// A function of Zephyr that has an `_enter` and an `_exit` event, and perhaps a `_blocking` one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub name: String,
    pub what: String,
    pub blocking: Option<String>,
    #[serde(default)]
    pub note: String,
    #[serde(default, rename = "use")]
    pub groups: Vec<String>,
    #[serde(default)]
    pub fields: toml::Table,
    /// Fields that the exit lacks.
    #[serde(default)]
    pub enter: toml::Table,
    #[serde(default)]
    pub exit: toml::Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Syscall {
    pub name: String,
    #[serde(default)]
    pub also: Vec<String>,
    pub summary: String,
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub only: String,
    #[serde(default)]
    pub source: String,
    #[serde(default, rename = "use")]
    pub groups: Vec<String>,
    #[serde(default)]
    pub fields: toml::Table,
    #[serde(default)]
    pub exit: toml::Table,
}

/// Fields are first read as a `toml::Table`, which keeps their order.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub meaning: String,
    #[serde(default)]
    pub unit: String,
    pub decode: Option<String>,
    #[serde(default)]
    pub related: String,
    #[serde(default)]
    pub values: BTreeMap<String, String>,
    #[serde(default)]
    pub flags: BTreeMap<String, String>,
    pub kernels: Option<String>,
    #[serde(default)]
    pub only: String,
    #[serde(default)]
    pub also: Vec<String>,
    #[serde(default)]
    pub kernel: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Builtin {
    pub about: String,
    #[serde(default)]
    pub related: String,
    #[serde(default)]
    pub tables: Vec<String>,
    #[serde(default)]
    pub reads: Vec<String>,
    #[serde(default)]
    pub words: Vec<String>,
    #[serde(default)]
    pub varies: Vec<Dimension>,
    pub repeats: Option<bool>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Dimension {
    Kernel,
    Tracer,
    Architecture,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueFile {
    #[serde(default)]
    pub system: Origin,
    pub table: Vec<Table>,
}

/// A table or, when it has no `kind`, more rows for the one of that name above it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub name: String,
    pub kind: Option<TableKind>,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub values: BTreeMap<String, String>,
    #[serde(default)]
    pub constants: Vec<String>,
    #[serde(default)]
    pub headers: Vec<String>,
    #[serde(default)]
    pub system_calls: bool,
    pub kernels: Option<String>,
    pub abis: Option<Vec<String>>,
    pub low: Option<LowBits>,
    #[serde(default)]
    pub related: String,
    pub on: Option<String>,
    #[serde(default)]
    pub cases: BTreeMap<String, String>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum TableKind {
    Values,
    Enum,
    Flags,
    Switch,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LowBits {
    pub mask: u64,
    pub table: String,
}

/// A name, then a value, then the ABIs on which the name has that value.
pub type Numbers = BTreeMap<String, BTreeMap<String, String>>;

pub fn read<T: DeserializeOwned>(path: &str) -> Result<T> {
    let text = fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    toml::from_str(&text).map_err(|error| format!("{path}: {error}"))
}

/// Every TOML file of a folder with its path, in the order of their names.
pub fn read_folder<T: DeserializeOwned>(folder: &str) -> Result<Vec<(String, T)>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{folder}: {error}"))? {
        let path = entry.map_err(|error| format!("{folder}: {error}"))?.path();
        if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            paths.push(path.display().to_string());
        }
    }
    paths.sort();
    paths
        .into_iter()
        .map(|path| read(&path).map(|file| (path, file)))
        .collect()
}
