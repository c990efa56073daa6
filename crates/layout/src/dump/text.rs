//! A dump for people.

use sillage_ctf::dump::{Kind, Piece, SAMPLE_BYTES};
use sillage_ctf::metadata::Section;
use sillage_model::words::count;

use super::values;
use crate::words;

const BYTES_A_LINE: usize = 8;

#[derive(Default)]
pub struct Text {
    /// That of the field before, so that a section is named only where it starts.
    section: Option<Section>,
    is_in_attempt: bool,
}

impl Text {
    pub fn lines(&mut self, piece: &Piece<'_>) -> Vec<String> {
        let (offset, size) = (words::offset(piece.position), words::size(piece.bits));
        let begins_attempt = piece.is_attempt && !self.is_in_attempt;
        self.is_in_attempt = piece.is_attempt;
        let mut lines = Vec::new();
        match piece.kind {
            Kind::Packet => {
                let number = piece.packet.unwrap_or_default();
                self.section = None;
                lines.extend([
                    String::new(),
                    format!("packet {number}: {size} at {offset}"),
                ]);
            }
            Kind::Event(event) => {
                self.section = None;
                let name = event.map_or("an event".into(), |event| {
                    format!("event {}", words::name_of(event))
                });
                lines.push(match piece.is_attempt {
                    true => format!("  not read, but as {name} it would be:"),
                    false => format!("  {name}: {size}"),
                });
            }
            Kind::Field {
                section,
                path,
                value,
                role,
            } => {
                if begins_attempt {
                    self.section = None;
                    lines.extend([
                        String::new(),
                        "not read, but as a packet it would be:".into(),
                    ]);
                }
                let is_new = self.section.replace(section) != Some(section);
                let text = value.map_or(format!("{path}: decoding stops here"), |view| {
                    let width = (!(piece.bits | piece.position).is_multiple_of(8))
                        .then_some(count(piece.bits, "bit"));
                    let remarks = values::meaning(view, role).into_iter().chain(width);
                    let remarks: String = remarks.map(|remark| format!(" ({remark})")).collect();
                    format!("{path} = {}{remarks}", values::text(view, role))
                });
                with_bytes(
                    piece,
                    if is_new { words::section(section) } else { "" },
                    &text,
                    &mut lines,
                );
            }
            Kind::Padding => with_bytes(piece, "", &format!("(padding, {size})"), &mut lines),
            Kind::Unlisted => with_bytes(
                piece,
                "",
                &format!("({size} more, in too many fields to list)"),
                &mut lines,
            ),
            Kind::Spare => with_bytes(
                piece,
                "end of packet",
                &format!("({size} not in use)"),
                &mut lines,
            ),
            Kind::Gap(gap) => {
                lines.push(format!("  !! at {offset}: {gap}"));
                if piece.bits > 0 {
                    let end = words::offset(piece.position + piece.bits);
                    with_bytes(
                        piece,
                        "passed over",
                        &format!("({size}, up to {end})"),
                        &mut lines,
                    );
                }
            }
        }
        lines
    }
}

fn with_bytes(piece: &Piece<'_>, label: &str, text: &str, lines: &mut Vec<String>) {
    let most = if matches!(piece.kind, Kind::Spare) {
        BYTES_A_LINE
    } else {
        SAMPLE_BYTES
    };
    let shown = &piece.bytes[..piece.bytes.len().min(most)];
    let is_cut = (shown.len() as u64) < piece.bits / 8;
    let count = shown.len().div_ceil(BYTES_A_LINE).max(1);
    for index in 0..count {
        let bytes = shown.chunks(BYTES_A_LINE).nth(index).unwrap_or_default();
        let hex = values::hex(bytes, " ")
            + if is_cut && index + 1 == count {
                " …"
            } else {
                ""
            };
        lines.push(match index {
            0 => format!("{}  {hex:<26} {label:<15} {text}", column(piece.position)),
            _ => format!("{:12}  {hex}", ""),
        });
    }
}

/// The bytes of all offsets line up, whether or not bits follow.
fn column(position: u64) -> String {
    match position % 8 {
        0 => format!("{:>10}  ", position / 8),
        _ => format!("{:>12}", words::offset(position)),
    }
}
