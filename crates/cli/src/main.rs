use std::process::ExitCode;

fn main() -> ExitCode {
    sillage_program::cleanup::on_signals();
    sillage_cli::run(std::env::args_os().collect()).into()
}
