//! The cases that the reports sum, one by one. Each comes at its end.

use std::sync::atomic::AtomicBool;

use foldhash::HashMap;
use sillage_timeline::{Service, Transfer};

use crate::names::{Name, Names};
use crate::reports::error_of;
use crate::spans::{self, Listener, Spans};
use crate::watch::{
    Follower, Needs, OpenCall, Requests, Return, Seen, Shared, Start, Subject, Until,
};
use crate::{Cast, Pass, ThreadId};

/// When and where a case was.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub begin: Option<i64>,
    /// `None` if an end was not seen, or events may be missing in between.
    pub duration: Option<u64>,
    pub cpu: Option<u32>,
    pub thread: Option<ThreadId>,
    pub trace: usize,
}

pub struct Call<'a> {
    pub name: &'a str,
    pub path: Option<&'a str>,
    pub result: Option<i64>,
    /// The result, if it is an error.
    pub error: Option<i16>,
}

pub struct Span<'a> {
    pub name: &'a str,
    pub source: &'static str,
    pub depth: Option<usize>,
    /// Outside the spans that it holds.
    pub own: Option<u64>,
}

impl Occasion {
    fn new(start: Start, end: Option<i64>, thread: Option<ThreadId>) -> Self {
        Self {
            begin: Some(start.time),
            duration: end.map(|end| end.max(start.time).abs_diff(start.time)),
            cpu: start.cpu,
            thread,
            trace: start.trace as usize,
        }
    }
}

/// All threads, with those that only their own events tell of.
pub fn cast(pass: &mut Pass<'_>, stop: &AtomicBool) -> Cast {
    struct Everything;
    impl Follower for Everything {
        fn wants(&self, _: usize) -> bool {
            true
        }
    }
    pass.run(&mut [&mut Everything, &mut Until(stop)])
}

struct Calls<F> {
    open: HashMap<ThreadId, OpenCall>,
    tell: F,
}

fn call<'a>(name: Name, subject: Subject, result: Option<i64>, names: &'a Names) -> Call<'a> {
    Call {
        name: names.text(name),
        path: match subject {
            Subject::File(path) => Some(names.text(path)),
            _ => None,
        },
        result,
        error: result.and_then(error_of),
    }
}

impl<F: FnMut(Occasion, Call<'_>)> Calls<F> {
    fn give_up(&mut self, thread: ThreadId, open: OpenCall, names: &Names) {
        let occasion = Occasion::new(open.start, None, Some(thread));
        (self.tell)(occasion, call(open.name, open.subjects[0], None, names));
    }
}

impl<F: FnMut(Occasion, Call<'_>) + Send> Follower for Calls<F> {
    fn needs(&self) -> Needs {
        Needs::CallsWithPaths
    }

    fn entered(&mut self, thread: ThreadId, call: &OpenCall, _: &Seen<'_>, shared: &Shared<'_>) {
        if call.is_system_call
            && let Some(before) = self.open.insert(thread, *call)
        {
            self.give_up(thread, before, &shared.names);
        }
    }

    fn returned(&mut self, exit: &Return<'_>, shared: &Shared<'_>) {
        let (thread, names) = (exit.thread, &shared.names);
        if let Some(open) = self.open.remove(&thread) {
            if exit.call.is_some() {
                let occasion = Occasion::new(open.start, Some(exit.end.time), Some(thread));
                return (self.tell)(
                    occasion,
                    call(open.name, open.subjects[0], exit.result, names),
                );
            }
            self.give_up(thread, open, names);
        }
        if shared.system.rtos_map(exit.end.trace as usize).is_none() {
            let occasion = Occasion {
                begin: None,
                ..Occasion::new(*exit.end, None, Some(thread))
            };
            (self.tell)(occasion, call(exit.name, Subject::None, exit.result, names));
        }
    }
}

struct Interrupts<F>(F);

impl<F: FnMut(Occasion, Service) + Send> Follower for Interrupts<F> {
    fn served(&mut self, service: Service, start: Start, end: i64, shared: &mut Shared<'_>) {
        let is_whole = !shared.losses.since(start, true);
        let stopped = service.stopped.map(ThreadId::Track);
        (self.0)(
            Occasion::new(start, is_whole.then_some(end), stopped),
            service,
        );
    }
}

struct Transfers<F>(Requests, F);

impl<F: FnMut(Occasion, Transfer) + Send> Follower for Transfers<F> {
    fn wants(&self, class: usize) -> bool {
        self.0.wants(class)
    }

    fn completed(&mut self, transfer: Transfer, start: Start, _: &mut Shared<'_>) {
        self.0.completed = Some((transfer, start));
    }

    fn event(&mut self, seen: &Seen<'_>, shared: &mut Shared<'_>) {
        if let Some((transfer, start, owner)) = self.0.event(seen, &shared.passed) {
            let end = (!shared.losses.since(start, false)).then_some(transfer.completed);
            (self.1)(Occasion::new(start, end, owner), transfer);
        }
    }
}

struct Spanned<F>(F);

impl<F: FnMut(Occasion, Span<'_>) + Send> Listener for Spanned<F> {
    fn span(&mut self, span: &spans::Span, names: &Names) {
        let (duration, own) = span.durations.unzip();
        let occasion = Occasion {
            duration,
            ..Occasion::new(span.start, None, span.thread)
        };
        let (name, source, depth) = (names.text(span.name), span.source, span.depth);
        (self.0)(
            occasion,
            Span {
                name,
                source,
                depth,
                own,
            },
        );
    }
}

/// Who is told of each kind of case. Kinds that nobody listens for are not followed.
#[derive(Default)]
#[expect(clippy::type_complexity, reason = "each is spelt once")]
pub struct Listeners<'a> {
    /// With the entries that have no exit, and the exits that have no entry.
    pub calls: Option<&'a mut (dyn FnMut(Occasion, Call<'_>) + Send)>,
    /// Each one's thread is the one that it stopped.
    pub interrupts: Option<&'a mut (dyn FnMut(Occasion, Service) + Send)>,
    pub transfers: Option<&'a mut (dyn FnMut(Occasion, Transfer) + Send)>,
    pub spans: Option<&'a mut (dyn FnMut(Occasion, Span<'_>) + Send)>,
}

impl Listeners<'_> {
    /// Tells them all in one pass. Returns the warnings for the limits that it went past.
    #[must_use]
    pub fn run(self, pass: &mut Pass<'_>, stop: &AtomicBool) -> Vec<String> {
        let mut calls = self.calls.map(|tell| Calls {
            open: HashMap::default(),
            tell,
        });
        let mut interrupts = self.interrupts.map(Interrupts);
        let mut transfers =
            (self.transfers).map(|tell| Transfers(Requests::new(pass.system), tell));
        let mut spans = (self.spans).map(|tell| Spans::new(pass.system, &[], Spanned(tell)));
        let mut until = Until(stop);
        let followers: [Option<&mut dyn Follower>; 5] = [
            calls.as_mut().map(|it| it as _),
            interrupts.as_mut().map(|it| it as _),
            transfers.as_mut().map(|it| it as _),
            spans.as_mut().map(|it| it as _),
            Some(&mut until),
        ];
        let cast = pass.run(&mut Vec::from_iter(followers.into_iter().flatten()));
        if let Some(mut calls) = calls {
            let mut left = Vec::from_iter(calls.open.drain());
            left.sort_by_key(|(thread, open)| (open.start.time, *thread));
            for (thread, open) in left {
                calls.give_up(thread, open, &cast.names);
            }
        }
        if let Some(spans) = spans {
            spans.finish(&cast);
        }
        cast.limit_warnings
    }
}
