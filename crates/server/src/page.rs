//! The page's files, which are part of the program.

use std::borrow::Cow;

macro_rules! embed {
    ($name:literal, $kind:literal) => {
        (
            $name,
            concat!($kind, "; charset=utf-8"),
            include_bytes!(concat!("../../../web/dist/", $name)),
        )
    };
}

const FILES: [(&str, &str, &[u8]); 3] = [
    embed!("index.html", "text/html"),
    embed!("app.js", "text/javascript"),
    embed!("app.css", "text/css"),
];

/// The media type and the content of the file at `path`.
pub(crate) fn find(path: &str) -> Option<(&'static str, Cow<'static, [u8]>)> {
    let wanted = if path.is_empty() { "index.html" } else { path };
    let (name, kind, bytes) = FILES.into_iter().find(|(name, ..)| *name == wanted)?;
    // For work on the page, without building the program again.
    if cfg!(debug_assertions)
        && let Some(folder) = std::env::var_os("SILLAGE_WEB_DIR")
    {
        let bytes = std::fs::read(std::path::Path::new(&folder).join(name)).ok()?;
        return Some((kind, bytes.into()));
    }
    Some((kind, bytes.into()))
}
