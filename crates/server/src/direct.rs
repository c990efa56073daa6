//! A request with no connection, for the fuzzer.

use axum::http::{HeaderMap, HeaderValue, Uri, header};

use crate::error::{Error, Result};
use crate::guard::Guard;
use crate::query::Query;
use crate::{Viewer, routes};

impl Viewer {
    /// The HTTP status of a GET of one of the routes that read the trace, from a server with this
    /// `token`. `hosts` are the values of the Host headers.
    pub fn status_of_request(&self, token: &str, hosts: &[&[u8]], target: &[u8]) -> u16 {
        self.answer(&Guard::with_token(token.into()), hosts, target)
            .unwrap_or_else(|error| error.into_parts().0.as_u16())
    }

    fn answer(&self, guard: &Guard, hosts: &[&[u8]], target: &[u8]) -> Result<u16> {
        let not_http = || Error::BadRequest("this is not HTTP".into());
        let uri = Uri::try_from(target).map_err(|_| not_http())?;
        let mut headers = HeaderMap::new();
        for host in hosts {
            let host = HeaderValue::from_bytes(host).map_err(|_| not_http())?;
            headers.append(header::HOST, host);
        }
        let path = guard.admit(&uri, &headers)?.unwrap_or_default();
        let query = Query::of(&uri)?;
        let route = routes::find(path, &query).ok_or_else(|| Error::NotFound(path.into()))?;
        let response = self.ask(|trace| (route.answer)(trace, &query))?;
        Ok(response.status().as_u16())
    }
}
