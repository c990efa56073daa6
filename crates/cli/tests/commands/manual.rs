//! The commands in README.md and under docs/.
//!
//! A `console` block runs, and must print what it shows. Elsewhere the paths are mostly made up, so
//! a command only has to get past the argument parser.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::support::{PROGRAM, run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const ELISION: &str = "...";

struct Example<'a> {
    line: usize,
    command: &'a str,
    /// The lines that follow it, if it is in a `console` block.
    shown: Option<Vec<&'a str>>,
}

/// Each page's path from the root, and its text.
fn pages() -> Vec<(PathBuf, String)> {
    let mut pages = Vec::new();
    let mut pending = vec![PathBuf::from("README.md"), PathBuf::from("docs")];
    while let Some(name) = pending.pop() {
        let path = Path::new(ROOT).join(&name);
        if path.is_dir() {
            let entries = fs::read_dir(path).unwrap();
            pending.extend(entries.map(|entry| name.join(entry.unwrap().file_name())));
        } else if name.extension().is_some_and(|it| it == "md") {
            pages.push((name, fs::read_to_string(path).unwrap()));
        }
    }
    pages
}

/// The lines of `sh` blocks and of indented ones, and those after a `$` in any block.
fn examples(page: &str) -> Vec<Example<'_>> {
    let mut examples: Vec<Example> = Vec::new();
    // The language of the open block, and how far a list indents it.
    let mut block: Option<(&str, usize)> = None;
    for (index, text) in page.lines().enumerate() {
        let bare = text.trim_start();
        if let Some(language) = bare.strip_prefix("```") {
            let indent = text.len() - bare.len();
            block = block.is_none().then_some((language, indent));
            continue;
        }
        let (command, shown) = match (block, bare.strip_prefix("$ ")) {
            (Some(("console", _)), Some(command)) => (command, Some(Vec::new())),
            (Some(("console", indent)), None) => {
                let shown = examples.last_mut().and_then(|it| it.shown.as_mut());
                let shown = shown.expect("a console block starts with `$ `");
                shown.push(text.get(indent..).unwrap_or_default().trim_end());
                continue;
            }
            (_, Some(command)) => (command, None),
            (Some(("sh", _)), None) => (bare, None),
            (None, None) if text.starts_with("    ") => (bare, None),
            _ => continue,
        };
        examples.push(Example {
            line: index + 1,
            command,
            shown,
        });
    }
    examples
}

/// The name and the value in a line such as `T=samples/x`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let is_name = !name.is_empty() && name.bytes().all(|it| it.is_ascii_uppercase());
    (is_name && !value.contains(' ')).then_some((name, value))
}

/// The words of each command in a line. Nothing is expanded, and a redirection counts as a command.
fn commands(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words) = (Vec::new(), Vec::new());
    let (mut word, mut quote): (Option<String>, Option<char>) = (None, None);
    for letter in line.chars() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '\'' | '"') => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (None, '#') if word.is_none() => break,
            (None, ' ') => words.extend(word.take()),
            (None, '|' | '&' | ';' | '<' | '>') => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    commands.push(words);
    commands
}

/// Whether `shown` is all of `printed`, but for what it elides and for notes and warnings.
fn fits(shown: &[&str], printed: &[&str]) -> bool {
    let is_aside = |line: &str| {
        ["note: ", "warning: ", "  help: "]
            .iter()
            .any(|start| line.starts_with(*start))
    };
    match (shown, printed) {
        ([ELISION, rest @ ..], _) => (0..=printed.len()).any(|at| fits(rest, &printed[at..])),
        ([line, rest @ ..], [first, others @ ..]) if line == first => fits(rest, others),
        (_, [first, others @ ..]) => is_aside(first) && fits(shown, others),
        (_, []) => shown.is_empty(),
    }
}

fn shell(command: &str, folder: &Path, variables: &BTreeMap<&str, &str>) -> Output {
    let programs = Path::new(PROGRAM).parent().unwrap();
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());
    Command::new("sh")
        .args(["-c", command])
        .current_dir(folder)
        .env("PATH", path)
        .envs(variables)
        .output()
        .unwrap()
}

#[test]
fn console_blocks_print_what_they_show() {
    let (mut ran, mut faults) = (0, Vec::new());
    for (name, page) in pages() {
        let folder = tempfile::tempdir().unwrap();
        for link in ["samples", "maps"] {
            symlink(Path::new(ROOT).join(link), folder.path().join(link)).unwrap();
        }
        let mut variables = BTreeMap::new();
        for Example {
            line,
            command,
            shown,
        } in examples(&page)
        {
            if let Some((variable, value)) = assignment(command) {
                variables.insert(variable, value);
                continue;
            }
            let Some(shown) = shown.filter(|_| !command.starts_with("sillage sql")) else {
                continue;
            };
            let output = shell(command, folder.path(), &variables);
            // Standard error comes last, since in a pipeline its place among the lines varies.
            let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            let printed: Vec<&str> = text.lines().map(str::trim_end).collect();
            let may_fail = shown.iter().any(|it| it.starts_with("error"));
            let has_ended_well = output.status.success() || may_fail;
            if !(has_ended_well && fits(&shown, &printed)) {
                let (name, status) = (name.display(), output.status);
                faults.push(format!("{name}:{line}: $ {command}\n{text}({status})"));
            }
            ran += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(ran >= 25, "only {ran} commands were found");
}

#[test]
fn other_commands_get_past_the_parser() {
    let (mut parsed, mut faults) = (0, Vec::new());
    for (name, page) in pages() {
        for example in examples(&page).iter().filter(|it| it.shown.is_none()) {
            for words in commands(example.command) {
                let words: Vec<&str> = words.iter().map(String::as_str).collect();
                let arguments = match words.as_slice() {
                    ["sillage", "sql", ..] => continue,
                    ["sillage", arguments @ ..] => arguments,
                    _ => continue,
                };
                // The parser refuses a wrong flag or choice before it comes to `--help`, and then
                // ends there: nothing is served or connected to. It does look for some flags' files.
                let ran = run(&[arguments, &["--help"]].concat());
                if ran.status != 0 && !ran.stderr.contains("No such file") {
                    let (name, line) = (name.display(), example.line);
                    faults.push(format!("{name}:{line}: {}", ran.stderr));
                }
                parsed += 1;
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(parsed >= 60, "only {parsed} commands were found");
}

#[test]
fn a_wrong_page_would_be_noticed() {
    let printed = ["a", "b", "c", "note: d"];
    assert!(fits(&["a", "b", "c"], &printed));
    assert!(fits(&["a", ELISION, "note: d"], &printed));
    assert!(!fits(&["a", "c"], &printed));
    assert!(!fits(&["a", "b"], &printed));
    assert!(!fits(&[ELISION, "b", ELISION, "a", ELISION], &printed));
    assert_eq!(
        commands("cat x | sillage print -w 'a > 1' # all"),
        [vec!["cat", "x"], vec!["sillage", "print", "-w", "a > 1"]]
    );
    run(&["print", "x", "--zebra", "--help"]).says(2, "--zebra");
    run(&["print", "x", "--format", "zebra", "--help"]).says(2, "zebra");
}
