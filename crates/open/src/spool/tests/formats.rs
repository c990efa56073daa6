use super::*;

#[test]
fn unpacks_archives_in_any_wrapping() {
    let mut files = sample();
    files.insert(format!("{0}/{0}", "é".repeat(60)), noise(300_000));
    let deflated = zip(&files, CompressionMethod::Deflated, false);
    for archive in [
        tar(&files),
        deflated,
        zip(&files, CompressionMethod::Stored, true),
    ] {
        assert_eq!(clean(&archive), files);
        for method in METHODS {
            assert_eq!(clean(&compress(method, &archive)), files, "{method:?}");
        }
    }
    let twice = compress(Method::Gzip, &compress(Method::Xz, &tar(&files)));
    assert_eq!(clean(&twice), files);
}

#[test]
fn reads_joined_and_padded_streams() {
    let archive = [tar(&sample()), tar(&files(&[("more", b"x")]))].concat();
    let mut expected = sample();
    expected.insert("more".into(), b"x".into());
    for method in METHODS {
        let parts = [&archive[..100], &[], &archive[100..]].map(|part| compress(method, part));
        assert_eq!(
            clean(&[parts.concat(), vec![0; 1001]].concat()),
            expected,
            "{method:?}"
        );
    }
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0hi".to_vec();
    assert_eq!(
        clean(&[skippable, compress(Method::Zstd, &archive)].concat()),
        expected
    );
}

#[test]
fn a_pipe_may_give_one_byte_at_a_time() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }
    for method in METHODS {
        let bytes = compress(method, &tar(&sample()));
        let spool = unpack_stream(Trickle(&bytes), "in", Limits::default()).unwrap();
        assert_eq!((contents(&spool), damage(&spool)), (sample(), vec![]));
    }
}

#[test]
fn what_is_no_archive_becomes_a_single_file() {
    assert_eq!(clean(b"plain"), files(&[("in", b"plain")]));
    assert_eq!(clean(b""), files(&[("in", b"")]));
    for method in METHODS {
        let bytes = compress(method, b"plain");
        let spool = unpack_stream(&bytes[..], "some/perf.data.GZ", Limits::default()).unwrap();
        assert_eq!(spool.single_file(), Some(&*spool.path().join("perf.data")));
        assert_eq!(contents(&spool), files(&[("perf.data", b"plain")]));
    }
    assert_eq!(unpack(&tar(&files(&[("one", b"1")]))).single_file(), None);
}

#[test]
fn a_file_is_known_by_its_content() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        unpack_file(&path, Limits::default())
    };
    assert!(open("plain.tar.gz", &noise(2000)).unwrap().is_none());
    assert!(open("zeros.tar", &[0; 2000]).unwrap().is_none());
    for bytes in [
        compress(Method::Xz, &tar(&sample())),
        zip(&sample(), CompressionMethod::Deflated, false),
    ] {
        assert_eq!(
            contents(&open("notes.txt", &bytes).unwrap().unwrap()),
            sample()
        );
    }
    let refusal = open("old", b"BZh91AY&SY").unwrap_err().to_string();
    assert!(refusal.contains("is in bzip2 format"), "{refusal}");
    let missing = unpack_file(&folder.path().join("missing"), Limits::default());
    assert!(matches!(missing, Err(SpoolError::Read { .. })));
}

#[test]
fn backslashes_in_a_zip_archive_separate_folders() {
    let archive = zip(&files(&[("a\\b", b"1")]), CompressionMethod::Stored, false);
    assert!(unpack(&archive).path().join("a").is_dir());
}

#[test]
fn the_last_member_of_a_name_is_used() {
    let spool = unpack(&raw_tar(&[
        (EntryType::Regular, "./a", "older"),
        (EntryType::Regular, "a", "new"),
    ]));
    assert_eq!(contents(&spool), files(&[("a", b"new")]));
    assert_eq!(
        spool.notes(),
        ["in: a is there more than once; the last is used"]
    );
}
