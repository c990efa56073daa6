use proptest::prelude::*;
use sillage_tracefs::{Format, MAX_TABLE, Options};

use super::writer::{Form, TICK, Writer};
use super::{FORMS, Read, options, statistics, ticks};

/// Twenty events on CPU 0 and twenty on CPU 2.
fn sample(form: Form) -> Vec<u8> {
    let mut writer = Writer::new(form);
    writer.options = vec![
        statistics(0, 20, 0, 0),
        statistics(1, 0, 0, 0),
        statistics(2, 20, 0, 0),
    ];
    writer.file(&[(
        "",
        vec![ticks(&writer, 1000, 4), Vec::new(), ticks(&writer, 1005, 4)],
    )])
}

fn position(file: &[u8], text: &[u8]) -> usize {
    memchr::memmem::find(file, text).unwrap()
}

#[test]
fn a_cut_anywhere_is_reported_and_leaves_the_whole_records() {
    for form in FORMS {
        let file = sample(form);
        let (whole, mut counts) = (Read::of(&file).events, Vec::new());
        for length in (10..file.len()).step_by(3).chain([file.len() - 1]) {
            let read = Read::of(&file[..length]);
            assert!(
                read.complaints().contains("trace.dat: offset "),
                "{form:?} at {length}"
            );
            let is_known = |event: &String| {
                whole
                    .iter()
                    .any(|it| it == event || it.replace("[0]", "[]").replace("[2]", "[]") == *event)
            };
            assert!(
                read.events.iter().all(is_known),
                "{form:?} at {length}: {:?}",
                read.events
            );
            counts.push(read.events.len());
        }
        assert!(counts.is_sorted(), "{form:?}: {counts:?}");
        counts.dedup();
        match form {
            Form::Six | Form::Seven("none") => assert_eq!(counts, Vec::from_iter(0..=40)),
            _ => assert!(
                [0, 10, 20, 30, 40]
                    .iter()
                    .all(|count| counts.contains(count)),
                "{form:?}: {counts:?}"
            ),
        }
    }
}

#[test]
fn a_cpu_whose_pages_are_cut_off_has_a_gap() {
    for (form, cut) in [(Form::Six, 1200), (Form::Seven("zstd"), 400)] {
        let file = sample(form);
        let read = Read::of(&file[..file.len() - cut]);
        assert!(read.events.iter().all(|event| event.contains("[0]")) && !read.events.is_empty());
        assert!(
            read.gaps
                .iter()
                .any(|gap| gap.cpu == Some(2) && gap.hides_events()),
            "{form:?}"
        );
    }
}

#[test]
fn a_damaged_page_costs_only_itself() {
    let file = sample(Form::Six);
    let page = file.len() - 3 * 256;
    let cases: [(usize, &[u8], usize, &str); 6] = [
        (0, &[0; 256], 35, "a page is blank"),
        (9, &[9], 35, "claims more data"),
        (7, &[0x80], 35, "impossible time"),
        (4, &[1], 40, "time goes back"),
        (16 + 40, &[28], 37, "impossible length"),
        (16 + 80, &[0x42], 39, "too short for its format"),
    ];
    for (at, bytes, events, cause) in cases {
        let mut file = file.clone();
        file[page + at..][..bytes.len()].copy_from_slice(bytes);
        let read = Read::of(&file);
        assert_eq!((read.events.len(), read.gaps.len()), (events, 1), "{cause}");
        assert!(read.complaints().contains(cause), "{}", read.complaints());
    }
}

#[test]
fn a_damaged_chunk_costs_only_itself() {
    for form in [Form::Seven("zstd"), Form::Seven("zlib")] {
        let file = sample(form);
        let last_lane = (0..file.len())
            .step_by(256)
            .rfind(|&at| file[at..].starts_with(&[2, 0, 0, 0]))
            .unwrap();
        // Its two sizes, its magic number and its data.
        for at in [4, 7, 9, 12, 17] {
            let mut file = file.clone();
            file[last_lane + at] ^= 0x55;
            let read = Read::of(&file);
            assert_eq!(
                (read.events.len(), read.gaps.len()),
                (30, 1),
                "{form:?} at {at}: {}",
                read.complaints()
            );
        }
    }
}

#[test]
fn lost_formats_leave_raw_bytes_or_come_from_the_user() {
    let mut file = sample(Form::Six);
    let size = position(&file, b"name: tick") - 2;
    file[size] = 0x7f;
    let read = Read::of(&file);
    assert_eq!(
        read.events[0],
        "1000 [0] unknown:id_300 [232, 3, 0, 0, 0, 0, 0, 0]"
    );
    assert!(read.complaints().contains("no format for the event id 300"));

    let text = Writer::new(Form::Six).format("given", TICK, &[("long n", 8)], "");
    let formats = vec![Format::parse("own", &text).unwrap()];
    let read = Read::with(
        &file,
        &Options {
            formats,
            ..options()
        },
    );
    assert_eq!(
        (read.events.len(), &*read.events[0]),
        (40, "1000 [0] own:given 1000")
    );
    assert!(
        read.complaints()
            .contains("the formats, symbols and thread names after it are missing")
    );
}

#[test]
fn damaged_options_do_not_hide_the_pages() {
    for form in FORMS {
        let mut file = sample(form);
        let size = position(&file, b"CPU: 2") - 2;
        file[size] = 0x7f;
        let read = Read::of(&file);
        assert_eq!(read.events, Read::of(&sample(form)).events, "{form:?}");
        assert!(read.complaints().contains("the options"));
    }
}

#[test]
fn unpacking_is_bounded() {
    let limited = Options {
        max_unpacked: 1024,
        ..options()
    };
    let read = Read::with(&sample(Form::Seven("zstd")), &limited);
    assert_eq!(read.events.len(), 20);
    assert!(read.complaints().contains("unpack to more than 1024 bytes"));
}

#[test]
fn a_given_kallsyms_that_is_too_large_is_not_used() {
    let kallsyms = tempfile::NamedTempFile::new().unwrap();
    kallsyms.as_file().set_len(MAX_TABLE + 1).unwrap();
    let mut given = options();
    given.sources.kallsyms = Some(kallsyms.path().into());
    let read = Read::with(&sample(Form::Six), &given);
    assert_eq!(read.events.len(), 40);
    assert!(read.complaints().contains("limit of 256 MiB for kallsyms"));
}

#[test]
fn another_version_or_compression_is_refused_by_name() {
    let mut file = sample(Form::Seven("zstd"));
    file[18..22].copy_from_slice(b"lzma");
    assert!(
        Read::of(&file)
            .complaints()
            .contains("compressed with \"lzma\"")
    );
    file[10] = b'8';
    assert!(Read::of(&file).complaints().contains("version \"8\""));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]
    #[test]
    fn corruption_never_panics(
        form in prop::sample::select(&FORMS[..]),
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0xffu8), Just(0), any::<u8>()], 1..9usize), 1..4),
    ) {
        let mut file = sample(form);
        for (at, byte, count) in changes {
            let at = at.index(file.len());
            file[at..].iter_mut().take(count).for_each(|old| *old = byte);
        }
        let read = Read::of(&file);
        prop_assert!(read.events.len() < file.len());
        prop_assert!(read.from(Some(1100)).0.len() <= read.events.len());
    }
}
