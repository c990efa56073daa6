//! Who may ask, and what a browser may do with the answers.

use std::io;

use axum::http::{HeaderMap, HeaderValue, Uri, header};
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};

const URL_BYTES: usize = 16 << 10;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(crate) struct Guard {
    token: String,
}

impl Guard {
    pub fn new() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        let token = format!("{:032x}", u128::from_le_bytes(bytes));
        Ok(Self::with_token(token))
    }

    pub fn with_token(token: String) -> Self {
        Self { token }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// The path after `/TOKEN/`, or `None` for `/TOKEN` alone.
    pub fn admit<'a>(&self, uri: &'a Uri, headers: &HeaderMap) -> Result<Option<&'a str>> {
        // A page from elsewhere can point its own name at 127.0.0.1, but must still send that name.
        let mut hosts = headers.get_all(header::HOST).iter();
        let is_local = |host: &HeaderValue| host.to_str().is_ok_and(is_loopback);
        if !hosts.next().is_some_and(is_local) || hosts.next().is_some() {
            return Err(Error::BadRequest(
                "the Host header must be 127.0.0.1, localhost or [::1]".into(),
            ));
        }
        let path = uri.path().strip_prefix('/').unwrap_or_default();
        let (token, rest) = match path.split_once('/') {
            Some((token, rest)) => (token, Some(rest)),
            None => (path, None),
        };
        if !bool::from(token.as_bytes().ct_eq(self.token.as_bytes())) {
            return Err(Error::NotFound(
                "open the whole address that `sillage view` printed; it is new at each start"
                    .into(),
            ));
        }
        if uri.path().len() + uri.query().map_or(0, str::len) > URL_BYTES {
            return Err(Error::BadRequest(format!(
                "the address is longer than the limit of {URL_BYTES} bytes"
            )));
        }
        Ok(rest)
    }
}

/// The port may be any, because a tunnel changes it.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    };
    ["127.0.0.1", "localhost", "[::1]"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
}

/// Adds the headers that every response has.
pub(crate) fn protect(headers: &mut HeaderMap) {
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_pass_with_any_port() {
        for host in ["127.0.0.1", "LocalHost:9", "[::1]", "[::1]:65535"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in [
            "",
            "::1",
            "localhost.example",
            "127.0.0.1.example:80",
            "localhost:80@example",
            "example:80@localhost",
            "localhost:80:80",
        ] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
