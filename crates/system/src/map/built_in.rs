//! The maps that come with Sillage, and which map applies to a trace.

use std::path::Path;
use std::sync::LazyLock;

use sillage_model::{EventClass, Trace};

use super::Map;

const FILES: [(&str, &str); 5] = [
    ("rtems", include_str!("../../../../maps/rtems.toml")),
    ("zephyr", include_str!("../../../../maps/zephyr.toml")),
    (
        "zephyr-instrumentation",
        include_str!("../../../../maps/zephyr-instrumentation.toml"),
    ),
    ("freertos", include_str!("../../../../maps/freertos.toml")),
    ("cortex-m", include_str!("../../../../maps/cortex-m.toml")),
];

/// What `convert` makes of an RTOS's switches and interrupts.
const KERNEL_FORM: &str = r#"
interrupt_entry = { event = "irq_handler_entry", number = "irq", name = "name" }
interrupt_exit = { event = "irq_handler_exit", number = "irq" }

[switch]
event = "sched_switch"
prev_id = "prev_tid"
prev_name = "prev_comm"
next_id = "next_tid"
next_name = "next_comm"
"#;

static MAPS: LazyLock<[Map; FILES.len()]> =
    LazyLock::new(|| FILES.map(|(name, text)| compile(name, text)));

fn compile(name: &str, text: &str) -> Map {
    Map {
        is_built_in: true,
        ..Map::parse(Path::new(name), text).expect("built-in maps are valid")
    }
}

pub(super) fn names() -> [&'static str; FILES.len()] {
    FILES.map(|(name, _)| name)
}

pub(super) fn named(name: &Path) -> Option<&'static Map> {
    let is_it = |map: &&Map| map.path.as_os_str().eq_ignore_ascii_case(name);
    MAPS.iter().find(is_it)
}

/// The map of a trace that has these classes. One that is `given` and names no switch adds to the
/// built-in one.
pub(crate) fn choose(trace: &Trace, classes: &[&EventClass], given: Option<&Map>) -> Option<Map> {
    let Some(given) = given else {
        return by_itself(trace, classes);
    };
    if given.names_switches() {
        let own = given.fits(trace, classes).then(|| given.clone());
        return own.or_else(|| by_itself(trace, classes));
    }
    Some(match by_itself(trace, classes) {
        Some(base) => Map {
            base: Some(base.path.clone()),
            is_kernel_form: base.is_kernel_form,
            shares_idle_id: base.shares_idle_id,
            ..given.clone().over(base)
        },
        None => given.clone(),
    })
}

fn by_itself(trace: &Trace, classes: &[&EventClass]) -> Option<Map> {
    let is_lttng = trace.env("tracer_name") == Some("lttng-modules");
    match trace.env("rtos") {
        Some(rtos) if is_lttng => Some(kernel_form(rtos, classes)),
        None if is_lttng => None,
        _ => MAPS.iter().find(|map| map.fits(trace, classes)).cloned(),
    }
}

/// The records that a conversion leaves as they were keep their roles. Where the RTOS's own map
/// tells its idle threads, they go by their recorded ids, so that the timeline is the source's.
fn kernel_form(rtos: &str, classes: &[&EventClass]) -> Map {
    let own = named(Path::new(rtos));
    let keeps_ids = own.is_some() && classes.iter().any(|class| class.field("next_id").is_some());
    let form = match keeps_ids {
        true => KERNEL_FORM.replace("_tid", "_id"),
        false => format!("threads.idle_ids = [0]{KERNEL_FORM}"),
    };
    let mut own = own.cloned().unwrap_or_default();
    own.entries
        .retain(|entry| keeps_ids || !entry.section.is_switch());
    own.rtos.get_or_insert_with(|| rtos.into());
    Map {
        is_kernel_form: true,
        shares_idle_id: !keeps_ids,
        ..compile(rtos, &form).over(own)
    }
}

impl Map {
    pub(super) fn fits(&self, trace: &Trace, classes: &[&EventClass]) -> bool {
        let gives_cpu = |class: &&EventClass| {
            let role = self.role_of(class);
            role.is_some_and(|role| role.section().gives_cpu())
        };
        self.tracer.is_some() && self.tracer.as_deref() == trace.env("tracer_name")
            || classes.iter().any(gives_cpu)
    }

    fn over(mut self, base: Self) -> Self {
        self.entries.extend(base.entries);
        self.idle_names.extend(base.idle_names);
        self.idle_ids.extend(base.idle_ids);
        self.running.extend(base.running);
        self.advice.extend(base.advice);
        Self {
            rtos: self.rtos.or(base.rtos),
            no_name: self.no_name.or(base.no_name),
            time: self.time.or(base.time),
            cpu: self.cpu.or(base.cpu),
            ..self
        }
    }
}
