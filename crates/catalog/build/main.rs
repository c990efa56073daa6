//! Compiles `data/` into static tables, so that nothing is parsed at start-up.
//!
//! The output is `tables.rs`, which `src/tables.rs` includes, and `text.txt`, which holds every string.

#[allow(dead_code)]
#[path = "../src/platform/abi.rs"]
mod abi;
mod decoders;
mod entries;
mod families;
mod output;
#[path = "../src/row.rs"]
mod row;
mod source;
#[allow(dead_code)]
#[path = "../src/platform/version.rs"]
mod version;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

type Result<T> = std::result::Result<T, String>;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=data");
    match compile() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn compile() -> Result<()> {
    let mut output = output::Output::default();
    let mut decoders = decoders::Decoders::load()?;
    entries::compile(&mut decoders, &mut output)?;
    decoders.write(&mut output)?;

    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let (code, text) = output.finish();
    fs::write(folder.join("tables.rs"), code).map_err(|error| error.to_string())?;
    fs::write(folder.join("text.txt"), text).map_err(|error| error.to_string())
}
