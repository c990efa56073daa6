use std::io;

use super::*;

#[test]
fn every_path_stays_inside() {
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join("kept"), "outside").unwrap();
    let sibling = format!("../{}", outside.path().file_name().unwrap().display());
    let spool = unpack(&raw_tar(&[
        (EntryType::Symlink, "link", &sibling),
        (EntryType::Regular, "link/kept", "1"),
        (EntryType::Link, "hard", &format!("{sibling}/kept")),
        (EntryType::Regular, &format!("{sibling}/kept"), "2"),
        (
            EntryType::Regular,
            &format!("{}/kept", outside.path().display()),
            "3",
        ),
        (EntryType::Fifo, "fifo\u{1b}", ""),
    ]));
    assert_eq!(fs::read(outside.path().join("kept")).unwrap(), b"outside");
    let mut kept: Vec<_> = contents(&spool).into_values().collect();
    kept.sort();
    assert_eq!(kept, [b"1", b"2", b"3"]);
    assert_eq!(spool.damage(), []);
    assert_eq!(spool.notes().len(), 5);
    assert_eq!(
        spool.notes()[4],
        "in: fifo? is no regular file, and is passed over"
    );
}

#[test]
fn a_hard_link_becomes_a_copy() {
    let archive = raw_tar(&[
        (EntryType::Regular, "./a", "data"),
        (EntryType::Link, "b/c", "./a"),
        (EntryType::Link, "a", "./a"),
    ]);
    assert_eq!(clean(&archive), files(&[("a", b"data"), ("b/c", b"data")]));
}

#[test]
fn a_link_in_a_zip_archive_is_passed_over() {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer
        .add_symlink("link", "a", zip::write::SimpleFileOptions::default())
        .unwrap();
    let spool = unpack(&writer.finish().unwrap().into_inner());
    assert_eq!(contents(&spool), Files::new());
    assert_eq!(
        spool.notes(),
        ["in: link is a symbolic link, and is passed over"]
    );
}

#[cfg(unix)]
#[test]
fn the_folder_is_private_and_short_lived() {
    use std::os::unix::fs::MetadataExt;
    let spool = unpack(&raw_tar(&[
        (EntryType::Directory, "d", ""),
        (EntryType::Regular, "d/f", "x"),
    ]));
    let root = spool.path().to_owned();
    let mode = |name| root.join(name).metadata().unwrap().mode() & 0o7777;
    assert_eq!(mode(""), 0o700);
    assert_eq!(mode("d") & 0o4700, 0o700);
    assert_eq!(mode("d/f") & 0o7711, 0o600);
    drop(spool);
    assert!(!root.exists());
}

#[test]
fn an_unusable_name_costs_one_member() {
    let deep = ["d"; 200].join("/");
    let long = "x".repeat(5000);
    let spool = unpack(&tar(&files(&[
        ("a", b"1"),
        ("a/b", b"2"),
        (&deep, b"3"),
        (&long, b"4"),
        ("z", b"5"),
    ])));
    assert_eq!(contents(&spool), files(&[("a", b"1"), ("z", b"5")]));
    assert_eq!(spool.damage().len(), 3);
    assert_eq!(
        damage(&spool)[0],
        "in: at byte 0 of a/b: a file and a folder have the same name"
    );
}

fn refusal(bytes: &[u8], limits: Limits) -> Option<Limit> {
    match unpack_stream(bytes, "in", limits) {
        Ok(_) => None,
        Err(SpoolError::OverLimit { limit, .. }) => Some(limit),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn bytes_are_limited_however_they_come() {
    let limits = Limits {
        bytes: 8192,
        ..Limits::default()
    };
    let big = files(&[("a", &[1; 8193])]);
    let half = "x".repeat(5000);
    assert_eq!(refusal(&[1; 8192], limits), None);
    for bytes in [
        vec![1; 8193],
        compress(Method::Zstd, &tar(&big)),
        zip(&big, CompressionMethod::Deflated, false),
        raw_tar(&[
            (EntryType::Regular, "a", &half),
            (EntryType::Link, "b", "a"),
        ]),
        [tar(&sample()), vec![0; 8192]].concat(),
    ] {
        assert_eq!(refusal(&bytes, limits), Some(Limit::Bytes(8192)));
    }
    let limit = Limit::Bytes(Limits::default().bytes);
    assert_eq!(
        SpoolError::OverLimit {
            name: "in".into(),
            limit
        }
        .to_string(),
        "in unpacks to more than 64 GiB; raise that limit, or unpack it yourself and open the result"
    );
}

#[test]
fn entries_count_with_the_folders_that_they_imply() {
    for archive in [
        tar(&sample()),
        zip(&sample(), CompressionMethod::Stored, false),
    ] {
        let with = |entries| {
            refusal(
                &archive,
                Limits {
                    entries,
                    ..Limits::default()
                },
            )
        };
        assert_eq!((with(6), with(5)), (None, Some(Limit::Entries(5))));
    }
}

#[test]
fn windows_and_layers_are_limited() {
    for method in [Method::Xz, Method::Zstd] {
        let bytes = compress(method, &tar(&sample()));
        let with = |window| {
            refusal(
                &bytes,
                Limits {
                    window,
                    ..Limits::default()
                },
            )
        };
        assert_eq!(
            (with(2 << 20), with(1 << 19)),
            (None, Some(Limit::Window(1 << 19)))
        );
    }
    let onion = (0..=LAYERS).fold(b"core".to_vec(), |bytes, _| compress(Method::Gzip, &bytes));
    assert_eq!(
        refusal(&onion, Limits::default()),
        Some(Limit::Layers(LAYERS))
    );
}

#[test]
fn an_endless_name_is_not_held_in_memory() {
    let name = "x".repeat(5 << 20);
    let spool = unpack(&raw_tar(&[
        (EntryType::GNULongName, "name", &name),
        (EntryType::Regular, "a", "1"),
    ]));
    assert_eq!(contents(&spool), files(&[("a", b"1")]));
    assert!(
        spool.damage()[0]
            .cause
            .contains("headers are over the limit")
    );
}

#[test]
fn a_failed_write_names_the_folder_and_the_remedy() {
    let parent = tempfile::tempdir().unwrap();
    let start = |parent: PathBuf| Folder::new_in(parent, "in", Limits::default());
    let full = io::Cursor::new([0; 2]);
    for error in [
        start(parent.path().join("missing")).err().unwrap(),
        start(parent.path().to_owned())
            .unwrap()
            .copy(&b"data"[..], full)
            .unwrap_err(),
    ] {
        let message = error.to_string();
        assert!(message.contains(parent.path().to_str().unwrap()) && message.contains("TMPDIR"));
    }
}
