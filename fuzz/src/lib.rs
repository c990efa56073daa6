//! Runs Sillage's own commands on a fuzzer's bytes, in the fuzzer's process.
//!
//! An input's first byte chooses the command. The rest is the target's files, with [`BETWEEN`]
//! between them.

mod archive;
mod cache;
mod link;
mod parsers;
pub mod seeds;
pub mod targets;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use tempfile::TempDir;

const BETWEEN: &[u8] = b"\n--8<--\n";

/// In the working folder: where commands unpack archives.
const UNPACKED: &str = "unpacked";

/// The working folder from its first use on.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().expect("a temporary folder");
    std::env::set_current_dir(&folder).expect("a folder to work in");
    fs::create_dir(UNPACKED).expect("room for a folder");
    tempfile::env::override_temp_dir(&folder.path().join(UNPACKED)).expect("no earlier choice");
    seeds::lay_out_companions();
    folder
});

pub struct Target {
    pub name: &'static str,
    files: &'static [&'static str],
    /// In these, `TRACE` stands for the field below, `TEXT` for the last file's content, and `PORT`
    /// for a port on the loopback interface that sends it.
    commands: &'static [&'static [&'static str]],
    trace: &'static str,
    /// Takes a command's words, and gives its exit status.
    program: fn(Vec<String>) -> u8,
    pub seeds: fn() -> Vec<Vec<Vec<u8>>>,
}

impl Target {
    pub fn run(&self, input: &[u8]) {
        if let Some((&choice, files)) = input.split_first() {
            self.status(choice, files);
        }
    }

    fn commands(&self) -> Vec<&'static str> {
        self.commands.concat()
    }

    /// Each seed under each command.
    pub fn corpus(&self) -> Vec<Vec<u8>> {
        LazyLock::force(&FOLDER);
        let under_all = |files: Vec<Vec<u8>>| {
            let choices = 0..self.commands().len() as u8;
            choices.map(move |choice| [&[choice][..], &files.join(BETWEEN)].concat())
        };
        (self.seeds)().into_iter().flat_map(under_all).collect()
    }

    /// The command that was chosen, and its exit status.
    pub fn status(&self, choice: u8, mut rest: &[u8]) -> (&'static str, u8) {
        let mut last = rest;
        for name in self.files {
            let end = memchr::memmem::find(rest, BETWEEN).unwrap_or(rest.len());
            (last, rest) = (&rest[..end], rest.get(end + BETWEEN.len()..).unwrap_or(&[]));
            let path = FOLDER.path().join(name);
            fs::create_dir_all(path.parent().expect("a folder")).expect("room for a folder");
            fs::write(path, last).expect("room for a file");
        }
        let commands = self.commands();
        let command = commands[usize::from(choice) % commands.len()];
        let link = command.contains("PORT").then(|| link::Link::sending(last));
        let fill = |word: &str| match &link {
            Some(link) if word.contains("PORT") => word.replace("PORT", &link.port().to_string()),
            _ if word.contains("TEXT") => word.replace("TEXT", &String::from_utf8_lossy(last)),
            _ => word.replace("TRACE", self.trace),
        };
        let mut words = Vec::from_iter(command.split(' ').map(fill));
        words.insert(1, "-j1".into());
        (command, (self.program)(words))
    }
}

/// `fs::copy` fails if libFuzzer's alarm interrupts it.
fn copy(from: &str, to: impl AsRef<Path>) {
    fs::write(to, fs::read(from).expect("a file to copy")).expect("room for a file");
}

fn sillage(words: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let words = words.into_iter().map(Into::into);
    sillage_cli::run(["sillage".into()].into_iter().chain(words).collect())
}
