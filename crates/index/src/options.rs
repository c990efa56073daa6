//! How an index is built, and where it is kept.

use std::env;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use sillage_model::units::parse_size;

use crate::Error;

const DEFAULT_CACHE_SIZE: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub struct Options {
    /// Threads that read the trace.
    pub jobs: usize,
    /// With none, the index lives in a temporary file that has no name.
    pub cache_dir: Option<PathBuf>,
    /// Bytes, for all indexes together.
    pub cache_size: u64,
}

impl Options {
    /// Up to 4 GiB in the user's cache folder, unless `SILLAGE_CACHE_SIZE` or `SILLAGE_CACHE_DIR`
    /// says otherwise.
    pub fn from_env(jobs: usize) -> Result<Self, Error> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let usual_dir = || {
            let folders = etcetera::choose_base_strategy().ok()?;
            Some(folders.cache_dir().join("sillage"))
        };
        let size = variable("SILLAGE_CACHE_SIZE").map(|text| {
            let text = text.to_string_lossy();
            parse_size(&text).ok_or_else(|| Error::BadSize(text.into()))
        });
        Ok(Self {
            jobs,
            cache_dir: (variable("SILLAGE_CACHE_DIR").map(PathBuf::from)).or_else(usual_dir),
            cache_size: size.unwrap_or(Ok(DEFAULT_CACHE_SIZE))?,
        })
    }

    pub fn uncached(jobs: usize) -> Self {
        Self {
            jobs,
            cache_dir: None,
            cache_size: 0,
        }
    }
}
