//! What tracers and copying leave in a folder.

use std::fs::File;

use super::builder::{Edit, PACKET, at, bare, fields, metadata, open, packet, packets, single};

#[test]
fn unused_space_around_packets() {
    for filler in [0, 0xff] {
        let space = vec![filler; 500];
        let cases = [
            (
                [packets(0..2), space.clone()].concat(),
                "1 2 11 12 unused:s@400+500",
            ),
            (
                [packet(0), space.clone(), packet(1)].concat(),
                "1 2 unused:s@200+500 11 12",
            ),
            ([space.clone(), packet(0)].concat(), "unused:s@0+500 1 2"),
            (space, "unused-space:s"),
        ];
        for (file, expected) in cases {
            assert_eq!(single(metadata(), file).story(), expected);
        }
    }
}

#[test]
fn unused_space_after_bare_events() {
    let header = "event.header := struct { u8 id; u32 timestamp; };";
    for metadata in [
        bare("le", header, "u8 n;"),
        bare("le", &header.replace("u8 id;", "u8 other;"), "u8 n;"),
    ] {
        for filler in [0, 0xff] {
            let file = [vec![0, 5, 0, 0, 0, 1, 0, 6, 0, 0, 0, 2], vec![filler; 300]].concat();
            let story = single(&metadata, file).story_by(fields);
            assert!(story.ends_with("1 2 unused:s@12+300"), "{story}");
        }
    }
}

#[test]
fn other_files_cost_no_event() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("README", b"about this trace", "stray-file:README 1 2"),
        ("output", b"what a program printed", "stray-file:output 1 2"),
        (
            "metadata.orig",
            b"/* CTF 1.8 */",
            "stray-file:metadata.orig 1 2",
        ),
        (".DS_Store", b"\0\0\0\x01Bud1", "1 2"),
        ("chan_1", b"", "1 2"),
        (
            "chan_1",
            b"overwritten by something",
            "no-packet:chan_1 1 2",
        ),
        ("index/chan_0.idx", b"stale", "1 2"),
        ("index/chan_1.idx", b"", "missing-stream:chan_1 1 2"),
    ];
    for (name, bytes, expected) in cases {
        assert_eq!(
            open(metadata(), &[("chan_0", packet(0)), (name, bytes.into())]).story(),
            expected
        );
    }
}

#[test]
fn a_uuid_tells_a_foreign_file_unless_none_has_it() {
    let foreign = packet(1).set(0, at::UUID, 1);
    let files = [("a", packet(0)), ("b", foreign.clone())];
    assert_eq!(open(metadata(), &files).story(), "no-packet:b 1 2");
    assert_eq!(
        single(metadata(), foreign).story(),
        "metadata-mismatch:metadata 11 12"
    );
}

#[test]
fn metadata_as_editors_save_it() {
    let text = metadata();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let cases: [(&str, Vec<u8>); 5] = [
        ("metadata", format!("\u{feff}{text}").into()),
        ("metadata", text.replace('\n', "\r\n").into()),
        ("metadata", utf16(u16::to_le_bytes)),
        ("metadata", utf16(u16::to_be_bytes)),
        ("Metadata.txt", text.clone().into()),
    ];
    for (index, file) in cases.into_iter().enumerate() {
        assert_eq!(
            open("", &[file, ("s", packet(0))]).story(),
            "1 2",
            "case {index}"
        );
    }
}

#[test]
fn a_file_may_shrink_or_grow_while_it_is_read() {
    let resized = |size: usize| {
        let trace = single(metadata(), packets(0..4));
        let file = File::options().write(true).open(trace.path("s")).unwrap();
        file.set_len(size as u64).unwrap();
        trace
    };
    assert_eq!(resized(9 * PACKET).story(), "1 2 11 12 21 22 31 32");
    let shrunk = resized(2 * PACKET + 10);
    assert_eq!(shrunk.story(), "1 2 11 12 s@400-400");
    assert!(shrunk.causes()[0].contains("became shorter"));
}
