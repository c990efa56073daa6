//! A full disk, a missing temporary folder, a kill, a file that shrinks, few descriptors, and text
//! as Windows saves it. The viewer's cache is in `view/cache.rs`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::pitfalls::ctf2_with_field;
use crate::support::{FLOW_SAMPLE, PROGRAM, Ran, Trace, events, run, run_with_input, tsdl};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");

/// A limit on a file's size fails a write as a full disk does, and stops the superuser too.
const FULL_DISK: &str = "ulimit -f 1";

/// A folder to run in, with `tmp` for temporary files and `out` for outputs.
struct Place(TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        for name in ["tmp", "out"] {
            fs::create_dir(place.join(name)).unwrap();
        }
        place
    }

    fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn entries(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.join(folder)).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// `shell` comes before the program, which takes the shell's place.
    fn start(&self, shell: &str, arguments: &[&str]) -> Child {
        Command::new("sh")
            .args(["-c", &format!("{shell} && exec \"$@\""), "sh", PROGRAM])
            .args(arguments)
            .current_dir(&self.0)
            .env("TMPDIR", self.join("tmp"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    #[track_caller]
    fn run(&self, shell: &str, arguments: &[&str]) -> Ran {
        finish(self.start(shell, arguments))
    }
}

#[track_caller]
fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let Some(status) = output.status.code() else {
        panic!("it ended with {}: {stderr}", output.status);
    };
    Ran {
        status,
        stdout,
        stderr,
    }
}

fn kill(mut child: Child, signal: &str) {
    if child.try_wait().unwrap().is_none() {
        let script = format!("kill -{signal} {}", child.id());
        let status = Command::new("sh").args(["-c", &script]).status();
        assert!(status.unwrap().success());
    }
    child.wait().unwrap();
}

fn ftrace_text() -> String {
    let line = |time| format!(" café-1 [000] ..... 1.{time:06}: mine: round={time}\n");
    (0..200).map(line).collect()
}

/// As a pipe has it: one kind of event, and half a megabyte of ends of rounds in zstd frames.
fn compressed_perf_data() -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
    let rounds = words(&[68, 8 << 16]).repeat(4096);
    let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0, 0x38];
    frame.extend(&(8 * rounds.len() as u32 + 1).to_le_bytes()[..3]);
    frame.extend(rounds);
    let record = [words(&[81, (8 + frame.len() as u32) << 16]), frame].concat();
    [
        b"PERFILE2".to_vec(),
        words(&[16, 0, 64, 72 << 16, 1, 64]),
        vec![0; 56],
        record.repeat(16),
    ]
    .concat()
}

/// One CPU switches between two threads.
fn switches(count: u64) -> Trace {
    let declarations = r#"env { domain = "kernel"; tracer_name = "lttng-modules"; tracer_major = 2;
            tracer_minor = 13; kernel_release = "6.1.0"; };
        event { name = sched_switch; fields := struct { u64 prev_tid; u64 prev_state; u64 next_tid; }; };"#;
    let switch = |step: u64| [1000 * step, 1 + step % 2, 1, 2 - step % 2];
    let stream = (1..=count).flat_map(switch).flat_map(u64::to_le_bytes);
    Trace::new(&tsdl(0, declarations), &Vec::from_iter(stream))
}

#[test]
fn a_full_or_missing_temporary_folder_is_named_and_nothing_stays_in_it() {
    let place = Place::new();
    fs::write(place.join("text"), ftrace_text()).unwrap();
    fs::write(place.join("perf.data"), compressed_perf_data()).unwrap();
    for (shell, cause) in [
        (FULL_DISK, "File too large"),
        ("TMPDIR=nonesuch", "No such file"),
    ] {
        for arguments in [
            &["check", FLOW_SAMPLE][..],
            &["check", "text"],
            &["check", "perf.data"],
            &["demo", "--no-open", "--port=0"],
        ] {
            let ran = place.run(shell, arguments);
            ran.says(2, cause);
            ran.says(2, "TMPDIR");
            assert!(!ran.stderr.contains("more than the limit"), "{ran:?}");
            assert!(place.entries("tmp").is_empty(), "{arguments:?}");
        }
    }
}

#[test]
fn a_full_disk_leaves_no_part_of_an_output() {
    let (place, trace) = (Place::new(), switches(200));
    for (arguments, status) in [
        (&["convert", trace.path(), "--to=ctf2", "-o"][..], 2),
        (&["convert", trace.path(), "--to=perfetto", "-o"], 2),
        (&["plot", trace.path(), "-o"], 2),
        (&["babeltrace2", trace.path(), "-w"], 1),
    ] {
        let ran = place.run(FULL_DISK, &[arguments, &["out/new"]].concat());
        ran.says(status, "File too large");
        assert!(place.entries("out").is_empty(), "{arguments:?}");
    }
}

#[test]
fn a_full_disk_costs_no_file_that_init_would_replace() {
    let place = Place::new();
    place.run("true", &["init", "out"]).text();
    let metadata = place.join("out/trace/metadata");
    fs::write(&metadata, "mine").unwrap();
    let ran = place.run(FULL_DISK, &["init", "out", "--force"]);
    ran.says(2, "File too large");
    assert_eq!(fs::read_to_string(&metadata).unwrap(), "mine");
    assert_eq!(place.entries("out/trace"), [metadata]);
}

#[test]
fn a_full_disk_costs_no_manual_page_and_no_earlier_text() {
    let (place, trace) = (Place::new(), switches(200));
    let earlier = place.join("out/sillage.1");
    fs::write(&earlier, "mine").unwrap();
    for (arguments, status) in [
        (&["manual", "-o", "out"][..], 2),
        (&["babeltrace2", trace.path(), "-w", "out/sillage.1"], 1),
    ] {
        place
            .run(FULL_DISK, arguments)
            .says(status, "File too large");
        assert_eq!(fs::read_to_string(&earlier).unwrap(), "mine");
        assert_eq!(place.entries("out").len(), 1, "{arguments:?}");
    }
}

#[test]
fn a_capture_keeps_what_a_full_disk_has_room_for() {
    let (place, text) = (Place::new(), ftrace_text());
    fs::write(place.join("text"), &text).unwrap();
    let shell = format!("{FULL_DISK} && exec <text");
    let ran = place.run(&shell, &["capture", "-", "-o", "out/new"]);
    ran.says(2, "File too large");
    let saved = fs::read(place.join("out/new")).unwrap();
    assert!(!saved.is_empty() && text.as_bytes().starts_with(&saved));
}

#[test]
fn the_next_run_removes_a_killed_ones_temporary_folder_and_not_a_living_ones() {
    let place = Place::new();
    let spooling = || {
        let mut child = place.start("true", &["check", "-"]);
        // No pipe holds this much, so it is being copied.
        let input = child.stdin.as_mut().unwrap();
        input.write_all(&vec![b' '; 4 << 20]).unwrap();
        child
    };
    let living = spooling();
    let in_use = place.entries("tmp");
    for _ in 0..2 {
        kill(spooling(), "KILL");
        assert_eq!(place.entries("tmp").len(), 2);
    }
    place.run("true", &["info", FLOW_SAMPLE]).text();
    assert_eq!(place.entries("tmp"), in_use);
    kill(living, "TERM");
    assert!(place.entries("tmp").is_empty());
}

#[test]
fn a_kill_in_mid_write_leaves_a_whole_output_or_none_and_nothing_piles_up() {
    let (small, large) = (switches(3), switches(100_000));
    for signal in ["TERM", "KILL"] {
        let place = Place::new();
        let convert = |trace: &Trace| {
            let flags = ["--to=ctf", "--force", "-o", "out/new"];
            place.start("true", &[&["convert", trace.path()][..], &flags].concat())
        };
        finish(convert(&small)).text();
        let mut child = convert(&large);
        let is_staged = |entry: &PathBuf| entry.join("files/new").exists();
        while !place.entries("out").iter().any(is_staged) && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        kill(child, signal);
        let checked = place.run("true", &["check", "out/new", "--format=json"]);
        let count = checked.json()["events"].as_u64();
        assert!(matches!(count, Some(3 | 100_000)), "{count:?}");
        if signal == "KILL" {
            finish(convert(&small)).text();
        }
        assert_eq!(place.entries("out"), [place.join("out/new")], "{signal}");
    }
}

#[test]
fn a_kill_leaves_all_of_babeltrace2s_text_or_the_earlier_one() {
    let (place, small, large) = (Place::new(), switches(3), switches(100_000));
    let write =
        |trace: &Trace| place.start("true", &["babeltrace2", trace.path(), "-w", "out/new"]);
    finish(write(&small)).text();
    let mut child = write(&large);
    let is_staged = |entry: &PathBuf| {
        fs::read_dir(entry.join("files")).is_ok_and(|mut files| files.next().is_some())
    };
    while !place.entries("out").iter().any(is_staged) && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    kill(child, "KILL");
    let count = fs::read_to_string(place.join("out/new"))
        .unwrap()
        .lines()
        .count();
    assert!(matches!(count, 3 | 100_000), "{count}");
    finish(write(&small)).text();
    assert_eq!(place.entries("out"), [place.join("out/new")]);
}

#[test]
fn babeltrace2s_text_replaces_no_stream() {
    let trace = Trace::ticks();
    let ran = trace.run("babeltrace2", &["-w", &trace.file("stream")]);
    ran.says(1, "this is an input");
}

#[test]
fn a_file_that_shrinks_once_it_is_open_has_a_gap() {
    let (place, ctf) = (Place::new(), Trace::ticks());
    let unpacked = Command::new("tar")
        .args(["xf", &format!("{DATA}/perf-forms.tar.xz")])
        .current_dir(&place.0)
        .status();
    assert!(unpacked.unwrap().success());
    let perf = place.join("perf-forms/callchains/perf.data");
    let [v6, v7] = ["stacks-v6.dat", "events.dat"].map(|name| {
        let bytes = fs::read(Path::new(DATA).join(name)).unwrap();
        fs::write(place.join(name), bytes).unwrap();
        place.join(name)
    });
    let stream = PathBuf::from(ctf.file("stream"));
    for (path, file) in [
        (Path::new(ctf.path()), &stream),
        (perf.as_path(), &perf),
        (v6.as_path(), &v6),
        (v7.as_path(), &v7),
    ] {
        let trace = sillage::open(path).unwrap();
        fs::write(file, "").unwrap();
        let mut cursor = trace.cursor(&sillage::Filter::new()).unwrap();
        while cursor.next_event().is_some() {}
        assert!(cursor.gaps().iter().any(|it| it.is_damage()), "{path:?}");
    }
}

#[test]
fn a_file_that_shrinks_after_the_first_pass_is_reported() {
    let (place, trace) = (Place::new(), switches(100_000));
    let mut child = place.start("true", &["convert", trace.path(), "--to=perfetto", "-o-"]);
    // It now waits for room in the pipe, with passes still to make.
    let out = child.stdout.as_mut().unwrap();
    out.read_exact(&mut [0]).unwrap();
    trace.write("stream", &[]);
    io::copy(out, &mut io::sink()).unwrap();
    finish(child).says(1, "became shorter");
}

#[test]
fn few_descriptors_cost_no_event() {
    let metadata = tsdl(0, "event { name = e; };");
    let trace = Trace::new(&metadata, &events(&[(1, &[])]));
    for time in 2..=100 {
        trace.write(&format!("stream{time}"), &events(&[(time, &[])]));
    }
    let all = trace.run("print", &[]).text();
    assert_eq!(all.lines().count(), 100);
    for shell in ["ulimit -n 16", "ulimit -n 64"] {
        let place = Place::new();
        let limited = |arguments: &[&str]| place.run(shell, &[arguments, &["-j2"]].concat()).text();
        assert_eq!(limited(&["print", trace.path()]), all);
        limited(&["convert", trace.path(), "--to=ctf", "-o", "out/new"]);
        assert_eq!(limited(&["print", "out/new"]), all);
        let followed = limited(&["print", "-f", trace.path(), "--from-start", "--idle=1s"]);
        assert_eq!(followed.lines().count(), 100);
    }
}

#[test]
fn a_followed_stream_that_cannot_be_opened_is_named() {
    let trace = Trace::ticks();
    trace.write("stream2", &events(&[(1, &[0; 8])]));
    let closed = std::os::unix::fs::PermissionsExt::from_mode(0o000);
    fs::set_permissions(trace.file("stream2"), closed).unwrap();
    let ran = trace.run("print", &["-f", "--from-start", "--idle=1s"]);
    match File::open(trace.file("stream2")) {
        // The superuser opens anything.
        Ok(_) => assert_eq!(ran.text().lines().count(), 4),
        Err(_) => ran.says(1, "stream2: cannot open this stream"),
    }
}

/// By Notepad, by PowerShell's `>`, and with bare returns.
fn as_saved(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [marked.into(), wide, text.replace('\n', "\r").into()]
}

#[test]
fn followed_text_may_be_saved_in_any_way() {
    let followed = |bytes: &[u8]| run_with_input(&["print", "-f", "-"], bytes).text();
    let plain = followed(ftrace_text().as_bytes());
    assert_eq!(plain.matches("café/1").count(), 200);
    for bytes in as_saved(&ftrace_text()) {
        assert_eq!(followed(&bytes), plain);
    }
}

#[test]
fn a_kallsyms_may_be_saved_in_any_way_and_one_without_addresses_is_named() {
    const ADDRESS: u64 = 0xffff_ffff_a8ad_0570;
    let declarations = r#"env { tracer_name = "lttng-modules"; domain = "kernel"; };
        event { name = timer_start; fields := struct { u64 function; }; };"#;
    let stream = events(&[(1, &ADDRESS.to_le_bytes())]);
    let lttng = Trace::new(&tsdl(0, declarations), &stream);
    let (dat, list) = (format!("{DATA}/function-graph.dat"), lttng.file(".list"));
    let print = |path: &str| run(&["print", path, "--limit=1", "--kallsyms", &list]);
    let text = format!("{ADDRESS:x} T renamed\n{:x} T next\n", ADDRESS + 64);
    for bytes in as_saved(&text) {
        fs::write(&list, bytes).unwrap();
        for path in [lttng.path(), dat.as_str()] {
            assert!(print(path).text().contains("(renamed)"), "{path}");
        }
    }
    fs::write(&list, "0000000000000000 T renamed\n").unwrap();
    let ran = print(&dat);
    ran.says(0, "hidden as zeros");
    assert_eq!(ran.stdout, run(&["print", &dat, "--limit=1"]).text());
}

#[test]
fn a_no_break_space_is_named_in_entries_and_in_ctf2_metadata() {
    let trace = Trace::ticks();
    trace.write(".entries/own.toml", "title\u{a0}= \"Mine\"\n".as_bytes());
    let ran = trace.run("print", &["--entries", &trace.file(".entries")]);
    ran.says(0, "U+00A0");
    let metadata = ctf2_with_field("n").replace(": \"aliased", ":\u{a0}\"aliased");
    let ran = Trace::new(&metadata, &[1]).run("print", &[]);
    assert!(ran.stderr.contains("U+00A0"), "{ran:?}");
}

#[test]
fn a_replaced_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, trace) = (Trace::ticks(), FLOW_SAMPLE);
    let (link, target) = (folder.file("link"), folder.file("target"));
    let write = |flag: &str| {
        run(&[
            "convert",
            trace,
            "--to=perfetto",
            "--force",
            "-o",
            &link,
            flag,
        ])
    };
    symlink("target", &link).unwrap();
    write("-j1").says(0, "wrote");
    fs::set_permissions(&target, PermissionsExt::from_mode(0o600)).unwrap();
    write("-j1").says(0, "wrote");
    assert!(fs::symlink_metadata(&link).unwrap().is_symlink());
    assert_eq!(
        fs::metadata(&target).unwrap().permissions().mode() & 0o777,
        0o600
    );
    write(&format!("--load={target}@0x400000")).says(2, "this is an input");
}
