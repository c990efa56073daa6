//! An event's `format` file: its name, its id and where its fields are.

use std::fmt;

use crate::Abi;
use crate::abi::Int;

/// No ring buffer's record comes near this.
const MAX_RECORD: usize = 1 << 24;
const MAX_FIELDS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    pub id: u32,
    pub system: String,
    pub name: String,
    /// The event's own fields.
    pub fields: Vec<FieldFormat>,
    /// `common_type` and the others that every record starts with.
    pub common_fields: Vec<FieldFormat>,
    /// What follows `print fmt:`, not yet parsed.
    pub print_format: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldFormat {
    pub name: String,
    /// Of an array, the type of its elements.
    pub type_name: String,
    pub offset: usize,
    pub size: usize,
    pub signed: bool,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// An integer or a pointer of 1, 2, 4 or 8 bytes.
    Scalar,
    /// With the number of elements, if that is written as a number. A structure is its bytes.
    Array(Option<usize>),
    /// All that is left of the record.
    Rest,
    /// `__data_loc`: the length and the offset of the data. That of `__rel_loc` is relative to the
    /// field's end.
    Dynamic { relative: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    /// From 1.
    pub line: usize,
    pub cause: &'static str,
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for FormatError {}

impl Format {
    pub fn parse(system: &str, text: &[u8]) -> Result<Self, FormatError> {
        const PRINT: &[u8] = b"print fmt:";
        // The print format may hold line ends of its own.
        let (head, print_format) = match memchr::memmem::find(text, PRINT) {
            Some(at) => (&text[..at], text[at + PRINT.len()..].trim_ascii()),
            None => (text, &[][..]),
        };
        let (head, ..) = encoding_rs::UTF_8.decode(head);
        let (mut name, mut id) = (None, None);
        let (mut fields, mut common_fields) = (Vec::new(), Vec::new());
        for (index, line) in head.lines().enumerate() {
            let error = |cause| FormatError {
                line: index + 1,
                cause,
            };
            match line.trim_ascii().split_once(':') {
                Some(("name", value)) => name = Some(value.trim_ascii()),
                Some(("ID", value)) => {
                    let number = value.trim_ascii().parse();
                    id = Some(number.map_err(|_| error("the ID is not a number"))?);
                }
                Some(("field" | "field special", rest)) => {
                    let field = FieldFormat::parse(rest).map_err(error)?;
                    if fields.len() + common_fields.len() == MAX_FIELDS {
                        return Err(error("there are more than 1,024 fields"));
                    } else if fields.is_empty() && field.name.starts_with("common_") {
                        common_fields.push(field);
                    } else {
                        fields.push(field);
                    }
                }
                _ => {}
            }
        }
        let missing = |cause| FormatError { line: 1, cause };
        let mut format = Self {
            name: name.ok_or(missing("there is no `name:` line"))?.to_owned(),
            id: id.ok_or(missing("there is no `ID:` line"))?,
            system: system.to_owned(),
            fields,
            common_fields,
            print_format: print_format.to_vec(),
        };
        // A stack is declared with eight entries, and recorded with as many as it has.
        if let Some(callers) = format.stack_field() {
            format.fields[callers].shape = Shape::Rest;
        }
        Ok(format)
    }

    /// Such as `sched:sched_switch`.
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.system, self.name)
    }

    /// `name` has its prefix: `common_flags`.
    pub fn common(&self, name: &str) -> Option<&FieldFormat> {
        self.common_fields.iter().find(|field| field.name == name)
    }

    pub fn field(&self, name: &str) -> Option<&FieldFormat> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The index of the addresses in one of ftrace's own stack records.
    pub fn stack_field(&self) -> Option<usize> {
        let is_stack =
            self.system == "ftrace" && matches!(&*self.name, "kernel_stack" | "user_stack");
        is_stack.then(|| self.fields.iter().position(|field| field.name == "caller"))?
    }
}

impl FieldFormat {
    /// Parses what follows `field:`, in a format or in `header_page`.
    pub(crate) fn parse(line: &str) -> Result<Self, &'static str> {
        let mut parts = line.split(';');
        let declaration = parts.next().unwrap_or_default().trim_ascii();
        let (mut offset, mut size, mut signed) = (None, None, None);
        for (key, value) in parts.filter_map(|part| part.split_once(':')) {
            let value = value.trim_ascii().parse::<usize>().ok();
            match key.trim_ascii() {
                "offset" => offset = value,
                "size" => size = value,
                "signed" => signed = value,
                _ => {}
            }
        }
        let (offset, size) = offset
            .zip(size)
            .ok_or("a field lacks its offset or its size")?;
        if offset.max(size) > MAX_RECORD {
            return Err("a field lies beyond 16 MiB");
        }

        // `__data_loc char[] name` has brackets before the name, and `char comm[16]` after it.
        let (mut front, mut is_array, mut length) = (declaration, false, Some(1usize));
        while let Some(inside) = front.strip_suffix(']') {
            let (before, count) = inside.rsplit_once('[').ok_or("a `]` has no `[`")?;
            length = length.and_then(|length| length.checked_mul(count.trim_ascii().parse().ok()?));
            (front, is_array) = (before.trim_ascii_end(), true);
        }
        let name = front
            .rsplit([' ', '\t', '*', ']'])
            .next()
            .unwrap_or_default();
        if name.is_empty() {
            return Err("a field has no name");
        }
        let written = front[..front.len() - name.len()].trim_ascii();
        let (type_name, shape) = match written.split_once("_loc") {
            Some((kind @ ("__data" | "__rel"), element)) => {
                if size != 4 && size != 2 {
                    return Err("the location of a dynamic field does not take 4 bytes");
                }
                let element = element.split('[').next().unwrap_or_default().trim_ascii();
                let relative = kind == "__rel";
                let element = if element.is_empty() { "char" } else { element };
                (element, Shape::Dynamic { relative })
            }
            _ if size == 0 => (written, Shape::Rest),
            _ if is_array => (written, Shape::Array(length)),
            _ if matches!(size, 1 | 2 | 4 | 8) => (written, Shape::Scalar),
            _ => (written, Shape::Array(None)),
        };
        let by_type = || {
            Abi::default()
                .integer(type_name)
                .is_some_and(|int| int.signed)
        };
        Ok(Self {
            name: name.to_owned(),
            type_name: type_name.to_owned(),
            offset,
            size,
            signed: signed.map_or_else(by_type, |signed| signed != 0),
            shape,
        })
    }

    pub fn is_pointer(&self) -> bool {
        self.type_name.contains('*')
    }

    /// Whether it is made of plain `char`.
    pub fn is_char(&self) -> bool {
        matches!(&*self.type_name, "char" | "const char")
    }

    /// The type of a scalar or of an array's elements; bytes, where that is not known.
    pub(crate) fn element(&self, abi: Abi) -> Int {
        let named = abi.integer(&self.type_name);
        let size = match (self.shape, named) {
            (Shape::Scalar, _) => self.size,
            (Shape::Array(Some(length @ 1..)), _) if self.size.is_multiple_of(length) => {
                self.size / length
            }
            (Shape::Array(_), Some(int)) if !self.size.is_multiple_of(int.size.into()) => 1,
            (_, named) => named.map_or(1, |int| int.size.into()),
        };
        match size {
            1 | 2 | 4 | 8 => Int::new(size as u8, self.signed),
            _ => Int::BYTE,
        }
    }

    /// The value of a scalar, with its sign extended.
    #[inline]
    pub fn integer(&self, raw: &[u8], abi: Abi) -> Option<u64> {
        let size = (self.shape == Shape::Scalar).then_some(self.size)?;
        Some(Int::new(size as u8, self.signed).fit(abi.read(raw, self.offset, size)?))
    }

    /// The field's data, wherever it is. `None` if that is outside the record.
    #[inline]
    pub fn bytes<'a>(&self, raw: &'a [u8], abi: Abi) -> Option<&'a [u8]> {
        self.place().bytes(raw, abi)
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        Place {
            offset: self.offset,
            size: self.size,
            shape: self.shape,
        }
    }
}

/// Where a field's data is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub offset: usize,
    pub size: usize,
    pub shape: Shape,
}

impl Place {
    #[inline]
    pub fn bytes<'a>(&self, raw: &'a [u8], abi: Abi) -> Option<&'a [u8]> {
        match self.shape {
            Shape::Scalar | Shape::Array(_) => raw.get(self.offset..self.offset + self.size),
            Shape::Rest => raw.get(self.offset..),
            Shape::Dynamic { relative } => {
                let location = abi.read(raw, self.offset, self.size)? as usize;
                let base = if relative { self.offset + self.size } else { 0 };
                let data = raw.get(base + (location & 0xffff)..)?;
                // The earliest kernels gave only the offset.
                match self.size {
                    2 => Some(data),
                    _ => data.get(..location >> 16),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::format;

    #[test]
    fn every_kind_of_declaration_is_understood() {
        let format = format(
            &[
                ("char comm[16]", 16),
                ("__data_loc char[] name", 4),
                ("__rel_loc u32[] ids", 4),
                ("const char *file", 8),
                ("__u8 saddr[sizeof(struct sockaddr_in6)]", 28),
                ("u16 grid[2][3]", 12),
                ("struct afs_fid fid", 24),
                ("char buf[]", 0),
            ],
            "\"field:x;\n\"",
        );
        let described: Vec<_> = (format.fields.iter())
            .map(|field| {
                (
                    &*field.name,
                    field.shape,
                    field.element(Abi::default()).size,
                )
            })
            .collect();
        let expected = [
            ("comm", Shape::Array(Some(16)), 1),
            ("name", Shape::Dynamic { relative: false }, 1),
            ("ids", Shape::Dynamic { relative: true }, 4),
            ("file", Shape::Scalar, 8),
            ("saddr", Shape::Array(None), 1),
            ("grid", Shape::Array(Some(6)), 2),
            ("fid", Shape::Array(None), 1),
            ("buf", Shape::Rest, 1),
        ];
        assert_eq!(described, expected);
        assert_eq!(format.common("common_pid").unwrap().offset, 4);
        assert_eq!(format.print_format, b"\"field:x;\n\"");
    }

    #[test]
    fn line_ends_a_mark_and_a_banner_change_nothing() {
        let text =
            "name: e\nID: 7\nformat:\n\tfield:int a;\toffset:8;\tsize:4;\n\nprint fmt: \"a\"\n";
        let parse = |text: &str| Format::parse("s", text.as_bytes()).unwrap();
        assert!(parse(text).fields[0].signed);
        assert_eq!(
            parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
            parse(text)
        );
        assert_eq!(parse(&format!("$ cat format\n\n{text}")), parse(text));
    }

    #[test]
    fn an_error_names_its_line() {
        let error = Format::parse("s", b"name: e\nID: 7\n\tfield:int a;\toffset:8;").unwrap_err();
        assert_eq!(
            error.to_string(),
            "line 3: a field lacks its offset or its size"
        );
    }
}
