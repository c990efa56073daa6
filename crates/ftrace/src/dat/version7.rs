//! Version 7: sections, perhaps compressed, which a chain of lists of options points to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;

use sillage_model::read_at;
use sillage_tracefs::{Abi, HeaderReader, MAX_TABLE, Problem};

use super::compression::Compression;
use super::contents::{Contents, Kallsyms, MAX_CPUS, Reader};
use super::lane::Lane;
use super::salvage;
use super::settings::{BUFFER, MAX_OPTION, OptionReader};

const OPTIONS: u64 = 0;
const STRINGS: u64 = 15;
const LAYOUTS: u64 = 16;
const FTRACE_FORMATS: u64 = 17;
const EVENT_FORMATS: u64 = 18;
const KALLSYMS: u64 = 19;
const PRINTK_FORMATS: u64 = 20;
const CMDLINES: u64 = 21;
const BUFFER_TEXT: u64 = 22;

const SECTION_HEADER: u64 = 16;
const MAX_SECTIONS: usize = 4096;
/// Of unpacked to packed bytes. zstd needs four for a block of 128 KiB, and zlib needs more.
const MAX_RATIO: u64 = 1 << 15;

#[derive(Clone, Copy, Debug)]
pub struct Section {
    id: u64,
    pub is_compressed: bool,
    /// Of what follows its header.
    pub start: u64,
    pub size: u64,
}

impl Section {
    fn at(file: &File, offset: u64, abi: Abi) -> Result<Self, Problem> {
        let mut bytes = [0; SECTION_HEADER as usize];
        let count = read_at(file, offset, &mut bytes).unwrap_or(0);
        let field = |at, size| abi.read(&bytes[..count], at, size);
        let section = || {
            Some(Self {
                id: field(0, 2)?,
                is_compressed: field(2, 2)? & 1 == 1,
                size: field(8, 8)?,
                start: offset + SECTION_HEADER,
            })
        };
        section().ok_or_else(|| Problem {
            offset,
            cause: "the file ends before the section that should be here".into(),
        })
    }

    fn expected(file: &File, offset: u64, abi: Abi, id: u64) -> Result<Self, Problem> {
        match Self::at(file, offset, abi)? {
            section if section.id == id => Ok(section),
            _ => Err(Problem {
                offset,
                cause: format!("a section of kind {id} should be here"),
            }),
        }
    }

    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }

    fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem {
            offset: self.start - SECTION_HEADER,
            cause: cause.into(),
        }
    }

    /// Its content; of a plain one that is cut, what there is.
    pub fn load(
        &self,
        file: &File,
        abi: Abi,
        compression: Option<Compression>,
    ) -> Result<Vec<u8>, Problem> {
        let too_large = || self.problem("a section is larger than the limit of 256 MiB");
        let unreadable = |cause: io::Error| self.problem(format!("cannot read a section: {cause}"));
        if self.size > MAX_TABLE {
            return Err(too_large());
        }
        let length = file.metadata().map_err(unreadable)?.len();
        let mut stored = vec![0; self.size.min(length.saturating_sub(self.start)) as usize];
        let count = read_at(file, self.start, &mut stored).map_err(unreadable)?;
        stored.truncate(count);
        if !self.is_compressed {
            return Ok(stored);
        }
        let packed = || {
            Some((
                stored.get(8..)?.get(..abi.read(&stored, 0, 4)? as usize)?,
                abi.read(&stored, 4, 4)?,
            ))
        };
        let (packed, size) =
            packed().ok_or_else(|| self.problem("a compressed section is cut short"))?;
        let mut content = Vec::new();
        match compression {
            _ if size > MAX_TABLE => Err(too_large()),
            Some(compression)
                if size <= packed.len() as u64 * MAX_RATIO
                    && compression.unpack(packed, size as usize, &mut content) =>
            {
                Ok(content)
            }
            _ => Err(self.problem("a compressed section is damaged")),
        }
    }
}

struct Walk<'a> {
    file: &'a File,
    length: u64,
    abi: Abi,
    /// Where the section of each kind of table is.
    tables: BTreeMap<u64, u64>,
    /// The options of buffers, each with its id and its section's offset.
    buffers: Vec<(u64, Vec<u8>, u64)>,
    /// Where the sections start that have been dealt with.
    known: BTreeSet<u64>,
    last_options: u64,
    /// What the options may still take when unpacked, which holds off a chain of bombs.
    allowance: u64,
}

pub fn read(file: &File, reader: &mut Reader<'_>, contents: &mut Contents) -> Result<(), Problem> {
    let at_name = reader.offset();
    let name = reader.name("the name of the compression")?;
    contents.compression = Compression::named(&name).map_err(|cause| Problem {
        offset: at_name,
        cause,
    })?;
    reader.name("the version of the compression")?;
    let first_options = reader.number(8, "the header")?;
    let mut walk = Walk {
        file,
        length: reader.offset() + reader.left(),
        abi: contents.header.abi,
        tables: BTreeMap::new(),
        buffers: Vec::new(),
        known: BTreeSet::new(),
        last_options: reader.offset(),
        allowance: MAX_TABLE,
    };
    let chain =
        walk.follow_options(first_options, contents)
            .and_then(|()| match walk.buffers.is_empty() {
                // A recorder that was killed has not yet added the list that describes its buffers.
                true => Err(reader.problem(
                    "no option describes a buffer, as if the recording had not been finished",
                )),
                false => Ok(()),
            });
    let unlisted = match contents.note(chain, "the rest was searched for sections") {
        Some(()) => walk.check_ending(contents),
        None => walk.search(reader.offset(), contents),
    };
    walk.read_tables(contents);
    for (id, data, offset) in std::mem::take(&mut walk.buffers) {
        let outcome = walk.add_buffer(
            id,
            &mut HeaderReader::of_bytes(&data, walk.abi.big_endian),
            contents,
        );
        contents.note(
            outcome.map_err(|problem| Problem { offset, ..problem }),
            "an instance's events may be missing",
        );
    }
    for section in unlisted
        .iter()
        .filter(|section| !walk.known.contains(&section.start))
    {
        match section.id {
            BUFFER => salvage::add_buffer(file, walk.length, section, contents)?,
            _ => contents.texts.push(Lane::new(
                None,
                section.start,
                section.size,
                section.is_compressed,
            )),
        }
    }
    Ok(())
}

impl Walk<'_> {
    fn follow_options(&mut self, mut offset: u64, contents: &mut Contents) -> Result<(), Problem> {
        while offset != 0 {
            let section = Section::expected(self.file, offset, self.abi, OPTIONS)?;
            if self.known.len() == MAX_SECTIONS || !self.known.insert(section.start) {
                return Err(section.problem("the lists of options have no end"));
            }
            self.last_options = self.last_options.max(section.end());
            offset = self.read_options(&section, contents)?;
        }
        Ok(())
    }

    /// Returns where the next list is.
    fn read_options(&mut self, section: &Section, contents: &mut Contents) -> Result<u64, Problem> {
        const WHAT: &str = "the options";
        if self.allowance == 0 {
            return Err(section.problem("the options are larger than the limit of 256 MiB"));
        }
        let bytes = section.load(self.file, self.abi, contents.compression)?;
        self.allowance = self.allowance.saturating_sub(bytes.len() as u64);
        let (mut reader, offset) = (
            HeaderReader::of_bytes(&bytes, self.abi.big_endian),
            section.start - SECTION_HEADER,
        );
        let mut read_all = || loop {
            let (id, data) = (reader.number(2, WHAT)?, reader.block(4, MAX_OPTION, WHAT)?);
            if id == OPTIONS {
                return HeaderReader::of_bytes(&data, self.abi.big_endian).number(8, WHAT);
            }
            contents.take_option(id, &data, offset, |option| {
                match id {
                    LAYOUTS..=CMDLINES => drop(self.tables.insert(id, option.number(8, WHAT)?)),
                    BUFFER | BUFFER_TEXT if self.buffers.len() < MAX_SECTIONS => {
                        self.buffers.push((id, data.clone(), offset))
                    }
                    _ => {}
                }
                Ok(())
            });
        };
        read_all().map_err(|problem| Problem { offset, ..problem })
    }

    /// The sections' descriptions come last. They are not needed, but a cut there is still a cut.
    fn check_ending(&self, contents: &mut Contents) -> Vec<Section> {
        let is_cut = match Section::at(self.file, self.last_options, self.abi) {
            Ok(section) => section.id == STRINGS && section.end() > self.length,
            Err(_) => self.last_options < self.length,
        };
        contents.problems.extend(is_cut.then(|| Problem {
            offset: self.length,
            cause: "the file ends within its last section; no event is missing".into(),
        }));
        Vec::new()
    }

    /// Steps from each section to the next. Returns those that hold events.
    fn search(&mut self, mut offset: u64, contents: &mut Contents) -> Vec<Section> {
        let mut buffers = Vec::new();
        for _ in 0..MAX_SECTIONS {
            let Ok(mut section) = Section::at(self.file, offset, self.abi) else {
                break;
            };
            match section.id {
                OPTIONS if section.size == 0 => break,
                OPTIONS if self.known.insert(section.start) => {
                    let outcome = self.read_options(&section, contents);
                    contents.note(outcome, "the options after it are missing");
                }
                LAYOUTS..=CMDLINES => drop(self.tables.entry(section.id).or_insert(offset)),
                BUFFER | BUFFER_TEXT => {
                    // The size is filled in once the data has been written.
                    if section.size == 0 {
                        section.size = self.length.saturating_sub(section.start);
                    }
                    buffers.push(section);
                }
                _ => {}
            }
            offset = section.end();
        }
        buffers
    }

    fn read_tables(&self, contents: &mut Contents) {
        for (&id, &offset) in &self.tables {
            let (header, compression) = (&mut contents.header, contents.compression);
            let outcome = Section::expected(self.file, offset, self.abi, id).and_then(|section| {
                if id == KALLSYMS {
                    contents.kallsyms = Kallsyms::Section(section);
                    return (section.end() <= self.length)
                        .then_some(())
                        .ok_or(section.problem("the file ends within kallsyms"));
                }
                let bytes = section.load(self.file, self.abi, compression)?;
                let (reader, before) = (
                    &mut HeaderReader::of_bytes(&bytes, self.abi.big_endian),
                    header.formats.len(),
                );
                let outcome = match id {
                    LAYOUTS => header.read_layouts(reader),
                    FTRACE_FORMATS => header.read_system("ftrace", reader),
                    EVENT_FORMATS => header.read_systems(reader),
                    PRINTK_FORMATS => header.read_printk_formats(reader),
                    _ => header.read_cmdlines(reader),
                };
                header.formats[before..]
                    .iter_mut()
                    .for_each(|format| format.offset = offset);
                outcome.map_err(|problem| Problem { offset, ..problem })
            });
            let consequence = match id {
                LAYOUTS => "pages are taken to have the usual layout",
                FTRACE_FORMATS | EVENT_FORMATS => "event formats are missing",
                KALLSYMS => "the kernel's symbols are missing",
                PRINTK_FORMATS => "the texts of trace_printk are missing",
                _ => "the saved thread names are missing",
            };
            contents.note(outcome, consequence);
        }
    }

    fn add_buffer(
        &mut self,
        id: u64,
        option: &mut OptionReader<'_>,
        contents: &mut Contents,
    ) -> Result<(), Problem> {
        const WHAT: &str = "the description of a buffer";
        let (offset, name, clock) = (
            option.number(8, WHAT)?,
            option.name(WHAT)?,
            option.name(WHAT)?,
        );
        self.known.insert(offset.saturating_add(SECTION_HEADER));
        let section = Section::expected(self.file, offset, self.abi, id);
        if id == BUFFER_TEXT {
            let section = section?;
            contents.texts.push(Lane::new(
                None,
                section.start,
                section.size,
                section.is_compressed,
            ));
            return Ok(());
        }
        let section = contents.note(
            section,
            "its pages are taken to be compressed if the file is",
        );
        let is_compressed = section.map_or(contents.compression.is_some(), |section| {
            section.is_compressed
        });
        let buffer = contents.add_buffer(name, option.number(4, WHAT)?, offset)?;
        buffer.clock = Some(clock).filter(|clock| !clock.is_empty());
        for _ in 0..option.number(4, WHAT)? {
            let (cpu, offset, size) = (
                option.number(4, WHAT)?,
                option.number(8, WHAT)?,
                option.number(8, WHAT)?,
            );
            if cpu >= MAX_CPUS || buffer.lanes.len() as u64 == MAX_CPUS {
                return Err(
                    option.problem(format!("there are more CPUs than the limit of {MAX_CPUS}"))
                );
            }
            buffer.lanes.extend(
                (size > 0).then(|| Lane::new(Some(cpu as u32), offset, size, is_compressed)),
            );
        }
        Ok(())
    }
}
