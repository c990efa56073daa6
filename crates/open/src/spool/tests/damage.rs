use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_cut_tar_archive_keeps_the_partial_file() {
    let archive = tar(&sample());
    let spool = unpack(&archive[..2560 + 1000]);
    let mut expected = sample();
    expected.remove("t/d");
    expected.get_mut("t/c").unwrap().truncate(1000);
    assert_eq!(contents(&spool), expected);
    assert_eq!(
        damage(&spool),
        ["in: at byte 1000 of t/c: the archive is cut short"]
    );

    let between = unpack(&archive[..1536]);
    assert_eq!(
        damage(&between),
        ["in: at byte 1536 of its content: the archive is cut short"]
    );
}

#[test]
fn a_bad_tar_header_costs_one_member() {
    for (zeroed, lost) in [(0..1, "t/a"), (2048..2049, "t/c"), (2048..2560, "t/c")] {
        let mut archive = tar(&sample());
        archive[zeroed].fill(0);
        let spool = unpack(&archive);
        let mut expected = sample();
        expected.remove(lost);
        assert_eq!(contents(&spool), expected);
        assert_eq!(spool.damage().len(), 1);
    }
}

#[test]
fn a_cut_stream_keeps_what_was_decoded() {
    let data = noise(600_000);
    for (method, at_least) in [
        (Method::Gzip, 285_000),
        (Method::Xz, 285_000),
        (Method::Zstd, 2 << 17),
    ] {
        let bytes = compress(method, &data);
        let spool = unpack(&bytes[..bytes.len() / 2]);
        let kept = &contents(&spool)["in"];
        assert!(
            kept.len() >= at_least && data.starts_with(kept),
            "{method:?}: {}",
            kept.len()
        );
        assert_eq!(spool.damage()[0].offset, kept.len() as u64);
        assert!(spool.damage()[0].cause.ends_with("stream is cut short"));
    }
}

#[test]
fn a_wrong_checksum_at_the_very_end_is_reported() {
    for method in METHODS {
        let mut bytes = compress(method, &tar(&sample()));
        *bytes.last_mut().unwrap() ^= 1;
        let spool = unpack(&bytes);
        assert_eq!(contents(&spool), sample());
        assert!(
            spool.damage()[0].cause.contains("stream is corrupt"),
            "{method:?}"
        );
    }
}

#[test]
fn a_cut_zip_archive_is_read_from_its_local_headers() {
    use CompressionMethod::{Deflated, Stored};
    for (method, streamed) in [(Stored, false), (Deflated, false), (Deflated, true)] {
        let archive = zip(&sample(), method, streamed);
        let spool = unpack(&archive[..archive.len() - 30]);
        assert_eq!(contents(&spool), sample());
        assert_eq!(spool.damage().len(), 1);

        let spool = unpack(&archive[..archive.len() / 2]);
        let kept = contents(&spool);
        assert_eq!(kept["t/a"], sample()["t/a"]);
        assert!(kept["t/c"].len() > 500 && sample()["t/c"].starts_with(&kept["t/c"]));
        assert_eq!(spool.damage()[0].member.as_deref(), Some("t/c"));
    }
}

#[test]
fn half_a_name_makes_no_file() {
    let archive = zip(&sample(), CompressionMethod::Deflated, true);
    let name = archive
        .windows(3)
        .position(|bytes| bytes == b"t/c")
        .unwrap();
    let archive = [&archive[..name], b"tt"].concat();
    assert_eq!(
        contents(&unpack(&archive)).into_keys().collect::<Vec<_>>(),
        ["t/a", "t/b/empty"]
    );
}

#[test]
fn a_stored_zip_archive_does_not_pass_for_the_cut_one_around_it() {
    let inner = zip(&sample(), CompressionMethod::Stored, false);
    let outer = files(&[("a.zip", &inner), ("b", b"1")]);
    let archive = zip(&outer, CompressionMethod::Stored, false);
    assert_eq!(contents(&unpack(&archive[..archive.len() - 30])), outer);
}

#[test]
fn a_corrupt_zip_member_leaves_the_others() {
    let mut archive = zip(&sample(), CompressionMethod::Stored, false);
    archive[100] ^= 1;
    let spool = unpack(&archive);
    assert_eq!(contents(&spool)["t/d"], sample()["t/d"]);
    assert_eq!(damage(&spool), ["in: at byte 700 of t/a: Invalid checksum"]);
}

#[test]
fn a_sparse_member_in_pax_format_is_not_mistaken_for_its_content() {
    let spool = unpack(&raw_tar(&[
        (EntryType::XHeader, "pax", "22 GNU.sparse.major=1\n"),
        (EntryType::Regular, "holes", "1\n0\n0\n"),
        (EntryType::Regular, "a", "1"),
    ]));
    assert_eq!(contents(&spool), files(&[("a", b"1")]));
    assert_eq!(spool.damage()[0].member.as_deref(), Some("holes"));
}

#[test]
fn damage_that_leaves_nothing_is_an_error() {
    let bytes = compress(Method::Xz, &tar(&sample()));
    let error = unpack_stream(&bytes[..20], "in", Limits::default()).unwrap_err();
    let expected =
        "nothing could be unpacked from in: at byte 0 of its content: the xz stream is cut short";
    assert_eq!(error.to_string(), expected);
}

fn any_archive() -> impl Strategy<Value = Vec<u8>> {
    let mut archives = METHODS
        .map(|method| compress(method, &tar(&sample())))
        .to_vec();
    archives.push(tar(&sample()));
    archives.extend(
        [false, true].map(|streamed| zip(&sample(), CompressionMethod::Deflated, streamed)),
    );
    prop::sample::select(archives)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_cut_leaves_only_true_bytes_and_is_reported(archive in any_archive(), cut: Index) {
        match unpack_stream(&archive[..cut.index(archive.len())], "in", Limits::default()) {
            Ok(spool) if spool.single_file().is_some() => {}
            Ok(spool) => {
                let (kept, whole) = (contents(&spool), sample());
                prop_assert!(kept.iter().all(|(name, data)| whole[name].starts_with(data)));
                prop_assert!(kept == whole || !spool.damage().is_empty());
            }
            Err(error) => prop_assert!(matches!(error, SpoolError::Ruined(_)), "{error}"),
        }
    }

    #[test]
    fn corruption_is_survived(mut archive in any_archive(), edits in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        for (place, byte) in edits {
            *place.get_mut(&mut archive) = byte;
        }
        let limits = Limits { bytes: 1 << 20, window: 8 << 20, ..Limits::default() };
        match unpack_stream(&archive[..], "in", limits) {
            Ok(spool) => prop_assert!(contents(&spool).len() <= sample().len()),
            Err(error) => prop_assert!(!matches!(error, SpoolError::Write { .. }), "{error}"),
        }
    }
}
