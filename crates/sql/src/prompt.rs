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
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { "sql> " } else { "...> " }) {
            Ok(line)
                if text.is_empty()
                    && ["exit", "quit"].contains(&line.trim().trim_end_matches(';')) =>
            {
                return Ok(());
            }
            Ok(line) if text.is_empty() && line.trim().is_empty() => {}
            Ok(line) => text = text + &line + "\n",
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(cause.to_string()),
        }
        if tokens(&text).is_some_and(|all| all.last() == Some(&Token::SemiColon)) {
            _ = editor.add_history_entry(text.trim_end());
            history
                .iter()
                .for_each(|file| _ = editor.append_history(file));
            stop.store(false, Ordering::Relaxed);
            if let Err(message) = engine.answer(&std::mem::take(&mut text), &stop) {
                crate::say("error", &message);
            }
        }
    }
}
