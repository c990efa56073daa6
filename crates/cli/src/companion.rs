//! `sillage-sql`, which is a program of its own because it is slow to compile.

use std::env;
use std::io::ErrorKind;
use std::process::Command;

use crate::Outcome;
use crate::report::Failure;

const NAME: &str = "sillage-sql";

/// Gives it this program's arguments, and its place. It is looked for beside this one, then on the path.
pub fn run() -> Outcome {
    let file = format!("{NAME}{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().ok().map(|own| own.with_file_name(&file));
    let mut command = Command::new(beside.filter(|it| it.is_file()).unwrap_or(file.into()));
    command.args(env::args_os().skip(1));
    #[cfg(unix)]
    let cause = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let cause = match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(2)),
        Err(cause) => cause,
    };
    Err(Failure::Usage(match cause.kind() {
        ErrorKind::NotFound => format!(
            "SQL and Parquet need the program {NAME}; in Sillage's source, add it with: cargo install --locked --path crates/sql"
        ),
        _ => format!("cannot run {}: {cause}", command.get_program().display()),
    }))
}
