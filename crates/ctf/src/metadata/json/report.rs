//! Collects diagnostics, and names the property at which each one points.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::fmt::Display;
use std::ops::Range;

use super::fragment::Fragment;
use super::value::Value;
use crate::metadata::{Diagnostic, Severity, limits};

/// Steps of a property path that are shown at each of its ends.
const PATH_ENDS: usize = 8;

pub struct Report {
    /// The address of the text, from which its slices get their spans.
    base: usize,
    findings: RefCell<Vec<Finding>>,
    /// By severity, with those that were not kept.
    counts: Cell<[usize; 3]>,
    fragment: Cell<Option<usize>>,
}

struct Finding {
    diagnostic: Diagnostic,
    /// The fragment that was being read, which for a mistake in an alias is the one that uses it.
    fragment: Option<usize>,
}

impl Report {
    pub fn new(text: &str) -> Self {
        Self {
            base: text.as_ptr().addr(),
            findings: RefCell::default(),
            counts: Cell::default(),
            fragment: Cell::default(),
        }
    }

    fn span(&self, slice: &str) -> Range<usize> {
        let start = slice.as_ptr().addr() - self.base;
        start..start + slice.len()
    }

    pub fn enter(&self, fragment: &Fragment) {
        self.fragment.set(Some(fragment.index));
    }

    pub fn errors(&self) -> usize {
        self.counts.get()[Severity::Error as usize]
    }

    /// `place` is a slice of the text; an empty one stands for the metadata as a whole.
    pub fn add(
        &self,
        severity: Severity,
        code: &'static str,
        place: &str,
        message: impl Display,
        help: Option<String>,
    ) {
        let mut counts = self.counts.get();
        counts[severity as usize] += 1;
        self.counts.set(counts);
        if counts[severity as usize] <= limits::DIAGNOSTICS {
            let diagnostic = Diagnostic {
                severity,
                code,
                span: self.span(place),
                message: message.to_string(),
                help,
            };
            let fragment = self.fragment.get();
            self.findings.borrow_mut().push(Finding {
                diagnostic,
                fragment,
            });
        }
    }

    /// The diagnostics in the order of the text. When there are too many, the gravest are kept.
    pub fn finish(&self, fragments: &[Fragment]) -> Vec<Diagnostic> {
        let mut findings = self.findings.take();
        let total: usize = self.counts.get().iter().sum();
        let mut summary = None;
        if total > limits::DIAGNOSTICS {
            findings.sort_by_key(|finding| Reverse(finding.diagnostic.severity));
            let kept = limits::DIAGNOSTICS - 1;
            summary = findings.drain(kept..).next().map(|first| Diagnostic {
                code: "too-many-diagnostics",
                message: format!("{} more diagnostics are not shown", total - kept),
                help: None,
                ..first.diagnostic
            });
        }
        findings.sort_by_key(|finding| finding.diagnostic.span.start);

        let spans: Vec<_> = findings
            .iter()
            .map(|found| found.diagnostic.span.clone())
            .collect();
        let mut paths = vec![Vec::new(); spans.len()];
        for fragment in fragments.iter().filter(|fragment| fragment.is_json) {
            let inside = self.starting_in(fragment.value.raw, &spans);
            if inside.is_empty() {
                continue;
            }
            self.trace_paths(fragment.value, &spans, &mut paths);
            let title = fragment.title();
            for index in inside {
                let Finding {
                    diagnostic,
                    fragment: user,
                } = &mut findings[index];
                let path = join(&paths[index]);
                diagnostic.message = format!("{title}{path}: {}", diagnostic.message);
                if let Some(user) = user.filter(|user| *user != fragment.index) {
                    diagnostic.message += &format!(" (as used in {})", fragments[user].title());
                }
            }
        }
        let diagnostics = findings.into_iter().map(|finding| finding.diagnostic);
        diagnostics.chain(summary).collect()
    }

    /// Which of the sorted `spans` start in `slice`. Empty ones are about the whole text.
    fn starting_in(&self, slice: &str, spans: &[Range<usize>]) -> Vec<usize> {
        let Range { start, end } = self.span(slice);
        let first = spans.partition_point(|span| span.start < start);
        let last = spans.partition_point(|span| span.start < end);
        (first..last)
            .filter(|&index| !spans[index].is_empty())
            .collect()
    }

    /// Finds the steps from `root` to each span, so that reading good metadata keeps no paths.
    fn trace_paths(&self, root: Value, spans: &[Range<usize>], paths: &mut [Vec<String>]) {
        let mut pending = vec![root];
        while let Some(parent) = pending.pop() {
            let start = self.span(parent.raw).start;
            let inside = self.starting_in(parent.raw, spans);
            if inside.iter().all(|&index| spans[index].start == start) {
                continue;
            }
            for property in parent.as_properties().unwrap_or_default() {
                let mut inside = self.starting_in(property.key.raw, spans);
                inside.extend(self.starting_in(property.value.raw, spans));
                if !inside.is_empty() {
                    let step = format!(".{}", property.key.to_string().trim_matches('"'));
                    inside
                        .iter()
                        .for_each(|&index| paths[index].push(step.clone()));
                    pending.push(property.value);
                }
            }
            for (position, element) in parent.as_array().into_iter().flatten().enumerate() {
                let inside = self.starting_in(element.raw, spans);
                if !inside.is_empty() {
                    let step = match element.get("name").filter(|name| name.as_text().is_some()) {
                        Some(name) => format!("[{name}]"),
                        None => format!("[{position}]"),
                    };
                    inside
                        .iter()
                        .for_each(|&index| paths[index].push(step.clone()));
                    pending.push(element);
                }
            }
        }
    }
}

fn join(steps: &[String]) -> String {
    let path = match steps.len() {
        0 => return String::new(),
        count if count <= 2 * PATH_ENDS => steps.concat(),
        count => {
            let (head, tail) = (&steps[..PATH_ENDS], &steps[count - PATH_ENDS..]);
            format!("{} ... {}", head.concat(), tail.concat())
        }
    };
    format!(", at {}", path.trim_start_matches('.'))
}
