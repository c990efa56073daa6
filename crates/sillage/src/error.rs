use std::fmt;

use sillage_model::{Notice, Severity};

/// Why a trace cannot be opened or a filter cannot be used. It displays the file, the place and
/// the cause.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
        }
    }

    pub(crate) fn from_notices(notices: &[Notice]) -> Self {
        let errors = notices
            .iter()
            .filter(|notice| notice.severity == Severity::Error);
        Self::new(errors.map(Notice::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
