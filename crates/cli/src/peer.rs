//! What the commands that stand in for another program share.

use std::ffi::OsString;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};

use crate::report::{Failure, Status};

/// `None` once the help or the version has been written. The peer's other flags are refused by name.
pub fn parse<A: Parser>(words: &[OsString]) -> Result<Option<A>, Failure> {
    let definition = A::command();
    match A::try_parse_from([OsString::from(definition.get_name())].iter().chain(words)) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(error) if !error.use_stderr() => Ok(error.print().map(|()| None)?),
        Err(error) if error.kind() == ErrorKind::UnknownArgument => {
            let flag = error
                .get(ContextKind::InvalidArg)
                .map(ToString::to_string)
                .unwrap_or_default();
            let supported: Vec<_> = definition
                .get_arguments()
                .filter_map(clap::Arg::get_long)
                .collect();
            Err(Failure::Usage(format!(
                "{flag} is not supported; these are: --{}",
                supported.join(", --")
            )))
        }
        Err(error) => {
            _ = error.print();
            Err(Failure::Unreadable(Vec::new()))
        }
    }
}

/// A closed pipe ends the program by its signal, as it does the peer.
pub fn report(failure: Failure) -> Status {
    #[cfg(unix)]
    if matches!(&failure, Failure::Write(error) if error.kind() == std::io::ErrorKind::BrokenPipe) {
        _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGPIPE);
    }
    failure.report()
}
