//! The text of the reports for an RTOS, which has no processes, modes or softirqs.

use std::io;

use sillage_model::words::duration;
use sillage_timeline::{State, Topic, TrackId};

use super::{Table, write_aligned};
use crate::console::Console;

/// A column's title and, unless it is always there, the state that the trace must be able to show.
type Column = (&'static str, Option<State>);

impl Table<'_> {
    fn write_listed<const N: usize>(
        &self,
        columns: [Column; N],
        rows: impl Iterator<Item = [String; N]>,
        console: &mut Console,
    ) -> io::Result<()> {
        let timeline = &self.rows.timeline;
        let is_listed = |state| {
            let topic = match state {
                State::Irq | State::CpuIrq => Topic::Interrupts,
                State::Ready | State::Blocked => Topic::Wakeups,
                _ => Topic::Switches,
            };
            timeline.term(state).is_some() && timeline.missing.iter().all(|it| it.topic != topic)
        };
        let kept = || (0..N).filter(|&column| columns[column].1.is_none_or(is_listed));
        let header: Vec<_> = kept().map(|column| columns[column].0).collect();
        let rows: Vec<_> = rows
            .map(|row| kept().map(|column| row[column].clone()).collect())
            .collect();
        write_aligned(&header, &rows, console)
    }

    pub(super) fn write_rtos_threads(
        &self,
        ids: &[TrackId],
        console: &mut Console,
    ) -> io::Result<()> {
        let columns = [
            ("thread", None),
            ("running", None),
            ("of it interrupted", Some(State::Irq)),
            ("ready", Some(State::Ready)),
            ("blocked", Some(State::Blocked)),
            ("not running", None),
            ("unknown", None),
            ("switch-ins", None),
            ("migrations", None),
        ];
        let row = |&id: &TrackId| {
            let sums = self.rows.totals.thread(id)?;
            Some([
                self.label(id),
                duration(sums.running),
                duration(sums.interrupted),
                duration(sums.runnable),
                duration(sums.blocked),
                duration(sums.not_running),
                duration(sums.unknown - sums.not_running),
                sums.switch_ins.to_string(),
                sums.migrations.to_string(),
            ])
        };
        self.write_listed(columns, ids.iter().filter_map(row), console)
    }

    pub(super) fn write_rtos_cpus(&self, ids: &[TrackId], console: &mut Console) -> io::Result<()> {
        let columns = [
            ("", None),
            ("used", None),
            ("threads", None),
            ("interrupts", Some(State::CpuIrq)),
            ("idle", None),
            ("between threads", Some(State::CpuVacant)),
            ("unknown", None),
            ("switches", None),
        ];
        let row = |&id: &TrackId| {
            let sums = self.rows.totals.cpu(id);
            [
                self.label(id),
                self.used(&sums),
                duration(sums.busy),
                duration(sums.irq),
                duration(sums.idle),
                duration(sums.vacant),
                duration(sums.unknown),
                sums.switches.to_string(),
            ]
        };
        self.write_listed(columns, ids.iter().map(row), console)
    }
}
