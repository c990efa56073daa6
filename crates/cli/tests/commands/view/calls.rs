//! The call charts of an instruction trace.

use std::fs;

use serde_json::{Value, json};
use sillage_synth::{Cpu, Form, Mapping, Program, Recording, Settings, Thread, elf};
use tempfile::TempDir;

use super::{Served, column, list, number, position};
use crate::support::run;

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/intel-pt-synthesized.tar.xz"
);
const THREAD: Thread = Thread::main(7);

/// The lanes.
const GAPS: usize = 0;
const PAUSES: usize = 1;
const SLEEPS: usize = 2;
const FREQUENCIES: usize = 3;
const OUTERMOST: usize = 4;

const WHOLE: &str = "begin=-1000000000&end=1000000000";

impl Served {
    fn charts(&self) -> Value {
        self.api("timeline")["calls"].take()
    }

    fn span(&self, thread: usize, lane: usize, number: usize) -> Value {
        self.api(&format!(
            "calls/span?thread={thread}&lane={lane}&number={number}"
        ))
    }

    /// Each bar of the first thread as `TEXT BEGIN..END`, with one instruction to a grain.
    fn drawn(&self, lane: usize) -> Vec<String> {
        let query = "thread=0&axis=instructions&begin=0&end=4096&grains=4096";
        let answer = self.api(&format!("calls/lanes?{query}&lanes={lane}"));
        let bar = |bar: &[Value]| {
            let text = answer["subjects"][number(&bar[4]) as usize]["text"].as_str();
            format!("{} {}..{}", text.unwrap(), bar[0], bar[1])
        };
        list(&answer["lanes"][0]).chunks(5).map(bar).collect()
    }

    /// The lines of all the pages of a range.
    fn listed(&self, thread: usize, [mut begin, end]: [i64; 2], options: &str) -> Vec<Value> {
        let mut lines = Vec::new();
        while begin < end {
            let query = format!("thread={thread}&begin={begin}&end={end}&{options}");
            let page = self.api(&format!("calls/instructions?{query}"));
            assert!(number(&page["reached"]) > begin, "{query}");
            begin = number(&page["reached"]);
            lines.extend_from_slice(list(&page["lines"]));
        }
        lines
    }
}

fn ends(range: &Value) -> [i64; 2] {
    ["begin", "end"].map(|end| number(&range[end]))
}

fn address(line: &Value) -> Option<u64> {
    Some(u64::from_str_radix(line["address"].as_str()?, 16).unwrap())
}

/// An instruction's mnemonic, or a callee's or a stop's name in brackets.
fn brief(lines: &[Value]) -> String {
    let word = |line: &Value| match line["text"].as_str() {
        Some(text) => text.split(' ').next().unwrap().to_owned(),
        None => format!("[{}]", line["subject"]["text"].as_str().unwrap()),
    };
    Vec::from_iter(lines.iter().map(word)).join(" ")
}

/// Of the sample.
fn flow_rows(show: &str, thread: &str) -> Vec<Value> {
    run(&[
        "flow",
        SAMPLE,
        "--format=jsonl",
        "--show",
        show,
        "-t",
        thread,
    ])
    .rows()
}

/// A recording of one thread, in a folder with its program.
struct Scene {
    folder: TempDir,
    recording: Recording,
}

impl Scene {
    fn new(program: &Program, mut recording: Recording) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mapping = Mapping::install(&program.sections[0], folder.path(), "program");
        recording.exec(THREAD, "worker");
        recording.map(THREAD, &mapping);
        Self { folder, recording }
    }

    fn of_one_turn(program: &Program, settings: &Settings, work: impl FnOnce(&mut Cpu)) -> Self {
        let mut scene = Self::new(program, Recording::per_thread(settings, &[THREAD]));
        scene.recording.turn(0, THREAD, work);
        scene
    }

    fn of_path(code: &str, script: &str) -> Self {
        let program = Program::assemble(code);
        Self::of_one_turn(&program, &Settings::default(), |cpu| {
            cpu.run(&program.path(script))
        })
    }

    fn write(&self, name: &str, bytes: &[u8]) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path.to_str().unwrap().into()
    }

    fn serve(&self) -> Served {
        Served::new(&self.write("perf.data", &self.recording.perf_data(&Form::default())))
    }
}

const NESTED: &str = "main: nop; call outer; call leaf; syscall; nop; jcc main
    outer: mov; call leaf; ret
    leaf: nop; nop; ret";
const NESTED_PATH: &str = "main R R R N";

#[test]
fn each_call_is_drawn_below_its_caller_as_wide_as_its_instructions() {
    let served = Scene::of_path(NESTED, NESTED_PATH).serve();
    assert_eq!(served.drawn(OUTERMOST), ["main 0..14"]);
    assert_eq!(served.drawn(OUTERMOST + 1), ["outer 2..8", "leaf 9..12"]);
    assert_eq!(served.drawn(OUTERMOST + 2), ["leaf 4..7"]);
    assert_eq!(served.drawn(PAUSES), ["System call 13..13"]);
    let thread = &served.charts()["threads"][0];
    let facts = ["label", "track", "calls", "depth"].map(|key| thread[key].clone());
    assert_eq!(json!(facts), json!(["worker/7", null, 4, 3]));
}

#[test]
fn a_listing_is_the_same_however_it_is_paged() {
    let scene = Scene::of_path(NESTED, NESTED_PATH);
    let served = scene.serve();
    for limit in [1, 2, 3, 100] {
        let listed = |options: String| brief(&served.listed(0, [0, 14], &options));
        assert_eq!(
            listed(format!("limit={limit}&folded={}", OUTERMOST + 1)),
            "nop call [outer] call [leaf] syscall [System call] nop"
        );
        assert_eq!(
            listed(format!("limit={limit}")),
            "nop call mov call nop nop ret ret call nop nop ret syscall [System call] nop"
        );
    }
}

#[test]
fn a_caller_that_is_returned_to_goes_above_what_came_before() {
    let served = Scene::of_path(NESTED, "leaf outer+8 main+6 R N").serve();
    assert_eq!(served.drawn(OUTERMOST), ["main 0..10"]);
    assert_eq!(served.drawn(OUTERMOST + 1), ["outer 0..4", "leaf 5..8"]);
    assert_eq!(served.drawn(OUTERMOST + 2), ["leaf 0..3"]);
    let longest = served.api("calls/longest?function=1");
    assert_eq!(longest, served.span(0, OUTERMOST + 1, 0));
}

#[test]
fn calls_too_deep_to_draw_are_counted_and_listed() {
    let script = format!("main {}N {}", "T ".repeat(299), "R ".repeat(300));
    let scene = Scene::of_path(
        "main: call down; syscall; down: jcc .more; ret; .more: call down; ret",
        &script,
    );
    let served = scene.serve();
    let thread = &served.charts()["threads"][0];
    assert_eq!([&thread["calls"], &thread["depth"]], [301, 256]);
    assert!(
        served
            .notes
            .contains("more than 256 deep are not drawn: 45 in all")
    );
    let deepest = ends(&served.span(0, OUTERMOST + 255, 0)["instructions"]);
    let lines = served.listed(0, deepest, "limit=1000&folded=260");
    assert_eq!(lines.len(), 45 * 3 + 2);
}

#[test]
fn instructions_are_found_again_across_slices_and_cpus() {
    let program = Program::assemble("main: call* ; jcc main; one: nop; ret; other: mov; nop; ret");
    let turns = (0..60_000).map(|turn| {
        if turn % 7 < 3 {
            "one R T "
        } else {
            "other R T "
        }
    });
    let path = program.path(&format!("main {}", turns.collect::<String>()));
    let mut scene = Scene::new(&program, Recording::per_cpu(&Settings::default(), 2));
    for (turn, part) in path.chunks(20_001).enumerate() {
        scene.recording.run(turn % 2, THREAD, part);
    }
    assert!(
        scene.recording.cpus[0].packets.bytes.len() > 80 << 10,
        "two slices"
    );
    let served = scene.serve();
    for begin in (0..path.len() - 900).step_by(19_900) {
        let lines = served.listed(0, [begin as i64, begin as i64 + 900], "limit=1000");
        let truth = path[begin..begin + 900].iter().map(|it| it.address);
        assert!(lines.iter().filter_map(address).eq(truth), "from {begin}");
    }
    let query = format!("thread=0&{WHOLE}&grains=100&lanes={}", OUTERMOST + 1);
    let answer = served.api(&format!("calls/lanes?{query}"));
    let counts = list(&answer["lanes"][0])
        .chunks(5)
        .map(|bar| number(&bar[3]));
    assert_eq!(counts.collect::<Vec<_>>(), [60_000]);
}

#[test]
fn a_trace_with_no_clock_has_only_the_instruction_axis() {
    let program = Program::assemble(NESTED);
    let settings = Settings {
        has_tsc: false,
        has_mtc: false,
        ..Settings::default()
    };
    let scene = Scene::of_one_turn(&program, &settings, |cpu| {
        cpu.run(&program.path(NESTED_PATH))
    });
    let served = scene.serve();
    assert_eq!(served.charts()["times"], Value::Null);
    assert_eq!(served.span(0, OUTERMOST + 1, 0)["time"], Value::Null);
    assert_eq!(served.drawn(OUTERMOST + 2), ["leaf 4..7"]);
}

#[test]
fn a_bare_stream_opens_with_its_program_and_its_clocks() {
    let (scene, program) = (
        Scene::of_path(NESTED, NESTED_PATH),
        Program::assemble(NESTED),
    );
    let section = &program.sections[0];
    let stream = scene.write("bare.pt", &scene.recording.cpus[0].packets.bytes);
    let code = scene.write("fixed", &elf::file(section, section.address));
    let served = Served::with(&[&stream, "--elf", &code, "--nom-freq=24"]);
    assert_eq!(served.drawn(OUTERMOST + 2), ["leaf 4..7"]);
    assert_eq!(served.drawn(FREQUENCIES), ["3000 MHz 0..14"]);
    assert_eq!(served.charts()["times"][0], 0);
}

#[test]
fn missing_code_is_a_gap_and_its_file_is_named() {
    let scene = Scene::of_path(NESTED, NESTED_PATH);
    fs::remove_file(scene.folder.path().join("program")).unwrap();
    let served = scene.serve();
    assert_eq!(
        served.span(0, GAPS, 0)["subject"]["text"],
        "Gap: missing code"
    );
    let notices = served.api("timeline")["notices"].to_string();
    assert!(
        notices.contains("/opt/demo/program") && notices.contains("--symfs"),
        "{notices}"
    );
    let page = served.api("calls/instructions?thread=0&begin=0&end=9&limit=9");
    assert_eq!(page["lines"], json!([]));
}

#[test]
fn the_samples_calls_are_those_that_flow_lists() {
    let served = Served::new(SAMPLE);
    let origin: i64 = served.api("timeline")["origin_ns"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let threads = served.charts()["threads"].take();
    let parser = position(&threads, "label", "parser/1202");
    let calls = flow_rows("calls", "parser");
    assert_eq!(threads[parser]["calls"], calls.len());
    for depth in 0..number(&threads[parser]["depth"]) as usize {
        let own = calls.iter().filter(|call| call["depth"] == depth);
        for (index, call) in own.enumerate().step_by(9) {
            let span = served.span(parser, OUTERMOST + depth, index);
            let first = number(&call["begin_instruction"]);
            assert_eq!(span["subject"]["text"], call["function"]);
            assert_eq!(span["cycles"], call["cycles"]);
            assert_eq!(
                ends(&span["instructions"]),
                [first, first + number(&call["instructions"])]
            );
            let times = ["begin_ns", "end_ns"].map(|key| number(&call[key]) - origin);
            assert_eq!(ends(&span["time"]), times);
        }
    }
}

#[test]
fn the_samples_instructions_are_those_that_flow_lists() {
    let served = Served::new(SAMPLE);
    let threads = served.charts()["threads"].take();
    let sorter = position(&threads, "label", "sorter/1201");
    let mut lines = served.listed(
        sorter,
        [0, number(&threads[sorter]["instructions"])],
        "limit=1000",
    );
    let stops = Vec::from_iter(lines.extract_if(.., |line| address(line).is_none()));
    assert_eq!(brief(&stops), "[Gap: overflow] [Interrupt]");
    let mut truth = flow_rows("instructions", "sorter");
    truth.retain(|row| row["kind"] == "instruction");
    assert_eq!(lines.len(), truth.len());
    for (line, row) in lines.iter().zip(&truth) {
        assert_eq!(address(line), row["from"].as_u64());
        assert_eq!(line["text"], row["asm"]);
        for key in ["function", "offset", "file", "line"] {
            assert_eq!(line[key], row[key]);
        }
    }
}

#[test]
fn a_chart_shares_its_threads_row_and_clock() {
    for shift in ["=0", "=3s"] {
        let served = Served::with(&[SAMPLE, "--shift", shift]);
        let timeline = served.api("timeline");
        let threads = &timeline["calls"]["threads"];
        let sorter = position(threads, "label", "sorter/1201");
        let track = position(&timeline["tracks"], "label", "sorter/1201");
        assert_eq!(threads[sorter]["track"], track);
        let [left, back] = ends(&served.span(sorter, PAUSES, 0)["time"]);
        let waiting = served.api(&format!(
            "interval?track={track}&time={}",
            (left + back) / 2
        ));
        assert_eq!(
            timeline["states"][number(&waiting["state"]) as usize]["id"],
            "preempted"
        );
        let [begin, end] = ends(&waiting);
        assert!(left < begin && end < back);
    }
}

#[test]
fn a_sleep_and_a_frequency_are_put_in_words_and_in_the_legend() {
    let served = Served::new(SAMPLE);
    let charts = served.charts();
    let parser = position(&charts["threads"], "label", "parser/1202");
    let sleep = served.span(parser, SLEEPS, 0);
    let [begin, end] = ends(&sleep["time"]);
    assert_eq!(sleep["subject"]["text"], "Asleep in C6");
    let steps = json!(flow_rows("branches", "parser"));
    let time = |kind| number(&steps[position(&steps, "kind", kind)]["time_ns"]);
    assert_eq!(end - begin, time("pwrx") - time("mwait"));
    assert!(sleep["facts"].to_string().contains("by an interrupt"));
    assert_eq!(
        served.span(parser, FREQUENCIES, 0)["subject"]["text"],
        "3000 MHz"
    );
    let occurring = list(&charts["legend"])
        .iter()
        .filter(|term| term["occurs"] == true);
    assert_eq!(
        column(&occurring.cloned().collect(), "id"),
        json!([
            "call",
            "many",
            "pause",
            "sleep",
            "frequency",
            "gap",
            "overflow"
        ])
    );
}

#[test]
fn a_stretch_of_time_converts_to_the_instructions_that_ran_in_it() {
    let served = Served::new(SAMPLE);
    let call = served.span(0, OUTERMOST + 4, 60);
    let convert = |axis: &str| {
        let [begin, end] = ends(&call[axis]);
        served.api(&format!(
            "calls/convert?thread=0&axis={axis}&begin={begin}&end={end}"
        ))
    };
    assert_eq!(convert("instructions"), call["time"]);
    let (found, own) = (ends(&convert("time")), ends(&call["instructions"]));
    // Several blocks share one reading of the clock.
    assert!((0..2).all(|end| (0..50).contains(&(own[end] - found[end]))));
}

#[test]
fn questions_beyond_the_charts_are_refused() {
    let served = Served::new(SAMPLE);
    let lanes = format!("calls/lanes?{WHOLE}&lanes=4");
    served.refuses(&format!("{lanes}&thread=2&grains=9"), 400, "no thread 2");
    served.refuses(
        &format!("{lanes}&thread=0&grains=5000"),
        400,
        "from 1 to 4096",
    );
    served.refuses(&format!("{lanes}&thread=0&grains=9&axis=x"), 400, "`axis`");
    served.refuses(
        "calls/span?thread=0&lane=4294967295&number=0",
        404,
        "nothing",
    );
    served.refuses("calls/longest?function=999", 404, "nothing");
    let all = format!("thread=0&begin={}&end={}", i64::MIN, i64::MAX);
    served.refuses(
        &format!("calls/instructions?{all}&limit=1001"),
        400,
        "to 1000",
    );
    assert_eq!(
        served.api(&format!("calls/instructions?{all}&limit=3"))["reached"],
        3
    );
    let count = &served.charts()["threads"][0]["instructions"];
    assert_eq!(
        ends(&served.api(&format!("calls/convert?{all}"))),
        [0, number(count)]
    );
    let overview = served.api(&format!("calls/overview?{all}"));
    assert_eq!(list(&overview["depths"]).iter().map(number).max(), Some(14));

    let plain = super::switches(&[("a", 1), ("b", 2)]);
    Served::new(plain.path()).refuses("calls/longest?function=0", 404, "no instruction trace");
}

#[test]
fn switches_give_states_though_the_samples_do_not_tell_their_cpus() {
    let program = Program::assemble(NESTED);
    let mut scene = Scene::new(&program, Recording::per_cpu(&Settings::default(), 1));
    scene.recording.run(0, THREAD, &program.path(NESTED_PATH));
    let mut file = scene.recording.perf_data(&Form::default());
    // The CPU's bit in the first event's sample_type.
    let first_attr = u64::from_le_bytes(file[24..32].try_into().unwrap()) as usize;
    file[first_attr + 24] &= !0x80;
    let served = Served::new(&scene.write("perf.data", &file));
    assert!(served.charts()["threads"][0]["track"].is_u64());
}
