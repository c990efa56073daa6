//! Compares recorded switches with a layout, since vendors backport changes to it.

use super::state::{Layout, Switched, TaskState};

/// No layout has a quarter as many values, so those beyond could add nothing to a warning.
const MOST_VALUES: usize = 64;

/// The values of `prev_state` seen in a trace.
#[derive(Clone, Debug, Default)]
pub struct SwitchEvidence {
    seen: Vec<Seen>,
}

#[derive(Clone, Debug)]
struct Seen {
    raw: i64,
    from_idle_task: bool,
    from_exiting: bool,
}

impl SwitchEvidence {
    /// Notes one `sched_switch`. `exiting` says that the thread has logged `sched_process_exit`.
    pub fn add(&mut self, prev_tid: i64, prev_state: i64, exiting: bool) {
        let from_idle_task = prev_tid == 0;
        if let Some(seen) = self.seen.iter_mut().find(|seen| seen.raw == prev_state) {
            seen.from_idle_task |= from_idle_task;
            seen.from_exiting |= exiting;
        } else if self.seen.len() < MOST_VALUES {
            self.seen.push(Seen {
                raw: prev_state,
                from_idle_task,
                from_exiting: exiting,
            });
        }
    }

    /// Adds what another part of the trace showed.
    pub fn merge(&mut self, other: &Self) {
        for seen in &other.seen {
            self.add(i64::from(!seen.from_idle_task), seen.raw, seen.from_exiting);
        }
    }

    pub(crate) fn warning(&self, layout: Layout) -> Option<String> {
        let objection = self.objection(layout)?;
        let fitting: Vec<&str> = Layout::ALL
            .iter()
            .filter(|(_, other)| self.objection(*other).is_none())
            .map(|(name, _)| *name)
            .collect();
        let advice = match fitting.as_slice() {
            [] => "no known layout fits the data".into(),
            names => format!("the data fits {}", names.join(" or ")),
        };
        Some(format!(
            "prev_state is read with the {} layout, but {objection}; {advice}",
            layout.name()
        ))
    }

    fn objection(&self, layout: Layout) -> Option<String> {
        self.seen.iter().find_map(|seen| {
            let raw = seen.raw;
            match layout.read(raw).map(Switched::state) {
                None => Some(format!("the value {raw} does not exist there")),
                Some(None | Some(TaskState::Runnable | TaskState::Preempted)) => None,
                Some(Some(state)) if seen.from_idle_task => Some(format!(
                    "the idle task, which is always runnable, leaves with {raw} ({})",
                    state.word()
                )),
                Some(Some(state @ (TaskState::Parked | TaskState::Idle))) if seen.from_exiting => {
                    Some(format!(
                        "an exiting thread leaves with {raw} ({})",
                        state.word()
                    ))
                }
                Some(Some(_)) => None,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warning(layout: Layout, switches: &[(i64, i64, bool)]) -> Option<String> {
        let mut evidence = SwitchEvidence::default();
        for &(tid, state, exiting) in switches {
            evidence.add(tid, state, exiting);
        }
        let mut merged = SwitchEvidence::default();
        merged.merge(&evidence);
        merged.warning(layout)
    }

    #[test]
    fn agreeing_data_gives_no_warning() {
        let switches = [
            (0, 0, false),
            (0, 256, false),
            (7, 128, false),
            (9, 2, true),
            (9, 32, true),
        ];
        assert_eq!(warning(Layout::Report, &switches), None);
    }

    #[test]
    fn a_sleeping_idle_task_means_shifted() {
        assert_eq!(
            warning(Layout::Report, &[(0, 1, false), (5, 2, false)]).unwrap(),
            "prev_state is read with the report layout, but the idle task, which is always runnable, \
             leaves with 1 (sleeping); the data fits shifted"
        );
    }

    #[test]
    fn the_last_switch_tells_the_raw_layouts_apart() {
        assert!(
            warning(Layout::Report, &[(5, 128, true)])
                .unwrap()
                .ends_with("fits raw-new")
        );
        assert!(
            warning(Layout::Report, &[(5, 64, true), (6, 2048, false)])
                .unwrap()
                .ends_with("fits raw-old-2048")
        );
        assert!(
            warning(Layout::RawNew, &[(0, 0, false), (5, 16, true)])
                .unwrap()
                .ends_with("fits report")
        );
    }

    #[test]
    fn small_odd_values_mean_index() {
        assert!(
            warning(Layout::Report, &[(5, 6, true)])
                .unwrap()
                .ends_with("fits index")
        );
        assert!(
            warning(Layout::Report, &[(5, -3, false)])
                .unwrap()
                .ends_with("no known layout fits the data")
        );
    }
}
