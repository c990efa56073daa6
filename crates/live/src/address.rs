//! A live source, as the user names it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sillage_capture::Source;

use crate::relay::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Relay(Url),
    /// TCP, or a serial device.
    Link(Source),
    StandardInput,
    /// Of CTF.
    Folder(PathBuf),
    /// Or a named pipe.
    File(PathBuf),
}

impl Address {
    pub fn parse(path: &Path) -> Result<Self, String> {
        let text = path.to_string_lossy();
        let (text, found) = (text.trim(), path.metadata().ok());
        match (found, text.split_once("://")) {
            _ if text == "-" => Ok(Self::StandardInput),
            (Some(found), _) if found.is_dir() => Ok(Self::Folder(path.into())),
            (Some(found), _) if !is_device(&found) => Ok(Self::File(path.into())),
            (_, Some((scheme, _))) if Url::has_scheme(scheme) => text.parse().map(Self::Relay),
            (_, Some((scheme, _))) if !scheme.eq_ignore_ascii_case("tcp") => Err(format!(
                "{scheme}:// is not supported; expected net://HOST/host/NAME/SESSION, tcp://HOST[:PORT] or a path"
            )),
            (None, None) if !text.starts_with("/dev/") && !is_port_of_windows(text) => {
                Ok(Self::File(path.into()))
            }
            _ => text.parse().map(Self::Link),
        }
    }

    /// How long it is read on after a request to stop. Ctrl-C reaches a whole pipeline, and perf sends its last buffers only then.
    pub fn linger(&self) -> Duration {
        let is_pipe = match self {
            Self::File(path) => !path.is_file(),
            other => *other == Self::StandardInput,
        };
        Duration::from_secs(if is_pipe { 2 } else { 0 })
    }

    /// Whether `path` can be read only while it sends.
    pub fn is_always_live(path: &Path) -> bool {
        let text = path.to_string_lossy();
        match path.metadata() {
            Ok(_) => {
                text.starts_with("/dev/tty")
                    || text.starts_with("/dev/serial/")
                    || text.starts_with("/dev/pts/")
                    || text.starts_with("/dev/cu.")
            }
            Err(_) => text.contains("://") || is_port_of_windows(&text),
        }
    }
}

fn is_port_of_windows(text: &str) -> bool {
    let number = text
        .to_ascii_uppercase()
        .strip_prefix("COM")
        .map(str::parse::<u8>);
    number.is_some_and(|it| it.is_ok())
}

#[cfg(unix)]
fn is_device(found: &std::fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_char_device(&found.file_type())
}

#[cfg(not(unix))]
fn is_device(found: &std::fs::Metadata) -> bool {
    !found.is_file()
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Relay(url) => url.fmt(f),
            Self::Link(source) => source.fmt(f),
            Self::StandardInput => f.write_str("standard input"),
            Self::Folder(path) | Self::File(path) => path.display().fmt(f),
        }
    }
}
