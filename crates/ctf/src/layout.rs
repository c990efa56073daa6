//! A trace class compiled for reading.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sillage_model::{Clock, EventClass, Structure};

use crate::decode::{Program, QuickHeader, structure_type};
use crate::metadata::{self, ByteOrder, FieldClass, Key, Length, Role, ScalarEncoding, TraceClass};

pub const MAGIC: u32 = 0xc1fc_1fc1;

/// Event ids below this are looked up in a table, the others in a map.
const TABLE_IDS: u64 = 1 << 16;

pub struct Layout {
    pub uuid: Option<[u8; 16]>,
    /// Set once the packets have shown that the metadata was written anew.
    pub ignores_uuid: AtomicBool,
    /// The bytes that every packet starts with, if there are such.
    pub magic: Option<[u8; 4]>,
    /// Whether the packets have the magic number in the other byte order than the metadata says.
    pub has_swapped_magic: bool,
    pub packet_header: Program,
    pub key_count: u32,
    pub streams: Vec<StreamLayout>,
    /// Whether a packet's narrow timestamps count on from the packet before, or from zero.
    pub clock_runs_on: bool,
    /// Before 2.8, LTTng gave streams no id, but it has always written one for each class and CPU,
    /// in files of its own.
    pub has_stream_per_cpu: bool,
    stream_indexes: HashMap<u64, usize>,
}

pub struct StreamLayout {
    pub id: u64,
    pub clock: Option<Clock>,
    pub packet_context: Program,
    pub context_type: Option<Arc<Structure>>,
    pub event_header: Program,
    pub quick_header: Option<QuickHeader>,
    /// Indexes in the recording's classes.
    pub classes: Range<usize>,
    /// The contexts and payload of each of those.
    pub bodies: Vec<Program>,
    /// By event id.
    pub table: Vec<Entry>,
    large_ids: HashMap<u64, u32>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// Index in [`StreamLayout::bodies`]; out of range if no event has this id.
    pub body: u32,
    /// [`Program::plain_size`], or `u32::MAX`.
    pub plain_size: u32,
}

impl Layout {
    /// Adds the trace's event classes to `classes`. `clocks` has one for each clock class.
    pub fn new(
        class: &TraceClass,
        trace: usize,
        clocks: &[Clock],
        clock_runs_on: bool,
        classes: &mut Vec<EventClass>,
    ) -> Self {
        let stream = |stream| StreamLayout::new(stream, trace, clocks, classes);
        let streams: Vec<_> = class.streams.iter().map(stream).collect();
        Self {
            uuid: class.uuid,
            ignores_uuid: AtomicBool::new(false),
            magic: class.packet_header.as_ref().and_then(magic_bytes),
            has_swapped_magic: false,
            packet_header: Program::skipping(class.packet_header.as_ref()),
            key_count: class.key_count,
            stream_indexes: streams
                .iter()
                .enumerate()
                .map(|(index, s)| (s.id, index))
                .collect(),
            streams,
            clock_runs_on,
            has_stream_per_cpu: false,
        }
    }

    pub fn stream_index(&self, id: u64) -> Option<usize> {
        self.stream_indexes.get(&id).copied()
    }
}

fn magic_bytes(header: &metadata::Structure) -> Option<[u8; 4]> {
    let FieldClass::Scalar(first) = &header.members.first()?.class else {
        return None;
    };
    let ScalarEncoding::Fixed {
        bits: 32,
        byte_order,
        reversed: false,
        ..
    } = first.encoding
    else {
        return None;
    };
    first
        .roles
        .contains(&Role::PacketMagic)
        .then_some(match byte_order {
            ByteOrder::Little => MAGIC.to_le_bytes(),
            ByteOrder::Big => MAGIC.to_be_bytes(),
        })
}

impl StreamLayout {
    fn new(
        stream: &metadata::StreamClass,
        trace: usize,
        clocks: &[Clock],
        classes: &mut Vec<EventClass>,
    ) -> Self {
        let type_of = |scope: &Option<_>| Some(Arc::new(structure_type(scope.as_ref()?, false)));
        let context_type = stream
            .packet_context
            .as_ref()
            .map(|scope| structure_type(scope, true));
        let context_type = context_type
            .filter(|ty| !ty.members().is_empty())
            .map(Arc::new);
        let common_type = type_of(&stream.common_context);
        let mut layout = Self {
            id: stream.id,
            clock: stream.clock.map(|index| clocks[index].clone()),
            packet_context: Program::storing(&stream.packet_context, true),
            context_type,
            event_header: Program::skipping(stream.event_header.as_ref()),
            quick_header: None,
            classes: classes.len()..classes.len() + stream.events.len(),
            bodies: Vec::with_capacity(stream.events.len()),
            table: Vec::new(),
            large_ids: HashMap::new(),
        };
        let mut used_keys = HashSet::new();
        for event in &stream.events {
            let scopes = [
                &stream.common_context,
                &event.specific_context,
                &event.payload,
            ];
            let members = scopes
                .into_iter()
                .flatten()
                .flat_map(|scope| &scope.members);
            members.for_each(|member| collect_used_keys(&member.class, &mut used_keys));
            layout.add(
                event.id,
                Program::storing(scopes.into_iter().flatten(), false),
            );
            classes.push(EventClass {
                name: event
                    .name
                    .clone()
                    .unwrap_or_else(|| EventClass::UNNAMED.into()),
                trace,
                log_level: event.log_level,
                emf_uri: event.emf_uri.clone(),
                scopes: [
                    layout.context_type.clone(),
                    common_type.clone(),
                    type_of(&event.specific_context),
                    type_of(&event.payload),
                ],
                ..EventClass::default()
            });
        }
        let quick = |header| QuickHeader::of(header, |key| used_keys.contains(&key));
        if !layout.bodies.iter().any(|body| body.has_roles) {
            layout.quick_header = stream.event_header.as_ref().and_then(quick);
        }
        layout
    }

    fn add(&mut self, id: u64, body: Program) {
        let index = self.bodies.len() as u32;
        // The table stays in proportion to the metadata, however the ids are spread.
        if id < TABLE_IDS.min(256 + 64 * self.classes.len() as u64) {
            let absent = Entry {
                body: u32::MAX,
                plain_size: u32::MAX,
            };
            self.table
                .resize(self.table.len().max(id as usize + 1), absent);
            let plain_size = body.plain_size().and_then(|size| size.try_into().ok());
            self.table[id as usize] = Entry {
                body: index,
                plain_size: plain_size.unwrap_or(u32::MAX),
            };
        } else {
            self.large_ids.insert(id, index);
        }
        self.bodies.push(body);
    }

    /// The index in [`bodies`](Self::bodies) of the event with this id.
    pub fn body_index(&self, id: u64) -> Option<usize> {
        let index = match usize::try_from(id).ok().and_then(|id| self.table.get(id)) {
            Some(entry) => entry.body,
            None => *self.large_ids.get(&id)?,
        };
        Some(index as usize).filter(|&index| index < self.bodies.len())
    }
}

fn collect_used_keys(class: &FieldClass, keys: &mut HashSet<Key>) {
    let key_of = |length| match length {
        Length::Dynamic(key) => Some(key),
        Length::Static(_) => None,
    };
    match class {
        FieldClass::Scalar(_) => {}
        FieldClass::Text(text) => keys.extend(text.length.and_then(key_of)),
        FieldClass::Blob(blob) => keys.extend(key_of(blob.length)),
        FieldClass::Structure(structure) => {
            structure
                .members
                .iter()
                .for_each(|member| collect_used_keys(&member.class, keys));
        }
        FieldClass::Array(array) => {
            keys.extend(key_of(array.length));
            collect_used_keys(&array.element, keys);
        }
        FieldClass::Optional(optional) => {
            keys.insert(optional.selector);
            collect_used_keys(&optional.class, keys);
        }
        FieldClass::Variant(variant) => {
            keys.insert(variant.selector);
            variant
                .options
                .iter()
                .for_each(|option| collect_used_keys(&option.class, keys));
        }
    }
}
