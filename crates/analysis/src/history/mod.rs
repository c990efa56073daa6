//! What every thread and CPU did, kept so that any moment can be looked up.

mod log;
mod packets;
mod recorder;
mod rules;
mod stretch;
mod wakers;

use std::io;
use std::ops::Range;

use foldhash::HashMap;
use sillage_timeline::{Loss, TrackId, TrackKind};

use crate::watch::Follower;
use crate::{Cast, Pass};
use log::Log;
pub(crate) use log::Near;
use recorder::Recorder;
pub(crate) use stretch::{Doing, InCall, Priority, Stretch, Waker};

pub struct History {
    pub cast: Cast,
    pub(crate) stretches: Stretches,
}

pub(crate) struct Stretches {
    log: Log,
    parents: HashMap<TrackId, TrackId>,
    /// By machine and number.
    cpus: HashMap<(usize, i64), TrackId>,
    /// For each machine: its losses' beginnings, in order, each with the latest end so far.
    losses: Vec<Vec<(i64, i64)>>,
}

impl History {
    /// Fails if its temporary file does.
    pub fn record(pass: &mut Pass<'_>) -> io::Result<Self> {
        let mut history = Self::record_with(pass, &mut [])?;
        history.cast.warn_of_futexes();
        Ok(history)
    }

    pub(crate) fn record_with(
        pass: &mut Pass<'_>,
        others: &mut [&mut dyn Follower],
    ) -> io::Result<Self> {
        let mut recorder = Recorder::new(pass.system);
        let mut followers =
            Vec::from_iter(others.iter_mut().map(|it| &mut **it as &mut dyn Follower));
        followers.push(&mut recorder);
        let cast = pass.run(&mut followers);
        let Recorder {
            mut log, parents, ..
        } = recorder;
        log.finish()?;
        let cpus = (0..)
            .zip(&cast.timeline.tracks)
            .filter(|(_, track)| track.kind == TrackKind::Cpu);
        let mut losses = vec![Vec::<(i64, i64)>::new(); cast.timeline.machines.len()];
        for &Loss {
            machine,
            begin,
            end,
            ..
        } in &cast.timeline.losses
        {
            if let Some(own) = losses.get_mut(machine).filter(|_| begin < end) {
                own.push((begin, own.last().map_or(end, |last| last.1.max(end))));
            }
        }
        let cpus = cpus
            .map(|(id, track)| ((track.machine, track.number), id))
            .collect();
        Ok(Self {
            stretches: Stretches {
                log,
                parents,
                cpus,
                losses,
            },
            cast,
        })
    }
}

impl Stretches {
    /// The stretch that holds `time`. Outside the track's life, one is made up that says so.
    pub fn at(&mut self, track: TrackId, time: i64, near: &mut Near) -> io::Result<Stretch> {
        Ok(
            match (self.log.after(track, time, near)?, self.parents.get(&track)) {
                (Some(stretch), _) if stretch.begin <= time => stretch,
                (Some(first), Some(&parent)) => {
                    Stretch::new(i64::MIN, first.begin, Doing::Unborn(parent, first.begin))
                }
                (Some(first), None) => Stretch::new(i64::MIN, first.begin, Doing::Unknown),
                (None, _) => Stretch::new(time, i64::MAX, Doing::Unknown),
            },
        )
    }

    /// Those that overlap `range`, whole.
    pub fn each(
        &mut self,
        track: TrackId,
        range: Range<i64>,
        mut visit: impl FnMut(&Stretch),
    ) -> io::Result<()> {
        let (mut time, mut near) = (range.start, Near::default());
        while time < range.end {
            let stretch = self.at(track, time, &mut near)?;
            visit(&stretch);
            time = stretch.end;
        }
        Ok(())
    }

    pub fn cpu(&self, machine: usize, number: u16) -> Option<TrackId> {
        self.cpus.get(&(machine, number.into())).copied()
    }

    pub fn has_loss(&self, machine: usize, range: &Range<i64>) -> bool {
        let losses = self.losses.get(machine).map_or(&[][..], Vec::as_slice);
        let begun = &losses[..losses.partition_point(|loss| loss.0 < range.end)];
        begun.last().is_some_and(|last| last.1 > range.start)
    }
}
