//! Opening what may hold events, an instruction trace, or both.

use std::path::PathBuf;
use std::sync::Arc;

use sillage_flow::Flow;
use sillage_model::{Notice, Recording};
use sillage_open::{SideBand, Spools};
use sillage_system::System;

use super::flow::BareArgs;
use crate::args::Input;
use crate::report::Failure;

/// The code of the notice by which a perf.data says that it has one.
const HARDWARE_TRACE: &str = "hardware-trace";

/// The events, and the first instruction trace among the files.
pub fn with_flow(
    input: &Input,
    bare: &BareArgs,
    paths: &[PathBuf],
) -> Result<(System, Option<Arc<Flow>>, Spools), Failure> {
    let options = sillage_open::Options {
        bare: bare.settings(input.stamps.timestamp_freq),
        ..input.options(false, SideBand::None)
    };
    let has = |notices: &[Notice], code| notices.iter().any(|it| it.code == code);
    let (mut system, spools) = match (input.open_for_states(paths), paths) {
        // A bare stream of packets is opened anew, which standard input cannot be.
        (Err(Failure::Unreadable(notices)), [path])
            if has(&notices, "no-events") && path.as_os_str() != "-" =>
        {
            let bare = sillage_open::flow(path.clone(), &options).map_err(Failure::Unreadable)?;
            let recording = Recording {
                notices: bare.notices,
                ..Recording::default()
            };
            let system = System::with_map(recording, &input.platform.assumptions(), None);
            return Ok((
                system.map_err(Failure::Usage)?,
                Some(bare.flow),
                bare.spools,
            ));
        }
        (opened, _) => opened?,
    };
    let (notices, mut more) = (&mut system.recording.notices, Vec::new());
    // Looking for one takes a pass over the file, which most recordings are spared.
    if !has(notices, HARDWARE_TRACE) {
        return Ok((system, None, spools));
    }
    let flow = spools.flow(&options, &mut more);
    match &flow {
        Ok(flow) => notices.retain(|it| it.code != HARDWARE_TRACE || it.path != flow.path),
        Err(failure) => more.extend(failure.as_deref().cloned()),
    }
    more.retain(|new| notices.iter().all(|it| it.to_string() != new.to_string()));
    notices.extend(more);
    Ok((system, flow.ok(), spools))
}
