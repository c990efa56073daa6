//! The plan, the dump and the reader, on random metadata and on damaged data.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sillage_ctf::dump::{Dumper, Kind, Piece};
use sillage_ctf::metadata::{Section, TraceClass, tsdl};
use sillage_ctf::{Folder, Location};
use sillage_layout::plan::{self, Size};
use sillage_layout::{Selection, words};
use sillage_model::{Chunk, Gap, Scope, Value, View};

/// A type, and what follows a field's name in its declaration.
fn any_type() -> impl Strategy<Value = (String, String)> {
    let integer = (
        prop::sample::select(&[3, 8, 8, 13, 16, 32, 64][..]),
        prop::sample::select(&[1, 8, 8, 16, 32][..]),
    );
    let leaf = prop_oneof![
        4 => integer.prop_map(|(size, align)| format!("integer {{ size = {size}; align = {align}; }}")),
        1 => Just("string".into()),
    ];
    let plain = |ty| (ty, String::new());
    leaf.prop_map(plain).prop_recursive(3, 12, 3, move |inner| {
        let length = prop::sample::select(&["[0]", "[3]", "[stream.event.header.n]"][..]);
        prop_oneof![
            vec(inner.clone(), 1..4).prop_map(move |types| plain(structure(&types))),
            (inner.clone(), length)
                .prop_map(|((ty, inner), outer)| (ty, format!("{outer}{inner}"))),
            (inner.clone(), inner).prop_map(move |((a, a_end), (b, b_end))| {
                plain(format!(
                    "variant <stream.event.header.tag> {{ {a} x{a_end}; {b} y{b_end}; }}"
                ))
            }),
        ]
    })
}

fn structure(types: &[(String, String)]) -> String {
    let member = |(index, (ty, end)): (_, &(String, String))| format!("{ty} f{index}{end}; ");
    format!(
        "struct {{ {}}}",
        types.iter().enumerate().map(member).collect::<String>()
    )
}

fn metadata(order: &str, has_packets: bool, payloads: &[Vec<(String, String)>]) -> String {
    let event = |(id, types): (_, &Vec<_>)| {
        format!(
            "event {{ name = e{id}; id = {id}; fields := {}; }};",
            structure(types)
        )
    };
    let [header, context] = [
        "packet.header := struct { integer { size = 32; align = 8; byte_order = le; } magic; };",
        "packet.context := struct { integer { size = 16; align = 8; byte_order = le; } packet_size; };",
    ]
    .map(|scope| if has_packets { scope } else { "" });
    format!(
        "/* CTF 1.8 */
        typealias integer {{ size = 8; align = 8; }} := u8;
        trace {{ major = 1; minor = 8; byte_order = {order}; {header} }};
        stream {{
            {context}
            event.header := struct {{ u8 id; u8 n; enum : u8 {{ x, y }} tag; }};
        }};
        {}",
        payloads.iter().enumerate().map(event).collect::<String>()
    )
}

fn packet(content: Vec<u8>) -> Vec<u8> {
    let bits = 8 * (6 + content.len() as u16);
    [
        &0xc1fc_1fc1_u32.to_le_bytes()[..],
        &bits.to_le_bytes(),
        &content,
    ]
    .concat()
}

/// Each event's name, and then its values.
type Events = Vec<Vec<String>>;

fn leaves(view: View<'_>, found: &mut Vec<String>) {
    match view.resolve().value() {
        Value::Structure(members) => members.for_each(|(_, view)| leaves(view, found)),
        Value::Array(elements) => elements.for_each(|view| leaves(view, found)),
        value => found.push(format!("{value:?}")),
    }
}

fn read(folder: Folder) -> (Events, Vec<Gap>) {
    let recording = sillage_ctf::read(&[folder], Default::default());
    let (mut events, mut gaps, mut chunk) = (Vec::new(), Vec::new(), Chunk::default());
    for stream in 0..recording.streams.len() {
        let mut source = recording.source(stream, None);
        while source.fill(&mut chunk) {
            for row in &chunk.rows {
                let class = &recording.classes[row.class as usize];
                let (bytes, mut values) = (chunk.bytes.as_slice(), vec![class.name.clone()]);
                let payload = class.scope(Scope::Payload).unwrap();
                let members = payload.members_in(&bytes[row.offset as usize..]);
                members.for_each(|(_, view)| leaves(view, &mut values));
                events.push(values);
            }
            gaps.extend(chunk.gap.take());
            chunk.clear();
        }
    }
    (events, gaps)
}

/// By event name and path.
fn planned(class: &TraceClass) -> HashMap<(String, String), plan::Row> {
    let (all, mut rows) = (Selection::new(&[], [].into_iter()).unwrap(), HashMap::new());
    let Ok(()) = plan::blocks::<Infallible>(class, &all, |block| {
        if let plan::Owner::Event(_, event) = block.owner {
            let fields = block.sections.into_iter().flat_map(|(_, rows)| rows);
            rows.extend(fields.map(|row| ((words::name_of(event).into(), row.path.clone()), row)));
        }
        Ok(())
    });
    rows
}

fn check(metadata: &str, stream: &[u8]) {
    let directory = tempfile::tempdir().unwrap();
    let root = Location::new(directory.path());
    let files = [root.join("stream")];
    fs::write(root.join("metadata").path, metadata).unwrap();
    fs::write(&files[0].path, stream).unwrap();
    let (expected, gaps) = read(Folder::new(root.clone(), root.join("metadata"), &files));

    let class = tsdl::parse(metadata).trace.unwrap();
    let (rows, mut anchors) = (planned(&class), HashMap::new());
    let (mut events, mut reached) = (Events::new(), 0);
    let mut visit = |piece: Piece<'_>| {
        match piece.kind {
            _ if piece.is_attempt => return Ok(()),
            Kind::Event(event) => {
                events.push(vec![words::name_of(event.unwrap()).into()]);
                anchors =
                    HashMap::from([(plan::EVENT_START.into(), piece.position.next_multiple_of(8))]);
                return Ok(());
            }
            Kind::Packet | Kind::Gap(_) if piece.bits == 0 || piece.bytes.is_empty() => {
                return Ok(());
            }
            Kind::Field {
                section: Section::Payload,
                path,
                value,
                ..
            } => {
                let event = events.last_mut().unwrap();
                leaves(value.unwrap(), event);
                anchors.insert(format!("the start of `{path}`"), piece.position);
                // An element has no row of its own.
                if let Some(row) = rows.get(&(event[0].clone(), path.into())) {
                    let planned = anchors.get(&*row.anchor).map(|anchor| anchor + row.offset);
                    assert!(planned.is_none_or(|at| at == piece.position), "{row:?}");
                    assert!(
                        [Size::Varies, Size::Fixed(piece.bits)].contains(&row.size),
                        "{row:?}"
                    );
                }
                anchors.insert(format!("the end of `{path}`"), piece.position + piece.bits);
            }
            _ => {}
        }
        assert_eq!(piece.position, reached, "pieces must tile the file");
        assert!(stream[reached as usize / 8..].starts_with(piece.bytes));
        reached += piece.bits;
        Ok::<_, Infallible>(())
    };
    assert!(
        Dumper::new(&class, &files)
            .file(&files[0], 0, &gaps, &mut visit)
            .is_ok()
    );
    assert_eq!((events, reached), (expected, stream.len() as u64 * 8));
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_dump_has_the_readers_values_at_the_planned_places(
        order in prop::sample::select(&["le", "be"][..]),
        has_packets in prop::bool::weighted(0.7),
        payloads in vec(vec(any_type(), 1..5), 2),
        // Nearly always a valid id, length and tag.
        contents in vec(vec(prop_oneof![30 => 0..2u8, 1 => any::<u8>()], 0..300), 1..4),
        lost in prop::option::of((any::<prop::sample::Index>(), 1..40usize)),
    ) {
        let frame = |content| if has_packets { packet(content) } else { content };
        let mut stream: Vec<_> = contents.into_iter().flat_map(frame).collect();
        if let Some((start, count)) = lost.filter(|_| !stream.is_empty()) {
            let start = start.index(stream.len());
            stream.drain(start..stream.len().min(start + count));
        }
        check(&metadata(order, has_packets, &payloads), &stream);
    }
}
