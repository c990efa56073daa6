//! Lines of text, from what a program writes to one port or channel a few bytes at a time.

use foldhash::HashMap;

use super::classes::{Class, Event};

/// A longer line comes as several.
const MOST_LINE_BYTES: usize = 4096;
/// Ports and channels that are in the middle of a line. Others are not read as text meanwhile.
const MOST_OPEN: usize = 4096;
/// Fewer characters with no line end may well be a number.
const LEAST_UNENDED: usize = 5;

/// A port, or a master and a channel.
type Key = [Option<u64>; 2];

#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    is_binary: bool,
}

#[derive(Default)]
pub struct Lines(HashMap<Key, Line>);

fn event(key: Key, line: Line, least: usize) -> Option<Event> {
    let text = String::from_utf8(line.bytes)
        .ok()
        .filter(|it| !line.is_binary && it.len() >= least)?;
    let class = if key[1].is_some() {
        Class::StmText
    } else {
        Class::ItmText
    };
    Some(Event {
        text,
        ..Event::new(class, &key)
    })
}

impl Lines {
    /// Gives `each` the lines that an event ends.
    pub fn follow(&mut self, written: &Event, mut each: impl FnMut(Event)) {
        let [first, second, third, fourth, ..] = written.numbers;
        let (key, bits, value) = match written.class {
            Class::ItmWrite => ([first, None], second.map(|bytes| 8 * bytes), third),
            Class::StmWrite => ([first, second], third, fourth),
            Class::StmFlag => {
                return self
                    .end([first, second], LEAST_UNENDED)
                    .into_iter()
                    .for_each(each);
            }
            _ => return,
        };
        if self.0.len() == MOST_OPEN && !self.0.contains_key(&key) {
            return;
        }
        for &byte in &value.unwrap_or(0).to_le_bytes()[..bits.unwrap_or(0) as usize / 8] {
            let line = self.0.entry(key).or_default();
            match byte {
                0 | b'\r' | b'\n' => {}
                b'\t' | 0x1b | b' '..=b'~' | 0x80..=0xf4 if !line.is_binary => {
                    line.bytes.push(byte)
                }
                _ => line.is_binary = true,
            }
            if byte == b'\n'
                || line.bytes.len() >= MOST_LINE_BYTES && byte.is_ascii()
                || line.bytes.len() > 2 * MOST_LINE_BYTES
            {
                self.end(key, 1).into_iter().for_each(&mut each);
            }
        }
    }

    fn end(&mut self, key: Key, least: usize) -> Option<Event> {
        event(key, self.0.remove(&key)?, least)
    }

    /// Nothing will continue the lines that are open.
    pub fn end_all(&mut self) -> impl Iterator<Item = Event> + use<> {
        let mut all = Vec::from_iter(self.0.drain());
        all.sort_by_key(|&(key, _)| key);
        all.into_iter()
            .filter_map(|(key, line)| event(key, line, LEAST_UNENDED))
    }
}
