//! Mappings over time, JIT maps and names.

use proptest::prelude::*;

use super::*;
use crate::demangle::readable;
use crate::ranges::Ranges;

const SECOND: u64 = 1_000_000_000;

#[test]
fn a_child_has_what_its_parent_had_at_the_fork() {
    let root = tempfile::tempdir().unwrap();
    let mut builder = MachineBuilder::new(within(root.path()));
    builder.map(2, 40, mapping(0x1800, 0x100, 0, "/patch"));
    builder.exec(2, 50);
    builder.map(1, 30, mapping(0x1000, 0x1000, 0, "/later"));
    builder.fork(1, 2, 20);
    builder.map(1, 10, mapping(0x1000, 0x1000, 0x7000, "/first"));
    builder.unmap(1, 60, 0x1000, 0x10);
    builder.fork(1, 2, 9 * SECOND);
    let machine = builder.finish();
    let at = |pid, time, address| machine.locate(pid, time, address, false).binary;
    assert_eq!(at(1, 9, 0x1000), None);
    assert_eq!(at(1, 10, 0x1000), Some("/first"));
    assert_eq!(at(1, 35, 0x1000), Some("/later"));
    assert_eq!(at(1, 60, 0x1000), None);
    assert_eq!(at(2, 45, 0x1000), Some("/first"));
    assert_eq!(at(2, 45, 0x1800), Some("/patch"));
    assert_eq!(at(2, 55, 0x1900), Some("/first"), "execve is still at work");
    assert_eq!(at(2, 2 * SECOND, 0x1900), None);
    assert_eq!(
        at(2, 9 * SECOND, 0x1800),
        Some("/later"),
        "the id is reused"
    );
    assert_eq!(machine.locate(1, 10, 0x1234, false).file_address, 0x7234);
    let [notice] = &machine.notices()[..] else {
        panic!("one notice for all");
    };
    assert!(notice.to_string().ends_with("likewise /later, /patch"));
}

#[test]
fn generated_code_is_named_by_the_last_line_for_it() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("tmp")).unwrap();
    let text = "\u{feff}1000 20 old\r\n\r\nbanner\n0x1000 0x10 Lazy:~new file.js:3\r\n2000 8 last";
    std::fs::write(root.path().join("tmp/perf-1.map"), text).unwrap();
    let mut builder = MachineBuilder::new(within(root.path()));
    builder.map(1, 0, mapping(0x1000, 0x2000, 0x1000, "//anon"));
    builder.map(2, 0, mapping(0x1000, 0x2000, 0x1000, "//anon"));
    let machine = builder.finish();
    let names = [0x100f, 0x1010, 0x1020, 0x2007].map(|address| name(&machine, address));
    assert_eq!(
        names,
        [Some("Lazy:~new file.js:3"), Some("old"), None, Some("last")]
    );
    assert!(codes(&machine).is_empty());
    assert_eq!(
        machine.locate(2, 0, 0x1000, false).binary,
        Some("/tmp/perf-2.map")
    );
    assert_eq!(codes(&machine), ["jit-map-missing"]);
}

#[test]
fn names_lose_their_parameters_and_hashes() {
    for (mangled, plain) in [
        ("_ZN5shape6Circle4areaEv", "shape::Circle::area"),
        ("_ZNK5shape6Circle4areaEv", "shape::Circle::area"),
        ("_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()"),
        ("_ZThn8_N1A1fEi", "non-virtual thunk to A::f(int)"),
        ("_ZN1AILm32EJEE1fEv", "A<32ul>::f"),
        ("_Z5twiceIiET_S0_", "twice<int>"),
        ("_Z4worki.cold", "work"),
        ("_Znwm@plt", "operator new@plt"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
        ("_Z", "_Z"),
        ("work.isra.0", "work.isra.0"),
    ] {
        assert_eq!(readable(mangled.as_bytes()), plain);
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn ranges_find_all_that_hold_a_point(
        items in prop::collection::vec((0..60u64, 0..30u64), 0..20),
        point in 0..90u64,
    ) {
        let mut items: Vec<_> = (items.iter().zip(0..)).map(|(&(start, len), n)| (start, start + len, n)).collect();
        let found: Vec<_> = Ranges::new(items.clone()).holding(point).map(|it| *it.2).collect();
        items.retain(|&(start, end, _)| (start..end).contains(&point));
        items.sort_by_key(|item| item.0);
        prop_assert_eq!(found, items.iter().rev().map(|item| item.2).collect::<Vec<i32>>());
    }
}

#[test]
fn a_given_file_that_can_only_match_by_name_is_said_to() {
    let asks_for_the_name = |build_id: Option<Vec<u8>>, has_given: bool| {
        let binary = crate::binary::Binary::new("/program".into(), build_id);
        let notice = crate::notices::of_missing_code(&binary, has_given);
        notice.help.unwrap().contains("has the same name")
    };
    assert!(asks_for_the_name(None, true));
    assert!(!asks_for_the_name(None, false));
    assert!(!asks_for_the_name(Some(vec![0xaa, 1]), true));
}

#[test]
fn missing_names_have_the_help_of_missing_code() {
    let root = tempfile::tempdir().unwrap();
    let search = crate::search::Search::new(within(root.path()));
    let binaries = [("/plain", None), ("/with-id", Some(vec![0xaa, 1]))]
        .map(|(path, id)| crate::binary::Binary::new(path.into(), id));
    assert!(binaries.iter().all(|it| it.file(&search).is_none()));

    let notices = crate::notices::of_binaries(binaries.iter(), true);
    assert_eq!(notices.len(), 2);
    for notice in notices {
        let is_plain = notice.path == Path::new("/plain");
        assert_eq!(notice.help.unwrap().contains("has the same name"), is_plain);
    }
    let mut notices = crate::notices::of_binaries(binaries.iter(), false);
    assert_eq!(notices.len(), 1);
    assert!(
        !notices
            .remove(0)
            .help
            .unwrap()
            .contains("has the same name")
    );
}
