//! One pass over the lines: which are events, which go on an event, and which are neither.

use std::collections::HashMap;

use super::body::Body;
use super::columns::{self, Columns, MAX_CPUS, Task};
use super::graph::{self, Call, Duration, OpenCalls, Owner};
use super::input::{Line, MAX_LINE};
use super::pairs::TEXT;
use super::remarks::{self, Header};
use super::store::Store;
use super::value::{Fields, Value, Width};

/// Lines that are no event.
#[derive(Default)]
pub struct Strays {
    pub count: u64,
    /// The numbers of the first few.
    pub numbers: Vec<u64>,
    pub first: String,
    /// Whether any was passed over for its length.
    pub has_too_long: bool,
    /// Whether the last was passed over for want of a line end.
    pub has_unended: bool,
}

impl Strays {
    const LISTED: usize = 5;

    fn add(&mut self, number: u64, text: &str) {
        if self.count == 0 {
            self.first = text.into();
        }
        self.count += 1;
        self.numbers
            .extend((self.numbers.len() < Self::LISTED).then_some(number));
    }

    fn absorb(&mut self, later: Self) {
        if self.count == 0 {
            self.first = later.first;
        }
        self.count += later.count;
        self.has_too_long |= later.has_too_long;
        self.numbers.extend(later.numbers);
        self.numbers.truncate(Self::LISTED);
    }
}

/// An event whose text the next line may go on with.
#[derive(Clone, Copy)]
struct Held {
    instance: usize,
    columns: Columns,
    /// It is in the form of the kernel's graph, with this column.
    graph: Option<Duration>,
    number: u64,
    has_end: bool,
}

pub struct Reader {
    pub store: Store,
    pub header: Header,
    /// Before the first event or after the last, as a banner or a prompt is.
    pub around: Strays,
    pub among: Strays,
    /// Lines of the trace that are past the limit on CPUs, and past that on instances.
    pub past_cpus: Strays,
    pub past_instances: Strays,
    /// Since the last event.
    recent: Strays,
    held: Option<Held>,
    text: String,
    /// Whether the events so far have had columns. Then a line without them is no event.
    has_columns: bool,
    has_begun: bool,
    open_calls: OpenCalls,
    /// What the graph has said runs on each CPU.
    running: HashMap<u32, Task>,
}

impl Reader {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            header: Header::default(),
            around: Strays::default(),
            among: Strays::default(),
            past_cpus: Strays::default(),
            past_instances: Strays::default(),
            recent: Strays::default(),
            held: None,
            text: String::new(),
            has_columns: false,
            has_begun: false,
            open_calls: OpenCalls::default(),
            running: HashMap::new(),
        }
    }

    pub fn add(&mut self, line: &Line<'_>) {
        let text = line.text.trim_ascii_end();
        self.store.input_bytes += line.text.len() as u64 + 1;
        if line.is_too_long || !self.take(text, line) {
            self.release();
            // A text that stops in the middle of a line was cut.
            let is_cut = self.has_begun && !line.has_end && text.starts_with(' ');
            let strays = if is_cut {
                &mut self.among
            } else {
                &mut self.recent
            };
            strays.add(line.number, text);
            strays.has_too_long |= line.is_too_long;
        }
    }

    fn take(&mut self, text: &str, line: &Line<'_>) -> bool {
        if let Some((instance, columns, body)) = columns::read(text)
            && !text.starts_with('#')
        {
            if let Some(instance) = self.admit(instance, columns.cpu, line) {
                self.hold((instance, columns, None), body, line);
            }
            return true;
        }
        if let Some((instance, cpu, count)) = remarks::loss(text) {
            self.release();
            self.open_calls.forget();
            self.running.remove(&cpu);
            if let Some(instance) = self.admit(instance, Some(cpu), line) {
                self.store.lose(instance, cpu, count, line.offset);
            }
            return true;
        }
        let tracer = self.header.tracer.as_deref();
        let is_graph = tracer == Some("function_graph");
        let is_function = tracer == Some("function");
        let may_be_bare = tracer.is_some() && !self.has_columns && !is_graph;
        match graph::read(text, !is_graph) {
            Some(graph::Line::Event(mut columns, duration, call)) => {
                let running = || self.running.get(&columns.cpu?).copied();
                columns.task = columns.task.or_else(running);
                if let Some(instance) = self.admit("", columns.cpu, line) {
                    self.hold((instance, columns, Some(duration)), call, line);
                }
            }
            Some(graph::Line::Switch(cpu, task)) => {
                if self.admit("", Some(cpu), line).is_some() {
                    self.running.insert(cpu, task);
                }
            }
            Some(graph::Line::Decoration) => {}
            None if self.header.take(text) => {}
            None if may_be_bare
                && Body::read(text).is_some_and(|it| is_function || it.is_distinct()) =>
            {
                self.hold((0, Columns::default(), None), text, line);
            }
            None if self.goes_on_with(text) => self.text.extend(["\n", text]),
            None => return false,
        }
        true
    }

    /// The index of the line's instance, or `None` if the line is past a limit and was passed over.
    fn admit(&mut self, instance: &str, cpu: Option<u32>, line: &Line<'_>) -> Option<usize> {
        let strays = if cpu.is_some_and(|cpu| cpu >= MAX_CPUS) {
            &mut self.past_cpus
        } else if let Some(index) = self.store.instance(instance) {
            return Some(index);
        } else {
            &mut self.past_instances
        };
        strays.add(line.number, line.text.trim_ascii_end());
        self.release();
        None
    }

    fn goes_on_with(&self, line: &str) -> bool {
        let has_room = self.text.len() + line.len() < MAX_LINE;
        self.held.is_some_and(|held| match held.graph {
            _ if !has_room => false,
            Some(_) => self.text.trim_start().starts_with("/*") && !self.text.ends_with("*/"),
            None => Body::read(&self.text).is_none_or(|body| body.goes_on_with(line)),
        })
    }

    fn hold(&mut self, what: (usize, Columns, Option<Duration>), text: &str, line: &Line<'_>) {
        self.release();
        if self.recent.count > 0 {
            let strays = if self.has_begun {
                &mut self.among
            } else {
                &mut self.around
            };
            strays.absorb(std::mem::take(&mut self.recent));
        }
        let (instance, columns, graph) = what;
        self.has_begun = true;
        self.has_columns |= columns.cpu.is_some();
        self.text.push_str(text);
        self.held = Some(Held {
            instance,
            columns,
            graph,
            number: line.number,
            has_end: line.has_end,
        });
    }

    pub fn finish(&mut self) {
        self.release();
        self.around.absorb(std::mem::take(&mut self.recent));
        (0..self.store.lanes.len()).for_each(|lane| self.store.flush(lane));
    }

    /// Of the last event, while the next line may go on with it.
    pub fn held_time(&self) -> Option<i64> {
        Some(self.held?.columns.time?.value())
    }

    /// Takes the last event to be complete.
    pub fn release(&mut self) {
        let Some(held) = self.held.take() else { return };
        // A line that is cut within a value still reads well. Only the missing events tell.
        if !held.has_end && self.store.presence.events + 1 < self.header.held {
            self.among.add(held.number, &self.text);
            self.among.has_unended = true;
            self.text.clear();
            return;
        }
        let mut text = std::mem::take(&mut self.text);
        let cpu = Owner::Cpu(held.columns.cpu.unwrap_or(0));
        let call = held
            .graph
            .and_then(|duration| Some((Call::read(&text, duration)?, duration)));
        let comment = || {
            let inside = text
                .trim()
                .strip_prefix("/*")
                .filter(|_| held.graph.is_some())?;
            Some(inside.strip_suffix("*/").unwrap_or(inside).trim())
        };
        match (comment(), call) {
            (Some(inside), _) => {
                let body = Body::read(inside).filter(Body::is_distinct);
                self.event(&held, body.unwrap_or(Body::message(inside)), inside);
            }
            (None, Some((call, duration))) => self.call(&held, &call, duration, cpu),
            (None, None) => {
                let body = Body::read(&text).unwrap_or(Body::message(&text));
                match reported_call(&body) {
                    Some((call, duration)) => {
                        let thread = held.columns.task.filter(|task| task.tid != 0);
                        let owner = thread.map_or(cpu, |task| Owner::Thread(task.tid));
                        self.call(&held, &call, duration, owner);
                    }
                    None => self.event(&held, body, &text),
                }
            }
        }
        text.clear();
        self.text = text;
    }

    fn event(&mut self, held: &Held, body: Body<'_>, whole: &str) {
        let classes = &mut self.store.classes;
        let (body, index) = match classes.find(held.instance, body.name, false) {
            Some(index) => (body, index),
            None => {
                let message = Body::message(whole);
                (
                    message,
                    classes.find(held.instance, message.name, true).unwrap_or(0),
                )
            }
        };
        let (class, mut fields) = (&mut classes.list[index], Fields::with_capacity(8));
        let fits = body.fields(class.known, &mut fields);
        if !fits && class.has_fitted && !held.has_end {
            return self.among.add(held.number, whole);
        }
        class.has_fitted |= fits;
        if !class.has_room(&fields) {
            fields = vec![(TEXT, Value::Text(body.text))];
        }
        self.store.add(index, &held.columns, &fields);
    }

    fn call(&mut self, held: &Held, call: &Call<'_>, duration: Duration, owner: Owner) {
        let entered = match call.function {
            Some(function) if !call.leaves => {
                self.open_calls.enter(owner, call.depth, function);
                None
            }
            _ => self.open_calls.leave(owner, call.depth),
        };
        let function = call.function.or(entered.as_deref());
        let text = |text| Some(Value::Text(text)).filter(|_| !text.is_empty());
        let number = |number: i64, width| Value::Number(number.into(), width);
        let sides = [
            ("funcgraph_entry", call.enters),
            ("funcgraph_exit", call.leaves),
        ];
        for (side, (name, _)) in sides.into_iter().enumerate().filter(|(_, (_, is))| *is) {
            let (is_entry, is_last) = (side == 0, side == 1 || !call.leaves);
            let took = duration.flatten().filter(|_| !is_entry);
            let fields = [
                ("func", function.map(Value::symbol)),
                ("depth", Some(number(call.depth as i64, Width::I32))),
                ("duration", took.map(|took| number(took, Width::U64))),
                ("args", text(call.arguments).filter(|_| is_entry)),
                (TEXT, text(call.remark).filter(|_| is_last)),
            ];
            let fields = fields
                .into_iter()
                .filter_map(|(name, it)| Some((name, it?)));
            let (fields, classes) = (fields.collect(), &mut self.store.classes);
            let class = classes.find(held.instance, ["", name], true).unwrap_or(0);
            if classes.list[class].has_room(&fields) {
                self.store.add(class, &held.columns, &fields);
            } else {
                self.among.add(held.number, function.unwrap_or_default());
            }
        }
    }
}

/// A line of the graph as trace-cmd draws it, after the event's name.
fn reported_call<'a>(body: &Body<'a>) -> Option<(Call<'a>, Duration)> {
    let is_graph = body.name[1].starts_with("funcgraph_");
    let (column, call) = body.text.split_once('|').filter(|_| is_graph)?;
    let duration = Some(graph::duration(column)?);
    Some((Call::read(call, duration)?, duration))
}
