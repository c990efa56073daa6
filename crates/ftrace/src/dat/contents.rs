//! What a file says it holds, whichever version it is of.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;

use sillage_tracefs::{Header, HeaderReader, Problem};

use super::compression::Compression;
use super::lane::{self, Lane};
use super::page::PageLayout;
use super::settings::Settings;
use super::{version6, version7};

/// The most that Linux can be built for.
pub const MAX_CPUS: u64 = 8192;
const MAX_BUFFERS: usize = 1024;
const PAGE_SIZES: Range<u64> = 64..(16 << 20) + 1;

pub type Reader<'a> = HeaderReader<BufReader<&'a File>>;

/// The ring buffer of one tracing instance.
pub struct Buffer {
    /// Empty for the top one.
    pub name: String,
    pub clock: Option<String>,
    pub layout: PageLayout,
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Default)]
pub enum Kallsyms {
    #[default]
    Absent,
    Plain(Range<u64>),
    Section(version7::Section),
}

#[derive(Default)]
pub struct Contents {
    /// Of the file.
    pub length: u64,
    pub header: Header,
    pub compression: Option<Compression>,
    pub kallsyms: Kallsyms,
    pub settings: Settings,
    pub buffers: Vec<Buffer>,
    /// What a latency tracer printed, which is saved in place of its pages.
    pub texts: Vec<Lane>,
    pub problems: Vec<Problem>,
}

impl Contents {
    pub fn read(file: &File, length: u64, max_unpacked: u64) -> Self {
        let mut contents = Self {
            length,
            ..Self::default()
        };
        let mut reader = HeaderReader::new(BufReader::with_capacity(64 << 10, file), length);
        let outcome = contents.header.read_start(&mut reader).and_then(|()| {
            match &*contents.header.version {
                "6" => version6::read(file, &mut reader, &mut contents),
                "7" => version7::read(file, &mut reader, &mut contents),
                other => Err(Problem {
                    offset: sillage_tracefs::MAGIC.len() as u64,
                    cause: format!(
                        "this is version {other:?} of trace.dat; Sillage reads versions 6 and 7"
                    ),
                }),
            }
        });
        contents.note(outcome, "no event can be found");
        lane::bound(file, length, max_unpacked, &mut contents);
        contents
    }

    /// One that the file's end cuts is among the problems already.
    pub fn check_kallsyms(&mut self, file: &File) {
        if let Kallsyms::Section(section) = self.kallsyms
            && section.end() <= self.length
        {
            let outcome = section.load(file, self.header.abi, self.compression);
            self.note(outcome, "the kernel's symbols are missing");
        }
    }

    /// Keeps a problem, with what follows from it.
    pub fn note<T>(&mut self, outcome: Result<T, Problem>, consequence: &str) -> Option<T> {
        let keep = |mut problem: Problem| {
            problem.cause = format!("{}; {consequence}", problem.cause);
            self.problems.push(problem);
        };
        outcome.map_err(keep).ok()
    }

    /// Adds a buffer without lanes, which the caller then reads one by one.
    pub fn add_buffer(
        &mut self,
        name: String,
        page_size: u64,
        offset: u64,
    ) -> Result<&mut Buffer, Problem> {
        let problem = |cause| Err(Problem { offset, cause });
        if !PAGE_SIZES.contains(&page_size) {
            return problem(format!(
                "a page size of {page_size} bytes is not from 64 bytes to 16 MiB"
            ));
        } else if self.buffers.len() == MAX_BUFFERS {
            return problem(format!("there are more than {MAX_BUFFERS} instances"));
        }
        self.buffers.push(Buffer {
            name,
            clock: None,
            layout: PageLayout::new(&self.header, page_size as usize),
            lanes: Vec::new(),
        });
        Ok(self.buffers.last_mut().expect("just added"))
    }
}
