//! Where a reading goes.

/// Decoders write to a sink, so that printing and filtering cannot disagree.
pub(crate) enum Sink<'a> {
    Text(&'a mut String),
    Search { keyword: &'a str, found: bool },
}

/// Whether `read` produces a keyword.
pub(crate) fn finds(keyword: &str, read: impl FnOnce(&mut Sink)) -> bool {
    let mut sink = Sink::Search {
        keyword,
        found: false,
    };
    read(&mut sink);
    matches!(sink, Sink::Search { found: true, .. })
}

/// Ignores letter case, and the difference between a space, a hyphen and an underscore.
pub(crate) fn same_word(a: &str, b: &str) -> bool {
    let fold = |byte: u8| {
        if matches!(byte, b' ' | b'-') {
            b'_'
        } else {
            byte.to_ascii_lowercase()
        }
    };
    a.len() == b.len() && a.bytes().map(fold).eq(b.bytes().map(fold))
}

impl Sink<'_> {
    /// Shown, but no keyword.
    pub(crate) fn text(&mut self, text: &str) {
        if let Self::Text(out) = self {
            out.push_str(text);
        }
    }

    /// A keyword that is not shown.
    pub(crate) fn implied(&mut self, word: &str) {
        if let Self::Search { keyword, found } = self {
            *found |= same_word(keyword, word);
        }
    }

    /// Shown, and a keyword.
    pub(crate) fn word(&mut self, word: &str) {
        self.text(word);
        self.implied(word);
    }

    pub(crate) fn decimal(&mut self, value: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(value));
    }

    pub(crate) fn hexadecimal(&mut self, value: u64) {
        self.text("0x");
        self.digits(value, 16, 1);
    }

    /// At least `width` digits, in a base up to 16.
    pub(crate) fn digits(&mut self, mut value: u64, base: u64, width: usize) {
        let Self::Text(out) = self else { return };
        let mut digits = [0; u64::BITS as usize];
        let mut count = 0;
        while value > 0 || count < width {
            digits[count] = b"0123456789abcdef"[(value % base) as usize];
            value /= base;
            count += 1;
        }
        out.extend(digits[..count].iter().rev().map(|&digit| char::from(digit)));
    }

    /// A number and its noun, which takes an s unless the number is 1.
    pub(crate) fn count(&mut self, count: u64, noun: &str) {
        self.decimal(count);
        self.text(" ");
        self.text(noun);
        self.text(if count == 1 { "" } else { "s" });
    }
}

/// Puts a separator before every item but the first.
pub(crate) struct List {
    separator: &'static str,
    started: bool,
}

impl List {
    pub(crate) fn new(separator: &'static str) -> Self {
        Self {
            separator,
            started: false,
        }
    }

    /// For a list whose first item is already written.
    pub(crate) fn continuing(separator: &'static str) -> Self {
        Self {
            separator,
            started: true,
        }
    }

    pub(crate) fn next<'s, 'a>(&mut self, sink: &'s mut Sink<'a>) -> &'s mut Sink<'a> {
        if std::mem::replace(&mut self.started, true) {
            sink.text(self.separator);
        }
        sink
    }
}
