//! Calls in the order of their cost: a line for each, which says how to ask for it.

use sillage_flow::Flow;
use sillage_flow::calls::{Call, Function};
use sillage_model::ByteBuffer;

use super::calls::{CallRows, ending, put_call_cells};
use super::cells::{Cells, Form};
use super::{put_text, put_time, put_who};

pub fn ranked_columns() -> String {
    format!("{},nth", CallRows::COLUMNS)
}

pub fn put_ranked(
    flow: &Flow,
    form: Form,
    call: &Call,
    function: &Function<'_>,
    out: &mut ByteBuffer,
) {
    if form == Form::Text {
        let begin = Some(call.began.nanoseconds).filter(|&time| time != 0);
        let cost = call.cost();
        let cycles = flow.has_cycles.then_some(cost.cycles);
        put_time(begin, out);
        put_who(flow, call.cpu, call.task, call.began.nanoseconds, out);
        put_text(&function.label(), out);
        let which = match call.nth {
            Some(nth) => format!("--nth {nth}"),
            None => "already running".into(),
        };
        let plural = |count: u64| if count == 1 { "" } else { "s" };
        let mut amounts = vec![format!(
            "{} instruction{}",
            cost.instructions,
            plural(cost.instructions)
        )];
        amounts.extend(begin.map(|_| format!("{} ns", cost.nanoseconds)));
        amounts.extend(cycles.map(|count| format!("{count} cycle{}", plural(count))));
        out.put(format!(" ({which}): {}", amounts.join(", ")).as_bytes());
        out.put(ending(call.exit));
        return;
    }
    let mut cells = Cells { form, out };
    cells.first(|cells| cells.text("function", Some(&function.label())));
    cells.text("binary", function.binary);
    cells.thread(call.cpu, call.task);
    let (start, end) = ((call.entry, call.began), (call.exit, call.ended));
    put_call_cells(&mut cells, call.depth, start, end, flow.has_cycles);
    cells.big("nth", call.nth);
    cells.end();
}
