//! Cuts TSDL text into tokens. Nothing fails here: what is no token becomes one of a bad kind.

use super::ast::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    /// Starts with a digit; its form is not checked yet.
    Number,
    /// A string or character literal, with its quotes.
    Text,
    Comment,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    Less,
    Greater,
    Semicolon,
    Comma,
    Colon,
    /// `=`
    Assign,
    /// `:=`
    Define,
    /// `.` or `->`
    Dot,
    Ellipsis,
    Star,
    Plus,
    Minus,
    /// From a quote to the end of its line.
    UnclosedText,
    UnclosedComment,
    /// A line for the C preprocessor.
    Directive,
    /// Null characters, which stand where text was lost. They end a string or comment too.
    Hole,
    Stray,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The words of C from which type names such as `unsigned long` are made.
pub fn is_c_type_word(word: &str) -> bool {
    matches!(
        word,
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned"
    ) || matches!(word, "const" | "_Bool" | "_Complex" | "_Imaginary")
}

/// The keywords that are TSDL's own, or that begin a declaration.
pub fn is_structural_word(word: &str) -> bool {
    matches!(
        word,
        "trace" | "env" | "clock" | "stream" | "event" | "callsite" | "typealias" | "typedef"
    ) || matches!(
        word,
        "integer" | "floating_point" | "string" | "struct" | "variant" | "enum" | "align"
    )
}

static IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// No string that runs over several lines closes before this offset. Keeps the search linear.
    searched_to: usize,
}

impl<'a> Lexer<'a> {
    /// Reads at most 4 GiB, the reach of a [`Span`].
    pub fn new(text: &'a str) -> Self {
        let text = text.get(..u32::MAX as usize).unwrap_or(text);
        Self {
            // Unused buffer space, and the end-of-file mark of DOS.
            text: text.trim_end_matches(['\0', '\x1a', '\n', '\r', ' ']),
            at: 0,
            searched_to: 0,
        }
    }

    /// The next token; [`Kind::End`] for ever once the text is used up.
    pub fn token(&mut self) -> Token {
        self.skip_space();
        let start = self.at;
        let kind = match self.byte(0) {
            Some(first) => self.scan(first),
            None => Kind::End,
        };
        let span = Span {
            start: start as u32,
            end: self.at as u32,
        };
        Token { kind, span }
    }

    fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn character(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    fn skip_space(&mut self) {
        loop {
            match self.byte(0) {
                Some(b' ' | b'\t'..=b'\r') => self.at += 1,
                // No-break spaces come with pasted text, byte order marks with joined files.
                Some(0x80..) => match self.character() {
                    Some(c) if c.is_whitespace() || c == '\u{feff}' => self.at += c.len_utf8(),
                    _ => return,
                },
                _ => return,
            }
        }
    }

    fn scan(&mut self, first: u8) -> Kind {
        let (kind, length) = match first {
            b'L' if matches!(self.byte(1), Some(b'"' | b'\'')) => {
                self.at += 1;
                return self.literal();
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => return self.word(Kind::Word),
            b'0'..=b'9' => return self.word(Kind::Number),
            b'"' | b'\'' => return self.literal(),
            b'/' if self.byte(1) == Some(b'*') => return self.block_comment(),
            b'/' if self.byte(1) == Some(b'/') => (Kind::Comment, self.line_length()),
            b'#' => (Kind::Directive, self.line_length()),
            b'{' => (Kind::OpenBrace, 1),
            b'}' => (Kind::CloseBrace, 1),
            b'[' => (Kind::OpenBracket, 1),
            b']' => (Kind::CloseBracket, 1),
            b'(' => (Kind::OpenParen, 1),
            b')' => (Kind::CloseParen, 1),
            b'<' => (Kind::Less, 1),
            b'>' => (Kind::Greater, 1),
            b';' => (Kind::Semicolon, 1),
            b',' => (Kind::Comma, 1),
            b'=' => (Kind::Assign, 1),
            b':' if self.byte(1) == Some(b'=') => (Kind::Define, 2),
            b':' => (Kind::Colon, 1),
            b'.' if self.rest().starts_with(b"...") => (Kind::Ellipsis, 3),
            b'.' => (Kind::Dot, 1),
            b'-' if self.byte(1) == Some(b'>') => (Kind::Dot, 2),
            b'-' => (Kind::Minus, 1),
            b'+' => (Kind::Plus, 1),
            b'*' => (Kind::Star, 1),
            0 => (
                Kind::Hole,
                self.rest().iter().take_while(|&&b| b == 0).count(),
            ),
            _ if self.wide_letter().is_some() => return self.word(Kind::Word),
            _ => (Kind::Stray, self.character().map_or(1, char::len_utf8)),
        };
        self.at += length;
        kind
    }

    fn word(&mut self, kind: Kind) -> Kind {
        loop {
            let rest = self.rest();
            let length = rest.iter().position(|&b| !IS_WORD_BYTE[usize::from(b)]);
            self.at += length.unwrap_or(rest.len());
            match self.wide_letter() {
                Some(length) => self.at += length,
                None => return kind,
            }
        }
    }

    /// The length of the letter here, if it is beyond ASCII or spelt `\u00e9`.
    fn wide_letter(&self) -> Option<usize> {
        let length = match self.rest() {
            [0x80..=0xff, ..] => {
                let letter = self.character().filter(|c| c.is_alphabetic());
                return letter.map(char::len_utf8);
            }
            [b'\\', b'u', ..] => 6,
            [b'\\', b'U', ..] => 10,
            _ => return None,
        };
        let digits = self.rest().get(2..length)?;
        digits.iter().all(u8::is_ascii_hexdigit).then_some(length)
    }

    fn line_length(&self) -> usize {
        let rest = self.rest();
        memchr::memchr3(b'\n', b'\r', 0, rest).unwrap_or(rest.len())
    }

    fn block_comment(&mut self) -> Kind {
        self.at += 2;
        let body = self.rest();
        for index in memchr::memchr2_iter(b'/', 0, body) {
            if body[index] == 0 {
                self.at += index;
                return Kind::Comment;
            }
            if body[..index].ends_with(b"*") {
                self.at += index + 1;
                return Kind::Comment;
            }
        }
        self.at += body.len();
        Kind::UnclosedComment
    }

    fn literal(&mut self) -> Kind {
        let bytes = self.text.as_bytes();
        let quote = bytes[self.at];
        let mut line_end = None;
        let mut at = self.at + 1;
        while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != 0 && byte != quote) {
            if matches!(byte, b'\n' | b'\r') && line_end.is_none() {
                line_end = Some(at);
                if at < self.searched_to {
                    break;
                }
            }
            let escapes = byte == b'\\' && matches!(bytes.get(at + 1), Some(b'\\' | b'"' | b'\''));
            at += if escapes { 2 } else { 1 };
        }
        // A quote on a later line closes this literal only if the statement ends there. Otherwise
        // it opens another, and this one lacks its end.
        let closed = bytes.get(at) == Some(&quote)
            && (line_end.is_none() || bytes.get(at + 1) == Some(&b';'));
        if closed {
            self.at = at + 1;
            return Kind::Text;
        }
        self.searched_to = self.searched_to.max(at);
        self.at = line_end.unwrap_or(at);
        Kind::UnclosedText
    }
}
