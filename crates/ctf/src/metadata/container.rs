//! From the bytes of a metadata file, plain or in packets, to its text.

use std::ops::Range;

use memchr::memmem;

use super::{ByteOrder, Severity};

const MAGIC: u32 = 0x75d1_1d57;
/// The header of CTF 1.8, which LTTng also puts around CTF 2 text.
const HEADER_BYTES: usize = 37;
/// Drafts of CTF 1.8 had no version in the header.
const DRAFT_HEADER_BYTES: usize = 35;
/// CTF2-PMETA adds three reserved bytes and the header's own size.
const PMETA_HEADER_BYTES: usize = 44;

/// Stands where text was lost. Neither metadata language allows it, so the two sides of a hole
/// cannot join into a declaration that was never written.
const HOLE: u8 = 0;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unwrapped {
    /// Holds a null character wherever damage took text away.
    pub text: String,
    pub packetized: bool,
    /// That of the packet headers.
    pub byte_order: Option<ByteOrder>,
    /// That of the first good packet.
    pub uuid: Option<[u8; 16]>,
    pub problems: Vec<ContainerProblem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerProblem {
    pub severity: Severity,
    /// In bytes, from the start of the file.
    pub offset: u64,
    pub message: String,
}

pub fn unwrap(bytes: &[u8]) -> Unwrapped {
    let Some(order) = packet_byte_order(bytes) else {
        return Unwrapped {
            text: decode(bytes),
            ..Unwrapped::default()
        };
    };
    let mut reader = PacketReader {
        bytes,
        order,
        uuid: None,
        content: Vec::with_capacity(bytes.len()),
        problems: Vec::new(),
    };
    reader.read_all();
    Unwrapped {
        text: decode(&reader.content),
        packetized: true,
        byte_order: Some(order),
        uuid: reader.uuid,
        problems: reader.problems,
    }
}

fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.trim_end_matches('\0').to_owned()
}

fn magic(order: ByteOrder) -> [u8; 4] {
    match order {
        ByteOrder::Little => MAGIC.to_le_bytes(),
        ByteOrder::Big => MAGIC.to_be_bytes(),
    }
}

fn packet_byte_order(bytes: &[u8]) -> Option<ByteOrder> {
    let orders = || [ByteOrder::Little, ByteOrder::Big].into_iter();
    orders()
        .find(|&order| bytes.starts_with(&magic(order)))
        // The first packet may be the damaged one.
        .or_else(|| orders().find(|&order| find_packet(bytes, 0..bytes.len(), order).is_some()))
}

/// The offset of the first sound header whose magic number lies within `range`.
fn find_packet(bytes: &[u8], range: Range<usize>, order: ByteOrder) -> Option<usize> {
    memmem::find_iter(bytes.get(range.clone())?, &magic(order))
        .map(|at| range.start + at)
        .find(|&at| Header::read(&bytes[at..], order).is_ok())
}

/// Sizes are in bytes and count from the start of the packet.
struct Header {
    uuid: [u8; 16],
    size: usize,
    content_size: usize,
    packet_size: usize,
    scrambled: bool,
    checksummed: bool,
    version: Option<(u8, u8)>,
}

impl Header {
    fn read(bytes: &[u8], order: ByteOrder) -> Result<Self, String> {
        let word = |at: usize| {
            let word = *bytes.get(at..)?.first_chunk()?;
            Some(match order {
                ByteOrder::Little => u32::from_le_bytes(word) as usize,
                ByteOrder::Big => u32::from_be_bytes(word) as usize,
            })
        };
        if !bytes.starts_with(&magic(order)) {
            return Err("no metadata packet starts here: the magic number is missing".into());
        }
        let (Some(fixed), Some(content_bits), Some(packet_bits)) =
            (bytes.first_chunk::<HEADER_BYTES>(), word(24), word(28))
        else {
            return Err("the file ends inside the header of a metadata packet".into());
        };
        let [.., compression, encryption, checksum, major, minor] = *fixed;

        let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let is_draft = is_text(major) || content_bits == DRAFT_HEADER_BYTES * 8;
        let version = (!is_draft).then_some((major, minor));
        // Four bytes of JSON never make a number as small as a header's size.
        let sizes = PMETA_HEADER_BYTES * 8..=content_bits.min(0xff_ffff);
        let size = match (version, word(PMETA_HEADER_BYTES - 4)) {
            (None, _) => DRAFT_HEADER_BYTES,
            (Some((2, _)), Some(bits)) if bits % 8 == 0 && sizes.contains(&bits) => bits / 8,
            _ => HEADER_BYTES,
        };
        let whole_bytes = content_bits % 8 == 0 && packet_bits % 8 == 0;
        if !whole_bytes || !(size * 8..=packet_bits).contains(&content_bits) {
            return Err(format!(
                "a metadata packet has impossible sizes: {content_bits} bits of content in a \
                 packet of {packet_bits} bits"
            ));
        }
        Ok(Self {
            uuid: std::array::from_fn(|index| fixed[4 + index]),
            size,
            content_size: content_bits / 8,
            packet_size: packet_bits / 8,
            scrambled: compression != 0 || encryption != 0,
            checksummed: checksum != 0,
            version,
        })
    }
}

struct PacketReader<'a> {
    bytes: &'a [u8],
    order: ByteOrder,
    uuid: Option<[u8; 16]>,
    content: Vec<u8>,
    problems: Vec<ContainerProblem>,
}

impl PacketReader<'_> {
    fn read_all(&mut self) {
        let is_filler = |byte: &u8| *byte == 0 || byte.is_ascii_whitespace();
        let last = self.bytes.iter().rposition(|byte| !is_filler(byte));
        let end = last.map_or(0, |last| last + 1);
        let mut at = 0;
        while at < end {
            at = match Header::read(&self.bytes[at..], self.order) {
                Ok(header) => self.read_packet(at, &header),
                Err(message) => {
                    self.lose(at, message);
                    find_packet(self.bytes, at + 1..self.bytes.len(), self.order).unwrap_or(end)
                }
            };
        }
    }

    /// Takes the packet's text, and returns the offset of the next packet.
    fn read_packet(&mut self, at: usize, header: &Header) -> usize {
        self.check(at, header);
        let start = at + header.size;
        let declared_end = (at + header.packet_size).min(self.bytes.len());
        let intruder = find_packet(self.bytes, start..declared_end, self.order);
        let end = intruder.unwrap_or(declared_end);
        if header.scrambled {
            let message = "a metadata packet is compressed or encrypted, which is not supported";
            self.lose(at, message.into());
            return end;
        }

        let content = self.bytes.get(start..end.min(at + header.content_size));
        self.content.extend_from_slice(content.unwrap_or_default());
        let length = end - at;
        if length < header.content_size {
            let message = format!(
                "a metadata packet is cut short: {length} of its {} bytes are there",
                header.content_size
            );
            self.lose(at, message);
        } else if intruder.is_some() {
            let message = format!(
                "a metadata packet claims {} bytes, but the next one starts after {length}",
                header.packet_size
            );
            self.report(Severity::Departure, at, message);
        }
        end
    }

    fn check(&mut self, at: usize, header: &Header) {
        if *self.uuid.get_or_insert(header.uuid) != header.uuid {
            let message = "a metadata packet's UUID differs from the first packet's";
            self.report(Severity::Departure, at, message.into());
        }
        match header.version {
            Some((1, 8) | (2, 0)) => {}
            Some((major, minor)) => {
                let message =
                    format!("a metadata packet has version {major}.{minor}, not 1.8 or 2.0");
                self.report(Severity::Departure, at, message);
            }
            None => {
                let message = "a metadata packet's header has no version, as in drafts of CTF 1.8";
                self.report(Severity::Departure, at, message.into());
            }
        }
        if header.checksummed {
            let message = "the checksums of metadata packets are not verified";
            self.report(Severity::Note, at, message.into());
        }
    }

    fn lose(&mut self, at: usize, message: String) {
        self.content.push(HOLE);
        self.report(Severity::Error, at, message);
    }

    fn report(&mut self, severity: Severity, at: usize, message: String) {
        // A quirk of the writer shows in every packet, and is worth one report.
        let repeated = |problem: &ContainerProblem| problem.message == message;
        let has_room = self.problems.len() < super::limits::DIAGNOSTICS;
        if has_room && (severity == Severity::Error || !self.problems.iter().any(repeated)) {
            self.problems.push(ContainerProblem {
                severity,
                offset: at as u64,
                message,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use ByteOrder::{Big, Little};

    /// `tail` is the header from the version on.
    fn packet_with(order: ByteOrder, tail: &[u8], text: &[u8], padding: usize) -> Vec<u8> {
        let word = |bytes: usize| match order {
            Little => (bytes as u32 * 8).to_le_bytes(),
            Big => (bytes as u32 * 8).to_be_bytes(),
        };
        let content = DRAFT_HEADER_BYTES + tail.len() + text.len();
        let sizes = [word(content), word(content + padding)].concat();
        let padding = vec![0; padding];
        [
            &magic(order)[..],
            &[7; 16],
            &[0; 4],
            &sizes,
            &[0; 3],
            tail,
            text,
            &padding,
        ]
        .concat()
    }

    fn packets(texts: &[&str]) -> Vec<u8> {
        let packet = |text: &&str| packet_with(Little, &[1, 8], text.as_bytes(), 3);
        texts.iter().flat_map(packet).collect()
    }

    fn outcome(bytes: &[u8]) -> (String, Vec<(Severity, u64)>) {
        let Unwrapped { text, problems, .. } = unwrap(bytes);
        (
            text,
            problems
                .iter()
                .map(|problem| (problem.severity, problem.offset))
                .collect(),
        )
    }

    #[test]
    fn plain_text_from_any_editor() {
        let utf16 =
            |bytes: fn(u16) -> [u8; 2]| "\u{feff}a é".encode_utf16().flat_map(bytes).collect();
        let files: [Vec<u8>; 4] = [
            "a é\0\0".into(),
            "\u{feff}a é".into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for file in files {
            assert_eq!(
                unwrap(&file),
                Unwrapped {
                    text: "a é".into(),
                    ..Unwrapped::default()
                }
            );
        }
        assert_eq!(outcome(b"/* \xe9 */"), ("/* \u{fffd} */".into(), vec![]));
    }

    #[test]
    fn packets_join_even_inside_a_character() {
        for order in [Little, Big] {
            let parts = [
                packet_with(order, &[1, 8], b"a\xc3", 5),
                packet_with(order, &[1, 8], b"\xa9b", 0),
            ];
            let expected = Unwrapped {
                text: "aéb".into(),
                packetized: true,
                byte_order: Some(order),
                uuid: Some([7; 16]),
                problems: vec![],
            };
            assert_eq!(unwrap(&[&parts.concat()[..], b"\0\0\n"].concat()), expected);
        }
    }

    #[test]
    fn ctf2_comes_with_either_header() {
        let text = "\x1e{\"type\": \"preamble\"}";
        for tail in [&[2, 0][..], &[2, 0, 0, 0, 0, 0, 0, 1, 0x60]] {
            assert_eq!(
                outcome(&packet_with(Big, tail, text.as_bytes(), 9)),
                (text.into(), vec![])
            );
        }
    }

    #[test]
    fn draft_headers_are_reported_once() {
        let file = [&b"trace"[..], b" {};", b""]
            .map(|text| packet_with(Little, &[], text, 4))
            .concat();
        assert_eq!(
            outcome(&file),
            ("trace {};".into(), vec![(Severity::Departure, 0)])
        );
    }

    #[test]
    fn a_cut_keeps_the_text_before_it() {
        let file = packets(&["one ", "two"]);
        assert_eq!(outcome(&file[..file.len() - 2]), ("one two".into(), vec![]));
        assert_eq!(
            outcome(&file[..file.len() - 4]),
            ("one tw".into(), vec![(Severity::Error, 44)])
        );
        assert_eq!(
            outcome(&file[..50]),
            ("one ".into(), vec![(Severity::Error, 44)])
        );
    }

    #[test]
    fn a_damaged_packet_leaves_a_hole() {
        // The magic number, the content size and the compression scheme.
        for offset in [0, 25, 32] {
            for (start, text) in [(0, "\0two end"), (44, "one \0end")] {
                let mut file = packets(&["one ", "two ", "end"]);
                file[start + offset] = 0x7f;
                assert_eq!(
                    outcome(&file),
                    (text.into(), vec![(Severity::Error, start as u64)])
                );
            }
        }
    }

    #[test]
    fn a_wrong_packet_size_hides_no_packet() {
        let mut file = packets(&["one ", "two"]);
        file[30] = 1;
        assert_eq!(
            outcome(&file),
            ("one two".into(), vec![(Severity::Departure, 0)])
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn untouched_packets_survive(changes in prop::collection::vec((44..88usize, any::<u8>()), 1..6)) {
            let mut file = packets(&["one ", "two ", "end"]);
            for (offset, byte) in changes {
                file[offset] = byte;
            }
            let text = unwrap(&file).text;
            prop_assert!(text.starts_with("one ") && text.ends_with("end"), "{text:?}");
        }
    }
}
