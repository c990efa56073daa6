//! What a ROS 2 callback is for, from the events that a node logs as it starts.

use foldhash::HashMap;
use sillage_model::{Event, Scope};

use crate::limits::{Limit, Passed, or_in_tests};

/// Each event that tells of a handle: its field, those of the handle's parent and own words, and
/// what goes before those.
const LINKS: [(&str, &str, &str, &str, &str); 9] = [
    ("rcl_node_init", "node_handle", "", "node_name", ""),
    (
        "rcl_subscription_init",
        "subscription_handle",
        "node_handle",
        "topic_name",
        "subscription ",
    ),
    (
        "rcl_service_init",
        "service_handle",
        "node_handle",
        "service_name",
        "service ",
    ),
    ("rcl_timer_init", "timer_handle", "", "period", "timer "),
    (
        "rclcpp_timer_link_node",
        "timer_handle",
        "node_handle",
        "",
        "",
    ),
    (
        "rclcpp_subscription_init",
        "subscription",
        "subscription_handle",
        "",
        "",
    ),
    (
        "rclcpp_subscription_callback_added",
        "callback",
        "subscription",
        "",
        "",
    ),
    (
        "rclcpp_service_callback_added",
        "callback",
        "service_handle",
        "",
        "",
    ),
    (
        "rclcpp_timer_callback_added",
        "callback",
        "timer_handle",
        "",
        "",
    ),
];
const REGISTER: &str = "rclcpp_callback_register";
/// From a callback to its node.
const LONGEST_CHAIN: usize = 4;
const HANDLES: Limit = Limit {
    most: or_in_tests(1 << 18, 1 << 10),
    things: "handles of ROS 2",
    consequence: "further callbacks lack their names, or a part of them",
};

#[derive(Default)]
pub struct Handles(HashMap<(Option<i64>, u64), Handle>);

#[derive(Default)]
struct Handle {
    parent: Option<u64>,
    words: Option<String>,
    symbol: Option<String>,
}

pub fn describes_handles(event: &str) -> bool {
    event == REGISTER || LINKS.iter().any(|link| link.0 == event)
}

impl Handles {
    /// Returns the handle that it told of.
    pub fn learn(&mut self, event: &Event<'_>, pid: Option<i64>, passed: &Passed) -> Option<u64> {
        let field = |name| event.class.field_in(Scope::Payload, name);
        let number = |name| Some(event.integer(&field(name)?)? as u64);
        let text = |name| Some(String::from_utf8_lossy(event.text(&field(name)?)?).into_owned());
        let link = LINKS.iter().find(|link| event.class.name.ends_with(link.0));
        let &(_, own, parent, words, prefix) = link.unwrap_or(&(REGISTER, "callback", "", "", ""));
        let own = number(own)?;
        if self.0.len() >= HANDLES.most && !self.0.contains_key(&(pid, own)) {
            passed.add(HANDLES);
            return None;
        }
        let handle = self.0.entry((pid, own)).or_default();
        let words = text(words).or_else(|| number(words).map(sillage_model::words::duration));
        let namespace = text("namespace").map(|it| format!("{}/", it.trim_end_matches('/')));
        let prefix = namespace.as_deref().unwrap_or(prefix);
        handle.words = words
            .map(|words| format!("{prefix}{words}"))
            .or(handle.words.take());
        handle.parent = number(parent).or(handle.parent);
        handle.symbol = text("symbol").or(handle.symbol.take());
        Some(own)
    }

    /// Such as `/talker timer 500 ms: Talker::tick()`. It is the same from one run to the next.
    pub fn name(&self, pid: Option<i64>, callback: u64) -> String {
        let handle = |address| self.0.get(&(pid, address));
        let chain = std::iter::successors(handle(callback), |own| handle(own.parent?));
        let mut words = Vec::from_iter(
            chain
                .take(LONGEST_CHAIN)
                .filter_map(|it| it.words.as_deref()),
        );
        words.reverse();
        match (
            words.join(" "),
            handle(callback).and_then(|it| it.symbol.as_deref()),
        ) {
            (words, None) if words.is_empty() => format!("callback {callback:#x}"),
            (words, None) => words,
            (words, Some(symbol)) if words.is_empty() => symbol.into(),
            (words, Some(symbol)) => format!("{words}: {symbol}"),
        }
    }
}
