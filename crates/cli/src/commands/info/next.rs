//! The commands that are worth running next.

use std::io;
use std::path::PathBuf;

use sillage_flow::Flow;
use sillage_model::EventClass;

use super::{Facts, write_row};
use crate::commands::shell;
use crate::console::Console;
use crate::input::Input;

const PROGRAM: &str = " --elf PROGRAM";
const FLOW_FLAGS: [&str; 6] = [
    "--input-format",
    "--max-unpacked",
    "--timestamp-freq",
    "--symfs",
    "--elf",
    "--kallsyms",
];

impl Facts<'_> {
    pub(super) fn write_next(
        &self,
        console: &mut Console,
        given: &[PathBuf],
        input: &Input,
    ) -> io::Result<()> {
        let flags = shell::flags(input, "");
        let paths: Vec<_> = given
            .iter()
            .map(|path| shell::word(&path.to_string_lossy()))
            .collect();
        let (traces, trace_flags) = (paths.join(" ") + &flags, paths.join(" --trace ") + &flags);
        let counts = self.counts();
        let mut next = self.flow_commands(given, input);
        next.extend(
            self.is_about_events()
                .then(|| format!("sillage print {traces}")),
        );
        let switches = |(index, class): (usize, &EventClass)| {
            let is_switch = match self.system.role_of(index) {
                Some(role) => role.section().gives_cpu(),
                None => {
                    class.name.ends_with("sched_switch") || class.name.starts_with("perf:switch")
                }
            };
            is_switch && self.summary.class_counts()[index] > 0
        };
        if self.suggested_map().is_some() {
            let traces = shell::traces(given, input, "--map");
            next.push(format!(
                "sillage info {traces} --suggest-map > suggested.toml"
            ));
            next.push(format!("sillage view {traces} --map suggested.toml"));
        } else if self.system.classes().iter().enumerate().any(switches) {
            next.extend(
                ["view", "why", "report threads"]
                    .map(|command| format!("sillage {command} {traces}")),
            );
        } else if !self.flows.is_empty() {
            let program = self.flows.iter().any(|flow| self.lacks_code(flow, input));
            let program = if program { PROGRAM } else { "" };
            next.push(format!("sillage view {traces}{program}"));
        }
        if counts.iter().any(|(name, _)| {
            name.starts_with("syscall_exit_") || name.contains("syscalls:sys_exit")
        }) {
            next.push(format!("sillage print {traces} --where 'ret < 0'"));
        }
        if self.is_about_events() && self.system.classes().iter().any(sillage_profile::is_sample) {
            next.push(format!("sillage report profile {traces}"));
        }
        let names = counts.iter().map(|&(name, _)| name);
        let described = names
            .clone()
            .find(|&name| name.ends_with("sched_switch"))
            .into_iter()
            .chain(names);
        let is_described = |name: &&str| {
            self.system
                .platforms
                .iter()
                .any(|p| p.event(name).is_some())
        };
        next.extend(described.filter(is_described).take(1).map(|name| {
            format!(
                "sillage explain {} --trace {trace_flags}",
                shell::word(name)
            )
        }));
        next.iter().enumerate().try_for_each(|(index, command)| {
            write_row(console, if index == 0 { "Next" } else { "" }, command)
        })
    }

    /// `flow` reads one trace, and takes only some of the flags.
    fn flow_commands(&self, paths: &[PathBuf], input: &Input) -> Vec<String> {
        let flags = shell::some_flags(input, |flag| FLOW_FLAGS.contains(&flag));
        let commands = |flow: &Flow| {
            let path = paths.iter().find(|path| flow.path.starts_with(path));
            let mut trace = shell::word(&path.unwrap_or(&paths[0]).to_string_lossy());
            trace.push_str(&flags);
            if self.lacks_code(flow, input) {
                trace += PROGRAM;
            }
            ["", " --show tree"].map(|show| format!("sillage flow {trace}{show}"))
        };
        self.flows.iter().flat_map(commands).collect()
    }

    /// A bare stream names no file.
    fn lacks_code(&self, flow: &Flow, input: &Input) -> bool {
        let mut traces = self.system.recording.traces.iter();
        traces.any(|trace| trace.paths[0] == flow.path && trace.format == flow.format)
            && input.flags().iter().all(|&(flag, _)| flag != "--elf")
    }
}
