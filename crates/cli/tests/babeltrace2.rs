//! `sillage babeltrace2` as a script sees it. The expected texts are those of babeltrace2 2.1.2.

use std::fs;
use std::process::{Command, Output};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

const SILLAGE: &str = env!("CARGO_BIN_EXE_sillage");
const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/lttng-kernel-workload.tar.xz"
);

/// The clock counts seconds from 2001-09-09 01:46:40 UTC.
const METADATA: &str = r#"/* CTF 1.8 */
typealias integer { size = 8; } := u8;
trace { major = 1; minor = 8; byte_order = le; };
env { hostname = "box"; domain = "ust"; procname = "app"; vpid = 7; };
clock { name = c; freq = 1; offset_s = 1000000000; absolute = true; };
typealias integer { size = 64; map = clock.c.value; } := time;
stream {
    packet.context := struct {
        time timestamp_begin; time timestamp_end; u8 packet_size; u8 events_discarded; u8 cpu_id;
    };
    event.header := struct { time timestamp; };
};
event { name = "tick"; loglevel = 4; model.emf.uri = "urn:x"; fields := struct { u8 n; }; };
"#;

const CLOCKLESS: &str = r#"/* CTF 1.8 */
trace { major = 1; minor = 8; byte_order = le; };
event { name = "word"; fields := struct { string text; }; };
"#;

/// With one event, whose field `n` is its time.
fn packet(cpu: u8, [begin, time, end]: [u8; 3], discarded: u8) -> Vec<u8> {
    let clock = |time| u64::from(time).to_le_bytes();
    [
        &clock(begin)[..],
        &clock(end),
        &[28 * 8, discarded, cpu],
        &clock(time),
        &[time],
    ]
    .concat()
}

/// A folder with the traces `t` and `clockless`. In `t`, CPU 0 has events at 1, 12 and 25 and
/// discards three between 10 and 20; CPU 1 is recorded from 5 to 22 and has an event at 6.
struct Traces(TempDir);

impl Traces {
    fn new() -> Self {
        let traces = Self(tempfile::tempdir().unwrap());
        let cpu0 = [
            packet(0, [0, 1, 10], 0),
            packet(0, [10, 12, 20], 3),
            packet(0, [20, 25, 30], 3),
        ];
        traces.write("t/metadata", METADATA);
        traces.write("t/cpu0", cpu0.concat());
        traces.write("t/cpu1", packet(1, [5, 6, 22], 0));
        traces.write("clockless/metadata", CLOCKLESS);
        traces.write("clockless/stream", "one\0");
        traces
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// As in a shell, `line` may start with variables.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(SILLAGE);
        command
            .arg("babeltrace2")
            .current_dir(self.0.path())
            .env_clear()
            .env("TZ", "UTC0");
        for word in line.split_whitespace() {
            match word
                .split_once('=')
                .filter(|_| word.starts_with(char::is_uppercase))
            {
                Some((name, value)) => command.env(name, value),
                None => command.arg(word),
            };
        }
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    fn stdout(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        text(&output.stdout).into()
    }

    /// The times of the events of `t` that are printed.
    fn ticks(&self, flags: &str) -> Vec<u64> {
        let tick = |line: &str| line.rsplit(' ').nth(1).unwrap().parse().unwrap();
        self.stdout(&format!("{flags} t"))
            .lines()
            .map(tick)
            .collect()
    }
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[test]
fn prints_the_sample_as_babeltrace_does() {
    let output = Traces::new()
        .command("--clock-gmt --color=never")
        .arg(SAMPLE)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
    assert_eq!(
        format!("{:x}", Sha256::digest(&output.stdout)),
        "9d1dfb5299837d121199b9bf29cff1dad4cdf61fcdac1b8d72eafc5ca160b804"
    );
}

#[test]
fn flags_shape_the_time() {
    let traces = Traces::new();
    for (flags, time) in [
        ("", "[01:46:46.000000000] (+5.000000000)"),
        ("convert --no-delta --no-delta", "[01:46:46.000000000]"),
        (
            "--clock-date",
            "[2001-09-09 01:46:46.000000000] (+5.000000000)",
        ),
        ("--clock-seconds", "[1000000006.000000000] (+5.000000000)"),
        ("--clock-cycles", "[00000000000000000006] (+000000000005)"),
        ("--no-delta --clock-offset -0x10", "[01:46:30.000000000]"),
        ("--no-delta --clock-offset=010", "[01:46:54.000000000]"),
        (
            "--no-delta --clock-seconds --clock-offset=-1000000010",
            "[-4.000000000]",
        ),
        ("TZ=JST-9 --no-delta", "[10:46:46.000000000]"),
        ("TZ=CET-1CEST --no-delta", "[03:46:46.000000000]"),
        ("TZ=JST-9 --no-delta --clock-gmt", "[01:46:46.000000000]"),
    ] {
        let expected = format!("{time} box:app:(7) tick: {{ cpu_id = 1 }}, {{ n = 6 }}");
        assert_eq!(
            traces.stdout(&format!("{flags} t")).lines().nth(1),
            Some(&*expected),
            "{flags}"
        );
    }
}

#[test]
fn names_and_fields_add_up() {
    let traces = Traces::new();
    for (flags, line) in [
        (
            "-nnone -floglevel,emf",
            "TRACE_WARNING (4):urn:x tick: { 0 }, { 1 }",
        ),
        (
            "-n all -n arg -f trace:domain -f emf",
            "ust:urn:x tick: { 0 }, { n = 1 }",
        ),
        (
            "--names= --fields=,",
            "box:app:(7) tick: { cpu_id = 0 }, { n = 1 }",
        ),
        (
            "--names=scope -f callsite",
            "tick: stream.packet.context = { 0 }, event.fields = { 1 }",
        ),
    ] {
        let expected = format!("[01:46:41.000000000] {line}");
        assert_eq!(
            traces
                .stdout(&format!("--no-delta {flags} t"))
                .lines()
                .next(),
            Some(&*expected)
        );
    }
    assert_eq!(
        traces.stdout("-n header clockless"),
        "name = word, { \"one\" }\n"
    );
}

#[test]
fn ranges_include_both_ends() {
    let traces = Traces::new();
    assert_eq!(traces.ticks("-b 1000000006 -e 1000000012"), [6, 12]);
    assert_eq!(traces.ticks("--timerange=[01:46:47,24:00]"), [12, 25]);
    assert_eq!(traces.ticks("--timerange=01:46:47,24:00 -e 01:47"), [12]);
    assert_eq!(traces.ticks("TZ=JST-9 --end=10:46:46"), [1, 6]);
    assert!(traces.ticks("-b 2001-09-10").is_empty());
    assert_eq!(traces.ticks("--stream-intersection"), [6, 12]);
}

#[test]
fn a_loss_that_is_cut_has_no_count() {
    let traces = Traces::new();
    let warning = |flags| text(&traces.run(&format!("{flags} clockless/../t")).stderr).to_owned();
    let stream = traces.0.path().canonicalize().unwrap().join("t/cpu0");
    let whole = warning("");
    assert!(whole.starts_with(
        "WARNING: Tracer discarded 3 events between [01:46:50.000000000] and [01:47:00.000000000] in"
    ), "{whole}");
    assert!(
        whole.contains(&format!("within stream \"{}\"", stream.display())),
        "{whole}"
    );
    assert!(warning("-b 01:46:55").starts_with(
        "WARNING: Tracer may have discarded events between [01:46:55.000000000] and [01:47:00.000000000] in"
    ));
    assert_eq!(warning("-b 01:47:01"), "");
    assert_eq!(warning("-o dummy"), "");
}

#[test]
fn colours_need_support() {
    let traces = Traces::new();
    let plain = "word: { text = \"one\" }\n";
    assert_eq!(traces.stdout("--color=always clockless"), plain);
    assert_eq!(
        traces.stdout("BABELTRACE_TERM_COLOR=always clockless"),
        "\x1b[1m\x1b[1m\x1b[35mword\x1b[0m: { \x1b[36mtext\x1b[0m = \x1b[1m\"one\"\x1b[0m }\n\x1b[0m"
    );
    let named = traces.stdout("BABELTRACE_TERM_COLOR=always -n all -f all t");
    assert!(
        named.contains(", \x1b[1mloglevel\x1b[0m = TRACE_WARNING (4), "),
        "{named}"
    );
    let never = "BABELTRACE_TERM_COLOR=always --color=never";
    assert_eq!(
        traces.stdout(&format!("{never} clockless")),
        format!("{plain}\x1b[0m")
    );
    let warning = traces.run(&format!("{never} t")).stderr;
    assert!(warning.starts_with(b"\x1b[33m\x1b[1mWARNING\x1b[0m\x1b[33m: Tracer"));
}

#[test]
fn writes_each_output_format() {
    let traces = Traces::new();
    let file = traces.0.path().join("out");
    assert_eq!(traces.stdout("-o dummy -w out t"), "");
    assert!(!file.exists());
    assert_eq!(traces.stdout("-w out t"), "");
    assert_eq!(
        fs::read_to_string(file).unwrap(),
        traces.stdout("-i ctf -o text t")
    );
    assert_eq!(traces.stdout("-o ctf-metadata t"), format!("{METADATA}\n"));
    assert!(traces.stdout("").contains("--stream-intersection"));
}

#[test]
fn passes_over_paths_without_a_trace() {
    let traces = Traces::new();
    traces.write("notes/today.txt", "hello");
    assert_eq!(
        traces.ticks("notes notes/today.txt missing"),
        [1, 6, 12, 25]
    );
}

#[test]
fn mistakes_exit_with_1_and_are_named() {
    let traces = Traces::new();
    for (line, named) in [
        ("--debug-info t", "--debug-info"),
        ("query t", "`query`"),
        ("-o ctf t", "ctf"),
        ("-n all,none t", "not both"),
        ("-f colour t", "`colour`"),
        ("-b noon t", "`noon`"),
        ("-b 1 -b 2 t", "--begin"),
        ("-b 2 -e 1 t", "after it ends"),
        ("-b 1 clockless", "no clock"),
        ("-o dummy --no-delta t", "-o dummy"),
        ("-o ctf-metadata .", "`metadata`"),
        ("-w missing/out t", "missing/out"),
        ("missing absent", "missing"),
    ] {
        let output = traces.run(line);
        assert_eq!(
            (output.status.code(), text(&output.stdout)),
            (Some(1), ""),
            "{line}"
        );
        assert!(
            text(&output.stderr).contains(named),
            "{line}: {}",
            text(&output.stderr)
        );
    }
}

#[test]
fn prints_what_it_can_where_babeltrace_gives_up() {
    let traces = Traces::new();
    let outcome = |line| {
        let output = traces.run(line);
        (output.status.code(), text(&output.stdout).lines().count())
    };
    assert_eq!(outcome("t clockless"), (Some(1), 5));
    traces.write("t/cpu1", &packet(1, [5, 6, 22], 0)[..23]);
    assert_eq!(outcome("t"), (Some(1), 3));
}

#[cfg(unix)]
#[test]
fn answers_to_the_name_babeltrace2() {
    let traces = Traces::new();
    let link = traces.0.path().join("babeltrace2");
    std::os::unix::fs::symlink(SILLAGE, &link).unwrap();
    let output = Command::new(link)
        .env_clear()
        .arg(traces.0.path().join("clockless"))
        .output()
        .unwrap();
    assert_eq!(text(&output.stdout), traces.stdout("clockless"));
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_ends_it_quietly_by_its_signal() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    let traces = Traces::new();
    // More than a pipe holds.
    traces.write("clockless/stream", "one\0".repeat(100_000));
    let mut child = traces
        .command("clockless")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.signal(), text(&output.stderr)),
        (Some(signal_hook::consts::SIGPIPE), "")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_is_an_error() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = Traces::new()
        .command("clockless")
        .stdout(full)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stderr).contains("cannot write"));
}
