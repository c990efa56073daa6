//! `sillage sql`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use sillage_program::data::{BigIntegers, Format};

use crate::Input;
use crate::engine::Engine;
use crate::output::Style;

/// Query traces with SQL. With no query, prompt for them.
#[derive(Args)]
#[command(
    override_usage = "sillage sql [OPTIONS] [QUERY] [TRACE]...",
    after_help = "Examples:
  sillage sql 'SHOW TABLES' trace
  sillage sql 'DESCRIBE sched_switch' trace
  sillage sql 'SELECT name, count(*) FROM events GROUP BY name' trace
  sillage sql 'SELECT * FROM a.threads JOIN b.threads USING (name)' --trace a=before --trace b=after"
)]
pub struct Query {
    /// The query, and then the traces, which are merged by time.
    #[arg(value_name = "QUERY|TRACE")]
    words: Vec<OsString>,
    /// A trace whose tables are NAME.events and so on. May be repeated.
    #[arg(long, value_name = "NAME=TRACE", value_parser = parse_named)]
    trace: Vec<(String, PathBuf)>,
    /// What sorts, joins and groups may take. Past it they go to TMPDIR, or fail if they cannot.
    #[arg(long, value_name = "SIZE", default_value = "2G", value_parser = parse_size)]
    memory: usize,
    /// Text for people, or data for programs.
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    /// How JSON holds 64-bit integers, which jq and JavaScript round unless they are strings.
    #[arg(
        long,
        value_enum,
        value_name = "FORM",
        default_value = "number",
        ignore_case = true
    )]
    big_ints: BigIntegers,
    #[command(flatten)]
    input: Input,
}

fn parse_named(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, path) = text
        .split_once('=')
        .filter(|it| !it.0.trim().is_empty())
        .ok_or("expected NAME=TRACE")?;
    Ok((name.trim().to_lowercase(), path.into()))
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let size = sillage_model::units::parse_size(text).filter(|&size| size >= 16 << 20);
    size.and_then(|size| size.try_into().ok())
        .ok_or("expected a size of 16M or more, such as 500M or 8G")
}

impl Query {
    pub fn run(mut self) -> Result<(), String> {
        // Every statement has a space in it, or a bracket.
        let is_query = |word: &OsString| {
            !Path::new(word).exists()
                && word
                    .to_string_lossy()
                    .contains(|it: char| it.is_whitespace() || it == '(')
        };
        let query = self
            .words
            .first()
            .is_some_and(is_query)
            .then(|| self.words.remove(0));
        let (jobs, paths) = (
            self.input.jobs(),
            Vec::from_iter(self.words.into_iter().map(PathBuf::from)),
        );
        // A shift is for the `--trace` that it names, or else for the traces that have no name.
        let (mut named, mut shifts) = (Vec::new(), self.input.args.shift.clone());
        for (name, path) in self.trace {
            let own = shifts.extract_if(.., |it| it.0.to_string_lossy().to_lowercase() == name);
            // The empty path stands for all that is opened.
            let own = Vec::from_iter(own.map(|(_, by)| (PathBuf::new(), by)));
            named.push((Some(name), vec![path], own));
        }
        if let Some((path, _)) = shifts.first()
            && paths.is_empty()
        {
            return Err(format!(
                "--shift {}: no --trace has this name",
                path.display()
            ));
        }
        let all = (!paths.is_empty())
            .then_some((None, paths, shifts))
            .into_iter()
            .chain(named);
        let sources = all.map(|(name, paths, shifts)| {
            Ok((name, Arc::new(self.input.open(paths, shifts, jobs)?)))
        });
        let sources = sources.collect::<Result<Vec<_>, String>>()?;
        if sources.is_empty() {
            return Err("no trace was given; the usage is: sillage sql QUERY TRACE".into());
        }
        let style = Style {
            format: self.format,
            quotes_big_ints: self.big_ints == BigIntegers::String,
        };
        let engine = Engine::new(sources, self.memory, jobs, style)?;
        match query {
            Some(query) => engine.answer(&query.to_string_lossy(), &Default::default()),
            None => crate::prompt::run(&engine),
        }
    }
}
