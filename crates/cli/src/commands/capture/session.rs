//! An LTTng live session, saved as its relay sends it.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sillage_convert::Destination;
use sillage_live::relay::{Client, Mirror, Url};
use sillage_model::words::{count, elapsed};

use super::{Capture, fail, suggest_info, tell};
use crate::commands::convert::ctf::failure;
use crate::progress::Tally;
use crate::report::{self, Failure, Status};
use crate::{Outcome, cleanup};

pub fn run(args: &Capture, url: &Url) -> Outcome {
    let (output, live) = (&args.output, &args.live);
    let destination = Destination::new(output, args.force).map_err(|it| failure(it, output))?;
    let client = Client::attach(
        url,
        live.from_start,
        live.connect_timeout(),
        cleanup::stop_flag(),
    );
    let mut client = client.map_err(|it| Failure::Unreadable(vec![*it]))?;
    let stop = cleanup::stop_on_signal();
    // The trace is written in its place, so that whatever ends the program leaves it readable.
    let mut mirror = Mirror::new(
        output,
        Box::new(|| {
            destination
                .fill(|_| Ok(()))
                .map_err(|it| failure(it, output).into_message())
        }),
    );
    tell(&format!("Capturing from {url}; Ctrl-C stops."));
    let (start, tally, mut heard) = (Instant::now(), Tally::start(), None);
    let is_past =
        |since: Instant, limit: Option<Duration>| limit.is_some_and(|it| since.elapsed() >= it);
    let ending = loop {
        let (before, polled) = (mirror.bytes, client.poll(&mut mirror));
        heard = heard
            .filter(|_| mirror.bytes == before)
            .or((mirror.bytes > before).then(Instant::now));
        tally.set(mirror.bytes);
        break Ok(match polled {
            Err(notice) if notice.code != Client::INTERRUPTED => break Err(notice),
            Ok(false) => "the session ended",
            _ if stop.load(Ordering::Relaxed) => "stopped on request",
            _ if is_past(start, live.duration) => "--duration was reached",
            _ if heard.is_some_and(|it| is_past(it, live.idle)) => "the session fell silent",
            _ if args.max_size.is_some_and(|most| mirror.bytes >= most) => "--max-size was reached",
            _ => continue,
        });
    };
    drop(tally);
    let (time, saved) = (elapsed(start.elapsed()), count(mirror.bytes, "byte"));
    let (status, why) = match ending {
        Ok(why) if mirror.bytes == 0 => {
            let message = format!("{url}: nothing was received in {time}: {why}");
            return Ok(fail(
                &message,
                Some(
                    "check that the session is started; --from-start also takes what the relay has stored",
                ),
            ));
        }
        Ok(why) => (Status::Done, format!(": {why}")),
        Err(notice) => {
            report::show(&notice);
            let is_ours = notice.code == Mirror::UNWRITABLE || mirror.bytes == 0;
            (
                if is_ours {
                    Status::Failed
                } else {
                    Status::Damaged
                },
                String::new(),
            )
        }
    };
    if mirror.bytes > 0 {
        tell(&format!(
            "Saved {saved} to {} in {time}{why}.",
            output.display()
        ));
        suggest_info(output);
    }
    Ok(status)
}
