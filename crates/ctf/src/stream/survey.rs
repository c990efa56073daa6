//! One pass over a file's packet headers: which streams it holds, where, and what is wrong there.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use sillage_model::GapKind;

use super::file::{StreamFile, Window};
use super::header::{Defect, DefectKind, Header, HeaderReader};
use super::identity::{self, Identity};
use super::search::{Extent, Search};
use super::times;
use crate::layout::Layout;
use crate::limits;

/// A packet is remembered about this often, so that memory hardly grows with the file.
const CHECKPOINT_BYTES: u64 = 1 << 20;

/// Damaged packets in a row that wait for a sound one to be held against.
const WAITING: usize = 16;

#[derive(Debug)]
pub struct Survey {
    pub file: Arc<StreamFile>,
    /// They tile the file.
    pub extents: Vec<Extent>,
    /// Tracers that share one link mix several in a file.
    pub streams: Vec<SurveyedStream>,
    /// Whether the streams can be read apart and merged by time. If not, the file's order stands.
    pub is_separable: bool,
    /// By offset, the headers that are not believed as they stand.
    pub mended: HashMap<u64, Header>,
}

#[derive(Debug)]
pub struct SurveyedStream {
    pub first: Header,
    pub last: Header,
    pub packets: u64,
    pub bytes: u64,
    /// The times and offsets of some packets, as far as time only goes forward.
    pub checkpoints: Vec<(i64, u64)>,
}

impl Survey {
    pub fn of(layout: &Arc<Layout>, file: Arc<StreamFile>) -> Self {
        let mut search = Search::new(layout, &file);
        let mut surveyor = Surveyor {
            headers: HeaderReader::new(layout, 1024),
            survey: Self {
                file,
                extents: Vec::new(),
                streams: Vec::new(),
                is_separable: true,
                mended: HashMap::new(),
            },
            indexes: HashMap::new(),
            progress: Vec::new(),
        };
        let mut before = VecDeque::new();
        let mut after: VecDeque<_> = search.by_ref().take(identity::WITNESSES).collect();
        while let Some((mut header, size)) = after.pop_front() {
            after.extend(search.next());
            let is_known = !header.is_sound() && surveyor.indexes.contains_key(&header.identity);
            if let Some(kin) =
                identity::true_kin(layout, &header, &before, &after).filter(|_| !is_known)
            {
                surveyor.adopt(&mut header, kin);
            }
            before.truncate(identity::WITNESSES - 1);
            before.push_front(header.clone());
            surveyor.add(header, size);
        }
        for index in 0..surveyor.progress.len() {
            while !surveyor.progress[index].waiting.is_empty() {
                surveyor.settle(index);
            }
        }
        Self {
            extents: search.extents,
            ..surveyor.survey
        }
    }

    pub fn holes(&self) -> impl Iterator<Item = (u64, &GapKind)> {
        let extents = self.extents.iter();
        extents.filter_map(|extent| Some((extent.start, extent.hole.as_ref()?)))
    }

    /// Whether the file starts as a packet does, as far as it goes.
    pub fn starts_with(file: &Arc<StreamFile>, magic: [u8; 4]) -> bool {
        let swapped = u32::from_le_bytes(magic).to_be_bytes();
        let mut window = Window::new(magic.len());
        window
            .at(file, 0, magic.len())
            .is_ok_and(|start| magic.starts_with(start) || start == swapped)
    }
}

struct Surveyor {
    headers: HeaderReader,
    survey: Survey,
    indexes: HashMap<Identity, usize>,
    /// One for each of the survey's streams.
    progress: Vec<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The last packet whose beginning was believed.
    previous: Option<Header>,
    /// Packets whose times are yet to be judged.
    waiting: Vec<Header>,
    went_back: bool,
}

impl Surveyor {
    fn adopt(&mut self, header: &mut Header, kin: &Header) {
        let what = if header.stream() == kin.stream() {
            "stream"
        } else {
            "stream class"
        };
        header.identity = kin.identity;
        header.defect.get_or_insert_with(|| Defect {
            cause: format!("a packet names another {what} than the packets that it goes with"),
            kind: DefectKind::Stream,
        });
        self.survey.mended.insert(header.offset, header.clone());
    }

    fn add(&mut self, header: Header, size: u64) {
        let Survey {
            streams,
            is_separable,
            ..
        } = &mut self.survey;
        let mut identity = header.identity;
        if streams.len() >= limits::STREAMS_IN_FILE && !self.indexes.contains_key(&identity) {
            (*is_separable, identity.1) = (false, None);
        }
        let index = *self.indexes.entry(identity).or_insert(streams.len());
        if index == streams.len() {
            *is_separable &= header.stated_times().is_some();
            streams.push(SurveyedStream {
                first: header.clone(),
                last: header.clone(),
                packets: 0,
                bytes: 0,
                checkpoints: Vec::new(),
            });
            self.progress.push(Progress::default());
        }
        streams[index].packets += 1;
        streams[index].bytes += size;
        let Progress {
            previous, waiting, ..
        } = &mut self.progress[index];
        waiting.push(header);
        let witnesses = if previous.is_some() { 1 } else { 2 };
        while let [_, rest @ ..] = &self.progress[index].waiting[..]
            && (rest.iter().filter(|other| other.is_sound()).count() >= witnesses
                || rest.len() > WAITING)
        {
            self.settle(index);
        }
    }

    /// Judges the times of the packet that has waited longest.
    fn settle(&mut self, index: usize) {
        let Survey {
            file,
            streams,
            mended,
            ..
        } = &mut self.survey;
        let (stream, layout) = (&mut streams[index], Arc::clone(&self.headers.layout));
        let Progress {
            previous,
            waiting,
            went_back,
        } = &mut self.progress[index];
        let mut header = waiting.remove(0);
        let is_kin = |other: &&Header| other.identity == header.identity && other.is_sound();
        let (earlier, mut after) = (
            previous.as_ref().filter(is_kin),
            waiting.iter().filter(is_kin),
        );
        let next = [after.next(), after.next()];
        let clock = header.clock(&layout);
        let first_event = || {
            let stamp = self.headers.first_timestamp(file, &header)?;
            (stamp.bits == 64).then_some(stamp.value)
        };
        header.doubt =
            clock.and_then(|clock| times::doubt(clock, earlier, &header, next, first_event));
        if header.doubt.is_some() {
            mended.insert(header.offset, header.clone());
        }
        if header.offset == stream.first.offset {
            stream.first = header.clone();
        }
        if let Some(begin) = header.begin_cycles().filter(|_| header.is_sound()) {
            *went_back |= previous.as_ref().and_then(Header::begin_cycles) > Some(begin);
            let last = stream.checkpoints.last().map_or(0, |&(_, offset)| offset);
            if !*went_back && header.offset - last >= CHECKPOINT_BYTES {
                let time = clock.and_then(|clock| clock.time(begin));
                stream
                    .checkpoints
                    .extend(time.map(|time| (time, header.offset)));
            }
            *previous = Some(header.clone());
        }
        stream.last = header;
    }
}
