//! The comment `/* CTF 1.8 */`, by which a plain-text metadata file is known.

use super::ast::{Document, Span};
use super::report::{Quoted, Report};

pub(super) fn check(text: &str, document: &Document<'_>, report: &mut Report) {
    let first = document.statements.first();
    let code_start = first.map_or(u32::MAX, |statement| statement.span.start);
    let signature = (document.comments.iter())
        .take_while(|comment| comment.start < code_start)
        .find_map(|&comment| Some((comment, version(&text[comment.range()])?)));
    match signature {
        Some((_, "1.8")) => {}
        Some((_, version)) if version.starts_with("1.8.") => {}
        Some((comment, version)) => {
            let message = format!("the signature gives version {}, not 1.8", Quoted(version));
            report
                .departure("wrong-version", comment, message)
                .help("write `/* CTF 1.8 */`");
        }
        None => {
            let message = "the file does not start with the CTF signature";
            report
                .departure("missing-signature", Span::default(), message)
                .help("make `/* CTF 1.8 */` the first line");
        }
    }
}

/// The digits and dots after `CTF` at the start of a comment.
fn version(comment: &str) -> Option<&str> {
    let body = comment.trim_start_matches(['/', '*']).trim_start();
    let (name, rest) = body.split_at_checked(3)?;
    let rest = rest.trim_start();
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let version = &rest[..rest.len() - after.len()];
    (name.eq_ignore_ascii_case("CTF") && !version.is_empty()).then_some(version)
}
