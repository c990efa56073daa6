//! Identical workers: each takes the next batch, works on it alone, and emits it in its turn.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use crate::mutex::lock;
use crate::{Batch, ReadAhead};

/// More workers than this only wait for the merge and the output.
pub const MAX_JOBS: usize = 16;

/// Polls before a worker sleeps. A wait is mostly shorter than being put to sleep and woken.
const SPINS: usize = 4000;

/// Batches that go round between the threads of [`relay`].
const RELAYED: usize = 4;

/// The stage that sees batches one at a time and in order, before the workers do.
pub trait Batches: Send {
    /// Replaces the content of `batch` with what comes next. Returns false if nothing does.
    fn fill(&mut self, batch: &mut Batch) -> bool;
    fn read_ahead(&self) -> ReadAhead;
}

impl Batches for crate::Merge {
    fn fill(&mut self, batch: &mut Batch) -> bool {
        self.fill(batch)
    }

    fn read_ahead(&self) -> ReadAhead {
        self.read_ahead()
    }
}

/// Runs `work` on every batch, on up to `jobs` threads, and then `emit` on each in order, until
/// that breaks. Every thread has its own state from `new_worker`; all are returned.
pub fn run<W: Send>(
    jobs: usize,
    batches: &mut dyn Batches,
    new_worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, &mut Batch) + Sync,
    emit: impl FnMut(&mut W, &Batch) -> ControlFlow<()> + Send,
) -> Vec<W> {
    let read_ahead = batches.read_ahead();
    let input = Mutex::new((batches, 0u64));
    let emit = Mutex::new(emit);
    let turns = Turns::default();
    on_threads(jobs, || {
        let _stop_others = turns.stop_on_panic();
        let (mut state, mut batch, mut read_ahead) =
            (new_worker(), Batch::default(), read_ahead.clone());
        while !turns.is_stopped() {
            let number = {
                let (batches, taken) = &mut *lock_or_scan(&input, &mut read_ahead);
                if !batches.fill(&mut batch) {
                    break;
                }
                std::mem::replace(taken, *taken + 1)
            };
            work(&mut state, &mut batch);
            if !turns.wait_for(number, || read_ahead.scan_one()) {
                break;
            }
            let flow = lock(&emit)(&mut state, &batch);
            turns.pass(flow.is_break());
        }
        state
    })
}

/// Gives every batch to `take`, in order, on the caller's thread, until that breaks, while up to `jobs` - 1
/// others make them. Where `take` is most of the work this is faster than [`run`], as its state stays in one core's cache.
pub fn relay(
    jobs: usize,
    batches: &mut dyn Batches,
    mut take: impl FnMut(&Batch) -> ControlFlow<()>,
) {
    let mut read_ahead = batches.read_ahead();
    let ((give_back, spare), (send, ready)) = (mpsc::channel(), mpsc::channel());
    (0..RELAYED).for_each(|_| _ = give_back.send(Batch::default()));
    let input = Mutex::new((batches, Some(spare)));
    let mut flow = std::thread::scope(|scope| {
        let (input, give_back) = (&input, give_back);
        for _ in 1..jobs.min(MAX_JOBS) {
            let (send, mut read_ahead) = (send.clone(), read_ahead.clone());
            _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                loop {
                    let (batches, spare) = &mut *lock_or_scan(input, &mut read_ahead);
                    let next = spare
                        .as_ref()
                        .and_then(|spare| receive_or_scan(spare, &mut read_ahead));
                    let Some(mut batch) = next else {
                        break;
                    };
                    if !batches.fill(&mut batch) || send.send(batch).is_err() {
                        // This batch never comes back, so the others must not wait for one.
                        *spare = None;
                        break;
                    }
                }
            });
        }
        drop(send);
        while let Some(batch) = receive_or_scan(&ready, &mut read_ahead) {
            take(&batch)?;
            _ = give_back.send(batch);
        }
        ControlFlow::Continue(())
    });
    // All of them, if there was no other thread.
    let (batches, mut batch) = (&mut lock(&input).0, Batch::default());
    while flow.is_continue() && batches.fill(&mut batch) {
        flow = take(&batch);
    }
}

fn receive_or_scan(from: &mpsc::Receiver<Batch>, read_ahead: &mut ReadAhead) -> Option<Batch> {
    let mut has_work = true;
    for _ in 0..SPINS {
        match from.try_recv() {
            Err(mpsc::TryRecvError::Empty) => has_work = has_work && read_ahead.scan_one(),
            result => return result.ok(),
        }
        std::hint::spin_loop();
    }
    from.recv().ok()
}

/// The result of `worker` on each of up to `jobs` threads, of which the caller's is one.
pub fn on_threads<W: Send>(jobs: usize, worker: impl Fn() -> W + Sync) -> Vec<W> {
    std::thread::scope(|scope| {
        // Where the system gives fewer threads than asked for, the others do the work.
        let spawn = |_| {
            std::thread::Builder::new()
                .spawn_scoped(scope, &worker)
                .ok()
        };
        let others: Vec<_> = (1..jobs.min(MAX_JOBS)).filter_map(spawn).collect();
        let mut states = vec![worker()];
        for other in others {
            states.push(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        states
    })
}

/// The result of `work` on each of `inputs`, in their order, from up to `jobs` threads.
pub fn map<T: Send, R: Send>(
    jobs: usize,
    inputs: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let jobs = jobs.min(MAX_JOBS).min(inputs.len());
    let (inputs, results) = (Mutex::new(inputs.enumerate()), Mutex::new(Vec::new()));
    let worker = || {
        for (index, input) in std::iter::from_fn(|| lock(&inputs).next()) {
            let result = work(input);
            lock(&results).push((index, result));
        }
    };
    std::thread::scope(|scope| {
        (1..jobs).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, worker));
        worker();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn lock_or_scan<'a, T>(mutex: &'a Mutex<T>, read_ahead: &mut ReadAhead) -> MutexGuard<'a, T> {
    let mut has_work = true;
    for _ in 0..SPINS {
        if let Ok(guard) = mutex.try_lock() {
            return guard;
        }
        has_work = has_work && read_ahead.scan_one();
        std::hint::spin_loop();
    }
    lock(mutex)
}

/// Lets threads go on one at a time, by their numbers.
#[derive(Default)]
pub struct Turns {
    current: AtomicU64,
    stopped: AtomicBool,
    sleepers: Mutex<usize>,
    changed: Condvar,
}

impl Turns {
    pub fn stop_on_panic(&self) -> impl Drop {
        StopOnPanic(self)
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// Returns false if the run was stopped instead. `meanwhile` is called until it returns false.
    pub fn wait_for(&self, number: u64, mut meanwhile: impl FnMut() -> bool) -> bool {
        let waiting = || self.current.load(Ordering::Acquire) != number && !self.is_stopped();
        let mut has_work = true;
        for _ in 0..SPINS {
            if !waiting() {
                return !self.is_stopped();
            }
            has_work = has_work && meanwhile();
            std::hint::spin_loop();
        }
        let mut sleepers = lock(&self.sleepers);
        *sleepers += 1;
        let woken = self.changed.wait_while(sleepers, |_| waiting());
        *woken.unwrap_or_else(PoisonError::into_inner) -= 1;
        !self.is_stopped()
    }

    pub fn pass(&self, stop: bool) {
        let sleepers = lock(&self.sleepers);
        self.stopped.fetch_or(stop, Ordering::Release);
        self.current.fetch_add(1, Ordering::Release);
        if *sleepers > 0 {
            self.changed.notify_all();
        }
    }
}

/// Keeps the other workers from waiting for ever on the turn of one that panicked.
struct StopOnPanic<'a>(&'a Turns);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.pass(true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::merge::tests::merge_of;

    fn emitted(jobs: usize, stop_after: usize) -> Vec<i64> {
        let streams: Vec<Vec<i64>> = (0..3)
            .map(|s| (0..20_000).map(|i| i * 3 + s).collect())
            .collect();
        let mut times = Vec::new();
        let work = |own: &mut Vec<i64>, batch: &mut Batch| {
            *own = batch.rows.iter().map(|row| row.time).collect();
        };
        run(
            jobs,
            &mut merge_of(&streams, 500, None),
            Vec::new,
            work,
            |own, _| {
                times.append(own);
                if times.len() >= stop_after {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        );
        times
    }

    #[test]
    fn order_does_not_depend_on_the_number_of_jobs() {
        for jobs in [1, 2, 7] {
            assert_eq!(emitted(jobs, usize::MAX), (0..60_000).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_relay_keeps_the_order_and_can_be_stopped() {
        let streams = [0, 1].map(|first| Vec::from_iter((first..60_000).step_by(2)));
        for jobs in [1, 2, 7, MAX_JOBS] {
            let mut times = Vec::new();
            relay(jobs, &mut merge_of(&streams, 500, None), |batch| {
                times.extend(batch.rows.iter().map(|row| row.time));
                ControlFlow::Continue(())
            });
            assert_eq!(times, Vec::from_iter(0..60_000));
            let mut taken = 0;
            relay(jobs, &mut merge_of(&streams, 500, None), |_| {
                taken += 1;
                ControlFlow::Break(())
            });
            assert_eq!(taken, 1);
        }
    }

    #[test]
    fn nothing_is_emitted_after_a_break() {
        assert_eq!(emitted(4, 1), emitted(1, 1));
        assert!(emitted(4, 1).len() < 60_000);
    }
}
