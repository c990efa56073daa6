//! `sillage init`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sillage_layout::starter::FILES;
use sillage_model::check_folder_path;
use sillage_render::escape::for_terminal;

use crate::Outcome;
use crate::destination::replace;
use crate::report::{Failure, Status};

/// Start a CTF tracer of your own: commented metadata, a small C writer, and an example.
#[derive(clap::Args)]
pub struct Init {
    /// The folder to write in, which is made if need be.
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Replace files of the same names.
    #[arg(long)]
    force: bool,
}

impl Init {
    pub fn run(self) -> Outcome {
        let paths = FILES.map(|(name, ..)| self.folder.join(name));
        let existing = paths.iter().filter(|path| path.symlink_metadata().is_ok());
        let existing: Vec<_> = existing.map(|path| path.display().to_string()).collect();
        if !self.force && !existing.is_empty() {
            return Err(Failure::Usage(format!(
                "nothing was written, as that would replace {}; give --force to do so",
                existing.join(", ")
            )));
        }
        for (path, (.., text)) in paths.iter().zip(FILES) {
            self.write(path, text).map_err(|cause| {
                Failure::Usage(format!("cannot write {}: {cause}", path.display()))
            })?;
        }
        let mut out = io::stdout().lock();
        let place = match self.folder == Path::new(".") {
            true => "this folder".into(),
            false => for_terminal(&self.folder.to_string_lossy()).into_owned(),
        };
        writeln!(out, "Written in {place}:")?;
        for (name, purpose, _) in FILES {
            writeln!(out, "  {name:<16}{purpose}")?;
        }
        writeln!(out, "\nThere, try:")?;
        writeln!(out, "  cc -o example example.c trace.c && ./example")?;
        writeln!(out, "  sillage view trace")?;
        Ok(Status::Done)
    }

    fn write(&self, path: &Path, text: &str) -> io::Result<()> {
        if let Some(folder) = path.parent() {
            check_folder_path(folder)?;
            fs::create_dir_all(folder)?;
        }
        replace(path, self.force, |out| out.write_all(text.as_bytes()))
    }
}
