//! Queries from a terminal, with history, or from standard input.

use std::io::{self, IsTerminal, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::sql::sqlparser::tokenizer::Token;
use etcetera::BaseStrategy;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use sillage_program::cleanup;

use crate::engine::{Engine, tokens};

pub fn run(engine: &Engine) -> Result<(), String> {
    if !io::stdin().is_terminal() {
        let mut bytes = Vec::new();
        let read = io::stdin().read_to_end(&mut bytes);
        read.map_err(|cause| format!("standard input: {cause}"))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        return engine.answer(&text, &AtomicBool::new(false));
    }
    // Ctrl-C ends the query, and not the prompt.
    let stop = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, stop.clone())
        .map_err(|it| it.to_string())?;
    cleanup::IGNORES_INTERRUPT.store(true, Ordering::Relaxed);

    let mut editor = DefaultEditor::new().map_err(|it| it.to_string())?;
    let folder = etcetera::choose_base_strategy().map(|it| it.data_dir().join("sillage"));
    let history = folder
        .ok()
        .filter(|it| std::fs::create_dir_all(it).is_ok())
        .map(|it| it.join("sql-history"));
    history
        .iter()
        .for_each(|file| _ = editor.load_history(file));
    eprintln!(
        "End a query with a semicolon. SHOW TABLES; lists the tables, DESCRIBE NAME; explains one, and Ctrl-D ends."
    );
    while let Some(query) = next_query(|prompt| editor.readline(prompt))? {
        _ = editor.add_history_entry(query.trim_end());
        history
            .iter()
            .for_each(|file| _ = editor.append_history(file));
        stop.store(false, Ordering::Relaxed);
        if let Err(message) = engine.answer(&query, &stop) {
            crate::say("error", &message);
        }
    }
    Ok(())
}

/// The lines up to one that ends in a semicolon, or `None` once the user leaves. `read_line` is given the prompt.
fn next_query(
    mut read_line: impl FnMut(&str) -> Result<String, ReadlineError>,
) -> Result<Option<String>, String> {
    let mut text = String::new();
    loop {
        match read_line(if text.is_empty() { "sql> " } else { "...> " }) {
            Ok(line)
                if text.is_empty()
                    && ["exit", "quit"].contains(&line.trim().trim_end_matches(';')) =>
            {
                return Ok(None);
            }
            Ok(line) if text.is_empty() && line.trim().is_empty() => {}
            Ok(line) => text = text + &line + "\n",
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(cause) => return Err(cause.to_string()),
        }
        if tokens(&text).is_some_and(|all| all.last() == Some(&Token::SemiColon)) {
            return Ok(Some(text));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CTRL_C: &str = "\x03";

    /// The first query, and the prompts that were shown. Ctrl-D follows the lines.
    fn typed(lines: &[&str]) -> (Option<String>, String) {
        let (mut lines, mut prompts) = (lines.iter().copied(), String::new());
        let query = next_query(|prompt| {
            prompts.push_str(prompt);
            match lines.next() {
                Some(CTRL_C) => Err(ReadlineError::Interrupted),
                Some(line) => Ok(line.to_owned()),
                None => Err(ReadlineError::Eof),
            }
        });
        (query.unwrap(), prompts)
    }

    #[test]
    fn a_query_ends_at_a_semicolon_outside_quotes_and_comments() {
        let lines = [" ", "SELECT 'a;", "b' -- c;", "; -- d", "SELECT 2;"];
        let (query, prompts) = typed(&lines);
        assert_eq!(query.unwrap(), "SELECT 'a;\nb' -- c;\n; -- d\n");
        assert_eq!(prompts, "sql> sql> ...> ...> ");
    }

    #[test]
    fn ctrl_c_drops_what_was_typed() {
        let (query, prompts) = typed(&["SELECT 'a", CTRL_C, "SELECT 2;"]);
        assert_eq!(query.unwrap(), "SELECT 2;\n");
        assert_eq!(prompts, "sql> ...> sql> ");
    }

    #[test]
    fn ctrl_d_leaves_and_so_does_exit_outside_a_query() {
        assert_eq!(typed(&["SELECT 1"]).0, None);
        for word in ["exit", " quit; "] {
            assert_eq!(typed(&[word, "SELECT 1;"]).0, None);
        }
        assert_eq!(typed(&["SELECT", "exit;"]).0.unwrap(), "SELECT\nexit;\n");
    }
}
