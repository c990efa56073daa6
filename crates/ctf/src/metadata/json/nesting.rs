//! How deep field classes are written inside one another, from one pass over their text.
//!
//! Reading opens a value one level at a time, and passes over all that is inside it each time. It
//! would go through the text hundreds of times before it met the limit.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Class,
    /// A list of members or options, or one of them.
    Between,
    /// Such as attributes, which may hold anything.
    Other,
}

/// `class` is a JSON object, and is a level itself. Aliases are not followed, nor are properties
/// with escapes in their names, so reading may yet find more.
pub fn levels(class: &str) -> usize {
    let (mut open, mut key) = (Vec::<Open>::new(), "");
    let (mut level, mut deepest) = (0usize, 0usize);
    let mut bytes = class.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => {
                let mut is_escaped = false;
                let end = bytes.find(|&(_, byte)| {
                    let is_end = byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    is_end
                });
                key = end.map_or("", |(end, _)| &class[at + 1..end]);
            }
            b'{' | b'[' => {
                let kind = match (open.last().copied(), std::mem::take(&mut key)) {
                    (Some(Open::Other), _) => Open::Other,
                    (None, _) | (_, "field-class" | "element-field-class") => Open::Class,
                    (Some(Open::Class), "member-classes" | "options")
                    | (Some(Open::Between), "") => Open::Between,
                    _ => Open::Other,
                };
                open.push(kind);
                level += usize::from(kind == Open::Class);
                deepest = deepest.max(level);
            }
            b'}' | b']' => level -= usize::from(open.pop() == Some(Open::Class)),
            b',' => key = "",
            _ => {}
        }
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::levels;

    #[test]
    fn only_field_classes_are_levels() {
        for (class, expected) in [
            (r#"{"element-field-class": {"field-class": {}}}"#, 3),
            (r#"{"options":[{"field-class":{}},{"field-class":{}}]}"#, 2),
            (r#"{"member-classes":[{"field-class":"u8"},{}]}"#, 1),
            (r#"{"attributes":{"field-class":{}}}"#, 1),
            (r#"{"a":"\"}é","b":"[\\","field-class":{}}"#, 2),
        ] {
            assert_eq!(levels(class), expected, "{class}");
        }
    }
}
