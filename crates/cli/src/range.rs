//! `--begin` and `--end`.

use std::cell::LazyCell;

use clap::Args;
use sillage_model::Severity;
use sillage_render::Times;
use sillage_system::System;

use crate::report::{self, Failure};

/// A time below this, this far before the first event, was meant as a delay.
const YEAR_NS: i64 = 365 * 86_400 * sillage_model::NANOS_PER_SECOND;

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct RangeArgs {
    /// Start here: nanoseconds, a time as it is printed, or +1.5s after the first event.
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    begin: Option<String>,
    /// Stop before this time.
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    end: Option<String>,
}

impl RangeArgs {
    pub fn resolve(
        &self,
        system: &System,
        times: &Times,
    ) -> Result<(Option<i64>, Option<i64>), Failure> {
        self.resolve_from(|| system.recording.first_time(), times)
    }

    pub fn is_given(&self) -> bool {
        self.begin.is_some() || self.end.is_some()
    }

    pub fn resolve_from(
        &self,
        first_time: impl FnOnce() -> Option<i64>,
        times: &Times,
    ) -> Result<(Option<i64>, Option<i64>), Failure> {
        let first_time = LazyCell::new(first_time);
        let parse = |flag: &str, text: &Option<String>| {
            let parse = |text: &str| {
                let time = times
                    .parse(text, || *first_time)
                    .map_err(|cause| format!("{flag} {text}: {cause}"))?;
                if (1..YEAR_NS).contains(&time)
                    && first_time.is_some_and(|first| first > time + YEAR_NS)
                {
                    let message = format!(
                        "{flag} {text} is years before the trace; a delay from its first event is written as in +1.5s"
                    );
                    report::say(Severity::Warning, &message);
                }
                Ok(time)
            };
            text.as_deref()
                .map(parse)
                .transpose()
                .map_err(Failure::Usage)
        };
        let (begin, end) = (parse("--begin", &self.begin)?, parse("--end", &self.end)?);
        if let Some((begin, end)) = begin.zip(end).filter(|(begin, end)| begin > end) {
            let [begin, end] = [begin, end].map(|time| times.text(time, true));
            return Err(Failure::Usage(format!(
                "--begin, {begin}, is after --end, {end}"
            )));
        }
        Ok((begin, end))
    }
}
