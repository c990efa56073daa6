use std::process::ExitCode;

fn main() -> ExitCode {
    sillage_program::start();
    sillage_cli::run(std::env::args_os().collect()).into()
}
