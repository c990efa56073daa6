//! A trace that is still being recorded, as a series of numbered *frames*.
//!
//! Each frame is a [`Viewer`] that never changes. While the page follows the present, frames come
//! many times a second, and have only the states of the last moments. To look around, the page asks
//! to hold, and gets a frame of all that has been kept.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sillage_index::{Key, Options, Writer};
use sillage_model::lock;
use sillage_system::System;
use sillage_timeline::Timeline;

use crate::Viewer;
use crate::error::{Error, Result};

/// Enough for a page that is still loading one while the next are made.
const MOVING_FRAMES: usize = 16;
/// Each keeps its events on disk.
const HELD_FRAMES: usize = 2;

/// Has what was received. Its errors are for the user.
pub trait Keeper: Send + Sync {
    fn system(&self) -> std::result::Result<System, String>;

    /// Returns where it went.
    fn save(&self) -> std::result::Result<String, String>;
}

type Frames = Mutex<VecDeque<(u64, Arc<Viewer>)>>;

pub struct LiveView {
    title: String,
    jobs: usize,
    keeper: Box<dyn Keeper>,
    moving: Frames,
    held: Frames,
    count: AtomicU64,
    figures: Mutex<Value>,
}

impl LiveView {
    pub fn new(title: String, jobs: usize, keeper: Box<dyn Keeper>) -> Self {
        Self {
            title,
            jobs,
            keeper,
            moving: Frames::default(),
            held: Frames::default(),
            count: AtomicU64::new(0),
            figures: Mutex::new(json!({})),
        }
    }

    fn add(&self, frames: &Frames, most: usize, viewer: Viewer) -> u64 {
        let (mut frames, number) = (lock(frames), self.count.fetch_add(1, Ordering::Relaxed) + 1);
        frames.truncate(most - 1);
        frames.push_front((number, Arc::new(viewer)));
        number
    }

    /// Adds a frame of the present, whose states `feed` tells.
    pub fn show(
        &self,
        system: &Arc<System>,
        feed: impl FnOnce(&mut Writer) -> Timeline,
    ) -> std::result::Result<(), String> {
        let viewer = Viewer::of_feed(Arc::clone(system), self.title.clone(), feed)
            .map_err(|it| it.into_parts().1)?;
        self.add(&self.moving, MOVING_FRAMES, viewer);
        Ok(())
    }

    /// `figures` is an object, which the page is given with the number of the latest frame.
    pub fn tell(&self, figures: Value) {
        *lock(&self.figures) = figures;
    }

    pub(crate) fn status(&self) -> Value {
        let (mut live, frame) = (
            lock(&self.figures).clone(),
            lock(&self.moving).front().map(|it| it.0),
        );
        live["frame"] = frame.into();
        let phase = if frame.is_some() { "ready" } else { "indexing" };
        json!({ "phase": phase, "done": 0, "total": 0, "error": null, "title": self.title, "live": live })
    }

    /// The latest, if no number is given.
    pub(crate) fn frame(&self, number: Option<u64>) -> Result<Arc<Viewer>> {
        let find = |frames: &Frames| {
            Some(
                lock(frames)
                    .iter()
                    .find(|it| number.is_none_or(|own| own == it.0))?
                    .1
                    .clone(),
            )
        };
        find(&self.moving)
            .or_else(|| find(&self.held))
            .ok_or_else(|| {
                Error::Unavailable(match number {
                    Some(_) => {
                        "this view is no longer kept; follow the present, and hold again".into()
                    }
                    None => "no event has come yet".into(),
                })
            })
    }

    pub(crate) fn hold(&self) -> Result<Value> {
        let system = self.keeper.system().map_err(Error::Unavailable)?;
        let viewer = Viewer::new(
            system,
            None,
            self.title.clone(),
            Key::uncached(),
            Options::uncached(self.jobs),
        );
        viewer.index(|_| {}).map_err(Error::Unavailable)?;
        Ok(json!({ "frame": self.add(&self.held, HELD_FRAMES, viewer) }))
    }

    pub(crate) fn save(&self) -> Result<Value> {
        Ok(json!({ "path": self.keeper.save().map_err(Error::Unavailable)? }))
    }
}
