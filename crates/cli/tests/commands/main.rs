//! The real binary, on the bundled sample and on small hand-built traces.

mod capture;
mod check;
mod convert;
mod coresight;
mod diff;
mod durations;
mod explain;
#[cfg(unix)]
mod faults;
mod flow;
mod flow_export;
mod ftrace_text;
mod generated;
mod hints;
mod info;
mod instruction_traces;
mod layout;
#[cfg(unix)]
mod limits;
mod lint;
mod live;
mod manners;
#[cfg(unix)]
mod manual;
mod maps;
mod perf;
mod perf_states;
mod pitfalls;
mod print;
mod promised;
mod reference;
mod rtems;
mod serial;
mod software_trace;
mod states;
mod support;
mod symbols;
mod trace_dat;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[path = "../traced/mod.rs"]
mod traced;
mod view;
mod why;
