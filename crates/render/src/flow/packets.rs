//! One line for each packet.

use sillage_flow::{Flow, PacketRow};
use sillage_model::ByteBuffer;

use super::cells::{Cells, Form};
use super::put_time;
use crate::number::{put_hex, put_hex_byte};

pub const PACKET_COLUMNS: &str = "buffer,source,offset,bytes,name,fields,meaning,ticks,time_ns";

/// Of the text's column of bytes. Only a sync point is longer.
const BYTES_WIDTH: usize = 22;

pub fn put_packet(
    flow: &Flow,
    form: Form,
    buffer: usize,
    row: &PacketRow<'_>,
    out: &mut ByteBuffer,
) {
    let (cpu, time) = (flow.buffers[buffer].cpu, flow.nanoseconds(row.ticks));
    let put_bytes =
        |out: &mut ByteBuffer| row.bytes.iter().for_each(|&byte| put_hex_byte(byte, out));
    if form == Form::Text {
        match (time, flow.timebase) {
            (None, Some(_)) => out.put(b"- "),
            _ => put_time(time, out),
        }
        match cpu {
            Some(cpu) => out.put(format!("cpu{cpu} ").as_bytes()),
            None if flow.buffers.len() > 1 => out.put(format!("buffer{buffer} ").as_bytes()),
            None => {}
        }
        if let Some(source) = &flow.buffers[buffer].source {
            out.put(format!("id{:#04x} ", source.id).as_bytes());
        }
        out.put_first(
            b"0000000",
            ((row.offset | 1).leading_zeros() as usize / 4).saturating_sub(8),
        );
        put_hex(row.offset, b'a', out);
        out.put(b"  ");
        put_bytes(out);
        out.put_first(
            &[b' '; 32],
            BYTES_WIDTH.saturating_sub(2 * row.bytes.len()) + 2,
        );
        out.put(row.name.as_bytes());
        out.put_first(b" ", usize::from(!row.words.is_empty()));
        out.put(row.words.as_bytes());
        return out.push(b'\n');
    }
    let mut bytes = ByteBuffer::default();
    put_bytes(&mut bytes);
    let cells = &mut Cells { form, out };
    let fields = row
        .fields
        .iter()
        .map(|&(name, value)| (name.to_owned(), cells.big_value(Some(value))));
    let fields = serde_json::Value::Object(fields.collect());
    cells.buffer(flow, buffer);
    cells.big("offset", Some(row.offset));
    cells.word("bytes", std::str::from_utf8(bytes.as_slice()).ok());
    cells.word("name", Some(row.name));
    cells.nested("fields", &fields);
    cells.text("meaning", Some(row.words).filter(|words| !words.is_empty()));
    cells.big("ticks", Some(row.ticks).filter(|&ticks| ticks != 0));
    cells.big("time_ns", time);
    cells.end();
}
