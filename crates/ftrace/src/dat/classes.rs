//! The class of each kind of record, and the packing of its events.

use std::collections::HashMap;
use std::sync::Arc;

use sillage_model::{ByteBuffer, EventClass, Integer, Member, Scope, Structure, Type, until_null};
use sillage_tracefs::{Abi, FieldFormat, Format, Kernel, Packer, format_printk};

use super::page::COMMON_FIELDS;

/// The kernel's limit, with the null byte.
const NAME: usize = 16;

/// The last name that the kernel saved for each thread.
#[derive(Default)]
pub struct SavedNames(HashMap<i32, [u8; NAME]>);

impl SavedNames {
    /// Each line is a thread's id, a space and its name. The kernel has a name of its own for 0.
    pub fn parse(cmdlines: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (tid, name) = line.split_at(memchr::memchr(b' ', line)?);
            let mut padded = [0; NAME];
            padded
                .iter_mut()
                .zip(&name[1..])
                .for_each(|(to, from)| *to = *from);
            Some((str::from_utf8(tid).ok()?.parse().ok()?, padded))
        };
        let lines = cmdlines.split(|&byte| byte == b'\n');
        Self(lines.chain([&b"0 <idle>"[..]]).filter_map(entry).collect())
    }
}

/// Packs [`Scope::Common`]. Most events have the thread of the one before.
#[derive(Default)]
pub struct Context {
    tid: Option<i32>,
    packed: [u8; 32],
}

impl Context {
    const SIZE: usize = 4 + NAME + 2;

    pub fn structure() -> Structure {
        let byte = |base| {
            Type::Integer(Integer {
                base,
                ..Integer::new(8, false)
            })
        };
        Structure::new(vec![
            Member::new("tid", Type::Integer(Integer::new(32, true))),
            Member::new("saved_comm", Type::Text(Some(NAME))),
            Member::new("flags", byte(16)),
            Member::new("preempt_count", byte(10)),
        ])
    }

    #[inline(always)]
    pub fn pack(&mut self, raw: &[u8], abi: Abi, names: &SavedNames, out: &mut ByteBuffer) {
        let tid = abi.read(raw, 4, 4).unwrap_or(0) as i32;
        if self.tid.replace(tid) != Some(tid) {
            self.packed[..4].copy_from_slice(&tid.to_le_bytes());
            self.packed[4..4 + NAME].copy_from_slice(names.0.get(&tid).unwrap_or(&[0; NAME]));
        }
        let room = out.room::<32>();
        *room = self.packed;
        room[4 + NAME..Self::SIZE].copy_from_slice(&raw[2..4]);
        out.advance(Self::SIZE);
    }
}

pub enum Payload {
    Fields(Packer),
    /// `trace_marker`'s text, without the line end that the kernel adds.
    Marker(Packer, FieldFormat),
    /// `trace_printk`'s fields and then its message: the address of its text, and any arguments.
    Message(Packer, FieldFormat, Option<FieldFormat>),
    /// A record whose format is missing.
    Raw,
}

impl Payload {
    pub fn new(format: &Format, abi: Abi) -> Self {
        let (packer, field) = (Packer::new(format, abi), |name| format.field(name).cloned());
        let ends_with_text = || {
            matches!(
                packer.payload().members().last(),
                Some(Member {
                    ty: Type::Text(None),
                    ..
                })
            )
        };
        match (
            &*format.system,
            &*format.name,
            field("fmt").or(field("str")),
        ) {
            ("ftrace", "print", _) if ends_with_text() => {
                Self::Marker(packer, format.fields[format.fields.len() - 1].clone())
            }
            ("ftrace", "bprint" | "bputs", Some(text)) => Self::Message(packer, text, field("buf")),
            _ => Self::Fields(packer),
        }
    }

    /// Without what depends on the instance.
    pub fn class(&self, name: String, kernel: &Arc<Kernel>) -> EventClass {
        let mut quiet = vec![(Scope::Common, "flags"), (Scope::Common, "preempt_count")];
        let (payload, glosses) = match self {
            Self::Fields(packer) | Self::Marker(packer, _) => {
                (packer.payload(), packer.glosses(kernel))
            }
            Self::Message(packer, text, _) => {
                let (mut members, mut glosses) =
                    (packer.payload().members().to_vec(), packer.glosses(kernel));
                members.push(Member::new(
                    "message",
                    Type::Optional(Box::new(Type::Text(None))),
                ));
                glosses.retain(|gloss| gloss.path != text.name);
                quiet.push((Scope::Payload, "buf"));
                (Structure::new(members), glosses)
            }
            Self::Raw => (
                Structure::new(vec![Member::new("raw", Type::Blob(None))]),
                Vec::new(),
            ),
        };
        EventClass {
            name,
            scopes: [None, None, None, Some(Arc::new(payload))],
            glosses,
            quiet,
            ..EventClass::default()
        }
    }

    /// False if the record is too short for its format.
    #[inline(always)]
    pub fn pack(&self, raw: &[u8], abi: Abi, kernel: &Kernel, out: &mut ByteBuffer) -> bool {
        match self {
            Self::Fields(packer) => packer.pack(raw, out),
            _ => self.pack_other(raw, abi, kernel, out),
        }
    }

    fn pack_other(&self, raw: &[u8], abi: Abi, kernel: &Kernel, out: &mut ByteBuffer) -> bool {
        match self {
            Self::Fields(packer) | Self::Marker(packer, _) | Self::Message(packer, ..)
                if !packer.pack(raw, out) =>
            {
                return false;
            }
            Self::Fields(_) => {}
            Self::Marker(_, text) => {
                if text
                    .bytes(raw, abi)
                    .is_some_and(|text| until_null(text).ends_with(b"\n"))
                {
                    out.truncate(out.len() - 2);
                    out.push(0);
                }
            }
            Self::Message(_, address, arguments) => {
                let text = address
                    .integer(raw, abi)
                    .and_then(|address| kernel.string(address));
                out.push(text.is_some().into());
                if let Some(text) =
                    text.map(|text| until_null(text.strip_suffix(b"\n").unwrap_or(text)))
                {
                    match arguments
                        .as_ref()
                        .and_then(|arguments| arguments.bytes(raw, abi))
                    {
                        Some(arguments) => format_printk(text, arguments, abi, kernel, out),
                        None => out.put(text),
                    }
                    out.push(0);
                }
            }
            Self::Raw => {
                out.put(&((raw.len() - COMMON_FIELDS) as u32).to_le_bytes());
                out.put(&raw[COMMON_FIELDS..]);
            }
        }
        true
    }
}
