//! Opening what may hold events, an instruction trace, or both.

use std::path::PathBuf;
use std::sync::Arc;

use sillage_flow::Flow;
use sillage_model::Notice;
use sillage_open::{SideBand, Spools};
use sillage_system::System;

use super::flow::BareArgs;
use crate::args::Input;
use crate::report::Failure;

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
    let (mut system, spools) = input.open_for_states(paths)?;
    let (notices, mut more) = (&mut system.recording.notices, Vec::new());
    // Looking for one takes a pass over the file, which most recordings are spared.
    if !notices.iter().any(|it| it.code == Notice::HARDWARE_TRACE) {
        return Ok((system, None, spools));
    }
    let flow = spools.flow(&options, &mut more);
    match &flow {
        Ok(flow) => notices.retain(|it| it.code != Notice::HARDWARE_TRACE || it.path != flow.path),
        Err(failure) => more.extend(failure.as_deref().cloned()),
    }
    more.retain(|new| notices.iter().all(|it| it.to_string() != new.to_string()));
    notices.extend(more);
    Ok((system, flow.ok(), spools))
}
