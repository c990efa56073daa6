//! `sillage completions` and `sillage manual`.

use std::fs;

use crate::support::run;

#[test]
fn completions_know_the_flags_of_every_command() {
    for shell in ["bash", "ZSH", "fish", "powershell"] {
        let script = run(&["completions", shell]).text();
        for flag in ["stop-when", "clock-seconds", "kallsyms"] {
            assert!(script.contains(flag), "{shell} lacks {flag}");
        }
    }
}

#[test]
fn each_command_has_a_manual_page() {
    let folder = tempfile::tempdir().unwrap();
    let pages = folder.path().join("man1");
    run(&["manual", "-o", pages.to_str().unwrap()]).text();
    let page = |name: &str| fs::read_to_string(pages.join(format!("sillage-{name}.1"))).unwrap();
    assert!(page("capture").contains(r"\-\-stop\-when"));
    assert!(page("babeltrace2").contains(r"\-\-clock\-seconds"));
    let file = pages.join("sillage.1");
    run(&["manual", "-o", file.to_str().unwrap()]).says(2, "cannot write in");
}
