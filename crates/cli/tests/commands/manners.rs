//! What all the commands do alike.

use std::io::Read;
use std::process::{Command, Stdio};

use crate::support::{ARCHIVE, PROGRAM, Trace, events, run, sample, tsdl};

#[test]
fn wrong_usage_and_unreadable_input_exit_with_2() {
    let trace = Trace::ticks();
    run(&["prnt", trace.path()]).says(2, "'print'");
    run(&["info", &trace.file("nonesuch")]).says(2, "cannot open this");
    trace
        .run("print", &["--where=n <"])
        .says(2, "expected a value");
    trace
        .run("print", &["--begin=+2s", "--end=+1s"])
        .says(2, "is after --end");
    trace
        .run("print", &["--tz=Nowhere/Else"])
        .says(2, "such as Europe/Paris");
}

/// Starts printing the sample's archive, and waits for the first of the output.
fn printing_with_temporary_files_in(folder: &std::path::Path) -> std::process::Child {
    let mut command = Command::new(PROGRAM);
    command.args(["print", ARCHIVE]).env("TMPDIR", folder);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn a_closed_pipe_ends_the_program_quietly_and_tidily() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = printing_with_temporary_files_in(folder.path());
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .lines()
            .all(|line| line.starts_with("note: "))
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_temporary_folder() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = printing_with_temporary_files_in(folder.path());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    let interrupt = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &interrupt])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let trace = Trace::ticks();
    let path = trace.path();
    for arguments in [
        ["info", path],
        ["print", path],
        ["print", sample()],
        ["check", path],
        ["explain", "EBADF"],
        ["print", "--help"],
    ] {
        let full = std::fs::File::options()
            .write(true)
            .open("/dev/full")
            .unwrap();
        let output = Command::new(PROGRAM)
            .args(arguments)
            .stdout(full)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
    }
}

#[cfg(unix)]
#[test]
fn text_from_a_trace_stays_text() {
    let metadata = tsdl(
        0,
        r#"env { hostname = "h\033[2J"; tracer_name = "t\033[2J"; };
        event { name = "=e\033[2J";
            context := struct { u8 vtid; string procname; };
            fields := struct { enum : u8 { "l\033[2J" = 1 } label; string text; }; };"#,
    );
    let trace = Trace::new(
        &metadata,
        &events(&[(1, b"\x07@p\x1b[2J\0\x01s\x1b[2J\r\xc2\x9b\xff\0")]),
    );
    trace.write("cut\x1b[2J", b"\x01\x02\x03");
    let field = Trace::new(&crate::pitfalls::ctf2_with_field(r"f\u001b[2J"), &[1]);
    let mut all = vec![
        run(&["explain", "--coverage", trace.path()]),
        trace.run("print", &["--event=e"]),
    ];
    for command in ["info", "print", "check"] {
        for format in ["text", "json", "jsonl", "csv"] {
            all.push(run(&[
                command,
                trace.path(),
                field.path(),
                "--format",
                format,
            ]));
        }
    }
    for ran in &all {
        let shown = [&*ran.stdout, &ran.stderr].concat();
        assert!(
            ran.status < 2 && !shown.contains(|c: char| c.is_control() && c != '\n'),
            "{ran:?}"
        );
    }
    let csv = trace.run("print", &["--format=csv"]).stdout;
    assert!(csv.contains(r"1,'=e\u{1b}[2J,,7,'@p\u{1b}[2J,"), "{csv}");
}

#[cfg(unix)]
#[test]
fn sql_runs_its_companion_or_says_how_to_get_it() {
    let folder = tempfile::tempdir().unwrap();
    let (program, companion) = (
        folder.path().join("sillage"),
        folder.path().join("bin/sillage-sql"),
    );
    // A copy that another process has made is open for writing in none of this one's children.
    let copied = std::process::Command::new("cp")
        .arg(PROGRAM)
        .arg(&program)
        .status();
    assert!(copied.unwrap().success());
    let ran = |arguments: &[&str]| {
        let mut command = std::process::Command::new(&program);
        command
            .args(arguments)
            .env("PATH", companion.parent().unwrap())
            .output()
            .unwrap()
    };
    let lines = [
        &["sql", "SELECT 1", "x"][..],
        &["convert", "x", "--to", "parquet", "-o", "y"],
    ];
    for arguments in lines {
        let output = ran(arguments);
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&output.stderr)
                .contains("cargo install --locked --path crates/sql")
        );
    }
    std::fs::create_dir(companion.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("/bin/echo", &companion).unwrap();
    for arguments in lines {
        assert_eq!(
            ran(arguments).stdout,
            (arguments.join(" ") + "\n").as_bytes()
        );
    }
}
