//! The commands in README.md and under docs/.
//!
//! A `console` block runs, and must print what it shows. So do the README's commands that a bundled
//! sample can serve. Elsewhere the paths are mostly made up, so a command only has to get past the
//! argument parser.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::support::{PROGRAM, run, sample};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const ELISION: &str = "...";
/// The reader's own trace in the README. The kernel sample stands in for it.
const OWN_TRACE: &str = "~/lttng-traces/run";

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

/// Whether each line of `shown` is among `printed`, in that order, but for the words that it elides.
fn is_excerpt(shown: &str, printed: &str) -> bool {
    let mut printed = printed.lines();
    shown.lines().all(|line| {
        let words = Vec::from_iter(line.split(' '));
        let start = line.split(ELISION).next().unwrap_or_default();
        printed.any(|it| it.starts_with(start) && fits(&words, &Vec::from_iter(it.split(' '))))
    })
}

fn readme() -> String {
    fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap()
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
fn the_readmes_commands_work_on_the_samples() {
    let (page, folder) = (readme(), tempfile::tempdir().unwrap());
    let home = folder.path();
    symlink(Path::new(ROOT).join("samples"), home.join("samples")).unwrap();
    fs::create_dir(home.join("lttng-traces")).unwrap();
    symlink(sample(), home.join("lttng-traces/run")).unwrap();
    let mut variables = BTreeMap::from([("HOME", home.to_str().unwrap())]);
    let mut ran = 0;
    for Example { line, command, .. } in examples(&page) {
        variables.extend(assignment(command));
        let words = commands(command).remove(0);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_sample =
            |word: &str| word == OWN_TRACE || word == "$T" || word.starts_with("samples/");
        let can_run = match words.as_slice() {
            // The first does not end, and the second is another program.
            ["sillage", "view" | "sql", ..] => false,
            ["sillage", "explain", ..] => true,
            ["sillage", arguments @ ..] => arguments.iter().copied().any(is_sample),
            _ => false,
        };
        if !can_run {
            continue;
        }
        let output = shell(command, home, &variables);
        let result = match words.iter().position(|&word| word == "-o") {
            Some(at) => fs::read(home.join(words[at + 1])).unwrap_or_default(),
            None => output.stdout,
        };
        assert!(
            output.status.success() && !result.is_empty(),
            "README.md:{line}: $ {command}\n{}({})",
            String::from_utf8_lossy(&output.stderr),
            output.status
        );
        ran += 1;
    }
    assert!(ran >= 12, "only {ran} commands were found");
}

/// Each `text` block follows a paragraph that starts with its command.
#[test]
fn the_readmes_excerpts_are_from_the_kernel_sample() {
    let (page, mut compared) = (readme(), Vec::new());
    for (at, fence) in page.match_indices("\n\n```text\n") {
        let (_, paragraph) = page[..at].rsplit_once("\n\n").unwrap();
        let command = paragraph.split('`').nth(1).expect("a command");
        let (shown, _) = page[at + fence.len()..].split_once("```").unwrap();
        let printed = run(&[command, sample()]).text();
        assert!(
            is_excerpt(shown, &printed),
            "`{command}` does not print:\n{shown}"
        );
        compared.push(command);
    }
    assert_eq!(compared, ["why", "print"]);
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
    let lines = "a b c d\ne\n  f g";
    assert!(is_excerpt("a ... c ...\n  f g", lines));
    for wrong in ["a b", "a ... c", "f g", "e\na ..."] {
        assert!(!is_excerpt(wrong, lines), "{wrong}");
    }
    assert_eq!(
        commands("cat x | sillage print -w 'a > 1' # all"),
        [vec!["cat", "x"], vec!["sillage", "print", "-w", "a > 1"]]
    );
    run(&["print", "x", "--zebra", "--help"]).says(2, "--zebra");
    run(&["print", "x", "--format", "zebra", "--help"]).says(2, "zebra");
}
