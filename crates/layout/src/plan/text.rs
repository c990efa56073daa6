//! A plan for people.

use sillage_ctf::metadata::Role::{EventClassId, PacketContentBits, PacketTotalBits};
use sillage_ctf::metadata::{ByteOrder, Section, StreamClass, TraceClass};
use sillage_model::words::{count, number};

use super::{Block, EVENT_START, Owner, PACKET_START, Row, Size};
use crate::words;

/// Bytes that a row's picture has room for.
const CELLS: u64 = 8;

/// A longer name pushes its own row out of line, not all the others.
const WIDEST_COLUMN: usize = 40;

#[derive(Default)]
pub struct Line {
    pub lead: String,
    /// May be wrapped, to the right of `lead`.
    pub text: String,
    pub is_heading: bool,
}

fn heading(text: String) -> Line {
    Line {
        text,
        is_heading: true,
        ..Line::default()
    }
}

fn note(text: impl Into<String>) -> Line {
    Line {
        lead: "  ".into(),
        text: text.into(),
        is_heading: false,
    }
}

pub fn introduction(trace: &TraceClass, title: String) -> Vec<Line> {
    let mut lines = vec![
        heading(title),
        note("A stream file is a run of packets: a header, a context, then events."),
        note(
            "Offsets are in bytes; 4:5 is 5 bits into byte 4. le and be are little- and big-endian.",
        ),
        note("The picture shows a field's bytes in an 8-byte row: █ whole, ▌ in part, ░ padding."),
    ];
    let clocks = trace.clocks.iter();
    lines.extend(clocks.map(|clock| {
        note(format!(
            "The {} {}.",
            words::clock_name(clock),
            words::clock(clock)
        ))
    }));
    lines
}

pub fn lines(trace: &TraceClass, block: &Block<'_>) -> Vec<Line> {
    let size = block.size.map(words::size);
    let mut lines = vec![Line::default()];
    match block.owner {
        Owner::Trace if block.sections.is_empty() => {
            lines.push(heading("Packets have no header".into()));
        }
        Owner::Trace => lines.push(heading("Every packet".into())),
        Owner::Stream(stream) => {
            let events = count(stream.events.len() as u64, "kind") + " of event";
            lines.push(heading(format!(
                "Stream class {}, with {events}",
                stream.id
            )));
            lines.extend(size.map(|size| note(format!("A packet's events start after {size}."))));
            lines.extend(stream_notes(stream, block).map(note));
        }
        Owner::Event(stream, event) => {
            let of = (trace.streams.len() > 1).then(|| format!(" of stream class {}", stream.id));
            let size = size.map_or("its size varies".into(), |size| format!("{size} in all"));
            let (name, of) = (words::name_of(event), of.unwrap_or_default());
            lines.push(heading(format!(
                "Event {name}: id {}{of}, {size}",
                event.id
            )));
            lines.extend(
                block
                    .sections
                    .is_empty()
                    .then(|| note("It has no fields of its own.")),
            );
        }
    }
    let rows = block.sections.iter().flat_map(|(_, rows)| rows);
    let widths = rows.map(cells).fold([0; 5], |widths: [usize; 5], cells| {
        std::array::from_fn(|index| {
            widths[index]
                .max(cells[index].chars().count())
                .min(WIDEST_COLUMN)
        })
    });
    for (section, rows) in &block.sections {
        let mut anchor = &*rows[0].anchor;
        lines.push(note(format!(
            "{}, from {anchor}:",
            words::section(*section)
        )));
        for row in rows {
            if anchor != &*row.anchor {
                anchor = &row.anchor;
                lines.push(Line {
                    lead: "    ".into(),
                    ..note(format!("from {anchor}:"))
                });
            }
            let ([offset, picture, size, name, ty], [a, b, c, d, e]) = (cells(row), widths);
            lines.push(Line {
                lead: format!("      {offset:>a$}  {picture:b$}  {size:c$}  {name:d$}  {ty:e$}  "),
                text: row.remarks.join("; "),
                is_heading: false,
            });
        }
    }
    lines
}

/// What follows from the fields that the stream class lacks.
fn stream_notes(stream: &StreamClass, block: &Block<'_>) -> impl Iterator<Item = &'static str> {
    let has = |section: Section, role| {
        let sections = block.sections.iter().filter(|(found, _)| *found == section);
        sections
            .flat_map(|(_, rows)| rows)
            .any(|row| row.roles.contains(&role))
    };
    let is_sized = has(Section::PacketContext, PacketTotalBits)
        || has(Section::PacketContext, PacketContentBits);
    let notes = [
        (
            !is_sized,
            "No field gives a packet's size, so a file is one packet.",
        ),
        (
            stream.clock.is_none(),
            "No field is tied to a clock, so events have no time.",
        ),
        (
            !has(Section::EventHeader, EventClassId) && stream.events.len() == 1,
            "No field selects an event class, so every event is of the only one.",
        ),
    ];
    notes
        .into_iter()
        .filter_map(|(holds, note)| holds.then_some(note))
}

fn cells(row: &Row) -> [String; 5] {
    let is_absolute = [PACKET_START, EVENT_START].contains(&&*row.anchor);
    let offset = format!(
        "{}{}",
        if is_absolute { "" } else { "+" },
        words::offset(row.offset)
    );
    let size = match row.size {
        Size::Fixed(bits) => words::size(bits),
        Size::Between(least, most) if (least | most) % 8 == 0 => {
            format!("{} to {}", number(least / 8), words::size(most))
        }
        Size::Between(least, most) => format!("{} to {}", number(least), count(most, "bit")),
        Size::Varies => "varies".into(),
    };
    let name = if row.is_padding {
        "(padding)"
    } else {
        &row.name
    };
    let order = row.byte_order.map_or("", |order| match order {
        ByteOrder::Little => " le",
        ByteOrder::Big => " be",
    });
    [
        offset,
        picture(row),
        size,
        "  ".repeat(row.depth) + name,
        format!("{}{order}", row.ty),
    ]
}

/// The field's bytes among the eight around its start; `»` if it goes on.
fn picture(row: &Row) -> String {
    let start = row.offset % (8 * CELLS);
    let (end, goes_on) = match row.size {
        _ if row.is_group => return String::new(),
        Size::Fixed(bits) => (start.saturating_add(bits), bits > 8 * CELLS - start),
        Size::Between(..) | Size::Varies => (start + 8 - start % 8, true),
    };
    let cell = |byte: u64| match (8 * byte + 8)
        .min(end)
        .saturating_sub((8 * byte).max(start))
    {
        0 if goes_on && 8 * byte == end => '»',
        0 => '·',
        _ if row.is_padding => '░',
        8 => '█',
        _ => '▌',
    };
    let more = if goes_on && end >= 8 * CELLS {
        '»'
    } else {
        ' '
    };
    (0..CELLS).map(cell).chain([more]).collect()
}
