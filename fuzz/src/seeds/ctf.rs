//! Small CTF traces of one stream, and what a relay says when it serves one.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::path::Path;

use sillage_synth::relay::{Relay, Session, Step, Stream, Trace};

use super::{Seeds, fixture, read, singly, unpack};
use crate::link::Link;
use crate::sillage;

const SCRIPT: &str = "1 0 dump 7 5 0; 2 0 switch 0 0 7; 3 0 syscall_entry_openat dfd=-100 filename=/a flags=64
    4 0 irq 9; 5 0 raise 4; 6 0 /irq 9; 7 0 softirq 4; 8 0 waking 8; 9 0 /softirq 4; 10 0 syscall_exit_openat ret=3
    11 0 syscall_entry_write fd=3 count=9; 12 0 issue 254 8 8 1; 13 0 packet; 14 0 switch 7 2 8; 15 0 fork 8 9
    16 0 complete 254 8 8; 17 0 waking 7; 18 0 discard; 19 0 exec 8 8 /b; 20 0 switch 8 256 7
    21 0 syscall_exit_write ret=-2; 22 0 exit 7; 23 0 sample ip=-2130706432 args=1,2; 24 0 frequency 0 800";

/// One of each kind of type and declaration.
const EVERY_TYPE: &str = r#"/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 3; signed = true; byte_order = be; base = 16; } := signed char;
typedef u8 pair[2];
trace { major = 1; minor = 8; byte_order = le; };
env { hostname = "a\tb"; count = -1; };
clock { name = c; freq = 32768; offset_s = 5; offset = 1; };
enum kind : u8 { text, "real" = 1 ... 3, other };
variant body { string text; floating_point { exp_dig = 8; mant_dig = 24; } real; pair other; };
stream { event.header := struct { u8 id; integer { size = 8; map = clock.c.value; } timestamp; };
    event.context := struct { u8 size; } align(8); };
event { name = "a:b"; id = 0; loglevel = 3; fields := struct { enum kind tag; variant body <tag> value; }; };
event { name = c; id = 1; context := struct { signed char bits[8]; };
    fields := struct { u8 n; struct { pair x; } list[n];
        integer { size = 8; encoding = UTF8; } name[stream.event.context.size]; }; };
callsite { name = c; func = "f"; file = "f.c"; line = 1; ip = 0x10; };
"#;
const OF_EVERY_TYPE: &[u8] =
    b"\0\x01\0\0hi\0\0\x02\0\x01\0\0\x80\x3f\x01\x03\x02\x01\x02\x03\x01\x04\x05ab";

pub fn write_kernel_trace() {
    sillage_synth::lttng::write(Path::new("kernel"), ("6.1.0", 13), SCRIPT);
}

fn kernel_trace() -> Vec<Vec<u8>> {
    vec![read("kernel/metadata"), read("kernel/channel0_0")]
}

/// A packet that LTTng wrote, with only the classes that it needs.
fn recorded() -> Vec<Vec<u8>> {
    let sample = unpack("samples/lttng-discarded.tar.xz");
    let folder = sample.path().join("lttng-discarded/kernel");
    let packet = read(folder.join("tiny_0"))[..4096].to_vec();
    fs::write(folder.join("tiny_0"), &packet).expect("room");
    let trace = sillage::open(folder.join("tiny_0")).expect("a trace");
    let mut cursor = trace.cursor(&sillage::Filter::new()).expect("a cursor");
    let names = Vec::from_iter(std::iter::from_fn(|| {
        Some(format!("\"{}\"", cursor.next_event()?.name()))
    }));
    let metadata = sillage_open::metadata_file(folder, &Default::default()).expect("metadata");
    let blocks = metadata.text().split_inclusive("\n};\n").filter(|block| {
        !block.trim_start().starts_with("event {") || names.iter().any(|it| block.contains(it))
    });
    vec![String::from_iter(blocks).into(), packet]
}

pub fn tsdl() -> Seeds {
    let starter = read(fixture("crates/layout/starter/trace/metadata"));
    vec![
        kernel_trace(),
        recorded(),
        vec![EVERY_TYPE.into(), OF_EVERY_TYPE.into()],
        vec![starter, Vec::new()],
    ]
}

pub fn ctf2() -> Seeds {
    let convert = |files: Vec<Vec<u8>>| {
        fs::create_dir_all("ctf").expect("room");
        fs::write("ctf/metadata", &files[0]).expect("room");
        fs::write("ctf/stream", &files[1]).expect("room");
        sillage("convert ctf --to ctf2 -o out --force".split(' '));
        let written = fs::read_dir("out").ok()?.flatten().map(|it| it.path());
        let mut streams = written.filter(|it| it.is_file() && !it.ends_with("metadata"));
        Some(vec![read("out/metadata"), read(streams.next()?)])
    };
    tsdl().into_iter().filter_map(convert).collect()
}

pub fn relay() -> Seeds {
    let [metadata, bytes] = kernel_trace().try_into().expect("two files");
    let packet = Step::Packet {
        offset: 0,
        content_bits: 8 * bytes.len() as u64,
        begin: 0,
        end: 24,
        discarded: 0,
        class: 0,
        bytes,
    };
    let trace = Trace {
        path: "kernel".into(),
        metadata: vec![(0, metadata)],
        streams: vec![Stream {
            name: "channel0_0".into(),
            steps: vec![packet, Step::Beacon(30)],
        }],
        announced_after: 0,
    };
    let session = Session {
        name: "s".into(),
        hostname: "h".into(),
        live_timer: 1,
        traces: vec![trace],
        ..Session::default()
    };
    let relay = Relay::start(vec![session], Default::default());
    let port = relay.port();
    let tap = Link::serving(move |viewer| copy_replies(viewer, port));
    sillage(["print", &format!("net://127.0.0.1:{}/host/h/s", tap.port())]);
    drop(tap);
    singly([read("replies")])
}

/// Stands between a viewer and the relay, and saves what the relay says.
fn copy_replies(mut viewer: TcpStream, port: u16) -> io::Result<u64> {
    let mut relay = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let (mut requests, mut onward) = (viewer.try_clone()?, relay.try_clone()?);
    std::thread::spawn(move || {
        _ = io::copy(&mut requests, &mut onward);
        onward.shutdown(Shutdown::Write)
    });
    let (mut saved, mut buffer) = (fs::File::create("replies")?, [0; 4096]);
    while let count @ 1.. = relay.read(&mut buffer)? {
        saved.write_all(&buffer[..count])?;
        viewer.write_all(&buffer[..count])?;
    }
    Ok(0)
}
