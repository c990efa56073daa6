//! The traces, classes and streams that have appeared so far.
//!
//! Each keeps the number that it first got. A [`Recording`] wants a stream's classes side by side,
//! so it has other numbers for them, which an [`Outline`] knows.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use sillage_model::{Declarations, EventClass, Recording, Run, Stream, StreamReader, Trace};

#[derive(Default)]
pub struct Schema {
    traces: Vec<Known>,
    classes: Vec<EventClass>,
    lanes: Vec<Lane>,
    lane_numbers: HashMap<(usize, u64, u64), usize>,
    /// Whether anything here is newer than the last outline.
    pub has_changed: bool,
    /// The same of the classes' symbols.
    pub has_new_symbols: bool,
}

#[derive(Clone, Default)]
struct Known {
    trace: Trace,
    /// By the id of their streams' class.
    families: BTreeMap<u64, Vec<u32>>,
    by_name: HashMap<(u64, String), Vec<u32>>,
    /// For each class of the latest declarations.
    numbers: Vec<u32>,
}

/// A stream.
struct Lane {
    trace: usize,
    /// Its first run, without the events.
    heading: Run,
}

/// The schema at one moment.
#[derive(Default)]
pub struct Outline {
    traces: Vec<Trace>,
    classes: Vec<EventClass>,
    lanes: Vec<(usize, Run, Range<usize>)>,
    /// By a class's lasting number, its place in a recording.
    pub places: Arc<[u32]>,
    /// By lane, its turn among events of the same time, as in a stored trace.
    pub ranks: Vec<usize>,
}

impl Schema {
    pub fn add_trace(&mut self) -> usize {
        self.traces.push(Known::default());
        self.traces.len() - 1
    }

    /// Another trace with the same declarations.
    pub fn copy_trace(&mut self, trace: usize) -> usize {
        let (mut known, copy) = (self.traces[trace].clone(), self.traces.len());
        let mut numbers = HashMap::new();
        for number in known.families.values_mut().flatten() {
            self.classes.push(EventClass {
                trace: copy,
                ..self.classes[*number as usize].clone()
            });
            numbers.insert(
                std::mem::replace(number, self.classes.len() as u32 - 1),
                *number,
            );
        }
        let others = known
            .by_name
            .values_mut()
            .flatten()
            .chain(&mut known.numbers);
        others.for_each(|number| *number = numbers.get(number).copied().unwrap_or(0));
        self.traces.push(known);
        copy
    }

    /// A class that has changed is another one, since events of the old may still be held.
    pub fn declare(&mut self, trace: usize, declared: Declarations) {
        let known = &mut self.traces[trace];
        self.has_changed |= known.trace.env != declared.trace.env;
        self.has_new_symbols |= declared.trace.code.is_some();
        (known.trace, known.numbers) = (declared.trace, vec![0; declared.classes.len()]);
        for (family, range) in declared.families {
            for (place, class) in range.clone().zip(&declared.classes[range]) {
                let namesakes = known
                    .by_name
                    .entry((family, class.name.clone()))
                    .or_default();
                let is_it = |number: &u32| {
                    let own = &self.classes[*number as usize];
                    (&own.scopes, own.log_level, &own.emf_uri)
                        == (&class.scopes, class.log_level, &class.emf_uri)
                };
                let number = namesakes.iter().copied().find(is_it).unwrap_or_else(|| {
                    let number = self.classes.len() as u32;
                    self.classes.push(EventClass {
                        trace,
                        ..class.clone()
                    });
                    namesakes.push(number);
                    known.families.entry(family).or_default().push(number);
                    self.has_changed = true;
                    number
                });
                self.classes[number as usize]
                    .glosses
                    .clone_from(&class.glosses);
                known.numbers[place] = number;
            }
        }
    }

    pub fn known_lane(&self, trace: usize, run: &Run) -> Option<usize> {
        self.lane_numbers
            .get(&(trace, run.class_id, run.id))
            .copied()
    }

    pub fn lane_count(&self) -> usize {
        self.lanes.len()
    }

    /// Gives the run's events the lasting numbers of their classes, and returns its lane.
    pub fn adopt(&mut self, trace: usize, run: &mut Run) -> usize {
        let numbers = &self.traces[trace].numbers;
        let rows = run.chunks.iter_mut().flat_map(|chunk| &mut chunk.rows);
        rows.for_each(|row| row.class = numbers[row.class as usize]);
        let lane = *self
            .lane_numbers
            .entry((trace, run.class_id, run.id))
            .or_insert_with(|| {
                self.lanes.push(Lane {
                    trace,
                    heading: run.heading(),
                });
                self.has_changed = true;
                self.lanes.len() - 1
            });
        // A map may find a stream's times only in its later events.
        if self.lanes[lane].heading.clock.is_none() && run.clock.is_some() {
            (self.lanes[lane].heading, self.has_changed) = (run.heading(), true);
        }
        lane
    }

    pub fn outline(&mut self) -> Outline {
        (self.has_changed, self.has_new_symbols) = (false, false);
        let (mut places, mut classes, mut ranges) =
            (vec![0; self.classes.len()], Vec::new(), HashMap::new());
        for (trace, known) in self.traces.iter().enumerate() {
            for (&family, numbers) in &known.families {
                ranges.insert(
                    (trace, family),
                    classes.len()..classes.len() + numbers.len(),
                );
                for &number in numbers {
                    places[number as usize] = classes.len() as u32;
                    classes.push(self.classes[number as usize].clone());
                }
            }
        }
        let (mut order, mut ranks) = (
            Vec::from_iter(0..self.lanes.len()),
            vec![0; self.lanes.len()],
        );
        order.sort_by_key(|&lane| {
            let (Lane { trace, heading }, traces) = (&self.lanes[lane], &self.traces);
            (
                &traces[*trace].trace.name,
                &traces[*trace].trace.uid,
                heading.class_id,
                heading.id,
            )
        });
        order
            .into_iter()
            .enumerate()
            .for_each(|(rank, lane)| ranks[lane] = rank);
        let lane = |lane: &Lane| {
            let range = ranges.get(&(lane.trace, lane.heading.class_id));
            (
                lane.trace,
                lane.heading.heading(),
                range.cloned().unwrap_or(0..0),
            )
        };
        Outline {
            traces: self.traces.iter().map(|it| it.trace.clone()).collect(),
            lanes: self.lanes.iter().map(lane).collect(),
            classes,
            places: places.into(),
            ranks,
        }
    }
}

/// What a recording has of one lane.
pub struct Share {
    pub reader: Box<dyn StreamReader>,
    pub bytes: u64,
    /// Nothing is known of it outside these times.
    pub bounds: (i64, i64),
}

impl Outline {
    pub fn recording(&self, mut share: impl FnMut(usize) -> Share) -> Recording {
        let stream = |(lane, (trace, run, classes)): (usize, &(usize, Run, Range<usize>))| {
            let Share {
                reader,
                bytes,
                bounds,
            } = share(lane);
            let begin = run
                .begin
                .filter(|_| run.clock.is_some())
                .map(|begin| begin.max(bounds.0));
            Stream {
                trace: *trace,
                paths: vec![run.path.clone()],
                class_id: run.class_id,
                id: run.id,
                classes: classes.clone(),
                cpu: run.cpu,
                clock: run.clock.clone(),
                span: begin.map(|begin| (begin, bounds.1.max(begin))),
                bytes,
                packets: 0,
                reader,
            }
        };
        Recording {
            traces: self.traces.clone(),
            streams: self.lanes.iter().enumerate().map(stream).collect(),
            classes: self.classes.clone(),
            notices: Vec::new(),
        }
    }
}
