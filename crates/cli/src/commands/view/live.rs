//! `sillage view` of a live source.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use sillage_live::{Address, Retention, Spool};
use sillage_model::pipeline::Batches;
use sillage_model::{Batch, NANOS_PER_SECOND, Severity};
use sillage_open::SideBand;
use sillage_render::{TimeStyle, Times};
use sillage_server::{Keeper, LiveView, Subject};
use sillage_system::System;
use sillage_timeline::{Growing, Recent};

use super::View;
use crate::Outcome;
use crate::commands::convert::ctf::Saving;
use crate::following::{DEFAULT_SPOOL_BYTES, Following, Meanings};
use crate::report::{self, Failure};

/// What is shown while the present is followed.
const SPAN: i64 = 10 * NANOS_PER_SECOND;
/// The least time from one frame to the next.
const FRAME: Duration = Duration::from_millis(60);

struct Kept {
    spool: Spool,
    meanings: Arc<Meanings>,
    jobs: usize,
}

impl Keeper for Kept {
    fn system(&self) -> Result<System, String> {
        self.meanings.system(self.spool.recording())
    }

    fn save(&self) -> Result<String, String> {
        let stem = jiff::Zoned::now()
            .strftime("sillage-live-%Y%m%d-%H%M%S")
            .to_string();
        let names = [stem.clone()]
            .into_iter()
            .chain((2..).map(|it| format!("{stem}-{it}")));
        let path = names
            .map(PathBuf::from)
            .find(|it| it.symlink_metadata().is_err())
            .unwrap_or_default();
        let (path, system) = (
            std::path::absolute(&path).unwrap_or(path),
            Arc::new(self.system()?),
        );
        if system.recording.streams.is_empty() {
            return Err("no event has come yet".into());
        }
        let times = Times::new(&system.recording, TimeStyle::Wall(jiff::tz::TimeZone::UTC));
        let saved =
            Saving::of_live(&path, false, self.jobs).and_then(|it| it.write(&system, &times));
        saved
            .map(|_| path.display().to_string())
            .map_err(Failure::into_message)
    }
}

pub fn run(view: &View, address: Address) -> Outcome {
    let (listener, jobs) = (super::listen(view.serving.port)?, view.input.jobs.count());
    let (title, cap) = (
        address.to_string(),
        view.max_size.unwrap_or(DEFAULT_SPOOL_BYTES),
    );
    let retention = Some(Retention {
        bytes: cap,
        time: None,
        replayed: None,
    });
    let mut following = Following::open(
        address,
        &view.live,
        &view.input,
        SideBand::Switches,
        retention,
    )?;
    let kept = Kept {
        spool: following.spool().clone(),
        meanings: Arc::clone(&following.meanings),
        jobs,
    };
    let shown = Arc::new(LiveView::new(title, jobs, Box::new(kept)));
    tell(&shown, &following, cap, None);
    view.serve(listener, Subject::Live(Arc::clone(&shown)), move || {
        let failure = follow(&mut following, &shown, cap).err().map(Failure::into_message);
        failure.iter().for_each(|it| report::say(Severity::Error, it));
        following.conclude();
        tell(&shown, &following, cap, failure.or(following.ending()));
        report::say(Severity::Note, "nothing more will come; the page still shows and saves what did. Ctrl-C ends the server");
    })
}

fn tell(shown: &LiveView, following: &Following, cap: u64, ending: Option<String>) {
    let (figures, spool) = (following.live.figures, following.spool());
    shown.tell(json!({
        "events": figures.events,
        "rate": if ending.is_some() { 0 } else { figures.rate },
        "delay_ns": figures.delay.as_nanos() as u64,
        "hold_ns": following.live.hold().as_nanos() as u64,
        "late_events": figures.late_events,
        "lost_events": figures.lost_events,
        "lost_packets": figures.lost_packets,
        "other_gaps": figures.other_gaps,
        "kept_bytes": spool.bytes(),
        "most_bytes": cap,
        "was_full": spool.was_full(),
        "trouble": following.trouble,
        "ending": ending,
    }));
}

fn follow(following: &mut Following, shown: &LiveView, cap: u64) -> Result<(), Failure> {
    let (mut batch, mut next_frame) = (Batch::default(), Instant::now());
    while let Some(system) = following.next_system(|it| tell(shown, it, cap, None))? {
        let (system, mut recent) = (Arc::new(system), Recent::new(SPAN));
        let (mut timeline, mut is_new, mut has_more) =
            (Growing::new(&system, &mut recent), false, true);
        while has_more {
            has_more = following.fill(&mut batch);
            timeline.add(&batch);
            is_new |= !batch.rows.is_empty() || !batch.gaps.is_empty();
            let (began, is_last) = (Instant::now(), !has_more && following.live.ending.is_some());
            // A replay would seem to take the page back in time.
            if (began < next_frame || following.live.is_replaying()) && !is_last {
                continue;
            }
            if std::mem::take(&mut is_new) {
                let now = timeline.now();
                let since = timeline.sink().since(now);
                let whole = timeline.so_far(since);
                shown
                    .show(&system, |writer| timeline.sink().replay(whole, writer))
                    .map_err(Failure::Usage)?;
                // Most of the time must be left to the source.
                next_frame = began + FRAME.max(3 * began.elapsed());
            }
            tell(shown, following, cap, None);
        }
    }
    Ok(())
}
