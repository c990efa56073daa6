//! A folder in Arm's "Debug and Trace Snapshot" format: trace buffers, the registers of the units
//! that wrote them, and dumps of each core's memory.

mod ini;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sillage_model::{Notice, Severity};

use crate::frames::Framing;
use crate::plan::World;
use crate::software::Kind;
use crate::unit::{Etm3Registers, Etm4Registers, Protocol, Unit};
use ini::{Entry, Ini, Outcome, Section};

pub const FORMAT: &str = "CoreSight snapshot";
const INDEX: &str = "snapshot.ini";
/// Of devices, and of buffers. The largest machines have some hundred cores.
const MOST_PARTS: usize = 4096;
/// How far a port's sync packets are sought.
const GLANCE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Snapshot {
    pub cores: Vec<Core>,
    pub sinks: Vec<Sink>,
    /// Those that a sink holds.
    pub sources: Vec<Source>,
    /// Of the time stamps.
    pub hertz: Option<u64>,
}

pub struct Core {
    name: String,
    is_m_profile: bool,
    pub dumps: Vec<Dump>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dump {
    pub path: PathBuf,
    pub shown: PathBuf,
    pub address: u64,
    pub offset: u64,
    pub length: u64,
    /// Those whose memory it is, as bits by [`World`].
    worlds: u8,
}

impl Dump {
    pub fn is_of(&self, world: World) -> bool {
        self.worlds >> world as u8 & 1 == 1
    }
}

pub struct Sink {
    pub name: String,
    pub shown: PathBuf,
    pub file: Arc<File>,
    pub length: u64,
    pub framing: Framing,
}

#[derive(Clone, Copy)]
pub enum Tracer {
    Instructions(Unit),
    Software(Kind),
}

pub struct Source {
    pub id: u8,
    pub tracer: Tracer,
    pub sink: usize,
    pub core: Option<usize>,
}

/// A snapshot may name a pipe or a device, which opening alone could disturb.
fn open_regular(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is no regular file")),
    }
}

fn is_index(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(INDEX))
        && path.is_file()
}

/// The `snapshot.ini` that `path` is, or that it holds.
pub fn index_at(path: &Path) -> Option<PathBuf> {
    let inside = path
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    inside
        .chain([path.to_owned()])
        .filter(|it| is_index(it))
        .max()
}

struct Folder<'a> {
    path: &'a Path,
    shown: &'a Path,
}

impl Folder<'_> {
    /// The real path and the one to show.
    fn file(&self, name: &str) -> (PathBuf, PathBuf) {
        let name = name.replace('\\', "/");
        (self.path.join(&name), self.shown.join(&name))
    }

    fn ini(&self, name: &str) -> Outcome<Ini> {
        let (path, shown) = self.file(name);
        Ini::read(&path, shown)
    }
}

fn same(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}

fn keep<T>(outcome: Outcome<T>, notices: &mut Vec<Notice>) -> Option<T> {
    outcome.map_err(|notice| notices.push(*notice)).ok()
}

impl Snapshot {
    /// `path` is the folder or its `snapshot.ini`. A part that cannot be read is left out, with a notice.
    pub fn open(path: &Path, shown: &Path, notices: &mut Vec<Notice>) -> Outcome<Self> {
        let index = index_at(path).unwrap_or_else(|| path.join(INDEX));
        let folder = Folder {
            path: index.parent().unwrap_or(path),
            shown: shown.parent().filter(|_| index == path).unwrap_or(shown),
        };
        let index = folder.ini(&index.file_name().unwrap_or_default().to_string_lossy())?;
        let trace = folder.ini(&index.needed("trace", "metadata")?.value)?;
        let (listed, buffers) = (
            index.entries("device_list"),
            trace.needed("trace_buffers", "buffers")?,
        );
        if listed.len().max(buffers.list().count()) > MOST_PARTS {
            return Err(index.error(format!(
                "it has more devices or buffers than the limit of {MOST_PARTS}"
            )));
        }
        let hertz = trace.number_or_none(trace.get("timestamp", "frequency"));
        let mut it = Self {
            hertz: keep(hertz, notices).flatten().filter(|&hertz| hertz > 0),
            ..Self::default()
        };
        for section in buffers.list() {
            it.sinks
                .extend(keep(sink(&trace, section, &folder), notices));
        }
        it.sinks.sort_by(|one, other| one.name.cmp(&other.name));
        let devices = Vec::from_iter(
            listed
                .iter()
                .filter_map(|it| keep(folder.ini(&it.value), notices)),
        );
        let mut units = Vec::new();
        for device in &devices {
            match keep(device.needed("device", "class"), notices) {
                Some(class) if same(&class.value, "core") => it
                    .cores
                    .extend(keep(core(device, &folder, notices), notices)),
                Some(class) if same(&class.value, "trace_source") => units.push(device),
                _ => {}
            }
        }
        let has_device = |route: &&Entry| {
            let mut names = devices.iter().filter_map(|it| it.get("device", "name"));
            names.any(|name| same(&name.value, &route.key))
        };
        for route in trace
            .entries("source_buffers")
            .iter()
            .filter(|it| !has_device(it))
        {
            notices.push(Notice {
                severity: Severity::Warning,
                ..*trace.error_at(route, &format!("no device is named {}", route.key))
            });
        }
        for device in units {
            let source = it.source(device, &trace, notices);
            it.sources.extend(keep(source, notices).flatten());
        }
        it.sources.sort_by_key(|source| (source.sink, source.id));
        Ok(it)
    }

    /// `None` if no buffer holds its trace.
    fn source(
        &self,
        device: &Ini,
        trace: &Ini,
        notices: &mut Vec<Notice>,
    ) -> Outcome<Option<Source>> {
        let name = &device.needed("device", "name")?.value;
        let route = trace
            .get("source_buffers", name)
            .and_then(|it| Some((it, it.list().next()?)));
        let sink = match route {
            Some((entry, wanted)) => (self.sinks.iter().position(|it| same(&it.name, wanted)))
                .ok_or_else(|| {
                    trace.error_at(
                        entry,
                        &format!("there is no readable buffer named {wanted}"),
                    )
                })?,
            None if trace.section("source_buffers").is_none() && self.sinks.len() == 1 => 0,
            None => return Ok(None),
        };
        let owner = trace
            .entries("core_trace_sources")
            .iter()
            .find(|it| same(&it.value, name));
        let core =
            owner.and_then(|owner| self.cores.iter().position(|it| same(&it.name, &owner.key)));
        let is_m_profile = core.is_some_and(|core| self.cores[core].is_m_profile);
        let kind = device.needed("device", "type")?;
        let Some((id, tracer)) = tracer(device, kind, is_m_profile)? else {
            let message = format!(
                "a source of the type {} is not decoded, and is skipped",
                kind.value
            );
            notices.push(Notice {
                severity: Severity::Warning,
                ..*device.error_at(kind, &message)
            });
            return Ok(None);
        };
        let (id, own) = (id as u8 & 127, &self.sinks[sink]);
        if self
            .sources
            .iter()
            .any(|it| it.sink == sink && (it.id == id || own.framing == Framing::None))
        {
            return Err(device.error(format!(
                "{name} cannot be told from another source in the buffer {}",
                own.name
            )));
        }
        Ok(Some(Source {
            id,
            tracer,
            sink,
            core,
        }))
    }
}

/// With its trace ID. `None` for an unknown type.
fn tracer(device: &Ini, kind: &Entry, is_m_profile: bool) -> Outcome<Option<(u32, Tracer)>> {
    let needed = |name| {
        device
            .number(device.needed("regs", name)?)
            .map(|it| it as u32)
    };
    let optional = |name| {
        device
            .number_or_none(device.get("regs", name))
            .map(|it| it.unwrap_or(0) as u32)
    };
    let kind = kind.value.to_ascii_uppercase().replace('V', "");
    let is = |starts: &[&str]| starts.iter().any(|start| kind.starts_with(start));
    Ok(Some(if is(&["ETM4", "ETE"]) {
        let registers = Etm4Registers {
            configr: needed("TRCCONFIGR")?,
            idr0: needed("TRCIDR0")?,
            idr1: needed("TRCIDR1")?,
            idr2: needed("TRCIDR2")?,
            idr8: optional("TRCIDR8")?,
            devarch: optional("TRCDEVARCH")?,
        };
        let mut unit = Unit::of_etm4(registers, is_m_profile);
        if is(&["ETE"]) {
            unit.protocol = Protocol::Ete;
        }
        (needed("TRCTRACEIDR")?, Tracer::Instructions(unit))
    } else if is(&["ETM3", "PTM", "PFT"]) {
        let registers = Etm3Registers {
            cr: needed("ETMCR")?,
            idr: needed("ETMIDR")?,
            ccer: needed("ETMCCER")?,
        };
        (
            needed("ETMTRACEIDR")?,
            Tracer::Instructions(Unit::of_etm3(registers, is_m_profile)),
        )
    } else if is(&["ITM"]) {
        let control = needed("ITMTCR").or_else(|first| needed("ITM_TCR").map_err(|_| first))?;
        let prescaler = 1 << (2 * (control >> 8 & 3));
        (control >> 16, Tracer::Software(Kind::Itm { prescaler }))
    } else if is(&["STM"]) {
        (needed("STMTCSR")? >> 16, Tracer::Software(Kind::Stm))
    } else {
        return Ok(None);
    }))
}

fn sink(trace: &Ini, section: &str, folder: &Folder<'_>) -> Outcome<Sink> {
    let (name, format) = (
        trace.needed(section, "file")?,
        trace.needed(section, "format")?,
    );
    let (path, shown) = folder.file(&name.value);
    let mut start = vec![0; GLANCE_BYTES];
    let mut open = || {
        let file = open_regular(&path)?;
        let read = sillage_model::read_at(&file, 0, &mut start)?;
        io::Result::Ok((file.metadata()?.len(), read, Arc::new(file)))
    };
    let (length, read, file) = open()
        .map_err(|cause| trace.error_at(name, &format!("cannot read {}: {cause}", name.value)))?;
    let framing = match &*format.value.to_ascii_lowercase() {
        "coresight" => Framing::of_frames(&start[..read]),
        "dstream_coresight" => Framing::Probe,
        "source_data" => Framing::None,
        other => {
            let message = format!(
                "the format `{other}` is none of coresight, dstream_coresight and source_data"
            );
            return Err(trace.error_at(format, &message));
        }
    };
    let name = trace.needed(section, "name")?.value.clone();
    Ok(Sink {
        name,
        shown,
        file,
        length,
        framing,
    })
}

fn core(device: &Ini, folder: &Folder<'_>, notices: &mut Vec<Notice>) -> Outcome<Core> {
    let kind = device
        .get("device", "type")
        .map_or(String::new(), |it| it.value.to_ascii_uppercase());
    let is_dump = |section: &&Section| section.name.get(..4).is_some_and(|it| same(it, "dump"));
    let dumps = device.sections.iter().filter(is_dump);
    Ok(Core {
        name: device.needed("device", "name")?.value.clone(),
        is_m_profile: kind.starts_with("CORTEX-M")
            || kind.starts_with("ARMV") && kind.ends_with("-M"),
        dumps: dumps
            .filter_map(|it| keep(dump(device, it, folder), notices))
            .collect(),
    })
}

/// One whose file is absent stays, so that the flow can name it.
fn dump(device: &Ini, section: &Section, folder: &Folder<'_>) -> Outcome<Dump> {
    let needed = |key| {
        section
            .get(key)
            .ok_or_else(|| device.missing(&section.name, key))
    };
    let (path, shown) = folder.file(&needed("file")?.value);
    let offset = device.number_or_none(section.get("offset"))?.unwrap_or(0);
    let rest = path.metadata().map(|it| it.len().saturating_sub(offset));
    let length = device.number_or_none(section.get("length"))?;
    let space = section.get("space").map(|it| it.value.to_ascii_uppercase());
    let worlds: &[World] = match space.as_deref() {
        Some("S") => &[World::Secure, World::Monitor],
        Some("N" | "NS") => &[World::NonSecure, World::Hypervisor],
        Some("EL1S") => &[World::Secure],
        Some("EL1N") => &[World::NonSecure],
        Some("EL2" | "EL2N" | "EL2S" | "H") => &[World::Hypervisor],
        Some("EL3") => &[World::Monitor],
        _ => &World::ALL,
    };
    Ok(Dump {
        address: device.number(needed("address")?)?,
        length: length.into_iter().chain(rest.ok()).min().unwrap_or(0),
        worlds: worlds.iter().map(|&world| 1 << world as u8).sum(),
        path,
        shown,
        offset,
    })
}
