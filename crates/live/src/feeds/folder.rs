//! A folder of CTF that is still being written, and perhaps rotated.
//!
//! Files are known by what they are and not by their paths, since rotation renames their folders.

use std::collections::{BTreeMap, HashMap};
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sillage_ctf::live::{LiveFile, LiveTrace, StreamId, has_stray_name};
use sillage_ctf::{Folder, Location, MetadataFile};
use sillage_model::{Harvest, Notice, Severity, Urgency, read_at};

use super::{Compiler, Feed};
use crate::intake::Intake;
use crate::order::Gate;
use crate::{Failure, Settings, failure};

const PAUSE: Duration = Duration::from_millis(25);
const PIECE_BYTES: u64 = 1 << 20;
/// Enough for the header of a file's first packet, which tells it from any file that takes its place.
const HEAD_BYTES: usize = 256;
const DEEPEST: usize = 16;
/// A tracer may write a packet before the metadata that it needs. This is how long that is waited for.
const METADATA_LAG: Duration = Duration::from_secs(10);
/// A file may be missed while its folder is renamed, and is forgotten only after this long.
const ABSENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct FileId(Result<(u64, u64), PathBuf>, Option<SystemTime>);

impl FileId {
    fn of(path: &Path, found: &Metadata) -> Self {
        #[cfg(unix)]
        let number = {
            use std::os::unix::fs::MetadataExt;
            Some((found.dev(), found.ino()))
        };
        #[cfg(not(unix))]
        let number = None;
        Self(number.ok_or_else(|| path.into()), found.created().ok())
    }
}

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
}

struct Followed {
    trace: LiveTrace,
    number: Option<usize>,
    classes: usize,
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
    id: FileId,
    path: PathBuf,
    metadata: FileId,
    file: LiveFile,
    gate: Gate,
    read: u64,
    head: Vec<u8>,
    /// Its trace and its stream, and when it began.
    identity: Option<((usize, StreamId), Option<i64>)>,
    stuck_since: Option<Instant>,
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

    fn scan(&mut self, intake: &mut Intake) {
        let (began, mut folders) = (Instant::now(), vec![(Location::new(&self.root), 0)]);
        while let Some((folder, depth)) = folders.pop() {
            let entries = folder.entries().unwrap_or_default();
            let is_folder = |it: &&Location| it.path.symlink_metadata().is_ok_and(|it| it.is_dir());
            let below = entries
                .iter()
                .rev()
                .filter(|_| depth < DEEPEST && self.metadata.is_none());
            folders.extend(below.filter(is_folder).map(|it| (it.clone(), depth + 1)));
            let beside = || Some(Folder::metadata_among(&entries).first()?.path.clone());
            let Some(path) = self.metadata.clone().or_else(beside) else {
                continue;
            };
            if let Some(metadata) = self.describe(&path, &folder.path, intake) {
                let files = entries
                    .iter()
                    .filter(|it| it.path != path && !has_stray_name(it));
                files.for_each(|file| self.meet(&file.path, &metadata, intake));
            }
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
                    classes: 0,
                });
                self.traces.len() - 1
            });
        own.trace = Some(index);
        // Each chunk of a rotated trace has the metadata anew, and may not have all of it yet.
        let followed = &mut self.traces[index];
        if followed.number.is_none()
            || declared.classes.len() + declared.families.len() > followed.classes
        {
            (followed.trace.schema, followed.classes) =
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
                    .and_modify(|it| it.path = path.into());
            }
            None => self.begin(id, path.into(), metadata.clone(), intake),
        }
    }

    fn begin(&mut self, id: FileId, path: PathBuf, metadata: FileId, intake: &mut Intake) {
        let number = self.numbers.next().unwrap_or_default();
        self.known.insert(id.clone(), (Instant::now(), number));
        let (file, gate) = (
            LiveFile::new(path.clone(), number),
            intake.order.open_gate(),
        );
        let stream = Stream {
            id,
            path,
            metadata,
            file,
            gate,
            read: 0,
            head: Vec::new(),
            identity: None,
            stuck_since: None,
        };
        self.streams.insert(number, stream);
    }

    /// For each stream that has several files, the one to read, and whether a later one has begun.
    fn turns(&mut self, intake: &mut Intake) -> Vec<(u64, bool)> {
        let (mut turns, mut by_stream) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (&number, stream) in &mut self.streams {
            let trace = self
                .metadata_files
                .get(&stream.metadata)
                .and_then(|it| it.trace);
            if let Some(trace) = trace.filter(|_| stream.identity.is_none() && stream.read == 0) {
                let mut start = Vec::new();
                _ = stream.open().map(|(file, _)| {
                    std::io::Read::read_to_end(&mut std::io::Read::take(file, 4096), &mut start)
                });
                let found = self.traces[trace].trace.schema.identify(start);
                stream.identity = found.map(|(id, begin)| ((trace, id), begin));
                found.inspect(|(_, begin)| intake.order.reach(stream.gate, *begin));
            }
            match stream.identity {
                Some((identity, begin)) => {
                    by_stream.entry(identity).or_default().push((begin, number))
                }
                None => turns.push((number, false)),
            }
        }
        let firsts = by_stream
            .into_values()
            .filter_map(|files| Some((files.iter().min()?.1, files.len() > 1)));
        turns.extend(firsts);
        turns
    }

    /// Returns whether the file had more.
    fn read(&mut self, number: u64, is_last: bool, intake: &mut Intake) -> Result<bool, Failure> {
        let Some(stream) = self.streams.get_mut(&number) else {
            return Ok(false);
        };
        let trace = self
            .metadata_files
            .get(&stream.metadata)
            .and_then(|it| it.trace);
        let (Some(followed), is_gone) = (
            trace.map(|it| &mut self.traces[it]),
            !self.known.contains_key(&stream.id),
        ) else {
            intake.order.reach(stream.gate, None);
            return Ok(false);
        };
        let piece = stream.next_piece();
        let (is_replaced, bytes) = (
            matches!(piece, Piece::Replaced),
            if let Piece::Bytes(bytes) = &piece {
                &bytes[..]
            } else {
                &[]
            },
        );
        let has_ended = is_replaced
            || is_gone
            || is_last
                && bytes.is_empty()
                && !stream.file.is_stuck
                && matches!(piece, Piece::Bytes(_));
        let urgency = match () {
            () if has_ended => Urgency::End,
            () if bytes.is_empty() => Urgency::Overdue,
            () => Urgency::None,
        };
        let may_wait = !has_ended
            && stream
                .stuck_since
                .is_none_or(|since| since.elapsed() < METADATA_LAG);
        let fed = stream
            .file
            .feed(&mut followed.trace, bytes, urgency, may_wait);
        stream.stuck_since = stream
            .file
            .is_stuck
            .then(|| stream.stuck_since.unwrap_or_else(Instant::now));
        intake.bytes += bytes.len() as u64;
        let has_failed = fed.is_err();
        let harvest = fed.unwrap_or_else(|notice| Harvest {
            notices: vec![*notice],
            ..Harvest::default()
        });
        // Part of a packet, or one that waits for its metadata, is no silence.
        if !harvest.runs.is_empty()
            || !harvest.notices.is_empty()
            || bytes.is_empty() && !stream.file.is_stuck
        {
            intake.add(&mut followed.number, (stream.gate, false), harvest)?;
        }
        if (has_ended || has_failed)
            && let Some(stream) = self.streams.remove(&number)
        {
            intake.order.close(stream.gate);
            if is_replaced {
                self.begin(stream.id, stream.path, stream.metadata, intake);
            }
        }
        Ok(!bytes.is_empty() || has_ended)
    }
}

enum Piece {
    Bytes(Vec<u8>),
    /// The file is not where it was.
    Moved,
    /// It has been written anew from its start.
    Replaced,
}

impl Stream {
    /// With its size.
    fn open(&self) -> Option<(File, u64)> {
        let file = File::open(&self.path).ok()?;
        let found = file.metadata().ok()?;
        (FileId::of(&self.path, &found) == self.id).then_some((file, found.len()))
    }

    fn next_piece(&mut self) -> Piece {
        let Some((file, size)) = self.open() else {
            return Piece::Moved;
        };
        let read = |offset, count| {
            let mut bytes = vec![0; count];
            let count = read_at(&file, offset, &mut bytes).unwrap_or(0);
            bytes.truncate(count);
            bytes
        };
        if size < self.read || read(0, self.head.len()) != self.head {
            return Piece::Replaced;
        }
        let count = if self.file.is_stuck {
            0
        } else {
            (size - self.read).min(PIECE_BYTES)
        };
        let bytes = read(self.read, count as usize);
        self.head
            .extend(bytes.iter().take(HEAD_BYTES - self.head.len()));
        self.read += bytes.len() as u64;
        Piece::Bytes(bytes)
    }
}

impl Feed for Growing {
    fn poll(&mut self, intake: &mut Intake) -> Result<bool, Failure> {
        if Instant::now() >= self.next_scan {
            self.scan(intake);
        }
        let mut has_more = false;
        for (number, is_last) in self.turns(intake) {
            if intake.order.wants(self.streams[&number].gate) {
                has_more |= self.read(number, is_last, intake)?;
            }
        }
        if !has_more {
            std::thread::sleep(PAUSE);
        }
        Ok(self.root.exists())
    }

    fn finish(&mut self, intake: &mut Intake, _: bool) -> Result<(), Failure> {
        let troubles = self
            .metadata_files
            .values_mut()
            .filter_map(|it| it.trouble.take());
        intake.notices.extend(troubles.flat_map(|it| it.0));
        for stream in self.streams.values_mut() {
            if let Some(trace) = self
                .metadata_files
                .get(&stream.metadata)
                .and_then(|it| it.trace)
            {
                let followed = &mut self.traces[trace];
                let harvest =
                    stream
                        .file
                        .feed(&mut followed.trace, &[], Urgency::Overdue, false)?;
                intake.add(&mut followed.number, (stream.gate, false), harvest)?;
            }
        }
        Ok(())
    }
}
