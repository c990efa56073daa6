//! Calls the parsers whose commands would connect, never end, or read their input only once.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

use sillage_index::Key;
use sillage_live::Address;
use sillage_server::Viewer;
use sillage_symbols::{MachineBuilder, Mapping, Sources};
use sillage_system::{Assumptions, System};

use crate::{seeds, sillage};

/// The first stream of the trace of several, and the whole input of every other parser.
pub const FILE: &str = "several/first";

pub const TOKEN: &str = "0123abcd";

/// Of a kernel's events and an instruction trace, so that every route has something to read.
static VIEWER: LazyLock<Viewer> = LazyLock::new(|| {
    fs::write("viewed.data", &seeds::perf_files()[0]).expect("room for a file");
    let options = sillage_open::Options {
        jobs: 1,
        ..Default::default()
    };
    let paths = ["kernel", "viewed.data"].map(PathBuf::from);
    let (recording, spools) = sillage_open::open(&paths, &options).expect("two traces");
    let flow = spools.flow(&options, &mut Vec::new()).expect("a flow");
    let viewer = Viewer::new(
        System::new(recording, &Assumptions::default()).expect("a system"),
        Some(flow),
        String::new(),
        Key::uncached(),
        sillage_index::Options::uncached(1),
    );
    viewer.index(|_| {}).expect("an index");
    viewer
});

/// Gives 0 for an input that is accepted.
pub fn run(mut words: Vec<String>) -> u8 {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        seeds::several_streams();
        crate::copy("scripted/metadata", "several/metadata");
        // A process keeps its first entries. With none kept, no input changes what a later one does.
        sillage_catalog::add_entries(Path::new("scripted"));
    });
    let bytes = fs::read(FILE).expect("the input");
    let text = String::from_utf8_lossy(&bytes);
    if let Some(flag) = words.last_mut().filter(|word| word.ends_with(['=', '@'])) {
        flag.push_str(&text);
        return u8::from(!sillage_cli::accepts(&words));
    }
    let is_accepted = match words[0].as_str() {
        "address" => Address::parse(Path::new(&*text))
            .map(|address| address.to_string())
            .is_ok(),
        "entries" => {
            write("entries/own.toml", &bytes);
            sillage_catalog::add_entries(Path::new("entries")).is_empty()
        }
        "tracefs" => {
            write("tracefs/events/system/event/format", &bytes);
            !sillage_tracefs::read_folder(Path::new("tracefs"), &mut Vec::new()).is_empty()
        }
        "jit-map" => names_generated_code(&bytes),
        "request" => is_answered(&bytes),
        _ => return sillage(words),
    };
    u8::from(!is_accepted)
}

fn write(path: &str, bytes: &[u8]) {
    fs::create_dir_all(Path::new(path).parent().expect("a folder")).expect("room for a folder");
    fs::write(path, bytes).expect("room for a file");
}

fn names_generated_code(map: &[u8]) -> bool {
    write("root/tmp/perf-1.map", map);
    let mut builder = MachineBuilder::new(Sources {
        symfs: Some("root".into()),
        ..Sources::default()
    });
    let mapping = Mapping {
        start: 0x1000,
        len: 0x2000,
        file_offset: 0x1000,
        path: "//anon".into(),
        build_id: None,
    };
    builder.map(1, 0, mapping);
    let machine = builder.finish();
    let addresses = [0x1000, 0x1010, 0x2007, 0x2fff];
    let named = addresses.map(|address| machine.locate(1, 0, address, false).symbol.is_some());
    named.contains(&true)
}

/// The first line is the request's target, and each other the value of a Host header.
fn is_answered(request: &[u8]) -> bool {
    let lines = Vec::from_iter(request.split(|&byte| byte == b'\n'));
    let (target, hosts) = (lines[0], &lines[1..]);
    let status = VIEWER.status_of_request(TOKEN, hosts, target);
    if status == 200 {
        assert!(String::from_utf8_lossy(target).contains(&format!("/{TOKEN}/")));
        assert_eq!(hosts.len(), 1);
        let host = String::from_utf8_lossy(hosts[0]).to_ascii_lowercase();
        let port = ["127.0.0.1", "localhost", "[::1]"]
            .iter()
            .find_map(|name| host.strip_prefix(*name))
            .expect("a name of the loopback interface");
        let colon = port.trim_end_matches(|c: char| c.is_ascii_digit());
        assert!(port.is_empty() || colon == ":", "{host}");
    }
    status == 200
}

#[cfg(test)]
mod tests {
    use crate::targets::PARSERS;

    #[test]
    fn each_parser_accepts_a_seed_and_refuses_nonsense() {
        let corpus = PARSERS.corpus();
        for (choice, command) in (0u8..).zip(PARSERS.commands()) {
            // `check` stands for the whole commands, whose output is long.
            if command.contains("TRACE") && !command.starts_with("check") {
                continue;
            }
            let mut seeds = corpus.iter().filter(|input| input[0] == choice);
            let is_accepted = |files: &[u8]| PARSERS.status(choice, files).1 == 0;
            assert!(seeds.any(|input| is_accepted(&input[1..])), "{command}");
            assert!(!is_accepted(b"?://("), "{command}");
        }
    }
}
