//! Writes events as LTTng's kernel tracer lays them out, with a stream for each CPU.
//!
//! `sillage_synth::lttng` is for short scripts: it gives a decoder other work than LTTng's headers
//! and fields do, and seeks each event's class among all.

use std::fs;
use std::path::Path;

use crate::Result;
use crate::lengthen::{FIRST_EVENT, MAGIC};

/// As the metadata has it.
const UUID: [u8; 16] = [0x11; 16];
const PACKET_BYTES: usize = 256 << 10;

const METADATA: &str = r#"/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := uint8_t;
typealias integer { size = 16; align = 8; signed = false; } := uint16_t;
typealias integer { size = 32; align = 8; signed = false; } := uint32_t;
typealias integer { size = 64; align = 8; signed = false; } := uint64_t;
typealias integer { size = 32; align = 8; signed = true; } := int32_t;
typealias integer { size = 64; align = 8; signed = true; } := int64_t;
typealias integer { size = 8; align = 8; signed = true; encoding = UTF8; } := char_t;
trace {
    major = 1; minor = 8; byte_order = le;
    uuid = "11111111-1111-1111-1111-111111111111";
    packet.header := struct {
        uint32_t magic; uint8_t uuid[16]; uint32_t stream_id; uint64_t stream_instance_id;
    };
};
env {
    hostname = "wide"; domain = "kernel"; sysname = "Linux"; kernel_release = "6.1.0-47-amd64";
    tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13; tracer_patchlevel = 9;
};
clock { name = "monotonic"; freq = 1000000000; offset = 1700000000000000000; };
typealias integer { size = 32; align = 8; signed = false; map = clock.monotonic.value; } := time32_t;
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := time64_t;
stream {
    id = 0;
    packet.context := struct {
        time64_t timestamp_begin; time64_t timestamp_end; uint64_t content_size; uint64_t packet_size;
        uint64_t packet_seq_num; uint64_t events_discarded; uint32_t cpu_id;
    };
    event.header := struct {
        enum : uint16_t { compact = 0 ... 65534, extended = 65535 } id;
        variant <id> {
            struct { time32_t timestamp; } compact;
            struct { uint32_t id; time64_t timestamp; } extended;
        } v;
    } align(8);
};
"#;

/// It keeps all in memory, so as not to need an open file for each stream.
pub struct LttngWriter {
    metadata: String,
    classes: u16,
    streams: Vec<Stream>,
}

#[derive(Default)]
struct Stream {
    cpu: u32,
    packets: Vec<u8>,
    /// Of the open packet.
    events: Vec<u8>,
    begin: u64,
    sequence: u64,
}

impl Stream {
    fn close_packet(&mut self, end: u64) {
        let bits = 8 * (FIRST_EVENT + self.events.len()) as u64;
        let (stream_class, discarded) = (0u32, 0);
        let context = [self.begin, end, bits, bits, self.sequence, discarded];
        self.packets.extend(MAGIC);
        self.packets.extend(UUID);
        self.packets.extend(stream_class.to_le_bytes());
        self.packets.extend(u64::from(self.cpu).to_le_bytes());
        self.packets
            .extend(context.map(u64::to_le_bytes).as_flattened());
        self.packets.extend(self.cpu.to_le_bytes());
        self.packets.append(&mut self.events);
        (self.begin, self.sequence) = (end, self.sequence + 1);
    }
}

impl LttngWriter {
    pub fn new(cpus: u32, begin: u64) -> Self {
        let stream = |cpu| Stream {
            cpu,
            begin,
            ..Stream::default()
        };
        Self {
            metadata: METADATA.into(),
            classes: 0,
            streams: (0..cpus).map(stream).collect(),
        }
    }

    /// Gives the class's id. `fields` is TSDL.
    pub fn declare(&mut self, name: &str, fields: &str) -> u16 {
        let id = self.classes;
        self.metadata += &format!(
            "event {{ name = \"{name}\"; id = {id}; stream_id = 0; fields := struct {{ {fields} }}; }};\n"
        );
        self.classes += 1;
        id
    }

    /// Only short headers are written, so a CPU must not be silent for 2^32 ns.
    pub fn put(&mut self, cpu: u32, time: u64, class: u16, fields: &[&[u8]]) {
        let stream = &mut self.streams[cpu as usize];
        if stream.events.len() >= PACKET_BYTES {
            stream.close_packet(time);
        }
        stream.events.extend(class.to_le_bytes());
        stream.events.extend((time as u32).to_le_bytes());
        for field in fields {
            stream.events.extend_from_slice(field);
        }
    }

    /// All streams end together, since one that ends early counts as a loss.
    pub fn save(self, folder: &Path, end: u64) -> Result<()> {
        fs::create_dir(folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
        fs::write(folder.join("metadata"), self.metadata)?;
        for mut stream in self.streams {
            stream.close_packet(end);
            fs::write(
                folder.join(format!("channel0_{}", stream.cpu)),
                stream.packets,
            )?;
        }
        Ok(())
    }
}
