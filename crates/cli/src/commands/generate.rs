//! `sillage completions` and `sillage manual`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use sillage_model::check_folder_path;

use super::{babeltrace2, perf_script};
use crate::Outcome;
use crate::destination::replace;
use crate::report::{Failure, Status};

/// Print a script that completes Sillage's commands and flags in a shell.
#[derive(Args)]
#[command(after_help = "Example:
  sillage completions bash > ~/.local/share/bash-completion/completions/sillage")]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Write a manual page for each command.
#[derive(Args)]
#[command(after_help = "Example:
  sillage manual -o ~/.local/share/man/man1")]
pub struct Manual {
    /// The folder for them, which is made if it is not there.
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

/// With the flags of the commands that read their own.
fn definition() -> Command {
    crate::Arguments::command()
        .mut_subcommand("babeltrace2", |_| {
            babeltrace2::Arguments::command().name("babeltrace2")
        })
        .mut_subcommand("perf-script", |_| {
            perf_script::Arguments::command().name("perf-script")
        })
}

impl Completions {
    pub fn run(self) -> Outcome {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition(), "sillage", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}

impl Manual {
    pub fn run(self) -> Outcome {
        let mut all = definition().disable_help_subcommand(true);
        all.build();
        let written = check_folder_path(&self.output)
            .and_then(|()| std::fs::create_dir_all(&self.output))
            .and_then(|()| write_pages(&all, &self.output));
        written.map_err(|cause| {
            Failure::Usage(format!(
                "cannot write in {}: {cause}",
                self.output.display()
            ))
        })?;
        Ok(Status::Done)
    }
}

/// Those of a command and of the commands below it.
fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    let page = Man::new(command.clone());
    replace(&folder.join(page.get_filename()), true, |out| {
        page.render(out)
    })?;
    let mut shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    shown.try_for_each(|it| write_pages(it, folder))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_are_as_promised() {
        sillage_promised::check("flags", sillage_promised::flags(super::definition()));
    }
}
