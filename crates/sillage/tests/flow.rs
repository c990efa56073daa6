//! The cursor over instructions, on the synthesized sample. The figures are those of its source.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use sillage::flow::{self, Cursor, IntelPt, Options, Step};
use sillage_open::spool::{self, Spool};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../samples/intel-pt-synthesized.tar.xz"
);
const SORTER: i64 = 1201;
const PARSER: i64 = 1202;

fn gather<T>(cursor: &mut Cursor<'_>, mut keep: impl FnMut(Step<'_>) -> Option<T>) -> Vec<T> {
    let all = std::iter::from_fn(|| cursor.next_step().map(&mut keep));
    all.flatten().collect()
}

fn unpacked() -> Spool {
    let spool = spool::unpack_file(SAMPLE.as_ref(), Default::default());
    spool.unwrap().unwrap()
}

#[test]
fn the_calls_are_those_of_the_program() {
    let (flow, mut calls) = (flow::open(SAMPLE).unwrap(), BTreeMap::new());
    let mut cursor = flow.branches();
    while let Some(step) = cursor.next_step() {
        if let (Some("call"), Some(function)) = (step.op(), step.to_function()) {
            assert_eq!((step.kind(), step.binary().is_some()), ("branch", true));
            assert_eq!(step.bytes().unwrap().len(), 5);
            *(calls.entry((step.tid().unwrap(), function.to_owned()))).or_insert(0) += 1;
        }
    }
    let counts = [
        (SORTER, "main"),
        (SORTER, "sort_and_sum"),
        (PARSER, "parse_lines"),
        (PARSER, "fail"),
    ];
    assert_eq!(
        counts.map(|(tid, name)| calls[&(tid, name.into())]),
        [1, 4, 2, 40]
    );
    assert!(cursor.errors().is_empty() && cursor.next_step().is_none());
}

#[test]
fn ranges_branches_and_instructions_tell_of_one_flow() {
    let flow = flow::open(SAMPLE).unwrap();
    let shared = |step: Step<'_>| {
        let times = [step.time_ns(), step.estimated_time_ns()];
        let counts = (step.instruction_count(), step.cycle_count(), step.segment());
        let flags = Vec::from_iter(step.flags());
        (step.is_taken() || step.instructions() == 0).then_some((
            [step.from(), step.to()],
            times,
            counts,
            flags,
        ))
    };
    let branches = gather(&mut flow.branches(), shared);
    assert!(branches.len() > 1000);
    assert_eq!(gather(&mut flow.ranges(), shared), branches);
    assert_eq!(gather(&mut flow.instructions(), shared), branches);

    let mut instructions = gather(&mut flow.instructions(), |it| it.addresses()).into_iter();
    for (range, count) in gather(&mut flow.ranges(), |it| {
        Some((it.addresses()?, it.instructions()))
    }) {
        let end = (instructions.by_ref().take(count as usize)).try_fold(range.start, |at, next| {
            (next.start == at).then_some(next.end)
        });
        assert_eq!(end, Some(range.end));
    }
    assert_eq!(instructions.next(), None);
}

#[test]
fn each_buffer_counts_its_own_steps_and_only_a_branch_moves_its_time() {
    let (flow, mut buffers) = (flow::open(SAMPLE).unwrap(), HashMap::new());
    let mut cursor = flow.instructions();
    while let Some(step) = cursor.next_step() {
        let (count, segment, time) = buffers.entry(step.buffer()).or_insert((0, 0, None));
        *count += step.instructions();
        *segment += u64::from(step.error().is_some());
        assert_eq!(
            (step.instruction_count(), step.segment()),
            (*count, *segment)
        );
        assert!(step.time_ns() >= *time && step.estimated_time_ns() >= step.time_ns());
        if step.op() == Some("other") {
            assert_eq!((step.time_ns(), step.to()), (*time, None), "{step:?}");
        }
        *time = step.time_ns();
    }
    assert_eq!(buffers.len(), 2);
}

#[test]
fn an_instruction_has_its_bytes_its_text_and_its_line() {
    let flow = flow::open(SAMPLE).unwrap();
    let found = gather(&mut flow.instructions(), |step| {
        (step.function() == Some("system_call") && step.op() == Some("syscall")).then(|| {
            assert_eq!(step.bytes(), Some(&[0x0f, 0x05][..]));
            assert_eq!(step.asm().as_deref(), Some("syscall"));
            assert_eq!(step.binary(), Some("/opt/demo/demo"));
            assert!(step.is_taken() && step.to().is_none() && step.flags().eq(["trace_end"]));
            let (file, line) = step.source_line().unwrap();
            let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
            let source = fs::read_to_string(root.join(file)).unwrap();
            assert!(
                source
                    .lines()
                    .nth(line as usize - 1)
                    .unwrap()
                    .contains("\"syscall\"")
            );
            step.pid()
        })
    });
    assert_eq!(found, [Some(PARSER); 4]);
}

#[test]
fn the_overflow_and_the_sleep_are_steps() {
    let flow = flow::open(SAMPLE).unwrap();
    let mut cursor = flow.branches();
    let errors = gather(&mut cursor, |it| {
        Some((it.kind(), it.error()?, it.tid(), it.cpu()))
    });
    assert_eq!(errors, [("error", "overflow", Some(SORTER), Some(0))]);
    assert!(matches!(&cursor.warnings()[..], [only] if only.contains("dropped packets")));

    let wakes = gather(&mut flow.branches(), |step| {
        (step.kind() == "pwrx").then(|| (step.payload().unwrap(), step.meaning().unwrap()))
    });
    let [(payload, meaning)] = &wakes[..] else {
        panic!("{wakes:?}")
    };
    assert!(
        payload >> 8 == 1 && meaning.ends_with("by an interrupt"),
        "{wakes:?}"
    );
}

#[test]
fn a_missing_file_is_named_once_and_can_be_supplied() {
    let (sample, elsewhere) = (unpacked(), tempfile::tempdir().unwrap());
    let library = elsewhere.path().join("opt/demo/libnumbers.so");
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    fs::copy(sample.path().join("libnumbers.so"), &library).unwrap();
    fs::remove_file(sample.path().join("libnumbers.so")).unwrap();
    let missing = |options: Options| {
        let flow = options.open(sample.path().join("perf.data")).unwrap();
        let mut cursor = flow.ranges();
        let gaps = gather(&mut cursor, |it| it.error().filter(|&it| it == "no_code"));
        assert!(cursor.errors().is_empty());
        let mut warnings = cursor.warnings();
        warnings.retain(|it| it.contains("libnumbers.so") && it.contains("build id"));
        (!gaps.is_empty(), warnings.len())
    };
    assert_eq!(missing(Options::new()), (true, 1));
    assert_eq!(missing(Options::new().elf(&library)), (false, 0));
    assert_eq!(missing(Options::new().symfs(elsewhere.path())), (false, 0));
}

#[test]
fn a_bare_stream_takes_its_code_and_its_clock_from_the_options() {
    const BASE: u64 = 0x10_0000;
    let sample = unpacked();
    let (program, stream) = (sample.path().join("demo"), sample.path().join("bare.pt"));
    let header = fs::read(&program).unwrap();
    let entry = BASE + u64::from_le_bytes(header[24..32].try_into().unwrap());
    let packets: [&[u8]; 8] = [
        &[2, 0x82].repeat(8),
        &[0x19, 0x60, 0x09, 0, 0, 0, 0, 0], // TSC 2400
        &[2, 0x43, 0x00, 0x05, 0, 0, 0, 0], // PIP 0x5000
        &[0x99, 1, 2, 0x23],                // 64-bit, PSBEND
        &[0xd1],                            // TIP.PGE, at the program's `int3`
        &entry.to_le_bytes(),
        &[0x01], // TIP.PGD
        &[2, 0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ];
    fs::write(&stream, packets.concat()).unwrap();

    let options = Options::new().load(&program, BASE);
    let first = |options: Options| {
        let flow = options.open(&stream).unwrap();
        let mut cursor = flow.instructions();
        let steps = gather(&mut cursor, |step| {
            let place = (step.function()?.to_owned(), step.offset()?, step.from()?);
            Some((step.op()?, place, step.cr3(), step.time_ns()))
        });
        assert!(cursor.errors()[0].to_string().contains("offset 46"));
        steps
    };
    let at = |time| [("interrupt", ("_start".into(), 0, entry), Some(0x5000), time)];
    assert_eq!(first(options.clone()), at(None));
    let timed = |settings| first(options.clone().intel_pt(settings));
    assert_eq!(timed(IntelPt::new().nominal_ratio(10)), at(Some(2400)));
    assert_eq!(
        timed(IntelPt::new().tsc_hertz(2_000_000_000)),
        at(Some(1200))
    );
}

#[test]
fn what_has_no_instructions_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("metadata"), "/* CTF 1.8 */").unwrap();
    let error = flow::open(folder.path()).unwrap_err().to_string();
    assert!(error.contains("no stream of Intel PT packets"), "{error}");
}

#[test]
fn a_flow_can_be_shared_between_threads() {
    let flow = flow::open(SAMPLE).unwrap();
    let count = |mut cursor: Cursor<'_>| gather(&mut cursor, |_| Some(())).len();
    let theirs = std::thread::scope(|scope| {
        let (flow, moved) = (&flow, flow.ranges());
        let thread = scope.spawn(move || [count(moved), count(flow.ranges())]);
        thread.join().unwrap()
    });
    assert_eq!(theirs, [count(flow.ranges()); 2]);
}
