//! A folder of CTF that is still being written, and perhaps rotated.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sillage_ctf::limits::open_files;
use sillage_ctf::live::{LiveFile, LiveTrace, StreamId, has_stray_name};
use sillage_ctf::{Folder, Location, MetadataFile};
use sillage_model::{Harvest, Notice, Severity, Urgency};
use sillage_open::SEARCH_DEPTH;

use super::tail::{FileId, State, Tail};
use super::{Compiler, Feed};
use crate::intake::Intake;
use crate::order::Gate;
use crate::{Failure, Settings, failure};

const PAUSE: Duration = Duration::from_millis(25);
const PIECE_BYTES: u64 = 1 << 20;
/// A tracer may write a packet before the metadata that it needs. This is how long that is waited for.
const METADATA_LAG: Duration = Duration::from_secs(10);
/// A file may be missed while its folder is renamed, and is forgotten only after this long.
const ABSENCE: Duration = Duration::from_secs(10);

pub struct Growing {
    root: PathBuf,
    metadata: Option<PathBuf>,
    compiler: Compiler,
    traces: Vec<Followed>,
    metadata_files: HashMap<FileId, Described>,
    /// When each stream file was last seen, and its number.
    known: HashMap<FileId, (Instant, u64)>,
    /// By number, those that may have more.
    streams: BTreeMap<u64, Stream>,
    numbers: std::ops::RangeFrom<u64>,
    next_scan: Instant,
    has_told_of_metadata: bool,
    /// Folders that have been reported as not watched.
    unwatched: HashSet<PathBuf>,
}

struct Followed {
    trace: LiveTrace,
    number: Option<usize>,
    /// Its classes of events and of streams.
    declared: usize,
}

#[derive(Default)]
struct Described {
    size: u64,
    /// Index in [`Growing::traces`], once the file could be read.
    trace: Option<usize>,
    /// Why it cannot be used as it is, and since when.
    trouble: Option<(Vec<Notice>, Instant)>,
}

struct Stream {
    tail: Tail,
    metadata: FileId,
    file: LiveFile,
    /// One that waits for an earlier file of its stream has none, and takes over that one's.
    gate: Option<Gate>,
    /// Its trace and its stream, and when it began.
    identity: Option<((usize, StreamId), Option<i64>)>,
    /// Until when it waits for metadata, and how much was declared when it began to.
    patience: Option<(SystemTime, usize)>,
    /// By the order's clock, when it last had more; `None` once what it holds back has been asked for.
    heard: Option<Duration>,
    /// As the last scan found it.
    size: u64,
    has_failed_to_open: bool,
}

impl Growing {
    pub fn open(root: &Path, settings: &Settings, intake: &mut Intake) -> Result<Self, Failure> {
        let unreadable = |cause| {
            failure(
                "unreadable",
                root,
                format!("cannot list this folder: {cause}"),
            )
        };
        root.read_dir().map_err(unreadable)?;
        let mut this = Self {
            root: root.into(),
            metadata: settings.open.metadata.clone(),
            compiler: Compiler::new(settings),
            traces: Vec::new(),
            metadata_files: HashMap::new(),
            known: HashMap::new(),
            streams: BTreeMap::new(),
            numbers: 0..,
            next_scan: Instant::now(),
            has_told_of_metadata: false,
            unwatched: HashSet::new(),
        };
        this.scan(intake);
        if this.metadata_files.is_empty() {
            let message = "there is no CTF metadata here yet; waiting for a tracer to write it";
            intake
                .notices
                .push(Notice::new(Severity::Note, "no-trace", root, message));
        }
        Ok(this)
    }

    /// Nothing for a folder that cannot be watched, which is said once.
    fn list(
        &mut self,
        folder: &Location,
        depth: usize,
        intake: &mut Intake,
    ) -> Option<Vec<Location>> {
        let (code, message) = match folder.entries() {
            Ok(_) if depth > SEARCH_DEPTH => (
                "too-deep",
                format!("not watched: deeper than the limit of {SEARCH_DEPTH} folders"),
            ),
            Ok(entries) => return Some(entries),
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                ("unreadable", format!("cannot list this folder: {cause}"))
            }
            // It may just have been renamed, and the next scan tries again.
            Err(_) => return None,
        };
        if self.unwatched.insert(folder.path.clone()) {
            intake.notices.push(*failure(code, &folder.path, message));
        }
        None
    }

    /// As in a finished folder, links are followed, and nothing is sought inside a trace.
    fn scan(&mut self, intake: &mut Intake) {
        let (began, mut folders) = (Instant::now(), vec![(Location::new(&self.root), 0)]);
        let mut visited = HashSet::new();
        while let Some((folder, depth)) = folders.pop() {
            let real = folder.path.canonicalize();
            if !visited.insert(real.unwrap_or_else(|_| folder.path.clone())) {
                continue;
            }
            let Some(entries) = self.list(&folder, depth, intake) else {
                continue;
            };
            let beside = || Some(Folder::metadata_among(&entries).first()?.path.clone());
            let path = self.metadata.clone().or_else(beside);
            // While LTTng rotates, it has both chunks under hidden names.
            let hidden = [".tmp_old_chunk", ".tmp_new_chunk"].map(|name| folder.join(name));
            let below = entries.iter().rev().filter(|_| path.is_none());
            let below = below.chain(&hidden).filter(|it| it.path.is_dir());
            folders.extend(below.map(|it| (it.clone(), depth + 1)));
            let Some(path) = path else {
                continue;
            };
            if let Some(metadata) = self.describe(&path, &folder.path, intake) {
                let files = entries
                    .iter()
                    .filter(|it| it.path != path && !has_stray_name(it));
                files.for_each(|file| self.meet(&file.path, &metadata, intake));
            }
        }
        let lacks_metadata = |it: &&Stream| {
            it.size > 0
                && self
                    .metadata_files
                    .get(&it.metadata)
                    .is_some_and(|own| own.size == 0)
        };
        if let Some(stream) = self.streams.values().find(lacks_metadata)
            && !std::mem::replace(&mut self.has_told_of_metadata, true)
        {
            let message = "this has events, but its metadata is still empty; waiting for it";
            let notice = Notice::new(Severity::Warning, "no-metadata", &stream.tail.path, message);
            intake.notices.push(notice.with_help("LTTng writes it as it goes after `lttng enable-channel -u --switch-timer=100000 metadata`"));
        }
        self.known
            .retain(|_, (seen, _)| began.saturating_duration_since(*seen) < ABSENCE);
        // However many files there are, looking for more takes a small share of the time.
        self.next_scan = Instant::now() + (10 * began.elapsed()).max(2 * PAUSE);
    }

    fn describe(&mut self, path: &Path, folder: &Path, intake: &mut Intake) -> Option<FileId> {
        let found = path.metadata().ok()?;
        let id = FileId::of(path, &found);
        let own = self.metadata_files.entry(id.clone()).or_default();
        if let Some((notices, _)) = own
            .trouble
            .take_if(|(_, since)| since.elapsed() > METADATA_LAG)
        {
            intake.notices.extend(notices);
        }
        if std::mem::replace(&mut own.size, found.len()) == found.len() {
            return Some(id);
        }
        let (relative, mut notices) = (
            folder.strip_prefix(&self.root).unwrap_or(folder),
            Vec::new(),
        );
        let file = MetadataFile::read(&Location::new(path))
            .map_err(|it| notices.push(*it))
            .ok();
        let compiled = file.and_then(|it| {
            self.compiler
                .compile(&it, (folder, &relative.to_string_lossy()), &mut notices)
        });
        // It may have been read in the middle of a declaration.
        own.trouble = (notices.iter().any(|it| it.severity == Severity::Error))
            .then(|| (std::mem::take(&mut notices), Instant::now()));
        intake.notices.extend(notices);
        let Some((schema, declared)) = compiled else {
            return Some(id);
        };
        let is_same = |it: &Followed| schema.uid.is_some() && it.trace.schema.uid == schema.uid;
        let index = own
            .trace
            .or_else(|| self.traces.iter().position(is_same))
            .unwrap_or_else(|| {
                self.traces.push(Followed {
                    trace: LiveTrace::new(schema.clone()),
                    number: None,
                    declared: 0,
                });
                self.traces.len() - 1
            });
        own.trace = Some(index);
        // Each chunk of a rotated trace has the metadata anew, and may not have all of it yet.
        let followed = &mut self.traces[index];
        if followed.number.is_none()
            || declared.classes.len() + declared.families.len() > followed.declared
        {
            (followed.trace.schema, followed.declared) =
                (schema, declared.classes.len() + declared.families.len());
            intake.declare(&mut followed.number, declared);
        }
        Some(id)
    }

    fn meet(&mut self, path: &Path, metadata: &FileId, intake: &mut Intake) {
        let Some(found) = path.metadata().ok().filter(Metadata::is_file) else {
            return;
        };
        let id = FileId::of(path, &found);
        match self.known.get_mut(&id) {
            Some((seen, number)) => {
                *seen = Instant::now();
                self.streams
                    .entry(*number)
                    .and_modify(|it| (it.tail.path, it.size) = (path.into(), found.len()));
            }
            None => {
                let tail = Tail::new(id, path.into(), self.streams.len() < open_files());
                self.begin(tail, metadata.clone(), intake);
            }
        }
    }

    fn begin(&mut self, tail: Tail, metadata: FileId, intake: &mut Intake) {
        let number = self.numbers.next().unwrap_or_default();
        self.known.insert(tail.id.clone(), (Instant::now(), number));
        let (file, gate) = (
            LiveFile::new(tail.path.clone(), number),
            Some(intake.order.open_gate()),
        );
        let stream = Stream {
            tail,
            metadata,
            file,
            gate,
            identity: None,
            patience: None,
            heard: Some(intake.order.now),
            size: 0,
            has_failed_to_open: false,
        };
        self.streams.insert(number, stream);
    }

    /// The files to read: of those of one stream the earliest, with the next.
    fn turns(&mut self, intake: &mut Intake) -> Vec<(u64, Option<u64>)> {
        let (mut turns, mut by_stream) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (&number, stream) in &mut self.streams {
            let trace = self
                .metadata_files
                .get(&stream.metadata)
                .and_then(|it| it.trace);
            if let Some(trace) = trace.filter(|_| {
                stream.identity.is_none() && stream.tail.read == 0 && stream.may_have_more()
            }) {
                let found = self.traces[trace]
                    .trace
                    .schema
                    .identify(stream.tail.start());
                stream.identity = found.map(|(id, begin)| ((trace, id), begin));
                found
                    .zip(stream.gate)
                    .inspect(|((_, begin), gate)| intake.order.reach(*gate, *begin));
            }
            match stream.identity {
                Some((identity, begin)) => {
                    by_stream.entry(identity).or_default().push((begin, number))
                }
                None => turns.push((number, None)),
            }
        }
        for mut files in by_stream.into_values() {
            files.sort_unstable();
            let later = files[1..]
                .iter()
                .filter_map(|it| self.streams.get_mut(&it.1)?.gate.take());
            later.for_each(|gate| intake.order.close(gate));
            turns.push((files[0].1, files.get(1).map(|it| it.1)));
        }
        turns
    }

    /// Returns whether the file had more.
    fn read(
        &mut self,
        (number, next): (u64, Option<u64>),
        intake: &mut Intake,
    ) -> Result<bool, Failure> {
        let Some(stream) = self.streams.get_mut(&number) else {
            return Ok(false);
        };
        let gate = *stream.gate.get_or_insert_with(|| intake.order.open_gate());
        let is_gone = !self.known.contains_key(&stream.tail.id);
        let trace = self
            .metadata_files
            .get(&stream.metadata)
            .and_then(|it| it.trace);
        let Some(followed) = trace
            .filter(|_| stream.may_have_more() || is_gone || next.is_some())
            .map(|it| &mut self.traces[it])
        else {
            intake.order.reach(gate, None);
            return Ok(false);
        };
        if !intake.order.wants(gate) {
            intake.is_busy |= stream.size > stream.tail.read;
            return Ok(false);
        }
        let was_stuck = stream.file.is_stuck;
        let (bytes, state) = stream
            .tail
            .next_piece(if was_stuck { 0 } else { PIECE_BYTES });
        if matches!(state, State::Moved) {
            intake.notices.extend(stream.failure_to_open());
        }
        let has_ended = match state {
            State::Written(_) => bytes.is_empty() && !was_stuck && (is_gone || next.is_some()),
            State::Moved => is_gone,
            State::Replaced => true,
        };
        stream.patience.take_if(|it| it.1 != followed.declared);
        let own_patience = match state {
            State::Written(when) => when + METADATA_LAG,
            _ => SystemTime::UNIX_EPOCH,
        };
        let patience = stream
            .patience
            .map_or(own_patience.min(SystemTime::now() + METADATA_LAG), |it| {
                it.0
            });
        let (now, hold) = (intake.order.now, intake.order.hold);
        let urgency = match () {
            () if has_ended => Urgency::End,
            () if !bytes.is_empty() || was_stuck => Urgency::None,
            () if stream.heard.take_if(|heard| now - *heard >= hold).is_some() => Urgency::Overdue,
            () => Urgency::Pause,
        };
        let fed = stream.file.feed(
            &mut followed.trace,
            &bytes,
            urgency,
            !has_ended && SystemTime::now() < patience,
        );
        if stream.file.is_stuck {
            stream.patience = Some((patience, followed.declared));
        }
        if !bytes.is_empty() || was_stuck {
            (stream.heard, intake.is_busy) = (Some(now), true);
        }
        intake.bytes += bytes.len() as u64;
        let has_failed = fed.is_err();
        let harvest = stream.sift(fed);
        // Part of a packet is no silence.
        if !harvest.runs.is_empty() || !harvest.notices.is_empty() || bytes.is_empty() {
            intake.add(&mut followed.number, (gate, false), harvest)?;
        }
        if (has_ended || has_failed)
            && let Some(stream) = self.streams.remove(&number)
        {
            match next.and_then(|next| self.streams.get_mut(&next)) {
                Some(next) => next.gate = Some(gate),
                None => intake.order.close(gate),
            }
            if matches!(state, State::Replaced) {
                self.begin(stream.tail.rewound(), stream.metadata, intake);
            }
        }
        Ok(!bytes.is_empty() || has_ended)
    }
}

impl Stream {
    /// One that has long been silent is left alone until a scan finds it changed.
    fn may_have_more(&self) -> bool {
        self.heard.is_some() || self.size != self.tail.read
    }

    /// Once, for a file that is there and cannot be opened.
    fn failure_to_open(&mut self) -> Option<Notice> {
        let cause = File::open(&self.tail.path).err()?;
        let is_news = cause.kind() != ErrorKind::NotFound
            && !std::mem::replace(&mut self.has_failed_to_open, true);
        let message = format!("cannot open this stream: {cause}");
        is_news.then(|| Notice::new(Severity::Error, "unreadable", &self.tail.path, message))
    }

    /// Anything may end up beside a trace, and is no damage to it.
    fn sift(&self, fed: Result<Harvest, Failure>) -> Harvest {
        let mut harvest = fed.unwrap_or_else(|notice| Harvest {
            notices: vec![*notice],
            ..Harvest::default()
        });
        let is_stray = |it: &&mut Notice| {
            it.code == "no-packet"
                && self.identity.is_none()
                && !Location::new(&self.tail.path).is_stream()
        };
        for notice in harvest.notices.iter_mut().filter(is_stray) {
            *notice = Notice::new(
                Severity::Note,
                "stray-file",
                &self.tail.path,
                "passed over: not a stream of this trace",
            );
        }
        harvest
    }
}

impl Feed for Growing {
    fn poll(&mut self, intake: &mut Intake) -> Result<bool, Failure> {
        if Instant::now() >= self.next_scan {
            self.scan(intake);
        }
        let (is_there, mut has_more) = (self.root.exists(), false);
        for turn in self.turns(intake) {
            has_more |= self.read(turn, intake)?;
        }
        intake.is_busy |= has_more;
        if !is_there && !intake.is_busy {
            let message = "this folder has been moved or removed, so nothing more is read of it";
            intake.notices.push(Notice::new(
                Severity::Warning,
                "folder-gone",
                &self.root,
                message,
            ));
            return Ok(false);
        } else if !has_more {
            std::thread::sleep(PAUSE);
        }
        Ok(true)
    }

    fn finish(&mut self, intake: &mut Intake, urgency: Urgency) -> Result<(), Failure> {
        let troubles = self
            .metadata_files
            .values_mut()
            .filter_map(|it| it.trouble.take());
        intake.notices.extend(troubles.flat_map(|it| it.0));
        for stream in self.streams.values_mut() {
            let trace = self
                .metadata_files
                .get(&stream.metadata)
                .and_then(|it| it.trace);
            if let Some((trace, gate)) = trace.zip(stream.gate) {
                let followed = &mut self.traces[trace];
                let fed = stream.file.feed(&mut followed.trace, &[], urgency, false);
                intake.add(&mut followed.number, (gate, false), stream.sift(fed))?;
            }
        }
        Ok(())
    }
}
