//! `net://RELAY[:PORT]/host/HOST/SESSION`.

use std::fmt;
use std::str::FromStr;

use sillage_capture::Source;

const USUAL_PORT: u16 = 5344;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub(super) relay: Source,
    /// Up to the port, as it was typed.
    pub base: String,
    /// The traced machine's name and the session's. Without them, it stands for the relay itself.
    pub session: Option<(String, String)>,
}

impl Url {
    pub fn has_scheme(scheme: &str) -> bool {
        ["net", "net4", "net6"]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(scheme))
    }
}

impl FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "expected net://RELAY[:PORT]/host/HOST/SESSION, or net://RELAY[:PORT] to list the sessions";
        let (scheme, rest) = text
            .trim()
            .split_once("://")
            .filter(|it| Self::has_scheme(it.0))
            .ok_or(FORM)?;
        let session = match Vec::from_iter(rest.trim_end_matches('/').splitn(4, '/'))[1..] {
            [] => None,
            ["host", host, name] if !host.is_empty() => Some((host.into(), name.into())),
            _ => return Err(FORM.into()),
        };
        let relay = rest.split('/').next().unwrap_or_default();
        Ok(Self {
            relay: Source::host(relay, USUAL_PORT)?,
            base: format!("{scheme}://{relay}"),
            session,
        })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.session {
            Some((host, name)) => write!(f, "{}/host/{host}/{name}", self.base),
            None => f.write_str(&self.base),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_people_write_them() {
        for (typed, relay, shown) in [
            ("net://box", "tcp://box:5344", "net://box"),
            (
                " NET4://box:99/host/a/b/ ",
                "tcp://box:99",
                "NET4://box:99/host/a/b",
            ),
            (
                "net6://[::1]/host/a/b",
                "tcp://[::1]:5344",
                "net6://[::1]/host/a/b",
            ),
        ] {
            let url: Url = typed.parse().unwrap();
            assert_eq!([url.relay.to_string(), url.to_string()], [relay, shown]);
        }
        for typed in [
            "net://",
            "net://box/host/a",
            "net://box/a/b",
            "net://box:0",
            "tcp://box",
        ] {
            assert!(typed.parse::<Url>().is_err(), "{typed}");
        }
    }
}
