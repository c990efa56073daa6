//! Where a target's bytes come from, as the user names it.

use std::fmt;
use std::str::FromStr;

/// The port that RTEMS's own client uses unless told otherwise.
const DEFAULT_PORT: u16 = 1234;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Tcp { host: String, port: u16 },
    Serial(String),
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.split_once("://") {
            None if text.is_empty() => Err("expected tcp://HOST[:PORT] or a serial device".into()),
            None => Ok(Self::Serial(text.into())),
            Some((scheme, address)) if scheme.eq_ignore_ascii_case("tcp") => {
                Self::host(address.trim_end_matches('/'), DEFAULT_PORT)
            }
            Some((scheme, _)) => Err(format!(
                "{scheme}:// is not supported; expected tcp://HOST[:PORT] or a serial device's path"
            )),
        }
    }
}

impl Source {
    /// `address` is `HOST[:PORT]`.
    pub fn host(address: &str, usual_port: u16) -> Result<Self, String> {
        const BRACKETS: &str = "write an IPv6 address in brackets, as in [::1]:1234";
        let (host, port) = match address.strip_prefix('[') {
            Some(rest) => match rest.split_once(']').ok_or(BRACKETS)? {
                (host, "") => (host, None),
                (host, rest) => (host, Some(rest.strip_prefix(':').ok_or(BRACKETS)?)),
            },
            // `::1:1234` is an address too, and may not be the one that was meant.
            None if address.matches(':').count() > 1 => {
                return Err(BRACKETS.into());
            }
            None => match address.split_once(':') {
                Some((host, port)) => (host, Some(port)),
                None => (address, None),
            },
        };
        if host.is_empty() {
            return Err("expected a host after ://".into());
        }
        let number = |port: &str| {
            let number = port.parse().ok().filter(|&number| number > 0);
            number.ok_or_else(|| format!("the port, `{port}`, is not a number from 1 to 65535"))
        };
        Ok(Self::Tcp {
            host: host.into(),
            port: port.map_or(Ok(usual_port), number)?,
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "tcp://[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "tcp://{host}:{port}"),
            Self::Serial(path) => f.write_str(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_read_as_people_write_them() {
        for (typed, meant) in [
            ("tcp://board", "tcp://board:1234"),
            (" TCP://board:99/ ", "tcp://board:99"),
            ("tcp://[::1]", "tcp://[::1]:1234"),
            ("tcp://[fe80::1%eth0]:7", "tcp://[fe80::1%eth0]:7"),
            ("/dev/ttyUSB0", "/dev/ttyUSB0"),
            ("COM3", "COM3"),
        ] {
            assert_eq!(typed.parse::<Source>().unwrap().to_string(), meant);
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (typed, cause) in [
            ("", "expected tcp://"),
            ("udp://board", "udp:// is not supported"),
            ("tcp://:1", "expected a host"),
            ("tcp://board:0", "the port, `0`"),
            ("tcp://board:65536", "the port, `65536`"),
            ("tcp://::1:1234", "in brackets"),
            ("tcp://[::1", "in brackets"),
            ("tcp://[::1]7", "in brackets"),
        ] {
            let message = typed.parse::<Source>().unwrap_err();
            assert!(message.contains(cause), "{typed}: {message}");
        }
    }
}
