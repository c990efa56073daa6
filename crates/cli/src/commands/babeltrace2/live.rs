//! `sillage babeltrace2 -i lttng-live`.

use std::fs::File;
use std::io::{self, Write};

use sillage_live::Address;
use sillage_live::relay::{Client, Connection, Session, Url};
use sillage_model::{Batch, Severity};
use sillage_open::Options;
use sillage_render::escape::for_terminal;

use super::args::{Arguments, OutputFormat};
use super::{reset_colors, trim, write_text};
use crate::following::{Following, LiveArgs, Steered};
use crate::lines::Flushing;
use crate::report::{self, Failure, Status};
use crate::{Outcome, cleanup};

pub fn run(arguments: &Arguments, options: Options) -> Outcome {
    let usage = |message: &str| Err(Failure::Usage(message.into()));
    let url: Url = match &arguments.paths[..] {
        _ if arguments.output_format == OutputFormat::CtfMetadata => {
            return usage("-o ctf-metadata is for a stored trace");
        }
        _ if arguments.stream_intersection => {
            return usage("--stream-intersection is for stored traces");
        }
        [url] => url.to_string_lossy().parse().map_err(Failure::Usage)?,
        _ => return usage("-i lttng-live takes one URL"),
    };
    if url.session.is_none() {
        return list(&url);
    }
    arguments.style().map_err(Failure::Usage)?;
    let settings = LiveArgs::default().settings(options, None, None);
    let mut following = match Following::with(Address::Relay(url), settings, Default::default()) {
        // The peer ends with no output and no failure.
        Err(mut notices) if notices.iter().all(|it| it.code == Client::NO_SESSION) => {
            notices
                .iter_mut()
                .for_each(|it| it.severity = Severity::Warning);
            return Ok(report::show_briefly(&notices));
        }
        opened => opened.map_err(Failure::Unreadable)?,
    };
    let mut out = Flushing(in_place(arguments)?);
    cleanup::stop_on_signal();
    let (mut status, mut previous, mut range, mut is_over) = (Status::Done, None, None, false);
    while !is_over && let Some(system) = following.next_system(|_| {})? {
        let recording = &system.recording;
        let range = match &mut range {
            Some(range) => range,
            range => range.insert(
                trim::ranges(arguments, recording)
                    .map_err(Failure::Usage)?
                    .swap_remove(0),
            ),
        };
        let ranges = vec![range.clone(); recording.traces.len()];
        let steer = |batch: &mut Batch| {
            let was_over = is_over;
            is_over |= batch.rows.last().is_some_and(|row| row.time > *range.end());
            trim::trim(batch, recording, &ranges, &mut previous);
            !was_over
        };
        status = status.max(write_text(
            arguments,
            arguments.style().map_err(Failure::Usage)?,
            (recording, &ranges),
            &mut Steered(&mut following, steer),
            &mut out,
        )?);
    }
    reset_colors()?;
    Ok(status.max(following.conclude()))
}

/// The file is read while it grows, and what it has cannot be received again.
fn in_place(arguments: &Arguments) -> io::Result<Box<dyn Write + Send>> {
    let Some(path) = arguments.file() else {
        return Ok(Box::new(io::stdout()));
    };
    let file = File::create(path)
        .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
    Ok(Box::new(file))
}

/// The relay has a session for each tracer, and those of one name are one line.
fn list(url: &Url) -> Outcome {
    let sessions = Connection::open(
        url,
        LiveArgs::default().connect_timeout(),
        cleanup::stop_flag(),
    )
    .and_then(|mut it| it.sessions());
    let mut merged = Vec::<Session>::new();
    for session in sessions.map_err(|it| Failure::Unreadable(vec![*it]))? {
        match merged
            .iter_mut()
            .find(|it| (&it.host, &it.name) == (&session.host, &session.name))
        {
            Some(own) => {
                (own.streams, own.viewers) = (
                    own.streams.saturating_add(session.streams),
                    own.viewers.max(session.viewers),
                )
            }
            None => merged.push(session),
        }
    }
    for Session {
        host,
        name,
        live_timer,
        viewers,
        streams,
        is_ctf2,
        ..
    } in merged
    {
        let (place, format) = (
            format!("{}/host/{host}/{name}", url.base),
            if is_ctf2 { "CTF 2" } else { "CTF 1.8" },
        );
        writeln!(
            io::stdout(),
            "{} (timer = {live_timer}, {streams} stream(s), {viewers} client(s) connected, {format})",
            for_terminal(&place)
        )?;
    }
    Ok(Status::Done)
}
