//! `sillage demo`.

use clap::{Args, FromArgMatches};
use sillage_model::leftovers::TempFolder;

use super::view::{Serving, View};
use crate::Outcome;
use crate::report::Failure;

const NAME: &str = "lttng-kernel-workload.tar.xz";
const SAMPLE: &[u8] = include_bytes!("../../../../samples/lttng-kernel-workload.tar.xz");

/// Show the timeline of a bundled sample: four CPUs of Linux under a mixed load.
#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    serving: Serving,
}

impl Demo {
    pub fn run(self) -> Outcome {
        let parent = std::env::temp_dir();
        let no_room = |cause: std::io::Error| {
            Failure::Usage(format!(
                "cannot write the sample in {}: {cause}; TMPDIR names another folder",
                parent.display()
            ))
        };
        let folder = TempFolder::new_in(&parent).map_err(no_room)?;
        let path = folder.path().join(NAME);
        std::fs::write(&path, SAMPLE).map_err(no_room)?;
        let words = ["view".as_ref(), "--no-cache".as_ref(), path.as_os_str()];
        let matches = View::augment_args(clap::Command::new("view")).try_get_matches_from(words);
        let view = matches.and_then(|it| View::from_arg_matches(&it));
        let mut view = view.map_err(|error| Failure::Usage(error.to_string()))?;
        view.serving = self.serving;
        view.run()
    }
}
