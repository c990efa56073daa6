//! The binary and the trace that are measured, and the proof that the work is done rightly.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::Result;
use crate::lengthen::lengthen;

pub const TRACE: &str = "lttng-kernel-large";

pub struct Subject {
    sillage: PathBuf,
    pub set: PathBuf,
    pub trace: PathBuf,
    near_end: String,
}

impl Subject {
    pub fn new(sillage: Option<PathBuf>, sets: &Path) -> Result<Self> {
        let set = sets.join("linux");
        let trace = set.join(TRACE);
        if !trace.is_dir() {
            return Err(format!("{}: no such folder", trace.display()).into());
        }
        let sillage = sillage.map_or_else(build, Ok)?;
        let mut subject = Self {
            sillage,
            set,
            trace,
            near_end: String::new(),
        };
        let [begin, end] = subject.info(&subject.trace, ["begin_ns", "end_ns"])?;
        let time = end - (end - begin) / 100;
        subject.near_end = format!("{}.{:09}", time / 1_000_000_000, time % 1_000_000_000);
        Ok(subject)
    }

    /// `line` is written as in [`rows`](crate::rows).
    pub fn command(&self, line: &str, trace: &Path) -> Command {
        self.command_with(line, &[("TRACE", trace)])
    }

    /// Each of `paths` takes the place of a word.
    pub fn command_with(&self, line: &str, paths: &[(&str, &Path)]) -> Command {
        let mut words = line.split(' ').map(|word| match word {
            "sillage" => OsString::from(&self.sillage),
            "NEAR_END" => (&self.near_end).into(),
            _ => (paths.iter().find(|it| it.0 == word)).map_or(word.into(), |it| it.1.into()),
        });
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).env("TZ", "UTC").env("LC_ALL", "C");
        command
    }

    pub fn info<const N: usize>(&self, trace: &Path, keys: [&str; N]) -> Result<[u64; N]> {
        self.figures("info", trace, keys)
    }

    /// From the JSON that `subcommand` gives.
    pub fn figures<const N: usize>(
        &self,
        subcommand: &str,
        trace: &Path,
        keys: [&str; N],
    ) -> Result<[u64; N]> {
        let line = format!("sillage {subcommand} --format json TRACE");
        let answer: Value = serde_json::from_str(&output(&mut self.command(&line, trace))?)?;
        let mut values = [0; N];
        for (value, key) in values.iter_mut().zip(keys) {
            *value = answer[key]
                .as_u64()
                .ok_or(format!("`sillage {subcommand}` gave no {key}"))?;
        }
        Ok(values)
    }

    /// Against the set's hash, since babeltrace2 2.0.4 misprints empty strings.
    pub fn verify_text(&self) -> Result<()> {
        let path = self.set.join("expected.tsv");
        let table =
            fs::read_to_string(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        let expected = table
            .lines()
            .find(|row| row.split('\t').nth(1) == Some(TRACE))
            .and_then(|row| row.split('\t').nth(3))
            .ok_or(format!("{}: no row for {TRACE}", path.display()))?;
        let line = "sillage babeltrace2 --clock-gmt --color=never TRACE";
        let mut child = self
            .command(line, &self.trace)
            .stdout(Stdio::piped())
            .spawn()?;
        let mut hasher = Sha256::new();
        io::copy(&mut child.stdout.take().ok_or("no pipe")?, &mut hasher)?;
        let (status, hash) = (child.wait()?, format!("{:x}", hasher.finalize()));
        if !status.success() || hash != expected {
            return Err(format!(
                "the text is wrong ({status}): its SHA-256 is {hash}, not {expected}"
            )
            .into());
        }
        Ok(())
    }

    /// A temporary folder with a trace that is sound and has `times` the events.
    pub fn longer(&self, times: u64) -> Result<TempDir> {
        let folder = tempfile::tempdir()?;
        lengthen(
            &self.trace.join("kernel"),
            &folder.path().join("kernel"),
            times,
        )?;
        self.verify_longer(&self.trace, folder.path(), times)?;
        Ok(folder)
    }

    pub fn verify_longer(&self, trace: &Path, longer: &Path, times: u64) -> Result<()> {
        output(&mut self.command("sillage check TRACE", longer))?;
        let [events] = self.info(trace, ["events"])?;
        match self.info(longer, ["events", "lost_events", "lost_packets"])? {
            [found, 0, 0] if found == events * times => Ok(()),
            [found, ..] => Err(format!(
                "the longer trace has losses, or {found} events instead of {times} times {events}"
            )
            .into()),
        }
    }
}

/// The plain release build.
fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args([
        "build",
        "--release",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let path = message["executable"].as_str()?;
        (message["target"]["name"] == "sillage").then(|| PathBuf::from(path))
    };
    let messages = output(cargo.stderr(Stdio::inherit()))?;
    Ok(messages
        .lines()
        .find_map(executable)
        .ok_or("cargo built no `sillage`")?)
}

/// The standard output of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|cause| format!("cannot run {}: {cause}", command.get_program().display()))?;
    if !output.status.success() {
        return Err(format!(
            "{command:?}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
