//! Inputs just past the limits of `docs/limits.md`, under caps on memory and on time. The limits on
//! the viewer's requests are in `view/guards.rs`, and those on a relay's replies in `live/relay.rs`.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::process::{Command, Stdio};

use sillage_synth::{Packets, Program, elf};

use crate::support::{PROGRAM, Ran, Trace, events, run, tsdl};

/// Linux counts the heap and the threads' stacks against the limit on data. It is half of the
/// largest metadata or event. The seconds are the CPU's, so a busy machine does not use them up.
const CAPS: &str = r#"ulimit -d 131072 && ulimit -t 20 && ulimit -n 200 && exec "$@""#;

const MIB: u64 = 1 << 20;

#[track_caller]
fn capped(arguments: &[&str], input: Stdio) -> Ran {
    let mut command = Command::new("sh");
    command.args(["-c", CAPS, "sh", PROGRAM]).args(arguments);
    let output = command.stdin(input).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let Some(status) = output.status.code() else {
        panic!("{arguments:?} ended with {}: {stderr}", output.status);
    };
    Ran {
        status,
        stdout,
        stderr,
    }
}

#[track_caller]
fn print(path: &str, flags: &[&str]) -> Ran {
    capped(
        &[&["print", path, "--jobs=2"], flags].concat(),
        Stdio::null(),
    )
}

impl Ran {
    /// One line must have both the place and the limit.
    #[track_caller]
    fn names(&self, status: i32, place: &str, limit: &str) {
        let has_both = |line: &str| line.contains(place) && line.contains(limit);
        assert!(
            self.status == status && self.stderr.lines().any(has_both),
            "{self:#?}"
        );
    }
}

/// Prints a file of its own, which must be said to pass `limit`.
#[track_caller]
fn refuses(name: &str, bytes: &[u8], flags: &[&str], status: i32, limit: &str) {
    let folder = Trace::ticks();
    folder.write(name, bytes);
    let path = folder.file(name);
    print(&path, flags).names(status, &path, limit);
}

/// Adds zeros that take no room on the disk, and gives the file at its new end.
fn lengthen(path: &str, size: u64) -> File {
    let mut file = File::options().write(true).open(path).unwrap();
    file.set_len(size).unwrap();
    file.seek(SeekFrom::End(0)).unwrap();
    file
}

fn le32(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn le64(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn event_of(fields: &str) -> String {
    format!("event {{ name = e; fields := struct {{ {fields} }}; }};")
}

/// With one event class, whose one field has the class `field`.
fn ctf2(aliases: &[String], field: &str) -> String {
    let payload = format!(
        r#"{{"type":"structure","member-classes":[{{"name":"a","field-class":{field}}}]}}"#
    );
    let mut fragments = vec![r#"{"type":"preamble","version":2}"#.to_owned()];
    fragments.extend_from_slice(aliases);
    fragments.push(r#"{"type":"data-stream-class"}"#.to_owned());
    fragments.push(format!(
        r#"{{"type":"event-record-class","payload-field-class":{payload}}}"#
    ));
    format!("\x1e{}\n", fragments.join("\n\x1e"))
}

const STRING: &str = r#"{"type":"null-terminated-string"}"#;

/// For the packets of [`packet`]. `more` goes after the magic number.
fn with_packets(more: &str) -> String {
    let header = format!(
        "byte_order = le; packet.header := struct {{
            integer {{ size = 32; align = 8; }} magic; {more} u64 stream_instance_id; }};"
    );
    let context =
        "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;
        stream { packet.context := struct { time timestamp_begin; time timestamp_end;
            u64 packet_size; u64 content_size; u64 packet_seq_num; };";
    tsdl(0, &event_of("u64 n; u8 a[n];"))
        .replace("byte_order = le;", &header)
        .replace("stream {", context)
}

/// Of a packet, without its event's array.
const PACKET_BYTES: u64 = 68;

/// A packet with one event, up to that event's array of `length` bytes.
fn packet(stream: u64, number: u64, time: u64, length: u64) -> Vec<u8> {
    let bits = 8 * (PACKET_BYTES + length);
    [
        le32(&[0xc1fc_1fc1]),
        le64(&[stream, time, time, bits, bits, number, time, length]),
    ]
    .concat()
}

/// The start of a zstd frame with a window of 2^`window` bytes.
fn zstd_header(window: u8) -> Vec<u8> {
    vec![0x28, 0xb5, 0x2f, 0xfd, 0, (window - 10) << 3]
}

fn zstd_stored(window: u8, content: &[u8]) -> Vec<u8> {
    let mut frame = zstd_header(window);
    frame.extend(&le32(&[((content.len() as u32) << 3) | 1])[..3]);
    frame.extend(content);
    frame
}

/// A frame of so many MiB of spaces, at 32 bytes for each.
fn zstd_spaces(mib: usize) -> Vec<u8> {
    let block = [0x02, 0x00, 0x10, b' '];
    [zstd_header(17), block.repeat(8 * mib), vec![1, 0, 0]].concat()
}

/// Version 6, up to its table of CPUs.
fn trace_dat(page_size: u32, formats: &[u8], cpus: u32) -> Vec<u8> {
    let mut file = b"\x17\x08Dtracing6\0\0\x08".to_vec();
    file.extend(page_size.to_le_bytes());
    for label in ["header_page\0", "header_event\0"] {
        file.extend(label.as_bytes());
        file.extend([0u8; 8]);
    }
    file.extend(formats);
    // No other systems, kallsyms, printk formats or names of threads.
    file.extend([0u8; 20]);
    file.extend(cpus.to_le_bytes());
    file.extend(b"flyrecord\0");
    file
}

#[test]
fn metadata_that_is_too_large_is_not_read() {
    let trace = Trace::ticks();
    let path = trace.file("metadata");
    lengthen(&path, 256 * MIB + 1);
    print(trace.path(), &[]).names(2, &path, "the limit of 256 MiB");
}

#[test]
fn nesting_ends_at_its_limit_in_both_languages() {
    // The payload and the innermost field are levels too.
    let nested = |levels: usize| {
        let (open, close) = ("struct { ".repeat(levels - 2), "} a; ".repeat(levels - 2));
        let metadata = tsdl(0, &event_of(&format!("{open}u8 a; {close}")));
        Trace::new(&metadata, &events(&[(1, b"a")]))
    };
    assert!(print(nested(128).path(), &[]).text().contains("a=97"));
    for levels in [129, 20_000] {
        let trace = nested(levels);
        print(trace.path(), &[]).names(2, &trace.file("metadata"), "more than 128 deep");
    }

    let open = r#"{"type":"static-length-array","length":1,"element-field-class":"#.repeat(128);
    let field = format!("{open}{STRING}{}", "}".repeat(128));
    let trace = Trace::new(&ctf2(&[], &field), b"a\0");
    print(trace.path(), &[]).names(1, &trace.file("metadata"), "the limit of 128 levels");
}

#[test]
fn aliases_are_not_expanded_far_beyond_the_size_of_their_text() {
    let most = |metadata: &str| 250_000 + metadata.len() / 4;
    let mut declarations = String::from("typealias u8 := t0;");
    for inner in 0..20 {
        let outer = inner + 1;
        declarations += &format!("typealias struct {{ t{inner} a; t{inner} b; }} := t{outer};\n");
    }
    declarations += &event_of("t20 a;");
    let metadata = tsdl(0, &declarations);
    let trace = Trace::new(&metadata, &le64(&[1]));
    let limit = format!("more than {} fields", most(&metadata));
    print(trace.path(), &[]).names(2, &trace.file("metadata"), &limit);

    let alias = |number: u32, class: &str| {
        format!(r#"{{"type":"field-class-alias","name":"t{number}","field-class":{class}}}"#)
    };
    let mut aliases = vec![alias(0, STRING)];
    for inner in 0..20 {
        let [a, b] =
            ["a", "b"].map(|name| format!(r#"{{"name":"{name}","field-class":"t{inner}"}}"#));
        let class = format!(r#"{{"type":"structure","member-classes":[{a},{b}]}}"#);
        aliases.push(alias(inner + 1, &class));
    }
    let metadata = ctf2(&aliases, r#""t20""#);
    let trace = Trace::new(&metadata, b"a\0");
    let limit = format!("the limit of {} field classes", most(&metadata));
    print(trace.path(), &[]).names(1, &trace.file("metadata"), &limit);
}

#[test]
fn an_integer_has_a_greatest_width() {
    let metadata = tsdl(0, &event_of("integer { size = 4097; } a;"));
    let trace = Trace::new(&metadata, &le64(&[1]));
    print(trace.path(), &[]).names(2, &trace.file("metadata"), "limited to 4096 bits");
}

#[test]
fn elements_that_take_no_space_are_counted() {
    let metadata = tsdl(0, &event_of("u64 n; struct { } a[n];"));
    for count in [65_537, u64::MAX] {
        let trace = Trace::new(&metadata, &le64(&[1, count]));
        print(trace.path(), &[]).names(1, &trace.file("stream"), "the limit for an event is 65536");
    }
}

#[test]
fn an_event_that_is_too_large_costs_only_its_packet() {
    let trace = Trace::new(&with_packets(""), &packet(0, 0, 1, 256 * MIB));
    let path = trace.file("stream");
    let mut file = lengthen(&path, PACKET_BYTES + 256 * MIB);
    file.write_all(&packet(0, 1, 2, 0)).unwrap();
    let ran = print(trace.path(), &[]);
    ran.names(1, &path, "an event is above the limit of 256 MiB");
    assert!(ran.stdout.contains("00:00:00.000000002 e n=0"), "{ran:#?}");
}

#[test]
fn a_packets_header_has_a_greatest_size() {
    let trace = Trace::new(&with_packets("u8 a[262144];"), &packet(0, 0, 1, 0));
    let path = trace.file("stream");
    lengthen(&path, 300_000);
    print(trace.path(), &[]).names(1, &path, "header is above the limit of 256 KiB");
}

#[test]
fn a_live_packet_that_is_too_large_is_not_waited_for() {
    let length = 1024 * MIB + 1 - PACKET_BYTES;
    let trace = Trace::new(&with_packets(""), &packet(0, 0, 1, length));
    let input = File::open(trace.file("stream")).unwrap();
    let metadata = trace.file("metadata");
    let arguments = ["print", "--follow", "-", "--metadata", &metadata];
    capped(&arguments, input.into()).names(2, "standard input", "the limit is 1 GiB");
}

#[test]
fn a_file_with_too_many_streams_is_read_in_its_own_order() {
    for (streams, first) in [(256, "00:00:00.000000745"), (257, "00:00:00.000001000")] {
        let packets = (0..streams).flat_map(|stream| packet(stream, 0, 1000 - stream, 0));
        let trace = Trace::new(&with_packets(""), &Vec::from_iter(packets));
        let text = print(trace.path(), &[]).text();
        assert!(text.starts_with(first), "{text}");
        assert_eq!(text.lines().count() as u64, streams);
    }
}

#[test]
fn more_files_and_jobs_than_the_caps_allow_are_no_obstacle() {
    let trace = Trace::ticks();
    for number in 0..300 {
        trace.write(&format!("stream{number}"), &le64(&[number + 1, 7]));
    }
    let ran = capped(&["print", trace.path(), "--jobs=10000"], Stdio::null());
    assert_eq!(ran.text().lines().count(), 303);
}

#[test]
fn decompression_has_a_size_a_window_and_a_depth() {
    let flags = ["--max-unpacked=1M"];
    refuses("a.zst", &zstd_spaces(1024), &flags, 2, "more than 1 MiB");
    let wide = zstd_stored(31, b"x");
    refuses("a.zst", &wide, &[], 2, "the limit of 1 GiB of memory");
    let layers = (0..5).fold(b"x".to_vec(), |inner, _| zstd_stored(17, &inner));
    refuses("a.zst", &layers, &[], 2, "the limit of 4 layers");
}

#[test]
fn perfs_compressed_records_have_a_greatest_ratio() {
    // As a pipe has them: one kind of event, and one compressed record.
    let frame = zstd_spaces(128);
    let mut records = le32(&[64, 72 << 16, 1, 64]);
    records.extend([0u8; 56]);
    records.extend(le32(&[81, (8 + frame.len() as u32) << 16]));
    records.extend(frame);
    let limit = format!("the limit of {} bytes", 2000 * records.len() as u64 + MIB);
    let file = [b"PERFILE2".to_vec(), le64(&[16]), records].concat();
    refuses("perf.data", &file, &[], 1, &limit);
}

#[test]
fn counts_and_sizes_in_a_header_are_not_believed() {
    let sections = le64(&[104, 80, 104, 80 * 65_537, 104, 0, 0, 0, 0, 0, 0, 0]);
    let file = [b"PERFILE2".to_vec(), sections].concat();
    refuses("perf.data", &file, &[], 2, "the limit of 65536 kinds");

    let file = trace_dat(32 << 20, &le32(&[0]), 1);
    refuses("trace.dat", &file, &[], 2, "from 64 bytes to 16 MiB");
    let file = trace_dat(4096, &[le32(&[1]), le64(&[MIB + 1])].concat(), 0);
    refuses("trace.dat", &file, &[], 1, "the limit of 1048576");
}

#[test]
fn a_section_of_trace_dat_takes_no_more_than_the_file_can_fill() {
    // Version 7, whose options are at offset 32.
    let file = |name: &[u8], section: &[u8]| {
        let mut file = b"\x17\x08Dtracing7\0\0\x08".to_vec();
        file.extend(le32(&[4096]));
        file.extend(name);
        file.extend(le64(&[32]));
        file.extend(section);
        file
    };
    let plain = file(b"none\0\0", &le64(&[0, 256 * MIB]));
    refuses("trace.dat", &plain, &[], 2, "ends within the options");
    let section = [le64(&[1 << 16, 16]), le32(&[8, 256 << 20, 0, 0])].concat();
    let packed = file(b"zstd\0\0", &section);
    refuses(
        "trace.dat",
        &packed,
        &[],
        2,
        "compressed section is damaged",
    );
}

#[test]
fn a_high_event_id_costs_an_instance_nothing() {
    const INSTANCES: usize = 400;
    let mut file = trace_dat(64, &le32(&[0]), 1);
    file.truncate(file.len() - b"flyrecord\0".len());
    file.extend(b"options  \0");
    // An option takes 19 bytes, and a table with its one page 90.
    let top = file.len() + 19 * INSTANCES + 2;
    for number in 1..=INSTANCES {
        file.extend([3u8, 0, 13, 0, 0, 0]);
        file.extend(le64(&[(top + 90 * number) as u64]));
        file.extend(format!("{number:04}\0").into_bytes());
    }
    file.extend([0u8; 2]);
    for _ in 0..=INSTANCES {
        file.extend(b"flyrecord\0");
        let page = file.len() as u64 + 16;
        file.extend(le64(&[page, 64, 1, 12]));
        file.extend(le32(&[2, 65_535, 7]));
        file.extend([0u8; 36]);
    }
    let folder = Trace::ticks();
    folder.write("trace.dat", &file);
    let ran = print(&folder.file("trace.dat"), &[]);
    ran.says(1, "no format for the event id 65535");
    assert_eq!(ran.stdout.lines().count(), INSTANCES + 1);
}

#[test]
fn too_many_cpus_are_refused() {
    let file = trace_dat(4096, &le32(&[0]), 8193);
    refuses(
        "trace.dat",
        &file,
        &[],
        2,
        "CPUs is above the limit of 8192",
    );

    // The format and the magic number, then the items VERSION and PROCESSOR_MAXIMUM.
    let file = le32(&[0x1111_1111, 0x82e1_4ec1, 1, 10, 10, 1024]);
    refuses("run.rec", &file, &[], 2, "the limit is 1024 CPUs");
}

#[test]
fn a_line_of_ftrace_text_that_is_too_long_costs_only_itself() {
    let mut text = String::from("# tracer: nop\n");
    for (time, length) in [(1, 1), (2, 64 << 10), (3, 1)] {
        text += &format!(
            "  a-1 [000] ..... 1.00000{time}: e: n={}\n",
            "x".repeat(length)
        );
    }
    let folder = Trace::ticks();
    folder.write("trace.txt", text.as_bytes());
    let ran = print(&folder.file("trace.txt"), &[]);
    ran.names(1, &folder.file("trace.txt"), ":3:1: passed over a line");
    ran.says(1, "the limit for a line is 64 KiB");
    assert_eq!(ran.stdout.matches(" e n=x\n").count(), 2);
}

/// A million paths take more memory than the caps allow.
#[test]
fn a_call_by_one_path_too_many_is_its_callers_own_work() {
    // With `main`, nineteen levels of two functions leave room for one path, which `last` takes.
    let mut code = String::from(
        "main: call a1; call b1; call last; call over; call last; syscall
        last: ret; over: nop; ret; a19: ret; b19: ret;",
    );
    for level in 1..19 {
        let body = format!("call a{0}; call b{0}; ret;", level + 1);
        code += &format!("a{level}: {body} b{level}: {body}");
    }
    let program = Program::assemble(&code);
    let mut packets = Packets::from_script("sync; pge main", &program);
    let returns = vec![true; (1 << 20) + 1];
    for outcomes in returns.chunks(6) {
        packets.tnt(outcomes, false);
    }
    let end = Packets::from_script("pgd", &program);
    let (folder, section) = (Trace::ticks(), &program.sections[0]);
    folder.write("trace.pt", &[packets.bytes, end.bytes].concat());
    folder.write("code", &elf::file(section, section.address));

    let [trace, binary] = ["trace.pt", "code"].map(|name| folder.file(name));
    let flags = ["--show=tree", "--depth=2", "--format=jsonl"];
    let ran = run(&[
        ["flow", trace.as_str(), "--elf", binary.as_str()].as_slice(),
        flags.as_slice(),
    ]
    .concat());
    ran.says(0, "the limit of 1048576 paths of calls was reached");
    let keys = ["function", "calls", "self_instructions", "instructions"];
    let rows = ran.rows().into_iter();
    let rows = rows.map(|row| keys.map(|key| row[key].to_string()).join(" "));
    // Two of the eight instructions of `main` are those of `over`.
    let expected = [
        r#""main" 0 8 2097156"#,
        r#""a1" 1 3 1048573"#,
        r#""b1" 1 3 1048573"#,
        r#""last" 2 2 2"#,
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}
