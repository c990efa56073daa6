//! What a relay has to serve.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub name: String,
    pub hostname: String,
    pub id: u64,
    /// In microseconds. With 0 the session is listed, but is not live.
    pub live_timer: u32,
    pub traces: Vec<Trace>,
    pub is_ctf2: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub path: String,
    /// Sections, one a reply. The first is there from the start, and each other one once a packet's
    /// end or a beacon of this trace has reached its clock value.
    pub metadata: Vec<(u64, Vec<u8>)>,
    pub streams: Vec<Stream>,
    /// How many beacons the connection must give before this trace exists.
    pub announced_after: usize,
}

/// Hangs up after its last step. Its beacons have the class of its first packet, or else 0.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub name: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Packet {
        /// Any value will do, as only one packet of a stream can be fetched at a time.
        offset: u64,
        content_bits: u64,
        begin: u64,
        end: u64,
        discarded: u64,
        class: u64,
        /// With the padding.
        bytes: Vec<u8>,
    },
    Beacon(u64),
    Retry,
    /// Has the viewer retry until the flag is set.
    Wait(Arc<AtomicBool>),
    /// Repeats this beacon while an attached session has a trace yet to be announced.
    Idle(u64),
}

impl Step {
    fn time(&self) -> Option<u64> {
        match *self {
            Self::Packet { end: time, .. } | Self::Beacon(time) | Self::Idle(time) => Some(time),
            Self::Retry | Self::Wait(_) => None,
        }
    }
}

fn read(path: &Path) -> Vec<u8> {
    std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

impl Stream {
    fn from_folder(folder: &Path, name: String) -> Self {
        let data = read(&folder.join(&name));
        let index = read(&folder.join(format!("index/{name}.idx")));
        assert_eq!(index[..4], 0xc1f1_dcc1_u32.to_be_bytes(), "{name}.idx");
        let entry_size = u32::from_be_bytes(index[12..16].try_into().unwrap());
        let packet = |entry: &[u8]| {
            let [offset, bits, content_bits, begin, end, discarded, class] =
                std::array::from_fn(|at| u64::from_be_bytes(entry.as_chunks().0[at]));
            Step::Packet {
                offset,
                content_bits,
                begin,
                end,
                discarded,
                class,
                bytes: data[offset as usize..][..(bits / 8) as usize].to_vec(),
            }
        };
        let entries = index[16..].chunks_exact(entry_size as usize);
        let steps = entries.map(packet).collect();
        Self { name, steps }
    }
}

impl Trace {
    /// Every stream file needs its `index/NAME.idx`. Streams are in the order of their names.
    pub fn from_folder(folder: &Path) -> Self {
        let metadata = vec![(0, read(&folder.join("metadata")))];
        let mut names: Vec<_> = std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| name != "metadata" && !name.starts_with('.'))
            .filter(|name| folder.join(name).is_file())
            .collect();
        names.sort();
        let stream = |name| Stream::from_folder(folder, name);
        Self {
            path: folder.file_name().unwrap().to_str().unwrap().to_owned(),
            metadata,
            streams: names.into_iter().map(stream).collect(),
            announced_after: 0,
        }
    }

    /// Puts each beacon before the first step of the stream that ends later.
    pub fn add_beacons(&mut self, stream: &str, times: &[u64]) {
        let found = self.streams.iter_mut().find(|each| each.name == stream);
        let steps = &mut found.expect("no such stream").steps;
        for &time in times {
            let later = steps.iter().position(|step| step.time() > Some(time));
            steps.insert(later.unwrap_or(steps.len()), Step::Beacon(time));
        }
    }

    /// Cuts plain metadata into sections, each given by its first line (from 1) and clock value.
    /// `None` is an empty section, which comes with the one after it.
    pub fn cut_metadata(&mut self, sections: &[Option<(usize, u64)>]) {
        let text: Vec<u8> = self.metadata.drain(..).flat_map(|part| part.1).collect();
        let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
        let mut time = 0;
        for section in sections.iter().rev() {
            let mut bytes = Vec::new();
            if let Some((line, from)) = *section {
                (time, bytes) = (from, lines.split_off(line - 1).concat());
            }
            self.metadata.insert(0, (time, bytes));
        }
        assert!(lines.is_empty(), "no section starts at line 1");
    }
}
