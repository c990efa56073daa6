//! Writes an LTTng trace from a script, whose steps are parted by `;` or by line ends.
//!
//! A step is `TIME CPU EVENT FIELD=VALUE...`, where a `b` after the CPU means a second channel and
//! `SHORT` has short forms, whose first fields go by their places. A value is a number, a list of
//! them with commas, or text. With `-` for its time, the event is only declared. In place of an event:
//! `begin` and `end` bound the stream, `packet` ends one, `discard` ends one that dropped events,
//! `skip UNTIL` loses the packets up to then, and `damage` is an event of no known class.

use std::collections::BTreeMap;
use std::path::Path;

const SHORT: [(&str, &str, &str); 17] = [
    ("switch", "sched_switch", "prev_tid prev_state next_tid"),
    ("waking", "sched_waking", "tid"),
    ("wakeup", "sched_wakeup", "tid"),
    ("fork", "sched_process_fork", "parent_tid child_tid"),
    ("exec", "sched_process_exec", "tid old_tid filename"),
    ("exit", "sched_process_exit", "tid"),
    ("free", "sched_process_free", "tid"),
    ("dump", "lttng_statedump_process_state", "tid status type"),
    ("irq", "irq_handler_entry", "irq"),
    ("/irq", "irq_handler_exit", "irq"),
    ("raise", "irq_softirq_raise", "vec"),
    ("softirq", "irq_softirq_entry", "vec"),
    ("/softirq", "irq_softirq_exit", "vec"),
    ("issue", "block_rq_issue", "dev sector nr_sector rwbs"),
    ("complete", "block_rq_complete", "dev sector nr_sector"),
    ("requeue", "block_rq_requeue", "dev sector nr_sector"),
    ("frequency", "power_cpu_frequency", "cpu_id state"),
];

const METADATA: &str = r#"/* CTF 1.8 */
typealias integer { size = 64; align = 8; signed = true; } := long;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u64 stream_id; }; };
clock { name = monotonic; absolute = true; };
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;
struct context { time timestamp_begin; time timestamp_end; u64 packet_size;
    u64 packet_seq_num; u64 events_discarded; u64 cpu_id; };
struct header { u64 id; time timestamp; };
stream { id = 0; packet.context := struct context; event.header := struct header; };
stream { id = 1; packet.context := struct context; event.header := struct header; };
"#;

#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    /// Of the open packet.
    events: Vec<u8>,
    begin: i64,
    sequence: i64,
    discarded: i64,
    has_ended: bool,
}

impl Stream {
    fn close(&mut self, (channel, cpu): (i64, i64), end: i64) {
        let bits = 8 * (56 + self.events.len() as i64);
        let head = [
            channel,
            self.begin,
            end,
            bits,
            self.sequence,
            self.discarded,
            cpu,
        ];
        self.bytes.extend(head.map(i64::to_le_bytes).as_flattened());
        self.bytes.append(&mut self.events);
        (self.begin, self.sequence) = (end, self.sequence + 1);
    }
}

fn expand<'a>(name: &'a str, words: &[&'a str]) -> (&'a str, Vec<(&'a str, &'a str)>) {
    let (name, places) = match SHORT.iter().find(|short| short.0 == name) {
        Some(&(_, name, fields)) => (name, fields),
        None => (name, ""),
    };
    let mut places = places.split(' ');
    let field = |word: &&'a str| {
        word.split_once('=')
            .unwrap_or_else(|| (places.next().unwrap(), word))
    };
    (name, words.iter().map(field).collect())
}

/// `versions` are the kernel's release and the minor version of LTTng 2.
pub fn write(folder: &Path, (kernel, lttng): (&str, u32), script: &str) {
    let mut metadata = format!(
        r#"{METADATA} env {{ tracer_name = "lttng-modules"; tracer_major = 2;
            tracer_minor = {lttng}; kernel_release = "{kernel}"; }};"#
    );
    let (mut classes, mut streams, mut last) = (Vec::new(), BTreeMap::<_, Stream>::new(), 0);
    for step in script
        .split([';', '\n'])
        .filter(|step| !step.trim().is_empty())
    {
        let words: Vec<_> = step.split_whitespace().collect();
        let (time, channel) = (words[0].parse::<i64>().ok(), words[1].ends_with('b').into());
        let key = (channel, words[1].trim_end_matches('b').parse().unwrap());
        let stream = streams.entry(key).or_default();
        last = time.unwrap_or(last);
        match words[2] {
            _ if stream.has_ended => {}
            "begin" => stream.begin = last,
            "packet" | "discard" | "end" => {
                stream.discarded += i64::from(words[2] == "discard");
                stream.has_ended = words[2] == "end";
                stream.close(key, last);
            }
            "skip" => {
                stream.close(key, last);
                (stream.begin, stream.sequence) = (words[3].parse().unwrap(), stream.sequence + 1);
            }
            "damage" => stream
                .events
                .extend([9999, last].map(i64::to_le_bytes).as_flattened()),
            name => {
                let (name, fields) = expand(name, &words[3..]);
                let known = classes.iter().position(|&class| class == (channel, name));
                let id = known.unwrap_or(classes.len()) as i64;
                let (mut declared, mut bytes) =
                    (String::new(), [id, last].map(i64::to_le_bytes).concat());
                for (field, value) in fields {
                    let numbers: Result<Vec<i64>, _> = value.split(',').map(str::parse).collect();
                    declared += &match numbers.as_deref() {
                        Ok([_]) => format!("long _{field}; "),
                        Ok(list) => format!("long _{field}[{}]; ", list.len()),
                        Err(_) => format!("string _{field}; "),
                    };
                    match numbers {
                        Ok(numbers) => bytes.extend(numbers.into_iter().flat_map(i64::to_le_bytes)),
                        Err(_) => bytes.extend(value.bytes().chain([0])),
                    }
                }
                if known.is_none() {
                    classes.push((channel, name));
                    metadata += &format!(
                        "event {{ name = \"{name}\"; id = {id}; stream_id = {channel}; \
                         fields := struct {{ {declared} }}; }};\n"
                    );
                }
                if time.is_some() {
                    stream.events.extend(bytes);
                }
            }
        }
    }

    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(folder.join("metadata"), metadata).unwrap();
    for (key @ (channel, cpu), mut stream) in streams {
        if !stream.has_ended {
            stream.close(key, last.max(stream.begin));
        }
        std::fs::write(folder.join(format!("channel{channel}_{cpu}")), stream.bytes).unwrap();
    }
}
