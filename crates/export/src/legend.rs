//! The legend: every state that the picture's kinds of row can have, with its meaning.

use sillage_timeline::{State, Term, TrackKind};

use crate::Picture;
use crate::svg::{MARGIN, Svg, escape, put};

const LINE: u32 = 15;
/// Each further line of a meaning.
const WRAPPED_LINE: u32 = 12;
const COLUMN: u32 = 560;
/// These two leave room for DejaVu Sans, which stands in for Helvetica on Linux and is wider.
const CHARACTER_PIXELS: f64 = 5.2;
const MEANING_START: u32 = 172;

enum Line<'a> {
    Heading(&'static str),
    State(&'a Term),
    Loss,
}

/// Returns where the legend ends.
pub fn draw(picture: &Picture<'_>, top: u32, svg: &mut Svg) -> u32 {
    let is_drawn = |kind: &TrackKind| {
        picture
            .rows
            .keys()
            .any(|&id| picture.timeline.tracks[id as usize].kind == *kind)
    };
    let section = |kind: TrackKind| {
        let states = (picture.timeline.legend.iter())
            .filter(move |term| term.state.info().kind == kind)
            .map(Line::State);
        [Line::Heading(kind.title())]
            .into_iter()
            .chain(states)
            .collect::<Vec<_>>()
    };
    let sections = TrackKind::ALL.into_iter().filter(is_drawn).map(section);
    let sections: Vec<_> = sections
        .chain([vec![Line::Heading("Any row"), Line::Loss]])
        .collect();

    let columns = ((picture.width - 2 * MARGIN) / COLUMN).max(1);
    let width = (picture.width - 2 * MARGIN) / columns;
    let (occurring, mut bottoms) = (picture.states(), vec![top; columns as usize]);
    let window = &picture.scale.window;
    let has_loss = picture
        .timeline
        .losses
        .iter()
        .any(|loss| loss.begin < window.end && loss.end >= window.start);
    for section in sections {
        let Some((column, y)) = (0..).zip(&mut bottoms).min_by_key(|(_, bottom)| **bottom) else {
            break;
        };
        let x = MARGIN + column * width;
        for line in section {
            let (name, meaning, fill, height, occurs) = match line {
                Line::Heading(title) => {
                    put!(
                        svg,
                        r#"<text x="{x}" y="{}" class="bold">{title}</text>"#,
                        *y + 11
                    );
                    *y += LINE;
                    continue;
                }
                Line::State(term) => (
                    term.name.as_str(),
                    term.meaning.as_str(),
                    svg.fill(term.state),
                    term.state.info().height,
                    occurring.contains(&term.state),
                ),
                Line::Loss => (
                    State::LOSS.0,
                    State::LOSS.1,
                    "url(#loss)".into(),
                    100,
                    has_loss,
                ),
            };
            let height = (u32::from(height) * 12).div_ceil(100);
            let first_sentence = meaning.split_inclusive(". ").next().unwrap_or(meaning);
            let room = (f64::from(width - MEANING_START - 8) / CHARACTER_PIXELS) as usize;
            put!(
                svg,
                r#"<g opacity="{}"><title>{}</title>"#,
                if occurs { 1.0 } else { 0.5 },
                escape(meaning, usize::MAX)
            );
            put!(
                svg,
                r#"<rect x="{x}" y="{}" width="22" height="{height}" fill="{fill}"/>"#,
                *y + 1 + (12 - height) / 2
            );
            put!(svg, r#"<text x="{}" y="{}">{name}</text>"#, x + 28, *y + 11);
            for (place, text) in wrap(first_sentence, room).iter().enumerate() {
                if place > 0 {
                    *y += WRAPPED_LINE;
                }
                put!(
                    svg,
                    r#"<text x="{}" y="{}" font-size="10" class="faint">{}</text>"#,
                    x + MEANING_START,
                    *y + 11,
                    escape(text, usize::MAX)
                );
            }
            put!(svg, "</g>");
            *y += LINE;
        }
        *y += 5;
    }
    bottoms.into_iter().max().unwrap_or(top)
}

/// Lines of at most `room` characters. Only a word that is longer than a line is broken.
fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let letters: Vec<char> = word.chars().collect();
        for piece in letters.chunks(room.max(1)) {
            match lines.last_mut() {
                Some(line) if line.chars().count() + piece.len() < room => {
                    line.push(' ');
                    line.extend(piece);
                }
                _ => lines.push(piece.iter().collect()),
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn a_meaning_is_wrapped_and_loses_nothing() {
        assert_eq!(wrap("one two three. ", 7), ["one two", "three."]);
        assert_eq!(wrap("one two", 6), ["one", "two"]);
        assert_eq!(wrap("a ééééé b", 4), ["a", "éééé", "é b"]);
    }
}
